/* Two species that drift and react, with a diffusivity and a rate as parameters: no block is zero or symmetric by chance. */
#include <fathom/density.hpp>

using namespace fathom;

template <int dim>
struct Species : Density {
  static constexpr int nState = 2, nParameters = 2;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    const T reaction = exp(m[1].value) * u[0].value * u[1].value;

    for (int d = 0; d < dim; d++) {
      r[0].grad[d] = exp(m[0].value) * (1 + u[1].value * u[1].value) * u[0].grad[d];
      r[1].grad[d] = exp(m[0].value * m[1].value) * u[1].grad[d];
    }
    r[0].value = 3 * u[0].grad[0] + reaction;
    r[1].value = 2 * reaction - point.x[0];
  }
};
FATHOM_DENSITY(SpeciesDensity, Species)
