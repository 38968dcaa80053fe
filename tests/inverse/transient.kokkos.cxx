/* Equations that are nonlinear in the state and in its rates, and whose solution for m = 0 is (1 + x + y / 2) (2 + sin 3t) / 4. */
#include <fathom/density.hpp>

using namespace fathom;

template <int dim, int order>
struct Manufactured : Density {
  template <class T>
  static KOKKOS_FUNCTION void Add(double sign, double time, const Field<T, dim> &u, const Field<T, dim> &rate,
                                  const T &acceleration, const T &m, Field<T, dim> &r)
  {
    const T square = u.value * u.value;

    r.value += sign * exp(m) * (rate.value + 0.1 * rate.value * rate.value * rate.value) * (1 + square);
    if (order == 2)
      r.value +=
        sign * exp(m * m - m) * (acceleration + 0.01 * acceleration * acceleration) * (2 + sin(u.value * rate.value));
    for (int d = 0; d < dim; d++)
      r.grad[d] += sign * (exp(0.5 * m) * (1 + time) * (1 + square) * u.grad[d] + 0.05 * rate.grad[d]);
  }

  template <class T>
  static KOKKOS_FUNCTION void Balance(const TimedPoint<dim> &point, const Field<T, dim> &u, const Field<T, dim> &rate,
                                      const T &acceleration, const T &m, Field<T, dim> &r)
  {
    const double       shape = 1 + point.x[0] + point.x[1] / 2, t = point.time;
    const double       amplitudes[] = {(2 + sin(3 * t)) / 4, 0.75 * cos(3 * t)};
    Field<double, dim> exact[2] = {}, load = {};

    for (int k = 0; k < 2; k++) {
      exact[k].value   = amplitudes[k] * shape;
      exact[k].grad[0] = amplitudes[k];
      exact[k].grad[1] = amplitudes[k] / 2;
    }
    Add(-1, t, exact[0], exact[1], -2.25 * sin(3 * t) * shape, 0.0, load);
    Add(1, t, u, rate, acceleration, m, r);
    r.value += load.value;
    for (int d = 0; d < dim; d++) r.grad[d] += load.grad[d];
  }
};

template <int dim>
struct FirstOrder : Manufactured<dim, 1> {
  template <class T>
  static KOKKOS_FUNCTION void Residual(const TimedPoint<dim> &point, const Field<T, dim> u[],
                                       const Field<T, dim> rate[], const Field<T, dim> m[], Field<T, dim> r[])
  {
    Manufactured<dim, 1>::Balance(point, u[0], rate[0], T(0.0), m[0].value, r[0]);
  }
};
FATHOM_DENSITY(FirstOrderDensity, FirstOrder)

template <int dim>
struct SecondOrder : Manufactured<dim, 2> {
  template <class T>
  static KOKKOS_FUNCTION void Residual(const TimedPoint<dim> &point, const Field<T, dim> u[],
                                       const Field<T, dim> rate[], const Field<T, dim> acceleration[],
                                       const Field<T, dim> m[], Field<T, dim> r[])
  {
    Manufactured<dim, 2>::Balance(point, u[0], rate[0], acceleration[0].value, m[0].value, r[0]);
  }
};
FATHOM_DENSITY(SecondOrderDensity, SecondOrder)

/* Linear, with a load that changes in time. The conductivity does too, by its constant, but only after a while. */
template <int dim>
struct Driven : Density {
  static constexpr int  nConstants = 1;
  static constexpr bool linear     = true;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const TimedPoint<dim> &point, const Field<T, dim> u[],
                                       const Field<T, dim> rate[], const Field<T, dim> m[], Field<T, dim> r[])
  {
    r[0].value = exp(-m[0].value) * rate[0].value - sin(5 * point.time);
    for (int d = 0; d < dim; d++)
      r[0].grad[d] = exp(m[0].value) * (1 + point.constants[0] * (point.time > 0.6)) * u[0].grad[d];
  }
};
FATHOM_DENSITY(DrivenDensity, Driven)

/* The same, for Newton's method, which keeps no operator. */
template <int dim>
struct Undeclared : Driven<dim> {
  static constexpr bool linear = false;
};
FATHOM_DENSITY(UndeclaredDensity, Undeclared)
