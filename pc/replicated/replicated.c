/* PCREPLICATED: every rank factors the whole matrix, and solves for its share of the columns of a block. */
#include <fathom/replicated.h>
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>
#include "pc/replicated/loads.h"
#include "src/linalg/dissection.h"

#if PetscDefined(HAVE_SUITESPARSE)
  #define CHOLESKY_SOLVER MATSOLVERCHOLMOD
  #define LU_SOLVER       MATSOLVERUMFPACK
#else
  #define CHOLESKY_SOLVER MATSOLVERPETSC
  #define LU_SOLVER       MATSOLVERPETSC
#endif

enum { CHOLESKY, LU };

typedef struct {
  Mat              whole, upper;       /* the matrix, and the triangle of it that CHOLMOD reads */
  Mat              factors[2], factor; /* the last is that in use, or NULL after a failure */
  FathomKnownLoads span;
} PC_Replicated;

static PetscErrorCode PCReset_Replicated(PC pc)
{
  PC_Replicated *own = pc->data;

  PetscFunctionBegin;
  PetscCall(MatDestroy(&own->whole));
  PetscCall(MatDestroy(&own->upper));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&own->factors[k]));
  PetscCall(KnownLoadsReset(&own->span));
  own->factor = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Gather(PC pc)
{
  PC_Replicated *own = pc->data;
  PetscMPIInt    size;
  Mat            assembled;
  PetscBool      aij;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)pc), &size));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc->pmat, &aij, MATSEQAIJ, MATMPIAIJ, ""));
  if (pc->flag != SAME_NONZERO_PATTERN || !aij) PetscCall(PCReset_Replicated(pc));
  PetscCall(aij ? PetscObjectReference((PetscObject)(assembled = pc->pmat))
                : MatConvert(pc->pmat, MATAIJ, MAT_INITIAL_MATRIX, &assembled));
  if (size > 1)
    PetscCall(MatCreateRedundantMatrix(assembled, size, PETSC_COMM_SELF,
                                       own->whole ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &own->whole));
  else {
    PetscCall(MatDestroy(&own->whole));
    PetscCall(PetscObjectReference((PetscObject)(own->whole = assembled)));
  }
  PetscCall(MatDestroy(&assembled));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc offers no CHOLMOD for a matrix with blocks, so this goes through one without, on the same arrays. */
static PetscErrorCode TakeUpper(Mat A, Mat *upper)
{
  const PetscInt *starts, *columns;
  PetscScalar    *values;
  PetscInt        n;
  Mat             plain;

  PetscFunctionBegin;
  PetscCall(MatGetSize(A, &n, NULL));
  PetscCall(MatSeqAIJGetCSRAndMemType(A, &starts, &columns, &values, NULL));
  PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, n, n, (PetscInt *)starts, (PetscInt *)columns, values, &plain));
  PetscCall(MatSetOption(plain, MAT_SYMMETRIC, PETSC_TRUE));
  PetscCall(MatConvert(plain, MATSEQSBAIJ, *upper ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, upper));
  PetscCall(MatDestroy(&plain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* CHOLMOD would try its own orderings beside one that it is given, and only an option tells it not to. */
static PetscErrorCode AnalyzeByCholmod(PC pc, Mat F, const MatFactorInfo *info)
{
  const PC_Replicated *own    = pc->data;
  const char          *prefix = ((PetscObject)pc)->prefix;
  char                 option[PETSC_MAX_OPTION_NAME];
  PetscBool            given;
  IS                   order = NULL;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(option, sizeof(option), "-%smat_cholmod_nmethods", prefix ? prefix : ""));
  PetscCall(PetscOptionsHasName(NULL, NULL, option, &given));
  if (!given) PetscCall(MatDissect_Internal(own->whole, &order));
  if (order) PetscCall(PetscOptionsSetValue(NULL, option, "1"));
  PetscCall(MatCholeskyFactorSymbolic(F, own->upper, order, info));
  if (order) PetscCall(PetscOptionsClearValue(NULL, option));
  PetscCall(ISDestroy(&order));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes this the factor in use, unless it meets a bad pivot. */
static PetscErrorCode Factor(PC pc, int kind)
{
  PC_Replicated *own = pc->data;
  Mat            A = own->whole, *F = &own->factors[kind];
  MatFactorInfo  info;
  MatFactorError error;
  PetscErrorCode status;
  IS             rows = NULL, columns = NULL;
  PetscBool      orders;

  PetscFunctionBegin;
  PetscCall(MatFactorInfoInitialize(&info));
  info.fill = 5;
  if (kind == CHOLESKY) PetscCall(MatSetOption(A, MAT_SYMMETRIC, PETSC_TRUE));
  if (kind == CHOLESKY && PetscDefined(HAVE_SUITESPARSE)) {
    PetscCall(TakeUpper(A, &own->upper));
    A = own->upper;
  }
  if (!*F) {
    PetscCall(MatSetOptionsPrefixFactor(A, ((PetscObject)pc)->prefix));
    PetscCall(
      MatGetFactor(A, kind == LU ? LU_SOLVER : CHOLESKY_SOLVER, kind == LU ? MAT_FACTOR_LU : MAT_FACTOR_CHOLESKY, F));
    PetscCall(MatFactorGetCanUseOrdering(*F, &orders));
    if (orders && !PetscDefined(HAVE_SUITESPARSE)) PetscCall(MatGetOrdering(A, MATORDERINGND, &rows, &columns));
    if (kind == LU) PetscCall(MatLUFactorSymbolic(*F, A, rows, columns, &info));
    else PetscCall(A == own->upper ? AnalyzeByCholmod(pc, *F, &info) : MatCholeskyFactorSymbolic(*F, A, rows, &info));
    PetscCall(ISDestroy(&rows));
    PetscCall(ISDestroy(&columns));
  }
  PetscCall(MatFactorClearError(*F));
  /* SuiteSparse's wrappers raise an error for a bad pivot, where PETSc's own factorizations set a flag. */
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  status = kind == LU ? MatLUFactorNumeric(*F, A, &info) : MatCholeskyFactorNumeric(*F, A, &info);
  PetscCall(PetscPopErrorHandler());
  PetscCall(MatFactorGetError(*F, &error));
  if (!status && !error) own->factor = *F;
  else PetscCall(MatDestroy(F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The span may grow until the ranks together hold as much of it as one holds of the factor. */
static PetscErrorCode StartSpan(PC pc, Vec diagonal)
{
  PC_Replicated *own = pc->data;
  MatInfo        info;

  PetscFunctionBegin;
  PetscCall(KnownLoadsReset(&own->span));
  if (own->factor && own->factor == own->factors[CHOLESKY]) {
    PetscCall(MatGetInfo(own->factor, MAT_LOCAL, &info));
    own->span.most = (PetscInt)(info.nz_used / (2.0 * PetscMax(pc->pmat->rmap->N, 1)));
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &own->span.most, 1, MPIU_INT, MPI_MIN, PetscObjectComm((PetscObject)pc)));
  PetscCall(PetscObjectReference((PetscObject)(own->span.diagonal = diagonal)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_Replicated(PC pc)
{
  PC_Replicated *own = pc->data;
  PetscBool      known, symmetric, factored;
  PetscReal      size, least;
  Vec            diagonal;

  PetscFunctionBegin;
  PetscCall(Gather(pc));
  PetscCall(MatIsSymmetricKnown(pc->pmat, &known, &symmetric));
  PetscCall(MatNorm(own->whole, NORM_FROBENIUS, &size));
  /* Cholesky's method does not pivot, as a saddle point needs. */
  PetscCall(MatCreateVecs(own->whole, NULL, &diagonal));
  PetscCall(MatGetDiagonal(own->whole, diagonal));
  PetscCall(VecMin(diagonal, NULL, &least));
  own->factor = NULL;
  for (int kind = known && symmetric && least > 0 ? CHOLESKY : LU;
       kind <= LU && !own->factor && !PetscIsInfOrNanReal(size); kind++)
    PetscCall(Factor(pc, kind));
  factored = (PetscBool)(own->factor != NULL);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &factored, 1, MPI_C_BOOL, MPI_LAND, PetscObjectComm((PetscObject)pc)));
  pc->failedreason = factored ? PC_NOERROR : PC_FACTOR_NUMERIC_ZEROPIVOT;
  if (!factored) own->factor = NULL;
  PetscCall(StartSpan(pc, diagonal));
  PetscCall(VecDestroy(&diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves for n whole columns. */
static PetscErrorCode SolveOwn(Mat F, PetscBool transpose, PetscInt N, PetscInt n, PetscScalar b[], PetscScalar x[])
{
  MatFactorType type;
  Mat           B, X;

  PetscFunctionBegin;
  for (size_t i = 0; !F && i < (size_t)N * n; i++) x[i] = INFINITY;
  if (!F || !n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetFactorType(F, &type));
  PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, N, n, b, &B));
  PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, N, n, x, &X));
  PetscCall((transpose && type == MAT_FACTOR_LU ? MatMatSolveTranspose : MatMatSolve)(F, B, X));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Column j goes to rank j modulo their number, in as many rounds as a rank has columns. A round moves the rows of each
  rank to the owners of its columns, and later back.
*/
static PetscErrorCode Solve(PC pc, PetscBool transpose, PetscInt nColumns, const PetscScalar b[], PetscInt ldb,
                            PetscScalar x[], PetscInt ldx)
{
  const PetscLayout rows = pc->pmat->rmap;
  const MPI_Comm    comm = PetscObjectComm((PetscObject)pc);
  PetscMPIInt       rank, size, *counts, *starts, *wholeCounts, *wholeStarts;
  PetscScalar      *loads, *solutions;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  const PetscInt nRounds = (nColumns + size - 1) / size, nOwn = (nColumns + size - 1 - rank) / size;

  PetscCall(PetscMalloc6(size, &counts, size, &starts, size, &wholeCounts, size, &wholeStarts,
                         (size_t)nRounds * rows->N, &loads, (size_t)nRounds * rows->N, &solutions));
  for (PetscInt round = 0; round < 2 * nRounds; round++) {
    const PetscBool back = (PetscBool)(round >= nRounds);
    const PetscInt  k = round % nRounds, ld = back ? ldx : ldb;

    if (round == nRounds)
      PetscCall(SolveOwn(((PC_Replicated *)pc->data)->factor, transpose, rows->N, nOwn, loads, solutions));
    for (PetscMPIInt r = 0; r < size; r++) {
      PetscCall(PetscMPIIntCast(k * size + r < nColumns ? rows->n : 0, &counts[r]));
      PetscCall(PetscMPIIntCast(counts[r] ? (PetscInt64)r * ld : 0, &starts[r]));
      PetscCall(PetscMPIIntCast(k < nOwn ? rows->range[r + 1] - rows->range[r] : 0, &wholeCounts[r]));
      PetscCall(PetscMPIIntCast(rows->range[r], &wholeStarts[r]));
    }
    if (back)
      PetscCallMPI(MPI_Alltoallv(solutions + (size_t)k * rows->N, wholeCounts, wholeStarts, MPIU_SCALAR,
                                 PetscSafePointerPlusOffset(x, (size_t)k * size * ld), counts, starts, MPIU_SCALAR,
                                 comm));
    else
      PetscCallMPI(MPI_Alltoallv(PetscSafePointerPlusOffset(b, (size_t)k * size * ld), counts, starts, MPIU_SCALAR,
                                 loads + (size_t)k * rows->N, wholeCounts, wholeStarts, MPIU_SCALAR, comm));
  }
  PetscCall(PetscFree6(counts, starts, wholeCounts, wholeStarts, loads, solutions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveForward(PC pc, PetscInt n, const PetscScalar b[], PetscInt ldb, PetscScalar x[],
                                   PetscInt ldx)
{
  return Solve(pc, PETSC_FALSE, n, b, ldb, x, ldx);
}

static PetscErrorCode SolveTranspose(PC pc, PetscInt n, const PetscScalar b[], PetscInt ldb, PetscScalar x[],
                                     PetscInt ldx)
{
  return Solve(pc, PETSC_TRUE, n, b, ldb, x, ldx);
}

static PetscErrorCode SolveVec(PC pc, PetscBool transpose, Vec b, Vec x)
{
  const PetscScalar *from;
  PetscScalar       *to;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(b, &from));
  PetscCall(VecGetArrayWrite(x, &to));
  PetscCall(Solve(pc, transpose, 1, from, 0, to, 0));
  PetscCall(VecRestoreArrayWrite(x, &to));
  PetscCall(VecRestoreArrayRead(b, &from));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_Replicated(PC pc, Vec b, Vec x)
{
  return SolveVec(pc, PETSC_FALSE, b, x);
}

static PetscErrorCode PCApplyTranspose_Replicated(PC pc, Vec b, Vec x)
{
  return SolveVec(pc, PETSC_TRUE, b, x);
}

static PetscErrorCode SolveMat(PC pc, PetscBool transpose, Mat B, Mat X)
{
  const PetscScalar *from;
  PetscScalar       *to;
  PetscInt           n, ldb, ldx;

  PetscFunctionBegin;
  PetscCall(MatGetSize(B, NULL, &n));
  PetscCall(MatDenseGetLDA(B, &ldb));
  PetscCall(MatDenseGetLDA(X, &ldx));
  PetscCall(MatDenseGetArrayRead(B, &from));
  PetscCall(MatDenseGetArrayWrite(X, &to));
  PetscCall(KnownLoadsSolve(&((PC_Replicated *)pc->data)->span, pc, transpose ? SolveTranspose : SolveForward, n, from,
                            ldb, to, ldx));
  PetscCall(MatDenseRestoreArrayWrite(X, &to));
  PetscCall(MatDenseRestoreArrayRead(B, &from));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCMatApply_Replicated(PC pc, Mat B, Mat X)
{
  return SolveMat(pc, PETSC_FALSE, B, X);
}

static PetscErrorCode PCMatApplyTranspose_Replicated(PC pc, Mat B, Mat X)
{
  return SolveMat(pc, PETSC_TRUE, B, X);
}

static PetscErrorCode PCView_Replicated(PC pc, PetscViewer viewer)
{
  const PC_Replicated *own = pc->data;
  PetscBool            ascii, cholesky = (PetscBool)(own->factor == own->factors[CHOLESKY]);

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (ascii && own->factor)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  each rank has the %s factors of %s\n", cholesky ? "Cholesky" : "LU",
                                     cholesky ? CHOLESKY_SOLVER : LU_SOLVER));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCDestroy_Replicated(PC pc)
{
  PetscFunctionBegin;
  PetscCall(PCReset_Replicated(pc));
  PetscCall(PetscFree(pc->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

FATHOM_INTERN PetscErrorCode PCCreate_Replicated(PC pc);

/*MC
  PCREPLICATED - A sparse direct solver for many right-hand sides, of which every rank holds the whole factorization

  Level: intermediate

  Notes:
  `KSPMatSolve()` divides the columns among the ranks, which solve without communication. `PCREDUNDANT` solves for every
  column on every rank, and a distributed factorization of a small matrix spends its time on messages. The memory of a
  rank is that of a serial solver, so this suits some 10^5 unknowns.

  A matrix that is known to be symmetric gets Cholesky's factorization, and LU if it proves indefinite. The factors are
  CHOLMOD's and UMFPACK's if PETSc has SuiteSparse, and else its own. It runs on the host.

  With Cholesky's factors, the solutions of sparse blocks are kept until the matrix changes. Later sparse columns take a
  solve only for what they add to the span of the earlier ones, as those of a survey's sources and sensors seldom do.

.seealso: `PCREDUNDANT`, `PCCHOLESKY`, `KSPPREONLY`, `KSPMatSolve()`
M*/
PetscErrorCode PCCreate_Replicated(PC pc)
{
  PC_Replicated *own;

  PetscFunctionBegin;
  PetscCall(PetscNew(&own));
  pc->data                   = own;
  pc->ops->setup             = PCSetUp_Replicated;
  pc->ops->apply             = PCApply_Replicated;
  pc->ops->applytranspose    = PCApplyTranspose_Replicated;
  pc->ops->matapply          = PCMatApply_Replicated;
  pc->ops->matapplytranspose = PCMatApplyTranspose_Replicated;
  pc->ops->view              = PCView_Replicated;
  pc->ops->reset             = PCReset_Replicated;
  pc->ops->destroy           = PCDestroy_Replicated;
  PetscFunctionReturn(PETSC_SUCCESS);
}
