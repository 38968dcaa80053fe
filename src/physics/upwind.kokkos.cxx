/* Advection with the streamline upwind Petrov-Galerkin method (Brooks and Hughes, CMAME 32, 1982). */
#include <fathom/density.hpp>

using namespace fathom;

template <int dim>
struct Upwind : Density {
  static constexpr bool differentiable = true;
  static constexpr int  nAuxiliary = dim, nConstants = 1;
  static constexpr bool linear = true;

  static bool Defaults(double[]) { return true; }

  /* The weight tau does not depend on the time step, so that a run ends in the steady solution of the same mesh. */
  template <class T, class C>
  static KOKKOS_FORCEINLINE_FUNCTION void Add(const Point<dim, C> &point, const Field<T, dim> &u, const T &rate,
                                              const Field<T, dim> &m, Field<T, dim> &r)
  {
    const T diffusivity = exp(m.value);
    double  velocity[dim], speed2 = 0;

    r.value = rate + point.constants[0] * u.value;
    for (int d = 0; d < dim; d++) {
      velocity[d] = point.auxiliary[d].value;
      speed2 += velocity[d] * velocity[d];
      r.value += velocity[d] * u.grad[d];
    }
    const double h      = point.cell.Size(velocity) / point.cell.degree;
    const T      across = 12 * diffusivity / (h * h);
    const T      tau    = 1 / sqrt(4 * speed2 / (h * h) + across * across + point.constants[0] * point.constants[0]);
    T            strong = r.value;

    for (int d = 0; d < dim; d++) strong -= diffusivity * m.grad[d] * u.grad[d];
    for (int d = 0; d < dim; d++) r.grad[d] = diffusivity * u.grad[d] + tau * velocity[d] * strong;
  }
};

/*MC
  FathomDensityTransport - "transport" - The equation du/dt + v . grad u + c u - div(exp(m) grad u) = 0, stabilized by SUPG

  Level: beginner

  Notes:
  The velocity v is the first components of the auxiliary fields, and the constant c, by default 0, is a rate of decay.
  `FathomDensitySteadyTransport`, "steady_transport", lacks the derivative in time.

  The stabilization leaves out the second derivatives of u, which vanish in linear elements. With higher degrees that
  limits the order to 2 where diffusion dominates.

.seealso: `FathomDensityAdvection`, `FathomFormSetAuxiliary()`, `FathomFormSetTimes()`
M*/
template <int dim>
struct Transport : Upwind<dim> {
  template <class T, class C>
  static KOKKOS_FUNCTION void Residual(const Point<dim, C> &point, const Field<T, dim> u[], const Field<T, dim> rate[],
                                       const Field<T, dim> m[], Field<T, dim> r[])
  {
    Upwind<dim>::Add(point, u[0], rate[0].value, m[0], r[0]);
  }
};
FATHOM_DENSITY(FathomDensityTransport, Transport)

template <int dim>
struct SteadyTransport : Upwind<dim> {
  template <class T, class C>
  static KOKKOS_FUNCTION void Residual(const Point<dim, C> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    Upwind<dim>::Add(point, u[0], T(0.0), m[0], r[0]);
  }
};
FATHOM_DENSITY(FathomDensitySteadyTransport, SteadyTransport)
