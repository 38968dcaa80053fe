/* The prior of independent blocks. A rank's part of a vector is its parts of the blocks, one after the other. */
#include "src/prior/composite/composite.h"
#include "src/linalg/range.h"
#include "src/linalg/shell.h"
#include "src/sys/stamp.h"

typedef struct {
  FathomPrior prior;
  PetscInt    start;
  Vec         x, y, z;
} Block;

typedef struct {
  PetscInt    n;
  Block      *blocks;
  FathomStamp priors, means;
} Prior_Composite;

static Block *First(FathomPrior prior)
{
  return ((Prior_Composite *)prior->data)->blocks;
}

static Block *End(FathomPrior prior)
{
  return First(prior) + ((Prior_Composite *)prior->data)->n;
}

typedef PetscErrorCode ApplyFn(FathomPrior, PetscReal, Vec, Vec);

static PetscErrorCode Apply(FathomPrior prior, ApplyFn *apply, PetscReal rtol, Vec x, Vec y)
{
  PetscFunctionBegin;
  for (Block *b = First(prior); b < End(prior); b++) {
    b->prior->failure = KSP_CONVERGED_ITERATING;
    PetscCall(VecGetPart_Internal(x, b->start, b->x));
    b->prior->parts->preconditions = prior->parts->preconditions;
    PetscCall(apply(b->prior, rtol, b->x, b->y));
    b->prior->parts->preconditions = PETSC_FALSE;
    PetscCall(VecSetPart_Internal(y, b->start, b->y));
    if (!prior->failure) prior->failure = b->prior->failure;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyCovariance(FathomPrior prior, PetscReal rtol, Vec x, Vec y)
{
  return prior->ops->covariance(prior, rtol, x, y);
}

static PetscErrorCode ApplyMass(FathomPrior prior, PETSC_UNUSED PetscReal rtol, Vec x, Vec y)
{
  return MatMult(prior->M, x, y);
}

static PetscErrorCode FathomPriorPrecision_Composite(FathomPrior prior, PetscReal rtol, Vec x, Vec y)
{
  return Apply(prior, PriorApplyPrecision, rtol, x, y);
}

static PetscErrorCode FathomPriorCovariance_Composite(FathomPrior prior, PetscReal rtol, Vec x, Vec y)
{
  return Apply(prior, ApplyCovariance, rtol, x, y);
}

static PetscErrorCode FathomPriorSolveMass_Composite(FathomPrior prior, PetscReal rtol, Vec b, Vec x)
{
  return Apply(prior, PriorSolveMass, rtol, b, x);
}

static PetscErrorCode MatMult_Mass(Mat M, Vec x, Vec y)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(M, &prior));
  PetscCheck(prior, PetscObjectComm((PetscObject)M), PETSC_ERR_ARG_WRONGSTATE,
             "The FathomPrior of this matrix has been destroyed");
  PetscCall(Apply(prior, ApplyMass, 0, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorMass_Composite(FathomPrior prior)
{
  return prior->M ? PETSC_SUCCESS : MatCreateSymmetricShell_Internal(prior->mean, prior, MatMult_Mass, &prior->M);
}

/* Blocks on one mesh would draw the same numbers, so each gets a seed of its own. */
static PetscErrorCode FathomPriorFluctuate_Composite(FathomPrior prior, PetscReal rtol, FathomDraw draw, Vec x, Vec Rx)
{
  PetscFunctionBegin;
  for (Block *b = First(prior); b < End(prior); b++) {
    b->prior->failure = KSP_CONVERGED_ITERATING;
    PetscUseTypeMethod(b->prior, fluctuate, rtol, draw, b->x, Rx ? b->y : NULL);
    PetscCall(VecSetPart_Internal(x, b->start, b->x));
    if (Rx) PetscCall(VecSetPart_Internal(Rx, b->start, b->y));
    if (!prior->failure) prior->failure = b->prior->failure;
    draw.seed = (PetscInt64)((uint64_t)draw.seed + ((uint64_t)1 << 40));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorSmooth_Composite(FathomPrior prior, PetscReal rtol, PetscInt n, const Vec q[],
                                                  const Vec v[], const Vec Rv[])
{
  PetscFunctionBegin;
  for (PetscInt j = 0; j < n; j++) {
    for (Block *b = First(prior); b < End(prior); b++) {
      PetscCall(VecGetPart_Internal(q[j], b->start, b->x));
      if (b->prior->ops->smooth) PetscUseTypeMethod(b->prior, smooth, rtol, 1, &b->x, &b->y, &b->z);
      else {
        PetscCall(MatMult(b->prior->M, b->x, b->z));
        PetscCall(ApplyCovariance(b->prior, rtol, b->z, b->y));
      }
      PetscCall(VecSetPart_Internal(v[j], b->start, b->y));
      PetscCall(VecSetPart_Internal(Rv[j], b->start, b->z));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorDiagonal_Composite(FathomPrior prior, PetscReal solves, Vec diagonal, PetscReal *trace)
{
  PetscFunctionBegin;
  *trace = 0;
  for (Block *b = First(prior); b < End(prior); b++) {
    PetscReal own = INFINITY;

    if (!PetscIsInfReal(*trace)) PetscTryTypeMethod(b->prior, diagonal, solves, b->x, &own);
    PetscCall(VecSetPart_Internal(diagonal, b->start, b->x));
    *trace += own;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorExpand_Composite(FathomPrior prior, FathomSaddle saddle, PetscInt first)
{
  PetscFunctionBegin;
  for (Block *b = First(prior); b < End(prior); b++) PetscCall(PriorExpand(b->prior, saddle, first + b->start));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorEvaluate_Composite(FathomPrior prior, PetscReal rtol, Vec m, PetscReal *cost,
                                                    Vec gradient)
{
  PetscReal own;

  PetscFunctionBegin;
  *cost = 0;
  for (Block *b = First(prior); b < End(prior); b++) {
    PetscCall(VecGetPart_Internal(m, b->start, b->x));
    PetscCall(PriorEvaluate(b->prior, rtol, b->x, b->z, &own, b->y));
    PetscCall(VecSetPart_Internal(gradient, b->start, b->y));
    *cost += own;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorLinearize_Composite(FathomPrior prior, Vec m)
{
  PetscFunctionBegin;
  for (Block *b = First(prior); b < End(prior); b++) {
    if (PriorIsGaussian(b->prior)) continue;
    PetscCall(VecGetPart_Internal(m, b->start, b->x));
    PetscCall(PriorLinearize(b->prior, b->x));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One rank alone may have written to a block's mean, so nothing collective may depend on those. */
static PetscErrorCode FathomPriorRefresh_Composite(FathomPrior prior)
{
  Prior_Composite *own    = prior->data;
  FathomStamp      priors = 0, means = 0;

  PetscFunctionBegin;
  for (Block *b = First(prior); b < End(prior); b++) {
    PetscCall(FathomPriorSetUp(b->prior));
    priors = StampAdd(priors, b->prior);
    means  = StampAdd(means, b->prior->mean);
  }
  if (priors != own->priors) PetscCall(FathomPriorMarkChanged(prior));
  own->priors = priors;
  if (!prior->mean || means == own->means) PetscFunctionReturn(PETSC_SUCCESS);
  for (Block *b = First(prior); b < End(prior); b++)
    PetscCall(VecSetPart_Internal(prior->mean, b->start, b->prior->mean));
  own->means = means;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorSetUp_Composite(FathomPrior prior)
{
  PetscFunctionBegin;
  prior->ops->evaluate            = NULL;
  prior->ops->solvesPerCovariance = 0;
  for (Block *b = First(prior); b < End(prior); b++) {
    if (!PriorIsGaussian(b->prior)) prior->ops->evaluate = FathomPriorEvaluate_Composite;
    prior->ops->solvesPerCovariance += b->prior->ops->solvesPerCovariance;
  }
  PetscCall(FathomPriorRefresh_Composite(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorView_Composite(FathomPrior prior, PetscViewer viewer)
{
  PetscFunctionBegin;
  for (Block *b = First(prior); b < End(prior); b++) PetscCall(FathomPriorView(b->prior, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPriorDestroy_Composite(FathomPrior prior)
{
  PetscFunctionBegin;
  for (Block *b = First(prior); b < End(prior); b++) {
    PetscCall(FathomPriorDestroy(&b->prior));
    PetscCall(VecDestroy(&b->x));
    PetscCall(VecDestroy(&b->y));
    PetscCall(VecDestroy(&b->z));
  }
  if (prior->M) PetscCall(MatShellSetContext(prior->M, NULL));
  PetscCall(PetscFree(((Prior_Composite *)prior->data)->blocks));
  PetscCall(PetscFree(prior->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorCreateComposite(MPI_Comm comm, VecType type, PetscInt n, const FathomPrior priors[],
                                    FathomPrior *composite)
{
  Prior_Composite *own;
  FathomPrior      prior;
  PetscInt         size = 0;

  PetscFunctionBegin;
  PetscCall(FathomPriorCreate(comm, composite));
  prior = *composite;
  PetscUseTypeMethod(prior, destroy);
  PetscCall(PetscObjectChangeTypeName((PetscObject)prior, "composite"));
  *prior->ops = (FathomPriorOps){.setup      = FathomPriorSetUp_Composite,
                                 .precision  = FathomPriorPrecision_Composite,
                                 .covariance = FathomPriorCovariance_Composite,
                                 .fluctuate  = FathomPriorFluctuate_Composite,
                                 .diagonal   = FathomPriorDiagonal_Composite,
                                 .expand     = FathomPriorExpand_Composite,
                                 .smooth     = FathomPriorSmooth_Composite,
                                 .linearize  = FathomPriorLinearize_Composite,
                                 .mass       = FathomPriorMass_Composite,
                                 .solvemass  = FathomPriorSolveMass_Composite,
                                 .refresh    = FathomPriorRefresh_Composite,
                                 .view       = FathomPriorView_Composite,
                                 .destroy    = FathomPriorDestroy_Composite};
  PetscCall(PetscNew(&own));
  prior->data = own;
  own->n      = n;
  PetscCall(PetscCalloc1(n, &own->blocks));
  for (Block *b = First(prior); b < End(prior); b++) {
    PetscInt length;

    PetscCall(PetscObjectReference((PetscObject)(b->prior = *priors++)));
    PetscCall(PriorCreateVec(b->prior, &b->x));
    PetscCall(VecDuplicate(b->x, &b->y));
    PetscCall(VecDuplicate(b->x, &b->z));
    PetscCall(VecGetLocalSize(b->x, &length));
    b->start = size;
    size += length;
  }
  PetscCall(VecCreateLike_Internal(comm, type, size, &prior->parts->layout));
  prior->parts->mean.current = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}
