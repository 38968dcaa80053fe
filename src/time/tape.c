/* Keeps some records of a run in time, and computes the others again. */
#include "src/time/tape.h"

PetscErrorCode TapeTakeVec(FathomTape *tape, Vec *v)
{
  PetscFunctionBegin;
  if (tape->nSpare) *v = tape->spare[--tape->nSpare];
  else PetscCall(VecDuplicate(tape->like, v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TapeRelease(FathomTape *tape, FathomRecord *record)
{
  FathomRecord own = *record;

  PetscFunctionBegin;
  *record = NULL;
  if (!own || --own->references) PetscFunctionReturn(PETSC_SUCCESS);
  if (tape->nSpare + tape->width > tape->room) {
    tape->room = 2 * (tape->nSpare + tape->width);
    PetscCall(PetscRealloc(tape->room * sizeof(Vec), &tape->spare));
  }
  for (PetscInt k = 0; k < tape->width; k++) {
    if (own->vecs[k] && ((PetscObject)own->vecs[k])->refct == 1) tape->spare[tape->nSpare++] = own->vecs[k];
    else PetscCall(VecDestroy(&own->vecs[k]));
  }
  PetscCall(PetscFree(own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TapeRewind(FathomTape *tape, PetscInt capacity, PetscInt last)
{
  PetscFunctionBegin;
  while (tape->nKept) PetscCall(TapeRelease(tape, &tape->kept[--tape->nKept]));
  PetscCall(TapeRelease(tape, &tape->latest));
  capacity       = PetscMin(capacity, last + 1);
  tape->complete = (PetscBool)(capacity > last);
  if (capacity == tape->capacity) PetscFunctionReturn(PETSC_SUCCESS);
  while (tape->nSpare) PetscCall(VecDestroy(&tape->spare[--tape->nSpare]));
  PetscCall(PetscFree(tape->kept));
  PetscCall(PetscMalloc1(capacity, &tape->kept));
  tape->capacity = capacity;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TapeReset(FathomTape *tape)
{
  PetscFunctionBegin;
  PetscCall(TapeRewind(tape, 0, 0));
  PetscCall(PetscFree(tape->spare));
  tape->room = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  How far from a checkpoint the next one goes, when `length` records from the first on are to be read backwards with
  c > 1 checkpoints. With r passes over each step, c of them reach over binomial(c + r, r) records.
*/
static PetscInt Split(PetscInt length, PetscInt c)
{
  PetscInt64 reach = 1, r = 0;

  for (; reach * (c + r + 1) / (r + 1) < length; r++) reach = reach * (c + r + 1) / (r + 1);
  return (PetscInt)PetscMax(PetscMin(reach, length - reach * c / (c + r)), 1);
}

static PetscBool IsToBeKept(const FathomTape *tape, PetscInt n, PetscInt goal)
{
  if (tape->complete || !n) return PETSC_TRUE;
  const PetscInt top = tape->kept[tape->nKept - 1]->step;

  return (PetscBool)(tape->nKept < tape->capacity &&
                     n >= top + Split(goal - top + 1, tape->capacity - tape->nKept + 1));
}

static FathomRecord Reference(FathomRecord record)
{
  if (record) record->references++;
  return record;
}

PetscErrorCode TapeSeek(FathomTape *tape, PetscInt n, PetscInt goal, FathomRecord *record)
{
  PetscBool converged = PETSC_TRUE;

  PetscFunctionBegin;
  *record = tape->complete && n < tape->nKept ? Reference(tape->kept[n]) : NULL;
  if (*record) PetscFunctionReturn(PETSC_SUCCESS);
  while (tape->nKept && tape->kept[tape->nKept - 1]->step > n) PetscCall(TapeRelease(tape, &tape->kept[--tape->nKept]));
  if (tape->latest && tape->latest->step > n) PetscCall(TapeRelease(tape, &tape->latest));
  if (!tape->latest && tape->nKept) tape->latest = Reference(tape->kept[tape->nKept - 1]);
  while (converged && (!tape->latest || tape->latest->step < n)) {
    FathomRecord next;

    PetscCall(PetscCalloc(sizeof(*next) + tape->width * sizeof(Vec), &next));
    next->step       = tape->latest ? tape->latest->step + 1 : 0;
    next->references = 1;
    PetscCall(tape->advance(tape->ctx, tape->latest, next, goal, &converged));
    PetscCall(TapeRelease(tape, converged ? &tape->latest : &next));
    if (converged) tape->latest = next;
    if (converged && IsToBeKept(tape, next->step, goal)) tape->kept[tape->nKept++] = Reference(next);
  }
  if (converged) *record = Reference(tape->latest);
  PetscFunctionReturn(PETSC_SUCCESS);
}
