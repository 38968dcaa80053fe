/* FathomPDE: the state from which a transient form starts. All sources start alike, unless each has its steady state. */
#include "mat/form/form.h"
#include "src/inverse/pde/pdeimpl.h"
#include "src/linalg/many.h"
#include "src/linalg/range.h"
#include "src/parameter/parameter.h"
#include "src/fem/numbering.h"

static PetscErrorCode CheckRate(FathomPDE pde, const void *rate)
{
  PetscFunctionBegin;
  if (rate) PetscCall(FormSetUpSteps(pde->form, &(PetscBool){0}));
  PetscCheck(!rate || pde->form->steps.nRates == 2, pde->hdr.comm, PETSC_ERR_ARG_INCOMP,
             "Only an equation of second order in time takes an initial rate");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDESetInitialState - Sets the state from which an equation in time starts, in place of zero

  Collective

  Input Parameters:
+ pde  - the PDE, with its form
. u    - a global vector of the form's state, which is copied, or `NULL` for zero
- rate - the same for its rate, in an equation of second order

  Level: beginner

.seealso: `FathomPDESetInitialSteady()`, `FathomPDEBindInitialState()`, `FathomFormSetTimes()`
@*/
PetscErrorCode FathomPDESetInitialState(FathomPDE pde, Vec u, Vec rate)
{
  const Vec given[] = {u, rate};
  PetscBool finite;

  PetscFunctionBegin;
  PetscCall(PDECreateTrajectory(pde, PETSC_TRUE));
  PetscCall(CheckRate(pde, rate));
  for (int k = 0; k < 2; k++) {
    Vec *own = &pde->time->initial.given[k];

    PetscCall(VecDestroy(own));
    if (!given[k]) continue;
    PetscCall(SpaceCreateVec(pde->form->state, own));
    PetscCall(VecCheckLike_Internal(given[k], "The initial state", *own, "the state of one source"));
    PetscCall(VecIsFinite_Internal(given[k], &finite));
    PetscCheck(finite, pde->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, "The initial state must be finite");
    PetscCall(VecCopy(given[k], *own));
  }
  PetscCall(FathomPDEMarkChanged(pde));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDESetInitialSteady - Has an equation in time start from its steady solution, which depends on the parameter

  Logically Collective

  Input Parameters:
+ pde    - the PDE, with its form
- steady - whether it does

  Level: beginner

  Note:
  That solution has the loads and boundary values of the start. A point source counts only if a time in its table has
  switched it on before. A state from `FathomPDESetInitialState()` serves a nonlinear equation as the first guess.

.seealso: `FathomPDESetInitialState()`, `FathomPDEBindInitialState()`
@*/
PetscErrorCode FathomPDESetInitialSteady(FathomPDE pde, PetscBool steady)
{
  PetscFunctionBegin;
  PetscCall(PDECreateTrajectory(pde, PETSC_TRUE));
  PetscCheck(!steady || !(pde->time->initial.names[0] || pde->time->initial.names[1]), pde->hdr.comm,
             PETSC_ERR_ARG_INCOMP, "The initial state cannot be both steady and a parameter");
  pde->time->initial.steady = steady;
  if (steady) pde->regular = PETSC_FALSE; /* without the rates, the Jacobian may be singular */
  PetscCall(FathomPDEMarkChanged(pde));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Unbind(FathomInitial *initial)
{
  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    PetscCall(MatDestroy(&initial->P[k]));
    PetscCall(VecDestroy(&initial->known[k]));
    PetscCall(PetscStrArrayDestroy(&initial->names[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Bind(FathomPDE pde, int k, const char *const names[])
{
  FathomInitial *initial = &pde->time->initial;
  const PetscInt n       = pde->form->fields[FATHOM_STATE].space->nAllComponents;

  PetscFunctionBegin;
  PetscCheck(pde->mapping.parameter && !initial->steady, pde->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "An initial state that is a parameter needs FathomPDESetParameter(), and cannot be steady too");
  PetscCall(ParameterCheckContinuous(pde->mapping.parameter, n, names, "The initial state"));
  PetscCall(PetscCalloc1(n + 1, &initial->names[k]));
  for (PetscInt c = 0; c < n; c++) PetscCall(PetscStrallocpy(names[c], &initial->names[k][c]));
  PetscCall(ParameterCreateMap(pde->mapping.parameter, pde->form->state, names, &initial->P[k], &initial->known[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPDEBindInitialState - Makes the initial state of an equation in time a parameter

  Collective

  Input Parameters:
+ pde   - the PDE, with its form and its `FathomParameter`
. state - for each component, the name of a field or a scalar, or a sum of names; or `NULL`
- rate  - the same for the initial rate, in an equation of second order

  Level: beginner

  Note:
  The values at the state's nodes add to those of `FathomPDESetInitialState()`. Dirichlet conditions hold from the start.

.seealso: `FathomPDESetInitialState()`, `FathomPDESetParameter()`, `FathomParameterAddField()`
@*/
PetscErrorCode FathomPDEBindInitialState(FathomPDE pde, const char *const state[], const char *const rate[])
{
  PetscFunctionBegin;
  PetscCall(PDECreateTrajectory(pde, PETSC_TRUE));
  PetscCall(CheckRate(pde, rate));
  PetscCall(FathomFormSetUp(pde->form));
  PetscCall(Unbind(&pde->time->initial));
  if (state) PetscCall(Bind(pde, 0, state));
  if (rate) PetscCall(Bind(pde, 1, rate));
  PetscCall(FathomPDEMarkChanged(pde));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEAddInitial(FathomPDE pde, Vec m, PetscBool linear, Vec u, Vec w)
{
  const FathomInitial *initial = &pde->time->initial;
  const FathomStack   *stack   = &pde->stack;

  PetscFunctionBegin;
  for (int k = 0; k < (w ? 2 : 1); k++) {
    PetscCall(VecCombine_Internal(stack->x, linear ? 0 : 2, (PetscReal[]){1, 1},
                                  (Vec[]){initial->given[k], initial->known[k]}));
    if (initial->P[k]) PetscCall(MatMultAdd(initial->P[k], m, stack->x, stack->x));
    for (PetscInt s = 0; s < stack->nSources; s++) PetscCall(VecSetPart_Internal(k ? w : u, s * stack->n, stack->x));
  }
  if (stack->tail) PetscCall(PDEAddToTail(pde, 1, m, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEAddInitialTranspose(FathomPDE pde, Vec u, Vec w, Vec whole)
{
  const FathomStack *stack = &pde->stack;

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    for (PetscInt s = 0; s < stack->nSources && pde->time->initial.P[k]; s++) {
      PetscCall(VecGetPart_Internal(k ? w : u, s * stack->n, stack->x));
      PetscCall(MatMultTransposeAdd(pde->time->initial.P[k], stack->x, whole, whole));
    }
  }
  if (stack->tail) PetscCall(PDEAddFromTail(pde, 1, u, whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDECoarsenInitial(FathomPDE pde, FathomCoarsening *coarsening, FathomPDE coarse)
{
  const FathomInitial *initial  = &pde->time->initial;
  Vec                  given[2] = {NULL, NULL};

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    if (initial->given[k]) PetscCall(CoarseningRestrict(coarsening, pde->form->state, initial->given[k], &given[k]));
  }
  PetscCall(FathomPDESetInitialState(coarse, given[0], given[1]));
  PetscCall(
    FathomPDEBindInitialState(coarse, (const char *const *)initial->names[0], (const char *const *)initial->names[1]));
  coarse->time->initial.steady = initial->steady;
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&given[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEResetInitial(FathomPDE pde)
{
  PetscFunctionBegin;
  PetscCall(Unbind(&pde->time->initial));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&pde->time->initial.given[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
