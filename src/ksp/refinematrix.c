/* Finds or makes the single-precision matrix of KSPREFINE. */
#include "mat/aijsingle/rounded.h"
#include "src/ksp/refineimpl.h"
#include "src/linalg/array.h"
#include "src/linalg/csr.h"
#include "src/linalg/operator.h"

/* A MATSHELL around the single-precision operator of a type with kernels of its own. */
typedef struct {
  FathomOperator op;
  PetscReal      scale;
  void          *x, *y;
} Rounded;

static PetscErrorCode Product_Private(Mat S, PetscBool transpose, Vec x, Vec y)
{
  Rounded  *rounded;
  PetscReal size, scale;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(S, &rounded));
  PetscCall(VecNorm(x, NORM_INFINITY, &size));
  scale = UnitScale(size);
  PetscCall(ArrayLoadVec(FATHOM_PRECISION_SINGLE, scale, x, rounded->x));
  PetscCall((transpose ? rounded->op->multtranspose : rounded->op->mult)(rounded->op, rounded->x, rounded->y));
  PetscCall(ArrayStoreVec(FATHOM_PRECISION_SINGLE, 1 / scale / rounded->scale, rounded->y, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Rounded(Mat S, Vec x, Vec y)
{
  return Product_Private(S, PETSC_FALSE, x, y);
}

static PetscErrorCode MatMultTranspose_Rounded(Mat S, Vec x, Vec y)
{
  return Product_Private(S, PETSC_TRUE, x, y);
}

static PetscErrorCode MatDestroy_Rounded(Mat S)
{
  Rounded *rounded;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(S, &rounded));
  PetscCall(OperatorDestroy_Internal(&rounded->op));
  PetscCall(KernelFree(&rounded->x));
  PetscCall(KernelFree(&rounded->y));
  PetscCall(PetscFree(rounded));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreateRounded_Private(Mat A, Vec work, Mat *S)
{
  Rounded  *rounded;
  VecType   type;
  PetscReal size;
  PetscInt  m;

  PetscFunctionBegin;
  PetscCall(PetscNew(&rounded));
  PetscCall(MatGetDiagonal(A, work));
  PetscCall(VecNorm(work, NORM_INFINITY, &size));
  PetscCall(MatGetLocalSize(A, &m, NULL));
  rounded->scale = UnitScale(size);
  PetscCall(OperatorCreate(A, FATHOM_PRECISION_SINGLE, rounded->scale, &rounded->op));
  PetscCall(KernelMalloc(m * sizeof(float), &rounded->x));
  PetscCall(KernelMalloc(m * sizeof(float), &rounded->y));
  PetscCall(MatCreateShell(PetscObjectComm((PetscObject)A), m, m, PETSC_DETERMINE, PETSC_DETERMINE, rounded, S));
  PetscCall(MatGetVecType(A, &type));
  PetscCall(MatShellSetVecType(*S, type));
  PetscCall(MatShellSetOperation(*S, MATOP_MULT, (PetscErrorCodeFn *)MatMult_Rounded));
  PetscCall(MatShellSetOperation(*S, MATOP_MULT_TRANSPOSE, (PetscErrorCodeFn *)MatMultTranspose_Rounded));
  PetscCall(MatShellSetOperation(*S, MATOP_DESTROY, (PetscErrorCodeFn *)MatDestroy_Rounded));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HaveChanged_Private(KSP_Refine *refine, const Mat operators[2], PetscBool *changed)
{
  PetscFunctionBegin;
  *changed = !refine->single;
  for (int i = 0; i < 2; i++) {
    const PetscObject object = (PetscObject)operators[i];

    if (object->id != refine->seen[i].id || object->state != refine->seen[i].state) *changed = PETSC_TRUE;
    refine->seen[i].id    = object->id;
    refine->seen[i].state = object->state;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPRefineUpdateMatrix_Internal(KSP ksp)
{
  KSP_Refine *refine = ksp->data;
  Mat         operators[2], source;
  PetscBool   changed, kernels[2], aijsingle[2], rounded, aij, copy;
  int         which;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(ksp, &operators[0], &operators[1]));
  PetscCall(HaveChanged_Private(refine, operators, &changed));
  if (!changed) PetscFunctionReturn(PETSC_SUCCESS);
  refine->stalled = PETSC_FALSE;
  for (int i = 0; i < 2; i++) {
    PetscCall(PetscObjectHasFunction((PetscObject)operators[i], FATHOM_MAT_CREATE_OPERATOR, &kernels[i]));
    PetscCall(PetscObjectTypeCompare((PetscObject)operators[i], MATAIJSINGLE, &aijsingle[i]));
  }
  /* A Pmat of an ordinary type may be any approximation, good for the preconditioner alone. */
  which  = kernels[1] || aijsingle[1] ? 1 : 0;
  source = operators[which];
  PetscCall(AIJSingleIsRounded(source, &rounded));
  PetscCall(MatIsAIJ_Internal(source, &aij));
  copy = aij || (aijsingle[which] && !rounded);
  if (!copy || !refine->copied) PetscCall(MatDestroy(&refine->single));
  refine->copied = copy;
  if (copy) PetscCall(AIJSingleCopyRounded(source, &refine->single));
  else if (kernels[which]) PetscCall(MatCreateRounded_Private(source, ksp->work[0], &refine->single));
  else {
    if (!rounded) PetscCall(PetscInfo(ksp, "Amat has no single-precision form: the passes solve with Amat itself\n"));
    PetscCall(PetscObjectReference((PetscObject)source));
    refine->single = source;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
