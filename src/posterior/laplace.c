/* FathomLaplace: its parts and its life cycle. */
#include "src/posterior/laplace.h"
#include "src/linalg/bundle.h"

PetscClassId FATHOM_LAPLACE_CLASSID;

/*@
  FathomLaplaceCreate - Creates a `FathomLaplace`

  Collective

  Input Parameter:
. comm - the communicator of the model; in an ensemble, that of the group

  Output Parameter:
. laplace - the approximation, which needs `FathomLaplaceSetModel()`

  Level: beginner

.seealso: `FathomLaplace`, `FathomLaplaceSolve()`, `FathomLaplaceDestroy()`
@*/
PetscErrorCode FathomLaplaceCreate(MPI_Comm comm, FathomLaplace *laplace)
{
  PetscFunctionBegin;
  PetscAssertPointer(laplace, 2);
  PetscCall(ClassRegister("Fathom Laplace", &FATHOM_LAPLACE_CLASSID));
  PetscCall(PetscHeaderCreate(*laplace, FATHOM_LAPLACE_CLASSID, "FathomLaplace", "Laplace approximation", "Fathom",
                              comm, FathomLaplaceDestroy, FathomLaplaceView));
  (*laplace)->rank         = PETSC_DETERMINE;
  (*laplace)->oversampling = 20;
  (*laplace)->passes       = 2;
  (*laplace)->blockSize    = FATHOM_BUNDLE;
  (*laplace)->tolerance    = 3e-3;
  (*laplace)->accuracy     = 0.02;
  (*laplace)->enabled      = PETSC_BOOL3_UNKNOWN;
  (*laplace)->factor       = PETSC_BOOL3_UNKNOWN;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceSetModel - Sets the inverse problem, and forgets any eigenpairs

  Collective

  Input Parameters:
+ laplace - the approximation
- model   - the model

  Level: beginner

.seealso: `FathomLaplace`
@*/
PetscErrorCode FathomLaplaceSetModel(FathomLaplace laplace, FathomModel model)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscValidHeader(model, 2);
  PetscCheckSameComm(laplace, 1, model, 2);
  PetscCall(LaplaceReset(laplace));
  PetscCall(PetscObjectReference((PetscObject)model));
  PetscCall(FathomModelDestroy(&laplace->model));
  laplace->model = model;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceSetEnsemble - Divides the solves among groups of ranks, and forgets any eigenpairs

  Collective

  Input Parameters:
+ laplace  - the approximation
- ensemble - the ensemble on whose group's communicator the model lives, or `NULL` for none

  Level: intermediate

  Note:
  Every group then makes the same calls, and gets all results.

.seealso: `FathomLaplace`, `FathomEnsemble`
@*/
PetscErrorCode FathomLaplaceSetEnsemble(FathomLaplace laplace, FathomEnsemble ensemble)
{
  MPI_Comm comm;
  int      match;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  if (ensemble) {
    PetscCall(FathomEnsembleGetComm(ensemble, &comm));
    PetscCallMPI(MPI_Comm_compare(comm, laplace->hdr.comm, &match));
    PetscCheck(match == MPI_IDENT || match == MPI_CONGRUENT, laplace->hdr.comm, PETSC_ERR_ARG_NOTSAMECOMM,
               "The problem must be built on the communicator of FathomEnsembleGetComm()");
  }
  PetscCall(LaplaceReset(laplace));
  PetscCall(PetscObjectReference((PetscObject)ensemble));
  PetscCall(FathomEnsembleDestroy(&laplace->ensemble));
  laplace->ensemble = ensemble;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceSetFromOptions - Configures an approximation from the options database

  Collective

  Input Parameter:
. laplace - the approximation

  Options Database Keys:
+ -laplace - see `FathomLaplaceSetEnabled()`
. -laplace_accuracy a - see `FathomLaplaceSetAccuracy()`
. -laplace_rank k - see `FathomLaplaceSetRank()`
. -laplace_threshold t - see `FathomLaplaceSetRank()`
. -laplace_exact - see `FathomLaplaceSetExact()`
. -laplace_factor - see `FathomLaplaceSetFactor()`
. -laplace_oversampling p - see `FathomLaplaceSetSubspace()`
. -laplace_passes s - see `FathomLaplaceSetSubspace()`
. -laplace_block_size b - see `FathomLaplaceSetSubspace()`
. -laplace_rtol rtol - see `FathomLaplaceSetTolerance()`
. -laplace_gauss_newton - see `FathomLaplaceSetGaussNewton()`
. -laplace_seed s - see `FathomLaplaceSetSeed()`
- -laplace_monitor - see `FathomLaplaceSetMonitor()`

  Level: beginner

.seealso: `FathomLaplace`
@*/
PetscErrorCode FathomLaplaceSetFromOptions(FathomLaplace laplace)
{
  PetscInt  rank, oversampling, passes, blockSize, given = 0;
  PetscReal threshold, rtol, accuracy;
  PetscBool set = PETSC_FALSE, implied[3] = {PETSC_FALSE}, enabled;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscCall(FathomLaplaceGetRank(laplace, &rank, &threshold));
  PetscCall(FathomLaplaceGetSubspace(laplace, &oversampling, &passes, &blockSize));
  PetscCall(FathomLaplaceGetTolerance(laplace, &rtol));
  PetscCall(FathomLaplaceGetEnabled(laplace, &enabled));
  PetscObjectOptionsBegin((PetscObject)laplace);
  PetscCall(PetscOptionsBool("-laplace", "Have a study compute the approximation", "FathomLaplaceSetEnabled", enabled,
                             &enabled, &set));
  if (set) PetscCall(FathomLaplaceSetEnabled(laplace, enabled));
  PetscCall(PetscOptionsReal("-laplace_accuracy", "Relative error of the standard deviations",
                             "FathomLaplaceSetAccuracy", laplace->accuracy, &accuracy, &implied[0]));
  if (implied[0]) PetscCall(FathomLaplaceSetAccuracy(laplace, accuracy));
  PetscCall(PetscOptionsBoundedInt("-laplace_rank", "Eigenpairs to keep, at most", "FathomLaplaceSetRank",
                                   PetscMax(rank, 0), &given, &set, 0));
  if (set) rank = given;
  PetscCall(PetscOptionsReal("-laplace_threshold", "Keep the eigenvalues above this", "FathomLaplaceSetRank", threshold,
                             &threshold, &implied[1]));
  PetscCall(PetscOptionsBool("-laplace_exact", "Compute all eigenpairs, from dense matrices", "FathomLaplaceSetExact",
                             laplace->exact, &laplace->exact, NULL));
  PetscCall(PetscOptionsBool3("-laplace_factor", "Factor the Hessian in place of a low rank", "FathomLaplaceSetFactor",
                              laplace->factor, &laplace->factor, NULL));
  PetscCall(PetscOptionsInt("-laplace_oversampling", "Vectors of a pass beyond the rank", "FathomLaplaceSetSubspace",
                            oversampling, &oversampling, NULL));
  PetscCall(PetscOptionsInt("-laplace_passes", "Hessian applications for each such vector", "FathomLaplaceSetSubspace",
                            passes, &passes, NULL));
  PetscCall(PetscOptionsInt("-laplace_block_size", "Hessian applications that are independent of each other",
                            "FathomLaplaceSetSubspace", blockSize, &blockSize, NULL));
  PetscCall(
    PetscOptionsReal("-laplace_rtol", "Stop early at these residuals", "FathomLaplaceSetTolerance", rtol, &rtol, NULL));
  PetscCall(PetscOptionsBool("-laplace_gauss_newton", "Use the Gauss-Newton Hessian", "FathomLaplaceSetGaussNewton",
                             laplace->gaussNewton, &laplace->gaussNewton, &implied[2]));
  PetscCall(PetscOptionsInt("-laplace_seed", "Seed of the starting vectors", "FathomLaplaceSetSeed",
                            (PetscInt)laplace->seed, &given, &set));
  if (set) laplace->seed = given;
  PetscCall(PetscOptionsBool("-laplace_monitor", "Print the progress", "FathomLaplaceSetMonitor", laplace->monitor,
                             &laplace->monitor, NULL));
  PetscOptionsEnd();
  /* These options describe a result, so whoever gives one expects it. */
  if (laplace->enabled == PETSC_BOOL3_UNKNOWN && (implied[0] || implied[1] || (implied[2] && laplace->gaussNewton)))
    PetscCall(FathomLaplaceSetEnabled(laplace, PETSC_TRUE));
  PetscCall(FathomLaplaceSetRank(laplace, rank, threshold));
  PetscCall(FathomLaplaceSetTolerance(laplace, rtol));
  PetscCall(FathomLaplaceSetSubspace(laplace, oversampling, passes, blockSize));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewResult(FathomLaplace laplace, PetscViewer viewer)
{
  const PetscReal  *residuals;
  PetscViewerFormat format;

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "%s after %" PetscInt_FMT " Hessian applications\n",
                                   FathomLaplaceReasons[laplace->reason], laplace->nApplications));
  if (laplace->factored.saddle) PetscCall(PetscViewerASCIIPrintf(viewer, "the Hessian is factored\n"));
  if (laplace->reason <= 0 || !laplace->n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(viewer, "%" PetscInt_FMT " eigenvalues, from %g to %g\n", laplace->n,
                                   (double)laplace->values[0], (double)laplace->values[laplace->n - 1]));
  if (!PetscIsInfOrNanReal(laplace->error))
    PetscCall(
      PetscViewerASCIIPrintf(viewer, "standard deviations off by up to %+.2g%%\n", 100 * (double)laplace->error));
  PetscCall(FathomLaplaceGetResiduals(laplace, &residuals));
  PetscCall(PetscViewerGetFormat(viewer, &format));
  if (!residuals || format != PETSC_VIEWER_ASCII_INFO_DETAIL) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt k = 0; k < laplace->n; k++)
    PetscCall(PetscViewerASCIIPrintf(viewer, "%5" PetscInt_FMT " %17.10e, residual %.1e\n", k + 1,
                                     (double)laplace->values[k], (double)residuals[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceView - Prints an approximation's settings and result

  Collective

  Input Parameters:
+ laplace - the approximation
- viewer  - an ASCII viewer, or `NULL` for standard output

  Level: beginner

  Note:
  The format `PETSC_VIEWER_ASCII_INFO_DETAIL` lists the eigenvalues with their residuals.

.seealso: `FathomLaplace`
@*/
PetscErrorCode FathomLaplaceView(FathomLaplace laplace, PetscViewer viewer)
{
  PetscBool ascii;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(laplace, FATHOM_LAPLACE_CLASSID, 1);
  PetscCall(ViewBegin((PetscObject)laplace, &viewer, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPushTab(viewer));
  if (laplace->exact)
    PetscCall(PetscViewerASCIIPrintf(viewer, "exact: all eigenpairs, whatever the rank and the subspace\n"));
  PetscCall(PetscViewerASCIIPrintf(viewer, "accuracy %g%s\n", (double)laplace->accuracy,
                                   LaplaceChoosesRank(laplace) ? ", which chooses the rank" : ""));
  if (laplace->rank != PETSC_DETERMINE)
    PetscCall(PetscViewerASCIIPrintf(viewer, "rank at most %" PetscInt_FMT "\n", laplace->rank));
  if (laplace->threshold > 0)
    PetscCall(PetscViewerASCIIPrintf(viewer, "eigenvalues above %g\n", (double)laplace->threshold));
  PetscCall(PetscViewerASCIIPrintf(
    viewer, "%s Hessian; oversampling %" PetscInt_FMT ", %" PetscInt_FMT " passes, blocks of %" PetscInt_FMT "\n",
    laplace->gaussNewton ? "Gauss-Newton" : "full", laplace->oversampling, laplace->passes, laplace->blockSize));
  PetscCall(PetscViewerASCIIPrintf(viewer, "tolerance %g; seed %" PetscInt64_FMT "; monitor %s\n",
                                   (double)laplace->tolerance, laplace->seed, laplace->monitor ? "on" : "off"));
  if (laplace->guess) PetscCall(PetscViewerASCIIPrintf(viewer, "starts from a guess of the covariance\n"));
  PetscCall(ViewResult(laplace, viewer));
  if (laplace->ensemble) PetscCall(FathomEnsembleView(laplace->ensemble, viewer));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomLaplaceDestroy - Destroys an approximation

  Collective

  Input Parameter:
. laplace - the approximation

  Level: beginner

.seealso: `FathomLaplace`, `FathomLaplaceCreate()`
@*/
PetscErrorCode FathomLaplaceDestroy(FathomLaplace *laplace)
{
  FathomEnsemble ensemble; /* goes last, as it owns the communicator */

  PetscFunctionBegin;
  if (Dereference(laplace)) PetscFunctionReturn(PETSC_SUCCESS);
  ensemble = (*laplace)->ensemble;
  PetscCall(LaplaceReset(*laplace));
  PetscCall(MatDestroy(&(*laplace)->guess));
  PetscCall(MatDestroy(&(*laplace)->functionals));
  PetscCall(FathomModelDestroy(&(*laplace)->model));
  PetscCall(PetscHeaderDestroy(laplace));
  PetscCall(FathomEnsembleDestroy(&ensemble));
  PetscFunctionReturn(PETSC_SUCCESS);
}
