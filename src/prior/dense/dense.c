/* The prior whose covariance is a dense matrix. */
#include "src/prior/interface/prior.h"
#include "src/fem/space.h"
#include "src/fem/jacobian.h"
#include "src/covariance/wrap.h"
#include "src/covariance/covariance.h"

FATHOM_INTERN PetscErrorCode FathomPriorCreate_Dense(FathomPrior prior);

typedef struct {
  FathomCovariance covariance;
  Mat              precision;
} Prior_Dense;

static Prior_Dense *Dense(FathomPrior prior)
{
  return prior->data;
}

static const char name[] = "prior's covariance";

/* How far x lies along a direction that no period is across. */
static PetscReal Height(const PetscReal x[3])
{
  return x[0] + x[1] / PETSC_PI + x[2] / PETSC_SQRT2;
}

/* Any cell that has a dof may give its place. Of the several on a periodic mesh, a first pass finds the highest. */
static PetscErrorCode Locate(FathomPrior prior, FathomSites *sites)
{
  FathomSpace      space;
  FathomCellShapes shapes;
  PetscReal       *values, *heights, x[3] = {0};
  PetscInt         dim, N;

  PetscFunctionBegin;
  PetscCall(SpaceGet(prior->dm, &space));
  PetscCall(CellShapesSetUp(prior->dm, &shapes));
  sites->dim = dim = space->element.dim;
  N                = space->layout->N;
  PetscCall(PetscCalloc2((size_t)N * dim, &sites->x, N, &sites->components));
  for (size_t k = 0; k < (size_t)N * dim; k++) sites->x[k] = PETSC_MIN_REAL;
  PetscCall(PetscMalloc2(shapes.element.nNodes, &values, N, &heights));
  for (PetscInt k = 0; k < N; k++) heights[k] = PETSC_MIN_REAL;
  for (PetscInt k = 0; k < 2 * space->element.nNodes; k++) {
    const PetscInt i = k % space->element.nNodes;

    if (k && !i) PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, heights, N, MPIU_REAL, MPIU_MAX, space->comm));
    ElementTabulate(&shapes.element, &space->element.nodes[i * dim], values, NULL);
    for (PetscInt cell = 0; cell < space->nCells; cell++) {
      CellShapesMap(&shapes, cell, values, NULL, x, NULL);
      for (PetscInt c = 0; c < space->element.nComponents; c++) {
        const PetscReal height = Height(x);
        const PetscInt  row    = SpaceGlobalIndex(space, SpaceDof(space, cell, c, i));

        if (row < 0) continue;
        heights[row] = PetscMax(heights[row], height);
        if (k == i || height < heights[row] - 1e-13 * (fabs(x[0]) + fabs(x[1]) + fabs(x[2]))) continue;
        sites->components[row] = c;
        for (PetscInt a = 0; a < dim; a++) sites->x[row * dim + a] = PetscMax(sites->x[row * dim + a], x[a]);
      }
    }
  }
  PetscCall(PetscFree2(values, heights));
  PetscCall(CellShapesReset(&shapes));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sites->x, N * dim, MPIU_REAL, MPIU_MAX, space->comm));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sites->components, N, MPIU_INT, MPI_MAX, space->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Assemble(FathomPrior prior, Mat *C)
{
  PetscReal   variances[FATHOM_PRIOR_MAX_COMPONENTS], lengths[FATHOM_PRIOR_MAX_COMPONENTS];
  PetscReal   theta[9], metric[9] = {0}, determinant;
  FathomSites sites = {.variances = variances, .lengths = lengths, .metric = metric};

  PetscFunctionBegin;
  if (!Dense(prior)->covariance.matrix) {
    for (PetscInt c = 0; c < FATHOM_PRIOR_MAX_COMPONENTS; c++)
      PetscCall(FathomPriorGetCorrelation(prior, c, &variances[c], &lengths[c]));
    PetscCall(PriorGetTensor(prior, theta, &determinant));
    PetscCall(Locate(prior, &sites));
    Adjugate(sites.dim, theta, metric, determinant);
    for (int k = 0; k < 9; k++) metric[k] /= determinant;
    if (!Dense(prior)->covariance.function) PetscCall(SitesWrap(prior->dm, metric, &sites));
  }
  PetscCall(CovarianceAssemble(&Dense(prior)->covariance, &sites, prior->mean, name, C));
  PetscCall(PetscFree2(sites.x, sites.components));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorSetUp_Dense(FathomPrior prior)
{
  PetscBool dense = PETSC_FALSE;
  Mat       C     = prior->given[0];

  PetscFunctionBegin;
  if (C) PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)C, &dense, MATSEQDENSE, MATMPIDENSE, ""));
  PetscCheck(!C || (dense && !Dense(prior)->covariance.matrix && !Dense(prior)->covariance.function), PriorComm(prior),
             PETSC_ERR_ARG_INCOMP,
             "A dense prior takes the first matrix of FathomPriorSetOperators() as its covariance: that must be of a "
             "dense type, and be the only one given");
  PetscCheck(!PriorVaries(prior), PriorComm(prior), PETSC_ERR_SUP,
             "A dense prior's variance and length cannot vary; give its covariance as a function");
  PetscCall(MatDestroy(&Dense(prior)->precision));
  PetscCall(C ? PetscObjectReference((PetscObject)C) : Assemble(prior, &C));
  PetscCall(PrecisionCreate((PetscObject)prior, C, prior->mean, name, &Dense(prior)->precision));
  PetscCall(MatDestroy(&C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorPrecision_Dense(FathomPrior prior, PETSC_UNUSED PetscReal rtol, Vec x, Vec y)
{
  return MatMult(Dense(prior)->precision, x, y);
}

static PetscErrorCode FathomPriorCovariance_Dense(FathomPrior prior, PETSC_UNUSED PetscReal rtol, Vec x, Vec y)
{
  Mat C;

  PetscFunctionBegin;
  PetscCall(PrecisionGetCovariance(Dense(prior)->precision, &C));
  PetscCall(MatMult(C, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorColumn_Dense(FathomPrior prior, PetscInt j, Vec y)
{
  Mat C;
  Vec column;

  PetscFunctionBegin;
  PetscCall(PrecisionGetCovariance(Dense(prior)->precision, &C));
  PetscCall(MatDenseGetColumnVecRead(C, j, &column));
  PetscCall(VecCopy(column, y));
  PetscCall(MatDenseRestoreColumnVecRead(C, j, &column));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorFluctuate_Dense(FathomPrior prior, PETSC_UNUSED PetscReal rtol, FathomDraw draw, Vec x,
                                                 Vec Rx)
{
  PetscFunctionBegin;
  PetscCall(FathomRandomFillVec(draw.seed, draw.stream, draw.index, prior->dm, x));
  PetscCall(PrecisionCorrelate(Dense(prior)->precision, x, Rx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorGetCovariance_Dense(FathomPrior prior, FathomCovariance *covariance)
{
  *covariance = Dense(prior)->covariance;
  return PETSC_SUCCESS;
}

static PetscErrorCode FathomPriorView_Dense(FathomPrior prior, PetscViewer viewer)
{
  PetscFunctionBegin;
  PetscCall(PriorViewMatern(prior, viewer));
  if (!prior->given[0]) PetscCall(CovarianceView(&Dense(prior)->covariance, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorDestroy_Dense(FathomPrior prior)
{
  PetscFunctionBegin;
  PetscCall(MatDestroy(&Dense(prior)->covariance.matrix));
  PetscCall(MatDestroy(&Dense(prior)->precision));
  PetscCall(PetscFree(prior->data));
  PetscCall(PetscObjectComposeFunction((PetscObject)prior, FATHOM_PRIOR_GET_COVARIANCE, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  FATHOMPRIORDENSE - "dense", a field whose covariance at the dofs is a dense matrix

  Level: beginner

  Notes:
  The matrix comes from `FathomPriorSetCovariance()`, or is the first one of `FathomPriorSetOperators()`. A ready kernel
  has the variances, correlation lengths and anisotropy of the prior; the Robin term does not apply.

  The precision is a solve by `MATSOLVERCYCLIC`, whose options have the prior's prefix. The first sample computes the
  eigenpairs of the covariance. Variances are exact, and need no solve.

.seealso: `FathomPrior`, `FathomPriorSetCorrelation()`, `FathomPriorSetAnisotropy()`, `FATHOMPRIORBILAPLACIAN`
M*/
PetscErrorCode FathomPriorCreate_Dense(FathomPrior prior)
{
  PetscFunctionBegin;
  PetscCall(PetscCalloc(sizeof(Prior_Dense), &prior->data));
  PetscCall(
    PetscObjectComposeFunction((PetscObject)prior, FATHOM_PRIOR_GET_COVARIANCE, FathomPriorGetCovariance_Dense));
  prior->ops->setfromoptions = PriorReadMatern;
  prior->ops->view           = FathomPriorView_Dense;
  prior->ops->destroy        = FathomPriorDestroy_Dense;
  prior->ops->setup          = FathomPriorSetUp_Dense;
  prior->ops->precision      = FathomPriorPrecision_Dense;
  prior->ops->covariance     = FathomPriorCovariance_Dense;
  prior->ops->column         = FathomPriorColumn_Dense;
  prior->ops->fluctuate      = FathomPriorFluctuate_Dense;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPriorSetCovariance - Gives a prior on a `DM` a dense covariance, and so the type `FATHOMPRIORDENSE`

  Logically Collective

  Input Parameters:
+ prior      - the prior
- covariance - a kernel, a function, or a matrix with the rows of a global vector; it is copied

  Options Database Keys:
+ -prior_kernel (exponential|matern32|matern52|gaussian) - the kernel
- -prior_nugget share                                    - the nugget

  Level: beginner

.seealso: `FathomPrior`, `FathomCovariance`, `FathomPriorSetCorrelation()`
@*/
PetscErrorCode FathomPriorSetCovariance(FathomPrior prior, const FathomCovariance *covariance)
{
  FathomCovariance copy = {0};

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscAssertPointer(covariance, 2);
  PetscCall(CovarianceCopy(PriorComm(prior), covariance, &copy));
  PetscCall(FathomPriorSetType(prior, FATHOMPRIORDENSE));
  PetscCall(MatDestroy(&Dense(prior)->covariance.matrix));
  Dense(prior)->covariance = copy;
  PetscCall(FathomPriorMarkChanged(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}
