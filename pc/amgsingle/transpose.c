/*
  The transposed cycle; hypre's own knows Jacobi relaxation alone. It has the same transfers and scalings, the transposed
  matrices, and on the way down the adjoint of the way up.
*/
#include "pc/amgsingle/hierarchy.h"

#ifdef FATHOM_HAVE_HYPRE_SINGLE

PetscErrorCode BoomerAMGTransposeLevels(BoomerAMG amg)
{
  PetscFunctionBegin;
  PetscCall(AMGRuntimeSelect(amg));
  for (int s = 0; s < STAGES; s++) {
    hypre_ParAMGData *data = Stage(amg, s);

    if (!data || amg->transposes[s]) continue;
    PetscCall(PetscCalloc1(hypre_ParAMGDataNumLevels(data), &amg->transposes[s]));
    for (HYPRE_Int l = 0; l < hypre_ParAMGDataNumLevels(data); l++) {
      hypre_ParCSRMatrix **T = &amg->transposes[s][l];

      CallHypre(hypre_ParCSRMatrixTranspose(hypre_ParAMGDataAArray(data)[l], T, 1));
      CallHypre(hypre_CSRMatrixReorder(hypre_ParCSRMatrixDiag(*T)));
      CallHypre(hypre_MatvecCommPkgCreate(*T));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static HYPRE_Int AdjointRelaxation(HYPRE_Int type)
{
  if (type == AMG_RELAX_FORWARD || type == AMG_RELAX_BACKWARD) return AMG_RELAX_FORWARD + AMG_RELAX_BACKWARD - type;
  if (type == AMG_RELAX_L1_FORWARD || type == AMG_RELAX_L1_BACKWARD)
    return AMG_RELAX_L1_FORWARD + AMG_RELAX_L1_BACKWARD - type;
  return type;
}

  #define SWAP(Type, a, b)                                                                                             \
    do {                                                                                                               \
      Type kept_ = (a);                                                                                                \
      (a)        = (b);                                                                                                \
      (b)        = kept_;                                                                                              \
    } while (0)

static void TransposeStage(hypre_ParAMGData *data, hypre_ParCSRMatrix *transposes[])
{
  const HYPRE_Int      levels   = hypre_ParAMGDataNumLevels(data);
  hypre_ParCSRMatrix **matrices = hypre_ParAMGDataAArray(data);
  HYPRE_Int           *types = hypre_ParAMGDataGridRelaxType(data), *sweeps = hypre_ParAMGDataNumGridSweeps(data);
  HYPRE_Real          *dense = hypre_ParAMGDataAMat(data); /* the coarsest level, not yet eliminated */
  const size_t         n     = dense ? hypre_ParCSRMatrixGlobalNumRows(matrices[levels - 1]) : 0;

  SWAP(HYPRE_Int, types[1], types[2]);
  SWAP(HYPRE_Int, sweeps[1], sweeps[2]);
  for (int part = 1; part <= 3; part++) types[part] = AdjointRelaxation(types[part]);
  hypre_ParAMGDataUserRelaxType(data) = AdjointRelaxation(hypre_ParAMGDataUserRelaxType(data));
  if (!transposes) return;
  for (HYPRE_Int l = 0; l < levels; l++) SWAP(hypre_ParCSRMatrix *, matrices[l], transposes[l]);
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < i; j++) SWAP(HYPRE_Real, dense[i * n + j], dense[j * n + i]);
}

void AMGTransposeCycle(BoomerAMG amg)
{
  for (int s = 0; s < STAGES; s++)
    if (Stage(amg, s)) TransposeStage(Stage(amg, s), amg->transposes[s]);
  /* The gathered cycle is handed its matrix from here. */
  if (Stage(amg, 1)) hypre_ParAMGDataACoarse(Stage(amg, 0)) = hypre_ParAMGDataAArray(Stage(amg, 1))[0];
}

#endif
