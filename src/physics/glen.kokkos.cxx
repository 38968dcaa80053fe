/* The flow of ice. */
#include "src/physics/flow.hpp"

using namespace fathom;

/*MC
  FathomDensityGlen - "glen" - Stokes flow by Glen's law, with the logarithm of the rate factor A as its parameter

  Level: beginner

  Note:
  Twice the viscosity is A^(-1/n) (e : e / 2 + r^2)^((1 - n) / 2n), for the strain rate e. The constants are n and r, the
  rate below which the ice stops stiffening. Both must be given, since r depends on the unit of time.

.seealso: `FathomDensityStokes`, `FathomDensityFriction`
M*/
template <int dim>
struct Glen : Flow<dim> {
  static constexpr int  nConstants     = 2;
  static constexpr bool differentiable = true;

  template <class T, class C>
  static KOKKOS_FUNCTION void Residual(const Point<dim, C> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    const C n      = point.constants[0];
    T       square = point.constants[1] * point.constants[1];

    for (int i = 0; i < dim; i++) {
      square += 0.5 * u[i].grad[i] * u[i].grad[i];
      for (int j = 0; j < i; j++) {
        const T shear = 0.5 * (u[i].grad[j] + u[j].grad[i]);

        square += shear * shear;
      }
    }
    Flow<dim>::Balance(0.5 * exp((1 - n) / (2 * n) * log(square) - m[0].value / n), u, r);
  }
};
FATHOM_DENSITY(FathomDensityGlen, Glen)
