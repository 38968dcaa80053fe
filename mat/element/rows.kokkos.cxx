/* Kernels on the rows of the cells' matrices: assembly, the diagonal and the rows' norms. */
#include "mat/element/tensor.hpp"

using namespace fathom;

namespace {

using V = Pack<double>;

/* A row of a cell's matrix is B^T D^T applied to the jet of one basis function, which a table has ready. */
struct CellRows {
  FathomBasis        rows, columns;
  TensorView<double> transposed;

  CellRows(const Mat_Element *, const FathomElementTerm &term)
      : rows(term.rows.basis), columns(term.columns.basis), transposed(term.tensor, true)
  {
  }

  KOKKOS_INLINE_FUNCTION int Scratch() const
  {
    return JetSize(rows) + JetSize(columns) + WorkSize(rows) + NodalSize(columns);
  }

  /* Returns D^T times the jet of the row's basis function. */
  FATHOM_STAGE V *Jet(Cells cells, int row, V *scratch) const
  {
    const int     n = rows.nPoints, component = row / rows.nNodes;
    const double *table = Tabulation<double>(rows, row % rows.nNodes);
    V *in = scratch, *out = in + JetSize(rows), *gradients = in + (rows.nComponents + component * rows.dim) * n;

    for (int k = 0; rows.nComponents > 1 && k < JetSize(rows); k++) in[k] = V{};
    for (int q = 0; transposed.Input().values && q < n; q++) in[component * n + q] = Splat(table[q]);
    for (int k = 0; transposed.Input().gradients && k < rows.dim * n; k++) gradients[k] = Splat(table[n + k]);
    transposed.Apply(cells, in, out);
    return out;
  }

  KOKKOS_INLINE_FUNCTION const V *Row(Cells cells, int row, V *scratch) const
  {
    V *jet = Jet(cells, row, scratch), *work = jet + JetSize(columns), *nodal = work + WorkSize(rows);

    Integrate<double>(columns, transposed.Output(), jet, nodal, work);
    return nodal;
  }
};

struct Diagonal : CellRows {
  using CellRows::CellRows;

  KOKKOS_INLINE_FUNCTION V operator()(Cells cells, int row, V *scratch) const
  {
    const int     n = rows.nPoints, component = row / rows.nNodes;
    const double *table = Tabulation<double>(rows, row % rows.nNodes);
    const V      *jet = Jet(cells, row, scratch), *gradients = jet + (rows.nComponents + component * rows.dim) * n;
    V             sum{};

    for (int q = 0; q < n; q++) {
      V term = transposed.Output().values ? table[q] * jet[component * n + q] : V{};

      for (int a = 0; transposed.Output().gradients && a < rows.dim; a++)
        term += table[(1 + a) * n + q] * gradients[a * n + q];
      sum += term;
    }
    return sum;
  }
};

struct RowNorm : CellRows {
  Dofs<double> dofs;
  int          nColumns; /* that are not constrained */

  RowNorm(const Mat_Element *A, const FathomElementTerm &term)
      : CellRows(A, term), dofs(DofsOf<double>(A->columns, term.columns, nullptr)),
        nColumns(A->columns.space->nOwned + A->columns.space->nGhosts)
  {
  }

  KOKKOS_INLINE_FUNCTION V operator()(Cells cells, int row, V *scratch) const
  {
    const V   *entries = Row(cells, row, scratch);
    const int *index   = dofs.Indices(cells);
    V          sum{};

    for (int j = 0; j < dofs.perCell; j++) {
      V weight{};

      for (int l = 0; l < lanes<double>; l++) SetLane(weight, l, index[j * FATHOM_BATCH + l] < nColumns ? 1.0 : 0.0);
      sum += weight * Abs(entries[j]);
    }
    return sum;
  }
};

template <class PerRow>
struct RowSum {
  PerRow       perRow;
  Dofs<double> sums;
  bool         atomic;

  KOKKOS_FUNCTION void operator()(Cells cells, V *nodal) const
  {
    for (int row = 0; row < sums.perCell; row++) nodal[row] = perRow(cells, row, nodal + sums.perCell);
    sums.Scatter(cells, atomic, nodal);
  }
};

/* Sums one number for each row of each cell's matrix into a vector. */
template <class PerRow>
PetscErrorCode SumOverCells(const char name[], Mat_Element *A, double sums[])
{
  const FathomSpace space = A->rows.space;
  void *const       rest  = A->rows.rest;

  PetscFunctionBegin;
  PetscCall(FathomMemzero(sums, space->nOwned * sizeof(double)));
  PetscCall(FathomGhostedZero(&A->rows, FATHOM_PRECISION_DOUBLE));
  for (const FathomElementTerm *term = A->terms; term < A->terms + A->nTerms; term++) {
    const RowSum<PerRow> kernel{PerRow(A, *term), DofsOf(A->rows, term->rows, sums), Concurrent()};

    if (term->tensor->layout.size)
      PetscCall(ForPacks<double>(name, 0, term->tensor->geometry->nBatches,
                                 kernel.sums.perCell + kernel.perRow.Scratch(), &A->scratch, kernel));
  }
  PetscCall(FathomHaloSumBegin(space->halo, FATHOM_PRECISION_DOUBLE, rest));
  PetscCall(FathomHaloSumEnd(space->halo, FATHOM_PRECISION_DOUBLE, rest, sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The values of the owned rows, in the two blocks of an AIJ matrix, and of the ghost rows. */
struct Entries {
  _n_FathomPattern pattern;
  int              nOwned;
  double          *diagonal, *offDiagonal, *sent;
  bool             atomic;

  template <class Values>
  KOKKOS_FORCEINLINE_FUNCTION void AddToRow(int row, int n, const FathomPlace places[], const Values &value) const
  {
    const PetscInt start = pattern.diagonalStart[row], length = pattern.diagonalStart[row + 1] - start;
    double *const  first = row < nOwned ? diagonal + start : sent + (start - pattern.nDiagonal);

    for (int j = 0; j < n; j++) {
      if (places[j] < length) Add(atomic, first[places[j]], value(j));
      else if (places[j] != FATHOM_NO_PLACE)
        Add(atomic, offDiagonal[pattern.offDiagonalStart[row] + (places[j] - length)], value(j));
    }
  }
};

struct Assembly {
  CellRows     matrix;
  Dofs<double> dofs;
  int          nRows; /* that are not constrained */
  PetscInt     nCells;
  const int   *meshCells; /* NULL where they are all of the mesh */
  Entries      entries;

  KOKKOS_FUNCTION void operator()(Cells cells, V *scratch) const
  {
    const int      n     = NodalSize(matrix.columns);
    const int     *index = dofs.Indices(cells);
    const PetscInt first = cells.batch * FATHOM_BATCH + cells.lane;

    for (int i = 0; i < dofs.perCell; i++, index += FATHOM_BATCH) {
      const double *row = reinterpret_cast<const double *>(matrix.Row(cells, i, scratch));

      for (int l = 0; l < lanes<double> && first + l < nCells; l++) {
        const size_t       cell   = meshCells ? meshCells[first + l] : first + l;
        const FathomPlace *places = entries.pattern.places + (cell * dofs.perCell + i) * n;

        if (index[l] < nRows) entries.AddToRow(index[l], n, places, [&](int j) { return row[j * lanes<double> + l]; });
      }
    }
  }
};

struct Receipt {
  Entries       entries;
  const double *received;

  KOKKOS_FUNCTION void operator()(PetscCount k) const
  {
    entries.AddToRow(entries.pattern.receivedRows[k], 1, &entries.pattern.receivedPlaces[k],
                     [&](int) { return received[k]; });
  }
};

} // namespace

PetscErrorCode FathomElementSumDiagonals(Mat_Element *A, double diagonal[])
{
  return SumOverCells<Diagonal>("FathomElementDiagonal", A, diagonal);
}

PetscErrorCode FathomElementSumRowNorms(Mat_Element *A, double norms[])
{
  return SumOverCells<RowNorm>("FathomElementRowNorms", A, norms);
}

PetscErrorCode FathomElementSumMatrices(Mat_Element *A, FathomPattern pattern, double diagonal[], double offDiagonal[])
{
  const FathomSpace  space = A->rows.space;
  const PetscMemType type  = FathomMemType();

  PetscFunctionBegin;
  PetscCall(
    FathomScratchReserve(&A->vectors, (static_cast<size_t>(pattern->nSent) + pattern->nReceived) * sizeof(double)));
  double *const sent = static_cast<double *>(A->vectors.data), *const received = sent + pattern->nSent;
  const Entries entries{*pattern, static_cast<int>(space->nOwned), diagonal, offDiagonal, sent, Concurrent()};

  PetscCall(FathomMemzero(sent, pattern->nSent * sizeof(double)));
  for (const FathomElementTerm *term = A->terms; term < A->terms + A->nTerms; term++) {
    const FathomGeometry geometry = term->tensor->geometry;
    const Assembly       kernel{CellRows(A, *term),
                          DofsOf<double>(A->rows, term->rows, nullptr),
                          static_cast<int>(space->nOwned + space->nGhosts),
                          geometry->nCells,
                          geometry->kernelCells,
                          entries};

    if (term->tensor->layout.size)
      PetscCall(
        ForPacks<double>("FathomElementAssemble", 0, geometry->nBatches, kernel.matrix.Scratch(), &A->scratch, kernel));
  }
  PetscCall(PetscSFReduceWithMemTypeBegin(pattern->sf, MPIU_SCALAR, type, sent, type, received, MPI_REPLACE));
  PetscCall(PetscSFReduceEnd(pattern->sf, MPIU_SCALAR, sent, received, MPI_REPLACE));
  PetscCall(For("FathomElementReceive", pattern->nReceived, Receipt{entries, received}));
  PetscFunctionReturn(PETSC_SUCCESS);
}
