/* The rows of a cell's matrix. */
#pragma once

#include "mat/element/tensor.hpp"

namespace fathom {

/* A row of a cell's matrix is B^T D^T applied to the jet of one basis function, which a table has ready. */
template <class T>
struct CellRows {
  FathomBasis   rows, columns;
  TensorView<T> transposed;

  explicit CellRows(const FathomElementTerm &term)
      : rows(term.rows.basis), columns(term.columns.basis), transposed(term.tensor, true)
  {
  }

  KOKKOS_INLINE_FUNCTION int Half() const
  {
    return JetSize(rows) > StageSize(columns) ? JetSize(rows) : StageSize(columns);
  }
  KOKKOS_INLINE_FUNCTION int Scratch() const { return Half() + JetSize(columns); }

  /* Leaves the row at the start of the scratch. */
  template <class Basis = AnyBasis, class Worker, class V>
  FATHOM_STAGE void Compute(const Worker &cells, int row, V *scratch) const
  {
    const int   n = rows.nPoints, component = row / rows.nNodes;
    const T    *table = Tabulation<T>(rows, row % rows.nNodes);
    const Parts parts = transposed.Input();
    V          *jet   = scratch + Half();

    for (int c = 0; c < rows.nComponents; c++) {
      for (int slot = parts.values ? 0 : 1; slot <= (parts.gradients ? rows.dim : 0); slot++) {
        V *in = scratch + (slot ? rows.nComponents + c * rows.dim + slot - 1 : c) * n;

        for (int q = cells.rank; q < n; q += cells.step) in[q] = c == component ? Splat<V>(table[slot * n + q]) : V{};
      }
    }
    transposed.template Apply<Basis::knownDim>(cells, scratch, jet);
    Integrate<Basis>(cells, columns, transposed.Output(), jet, scratch, scratch + NodalSize(columns));
  }
};

} // namespace fathom
