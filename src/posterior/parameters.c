/* FathomLaplace: its parameters. */
#include "src/posterior/laplace.h"

/*@
  FathomLaplaceSetRank - Sets how many eigenpairs to keep

  Logically Collective

  Input Parameters:
+ laplace   - the approximation
. rank      - the most to keep, or `PETSC_DETERMINE` for no limit
- threshold - keep only eigenvalues above this, or 0 for none

  Options Database Keys:
+ -laplace_rank k - the rank
- -laplace_threshold t - the threshold

  Level: beginner

  Notes:
  With neither, which is the default, the solve keeps as much of both ends of the spectrum as `FathomLaplaceSetAccuracy()`
  needs. With either it keeps the largest eigenvalues, and `FathomLaplaceEstimateError()` tells what that costs. A rank above the dimension of the parameter is lowered to it.

  Leaving out the eigenvalue lambda makes the variance in its direction too large by the factor 1 + lambda.

.seealso: `FathomLaplace`, `FathomLaplaceGetRank()`, `FathomLaplaceSetSubspace()`
@*/
PetscErrorCode FathomLaplaceSetRank(FathomLaplace laplace, PetscInt rank, PetscReal threshold)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscValidLogicalCollectiveInt(laplace, rank, 2);
  PetscCheck(rank >= 0 || rank == PETSC_DETERMINE, laplace->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The rank (-laplace_rank) must be at least 0, not %" PetscInt_FMT, rank);
  PetscCheck(threshold == 0 || IsPositive(threshold), laplace->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The threshold (-laplace_threshold) must be finite and at least 0, not %g", (double)threshold);
  laplace->rank      = rank;
  laplace->threshold = threshold;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceGetRank - Gets how many eigenpairs are asked for

  Not Collective

  Input Parameter:
. laplace - the approximation

  Output Parameters:
+ rank      - the most to keep, `PETSC_DETERMINE` if there is no limit, or pass `NULL`
- threshold - the threshold, 0 if there is none, or pass `NULL`

  Level: beginner

.seealso: `FathomLaplace`, `FathomLaplaceSetRank()`, `FathomLaplaceGetEigenpairs()`
@*/
PetscErrorCode FathomLaplaceGetRank(FathomLaplace laplace, PetscInt *rank, PetscReal *threshold)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  if (rank) *rank = laplace->rank;
  if (threshold) *threshold = laplace->threshold;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetCount(FathomLaplace laplace, const char option[], PetscInt value, PetscInt least,
                               PetscInt *count)
{
  PetscFunctionBegin;
  if (value == PETSC_CURRENT) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(value >= least, laplace->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "%s must be at least %" PetscInt_FMT ", not %" PetscInt_FMT, option, least, value);
  *count = value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceSetSubspace - Sets the size and the shape of the subspace in which the eigenpairs are sought

  Logically Collective

  Input Parameters:
+ laplace      - the approximation
. oversampling - the vectors of a pass beyond the rank, by default 20, or `PETSC_CURRENT`
. passes       - the number of passes, by default 2, or `PETSC_CURRENT`
- blockSize    - the vectors of a block, by default 16, or `PETSC_CURRENT`

  Options Database Keys:
+ -laplace_oversampling p - the oversampling
. -laplace_passes s - the passes
- -laplace_block_size b - the block size

  Level: intermediate

  Notes:
  With a rank, a solve applies the Hessian at most passes * (rank + oversampling) times, rounded up to whole blocks. The
  subspace may not exceed 10000 vectors, and twice as many are stored.

  Blocks of rank + oversampling vectors, the largest that are used, give the classical double-pass method. Smaller ones
  are more accurate at the same cost, but should be a multiple of an ensemble's groups, and at least the multiplicity of
  any eigenvalue.

.seealso: `FathomLaplace`, `FathomLaplaceGetSubspace()`, `FathomLaplaceGetResiduals()`
@*/
PetscErrorCode FathomLaplaceSetSubspace(FathomLaplace laplace, PetscInt oversampling, PetscInt passes,
                                        PetscInt blockSize)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscCall(SetCount(laplace, "-laplace_oversampling", oversampling, 0, &laplace->oversampling));
  PetscCall(SetCount(laplace, "-laplace_passes", passes, 1, &laplace->passes));
  PetscCall(SetCount(laplace, "-laplace_block_size", blockSize, 1, &laplace->blockSize));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceGetSubspace - Gets the size and the shape of the subspace in which the eigenpairs are sought

  Not Collective

  Input Parameter:
. laplace - the approximation

  Output Parameters:
+ oversampling - the vectors of a pass beyond the rank, or pass `NULL`
. passes       - the number of passes, or pass `NULL`
- blockSize    - the vectors of a block, or pass `NULL`

  Level: intermediate

.seealso: `FathomLaplace`, `FathomLaplaceSetSubspace()`
@*/
PetscErrorCode FathomLaplaceGetSubspace(FathomLaplace laplace, PetscInt *oversampling, PetscInt *passes,
                                        PetscInt *blockSize)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  if (oversampling) *oversampling = laplace->oversampling;
  if (passes) *passes = laplace->passes;
  if (blockSize) *blockSize = laplace->blockSize;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceSetTolerance - Sets the residuals at which the eigensolver stops before its passes are spent

  Logically Collective

  Input Parameters:
+ laplace - the approximation
- rtol    - the bound on each residual over 1 + |lambda|, by default 3e-3; 0 spends all passes

  Options Database Key:
. -laplace_rtol rtol - the bound

  Level: intermediate

.seealso: `FathomLaplace`, `FathomLaplaceGetTolerance()`, `FathomLaplaceGetResiduals()`, `FathomLaplaceSetSubspace()`
@*/
PetscErrorCode FathomLaplaceSetTolerance(FathomLaplace laplace, PetscReal rtol)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscCheck(rtol >= 0 && rtol < 1, laplace->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The tolerance (-laplace_rtol) must be at least 0 and below 1, not %g", (double)rtol);
  laplace->tolerance = rtol;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceGetTolerance - Gets the residuals at which the eigensolver stops before its passes are spent

  Not Collective

  Input Parameter:
. laplace - the approximation

  Output Parameter:
. rtol - the bound on each residual over 1 + |lambda|

  Level: intermediate

.seealso: `FathomLaplace`, `FathomLaplaceSetTolerance()`
@*/
PetscErrorCode FathomLaplaceGetTolerance(FathomLaplace laplace, PetscReal *rtol)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscAssertPointer(rtol, 2);
  *rtol = laplace->tolerance;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceSetGaussNewton - Chooses between the full Hessian, the default, and its Gauss-Newton approximation

  Logically Collective

  Input Parameters:
+ laplace     - the approximation
- gaussNewton - whether to use the Gauss-Newton Hessian

  Options Database Key:
. -laplace_gauss_newton - use it

  Level: intermediate

  Note:
  The Gauss-Newton Hessian has no negative eigenvalues, even away from a minimum.

.seealso: `FathomLaplace`, `FathomLaplaceGetGaussNewton()`
@*/
PetscErrorCode FathomLaplaceSetGaussNewton(FathomLaplace laplace, PetscBool gaussNewton)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscValidLogicalCollectiveBool(laplace, gaussNewton, 2);
  laplace->gaussNewton = gaussNewton;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceGetGaussNewton - Gets whether the Gauss-Newton Hessian is used

  Not Collective

  Input Parameter:
. laplace - the approximation

  Output Parameter:
. gaussNewton - whether to use the Gauss-Newton Hessian

  Level: intermediate

.seealso: `FathomLaplace`, `FathomLaplaceSetGaussNewton()`
@*/
PetscErrorCode FathomLaplaceGetGaussNewton(FathomLaplace laplace, PetscBool *gaussNewton)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscAssertPointer(gaussNewton, 2);
  *gaussNewton = laplace->gaussNewton;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceSetSeed - Sets the seed of the eigensolver's starting vectors

  Logically Collective

  Input Parameters:
+ laplace - the approximation
- seed    - the seed, by default 0

  Options Database Key:
. -laplace_seed s - the seed

  Level: intermediate

  Note:
  They are independent of the samples, even of those with the same seed.

.seealso: `FathomLaplace`, `FathomLaplaceGetSeed()`
@*/
PetscErrorCode FathomLaplaceSetSeed(FathomLaplace laplace, PetscInt64 seed)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  laplace->seed = seed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceGetSeed - Gets the seed of the eigensolver's starting vectors

  Not Collective

  Input Parameter:
. laplace - the approximation

  Output Parameter:
. seed - the seed, by default 0

  Level: intermediate

.seealso: `FathomLaplace`, `FathomLaplaceSetSeed()`
@*/
PetscErrorCode FathomLaplaceGetSeed(FathomLaplace laplace, PetscInt64 *seed)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscAssertPointer(seed, 2);
  *seed = laplace->seed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceSetMonitor - Has the eigensolver and the sampler print their progress

  Logically Collective

  Input Parameters:
+ laplace - the approximation
- monitor - whether to print a line at each tenth of the work

  Options Database Key:
. -laplace_monitor - print it

  Level: intermediate

  Note:
  The variance estimator belongs to the prior: see `-prior_estimator_monitor`.

.seealso: `FathomLaplace`, `FathomLaplaceGetMonitor()`
@*/
PetscErrorCode FathomLaplaceSetMonitor(FathomLaplace laplace, PetscBool monitor)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscValidLogicalCollectiveBool(laplace, monitor, 2);
  laplace->monitor = monitor;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceGetMonitor - Gets whether the progress is printed

  Not Collective

  Input Parameter:
. laplace - the approximation

  Output Parameter:
. monitor - whether to print a line at each tenth of the work

  Level: intermediate

.seealso: `FathomLaplace`, `FathomLaplaceSetMonitor()`
@*/
PetscErrorCode FathomLaplaceGetMonitor(FathomLaplace laplace, PetscBool *monitor)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscAssertPointer(monitor, 2);
  *monitor = laplace->monitor;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceSetGuess - Gives the eigensolver a guess of the posterior's covariance, from which it starts

  Logically Collective

  Input Parameters:
+ laplace    - the approximation
- covariance - a matrix with `MatMult()` that is near the inverse of the cost's Hessian, or `NULL` for none

  Level: advanced

  Note:
  The starting vectors then lie mostly where the guess is below the prior's covariance. A `FathomStudy` gives the
  `KSPROCGApplyPreconditioner()` of its optimizer.

.seealso: `FathomLaplace`, `FathomLaplaceGetGuess()`
@*/
PetscErrorCode FathomLaplaceSetGuess(FathomLaplace laplace, Mat covariance)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  if (covariance) PetscValidHeaderSpecific(covariance, MAT_CLASSID, 2);
  PetscCall(PetscObjectReference((PetscObject)covariance));
  PetscCall(MatDestroy(&laplace->guess));
  laplace->guess = covariance;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceGetGuess - Gets what `FathomLaplaceSetGuess()` sets

  Not Collective

  Input Parameter:
. laplace - the approximation

  Output Parameter:
. covariance - the matrix, or `NULL`

  Level: advanced

.seealso: `FathomLaplace`, `FathomLaplaceSetGuess()`
@*/
PetscErrorCode FathomLaplaceGetGuess(FathomLaplace laplace, Mat *covariance)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscAssertPointer(covariance, 2);
  *covariance = laplace->guess;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceSetFactor - Says whether a sparse factorization of the Hessian may take the place of the low rank

  Logically Collective

  Input Parameters:
+ laplace - the approximation
- factor  - `PETSC_BOOL3_FALSE` for never, `PETSC_BOOL3_TRUE` for whenever it can be had, and by default `PETSC_BOOL3_UNKNOWN`,
            for when it is cheaper

  Options Database Key:
. -laplace_factor (true|false|auto) - the choice

  Level: intermediate

  Note:
  It is cheaper where the data inform thousands of directions. A rank, a threshold and `FathomLaplaceSetExact()` rule it out.

.seealso: `FathomLaplace`, `FathomLaplaceIsFactored()`
@*/
PetscErrorCode FathomLaplaceSetFactor(FathomLaplace laplace, PetscBool3 factor)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscValidLogicalCollectiveEnum(laplace, factor, 2);
  laplace->factor = factor;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceIsFactored - Tells whether the last `FathomLaplaceSolve()` has factored the Hessian

  Not Collective

  Input Parameter:
. laplace - the approximation

  Output Parameter:
. factored - whether it has

  Level: intermediate

  Note:
  All results are then those of the whole spectrum, but `FathomLaplaceGetEigenpairs()` has only its leading pairs.

.seealso: `FathomLaplace`, `FathomLaplaceSetFactor()`
@*/
PetscErrorCode FathomLaplaceIsFactored(FathomLaplace laplace, PetscBool *factored)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscAssertPointer(factored, 2);
  *factored = (PetscBool)(laplace->factored.saddle != NULL);
  PetscFunctionReturn(PETSC_SUCCESS);
}
