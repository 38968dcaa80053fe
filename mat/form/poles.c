/* FathomForm: the term of its point sources, whose rates may change in time. */
#include "mat/form/form.h"

/* A smaller jump of a rate, against the largest at its place, costs BDF2 less than a step of first order would. */
static const PetscReal largeJump = 0.25;

PetscErrorCode FormResetPoles(FathomForm form)
{
  FathomPoles *poles  = &form->poles;
  Vec *const   vecs[] = {&poles->rates, &poles->sources, &poles->work, &poles->from, &poles->until};

  PetscFunctionBegin;
  PetscCall(MatDestroy(&poles->weights));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(vecs); k++) PetscCall(VecDestroy(vecs[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A row with a time. */
enum { TIME = 5 };
typedef struct {
  PetscReal key[TIME + 1]; /* the source, the component, the coordinates and the time */
  PetscInt  row;
} Switch;

static int CompareSwitches(const void *a, const void *b)
{
  return CompareKeys(((const Switch *)a)->key, ((const Switch *)b)->key, TIME + 1);
}

/* For the n rows of one place, in the order of their times. */
static void FollowPlace(FathomForm form, const Switch switches[], size_t n, PetscReal until[], char fault[])
{
  const PetscReal *rates   = form->poles.rows.values;
  PetscReal        largest = 0;

  for (size_t k = 0; k < n; k++) largest = PetscMax(largest, PetscAbsReal(rates[switches[k].row]));
  for (size_t k = 0; k < n; k++) {
    const PetscReal time = switches[k].key[TIME], jump = rates[switches[k].row] - (k ? rates[switches[k - 1].row] : 0);

    if (k) until[switches[k - 1].row] = time;
    if (PetscAbsReal(jump) > largeJump * largest) StepsRestartAt(&form->steps, time);
    if (k && time == switches[k - 1].key[TIME])
      (void)snprintf(
        fault, FATHOM_MESSAGE_LENGTH,
        "The source %s has two rates for one place at the time %.10g; a rate holds from its time until the next",
        form->sources.names[(PetscInt)switches[k].key[0]], (double)time);
  }
}

/* A rate holds until the next at its place. Those without a time begin at the start. */
static PetscErrorCode SetUpTimes(FathomForm form)
{
  FathomPoles              *poles                        = &form->poles;
  const FathomObservations *rows                         = &poles->rows;
  char                      fault[FATHOM_MESSAGE_LENGTH] = "";
  PetscReal                *from, *until;
  Switch                   *switches;
  PetscInt                  dim;
  size_t                    n = 0;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(form->state, &dim));
  PetscCall(PetscMalloc3(rows->n, &from, rows->n, &until, rows->n, &switches));
  for (PetscInt i = 0; i < rows->n; i++) {
    from[i]  = PetscIsNanReal(rows->times[i]) ? form->steps.times[0] : rows->times[i];
    until[i] = PETSC_MAX_REAL;
    if (PetscIsNanReal(rows->times[i])) continue;
    switches[n] = (Switch){{(PetscReal)rows->sources[i], (PetscReal)rows->components[i], [TIME] = from[i]}, i};
    PetscCall(PetscArraycpy(&switches[n++].key[2], &rows->x[(size_t)i * dim], dim));
  }
  if (n) qsort(switches, n, sizeof(Switch), CompareSwitches);
  for (size_t first = 0, end = 0; first < n; first = end) {
    while (end < n && !CompareKeys(switches[first].key, switches[end].key, TIME)) end++;
    FollowPlace(form, switches + first, end - first, until, fault);
  }
  PetscCallMPI(
    MPIU_Allreduce(MPI_IN_PLACE, form->steps.restarts, form->steps.n + 1, MPI_UNSIGNED_CHAR, MPI_MAX, form->hdr.comm));
  PetscCall(FathomPointsCreateVec(poles->weights, rows->n, from, &poles->from));
  PetscCall(FathomPointsCreateVec(poles->weights, rows->n, until, &poles->until));
  PetscCall(PetscFree3(from, until, switches));
  PetscCall(CheckAllRanks(form->hdr.comm, PETSC_ERR_USER_INPUT, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormSetUpPoles(FathomForm form)
{
  FathomPoles              *poles = &form->poles;
  const FathomObservations *rows  = &poles->rows;
  PetscReal                *sources;

  PetscFunctionBegin;
  if (poles->present && !poles->weights) {
    PetscCall(
      FathomPointsCreateInterpolation(form->state, rows->n, rows->x, rows->components, NULL, &poles->weights, NULL));
    PetscCall(FathomPointsCreateVec(poles->weights, rows->n, rows->values, &poles->rates));
    PetscCall(PetscMalloc1(rows->n, &sources));
    for (PetscInt i = 0; i < rows->n; i++) sources[i] = (PetscReal)rows->sources[i];
    PetscCall(FathomPointsCreateVec(poles->weights, rows->n, sources, &poles->sources));
    PetscCall(PetscFree(sources));
    PetscCall(VecDuplicate(poles->rates, &poles->work));
  }
  if (poles->present && form->transient && !poles->from) PetscCall(SetUpTimes(form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The share of a rate at an instant is the scheme's derivative of the volume that it has given, so that none is lost
  wherever in a step it begins or ends. Before the first step it is that of the past.
*/
static PetscReal Share(const FathomInstant *instant, PetscReal from, PetscReal until)
{
  const PetscReal *times = instant->times;
  PetscReal        share = 0;

  if (!instant->nTimes) return from < instant->time && until >= instant->time;
  if (from <= times[0] && until >= times[instant->nTimes - 1]) return 1;
  for (int j = 1; j < instant->nTimes; j++)
    share +=
      instant->weights[1][j] * (PetscClipInterval(times[j], from, until) - PetscClipInterval(times[0], from, until));
  return share;
}

static PetscErrorCode GetScale(FathomForm form, PetscReal *scale)
{
  PetscReal factor;

  PetscFunctionBegin;
  *scale = form->tangent[0] < 0;
  for (const FathomBinding *b = form->bindings; b < form->bindings + form->nBindings; b++) {
    if (b->kind == FATHOM_BINDS_SCALE && b->owner == form->source)
      *scale = form->tangent[0] < 0 ? form->values[b->scalar] : form->tangent[0] == b->scalar;
  }
  for (const FathomBinding *b = form->bindings; b < form->bindings + form->nBindings; b++) {
    if (b->kind != FATHOM_BINDS_FACTOR || (b->owner >= 0 && b->owner != form->source)) continue;
    PetscCall(FormEvaluateCourse(form, b, &factor));
    *scale *= factor;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormAddPoles(FathomForm form, Vec r)
{
  FathomPoles       *poles = &form->poles;
  const PetscScalar *arrays[4];
  PetscScalar       *loads;
  PetscReal          scale;
  PetscInt           n;

  PetscFunctionBegin;
  PetscCall(GetScale(form, &scale));
  if (!poles->present || scale == 0 || form->tangent[1] >= 0 || form->within.label) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FormSetUpPoles(form));
  const Vec vecs[] = {poles->rates, poles->sources, poles->from, poles->until};

  PetscCall(VecGetLocalSize(poles->work, &n));
  for (int k = 0; k < 4 && vecs[k]; k++) PetscCall(VecGetArrayRead(vecs[k], &arrays[k]));
  PetscCall(VecGetArrayWrite(poles->work, &loads));
  for (PetscInt i = 0; i < n; i++) {
    loads[i] = (PetscInt)arrays[1][i] == form->source ? -scale * arrays[0][i] : 0;
    if (poles->from && loads[i] != 0) loads[i] *= Share(&form->instant, arrays[2][i], arrays[3][i]);
  }
  PetscCall(VecRestoreArrayWrite(poles->work, &loads));
  for (int k = 0; k < 4 && vecs[k]; k++) PetscCall(VecRestoreArrayRead(vecs[k], &arrays[k]));
  PetscCall(MatMultTransposeAdd(poles->weights, poles->work, r, r));
  PetscFunctionReturn(PETSC_SUCCESS);
}
