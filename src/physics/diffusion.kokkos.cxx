/* Scalar diffusion. */
#include <fathom/density.hpp>

using namespace fathom;

/*MC
  FathomDensityDiffusion - "diffusion" - The density exp(m) grad u . grad p: diffusion with the log-conductivity as its parameter

  Level: beginner

.seealso: `FathomDensityFn`, `FathomFormSetDensity()`
M*/
template <int dim>
struct Diffusion : Density {
  static constexpr bool linear = true;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    const T conductivity = exp(m[0].value);

    for (int d = 0; d < dim; d++) r[0].grad[d] = conductivity * u[0].grad[d];
  }
};
FATHOM_DENSITY(FathomDensityDiffusion, Diffusion)
