/* The product of an element operator with a bundle. */
#include "mat/element/product.hpp"

using namespace fathom;

namespace {

template <class T>
PetscErrorCode Apply(Mat_Element *A, PetscReal scale, const T *x, T *y)
{
  constexpr FathomPrecision precision = precisionOf<T>;
  const FathomSpace         from = A->columns.space, to = A->rows.space;
  FathomScratch *const      rests[] = {&A->columns.bundles[0], &A->rows.bundles[1]};

  PetscFunctionBegin;
  PetscCall(MatElementSchedule_Internal(A));
  for (int k = 0; k < 2; k++) {
    const size_t bytes = BundleBytes(precision, (k ? to : from)->nGhosts + (k ? to : from)->nConstrained);

    PetscCall(ScratchReserve(rests[k], bytes));
    PetscCall(KernelMemzero(rests[k]->data, bytes));
  }
  PetscCall(HaloUpdateBundleBegin(from->halo, precision, x, rests[0]->data));
  PetscCall(KernelMemzero(y, BundleBytes(precision, to->nOwned)));
  PetscCall(ApplyTerms<true>(A, Phase::firstHalf, false, scale, x, y));
  PetscCall(HaloUpdateEnd(from->halo, precision, rests[0]->data));
  PetscCall(ApplyTerms<true>(A, Phase::shared, false, scale, x, y));
  PetscCall(HaloSumBundleBegin(to->halo, precision, rests[1]->data));
  PetscCall(ApplyTerms<true>(A, Phase::secondHalf, false, scale, x, y));
  PetscCall(HaloSumEnd(to->halo, precision, rests[1]->data, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace

PetscErrorCode ElementApplyToBundle(Mat_Element *A, FathomPrecision precision, PetscReal scale, const void *x, void *y)
{
  if (precision == FATHOM_PRECISION_SINGLE)
    return Apply(A, scale, static_cast<const float *>(x), static_cast<float *>(y));
  return Apply(A, scale, static_cast<const double *>(x), static_cast<double *>(y));
}
