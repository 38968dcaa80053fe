/* The operator of any Mat: its own where the type has one, else a CSR copy. */
#include "src/linalg/operator.h"
#include "src/linalg/array.h"
#include "src/linalg/csr.h"

static PetscErrorCode Mult_CSR(FathomOperator op, const void *x, void *y)
{
  return FathomCSRMult(op->data, op->precision, 1.0, x, y);
}

static PetscErrorCode MultTranspose_CSR(FathomOperator op, const void *x, void *y)
{
  return FathomCSRMultTranspose(op->data, op->precision, 1.0, x, y);
}

static PetscErrorCode Relax_CSR(FathomOperator op, const FathomRelaxation *step, const void *v, void *y)
{
  return FathomCSRRelax(op->data, step, v, y);
}

static PetscErrorCode Destroy_CSR(FathomOperator op)
{
  FathomCSR csr = op->data;

  return FathomCSRDestroy(&csr);
}

static PetscErrorCode FathomOperatorClear_Private(FathomOperator op)
{
  PetscFunctionBegin;
  if (op->destroy) PetscCall(op->destroy(op));
  *op = (struct _n_FathomOperator){.precision = op->precision};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomOperatorCreate(Mat A, FathomPrecision precision, PetscReal scale, FathomOperator *op)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(op));
  (*op)->precision = precision;
  PetscCall(FathomOperatorUpdate(*op, A, scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomOperatorUpdate(FathomOperator op, Mat A, PetscReal scale)
{
  FathomMatCreateOperatorFn *create;
  FathomCSR                  csr;
  Mat                        aij;

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)A, FATHOM_MAT_CREATE_OPERATOR, &create));
  if (create || op->mult != Mult_CSR) PetscCall(FathomOperatorClear_Private(op));
  if (create) {
    FathomOperator own;

    PetscCall(create(A, op->precision, scale, &own));
    *op = *own;
    PetscCall(PetscFree(own));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(FathomMatGetAIJ(A, &aij));
  csr      = op->data;
  op->data = NULL;
  PetscCall(FathomCSRCopyFromMat(aij, op->precision, scale, &csr));
  PetscCall(MatDestroy(&aij));
  op->mult          = Mult_CSR;
  op->multtranspose = MultTranspose_CSR;
  op->relax         = Relax_CSR;
  op->destroy       = Destroy_CSR;
  op->m             = csr->m;
  op->n             = csr->n;
  op->data          = csr;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomOperatorDestroy(FathomOperator *op)
{
  PetscFunctionBegin;
  if (*op) PetscCall(FathomOperatorClear_Private(*op));
  PetscCall(PetscFree(*op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomOperatorRelax(FathomOperator op, PetscBool transpose, const FathomRelaxation *step, const void *v,
                                   void *work, void *y)
{
  PetscFunctionBegin;
  if (op->relax && !transpose) PetscCall(op->relax(op, step, v, y));
  else {
    PetscCall((transpose ? op->multtranspose : op->mult)(op, v, work));
    PetscCall(FathomArrayRelax(op->precision, transpose ? op->n : op->m, step, work, y));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
