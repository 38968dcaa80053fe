/* Products of a MATELEMENT with Vecs in single precision, for which both are scaled into its range. */
#include "mat/element/element.h"
#include "mat/element/sum.h"
#include "src/linalg/array.h"
#include "src/linalg/bundle.h"

/* The size of D on this rank, to a factor of two. */
static PetscErrorCode Round(const Mat_Element *element, PetscReal *size)
{
  PetscFunctionBegin;
  *size = 0;
  for (PetscInt t = 0; t < element->nTerms; t++) {
    const FathomTensor tensor = element->terms[t].tensor;

    PetscCall(TensorRound(tensor));
    if (TensorCount(tensor)) *size = PetscMax(*size, 0.5 / tensor->unit);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Measure(Vec x, PetscReal *size)
{
  FathomVecView view;
  PetscInt      n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(x, &n));
  PetscCall(VecGetView_Internal(x, FATHOM_READ, &view));
  PetscCall(ArrayMaxAbs(n, view.values, size));
  PetscCall(VecRestoreView_Internal(&view));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementMultRounded(Mat A, PetscBool transpose, PetscReal alpha, Vec x, InsertMode mode, Vec y,
                                  FathomScratch *work)
{
  Mat_Element   *element  = (Mat_Element *)A->data;
  const PetscInt nIn      = transpose ? A->rmap->n : A->cmap->n;
  PetscReal      sizes[2] = {0, 0}, scale, unit; /* of D, and of x */
  float         *in;

  PetscFunctionBegin;
  PetscCall(Round(element, &sizes[0]));
  PetscCall(Measure(x, &sizes[1]));
  /* Ranks add their ghosts in single precision, so they must agree on the scales. */
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sizes, 2, MPIU_REAL, MPIU_MAX, PetscObjectComm((PetscObject)A)));
  scale = UnitScale(sizes[0]);
  unit  = UnitScale(sizes[1]);
  PetscCall(ScratchReserve(work, ((size_t)A->rmap->n + A->cmap->n) * sizeof(float)));
  in = (float *)work->data;
  PetscCall(ArrayLoadVec(FATHOM_PRECISION_SINGLE, unit, x, in));
  PetscCall(ElementApply(element, FATHOM_PRECISION_SINGLE, transpose, scale, in, INSERT_VALUES,
                         PetscSafePointerPlusOffset(in, nIn)));
  PetscCall((mode == ADD_VALUES ? ArrayAddToVec : ArrayStoreVec)(FATHOM_PRECISION_SINGLE, alpha / scale / unit,
                                                                 PetscSafePointerPlusOffset(in, nIn), y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementAddRoundedProducts(Mat A, PetscBool transpose, PetscReal alpha, PetscInt n, const Vec x[],
                                         FathomOperator after, const Vec y[], FathomScratch *work)
{
  Mat_Element   *element = (Mat_Element *)A->data;
  const PetscInt nIn = transpose ? A->rmap->n : A->cmap->n, nOut = transpose ? A->cmap->n : A->rmap->n;
  PetscReal      sizes[1 + FATHOM_BUNDLE] = {0};
  Vec            from[FATHOM_BUNDLE] = {NULL}, to[FATHOM_BUNDLE] = {NULL};
  FathomFactors  units;

  PetscFunctionBegin;
  PetscCall(Round(element, &sizes[0]));
  for (PetscInt j = 0; j < n; j++) {
    PetscCall(Measure(from[j] = x[j], &sizes[1 + j]));
    to[j] = y[j];
  }
  PetscCallMPI(
    MPIU_Allreduce(MPI_IN_PLACE, sizes, 1 + FATHOM_BUNDLE, MPIU_REAL, MPIU_MAX, PetscObjectComm((PetscObject)A)));
  PetscCall(ScratchReserve(work, BundleBytes(FATHOM_PRECISION_SINGLE, nIn) +
                                   BundleBytes(FATHOM_PRECISION_SINGLE, nOut) +
                                   BundleBytes(FATHOM_PRECISION_SINGLE, after ? after->m : 0)));
  const PetscReal scale = UnitScale(sizes[0]);
  float *const in = work->data, *const out = PetscSafePointerPlusOffset(in, (size_t)nIn * FATHOM_BUNDLE);
  float *const result = after ? PetscSafePointerPlusOffset(out, (size_t)nOut * FATHOM_BUNDLE) : out;

  for (int j = 0; j < FATHOM_BUNDLE; j++) units.of[j] = UnitScale(sizes[1 + j]);
  PetscCall(BundleLoad(FATHOM_PRECISION_SINGLE, nIn, &units, from, in));
  PetscCall(ElementApplyToBundle(element, FATHOM_PRECISION_SINGLE, transpose, scale, in, out));
  if (after) PetscCall(OperatorMultBundle(after, out, result));
  for (int j = 0; j < FATHOM_BUNDLE; j++) units.of[j] = alpha / scale / units.of[j];
  PetscCall(BundleAddTo(FATHOM_PRECISION_SINGLE, after ? after->m : nOut, &units, result, to));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscReal ElementCountBytes(Mat A)
{
  const Mat_Element *element = (Mat_Element *)A->data;
  size_t             bytes   = 0;

  for (PetscInt t = 0; t < element->nTerms; t++)
    bytes += TensorCount(element->terms[t].tensor) * (sizeof(double) + sizeof(float));
  for (int k = 0; k < 2; k++) {
    const FathomSpace space = k ? element->columns.space : element->rows.space;

    bytes +=
      (sizeof(double) + BundleBytes(FATHOM_PRECISION_SINGLE, 1)) * (size_t)(space->nGhosts + space->nConstrained);
  }
  return (PetscReal)bytes;
}
