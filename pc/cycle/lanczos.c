/* The extreme eigenvalues of a level. */
#include "pc/cycle/lanczos.h"
#include <petscblaslapack.h>

PetscErrorCode LevelMultPart(FathomLevel *level, PetscReal sign)
{
  PetscFunctionBegin;
  PetscCall(level->op->mult(level->op, level->x, level->t));
  PetscCall(level->op->multtranspose(level->op, level->x, level->r));
  PetscCall(ArrayCombine(level->op->precision, level->n, 0.5, level->t, sign / 2, level->r, level->t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Step k begins with its vector in x, and with beta times the one before in y. */
static PetscErrorCode Step(const FathomLanczos *lanczos, PetscInt k, PetscReal sums[])
{
  FathomLevel           *level = lanczos->level;
  const FathomRelaxation step  = {.momentum = 1, .gain = -1, .w = lanczos->weights, .previous = k ? level->y : NULL};
  FathomQueue            queue = {.precision = level->op->precision};

  PetscFunctionBegin;
  if (lanczos->symmetric) {
    PetscCall(QueueRelax(&queue, level->op, PETSC_FALSE, &step, level->x, level->t, level->y));
    PetscCall(QueueFlush(&queue));
  } else {
    PetscCall(LevelMultPart(level, 1));
    PetscCall(ArrayRelax(queue.precision, level->n, &step, level->t, level->y));
  }
  PetscCall(LanczosOrthonormalize(lanczos, level->x, level->y, sums));
  LevelSwapIterates(level);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The sums of the start come first. Steps after a breakdown have worked on zeros, and are dropped. */
static PetscErrorCode FindRitzValues(FathomLanczos *lanczos, const PetscReal sums[])
{
  PetscReal    diagonal[FATHOM_MAX_LANCZOS_STEPS + 1] = {1}, beside[FATHOM_MAX_LANCZOS_STEPS + 1], unused;
  PetscBLASInt n = 0, one = 1, info;

  PetscFunctionBegin;
  lanczos->exhausted = (PetscBool)(!(sums[2] > PetscSqr(FATHOM_LANCZOS_BREAKDOWN)));
  for (; n < lanczos->steps && !lanczos->exhausted; n++) {
    sums += 3;
    diagonal[n]        = sums[1] / sums[0];
    beside[n]          = PetscSqrtReal(PetscMax(sums[2] - diagonal[n] * sums[1], 0));
    lanczos->exhausted = (PetscBool)(!(beside[n] > FATHOM_LANCZOS_BREAKDOWN) || n + 1 == FATHOM_MAX_LANCZOS_STEPS);
  }
  lanczos->steps = n;
  lanczos->least = lanczos->greatest = diagonal[PetscMax(n - 1, 0)];
  if (!n || PetscIsInfOrNanReal(lanczos->least)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCallBLAS("LAPACKsteqr", LAPACKREALsteqr_("N", &n, diagonal, beside, &unused, &one, &unused, &info));
  PetscCall(PetscFPTrapPop());
  lanczos->least    = diagonal[0];
  lanczos->greatest = info ? PETSC_INFINITY : diagonal[n - 1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LanczosAdvance(FathomLanczos *lanczos, PetscInt steps)
{
  FathomLevel *level = lanczos->level;
  PetscReal    found[3 * (FATHOM_MAX_LANCZOS_STEPS + 1)], *sums;
  PetscInt     first;

  PetscFunctionBegin;
  if (lanczos->steps && (lanczos->exhausted || lanczos->steps >= steps)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ScratchReserve(&level->sums, sizeof(found)));
  sums = level->sums.data;
  if (!lanczos->steps) {
    PetscCall(MatGetOwnershipRange(level->A, &first, NULL));
    PetscCall(ArrayRandom(level->op->precision, level->n, first, lanczos->weights, level->x));
    PetscCall(LanczosOrthonormalize(lanczos, NULL, level->x, sums));
  }
  for (; lanczos->steps < PetscMin(steps, FATHOM_MAX_LANCZOS_STEPS); lanczos->steps++)
    PetscCall(Step(lanczos, lanczos->steps, &sums[3 * (size_t)(lanczos->steps + 1)]));
  PetscCall(CopyToHost(found, sums, sizeof(PetscReal) * 3 * (lanczos->steps + 1)));
  PetscCall(FindRitzValues(lanczos, found));
  PetscFunctionReturn(PETSC_SUCCESS);
}
