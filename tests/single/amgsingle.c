static const char help[] = "Tests PCAMGSINGLE; -check chooses what.\n";

#include "problem.h"

/* Solves to 1e-10 for a known rough solution times -rhs_scale, and gives the true relative residual. */
static PetscErrorCode Solve(KSP ksp, Mat A, PetscReal *residual, KSPConvergedReason *reason)
{
  Vec       b, x;
  PetscReal scale     = 1;
  PetscBool transpose = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-rhs_scale", &scale, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-transpose", &transpose, NULL));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FillVector(x, 1));
  PetscCall(VecShift(x, 1));
  PetscCall(MatMult(A, x, b));
  PetscCall(VecScale(b, scale));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(transpose ? KSPSolveTranspose(ksp, b, x) : KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, reason));
  if (*reason > 0) PetscCall(RelativeResidual(A, transpose, b, x, residual));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSolves(KSP ksp, Mat A, PetscInt *its)
{
  KSPConvergedReason reason;
  PetscReal          residual = 0, bound = 2e-10;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-residual", &bound, NULL));
  PetscCall(Solve(ksp, A, &residual, &reason));
  Check(reason > 0, "The solve ended with %s", KSPConvergedReasons[reason]);
  Check(residual <= bound, "The true residual is %g", (double)residual);
  if (its) PetscCall(KSPGetIterationNumber(ksp, its));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSolver(Mat A, const char prefix[], PCType type, KSP *ksp, PC *pc)
{
  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)A), ksp));
  PetscCall(KSPSetOptionsPrefix(*ksp, prefix));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPSetType(*ksp, KSPCG));
  PetscCall(KSPSetNormType(*ksp, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetTolerances(*ksp, 1e-10, 0, PETSC_UNLIMITED, 200));
  PetscCall(KSPGetPC(*ksp, pc));
  PetscCall(PCSetType(*pc, type));
  PetscCall(PCAMGSingleSetInt(*pc, "device", 0)); /* most cases bound the iterations of the host's defaults */
  PetscCall(KSPSetFromOptions(*ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rival lives in the same process, between two solves of ours. */
static PetscErrorCode CheckRival(KSP ksp, Mat A)
{
  KSP      other;
  PC       pc;
  PetscInt its, again, rivalIts;

  PetscFunctionBeginUser;
  PetscCall(CheckSolves(ksp, A, &its));
  PetscCall(CreateSolver(A, "rival_", PetscDefined(HAVE_HYPRE) ? PCHYPRE : PCGAMG, &other, &pc));
  PetscCall(CheckSolves(other, A, &rivalIts));
  PetscCall(KSPDestroy(&other));
  PetscCall(CheckSolves(ksp, A, &again));
  Check(again == its && its <= 2 * rivalIts,
        "%" PetscInt_FMT " and %" PetscInt_FMT " iterations against %" PetscInt_FMT, its, again, rivalIts);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The error at which the preconditioned norm stops a solve. */
static PetscErrorCode ComputeError(KSP ksp, Mat A, PetscReal *error)
{
  KSPConvergedReason reason;
  Vec                exact, b, x;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecDuplicate(x, &exact));
  PetscCall(FillVector(exact, 1));
  PetscCall(MatMult(A, exact, b));
  PetscCall(KSPSetNormType(ksp, KSP_NORM_PRECONDITIONED));
  PetscCall(KSPSetTolerances(ksp, 1e-8, 0, PETSC_UNLIMITED, 200));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  Check(reason > 0, "The solve ended with %s", KSPConvergedReasons[reason]);
  PetscCall(VecAXPY(x, -1, exact));
  PetscCall(VecNorm(x, NORM_2, error));
  PetscCall(VecDestroy(&exact));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A small residual hides an inclusion that the cycle cannot move. */
static PetscErrorCode CheckError(KSP ksp, Mat A)
{
  KSP       other;
  PC        pc;
  PetscReal ours, rival;

  PetscFunctionBeginUser;
  PetscCall(ComputeError(ksp, A, &ours));
  PetscCall(CreateSolver(A, "rival_", PCHYPRE, &other, &pc));
  PetscCall(ComputeError(other, A, &rival));
  PetscCall(KSPDestroy(&other));
  Check(ours <= 30 * rival, "The error is %g, and the rival's %g", (double)ours, (double)rival);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the settings of a device, the host takes about as many iterations. The two draw other random numbers in PMIS. */
static PetscErrorCode CheckDevice(KSP ksp, PC pc, Mat A)
{
  const char *const names[] = {"coarsen_type", "relax_type_down", "relax_type_up"};
  const char       *choice;
  PetscInt          onDevice, onHost;

  PetscFunctionBeginUser;
  PetscCall(PCAMGSingleSetInt(pc, "device", 1));
  PetscCall(CheckSolves(ksp, A, &onDevice));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(names); i++) {
    PetscCall(PCAMGSingleGetChoice(pc, names[i], &choice));
    Check(!strcmp(choice, i ? "l1scaled-Jacobi" : "PMIS"), "A device has the default %s", choice);
    PetscCall(PCAMGSingleSetChoice(pc, names[i], choice));
  }
  PetscCall(PCAMGSingleSetInt(pc, "device", 0));
  PetscCall(CheckSolves(ksp, A, &onHost));
  CheckClose(onDevice, onHost, 2 + 0.2 * (PetscReal)onHost);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* <y, M x> = <M' y, x>, where M' is the transposed application or, in a symmetric cycle, M itself, and then M > 0. */
static PetscErrorCode CheckAdjoint(PC pc, Mat A, PetscBool symmetric)
{
  Vec x, y, Mx, My;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(MatCreateVecs(A, &Mx, &My));
  for (PetscInt seed = 1; seed <= 3; seed++) {
    PetscScalar forward, backward, energy;
    PetscReal   sizeY, sizeMx;

    PetscCall(FillVector(x, seed));
    PetscCall(FillVector(y, 10 + seed));
    PetscCall(symmetric ? PCApply(pc, y, My) : PCApplyTranspose(pc, y, My));
    PetscCall(PCApply(pc, x, Mx));
    PetscCall(VecDot(y, Mx, &forward));
    PetscCall(VecDot(My, x, &backward));
    PetscCall(VecDot(Mx, x, &energy));
    PetscCall(VecNorm(y, NORM_2, &sizeY));
    PetscCall(VecNorm(Mx, NORM_2, &sizeMx));
    CheckClose(forward, backward, 2e-6 * sizeY * sizeMx);
    Check(!symmetric || energy > 0, "The cycle is not positive");
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&Mx));
  PetscCall(VecDestroy(&My));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix that no cycle can serve is a reason, on all ranks, and the next is solved. One too wide for floats is solved. */
static PetscErrorCode CheckFailures(KSP ksp, Mat A)
{
  const PetscScalar diagonals[] = {NAN, 1e60, 0};

  PetscFunctionBeginUser;
  for (int i = 0; i < 3; i++) {
    KSPConvergedReason reason;
    PetscReal          residual = 1;
    PetscInt           end, N;
    Mat                B;

    PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &B));
    PetscCall(MatGetOwnershipRange(B, NULL, &end));
    PetscCall(MatGetSize(B, &N, NULL));
    if (end == N) PetscCall(MatSetValue(B, N - 1, N - 1, diagonals[i], INSERT_VALUES));
    PetscCall(MatAssemblyBegin(B, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(B, MAT_FINAL_ASSEMBLY));
    PetscCall(Solve(ksp, B, &residual, &reason));
    Check(i == 1 ? reason > 0 && residual < 2e-10 : reason == KSP_DIVERGED_PC_FAILED, "A diagonal of %g ended with %s",
          diagonals[i], KSPConvergedReasons[reason]);
    PetscCall(MatDestroy(&B));
    PetscCall(CheckSolves(ksp, A, NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* New values, new sizes and new parameters. */
static PetscErrorCode CheckReuse(KSP ksp, PC pc, Problem *problem, Mat A)
{
  PetscInt    before, after, value;
  PetscReal   real;
  const char *choice;
  Mat         B;

  PetscFunctionBeginUser;
  PetscCall(CheckSolves(ksp, A, &before));
  PetscCall(MatScale(A, -1e20));
  PetscCall(CheckSolves(ksp, A, &after));
  Check(PetscAbsInt(after - before) <= 1, "The size of the matrix changes the iterations");
  PetscCall(KSPReset(ksp));
  problem->cells++;
  PetscCall(ProblemCreateMatrix(PetscObjectComm((PetscObject)A), problem, NULL, &B));
  PetscCall(CheckSolves(ksp, B, NULL));
  PetscCall(PCAMGSingleGetHierarchy(pc, &before, NULL, &real));
  Check(before > 2 && real > 1 && real < 3, "The hierarchy is implausible");
  PetscCall(PCAMGSingleSetInt(pc, "max_levels", 2));
  PetscCall(PCAMGSingleSetReal(pc, "strong_threshold", 0.5));
  PetscCall(PCAMGSingleSetChoice(pc, "relax_type_all", "chebyshev"));
  PetscCall(CheckSolves(ksp, B, NULL));
  PetscCall(PCAMGSingleGetHierarchy(pc, &after, NULL, NULL));
  Check(after == 2, "A new parameter did not reach the hierarchy");
  PetscCall(PCAMGSingleGetReal(pc, "strong_threshold", &real));
  PetscCall(PCAMGSingleGetChoice(pc, "relax_type_up", &choice));
  Check(real == 0.5 && !strcmp(choice, "Chebyshev"), "A getter disagrees with its setter");
  PetscCall(PCAMGSingleGetInt(pc, "P_max", &value));
  PetscCall(PCAMGSingleGetChoice(pc, "coarsen_type", &choice));
  Check(value == 5 && !strcmp(choice, "PMIS"), "An option was not read, or PCHYPRE's spelling won");
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The memory of the process, which counts hypre's. Keeping one hierarchy of each cycle would add 10 MB. */
static PetscErrorCode CheckMemory(KSP ksp, Mat A)
{
  PetscLogDouble first = 0, last;

  PetscFunctionBeginUser;
  for (int cycle = 0; cycle < 100; cycle++) {
    PetscCall(MatScale(A, 1.1));
    PetscCall(CheckSolves(ksp, A, NULL));
    if (cycle == 10) PetscCall(PetscMemoryGetCurrentUsage(&first));
  }
  PetscCall(PetscMemoryGetCurrentUsage(&last));
  CheckGrowth(last - first, 2e6);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  enum { SOLVE, RIVAL, ERROR, SYMMETRY, TRANSPOSE, FAILURES, REUSE, MEMORY, DEVICE, CHECKS };
  const char *const checks[] = {"solve",    "rival", "error",  "symmetry", "transpose",
                                "failures", "reuse", "memory", "device"};
  PetscInt          check = SOLVE, groups = 1;
  PetscMPIInt       rank;
  MPI_Comm          comm;
  Problem           problem;
  Mat               A;
  KSP               ksp;
  PC                pc;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-check", checks, CHECKS, &check, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-groups", &groups, NULL));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_split(PETSC_COMM_WORLD, rank % (int)groups, rank, &comm));
  PetscCall(ProblemFromOptions(&problem));
  problem.cells += rank % groups;
  PetscCall(ProblemCreateMatrix(comm, &problem, NULL, &A));
  PetscCall(CreateSolver(A, NULL, PCAMGSINGLE, &ksp, &pc));
  if (check == SOLVE) PetscCall(CheckSolves(ksp, A, NULL));
  if (check == RIVAL) PetscCall(CheckRival(ksp, A));
  if (check == ERROR) PetscCall(CheckError(ksp, A));
  if (check == SYMMETRY || check == TRANSPOSE) { /* in single precision, as under CG, and then in double */
    PetscCall(PCPreSolve(pc, ksp));
    PetscCall(CheckAdjoint(pc, A, check == SYMMETRY));
    PetscCall(PCPostSolve(pc, ksp));
    PetscCall(CheckAdjoint(pc, A, check == SYMMETRY));
  }
  if (check == FAILURES) PetscCall(CheckFailures(ksp, A));
  if (check == REUSE) PetscCall(CheckReuse(ksp, pc, &problem, A));
  if (check == MEMORY) PetscCall(CheckMemory(ksp, A));
  if (check == DEVICE) PetscCall(CheckDevice(ksp, pc, A));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCallMPI(MPI_Comm_free(&comm));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST cubic ranks=2 requires=amgsingle : -check rival -degree 3 -cells 3
// TEST stretched requires=amgsingle : -check rival -stretch 10
// TEST anisotropic ranks=2 requires=amgsingle : -check rival -anisotropy 100
// TEST contrast_1e4 requires=amgsingle : -check rival -contrast 1e4
// TEST contrast_1e8 ranks=2 requires=amgsingle : -check rival -contrast 1e8
// TEST contrast_1e12 requires=amgsingle : -contrast 1e12 -ksp_max_it 20
// TEST layers requires=amgsingle : -contrast 1e8 -jumps -ksp_max_it 15
// TEST inclusions_symmetry ranks=2 requires=amgsingle : -check symmetry -contrast 4e6 -inclusions -cells 12 -degree 1
//   -neumann -mass 1
// TEST inclusions ranks=1,2 requires=amgsingle : -check rival -contrast 1e8 -inclusions -cells 12 -degree 1
// TEST restored ranks=1,2 requires=amgsingle : -check rival -contrast 4e6 -inclusions -cells 12 -degree 1
// TEST rigid ranks=1,2 requires=amgsingle,hypre : -check error -contrast 1e12 -inclusions -cells 12 -degree 1
// TEST stiff requires=amgsingle,hypre : -check error -contrast 1e8 -inclusions -cells 8 -degree 1 -elasticity
// TEST elasticity ranks=1,2 requires=amgsingle : -check rival -elasticity -degree 1 -cells 5
// TEST rotations ranks=1,2 requires=amgsingle : -elasticity -degree 1 -cells 5 -pc_amgsingle_vec_interp_variant 2
//   -ksp_max_it 20
// TEST advection ranks=1,2 requires=amgsingle : -advection 20 -ksp_type gmres -ksp_max_it 20
// TEST advection_weight requires=amgsingle prints="relax_weight_all: 1.8 .1. for this matrix" : -advection 20
//   -ksp_type gmres -pc_amgsingle_relax_type_all l1scaled-Jacobi -pc_amgsingle_relax_weight_all 1.8 -ksp_view
// TEST left_gmres ranks=2 requires=amgsingle : -ksp_type gmres -ksp_norm_type preconditioned -ksp_rtol 1e-13
//   -residual 1e-11 -ksp_max_it 16
// TEST bcgs requires=amgsingle : -ksp_type bcgs -advection 20 -ksp_rtol 1e-13 -residual 1e-12 -ksp_max_it 14
// TEST tiny_rhs ranks=2 requires=amgsingle : -rhs_scale 1e-30 -scale 1e-50 -ksp_max_it 12
// TEST huge_rhs requires=amgsingle : -rhs_scale 1e30 -scale 1e50 -ksp_max_it 12
// TEST zero_rhs requires=amgsingle : -rhs_scale 0 -residual 0 -ksp_atol 1e-50
// TEST neumann ranks=1,2 requires=amgsingle : -neumann -ksp_max_it 12
// TEST tiny_mass ranks=1,2 requires=amgsingle : -neumann -mass 1e-8 -ksp_max_it 20
// TEST empty_rank ranks=3 requires=amgsingle : -lopsided -cells 2 -degree 1
// TEST one_level ranks=2 requires=amgsingle : -cells 1 -degree 1 -mass 1e6
// TEST groups ranks=3 requires=amgsingle : -groups 2 -cells 2 -degree 1
// TEST symmetry ranks=1,2 requires=amgsingle : -check symmetry -stretch 10 -contrast 1e4
// TEST transpose ranks=1,2 requires=amgsingle : -check transpose -advection 20
// TEST transpose_uneven ranks=2 requires=amgsingle : -check transpose -advection 20 -pc_amgsingle_no_CF 0
//   -pc_amgsingle_relax_type_all l1-Gauss-Seidel -pc_amgsingle_grid_sweeps_up 2
// TEST transpose_gathered ranks=2 requires=amgsingle : -check transpose -advection 20 -pc_amgsingle_seq_threshold 200
// TEST gathered ranks=2 requires=amgsingle : -pc_amgsingle_seq_threshold 200 -pc_amgsingle_redundant -ksp_max_it 14
// TEST aggressive ranks=2 requires=amgsingle : -pc_amgsingle_agg_nl 1 -pc_amgsingle_relax_type_all Chebyshev -ksp_max_it 30
// TEST failures ranks=1,2 requires=amgsingle : -check failures -cells 2
// TEST reuse ranks=2 requires=amgsingle : -check reuse -ksp_type gmres -pc_hypre_boomeramg_coarsen_type PMIS
//   -pc_hypre_boomeramg_P_max 3 -pc_amgsingle_P_max 5
// TEST memory requires=amgsingle : -check memory -advection 20 -ksp_type gmres -transpose -cells 3
// TEST fieldsplit ranks=2 requires=amgsingle : -elasticity -degree 1 -pc_type fieldsplit -pc_fieldsplit_type additive
//   -fieldsplit_pc_type amgsingle -ksp_max_it 50
// TEST multigrid ranks=2 requires=amgsingle : -pc_type gamg -pc_gamg_coarse_eq_limit 200 -mg_coarse_pc_type amgsingle
//   -ksp_max_it 30
// TEST baij requires=amgsingle : -elasticity -degree 1 -cells 3 -mat_type baij
// TEST kokkos ranks=1,2 requires=amgsingle,kokkos_kernels : -mat_type aijkokkos -ksp_max_it 12
// TEST bad_choice requires=amgsingle fails="Unknown coarsen_type 'best'" : -pc_amgsingle_coarsen_type best
// TEST bad_range requires=amgsingle fails="strong_threshold must lie in" : -pc_amgsingle_strong_threshold 2
// TEST bad_functions ranks=2 requires=amgsingle fails="numfunctions does not divide" : -pc_amgsingle_numfunctions 2
// TEST device ranks=1,3 requires=amgdevice : -check device -contrast 1e4
// TEST device_elasticity ranks=2 requires=amgdevice : -check device -elasticity -degree 1 -cells 5
// TEST device_copies ranks=2 requires=amgdevice : -check device -fathom_memory_separate -pc_amgsingle_pool_size 0
//   -pc_amgsingle_spmv vendor -pc_amgsingle_spgemm vendor
// TEST device_kokkos ranks=1,2 requires=amgdevice,kokkos_kernels : -check device -mat_type aijkokkos
// TEST device_inclusions ranks=2 requires=amgdevice : -check device -contrast 4e6 -inclusions -cells 12 -degree 1
// TEST pool_freed requires=amgdevice,guard : -contrast 4e6 -inclusions -cells 12 -degree 1 -pc_amgsingle_device
//   -fathom_memory_guard
// TEST device_transpose ranks=2 requires=amgdevice : -check transpose -advection 20 -pc_amgsingle_device
// TEST device_empty_rank ranks=3 requires=amgdevice : -lopsided -cells 2 -degree 1 -pc_amgsingle_device
// TEST device_failures ranks=2 requires=amgdevice : -check failures -cells 2 -pc_amgsingle_device
// TEST device_refusal ranks=2 requires=amgdevice fails="no device kernels for coarsen_type HMIS" : -pc_amgsingle_device
//   -pc_amgsingle_coarsen_type HMIS
