/* The operator of any Mat: its own where the type has one, else a CSR copy. */
#include "src/linalg/operator.h"

static PetscErrorCode Mult_CSR(FathomOperator op, const void *x, void *y)
{
  return CSRMult(op->data, op->precision, 1.0, x, y);
}

static PetscErrorCode MultTranspose_CSR(FathomOperator op, const void *x, void *y)
{
  return CSRMultTranspose(op->data, op->precision, 1.0, x, y);
}

static PetscErrorCode Relax_CSR(FathomOperator op, const FathomRelaxation *step, const void *v, void *y)
{
  return CSRRelax(op->data, step, v, y);
}

static PetscErrorCode RelaxBundle_CSR(FathomOperator op, const FathomRelaxation *step, const void *v, void *y)
{
  return CSRRelaxBundle(op->data, step, v, y);
}

static PetscErrorCode Destroy_CSR(FathomOperator op)
{
  FathomCSR csr = op->data;

  return CSRDestroy(&csr);
}

static PetscErrorCode FathomOperatorClear_Private(FathomOperator op)
{
  PetscFunctionBegin;
  if (op->destroy) PetscCall(op->destroy(op));
  PetscCall(KernelFree(&op->sums));
  *op = (struct _n_FathomOperator){.precision = op->precision};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorCreate(Mat A, FathomPrecision precision, PetscReal scale, FathomOperator *op)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(op));
  (*op)->precision = precision;
  PetscCall(OperatorUpdate(*op, A, scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorCreateTranspose(Mat A, FathomPrecision precision, PetscReal scale, FathomOperator *op)
{
  PetscBool own;
  Mat       aij, transpose;

  PetscFunctionBegin;
  PetscCall(PetscObjectHasFunction((PetscObject)A, FATHOM_MAT_CREATE_OPERATOR, &own));
  if (own) {
    PetscCall(OperatorCreate(A, precision, scale, op));
    const struct _n_FathomOperator a = **op;

    **op = (struct _n_FathomOperator){.mult                = a.multtranspose,
                                      .multtranspose       = a.mult,
                                      .multbundle          = a.multtransposebundle,
                                      .multtransposebundle = a.multbundle,
                                      .destroy             = a.destroy,
                                      .precision           = precision,
                                      .m                   = a.n,
                                      .n                   = a.m,
                                      .data                = a.data};
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatGetAIJ_Internal(A, &aij));
  PetscCall(MatTranspose(aij, MAT_INITIAL_MATRIX, &transpose));
  PetscCall(OperatorCreate(transpose, precision, scale, op));
  PetscCall(MatDestroy(&transpose));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorUpdate(FathomOperator op, Mat A, PetscReal scale)
{
  FathomMatCreateOperatorFn *create;
  FathomCSR                  csr;
  Mat                        aij;
  PetscMPIInt                size;

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)A, FATHOM_MAT_CREATE_OPERATOR, &create));
  if (!create && op->mult != Mult_CSR) PetscCall(FathomOperatorClear_Private(op));
  if (create) {
    FathomOperator own;

    PetscCall(create(A, op->precision, scale, &own));
    if (own->m == op->m) {
      own->sums = op->sums;
      op->sums  = NULL;
    }
    PetscCall(FathomOperatorClear_Private(op));
    *op = *own;
    PetscCall(PetscFree(own));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatGetAIJ_Internal(A, &aij));
  csr      = op->data;
  op->data = NULL;
  PetscCall(CSRCopyFromMat(aij, op->precision, scale, &csr));
  PetscCall(MatDestroy(&aij));
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)A), &size));
  op->rows          = size == 1 && !csr->owned.slices ? &csr->owned : NULL;
  op->mult          = Mult_CSR;
  op->multtranspose = MultTranspose_CSR;
  op->relax         = Relax_CSR;
  op->relaxbundle   = RelaxBundle_CSR;
  op->destroy       = Destroy_CSR;
  op->m             = csr->m;
  op->n             = csr->n;
  op->data          = csr;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorDestroy_Internal(FathomOperator *op)
{
  PetscFunctionBegin;
  if (*op) PetscCall(FathomOperatorClear_Private(*op));
  PetscCall(PetscFree(*op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorMultBundle(FathomOperator op, const void *x, void *y)
{
  return op->multbundle ? op->multbundle(op, x, y) : op->relaxbundle(op, &(FathomRelaxation){.gain = -1}, x, y);
}
