/* FathomPrediction: what it is asked for, and its life cycle. */
#include "src/prediction/prediction.h"
#include <fathom/mesh.h>
#include "mat/form/form.h"
#include "src/io/clock.h"
#include "src/io/list.h"

PetscClassId FATHOM_PREDICTION_CLASSID;

const char *const FathomIntegralKinds[] = {"integral",           "boundary_integral", "flux", "outflow",
                                           "FathomIntegralKind", "FATHOM_",           NULL};

/*@C
  FathomPredictionCreate - Creates a `FathomPrediction`

  Collective

  Input Parameter:
. pde - a PDE that has a form

  Output Parameter:
. prediction - the prediction, which is asked for nothing yet

  Level: beginner

.seealso: `FathomPrediction`, `FathomPredictionSetPoints()`, `FathomPredictionAddIntegral()`, `FathomStudyGetPrediction()`
@*/
PetscErrorCode FathomPredictionCreate(FathomPDE pde, FathomPrediction *prediction)
{
  FathomForm form;

  PetscFunctionBegin;
  PetscValidHeader(pde, 1);
  PetscCall(FathomPDEGetForm(pde, &form));
  PetscCheck(form, PetscObjectComm((PetscObject)pde), PETSC_ERR_SUP, "Predictions need a PDE that has a form");
  PetscCall(FathomPDESetUp(pde));
  PetscCall(ClassRegister("Fathom Prediction", &FATHOM_PREDICTION_CLASSID));
  PetscCall(PetscHeaderCreate(*prediction, FATHOM_PREDICTION_CLASSID, "FathomPrediction", "Values of the state",
                              "Fathom", PetscObjectComm((PetscObject)pde), FathomPredictionDestroy, NULL));
  PetscCall(PetscObjectReference((PetscObject)((*prediction)->pde = pde)));
  (*prediction)->form   = form;
  (*prediction)->nTimes = 1;
  PetscCall(PetscCalloc1(1, &(*prediction)->times));
  if (form->transient) (*prediction)->times[0] = form->steps.times[form->steps.n];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PredictionForget(FathomPrediction prediction)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(prediction->values));
  PetscCall(PetscFree(prediction->sampled));
  PetscCall(PetscFree2(prediction->before, prediction->after));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DropPoints(FathomPrediction prediction)
{
  PetscFunctionBegin;
  PetscCall(PredictionForget(prediction));
  PetscCall(FathomObservationsReset(&prediction->points));
  PetscCall(MatDestroy(&prediction->B));
  PetscCall(VecDestroy(&prediction->offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPredictionSetPoints - Asks for the state at some points, or for differences between points

  Collective

  Input Parameters:
+ prediction - the prediction
- points     - this rank's share of them, as for observations but without values

  Options Database Keys:
+ -predict_file path              - a table of them
- -predict_columns role=column,... - names its columns

  Level: beginner

.seealso: `FathomPrediction`, `FathomFormLoadObservations()`, `FathomPredictionGetResults()`
@*/
PetscErrorCode FathomPredictionSetPoints(FathomPrediction prediction, const FathomObservations *points)
{
  DM       dm;
  PetscInt dim;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prediction, FATHOM_PREDICTION_CLASSID, 1);
  PetscCall(DropPoints(prediction));
  PetscCall(PDECreateObserver(prediction->pde, points, &prediction->B, &prediction->offsets));
  PetscCall(FathomFormGetDMs(prediction->form, &dm, NULL));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(RowsCopy(prediction->hdr.comm, PETSC_TRUE, dim, points, &prediction->points));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPredictionAddIntegral - Asks for the integral of a component of the state over some groups, or its flux out through them

  Collective

  Input Parameters:
+ prediction - the prediction
. name       - of the result
. kind       - what is integrated, and whether over cells or faces
. label      - the label of the groups; for an integral, `NULL` is the whole mesh or its whole boundary
. nIds       - the number of groups
. ids        - their values in the label
- component  - of the state

  Options Database Keys:
+ -predict_integral groups          - integrals over groups of cells, or over `all`
. -predict_boundary_integral groups - integrals over groups of faces
. -predict_outflow groups           - the volume that the first field carries out through them
- -predict_flux groups              - fluxes through groups of faces

  Level: beginner

  Notes:
  There is a result for each source. The options give one for each item of their list and each component; a `+` joins
  groups into one item.

  A flux is taken from the residual and not from the gradient, so on any mesh the fluxes through all groups add up to
  the sources. In elasticity it is minus the force that acts on the body there.

.seealso: `FathomPrediction`, `FathomIntegralKind`, `FathomMeshFindGroups()`
@*/
PetscErrorCode FathomPredictionAddIntegral(FathomPrediction prediction, const char name[], FathomIntegralKind kind,
                                           const char label[], PetscInt nIds, const PetscInt ids[], PetscInt component)
{
  FathomQuantity quantity = {.kind = kind, .component = component};

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prediction, FATHOM_PREDICTION_CLASSID, 1);
  PetscCall(PredictionForget(prediction));
  PetscCall(NamesAdd(&prediction->names, name, &quantity.name));
  if (kind == FATHOM_FLUX) PetscCall(FormCreateFlux(prediction->form, label, nIds, ids, component, quantity.tested));
  else if (kind == FATHOM_OUTFLOW)
    PetscCall(FormCreateOutflow(prediction->form, label, nIds, ids, component, quantity.tested));
  else
    PetscCall(FormCreateIntegral(prediction->form, (PetscBool)(kind == FATHOM_BOUNDARY_INTEGRAL), label, nIds, ids,
                                 component, quantity.tested));
  PetscCall(PetscRealloc((prediction->nQuantities + 1) * sizeof(quantity), &prediction->quantities));
  prediction->quantities[prediction->nQuantities++] = quantity;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPredictionSetTimes - Says when the integrals and fluxes of an equation in time are wanted, in place of its end

  Logically Collective

  Input Parameters:
+ prediction - the prediction
. n          - the number of times
- times      - the times, from the start to the end of the form's steps

  Options Database Key:
. -predict_times t1,t2,... - the times, as numbers or dates

  Level: beginner

  Note:
  Points have their own times. Integrals and fluxes are linear in time between the stages of the steps.

.seealso: `FathomPredictionAddIntegral()`, `FathomFormSetTimes()`
@*/
PetscErrorCode FathomPredictionSetTimes(FathomPrediction prediction, PetscInt n, const PetscReal times[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(prediction, FATHOM_PREDICTION_CLASSID, 1);
  const FathomSteps *steps = &prediction->form->steps;

  PetscCheck(prediction->form->transient && n > 0, prediction->hdr.comm, PETSC_ERR_ARG_INCOMP,
             "Times for predictions need an equation in time, and are one at least");
  for (PetscInt k = 0; k < n; k++)
    PetscCheck(StepsCover(steps, times[k]), prediction->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
               "A prediction is asked for at the time %.10g, outside the run from %.10g to %.10g", (double)times[k],
               (double)steps->times[0], (double)steps->times[steps->n]);
  PetscCall(PredictionForget(prediction));
  PetscCall(PetscFree(prediction->times));
  PetscCall(PetscMalloc1(n, &prediction->times));
  PetscCall(PetscArraycpy(prediction->times, times, n));
  prediction->nTimes = n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadTimes(FathomPrediction prediction)
{
  PetscReal *times;
  PetscInt   n;

  PetscFunctionBegin;
  PetscCall(ClockReadOption((PetscObject)prediction, "-predict_times", &n, &times));
  if (n) PetscCall(FathomPredictionSetTimes(prediction, n, times));
  PetscCall(PetscFree(times));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddItem(FathomPrediction prediction, FathomIntegralKind kind, const char item[])
{
  const char *label = kind != FATHOM_FLUX && !strcmp(item, "all") ? NULL
                      : kind == FATHOM_INTEGRAL                   ? "Cell Sets"
                                                                  : "Face Sets";
  PetscInt    nIds = 0, *ids = NULL, dim, nComponents;
  char        groups[sizeof(FathomName)];
  DM          dm;

  PetscFunctionBegin;
  PetscCall(FathomFormGetDMs(prediction->form, &dm, NULL));
  PetscCall(PetscStrncpy(groups, item, sizeof(groups)));
  for (char *plus; (plus = strchr(groups, '+'));) *plus = ',';
  if (label) PetscCall(FathomMeshFindGroups(dm, label, groups, &nIds, &ids));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(FathomFormGetNumComponents(prediction->form, dim, &nComponents, &(PetscInt){0}));
  for (PetscInt c = 0; c < (kind == FATHOM_OUTFLOW ? 1 : nComponents); c++)
    PetscCall(FathomPredictionAddIntegral(prediction, item, kind, label, nIds, ids, c));
  PetscCall(PetscFree(ids));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddItems(FathomPrediction prediction, FathomIntegralKind kind, const FathomList *list)
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < list->n; i++) PetscCall(AddItem(prediction, kind, list->items[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PredictionReadPoints(FathomPrediction prediction, PetscOptionItems PetscOptionsObject, const char stem[],
                                    PetscBool noisy, const char help[], const char page[])
{
  const char        *outer = PetscOptionsObject->prefix;
  FathomObservations points;
  char               path[PETSC_MAX_PATH_LEN] = "", name[PETSC_MAX_OPTION_NAME];
  PetscBool          given;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(name, sizeof(name), "-%sfile", stem));
  PetscCall(PetscOptionsString(name, help, page, path, path, sizeof(path), NULL));
  PetscCall(PetscOptionsHasName(PetscOptionsObject->options, outer, name, &given));
  if (!given) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(path[0], prediction->hdr.comm, PETSC_ERR_USER_INPUT, "%s needs a path", name);
  PetscCall(PetscSNPrintf(name, sizeof(name), "%s%s", outer ? outer : "", stem));
  PetscCall(
    FormLoadRows(prediction->form, (FathomTableUse){.kind = FATHOM_TABLE_PLACES, .noisy = noisy}, path, name, &points));
  CallThenRelease(FathomPredictionSetPoints(prediction, &points), FathomObservationsReset(&points));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DropQuantities(FathomPrediction prediction)
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < 2 * prediction->nQuantities; k++)
    PetscCall(TestedReset(&prediction->quantities[k / 2].tested[k % 2]));
  prediction->nQuantities = 0;
  PetscCall(PetscFree(prediction->quantities));
  PetscCall(NamesReset(&prediction->names));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPredictionSetFromOptions - Reads what is asked for from the options database

  Collective

  Input Parameter:
. prediction - the prediction

  Level: beginner

  Note:
  Points and integrals that the options name replace the earlier ones.

.seealso: `FathomPrediction`, `FathomPredictionSetPoints()`, `FathomPredictionAddIntegral()`
@*/
PetscErrorCode FathomPredictionSetFromOptions(FathomPrediction prediction)
{
  const char *const options[] = {"-predict_integral", "-predict_boundary_integral", "-predict_flux",
                                 "-predict_outflow"};
  PetscBool         dropped   = PETSC_FALSE;
  char              text[PETSC_MAX_OPTION_NAME];

  PetscFunctionBegin;
  PetscValidHeaderSpecific(prediction, FATHOM_PREDICTION_CLASSID, 1);
  const char *const origins[] = {"laplace", "prior"};
  PetscInt          nSamples = prediction->nSamples, origin = prediction->fromPrior;

  PetscObjectOptionsBegin((PetscObject)prediction);
  PetscCall(PredictionReadPoints(prediction, PetscOptionsObject, "predict_", PETSC_FALSE,
                                 "Table of points at which to predict", "FathomPredictionSetPoints"));
  for (int k = 0; k <= FATHOM_OUTFLOW; k++)
    PetscCall(PetscOptionsString(options[k], "Groups, by name or number", "FathomPredictionAddIntegral", "", text,
                                 sizeof(text), NULL));
  PetscCall(
    PetscOptionsString("-predict_times", "Times of those", "FathomPredictionSetTimes", "", text, sizeof(text), NULL));
  PetscCall(PetscOptionsInt("-predict_samples", "Samples of the parameter to solve at", "FathomPredictionSetSamples",
                            nSamples, &nSamples, NULL));
  PetscCall(PetscOptionsEList("-predict_from", "Their distribution", "FathomPredictionSetSamples", origins, 2,
                              origins[origin], &origin, NULL));
  PetscOptionsEnd();
  PetscCall(FathomPredictionSetSamples(prediction, nSamples, (PetscBool)origin));
  PetscCall(ReadTimes(prediction));
  for (int k = 0; k <= FATHOM_OUTFLOW; k++) {
    FathomList list;

    PetscCall(ListFromOption(prediction->hdr.options, prediction->hdr.prefix, options[k], &list));
    if (!list.n) continue;
    if (!dropped) PetscCall(DropQuantities(prediction));
    dropped = PETSC_TRUE;
    CallThenRelease(AddItems(prediction, (FathomIntegralKind)k, &list), ListReset(&list));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPredictionDestroy - Destroys a prediction

  Collective

  Input Parameter:
. prediction - the prediction

  Level: beginner

.seealso: `FathomPrediction`, `FathomPredictionCreate()`
@*/
PetscErrorCode FathomPredictionDestroy(FathomPrediction *prediction)
{
  PetscFunctionBegin;
  if (Dereference(prediction)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DropPoints(*prediction));
  PetscCall(DropQuantities(*prediction));
  PetscCall(PetscFree((*prediction)->times));
  PetscCall(FathomPDEDestroy(&(*prediction)->pde));
  PetscCall(PetscHeaderDestroy(prediction));
  PetscFunctionReturn(PETSC_SUCCESS);
}
