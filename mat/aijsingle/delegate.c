/* The operations of MATAIJSINGLE that PETSc's own algorithms carry out, on the AIJ copy. */
#include "mat/aijsingle/aijsingleimpl.h"

/* The body of an operation that reads `aij`, changes it, or leaves something behind that depends on it. */
#define DELEGATE(get, call, finish)                                                                                    \
  Mat aij;                                                                                                             \
  PetscFunctionBegin;                                                                                                  \
  PetscCall(get(A, &aij));                                                                                             \
  PetscCall(call);                                                                                                     \
  PetscCall(finish);                                                                                                   \
  PetscFunctionReturn(PETSC_SUCCESS)
#define READ(call)   DELEGATE(AIJSingleBorrow, call, AIJSingleRelease(A))
#define CHANGE(call) DELEGATE(AIJSingleBorrow, call, AIJSingleRound(A))
#define KEEP(call)   DELEGATE(AIJSinglePin, call, PETSC_SUCCESS)

static PetscErrorCode ZeroRows(Mat A, PetscInt n, const PetscInt rows[], PetscScalar diagonal, Vec x, Vec b)
{
  CHANGE(MatZeroRows(aij, n, rows, diagonal, x, b));
}

static PetscErrorCode ZeroRowsColumns(Mat A, PetscInt n, const PetscInt rows[], PetscScalar diagonal, Vec x, Vec b)
{
  CHANGE(MatZeroRowsColumns(aij, n, rows, diagonal, x, b));
}

static PetscErrorCode Scale(Mat A, PetscScalar factor)
{
  CHANGE(MatScale(aij, factor));
}

static PetscErrorCode DiagonalScale(Mat A, Vec left, Vec right)
{
  CHANGE(MatDiagonalScale(aij, left, right));
}

static PetscErrorCode EliminateZeros(Mat A, PetscBool keepDiagonal)
{
  CHANGE(MatEliminateZeros(aij, keepDiagonal));
}

static PetscErrorCode Norm(Mat A, NormType type, PetscReal *norm)
{
  READ(MatNorm(aij, type, norm));
}

static PetscErrorCode GetRowSumAbs(Mat A, Vec sums)
{
  READ(MatGetRowSumAbs(aij, sums));
}

static PetscErrorCode GetRowMaxAbs(Mat A, Vec largest, PetscInt columns[])
{
  READ(MatGetRowMaxAbs(aij, largest, columns));
}

static PetscErrorCode FindZeroDiagonals(Mat A, IS *rows)
{
  READ(MatFindZeroDiagonals(aij, rows));
}

static PetscErrorCode IsSymmetric(Mat A, PetscReal tolerance, PetscBool *symmetric)
{
  READ(MatIsTranspose(aij, aij, tolerance, symmetric));
}

static PetscErrorCode CreateSubMatrix(Mat A, IS rows, IS columns, MatReuse reuse, Mat *part)
{
  READ(aij->ops->createsubmatrix(aij, rows, columns, reuse, part));
}

static PetscErrorCode CreateSubMatrices(Mat A, PetscInt n, const IS rows[], const IS columns[], MatReuse reuse,
                                        Mat *parts[])
{
  READ(MatCreateSubMatrices(aij, n, rows, columns, reuse, parts));
}

static PetscErrorCode CreateSubMatricesMPI(Mat A, PetscInt n, const IS rows[], const IS columns[], MatReuse reuse,
                                           Mat *parts[])
{
  READ(MatCreateSubMatricesMPI(aij, n, rows, columns, reuse, parts));
}

static PetscErrorCode IncreaseOverlap(Mat A, PetscInt n, IS sets[], PetscInt overlap)
{
  READ(MatIncreaseOverlap(aij, n, sets, overlap));
}

static PetscErrorCode CreateGraph(Mat A, PetscBool symmetrize, PetscBool scale, PetscReal filter, PetscInt n,
                                  PetscInt components[], Mat *graph)
{
  READ(MatCreateGraph(aij, symmetrize, scale, filter, n, components, graph));
}

static PetscErrorCode InvertVariableBlockDiagonal(Mat A, PetscInt n, const PetscInt sizes[], PetscScalar values[])
{
  READ(MatInvertVariableBlockDiagonal(aij, n, sizes, values));
}

static PetscErrorCode InvertBlockDiagonal(Mat A, const PetscScalar *values[])
{
  KEEP(MatInvertBlockDiagonal(aij, values));
}

static PetscErrorCode SOR(Mat A, Vec b, PetscReal omega, MatSORType type, PetscReal shift, PetscInt its, PetscInt local,
                          Vec x)
{
  DELEGATE(AIJSinglePin, aij->ops->sor(aij, b, omega, type, shift, its, local, x),
           MatFactorGetError(aij, &A->factorerrortype));
}

static PetscErrorCode GetRowIJ(Mat A, PetscInt shift, PetscBool symmetric, PetscBool compressed, PetscInt *n,
                               const PetscInt *starts[], const PetscInt *columns[], PetscBool *done)
{
  KEEP(MatGetRowIJ(aij, shift, symmetric, compressed, n, starts, columns, done));
}

static PetscErrorCode RestoreRowIJ(Mat A, PetscInt shift, PetscBool symmetric, PetscBool compressed, PetscInt *n,
                                   const PetscInt *starts[], const PetscInt *columns[], PetscBool *done)
{
  KEEP(MatRestoreRowIJ(aij, shift, symmetric, compressed, n, starts, columns, done));
}

/* Expands an ordering of the compressed rows. */
PetscErrorCode MatInodeAdjustForInodes_AIJSingle(Mat A, IS *rows, IS *columns)
{
  KEEP(MatInodeAdjustForInodes(aij, rows, columns));
}

static PetscErrorCode FDColoringCreate(Mat A, ISColoring colors, MatFDColoring coloring)
{
  KEEP(aij->ops->fdcoloringcreate(aij, colors, coloring));
}

static PetscErrorCode FDColoringSetUp(Mat A, ISColoring colors, MatFDColoring coloring)
{
  KEEP(aij->ops->fdcoloringsetup(aij, colors, coloring));
}

static PetscErrorCode FDColoringApply(Mat A, MatFDColoring coloring, Vec x, void *context)
{
  DELEGATE(AIJSinglePin, aij->ops->fdcoloringapply(aij, coloring, x, context), AIJSingleRound(A));
}

static PetscErrorCode Duplicate(Mat A, MatDuplicateOption option, Mat *B)
{
  const Mat_AIJSingle *a = A->data;
  Mat_AIJSingle       *b;
  Mat                  aij;

  PetscFunctionBegin;
  PetscCall(MatCreate(PetscObjectComm((PetscObject)A), B));
  PetscCall(MatSetLayouts(*B, A->rmap, A->cmap));
  PetscCall(MatSetType(*B, MATAIJSINGLE));
  b           = (*B)->data;
  b->rowSums  = a->rowSums;
  b->nOptions = a->nOptions;
  PetscCall(PetscArraycpy(b->options, a->options, a->nOptions));
  PetscCall(MatDestroy(&b->aij));
  PetscCall(AIJSingleBorrow(A, &aij));
  PetscCall(MatDuplicate(aij, option == MAT_COPY_VALUES ? option : MAT_DO_NOT_COPY_VALUES, &b->aij));
  PetscCall(AIJSingleRelease(A));
  b->open        = PETSC_TRUE;
  b->pinned      = a->coordinates;
  b->coordinates = a->coordinates;
  PetscCall(AIJSingleRound(*B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* To any other type. */
static PetscErrorCode Convert(Mat A, MatType type, MatReuse reuse, Mat *B)
{
  Mat aij, result;

  PetscFunctionBegin;
  PetscCall(AIJSingleBorrow(A, &aij));
  if (reuse == MAT_REUSE_MATRIX) PetscCall(MatConvert(aij, type, reuse, B));
  else PetscCall(MatConvert(aij, type, MAT_INITIAL_MATRIX, &result));
  PetscCall(AIJSingleRelease(A));
  if (reuse == MAT_INITIAL_MATRIX) *B = result;
  if (reuse == MAT_INPLACE_MATRIX) PetscCall(MatHeaderReplace(A, &result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes A a MATAIJSINGLE without entries. It keeps its name, its DM and its null spaces. */
static PetscErrorCode ChangeType_Private(Mat A)
{
  const MatNullSpace right = A->nullsp, near = A->nearnullsp;

  PetscFunctionBegin;
  A->nullsp = A->nearnullsp = NULL;
  A->assembled              = PETSC_FALSE;
  PetscCall(MatSetType(A, MATAIJSINGLE));
  A->nullsp     = right;
  A->nearnullsp = near;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From any type. */
static PetscErrorCode ConvertFrom(Mat A, PETSC_UNUSED MatType type, MatReuse reuse, Mat *B)
{
  Mat_AIJSingle *b;
  Mat            source;

  PetscFunctionBegin;
  if (reuse == MAT_INPLACE_MATRIX) PetscCall(MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, &source));
  else PetscCall(MatGetAIJ_Internal(A, &source));
  if (reuse == MAT_INITIAL_MATRIX) {
    PetscCall(MatCreate(PetscObjectComm((PetscObject)A), B));
    PetscCall(MatSetLayouts(*B, A->rmap, A->cmap));
    PetscCall(MatSetVecType(*B, A->defaultvectype));
  }
  PetscCall(ChangeType_Private(*B));
  b = (*B)->data;
  if (b->pinned) {
    PetscCall(MatCopy(source, b->aij, SAME_NONZERO_PATTERN));
    PetscCall(AIJSingleRound(*B));
  } else PetscCall(AIJSingleRoundFrom(*B, source));
  PetscCall(MatDestroy(&source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Transpose(Mat A, MatReuse reuse, Mat *B)
{
  Mat aij, transpose;

  PetscFunctionBegin;
  PetscCall(AIJSingleBorrow(A, &aij));
  PetscCall(MatTranspose(aij, MAT_INITIAL_MATRIX, &transpose));
  PetscCall(AIJSingleRelease(A));
  PetscCall(ConvertFrom(transpose, MATAIJSINGLE, reuse == MAT_REUSE_MATRIX ? reuse : MAT_INPLACE_MATRIX,
                        reuse == MAT_REUSE_MATRIX ? B : &transpose));
  if (reuse == MAT_INITIAL_MATRIX) *B = transpose;
  else if (reuse == MAT_INPLACE_MATRIX) PetscCall(MatHeaderReplace(A, &transpose));
  else PetscCall(MatDestroy(&transpose));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void AIJSingleDelegate(struct _MatOps *ops)
{
  ops->zerorows                    = ZeroRows;
  ops->zerorowscolumns             = ZeroRowsColumns;
  ops->scale                       = Scale;
  ops->diagonalscale               = DiagonalScale;
  ops->eliminatezeros              = EliminateZeros;
  ops->norm                        = Norm;
  ops->getrowsumabs                = GetRowSumAbs;
  ops->getrowmaxabs                = GetRowMaxAbs;
  ops->findzerodiagonals           = FindZeroDiagonals;
  ops->issymmetric                 = IsSymmetric;
  ops->createsubmatrix             = CreateSubMatrix;
  ops->createsubmatrices           = CreateSubMatrices;
  ops->createsubmatricesmpi        = CreateSubMatricesMPI;
  ops->increaseoverlap             = IncreaseOverlap;
  ops->creategraph                 = CreateGraph;
  ops->invertvariableblockdiagonal = InvertVariableBlockDiagonal;
  ops->invertblockdiagonal         = InvertBlockDiagonal;
  ops->sor                         = SOR;
  ops->getrowij                    = GetRowIJ;
  ops->restorerowij                = RestoreRowIJ;
  ops->fdcoloringcreate            = FDColoringCreate;
  ops->fdcoloringsetup             = FDColoringSetUp;
  ops->fdcoloringapply             = FDColoringApply;
  ops->duplicate                   = Duplicate;
  ops->convert                     = Convert;
  ops->convertfrom                 = ConvertFrom;
  ops->transpose                   = Transpose;
}

/* A sparse product is that of the AIJ copies, and a MATAIJ. PETSc forms one with a dense matrix column by column. */
PetscErrorCode MatProductSetFromOptions_AIJSingle(Mat product)
{
  Mat      *operands[] = {&product->product->A, &product->product->B, &product->product->C};
  PetscBool dense;

  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)*operands[1], &dense, MATSEQDENSE, MATMPIDENSE, ""));
  if (dense) PetscFunctionReturn(PETSC_SUCCESS);
  for (int i = 0; i < 3 && *operands[i]; i++) {
    Mat aij;

    PetscCall(AIJSinglePin(*operands[i], &aij));
    PetscCall(PetscObjectReference((PetscObject)aij));
    PetscCall(MatDestroy(operands[i]));
    *operands[i] = aij;
  }
  PetscCall(MatProductSetFromOptions(product));
  PetscFunctionReturn(PETSC_SUCCESS);
}
