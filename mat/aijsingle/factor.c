/* Factorizations of a MATAIJSINGLE: PETSc's or a package's factor of the AIJ copy, made to accept the matrix itself. */
#include "mat/aijsingle/aijsingleimpl.h"
#include "src/sys/replace.h"

static PetscErrorCode GetFactor_Private(Mat A, MatSolverType solver, MatFactorType type, Mat *F)
{
  Mat_AIJSingle *a = A->data;
  Mat            aij;

  PetscFunctionBegin;
  /* A factor may be asked for before assembly; it reads the sizes alone. */
  if (a->csr && A->assembled) PetscCall(AIJSinglePin(A, &aij));
  else PetscCall(AIJSingleOpen(A));
  PetscCall(MatSetOptionsPrefixFactor(a->aij, A->factorprefix));
  PetscCall(MatGetFactor(a->aij, solver, type, F));
  PetscCall(ReplaceFactorMatrix(*F, AIJSinglePin));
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

PetscErrorCode AIJSingleRegisterFactors(void)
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
