/* FathomSampler: the warm-up and the sampling, in rounds after each of which the groups know all that has happened. */
#include "src/sampler/sampler.h"
#include "src/sys/progress.h"

static const char *const reasons[] = {"DIVERGED_START", "DIVERGED_RHAT", "DIVERGED_ESS", "ITERATING", "CONVERGED"};
const char *const *const FathomSamplerReasons = reasons + 3;

enum { WARMUP_ROUND = 4, ROUND = 10, FIRST_CHECK = 100, N_WINDOWS = 5 };

/* The ends of the windows of the warm-up, in hundredths. All tune the step, and the inner ones end with a new reference. */
static const PetscInt windows[N_WINDOWS] = {10, 25, 45, 85, 100};

/* The window that follows an iteration of the warm-up. */
static int FindWindow(const FathomSamplerParts *parts, PetscInt iteration, PetscInt *start, PetscInt *end)
{
  int k = -1;

  for (*start = *end = 0; *end <= iteration;) {
    *start = *end;
    *end   = (PetscInt)((PetscInt64)parts->nWarmup * windows[++k] / 100);
  }
  return k;
}

static PetscErrorCode Record(FathomSamplerParts *parts, PetscInt c, PetscInt draw)
{
  PetscReal         *numbers = RecordPlace(&parts->numbers, c, draw), *field = RecordPlace(&parts->fields, c, draw);
  const PetscScalar *array;

  PetscFunctionBegin;
  if (numbers) PetscCall(PetscArraycpy(numbers, parts->chains[c].values, parts->numbers.width));
  if (!field) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecWAXPY(parts->m, 1, parts->chains[c].point.x, parts->reference.mean));
  PetscCall(VecGetArrayRead(parts->m, &array));
  PetscCall(PetscArraycpy(field, array, parts->fields.width));
  PetscCall(VecRestoreArrayRead(parts->m, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds what all groups have found lately to a total. */
static PetscErrorCode Pool(FathomEnsemble ensemble, PetscInt n, PetscReal recent[], PetscReal total[])
{
  PetscFunctionBegin;
  PetscCall(EnsembleSumReals(ensemble, n, recent));
  for (PetscInt k = 0; k < n; k++) total[k] += recent[k];
  PetscCall(PetscArrayzero(recent, n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes all chains to the last iteration. */
static PetscErrorCode RunRound(FathomSampler sampler, PetscInt last, PetscBool sums)
{
  FathomSamplerParts *parts  = sampler->parts;
  const PetscInt      nDraws = PetscMax(last - parts->nWarmup, 0);
  PetscInt            group, nGroups;

  PetscFunctionBegin;
  PetscCall(FathomEnsembleGetGroup(parts->ensemble, &group, &nGroups));
  PetscCall(RecordReserve(&parts->numbers, nDraws));
  PetscCall(RecordReserve(&parts->fields, nDraws));
  for (PetscInt c = group; c < parts->status.nChains; c += nGroups) {
    const FathomChainPoint *point = &parts->chains[c].point;

    for (PetscInt iteration = parts->iteration + 1; iteration <= last; iteration++) {
      PetscCall(SamplerAdvance(sampler, c, iteration));
      if (sums) PetscCall(ReferenceAddToSums(&parts->reference, point->x, point->gradient, parts->recentSums));
      PetscCall(Record(parts, c, iteration - parts->nWarmup));
    }
  }
  if (sums) PetscCall(Pool(parts->ensemble, ReferenceCountSums(&parts->reference), parts->recentSums, parts->sums));
  parts->tally[TALLY_CHANCES] = 0;
  PetscCall(Pool(parts->ensemble, TALLY_COUNT, parts->recent, parts->tally));
  PetscCall(RecordShare(&parts->numbers, parts->ensemble, nDraws));
  PetscCall(RecordShare(&parts->fields, parts->ensemble, nDraws));
  parts->iteration = last;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The states stay where they are, under a reference whose mean may have moved. */
static PetscErrorCode Refresh(FathomSampler sampler, Vec shift)
{
  FathomSamplerParts *parts = sampler->parts;
  PetscInt            group, nGroups;
  PetscReal           failed = 0;

  PetscFunctionBegin;
  PetscCall(FathomEnsembleGetGroup(parts->ensemble, &group, &nGroups));
  for (PetscInt c = group; c < parts->status.nChains; c += nGroups) {
    PetscBool solved;

    if (shift) PetscCall(VecAXPY(parts->chains[c].point.x, -1, shift));
    PetscCall(SamplerRefreshChain(sampler, &parts->chains[c], &solved));
    failed += !solved;
  }
  PetscCall(EnsembleSumReals(parts->ensemble, 1, &failed));
  PetscCall(Pool(parts->ensemble, TALLY_COUNT, parts->recent, parts->tally));
  if (failed > 0) parts->status.reason = FATHOM_SAMPLER_DIVERGED_START;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WarmUp(FathomSampler sampler)
{
  FathomSamplerParts  *parts  = sampler->parts;
  FathomSamplerStatus *status = &parts->status;
  PetscInt             start, end;
  const PetscInt       first  = parts->iteration;
  const int            window = FindWindow(parts, first, &start, &end);
  const PetscInt       last   = PetscMin(first + WARMUP_ROUND, end);
  const PetscBool      tunes  = (PetscBool)(sampler->usesGradients && window > 0 && window < N_WINDOWS - 1);

  PetscFunctionBegin;
  PetscCall(RunRound(sampler, last, tunes));
  /* Robbins and Monro's iteration, whose gain starts anew in each window. */
  const PetscReal rate = parts->tally[TALLY_CHANCES] / (PetscReal)((last - first) * status->nChains);
  const PetscReal gain = (window ? 1.5 : 3) * PetscPowReal(1 + (PetscReal)(first - start) / WARMUP_ROUND, -0.6);

  if (parts->fixedStep <= 0)
    status->step =
      PetscClipInterval(status->step * PetscExpReal(gain * (rate - sampler->acceptance)), 1e-12, PETSC_PI / 2);
  if (last < end) PetscFunctionReturn(PETSC_SUCCESS);
  if (parts->monitor)
    PetscCall(PetscPrintf(SamplerWorld(sampler),
                          "  Chains: %" PetscInt_FMT " of %" PetscInt_FMT " steps of the warm-up, of size %.3g\n", last,
                          parts->nWarmup, (double)status->step));
  if (tunes) PetscCall(ReferenceTune(&parts->reference, parts->sums, sampler->work));
  if (tunes || last == parts->nWarmup) PetscCall(Refresh(sampler, tunes ? sampler->work : NULL));
  PetscCall(PetscArrayzero(parts->sums, ReferenceCountSums(&parts->reference)));
  parts->tally[TALLY_WARMUP_SOLVES] = parts->tally[TALLY_SOLVES];
  parts->tally[TALLY_ACCEPTED] = parts->tally[TALLY_FAILURES] = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The checks grow apart, so that they cost little, and few of them can pass by luck. */
static PetscInt NextCheck(const FathomSamplerParts *parts, PetscInt nDraws)
{
  PetscInt64 next = FIRST_CHECK;

  while (next <= nDraws) next += next / 6;
  return (PetscInt)PetscMin(next, parts->maxDraws);
}

static PetscErrorCode Sample(FathomSampler sampler)
{
  FathomSamplerParts  *parts  = sampler->parts;
  FathomSamplerStatus *status = &parts->status;
  const PetscInt       before = parts->iteration - parts->nWarmup, check = NextCheck(parts, before);
  FathomSamplerReason  reason;

  PetscFunctionBegin;
  status->nDraws = PetscMax(PetscMin(before + ROUND, check), before);
  PetscCall(RunRound(sampler, parts->nWarmup + status->nDraws, PETSC_FALSE));
  if (status->nDraws < check) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SamplerDiagnose(sampler, (PetscBool)(status->nDraws >= parts->maxDraws), &reason));
  /* A sum over ranks need not round alike on all. */
  PetscCallMPI(MPI_Bcast(&reason, sizeof(reason), MPI_BYTE, 0, SamplerWorld(sampler)));
  if (reason > 0 || status->nDraws >= parts->maxDraws) status->reason = reason;
  else if (parts->monitor)
    PetscCall(PetscPrintf(SamplerWorld(sampler),
                          "  Chains: %" PetscInt_FMT " draws each; a quantity has %.0f effective ones and R-hat %.3f\n",
                          status->nDraws, (double)status->ess, (double)status->rhat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Checkpoints take at most a tenth of the time. */
static PetscErrorCode SaveIfDue(FathomSampler sampler, PetscLogDouble *due)
{
  const FathomSamplerParts *parts = sampler->parts;
  PetscLogDouble            before, after;
  PetscBool                 now;

  PetscFunctionBegin;
  if (!parts->checkpoint[0] || parts->status.reason == FATHOM_SAMPLER_DIVERGED_START)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscTime(&before));
  now = (PetscBool)(before >= *due || parts->status.reason);
  PetscCallMPI(MPI_Bcast(&now, 1, MPI_C_BOOL, 0, SamplerWorld(sampler)));
  if (!now) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SamplerSave(sampler));
  PetscCall(PetscTime(&after));
  *due = after + PetscMax(parts->interval, 9 * (after - before));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomSamplerSolve - Warms the chains up, and runs them until they have converged or their draws are spent

  Collective on all groups

  Input Parameter:
. sampler - the sampler

  Level: beginner

  Notes:
  Chains that do not converge are no error: check the reason of `FathomSamplerGetStatus()`.

  A proposal at which a solve fails is rejected and counted. The chains then sample the posterior restricted to where
  the model can be solved.

.seealso: `FathomSampler`, `FathomSamplerSetTolerances()`, `FathomSamplerSummarize()`
@*/
PetscErrorCode FathomSamplerSolve(FathomSampler sampler)
{
  PetscLogDouble due;
  PetscLogEvent  event;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  FathomSamplerParts  *parts  = sampler->parts;
  FathomSamplerStatus *status = &parts->status;

  PetscCall(PetscLogEventRegister("SamplerSolve", FATHOM_SAMPLER_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, sampler, 0, 0, 0));
  PetscCall(SamplerSetUp(sampler));
  PetscCall(PetscTime(&due));
  due += parts->interval;
  if (parts->monitor)
    PetscCall(PetscPrintf(SamplerWorld(sampler), "  Chains: %" PetscInt_FMT " of type %s%s%s\n", status->nChains,
                          sampler->hdr.type_name, status->delayed ? ", screened by the coarser problem" : "",
                          parts->resume[0] ? ", resumed" : ""));
  while (!status->reason) {
    PetscCall(parts->iteration < parts->nWarmup ? WarmUp(sampler) : Sample(sampler));
    PetscCall(SaveIfDue(sampler, &due));
    PetscCall(status->nDraws
                ? ProgressReport(SamplerWorld(sampler), "draws", status->nDraws, 0)
                : ProgressReport(SamplerWorld(sampler), "steps of the warm-up", parts->iteration, parts->nWarmup));
  }
  status->acceptance   = parts->tally[TALLY_ACCEPTED] / (PetscReal)PetscMax(status->nDraws * status->nChains, 1);
  status->solves       = parts->tally[TALLY_SOLVES];
  status->warmupSolves = parts->tally[TALLY_WARMUP_SOLVES];
  status->coarseSolves = parts->tally[TALLY_COARSE_SOLVES];
  status->failures     = parts->tally[TALLY_FAILURES];
  PetscCall(ScreenReset(&parts->screen));
  PetscCall(PetscLogEventEnd(event, sampler, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomSamplerGetStatus - Gets how the last solve ended, and what it took

  Not Collective

  Input Parameter:
. sampler - the sampler

  Output Parameter:
. status - the figures

  Level: beginner

.seealso: `FathomSampler`, `FathomSamplerStatus`, `FathomSamplerReason`
@*/
PetscErrorCode FathomSamplerGetStatus(FathomSampler sampler, FathomSamplerStatus *status)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  PetscAssertPointer(status, 2);
  *status = sampler->parts->status;
  PetscFunctionReturn(PETSC_SUCCESS);
}
