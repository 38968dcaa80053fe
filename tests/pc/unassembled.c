static const char help[] = "The levels under an element matrix are those under the same matrix assembled.\n";

#include "multigrid.h"
#include "../../benchmarks/diffusion.h"

int main(int argc, char **argv)
{
  const MatType types[] = {MATELEMENT, MATAIJ};
  Operator      op;
  FathomForm    form;
  Mat           A[2], coarsest[2];
  KSP           ksp[2];
  Vec           b;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(OperatorFromOptions("poisson", &op));
  PetscCall(DiffusionCreate(&op, &form));
  for (PetscInt k = 0; k < 2; k++) {
    PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, types[k], &A[k]));
    PetscCall(CreateSolver(A[k], &ksp[k]));
  }
  PetscCall(MatCreateVecs(A[0], NULL, &b));
  PetscCall(SetPointLoads(b));
  for (uint32_t seed = 1; seed <= 2; seed++) {
    PetscBool equal;

    for (PetscInt k = 0; k < 2; k++) {
      PC       pc;
      PetscInt levels;

      PetscCall(DiffusionCompute(form, seed, 3, A[k]));
      PetscCall(CheckSolve(ksp[k], b, PETSC_FALSE));
      PetscCall(KSPGetPC(ksp[k], &pc));
      PetscCall(PCMultigridGetNumLevels(pc, &levels));
      PetscCall(PCMultigridGetLevel(pc, levels - 1, &coarsest[k], NULL, NULL));
    }
    PetscCall(MatMultEqual(coarsest[0], coarsest[1], 2, &equal));
    Check(equal, "The coarsest operators differ");
  }
  for (PetscInt k = 0; k < 2; k++) {
    PetscCall(KSPDestroy(&ksp[k]));
    PetscCall(MatDestroy(&A[k]));
  }
  PetscCall(VecDestroy(&b));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST quadratic ranks=1,2 : -pc_type pmg -refinements 1
// TEST quartic ranks=2 : -pc_type pmg -dim 2 -degree 4
// TEST l1jacobi : -pc_type pmg -dim 2 -pc_pmg_smoother l1jacobi -ksp_max_it 25
// TEST linear : -pc_type pmg -dim 2 -degree 1 -refinements 4
// TEST meshes ranks=2 : -pc_type gmg -dim 2
// TEST kokkos ranks=2 requires=kokkos : -pc_type pmg -dim 2 -dm_vec_type kokkos
// TEST layer ranks=1,3 : -pc_type pmg -operator layer -refinements 2 -ksp_max_it 25
// TEST layer_tetrahedra ranks=2 : -pc_type pmg -operator layer -simplex -cells 8 -refinements 0 -ksp_max_it 25
// TEST layer_teams ranks=2 : -pc_type pmg -operator layer -dim 2 -ksp_max_it 25 -fathom_team_kernels
// TEST layer_unrefined ranks=1,2 : -pc_type pmg -operator layer -cells 10 -refinements 0 -ksp_max_it 25
