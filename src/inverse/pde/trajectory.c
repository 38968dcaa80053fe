/* FathomPDE: the states of a transient form, step by step and within a budget of memory. */
#include "mat/form/form.h"
#include "src/inverse/pde/pdeimpl.h"
#include "src/inverse/pde/transient.h"
#include "src/sys/progress.h"

static const PetscReal defaultMiB = 1024;
/* The seconds between the lines of a slow sweep. */
static const PetscLogDouble patience = 5;

PetscErrorCode PDECreateTrajectory(FathomPDE pde, PetscBool needed)
{
  PetscBool transient = PETSC_FALSE;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  if (pde->time) PetscFunctionReturn(PETSC_SUCCESS);
  if (pde->form) PetscCall(FathomFormIsTransient(pde->form, &transient));
  PetscCheck(transient || !needed, pde->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "The PDE needs a form with a density that reads the time or a rate");
  if (transient) PetscCall(PetscNew(&pde->time));
  if (transient) pde->time->MiB = defaultMiB;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDESetTrajectoryMemory - Sets how many states of an equation in time may be kept for its derivatives

  Logically Collective

  Input Parameters:
+ pde    - the PDE, with its form
. states - the most states, each of all sources; or 0 for no such limit
- MiB    - the most memory for them on each rank, or `PETSC_DETERMINE`: 1024 unless the states are limited

  Options Database Keys:
+ -ts_trajectory_max_units_ram n - the states; these options take the prefix of the form
- -ts_trajectory_memory MiB      - the memory

  Level: intermediate

  Note:
  If not all fit, the others are computed again from checkpoints on a binomial schedule, with the same results. A
  checkpoint of `TSBDF` or `TSALPHA2` takes two states. The steps also use a fixed number of work vectors.

.seealso: `FathomFormSetTimes()`, `FathomPDESolveUntil()`
@*/
PetscErrorCode FathomPDESetTrajectoryMemory(FathomPDE pde, PetscInt states, PetscReal MiB)
{
  PetscFunctionBegin;
  PetscCall(PDECreateTrajectory(pde, PETSC_TRUE));
  if (MiB == (PetscReal)PETSC_DETERMINE) MiB = states ? PETSC_MAX_REAL : defaultMiB;
  PetscCheck(states >= 0 && MiB > 0, pde->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The trajectory cannot have %" PetscInt_FMT " states in %g MiB", states, (double)MiB);
  pde->time->states = states;
  pde->time->MiB    = MiB;
  pde->time->stamp  = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadOptions(FathomPDE pde)
{
  FathomTrajectory *time   = pde->time;
  PetscInt          states = time->states;
  PetscReal         MiB    = time->MiB;
  PetscBool         given[2];

  PetscFunctionBegin;
  PetscOptionsBegin(pde->hdr.comm, pde->form->hdr.prefix, "Trajectory", "Fathom");
  PetscCall(PetscOptionsBoundedInt("-ts_trajectory_max_units_ram", "Most states to keep",
                                   "FathomPDESetTrajectoryMemory", states, &states, &given[0], 0));
  PetscCall(PetscOptionsReal("-ts_trajectory_memory", "Most MiB for them on each rank", "FathomPDESetTrajectoryMemory",
                             MiB, &MiB, &given[1]));
  PetscCall(PetscOptionsBool("-ts_monitor", "Print each step of the state", "FathomPDESolveUntil", time->monitor,
                             &time->monitor, NULL));
  PetscOptionsEnd();
  if (given[0] || given[1])
    PetscCall(FathomPDESetTrajectoryMemory(pde, states, given[1] ? MiB : (PetscReal)PETSC_DETERMINE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void PDESetReports(FathomPDE pde, PetscBool reports)
{
  if (pde->time) pde->time->reports = reports;
}

PetscErrorCode PDEReport(FathomPDE pde, const char sweep[], PetscInt done, PetscInt total)
{
  FathomTrajectory *time  = pde->time;
  const PetscBool   tenth = (PetscBool)(done > 0 && total > 0 && 10 * done / total > 10 * (done - 1) / total);
  PetscLogDouble    now;

  PetscFunctionBegin;
  PetscCall(ProgressPoll(pde->hdr.comm));
  if (!time->reports) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscTime(&now));
  if (done && (time->reported ? now - time->quietSince < patience : !tenth)) PetscFunctionReturn(PETSC_SUCCESS);
  time->quietSince = now;
  if (done == total) time->reported = PETSC_TRUE;
  if (done)
    PetscCall(
      PetscPrintf(pde->hdr.comm, "  Time: %" PetscInt_FMT " of %" PetscInt_FMT " steps %s\n", done, total, sweep));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static FathomStamp StampReal(FathomStamp stamp, PetscReal x)
{
  FathomStamp bits;

  memcpy(&bits, &x, sizeof(bits));
  return PetscHash_UInt64_64(stamp + bits);
}

FathomStamp PDEStampStep(FathomStamp stamp, FathomPDE pde, FathomBlock block)
{
  const FathomTrajectory *time = pde->time;

  if (!time) return stamp;
  const FathomVariation *by       = pde->form->by;
  const PetscBool        constant = (PetscBool)(pde->linear && block == FATHOM_BLOCK_JACOBIAN);

  if (block == FATHOM_BLOCK_WUU || block == FATHOM_BLOCK_WUM)
    stamp = StampReal(stamp, (PetscReal)(by[0] + FATHOM_ORDERS * by[1]));
  if (!constant || time->varies || !time->instant.step)
    stamp = StampReal(StampReal(stamp, time->instant.time), (PetscReal)time->instant.step);
  for (int k = 0; k < pde->form->steps.nRates; k++) {
    if (!constant || by[0] == FATHOM_BY_STAGE) stamp = StampReal(stamp, time->instant.shifts[k]);
    if (!constant) stamp = StampAdd(stamp, time->march.stage[k + 1][0]);
  }
  return stamp;
}

/* The errors of the steps add up, and in an equation of second order those of the rates do once more. */
PetscReal PDEGetStepTolerance(FathomPDE pde, PetscReal rtol)
{
  const FathomSteps *steps = &pde->form->steps;

  return rtol / (PetscReal)steps->n / (steps->nRates == 2 ? (PetscReal)steps->n : 1);
}

/* The adjoint's load is a residual of the data, which has lost two digits of the states if the noise is 1 %. */
PetscErrorCode PDELoosenAdjoint(FathomPDE pde, PetscReal *rtol)
{
  PetscReal own;
  KSP       ksp;

  PetscFunctionBegin;
  PetscCall(SNESGetKSP(pde->snes, &ksp));
  PetscCall(KSPGetTolerances(ksp, &own, NULL, NULL, NULL));
  *rtol = PetscMax(*rtol, PetscMin(100 * own, 1e-10) / PDEGetStepTolerance(pde, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Start(FathomMarch *march, const Vec u[], const Vec w[])
{
  const FathomPDE pde = march->ctx;

  return PDEAddInitial(pde, pde->time->m, PETSC_FALSE, u[0], w ? w[0] : NULL);
}

/* An extrapolated guess may leave the range of a nonlinear density, so the second try starts from the last state. */
static PetscErrorCode Solve(FathomMarch *march, PetscInt n, PetscInt goal, PetscBool *converged)
{
  const FathomPDE   pde   = march->ctx;
  FathomTrajectory *time  = pde->time;
  const PetscReal   rtol  = PDEGetStepTolerance(pde, time->rtol);
  const Vec         U     = march->stage[0][0];
  const PetscBool   first = (PetscBool)(n > time->reached);

  PetscFunctionBegin;
  time->instant = StepsGetStage(march->steps, n).instant;
  PetscCall(PDESolveTo(pde, time->m, rtol, PETSC_TRUE, U, converged));
  if (!*converged && n) {
    PetscCall(VecCopy(march->tape.latest->vecs[0], U));
    PetscCall(PDESolveTo(pde, time->m, rtol, PETSC_FALSE, U, converged));
  }
  if (!*converged)
    PetscCall(PetscInfo(pde, "Step %" PetscInt_FMT ", to the time %g, failed\n", n, (double)march->steps->times[n]));
  if (time->monitor)
    PetscCall(PetscPrintf(pde->hdr.comm, "%" PetscInt_FMT " TS dt %g time %g%s\n", n, (double)march->steps->sizes[n],
                          (double)march->steps->times[n], *converged ? "" : " failed"));
  if (first) PetscCall(PDEReport(pde, "of the state", time->reached = n, goal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDESetUpTrajectory(FathomPDE pde)
{
  FathomTrajectory *time = pde->time;
  MatInfo           info = {.nz_used = pde->form->parameter != NULL};

  PetscFunctionBegin;
  if (pde->fromOptions && !time->configured) PetscCall(ReadOptions(pde));
  if (pde->mapping.P) PetscCall(MatGetInfo(pde->mapping.P, MAT_GLOBAL_SUM, &info));
  time->parametric = (PetscBool)(info.nz_used > 0 || pde->form->scalars.n);
  time->instant    = StepsGetStage(&pde->form->steps, 0).instant;
  time->march = (FathomMarch){.steps = &pde->form->steps, .nColumns = 1, .ctx = pde, .start = Start, .solve = Solve};
  PetscCall(MarchSetUp(&time->march, pde->stateWork));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEDestroyTrajectory(FathomPDE pde)
{
  PetscFunctionBegin;
  if (!pde->time) PetscFunctionReturn(PETSC_SUCCESS);
  pde->form->past[0] = pde->form->past[1] = NULL;
  PetscCall(MarchReset(&pde->time->march));
  PetscCall(PDEResetInitial(pde));
  PetscCall(VecDestroy(&pde->time->m));
  PetscCall(PetscFree(pde->time));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* How many states fit in so many MiB on each rank, on average. */
static PetscErrorCode CountStates(FathomPDE pde, PetscReal MiB, PetscInt *n)
{
  PetscMPIInt size;
  PetscInt    N;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(pde->hdr.comm, &size));
  PetscCall(VecGetSize(pde->stateWork, &N));
  *n =
    (PetscInt)PetscMin(PetscMin(MiB, 1e12) * (1 << 20) * size / ((PetscReal)PetscMax(N, 1) * sizeof(PetscScalar)), 1e9);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetBudget(FathomPDE pde, PetscInt *budget)
{
  PetscFunctionBegin;
  PetscCall(CountStates(pde, pde->time->MiB, budget));
  if (pde->time->states) *budget = PetscMin(*budget, pde->time->states);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A column of increments and of adjoints takes some twenty vectors. Beyond 32, more columns save little. */
PetscErrorCode PDECountColumns(FathomPDE pde, PetscReal MiB, PetscInt *n)
{
  PetscFunctionBegin;
  PetscCall(CountStates(pde, MiB / 20, n));
  *n = PetscClipInterval(*n, 1, 32);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With equal shares, the increments have their checkpoints where the states have, and are computed again with them. */
PetscErrorCode PDEShareRoom(FathomPDE pde, PetscInt *n, PetscInt *nVectors)
{
  FathomTrajectory  *time   = pde->time;
  const FathomSteps *steps  = &pde->form->steps;
  const PetscInt     all    = MarchCountVectors(steps);
  PetscInt           budget = 0;

  PetscFunctionBegin;
  PetscCall(GetBudget(pde, &budget));
  *n        = PetscClipInterval(budget / all - 1, 1, *n);
  *nVectors = budget - all >= budget / 4 ? budget - all : budget / 2;
  if (budget - all < budget / 4 && time->room != budget / 2)
    PetscCall(MarchRewind(&time->march, time->room = budget / 2));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEFollow(FathomPDE pde, Vec m, PetscReal rtol, PetscBool fresh)
{
  FathomTrajectory *time  = pde->time;
  const FathomStamp stamp = StampAdd(PDEStamp(0, pde), m);
  FathomPDEPoint    own;

  PetscFunctionBegin;
  fresh |= stamp != time->stamp || time->rtol > rtol;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &fresh, 1, MPI_C_BOOL, MPI_LOR, pde->hdr.comm));
  if (!fresh) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectReference((PetscObject)m));
  PetscCall(VecDestroy(&time->m));
  time->m            = m;
  time->stamp        = stamp;
  time->rtol         = pde->linear && !pde->direct ? rtol : 0;
  time->reached      = 0;
  time->march.steady = time->initial.steady;
  PetscCall(GetBudget(pde, &time->room));
  PetscCall(MarchRewind(&time->march, time->room));
  PetscCall(FormSetUpPoles(pde->form)); /* which may restart the scheme */
  for (int order = 0; order <= pde->form->steps.nRates; order++) PetscCall(VecZeroEntries(time->march.stage[order][0]));
  PetscCall(PDEEnter(pde, &(FathomPDEPoint){NULL, m, NULL}, 0, &own));
  if (pde->linear) PetscCall(FormOperatorVaries(pde->form, own.m, &time->varies));
  PetscCall(PDEReport(pde, NULL, 0, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool PDEIsCurved(FathomPDE pde)
{
  return (PetscBool)(!pde->linear || pde->time->parametric);
}

PetscErrorCode PDEEnterStep(FathomPDE pde, PetscInt n, PetscInt goal, PetscBool forced, FathomPDEPoint *point,
                            PetscBool *converged)
{
  FathomTrajectory *time = pde->time;

  PetscFunctionBegin;
  *converged = PETSC_TRUE;
  if (forced || PDEIsCurved(pde)) PetscCall(MarchEnter(&time->march, n, goal, converged));
  time->instant = StepsGetStage(&pde->form->steps, n).instant;
  *point        = (FathomPDEPoint){time->march.stage[0][0], time->m, NULL};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDESolveUntil - Gives the state of an equation in time at some instant

  Collective

  Input Parameters:
+ pde  - the PDE
. m    - the parameter, or `NULL` if it has none
- time - from the start to the end of the form's steps

  Output Parameters:
+ u         - the state, which is linear in time between the ends of the steps
- converged - false if a step failed; that is no error

  Options Database Key:
. -ts_monitor - prints each step, also when it is taken again

  Level: beginner

  Note:
  While `m` is unchanged, a call goes on from the steps of the calls before. Afterwards `FathomFormGetBoundaryValues()`
  gives the values at that time.

.seealso: `FathomPDESolve()`, `FathomFormSetTimes()`, `FathomPDESetInitialState()`, `FathomPDEGetSourceState()`
@*/
PetscErrorCode FathomPDESolveUntil(FathomPDE pde, Vec m, PetscReal time, Vec u, PetscBool *converged)
{
  PetscReal weight;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(u, VEC_CLASSID, 4);
  PetscAssertPointer(converged, 5);
  PetscCall(PDECreateTrajectory(pde, PETSC_TRUE));
  PetscCall(FathomPDESetUp(pde));
  PetscCall(PDECheckVecs(pde, m, u));
  const FathomSteps *steps = &pde->form->steps;

  PetscCheck(StepsCover(steps, time), pde->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The time %.10g is outside the run from %.10g to %.10g", (double)time, (double)steps->times[0],
             (double)steps->times[steps->n]);
  const PetscInt n = StepsLocate(steps, time, &weight);

  PetscCall(PDEFollow(pde, m, 0, PETSC_FALSE));
  PetscCall(VecZeroEntries(u));
  *converged = PETSC_TRUE;
  for (int k = weight == 1; k <= (weight > 0) && *converged; k++) {
    const Vec *state;

    PetscCall(MarchSeek(&pde->time->march, n - 1 + k, steps->n, &state));
    if ((*converged = (PetscBool)(state != NULL))) PetscCall(VecAXPY(u, k ? weight : 1 - weight, state[0]));
  }
  pde->time->instant = (FathomInstant){.step    = -1,
                                       .time    = time,
                                       .nTimes  = 2,
                                       .times   = {steps->times[n - 1], steps->times[n]},
                                       .weights = {{1 - weight, weight}}};
  PetscCall(FormSetInstant(pde->form, &pde->time->instant));
  PetscFunctionReturn(PETSC_SUCCESS);
}
