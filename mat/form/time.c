/* FathomForm: its steps in time, and its inputs that follow functions of time. */
#include "mat/form/form.h"
#include <fathom/random.h>

/* The rates that the densities read, and whether they depend on time at all. */
static PetscErrorCode Survey(FathomForm form, PetscInt *nRates, PetscBool *transient)
{
  PetscInt dim;

  PetscFunctionBegin;
  *nRates    = 0;
  *transient = PETSC_FALSE;
  PetscCheck(form->state, form->hdr.comm, PETSC_ERR_ARG_WRONGSTATE, "Call FathomFormSetDMs() first");
  PetscCall(DMGetDimension(form->state, &dim));
  for (PetscInt i = 0; i < form->nIntegrals && (dim == 2 || dim == 3); i++) {
    FathomDensity density;

    if (!form->integrals[i].describe) continue;
    PetscCall(FormDescribe(form, form->integrals[i].describe, dim, &density));
    *nRates = PetscMax(*nRates, density.nRates);
    *transient |= density.nRates || density.timed;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormIsTransient - Says whether one of a form's densities reads the time or a rate of the state

  Not Collective

  Input Parameter:
. form - the form, with its DMs

  Output Parameter:
. transient - whether one does

  Level: intermediate

  Note:
  A `FathomPDE` solves such a form in time. `FathomFormComputeResidual()` by itself evaluates it with rates of zero.

.seealso: `FathomFormSetTimes()`, `FathomPDESetInitialState()`
@*/
PetscErrorCode FathomFormIsTransient(FathomForm form, PetscBool *transient)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscAssertPointer(transient, 2);
  PetscCall(Survey(form, &(PetscInt){0}, transient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A program with a steady form may well have a TS, whose options these are. */
PetscErrorCode FormReadSteps(FathomForm form)
{
  PetscBool transient = PETSC_FALSE;

  PetscFunctionBegin;
  if (form->stepsFromOptions) PetscCall(FathomFormIsTransient(form, &transient));
  if (!transient) PetscFunctionReturn(PETSC_SUCCESS);
  form->stepsFromOptions = PETSC_FALSE;
  PetscCall(StepsSetFromOptions((PetscObject)form, &form->steps));
  PetscCall(FormResetPoles(form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormSetUpSteps(FathomForm form, PetscBool *transient)
{
  PetscInt nRates;

  PetscFunctionBegin;
  PetscCall(FormReadSteps(form));
  PetscCall(Survey(form, &nRates, transient));
  if (*transient) PetscCall(StepsSetUp(form->hdr.comm, &form->steps, nRates));
  else form->steps.nRates = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormSetTimes - Sets the steps of an equation in time

  Logically Collective

  Input Parameters:
+ form  - the form, before it is set up
. n     - the number of times, which is one more than that of the steps
- times - the start, and the end of each step

  Options Database Keys:
+ -ts_init_time t          - the start, by default 0
. -ts_max_time t           - the end
. -ts_max_steps n          - the most steps
. -ts_time_step h          - the size of the first step
. -ts_time_step_growth g   - the factor by which steps grow, by default 1
. -ts_time_step_repeat k   - the steps of each size, by default 1
. -ts_adapt_dt_max h       - the size at which they stop growing
. -ts_eval_times t1,t2,... - times on which steps end; without `-ts_time_step` there are no others
. -ts_dt h                 - PETSc's earlier name of `-ts_time_step`
. -time_unit unit          - the equation's unit, to which times in tables are converted
. -time_origin date        - the date of the time 0
- -time_format format      - that of dates, for `strptime()`

  Level: beginner

  Note:
  Steps of one size share the operator of a linear equation, and its factorization or preconditioner.

.seealso: `FathomFormSetScheme()`, `FathomFormGetTimes()`, `FathomPDESetInitialState()`, `FathomPDESetTrajectoryMemory()`
@*/
PetscErrorCode FathomFormSetTimes(FathomForm form, PetscInt n, const PetscReal times[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscValidLogicalCollectiveInt(form, n, 2);
  PetscAssertPointer(times, 3);
  FormCheckNotSetUp(form);
  PetscCall(StepsSetTimes(form->hdr.comm, &form->steps, n, times));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFormGetTimes - Gets the steps of an equation in time

  Not Collective

  Input Parameter:
. form - the form

  Output Parameters:
+ n     - the number of times, or 0 if it has none
- times - the start and the end of each step, in an array that is the form's; or `NULL`

  Level: beginner

.seealso: `FathomFormSetTimes()`
@*/
PetscErrorCode FathomFormGetTimes(FathomForm form, PetscInt *n, const PetscReal *times[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscAssertPointer(n, 2);
  *n = form->steps.n ? form->steps.n + 1 : 0;
  if (times) *times = form->steps.times;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormSetScheme - Sets how an equation in time takes its steps

  Logically Collective

  Input Parameters:
+ form  - the form, before it is set up
. type  - `TSBEULER`, `TSTHETA`, `TSBDF` (of order 2, the default) or, for an equation of second order, `TSALPHA2`
- theta - that of `TSTHETA`, from 0.5 to 1, or `PETSC_DETERMINE` for 0.5

  Options Database Keys:
+ -ts_type name     - the scheme
. -ts_theta_theta t - theta
- -ts_bdf_order k   - 1 or 2

  Level: beginner

  Note:
  `TSTHETA` has its one-leg form. `TSALPHA2` has the spectral radius 1: it is the midpoint rule, which conserves the energy
  of a linear equation.

.seealso: `FathomFormSetTimes()`
@*/
PetscErrorCode FathomFormSetScheme(FathomForm form, TSType type, PetscReal theta)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscAssertPointer(type, 2);
  FormCheckNotSetUp(form);
  PetscCall(StepsSetScheme(form->hdr.comm, &form->steps, type, theta));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFormSetConstantFunction - Has a constant of a density follow a function of time

  Logically Collective

  Input Parameters:
+ form  - the form, before it is set up
. k     - the number of an added density, or `FATHOM_MAIN_DENSITY`
. i     - the number of the constant
. value - the function, which gives one component and must not read the coordinates
- ctx   - its context

  Level: intermediate

.seealso: `FathomFormSetSourceFactor()`, `FathomExpressionEvaluate()`, `FathomFormSetTimes()`
@*/
PetscErrorCode FathomFormSetConstantFunction(FathomForm form, PetscInt k, PetscInt i, PetscSimplePointFn *value,
                                             void *ctx)
{
  FathomIntegral *integral;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscCall(FormGetIntegral(form, k, &integral));
  PetscCheck(i >= 0 && value, form->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "Give a constant, counted from 0, and a function");
  PetscCall(FormBind(form, &(FathomBinding){.kind     = FATHOM_BINDS_COURSE,
                                            .name     = "a function of time",
                                            .owner    = k + 1,
                                            .index    = i,
                                            .function = value,
                                            .ctx      = ctx}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFormSetSourceFactor - Multiplies the rates of a source's points by a function of time, such as a wavelet

  Logically Collective

  Input Parameters:
+ form   - the form, before it is set up
. source - the name of the source, or `NULL` for all
. factor - the function, which gives one component and must not read the coordinates
- ctx    - its context

  Level: intermediate

  Note:
  The function is sampled once in each step. For a pump that is switched, a table with a `time` column is exact.

.seealso: `FathomFormAddPointSources()`, `FathomFormLoadSources()`, `FathomFormSetConstantFunction()`
@*/
PetscErrorCode FathomFormSetSourceFactor(FathomForm form, const char source[], PetscSimplePointFn *factor, void *ctx)
{
  FathomBinding binding = {
    .kind = FATHOM_BINDS_FACTOR, .name = "a function of time", .owner = -1, .function = factor, .ctx = ctx};

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscCheck(factor, form->hdr.comm, PETSC_ERR_ARG_NULL, "The factor is NULL");
  if (source) PetscCall(FathomFormFindSource(form, source, &binding.owner));
  PetscCall(FormBind(form, &binding));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormEvaluateCourse(FathomForm form, const FathomBinding *binding, PetscReal *value)
{
  return binding->function(form->fields[FATHOM_STATE].space->element.dim, form->instant.time,
                           (const PetscReal[]){NAN, NAN, NAN}, 1, value, binding->ctx);
}

PetscErrorCode FormCheckCourses(FathomForm form)
{
  const FathomInstant start = form->instant;

  PetscFunctionBegin;
  for (const FathomBinding *b = form->bindings; b < form->bindings + form->nBindings; b++) {
    if (b->kind != FATHOM_BINDS_COURSE && b->kind != FATHOM_BINDS_FACTOR) continue;
    PetscCheck(form->transient, form->hdr.comm, PETSC_ERR_ARG_INCOMP,
               "An input follows a function of time, but no density reads the time or a rate");
    for (PetscInt n = 0; n <= form->steps.n; n++) {
      PetscReal value;

      form->instant = StepsGetStage(&form->steps, n).instant;
      PetscCall(FormEvaluateCourse(form, b, &value));
      PetscCheck(!PetscIsInfOrNanReal(value), form->hdr.comm, PETSC_ERR_USER_INPUT,
                 "A function of time is not finite at %.10g", (double)form->instant.time);
    }
  }
  form->instant = start;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool FormIsTimed(FathomForm form, const FathomIntegral *integral)
{
  for (const FathomBinding *b = form->bindings; b < form->bindings + form->nBindings; b++) {
    if (b->kind == FATHOM_BINDS_COURSE && &form->integrals[b->owner] == integral) return PETSC_TRUE;
  }
  return integral->density.timed;
}

PetscErrorCode FormSetInstant(FathomForm form, const FathomInstant *instant)
{
  PetscFunctionBegin;
  if (instant->step == form->instant.step && instant->time == form->instant.time &&
      instant->shifts[0] == form->instant.shifts[0] && instant->nTimes == form->instant.nTimes)
    PetscFunctionReturn(PETSC_SUCCESS);
  form->instant = *instant;
  form->boundaryStale |= form->movingBoundary;
  for (const FathomBinding *b = form->bindings; b < form->bindings + form->nBindings; b++) {
    if (b->kind == FATHOM_BINDS_COURSE) PetscCall(KernelFree(&form->integrals[b->owner].kernelConstants));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Most densities that read the time do so in a load. The product of their Jacobian with a random vector tells, for far
  less than a set-up of the solver. The shifts stay those of the first step, so that only the time differs.
*/
PetscErrorCode FormOperatorVaries(FathomForm form, Vec m, PetscBool *varies)
{
  FathomInstant instant = StepsGetStage(&form->steps, 1).instant;
  PetscBool     timed   = PETSC_FALSE;
  PetscReal     size    = 0, change;
  Vec           x, y[2];
  Mat           A;

  PetscFunctionBegin;
  *varies = PETSC_FALSE;
  for (PetscInt t = 0; t < form->nTerms; t++) timed |= FormIsTimed(form, form->terms[t].integral);
  if (!timed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, MATELEMENT, &A));
  PetscCall(MatCreateVecs(A, &x, &y[0]));
  PetscCall(VecDuplicate(x, &y[1]));
  PetscCall(FathomRandomFillVec(0, FATHOM_STREAM_PROBE, 0, NULL, x));
  form->timedOnly = PETSC_TRUE;
  for (PetscInt n = 1; n <= form->steps.n && !*varies; n++) {
    instant.time = StepsGetStage(&form->steps, n).instant.time;
    PetscCall(FormSetInstant(form, &instant));
    PetscCall(FathomFormComputeBlock(form, FATHOM_BLOCK_JACOBIAN, x, m, NULL, A));
    PetscCall(MatMult(A, x, y[n > 1]));
    if (n > 1) PetscCall(VecAXPY(y[1], -1, y[0]));
    PetscCall(VecNorm(y[n > 1], NORM_2, n > 1 ? &change : &size));
    if (n > 1) *varies = (PetscBool) !(change <= 16 * PETSC_MACHINE_EPSILON * size);
  }
  form->timedOnly = PETSC_FALSE;
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&x));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&y[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
