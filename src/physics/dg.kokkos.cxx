/*
  Advection and diffusion on discontinuous elements: upwinding, and the symmetric interior penalty with the weights of
  Ern, Stephansen and Zunino (IMA J. Numer. Anal. 29, 2009), which suit a diffusivity that jumps.
*/
#include <fathom/density.hpp>

using namespace fathom;

namespace {

/* Twice what the traces of the gradients call for (Shahbazi, JCP 205, 2005), for a cell of that height over the face. */
template <int dim>
KOKKOS_FORCEINLINE_FUNCTION double Penalty(const detail::Cell<dim> &cell, const double normal[])
{
  const int p = cell.degree;

  if (!p) return 1 / cell.Size(normal); /* the two-point flux of finite volumes */
  return (cell.simplex ? (dim + 1) * p * (p + dim - 1) : 2 * p * (p + 1)) / cell.Size(normal);
}

template <int dim, class T>
KOKKOS_FORCEINLINE_FUNCTION T Along(const double direction[], const T vector[])
{
  T sum = direction[0] * vector[0];

  for (int d = 1; d < dim; d++) sum += direction[d] * vector[d];
  return sum;
}

template <int dim, class C>
KOKKOS_FORCEINLINE_FUNCTION double Outflow(const Point<dim, C> &point, int first)
{
  double sum = 0;

  for (int d = 0; d < dim; d++) sum += point.normal[d] * point.auxiliary[first + d].value;
  return sum;
}

} // namespace

/*MC
  FathomDensityDGTransport - "dg_transport" - The equation v . grad u + c u - div(exp(m) grad u) = 0 on discontinuous elements

  Level: beginner

  Note:
  The auxiliary fields are v, and the constant is c, by default 0. It has its terms on the interior faces too.
  `FathomDensityDGDirichlet` gives the boundary values, and `FathomDensityStorage` a rate.

.seealso: `FathomDensityTransport`, `FathomFormCreateState()`
M*/
template <int dim>
struct DGTransport : Density {
  static constexpr int    nAuxiliary = dim, nConstants = 1;
  static constexpr Layout fields[] = {{"state", 1, 0, true}};
  static constexpr bool   linear = true, differentiable = true;

  static bool Defaults(double[]) { return true; }

  template <class T, class C>
  static KOKKOS_FUNCTION void Residual(const Point<dim, C> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    const T diffusivity = exp(m[0].value);

    r[0].value = point.constants[0] * u[0].value;
    for (int d = 0; d < dim; d++) {
      r[0].value += point.auxiliary[d].value * u[0].grad[d];
      r[0].grad[d] = diffusivity * u[0].grad[d];
    }
  }

  template <class T, class C>
  static KOKKOS_FUNCTION void Interior(const Point<dim, C> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    const double speed   = (Outflow(point, 0) + Outflow(point, dim)) / 2;
    const double penalty = fmax(Penalty(point.cell, point.normal), Penalty(point.outerCell, point.normal));
    const T      weight  = 1 / (exp(-m[0].value) + exp(-m[1].value)); /* half the harmonic mean */
    const T      jump    = u[0].value - u[1].value;
    const T      flux =
      weight * (2 * penalty * jump - Along<dim>(point.normal, u[0].grad) - Along<dim>(point.normal, u[1].grad));

    r[0].value = flux - fmin(speed, 0.0) * jump;
    r[1].value = -flux - fmax(speed, 0.0) * jump;
    for (int d = 0; d < dim; d++) r[0].grad[d] = r[1].grad[d] = -point.normal[d] * weight * jump;
  }
};
FATHOM_DENSITY(FathomDensityDGTransport, DGTransport)

/*MC
  FathomDensityDGDirichlet - "dg_dirichlet" - The boundary value g of `FathomDensityDGTransport`, on faces

  Level: beginner

  Note:
  Its parameter is that density's, and its auxiliary fields are v and then g.

.seealso: `FathomFormAddBoundaryDensity()`
M*/
template <int dim>
struct DGDirichlet : Density {
  static constexpr int  nAuxiliary = dim + 1;
  static constexpr bool linear     = true;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    const T diffusivity = exp(m[0].value), jump = u[0].value - point.auxiliary[dim].value;

    r[0].value = diffusivity * (2 * Penalty(point.cell, point.normal) * jump - Along<dim>(point.normal, u[0].grad)) -
                 fmin(Outflow(point, 0), 0.0) * jump;
    for (int d = 0; d < dim; d++) r[0].grad[d] = -point.normal[d] * diffusivity * jump;
  }
};
FATHOM_DENSITY(FathomDensityDGDirichlet, DGDirichlet)
