/* The diagonal of an element operator, its cells' matrices, and the norms of their rows. */
#include "mat/element/rows.hpp"

using namespace fathom;

namespace {

struct Diagonal {
  FathomBasis        basis;
  TensorView<double> D;
  Dofs<double>       sums;

  Diagonal(const Mat_Element *, const FathomElementTerm &term, Dofs<double> dofs)
      : basis(term.rows.basis), D(term.tensor, false), sums(dofs)
  {
  }

  int Scratch() const { return sums.perCell; }
  int Threads() const { return basis.nNodes; }

  template <class Basis = AnyBasis, class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *nodal) const
  {
    for (int row = cells.rank; row < sums.perCell; row += cells.step) {
      const int     component = row / basis.nNodes;
      const double *table     = Tabulation<double>(basis, row % basis.nNodes);

      nodal[row] = !Basis::knownDim && basis.dim == 2 ? D.Quadratic<2>(cells, component, table)
                                                      : D.Quadratic<3>(cells, component, table);
    }
    sums.Scatter(cells, nodal);
  }
};

struct RowNorms {
  CellRows<double> matrix;
  Dofs<double>     sums, columns;
  int              nColumns; /* that are not constrained */

  RowNorms(const Mat_Element *A, const FathomElementTerm &term, Dofs<double> dofs)
      : matrix(term), sums(dofs), columns(DofsOf<double>(A->columns, term.columns, nullptr)),
        nColumns(A->columns.space->nOwned + A->columns.space->nGhosts)
  {
  }

  int Scratch() const { return sums.perCell + matrix.Scratch(); }
  int Threads() const { return ThreadsPerCell(matrix.columns); }

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *nodal) const
  {
    const int *index   = columns.Indices(cells);
    V         *entries = nodal + sums.perCell;

    for (int row = 0; row < sums.perCell; row++) {
      matrix.Compute(cells, row, entries);
      if (cells.rank == 0) {
        V sum{};

        for (int j = 0; j < columns.perCell; j++) {
          V weight{};

          for (int l = 0; l < Worker::width; l++)
            SetLane(weight, l, index[j * FATHOM_BATCH + l] < nColumns ? 1.0 : 0.0);
          sum += weight * Abs(entries[j]);
        }
        nodal[row] = sum;
      }
      cells.Sync();
    }
    sums.Scatter(cells, nodal);
  }
};

struct CellMatrices {
  CellRows<double> matrix;
  double          *entries;
  int              n;

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *scratch) const
  {
    for (int row = 0; row < n; row++) {
      double *out = entries + (static_cast<size_t>(cells.batch) * n + row) * n * FATHOM_BATCH + cells.lane;

      matrix.Compute(cells, row, scratch);
      for (int j = cells.rank; j < n; j += cells.step) {
        for (int l = 0; l < Worker::width; l++) out[j * FATHOM_BATCH + l] = Lane(scratch[j], l);
      }
      cells.Sync();
    }
  }
};

/* Sums one number for each row of each cell's matrix into a vector. */
template <class Kernel>
PetscErrorCode SumOverCells(const char name[], Mat_Element *A, double sums[])
{
  const FathomSpace space = A->rows.space;

  PetscFunctionBegin;
  PetscCall(MatElementSchedule_Internal(A));
  PetscCall(KernelMemzero(sums, space->nOwned * sizeof(double)));
  PetscCall(GhostedClearSums(&A->rows, FATHOM_PRECISION_DOUBLE));
  for (const FathomElementTerm *term = A->terms; term < A->terms + A->nTerms; term++) {
    const Kernel kernel(A, *term, DofsOf(A->rows, term->rows, sums));
    const Launch launch{name,
                        &term->schedule,
                        0,
                        term->tensor->geometry->nBatches,
                        Sums::vector,
                        kernel.Scratch(),
                        kernel.Threads(),
                        &A->scratch};

    if (!term->tensor->layout.size) continue;
    if constexpr (std::is_same<Kernel, Diagonal>::value)
      PetscCall(ForCellsOf<double>(launch, 1, &kernel.basis, kernel));
    else PetscCall(ForCells<double>(launch, kernel));
  }
  PetscCall(GhostedSendSums(&A->rows, sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace

PetscErrorCode ElementSumDiagonals(Mat_Element *A, double diagonal[])
{
  return SumOverCells<Diagonal>("FathomElementDiagonal", A, diagonal);
}

PetscErrorCode ElementSumRowNorms(Mat_Element *A, double norms[])
{
  return SumOverCells<RowNorms>("FathomElementRowNorms", A, norms);
}

PetscErrorCode ElementGetCellMatrices(Mat mat, PetscReal *matrices[])
{
  auto *const              A        = static_cast<Mat_Element *>(mat->data);
  const FathomElementTerm &term     = A->terms[0];
  const PetscInt           nBatches = term.tensor->geometry->nBatches;
  CellMatrices kernel{CellRows<double>(term), nullptr, term.rows.basis.nComponents * term.rows.basis.nNodes};
  const size_t count = static_cast<size_t>(nBatches) * FATHOM_BATCH * kernel.n * kernel.n;

  PetscFunctionBegin;
  PetscCall(MatElementSchedule_Internal(A));
  PetscCall(PetscCalloc1(count, matrices));
  if (!term.tensor->layout.size) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KernelStage(count * sizeof(double), nullptr, &kernel.entries));
  PetscCall(ForCells<double>({"FathomElementCellMatrices", &term.schedule, 0, nBatches, Sums::none,
                              kernel.matrix.Scratch(), ThreadsPerCell(kernel.matrix.columns), &A->scratch},
                             kernel));
  PetscCall(CopyToHost(*matrices, kernel.entries, count * sizeof(double)));
  PetscCall(KernelFree(&kernel.entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}
