/* The product of an element operator with a bundle. */
#include "mat/element/product.hpp"

using namespace fathom;

namespace {

template <class T>
PetscErrorCode Apply(Mat_Element *A, bool transpose, PetscReal scale, const T *x, T *y)
{
  constexpr FathomPrecision precision = precisionOf<T>;
  FathomGhosted            &source = transpose ? A->rows : A->columns, &target = transpose ? A->columns : A->rows;
  const FathomSpace         from = source.space, to = target.space;
  FathomScratch *const      rests[] = {&source.bundles[0], &target.bundles[1]};

  PetscFunctionBegin;
  PetscCall(MatElementSchedule_Internal(A));
  for (int k = 0; k < 2; k++) {
    const size_t bytes = BundleBytes(precision, (k ? to : from)->nGhosts + (k ? to : from)->nConstrained);

    PetscCall(ScratchReserve(rests[k], bytes));
    PetscCall(KernelMemzero(rests[k]->data, bytes));
  }
  PetscCall(HaloUpdateBundleBegin(from->halo, precision, x, rests[0]->data));
  PetscCall(KernelMemzero(y, BundleBytes(precision, to->nOwned)));
  PetscCall(ApplyTerms<true>(A, Phase::firstHalf, transpose, scale, x, y));
  PetscCall(HaloUpdateEnd(from->halo, precision, rests[0]->data));
  PetscCall(ApplyTerms<true>(A, Phase::shared, transpose, scale, x, y));
  PetscCall(HaloSumBundleBegin(to->halo, precision, rests[1]->data));
  PetscCall(ApplyTerms<true>(A, Phase::secondHalf, transpose, scale, x, y));
  PetscCall(HaloSumEnd(to->halo, precision, rests[1]->data, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace

PetscErrorCode ElementApplyToBundle(Mat_Element *A, FathomPrecision precision, PetscBool transpose, PetscReal scale,
                                    const void *x, void *y)
{
  if (precision == FATHOM_PRECISION_SINGLE)
    return Apply(A, transpose, scale, static_cast<const float *>(x), static_cast<float *>(y));
  return Apply(A, transpose, scale, static_cast<const double *>(x), static_cast<double *>(y));
}
