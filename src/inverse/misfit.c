/* FathomMisfit: its settings, its life cycle and its evaluation. */
#include "src/inverse/misfit.h"

PetscClassId FATHOM_MISFIT_CLASSID;

static const char *Prefix(FathomMisfit misfit)
{
  return ((PetscObject)misfit)->prefix ? ((PetscObject)misfit)->prefix : "";
}

#define FathomMisfitCheckData(misfit)                                                                                  \
  PetscCheck((misfit)->data, PetscObjectComm((PetscObject)(misfit)), PETSC_ERR_ARG_WRONGSTATE,                         \
             "The misfit has no observations: give -%sfile or call FathomMisfitSetObservations()", Prefix(misfit))

/*@
  FathomMisfitCreate - Creates a `FathomMisfit`, with the options prefix "obs_"

  Collective

  Input Parameter:
. comm - the communicator of the mesh

  Output Parameter:
. misfit - the misfit, which needs data: `FathomMisfitSetPDE()` and observations, or `FathomMisfitSetOperator()`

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
  PetscCheck(!misfit->data, PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_WRONGSTATE,
             "Set the PDE before the observations");
  PetscCall(PetscObjectReference((PetscObject)pde));
  PetscCall(FathomPDEDestroy(&misfit->pde));
  misfit->pde = pde;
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
             "The noise's standard deviation sigma (-%snoise_std) must be positive and finite, not %g", Prefix(misfit),
             (double)sigma);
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
  FathomMisfitGetSigmas - Gets the standard deviations of data that each have their own

  Not Collective

  Input Parameter:
. misfit - the misfit

  Output Parameter:
. sigmas - a vector like the data, or `NULL` if all have that of `FathomMisfitGetNoise()`

  Level: intermediate

.seealso: `FathomMisfit`, `FathomMisfitGetData()`
@*/
PetscErrorCode FathomMisfitGetSigmas(FathomMisfit misfit, Vec *sigmas)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscAssertPointer(sigmas, 2);
  *sigmas = misfit->sigmas;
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
+ -obs_file path       - the observations; see `FathomObservationsLoadColumns()`
. -obs_columns list    - the columns of that file, as in x=E,y=N,value=level,sigma=5
. -obs_encoding name   - its encoding, if that neither extends ASCII nor is UTF-16 with a byte-order mark
- -obs_noise_std sigma - see `FathomMisfitSetNoise()`

  Level: beginner

.seealso: `FathomMisfit`, `FathomMisfitSetOptionsPrefix()`, `FathomMisfitSetCorrelation()`
@*/
PetscErrorCode FathomMisfitSetFromOptions(FathomMisfit misfit)
{
  FathomObservations observations;
  FathomForm         form;
  DM                 state;
  char               path[PETSC_MAX_PATH_LEN] = "", columns[4096] = "";
  PetscReal          noise;
  PetscBool          hasNoise, hasFile, hasColumns;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscObjectOptionsBegin((PetscObject)misfit);
  PetscCall(PetscOptionsReal("-noise_std", "Standard deviation of the noise", "FathomMisfitSetNoise", misfit->noise,
                             &noise, &hasNoise));
  PetscCall(PetscOptionsString("-file", "Table of points and values", "FathomObservationsLoadColumns", path, path,
                               sizeof(path), NULL));
  PetscCall(PetscOptionsString("-columns", "Its columns by name or number, as in x=E,y=N,value=level,sigma=5",
                               "FathomObservationsLoadColumns", columns, columns, sizeof(columns), &hasColumns));
  PetscCall(FathomMisfitReadCorrelation(misfit, PetscOptionsObject));
  PetscOptionsEnd();
  if (hasNoise) PetscCall(FathomMisfitSetNoise(misfit, noise));
  /* The option without its value is a mistake, not a wish for no data. */
  PetscCall(PetscOptionsHasName(((PetscObject)misfit)->options, ((PetscObject)misfit)->prefix, "-file", &hasFile));
  PetscCheck(hasFile || !hasColumns, PetscObjectComm((PetscObject)misfit), PETSC_ERR_USER_INPUT,
             "-%scolumns needs -%sfile", Prefix(misfit), Prefix(misfit));
  if (!hasFile) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(path[0], PetscObjectComm((PetscObject)misfit), PETSC_ERR_USER_INPUT,
             "The option for the observation file needs a path");
  PetscCall(FathomMisfitGetForm(misfit, &form, &state));
  PetscCall(FathomObservationsLoadColumns(state, path, ((PetscObject)misfit)->prefix, columns, &observations));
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
  FathomMisfitCheckData(misfit);
  PetscCheck(misfit->sigmas || misfit->noise > 0, PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_WRONGSTATE,
             "The observations have no sigma: give -%snoise_std or a column of them, or call FathomMisfitSetNoise()",
             Prefix(misfit));
  PetscCall(FathomMisfitSetUpCorrelation(misfit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

FathomStamp FathomMisfitStamp(FathomStamp stamp, FathomMisfit misfit)
{
  const void *const parts[] = {misfit, misfit->B, misfit->data, misfit->sigmas};

  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(parts); i++) stamp = FathomStampAdd(stamp, parts[i]);
  return stamp;
}

PetscErrorCode FathomMisfitCheckState(FathomMisfit misfit, Vec u)
{
  Vec observed;

  PetscFunctionBegin;
  FathomMisfitCheckData(misfit);
  PetscCall(MatCreateVecs(misfit->B ? misfit->B : misfit->W, &observed, NULL));
  PetscCall(FathomVecCheckLike(observed, "What the misfit observes", u, "the state of its PDE"));
  PetscCall(VecDestroy(&observed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitObserve - Computes the data that a state would give without noise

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
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  FathomMisfitCheckData(misfit);
  PetscCall(misfit->B ? MatMult(misfit->B, u, values) : VecCopy(u, values));
  if (misfit->offsets) PetscCall(VecAXPY(values, 1, misfit->offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DivideByNoise(FathomMisfit misfit, Vec z)
{
  PetscFunctionBegin;
  PetscCall(misfit->sigmas ? VecPointwiseDivide(z, z, misfit->sigmas) : VecScale(z, 1 / misfit->noise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes a residual from the work vector, and gives its cost and the gradient of that in the state. Either may be NULL. */
static PetscErrorCode Weigh(FathomMisfit misfit, PetscReal *cost, Vec gradient)
{
  const Vec weighted = misfit->W ? misfit->weighted : misfit->work;

  PetscFunctionBegin;
  PetscCall(DivideByNoise(misfit, misfit->work));
  if (misfit->W) PetscCall(MatMult(misfit->W, misfit->work, weighted));
  if (cost) {
    PetscCall(VecDot(misfit->work, weighted, cost));
    *cost /= 2;
  }
  if (!gradient) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DivideByNoise(misfit, weighted));
  PetscCall(misfit->B ? MatMultTranspose(misfit->B, weighted, gradient) : VecCopy(weighted, gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomMisfitGetWeight(FathomMisfit misfit, PetscReal *weight)
{
  const PetscBool field = (PetscBool)(misfit->W && !misfit->correlated);

  PetscFunctionBegin;
  PetscCall(VecSet(misfit->work, 1));
  if (field) PetscCall(MatMult(misfit->W, misfit->work, misfit->weighted));
  PetscCall(VecSum(field ? misfit->weighted : misfit->work, weight));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitEvaluate - Computes half the sum or the integral of the squared residuals, each in units of its sigma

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
  PetscCall(FathomMisfitSetUp(misfit));
  /* The cost alone is also asked for on the way to the state from which data are made. */
  if (gradient) PetscCall(FathomMisfitCheckFilled(misfit));
  PetscCall(FathomMisfitObserve(misfit, u, misfit->work));
  PetscCall(VecAXPY(misfit->work, -1, misfit->data));
  PetscCall(Weigh(misfit, cost, gradient));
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
  PetscCall(misfit->B ? MatMult(misfit->B, x, misfit->work) : VecCopy(x, misfit->work));
  PetscCall(Weigh(misfit, NULL, y));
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
  PetscInt  n;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscCall(FathomViewBegin((PetscObject)misfit, &viewer, &ascii));
  if (!ascii || !misfit->data) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetSize(misfit->data, &n));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  %" PetscInt_FMT " %s\n", n, misfit->kind));
  if (misfit->sigmas) PetscCall(PetscViewerASCIIPrintf(viewer, "  each has its own sigma\n"));
  else PetscCall(PetscViewerASCIIPrintf(viewer, "  sigma %g\n", (double)misfit->noise));
  PetscCall(FathomMisfitViewCorrelation(misfit, viewer));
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
  PetscCall(FathomMisfitDropData(*misfit));
  PetscCall(MatDestroy(&(*misfit)->correlation.matrix));
  PetscCall(FathomPDEDestroy(&(*misfit)->pde));
  PetscCall(PetscHeaderDestroy(misfit));
  PetscFunctionReturn(PETSC_SUCCESS);
}
