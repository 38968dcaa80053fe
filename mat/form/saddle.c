/* FathomForm: the scales, the Schur complement and the null space of a Jacobian with several fields. */
#include "mat/form/form.h"
#include "src/fem/transfer.h"

/* A constant pressure whose force is smaller than this, in the common unit, is free. */
static const PetscReal leastForce = 1e-11;
/* Boundary values that balance lose less than this share of their flow to their interpolation. */
static const PetscReal mostLeak = 0.02;

/* A row without a diagonal takes the scale 1. */
static PetscErrorCode ComputeScales(Mat A, Mat S, IS pressure, Vec scales)
{
  PetscScalar *array;
  PetscInt     n;
  Vec          own;

  PetscFunctionBegin;
  PetscCall(MatGetDiagonal(A, scales));
  PetscCall(MatCreateVecs(S, NULL, &own));
  PetscCall(MatGetDiagonal(S, own));
  PetscCall(VecISCopy(scales, pressure, SCATTER_FORWARD, own));
  PetscCall(VecDestroy(&own));
  PetscCall(VecGetLocalSize(scales, &n));
  PetscCall(VecGetArray(scales, &array));
  for (PetscInt i = 0; i < n; i++) array[i] = array[i] == 0 ? 1 : PetscSqrtReal(PetscAbsReal(array[i]));
  PetscCall(VecRestoreArray(scales, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecScaledNorm_Internal(Vec x, Vec scales, PetscBool over, Vec work, PetscReal *norm)
{
  PetscFunctionBegin;
  PetscCall((over ? VecPointwiseDivide : VecPointwiseMult)(work, x, scales));
  PetscCall(VecNorm(work, NORM_2, norm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsFree(Mat A, Vec scales, Vec constant, PetscBool *free)
{
  PetscReal size, force;
  Vec       work;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(constant, &work));
  PetscCall(VecScaledNorm_Internal(constant, scales, PETSC_FALSE, work, &size));
  *free = PETSC_TRUE;
  for (int transpose = 0; transpose < 2 && *free; transpose++) {
    PetscCall((transpose ? MatMultTranspose : MatMult)(A, constant, work));
    PetscCall(VecScaledNorm_Internal(work, scales, PETSC_TRUE, work, &force));
    *free = (PetscBool)(force <= leastForce * size);
  }
  PetscCall(VecDestroy(&work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What the boundary values and the sources bring in must leave again. */
static PetscErrorCode CheckFlow(FathomForm form, Vec m, Vec constant)
{
  PetscReal net, gross;
  Vec       zero, r;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(constant, &zero));
  PetscCall(VecDuplicate(constant, &r));
  PetscCall(FathomFormComputeResidual(form, zero, m, r));
  PetscCall(VecPointwiseMult(r, r, constant));
  PetscCall(VecSum(r, &net));
  PetscCall(VecNorm(r, NORM_1, &gross));
  PetscCall(VecDestroy(&zero));
  PetscCall(VecDestroy(&r));
  PetscCheck(!(PetscAbsReal(net) > mostLeak * gross), form->hdr.comm, PETSC_ERR_ARG_INCOMP,
             "The domain is closed, but %.3g %% of the flow that its boundary values and sources give has nowhere to "
             "go. Balance them, or leave a part of the boundary open",
             (double)(100 * PetscAbsReal(net) / gross));
  form->flowChecked = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A null space of the user's stands. */
static PetscErrorCode FindNullSpace(FathomForm form, Vec m, Mat A, IS pressure, Vec scales)
{
  MatNullSpace given;
  PetscBool    free = PETSC_FALSE;
  Vec          constant;

  PetscFunctionBegin;
  PetscCall(MatGetNullSpace(A, &given));
  if ((given && given != form->constant) || SpacePressure(form->fields[FATHOM_STATE].space)->element.nComponents > 1)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDuplicate(scales, &constant));
  PetscCall(VecISSet(constant, pressure, 1));
  PetscCall(VecNormalize(constant, NULL));
  PetscCall(IsFree(A, scales, constant, &free));
  if (free && !form->flowChecked) PetscCall(CheckFlow(form, m, constant));
  if (free && !form->constant)
    PetscCall(MatNullSpaceCreate(form->hdr.comm, PETSC_FALSE, 1, &constant, &form->constant));
  PetscCall(VecDestroy(&constant));
  form->floats = free;
  if (free || given) PetscCall(MatSetNullSpace(A, free ? form->constant : NULL));
  if (free || given) PetscCall(MatSetTransposeNullSpace(A, free ? form->constant : NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormDescribeSaddle(FathomForm form, Vec u, Vec m, Mat A)
{
  Vec scales;
  Mat S;
  IS  pressure;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery((PetscObject)A, FATHOM_MAT_SCHUR, (PetscObject *)&S));
  PetscCall(PetscObjectReference((PetscObject)S));
  PetscCall(FormComputeSchur(form, u, m, &S));
  PetscCall(PetscObjectCompose((PetscObject)A, FATHOM_MAT_SCHUR, (PetscObject)S));
  PetscCall(PlexCreateFieldsIS(form->state, 1U << SpacePressure(form->fields[FATHOM_STATE].space)->field, &pressure));
  PetscCall(MatCreateVecs(A, NULL, &scales));
  PetscCall(ComputeScales(A, S, pressure, scales));
  PetscCall(PetscObjectCompose((PetscObject)A, FATHOM_MAT_SCALES, (PetscObject)scales));
  PetscCall(FindNullSpace(form, m, A, pressure, scales));
  PetscCall(VecDestroy(&scales));
  PetscCall(ISDestroy(&pressure));
  PetscCall(MatDestroy(&S));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormComputeBalancedResidual(FathomForm form, Vec u, Vec m, Vec r)
{
  PetscFunctionBegin;
  PetscCall(FathomFormComputeResidual(form, u, m, r));
  if (form->floats) PetscCall(MatNullSpaceRemove(form->constant, r));
  PetscFunctionReturn(PETSC_SUCCESS);
}
