/* Diffusion with two parameters whose units lie 44 orders of magnitude apart. */
#include <fathom/density.hpp>

using namespace fathom;

template <int dim>
struct Units : Density {
  static constexpr int  nParameters = 2;
  static constexpr bool linear      = true;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    const T conductivity = exp(1e-22 * m[0].value + 1e22 * m[1].value);

    for (int d = 0; d < dim; d++) r[0].grad[d] = conductivity * u[0].grad[d];
  }
};
FATHOM_DENSITY(UnitsDensity, Units)
