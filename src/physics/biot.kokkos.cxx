/* Poroelasticity. */
#include <fathom/density.hpp>

using namespace fathom;

/*MC
  FathomDensityBiot - "biot" - A porous body of Young's modulus exp(m[0]), whose fluid has the mobility exp(m[1])

  Level: beginner

  Notes:
  Its fields are `displacement` u and `pressure` p. The total stress is that of `FathomDensityElasticity` less alpha p, and
  S dp/dt + alpha div du/dt - div(exp(m[1]) grad p) is the volume that sources inject.

  The constants are Poisson's ratio, Biot's coefficient alpha and the storage S at a fixed strain: by default 0.3, 1 and 0.

.seealso: `FathomDensityElasticity`, `FathomFormCreateState()`
M*/
template <int dim>
struct Biot : Density {
  static constexpr int    nState = dim + 1, nParameters = 2, nConstants = 3;
  static constexpr Layout fields[] = {{"displacement", dim}, {"pressure", 1, -1}};
  static constexpr bool   linear = true, displacement = true, differentiable = true;

  static bool Defaults(double constants[])
  {
    constants[0] = 0.3;
    constants[1] = 1;
    return true;
  }

  template <class T, class C>
  static KOKKOS_FUNCTION void Residual(const Point<dim, C> &point, const Field<T, dim> u[], const Field<T, dim> rate[],
                                       const Field<T, dim> m[], Field<T, dim> r[])
  {
    const C nu = point.constants[0], alpha = point.constants[1];
    const T mu = exp(m[0].value) / (2 * (1 + nu)), mobility = exp(m[1].value);
    T       divergence = 0;

    r[dim].value = point.constants[2] * rate[dim].value;
    for (int i = 0; i < dim; i++) {
      divergence += u[i].grad[i];
      r[dim].value += alpha * rate[i].grad[i];
      r[dim].grad[i] = mobility * u[dim].grad[i];
    }
    for (int i = 0; i < dim; i++) {
      r[i].grad[i] = 2 * mu * (u[i].grad[i] + nu / (1 - 2 * nu) * divergence) - alpha * u[dim].value;
      for (int j = 0; j < i; j++) r[i].grad[j] = r[j].grad[i] = mu * (u[i].grad[j] + u[j].grad[i]);
    }
  }
};
FATHOM_DENSITY(FathomDensityBiot, Biot)
