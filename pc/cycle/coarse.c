/* The solver of the coarsest level: any KSP, with a default that suits the level and the precision. */
#include "pc/cycle/cycle.h"
#include "src/sys/stack.h"
#include "src/linalg/aij.h"
#include "src/linalg/unit.h"
#include "src/fem/transfer.h"
#include <fathom/replicated.h>
#include <fathom/amgsingle.h>
#include <petscdmda.h>
#include <float.h>

PetscErrorCode CoarseCreate(PC pc)
{
  FathomCycle *cycle = pc->data;
  const char  *prefix;

  PetscFunctionBegin;
  if (!cycle->coarse) {
    PetscCall(KSPCreate(PetscObjectComm((PetscObject)pc), &cycle->coarse));
    PetscCall(KSPSetNestLevel(cycle->coarse, pc->kspnestlevel));
    PetscCall(PetscObjectIncrementTabLevel((PetscObject)cycle->coarse, (PetscObject)pc, 1));
    PetscCall(PetscObjectSetOptions((PetscObject)cycle->coarse, ((PetscObject)pc)->options));
    PetscCall(KSPSetType(cycle->coarse, KSPPREONLY));
  }
  PetscCall(PCGetOptionsPrefix(pc, &prefix));
  PetscCall(KSPSetOptionsPrefix(cycle->coarse, prefix));
  PetscCall(KSPAppendOptionsPrefix(cycle->coarse, cycle->type->name));
  PetscCall(KSPAppendOptionsPrefix(cycle->coarse, "_coarse_"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoarseReset(FathomCycle *cycle)
{
  PetscFunctionBegin;
  if (cycle->coarse) PetscCall(KSPReset(cycle->coarse));
  PetscCall(MatDestroy(&cycle->shifted));
  PetscCall(MatDestroy(&cycle->onHost));
  PetscCall(VecDestroy(&cycle->coarseB));
  PetscCall(VecDestroy(&cycle->coarseX));
  PetscCall(PetscArrayzero(cycle->nullSpaces, PETSC_STATIC_ARRAY_LENGTH(cycle->nullSpaces)));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&cycle->unit[k]));
  PetscCall(KernelFree(&cycle->inverse.data));
  cycle->nested   = NULL;
  cycle->inverted = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelIsUpwind(const FathomCycle *cycle, const FathomLevel *level, PetscBool *upwind)
{
  const char *whyNot = NULL;
  PetscBool   plex = PETSC_FALSE, continuous = PETSC_TRUE;
  PetscInt    degree;

  PetscFunctionBegin;
  if (cycle->type->overDegrees && !cycle->symmetric && !cycle->singular)
    PetscCall(PetscObjectTypeCompare((PetscObject)level->dm, DMPLEX, &plex));
  if (plex) PetscCall(PlexGetDegree(level->dm, &degree, &continuous, &whyNot));
  *upwind = (PetscBool)(!whyNot && !continuous);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoarseSetPivots(const FathomCycle *cycle, PC pc)
{
  const PetscReal pivot = 100 * PETSC_MACHINE_EPSILON / cycle->scale;
  PetscInt        n     = 0;
  PetscBool       blocks;
  KSP            *parts;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCBJACOBI, &blocks));
  if (blocks) PetscCall(PCBJacobiGetSubKSP(pc, &n, NULL, &parts));
  for (PetscInt i = 0; i < n; i++) {
    PetscCall(KSPGetPC(parts[i], &pc));
    PetscCall(PCFactorSetZeroPivot(pc, pivot));
    PetscCall(PCFactorSetShiftAmount(pc, pivot));
    PetscCall(PCSetFromOptions(pc));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseDefault(FathomCycle *cycle, PCType *type)
{
  FathomLevel *level = &cycle->levels[cycle->nLevels - 1];
  DM           below = NULL;
  PetscBool    grid, upwind = PETSC_FALSE;
  PetscInt     size;

  PetscFunctionBegin;
  PetscCall(MatGetSize(level->A, &size, NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)level->dm, DMDA, &grid));
  if (level->dm) PetscCall(DMGetCoarseDM(level->dm, &below));
#if defined(FATHOM_HAVE_HYPRE_SINGLE)
  /* PCAMGSINGLE alone mends rows of different scales, and turns to double precision if its cycle is unstable. */
  if (cycle->requested == FATHOM_PRECISION_SINGLE && (!cycle->fallback || !cycle->symmetric)) *type = PCAMGSINGLE;
  else *type = PetscDefined(HAVE_HYPRE) && !cycle->singular ? PCHYPRE : PCGAMG;
#else
  *type = PCGAMG;
#endif
  PetscCall(LevelIsUpwind(cycle, level, &upwind));
  if (upwind) *type = PCBJACOBI;
  /* The meshes of a level that was found cheap to factor are of no use. */
  else if (cycle->type->overDegrees && (grid || below) && !(cycle->motions && level->elasticSolver)) *type = PCGMG;
  else if (size <= cycle->directLimit) *type = PCREDUNDANT;
  else if (cycle->motions) PetscCall(ElasticChooseSolver(level, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoarseIsAlgebraic(PC pc, PetscBool *algebraic)
{
  FathomCycle *cycle = pc->data;
  PCType       type  = NULL, current;
  PetscBool    given, ours;
  PC           inner;

  PetscFunctionBegin;
  *algebraic = PETSC_FALSE;
  if (cycle->motions) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CoarseCreate(pc));
  PetscCall(KSPGetPC(cycle->coarse, &inner));
  PetscCall(PCGetType(inner, &current));
  PetscCall(PetscStrcmp(current, cycle->coarseDefault, &ours));
  PetscCall(PetscOptionsHasName(((PetscObject)inner)->options, ((PetscObject)inner)->prefix, "-pc_type", &given));
  PetscCall(ChooseDefault(cycle, &type));
  *algebraic = (PetscBool)(ours && !given && strcmp(type, PCGMG) != 0 && strcmp(type, PCREDUNDANT) != 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConfigureGathered(PC redundant)
{
  KSP ksp;
  PC  pc;

  PetscFunctionBegin;
  PetscCall(PCRedundantGetKSP(redundant, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  /* PETSc's threshold for a zero pivot is absolute, and the matrix may have any scale. */
  PetscCall(PCFactorSetZeroPivot(pc, DBL_MIN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Follows the default as it changes, unless the user has set a type. The options have the last word. */
static PetscErrorCode Configure(FathomCycle *cycle, PC inner)
{
  FathomCycle *nested;
  PCType       type = NULL, current;
  PetscBool    unchanged, ours, direct, gamg;

  PetscFunctionBegin;
  PetscCall(ChooseDefault(cycle, &type));
  PetscCall(PetscStrcmp(type, cycle->coarseDefault, &unchanged));
  if (unchanged) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCGetType(inner, &current));
  PetscCall(PetscStrcmp(current, cycle->coarseDefault, &ours));
  cycle->coarseDefault = type;
  if (ours || !current) {
    PetscCall(PCSetType(inner, type));
    if (cycle->levels[cycle->nLevels - 1].onHost) PetscCall(PCAMGSingleSetInt(inner, "device", 0));
    PetscCall(PCGetCycle_Multigrid(inner, &nested));
    if (nested) {
      nested->requested = cycle->requested;
      nested->warn      = cycle->warn;
    }
  }
  PetscCall(KSPSetFromOptions(cycle->coarse));
  PetscCall(PetscObjectTypeCompare((PetscObject)inner, PCGAMG, &gamg));
  if (gamg && cycle->motions && (ours || !current)) {
    PetscCall(ElasticConfigure(&cycle->levels[cycle->nLevels - 1], inner));
    PetscCall(PCSetFromOptions(inner));
  }
  PetscCall(PetscObjectTypeCompare((PetscObject)inner, PCREDUNDANT, &direct));
  if (direct) PetscCall(ConfigureGathered(inner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The finest smoother of PCGAMG takes its work vectors from the DM, and cannot combine Kokkos' with those of a MATAIJ. It
  keeps a DM when the coarsest level changes, so it gets none with Kokkos vectors whatever this level's matrix is.
*/
static PetscErrorCode WithholdDM(FathomCycle *cycle, PC inner)
{
  const FathomLevel *level = &cycle->levels[cycle->nLevels - 1];
  VecType            ofDM, ofMatrix;
  PetscBool          gamg;

  PetscFunctionBegin;
  cycle->standardOnly = PETSC_FALSE;
  PetscCall(PetscObjectTypeCompare((PetscObject)inner, PCGAMG, &gamg));
  if (!gamg || !level->dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetVecType(level->dm, &ofDM));
  PetscCall(MatGetVecType(level->aij, &ofMatrix));
  cycle->standardOnly = (PetscBool)(strstr(ofDM, VECKOKKOS) && !strstr(ofMatrix, VECKOKKOS));
  if (strstr(ofDM, VECKOKKOS)) PetscCall(PCSetDM(inner, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  A copy of a singular matrix with its diagonal raised by a little more than round-off, so that it can be factored.
  The KSP projects away what that inverse magnifies, if it knows the null space.
*/
static PetscErrorCode Shift(PC pc, Mat A, MatNullSpace right)
{
  FathomCycle *cycle = pc->data;
  MatNullSpace left, near;
  Vec          diagonal;

  PetscFunctionBegin;
  if (cycle->shifted) PetscCall(MatCopy(A, cycle->shifted, SAME_NONZERO_PATTERN));
  else PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &cycle->shifted));
  PetscCall(MatCreateVecs(A, NULL, &diagonal));
  PetscCall(MatGetDiagonal(A, diagonal));
  PetscCall(VecScale(diagonal, 1e-11));
  PetscCall(MatDiagonalSet(cycle->shifted, diagonal, ADD_VALUES));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(MatGetTransposeNullSpace(A, &left));
  PetscCall(MatGetNearNullSpace(A, &near));
  PetscCall(MatSetNullSpace(cycle->shifted, right));
  PetscCall(MatSetTransposeNullSpace(cycle->shifted, cycle->symmetric ? right : left));
  PetscCall(MatSetNearNullSpace(cycle->shifted, near));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  A level that is factored goes to the host. So few rows cannot run a device's triangular solves in parallel, and PETSc's
  own factorization and SOR of a MATAIJKOKKOS with inodes read the host's values without bringing them up to date.
*/
static PetscErrorCode SetOperators(FathomCycle *cycle, PC inner, Mat A)
{
  MatSolverType solver = NULL;
  PetscBool     host, kokkos;

  PetscFunctionBegin;
  PetscCall(PCFactorGetMatSolverType(inner, &solver));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)inner, &host, PCREDUNDANT, PCSOR, ""));
  if (solver && !strcmp(solver, MATSOLVERPETSC)) host = PETSC_TRUE;
  PetscCall(MatIsKokkos_Internal(A, &kokkos));
  if (host && kokkos) PetscCall(MatCopyToHost_Internal(A, &cycle->onHost));
  PetscCall(KSPSetOperators(cycle->coarse, A, host && kokkos ? cycle->onHost : A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The solutions for all unit vectors, which have passed through the solver's null spaces too. */
static PetscErrorCode Invert(FathomCycle *cycle, PetscInt n)
{
  const size_t bytes = sizeof(PetscScalar) * n * n;
  PetscScalar *inverse;
  Vec          b, x;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n * n, &inverse));
  if (!cycle->unit[0]) {
    PetscCall(VecCreateSeq(PetscObjectComm((PetscObject)cycle->coarse), n, &cycle->unit[0]));
    PetscCall(VecDuplicate(cycle->unit[0], &cycle->unit[1]));
  }
  b = cycle->unit[0];
  x = cycle->unit[1];
  PetscCall(PetscLogEventBegin(fathomCycleEvents.coarse, 0, 0, 0, 0));
  for (PetscInt j = 0; j < n; j++) {
    PetscCall(VecSetUnit_Internal(b, j));
    PetscCall(VecPlaceArray(x, &inverse[j * n]));
    PetscCall(KSPSolve(cycle->coarse, b, x));
    PetscCall(VecResetArray(x));
  }
  PetscCall(PetscLogEventEnd(fathomCycleEvents.coarse, 0, 0, 0, 0));
  PetscCall(ScratchReserve(&cycle->inverse, bytes));
  PetscCall(CopyFromHost(cycle->inverse.data, inverse, bytes));
  PetscCall(PetscFree(inverse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One card multiplies by the inverse of a small level in less time than it takes to hand the host a vector. */
static PetscErrorCode ChooseInverse(FathomCycle *cycle, PC inner)
{
  const FathomLevel *level = &cycle->levels[cycle->nLevels - 1];
  PetscBool          defers, once, direct;
  PetscMPIInt        size;

  PetscFunctionBegin;
  CallOn(level->onHost, QueueDefers(&defers));
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)inner), &size));
  PetscCall(PetscObjectTypeCompare((PetscObject)cycle->coarse, KSPPREONLY, &once));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)inner, &direct, PCREDUNDANT, PCREPLICATED, ""));
  cycle->inverted = defers && size == 1 && once && direct && !cycle->failed && level->n <= FATHOM_QUEUE_DENSE_LIMIT &&
                    cycle->nLevels > 1;
  if (cycle->inverted) PetscCall(Invert(cycle, level->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoarseSetUp(PC pc)
{
  FathomCycle   *cycle = pc->data, *nested;
  FathomLevel   *level = &cycle->levels[cycle->nLevels - 1];
  Mat            A     = level->aij;
  MatNullSpace   nullSpace, near;
  PC             inner;
  PCFailedReason reason;
  PetscBool      once, gamg, lend, known;

  PetscFunctionBegin;
  if (A != pc->pmat) PetscCall(MatSetOption(A, MAT_SYMMETRIC, cycle->symmetric));
  PetscCall(CycleRestrictNullSpaces(pc));
  PetscCall(MatGetNullSpace(A, &nullSpace));
  if (!nullSpace && A == pc->pmat) PetscCall(MatGetNullSpace(pc->mat, &nullSpace));
  /* The user's matrix has the motions only while the solver is set up. */
  PetscCall(MatGetNearNullSpace(A, &near));
  lend = (PetscBool)(!near && A == pc->pmat && cycle->motions);
  if (lend) PetscCall(MatSetNearNullSpace(A, cycle->motions));

  PetscCall(CoarseCreate(pc));
  PetscCall(KSPGetPC(cycle->coarse, &inner));
  PetscCall(PCSetDM(inner, level->dm));
  PetscCall(KSPGetOperatorsSet(cycle->coarse, &known, NULL));
  if (!known) PetscCall(KSPSetOperators(cycle->coarse, A, A));
  PetscCall(Configure(cycle, inner));
  PetscCall(WithholdDM(cycle, inner));
  PetscCall(PCGetCycle_Multigrid(inner, &nested));
  if (nested) {
    nested->above  = cycle;
    nested->linear = cycle->linear;
  } else if (cycle->singular) PetscCall(Shift(pc, A, nullSpace));
  PetscCall(SetOperators(cycle, inner, !nested && cycle->singular ? cycle->shifted : A));
  PetscCall(PCSetFailedReason(inner, PC_NOERROR));
  CallNested(KSPSetUp(cycle->coarse));
  PetscCall(PCReduceFailedReason(inner));
  PetscCall(PCGetFailedReason(inner, &reason));
  cycle->failed = (PetscBool)(reason != PC_NOERROR);
  if (lend) PetscCall(MatSetNearNullSpace(A, NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)inner, PCGAMG, &gamg));
  if (gamg && cycle->motions && !cycle->failed) PetscCall(ElasticFinishSetUp(cycle, inner));
  if (!cycle->failed) PetscCall(CoarseSetPivots(cycle, inner));

  PetscCall(PetscObjectTypeCompare((PetscObject)cycle->coarse, KSPPREONLY, &once));
  cycle->nested = once && nested && nested->nLevels > 1 && nested->precision == cycle->precision ? nested : NULL;
  if (!cycle->coarseB && !cycle->nested) PetscCall(MatCreateVecs(A, &cycle->coarseX, &cycle->coarseB));
  PetscCall(ChooseInverse(cycle, inner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoarseGetOffer(const FathomCycle *cycle, FathomRequest request, FathomOffer *offer)
{
  PetscBool once;
  PC        inner;

  PetscFunctionBegin;
  *offer = (FathomOffer){0};
  PetscCall(PetscObjectTypeCompare((PetscObject)cycle->coarse, KSPPREONLY, &once));
  PetscCall(KSPGetPC(cycle->coarse, &inner));
  if (once) CallOn(PETSC_FALSE, PCGetOffer_Internal(inner, request, offer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
