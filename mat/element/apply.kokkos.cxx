/* The product of an element operator with a vector. */
#include "mat/element/product.hpp"

using namespace fathom;

namespace {

template <class T>
PetscErrorCode Apply(Mat_Element *A, bool transpose, PetscReal scale, const T *x, InsertMode mode, T *y)
{
  constexpr FathomPrecision precision = precisionOf<T>;
  const FathomGhosted      &from = transpose ? A->rows : A->columns, &to = transpose ? A->columns : A->rows;

  PetscFunctionBegin;
  PetscCall(MatElementSchedule_Internal(A));
  PetscCall(GhostedUpdateBegin(&from, precision, x));
  PetscCall(GhostedClearSums(&to, precision));
  if (mode == INSERT_VALUES) PetscCall(KernelMemzero(y, to.space->nOwned * sizeof(T)));
  PetscCall(ApplyTerms<false>(A, Phase::firstHalf, transpose, scale, x, y));
  PetscCall(HaloUpdateEnd(from.space->halo, precision, from.rest));
  PetscCall(ApplyTerms<false>(A, Phase::shared, transpose, scale, x, y));
  PetscCall(HaloSumBegin(to.space->halo, precision, to.sums));
  PetscCall(ApplyTerms<false>(A, Phase::secondHalf, transpose, scale, x, y));
  PetscCall(HaloSumEnd(to.space->halo, precision, to.sums, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace

PetscErrorCode ElementApply(Mat_Element *A, FathomPrecision precision, PetscBool transpose, PetscReal scale,
                            const void *x, InsertMode mode, void *y)
{
  if (precision == FATHOM_PRECISION_SINGLE)
    return Apply(A, transpose, scale, static_cast<const float *>(x), mode, static_cast<float *>(y));
  return Apply(A, transpose, scale, static_cast<const double *>(x), mode, static_cast<double *>(y));
}

PetscErrorCode ElementAddTransposedTerm(Mat_Element *A, const FathomElementTerm *term, PetscInt first, PetscInt end,
                                        const double x[], double y[])
{
  return ApplyTerm<false>(A, term, first, end, true, 1, x, y);
}
