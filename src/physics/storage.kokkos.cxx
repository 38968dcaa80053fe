/* Equations of first order in time. */
#include <fathom/density.hpp>

using namespace fathom;

/*MC
  FathomDensityStorage - "storage" - The density exp(m) du/dt p, which makes any equation of a scalar one in time

  Level: beginner

.seealso: `FathomDensityTransientDiffusion`, `FathomFormAddDensity()`, `FathomFormSetTimes()`
M*/
template <int dim>
struct Storage : Density {
  static constexpr bool linear = true;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &, const Field<T, dim>[], const Field<T, dim> rate[],
                                       const Field<T, dim> m[], Field<T, dim> r[])
  {
    r[0].value = exp(m[0].value) * rate[0].value;
  }
};
FATHOM_DENSITY(FathomDensityStorage, Storage)

/*MC
  FathomDensityTransientDiffusion - "transient_diffusion" - The density exp(m[1]) du/dt p + exp(m[0]) grad u . grad p

  Level: beginner

  Note:
  It is the sum of `FathomDensityDiffusion` and `FathomDensityStorage`, in one pass over the cells. For an aquifer the
  parameters are the logarithms of the transmissivity and of the storativity.

.seealso: `FathomFormSetDensity()`, `FathomFormSetTimes()`
M*/
template <int dim>
struct TransientDiffusion : Density {
  static constexpr int  nParameters = 2;
  static constexpr bool linear      = true;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &, const Field<T, dim> u[], const Field<T, dim> rate[],
                                       const Field<T, dim> m[], Field<T, dim> r[])
  {
    const T conductivity = exp(m[0].value);

    r[0].value = exp(m[1].value) * rate[0].value;
    /* With two parameters a loop is too long for GCC to unroll, and the second derivatives take five times as long. */
    r[0].grad[0] = conductivity * u[0].grad[0];
    r[0].grad[1] = conductivity * u[0].grad[1];
    if constexpr (dim == 3) r[0].grad[2] = conductivity * u[0].grad[2];
  }
};
FATHOM_DENSITY(FathomDensityTransientDiffusion, TransientDiffusion)
