/* The sum of the products of several element operators, which meet at the quadrature points. */
#include "mat/element/sum.h"
#include "mat/element/tensor.hpp"

using namespace fathom;

namespace {

/* The way of one vector to the points. */
struct Inflow {
  FathomBasis        from;
  Dofs<const double> x;
  TensorView<double> D;
  double             factor;
  bool               used;

  /* Adds D B x to the parts of the jet `sum` that D gives. */
  template <class Basis, class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void Add(const Worker &cells, const FathomBasis &to, V *a, V *b, V *sum) const
  {
    const int   nValues = to.nComponents * to.nPoints;
    const Parts parts   = D.Output();

    if (!used) return;
    if (cells.allOwned) x.Gather<true>(cells, factor, a);
    else x.Gather<false>(cells, factor, a);
    Evaluate<Basis>(cells, from, D.Input(), a, b, a + NodalSize(from));
    D.Apply<Basis::knownDim>(cells, b, a);
    for (int k = (parts.values ? 0 : nValues) + cells.rank; k < (parts.gradients ? JetSize(to) : nValues);
         k += cells.step)
      sum[k] += a[k];
    cells.Sync();
  }
};

struct Sum {
  Inflow       inflows[FATHOM_MAX_SUMMANDS];
  FathomBasis  to;
  Dofs<double> y;
  Parts        parts;
  int          stage; /* the scratch of one; the sum follows two of them */

  template <class Basis = AnyBasis, class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *a) const
  {
    V *const b = a + stage, *const sum = b + stage;

    for (int k = cells.rank; k < (parts.gradients ? JetSize(to) : to.nComponents * to.nPoints); k += cells.step)
      sum[k] = V{};
    cells.Sync();
    FATHOM_UNROLL
    for (int k = 0; k < FATHOM_MAX_SUMMANDS; k++) inflows[k].Add<Basis>(cells, to, a, b, sum);
    Integrate<Basis>(cells, to, parts, sum, b, b + NodalSize(to));
    if (cells.allOwned) y.Scatter<true>(cells, b);
    else y.Scatter(cells, b);
  }
};

Mat_Element *ElementOf(const FathomSummand &summand)
{
  return static_cast<Mat_Element *>(summand.A->data);
}

const FathomGhosted &Source(const FathomSummand &summand)
{
  return summand.transpose ? ElementOf(summand)->rows : ElementOf(summand)->columns;
}

const FathomGhosted &Target(const FathomSummand &summand)
{
  return summand.transpose ? ElementOf(summand)->columns : ElementOf(summand)->rows;
}

PetscErrorCode AddTerm(PetscInt n, const FathomSummand summands[], const FathomVecView x[], PetscInt t, double *y)
{
  Mat_Element             *first  = ElementOf(summands[0]);
  const FathomElementTerm &lead   = first->terms[t];
  const FathomSide        &to     = summands[0].transpose ? lead.columns : lead.rows;
  const auto               inflow = [&](PetscInt k) {
    const FathomSummand     &summand = summands[std::min(k, n - 1)];
    const FathomElementTerm &term    = ElementOf(summand)->terms[t];
    const FathomSide        &from    = summand.transpose ? term.rows : term.columns;

    return Inflow{from.basis,
                  DofsOf<const double>(Source(summand), from, x[std::min(k, n - 1)].values),
                  {term.tensor, summand.transpose == PETSC_TRUE},
                  summand.alpha,
                  k < n && term.tensor->layout.size > 0};
  };
  Sum    sum{{inflow(0), inflow(1), inflow(2)},
          to.basis,
          DofsOf(Target(summands[0]), to, y),
          {false, false},
          StageSize(to.basis)};
  int    perCell = ThreadsPerCell(to.basis);
  double flops   = BasisFlops(to.basis);

  PetscFunctionBegin;
  for (PetscInt k = 0; k < n; k++) {
    const Inflow &in = sum.inflows[k];

    if (!in.used) continue;
    sum.parts = {sum.parts.values || in.D.Output().values, sum.parts.gradients || in.D.Output().gradients};
    sum.stage = std::max(sum.stage, StageSize(in.from));
    perCell   = std::max(perCell, ThreadsPerCell(in.from));
    flops += BasisFlops(in.from) + 2.0 * in.from.nPoints * ElementOf(summands[k])->terms[t].tensor->layout.size;
  }
  const PetscInt nBatches = lead.tensor->geometry->nBatches;
  if (!nBatches || !(sum.parts.values || sum.parts.gradients)) PetscFunctionReturn(PETSC_SUCCESS);
  const FathomBasis bases[] = {to.basis, sum.inflows[0].from, sum.inflows[1].from, sum.inflows[2].from};

  PetscCall(ForCellsOf<double>({"FathomElementAddProducts", &lead.schedule, 0, nBatches, Sums::vector,
                                2 * sum.stage + JetSize(to.basis), perCell, &first->scratch},
                               4, bases, sum));
  PetscCall(PetscLogFlops(flops * nBatches * FATHOM_BATCH));
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace

PetscErrorCode ElementAddProducts(PetscInt n, const FathomSummand summands[], Vec y)
{
  constexpr FathomPrecision precision = FATHOM_PRECISION_DOUBLE;
  const FathomGhosted      &to        = Target(summands[0]);
  FathomVecView             in[FATHOM_MAX_SUMMANDS], out;

  PetscFunctionBegin;
  PetscCall(MatElementSchedule_Internal(ElementOf(summands[0])));
  for (PetscInt k = 0; k < n; k++) {
    const FathomGhosted &from = Source(summands[k]);

    PetscCall(VecGetView_Internal(summands[k].x, FATHOM_READ, &in[k]));
    PetscCall(GhostedUpdateBegin(&from, precision, in[k].values));
    PetscCall(HaloUpdateEnd(from.space->halo, precision, from.rest));
  }
  PetscCall(VecGetView_Internal(y, FATHOM_READ_WRITE, &out));
  PetscCall(GhostedClearSums(&to, precision));
  for (PetscInt t = 0; t < ElementOf(summands[0])->nTerms; t++) PetscCall(AddTerm(n, summands, in, t, out.values));
  PetscCall(GhostedSendSums(&to, out.values));
  PetscCall(VecRestoreView_Internal(&out));
  for (PetscInt k = 0; k < n; k++) PetscCall(VecRestoreView_Internal(&in[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
