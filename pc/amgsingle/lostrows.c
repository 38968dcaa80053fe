/*
  A stiff inclusion that floats in a soft medium shrinks, level by level, to one row. Its true diagonal is below the
  rounding of the fine entries, so what the row holds is the shift, and the cycle would hardly move the inclusion. Such
  rows are found by restricting the shift, and get their diagonal again from the double-precision matrix.
*/
#include "pc/amgsingle/hierarchy.h"
#include "pc/amgsingle/pool.h"
#include "src/linalg/array.h"

#ifdef FATHOM_HAVE_HYPRE_SINGLE

/* The work vectors of a level that hold its right-hand side and its solution. */
static hypre_ParVector *Right(BoomerAMG amg, HYPRE_Int level)
{
  return level ? hypre_ParAMGDataFArray(Stage(amg, 0))[level] : amg->b;
}

static hypre_ParVector *Solution(BoomerAMG amg, HYPRE_Int level)
{
  return level ? hypre_ParAMGDataUArray(Stage(amg, 0))[level] : amg->x;
}

static PetscErrorCode Restrict_Private(BoomerAMG amg, HYPRE_Int to)
{
  PetscFunctionBegin;
  RunHypre(
    hypre_ParCSRMatrixMatvecT(1, hypre_ParAMGDataPArray(Stage(amg, 0))[to - 1], Right(amg, to - 1), 0, Right(amg, to)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Applies the Galerkin operator of a level to its solution vector, with the double-precision A in the middle. */
static PetscErrorCode GalerkinProduct_Private(BoomerAMG amg, Mat A, HYPRE_Int level)
{
  hypre_ParCSRMatrix **P = hypre_ParAMGDataPArray(Stage(amg, 0));
  Vec                  x, y;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, &x, &y));
  for (HYPRE_Int l = level - 1; l >= 0; l--)
    RunHypre(hypre_ParCSRMatrixMatvec(1, P[l], Solution(amg, l + 1), 0, Solution(amg, l)));
  PetscCall(ArrayStoreVec(FATHOM_PRECISION_SINGLE, 1, Entries(amg->x), x));
  PetscCall(MatMult(A, x, y));
  PetscCall(ArrayLoadVec(FATHOM_PRECISION_SINGLE, amg->scale, y, Entries(amg->b)));
  for (HYPRE_Int l = 1; l <= level; l++) PetscCall(Restrict_Private(amg, l));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* hypre may keep a dense copy of the coarsest level on the host. A zero leaves its diagonal as it is. */
static PetscErrorCode SetDenseDiagonal_Private(BoomerAMG amg, hypre_ParCSRMatrix *A, const float diagonal[])
{
  hypre_ParAMGData *data = Stage(amg, 0);
  const PetscInt    n    = (PetscInt)hypre_ParCSRMatrixGlobalNumRows(A);
  float            *all;

  PetscFunctionBegin;
  if (n > hypre_ParAMGDataMaxCoarseSize(data)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc1(n, &all));
  PetscCall(
    CopyToHost(all + hypre_ParCSRMatrixFirstRowIndex(A), diagonal, hypre_ParCSRMatrixNumRows(A) * sizeof(float)));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, all, n, MPI_FLOAT, MPI_SUM, amg->outer));
  for (PetscInt i = 0; i < n && hypre_ParAMGDataAMat(data); i++)
    if (all[i]) hypre_ParAMGDataAMat(data)[i * (n + 1)] = all[i];
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The solution vector of the level marks the lost rows. Its right-hand side is kept. */
static PetscErrorCode RestoreLevel_Private(BoomerAMG amg, Mat A, HYPRE_Int l)
{
  hypre_ParCSRMatrix *level = hypre_ParAMGDataAArray(Stage(amg, 0))[l];
  hypre_Vector      **norms = hypre_ParAMGDataL1Norms(Stage(amg, 0));
  const size_t        bytes = hypre_ParCSRMatrixNumRows(level) * sizeof(float);
  float              *b = Entries(Right(amg, l)), *marks = Entries(Solution(amg, l)), *kept;

  PetscFunctionBegin;
  PetscCall(UsesHost() ? KernelMalloc(bytes, &kept) : AMGPoolMalloc(bytes, (void **)&kept));
  PetscCall(KernelMemcpy(kept, b, bytes));
  PetscCall(GalerkinProduct_Private(amg, A, l));
  /* The product with all lost rows at once also holds their couplings, which floats have right. */
  RunHypre(hypre_ParCSRMatrixMatvec(-1, level, Solution(amg, l), 1, Right(amg, l)));
  PetscCall(AMGBlockLowerDiagonal(Block(hypre_ParCSRMatrixDiag(level)), Block(hypre_ParCSRMatrixOffd(level)), b,
                                  norms && norms[l] ? hypre_VectorData(norms[l]) : NULL, marks));
  PetscCall(SetDenseDiagonal_Private(amg, level, marks));
  PetscCall(KernelMemcpy(b, kept, bytes));
  PetscCall(UsesHost() ? KernelFree(&kept) : AMGPoolFree(kept));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AMGRestoreLostRows(BoomerAMG amg, Mat A, BoomerAMGInfo *info)
{
  hypre_ParAMGData *data = Stage(amg, 0);

  PetscFunctionBegin;
  PetscCall(AMGBlockGetDiagonal(Block(hypre_ParCSRMatrixDiag(amg->A)), (float)amg->parameters.value[AMG_DIAGONAL_SHIFT],
                                Entries(amg->b)));
  for (HYPRE_Int l = 1; l < hypre_ParAMGDataNumLevels(data); l++) {
    hypre_ParCSRMatrix *level = hypre_ParAMGDataAArray(data)[l];
    PetscInt            count;

    PetscCall(Restrict_Private(amg, l));
    PetscCall(AMGBlockMarkLost(Block(hypre_ParCSRMatrixDiag(level)), Entries(Right(amg, l)), Entries(Solution(amg, l)),
                               &count));
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &count, 1, MPIU_INT, MPI_SUM, amg->outer));
    if (!count) continue;
    info->restored += count;
    info->restoredLevelRows = (PetscInt)hypre_ParCSRMatrixGlobalNumRows(level);
    PetscCall(RestoreLevel_Private(amg, A, l));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

#endif
