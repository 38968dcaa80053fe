/* The products of the terms of an element operator with a vector or a bundle. */
#pragma once

#include "mat/element/fused.hpp"
#include "mat/element/tensor.hpp"

namespace fathom {

/*
  The rounded tables of single precision would give a constant a gradient, and so the operator a term of order zero with
  one sign over the whole mesh. So the basis takes the nodes' differences from the first, which are exactly zero then.
*/
template <class T, bool bundled>
struct Product {
  static constexpr bool centred = precisionOf<T> == FATHOM_PRECISION_SINGLE;

  FathomBasis            from, to;
  Dofs<const T, bundled> x;
  Dofs<T, bundled>       y;
  TensorView<T>          D;
  T                      factor;
  int                    half; /* of the scratch; the stages go from one half to the other */
  PetscInt               nBatches;

  template <class Basis = AnyBasis, class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *a) const
  {
    V *const b = a + half;

    x.FetchRows(cells, nBatches);
    y.FetchRows(cells, nBatches);
    if (cells.allOwned) x.template Gather<true, centred>(cells, factor, a);
    else x.template Gather<false, centred>(cells, factor, a);
    Evaluate<Basis>(cells, from, D.Input(), a, b, a + NodalSize(from));
    for (int c = 0; centred && D.Input().values && c < from.nComponents; c++) {
      const V origin = factor * x.Load(cells, c * from.nNodes);

      for (int q = cells.rank; q < from.nPoints; q += cells.step) b[c * from.nPoints + q] += origin;
    }
    D.template Apply<Basis::knownDim>(cells, b, a);
    Integrate<Basis>(cells, to, D.Output(), a, b, b + NodalSize(to));
    if (cells.allOwned) y.template Scatter<true>(cells, b);
    else y.Scatter(cells, b);
  }
};

/* The commonest D has kernels of its own, and teams have some for hexahedra up to cubic ones. */
template <class T, bool bundled>
PetscErrorCode Multiply(const FathomElementTerm *term, bool transpose, const Launch &launch,
                        const Product<T, bundled> &product)
{
  const FathomBasis bases[] = {product.from, product.to};
  PetscBool         teams;
  bool              done = false;

  PetscFunctionBegin;
  PetscCall(KernelsGetTeams(&teams, nullptr));
  if (teams) PetscCall(TrySoloProduct(term, launch.first, launch.end, product.x, product.y, product.factor, &done));
  else done = TryFusedProduct(term, transpose, launch.first, launch.end, product.x, product.y, product.factor);
  if (!done)
    PetscCall((TrySpecialized<T, TensorBasis<3, 3, 3>, TensorBasis<3, 3, 4>, TensorBasis<3, 4, 4>, LowHexahedra<3>,
                              LowHexahedra<4>>(launch, 2, bases, product, &done)));
  using Columns = ColumnLanes<T, precisionOf<T> == FATHOM_PRECISION_SINGLE ? FATHOM_BUNDLE : stripWidth>;

  if (!done) PetscCall((ForCells<T, 0, std::conditional_t<bundled, Columns, Lanes<T>>>(launch, product)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <bool bundled, class T>
PetscErrorCode ApplyTerm(Mat_Element *A, const FathomElementTerm *term, PetscInt first, PetscInt end, bool transpose,
                         PetscReal scale, const T *x, T *y)
{
  const FathomTensor tensor = term->tensor;
  const FathomSide  &from = transpose ? term->rows : term->columns, &to = transpose ? term->columns : term->rows;

  PetscFunctionBegin;
  if (!tensor->layout.size || first >= end) PetscFunctionReturn(PETSC_SUCCESS);
  if (precisionOf<T> == FATHOM_PRECISION_SINGLE) PetscCall(TensorRound(tensor));
  const Product<T, bundled> product{
    from.basis,
    to.basis,
    DofsOf<const T, bundled>(transpose ? A->rows : A->columns, from, x),
    DofsOf<T, bundled>(transpose ? A->columns : A->rows, to, y),
    {tensor, transpose},
    static_cast<T>(precisionOf<T> == FATHOM_PRECISION_SINGLE ? scale / tensor->unit : scale),
    std::max(StageSize(from.basis), StageSize(to.basis)),
    tensor->geometry->nBatches};
  PetscCall(Multiply(term, transpose,
                     {"FathomElementApply", &term->schedule, first, end, Sums::vector, 2 * product.half,
                      std::max(ThreadsPerCell(from.basis), ThreadsPerCell(to.basis)), &A->scratch, bundled},
                     product));
  PetscCall(PetscLogFlops(
    static_cast<double>(end - first) * FATHOM_BATCH * (bundled ? FATHOM_BUNDLE : 1) *
    (BasisFlops(from.basis) + BasisFlops(to.basis) + 2.0 * tensor->layout.nPoints * tensor->layout.size)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each of the two exchanges hides behind half of the cells that need neither. One rank has only the last phase. */
enum class Phase { firstHalf, shared, secondHalf };

template <bool bundled, class T>
PetscErrorCode ApplyTerms(Mat_Element *A, Phase phase, bool transpose, PetscReal scale, const T *x, T *y)
{
  const bool alone = A->rows.space->layout->size == 1;

  PetscFunctionBegin;
  for (const FathomElementTerm *term = A->terms; term < A->terms + A->nTerms; term++) {
    const PetscInt half  = alone ? 0 : term->schedule.nLocal / 2;
    const PetscInt first = phase == Phase::firstHalf ? 0 : phase == Phase::shared ? term->schedule.nLocal : half;
    const PetscInt end   = phase == Phase::firstHalf ? half
                           : phase == Phase::shared  ? term->tensor->geometry->nBatches
                                                     : term->schedule.nLocal;

    PetscCall(ApplyTerm<bundled>(A, term, first, end, transpose, scale, x, y));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace fathom
