/* Forward-mode automatic differentiation. A Dual of Duals carries second derivatives. */
#pragma once

#include <fathom/kokkos.hpp>
#include <cmath>

namespace fathom {

/* Densities call these unqualified, on plain numbers and on Duals alike. */
using ::acos, ::asin, ::atan, ::atan2, ::cbrt, ::cos, ::cosh, ::erf, ::exp, ::expm1, ::fabs, ::fmax, ::fmin, ::log,
  ::log1p, ::pow, ::sin, ::sinh, ::sqrt, ::tan, ::tanh;

/* The plain value of a number, for a table look-up or a message. */
KOKKOS_FORCEINLINE_FUNCTION double Value(double x)
{
  return x;
}

#define FATHOM_FRIEND friend KOKKOS_FORCEINLINE_FUNCTION

/* A value with its derivatives in N directions. */
template <class T, int N>
struct Dual {
  T value;
  T d[N];

  Dual() = default;
  KOKKOS_FORCEINLINE_FUNCTION Dual(double constant) : value(constant)
  {
    for (int i = 0; i < N; i++) d[i] = 0.0;
  }

  /* f(x), from the value and the slope of f. */
  template <class S>
  static KOKKOS_FORCEINLINE_FUNCTION Dual Chain(const T &f, const S &slope, const Dual &x)
  {
    Dual y;

    y.value = f;
    for (int i = 0; i < N; i++) y.d[i] = slope * x.d[i];
    return y;
  }

  /* f(a, b), from the value and the two slopes of f. */
  template <class S>
  static KOKKOS_FORCEINLINE_FUNCTION Dual Chain(const T &f, const S &slopeA, const Dual &a, const S &slopeB,
                                                const Dual &b)
  {
    Dual y;

    y.value = f;
    for (int i = 0; i < N; i++) y.d[i] = slopeA * a.d[i] + slopeB * b.d[i];
    return y;
  }

  FATHOM_FRIEND double Value(const Dual &x) { return Value(x.value); }

  FATHOM_FRIEND Dual operator+(const Dual &x) { return x; }
  FATHOM_FRIEND Dual operator-(const Dual &x) { return Chain(-x.value, -1.0, x); }
  FATHOM_FRIEND Dual operator+(const Dual &a, const Dual &b) { return Chain(a.value + b.value, 1.0, a, 1.0, b); }
  FATHOM_FRIEND Dual operator+(const Dual &a, double b) { return Chain(a.value + b, 1.0, a); }
  FATHOM_FRIEND Dual operator+(double a, const Dual &b) { return b + a; }
  FATHOM_FRIEND Dual operator-(const Dual &a, const Dual &b) { return Chain(a.value - b.value, 1.0, a, -1.0, b); }
  FATHOM_FRIEND Dual operator-(const Dual &a, double b) { return a + -b; }
  FATHOM_FRIEND Dual operator-(double a, const Dual &b) { return -b + a; }
  FATHOM_FRIEND Dual operator*(const Dual &a, const Dual &b)
  {
    return Chain(a.value * b.value, b.value, a, a.value, b);
  }
  FATHOM_FRIEND Dual operator*(const Dual &a, double b) { return Chain(a.value * b, b, a); }
  FATHOM_FRIEND Dual operator*(double a, const Dual &b) { return b * a; }
  FATHOM_FRIEND Dual operator/(const Dual &a, const Dual &b) { return a * (1.0 / b); }
  FATHOM_FRIEND Dual operator/(const Dual &a, double b) { return a * (1.0 / b); }
  FATHOM_FRIEND Dual operator/(double a, const Dual &b)
  {
    const T inverse = 1.0 / b.value;

    return Chain(a * inverse, -a * inverse * inverse, b);
  }

#define FATHOM_ASSIGNMENT(assignment, op)                                                                              \
  template <class S>                                                                                                   \
  KOKKOS_FORCEINLINE_FUNCTION Dual &operator assignment(const S &other)                                                \
  {                                                                                                                    \
    return *this = *this op other;                                                                                     \
  }
  FATHOM_ASSIGNMENT(+=, +)
  FATHOM_ASSIGNMENT(-=, -)
  FATHOM_ASSIGNMENT(*=, *)
  FATHOM_ASSIGNMENT(/=, /)
#undef FATHOM_ASSIGNMENT

  /* A branch sees the values, and the derivatives are those of the branch taken. */
  FATHOM_FRIEND bool operator<(const Dual &a, const Dual &b)
  {
    return a.value < b.value;
  }
  FATHOM_FRIEND bool operator>(const Dual &a, const Dual &b)
  {
    return a.value > b.value;
  }
  FATHOM_FRIEND bool operator<=(const Dual &a, const Dual &b)
  {
    return a.value <= b.value;
  }
  FATHOM_FRIEND bool operator>=(const Dual &a, const Dual &b)
  {
    return a.value >= b.value;
  }
  FATHOM_FRIEND bool operator==(const Dual &a, const Dual &b)
  {
    return a.value == b.value;
  }
  FATHOM_FRIEND bool operator!=(const Dual &a, const Dual &b)
  {
    return a.value != b.value;
  }
  FATHOM_FRIEND Dual fabs(const Dual &x)
  {
    return Value(x) < 0 ? -x : x;
  }
  FATHOM_FRIEND Dual fmin(const Dual &a, const Dual &b)
  {
    return b < a ? b : a;
  }
  FATHOM_FRIEND Dual fmax(const Dual &a, const Dual &b)
  {
    return b > a ? b : a;
  }

  /* The slope is an expression in the argument v and the result f. */
#define FATHOM_FUNCTION(name, slope)                                                                                   \
  FATHOM_FRIEND Dual name(const Dual &x)                                                                               \
  {                                                                                                                    \
    const T &v = x.value, f = name(v);                                                                                 \
    return Chain(f, slope, x);                                                                                         \
  }
  FATHOM_FUNCTION(exp, f)
  FATHOM_FUNCTION(expm1, exp(v))
  FATHOM_FUNCTION(log, 1.0 / v)
  FATHOM_FUNCTION(log1p, 1.0 / (1.0 + v))
  FATHOM_FUNCTION(sqrt, 0.5 / f)
  FATHOM_FUNCTION(cbrt, 1.0 / (3.0 * f * f))
  FATHOM_FUNCTION(sin, cos(v))
  FATHOM_FUNCTION(cos, -sin(v))
  FATHOM_FUNCTION(tan, 1.0 + f * f)
  FATHOM_FUNCTION(asin, 1.0 / sqrt(1.0 - v * v))
  FATHOM_FUNCTION(acos, -1.0 / sqrt(1.0 - v * v))
  FATHOM_FUNCTION(atan, 1.0 / (1.0 + v * v))
  FATHOM_FUNCTION(sinh, cosh(v))
  FATHOM_FUNCTION(cosh, sinh(v))
  FATHOM_FUNCTION(tanh, 1.0 - f * f)
  FATHOM_FUNCTION(erf, M_2_SQRTPI *exp(-v *v))
#undef FATHOM_FUNCTION

  /* A zero exponent ends the recursion, which would otherwise reach 0 * pow(0, -1). */
  FATHOM_FRIEND Dual pow(const Dual &x, double p)
  {
    return p == 0 ? Dual(1.0) : Chain(pow(x.value, p), p * pow(x.value, p - 1), x);
  }
  FATHOM_FRIEND Dual pow(double base, const Dual &p)
  {
    return exp(log(base) * p);
  }
  FATHOM_FRIEND Dual pow(const Dual &x, const Dual &p)
  {
    return exp(log(x) * p);
  }
  FATHOM_FRIEND Dual atan2(const Dual &y, const Dual &x)
  {
    const T inverse = 1.0 / (x.value * x.value + y.value * y.value);

    return Chain(atan2(y.value, x.value), x.value * inverse, y, -y.value * inverse, x);
  }
};

#undef FATHOM_FRIEND

} // namespace fathom
