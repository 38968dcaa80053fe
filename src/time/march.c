/* The linear algebra of a scheme's steps. A record has u of all columns, and then any w. */
#include "src/time/march.h"
#include "src/linalg/many.h"

/* Part 0 is u, and 1 is w. */
static Vec Part(const FathomMarch *march, FathomRecord record, int part, PetscInt column)
{
  return record && part < StepsCountHistory(march->steps) ? record->vecs[part * march->nColumns + column] : NULL;
}

/* Sets the vectors of the stage, from some order on, to what the history gives. */
static PetscErrorCode Recall(FathomMarch *march, const FathomStage *stage, FathomRecord before, int first)
{
  PetscFunctionBegin;
  for (int order = first; order <= march->steps->nRates; order++) {
    for (PetscInt j = 0; j < march->nColumns; j++)
      PetscCall(VecCombine_Internal(march->stage[order][j], 2, stage->past[order],
                                    (Vec[]){Part(march, before, 0, j), Part(march, before, 1, j)}));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Start(FathomMarch *march, FathomRecord first, PetscInt goal, PetscBool *converged)
{
  const PetscInt  n     = march->nColumns;
  const PetscBool rates = (PetscBool)(march->steps->nRates == 2 && !march->steady);

  PetscFunctionBegin;
  for (PetscInt k = 0; k < (rates ? 2 : 1) * n; k++) {
    PetscCall(TapeTakeVec(&march->tape, &first->vecs[k]));
    PetscCall(VecZeroEntries(first->vecs[k]));
  }
  PetscCall(march->start(march, first->vecs, rates ? first->vecs + n : NULL));
  if (!march->steady) PetscFunctionReturn(PETSC_SUCCESS);
  const FathomStage stage = StepsGetStage(march->steps, 0);

  PetscCall(Recall(march, &stage, first, 0));
  PetscCall(march->solve(march, 0, goal, converged));
  for (PetscInt j = 0; j < n; j++) PetscCall(VecCopy(march->stage[0][j], first->vecs[j]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Even the guess follows from the record alone, so that a step gives the same when it is taken again. */
static PetscErrorCode Advance(void *ctx, FathomRecord before, FathomRecord after, PetscInt goal, PetscBool *converged)
{
  FathomMarch      *march = ctx;
  const FathomStage stage = StepsGetStage(march->steps, after->step);

  PetscFunctionBegin;
  march->entered = -1;
  if (!before) {
    PetscCall(Start(march, after, goal, converged));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(Recall(march, &stage, before, 0));
  PetscCall(march->solve(march, after->step, goal, converged));
  for (PetscInt k = 0; k < march->tape.width && *converged; k++) {
    const PetscInt   j       = k % march->nColumns;
    const PetscReal *weights = stage.next[k / march->nColumns];
    const Vec        terms[] = {march->stage[0][j], Part(march, before, 0, j), Part(march, before, 1, j)};

    if (weights[0] == 0) PetscCall(PetscObjectReference((PetscObject)(after->vecs[k] = terms[1]))); /* BDF2 */
    else {
      PetscCall(TapeTakeVec(&march->tape, &after->vecs[k]));
      PetscCall(VecCombine_Internal(after->vecs[k], 3, weights, terms));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MarchSetUp(FathomMarch *march, Vec like)
{
  PetscFunctionBegin;
  march->entered = -1;
  march->tape    = (FathomTape){
       .advance = Advance, .ctx = march, .like = like, .width = StepsCountHistory(march->steps) * march->nColumns};
  for (int order = 0; order <= march->steps->nRates; order++)
    PetscCall(VecDuplicateVecs(like, march->nColumns, &march->stage[order]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt MarchCountVectors(const FathomSteps *steps)
{
  return (steps->scheme == FATHOM_SCHEME_ALPHA2 ? 2 : 1) * (steps->n + 1);
}

PetscErrorCode MarchRewind(FathomMarch *march, PetscInt nVectors)
{
  const PetscInt  last = march->steps->n;
  const PetscBool fits = (PetscBool)(nVectors / march->nColumns >= MarchCountVectors(march->steps));

  PetscFunctionBegin;
  march->entered = -1;
  for (int k = 0; k < 2; k++) PetscCall(TapeRelease(&march->tape, &march->held[k]));
  PetscCall(TapeRewind(&march->tape, fits ? last + 1 : PetscMax(nVectors / march->tape.width, 1), last));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MarchReset(FathomMarch *march)
{
  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) PetscCall(TapeRelease(&march->tape, &march->held[k]));
  PetscCall(TapeReset(&march->tape));
  for (int order = 0; order < FATHOM_ORDERS; order++) PetscCall(VecDestroyVecs(march->nColumns, &march->stage[order]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Holds record n and, if asked or at hand, the one before. Going either way, one of them is there from the last call. */
static PetscErrorCode Hold(FathomMarch *march, PetscInt n, PetscInt goal, PetscBool both, PetscBool *converged)
{
  FathomRecord *held = march->held, old[] = {held[0], held[1]};

  PetscFunctionBegin;
  held[0] = held[1] = NULL;
  for (int k = 0; k < 2; k++) {
    if (old[k] && (old[k]->step == n || old[k]->step == n - 1)) held[old[k]->step == n] = old[k];
    else PetscCall(TapeRelease(&march->tape, &old[k]));
  }
  both = (PetscBool)(both && n);
  if (both && !held[0]) PetscCall(TapeSeek(&march->tape, n - 1, held[1] && goal == n ? n - 1 : goal, &held[0]));
  *converged = (PetscBool)(held[0] || !both);
  if (*converged && !held[1]) PetscCall(TapeSeek(&march->tape, n, goal, &held[1]));
  if (!held[1]) *converged = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MarchSeek(FathomMarch *march, PetscInt n, PetscInt goal, const Vec *u[])
{
  PetscBool converged = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(Hold(march, n, goal, PETSC_FALSE, &converged));
  *u = converged ? march->held[1]->vecs : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MarchEnter(FathomMarch *march, PetscInt n, PetscInt goal, PetscBool *converged)
{
  const FathomStage stage = StepsGetStage(march->steps, n);
  const PetscReal  *next  = stage.next[0];

  PetscFunctionBegin;
  *converged = PETSC_TRUE;
  if (march->entered == n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Hold(march, n, goal, PETSC_TRUE, converged));
  if (!*converged) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Recall(march, &stage, march->held[0], 1));
  for (PetscInt j = 0; j < march->nColumns; j++)
    PetscCall(VecCombine_Internal(march->stage[0][j], 2, (PetscReal[]){1 / next[0], -next[1] / next[0]},
                                  (Vec[]){Part(march, march->held[1], 0, j), Part(march, march->held[0], 0, j)}));
  march->entered = n;
  PetscFunctionReturn(PETSC_SUCCESS);
}
