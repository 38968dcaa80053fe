/* FathomMisfit */
#include "src/inverse/inverse.h"

static PetscClassId FATHOM_MISFIT_CLASSID;

struct _p_FathomMisfit {
  PETSCHEADER(int);
  FathomPDE pde;
  PetscReal noise; /* 0 until it is set */
  Mat       B;     /* the state at the points is B u + offsets */
  Vec       offsets, data, work;
  Vec       sigmas; /* NULL if all points have the one noise */
};

/*@
  FathomMisfitCreate - Creates a `FathomMisfit`, with the options prefix "obs_"

  Collective

  Input Parameter:
. comm - the communicator of the mesh

  Output Parameter:
. misfit - the misfit, which needs `FathomMisfitSetPDE()` and then observations

  Level: beginner

.seealso: `FathomMisfit`, `FathomMisfitSetFromOptions()`, `FathomMisfitSetObservations()`, `FathomMisfitDestroy()`
@*/
PetscErrorCode FathomMisfitCreate(MPI_Comm comm, FathomMisfit *misfit)
{
  PetscFunctionBegin;
  PetscAssertPointer(misfit, 2);
  PetscCall(FathomClassRegister("Fathom Misfit", &FATHOM_MISFIT_CLASSID));
  PetscCall(PetscHeaderCreate(*misfit, FATHOM_MISFIT_CLASSID, "FathomMisfit", "Misfit of observations", "Fathom", comm,
                              FathomMisfitDestroy, FathomMisfitView));
  PetscCall(FathomMisfitSetOptionsPrefix(*misfit, "obs_"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DropObservations(FathomMisfit misfit)
{
  PetscFunctionBegin;
  PetscCall(MatDestroy(&misfit->B));
  PetscCall(VecDestroy(&misfit->offsets));
  PetscCall(VecDestroy(&misfit->data));
  PetscCall(VecDestroy(&misfit->work));
  PetscCall(VecDestroy(&misfit->sigmas));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitSetPDE - Sets the PDE whose state is observed

  Collective

  Input Parameters:
+ misfit - the misfit, which has no observations yet
- pde    - the PDE

  Level: beginner

.seealso: `FathomMisfit`, `FathomMisfitSetObservations()`
@*/
PetscErrorCode FathomMisfitSetPDE(FathomMisfit misfit, FathomPDE pde)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscValidHeader(pde, 2);
  PetscCheck(!misfit->B, PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_WRONGSTATE,
             "Set the PDE before the observations");
  PetscCall(PetscObjectReference((PetscObject)pde));
  PetscCall(FathomPDEDestroy(&misfit->pde));
  misfit->pde = pde;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetForm(FathomMisfit misfit, FathomForm *form, DM *state)
{
  PetscFunctionBegin;
  *form  = NULL;
  *state = NULL;
  if (misfit->pde) PetscCall(FathomPDEGetForm(misfit->pde, form));
  if (*form) PetscCall(FathomFormGetDMs(*form, state, NULL));
  PetscCheck(*state, PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_WRONGSTATE,
             "Call FathomMisfitSetPDE() first, with a PDE whose form has its DMs");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitSetObservations - Sets the points and the data, in place of any before

  Collective

  Input Parameters:
+ misfit       - the misfit
- observations - this rank's share of them, which may be all or none; they are copied

  Options Database Key:
. -obs_file path - reads them with `FathomObservationsLoad()`

  Level: beginner

.seealso: `FathomMisfit`, `FathomObservations`, `FathomMisfitSetNoise()`
@*/
PetscErrorCode FathomMisfitSetObservations(FathomMisfit misfit, const FathomObservations *observations)
{
  FathomForm form;
  DM         state;
  Vec        boundary, offsets;
  Mat        B;
  char       fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscAssertPointer(observations, 2);
  for (PetscInt i = 0; i < observations->n && !fault[0]; i++) {
    if (PetscIsInfOrNanReal(observations->values[i]))
      PetscCall(PetscSNPrintf(fault, sizeof(fault), "The value of observation %" PetscInt_FMT " is not finite", i));
    else if (observations->hasSigmas && !FathomIsPositive(observations->sigmas[i]))
      PetscCall(PetscSNPrintf(fault, sizeof(fault),
                              "The sigma of observation %" PetscInt_FMT " must be positive, not %g", i,
                              (double)observations->sigmas[i]));
  }
  PetscCall(FathomCheckAllRanks(PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_OUTOFRANGE, fault));
  PetscCall(GetForm(misfit, &form, &state));
  PetscCall(FathomFormGetBoundaryValues(form, &boundary));
  PetscCall(FathomPointsCreateInterpolation(state, observations->n, observations->x, observations->components, boundary,
                                            &B, &offsets));
  PetscCall(PetscObjectStateIncrease((PetscObject)misfit));
  if (misfit->data) ((PetscObject)misfit)->state += ((PetscObject)misfit->data)->state; /* the version must not fall */
  PetscCall(DropObservations(misfit));
  misfit->B       = B;
  misfit->offsets = offsets;
  PetscCall(FathomPointsCreateVec(B, observations->n, observations->values, &misfit->data));
  if (observations->hasSigmas)
    PetscCall(FathomPointsCreateVec(B, observations->n, observations->sigmas, &misfit->sigmas));
  PetscCall(VecDuplicate(misfit->data, &misfit->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitSetNoise - Sets the standard deviation of the noise, for observations that have none of their own

  Logically Collective

  Input Parameters:
+ misfit - the misfit
- sigma  - the standard deviation, which is positive

  Options Database Key:
. -obs_noise_std sigma - the standard deviation

  Level: beginner

.seealso: `FathomMisfit`, `FathomMisfitGetNoise()`
@*/
PetscErrorCode FathomMisfitSetNoise(FathomMisfit misfit, PetscReal sigma)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscCheck(FathomIsPositive(sigma), PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_OUTOFRANGE,
             "The noise's standard deviation sigma (-%snoise_std) must be positive and finite, not %g",
             ((PetscObject)misfit)->prefix ? ((PetscObject)misfit)->prefix : "", (double)sigma);
  misfit->noise = sigma;
  PetscCall(PetscObjectStateIncrease((PetscObject)misfit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitGetNoise - Gets the standard deviation of the noise

  Not Collective

  Input Parameter:
. misfit - the misfit

  Output Parameter:
. sigma - the standard deviation, or 0 if none was set

  Level: beginner

.seealso: `FathomMisfit`, `FathomMisfitSetNoise()`
@*/
PetscErrorCode FathomMisfitGetNoise(FathomMisfit misfit, PetscReal *sigma)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscAssertPointer(sigma, 2);
  *sigma = misfit->noise;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitGetData - Gets the observed values

  Not Collective

  Input Parameter:
. misfit - the misfit

  Output Parameter:
. data - the values, in the order of the points, or `NULL` if there are none yet; the caller may change them

  Level: intermediate

.seealso: `FathomMisfit`, `FathomMisfitObserve()`
@*/
PetscErrorCode FathomMisfitGetData(FathomMisfit misfit, Vec *data)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscAssertPointer(data, 2);
  *data = misfit->data;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitSetOptionsPrefix - Sets the prefix of a misfit's options

  Logically Collective

  Input Parameters:
+ misfit - the misfit
- prefix - the prefix, in place of "obs_"

  Level: intermediate

.seealso: `FathomMisfit`, `FathomMisfitSetFromOptions()`
@*/
PetscErrorCode FathomMisfitSetOptionsPrefix(FathomMisfit misfit, const char prefix[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscCall(PetscObjectSetOptionsPrefix((PetscObject)misfit, prefix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitSetFromOptions - Configures a misfit from the options database, after `FathomMisfitSetPDE()`

  Collective

  Input Parameter:
. misfit - the misfit

  Options Database Keys:
+ -obs_file path       - the observations; see `FathomObservationsLoad()`
- -obs_noise_std sigma - see `FathomMisfitSetNoise()`

  Level: beginner

.seealso: `FathomMisfit`, `FathomMisfitSetOptionsPrefix()`
@*/
PetscErrorCode FathomMisfitSetFromOptions(FathomMisfit misfit)
{
  FathomObservations observations;
  FathomForm         form;
  DM                 state;
  char               path[PETSC_MAX_PATH_LEN] = "";
  PetscReal          noise;
  PetscInt           dim;
  PetscBool          hasNoise, hasFile;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscObjectOptionsBegin((PetscObject)misfit);
  PetscCall(PetscOptionsReal("-noise_std", "Standard deviation of the noise", "FathomMisfitSetNoise", misfit->noise,
                             &noise, &hasNoise));
  PetscCall(PetscOptionsString("-file", "Table of points and values", "FathomObservationsLoad", path, path,
                               sizeof(path), NULL));
  PetscOptionsEnd();
  if (hasNoise) PetscCall(FathomMisfitSetNoise(misfit, noise));
  /* The option without its value is a mistake, not a wish for no data. */
  PetscCall(PetscOptionsHasName(((PetscObject)misfit)->options, ((PetscObject)misfit)->prefix, "-file", &hasFile));
  if (!hasFile) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(path[0], PetscObjectComm((PetscObject)misfit), PETSC_ERR_USER_INPUT,
             "The option for the observation file needs a path");
  PetscCall(GetForm(misfit, &form, &state));
  PetscCall(DMGetCoordinateDim(state, &dim));
  PetscCall(FathomObservationsLoad(PetscObjectComm((PetscObject)misfit), path, dim, &observations));
  PetscCall(FathomMisfitSetObservations(misfit, &observations));
  PetscCall(FathomObservationsReset(&observations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitSetUp - Checks that a misfit has observations and their noise

  Collective

  Input Parameter:
. misfit - the misfit

  Level: advanced

.seealso: `FathomMisfit`
@*/
PetscErrorCode FathomMisfitSetUp(FathomMisfit misfit)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscCheck(misfit->B, PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_WRONGSTATE,
             "The misfit has no observations: give -obs_file or call FathomMisfitSetObservations()");
  PetscCheck(misfit->sigmas || misfit->noise > 0, PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_WRONGSTATE,
             "The observations have no sigma: give -obs_noise_std or a column of them, or call FathomMisfitSetNoise()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomMisfitGetVersion_Private(FathomMisfit misfit, PetscObjectState *version)
{
  PetscFunctionBegin;
  *version = ((PetscObject)misfit)->state + ((PetscObject)misfit->data)->state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitObserve - Evaluates a state at the points

  Collective

  Input Parameters:
+ misfit - the misfit
- u      - the state

  Output Parameter:
. values - a vector like that of `FathomMisfitGetData()`, or that vector itself to make data

  Level: intermediate

.seealso: `FathomMisfit`, `FathomMisfitGetData()`
@*/
PetscErrorCode FathomMisfitObserve(FathomMisfit misfit, Vec u, Vec values)
{
  PetscFunctionBegin;
  PetscCall(FathomMisfitSetUp(misfit));
  PetscCall(MatMultAdd(misfit->B, u, misfit->offsets, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DivideByNoise(FathomMisfit misfit)
{
  PetscFunctionBegin;
  if (misfit->sigmas) PetscCall(VecPointwiseDivide(misfit->work, misfit->work, misfit->sigmas));
  else PetscCall(VecScale(misfit->work, 1 / misfit->noise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitEvaluate - Computes half the sum of the squared residuals, each in units of its sigma

  Collective

  Input Parameters:
+ misfit - the misfit
- u      - the state

  Output Parameters:
+ cost     - the misfit, or pass `NULL`
- gradient - its gradient in the state, or pass `NULL`

  Level: intermediate

.seealso: `FathomMisfit`, `FathomMisfitApplyHessian()`
@*/
PetscErrorCode FathomMisfitEvaluate(FathomMisfit misfit, Vec u, PetscReal *cost, Vec gradient)
{
  PetscFunctionBegin;
  PetscCall(FathomMisfitObserve(misfit, u, misfit->work));
  PetscCall(VecAXPY(misfit->work, -1, misfit->data));
  PetscCall(DivideByNoise(misfit));
  if (cost) {
    PetscCall(VecDot(misfit->work, misfit->work, cost));
    *cost /= 2;
  }
  if (gradient) {
    PetscCall(DivideByNoise(misfit));
    PetscCall(MatMultTranspose(misfit->B, misfit->work, gradient));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitApplyHessian - Applies the Hessian of a misfit in the state

  Collective

  Input Parameters:
+ misfit - the misfit
- x      - a change of the state

  Output Parameter:
. y - the product

  Level: advanced

.seealso: `FathomMisfit`, `FathomMisfitEvaluate()`
@*/
PetscErrorCode FathomMisfitApplyHessian(FathomMisfit misfit, Vec x, Vec y)
{
  PetscFunctionBegin;
  PetscCall(FathomMisfitSetUp(misfit));
  PetscCall(MatMult(misfit->B, x, misfit->work));
  PetscCall(DivideByNoise(misfit));
  PetscCall(DivideByNoise(misfit));
  PetscCall(MatMultTranspose(misfit->B, misfit->work, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitView - Prints the number of observations and their noise

  Collective

  Input Parameters:
+ misfit - the misfit
- viewer - an ASCII viewer, or `NULL` for standard output

  Level: beginner

.seealso: `FathomMisfit`
@*/
PetscErrorCode FathomMisfitView(FathomMisfit misfit, PetscViewer viewer)
{
  PetscBool ascii;
  PetscInt  n = 0;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscCall(FathomViewBegin((PetscObject)misfit, &viewer, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  if (misfit->data) PetscCall(VecGetSize(misfit->data, &n));
  if (misfit->sigmas)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  %" PetscInt_FMT " points, each with its own sigma\n", n));
  else PetscCall(PetscViewerASCIIPrintf(viewer, "  %" PetscInt_FMT " points, sigma %g\n", n, (double)misfit->noise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitDestroy - Destroys a misfit

  Collective

  Input Parameter:
. misfit - the misfit

  Level: beginner

.seealso: `FathomMisfit`, `FathomMisfitCreate()`
@*/
PetscErrorCode FathomMisfitDestroy(FathomMisfit *misfit)
{
  PetscFunctionBegin;
  if (FathomDereference(misfit)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DropObservations(*misfit));
  PetscCall(FathomPDEDestroy(&(*misfit)->pde));
  PetscCall(PetscHeaderDestroy(misfit));
  PetscFunctionReturn(PETSC_SUCCESS);
}
