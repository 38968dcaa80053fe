/* Slow, viscous and incompressible flow. */
#include "src/physics/flow.hpp"

using namespace fathom;

/*MC
  FathomDensityStokes - "stokes" - Stokes flow with the viscosity exp(m): 2 exp(m) e(u) : e(v) - p div v - q div u

  Level: beginner

  Note:
  Its fields are `velocity` and `pressure`, as the Taylor-Hood pair. `FathomDensityVectorLoad` adds gravity or a traction.

.seealso: `FathomDensityGlen`, `FathomDensityFriction`, `FathomFormCreateState()`
M*/
template <int dim>
struct Stokes : Flow<dim> {
  static constexpr bool linear = true;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    Flow<dim>::Balance(exp(m[0].value), u, r);
  }
};
FATHOM_DENSITY(FathomDensityStokes, Stokes)

/*MC
  FathomDensityFriction - "friction" - Linear sliding, exp(m) u . v for the part of the velocity along a face

  Level: beginner

.seealso: `FathomDensityGlen`, `FathomDMSetSlip()`, `FathomParameterAddFaces()`
M*/
template <int dim>
struct Friction : Density {
  static constexpr int  nState = dim;
  static constexpr bool linear = true;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    const T friction = exp(m[0].value);
    T       across   = 0;

    for (int i = 0; i < dim; i++) across += point.normal[i] * u[i].value;
    for (int i = 0; i < dim; i++) r[i].value = friction * (u[i].value - point.normal[i] * across);
  }
};
FATHOM_DENSITY(FathomDensityFriction, Friction)

/*MC
  FathomDensityOutflow - The part of a vector field along the normal of a face, tested with the field's first component

  Level: developer

.seealso: `FathomPredictionAddIntegral()`
M*/
template <int dim>
struct Outflow : Density {
  static constexpr int  nState = dim, nParameters = 0;
  static constexpr bool linear = true;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &point, const Field<T, dim> u[], const Field<T, dim>[],
                                       Field<T, dim> r[])
  {
    for (int i = 0; i < dim; i++) r[0].value += point.normal[i] * u[i].value;
  }
};
FATHOM_DENSITY(FathomDensityOutflow, Outflow)
