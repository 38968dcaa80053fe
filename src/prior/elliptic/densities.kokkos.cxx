/* The terms of the priors' K. Where it varies, two auxiliary fields are the logarithms of the factors on gamma and delta. */
#include <fathom/density.hpp>

using namespace fathom;

/* (n . A n) / sqrt(n . B n) u p. The constants are A and B, by rows, in nine places each. */
template <int dim, bool varies>
struct AnyRobin : Density {
  static constexpr int  nParameters = 0, nConstants = 18, nAuxiliary = varies ? 2 : 0;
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
    if constexpr (varies) a *= exp((point.auxiliary[0].value + point.auxiliary[1].value) / 2);
    if (a != 0) r[0].value = a / sqrt(b) * u[0].value;
  }
};

template <int dim>
using PriorRobin = AnyRobin<dim, false>;
FATHOM_DENSITY(FathomDensityPriorRobin, PriorRobin)

template <int dim>
using PriorVariedRobin = AnyRobin<dim, true>;
FATHOM_DENSITY(FathomDensityPriorVariedRobin, PriorVariedRobin)

/* With the constants of FathomDensityHelmholtz. */
template <int dim>
struct PriorVaried : Density {
  static constexpr int  nParameters = 0, nConstants = 1 + dim * dim, nAuxiliary = 2;
  static constexpr bool linear = true;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &point, const Field<T, dim> u[], const Field<T, dim>[],
                                       Field<T, dim> r[])
  {
    const double gamma = exp(point.auxiliary[0].value);

    r[0].value = exp(point.auxiliary[1].value) * point.constants[0] * u[0].value;
    for (int k = 0; k < dim * dim; k++) r[0].grad[k / dim] += gamma * point.constants[1 + k] * u[0].grad[k % dim];
  }
};
FATHOM_DENSITY(FathomDensityPriorVaried, PriorVaried)
