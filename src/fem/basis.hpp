/*
  From the nodes of a cell to its quadrature points, and back.

  A jet holds a field at the points, as rows of nPoints numbers: one row for each component's value, then one for each
  component and axis of the reference gradient. Tensor cells are sum-factorized: values by interpolating along each axis
  in turn, and derivatives by differentiating those values. In a team the threads of a cell share its lines of points, and
  every function here ends with a barrier.
*/
#pragma once

#include "src/fem/basis.h"
#include "src/fem/pack.hpp"

namespace fathom {

KOKKOS_INLINE_FUNCTION int JetRows(const FathomBasis &basis)
{
  return basis.nComponents * (1 + basis.dim);
}

KOKKOS_INLINE_FUNCTION int JetSize(const FathomBasis &basis)
{
  return JetRows(basis) * basis.nPoints;
}

KOKKOS_INLINE_FUNCTION int NodalSize(const FathomBasis &basis)
{
  return basis.nComponents * basis.nNodes;
}

/* The scratch of Evaluate() and Integrate(). */
KOKKOS_INLINE_FUNCTION int WorkSize(const FathomBasis &basis)
{
  return 2 * basis.nPoints;
}

/* The threads that those two keep busy. */
inline int ThreadsPerCell(const FathomBasis &basis)
{
  return basis.Q ? basis.nPoints / basis.Q : basis.nNodes;
}

/* The value and the derivatives of one basis function at the points: [slot][point]. */
template <class T>
KOKKOS_INLINE_FUNCTION const T *Tabulation(const FathomBasis &basis, int node)
{
  return static_cast<const T *>(basis.tables[precisionOf<T>]) + basis.Q * (basis.P + basis.Q) +
         node * (1 + basis.dim) * basis.nPoints;
}

/* products[k] of a tensor basis. */
template <class T>
KOKKOS_INLINE_FUNCTION const T *ProductTable(const FathomBasis &basis, int k)
{
  return Tabulation<T>(basis, basis.nNodes) + k * basis.Q * basis.P;
}

/* The parts of a jet that are in use. */
struct Parts {
  bool values, gradients;
};

/* A table along one axis, by rows. It is copied to registers if its sizes, R and C, are known when compiling. */
template <class T, int R, int C>
struct AxisTable {
  T entries[R][C];

  KOKKOS_FORCEINLINE_FUNCTION AxisTable(const T *table, int, int)
  {
    for (int r = 0; r < R; r++) {
      for (int c = 0; c < C; c++) entries[r][c] = table[r * C + c];
    }
  }

  /* out (+)= the table, or its transpose, times in. Both have that stride. */
  template <bool transposed, bool add, class V>
  KOKKOS_FORCEINLINE_FUNCTION void Apply(int stride, const V *__restrict__ in, V *__restrict__ out) const
  {
    constexpr int nIn = transposed ? R : C, nOut = transposed ? C : R;
    V             line[nIn];

    for (int i = 0; i < nIn; i++) line[i] = in[i * stride];
    for (int o = 0; o < nOut; o++) {
      V sum = (transposed ? entries[0][o] : entries[o][0]) * line[0];

      if (add) sum += out[o * stride];
      for (int i = 1; i < nIn; i++) sum += (transposed ? entries[i][o] : entries[o][i]) * line[i];
      out[o * stride] = sum;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION int Rows() const { return R; }
  KOKKOS_FORCEINLINE_FUNCTION int Columns() const { return C; }
};

template <class T>
struct AxisTable<T, 0, 0> {
  const T *entries;
  int      nRows, nColumns;

  template <bool transposed, bool add, class V>
  KOKKOS_FORCEINLINE_FUNCTION void Apply(int stride, const V *__restrict__ in, V *__restrict__ out) const
  {
    const int nIn = transposed ? nRows : nColumns, nOut = transposed ? nColumns : nRows;

    for (int o = 0; o < nOut; o++) {
      V sum = add ? out[o * stride] : V{};

      for (int i = 0; i < nIn; i++) sum += entries[transposed ? i * nOut + o : o * nIn + i] * in[i * stride];
      out[o * stride] = sum;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION int Rows() const { return nRows; }
  KOKKOS_FORCEINLINE_FUNCTION int Columns() const { return nColumns; }
};

/* Applies a table along the middle axis of in[outer][][inner]. It has no barrier. */
template <bool transposed, bool add, class Worker, class Table, class V>
KOKKOS_FORCEINLINE_FUNCTION void Contract(const Worker &cells, const Table &table, int inner, int outer,
                                          const V *__restrict__ in, V *__restrict__ out)
{
  const int from = (transposed ? table.Rows() : table.Columns()) * inner;
  const int to   = (transposed ? table.Columns() : table.Rows()) * inner;

  if constexpr (Worker::inTeam) {
    for (int line = cells.rank; line < outer * inner; line += cells.step) {
      const int k = line / inner, j = line % inner;

      table.template Apply<transposed, add>(inner, in + k * from + j, out + k * to + j);
    }
  } else {
    for (int k = 0; k < outer; k++) {
      for (int j = 0; j < inner; j++) table.template Apply<transposed, add>(inner, in + k * from + j, out + k * to + j);
    }
  }
}

/* One component on a tensor cell. The arguments are those of the basis if they are known when compiling, else 0. */
template <int dimension, int P, int Q>
struct TensorBasis {
  static constexpr int knownDim = dimension;

  static bool Fits(const FathomBasis &basis) { return basis.dim == dimension && basis.P == P && basis.Q == Q; }

  template <class Worker, class V>
  static FATHOM_STAGE void Evaluate(const Worker &cells, const FathomBasis &basis, Parts parts, const V *nodal,
                                    V *values, V *gradients, V *work)
  {
    using T       = typename Worker::Number;
    const int dim = dimension ? dimension : basis.dim, p = P ? P : basis.P, q = Q ? Q : basis.Q;
    const int m = dim == 2 ? 1 : q, n = m * q * q; /* planes and points */
    const T  *tables = static_cast<const T *>(basis.tables[precisionOf<T>]);

    const AxisTable<T, Q, P> B{tables, q, p};
    Contract<false, false>(cells, B, 1, dim == 2 ? p : p * p, nodal, work);
    cells.Sync();
    Contract<false, false>(cells, B, q, dim == 2 ? 1 : p, work, dim == 2 ? values : work + n);
    cells.Sync();
    if (dim == 3) {
      Contract<false, false>(cells, B, q * q, 1, work + n, values);
      cells.Sync();
    }
    if (!parts.gradients) return;
    const AxisTable<T, Q, Q> D{tables + q * p, q, q};
    Contract<false, false>(cells, D, 1, m * q, values, gradients);
    Contract<false, false>(cells, D, q, m, values, gradients + n);
    if (dim == 3) Contract<false, false>(cells, D, q * q, 1, values, gradients + 2 * n);
    cells.Sync();
  }

  template <class Worker, class V>
  static FATHOM_STAGE void Integrate(const Worker &cells, const FathomBasis &basis, Parts parts, V *nodal, V *values,
                                     const V *gradients, V *work)
  {
    using T       = typename Worker::Number;
    const int dim = dimension ? dimension : basis.dim, p = P ? P : basis.P, q = Q ? Q : basis.Q;
    const int m = dim == 2 ? 1 : q, n = m * q * q;
    const T  *tables = static_cast<const T *>(basis.tables[precisionOf<T>]);

    if (parts.gradients) {
      const AxisTable<T, Q, Q> D{tables + q * p, q, q};

      if (parts.values) Contract<true, true>(cells, D, 1, m * q, gradients, values);
      else Contract<true, false>(cells, D, 1, m * q, gradients, values);
      cells.Sync();
      Contract<true, true>(cells, D, q, m, gradients + n, values);
      cells.Sync();
      if (dim == 3) {
        Contract<true, true>(cells, D, q * q, 1, gradients + 2 * n, values);
        cells.Sync();
      }
    }
    const AxisTable<T, Q, P> B{tables, q, p};
    if (dim == 3) {
      Contract<true, false>(cells, B, q * q, 1, values, work + n);
      cells.Sync();
    }
    Contract<true, false>(cells, B, q, dim == 2 ? 1 : p, dim == 2 ? values : work + n, work);
    cells.Sync();
    Contract<true, false>(cells, B, 1, dim == 2 ? p : p * p, work, nodal);
    cells.Sync();
  }
};

/* Several sums over the same numbers, which a core works on side by side. */
template <class V, int n>
struct TableSums {
  V sums[n] = {};

  /* Adds the table times in. Its entries lie `across` apart from sum to sum, and `along` apart within one. */
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void Add(const T *table, int across, int along, int length, const V *in)
  {
    for (int i = 0; i < length; i++) {
      FATHOM_UNROLL
      for (int k = 0; k < n; k++) sums[k] += table[k * across + i * along] * in[i];
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void Store(V *out) const
  {
    FATHOM_UNROLL
    for (int k = 0; k < n; k++) out[k] = sums[k];
  }
};

/* Calls fill(first, sums) until n sums are done: on a host for as many at once as the registers hold. */
template <class V, class Worker, class Fill>
KOKKOS_FORCEINLINE_FUNCTION void ForSums(const Worker &cells, int n, const Fill &fill)
{
  int k = cells.rank;

  if constexpr (!Worker::inTeam) {
    constexpr int most = sizeof(V) > FATHOM_BATCH * sizeof(float) ? 5 : 10;

    for (; k + most <= n; k += most) fill(k, TableSums<V, most>{});
    for (; k + 3 <= n; k += 3) fill(k, TableSums<V, 3>{});
  }
  for (; k < n; k += cells.step) fill(k, TableSums<V, 1>{});
}

/* One component on any cell, from the full tabulation. The arguments are as for a TensorBasis. */
template <int dimension, int nodes, int points>
struct DenseBasis {
  static bool Fits(const FathomBasis &basis)
  {
    return !basis.Q && basis.dim == dimension && basis.nNodes == nodes && basis.nPoints == points;
  }

  template <class Worker, class V>
  static FATHOM_STAGE void Evaluate(const Worker &cells, const FathomBasis &basis, Parts parts, const V *nodal,
                                    V *values, V *gradients, V *)
  {
    const int n = points ? points : basis.nPoints, stride = (1 + (dimension ? dimension : basis.dim)) * n;
    const int nNodes = nodes ? nodes : basis.nNodes;

    for (int part = !parts.values; part <= parts.gradients; part++) {
      const auto *table = Tabulation<typename Worker::Number>(basis, 0) + part * n;

      ForSums<V>(cells, part ? stride - n : n, [&](int k, auto sums) {
        sums.Add(table + k, 1, stride, nNodes, nodal);
        sums.Store((part ? gradients : values) + k);
      });
    }
    cells.Sync();
  }

  template <class Worker, class V>
  static FATHOM_STAGE void Integrate(const Worker &cells, const FathomBasis &basis, Parts parts, V *nodal, V *values,
                                     const V *gradients, V *)
  {
    const int n = points ? points : basis.nPoints, stride = (1 + (dimension ? dimension : basis.dim)) * n;

    ForSums<V>(cells, nodes ? nodes : basis.nNodes, [&](int node, auto sums) {
      const auto *table = Tabulation<typename Worker::Number>(basis, node);

      if (parts.values) sums.Add(table, stride, 1, n, values);
      if (parts.gradients) sums.Add(table + n, stride, 1, stride - n, gradients);
      sums.Store(nodal + node);
    });
    cells.Sync();
  }
};

/* Two kinds of basis on hexahedra, for a team's kernel that may meet both. Only the first is a linear TensorBasis. */
template <class First, class Second>
struct EitherBasis {
  static constexpr int knownDim = 3;

  static bool Fits(const FathomBasis &basis) { return First::Fits(basis) || Second::Fits(basis); }

  template <class Worker, class... Arguments>
  static KOKKOS_FORCEINLINE_FUNCTION void Evaluate(const Worker &cells, const FathomBasis &basis,
                                                   Arguments... arguments)
  {
    if (basis.P == 2) First::Evaluate(cells, basis, arguments...);
    else Second::Evaluate(cells, basis, arguments...);
  }

  template <class Worker, class... Arguments>
  static KOKKOS_FORCEINLINE_FUNCTION void Integrate(const Worker &cells, const FathomBasis &basis,
                                                    Arguments... arguments)
  {
    if (basis.P == 2) First::Integrate(cells, basis, arguments...);
    else Second::Integrate(cells, basis, arguments...);
  }
};

/* Linear or quadratic, with Q points along an axis. */
template <int Q>
using LowHexahedra = EitherBasis<TensorBasis<3, 2, Q>, TensorBasis<3, 3, Q>>;
/* Linear with their least rule, in the cell or on a face, as a prior has them. */
using LinearHexahedra = EitherBasis<TensorBasis<3, 2, 2>, DenseBasis<3, 8, 4>>;

/* A basis whose kind is found at run time. */
struct AnyBasis {
  static constexpr int knownDim = 0;
};

template <bool integrate, class Basis, class Worker, class V>
KOKKOS_FORCEINLINE_FUNCTION void MapComponents(const Worker &cells, const FathomBasis &basis, Parts parts, V *nodal,
                                               V *jet, V *work)
{
  for (int c = 0; c < basis.nComponents; c++) {
    V *values = jet + c * basis.nPoints, *gradients = jet + (basis.nComponents + c * basis.dim) * basis.nPoints;

    if constexpr (integrate) Basis::Integrate(cells, basis, parts, nodal + c * basis.nNodes, values, gradients, work);
    else Basis::Evaluate(cells, basis, parts, nodal + c * basis.nNodes, values, gradients, work);
  }
}

/*
  On a host the usual degrees with their usual rules have stages of their own; each costs seconds to compile. A team's
  kernel would need the registers of the largest, so it names its Basis or takes the sizes at run time.
*/
template <bool integrate, class Basis, class Worker, class V>
FATHOM_STAGE void Map(const Worker &cells, const FathomBasis &basis, Parts parts, V *nodal, V *jet, V *work)
{
#define FATHOM_MAP(...) MapComponents<integrate, __VA_ARGS__>(cells, basis, parts, nodal, jet, work)
#define FATHOM_SPECIALIZE(dim, P, Q)                                                                                   \
  case 10000 * (dim) + 100 * (P) + (Q):                                                                                \
    return FATHOM_MAP(TensorBasis<dim, P, Q>)
  if constexpr (!std::is_same<Basis, AnyBasis>::value) FATHOM_MAP(Basis);
  else {
    if constexpr (!Worker::inTeam) {
      switch (10000 * basis.dim + 100 * basis.P + basis.Q) {
        FATHOM_SPECIALIZE(2, 2, 3);
        FATHOM_SPECIALIZE(2, 3, 3);
        FATHOM_SPECIALIZE(3, 2, 2);
        FATHOM_SPECIALIZE(3, 2, 3);
        FATHOM_SPECIALIZE(3, 2, 4);
        FATHOM_SPECIALIZE(3, 3, 3);
        FATHOM_SPECIALIZE(3, 3, 4);
        FATHOM_SPECIALIZE(3, 4, 4);
        FATHOM_SPECIALIZE(3, 5, 5);
      }
      if (basis.nNodes == 1 && !basis.P) return FATHOM_MAP(DenseBasis<0, 1, 0>);
    }
    if (basis.P) FATHOM_MAP(TensorBasis<0, 0, 0>);
    else FATHOM_MAP(DenseBasis<0, 0, 0>);
  }
#undef FATHOM_SPECIALIZE
#undef FATHOM_MAP
}

/* jet = B nodal. The parts that are not asked for are undefined. */
template <class Basis = AnyBasis, class Worker, class V>
KOKKOS_FORCEINLINE_FUNCTION void Evaluate(const Worker &cells, const FathomBasis &basis, Parts parts, V *nodal, V *jet,
                                          V *work)
{
  Map<false, Basis>(cells, basis, parts, nodal, jet, work);
}

/* nodal = B^T jet, of the given parts, of which there is at least one. It overwrites the jet. */
template <class Basis = AnyBasis, class Worker, class V>
KOKKOS_FORCEINLINE_FUNCTION void Integrate(const Worker &cells, const FathomBasis &basis, Parts parts, V *jet, V *nodal,
                                           V *work)
{
  Map<true, Basis>(cells, basis, parts, nodal, jet, work);
}

} // namespace fathom
