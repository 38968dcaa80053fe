/* The operator of the priors. */
#include <fathom/density.hpp>

using namespace fathom;

/*MC
  FathomDensityHelmholtz - "helmholtz" - The density c u p + (K grad u) . grad p, without a parameter

  Level: intermediate

  Note:
  Its 1 + dim * dim constants are c, then K by rows. With c = 1 and K = 0 its Jacobian is the mass matrix.

.seealso: `FathomDensityFn`, `FathomFormSetDensity()`, `FathomFormSetConstants()`
M*/
template <int dim>
struct Helmholtz : Density {
  static constexpr bool differentiable = true;
  static constexpr int  nParameters = 0, nConstants = 1 + dim * dim;
  static constexpr bool linear = true;

  template <class T, class C>
  static KOKKOS_FUNCTION void Residual(const Point<dim, C> &point, const Field<T, dim> u[], const Field<T, dim>[],
                                       Field<T, dim> r[])
  {
    r[0].value = point.constants[0] * u[0].value;
    for (int i = 0; i < dim; i++) {
      for (int j = 0; j < dim; j++) r[0].grad[i] += point.constants[1 + i * dim + j] * u[0].grad[j];
    }
  }
};
FATHOM_DENSITY(FathomDensityHelmholtz, Helmholtz)
