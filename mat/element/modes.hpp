/*
  Diffusion on a quadratic hexahedron with three points an axis and a diagonal D, in two thirds of the usual operations.

  Along an axis, the values u0, u1, u2 at the nodes become the modes u1, u2 - u0 and u0 + u2 - 2 u1. A derivative needs only
  the last two, and the values at the points follow from all three by three operations.
*/
#pragma once

#include "src/fem/pack.hpp"

namespace fathom {

template <class T, class V>
class Modes {
public:
  /* From the tables of the values at the points, and of the derivatives from those values. */
  Modes(const double values[], const double derivatives[], double factor)
  {
    const double even = (values[0] + values[2]) / 2, odd = (values[0] - values[2]) / 2;
    const double slope = 2 * derivatives[5] * odd, bend = even * (derivatives[6] + derivatives[8]);

    ofCurve = Splat<V>(static_cast<T>(even));
    ofSlope = Splat<V>(static_cast<T>(odd));
    tilt    = Splat<V>(static_cast<T>(bend / slope));
    toSlope = Splat<V>(static_cast<T>(factor * slope * slope / odd));
    toCurve = Splat<V>(static_cast<T>(factor * slope * bend / even));
  }

  /* Calls load(node) and add(node, value). The coefficient of axis a at point q is coefficient(q, a) times scales[a]. */
  template <class Load, class Coefficient, class Add>
  KOKKOS_FORCEINLINE_FUNCTION void Apply(const Load &load, const Coefficient &coefficient, const V (&scales)[3],
                                         const Add &add) const
  {
    V planes[3][9], across[2][9], gains[3][2];

    for (int a = 0; a < 3; a++) gains[a][0] = scales[a] * toSlope, gains[a][1] = scales[a] * toCurve;
    FATHOM_UNROLL
    for (int k = 0; k < 3; k++) Analyse([&](int node) { return load(9 * k + node); }, planes[k]);
    FATHOM_UNROLL
    for (int i = 0; i < 9; i++) {
      const Line modes = ToModes({planes[0][i], planes[1][i], planes[2][i]}), values = ToPoints(modes);

      across[0][i] = modes.of[SLOPE];
      across[1][i] = modes.of[CURVE];
      planes[0][i] = values.of[0];
      planes[2][i] = values.of[2];
    }
    for (int k = 0; k < 3; k++) Within([&](int q, int axis) { return coefficient(9 * k + q, axis); }, gains, planes[k]);
    Across([&](int q) { return coefficient(q, 2); }, across);
    FATHOM_UNROLL
    for (int i = 0; i < 9; i++) {
      Line sums = FromPoints({planes[0][i], planes[1][i], planes[2][i]});

      sums.of[SLOPE] += gains[2][0] * across[0][i];
      sums.of[CURVE] += gains[2][1] * across[1][i];
      sums = FromModes(sums);
      for (int k = 0; k < 3; k++) planes[k][i] = sums.of[k];
    }
    FATHOM_UNROLL
    for (int k = 0; k < 3; k++) Synthesize(planes[k], [&](int node, V value) { add(9 * k + node, value); });
  }

private:
  enum { MIDDLE, SLOPE, CURVE };

  struct Line {
    V of[3];
  };

  V ofCurve, ofSlope; /* the weights of two modes at the last point, which FromPoints() leaves to FromModes() */
  V tilt;             /* the derivatives at the outer points go as the slope -+ this times the curve */
  V toSlope, toCurve;

  static KOKKOS_FORCEINLINE_FUNCTION Line ToModes(const Line &u)
  {
    return {u.of[1], u.of[2] - u.of[0], (u.of[0] + u.of[2]) - Splat<V>(T(2)) * u.of[1]};
  }

  KOKKOS_FORCEINLINE_FUNCTION Line FromModes(const Line &sums) const
  {
    const V curve = ofCurve * sums.of[CURVE];

    return {curve - ofSlope * sums.of[SLOPE], sums.of[MIDDLE] - Splat<V>(T(2)) * curve,
            curve + ofSlope * sums.of[SLOPE]};
  }

  KOKKOS_FORCEINLINE_FUNCTION Line ToPoints(const Line &modes) const
  {
    const V even = modes.of[MIDDLE] + ofCurve * modes.of[CURVE];

    return {even - ofSlope * modes.of[SLOPE], modes.of[MIDDLE], even + ofSlope * modes.of[SLOPE]};
  }

  static KOKKOS_FORCEINLINE_FUNCTION Line FromPoints(const Line &w)
  {
    const V outer = w.of[0] + w.of[2];

    return {outer + w.of[1], w.of[2] - w.of[0], outer};
  }

  /* Replaces the two modes of a line of points by the sums of its fluxes that test them, but for toSlope and toCurve. */
  KOKKOS_FORCEINLINE_FUNCTION void Diffuse(const Line &coefficients, V &slope, V &curve) const
  {
    const V first = coefficients.of[0] * (slope - tilt * curve), last = slope + tilt * curve;

    curve = coefficients.of[2] * last - first;
    slope = coefficients.of[1] * slope + (coefficients.of[2] * last + first);
  }

  /* The same for three lines side by side, whose slopes and curves are given by their modes along the other axis. */
  template <class Coefficient>
  KOKKOS_FORCEINLINE_FUNCTION void DiffuseLines(const Coefficient &coefficient, Line &slopes, Line &curves) const
  {
    slopes = ToPoints(slopes);
    curves = ToPoints(curves);
    FATHOM_UNROLL
    for (int line = 0; line < 3; line++)
      Diffuse({coefficient(line, 0), coefficient(line, 1), coefficient(line, 2)}, slopes.of[line], curves.of[line]);
    slopes = FromPoints(slopes);
    curves = FromPoints(curves);
  }

  /* A plane of nodes to its modes, [along y][along x]. */
  template <class Load>
  static KOKKOS_FORCEINLINE_FUNCTION void Analyse(const Load &load, V plane[9])
  {
    Line rows[3];

    FATHOM_UNROLL
    for (int j = 0; j < 3; j++) rows[j] = ToModes({load(3 * j), load(3 * j + 1), load(3 * j + 2)});
    FATHOM_UNROLL
    for (int i = 0; i < 3; i++) {
      const Line modes = ToModes({rows[0].of[i], rows[1].of[i], rows[2].of[i]});

      for (int j = 0; j < 3; j++) plane[3 * j + i] = modes.of[j];
    }
  }

  template <class Add>
  KOKKOS_FORCEINLINE_FUNCTION void Synthesize(const V plane[9], const Add &add) const
  {
    Line columns[3];

    FATHOM_UNROLL
    for (int i = 0; i < 3; i++) columns[i] = FromModes({plane[i], plane[3 + i], plane[6 + i]});
    FATHOM_UNROLL
    for (int j = 0; j < 3; j++) {
      const Line row = FromModes({columns[0].of[j], columns[1].of[j], columns[2].of[j]});

      FATHOM_UNROLL
      for (int i = 0; i < 3; i++) add(3 * j + i, row.of[i]);
    }
  }

  /* The fluxes along x and y on a plane of points. */
  template <class Coefficient>
  KOKKOS_FORCEINLINE_FUNCTION void Within(const Coefficient &coefficient, const V (&gains)[3][2], V plane[9]) const
  {
    Line xSlopes{plane[1], plane[4], plane[7]}, xCurves{plane[2], plane[5], plane[8]};
    Line ySlopes{plane[3], plane[4], plane[5]}, yCurves{plane[6], plane[7], plane[8]};

    DiffuseLines([&](int j, int i) { return coefficient(3 * j + i, 0); }, xSlopes, xCurves);
    FATHOM_UNROLL
    for (int j = 0; j < 3; j++) {
      plane[3 * j]         = V{};
      plane[3 * j + SLOPE] = gains[0][0] * xSlopes.of[j];
      plane[3 * j + CURVE] = gains[0][1] * xCurves.of[j];
    }
    DiffuseLines([&](int i, int j) { return coefficient(3 * j + i, 1); }, ySlopes, yCurves);
    FATHOM_UNROLL
    for (int i = 0; i < 3; i++) {
      const V slope = gains[1][0] * ySlopes.of[i], curve = gains[1][1] * yCurves.of[i];

      plane[3 * SLOPE + i] = i ? plane[3 * SLOPE + i] + slope : slope;
      plane[3 * CURVE + i] = i ? plane[3 * CURVE + i] + curve : curve;
    }
  }

  /* The fluxes along z, from the planes of its two modes. */
  template <class Coefficient>
  KOKKOS_FORCEINLINE_FUNCTION void Across(const Coefficient &coefficient, V (&planes)[2][9]) const
  {
    Line rows[2][3];

    FATHOM_UNROLL
    for (int k = 0; k < 6; k++) {
      const V *row = planes[k / 3] + k % 3 * 3;

      rows[k / 3][k % 3] = ToPoints({row[0], row[1], row[2]});
    }
    FATHOM_UNROLL
    for (int i = 0; i < 3; i++) {
      Line slopes{rows[0][0].of[i], rows[0][1].of[i], rows[0][2].of[i]};
      Line curves{rows[1][0].of[i], rows[1][1].of[i], rows[1][2].of[i]};

      DiffuseLines([&](int j, int k) { return coefficient(9 * k + 3 * j + i); }, slopes, curves);
      FATHOM_UNROLL
      for (int j = 0; j < 3; j++) rows[0][j].of[i] = slopes.of[j], rows[1][j].of[i] = curves.of[j];
    }
    FATHOM_UNROLL
    for (int k = 0; k < 6; k++) {
      const Line row = FromPoints(rows[k / 3][k % 3]);

      for (int i = 0; i < 3; i++) planes[k / 3][k % 3 * 3 + i] = row.of[i];
    }
  }
};

} // namespace fathom
