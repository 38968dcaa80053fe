/* Acoustic waves. */
#include <fathom/density.hpp>

using namespace fathom;

/*MC
  FathomDensityWave - "wave" - The density exp(-2 m) d2u/dt2 p + grad u . grad p: waves whose speed is exp(m)

  Level: beginner

.seealso: `FathomDensityAbsorbing`, `FathomFormSetDensity()`, `FathomFormSetTimes()`
M*/
template <int dim>
struct Wave : Density {
  static constexpr bool linear = true;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &, const Field<T, dim> u[], const Field<T, dim>[],
                                       const Field<T, dim> acceleration[], const Field<T, dim> m[], Field<T, dim> r[])
  {
    r[0].value = exp(-2 * m[0].value) * acceleration[0].value;
    for (int d = 0; d < dim; d++) r[0].grad[d] = u[0].grad[d];
  }
};
FATHOM_DENSITY(FathomDensityWave, Wave)

/*MC
  FathomDensityAbsorbing - "absorbing" - The density exp(-m) du/dt p, for faces through which waves of the speed exp(m) leave

  Level: beginner

  Note:
  It is exact for waves that meet the face squarely, and reflects 17 % of the amplitude at 45 degrees.

.seealso: `FathomDensityWave`, `FathomFormAddBoundaryDensity()`
M*/
template <int dim>
struct Absorbing : Density {
  static constexpr bool linear = true;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &, const Field<T, dim>[], const Field<T, dim> rate[],
                                       const Field<T, dim> m[], Field<T, dim> r[])
  {
    r[0].value = exp(-m[0].value) * rate[0].value;
  }
};
FATHOM_DENSITY(FathomDensityAbsorbing, Absorbing)
