/* Kernels on the rows of the cells' matrices: assembly, the diagonal and the rows' norms. */
#include "mat/element/tensor.hpp"

using namespace fathom;

namespace {

/* A row of a cell's matrix is B^T D^T applied to the jet of one basis function, which a table has ready. */
struct CellRows {
  FathomBasis        rows, columns;
  TensorView<double> transposed;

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
  template <class Worker, class V>
  FATHOM_STAGE void Compute(const Worker &cells, int row, V *scratch) const
  {
    const int     n = rows.nPoints, component = row / rows.nNodes;
    const double *table = Tabulation<double>(rows, row % rows.nNodes);
    const Parts   parts = transposed.Input();
    V            *jet   = scratch + Half();

    for (int c = 0; c < rows.nComponents; c++) {
      for (int slot = parts.values ? 0 : 1; slot <= (parts.gradients ? rows.dim : 0); slot++) {
        V *in = scratch + (slot ? rows.nComponents + c * rows.dim + slot - 1 : c) * n;

        for (int q = cells.rank; q < n; q += cells.step) in[q] = c == component ? Splat<V>(table[slot * n + q]) : V{};
      }
    }
    transposed.Apply(cells, scratch, jet);
    Integrate(cells, columns, transposed.Output(), jet, scratch, scratch + NodalSize(columns));
  }
};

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

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *nodal) const
  {
    for (int row = cells.rank; row < sums.perCell; row += cells.step) {
      const int     component = row / basis.nNodes;
      const double *table     = Tabulation<double>(basis, row % basis.nNodes);

      nodal[row] = basis.dim == 2 ? D.Quadratic<2>(cells, component, table) : D.Quadratic<3>(cells, component, table);
    }
    sums.Scatter(cells, nodal);
  }
};

struct RowNorms {
  CellRows     matrix;
  Dofs<double> sums, columns;
  int          nColumns; /* that are not constrained */

  RowNorms(const Mat_Element *A, const FathomElementTerm &term, Dofs<double> dofs)
      : matrix(term), sums(dofs), columns(DofsOf<double>(A->columns, term.columns, nullptr)),
        nColumns(A->columns.space->nOwned + A->columns.space->nGhosts)
  {
  }

  int Scratch() const { return sums.perCell + matrix.Scratch(); }
  int Threads() const { return CrewSize(matrix.columns); }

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

/* Sums one number for each row of each cell's matrix into a vector. */
template <class Kernel>
PetscErrorCode SumOverCells(const char name[], Mat_Element *A, double sums[])
{
  const FathomSpace space = A->rows.space;
  void *const       rest  = A->rows.rest;

  PetscFunctionBegin;
  PetscCall(MatElementSchedule_Private(A));
  PetscCall(FathomMemzero(sums, space->nOwned * sizeof(double)));
  PetscCall(FathomGhostedZero(&A->rows, FATHOM_PRECISION_DOUBLE));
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

    if (term->tensor->layout.size) PetscCall(ForCells<double>(launch, kernel));
  }
  PetscCall(FathomHaloSumBegin(space->halo, FATHOM_PRECISION_DOUBLE, rest));
  PetscCall(FathomHaloSumEnd(space->halo, FATHOM_PRECISION_DOUBLE, rest, sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The values of the owned rows, in the two blocks of an AIJ matrix, and of the ghost rows. */
struct Entries {
  const PetscInt *diagonalStart, *offDiagonalStart;
  PetscInt        nOwned, nDiagonal;
  double         *diagonal, *offDiagonal, *sent;

  explicit Entries(const FathomAssembly &a)
      : diagonalStart(a.pattern->diagonalStart), offDiagonalStart(a.pattern->offDiagonalStart), nOwned(a.rows->nOwned),
        nDiagonal(a.pattern->nDiagonal), diagonal(a.diagonal.kernel), offDiagonal(a.offDiagonal.kernel), sent(a.sent)
  {
  }

  /* Adds values[j * stride] at places[j], for the j from `rank` to n - 1 that lie `step` apart. */
  template <int stride, class Place>
  KOKKOS_FORCEINLINE_FUNCTION void AddToRow(PetscInt row, int rank, int n, int step, bool atomic, const Place places[],
                                            const double values[]) const
  {
    const PetscInt start = diagonalStart[row], length = diagonalStart[row + 1] - start;
    double *const  first = row < nOwned ? diagonal + start : sent + (start - nDiagonal);

    for (int j = rank; j < n; j += step) {
      const Place place = places[j];

      if (place < length) Add(atomic, first[place], values[j * stride]);
      else if (place != static_cast<Place>(-1))
        Add(atomic, offDiagonal[offDiagonalStart[row] + (place - length)], values[j * stride]);
    }
  }
};

struct Assembly {
  CellRows    matrix;
  Entries     entries;
  const int  *dofs;
  int         nRows; /* that are not constrained */
  PetscInt    nCells;
  const int  *meshCells; /* NULL where they are all of the mesh */
  const void *places;
  bool        narrow;

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *scratch) const
  {
    constexpr int  width = Worker::width;
    const int      m = NodalSize(matrix.rows), n = NodalSize(matrix.columns);
    const int     *index = Window<const int, int>(dofs, cells, m).data;
    const PetscInt first = cells.batch * FATHOM_BATCH + cells.lane;
    const double  *row   = reinterpret_cast<const double *>(scratch);

    for (int i = 0; i < m; i++, index += FATHOM_BATCH) {
      matrix.Compute(cells, i, scratch);
      for (int l = 0; l < width && first + l < nCells; l++) {
        const size_t cell = meshCells ? meshCells[first + l] : first + l, start = (cell * m + i) * n;

        if (index[l] >= nRows) continue;
        if (narrow)
          entries.AddToRow<width>(index[l], cells.rank, n, cells.step, cells.atomic,
                                  static_cast<const uint8_t *>(places) + start, row + l);
        else
          entries.AddToRow<width>(index[l], cells.rank, n, cells.step, cells.atomic,
                                  static_cast<const FathomPlace *>(places) + start, row + l);
      }
      cells.Sync();
    }
  }
};

/* One thread takes all that a row receives, so the order is fixed. */
struct Receipt {
  Entries            entries;
  const PetscInt    *rows, *starts;
  const FathomPlace *places;
  const double      *received;

  KOKKOS_FUNCTION void operator()(PetscCount k) const
  {
    const PetscInt start = starts[k];

    entries.AddToRow<1>(rows[k], 0, static_cast<int>(starts[k + 1] - start), 1, false, places + start,
                        received + start);
  }
};

} // namespace

PetscErrorCode FathomElementSumDiagonals(Mat_Element *A, double diagonal[])
{
  return SumOverCells<Diagonal>("FathomElementDiagonal", A, diagonal);
}

PetscErrorCode FathomElementSumRowNorms(Mat_Element *A, double norms[])
{
  return SumOverCells<RowNorms>("FathomElementRowNorms", A, norms);
}

PetscErrorCode FathomAssemblyAdd(const FathomAssembly *assembly, const FathomElementTerm *term, PetscInt first,
                                 PetscInt end, FathomScratch *scratch)
{
  const FathomGeometry geometry = term->tensor->geometry;
  const Assembly       kernel{CellRows(*term),           Entries(*assembly),
                        term->rows.dofs,           static_cast<int>(assembly->rows->nOwned + assembly->rows->nGhosts),
                        geometry->nCells,          geometry->kernelCells,
                        assembly->pattern->places, static_cast<bool>(assembly->pattern->narrow)};

  if (!term->tensor->layout.size) return PETSC_SUCCESS;
  return ForCells<double>({"FathomElementAssemble", &term->schedule, first, end, Sums::matrix, kernel.matrix.Scratch(),
                           CrewSize(term->columns.basis), scratch},
                          kernel);
}

PetscErrorCode FathomAssemblyReceive(const FathomAssembly *assembly)
{
  const FathomPattern pattern = assembly->pattern;

  return For("FathomElementReceive", pattern->nReceivers,
             Receipt{Entries(*assembly), pattern->receivers, pattern->receivedStart, pattern->receivedPlaces,
                     assembly->sent + pattern->nSent});
}
