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

  int Scratch() const { return sums.perCell + 3 * basis.nPoints; }
  int Threads() const { return ThreadsPerCell(basis); }

  /* Adds the sums over the points of the factors times slots s and t of each basis function. P and Q are 0 unless known. */
  template <int P, int Q, class Worker, class V>
  FATHOM_STAGE void AddFactorized(const Worker &cells, int s, int t, V *factors, V *nodal) const
  {
    const int  p = P ? P : basis.P, q = Q ? Q : basis.Q;
    const bool solid = P || basis.dim == 3;
    V *const lines = factors + basis.nPoints, *const planes = lines + basis.nPoints;
    const auto table = [&](int axis) {
      return AxisTable<double, Q, P>{ProductTable<double>(basis, (s == 1 + axis) + (t == 1 + axis)), q, p};
    };

    if (solid) Contract<true, false>(cells, table(2), q * q, 1, factors, planes);
    cells.Sync();
    Contract<true, false>(cells, table(1), q, solid ? p : 1, solid ? planes : factors, lines);
    cells.Sync();
    Contract<true, true>(cells, table(0), 1, solid ? p * p : p, lines, nodal);
  }

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void Add(const Worker &cells, int s, int t, V *factors, V *nodal) const
  {
    if (basis.dim == 3 && basis.P == 3 && basis.Q == 3) AddFactorized<3, 3>(cells, s, t, factors, nodal);
    else if (basis.P) AddFactorized<0, 0>(cells, s, t, factors, nodal);
    else {
      for (int node = cells.rank; node < basis.nNodes; node += cells.step) {
        const double *table = Tabulation<double>(basis, node);

        for (int q = 0; q < basis.nPoints; q++)
          nodal[node] += table[s * basis.nPoints + q] * table[t * basis.nPoints + q] * factors[q];
      }
    }
    cells.Sync();
  }

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void Compute(const Worker &cells, V *nodal) const
  {
    V *const factors = nodal + sums.perCell;

    for (int row = cells.rank; row < sums.perCell; row += cells.step) nodal[row] = V{};
    cells.Sync();
    for (int c = 0; c < basis.nComponents; c++) {
      for (int t = 0; t <= basis.dim; t++) {
        for (int s = 0; s <= t; s++) {
          if (!D.Couples(s, t)) continue;
          D.Coupling(cells, c, s, t, factors);
          Add(cells, s, t, factors, nodal + c * basis.nNodes);
        }
      }
    }
  }

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *nodal) const
  {
    Compute(cells, nodal);
    sums.Scatter(cells, nodal);
  }
};

/* From whole rows, where the diagonal takes more than that of a cell's matrix: at ties, and across faces. */
struct DiagonalOfRows : Diagonal {
  CellRows<double> matrix;
  Dofs<double>     columns;
  int              nFree;
  bool             across;

  DiagonalOfRows(const Mat_Element *A, const FathomElementTerm &term, Dofs<double> dofs)
      : Diagonal(A, term, dofs), matrix(term), columns(DofsOf<double>(A->columns, term.columns, nullptr)),
        nFree(A->rows.space->nOwned + A->rows.space->nGhosts), across(term.rows.outer != term.columns.outer)
  {
  }

  int Scratch() const { return PetscMax(Diagonal::Scratch(), sums.perCell + matrix.Scratch()); }

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *nodal) const
  {
    const int *own = sums.Indices(cells), *index = columns.Indices(cells);
    V         *entries = nodal + sums.perCell;

    /* The threads of a team must all meet at each barrier, so they skip no rows. */
    const bool skips = !across && !Worker::inTeam;

    if (skips) Compute(cells, nodal);
    for (int row = 0; row < sums.perCell; row++, own += FATHOM_BATCH) {
      if (skips && !matrix.rowTies.Leads(cells, row)) {
        for (int l = 0; l < Worker::width; l++) {
          if (own[l] >= nFree) SetLane(nodal[row], l, 0.0);
        }
        continue;
      }
      matrix.Compute(cells, row, entries);
      if (cells.rank == 0) {
        nodal[row] = V{};
        for (int k = 0; k < columns.perCell * Worker::width; k++) {
          const int j = k / Worker::width, l = k % Worker::width;

          if (index[j * FATHOM_BATCH + l] == own[l] && own[l] < nFree) SetLane(nodal[row], l, Lane(entries[j], l));
        }
      }
      cells.Sync();
    }
    sums.Scatter(cells, nodal);
  }
};

struct RowNorms {
  CellRows<double> matrix;
  Dofs<double>     sums, columns;
  int              nRows, nColumns; /* that are not constrained */

  RowNorms(const Mat_Element *A, const FathomElementTerm &term, Dofs<double> dofs)
      : matrix(term), sums(dofs), columns(DofsOf<double>(A->columns, term.columns, nullptr)),
        nRows(A->rows.space->nOwned + A->rows.space->nGhosts),
        nColumns(A->columns.space->nOwned + A->columns.space->nGhosts)
  {
  }

  int Scratch() const { return sums.perCell + matrix.Scratch(); }
  int Threads() const { return ThreadsPerCell(matrix.columns); }

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *nodal) const
  {
    const int *own = sums.Indices(cells), *index = columns.Indices(cells);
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
        for (int l = 0; l < Worker::width; l++) {
          if (own[row * FATHOM_BATCH + l] >= nRows) SetLane(sum, l, 0.0); /* a tie would hand it on */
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

/* Adds one number for each row of the cells' matrices in some slots to a vector. */
template <class Kernel>
PetscErrorCode AddRows(const char name[], Mat_Element *A, const FathomElementTerm &term, PetscInt first, PetscInt end,
                       double sums[])
{
  const Kernel kernel(A, term, DofsOf(A->rows, term.rows, sums));

  return first == end ? PETSC_SUCCESS
                      : ForCells<double>({name, &term.schedule, first, end, Sums::vector, kernel.Scratch(),
                                          kernel.Threads(), &A->scratch},
                                         kernel);
}

PetscErrorCode AddDiagonal(Mat_Element *A, const FathomElementTerm &term, double sums[])
{
  const FathomSpace space  = term.rows.space;
  const bool        across = term.rows.outer != term.columns.outer;
  const PetscInt    end = term.tensor->geometry->nBatches, nPlain = across              ? 0
                                                                    : space->tieWeights ? term.schedule.nLocal
                                                                                        : end;

  PetscFunctionBegin;
  if (space != term.columns.space || (across && !space->element.continuous)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AddRows<Diagonal>("FathomElementDiagonal", A, term, 0, nPlain, sums));
  PetscCall(AddRows<DiagonalOfRows>("FathomElementDiagonalOfRows", A, term, nPlain, end, sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddRowNorms(Mat_Element *A, const FathomElementTerm &term, double sums[])
{
  return AddRows<RowNorms>("FathomElementRowNorms", A, term, 0, term.tensor->geometry->nBatches, sums);
}

PetscErrorCode SumOverCells(Mat_Element *A, decltype(AddDiagonal) add, double sums[])
{
  PetscFunctionBegin;
  PetscCall(MatElementSchedule_Internal(A));
  PetscCall(KernelMemzero(sums, A->rows.space->nOwned * sizeof(double)));
  PetscCall(GhostedClearSums(&A->rows, FATHOM_PRECISION_DOUBLE));
  for (const FathomElementTerm *term = A->terms; term < A->terms + A->nTerms; term++) {
    if (term->tensor->layout.size) PetscCall(add(A, *term, sums));
  }
  PetscCall(GhostedSendSums(&A->rows, sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace

PetscErrorCode ElementSumDiagonals(Mat_Element *A, double diagonal[])
{
  return SumOverCells(A, AddDiagonal, diagonal);
}

PetscErrorCode ElementSumRowNorms(Mat_Element *A, double norms[])
{
  return SumOverCells(A, AddRowNorms, norms);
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
