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

static PetscErrorCode Diagonalize(FathomLanczos *lanczos, PetscBLASInt n, PetscReal diagonal[], PetscReal beside[])
{
  PetscBLASInt one = 1, info;
  PetscReal    unused;

  PetscFunctionBegin;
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

/* The sums of the start come first. Steps after a breakdown have worked on zeros, and are dropped. */
static PetscErrorCode FindRitzValues(FathomLanczos *lanczos, const PetscReal sums[])
{
  PetscReal    diagonal[FATHOM_MAX_LANCZOS_STEPS + 1] = {1}, beside[FATHOM_MAX_LANCZOS_STEPS + 1];
  PetscBLASInt n                                      = 0;

  PetscFunctionBegin;
  lanczos->exhausted = (PetscBool)(!(sums[2] > PetscSqr(FATHOM_LANCZOS_BREAKDOWN)));
  for (; n < lanczos->steps && !lanczos->exhausted; n++) {
    sums += 3;
    diagonal[n]        = sums[1] / sums[0];
    beside[n]          = PetscSqrtReal(PetscMax(sums[2] - diagonal[n] * sums[1], 0));
    lanczos->exhausted = (PetscBool)(!(beside[n] > FATHOM_LANCZOS_BREAKDOWN) || n + 1 == FATHOM_MAX_LANCZOS_STEPS);
  }
  PetscCall(Diagonalize(lanczos, n, diagonal, beside));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultMasked(const FathomLanczos *lanczos, const void *x, void *y)
{
  const FathomLevel *level = lanczos->level;

  PetscFunctionBegin;
  PetscCall(level->op->mult(level->op, x, y));
  if (lanczos->mask) PetscCall(ArrayWeigh(level->op->precision, level->n, 1, lanczos->mask, y, 0, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In the norm of the lines, a random residual is all smooth along them, and its product all rough. This has both. */
static PetscErrorCode StartOnLines(const FathomLanczos *lanczos)
{
  const FathomLevel *level   = lanczos->level;
  void              *parts[] = {level->r, level->t};
  PetscReal          weights[2];

  PetscFunctionBegin;
  PetscCall(LevelRandomize(level, lanczos->mask, parts[0], &weights[0]));
  PetscCall(MultMasked(lanczos, parts[0], parts[1]));
  for (int k = 0; k < 2; k++) {
    PetscCall(LinesSolve(level->lines, level->op->precision, PETSC_FALSE, parts[k], level->y));
    PetscCall(LevelDot(level, NULL, parts[k], level->y, &weights[k]));
    if (weights[k] != 0) weights[k] = 1 / PetscSqrtReal(PetscAbsReal(weights[k]));
  }
  PetscCall(ArrayCombine(level->op->precision, level->n, weights[0], parts[0], weights[1], parts[1], level->r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lines have no inner product at hand, so this runs CG from the start, with the residual in r and the direction in x. */
static PetscErrorCode IterateOnLines(FathomLanczos *lanczos, PetscInt steps)
{
  FathomLevel          *level                              = lanczos->level;
  const FathomPrecision precision                          = level->op->precision;
  PetscReal             diagonal[FATHOM_MAX_LANCZOS_STEPS] = {1}, beside[FATHOM_MAX_LANCZOS_STEPS], rho = INFINITY,
            alpha = INFINITY, next, energy;
  PetscBLASInt n  = 0;

  PetscFunctionBegin;
  PetscCall(StartOnLines(lanczos));
  for (; n < PetscMin(steps, FATHOM_MAX_LANCZOS_STEPS); n++) {
    PetscCall(LinesSolve(level->lines, precision, PETSC_FALSE, level->r, level->y));
    PetscCall(LevelDot(level, NULL, level->r, level->y, &next));
    const PetscReal beta = PetscAbsReal(next / rho);

    if (next == 0 || (n && !(beta > PetscSqr(FATHOM_LANCZOS_BREAKDOWN)))) break;
    PetscCall(ArrayCombine(precision, level->n, 1, level->y, beta, n ? level->x : level->y, level->x));
    PetscCall(MultMasked(lanczos, level->x, level->t));
    PetscCall(LevelDot(level, NULL, level->x, level->t, &energy));
    if (!(energy / next > 0)) break;
    if (n) beside[n - 1] = PetscSqrtReal(beta) / alpha;
    diagonal[n] = energy / next + beta / alpha;
    alpha       = next / energy;
    rho         = next;
    PetscCall(ArrayCombine(precision, level->n, 1, level->r, -alpha, level->t, level->r));
  }
  lanczos->exhausted = (PetscBool)(n < steps);
  PetscCall(Diagonalize(lanczos, n, diagonal, beside));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LanczosAdvance(FathomLanczos *lanczos, PetscInt steps)
{
  FathomLevel *level = lanczos->level;
  PetscReal    found[3 * (FATHOM_MAX_LANCZOS_STEPS + 1)], *sums;
  PetscInt     first;

  PetscFunctionBegin;
  if (lanczos->steps && (lanczos->exhausted || lanczos->steps >= steps)) PetscFunctionReturn(PETSC_SUCCESS);
  if (lanczos->lines) {
    PetscCall(IterateOnLines(lanczos, steps));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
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
