/* A dense symmetric operator as the Schur complement of a sparse matrix, which MUMPS factors on the host. */
#include "src/linalg/saddle.h"
#include "src/linalg/aij.h"
#include "src/linalg/selected.h"

/* The unknowns on meshes past which the factors are too large to try; the right-hand sides of one solve; the entries of a row that is squared. */
enum { MAX_PLANE = 2000000, MAX_SPACE = 300000, MAX_COLUMNS = 32, MAX_ROW = 512 };

typedef struct {
  PetscInt  row, column;
  PetscReal value;
} Entry;

struct _n_FathomSaddle {
  MPI_Comm          comm;
  char             *prefix;
  Vec               like;
  PetscInt          nOwn, size;
  PetscReal         fullness; /* the share of the limit that the unknowns take */
  PetscBool         refused;
  PetscSegBuffer    entries[FATHOM_SADDLE_TERMS]; /* until the analysis */
  PetscSegBuffer    pairs;
  Mat               terms[FATHOM_SADDLE_TERMS], A, F;
  Vec               work; /* like the columns of A */
  VecScatter        scatter;
  PetscReal         s;
  FathomDeterminant determinant;
};

PetscErrorCode SaddleCreate(Vec like, const char prefix[], FathomSaddle *saddle, PetscInt *first)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(saddle));
  const FathomSaddle self = *saddle;

  self->comm = PetscObjectComm((PetscObject)like);
  self->s    = NAN;
  PetscCall(PetscStrallocpy(prefix, &self->prefix));
  PetscCall(VecDuplicate(like, &self->like));
  for (int k = 0; k < FATHOM_SADDLE_TERMS; k++) PetscCall(PetscSegBufferCreate(sizeof(Entry), 1024, &self->entries[k]));
  PetscCall(PetscSegBufferCreate(sizeof(Entry), 1024, &self->pairs));
  PetscCall(SaddleAddUnknowns(self, like, 0, first));
  self->nOwn = self->size;
  if (!PetscDefined(HAVE_MUMPS)) PetscCall(SaddleRefuse(self, "PETSc has no MUMPS"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SaddleDestroy(FathomSaddle *saddle)
{
  const FathomSaddle self = *saddle;

  PetscFunctionBegin;
  if (!self) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < FATHOM_SADDLE_TERMS; k++) {
    PetscCall(PetscSegBufferDestroy(&self->entries[k]));
    PetscCall(MatDestroy(&self->terms[k]));
  }
  PetscCall(PetscSegBufferDestroy(&self->pairs));
  PetscCall(MatDestroy(&self->F));
  PetscCall(MatDestroy(&self->A));
  PetscCall(VecScatterDestroy(&self->scatter));
  PetscCall(VecDestroy(&self->work));
  PetscCall(VecDestroy(&self->like));
  PetscCall(PetscFree(self->prefix));
  PetscCall(PetscFree(*saddle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SaddleRefuse(FathomSaddle saddle, const char why[])
{
  PetscFunctionBegin;
  if (!saddle->refused) PetscCall(PetscInfo(saddle->like, "There is no sparse factorization: %s\n", why));
  saddle->refused = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool SaddleIsRefused(FathomSaddle saddle)
{
  return saddle->refused;
}

static PetscErrorCode AddEntry(FathomSaddle saddle, FathomSaddleTerm term, PetscInt row, PetscInt column,
                               PetscReal value)
{
  Entry *entry;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferGet(saddle->entries[term], 1, &entry));
  *entry = (Entry){row, column, value};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SaddleAddUnknowns(FathomSaddle saddle, Vec like, PetscInt dim, PetscInt *first)
{
  PetscInt n;

  PetscFunctionBegin;
  PetscCall(VecGetSize(like, &n));
  PetscCall(VecGetOwnershipRange(like, first, NULL));
  saddle->fullness += (PetscReal)n / (dim == 3 ? MAX_SPACE : MAX_PLANE);
  if (saddle->fullness > 1) PetscCall(SaddleRefuse(saddle, "there are too many unknowns"));
  if (saddle->refused) PetscFunctionReturn(PETSC_SUCCESS);
  *first += saddle->size;
  saddle->size += n;
  /* PETSc hands MUMPS the part of each row from its diagonal entry on, so there must be one. */
  PetscCall(VecGetLocalSize(like, &n));
  for (PetscInt i = *first; i < *first + n; i++) PetscCall(AddEntry(saddle, FATHOM_SADDLE_R, i, i, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SaddlePair(FathomSaddle saddle, Vec like, PetscInt first, PetscInt second)
{
  PetscInt n;
  Entry   *pairs;

  PetscFunctionBegin;
  if (saddle->refused) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetLocalSize(like, &n));
  PetscCall(PetscSegBufferGet(saddle->pairs, n, &pairs));
  for (PetscInt i = 0; i < n; i++) pairs[i] = (Entry){first + i, second + i, 0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddRows(FathomSaddle saddle, FathomSaddleTerm term, PetscReal alpha, Mat A, PetscInt rows,
                              PetscInt columns)
{
  PetscLayout layout;
  PetscInt    begin, end, *firsts;

  PetscFunctionBegin;
  PetscCall(MatGetLayouts(A, NULL, &layout));
  PetscCall(PetscMalloc1(layout->size, &firsts));
  PetscCallMPI(MPI_Allgather(&columns, 1, MPIU_INT, firsts, 1, MPIU_INT, saddle->comm));
  PetscCall(MatGetOwnershipRange(A, &begin, &end));
  for (PetscInt i = begin; i < end; i++) {
    const PetscInt    *indices;
    const PetscScalar *values;
    PetscInt           n, local = 0;
    PetscMPIInt        owner = 0;

    PetscCall(MatGetRow(A, i, &n, &indices, &values));
    for (PetscInt k = 0; k < n; k++) {
      PetscCall(PetscLayoutFindOwnerIndex(layout, indices[k], &owner, &local));
      PetscCall(AddEntry(saddle, term, rows + i - begin, firsts[owner] + local, alpha * values[k]));
    }
    PetscCall(MatRestoreRow(A, i, &n, &indices, &values));
  }
  PetscCall(PetscFree(firsts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SaddleAddMat(FathomSaddle saddle, FathomSaddleTerm term, PetscReal alpha, Mat A, PetscInt rows,
                            PetscInt columns)
{
  PetscBool sparse;
  Mat       aij;

  PetscFunctionBegin;
  PetscCall(MatIsAIJ_Internal(A, &sparse));
  if (!sparse) PetscCall(PetscObjectTypeCompare((PetscObject)A, MATDIAGONAL, &sparse));
  if (!sparse) PetscCall(SaddleRefuse(saddle, "a matrix is not sparse"));
  if (saddle->refused) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetAIJ_Internal(A, &aij));
  PetscCall(AddRows(saddle, term, alpha, aij, rows, columns));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SaddleAddSquare(FathomSaddle saddle, Mat B, Vec weights, PetscInt rows)
{
  PetscInt  begin, end, longest = 0;
  PetscBool sparse;
  Mat       copies[2] = {NULL, NULL}, square;

  PetscFunctionBegin;
  PetscCall(MatIsAIJ_Internal(B, &sparse));
  PetscCall(MatGetOwnershipRange(B, &begin, &end));
  for (PetscInt i = begin, n; i < end && sparse; i++) {
    PetscCall(MatGetRow(B, i, &n, NULL, NULL));
    longest = PetscMax(longest, n);
    PetscCall(MatRestoreRow(B, i, &n, NULL, NULL));
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &longest, 1, MPIU_INT, MPI_MAX, saddle->comm));
  if (!sparse || longest > MAX_ROW) PetscCall(SaddleRefuse(saddle, "the data are not local"));
  if (saddle->refused) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < 2; k++) PetscCall(MatCopyToHost_Internal(B, &copies[k]));
  PetscCall(MatDiagonalScale(copies[1], weights, NULL));
  PetscCall(MatTransposeMatMult(copies[0], copies[1], MAT_INITIAL_MATRIX, PETSC_DETERMINE, &square));
  PetscCall(AddRows(saddle, FATHOM_SADDLE_H, 0.5, square, rows, rows));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&copies[k]));
  PetscCall(MatDestroy(&square));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddVec(FathomSaddle saddle, FathomSaddleTerm term, PetscReal alpha, Vec v, PetscInt rows,
                             PetscInt column, PetscInt stride)
{
  const PetscScalar *values;
  PetscInt           n;

  PetscFunctionBegin;
  if (saddle->refused) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(VecGetArrayRead(v, &values));
  for (PetscInt i = 0; i < n; i++) PetscCall(AddEntry(saddle, term, rows + i, column + i * stride, alpha * values[i]));
  PetscCall(VecRestoreArrayRead(v, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SaddleAddDiagonal(FathomSaddle saddle, FathomSaddleTerm term, PetscReal alpha, Vec d, PetscInt rows)
{
  return AddVec(saddle, term, alpha, d, rows, rows, 1);
}

PetscErrorCode SaddleAddColumn(FathomSaddle saddle, FathomSaddleTerm term, Vec v, PetscInt rows, PetscInt column)
{
  return AddVec(saddle, term, 1, v, rows, column, 0);
}

/* Each entry goes to both triangles. */
static PetscErrorCode Assemble(FathomSaddle saddle, FathomSaddleTerm term, PetscInt size)
{
  PetscInt    *rows, *columns;
  PetscScalar *values;
  PetscCount   n;
  Entry       *entries;
  Mat          A;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferGetSize(saddle->entries[term], &n));
  PetscCall(PetscSegBufferExtractInPlace(saddle->entries[term], &entries));
  PetscCall(PetscMalloc3(2 * n, &rows, 2 * n, &columns, 2 * n, &values));
  for (PetscCount k = 0; k < n; k++) {
    rows[k] = columns[n + k] = entries[k].row;
    columns[k] = rows[n + k] = entries[k].column;
    values[k] = values[n + k] = entries[k].value;
  }
  PetscCall(PetscSegBufferDestroy(&saddle->entries[term]));
  PetscCall(MatCreate(saddle->comm, &A));
  PetscCall(MatSetSizes(A, PETSC_DECIDE, PETSC_DECIDE, size, size));
  PetscCall(MatSetType(A, MATAIJ));
  PetscCall(MatSetPreallocationCOO(A, 2 * n, rows, columns));
  PetscCall(MatSetValuesCOO(A, values, INSERT_VALUES));
  PetscCall(PetscFree3(rows, columns, values));
  saddle->terms[term] = A;
  PetscFunctionReturn(PETSC_SUCCESS);
}

#if PetscDefined(HAVE_MUMPS)
/* An ordering that parted a pair would delay its pivots to where they meet, and the fronts would grow without bound. */
static PetscErrorCode KeepPairs(FathomSaddle saddle)
{
  PetscInt  *partners, *members, *starts, nBlocks = 0, n = 0;
  PetscCount nPairs;
  Entry     *pairs;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferGetSize(saddle->pairs, &nPairs));
  PetscCall(PetscSegBufferExtractInPlace(saddle->pairs, &pairs));
  /* As MUMPS counts, from 1. The second of a pair has -1. */
  PetscCall(PetscCalloc3(saddle->size, &partners, saddle->size, &members, saddle->size + 1, &starts));
  for (PetscCount k = 0; k < nPairs; k++) {
    partners[pairs[k].row]    = pairs[k].column + 1;
    partners[pairs[k].column] = -1;
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, partners, saddle->size, MPIU_INT, MPI_SUM, saddle->comm));
  for (PetscInt i = 0; i < saddle->size; i++) {
    if (partners[i] < 0) continue;
    starts[nBlocks++] = n + 1;
    members[n++]      = i + 1;
    if (partners[i]) members[n++] = partners[i];
  }
  starts[nBlocks] = n + 1;
  PetscCall(MatMumpsSetBlk(saddle->F, nBlocks, members, starts));
  PetscCall(PetscFree3(partners, members, starts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Analyze(FathomSaddle saddle, FathomSaddleCost *cost)
{
  MatFactorInfo info;
  PetscInt      MiB;

  PetscFunctionBegin;
  PetscCall(MatSetOption(saddle->A, MAT_SYMMETRIC, PETSC_TRUE));
  PetscCall(MatSetOptionsPrefixFactor(saddle->A, saddle->prefix));
  PetscCall(MatGetFactor(saddle->A, MATSOLVERMUMPS, MAT_FACTOR_CHOLESKY, &saddle->F));
  PetscCall(MatMumpsSetIcntl(saddle->F, 7, 5));    /* nested dissection */
  PetscCall(MatMumpsSetIcntl(saddle->F, 8, 8));    /* the blocks have different units */
  PetscCall(MatMumpsSetIcntl(saddle->F, 13, 1));   /* ScaLAPACK would not count the negative pivots */
  PetscCall(MatMumpsSetIcntl(saddle->F, 14, 100)); /* room for the pivots that zeros on the diagonal delay */
  PetscCall(MatMumpsSetIcntl(saddle->F, 33, 1));   /* the determinant */
  PetscCall(MatMumpsSetCntl(saddle->F, 1, 1e-5));  /* pairs are stable pivots, though they need not look so */
  PetscCall(KeepPairs(saddle));
  PetscCall(MatFactorInfoInitialize(&info));
  PetscCall(MatCholeskyFactorSymbolic(saddle->F, saddle->A, NULL, &info));
  PetscCall(MatMumpsGetRinfog(saddle->F, 1, &cost->flops));
  PetscCall(MatMumpsGetInfog(saddle->F, 17, &MiB));
  cost->MiB = (PetscReal)MiB;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Factor(FathomSaddle saddle)
{
  MatFactorInfo  info;
  MatFactorError error;
  PetscReal      mantissa;
  PetscInt       exponent;

  PetscFunctionBegin;
  PetscCall(MatFactorInfoInitialize(&info));
  PetscCall(MatFactorClearError(saddle->F));
  PetscCall(MatCholeskyFactorNumeric(saddle->F, saddle->A, &info));
  PetscCall(MatFactorGetError(saddle->F, &error));
  PetscCall(MatMumpsGetRinfog(saddle->F, 12, &mantissa));
  PetscCall(MatMumpsGetInfog(saddle->F, 34, &exponent));
  PetscCall(MatMumpsGetInfog(saddle->F, 12, &saddle->determinant.negative));
  saddle->determinant.logarithm =
    error == MAT_FACTOR_NOERROR ? PetscLogReal(PetscAbsReal(mantissa)) + (PetscReal)exponent * PetscLogReal(2) : NAN;
  PetscFunctionReturn(PETSC_SUCCESS);
}
#else
  #define Analyze(saddle, cost) PETSC_ERR_SUP
  #define Factor(saddle)        PETSC_ERR_SUP
#endif

PetscErrorCode SaddleAnalyze(FathomSaddle saddle, FathomSaddleCost *cost)
{
  PetscInt begin, end;
  IS       own;

  PetscFunctionBegin;
  *cost = (FathomSaddleCost){(PetscReal)saddle->size, INFINITY, INFINITY};
  if (saddle->refused) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < FATHOM_SADDLE_TERMS; k++)
    PetscCall(Assemble(saddle, (FathomSaddleTerm)k, k == FATHOM_SADDLE_MASS ? saddle->nOwn : saddle->size));
  PetscCall(MatDuplicate(saddle->terms[FATHOM_SADDLE_H], MAT_COPY_VALUES, &saddle->A));
  PetscCall(MatAXPY(saddle->A, 1, saddle->terms[FATHOM_SADDLE_R], DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatCreateVecs(saddle->A, &saddle->work, NULL));
  PetscCall(VecGetOwnershipRange(saddle->like, &begin, &end));
  PetscCall(ISCreateStride(saddle->comm, end - begin, begin, 1, &own));
  PetscCall(VecScatterCreate(saddle->like, own, saddle->work, own, &saddle->scatter));
  PetscCall(ISDestroy(&own));
  PetscCall(Analyze(saddle, cost));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Scatter(FathomSaddle saddle, Vec from, Vec to, InsertMode insert, ScatterMode mode)
{
  PetscFunctionBegin;
  PetscCall(VecScatterBegin(saddle->scatter, from, to, insert, mode));
  PetscCall(VecScatterEnd(saddle->scatter, from, to, insert, mode));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Scaling the operator's own unknowns in H leaves the block of the others, and so its determinant, as it is. */
PetscErrorCode SaddleFactor(FathomSaddle saddle, PetscReal s, FathomDeterminant *determinant)
{
  PetscFunctionBegin;
  if (s != saddle->s) {
    PetscCall(VecSet(saddle->work, 1));
    PetscCall(VecSet(saddle->like, PetscSqrtReal(s)));
    PetscCall(Scatter(saddle, saddle->like, saddle->work, INSERT_VALUES, SCATTER_FORWARD));
    PetscCall(MatZeroEntries(saddle->A));
    PetscCall(MatAXPY(saddle->A, 1, saddle->terms[FATHOM_SADDLE_H], SUBSET_NONZERO_PATTERN));
    PetscCall(MatDiagonalScale(saddle->A, saddle->work, saddle->work));
    PetscCall(MatAXPY(saddle->A, 1, saddle->terms[FATHOM_SADDLE_R], SUBSET_NONZERO_PATTERN));
    PetscCall(Factor(saddle));
    saddle->s = s;
  }
  if (determinant) *determinant = saddle->determinant;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveBlock(FathomSaddle saddle, PetscReal alpha, PetscInt n, const Vec b[], const Vec x[])
{
  Mat B, X;
  Vec column;

  PetscFunctionBegin;
  PetscCall(MatCreateDense(saddle->comm, PETSC_DECIDE, PETSC_DECIDE, saddle->size, n, NULL, &B));
  PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X));
  for (PetscInt j = 0; j < n; j++) {
    PetscCall(MatDenseGetColumnVec(B, j, &column));
    PetscCall(Scatter(saddle, b[j], column, INSERT_VALUES, SCATTER_FORWARD));
    PetscCall(MatDenseRestoreColumnVec(B, j, &column));
  }
  PetscCall(MatMatSolve(saddle->F, B, X));
  for (PetscInt j = 0; j < n; j++) {
    PetscCall(MatDenseGetColumnVecRead(X, j, &column));
    PetscCall(Scatter(saddle, column, saddle->like, INSERT_VALUES, SCATTER_REVERSE));
    PetscCall(MatDenseRestoreColumnVecRead(X, j, &column));
    PetscCall(VecAXPY(x[j], alpha, saddle->like));
  }
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SaddleSolve(FathomSaddle saddle, PetscReal alpha, PetscInt n, const Vec b[], const Vec x[])
{
  const PetscBool failed = PetscIsInfOrNanReal(saddle->determinant.logarithm);

  PetscFunctionBegin;
  for (PetscInt j = 0; j < n; j++) PetscCall(VecFlag(x[j], failed));
  for (PetscInt j = 0; j < n && !failed; j += MAX_COLUMNS)
    PetscCall(SolveBlock(saddle, alpha, PetscMin(n - j, MAX_COLUMNS), b + j, x + j));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SaddleInvert(FathomSaddle saddle, Vec diagonal, PetscReal *trace)
{
  return MatSelectInverse_Internal(saddle->F, saddle->terms[FATHOM_SADDLE_MASS], diagonal, trace);
}
