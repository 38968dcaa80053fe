/* The boundary term of the priors. */
#include <fathom/density.hpp>

using namespace fathom;

/* (n . A n) / sqrt(n . B n) u p. The constants are A and B, by rows, in nine places each. */
template <int dim>
struct PriorRobin : Density {
  static constexpr int  nParameters = 0, nConstants = 18;
  static constexpr bool linear = true;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &point, const Field<T, dim> u[], const Field<T, dim>[],
                                       Field<T, dim> r[])
  {
    double a = 0, b = 0;

    for (int i = 0; i < dim; i++) {
      for (int j = 0; j < dim; j++) {
        a += point.normal[i] * point.constants[i * dim + j] * point.normal[j];
        b += point.normal[i] * point.constants[9 + i * dim + j] * point.normal[j];
      }
    }
    if (a != 0) r[0].value = a / sqrt(b) * u[0].value;
  }
};
FATHOM_DENSITY(FathomDensityPriorRobin, PriorRobin)
