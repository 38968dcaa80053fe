static const char help[] =
  "Counts the calls that ask for the host array of a fine-level vector or matrix, in each stage of an inversion.\n\
  -trips: the solver works on the host, and the Hessian must trip the counter\n\n";

/*
  This program defines those functions itself, and passes each call on to PETSc. With Kokkos vectors every call counts,
  PETSc's own too. Without them PETSc has nothing but host arrays, and only Fathom's calls count.
*/
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "posterior/subsurface.h"
#include <dlfcn.h>
#include <petsc/private/matimpl.h>
#include <petsc/private/vecimpl.h>

static struct {
  PetscInt  fine; /* the least size on this rank that counts; 0 while nothing does */
  PetscBool kokkos;
  PetscInt  calls, factored;
  char      first[512];
} counter;

static void Count(const char function[], PetscInt size, const void *caller)
{
  static const void *foreign[251]; /* callers that do not count; dladdr() is slow */
  const void       **slot = &foreign[(size_t)caller % PETSC_STATIC_ARRAY_LENGTH(foreign)];
  Dl_info            where;

  if (!counter.fine || size < counter.fine || *slot == caller || !dladdr(caller, &where)) return;
  if (!counter.kokkos && !strstr(where.dli_fname, "libfathom")) {
    *slot = caller;
    return;
  }
  if (!counter.calls++)
    (void)snprintf(counter.first, sizeof(counter.first), "%s() from %s+%#tx", function, where.dli_fname,
                   (const char *)caller - (const char *)where.dli_fbase);
}

#define COUNTED(name, Object, Scalar, size)                                                                            \
  PetscErrorCode name(Object object, Scalar **array)                                                                   \
  {                                                                                                                    \
    static PetscErrorCode (*original)(Object, Scalar **);                                                              \
                                                                                                                       \
    if (!original) *(void **)&original = dlsym(RTLD_NEXT, #name);                                                      \
    Count(#name, size, __builtin_return_address(0));                                                                   \
    return original(object, array);                                                                                    \
  }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
COUNTED(VecGetArray, Vec, PetscScalar, object->map->n)
COUNTED(VecGetArrayRead, Vec, const PetscScalar, object->map->n)
COUNTED(VecGetArrayWrite, Vec, PetscScalar, object->map->n)
COUNTED(MatSeqAIJGetArray, Mat, PetscScalar, PetscMax(object->rmap->n, object->cmap->n))
COUNTED(MatSeqAIJGetArrayRead, Mat, const PetscScalar, PetscMax(object->rmap->n, object->cmap->n))
COUNTED(MatSeqAIJGetArrayWrite, Mat, PetscScalar, PetscMax(object->rmap->n, object->cmap->n))

/* With inodes, PETSc's own factorization reads the host's values of a Kokkos matrix without asking for them. */
PetscErrorCode MatLUFactorNumeric(Mat F, Mat A, const MatFactorInfo *info)
{
  PetscErrorCode (*original)(Mat, Mat, const MatFactorInfo *);

  PetscFunctionBeginUser;
  *(void **)&original = dlsym(RTLD_NEXT, "MatLUFactorNumeric");
  Check(!strstr(((PetscObject)A)->type_name, "kokkos"), "A matrix on the device is factored");
  counter.factored++;
  PetscCall(original(F, A, info));
  PetscFunctionReturn(PETSC_SUCCESS);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* Ends a stage. Without Kokkos, assembling a MATAIJ takes its host array. */
static PetscErrorCode CheckCount(const char stage[], PetscBool assembles)
{
  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: %" PetscInt_FMT " host arrays\n", stage, counter.calls));
  Check(!counter.calls || (assembles && !counter.kokkos), "%s took %" PetscInt_FMT " host arrays, first by %s", stage,
        counter.calls, counter.first);
  counter.calls = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* VecSetRandom() has no kernel, so PETSc itself must trip the counter, as must a matrix. */
static PetscErrorCode CheckCounter(FathomPrior prior, Vec x)
{
  PetscReal norm;
  Mat       K;

  PetscFunctionBeginUser;
  if (!counter.kokkos) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecSetRandom(x, NULL));
  Check(counter.calls, "The counter misses the vectors that PETSc takes");
  counter.calls = 0;
  PetscCall(FathomPriorGetOperators(prior, &K, NULL));
  PetscCall(MatNorm(K, NORM_FROBENIUS, &norm));
  Check(counter.calls, "The counter misses the matrices that PETSc takes");
  counter.calls = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Patterns, levels and the factor of the samples are made on the host, once: by the first step and the first sample. */
static PetscErrorCode Monitor(Tao tao, void *fine)
{
  PetscInt step;

  PetscFunctionBeginUser;
  PetscCall(TaoGetIterationNumber(tao, &step));
  counter.fine = step >= 1 ? *(PetscInt *)fine : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckPosterior(Problem *problem, Vec x, Vec y)
{
  FathomEstimate estimate = {.prior.field = x, .posterior.field = y};
  const PetscInt fine     = counter.fine;

  PetscFunctionBeginUser;
  counter.fine = 0; /* the first bundles transpose the interpolations, which a device has done at the set-up */
  PetscCall(FathomLaplaceSolve(problem->laplace, problem->m));
  counter.fine = fine;
  PetscCall(FathomLaplaceSolve(problem->laplace, problem->m));
  PetscCall(CheckCount("The eigensolver", PETSC_TRUE));
  counter.fine = 0;
  PetscCall(FathomLaplaceSample(problem->laplace, 1, 0, 1, &x));
  counter.fine = fine;
  PetscCall(FathomLaplaceSample(problem->laplace, 1, 1, 1, &x));
  PetscCall(CheckCount("A sample", PETSC_FALSE));
  PetscCall(FathomLaplaceComputeVariance(problem->laplace, &estimate));
  Check(estimate.solves > 0 && estimate.posterior.trace < estimate.prior.trace, "There is no variance");
  PetscCall(CheckCount("The variance", PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same equation with storage, and with checkpoints. The first round makes what the solver keeps. */
static PetscErrorCode CheckTransient(Problem *problem, Vec x, Vec y)
{
  const PetscInt fine = counter.fine;
  FathomModel    model;
  FathomMisfit   misfit;
  FathomPDE      pde;
  FathomForm     form;
  DM             state, parameter;
  Mat            H;

  PetscFunctionBeginUser;
  counter.fine = 0;
  PetscCall(FathomModelGetExperiment(problem->model, 0, &pde, NULL));
  PetscCall(FathomPDEGetForm(pde, &form));
  PetscCall(FathomFormGetDMs(form, &state, &parameter));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, state, parameter));
  PetscCall(FathomFormSetDensity(form, FathomDensityDiffusion));
  PetscCall(FathomFormAddDensity(form, FathomDensityStorage, NULL, 0, NULL, 0, NULL));
  PetscCall(FathomFormSetTimes(form, 6, (PetscReal[]){0, 0.1, 0.2, 0.3, 0.4, 0.5}));
  PetscCall(PetscOptionsInsertString(NULL, "-state_pc_type pmg -ts_trajectory_max_units_ram 4"));
  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, &model));
  PetscCall(FathomModelSetPrior(model, problem->prior));
  PetscCall(FathomModelAddForm(model, form, NULL, 0.1, &misfit));
  PetscCall(FathomMisfitSetObservations(
    misfit, &(FathomObservations){
              .n = 1, .x = (PetscReal[]){0.3, 0.4}, .values = (PetscReal[]){1}, .times = (PetscReal[]){0.45}}));
  PetscCall(FathomModelGetHessians(model, &H, NULL));
  PetscCall(VecCopy(problem->m, x));
  for (int round = 0; round < 2; round++) {
    PetscCall(VecScale(x, 0.5));
    PetscCall(FathomModelSetHessianPoint(model, x));
    PetscCall(MatMult(H, x, y));
    counter.fine = fine;
  }
  PetscCall(CheckCount("The steps in time", PETSC_TRUE));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *const defaults =
    "-dm_plex_box_faces 3,3 -dm_refine_hierarchy 3 -points 400 -obs_noise_std 0.05 -tao_max_it 3 -laplace_rank 4 "
    "-laplace_oversampling 2 -prior_estimator_max_solves 48 -prior_pc_gmg_coarse_eq_limit 50 "
    "-state_pmg_coarse_pc_gmg_coarse_eq_limit 50 -prior_estimator_exact 0 "
    "-fathom_memory_separate 0 -fathom_memory_guard 0";
  Problem   problem;
  Mat       H;
  Vec       x, y;
  PetscInt  fine, steps;
  PetscReal norm;
  PetscBool trips = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsInsertString(NULL, defaults));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsInsertArgs(NULL, argc - 1, (const char *const *)argv + 1));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-trips", &trips, NULL));
  PetscCall(ProblemCreate(PETSC_COMM_WORLD, NULL, &problem));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)problem.m, &counter.kokkos, VECSEQKOKKOS, VECMPIKOKKOS, ""));
  PetscCall(VecDuplicate(problem.m, &x));
  PetscCall(VecDuplicate(problem.m, &y));
  /* The observations and the linear level of the state count too; the next level has a quarter of their size. */
  PetscCall(VecGetLocalSize(x, &fine));
  fine /= 2;

  PetscCall(TaoMonitorSet(problem.tao, Monitor, &fine, NULL));
  PetscCall(TaoSolve(problem.tao));
  PetscCall(TaoGetIterationNumber(problem.tao, &steps));
  Check(steps >= 2, "No Newton step was counted");
  Check(counter.factored, "No factorization was seen");
  if (trips) counter.calls = 0;
  else PetscCall(CheckCount("The Newton steps", PETSC_TRUE));
  PetscCall(CheckCounter(problem.prior, x));

  /* The full Hessian has blocks that the first steps have not made. */
  counter.fine = 0;
  PetscCall(FathomModelSetHessianPoint(problem.model, problem.m));
  PetscCall(FathomModelGetHessians(problem.model, &H, NULL));
  PetscCall(FathomMatSetGaussNewton(H, PETSC_FALSE));
  PetscCall(MatMult(H, problem.m, x));
  counter.fine = fine;
  PetscCall(MatMult(H, x, y));
  PetscCall(VecNorm(y, NORM_2, &norm));
  Check(norm > 0 && !PetscIsInfOrNanReal(norm), "The product has the norm %g", (double)norm);
  if (trips) Check(counter.calls, "A solver on the host has not tripped the counter");
  else {
    PetscCall(CheckCount("The Hessian", PETSC_FALSE));
    PetscCall(CheckPosterior(&problem, x, y));
    PetscCall(CheckTransient(&problem, x, y));
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(ProblemDestroy(&problem));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST element ranks=1,2 requires=shared : -dm_mat_type element
// TEST host_levels ranks=2 requires=shared : -state_pc_pmg_host_eq_limit 100 -prior_pc_gmg_host_eq_limit 100
// TEST aijkokkos ranks=1,3 requires=kokkos_kernels : -dm_mat_type aijkokkos -state_block_mat_type aijkokkos
// TEST refine ranks=2 requires=kokkos_kernels : -dm_mat_type aijkokkos -state_ksp_type refine -state_refine_ksp_type cg
//   -state_pc_pmg_smoother l1jacobi
// TEST amgsingle ranks=2 requires=amgdevice,shared : -state_pmg_coarse_pc_type amgsingle
//   -state_pmg_coarse_pc_amgsingle_device
// TEST control ranks=2 requires=amgsingle : -trips -state_pmg_coarse_pc_type amgsingle
//   -state_pmg_coarse_pc_amgsingle_device 0
// TEST control_aij requires=kokkos_kernels : -trips -state_dm_mat_type aij
