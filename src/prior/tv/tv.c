/*
  The prior of total variation. Newton's method on it converges only from very near, so its Hessian is that of the
  primal-dual method of Chan, Golub and Mulet (SIAM J. Sci. Comput. 20, 1999), which has the direction of the gradient as
  an unknown of its own. It becomes the true Hessian as the steps shrink.
*/
#include "src/prior/interface/prior.h"
#include "src/fem/differences.h"
#include "src/linalg/range.h"
#include <fathom/multigrid.h>

FATHOM_INTERN PetscErrorCode FathomPriorCreate_TV(FathomPrior prior);

typedef struct {
  PetscReal given[2];                 /* the weight and the smoothing, or 0 */
  PetscReal weight, smoothing, level; /* the last is the factor on M */
  PetscInt  width;
  Mat       G, M, H;
  Vec       weights, x, slopes;
  Vec       anchor, duals; /* the slopes and their directions where H was made */
} Prior_TV;

static PetscErrorCode Reset(Prior_TV *tv)
{
  Vec *const vecs[] = {&tv->weights, &tv->x, &tv->slopes, &tv->anchor, &tv->duals};

  PetscFunctionBegin;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(vecs); i++) PetscCall(VecDestroy(vecs[i]));
  PetscCall(MatDestroy(&tv->G));
  PetscCall(MatDestroy(&tv->M));
  PetscCall(MatDestroy(&tv->H));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Dot(PetscInt n, const PetscReal a[], const PetscReal b[])
{
  PetscReal sum = 0;

  for (PetscInt i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}

static PetscReal Length(const Prior_TV *tv, const PetscReal slope[])
{
  return PetscSqrtReal(Dot(tv->width, slope, slope) + PetscSqr(tv->smoothing));
}

static PetscErrorCode FindSlopes(FathomPrior prior, Vec m)
{
  const Prior_TV *tv = prior->data;

  PetscFunctionBegin;
  PetscCall(VecWAXPY(tv->x, -1, prior->mean, m));
  PetscCall(MatMult(tv->G, tv->x, tv->slopes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorEvaluate_TV(FathomPrior prior, PETSC_UNUSED PetscReal rtol, Vec m, PetscReal *cost,
                                             Vec gradient)
{
  const Prior_TV    *tv = prior->data;
  const PetscScalar *weights;
  PetscScalar       *slopes;
  PetscReal          sum = 0;
  PetscInt           n;

  PetscFunctionBegin;
  PetscCall(FindSlopes(prior, m));
  PetscCall(VecGetLocalSize(tv->weights, &n));
  PetscCall(VecGetArrayRead(tv->weights, &weights));
  PetscCall(VecGetArray(tv->slopes, &slopes));
  for (PetscInt q = 0; q < n; q++) {
    PetscReal      *slope  = &slopes[(size_t)q * tv->width];
    const PetscReal length = Length(tv, slope), weight = tv->weight * weights[q];

    sum += weight * Dot(tv->width, slope, slope) / (length + tv->smoothing);
    for (PetscInt a = 0; a < tv->width; a++) slope[a] *= weight / length;
  }
  PetscCall(VecRestoreArray(tv->slopes, &slopes));
  PetscCall(VecRestoreArrayRead(tv->weights, &weights));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &sum, 1, MPIU_REAL, MPIU_SUM, PriorComm(prior)));
  PetscCall(MatMult(tv->M, tv->x, gradient));
  PetscCall(VecScale(gradient, tv->level));
  PetscCall(VecDot(gradient, tv->x, cost));
  *cost = *cost / 2 + sum;
  PetscCall(MatMultTransposeAdd(tv->G, tv->slopes, gradient, gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the dual's Newton step from the old slope to the new, keeps it in the unit ball, and gives the point's block. */
static void Advance(const Prior_TV *tv, const PetscReal old[], const PetscReal slope[], PetscReal dual[],
                    PetscReal block[])
{
  const PetscInt  n      = tv->width;
  const PetscReal before = Length(tv, old), length = Length(tv, slope),
                  along = (Dot(n, old, slope) - Dot(n, old, old)) / before;
  PetscReal size;

  for (PetscInt a = 0; a < n; a++) dual[a] = (slope[a] - dual[a] * along) / before;
  size = PetscMax(PetscSqrtReal(Dot(n, dual, dual)), 1);
  for (PetscInt a = 0; a < n; a++) dual[a] /= size;
  for (PetscInt k = 0; k < n * n; k++)
    block[k] = ((k / n == k % n) - (dual[k / n] * slope[k % n] + slope[k / n] * dual[k % n]) / (2 * length)) / length;
}

static PetscErrorCode AssembleBlocks(const Prior_TV *tv, Mat *D)
{
  const PetscScalar *weights, *old, *slopes;
  PetscScalar       *duals;
  const PetscInt     width = tv->width;
  PetscInt           n, first;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(tv->slopes, &n));
  PetscCall(VecGetOwnershipRange(tv->slopes, &first, NULL));
  PetscCall(
    MatCreateAIJ(PetscObjectComm((PetscObject)tv->G), n, n, PETSC_DETERMINE, PETSC_DETERMINE, width, NULL, 0, NULL, D));
  PetscCall(VecGetArrayRead(tv->weights, &weights));
  PetscCall(VecGetArrayRead(tv->anchor, &old));
  PetscCall(VecGetArrayRead(tv->slopes, &slopes));
  PetscCall(VecGetArray(tv->duals, &duals));
  for (PetscInt i = 0; i < n; i += width) {
    const PetscInt rows[] = {first + i, first + i + 1, first + i + 2};
    PetscReal      block[9];

    Advance(tv, &old[i], &slopes[i], &duals[i], block);
    for (PetscInt k = 0; k < width * width; k++) block[k] *= tv->weight * weights[i / width];
    PetscCall(MatSetValues(*D, width, rows, width, rows, block, INSERT_VALUES));
  }
  PetscCall(VecRestoreArray(tv->duals, &duals));
  PetscCall(VecRestoreArrayRead(tv->slopes, &slopes));
  PetscCall(VecRestoreArrayRead(tv->anchor, &old));
  PetscCall(VecRestoreArrayRead(tv->weights, &weights));
  PetscCall(MatFinish_Internal(VECSTANDARD, D));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorLinearize_TV(FathomPrior prior, Vec m)
{
  Prior_TV *tv = prior->data;
  PetscBool same;
  Mat       D;

  PetscFunctionBegin;
  PetscCall(FindSlopes(prior, m));
  PetscCall(VecEqual(tv->slopes, tv->anchor, &same));
  if (same && tv->H) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AssembleBlocks(tv, &D));
  PetscCall(VecCopy(tv->slopes, tv->anchor));
  PetscCall(MatDestroy(&tv->H));
  PetscCall(MatPtAP(D, tv->G, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &tv->H));
  PetscCall(MatProductClear(tv->H));
  PetscCall(MatDestroy(&D));
  PetscCall(MatAXPY(tv->H, tv->level, tv->M, UNKNOWN_NONZERO_PATTERN));
  PetscCall(MatFollowVec_Internal(&tv->H, prior->mean));
  PetscCall(MatSetOption(tv->H, MAT_SPD, PETSC_TRUE));
  PetscCall(KSPSetOperators(prior->ksp, tv->H, tv->H));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorSetUp_TV(FathomPrior prior)
{
  Prior_TV       *tv  = prior->data;
  const PetscReal std = PetscSqrtReal(PriorVariance(prior));
  PetscReal       volume, side;
  PCType          type;
  PetscInt        dim;
  PC              pc;

  PetscFunctionBegin;
  PetscCheck(prior->dm && !PriorVaries(prior), PriorComm(prior), PETSC_ERR_SUP,
             "Total variation needs a field or cells, and one variance");
  PetscCall(Reset(tv));
  PetscCall(GradientCreate(prior->dm, &tv->G, &tv->weights, &tv->width));
  PetscCall(MatConvert(prior->M, MATAIJ, MAT_INITIAL_MATRIX, &tv->M));
  PetscCall(VecDuplicate(prior->mean, &tv->x));
  PetscCall(MatCreateVecs(tv->G, NULL, &tv->slopes));
  PetscCall(VecDuplicate(tv->slopes, &tv->anchor));
  PetscCall(VecDuplicate(tv->slopes, &tv->duals));
  PetscCall(MatGetRowSum(tv->M, tv->x));
  PetscCall(VecSum(tv->x, &volume));
  PetscCall(DMGetDimension(prior->dm, &dim));
  side          = PetscPowReal(volume, 1 / (PetscReal)dim);
  tv->weight    = tv->given[0] > 0 ? tv->given[0] : 10 * side / (std * volume);
  tv->smoothing = tv->given[1] > 0 ? tv->given[1] : 0.1 * std / side;
  tv->level     = 1 / (std * std * volume);
  PetscCall(KSPGetPC(prior->ksp, &pc));
  PetscCall(PCGetType(pc, &type));
  if (!type) PetscCall(PCSetType(pc, PCGMG));
  PetscCall(PCMultigridSetWarnings(pc, PETSC_FALSE));
  PetscCall(FathomPriorLinearize_TV(prior, prior->mean));
  if (prior->parts->kspOptionsPending) PetscCall(KSPSetFromOptions(prior->ksp));
  prior->parts->kspOptionsPending = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorPrecision_TV(FathomPrior prior, PETSC_UNUSED PetscReal rtol, Vec x, Vec y)
{
  return MatMult(((Prior_TV *)prior->data)->H, x, y);
}

static PetscErrorCode FathomPriorCovariance_TV(FathomPrior prior, PetscReal rtol, Vec x, Vec y)
{
  return PriorSolveWith(prior, prior->ksp, rtol, x, y);
}

/* No sample: a smooth direction of the prior's size, for the check of derivatives. */
static PetscErrorCode FathomPriorFluctuate_TV(FathomPrior prior, PetscReal rtol, FathomDraw draw, Vec x, Vec Rx)
{
  const Prior_TV *tv = prior->data;
  PetscReal       size;

  PetscFunctionBegin;
  PetscCall(FathomRandomFillVec(draw.seed, draw.stream, draw.index, prior->dm, x));
  PetscCall(MatMult(tv->M, x, tv->x));
  PetscCall(FathomPriorCovariance_TV(prior, rtol, tv->x, x));
  PetscCall(VecNorm(x, NORM_INFINITY, &size));
  if (IsPositive(size)) PetscCall(VecScale(x, PetscSqrtReal(PriorVariance(prior)) / size));
  if (Rx) PetscCall(MatMult(tv->H, x, Rx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorCoarsen_TV(FathomPrior prior, FathomPrior coarse)
{
  const Prior_TV *tv = prior->data;

  return FathomPriorSetTotalVariation(coarse, tv->weight, tv->smoothing);
}

static PetscErrorCode FathomPriorSetFromOptions_TV(FathomPrior prior, PetscOptionItems PetscOptionsObject)
{
  PetscReal given[2];

  PetscFunctionBegin;
  PetscCall(PetscArraycpy(given, ((Prior_TV *)prior->data)->given, 2));
  PetscCall(PriorReadVariance(prior, PetscOptionsObject));
  PetscCall(PetscOptionsReal("-tv_weight", "Factor on the total variation", "FathomPriorSetTotalVariation", given[0],
                             &given[0], NULL));
  PetscCall(PetscOptionsReal("-tv_smoothing", "Slope below which it is quadratic", "FathomPriorSetTotalVariation",
                             given[1], &given[1], NULL));
  PetscCall(FathomPriorSetTotalVariation(prior, given[0], given[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorView_TV(FathomPrior prior, PetscViewer viewer)
{
  const Prior_TV *tv = prior->data;

  return PetscViewerASCIIPrintf(viewer, "weight %g, smoothing %g, variance %g\n", (double)tv->weight,
                                (double)tv->smoothing, (double)PriorVariance(prior));
}

static PetscErrorCode FathomPriorDestroy_TV(FathomPrior prior)
{
  PetscFunctionBegin;
  PetscCall(Reset(prior->data));
  PetscCall(PetscFree(prior->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  FATHOMPRIORTV - Total variation: a prior for the MAP point of a parameter with sharp edges

  Options Database Keys:
+ -prior_std value            - the size of the jumps that are expected; or `-prior_variance`
. -prior_tv_weight alpha      - see `FathomPriorSetTotalVariation()`
- -prior_tv_smoothing epsilon - the same

  Level: intermediate

  Note:
  With x the parameter less the mean, its cost is alpha times the integral of sqrt(|grad x|^2 + epsilon^2) - epsilon,
  plus half the mean of x^2 over the variance. It is not Gaussian, and has no samples and no Laplace approximation.

.seealso: `FathomPriorSetType()`, `FathomPriorSetTotalVariation()`, `FathomPriorSetVariance()`
M*/
PetscErrorCode FathomPriorCreate_TV(FathomPrior prior)
{
  *prior->ops = (FathomPriorOps){.setup          = FathomPriorSetUp_TV,
                                 .precision      = FathomPriorPrecision_TV,
                                 .covariance     = FathomPriorCovariance_TV,
                                 .fluctuate      = FathomPriorFluctuate_TV,
                                 .evaluate       = FathomPriorEvaluate_TV,
                                 .linearize      = FathomPriorLinearize_TV,
                                 .coarsen        = FathomPriorCoarsen_TV,
                                 .setfromoptions = FathomPriorSetFromOptions_TV,
                                 .view           = FathomPriorView_TV,
                                 .destroy        = FathomPriorDestroy_TV};
  return PetscCalloc(sizeof(Prior_TV), &prior->data);
}

/*@C
  FathomPriorSetTotalVariation - Makes a prior one of total variation, with its two numbers

  Logically Collective

  Input Parameters:
+ prior     - the prior
. weight    - the factor alpha on the total variation, or 0 for 10 / (sigma L^(d - 1))
- smoothing - the slope epsilon below which the cost is quadratic, or 0 for 0.1 sigma / L

  Level: intermediate

  Note:
  Sigma is the root of the prior's variance, and L the side of a square or cube as large as the domain. So by default a
  jump of sigma right across the domain costs as much as 20 data that are each off by their noise.

.seealso: `FATHOMPRIORTV`, `FathomPriorSetVariance()`
@*/
PetscErrorCode FathomPriorSetTotalVariation(FathomPrior prior, PetscReal weight, PetscReal smoothing)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prior, FATHOM_PRIOR_CLASSID, 1);
  PetscCheck((weight == 0 || IsPositive(weight)) && (smoothing == 0 || IsPositive(smoothing)), PriorComm(prior),
             PETSC_ERR_ARG_OUTOFRANGE,
             "The weight and the smoothing of total variation must be positive, not %g and %g", (double)weight,
             (double)smoothing);
  PetscCall(FathomPriorSetType(prior, FATHOMPRIORTV));
  PetscCall(PetscArraycpy(((Prior_TV *)prior->data)->given, ((PetscReal[]){weight, smoothing}), 2));
  PetscCall(FathomPriorMarkChanged(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}
