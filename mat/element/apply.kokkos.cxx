/* The product of an element operator with a vector. */
#include "mat/element/fused.hpp"
#include "mat/element/tensor.hpp"

using namespace fathom;

namespace {

template <class T>
struct Product {
  const int    *schedule;
  FathomBasis   from, to;
  Dofs<const T> x;
  Dofs<T>       y;
  TensorView<T> D;
  T             factor;
  bool          atomic;

  KOKKOS_INLINE_FUNCTION int Nodal() const { return NodalSize(from) > NodalSize(to) ? NodalSize(from) : NodalSize(to); }
  size_t                     Scratch() const { return Nodal() + JetSize(from) + JetSize(to) + WorkSize(from); }

  KOKKOS_FUNCTION void operator()(Cells cells, Pack<T> *nodal) const
  {
    Pack<T>   *in = nodal + Nodal(), *out = in + JetSize(from), *work = out + JetSize(to);
    const int  entry    = schedule[cells.batch];
    const bool allOwned = entry >= 0;

    cells.batch = allOwned ? entry : -entry - 1;
    if (allOwned) x.template Gather<true>(cells, factor, nodal);
    else x.Gather(cells, factor, nodal);
    Evaluate<T>(from, D.Input(), nodal, in, work);
    D.Apply(cells, in, out);
    Integrate<T>(to, D.Output(), out, nodal, work);
    if (allOwned) y.template Scatter<true>(cells, atomic, nodal);
    else y.Scatter(cells, atomic, nodal);
  }
};

/* The flops of taking a field to the points, or back. */
double BasisFlops(const FathomBasis &basis)
{
  const double P = basis.P, Q = basis.Q;

  if (!basis.P) return 2.0 * basis.nNodes * JetSize(basis);
  return 2.0 * basis.nComponents *
         (P * Q * (basis.dim == 2 ? P + Q : P * P + P * Q + Q * Q) + basis.dim * Q * basis.nPoints);
}

/* Each of the two exchanges hides behind half of the cells that need neither. */
enum class Phase { firstHalf, shared, secondHalf };

template <class T>
PetscErrorCode ApplyTerms(Mat_Element *A, Phase phase, bool transpose, PetscReal scale, const T *x, T *y)
{
  PetscFunctionBegin;
  for (const FathomElementTerm *term = A->terms; term < A->terms + A->nTerms; term++) {
    const FathomTensor tensor = term->tensor;
    const FathomSide  &from = transpose ? term->rows : term->columns, &to = transpose ? term->columns : term->rows;
    const PetscInt     half  = term->nLocalBatches / 2;
    const PetscInt     first = phase == Phase::firstHalf ? 0 : phase == Phase::shared ? term->nLocalBatches : half;
    const PetscInt     end   = phase == Phase::firstHalf ? half
                               : phase == Phase::shared  ? tensor->geometry->nBatches
                                                         : term->nLocalBatches;

    if (!tensor->layout.size) continue;
    if (precisionOf<T> == FATHOM_PRECISION_SINGLE) PetscCall(FathomTensorRound(tensor));
    const Product<T> product{term->schedule,
                             from.basis,
                             to.basis,
                             DofsOf(transpose ? A->rows : A->columns, from, x),
                             DofsOf(transpose ? A->columns : A->rows, to, y),
                             {tensor, transpose},
                             static_cast<T>(precisionOf<T> == FATHOM_PRECISION_SINGLE ? scale / tensor->unit : scale),
                             Concurrent()};
    if (!TryFusedProduct(term, first, end, product.x, product.y, product.factor))
      PetscCall(ForPacks<T>("FathomElementApply", first, end, product.Scratch(), &A->scratch, product));
    PetscCall(PetscLogFlops(
      static_cast<double>(end - first) * FATHOM_BATCH *
      (BasisFlops(from.basis) + BasisFlops(to.basis) + 2.0 * tensor->layout.nPoints * tensor->layout.size)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class T>
PetscErrorCode Apply(Mat_Element *A, bool transpose, PetscReal scale, const T *x, T *y)
{
  constexpr FathomPrecision precision = precisionOf<T>;
  const FathomGhosted      &from = transpose ? A->rows : A->columns, &to = transpose ? A->columns : A->rows;

  PetscFunctionBegin;
  PetscCall(FathomGhostedZero(&from, precision));
  PetscCall(FathomHaloUpdateBegin(from.space->halo, precision, x, from.rest));
  PetscCall(FathomGhostedZero(&to, precision));
  PetscCall(FathomMemzero(y, to.space->nOwned * sizeof(T)));
  PetscCall(ApplyTerms(A, Phase::firstHalf, transpose, scale, x, y));
  PetscCall(FathomHaloUpdateEnd(from.space->halo, precision, from.rest));
  PetscCall(ApplyTerms(A, Phase::shared, transpose, scale, x, y));
  PetscCall(FathomHaloSumBegin(to.space->halo, precision, to.rest));
  PetscCall(ApplyTerms(A, Phase::secondHalf, transpose, scale, x, y));
  PetscCall(FathomHaloSumEnd(to.space->halo, precision, to.rest, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace

PetscErrorCode FathomElementApply(Mat_Element *A, FathomPrecision precision, PetscBool transpose, PetscReal scale,
                                  const void *x, void *y)
{
  if (precision == FATHOM_PRECISION_SINGLE)
    return Apply(A, transpose, scale, static_cast<const float *>(x), static_cast<float *>(y));
  return Apply(A, transpose, scale, static_cast<const double *>(x), static_cast<double *>(y));
}
