/* FathomMisfit: correlated noise. The weight W is then the inverse of the correlation matrix. */
#include "src/inverse/misfit.h"

static const char name[] = "noise's correlation";

/* The data are in the order of the ranks' shares of the points. */
static PetscErrorCode GatherPoints(FathomMisfit misfit, FathomSites *sites)
{
  const MPI_Comm            comm   = PetscObjectComm((PetscObject)misfit);
  const FathomObservations *points = &misfit->points;
  const PetscInt            dim    = misfit->dim;
  PetscInt                  end, N;

  PetscFunctionBegin;
  PetscCheck(dim, comm, PETSC_ERR_SUP, "Data that are not values at points need their correlation as a matrix");
  PetscCall(VecGetSize(misfit->data, &N));
  PetscCallMPI(MPI_Scan(&points->n, &end, 1, MPIU_INT, MPI_SUM, comm));
  sites->dim = dim;
  PetscCall(PetscCalloc2((size_t)N * dim, &sites->x, N, &sites->components));
  PetscCall(PetscArraycpy(sites->x + (size_t)(end - points->n) * dim, points->x, (size_t)points->n * dim));
  if (points->components) PetscCall(PetscArraycpy(sites->components + end - points->n, points->components, points->n));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sites->x, N * dim, MPIU_REAL, MPIU_SUM, comm));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sites->components, N, MPIU_INT, MPI_SUM, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomMisfitSetUpCorrelation(FathomMisfit misfit)
{
  FathomSites sites = {.variances = &(PetscReal){1}, .lengths = &misfit->length, .uniform = PETSC_TRUE};
  Mat         C;

  PetscFunctionBegin;
  if (!misfit->correlated) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(misfit->B, PetscObjectComm((PetscObject)misfit), PETSC_ERR_SUP,
             "The noise of a field in the L2 norm cannot be correlated");
  if (misfit->W) PetscFunctionReturn(PETSC_SUCCESS);
  if (!misfit->correlation.matrix) PetscCall(GatherPoints(misfit, &sites));
  PetscCall(FathomCovarianceAssemble(&misfit->correlation, &sites, misfit->data, name, &C));
  PetscCall(PetscFree2(sites.x, sites.components));
  PetscCall(FathomPrecisionCreate((PetscObject)misfit, C, misfit->data, name, &misfit->W));
  PetscCall(MatDestroy(&C));
  if (!misfit->weighted) PetscCall(VecDuplicate(misfit->data, &misfit->weighted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomMisfitReadCorrelation(FathomMisfit misfit, PetscOptionItems PetscOptionsObject)
{
  FathomCovariance correlation = misfit->correlation;
  PetscReal        length      = misfit->length;
  PetscBool        given[2];

  PetscFunctionBegin;
  PetscCall(FathomCovarianceReadOptions(PetscOptionsObject, "FathomMisfitSetCorrelation", &correlation, &given[0]));
  PetscCall(PetscOptionsReal("-correlation_length", "Distance over which the noise is correlated; 0 for none",
                             "FathomMisfitSetCorrelation", length, &length, &given[1]));
  if (given[0] || given[1])
    PetscCall(FathomMisfitSetCorrelation(misfit, given[1] && length == 0 ? NULL : &correlation, length));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomMisfitViewCorrelation(FathomMisfit misfit, PetscViewer viewer)
{
  PetscFunctionBegin;
  if (!misfit->correlated) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscCall(FathomCovarianceView(&misfit->correlation, viewer));
  if (!misfit->correlation.matrix && !misfit->correlation.function)
    PetscCall(PetscViewerASCIIPrintf(viewer, "correlation length %g\n", (double)misfit->length));
  PetscCall(PetscViewerASCIIPopTab(viewer));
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

.seealso: `FathomMisfit`, `FathomCovariance`, `FathomMisfitGetCorrelation()`, `FathomMisfitSetNoise()`,
          `FathomMisfitCorrelateNoise()`
@*/
PetscErrorCode FathomMisfitSetCorrelation(FathomMisfit misfit, const FathomCovariance *correlation, PetscReal length)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscCheck(!correlation || correlation->matrix || correlation->function || FathomIsPositive(length),
             PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_OUTOFRANGE,
             "A kernel for the noise needs a positive, finite correlation length (-%scorrelation_length), not %g",
             misfit->hdr.prefix ? misfit->hdr.prefix : "", (double)length);
  PetscCall(FathomCovarianceCopy(PetscObjectComm((PetscObject)misfit), correlation, &misfit->correlation));
  misfit->correlated = correlation != NULL;
  misfit->length     = length;
  if (misfit->B) PetscCall(MatDestroy(&misfit->W));
  PetscCall(PetscObjectStateIncrease((PetscObject)misfit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomMisfitGetCorrelation - Gets what `FathomMisfitSetCorrelation()` sets

  Not Collective

  Input Parameter:
. misfit - the misfit

  Output Parameters:
+ correlation - the misfit's own description, or `NULL` if the noise is independent; or pass `NULL`
- length      - the correlation length, or pass `NULL`

  Level: intermediate

.seealso: `FathomMisfit`, `FathomMisfitSetCorrelation()`
@*/
PetscErrorCode FathomMisfitGetCorrelation(FathomMisfit misfit, const FathomCovariance **correlation, PetscReal *length)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  if (correlation) *correlation = misfit->correlated ? &misfit->correlation : NULL;
  if (length) *length = misfit->length;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitCorrelateNoise - Gives independent standard normal numbers the correlation of a misfit's noise

  Collective

  Input Parameter:
. misfit - the misfit

  Input/Output Parameter:
. noise - a vector like the data, which is multiplied by the symmetric square root of the correlation, if there is one

  Level: advanced

  Note:
  Multiplied by the sigmas, the result is the noise of synthetic data.

.seealso: `FathomMisfit`, `FathomMisfitSetCorrelation()`, `FathomRandomFillVec()`
@*/
PetscErrorCode FathomMisfitCorrelateNoise(FathomMisfit misfit, Vec noise)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscValidHeaderSpecific(noise, VEC_CLASSID, 2);
  if (!misfit->correlated) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomMisfitSetUp(misfit));
  PetscCall(FathomVecCheckLike(noise, "The noise", misfit->data, "the data"));
  PetscCall(FathomPrecisionCorrelate(misfit->W, noise, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
