/* The rows of a cell's matrix. */
#pragma once

#include "mat/element/tensor.hpp"

namespace fathom {

/* What the tied dofs of a side's cells take of the other components at their nodes. */
struct Ties {
  const double *weights;
  const int    *dofs;
  int           first, nNodes, nComponents;

  explicit Ties(const FathomSide &side)
      : weights(side.space->tieWeights), dofs(side.dofs),
        first(static_cast<int>(side.space->nOwned + side.space->nGhosts)), nNodes(side.basis.nNodes),
        nComponents(side.basis.nComponents)
  {
  }

  template <class Worker, class V = ValueOf<Worker>>
  KOKKOS_FORCEINLINE_FUNCTION V Weight(const Worker &cells, int node, int follower, int leader) const
  {
    const int *index = Window<const int, int>(dofs, cells, static_cast<size_t>(nNodes) * nComponents)
                         .From(follower * nNodes + node)
                         .data;
    V weight{};

    for (int l = 0; l < Worker::width; l++) {
      if (index[l] >= first)
        SetLane(weight, l,
                static_cast<typename Worker::Number>(weights[3 * static_cast<size_t>(index[l] - first) + leader]));
    }
    return weight;
  }

  /* Whether a dof follows that of a row in any cell of the batch. */
  KOKKOS_FORCEINLINE_FUNCTION bool Leads(Cells cells, int row) const
  {
    const Window<const int, int> all(dofs, {cells.batch, 0}, static_cast<size_t>(nNodes) * nComponents);

    for (int k = 0; k < nComponents * FATHOM_BATCH; k++) {
      const int index = all.From(k / FATHOM_BATCH * nNodes + row % nNodes).data[k % FATHOM_BATCH];

      if (index >= first && weights[3 * static_cast<size_t>(index - first) + row / nNodes] != 0) return true;
    }
    return false;
  }

  /* Adds the entries of a row at tied dofs to those that they follow. */
  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void Fold(const Worker &cells, V *row) const
  {
    for (int node = cells.rank; node < nNodes; node += cells.step) {
      for (int k = 0; k < nComponents * nComponents; k++)
        row[k % nComponents * nNodes + node] +=
          Weight(cells, node, k / nComponents, k % nComponents) * row[k / nComponents * nNodes + node];
    }
    cells.Sync();
  }
};

/* A row of a cell's matrix is B^T D^T applied to the jet of one basis function, which a table has ready. */
template <class T>
struct CellRows {
  FathomBasis   rows, columns;
  TensorView<T> transposed;
  Ties          rowTies, columnTies;

  explicit CellRows(const FathomElementTerm &term)
      : rows(term.rows.basis), columns(term.columns.basis), transposed(term.tensor, true), rowTies(term.rows),
        columnTies(term.columns)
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
      V share = Splat<V>(T(c == component));

      if (rowTies.weights && !cells.allOwned) share += rowTies.Weight(cells, row % rows.nNodes, c, component);
      for (int slot = parts.values ? 0 : 1; slot <= (parts.gradients ? rows.dim : 0); slot++) {
        V *in = scratch + (slot ? rows.nComponents + c * rows.dim + slot - 1 : c) * n;

        for (int q = cells.rank; q < n; q += cells.step) in[q] = share * table[slot * n + q];
      }
    }
    transposed.template Apply<Basis::knownDim>(cells, scratch, jet);
    Integrate<Basis>(cells, columns, transposed.Output(), jet, scratch, scratch + NodalSize(columns));
    if (columnTies.weights && !cells.allOwned) columnTies.Fold(cells, scratch);
  }
};

} // namespace fathom
