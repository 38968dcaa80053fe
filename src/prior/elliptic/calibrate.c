/*
  FathomPrior: the scale of K that gives a BiLaplacian the variance that it was asked for.

  The formula for the whole space misses it in a domain that is thin or small beside the correlation length, on a mesh that
  does not resolve that length, and without the Robin term. So the variance is measured at a few nodes.
*/
#include "src/prior/elliptic/elliptic.h"
#include "src/fem/differences.h"

enum { N_NODES = 7 };

/* Finds the dof of a component that is nearest to a point, whatever the partition. It is -1 if there is none. */
static PetscErrorCode FindNearest(DM dm, PetscInt component, const PetscReal point[], PetscInt *row)
{
  FathomSpace      space;
  FathomCellShapes shapes;
  PetscReal       *values, x[3], nearest = PETSC_MAX_REAL, overall;

  PetscFunctionBegin;
  *row = -1;
  PetscCall(SpaceGet(dm, &space));
  PetscCall(CellShapesSetUp(dm, &shapes));
  PetscCall(PetscMalloc1(shapes.element.nNodes, &values));
  for (PetscInt i = 0, dim = space->element.dim; i < space->element.nNodes; i++) {
    ElementTabulate(&shapes.element, &space->element.nodes[i * dim], values, NULL);
    for (PetscInt cell = 0; cell < space->nCells; cell++) {
      const PetscInt index  = SpaceGlobalIndex(space, SpaceDof(space, cell, component, i));
      PetscReal      square = 0;

      CellShapesMap(&shapes, cell, values, NULL, x, NULL);
      for (PetscInt a = 0; a < dim; a++) square += PetscSqr(x[a] - point[a]);
      if (index < 0 || square >= nearest) continue;
      nearest = square;
      *row    = index;
    }
  }
  PetscCall(PetscFree(values));
  PetscCall(CellShapesReset(&shapes));
  PetscCallMPI(MPIU_Allreduce(&nearest, &overall, 1, MPIU_REAL, MPIU_MIN, space->comm));
  if (nearest > overall) *row = -1;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, row, 1, MPIU_INT, MPI_MAX, space->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MeasureAt(FathomPrior prior, PetscInt component, const PetscReal point[], PetscReal *variance)
{
  const Vec b = Elliptic(prior)->work[0], x = Elliptic(prior)->work[1];
  PetscReal factor = 1;
  PetscInt  row;

  PetscFunctionBegin;
  PetscCall(FindNearest(prior->dm, component, point, &row));
  PetscCall(VecSetUnit_Internal(b, row));
  PetscCall(EllipticSolve(prior, 0, b, x));
  if (prior->parts->factors[0]) PetscCall(VecDot(prior->parts->factors[0], b, &factor));
  PetscCall(MatMult(prior->M, x, b));
  PetscCall(VecDot(x, b, variance));
  *variance /= factor;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The median at nodes that are spread over the bounding box. Irrational steps avoid ties on a structured mesh. On a graded
  mesh those nodes lie in large cells, whose averages vary little, and making up for that would swamp the fine part.
*/
static PetscErrorCode Measure(FathomPrior prior, PetscInt component, PetscReal asked, PetscReal *variance)
{
  const PetscReal steps[]  = {0.8191725134, 0.6710436067, 0.5497004779};
  PetscReal       lower[3] = {0}, upper[3] = {0}, point[3], variances[N_NODES], share = 1, fine = 0;

  PetscFunctionBegin;
  PetscCall(DMGetBoundingBox(prior->dm, lower, upper));
  for (int k = 0; k < N_NODES; k++) {
    for (int a = 0; a < 3; a++)
      point[a] = lower[a] + (upper[a] - lower[a]) * PetscFmodReal(0.5 + (k + 1) * steps[a], 1);
    PetscCall(MeasureAt(prior, component, point, &variances[k]));
  }
  PetscCall(PetscSortReal(N_NODES, variances));
  *variance = variances[N_NODES / 2];
  if (*variance < asked) PetscCall(CellsFindSmallest(prior->dm, point, &share));
  if (share < 0.25) PetscCall(MeasureAt(prior, component, point, &fine));
  *variance = PetscMax(*variance, PetscMin(fine, asked));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  A factor within 15 % of 1 is dropped, and one twice as far applies in full. So a prior that the formula gets right has
  the same K on every mesh, and none jumps as its length changes.
*/
static PetscReal Temper(PetscReal factor)
{
  return PetscPowReal(factor, PetscClipInterval(PetscAbsReal(PetscLogReal(factor)) / PetscLogReal(1.15) - 1, 0, 1));
}

PetscErrorCode PriorCalibrate(FathomPrior prior, PetscBool *changed)
{
  FathomSpace space;

  PetscFunctionBegin;
  *changed = PETSC_FALSE;
  if (prior->given[0]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SpaceGet(prior->dm, &space));
  for (PetscInt c = 0; c < space->element.nComponents; c++) {
    PetscReal                *scale        = &Elliptic(prior)->scales[c];
    const FathomCoefficients *coefficients = &prior->parts->matern.coefficients[c];
    PetscReal                 variance     = 0;

    if (!coefficients->byCorrelation) continue;
    prior->failure = KSP_CONVERGED_ITERATING;
    PetscCall(Measure(prior, c, coefficients->values[0], &variance));
    PetscCall(PriorCheckSolves(prior));
    *scale = variance > 0 ? PetscSqrtReal(Temper(variance / coefficients->values[0])) : 1;
    if (*scale != 1) *changed = PETSC_TRUE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
