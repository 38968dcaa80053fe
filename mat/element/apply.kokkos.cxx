/* The product of an element operator with a vector. */
#include "mat/element/fused.hpp"
#include "mat/element/tensor.hpp"

using namespace fathom;

namespace {

/*
  The rounded tables of single precision would give a constant a gradient, and so the operator a term of order zero with
  one sign over the whole mesh. So the basis takes the nodes' differences from the first, which are exactly zero then.
*/
template <class T, class Basis = AnyBasis>
struct Product {
  static constexpr bool centred = precisionOf<T> == FATHOM_PRECISION_SINGLE;

  FathomBasis   from, to;
  Dofs<const T> x;
  Dofs<T>       y;
  TensorView<T> D;
  T             factor;
  int           half; /* of the scratch; the stages go from one half to the other */

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *a) const
  {
    V *const b = a + half;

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

  template <class Other>
  Product<T, Other> With() const
  {
    return {from, to, x, y, D, factor, half};
  }
};

/* Teams have kernels of their own for quadratic hexahedra with two rules and for cubic ones, and a host has for the commonest D. */
template <class T>
PetscErrorCode Multiply(const FathomElementTerm *term, const Launch &launch, const Product<T> &product)
{
  using Quadratic = TensorBasis<3, 3, 3>;
  using Finer     = TensorBasis<3, 3, 4>;
  using Cubic     = TensorBasis<3, 4, 4>;
  PetscBool teams;

  PetscFunctionBegin;
  PetscCall(FathomKernelsGetTeams(&teams, nullptr));
  const auto suits = [&](auto basis) {
    return teams && basis.Fits(product.from) && basis.Fits(product.to) && FitsOnChip<T>(launch);
  };
  if (suits(Quadratic())) PetscCall((ForCrews<T, true>(launch, product.template With<Quadratic>())));
  else if (suits(Finer())) PetscCall((ForCrews<T, true>(launch, product.template With<Finer>())));
  else if (suits(Cubic())) PetscCall((ForCrews<T, true>(launch, product.template With<Cubic>())));
  else if (teams || !TryFusedProduct(term, launch.first, launch.end, product.x, product.y, product.factor))
    PetscCall(ForCells<T>(launch, product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each of the two exchanges hides behind half of the cells that need neither. One rank has only the last phase. */
enum class Phase { firstHalf, shared, secondHalf };

template <class T>
PetscErrorCode ApplyTerms(Mat_Element *A, Phase phase, bool transpose, PetscReal scale, const T *x, T *y)
{
  const bool alone = A->rows.space->layout->size == 1;

  PetscFunctionBegin;
  for (const FathomElementTerm *term = A->terms; term < A->terms + A->nTerms; term++) {
    const FathomTensor tensor = term->tensor;
    const FathomSide  &from = transpose ? term->rows : term->columns, &to = transpose ? term->columns : term->rows;
    const PetscInt     half  = alone ? 0 : term->schedule.nLocal / 2;
    const PetscInt     first = phase == Phase::firstHalf ? 0 : phase == Phase::shared ? term->schedule.nLocal : half;
    const PetscInt     end   = phase == Phase::firstHalf ? half
                               : phase == Phase::shared  ? tensor->geometry->nBatches
                                                         : term->schedule.nLocal;

    if (!tensor->layout.size || first == end) continue;
    if (precisionOf<T> == FATHOM_PRECISION_SINGLE) PetscCall(FathomTensorRound(tensor));
    const Product<T> product{from.basis,
                             to.basis,
                             DofsOf(transpose ? A->rows : A->columns, from, x),
                             DofsOf(transpose ? A->columns : A->rows, to, y),
                             {tensor, transpose},
                             static_cast<T>(precisionOf<T> == FATHOM_PRECISION_SINGLE ? scale / tensor->unit : scale),
                             std::max(StageSize(from.basis), StageSize(to.basis))};
    PetscCall(Multiply(term,
                       {"FathomElementApply", &term->schedule, first, end, Sums::vector, 2 * product.half,
                        std::max(CrewSize(from.basis), CrewSize(to.basis)), &A->scratch},
                       product));
    PetscCall(PetscLogFlops(
      static_cast<double>(end - first) * FATHOM_BATCH *
      (BasisFlops(from.basis) + BasisFlops(to.basis) + 2.0 * tensor->layout.nPoints * tensor->layout.size)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Zeroes y, and the entries of both spaces that are not owned. For a device that is one launch in place of three. */
template <class T>
PetscErrorCode Clear(const FathomGhosted &from, const FathomGhosted &to, T *y)
{
  const PetscCount nFrom = from.space->nGhosts + from.space->nConstrained;
  const PetscCount nTo = to.space->nGhosts + to.space->nConstrained, n = to.space->nOwned;
  T               *in = static_cast<T *>(from.rest), *out = static_cast<T *>(to.rest);
  PetscBool        teams;

  PetscFunctionBegin;
  PetscCall(FathomKernelsGetTeams(&teams, nullptr));
  if (teams)
    PetscCall(For(
      "FathomElementClear", std::max({n, nFrom, nTo}), KOKKOS_LAMBDA(PetscCount i) {
        if (i < n) y[i] = 0;
        if (i < nFrom) in[i] = 0;
        if (i < nTo) out[i] = 0;
      }));
  else {
    PetscCall(FathomMemzero(y, n * sizeof(T)));
    PetscCall(FathomGhostedZero(&from, precisionOf<T>));
    PetscCall(FathomGhostedZero(&to, precisionOf<T>));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class T>
PetscErrorCode Apply(Mat_Element *A, bool transpose, PetscReal scale, const T *x, T *y)
{
  constexpr FathomPrecision precision = precisionOf<T>;
  const FathomGhosted      &from = transpose ? A->rows : A->columns, &to = transpose ? A->columns : A->rows;

  PetscFunctionBegin;
  PetscCall(MatElementSchedule_Private(A));
  PetscCall(Clear(from, to, y));
  PetscCall(FathomHaloUpdateBegin(from.space->halo, precision, x, from.rest));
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
