/* Adds the cells' matrices to the values of an assembly. */
#include "mat/element/rows.hpp"

using namespace fathom;

namespace {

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

  /* Adds value(j) at places[j], for the j from `rank` to n - 1 that lie `step` apart. */
  template <class Place, class Value>
  KOKKOS_FORCEINLINE_FUNCTION void AddToRow(PetscInt row, int rank, int n, int step, bool atomic, const Place places[],
                                            const Value &value) const
  {
    const PetscInt start = diagonalStart[row], length = diagonalStart[row + 1] - start;
    double *const  first = row < nOwned ? diagonal + start : sent + (start - nDiagonal);

    for (int j = rank; j < n; j += step) {
      const Place place = places[j];

      if (place < length) Add(atomic, first[place], value(j));
      else if (place != static_cast<Place>(-1))
        Add(atomic, offDiagonal[offDiagonalStart[row] + (place - length)], value(j));
    }
  }
};

size_t FirstEntry(const FathomSide &side)
{
  return side.space->firstEntry + side.first * side.basis.nNodes;
}

/* Where the entries of the cells' matrices, of m rows and n columns, go. */
struct Target {
  Entries     entries;
  const int  *dofs;
  int         m, n, nRows;           /* the last are those that are not constrained */
  size_t      height, width, corner; /* of the matrix of all fields, and where in it this one begins */
  PetscInt    nCells;
  const int  *items; /* of the pattern; NULL where they are all cells */
  const void *places;
  bool        narrow;

  Target(const FathomAssembly &a, const FathomElementTerm &term)
      : entries(a), dofs(term.rows.dofs), m(NodalSize(term.rows.basis)), n(NodalSize(term.columns.basis)),
        nRows(static_cast<int>(a.rows->nOwned + a.rows->nGhosts)), height(term.rows.space->nAllEntries),
        width(term.columns.space->nAllEntries), corner(FirstEntry(term.rows) * width + FirstEntry(term.columns)),
        nCells(term.tensor->geometry->nCells),
        items((term.rows.outer ? term.tensor->geometry->outer : term.tensor->geometry)
                ->kernelItems[term.rows.outer != term.columns.outer]),
        places(a.pattern->places), narrow(a.pattern->narrow)
  {
  }

  /* Adds value(j, lane) to row i of each of the worker's cells, for the j from `first` to end - 1 that lie `step` apart. */
  template <class Worker, class Value>
  KOKKOS_FORCEINLINE_FUNCTION void Add(const Worker &cells, int i, int first, int end, int step,
                                       const Value &value) const
  {
    const int     *index = Window<const int, int>(dofs, cells, m).From(i).data;
    const PetscInt lead  = cells.batch * FATHOM_BATCH + cells.lane;

    for (int l = 0; l < Worker::width && lead + l < nCells; l++) {
      const size_t item = items ? items[lead + l] : lead + l, start = (item * height + i) * width + corner;
      const auto   add = [&](const auto *all) {
        entries.AddToRow(index[l], first, end, step, cells.atomic, all + start, [&](int j) { return value(j, l); });
      };

      if (index[l] >= nRows) continue;
      if (narrow) add(static_cast<const uint8_t *>(places));
      else add(static_cast<const FathomPlace *>(places));
    }
  }
};

struct Assembly {
  CellRows<double> matrix;
  Target           target;

  int Scratch() const { return matrix.Scratch(); }

  template <class Basis = AnyBasis, class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *scratch) const
  {
    const double *row = reinterpret_cast<const double *>(scratch);

    for (int i = 0; i < target.m; i++) {
      matrix.template Compute<Basis>(cells, i, scratch);
      target.Add(cells, i, cells.rank, target.n, cells.step, [&](int j, int l) { return row[j * Worker::width + l]; });
      cells.Sync();
    }
  }
};

/*
  A square matrix in single precision, whose rows are made to sum to zero in double precision: rounding then gives a
  constant no energy. RowSums adds what they should sum to.
*/
struct RoughAssembly {
  CellRows<float> matrix;
  Target          target;
  double          factor;
  bool            symmetric;

  int Scratch() const { return matrix.Scratch() + target.m * target.m; }

  template <class Basis = AnyBasis, class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *scratch) const
  {
    const int    m     = target.m;
    V *const     all   = scratch + matrix.Scratch();
    const float *E     = reinterpret_cast<const float *>(all);
    const auto   other = [&](int i, int j, int l) {
      const double own = E[(i * m + j) * Worker::width + l];

      return i == j ? 0 : factor * (symmetric ? 0.5 * (own + E[(j * m + i) * Worker::width + l]) : own);
    };

    for (int i = 0; i < m; i++) {
      matrix.template Compute<Basis>(cells, i, scratch);
      for (int j = cells.rank; j < m; j += cells.step) all[i * m + j] = scratch[j];
      cells.Sync();
    }
    for (int i = 0; i < m; i++) {
      target.Add(cells, i, cells.rank, m, cells.step, [&](int j, int l) {
        double sum = other(i, j, l);

        for (int k = 0; j == i && k < m; k++) sum -= other(i, k, l);
        return sum;
      });
    }
  }
};

/* Adds the product of a cell's matrix with ones to its diagonal. */
struct RowSums {
  FathomBasis        basis;
  TensorView<double> D;
  Target             target;

  int Scratch() const { return StageSize(basis) + JetSize(basis); }

  template <class Basis = AnyBasis, class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *scratch) const
  {
    const double *sums = reinterpret_cast<const double *>(scratch);
    V *const      jet  = scratch + StageSize(basis);

    for (int k = cells.rank; k < JetSize(basis); k += cells.step) scratch[k] = Splat<V>(k < basis.nPoints ? 1.0 : 0.0);
    cells.Sync();
    D.template Apply<Basis::knownDim>(cells, scratch, jet);
    Integrate<Basis>(cells, basis, D.Output(), jet, scratch, scratch + NodalSize(basis));
    for (int i = cells.rank; i < target.m; i += cells.step)
      target.Add(cells, i, i, i + 1, 1, [&](int, int l) { return sums[i * Worker::width + l]; });
  }
};

struct ScaledAssembly {
  Target        target;
  const double *matrix, *sizes;

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *) const
  {
    const double *size = Window<const double, double>(sizes, cells, 1).data;

    for (int i = 0; i < target.m; i++)
      target.Add(cells, i, cells.rank, target.n, cells.step,
                 [&](int j, int l) { return size[l] * matrix[i * target.n + j]; });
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

    entries.AddToRow(rows[k], 0, static_cast<int>(starts[k + 1] - start), 1, false, places + start,
                     [&](int j) { return received[start + j]; });
  }
};

} // namespace

PetscErrorCode AssemblyAdd(const FathomAssembly *assembly, const FathomElementTerm *term, PetscBool symmetric,
                           PetscInt first, PetscInt end, FathomScratch *scratch)
{
  const FathomTensor tensor = term->tensor;
  const FathomBasis &basis  = term->columns.basis;
  const Target       target(*assembly, *term);
  const auto         over = [&](const char name[], const auto &kernel) {
    return Launch{name, &term->schedule, first, end, Sums::matrix, kernel.Scratch(), ThreadsPerCell(basis), scratch};
  };

  PetscFunctionBegin;
  if (!tensor->layout.size) PetscFunctionReturn(PETSC_SUCCESS);
  if (assembly->precision == FATHOM_PRECISION_DOUBLE) {
    const Assembly kernel{CellRows<double>(*term), target};

    PetscCall(ForCellsOf<double>(over("FathomElementAssemble", kernel), 1, &basis, kernel));
  } else {
    const RoughAssembly kernel{CellRows<float>(*term), target, 1 / tensor->unit, symmetric == PETSC_TRUE};
    const RowSums       sums{basis, {tensor, false}, target};

    PetscCall(ForCellsOf<float>(over("FathomElementAssembleSingle", kernel), 1, &basis, kernel));
    if (sums.D.Input().values) PetscCall(ForCells<double>(over("FathomElementRowSums", sums), sums));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AssemblyAddScaled(const FathomAssembly *assembly, const FathomElementTerm *term,
                                 const PetscReal matrix[], const PetscReal sizes[])
{
  const FathomGeometry geometry = term->tensor->geometry;
  ScaledAssembly       kernel{Target(*assembly, *term), nullptr, nullptr};
  FathomScratch        none{};

  PetscFunctionBegin;
  PetscCall(KernelStage(sizeof(double) * kernel.target.m * kernel.target.n, matrix, &kernel.matrix));
  PetscCall(KernelStage(sizeof(double) * geometry->nCells, sizes, &kernel.sizes));
  PetscCall(ForCells<double>(
    {"FathomElementAssembleScaled", &term->schedule, 0, geometry->nBatches, Sums::matrix, 0, kernel.target.n, &none},
    kernel));
  PetscCall(KernelFree(&kernel.matrix));
  PetscCall(KernelFree(&kernel.sizes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AssemblyReceive(const FathomAssembly *assembly)
{
  const FathomPattern pattern = assembly->pattern;

  return For("FathomElementReceive", pattern->nReceivers,
             Receipt{Entries(*assembly), pattern->receivers, pattern->receivedStart, pattern->receivedPlaces,
                     assembly->sent + pattern->nSent});
}
