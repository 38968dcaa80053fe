/*
  TAORSNCG with bounds. A step minimizes the quadratic model within them, by the primal-dual active set method of
  Hintermueller, Ito and Kunisch (SIAM J. Optim. 13, 2002): each round holds some variables at their bounds, solves for
  the others, holds those that went too far, and frees those that pull inwards. Merely cutting off a Newton step would leave
  kinks, which a smooth problem punishes so hard that its steps become tiny.
*/
#include "tao/rsncg/rsncg.h"
#include "src/linalg/shell.h"

enum { MAX_ROUNDS = 12 };

typedef struct {
  Mat H, P;
  PC  pc;
  Vec free; /* 1 or 0 */
  Vec residual, change, best, work;
} Problem;

PetscErrorCode TaoRSNCGSetUpBounds_Internal(Tao tao)
{
  Tao_RSNCG *rs    = (Tao_RSNCG *)tao->data;
  PetscReal  lower = PETSC_NINFINITY, upper = PETSC_INFINITY, room = 0;

  PetscFunctionBegin;
  if (tao->bounded) PetscCall(TaoComputeVariableBounds(tao));
  if (tao->XL) PetscCall(VecMax(tao->XL, NULL, &lower));
  if (tao->XU) PetscCall(VecMin(tao->XU, NULL, &upper));
  rs->bounded = (PetscBool)(lower > PETSC_NINFINITY || upper < PETSC_INFINITY);
  if (!rs->bounded) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(rs->method.globalization == TAO_RSNCG_LINE_SEARCH, PetscObjectComm((PetscObject)tao), PETSC_ERR_SUP,
             "With bounds, rsncg needs its line search, not a trust region");
  for (int k = 0; k < 2; k++) {
    Vec *bound = k ? &tao->XU : &tao->XL;

    if (*bound) continue;
    PetscCall(VecDuplicate(tao->solution, bound));
    PetscCall(VecSet(*bound, k ? PETSC_INFINITY : PETSC_NINFINITY));
  }
  PetscCall(VecWAXPY(rs->trial, -1, tao->XL, tao->XU));
  PetscCall(VecMin(rs->trial, NULL, &room));
  PetscCheck(room >= 0, PetscObjectComm((PetscObject)tao), PETSC_ERR_ARG_WRONG,
             "A lower bound lies above its upper bound");
  PetscCall(TaoRSNCGProject_Internal(tao, tao->solution));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A step that is meant to end on a bound misses it by rounding. */
PetscErrorCode TaoRSNCGProject_Internal(Tao tao, Vec x)
{
  const PetscScalar *lower, *upper, *start = NULL;
  PetscScalar       *array;
  PetscInt           n;

  PetscFunctionBegin;
  if (!((Tao_RSNCG *)tao->data)->bounded) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetLocalSize(x, &n));
  PetscCall(VecGetArrayRead(tao->XL, &lower));
  PetscCall(VecGetArrayRead(tao->XU, &upper));
  if (x != tao->solution) PetscCall(VecGetArrayRead(tao->solution, &start));
  PetscCall(VecGetArray(x, &array));
  for (PetscInt i = 0; i < n; i++) {
    const PetscReal rounding =
      4 * PETSC_MACHINE_EPSILON * (PetscAbsReal(array[i]) + (start ? PetscAbsReal(start[i]) : 0));

    if (array[i] <= lower[i] + rounding) array[i] = lower[i];
    else if (array[i] >= upper[i] - rounding) array[i] = upper[i];
  }
  PetscCall(VecRestoreArray(x, &array));
  if (x != tao->solution) PetscCall(VecRestoreArrayRead(tao->solution, &start));
  PetscCall(VecRestoreArrayRead(tao->XU, &upper));
  PetscCall(VecRestoreArrayRead(tao->XL, &lower));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Free(Mat A, Vec x, Vec y)
{
  Problem *problem;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &problem));
  PetscCall(MatMult(problem->H, x, y));
  PetscCall(VecPointwiseMult(y, y, problem->free));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_Free(PC pc, Vec r, Vec z)
{
  Problem *problem;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &problem));
  PetscCall(PCApply(problem->pc, r, z));
  PetscCall(VecPointwiseMult(z, z, problem->free));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves for the free variables, with the KSP's own preconditioner between two masks. */
static PetscErrorCode SolveFree(Tao tao, Problem *problem)
{
  PC  masked;
  Mat A;

  PetscFunctionBegin;
  PetscCall(MatCreateSymmetricShell_Internal(tao->solution, problem, MatMult_Free, &A));
  PetscCall(PCCreate(PetscObjectComm((PetscObject)tao), &masked));
  PetscCall(PCSetType(masked, PCSHELL));
  PetscCall(PCShellSetContext(masked, problem));
  PetscCall(PCShellSetApply(masked, PCApply_Free));
  PetscCall(KSPROCGSetMaxPairs(tao->ksp, 0));
  PetscCall(KSPSetPC(tao->ksp, masked));
  PetscCall(KSPSetOperators(tao->ksp, A, A));
  PetscCall(VecPointwiseMult(problem->work, problem->residual, problem->free));
  PetscCall(TaoRSNCGSolveLinear_Internal(tao, problem->work, problem->change));
  PetscCall(KSPSetPC(tao->ksp, problem->pc));
  PetscCall(KSPSetOperators(tao->ksp, problem->H, problem->P));
  PetscCall(PCDestroy(&masked));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The gradient of the model at the end of the step -d, and the model's value there. */
static PetscErrorCode Evaluate(Tao tao, Problem *problem, PetscReal *model)
{
  PetscReal dots[2];

  PetscFunctionBegin;
  PetscCall(MatMult(problem->H, tao->stepdirection, problem->residual));
  PetscCall(VecAYPX(problem->residual, -1, tao->gradient));
  PetscCall(VecMDot(tao->stepdirection, 2, ((Vec[]){tao->gradient, problem->residual}), dots));
  *model = -(dots[0] + dots[1]) / 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { CUT, FREED, HELD, NUM_COUNTS };

/* Cuts the step off at the bounds, and chooses the free variables. The first time, all that are on a bound count as held. */
static PetscErrorCode Choose(Tao tao, Problem *problem, PetscBool first, PetscInt counts[NUM_COUNTS])
{
  const Vec          inputs[] = {tao->solution, tao->XL, tao->XU, problem->residual};
  const PetscScalar *in[4];
  PetscScalar       *d, *free;
  PetscInt           n;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(counts, NUM_COUNTS));
  PetscCall(VecGetLocalSize(problem->free, &n));
  for (int k = 0; k < 4; k++) PetscCall(VecGetArrayRead(inputs[k], &in[k]));
  PetscCall(VecGetArray(tao->stepdirection, &d));
  PetscCall(VecGetArray(problem->free, &free));
  for (PetscInt i = 0; i < n; i++) {
    const PetscReal most = in[0][i] - in[1][i], least = in[0][i] - in[2][i], slope = in[3][i];

    if (first || free[i] == 0) {
      free[i] = !((d[i] == most && slope >= 0) || (d[i] == least && slope <= 0));
      counts[FREED] += free[i] != 0;
    } else if (d[i] > most || d[i] < least) {
      d[i]    = PetscClipInterval(d[i], least, most);
      free[i] = 0;
      counts[CUT]++;
    }
    counts[HELD] += free[i] == 0;
  }
  PetscCall(VecRestoreArray(problem->free, &free));
  PetscCall(VecRestoreArray(tao->stepdirection, &d));
  for (int k = 0; k < 4; k++) PetscCall(VecRestoreArrayRead(inputs[k], &in[k]));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, counts, NUM_COUNTS, MPIU_INT, MPI_SUM, PetscObjectComm((PetscObject)tao)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps the step that is best for the model. If none gains, the line search bends that of the first round along the bounds. */
static PetscErrorCode Iterate(Tao tao, Problem *problem)
{
  const Tao_RSNCG   *rs    = (Tao_RSNCG *)tao->data;
  PetscReal          least = 0, model = 0;
  PetscInt           counts[NUM_COUNTS];
  KSPConvergedReason reason;

  PetscFunctionBegin;
  PetscCall(VecZeroEntries(tao->stepdirection));
  PetscCall(VecCopy(tao->gradient, problem->residual));
  PetscCall(Choose(tao, problem, PETSC_TRUE, counts));
  for (int round = 0; round < MAX_ROUNDS; round++) {
    const PetscBool held = (PetscBool)(counts[HELD] > 0);

    /* Later rounds solve to the residual that the first had to reach. */
    if (round) PetscCall(KSPSetTolerances(tao->ksp, 0, rs->forcing * rs->firstResidual, PETSC_CURRENT, PETSC_CURRENT));
    PetscCall(held ? SolveFree(tao, problem) : TaoRSNCGSolveLinear_Internal(tao, problem->residual, problem->change));
    PetscCall(KSPGetConvergedReason(tao->ksp, &reason));
    PetscCall(VecAXPY(tao->stepdirection, 1, problem->change));
    if (!round) PetscCall(VecCopy(tao->stepdirection, problem->best));
    if (held) PetscCall(Evaluate(tao, problem, &model));
    PetscCall(Choose(tao, problem, PETSC_FALSE, counts));
    if (counts[CUT]) PetscCall(Evaluate(tao, problem, &model));
    if (model < least) PetscCall(VecCopy(tao->stepdirection, problem->best));
    least = PetscMin(least, model);
    PetscCall(PetscInfo(
      tao, "Round %d: model %g; %" PetscInt_FMT " held, %" PetscInt_FMT " of them newly, and %" PetscInt_FMT " freed\n",
      round, (double)model, counts[HELD], counts[CUT], counts[FREED]));
    if (!(counts[CUT] + counts[FREED]) || (reason < 0 && reason != KSP_DIVERGED_ITS) ||
        reason == KSP_CONVERGED_NEG_CURVE)
      break;
  }
  PetscCall(VecCopy(problem->best, tao->stepdirection));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TaoRSNCGSolveBounded_Internal(Tao tao)
{
  Problem    problem;
  Vec *const vecs[] = {&problem.free, &problem.residual, &problem.change, &problem.best, &problem.work};
  PetscReal  atol;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(tao->ksp, &problem.H, &problem.P));
  PetscCall(KSPGetTolerances(tao->ksp, NULL, &atol, NULL, NULL));
  PetscCall(KSPGetPC(tao->ksp, &problem.pc));
  PetscCall(PetscObjectReference((PetscObject)problem.pc));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(vecs); i++) PetscCall(VecDuplicate(tao->solution, vecs[i]));
  PetscCall(Iterate(tao, &problem));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(vecs); i++) PetscCall(VecDestroy(vecs[i]));
  PetscCall(PCDestroy(&problem.pc));
  PetscCall(KSPSetTolerances(tao->ksp, PETSC_CURRENT, atol, PETSC_CURRENT, PETSC_CURRENT));
  PetscFunctionReturn(PETSC_SUCCESS);
}
