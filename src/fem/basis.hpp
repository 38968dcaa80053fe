/*
  From the nodes of a cell to its quadrature points, and back.

  A jet holds a field at the points, as rows of nPoints packs: one row for each component's value, then one for each
  component and axis of the reference gradient. Tensor cells are sum-factorized: values by interpolating along each axis
  in turn, and derivatives by differentiating those values.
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

/* The scratch packs of Evaluate() and Integrate(). */
KOKKOS_INLINE_FUNCTION int WorkSize(const FathomBasis &basis)
{
  return 2 * basis.nPoints;
}

/* The value and the derivatives of one basis function at the points: [slot][point]. */
template <class T>
KOKKOS_INLINE_FUNCTION const T *Tabulation(const FathomBasis &basis, int node)
{
  return static_cast<const T *>(basis.tables[precisionOf<T>]) + basis.Q * (basis.P + basis.Q) +
         node * (1 + basis.dim) * basis.nPoints;
}

/* The parts of a jet that are in use. */
struct Parts {
  bool values, gradients;
};

/*
  out[k][o][j] = sum over i of table(o, i) in[k][i][j], where table(o, i) is table[o][i] or, transposed, table[i][o].
  I and O are nIn and nOut if they are known when compiling, else 0.
*/
template <int I, int O, bool transposed, bool add, class T>
KOKKOS_FORCEINLINE_FUNCTION void Contract(int nIn, int nOut, int inner, int outer, const T *table,
                                          const Pack<T> *__restrict__ in, Pack<T> *__restrict__ out)
{
  if constexpr (I > 0) {
    T t[O][I];

    for (int o = 0; o < O; o++) {
      for (int i = 0; i < I; i++) t[o][i] = table[transposed ? i * O + o : o * I + i];
    }
    for (int k = 0; k < outer; k++) {
      for (int j = 0; j < inner; j++) {
        Pack<T> line[I];

        for (int i = 0; i < I; i++) line[i] = in[(k * I + i) * inner + j];
        for (int o = 0; o < O; o++) {
          Pack<T> sum = add ? out[(k * O + o) * inner + j] + t[o][0] * line[0] : t[o][0] * line[0];

          for (int i = 1; i < I; i++) sum += t[o][i] * line[i];
          out[(k * O + o) * inner + j] = sum;
        }
      }
    }
  } else {
    for (int k = 0; k < outer; k++) {
      for (int o = 0; o < nOut; o++) {
        for (int j = 0; j < inner; j++) {
          Pack<T> sum = add ? out[(k * nOut + o) * inner + j] : Pack<T>{};

          for (int i = 0; i < nIn; i++)
            sum += table[transposed ? i * nOut + o : o * nIn + i] * in[(k * nIn + i) * inner + j];
          out[(k * nOut + o) * inner + j] = sum;
        }
      }
    }
  }
}

/* One component on a tensor cell. P and Q are those of the basis if they are known when compiling, else 0. */
template <class T, int dim, int P, int Q>
struct TensorBasis {
  static FATHOM_STAGE void Evaluate(const FathomBasis &basis, Parts parts, const Pack<T> *nodal, Pack<T> *values,
                                    Pack<T> *gradients, Pack<T> *work)
  {
    const int p = P ? P : basis.P, q = Q ? Q : basis.Q, n = dim == 2 ? q * q : q * q * q;
    const T  *B = static_cast<const T *>(basis.tables[precisionOf<T>]), *D = B + q * p;

    Contract<P, Q, false, false>(p, q, 1, dim == 2 ? p : p * p, B, nodal, work);
    Contract<P, Q, false, false>(p, q, q, dim == 2 ? 1 : p, B, work, dim == 2 ? values : work + n);
    if (dim == 3) Contract<P, Q, false, false>(p, q, q * q, 1, B, work + n, values);
    if (!parts.gradients) return;
    Contract<Q, Q, false, false>(q, q, 1, n / q, D, values, gradients);
    Contract<Q, Q, false, false>(q, q, q, n / q / q, D, values, gradients + n);
    if (dim == 3) Contract<Q, Q, false, false>(q, q, q * q, 1, D, values, gradients + 2 * n);
  }

  static FATHOM_STAGE void Integrate(const FathomBasis &basis, Parts parts, Pack<T> *nodal, Pack<T> *values,
                                     const Pack<T> *gradients, Pack<T> *work)
  {
    const int p = P ? P : basis.P, q = Q ? Q : basis.Q, n = dim == 2 ? q * q : q * q * q;
    const T  *B = static_cast<const T *>(basis.tables[precisionOf<T>]), *D = B + q * p;

    if (parts.gradients) {
      if (parts.values) Contract<Q, Q, true, true>(q, q, 1, n / q, D, gradients, values);
      else Contract<Q, Q, true, false>(q, q, 1, n / q, D, gradients, values);
      Contract<Q, Q, true, true>(q, q, q, n / q / q, D, gradients + n, values);
      if (dim == 3) Contract<Q, Q, true, true>(q, q, q * q, 1, D, gradients + 2 * n, values);
    }
    if (dim == 3) Contract<Q, P, true, false>(q, p, q * q, 1, B, values, work + n);
    Contract<Q, P, true, false>(q, p, q, dim == 2 ? 1 : p, B, dim == 2 ? values : work + n, work);
    Contract<Q, P, true, false>(q, p, 1, dim == 2 ? p : p * p, B, work, nodal);
  }
};

/* One component on any cell, from the full tabulation. */
template <class T>
struct DenseBasis {
  static FATHOM_STAGE void Evaluate(const FathomBasis &basis, Parts parts, const Pack<T> *nodal, Pack<T> *values,
                                    Pack<T> *gradients, Pack<T> *)
  {
    const int n = basis.nPoints, stride = (1 + basis.dim) * n;
    const T  *table = Tabulation<T>(basis, 0);

    for (int k = parts.values ? 0 : n; k < (parts.gradients ? stride : n); k++) {
      Pack<T> sum{};

      for (int node = 0; node < basis.nNodes; node++) sum += table[node * stride + k] * nodal[node];
      (k < n ? values[k] : gradients[k - n]) = sum;
    }
  }

  static FATHOM_STAGE void Integrate(const FathomBasis &basis, Parts parts, Pack<T> *nodal, Pack<T> *values,
                                     const Pack<T> *gradients, Pack<T> *)
  {
    const int n = basis.nPoints;

    for (int node = 0; node < basis.nNodes; node++) {
      const T *table = Tabulation<T>(basis, node);
      Pack<T>  sum{};

      for (int q = 0; q < n; q++) {
        Pack<T> term = parts.values ? table[q] * values[q] : Pack<T>{};

        for (int a = 0; parts.gradients && a < basis.dim; a++) term += table[(1 + a) * n + q] * gradients[a * n + q];
        sum += term;
      }
      nodal[node] = sum;
    }
  }
};

template <bool integrate, class Basis, class V>
KOKKOS_FORCEINLINE_FUNCTION void MapComponents(const FathomBasis &basis, Parts parts, V *nodal, V *jet, V *work)
{
  for (int c = 0; c < basis.nComponents; c++) {
    V *values = jet + c * basis.nPoints, *gradients = jet + (basis.nComponents + c * basis.dim) * basis.nPoints;

    if constexpr (integrate) Basis::Integrate(basis, parts, nodal + c * basis.nNodes, values, gradients, work);
    else Basis::Evaluate(basis, parts, nodal + c * basis.nNodes, values, gradients, work);
  }
}

/* The usual degrees with their usual rules have kernels of their own; each costs seconds to compile. */
template <bool integrate, class T>
FATHOM_STAGE void Map(const FathomBasis &basis, Parts parts, Pack<T> *nodal, Pack<T> *jet, Pack<T> *work)
{
#define FATHOM_SPECIALIZE(dim, P, Q)                                                                                   \
  case 10000 * (dim) + 100 * (P) + (Q):                                                                                \
    return MapComponents<integrate, TensorBasis<T, dim, P, Q>>(basis, parts, nodal, jet, work)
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
  default:
    if (!basis.P) MapComponents<integrate, DenseBasis<T>>(basis, parts, nodal, jet, work);
    else if (basis.dim == 2) MapComponents<integrate, TensorBasis<T, 2, 0, 0>>(basis, parts, nodal, jet, work);
    else MapComponents<integrate, TensorBasis<T, 3, 0, 0>>(basis, parts, nodal, jet, work);
  }
#undef FATHOM_SPECIALIZE
}

/* jet = B nodal. The parts that are not asked for are undefined. */
template <class T>
KOKKOS_FORCEINLINE_FUNCTION void Evaluate(const FathomBasis &basis, Parts parts, Pack<T> *nodal, Pack<T> *jet,
                                          Pack<T> *work)
{
  Map<false, T>(basis, parts, nodal, jet, work);
}

/* nodal = B^T jet, of the given parts, of which there is at least one. It overwrites the jet. */
template <class T>
KOKKOS_FORCEINLINE_FUNCTION void Integrate(const FathomBasis &basis, Parts parts, Pack<T> *jet, Pack<T> *nodal,
                                           Pack<T> *work)
{
  Map<true, T>(basis, parts, nodal, jet, work);
}

} // namespace fathom
