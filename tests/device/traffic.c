static const char help[] =
  "Bounds the launches, waits and new vectors of a V-cycle, of a new set-up and, with -search, of\n"
  "the search for a MAP point, as a device has them.\n\n";

#include "posterior/subsurface.h"
#include <petsc/private/petscimpl.h>

typedef struct {
  int launches, waits, vectors;
} Counts;

static Counts counted;

/* PETSc's reductions wait too. */
static PetscErrorCode HandleEvent(PetscLogEvent event, PETSC_UNUSED int thread, PETSC_UNUSED PetscObject a,
                                  PETSC_UNUSED PetscObject b, PETSC_UNUSED PetscObject c, PETSC_UNUSED PetscObject d)
{
  const char *name;

  PetscFunctionBeginUser;
  PetscCall(PetscLogEventGetName(event, &name));
  counted.launches += !strcmp(name, "KernelLaunch");
  counted.waits +=
    !strcmp(name, "KernelWait") || (!strncmp(name, "Vec", 3) && (strstr(name, "Dot") || strstr(name, "Norm")));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountObject(PetscObject object)
{
  counted.vectors += object->classid == VEC_CLASSID;
  return PETSC_SUCCESS;
}

/* What has been counted since the last call. */
static PetscErrorCode Take(const char what[], Counts *counts)
{
  PetscFunctionBeginUser;
  *counts = counted;
  counted = (Counts){0};
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: %d launches, %d waits, %d vectors\n", what, counts->launches,
                        counts->waits, counts->vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckCycle(void)
{
  FathomForm form;
  DM         state, parameter;
  Vec        u, m, b;
  Mat        A;
  KSP        ksp;
  PC         pc;
  Counts     counts;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsInsertString(NULL, "-ksp_type cg -pc_type pmg"));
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
    PetscCall(Take("A set-up", &counts));
    Check(k ? !counts.vectors : counts.vectors > 0, "Set-up %d made %d vectors", k, counts.vectors);
  }

  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCPreSolve(pc, ksp));
  PetscCall(PCApply(pc, b, u));
  PetscCall(PCPostSolve(pc, ksp));
  PetscCall(Take("A cycle", &counts));
  Check(counts.launches > 0 && counts.launches <= 26, "A cycle has %d launches", counts.launches);
  Check(!counts.waits && !counts.vectors, "A cycle waits, or makes vectors");

  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&m));
  PetscCall(VecDestroy(&b));
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first step on a mesh comes from the coarser one, so the second has the first linear solve. */
static PetscErrorCode TakeFirstSteps(Tao tao, void *counts)
{
  PetscInt step;

  PetscFunctionBeginUser;
  PetscCall(TaoGetIterationNumber(tao, &step));
  if (step == 2) PetscCall(Take("Up to the first Newton step", (Counts *)counts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSearch(void)
{
  TaoConvergedReason reason;
  Problem            problem;
  Counts             first = {0}, rest;

  PetscFunctionBeginUser;
  PetscCall(ProblemCreate(PETSC_COMM_WORLD, NULL, &problem));
  PetscCall(TaoMonitorSet(problem.tao, TakeFirstSteps, &first, NULL));
  PetscCall(TaoSolve(problem.tao));
  PetscCall(Take("After it", &rest));
  PetscCall(TaoGetConvergedReason(problem.tao, &reason));
  Check(reason > 0 && first.vectors && rest.launches, "The search did not converge after further steps");
  Check(!rest.vectors, "Later steps made %d vectors", rest.vectors);
  Check(first.launches + rest.launches <= 19000, "The search has too many launches");
  Check(first.waits + rest.waits <= 2600, "The search has too many waits");
  PetscCall(ProblemDestroy(&problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A kernel that falls back on its general form says so under -info. */
static PetscErrorCode CheckSpecialized(void)
{
  char  line[1024];
  FILE *info;

  PetscFunctionBeginUser;
  PetscCall(PetscFOpen(PETSC_COMM_SELF, "info.0", "r", &info));
  while (fgets(line, sizeof(line), info)) Check(!strstr(line, "no specialized kernel"), "%s", line);
  PetscCall(PetscFClose(PETSC_COMM_SELF, info));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *const defaults = "-fathom_memory_separate 0 -fathom_memory_guard 0 -fathom_team_kernels -dm_plex_dim 3 "
                               "-dm_plex_box_faces 4,4,4 -dm_refine_hierarchy 2 -fathom_chunk_size 256";
  PetscLogHandler   counter;
  PetscBool         search = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsInsertString(NULL, defaults));
  PetscCall(PetscOptionsClearValue(NULL, "-dm_mat_type"));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-search", &search, NULL));
  PetscCall(PetscInfoSetFile("info", "w"));
  PetscCall(PetscInfoAllow(PETSC_TRUE));
  PetscCall(PetscLogHandlerCreateLegacy(PETSC_COMM_WORLD, HandleEvent, NULL, CountObject, NULL, &counter));
  PetscCall(PetscLogHandlerStart(counter));
  PetscCall(FathomRegisterAll());
  PetscCall(search ? CheckSearch() : CheckCycle());
  PetscCall(CheckSpecialized());
  PetscCall(PetscLogHandlerStop(counter));
  PetscCall(PetscLogHandlerDestroy(&counter));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST cycle requires=shared
// TEST search requires=shared : -search -quadrature_degree 6
// TEST general requires=shared fails="has no specialized kernel" : -quadrature_degree 8
