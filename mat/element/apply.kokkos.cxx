/* The product of an element operator with a vector. */
#include "mat/element/element.h"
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

template <class T>
PetscErrorCode Apply(Mat_Element *A, bool transpose, PetscReal factor, const T *x, T *y)
{
  constexpr FathomPrecision precision = precisionOf<T>;
  const FathomSide         &from = transpose ? A->rows : A->columns, &to = transpose ? A->columns : A->rows;
  const FathomTensorLayout &layout = A->tensor->layout;
  T *const xRest = static_cast<T *>(from.rest.data), *const yRest = static_cast<T *>(to.rest.data);
  const Product<T> product{A->schedule,
                           from.basis,
                           to.basis,
                           {from.space, x, xRest},
                           {to.space, y, yRest},
                           {A->tensor, transpose},
                           static_cast<T>(factor),
                           Concurrent()};
  const auto       run = [&](PetscInt first, PetscInt end) {
    return ForPacks<T>("FathomElementApply", first, layout.size ? end : first, product.Scratch(), &A->scratch, product);
  };

  PetscFunctionBegin;
  /* Each of the two exchanges hides behind half of the cells that need neither. */
  PetscCall(FathomMemzero(xRest, FathomSideCountRest(&from) * sizeof(T)));
  PetscCall(FathomHaloUpdateBegin(from.space->halo, precision, x, xRest));
  PetscCall(FathomMemzero(yRest, FathomSideCountRest(&to) * sizeof(T)));
  PetscCall(FathomMemzero(y, to.space->nOwned * sizeof(T)));
  PetscCall(run(0, A->nLocalBatches / 2));
  PetscCall(FathomHaloUpdateEnd(from.space->halo, precision, xRest));
  PetscCall(run(A->nLocalBatches, from.space->nBatches));
  PetscCall(FathomHaloSumBegin(to.space->halo, precision, yRest));
  PetscCall(run(A->nLocalBatches / 2, A->nLocalBatches));
  PetscCall(FathomHaloSumEnd(to.space->halo, precision, yRest, y));
  if (layout.size)
    PetscCall(PetscLogFlops(from.space->nCells *
                            (BasisFlops(from.basis) + BasisFlops(to.basis) + 2.0 * layout.nPoints * layout.size)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace

PetscErrorCode FathomElementApply(Mat_Element *A, FathomPrecision precision, PetscBool transpose, PetscReal scale,
                                  const void *x, void *y)
{
  PetscFunctionBegin;
  if (precision == FATHOM_PRECISION_SINGLE) {
    PetscCall(FathomTensorRound(A->tensor));
    PetscCall(Apply(A, transpose, scale / A->tensor->unit, static_cast<const float *>(x), static_cast<float *>(y)));
  } else PetscCall(Apply(A, transpose, scale, static_cast<const double *>(x), static_cast<double *>(y)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
