/* The kernels that round a matrix to a MATAIJSINGLE. Each takes a row's ghost entries first, and then its others. */
#include "mat/aijsingle/aijsingleimpl.h"
#include "src/sys/kokkos.hpp"
#include <cfloat>

using namespace fathom;

namespace {

/* Floats span 2^254; this leaves the smallest row its 24 bits and the largest room for sums. */
constexpr double widestRows = 0x1p200;
/* A larger change of the diagonal would not be a rounding of it: the row is badly scaled, or a constraint. */
constexpr double largestCorrection = 0x1p-14;

/* Adds the magnitudes of each row's entries to `sizes`. */
PetscErrorCode AddSizes(FathomCSRBlock block, const double source[], double sizes[])
{
  return For(
    "MatAIJSingleSizes", block.m, KOKKOS_LAMBDA(PetscCount i) {
      double size = 0;

      for (PetscInt k = block.starts[i]; k < block.starts[i + 1]; k++) size += ::fabs(source[k]);
      sizes[block.rows ? block.rows[i] : i] += size;
    });
}

/* The smallest, negated, and the largest of the sizes. Those that are zero or not finite do not count. */
PetscErrorCode FindExtremes(PetscInt m, const double sizes[], double extremes[2])
{
  using Extremes = Kokkos::MinMax<double>::value_type;
  Extremes range;

  PetscFunctionBegin;
  PetscCall(Reduce(
    "MatAIJSingleExtremes", m,
    KOKKOS_LAMBDA(PetscCount i, Extremes & part) {
      if (!(sizes[i] > 0 && sizes[i] <= PETSC_MAX_REAL)) return;
      part.min_val = PetscMin(part.min_val, sizes[i]);
      part.max_val = PetscMax(part.max_val, sizes[i]);
    },
    Kokkos::MinMax<double>(range)));
  extremes[0] = -PetscMin(range.min_val, PETSC_MAX_REAL);
  extremes[1] = PetscMax(range.max_val, 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Rounds scale times the entries, and adds what each row loses to `lost`. With a shift, the diagonal takes that up instead,
  and the shift gets what a float cannot hold of it.
*/
PetscErrorCode Round(FathomCSRBlock block, double scale, const double source[], double lost[], double shift[])
{
  float *values = static_cast<float *>(block.values);

  return For(
    "MatAIJSingleRound", block.m, KOKKOS_LAMBDA(PetscCount i) {
      const PetscCount row      = block.rows ? block.rows[i] : i;
      PetscInt         diagonal = -1;
      double           loss     = lost[row];

      for (PetscInt k = block.starts[i]; k < block.starts[i + 1]; k++) {
        const double exact   = scale * source[k];
        const float  rounded = static_cast<float>(exact);

        values[k] = rounded;
        if (shift && block.columns[k] == row) diagonal = k;
        else loss += exact - rounded;
      }
      lost[row] = loss;
      if (shift) shift[row] = 0;
      if (diagonal < 0) return;

      const double given = scale * source[diagonal];
      const double exact = ::fabs(loss) <= largestCorrection * ::fabs(given) ? given + loss : given;

      values[diagonal] = static_cast<float>(exact);
      if (::fabs(exact) <= FLT_MAX) shift[row] = exact - values[diagonal];
    });
}

/* Makes room for values of that precision. */
PetscErrorCode SetPrecision(FathomCSR csr, FathomPrecision precision)
{
  PetscFunctionBegin;
  if (precision == csr->precision) PetscFunctionReturn(PETSC_SUCCESS);
  csr->precision = precision;
  for (FathomCSRBlock *block : {&csr->owned, &csr->ghost}) {
    PetscCall(KernelFree(&block->values));
    PetscCall(KernelMalloc(block->entries * SizeOfPrecision(precision), &block->values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace

PetscErrorCode AIJSingleRoundValues(Mat A, const MatAIJSingleValues *values)
{
  Mat_AIJSingle  *a    = static_cast<Mat_AIJSingle *>(A->data);
  const MPI_Comm  comm = PetscObjectComm((PetscObject)A);
  const FathomCSR csr  = a->csr;
  PetscBool       square, rounds;
  double         *work, extremes[2] = {0, 0};

  PetscFunctionBegin;
  PetscCall(MatHasCongruentLayouts(A, &square));
  PetscCall(KernelFree(&csr->shift));
  PetscCall(SetPrecision(csr, FATHOM_PRECISION_SINGLE));
  PetscCall(KernelMalloc(csr->m * sizeof(double), &work));

  PetscCall(KernelMemzero(work, csr->m * sizeof(double)));
  PetscCall(AddSizes(csr->ghost, values->ghost, work));
  PetscCall(AddSizes(csr->owned, values->owned, work));
  PetscCall(FindExtremes(csr->m, work, extremes));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, extremes, 2, MPIU_REAL, MPI_MAX, comm));
  a->scale = UnitScale(sqrt(-extremes[0]) * sqrt(extremes[1]));

  rounds = extremes[1] / widestRows <= -extremes[0];
  if (rounds && !a->always) PetscCall(AIJSingleTryRounding(A, values, &rounds));
  if (values->rough && !rounds) a->delicate = PETSC_TRUE;
  if (rounds) {
    if (square && a->rowSums) PetscCall(KernelMalloc(csr->m * sizeof(double), &csr->shift));
    PetscCall(KernelMemzero(work, csr->m * sizeof(double)));
    PetscCall(Round(csr->ghost, a->scale, values->ghost, work, nullptr));
    PetscCall(Round(csr->owned, a->scale, values->owned, work, csr->shift));
  } else {
    PetscCall(PetscInfo(A, "Rounding might change the solutions: the values stay in double precision\n"));
    a->scale = 1;
    PetscCall(SetPrecision(csr, FATHOM_PRECISION_DOUBLE));
    PetscCall(CSRBlockSetValues(&csr->ghost, csr->precision, a->scale, values->ghost));
    PetscCall(CSRBlockSetValues(&csr->owned, csr->precision, a->scale, values->owned));
  }

  PetscCall(KernelFree(&work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatGetDiagonal_AIJSingle(Mat A, Vec diagonal)
{
  const Mat_AIJSingle *a       = static_cast<Mat_AIJSingle *>(A->data);
  const FathomCSRBlock block   = a->csr->owned;
  const bool           rounded = a->csr->precision == FATHOM_PRECISION_SINGLE;
  const double        *shift   = a->csr->shift;
  const double         unscale = 1 / a->scale;
  const PetscInt       n       = PetscMax(PetscMin(A->rmap->n, A->cmap->N - A->rmap->rstart), 0);
  FathomVecView        view;

  PetscFunctionBegin;
  PetscCheck(!n || (A->rmap->rstart == A->cmap->rstart && n <= A->cmap->n), PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The diagonal needs rows and columns that are distributed alike");
  PetscCall(VecGetView_Internal(diagonal, n < A->rmap->n ? FATHOM_READ_WRITE : FATHOM_WRITE, &view));
  double *entries = view.values;

  PetscCall(For(
    "MatAIJSingleDiagonal", n, KOKKOS_LAMBDA(PetscCount i) {
      double sum = shift ? shift[i] : 0;

      for (PetscInt k = block.starts[i]; k < block.starts[i + 1]; k++) {
        if (block.columns[k] == i)
          sum += rounded ? static_cast<const float *>(block.values)[k] : static_cast<const double *>(block.values)[k];
      }
      entries[i] = unscale * sum;
    }));
  PetscCall(VecRestoreView_Internal(&view));
  PetscFunctionReturn(PETSC_SUCCESS);
}
