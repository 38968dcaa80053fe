/* MATAIJSINGLE: the type itself, and what it does on its single-precision values. */
#include "mat/aijsingle/aijsingleimpl.h"

static PetscErrorCode Product_Private(Mat A, PetscBool transpose, Vec x, Vec y)
{
  const Mat_AIJSingle *a = A->data;
  FathomVecView        in, out;

  PetscFunctionBegin;
  PetscCall(VecGetView_Internal(x, FATHOM_READ, &in));
  PetscCall(VecGetView_Internal(y, FATHOM_WRITE, &out));
  if (transpose) PetscCall(CSRMultTranspose(a->csr, FATHOM_PRECISION_DOUBLE, 1 / a->scale, in.values, out.values));
  else PetscCall(CSRMult(a->csr, FATHOM_PRECISION_DOUBLE, 1 / a->scale, in.values, out.values));
  PetscCall(VecRestoreView_Internal(&out));
  PetscCall(VecRestoreView_Internal(&in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddProduct_Private(Mat A, PetscBool transpose, Vec x, Vec y, Vec z)
{
  Vec *work = &((Mat_AIJSingle *)A->data)->work[transpose];

  PetscFunctionBegin;
  if (y == z && !*work) PetscCall(VecDuplicate(z, work));
  PetscCall(Product_Private(A, transpose, x, y == z ? *work : z));
  PetscCall(VecAXPY(z, 1.0, y == z ? *work : y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_AIJSingle(Mat A, Vec x, Vec y)
{
  return Product_Private(A, PETSC_FALSE, x, y);
}

static PetscErrorCode MatMultTranspose_AIJSingle(Mat A, Vec x, Vec y)
{
  return Product_Private(A, PETSC_TRUE, x, y);
}

static PetscErrorCode MatMultAdd_AIJSingle(Mat A, Vec x, Vec y, Vec z)
{
  return AddProduct_Private(A, PETSC_FALSE, x, y, z);
}

static PetscErrorCode MatMultTransposeAdd_AIJSingle(Mat A, Vec x, Vec y, Vec z)
{
  return AddProduct_Private(A, PETSC_TRUE, x, y, z);
}

static PetscErrorCode MatGetValues_AIJSingle(Mat A, PetscInt m, const PetscInt rows[], PetscInt n,
                                             const PetscInt columns[], PetscScalar values[])
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < m; i++) {
    PetscInt     length, *stored, k;
    PetscScalar *entries;

    if (rows[i] < 0) continue;
    PetscCall(AIJSingleReadRow(A, rows[i], &length, &stored, &entries));
    for (PetscInt j = 0; j < n; j++) {
      if (columns[j] < 0) continue;
      PetscCall(PetscFindInt(columns[j], length, stored, &k));
      values[i * n + j] = k >= 0 ? entries[k] : 0;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A MATSEQAIJ, which lasts until A changes. This may be called on one rank alone, so it cannot come from the AIJ copy. */
static PetscErrorCode MatGetDiagonalBlock_AIJSingle(Mat A, Mat *block)
{
  Mat_AIJSingle *a = A->data;
  PetscInt      *starts, *columns, count = 0;
  PetscScalar   *values;

  PetscFunctionBegin;
  PetscCheck(a->csr, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "The matrix is not assembled");
  if (!a->diagonalBlock) {
    PetscCall(PetscMalloc3(A->rmap->n + 1, &starts, a->csr->owned.entries, &columns, a->csr->owned.entries, &values));
    starts[0] = 0;
    for (PetscInt i = 0; i < A->rmap->n; i++) {
      PetscInt     n, *stored;
      PetscScalar *entries;

      PetscCall(AIJSingleReadRow(A, A->rmap->rstart + i, &n, &stored, &entries));
      for (PetscInt k = 0; k < n; k++) {
        if (stored[k] < A->cmap->rstart || stored[k] >= A->cmap->rend) continue;
        columns[count]  = stored[k] - A->cmap->rstart;
        values[count++] = entries[k];
      }
      starts[i + 1] = count;
    }
    PetscCall(MatCreate(PETSC_COMM_SELF, &a->diagonalBlock));
    PetscCall(MatSetSizes(a->diagonalBlock, A->rmap->n, A->cmap->n, A->rmap->n, A->cmap->n));
    PetscCall(MatSetBlockSizesFromMats(a->diagonalBlock, A, A));
    PetscCall(MatSetType(a->diagonalBlock, MATSEQAIJ));
    PetscCall(MatSeqAIJSetPreallocationCSR(a->diagonalBlock, starts, columns, values));
    PetscCall(PetscFree3(starts, columns, values));
  }
  *block = a->diagonalBlock;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatGetInfo_AIJSingle(Mat A, MatInfoType type, MatInfo *info)
{
  const Mat_AIJSingle *a = A->data;
  enum { ENTRIES, BYTES };
  PetscLogDouble sizes[2];

  PetscFunctionBegin;
  if (!a->csr) {
    PetscCall(MatGetInfo(a->aij, type, info));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  sizes[ENTRIES] = (PetscLogDouble)a->csr->owned.entries + a->csr->ghost.entries;
  sizes[BYTES]   = sizes[ENTRIES] * (SizeOfPrecision(a->csr->precision) + sizeof(int32_t)) +
                 a->csr->m * (sizeof(PetscInt) + sizeof(double));
  if (a->open) sizes[BYTES] += sizes[ENTRIES] * (sizeof(PetscScalar) + sizeof(PetscInt));
  if (type != MAT_LOCAL)
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sizes, 2, MPI_DOUBLE, type == MAT_GLOBAL_MAX ? MPI_MAX : MPI_SUM,
                                PetscObjectComm((PetscObject)A)));
  *info = (MatInfo){.block_size   = 1,
                    .nz_allocated = sizes[ENTRIES],
                    .nz_used      = sizes[ENTRIES],
                    .memory       = sizes[BYTES],
                    .assemblies   = A->num_ass};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatView_AIJSingle(Mat A, PetscViewer viewer)
{
  const Mat_AIJSingle *a = A->data;
  PetscViewerFormat    format;
  PetscBool            ascii;
  Mat                  aij;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  PetscCall(PetscViewerGetFormat(viewer, &format));
  if (ascii && (format == PETSC_VIEWER_ASCII_INFO || format == PETSC_VIEWER_ASCII_INFO_DETAIL)) {
    if (a->csr && a->csr->precision == FATHOM_PRECISION_DOUBLE)
      PetscCall(PetscViewerASCIIPrintf(viewer, "double-precision values: rounding might change the solutions\n"));
    else
      PetscCall(
        PetscViewerASCIIPrintf(viewer, "single-precision values, row sums %s\n", a->rowSums ? "kept" : "not kept"));
    if (a->pinned) PetscCall(PetscViewerASCIIPrintf(viewer, "a double-precision copy is held for other objects\n"));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(AIJSingleBorrow(A, &aij));
  PetscCall(PetscObjectSetName((PetscObject)aij, ((PetscObject)A)->name));
  PetscUseTypeMethod(aij, view, viewer);
  PetscCall(AIJSingleRelease(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSetFromOptions_AIJSingle(Mat A, PetscOptionItems PetscOptionsObject)
{
  Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Single-precision AIJ options");
  PetscCall(PetscOptionsBool("-mat_aijsingle_row_sums", "Keep the sum of each row", "MatAIJSingleSetRowSums",
                             a->rowSums, &a->rowSums, NULL));
  PetscOptionsHeadEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatAIJSingleSetRowSums_AIJSingle(Mat A, PetscBool keep)
{
  ((Mat_AIJSingle *)A->data)->rowSums = keep;
  return PETSC_SUCCESS;
}

static PetscErrorCode MatAIJSingleGetRowSums_AIJSingle(Mat A, PetscBool *keep)
{
  *keep = ((Mat_AIJSingle *)A->data)->rowSums;
  return PETSC_SUCCESS;
}

/*@
  MatAIJSingleSetRowSums - Sets whether a `MATAIJSINGLE` keeps the sums of its rows when it rounds their entries

  Logically Collective

  Input Parameters:
+ A    - the matrix
- keep - whether it does, from the next assembly on; the default is `PETSC_TRUE`

  Options Database Key:
. -mat_aijsingle_row_sums (true|false) - whether it does

  Level: advanced

.seealso: `MATAIJSINGLE`, `MatAIJSingleGetRowSums()`
@*/
PetscErrorCode MatAIJSingleSetRowSums(Mat A, PetscBool keep)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscValidLogicalCollectiveBool(A, keep, 2);
  PetscTryMethod(A, "MatAIJSingleSetRowSums_C", (Mat, PetscBool), (A, keep));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatAIJSingleGetRowSums - Gets whether a `MATAIJSINGLE` keeps the sums of its rows

  Not Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. keep - whether it does

  Level: advanced

.seealso: `MATAIJSINGLE`, `MatAIJSingleSetRowSums()`
@*/
PetscErrorCode MatAIJSingleGetRowSums(Mat A, PetscBool *keep)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscAssertPointer(keep, 2);
  PetscUseMethod(A, "MatAIJSingleGetRowSums_C", (Mat, PetscBool *), (A, keep));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compose_Private(Mat A, PetscBool present)
{
  const PetscObject object = (PetscObject)A;

  PetscFunctionBegin;
  PetscCall(AIJSingleSetAssembly(A, present));
  PetscCall(PetscObjectComposeFunction(object, "MatInodeAdjustForInodes_C",
                                       present ? MatInodeAdjustForInodes_AIJSingle : NULL));
  PetscCall(PetscObjectComposeFunction(object, "MatProductSetFromOptions_anytype_C",
                                       present ? MatProductSetFromOptions_AIJSingle : NULL));
  PetscCall(
    PetscObjectComposeFunction(object, "MatAIJSingleSetRowSums_C", present ? MatAIJSingleSetRowSums_AIJSingle : NULL));
  PetscCall(
    PetscObjectComposeFunction(object, "MatAIJSingleGetRowSums_C", present ? MatAIJSingleGetRowSums_AIJSingle : NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDestroy_AIJSingle(Mat A)
{
  Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(AIJSingleForget(A));
  PetscCall(CSRDestroy(&a->csr));
  PetscCall(MatDestroy(&a->aij));
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&a->work[i]));
  PetscCall(Compose_Private(A, PETSC_FALSE));
  PetscCall(PetscObjectChangeTypeName((PetscObject)A, NULL));
  PetscCall(PetscFree(A->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  MATAIJSINGLE - "aijsingle", a sparse matrix with single-precision values and the row sums of the double-precision ones

  Options Database Keys:
+ -mat_type aijsingle                  - chooses the type, as `-dm_mat_type aijsingle` does for a `DM`
- -mat_aijsingle_row_sums (true|false) - whether the diagonal takes up what rounding takes from each row's sum

  Level: intermediate

  Notes:
  It is preallocated and filled as `MATAIJ` is, or converted from it with `MatConvert()`. Entries are summed in double
  precision and rounded at the final assembly. Products take double-precision vectors, and sum in double precision.

  Each assembly tries whether rounding might visibly change the solutions of the matrix, and if so keeps its values in
  double precision; `MatView()` tells. Diffusion operators are rounded, and those of elasticity are not. A solve with a
  rounded matrix has about six correct digits, and `KSPREFINE` reaches those of a double-precision one.

  Factorizations, `PCSOR`, sparse matrix products and `MatSetValuesCOO()` make the matrix hold a double-precision copy
  of its rounded entries from then on.

.seealso: `MatAIJSingleSetRowSums()`, `KSPREFINE`, `MATAIJ`
M*/
static PetscErrorCode MatCreate_AIJSingle(Mat A)
{
  Mat_AIJSingle *a;

  PetscFunctionBegin;
  PetscCall(PetscNew(&a));
  a->rowSums = PETSC_TRUE;
  A->data    = a;
  PetscCall(AIJSingleNewCopy(A));
  AIJSingleDelegate(A->ops);
  A->ops->mult             = MatMult_AIJSingle;
  A->ops->multadd          = MatMultAdd_AIJSingle;
  A->ops->multtranspose    = MatMultTranspose_AIJSingle;
  A->ops->multtransposeadd = MatMultTransposeAdd_AIJSingle;
  A->ops->getrow           = AIJSingleReadRow;
  A->ops->getvalues        = MatGetValues_AIJSingle;
  A->ops->getdiagonal      = MatGetDiagonal_AIJSingle;
  A->ops->getdiagonalblock = MatGetDiagonalBlock_AIJSingle;
  A->ops->getinfo          = MatGetInfo_AIJSingle;
  A->ops->view             = MatView_AIJSingle;
  A->ops->setfromoptions   = MatSetFromOptions_AIJSingle;
  A->ops->destroy          = MatDestroy_AIJSingle;
  PetscCall(Compose_Private(A, PETSC_TRUE));
  /* PETSc reads the private data of any type whose name begins with seqaij or mpiaij, so the name must not. */
  PetscCall(PetscObjectChangeTypeName((PetscObject)A, MATAIJSINGLE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

FATHOM_INTERN PetscErrorCode MatRegister_AIJSingle(void);

/* Under the longer names, MatSetType() converts an assembled MATAIJ and does not empty it. */
PetscErrorCode MatRegister_AIJSingle(void)
{
  PetscFunctionBegin;
  PetscCall(MatRegister("seq" MATAIJSINGLE, MatCreate_AIJSingle));
  PetscCall(MatRegister("mpi" MATAIJSINGLE, MatCreate_AIJSingle));
  PetscCall(MatRegister(MATAIJSINGLE, MatCreate_AIJSingle));
  PetscCall(MatRegisterRootName(MATAIJSINGLE, "seq" MATAIJSINGLE, "mpi" MATAIJSINGLE));
  PetscCall(AIJSingleRegisterFactors());
  PetscFunctionReturn(PETSC_SUCCESS);
}
