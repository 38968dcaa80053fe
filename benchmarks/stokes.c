static const char help[] =
  "Times Stokes flow around four heavy, stiff inclusions in a closed cube. A run has one solver, for the sake of its "
  "peak memory.\n"
  "  -dm_refine_hierarchy n  the cube has 4 * 2^n cells a side\n"
  "  -contrast c             of the viscosity, by default 1e4\n"
  "  -rival gamg|hypre       assembles the matrix, and takes that multigrid for the velocity\n\n";

#include <fathom.h>
#include <petscdmplex.h>
#include <sys/resource.h>
#include "clock.h"

/* 1 in an inclusion, and 0 far from all. The shape is that of Rudi, Stadler and Ghattas (SISC 39, 2017). */
static PetscReal Inside(const PetscReal x[])
{
  const PetscReal centres[][3] = {{0.31, 0.27, 0.68}, {0.72, 0.35, 0.41}, {0.38, 0.74, 0.29}, {0.66, 0.69, 0.77}};
  PetscReal       outside      = 1;

  for (int k = 0; k < 4; k++) {
    const PetscReal r = hypot(hypot(x[0] - centres[k][0], x[1] - centres[k][1]), x[2] - centres[k][2]);

    outside *= 1 - PetscExpReal(-200 * PetscSqr(PetscMax(r - 0.05, 0)));
  }
  return 1 - outside;
}

static PetscErrorCode LogViscosity(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                                   PETSC_UNUSED PetscInt n, PetscScalar m[], void *contrast)
{
  m[0] = PetscLogReal(1 + (*(PetscReal *)contrast - 1) * Inside(x));
  return PETSC_SUCCESS;
}

static PetscErrorCode Weight(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                             PETSC_UNUSED PetscInt n, PetscScalar f[], PETSC_UNUSED void *ctx)
{
  f[0] = f[1] = 0;
  f[2]        = -10 * Inside(x);
  return PETSC_SUCCESS;
}

static PetscErrorCode Project(DM mesh, PetscInt n, PetscSimplePointFn *function, void *ctx, Vec *v)
{
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(FathomDMCreateLagrange(mesh, "known", n, 1, &dm));
  PetscCall(DMCreateGlobalVector(dm, v));
  PetscCall(DMProjectFunction(dm, 0, &function, &ctx, INSERT_VALUES, *v));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateForm(FathomForm *form, Vec *u, Vec *m)
{
  PetscReal contrast = 1e4;
  DM        mesh, state, parameter;
  Vec       weight;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-contrast", &contrast, NULL));
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, "-dm_plex_dim 3 -dm_plex_box_faces 4,4,4", &mesh));
  PetscCall(Project(mesh, 1, LogViscosity, &contrast, m));
  PetscCall(Project(mesh, 3, Weight, NULL, &weight));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, form));
  PetscCall(FathomFormSetDensity(*form, FathomDensityStokes));
  PetscCall(FathomFormAddDensity(*form, FathomDensityVectorFieldLoad, NULL, 0, NULL, 0, NULL));
  PetscCall(FathomFormSetAuxiliary(*form, 0, weight));
  PetscCall(FathomFormCreateState(*form, mesh, 2, &state));
  PetscCall(FathomDMAddDirichlet(state, "Face Sets", 6, (const PetscInt[]){1, 2, 3, 4, 5, 6}, 0, NULL, NULL, NULL));
  PetscCall(VecGetDM(*m, &parameter));
  PetscCall(FathomFormSetDMs(*form, state, parameter));
  PetscCall(FathomFormSetUp(*form));
  PetscCall(DMCreateGlobalVector(state, u));
  PetscCall(VecDestroy(&weight));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The fastest settings that a search found for each. */
static PetscErrorCode SetRival(const char type[])
{
  const char *const gamg = "-pc_gamg_threshold 0.03 -pc_gamg_threshold_scale 0.5 -mg_levels_ksp_type richardson "
                           "-mg_levels_ksp_max_it 1 -mg_levels_pc_type sor";
  const char *const hypre =
    "-pc_hypre_boomeramg_strong_threshold 0.7 -pc_hypre_boomeramg_coarsen_type HMIS -pc_hypre_boomeramg_interp_type "
    "ext+i -pc_hypre_boomeramg_P_max 4 -pc_hypre_boomeramg_agg_nl 1 -pc_hypre_boomeramg_no_CF "
    "-pc_hypre_boomeramg_relax_type_down l1-Gauss-Seidel -pc_hypre_boomeramg_relax_type_up backward-l1-Gauss-Seidel";

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsPrefixPush(NULL, "fieldsplit_velocity_"));
  PetscCall(PetscOptionsSetValue(NULL, "-pc_type", type));
  PetscCall(PetscOptionsInsertString(NULL, strcmp(type, PCGAMG) != 0 ? hypre : gamg));
  PetscCall(PetscOptionsPrefixPop(NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscLogDouble seconds[3];
  struct rusage  usage;
  PetscBool      rival;
  PetscReal      dissipation;
  PetscInt       iterations, size;
  FathomForm     form;
  char           type[32];
  KSP            ksp;
  PC             pc;
  Mat            A;
  Vec            u, m, r;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetString(NULL, NULL, "-rival", type, sizeof(type), &rival));
  if (rival) PetscCall(SetRival(type));
  PetscCall(CreateForm(&form, &u, &m));
  PetscCall(VecDuplicate(u, &r));
  PetscCall(FathomFormComputeResidual(form, u, m, r));

  PetscCall(Now(&seconds[0]));
  PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, rival ? MATAIJ : MATELEMENT, &A));
  PetscCall(FathomFormComputeBlock(form, FATHOM_BLOCK_JACOBIAN, u, m, NULL, A));
  PetscCall(Since(&seconds[0]));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPFGMRES));
  PetscCall(KSPGMRESSetRestart(ksp, 100));
  PetscCall(KSPSetTolerances(ksp, 1e-6, PETSC_CURRENT, PETSC_CURRENT, 1000));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCMIXED));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(Now(&seconds[1]));
  PetscCall(KSPSetUp(ksp));
  PetscCall(Since(&seconds[1]));
  PetscCall(Now(&seconds[2]));
  PetscCall(KSPSolve(ksp, r, u));
  PetscCall(Since(&seconds[2]));

  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(VecGetSize(u, &size));
  PetscCall(VecDot(u, r, &dissipation));
  PetscCheck(!getrusage(RUSAGE_SELF, &usage), PETSC_COMM_SELF, PETSC_ERR_SYS, "getrusage() failed");
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &usage.ru_maxrss, 1, MPI_LONG, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "%" PetscInt_FMT " unknowns, %" PetscInt_FMT
                        " iterations; matrix %.2f s, set-up %.2f s, solve %.2f s; peak %ld MiB; dissipation %.6e\n",
                        size, iterations, seconds[0], seconds[1], seconds[2], usage.ru_maxrss / 1024,
                        (double)dissipation));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&m));
  PetscCall(VecDestroy(&r));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST small ranks=2 : -contrast 100
// TEST rival : -contrast 100 -rival gamg
