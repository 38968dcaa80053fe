/*
  PCAMGSINGLE in double precision, or on bundles: the cycle of PCGMG over BoomerAMG's interpolations. Their rounding is
  harmless, as it is the same in every application. This needs no hypre in PETSc, has an exact transpose, and runs where
  the kernels do.
*/
#include "pc/amgsingle/linear.h"
#include "pc/cycle/cycle.h"

#ifdef FATHOM_HAVE_HYPRE_SINGLE

/* A new reference to A, or to a copy with a diagonal in the rows that are empty. */
static PetscErrorCode FillEmptyRows_Private(Mat A, Mat *filled)
{
  Vec          diagonal;
  PetscScalar *values;
  PetscReal    least, greatest;
  PetscInt     m;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, NULL, &diagonal));
  PetscCall(MatGetDiagonal(A, diagonal));
  PetscCall(VecAbs(diagonal));
  PetscCall(VecMin(diagonal, NULL, &least));
  if (least > 0) PetscCall(PetscObjectReference((PetscObject)(*filled = A)));
  else {
    PetscCall(VecMax(diagonal, NULL, &greatest));
    PetscCall(VecGetLocalSize(diagonal, &m));
    PetscCall(VecGetArray(diagonal, &values));
    for (PetscInt i = 0; i < m; i++) values[i] = values[i] != 0 ? 0 : greatest > 0 ? greatest : 1;
    PetscCall(VecRestoreArray(diagonal, &values));
    PetscCall(MatDuplicate(A, MAT_COPY_VALUES, filled));
    PetscCall(MatSetOption(*filled, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
    PetscCall(MatSetOption(*filled, MAT_NEW_NONZERO_LOCATIONS, PETSC_TRUE));
    PetscCall(MatDiagonalSet(*filled, diagonal, ADD_VALUES));
  }
  PetscCall(VecDestroy(&diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A left null space is not passed on: that of a matrix with scaled rows is another. */
static PetscErrorCode SetOperator_Private(PC pc, Mat A, PC cycle)
{
  MatNullSpace right, near;
  Mat          filled;

  PetscFunctionBegin;
  PetscCall(FillEmptyRows_Private(A, &filled));
  if (filled != pc->pmat) {
    PetscCall(MatGetNullSpace(pc->mat, &right));
    PetscCall(MatGetNearNullSpace(pc->pmat, &near));
    PetscCall(MatSetNullSpace(filled, right));
    PetscCall(MatSetNearNullSpace(filled, near));
  }
  PetscCall(PCSetOperators(cycle, filled == pc->pmat ? pc->mat : filled, filled));
  PetscCall(MatDestroy(&filled));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePart_Private(PC pc, PCType type, FathomPrecision precision, PC *part)
{
  PetscFunctionBegin;
  PetscCall(PCCreate(PetscObjectComm((PetscObject)pc), part));
  PetscCall(PetscObjectIncrementTabLevel((PetscObject)*part, (PetscObject)pc, 1));
  PetscCall(PetscObjectSetOptions((PetscObject)*part, ((PetscObject)pc)->options));
  PetscCall(PCSetOptionsPrefix(*part, ((PetscObject)pc)->prefix));
  PetscCall(
    PCAppendOptionsPrefix(*part, precision == FATHOM_PRECISION_DOUBLE ? "amgsingle_double_" : "amgsingle_bundle_"));
  PetscCall(PCSetErrorIfFailure(*part, pc->erroriffailure));
  PetscCall(PCSetType(*part, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces a cycle by an iteration of it, which stops as BoomerAMG's does. */
static PetscErrorCode Repeat_Private(PC pc, PetscInt cycles, PetscReal tolerance, PC *linear)
{
  PC  cycle = *linear;
  KSP ksp;

  PetscFunctionBegin;
  PetscCall(CreatePart_Private(pc, PCKSP, FATHOM_PRECISION_DOUBLE, linear));
  PetscCall(PCSetOperators(*linear, cycle->pmat, cycle->pmat));
  PetscCall(PCKSPGetKSP(*linear, &ksp));
  PetscCall(KSPSetType(ksp, KSPRICHARDSON));
  PetscCall(KSPSetNormType(ksp, tolerance ? KSP_NORM_UNPRECONDITIONED : KSP_NORM_NONE));
  PetscCall(KSPSetTolerances(ksp, tolerance, 0, PETSC_UNLIMITED, cycles));
  PetscCall(KSPSetPC(ksp, cycle));
  PetscCall(PCDestroy(&cycle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AMGCreateCycle(PC pc, Mat A, BoomerAMG amg, PetscInt coarsest, const AMGParameters *parameters,
                              FathomPrecision precision, PC *cycle)
{
  const PetscReal *value  = parameters->value;
  const PetscBool  onHost = value[AMG_DEVICE] == 0, linear = precision == FATHOM_PRECISION_DOUBLE;
  Mat              P[FATHOM_MAX_LEVELS];
  PetscInt         n = amg ? FATHOM_MAX_LEVELS - 1 : 0, limit;
  PCFailedReason   reason;

  PetscFunctionBegin;
  PetscCall(CreatePart_Private(pc, PCGMG, precision, cycle));
  PetscCall(PCMultigridSetPrecision(*cycle, precision));
  PetscCall(PCMultigridSetWarnings(*cycle, PETSC_FALSE));
  /* Without its levels, a cycle in single precision would be PCAMGSINGLE again. */
  if (!linear) PetscCall(PCMultigridSetMaxContraction(*cycle, 1));
  if (linear && onHost && PetscMemTypeDevice(KernelMemType()))
    PetscCall(PCMultigridSetHostLimit(*cycle, PETSC_INT_MAX));
  PetscCall(PCMultigridGetCoarseLimits(*cycle, &limit, NULL));
  if (amg) CallOn(onHost, BoomerAMGGetInterpolations(amg, PetscMax(coarsest, limit), &n, P));
  PetscCall(PCMultigridSetInterpolations(*cycle, n, P));
  PetscCall(PCMultigridSetMaxLevels(*cycle, n + 1));
  for (PetscInt l = 0; l < n; l++) PetscCall(MatDestroy(&P[l]));
  PetscCall(SetOperator_Private(pc, A, *cycle));
  PetscCall(PCSetFromOptions(*cycle));
  PetscCall(PCSetUp(*cycle));
  if (!linear) PetscFunctionReturn(PETSC_SUCCESS);
  /* It stands for the PC as that was set up, which may be reused after the matrix has changed. */
  PetscCall(PCSetReusePreconditioner(*cycle, PETSC_TRUE));
  PetscCall(PCGetFailedReason(*cycle, &reason));
  PetscCall(PCSetFailedReason(pc, reason));
  if (value[AMG_MAX_ITER] > 1) PetscCall(Repeat_Private(pc, (PetscInt)value[AMG_MAX_ITER], value[AMG_TOL], cycle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#endif
