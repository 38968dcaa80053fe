/* FathomDesign: what it is asked for, and its life cycle. */
#include "src/design/design.h"

PetscClassId FATHOM_DESIGN_CLASSID;

enum { MOST_CHOICES = 1000 };

/*@C
  FathomDesignCreate - Creates a `FathomDesign`

  Collective

  Input Parameter:
. pde - the PDE whose state would be measured; it has a form

  Output Parameter:
. design - the design, which has no candidates yet

  Level: beginner

.seealso: `FathomDesign`, `FathomDesignSetCandidates()`
@*/
PetscErrorCode FathomDesignCreate(FathomPDE pde, FathomDesign *design)
{
  FathomPrediction candidates;

  PetscFunctionBegin;
  PetscCall(FathomPredictionCreate(pde, &candidates));
  PetscCall(ClassRegister("Fathom Design", &FATHOM_DESIGN_CLASSID));
  PetscCall(PetscHeaderCreate(*design, FATHOM_DESIGN_CLASSID, "FathomDesign", "Choice of measurements", "Fathom",
                              candidates->hdr.comm, FathomDesignDestroy, NULL));
  (*design)->candidates = candidates;
  (*design)->count      = PETSC_DECIDE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DesignForget(FathomDesign design)
{
  PetscFunctionBegin;
  design->nChoices = design->nSolves = 0;
  PetscCall(PetscFree3(design->choices, design->worth, design->std));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomDesignSetCandidates - Sets the measurements that could be taken

  Collective

  Input Parameters:
+ design     - the design
- candidates - this rank's share of them, as for observations but without values

  Options Database Keys:
+ -design_file path               - a table of them
- -design_columns role=column,... - names its columns

  Level: beginner

.seealso: `FathomDesign`, `FathomDesignSetNoise()`
@*/
PetscErrorCode FathomDesignSetCandidates(FathomDesign design, const FathomObservations *candidates)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(design, FATHOM_DESIGN_CLASSID, 1);
  PetscCall(DesignForget(design));
  PetscCall(FathomPredictionSetPoints(design->candidates, candidates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomDesignSetNoise - Sets the standard deviation of candidates that have none of their own

  Logically Collective

  Input Parameters:
+ design - the design
- sigma  - the standard deviation; a study gives that of its first experiment unless one is set

  Options Database Key:
. -design_noise_std sigma - the standard deviation

  Level: beginner

.seealso: `FathomDesignSetCandidates()`
@*/
PetscErrorCode FathomDesignSetNoise(FathomDesign design, PetscReal sigma)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(design, FATHOM_DESIGN_CLASSID, 1);
  PetscCheck(IsPositive(sigma), design->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-design_noise_std must be positive and finite, not %g", (double)sigma);
  design->noise = sigma;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomDesignSetCount - Sets how many candidates to choose

  Logically Collective

  Input Parameters:
+ design - the design
- n      - from 1 to 1000, or `PETSC_DECIDE` for 5 or all if there are fewer

  Options Database Key:
. -design_count n - the number

  Level: beginner

.seealso: `FathomDesignSolve()`
@*/
PetscErrorCode FathomDesignSetCount(FathomDesign design, PetscInt n)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(design, FATHOM_DESIGN_CLASSID, 1);
  PetscCheck(n == PETSC_DECIDE || (n > 0 && n <= MOST_CHOICES), design->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-design_count is from 1 to %d, not %" PetscInt_FMT, MOST_CHOICES, n);
  design->count = n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomDesignSetGoal - Has the design lower the variance of a prediction, in place of gaining information on the whole parameter

  Logically Collective

  Input Parameters:
+ design     - the design
. prediction - predictions of the same PDE, or `NULL` for no goal
- i          - which of their results, from 0

  Options Database Key:
. -design_prediction i - in a study, that result of the study's predictions

  Level: beginner

.seealso: `FathomDesign`, `FathomPredictionGetResults()`
@*/
PetscErrorCode FathomDesignSetGoal(FathomDesign design, FathomPrediction prediction, PetscInt i)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(design, FATHOM_DESIGN_CLASSID, 1);
  PetscCheck(!prediction || prediction->pde == design->candidates->pde, design->hdr.comm, PETSC_ERR_ARG_INCOMP,
             "The goal of a design is a prediction of its own PDE");
  PetscCall(PetscObjectReference((PetscObject)prediction));
  PetscCall(FathomPredictionDestroy(&design->goal));
  design->goal      = prediction;
  design->goalIndex = i;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomDesignSetFromOptions - Reads the candidates, their noise and the count from the options database

  Collective

  Input Parameter:
. design - the design

  Level: beginner

.seealso: `FathomDesignSetCandidates()`, `FathomDesignSetNoise()`, `FathomDesignSetCount()`
@*/
PetscErrorCode FathomDesignSetFromOptions(FathomDesign design)
{
  PetscReal noise;
  PetscInt  count;
  PetscBool given;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(design, FATHOM_DESIGN_CLASSID, 1);
  PetscObjectOptionsBegin((PetscObject)design);
  PetscCall(PredictionReadPoints(design->candidates, PetscOptionsObject, "design_", PETSC_TRUE,
                                 "Table of candidate measurements", "FathomDesignSetCandidates"));
  PetscCall(
    PetscOptionsInt("-design_count", "Candidates to choose", "FathomDesignSetCount", design->count, &count, &given));
  if (given) PetscCall(FathomDesignSetCount(design, count));
  PetscCall(
    PetscOptionsReal("-design_noise_std", "Their noise", "FathomDesignSetNoise", design->noise, &noise, &given));
  if (given) PetscCall(FathomDesignSetNoise(design, noise));
  PetscOptionsEnd();
  PetscCall(DesignForget(design));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DesignCheck(FathomDesign design)
{
  const MPI_Comm            comm = design->hdr.comm;
  const FathomObservations *rows = &design->candidates->points;

  PetscFunctionBegin;
  PetscCheck(rows->n, comm, PETSC_ERR_USER_INPUT, "A design needs candidates: give -design_file");
  PetscCheck(design->count <= rows->n, comm, PETSC_ERR_USER_INPUT,
             "-design_count is %" PetscInt_FMT ", but there are only %" PetscInt_FMT " candidates", design->count,
             rows->n);
  PetscCheck(rows->hasSigmas || design->noise > 0, comm, PETSC_ERR_USER_INPUT,
             "The candidates need a column sigma, or -design_noise_std");
  for (PetscInt i = 0; rows->hasSigmas && i < rows->n; i++)
    PetscCheck(IsPositive(rows->sigmas[i]), comm, PETSC_ERR_USER_INPUT,
               "The sigma of candidate %" PetscInt_FMT ", counted from 0, must be positive and finite", i);
  PetscCheck(!design->goal || (design->goalIndex >= 0 && design->goalIndex < PredictionCount(design->goal)), comm,
             PETSC_ERR_USER_INPUT,
             "-design_prediction is %" PetscInt_FMT ", but there are %" PetscInt_FMT " predictions, which count from 0",
             design->goalIndex, PredictionCount(design->goal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomDesignGetResults - Gets what `FathomDesignSolve()` has found

  Not Collective

  Input Parameter:
. design - the design

  Output Parameters:
+ n       - the number of choices
. choices - those, in their order
- worth   - of each candidate by itself: its gain in nats or, with a goal, the fraction of that variance which it removes

  Level: beginner

  Note:
  Pass `NULL` for what is not wanted. The arrays belong to the design. The figures of the choices are exact, and the
  worth of a candidate that was never among the best is an estimate.

.seealso: `FathomDesign`, `FathomChoice`
@*/
PetscErrorCode FathomDesignGetResults(FathomDesign design, PetscInt *n, const FathomChoice *choices[],
                                      const PetscReal *worth[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(design, FATHOM_DESIGN_CLASSID, 1);
  PetscCheck(design->nChoices, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "FathomDesignSolve() has not succeeded");
  if (n) *n = design->nChoices;
  if (choices) *choices = design->choices;
  if (worth) *worth = design->worth;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomDesignDestroy - Destroys a design

  Collective

  Input Parameter:
. design - the design

  Level: beginner

.seealso: `FathomDesignCreate()`
@*/
PetscErrorCode FathomDesignDestroy(FathomDesign *design)
{
  PetscFunctionBegin;
  if (Dereference(design)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DesignForget(*design));
  PetscCall(FathomPredictionDestroy(&(*design)->candidates));
  PetscCall(FathomPredictionDestroy(&(*design)->goal));
  PetscCall(PetscHeaderDestroy(design));
  PetscFunctionReturn(PETSC_SUCCESS);
}
