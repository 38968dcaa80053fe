/* The operations of MATAIJSINGLE that PETSc's own algorithms carry out, on the twin. */
#include "mat/aijsingle/aijsingleimpl.h"

/* The body of an operation that reads `twin`, changes it, or leaves something behind that depends on it. */
#define ON_TWIN(get, call, finish)                                                                                     \
  Mat twin;                                                                                                            \
  PetscFunctionBegin;                                                                                                  \
  PetscCall(get(A, &twin));                                                                                            \
  PetscCall(call);                                                                                                     \
  PetscCall(finish);                                                                                                   \
  PetscFunctionReturn(PETSC_SUCCESS)
#define READ(call)   ON_TWIN(MatAIJSingleBorrow, call, MatAIJSingleRelease(A))
#define CHANGE(call) ON_TWIN(MatAIJSingleBorrow, call, MatAIJSingleRound(A))
#define KEEP(call)   ON_TWIN(MatAIJSinglePin, call, PETSC_SUCCESS)

static PetscErrorCode ZeroRows(Mat A, PetscInt n, const PetscInt rows[], PetscScalar diagonal, Vec x, Vec b)
{
  CHANGE(MatZeroRows(twin, n, rows, diagonal, x, b));
}

static PetscErrorCode ZeroRowsColumns(Mat A, PetscInt n, const PetscInt rows[], PetscScalar diagonal, Vec x, Vec b)
{
  CHANGE(MatZeroRowsColumns(twin, n, rows, diagonal, x, b));
}

static PetscErrorCode Scale(Mat A, PetscScalar factor)
{
  CHANGE(MatScale(twin, factor));
}

static PetscErrorCode DiagonalScale(Mat A, Vec left, Vec right)
{
  CHANGE(MatDiagonalScale(twin, left, right));
}

static PetscErrorCode EliminateZeros(Mat A, PetscBool keepDiagonal)
{
  CHANGE(MatEliminateZeros(twin, keepDiagonal));
}

static PetscErrorCode Norm(Mat A, NormType type, PetscReal *norm)
{
  READ(MatNorm(twin, type, norm));
}

static PetscErrorCode GetRowSumAbs(Mat A, Vec sums)
{
  READ(MatGetRowSumAbs(twin, sums));
}

static PetscErrorCode GetRowMaxAbs(Mat A, Vec largest, PetscInt columns[])
{
  READ(MatGetRowMaxAbs(twin, largest, columns));
}

static PetscErrorCode FindZeroDiagonals(Mat A, IS *rows)
{
  READ(MatFindZeroDiagonals(twin, rows));
}

static PetscErrorCode IsSymmetric(Mat A, PetscReal tolerance, PetscBool *symmetric)
{
  READ(MatIsTranspose(twin, twin, tolerance, symmetric));
}

static PetscErrorCode CreateSubMatrix(Mat A, IS rows, IS columns, MatReuse reuse, Mat *part)
{
  READ(twin->ops->createsubmatrix(twin, rows, columns, reuse, part));
}

static PetscErrorCode CreateSubMatrices(Mat A, PetscInt n, const IS rows[], const IS columns[], MatReuse reuse,
                                        Mat *parts[])
{
  READ(MatCreateSubMatrices(twin, n, rows, columns, reuse, parts));
}

static PetscErrorCode CreateSubMatricesMPI(Mat A, PetscInt n, const IS rows[], const IS columns[], MatReuse reuse,
                                           Mat *parts[])
{
  READ(MatCreateSubMatricesMPI(twin, n, rows, columns, reuse, parts));
}

static PetscErrorCode IncreaseOverlap(Mat A, PetscInt n, IS sets[], PetscInt overlap)
{
  READ(MatIncreaseOverlap(twin, n, sets, overlap));
}

static PetscErrorCode CreateGraph(Mat A, PetscBool symmetrize, PetscBool scale, PetscReal filter, PetscInt n,
                                  PetscInt components[], Mat *graph)
{
  READ(MatCreateGraph(twin, symmetrize, scale, filter, n, components, graph));
}

static PetscErrorCode InvertVariableBlockDiagonal(Mat A, PetscInt n, const PetscInt sizes[], PetscScalar values[])
{
  READ(MatInvertVariableBlockDiagonal(twin, n, sizes, values));
}

static PetscErrorCode InvertBlockDiagonal(Mat A, const PetscScalar *values[])
{
  KEEP(MatInvertBlockDiagonal(twin, values));
}

static PetscErrorCode SOR(Mat A, Vec b, PetscReal omega, MatSORType type, PetscReal shift, PetscInt its, PetscInt local,
                          Vec x)
{
  ON_TWIN(MatAIJSinglePin, twin->ops->sor(twin, b, omega, type, shift, its, local, x),
          MatFactorGetError(twin, &A->factorerrortype));
}

static PetscErrorCode GetRowIJ(Mat A, PetscInt shift, PetscBool symmetric, PetscBool compressed, PetscInt *n,
                               const PetscInt *starts[], const PetscInt *columns[], PetscBool *done)
{
  KEEP(MatGetRowIJ(twin, shift, symmetric, compressed, n, starts, columns, done));
}

static PetscErrorCode RestoreRowIJ(Mat A, PetscInt shift, PetscBool symmetric, PetscBool compressed, PetscInt *n,
                                   const PetscInt *starts[], const PetscInt *columns[], PetscBool *done)
{
  KEEP(MatRestoreRowIJ(twin, shift, symmetric, compressed, n, starts, columns, done));
}

/* Expands an ordering of the compressed rows. */
PetscErrorCode MatInodeAdjustForInodes_AIJSingle(Mat A, IS *rows, IS *columns)
{
  KEEP(MatInodeAdjustForInodes(twin, rows, columns));
}

static PetscErrorCode FDColoringCreate(Mat A, ISColoring colors, MatFDColoring coloring)
{
  KEEP(twin->ops->fdcoloringcreate(twin, colors, coloring));
}

static PetscErrorCode FDColoringSetUp(Mat A, ISColoring colors, MatFDColoring coloring)
{
  KEEP(twin->ops->fdcoloringsetup(twin, colors, coloring));
}

static PetscErrorCode FDColoringApply(Mat A, MatFDColoring coloring, Vec x, void *context)
{
  ON_TWIN(MatAIJSinglePin, twin->ops->fdcoloringapply(twin, coloring, x, context), MatAIJSingleRound(A));
}

static PetscErrorCode Duplicate(Mat A, MatDuplicateOption option, Mat *B)
{
  const Mat_AIJSingle *a = A->data;
  Mat_AIJSingle       *b;
  Mat                  twin;

  PetscFunctionBegin;
  PetscCall(MatCreate(PetscObjectComm((PetscObject)A), B));
  PetscCall(MatSetLayouts(*B, A->rmap, A->cmap));
  PetscCall(MatSetType(*B, MATAIJSINGLE));
  b           = (*B)->data;
  b->rowSums  = a->rowSums;
  b->nOptions = a->nOptions;
  PetscCall(PetscArraycpy(b->options, a->options, a->nOptions));
  PetscCall(MatDestroy(&b->twin));
  PetscCall(MatAIJSingleBorrow(A, &twin));
  PetscCall(MatDuplicate(twin, option == MAT_COPY_VALUES ? option : MAT_DO_NOT_COPY_VALUES, &b->twin));
  PetscCall(MatAIJSingleRelease(A));
  b->open        = PETSC_TRUE;
  b->pinned      = a->coordinates;
  b->coordinates = a->coordinates;
  PetscCall(MatAIJSingleRound(*B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* To any other type. */
static PetscErrorCode Convert(Mat A, MatType type, MatReuse reuse, Mat *B)
{
  Mat twin, result;

  PetscFunctionBegin;
  PetscCall(MatAIJSingleBorrow(A, &twin));
  if (reuse == MAT_REUSE_MATRIX) PetscCall(MatConvert(twin, type, reuse, B));
  else PetscCall(MatConvert(twin, type, MAT_INITIAL_MATRIX, &result));
  PetscCall(MatAIJSingleRelease(A));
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
  else PetscCall(FathomMatGetAIJ(A, &source));
  if (reuse == MAT_INITIAL_MATRIX) {
    PetscCall(MatCreate(PetscObjectComm((PetscObject)A), B));
    PetscCall(MatSetLayouts(*B, A->rmap, A->cmap));
    PetscCall(MatSetVecType(*B, A->defaultvectype));
  }
  PetscCall(ChangeType_Private(*B));
  b = (*B)->data;
  if (b->pinned) {
    PetscCall(MatCopy(source, b->twin, SAME_NONZERO_PATTERN));
    PetscCall(MatAIJSingleRound(*B));
  } else PetscCall(MatAIJSingleRoundFrom(*B, source));
  PetscCall(MatDestroy(&source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Transpose(Mat A, MatReuse reuse, Mat *B)
{
  Mat twin, transpose;

  PetscFunctionBegin;
  PetscCall(MatAIJSingleBorrow(A, &twin));
  PetscCall(MatTranspose(twin, MAT_INITIAL_MATRIX, &transpose));
  PetscCall(MatAIJSingleRelease(A));
  PetscCall(ConvertFrom(transpose, MATAIJSINGLE, reuse == MAT_REUSE_MATRIX ? reuse : MAT_INPLACE_MATRIX,
                        reuse == MAT_REUSE_MATRIX ? B : &transpose));
  if (reuse == MAT_INITIAL_MATRIX) *B = transpose;
  else if (reuse == MAT_INPLACE_MATRIX) PetscCall(MatHeaderReplace(A, &transpose));
  else PetscCall(MatDestroy(&transpose));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MatAIJSingleSetTwinOperations(struct _MatOps *ops)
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

/* A sparse product is that of the twins, and a MATAIJ. PETSc forms one with a dense matrix column by column. */
PetscErrorCode MatProductSetFromOptions_AIJSingle(Mat product)
{
  Mat      *operands[] = {&product->product->A, &product->product->B, &product->product->C};
  PetscBool dense;

  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)*operands[1], &dense, MATSEQDENSE, MATMPIDENSE, ""));
  if (dense) PetscFunctionReturn(PETSC_SUCCESS);
  for (int i = 0; i < 3 && *operands[i]; i++) {
    Mat twin;

    PetscCall(MatAIJSinglePin(*operands[i], &twin));
    PetscCall(PetscObjectReference((PetscObject)twin));
    PetscCall(MatDestroy(operands[i]));
    *operands[i] = twin;
  }
  PetscCall(MatProductSetFromOptions(product));
  PetscFunctionReturn(PETSC_SUCCESS);
}
