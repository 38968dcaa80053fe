/* Filling a MATAIJSINGLE. Entries are summed in the AIJ copy, in double precision, and rounded once, at the final assembly. */
#include "mat/aijsingle/aijsingleimpl.h"

/* Drops the entries, for a AIJ copy that the caller is about to allocate. */
static PetscErrorCode Restart_Private(Mat A)
{
  Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(AIJSingleForget(A));
  PetscCall(CSRDestroy(&a->csr));
  PetscCall(MatSetLayouts(a->aij, A->rmap, A->cmap));
  a->open          = PETSC_TRUE;
  A->assembled     = PETSC_FALSE;
  A->was_assembled = PETSC_FALSE;
  A->preallocated  = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The body of a function that allocates `aij`. */
#define ALLOCATE(call)                                                                                                 \
  const Mat aij = ((Mat_AIJSingle *)A->data)->aij;                                                                     \
  PetscFunctionBegin;                                                                                                  \
  PetscCall(PetscLayoutSetUp(A->rmap));                                                                                \
  PetscCall(PetscLayoutSetUp(A->cmap));                                                                                \
  PetscCall(Restart_Private(A));                                                                                       \
  PetscCall(call);                                                                                                     \
  PetscCall(Allocated_Private(A));                                                                                     \
  PetscFunctionReturn(PETSC_SUCCESS)

/* Some ways to allocate also assemble. */
static PetscErrorCode Allocated_Private(Mat A)
{
  const Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(AIJSingleSetCopyOptions(A));
  if (!a->aij->assembled) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSetUp_AIJSingle(Mat A)
{
  ALLOCATE(MatSetUp(aij));
}

static PetscErrorCode MatSeqAIJSetPreallocation_AIJSingle(Mat A, PetscInt nz, const PetscInt nnz[])
{
  ALLOCATE(MatSeqAIJSetPreallocation(aij, nz, nnz));
}

static PetscErrorCode MatMPIAIJSetPreallocation_AIJSingle(Mat A, PetscInt dnz, const PetscInt dnnz[], PetscInt onz,
                                                          const PetscInt onnz[])
{
  ALLOCATE(MatMPIAIJSetPreallocation(aij, dnz, dnnz, onz, onnz));
}

static PetscErrorCode MatSeqAIJSetPreallocationCSR_AIJSingle(Mat A, const PetscInt i[], const PetscInt j[],
                                                             const PetscScalar v[])
{
  ALLOCATE(MatSeqAIJSetPreallocationCSR(aij, i, j, v));
}

static PetscErrorCode MatMPIAIJSetPreallocationCSR_AIJSingle(Mat A, const PetscInt i[], const PetscInt j[],
                                                             const PetscScalar v[])
{
  ALLOCATE(MatMPIAIJSetPreallocationCSR(aij, i, j, v));
}

static PetscErrorCode MatSetPreallocationCOO_AIJSingle(Mat A, PetscCount n, PetscInt i[], PetscInt j[])
{
  Mat_AIJSingle *a = A->data;

  a->pinned = a->coordinates = PETSC_TRUE;
  ALLOCATE(MatSetPreallocationCOO(aij, n, i, j));
}

static PetscErrorCode MatSetValuesCOO_AIJSingle(Mat A, const PetscScalar values[], InsertMode mode)
{
  const Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCheck(a->coordinates, PetscObjectComm((PetscObject)A), PETSC_ERR_ORDER, "Call MatSetPreallocationCOO() first");
  PetscCall(MatSetValuesCOO(a->aij, values, mode));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatLoad_AIJSingle(Mat A, PetscViewer viewer)
{
  const Mat aij = ((Mat_AIJSingle *)A->data)->aij;

  PetscFunctionBegin;
  PetscCall(Restart_Private(A));
  PetscCall(MatLoad(aij, viewer));
  PetscCall(MatSetLayouts(A, aij->rmap, aij->cmap));
  PetscCall(Allocated_Private(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSetOption_AIJSingle(Mat A, MatOption option, PetscBool flag)
{
  Mat_AIJSingle *a    = A->data;
  PetscInt       kept = 0;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < a->nOptions; i++)
    if (a->options[i].option != option) a->options[kept++] = a->options[i];
  a->options[kept] = (MatOptionSetting){option, flag};
  a->nOptions      = kept + 1;
  if (a->open) PetscUseTypeMethod(a->aij, setoption, option, flag);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSetValues_AIJSingle(Mat A, PetscInt m, const PetscInt rows[], PetscInt n,
                                             const PetscInt columns[], const PetscScalar values[], InsertMode mode)
{
  const Mat_AIJSingle *a = A->data;

  PetscFunctionBeginHot;
  if (!a->open) PetscCall(AIJSingleOpen(A));
  a->aij->nooffprocentries = A->nooffprocentries;
  PetscCall(MatSetValues(a->aij, m, rows, n, columns, values, mode));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* New values nearly always follow, so the AIJ copy is left open. */
static PetscErrorCode MatZeroEntries_AIJSingle(Mat A)
{
  const Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(AIJSingleOpen(A));
  PetscCall(MatZeroEntries(a->aij));
  if (!a->csr) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AIJSingleForget(A));
  PetscCall(KernelMemzero(a->csr->owned.values, a->csr->owned.entries * SizeOfPrecision(a->csr->precision)));
  PetscCall(KernelMemzero(a->csr->ghost.values, a->csr->ghost.entries * SizeOfPrecision(a->csr->precision)));
  if (a->csr->shift) PetscCall(KernelMemzero(a->csr->shift, a->csr->m * sizeof(double)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatAssemblyBegin_AIJSingle(Mat A, MatAssemblyType type)
{
  const Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(AIJSingleOpen(A));
  a->aij->nooffprocentries = A->nooffprocentries;
  PetscCall(MatAssemblyBegin(a->aij, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatAssemblyEnd_AIJSingle(Mat A, MatAssemblyType type)
{
  const Mat_AIJSingle *a = A->data;

  PetscFunctionBegin;
  PetscCall(MatAssemblyEnd(a->aij, type));
  if (type == MAT_FINAL_ASSEMBLY) PetscCall(AIJSingleRound(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AIJSingleSetAssembly(Mat A, PetscBool present)
{
  const PetscObject object = (PetscObject)A;
  PetscMPIInt       size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PetscObjectComm(object), &size));
  const PetscBool seq = present && size == 1, mpi = present && size > 1;

  PetscCall(PetscObjectComposeFunction(object, "MatSeqAIJSetPreallocation_C",
                                       seq ? MatSeqAIJSetPreallocation_AIJSingle : NULL));
  PetscCall(PetscObjectComposeFunction(object, "MatMPIAIJSetPreallocation_C",
                                       mpi ? MatMPIAIJSetPreallocation_AIJSingle : NULL));
  PetscCall(PetscObjectComposeFunction(object, "MatSeqAIJSetPreallocationCSR_C",
                                       seq ? MatSeqAIJSetPreallocationCSR_AIJSingle : NULL));
  PetscCall(PetscObjectComposeFunction(object, "MatMPIAIJSetPreallocationCSR_C",
                                       mpi ? MatMPIAIJSetPreallocationCSR_AIJSingle : NULL));
  PetscCall(
    PetscObjectComposeFunction(object, "MatSetPreallocationCOO_C", present ? MatSetPreallocationCOO_AIJSingle : NULL));
  PetscCall(PetscObjectComposeFunction(object, "MatSetValuesCOO_C", present ? MatSetValuesCOO_AIJSingle : NULL));
  if (!present) PetscFunctionReturn(PETSC_SUCCESS);
  A->ops->setup         = MatSetUp_AIJSingle;
  A->ops->load          = MatLoad_AIJSingle;
  A->ops->setoption     = MatSetOption_AIJSingle;
  A->ops->setvalues     = MatSetValues_AIJSingle;
  A->ops->zeroentries   = MatZeroEntries_AIJSingle;
  A->ops->assemblybegin = MatAssemblyBegin_AIJSingle;
  A->ops->assemblyend   = MatAssemblyEnd_AIJSingle;
  PetscFunctionReturn(PETSC_SUCCESS);
}
