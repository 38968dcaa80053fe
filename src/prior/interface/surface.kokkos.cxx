/* The operator of a prior on faces. */
#include <fathom/density.hpp>

using namespace fathom;

template <int dim, bool varies>
struct AnySurface : Density {
  static constexpr int  nParameters = 0, nConstants = 1 + dim * dim, nAuxiliary = varies ? 2 : 0;
  static constexpr bool linear = true;

  template <class T>
  static KOKKOS_FORCEINLINE_FUNCTION void Project(const double normal[], T vector[])
  {
    T across = 0;

    for (int i = 0; i < dim; i++) across += normal[i] * vector[i];
    for (int i = 0; i < dim; i++) vector[i] -= normal[i] * across;
  }

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &point, const Field<T, dim> u[], const Field<T, dim>[],
                                       Field<T, dim> r[])
  {
    const double gamma = varies ? exp(point.auxiliary[0].value) : 1, delta = varies ? exp(point.auxiliary[1].value) : 1;
    Field<T, dim> along = u[0];

    Project(point.normal, along.grad);
    r[0].value = delta * point.constants[0] * along.value;
    for (int k = 0; k < dim * dim; k++) r[0].grad[k / dim] += gamma * point.constants[1 + k] * along.grad[k % dim];
    Project(point.normal, r[0].grad);
  }
};

template <int dim>
using PriorSurface = AnySurface<dim, false>;
FATHOM_DENSITY(FathomDensityPriorSurface, PriorSurface)

template <int dim>
using PriorVariedSurface = AnySurface<dim, true>;
FATHOM_DENSITY(FathomDensityPriorVariedSurface, PriorVariedSurface)
