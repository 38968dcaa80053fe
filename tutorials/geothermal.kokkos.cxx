/* Heat conduction in three layers of rock that produce heat, and conduct worse as they warm. */
#include <fathom/density.hpp>

using namespace fathom;

template <int dim>
struct Geothermal : Density {
  static constexpr int nTable = 16, nConstants = 4 * nTable + 3; /* the struct Rock of geothermal.c */

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    const double  x = 2 * M_PI * point.x[0], y = 2 * M_PI * point.x[1], z = point.x[dim - 1];
    const int     layer   = z > 0.55 ? z <= 0.72 + 0.06 * sin(x) + 0.03 * cos(y) : 1 + (z <= 0.42 + 0.05 * cos(x + 1));
    const double *weights = point.constants, *table = weights + (1 + layer) * nTable, *heat = weights + 4 * nTable;
    /* Up to a common factor the Gaussian weight of entry j is weights[j] s^j, so one exponential serves all. */
    const T s   = exp(u[0].value * (100.0 * 20 / (24 * 24)));
    T       sum = 0, total = 0;

    for (int j = nTable - 1; j >= 0; j--) {
      sum   = sum * s + table[j];
      total = total * s + weights[j];
    }
    const T conductivity = exp(m[0].value) * (sum / total);

    r[0].value = -heat[layer];
    for (int d = 0; d < dim; d++) r[0].grad[d] = conductivity * u[0].grad[d] * (d == dim - 1 ? 4 : 1);
  }
};
FATHOM_DENSITY(GeothermalDensity, Geothermal)
