/* FathomMisfit: its settings, its life cycle and its evaluation. */
#include "src/inverse/misfit/misfitimpl.h"
#include <petsc/private/vecimpl.h>
#include "src/inverse/pde/transient.h"
#include "src/linalg/range.h"

PetscClassId FATHOM_MISFIT_CLASSID;

static const char *Prefix(FathomMisfit misfit)
{
  return ((PetscObject)misfit)->prefix ? ((PetscObject)misfit)->prefix : "";
}

#define MisfitCheckData(misfit)                                                                                        \
  PetscCheck((misfit)->measured, PetscObjectComm((PetscObject)(misfit)), PETSC_ERR_ARG_WRONGSTATE,                     \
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
  PetscCall(ClassRegister("Fathom Misfit", &FATHOM_MISFIT_CLASSID));
  PetscCall(PetscHeaderCreate(*misfit, FATHOM_MISFIT_CLASSID, "FathomMisfit", "Misfit of observations", "Fathom", comm,
                              FathomMisfitDestroy, FathomMisfitView));
  PetscCall(FathomMisfitSetOptionsPrefix(*misfit, "obs_"));
  PetscCall(MisfitRegisterTypes());
  PetscCall(FathomMisfitSetType(*misfit, FATHOMMISFITGAUSSIAN));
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
  PetscCheck(!misfit->measured, misfit->hdr.comm, PETSC_ERR_ARG_WRONGSTATE, "Set the PDE before the observations");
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
  PetscCheck(IsPositive(sigma), misfit->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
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
  *data = misfit->measured;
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
+ -obs_type name       - see `FathomMisfitSetType()`
. -obs_file path       - the observations; see `FathomObservationsLoadColumns()`
. -obs_columns list    - the columns of that file, as in x=E,y=N,value=level,sigma=5
. -obs_encoding name   - its encoding, if that neither extends ASCII nor is UTF-16 with a byte-order mark
- -obs_noise_std sigma - see `FathomMisfitSetNoise()`

  Level: beginner

.seealso: `FathomMisfit`, `FathomMisfitSetOptionsPrefix()`, `FathomMisfitSetCorrelation()`
@*/
PetscErrorCode FathomMisfitSetFromOptions(FathomMisfit misfit)
{
  FathomObservations observations;
  FathomForm         form = NULL;
  DM                 state;
  char               path[PETSC_MAX_PATH_LEN] = "", columns[4096] = "", type[256];
  PetscReal          noise;
  PetscBool          hasType, hasNoise, hasFile, hasColumns;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscObjectOptionsBegin((PetscObject)misfit);
  PetscCall(PetscOptionsReal("-noise_std", "Standard deviation of the noise", "FathomMisfitSetNoise", misfit->noise,
                             &noise, &hasNoise));
  PetscCall(PetscOptionsString("-file", "Table of points and values", "FathomObservationsLoadColumns", path, path,
                               sizeof(path), NULL));
  PetscCall(PetscOptionsString("-columns", "Its columns by name or number, as in x=E,y=N,value=level,sigma=5",
                               "FathomObservationsLoadColumns", columns, columns, sizeof(columns), &hasColumns));
  PetscCall(PetscOptionsFList("-type", "Distribution of the noise", "FathomMisfitSetType", MisfitTypes,
                              misfit->hdr.type_name, type, sizeof(type), &hasType));
  if (hasType) PetscCall(FathomMisfitSetType(misfit, type));
  PetscCall(MisfitReadCorrelation(misfit, PetscOptionsObject));
  PetscTryTypeMethod(misfit, setfromoptions, PetscOptionsObject);
  PetscOptionsEnd();
  if (hasNoise) PetscCall(FathomMisfitSetNoise(misfit, noise));
  /* The option without its value is a mistake, not a wish for no data. */
  PetscCall(PetscOptionsHasName(((PetscObject)misfit)->options, ((PetscObject)misfit)->prefix, "-file", &hasFile));
  PetscCheck(hasFile || !hasColumns, misfit->hdr.comm, PETSC_ERR_USER_INPUT, "-%scolumns needs -%sfile", Prefix(misfit),
             Prefix(misfit));
  if (!hasFile) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(path[0], misfit->hdr.comm, PETSC_ERR_USER_INPUT, "The option for the observation file needs a path");
  PetscCall(MisfitGetMesh(misfit, &state));
  if (misfit->pde) PetscCall(FathomPDEGetForm(misfit->pde, &form));
  if (form) PetscCall(FathomFormLoadObservations(form, path, misfit->hdr.prefix, PETSC_TRUE, &observations));
  else PetscCall(FathomObservationsLoadColumns(state, path, misfit->hdr.prefix, columns, &observations));
  CallThenRelease(FathomMisfitSetObservations(misfit, &observations), FathomObservationsReset(&observations));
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
  MisfitCheckData(misfit);
  PetscCheck(misfit->sigmas || misfit->noise > 0, misfit->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "The observations have no sigma: give -%snoise_std or a column of them, or call FathomMisfitSetNoise()",
             Prefix(misfit));
  PetscTryTypeMethod(misfit, setup);
  PetscFunctionReturn(PETSC_SUCCESS);
}

FathomStamp MisfitStamp(FathomStamp stamp, FathomMisfit misfit)
{
  const void *const parts[] = {misfit, misfit->B, misfit->measured, misfit->sigmas};

  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(parts); i++) stamp = StampAdd(stamp, parts[i]);
  return stamp;
}

PetscErrorCode MisfitCheckState(FathomMisfit misfit, Vec u)
{
  Vec observed;

  PetscFunctionBegin;
  MisfitCheckData(misfit);
  PetscCall(misfit->B ? MatCreateVecs(misfit->B, &observed, NULL) : VecDuplicate(misfit->measured, &observed));
  PetscCall(VecCheckLike_Internal(observed, "What the misfit observes", u, "the state of its PDE"));
  PetscCall(VecDestroy(&observed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitObserve - Computes the data that a state would give without noise

  Collective

  Input Parameters:
+ misfit - the misfit
- u      - the state; in time, the values of its rows less what Dirichlet values add

  Output Parameter:
. values - a vector like that of `FathomMisfitGetData()`, or that vector itself to make data

  Level: intermediate

.seealso: `FathomMisfit`, `FathomMisfitGetData()`
@*/
PetscErrorCode FathomMisfitObserve(FathomMisfit misfit, Vec u, Vec values)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  MisfitCheckData(misfit);
  PetscCall(misfit->B ? MatMult(misfit->B, u, values) : VecCopy(u, values));
  if (misfit->offsets) PetscCall(VecAXPY(values, 1, misfit->offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MisfitPredict(FathomMisfit misfit, FathomPDE pde, Vec m, Vec values, PetscBool *converged)
{
  Vec u;

  PetscFunctionBegin;
  PetscCall(FathomPDESetUp(pde));
  if (PDEIsTransient(pde)) {
    PetscCall(PDEObserveInTime(pde, m, misfit->B, misfit->offsets, values, converged));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PDECreateState(pde, &u));
  PetscCall(FathomPDESolve(pde, m, u, converged));
  PetscCall(FathomMisfitObserve(misfit, u, values));
  PetscCall(VecFlag(values, !*converged));
  PetscCall(VecDestroy(&u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitPredict - Computes the data that a parameter would give without noise, by a forward solve

  Collective

  Input Parameters:
+ misfit - the misfit, with its PDE, which may be one in time
- m      - the parameter

  Output Parameters:
+ values    - a vector like that of `FathomMisfitGetData()`, or that vector itself to make data
- converged - false if the solve failed, which makes the values infinite

  Level: intermediate

.seealso: `FathomMisfit`, `FathomMisfitObserve()`, `FathomMisfitSetPDE()`
@*/
PetscErrorCode FathomMisfitPredict(FathomMisfit misfit, Vec m, Vec values, PetscBool *converged)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscAssertPointer(converged, 4);
  MisfitCheckData(misfit);
  PetscCheck(misfit->pde, misfit->hdr.comm, PETSC_ERR_ARG_WRONGSTATE, "Call FathomMisfitSetPDE() first");
  PetscCall(VecCheckLike_Internal(values, "The vector for the values", misfit->measured, "the data"));
  PetscCall(MisfitPredict(misfit, misfit->pde, m, values, converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DivideByNoise(FathomMisfit misfit, Vec z)
{
  PetscFunctionBegin;
  PetscCall(misfit->sigmas ? VecPointwiseDivide(z, z, misfit->sigmas) : VecScale(z, 1 / misfit->noise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From a derivative in z, which is in the work vector, to that in the state. */
static PetscErrorCode Spread(FathomMisfit misfit, Vec y)
{
  PetscFunctionBegin;
  PetscCall(DivideByNoise(misfit, misfit->work));
  PetscCall(misfit->B ? MatMultTranspose(misfit->B, misfit->work, y) : VecCopy(misfit->work, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves z in the work vector. A NULL state is zero. */
static PetscErrorCode ScaleResidual(FathomMisfit misfit, Vec u)
{
  PetscFunctionBegin;
  PetscCall(FathomMisfitSetUp(misfit));
  if (u) PetscCall(FathomMisfitObserve(misfit, u, misfit->work));
  else PetscCall(misfit->offsets ? VecCopy(misfit->offsets, misfit->work) : VecZeroEntries(misfit->work));
  PetscCall(VecAXPY(misfit->work, -1, misfit->measured));
  PetscCall(DivideByNoise(misfit, misfit->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MisfitEvaluateZero(FathomMisfit misfit, PetscReal *cost)
{
  PetscFunctionBegin;
  PetscCall(ScaleResidual(misfit, NULL));
  PetscUseTypeMethod(misfit, evaluate, misfit->work, cost);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MisfitGetWeight(FathomMisfit misfit, PetscReal *weight)
{
  PetscInt n;

  PetscFunctionBegin;
  PetscCall(VecGetSize(misfit->measured, &n));
  *weight = (PetscReal)n;
  PetscTryTypeMethod(misfit, weight, weight);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitEvaluate - Computes the cost of a state: by default half the sum of the squared residuals, in units of sigma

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
  PetscCall(ScaleResidual(misfit, u));
  /* The cost alone is also asked for on the way to the state from which data are made. */
  if (gradient) PetscCall(MisfitCheckFilled(misfit));
  PetscUseTypeMethod(misfit, evaluate, misfit->work, cost);
  if (gradient) PetscCall(Spread(misfit, gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitSetHessianPoint - Sets the state at which `FathomMisfitApplyHessian()` works

  Collective

  Input Parameters:
+ misfit - the misfit
- u      - the state

  Level: advanced

  Note:
  A quadratic misfit, as those of Fathom's own types are, needs none.

.seealso: `FathomMisfit`, `FathomMisfitApplyHessian()`
@*/
PetscErrorCode FathomMisfitSetHessianPoint(FathomMisfit misfit, Vec u)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  const PetscInt64 stamp = (PetscInt64)StampAdd(MisfitStamp(0, misfit), u);
  PetscBool        stale = stamp != misfit->linearized;

  if (!misfit->ops->linearize) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &stale, 1, MPI_C_BOOL, MPI_LOR, misfit->hdr.comm));
  if (!stale) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ScaleResidual(misfit, u));
  PetscUseTypeMethod(misfit, linearize, misfit->work);
  misfit->linearized = stamp;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From a change of the values, which is in the work vector, to that of the gradient in z. */
static PetscErrorCode Curve(FathomMisfit misfit)
{
  PetscFunctionBegin;
  PetscCall(DivideByNoise(misfit, misfit->work));
  PetscCheck(!misfit->ops->linearize || misfit->linearized, misfit->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "Call FathomMisfitSetHessianPoint() first");
  if (misfit->ops->hessian) PetscUseTypeMethod(misfit, hessian, misfit->work);
  else PetscUseTypeMethod(misfit, evaluate, misfit->work, NULL); /* the gradient of a quadratic cost is linear */
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt MisfitCountData(FathomMisfit misfit)
{
  return misfit->measured->map->N;
}

PetscErrorCode MisfitObserveChange(FathomMisfit misfit, Vec x, PetscReal changes[])
{
  PetscFunctionBegin;
  PetscCall(misfit->B ? MatMult(misfit->B, x, misfit->work) : VecCopy(x, misfit->work));
  PetscCall(VecGather_Internal(misfit->work, changes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MisfitSpreadWeights(FathomMisfit misfit, const PetscReal weights[], Vec y)
{
  PetscFunctionBegin;
  PetscCall(VecScatterValues_Internal(weights, misfit->work));
  PetscCall(misfit->B ? MatMultTransposeAdd(misfit->B, misfit->work, y, y) : VecAXPY(y, 1, misfit->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MisfitWeighChanges(FathomMisfit misfit, PetscReal changes[])
{
  PetscFunctionBegin;
  PetscCall(VecScatterValues_Internal(changes, misfit->work));
  PetscCall(Curve(misfit));
  PetscCall(DivideByNoise(misfit, misfit->work));
  PetscCall(VecGather_Internal(misfit->work, changes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MisfitNormalize(FathomMisfit misfit, PetscReal *logarithm)
{
  PetscReal scales;

  PetscFunctionBegin;
  *logarithm = NAN;
  PetscCall(FathomMisfitSetUp(misfit));
  PetscTryTypeMethod(misfit, normalize, logarithm);
  PetscCall(misfit->sigmas ? VecCopy(misfit->sigmas, misfit->work) : VecSet(misfit->work, misfit->noise));
  PetscCall(VecLog(misfit->work));
  PetscCall(VecSum(misfit->work, &scales));
  *logarithm += scales;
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
  PetscCall(Curve(misfit));
  PetscCall(Spread(misfit, y));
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
  PetscCall(ViewBegin((PetscObject)misfit, &viewer, &ascii));
  if (!ascii || !misfit->measured) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetSize(misfit->measured, &n));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  %" PetscInt_FMT " %s, with noise of type %s\n", n, misfit->kind,
                                   misfit->hdr.type_name));
  if (misfit->sigmas) PetscCall(PetscViewerASCIIPrintf(viewer, "  each has its own sigma\n"));
  else PetscCall(PetscViewerASCIIPrintf(viewer, "  sigma %g\n", (double)misfit->noise));
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscTryTypeMethod(misfit, view, viewer);
  PetscCall(PetscViewerASCIIPopTab(viewer));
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
  if (Dereference(misfit)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MisfitDropData(*misfit));
  PetscTryTypeMethod(*misfit, destroy);
  PetscCall(FathomPDEDestroy(&(*misfit)->pde));
  PetscCall(FathomParameterDestroy(&(*misfit)->parameter));
  PetscCall(PetscFree((*misfit)->block));
  PetscCall(PetscHeaderDestroy(misfit));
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
  if (!misfit->ops->correlate) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomMisfitSetUp(misfit));
  PetscCall(VecCheckLike_Internal(noise, "The noise", misfit->measured, "the data"));
  PetscUseTypeMethod(misfit, correlate, noise);
  PetscFunctionReturn(PETSC_SUCCESS);
}
