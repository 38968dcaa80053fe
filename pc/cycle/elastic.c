/*
  The coarsest level of an elastic body. Classical algebraic multigrid interpolates only the translations, and must be told
  which component each row has, which rollers obscure. It is also lost on a slender body, which bends by turning its cross
  sections. So the level is factored where that is cheap, as it is for slender bodies, and otherwise goes to smoothed
  aggregation with the rigid motions.
*/
#include "pc/cycle/cycle.h"
#include "src/fem/motions.h"
#include "src/linalg/fill.h"
#include <fathom/replicated.h>

/* The multiplications, for each entry of the matrix, that take as long as PCGAMG does for a set-up and a solve. */
static const PetscReal aggregationCost = 1000;

/* The same for a solve over linear elements that lock: hundreds of cycles with long smoothers. */
static const PetscReal lockedCost = 10000;

/* The most entries that all ranks together may gather. */
static const PetscReal mostGathered = 5e6;

/* Whether a motion along the first axis gives a force along the second, as it does not under a Laplacian of each. */
static PetscErrorCode CouplesAxes(Mat A, MatNullSpace motions, PetscBool *couples)
{
  const Vec  *translations;
  PetscRandom random;
  PetscReal   norms[2];
  Vec         x, force;

  PetscFunctionBegin;
  PetscCall(MatNullSpaceGetVecs(motions, NULL, NULL, &translations));
  PetscCall(MatCreateVecs(A, &x, &force));
  PetscCall(PetscRandomCreate(PetscObjectComm((PetscObject)A), &random));
  PetscCall(VecSetRandom(force, random));
  /* The DM's vectors may have another type than the matrix's. */
  PetscCall(VecCopy(translations[0], x));
  PetscCall(VecPointwiseMult(x, x, force));
  PetscCall(MatMult(A, x, force));
  for (PetscInt axis = 0; axis < 2; axis++) {
    PetscCall(VecCopy(translations[axis], x));
    PetscCall(VecPointwiseMult(x, x, force));
    PetscCall(VecNorm(x, NORM_1, &norms[axis]));
  }
  *couples = (PetscBool)(norms[1] > 1e-10 * norms[0]);
  PetscCall(PetscRandomDestroy(&random));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&force));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElasticFindMotions(PC pc)
{
  FathomCycle *cycle = pc->data;
  MatNullSpace given;
  PetscInt     n = 0;
  PetscBool    elastic;

  PetscFunctionBegin;
  PetscCall(MatGetNearNullSpace(pc->pmat, &given));
  if (!given) PetscCall(MatGetNearNullSpace(pc->mat, &given));
  if (given || !cycle->symmetric) PetscCall(MatNullSpaceDestroy(&cycle->motions));
  if (!cycle->symmetric || cycle->motions) PetscFunctionReturn(PETSC_SUCCESS);
  if (given) {
    PetscCall(MatNullSpaceGetVecs(given, NULL, &n, NULL));
    if (n >= 3) PetscCall(PetscObjectReference((PetscObject)(cycle->motions = given)));
  } else if (!cycle->above) {
    PetscCall(DMCreateRigidMotions_Internal(cycle->levels[0].dm, &cycle->motions));
    if (cycle->motions) PetscCall(MatNullSpaceGetVecs(cycle->motions, NULL, &n, NULL));
    elastic = (PetscBool)(n >= 3);
    if (elastic) PetscCall(CouplesAxes(pc->pmat, cycle->motions, &elastic));
    if (!elastic) PetscCall(MatNullSpaceDestroy(&cycle->motions));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Chooses once for a pattern. The cost is that of the alternative to a factorization. */
static PetscErrorCode Choose(FathomLevel *level, PetscReal cost, PCType *type)
{
  PetscFunctionBegin;
  if (!level->elasticSolver) {
    PetscBool   cheap = PETSC_FALSE;
    PetscMPIInt nRanks;
    MatInfo     info;

    PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)level->aij), &nRanks));
    PetscCall(MatGetInfo(level->aij, MAT_GLOBAL_SUM, &info));
    /* All ranks share the work of a cycle, while each does the whole factorization, and on the host. */
    if (info.nz_used * nRanks <= mostGathered)
      PetscCall(MatFactorsWithin_Internal(level->aij, cost * info.nz_used / nRanks, &cheap));
    level->elasticSolver = cheap ? PCREPLICATED : PCGAMG;
  }
  *type = level->elasticSolver;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElasticChooseSolver(FathomLevel *level, PCType *type)
{
  return Choose(level, aggregationCost, type);
}

PetscErrorCode ElasticFactorsFinest(FathomCycle *cycle, PetscBool *cheap)
{
  FathomLevel *finest = &cycle->levels[0], *last = &cycle->levels[cycle->nLevels - 1];
  const Mat    rows = finest->aij;
  PCType       type = NULL;
  PetscMPIInt  nRanks;
  PetscInt     many, few;
  MatInfo      info;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)finest->A), &nRanks));
  PetscCall(MatGetSize(finest->A, &many, NULL));
  PetscCall(MatGetSize(last->A, &few, NULL));
  PetscCall(MatGetInfo(last->aij, MAT_GLOBAL_SUM, &info));
  /* A higher degree has more rows, and longer ones. A matrix that is too large must not even be assembled. */
  if (rows || info.nz_used * PetscPowReal((PetscReal)many / few, 1.5) * nRanks <= mostGathered) {
    if (!rows) PetscCall(LevelAssemble(finest));
    PetscCall(Choose(finest, lockedCost, &type));
  }
  PetscCall(PetscStrcmp(type, PCREPLICATED, cheap));
  if (!*cheap) finest->elasticSolver = NULL;
  if (!rows && !*cheap) PetscCall(MatDestroy(&finest->aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElasticConfigure(const FathomLevel *level, PC gamg)
{
  PetscReal threshold = 0.05;
  PetscInt  bs;

  PetscFunctionBegin;
  /* Aggregates as wide as the body cannot bend. */
  PetscCall(PCGAMGSetCoarseEqLim(gamg, 2000));
  /* Aggregates stop at a jump of the stiffness, and follow it as it changes. Without blocks, that would split nodes. */
  PetscCall(MatGetBlockSize(level->aij, &bs));
  if (bs > 1) PetscCall(PCGAMGSetThreshold(gamg, &threshold, 1));
  PetscCall(PCGAMGSetThresholdScale(gamg, 0.5));
  PetscCall(PCGAMGSetReuseInterpolation(gamg, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElasticFinishSetUp(const FathomCycle *cycle, PC gamg)
{
  const PetscObject object = (PetscObject)gamg;
  PetscBool         given;
  KSP               last;
  PC                pc;

  PetscFunctionBegin;
  /* In bending, a V-cycle loses a factor on every level. */
  PetscCall(PetscOptionsHasName(object->options, object->prefix, "-pc_mg_cycle_type", &given));
  if (!given) PetscCall(PCMGSetCycleType(gamg, PC_MG_CYCLE_W));
  /* A second cycle saves as much work on the finer levels as it costs, and comes close to the factorization. */
  PetscCall(PetscOptionsHasName(object->options, object->prefix, "-pc_mg_multiplicative_cycles", &given));
  if (!given) PetscCall(PCMGMultiplicativeSetCycles(gamg, 2));
  PetscCall(PCMGGetCoarseSolve(gamg, &last));
  PetscCall(KSPGetPC(last, &pc));
  PetscCall(CoarseSetPivots(cycle, pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}
