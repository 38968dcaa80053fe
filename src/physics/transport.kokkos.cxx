/* The transport of a scalar, beyond plain diffusion. */
#include <fathom/density.hpp>

using namespace fathom;

/*MC
  FathomDensityHeat - "heat" - The density exp(m + a u) grad u . grad p: a conductivity that depends on the temperature

  Level: beginner

  Note:
  Its constant is a, by default 1. The Jacobian is not symmetric.

.seealso: `FathomDensityFn`, `FathomFormSetDensity()`
M*/
template <int dim>
struct Heat : Density {
  static constexpr bool differentiable = true;
  static constexpr int  nConstants     = 1;

  static bool Defaults(double constants[])
  {
    constants[0] = 1;
    return true;
  }

  template <class T, class C>
  static KOKKOS_FUNCTION void Residual(const Point<dim, C> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    const T conductivity = exp(m[0].value + point.constants[0] * u[0].value);

    for (int d = 0; d < dim; d++) r[0].grad[d] = conductivity * u[0].grad[d];
  }
};
FATHOM_DENSITY(FathomDensityHeat, Heat)

/*MC
  FathomDensityAdvection - "advection" - The density exp(m) grad u . grad p + (c u + v . grad u) p

  Level: beginner

  Note:
  Its constants are the reaction rate c and the velocity v, by default 1 and (1, 0, 0). It is not stabilized, so the cells
  must be small enough that |v| h < 2 exp(m); `FathomDensitySteadyTransport` is.

.seealso: `FathomDensityFn`, `FathomFormSetDensity()`
M*/
template <int dim>
struct Advection : Density {
  static constexpr bool differentiable = true;
  static constexpr int  nConstants     = 1 + dim;
  static constexpr bool linear         = true;

  static bool Defaults(double constants[])
  {
    constants[0] = constants[1] = 1;
    return true;
  }

  template <class T, class C>
  static KOKKOS_FUNCTION void Residual(const Point<dim, C> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    const T diffusivity = exp(m[0].value);

    r[0].value = point.constants[0] * u[0].value;
    for (int d = 0; d < dim; d++) {
      r[0].value += point.constants[1 + d] * u[0].grad[d];
      r[0].grad[d] = diffusivity * u[0].grad[d];
    }
  }
};
FATHOM_DENSITY(FathomDensityAdvection, Advection)
