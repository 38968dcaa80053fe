static const char help[] =
  "Bounds the launches, waits and new vectors of a V-cycle and of a new set-up, as a device has them.\n\n";

#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "posterior/subsurface.h"
#include <dlfcn.h>
#include <petsc/private/vecimpl.h>

enum { LAUNCHES, WAITS, VECTORS, KINDS };

static PetscInt nVectors;

/* These take the place of PETSc's functions. A vector that wraps an array, or lies on the last level, does not count. */
PetscErrorCode VecDuplicate(Vec v, Vec *copy) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
  PetscErrorCode (*original)(Vec, Vec *);

  *(void **)&original = dlsym(RTLD_NEXT, "VecDuplicate");
  nVectors += v->map->N > 400;
  return original(v, copy);
}

PetscErrorCode MatCreateVecs(Mat A, Vec *x, Vec *y) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
  PetscErrorCode (*original)(Mat, Vec *, Vec *);
  PetscInt N;

  *(void **)&original = dlsym(RTLD_NEXT, "MatCreateVecs");
  nVectors += !MatGetSize(A, &N, NULL) && N > 400;
  return original(A, x, y);
}

/* What has been counted since the last call. */
static PetscErrorCode Count(const char what[], PetscInt counts[KINDS])
{
  const char *const names[] = {"KernelLaunch", "KernelWait"};
  static int        before[2];

  PetscFunctionBeginUser;
  for (int kind = 0; kind < 2; kind++) {
    PetscEventPerfInfo info;
    PetscLogEvent      event;

    PetscCall(PetscLogEventGetId(names[kind], &event));
    PetscCall(PetscLogEventGetPerfInfo(PETSC_DETERMINE, event, &info));
    counts[kind] = info.count - before[kind];
    before[kind] = info.count;
  }
  counts[VECTORS] = nVectors;
  nVectors        = 0;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: %d launches, %d waits, %d vectors\n", what, (int)counts[LAUNCHES],
                        (int)counts[WAITS], (int)counts[VECTORS]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *const defaults = "-fathom_memory_separate 0 -fathom_memory_guard 0 -fathom_team_kernels -dm_plex_dim 3 "
                               "-dm_plex_box_faces 4,4,4 -dm_refine_hierarchy 2 -ksp_type cg -pc_type pmg";
  FathomForm        form;
  DM                state, parameter;
  Vec               u, m, b;
  Mat               A;
  KSP               ksp;
  PC                pc;
  PetscInt          counts[KINDS];

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsInsertString(NULL, defaults));
  PetscCall(PetscOptionsClearValue(NULL, "-dm_mat_type"));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(FathomRegisterAll());
  PetscCall(CreateForm(PETSC_COMM_WORLD, NULL, &form));
  PetscCall(FathomFormGetDMs(form, &state, &parameter));
  PetscCall(DMCreateGlobalVector(state, &u));
  PetscCall(DMCreateGlobalVector(parameter, &m));
  PetscCall(VecDuplicate(u, &b));
  PetscCall(VecSet(b, 1));
  PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, MATELEMENT, &A));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetFromOptions(ksp));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecSet(m, k));
    PetscCall(FathomFormComputeBlock(form, FATHOM_BLOCK_JACOBIAN, u, m, NULL, A));
    PetscCall(KSPSetOperators(ksp, A, A));
    PetscCall(KSPSetUp(ksp));
    PetscCall(Count("A set-up", counts));
    Check(k ? !counts[VECTORS] : counts[VECTORS] > 0, "Set-up %d made %d vectors", k, (int)counts[VECTORS]);
  }

  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCPreSolve(pc, ksp));
  PetscCall(PCApply(pc, b, u));
  PetscCall(PCPostSolve(pc, ksp));
  PetscCall(Count("A cycle", counts));
  /* With two steps, the element level has 15 launches and each of the two assembled ones 7. Six are at the ends. */
  Check(counts[LAUNCHES] > 0 && counts[LAUNCHES] <= 35, "A cycle has %d launches", (int)counts[LAUNCHES]);
  Check(counts[WAITS] <= 1 && !counts[VECTORS], "A cycle waits for more than its scale, or makes vectors");

  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&m));
  PetscCall(VecDestroy(&b));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST cycle requires=shared
