/* The densities of terms.c. */
#include <fathom/density.hpp>

using namespace fathom;

/* With F = m u x, the divergence theorem says that these two cancel: div(F p) in the cells, -F . n p on the boundary. */
template <int dim>
struct Divergence : Density {
  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    for (int d = 0; d < dim; d++) {
      r[0].grad[d] = m[0].value * u[0].value * point.x[d];
      r[0].value += m[0].value * u[0].value + (m[0].grad[d] * u[0].value + m[0].value * u[0].grad[d]) * point.x[d];
    }
  }
};
FATHOM_DENSITY(DivergenceDensity, Divergence)

template <int dim>
struct Outflow : Density {
  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    for (int d = 0; d < dim; d++) r[0].value -= m[0].value * u[0].value * point.x[d] * point.normal[d];
  }
};
FATHOM_DENSITY(OutflowDensity, Outflow)

/* What a density can read. */
template <int dim>
struct Reader : Density {
  static constexpr int nParameters = 0, nAuxiliary = 3, nConstants = 2;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &point, const Field<T, dim>[], const Field<T, dim>[],
                                       Field<T, dim>     r[])
  {
    r[0].value = point.auxiliary[0].value + 10 * point.auxiliary[1].value + 100 * point.auxiliary[2].grad[1] +
                 point.constants[point.label == 7];
  }
};
FATHOM_DENSITY(ReaderDensity, Reader)

/* Every function that a Dual has, for arguments between 0 and 1. */
template <int dim>
struct Functions : Density {
  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    const double abscissas[] = {-1, 0, 1, 2}, values[] = {5, 1, 3, 0};
    const T      a = u[0].value, b = m[0].value, s = a * b;
    T t = exp(s) + expm1(s) + log(s) + log1p(s) + sqrt(s) + cbrt(s) + sin(s) + cos(s) + tan(s) + asin(s) - 2 * acos(s);

    t += atan(s) + sinh(s) + cosh(s) + tanh(s) + erf(s) + pow(s, 2.5) + pow(2.0, s) + pow(a, b) + atan2(a, b) + 1 / s;
    t -= fabs(-s) * fmin(a, 2.0) * fmax(b, s) + pow(a, 1);
    t *= LookUp(4, abscissas, values, s) + LookUp(4, abscissas, values, s + 5);
    t /= point.x[0] < 0.5 && s > 0 ? 1 + a : 2 - b;
    r[0].value   = t * (1 + u[0].grad[0] * m[0].grad[dim - 1]);
    r[0].grad[1] = t * u[0].grad[1] + point.normal[0] * s;
  }
};
FATHOM_DENSITY(FunctionsDensity, Functions)
