/* The part of jacobian.c's residual that depends on the solution. */
#include <fathom/density.hpp>

using namespace fathom;

template <int dim>
struct Conduction : Density {
  static constexpr int nParameters = 0;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &, const Field<T, dim> u[], const Field<T, dim>[],
                                       Field<T, dim> r[])
  {
    for (int d = 0; d < dim; d++) r[0].grad[d] = (1 + u[0].value * u[0].value) * u[0].grad[d];
  }
};
FATHOM_DENSITY(ConductionDensity, Conduction)
