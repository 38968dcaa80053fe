/* The misfit of Gaussian noise with a dense correlation matrix. */
#include "src/covariance/covariance.h"
#include "src/inverse/misfit/misfitimpl.h"

typedef struct {
  FathomCovariance correlation;
  PetscReal        length;
  Mat              W; /* the inverse of that matrix */
  Vec              work;
} Misfit_Correlated;

static const char name[] = "noise's correlation";

/* The data are in the order of the ranks' shares of the points. */
static PetscErrorCode GatherPoints(FathomMisfit misfit, FathomSites *sites)
{
  const MPI_Comm            comm   = misfit->hdr.comm;
  const FathomObservations *points = &misfit->points;
  const PetscInt            dim    = misfit->dim;
  PetscInt                  end, N;

  PetscFunctionBegin;
  PetscCheck(dim, comm, PETSC_ERR_SUP, "Data that are not values at points need their correlation as a matrix");
  PetscCheck(!misfit->pde || !PDEIsTransient(misfit->pde), comm, PETSC_ERR_SUP,
             "A kernel knows distances alone, so data in time need their correlation as a matrix");
  PetscCall(VecGetSize(misfit->measured, &N));
  PetscCallMPI(MPI_Scan(&points->n, &end, 1, MPIU_INT, MPI_SUM, comm));
  sites->dim = dim;
  PetscCall(PetscCalloc2((size_t)N * dim, &sites->x, N, &sites->components));
  PetscCall(PetscArraycpy(sites->x + (size_t)(end - points->n) * dim, points->x, (size_t)points->n * dim));
  if (points->components) PetscCall(PetscArraycpy(sites->components + end - points->n, points->components, points->n));
  /* The noise of one source is independent of another's, as that of one component is. */
  for (PetscInt i = 0; i < points->n; i++)
    sites->components[end - points->n + i] =
      sites->components[end - points->n + i] * FATHOM_MAX_SOURCES + RowSource(points, i);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sites->x, N * dim, MPIU_REAL, MPIU_SUM, comm));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sites->components, N, MPIU_INT, MPI_SUM, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckLength(FathomMisfit misfit, const FathomCovariance *correlation, PetscReal length)
{
  PetscFunctionBegin;
  PetscCheck(correlation->matrix || correlation->function || IsPositive(length), misfit->hdr.comm,
             PETSC_ERR_ARG_OUTOFRANGE,
             "A kernel for the noise needs a positive, finite correlation length (-%scorrelation_length), not %g",
             misfit->hdr.prefix ? misfit->hdr.prefix : "", (double)length);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMisfitSetUp_Correlated(FathomMisfit misfit)
{
  Misfit_Correlated *own   = misfit->data;
  FathomSites        sites = {.variances = &(PetscReal){1}, .lengths = &own->length, .uniform = PETSC_TRUE};
  Mat                C;

  PetscFunctionBegin;
  if (own->W) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckLength(misfit, &own->correlation, own->length));
  if (!own->correlation.matrix) PetscCall(GatherPoints(misfit, &sites));
  PetscCall(CovarianceAssemble(&own->correlation, &sites, misfit->measured, name, &C));
  PetscCall(PetscFree2(sites.x, sites.components));
  PetscCall(PrecisionCreate((PetscObject)misfit, C, misfit->measured, name, &own->W));
  PetscCall(MatDestroy(&C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMisfitEvaluate_Correlated(FathomMisfit misfit, Vec z, PetscReal *cost)
{
  Misfit_Correlated *own = misfit->data;

  return MisfitWeigh(own->W, &own->work, z, cost);
}

static PetscErrorCode FathomMisfitCorrelate_Correlated(FathomMisfit misfit, Vec noise)
{
  return PrecisionCorrelate(((Misfit_Correlated *)misfit->data)->W, noise, NULL);
}

static PetscErrorCode FathomMisfitNormalize_Correlated(FathomMisfit misfit, PetscReal *logarithm)
{
  PetscReal determinant;

  PetscFunctionBegin;
  PetscCall(FathomMisfitNormalize_Gaussian(misfit, logarithm));
  PetscCall(PrecisionGetLogDeterminant(((Misfit_Correlated *)misfit->data)->W, &determinant));
  *logarithm += determinant / 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMisfitCoarsen_Correlated(FathomMisfit misfit, FathomMisfit coarse)
{
  return PetscObjectReference(
    (PetscObject)(((Misfit_Correlated *)coarse->data)->W = ((Misfit_Correlated *)misfit->data)->W));
}

static PetscErrorCode FathomMisfitView_Correlated(FathomMisfit misfit, PetscViewer viewer)
{
  const Misfit_Correlated *own = misfit->data;

  PetscFunctionBegin;
  PetscCall(CovarianceView(&own->correlation, viewer));
  if (!own->correlation.matrix && !own->correlation.function)
    PetscCall(PetscViewerASCIIPrintf(viewer, "correlation length %g\n", (double)own->length));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMisfitReset_Correlated(FathomMisfit misfit)
{
  Misfit_Correlated *own = misfit->data;

  PetscFunctionBegin;
  PetscCall(MatDestroy(&own->W));
  PetscCall(VecDestroy(&own->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMisfitDestroy_Correlated(FathomMisfit misfit)
{
  PetscFunctionBegin;
  PetscCall(FathomMisfitReset_Correlated(misfit));
  PetscCall(MatDestroy(&((Misfit_Correlated *)misfit->data)->correlation.matrix));
  PetscCall(PetscFree(misfit->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomMisfitCreate_Correlated(FathomMisfit misfit)
{
  *misfit->ops = (FathomMisfitOps){.setup     = FathomMisfitSetUp_Correlated,
                                   .reset     = FathomMisfitReset_Correlated,
                                   .evaluate  = FathomMisfitEvaluate_Correlated,
                                   .normalize = FathomMisfitNormalize_Correlated,
                                   .correlate = FathomMisfitCorrelate_Correlated,
                                   .coarsen   = FathomMisfitCoarsen_Correlated,
                                   .view      = FathomMisfitView_Correlated,
                                   .destroy   = FathomMisfitDestroy_Correlated};
  return PetscCalloc(sizeof(Misfit_Correlated), &misfit->data);
}

/* NULL for a misfit of another type. */
static Misfit_Correlated *GetOwn(FathomMisfit misfit)
{
  return misfit->ops->destroy == FathomMisfitDestroy_Correlated ? misfit->data : NULL;
}

PetscErrorCode MisfitReadCorrelation(FathomMisfit misfit, PetscOptionItems PetscOptionsObject)
{
  Misfit_Correlated now = GetOwn(misfit) ? *GetOwn(misfit) : (Misfit_Correlated){0};
  PetscBool         given[2];

  PetscFunctionBegin;
  PetscCall(CovarianceReadOptions(PetscOptionsObject, "FathomMisfitSetCorrelation", &now.correlation, &given[0]));
  PetscCall(PetscOptionsReal("-correlation_length", "Distance over which the noise is correlated; 0 for none",
                             "FathomMisfitSetCorrelation", now.length, &now.length, &given[1]));
  if (given[0] || given[1])
    PetscCall(FathomMisfitSetCorrelation(misfit, given[1] && now.length == 0 ? NULL : &now.correlation, now.length));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomMisfitSetCorrelation - Makes the noise of a misfit's observations correlated

  Collective

  Input Parameters:
+ misfit      - the misfit
. correlation - a kernel, a function, or a matrix with the rows of the data; it is copied. `NULL` for independent noise
- length      - the correlation length of a kernel; else it is not used

  Options Database Keys:
+ -obs_correlation_length length                       - the length, or 0 for independent noise
. -obs_kernel (exponential|matern32|matern52|gaussian) - the kernel
- -obs_nugget share                                    - the nugget

  Level: intermediate

  Notes:
  The covariance of the noise is D C D, where D holds the sigmas and C is given here. So with a sigma of 1, a function or
  a matrix is the covariance itself. The setting outlasts a change of the data.

  C is factored by `MATSOLVERCYCLIC`, whose options have the misfit's prefix.

.seealso: `FathomMisfit`, `FathomCovariance`, `FathomMisfitSetNoise()`,
          `FathomMisfitCorrelateNoise()`
@*/
PetscErrorCode FathomMisfitSetCorrelation(FathomMisfit misfit, const FathomCovariance *correlation, PetscReal length)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  if (!correlation) {
    if (GetOwn(misfit)) PetscCall(FathomMisfitSetType(misfit, FATHOMMISFITGAUSSIAN));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(CheckLength(misfit, correlation, length));
  PetscCall(MisfitImplyType(misfit, FATHOMMISFITCORRELATED));
  PetscCall(CovarianceCopy(misfit->hdr.comm, correlation, &GetOwn(misfit)->correlation));
  GetOwn(misfit)->length = length;
  PetscCall(FathomMisfitReset_Correlated(misfit));
  PetscCall(PetscObjectStateIncrease((PetscObject)misfit));
  PetscFunctionReturn(PETSC_SUCCESS);
}
