/* Linear elasticity. */
#include <fathom/density.hpp>

using namespace fathom;

/*MC
  FathomDensityElasticity - "elasticity" - Isotropic linear elasticity with Young's modulus exp(m); plane strain in 2D

  Level: beginner

  Note:
  Its constant is Poisson's ratio, by default 0.3; it must lie between -1 and 1/2.

.seealso: `FathomDensityFn`, `FathomFormSetDensity()`, `FathomDensityVectorLoad`
M*/
template <int dim>
struct Elasticity : Density {
  static constexpr bool differentiable = true;
  static constexpr int  nState = dim, nConstants = 1;
  static constexpr bool linear = true, displacement = true;

  static bool Defaults(double constants[])
  {
    constants[0] = 0.3;
    return true;
  }

  template <class T, class C>
  static KOKKOS_FUNCTION void Residual(const Point<dim, C> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    const C nu         = point.constants[0];
    const T mu         = exp(m[0].value) / (2 * (1 + nu));
    T       divergence = 0;

    for (int i = 0; i < dim; i++) divergence += u[i].grad[i];
    for (int i = 0; i < dim; i++) {
      r[i].grad[i] = 2 * mu * (u[i].grad[i] + nu / (1 - 2 * nu) * divergence);
      for (int j = 0; j < i; j++) r[i].grad[j] = r[j].grad[i] = mu * (u[i].grad[j] + u[j].grad[i]);
    }
  }
};
FATHOM_DENSITY(FathomDensityElasticity, Elasticity)
