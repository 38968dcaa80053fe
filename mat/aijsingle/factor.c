/* Factorizations of a MATAIJSINGLE: PETSc's or a package's factor of the twin, made to accept the matrix itself. */
#include "mat/aijsingle/aijsingleimpl.h"

#define OWN_OPERATIONS "FathomFactorOperations"

static PetscErrorCode Intercept_Private(Mat F);

static PetscErrorCode GetOwn_Private(Mat F, struct _MatOps **own)
{
  PetscContainer container;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery((PetscObject)F, OWN_OPERATIONS, (PetscObject *)&container));
  PetscCall(PetscContainerGetPointer(container, (void **)own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The body of a phase. Each may choose the functions of the later ones. */
#define PHASE(operation, ...)                                                                                          \
  struct _MatOps *own;                                                                                                 \
  Mat             twin;                                                                                                \
  PetscFunctionBegin;                                                                                                  \
  PetscCall(GetOwn_Private(F, &own));                                                                                  \
  PetscCall(MatAIJSinglePin(A, &twin));                                                                                \
  PetscCall(own->operation(F, twin, __VA_ARGS__));                                                                     \
  PetscCall(Intercept_Private(F));                                                                                     \
  PetscFunctionReturn(PETSC_SUCCESS)

static PetscErrorCode LUSymbolic(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo *info)
{
  PHASE(lufactorsymbolic, rows, columns, info);
}

static PetscErrorCode ILUSymbolic(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo *info)
{
  PHASE(ilufactorsymbolic, rows, columns, info);
}

static PetscErrorCode LUNumeric(Mat F, Mat A, const MatFactorInfo *info)
{
  PHASE(lufactornumeric, info);
}

static PetscErrorCode CholeskySymbolic(Mat F, Mat A, IS order, const MatFactorInfo *info)
{
  PHASE(choleskyfactorsymbolic, order, info);
}

static PetscErrorCode ICCSymbolic(Mat F, Mat A, IS order, const MatFactorInfo *info)
{
  PHASE(iccfactorsymbolic, order, info);
}

static PetscErrorCode CholeskyNumeric(Mat F, Mat A, const MatFactorInfo *info)
{
  PHASE(choleskyfactornumeric, info);
}

#define INTERCEPT(operation, ours)                                                                                     \
  do {                                                                                                                 \
    if (!F->ops->operation || F->ops->operation == (ours)) break;                                                      \
    own->operation    = F->ops->operation;                                                                             \
    F->ops->operation = (ours);                                                                                        \
  } while (0)

static PetscErrorCode Intercept_Private(Mat F)
{
  struct _MatOps *own;

  PetscFunctionBegin;
  PetscCall(GetOwn_Private(F, &own));
  INTERCEPT(lufactorsymbolic, LUSymbolic);
  INTERCEPT(ilufactorsymbolic, ILUSymbolic);
  INTERCEPT(lufactornumeric, LUNumeric);
  INTERCEPT(choleskyfactorsymbolic, CholeskySymbolic);
  INTERCEPT(iccfactorsymbolic, ICCSymbolic);
  INTERCEPT(choleskyfactornumeric, CholeskyNumeric);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetFactor_Private(Mat A, MatSolverType solver, MatFactorType type, Mat *F)
{
  Mat_AIJSingle  *a = A->data;
  Mat             twin;
  struct _MatOps *own;

  PetscFunctionBegin;
  /* A factor may be asked for before assembly; it reads the sizes alone. */
  if (a->csr && A->assembled) PetscCall(MatAIJSinglePin(A, &twin));
  else PetscCall(MatAIJSingleOpen(A));
  PetscCall(MatSetOptionsPrefixFactor(a->twin, A->factorprefix));
  PetscCall(MatGetFactor(a->twin, solver, type, F));
  PetscCall(PetscNew(&own));
  PetscCall(PetscObjectContainerCompose((PetscObject)*F, OWN_OPERATIONS, own, PetscCtxDestroyDefault));
  PetscCall(Intercept_Private(*F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own solver comes first in its list, so this also serves a request for none: AIJ's default is taken. */
static PetscErrorCode GetFactor_Default(Mat A, MatFactorType type, Mat *F)
{
  return GetFactor_Private(A, NULL, type, F);
}

static PetscErrorCode GetFactor_MUMPS(Mat A, MatFactorType type, Mat *F)
{
  return GetFactor_Private(A, MATSOLVERMUMPS, type, F);
}

static PetscErrorCode GetFactor_SuperLU_Dist(Mat A, MatFactorType type, Mat *F)
{
  return GetFactor_Private(A, MATSOLVERSUPERLU_DIST, type, F);
}

PetscErrorCode MatAIJSingleRegisterFactors(void)
{
  const MatFactorType types[] = {MAT_FACTOR_LU, MAT_FACTOR_CHOLESKY, MAT_FACTOR_ILU, MAT_FACTOR_ICC};

  PetscFunctionBegin;
  for (int i = 0; i < 4; i++)
    PetscCall(MatSolverTypeRegister(MATSOLVERPETSC, MATAIJSINGLE, types[i], GetFactor_Default));
  for (int i = 0; i < 2; i++) {
    if (PetscDefined(HAVE_MUMPS))
      PetscCall(MatSolverTypeRegister(MATSOLVERMUMPS, MATAIJSINGLE, types[i], GetFactor_MUMPS));
    if (PetscDefined(HAVE_SUPERLU_DIST))
      PetscCall(MatSolverTypeRegister(MATSOLVERSUPERLU_DIST, MATAIJSINGLE, types[i], GetFactor_SuperLU_Dist));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
