static const char help[] = "Checks the memory that assembly and the element operator take, and where they take it.\n";

#define _GNU_SOURCE /* for RTLD_NEXT */
#include <dlfcn.h>
#include <sys/resource.h>
#include <unistd.h>
#include "problem.h"

static PetscErrorCode CheckMatrix(const Problem *problem, Mat A)
{
  Mat reference;
  Vec x, y, expected;

  PetscFunctionBeginUser;
  PetscCall(CreateJacobian(problem, MATELEMENT, &reference));
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecDuplicate(y, &expected));
  PetscCall(VecCopy(problem->u, x));
  for (int transpose = 0; transpose < 2; transpose++) {
    PetscCall((transpose ? MatMultTranspose : MatMult)(A, x, y));
    PetscCall((transpose ? MatMultTranspose : MatMult)(reference, x, expected));
    PetscCall(CheckVecClose("The assembled product", y, expected, 1e-13));
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&expected));
  PetscCall(MatDestroy(&reference));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The maps in kernel memory, with the pattern that the host keeps for further matrices, are smaller than the matrix. */
static PetscErrorCode CheckMaps(const Problem *problem)
{
  PetscLogDouble before, after, pattern;
  MatInfo        info;
  PetscInt       m;
  Mat            A;

  PetscFunctionBeginUser;
  PetscCall(FathomFormSetUp(problem->form));
  PetscCall(FathomMemoryGetUsage(&before, NULL));
  PetscCall(FathomFormCreateMatrix(problem->form, FATHOM_BLOCK_JACOBIAN, NULL, &A));
  PetscCall(FathomMemoryGetUsage(&after, NULL));
  PetscCall(MatGetInfo(A, MAT_LOCAL, &info));
  PetscCall(MatGetLocalSize(A, &m, NULL));
  pattern = (info.nz_used + (PetscLogDouble)m) * sizeof(PetscInt);
  Check(after > before && after - before < info.nz_used * sizeof(PetscScalar),
        "The maps take %g bytes, beside a pattern of %g", after - before, pattern);
  PetscCall(ComputeJacobian(problem, A));
  PetscCall(CheckMatrix(problem, A));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An affine mesh has nothing at its points but D, here one number. An inverse Jacobian and a weight would be five more. */
static PetscErrorCode CheckGeometry(const Problem *problem)
{
  PetscLogDouble bytes;
  PetscInt       nCells;
  Mat            A;

  PetscFunctionBeginUser;
  PetscCall(FathomKernelsSetChunkSize(1e-6));
  PetscCall(FathomFormSetQuadratureDegree(problem->form, 9));
  PetscCall(CreateJacobian(problem, MATELEMENT, &A));
  PetscCall(FathomMemoryGetUsage(&bytes, NULL));
  PetscCall(DMPlexGetHeightStratum(problem->state, 0, NULL, &nCells));
  bytes /= 25 * (PetscLogDouble)nCells;
  Check(bytes > sizeof(double) && bytes < 3 * sizeof(double), "The form and its operator take %g bytes a point", bytes);
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With -room bytes, less than D would take, a matrix is assembled again and again. The chunks would like far more. */
static PetscErrorCode CheckLimit(const Problem *problem)
{
  PetscLogDouble before, first = 0, now;
  PetscReal      room = 1 << 18;
  Mat            A;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-room", &room, NULL));
  PetscCall(FathomKernelsSetChunkSize(1024));
  PetscCall(FathomFormCreateMatrix(problem->form, FATHOM_BLOCK_JACOBIAN, NULL, &A));
  PetscCall(FathomMemoryGetUsage(&before, NULL));
  PetscCall(FathomMemorySetLimit(before + room));
  for (int k = 0; k < 3; k++) {
    PetscCall(ComputeJacobian(problem, A));
    PetscCall(FathomMemoryGetUsage(k ? &now : &first, NULL));
    Check(!k || now == first, "The memory went from %g to %g bytes", first, now);
  }
  PetscCall(FathomMemorySetLimit(0));
  PetscCall(CheckMatrix(problem, A));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The system refuses a chunk for which there seemed to be room. A device's memory is beyond the reach of that limit. */
static PetscErrorCode CheckRefusal(const Problem *problem)
{
  const PetscLogDouble room = 16 << 20;
  PetscLogDouble       before, limited, unlimited;
  struct rlimit        old, limit;
  char                 pages[64];
  FILE                *file;
  Mat                  A;

  PetscFunctionBeginUser;
  if (PetscDefined(HAVE_CUDA) || PetscDefined(HAVE_HIP)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomKernelsSetChunkSize(1024));
  PetscCall(FathomFormCreateMatrix(problem->form, FATHOM_BLOCK_JACOBIAN, NULL, &A));
  PetscCall(FathomMemoryGetUsage(&before, NULL));
  file = fopen("/proc/self/statm", "r");
  Check(file && fgets(pages, sizeof(pages), file) && !fclose(file) && !getrlimit(RLIMIT_AS, &old), "No address space");
  limit = (struct rlimit){strtoul(pages, NULL, 10) * (rlim_t)getpagesize() + (rlim_t)room, old.rlim_max};
  Check(!setrlimit(RLIMIT_AS, &limit), "Cannot limit the address space");
  PetscCall(ComputeJacobian(problem, A));
  Check(!setrlimit(RLIMIT_AS, &old), "Cannot restore the address space");
  PetscCall(FathomMemoryGetUsage(&limited, NULL));
  PetscCall(CheckMatrix(problem, A));
  PetscCall(FathomMemoryGetUsage(&unlimited, NULL));
  Check(limited - before > room / 4 && unlimited - before > 2 * (limited - before), "The chunks took %g and %g bytes",
        limited - before, unlimited - before);
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* This takes the place of PETSc's function, and counts the requests for a matrix's array on the host. */
static int nRequests;

PetscErrorCode MatSeqAIJGetArray(Mat A, PetscScalar *array[])
{
  PetscErrorCode (*original)(Mat, PetscScalar *[]);

  *(void **)&original = dlsym(RTLD_NEXT, "MatSeqAIJGetArray");
  nRequests++;
  return original(A, array);
}

/* A MATAIJKOKKOS gets new values without one, and its products and their transposes see them. A MATAIJ is the control. */
static PetscErrorCode CheckResidence(const Problem *problem)
{
  PetscBool separate = PETSC_FALSE, guard = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-fathom_memory_separate", &separate, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-fathom_memory_guard", &guard, NULL));
  for (int kokkos = 0; kokkos < 2; kokkos++) {
    Mat A;

    PetscCall(CreateJacobian(problem, kokkos ? MATAIJKOKKOS : MATAIJ, &A));
    PetscCall(CheckMatrix(problem, A));
    PetscCall(VecScale(problem->u, 0.5));
    nRequests = 0;
    PetscCall(ComputeJacobian(problem, A));
    Check((nRequests == 0) == (kokkos && !separate && !guard), "There were %d requests for the host's array",
          nRequests);
    PetscCall(CheckMatrix(problem, A));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* More than 2^31 nonzeros are refused at once. With 64-bit indices they would be assembled, into 34 GB. */
static PetscErrorCode CheckCount(const Problem *problem)
{
  PetscLogDouble before, after;
  PetscErrorCode code;
  const char    *text;
  Mat            A;

  PetscFunctionBeginUser;
  if (PetscDefined(USE_64BIT_INDICES)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomFormSetUp(problem->form));
  PetscCall(PetscMemoryGetCurrentUsage(&before));
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  code = FathomFormCreateMatrix(problem->form, FATHOM_BLOCK_JACOBIAN, MATAIJ, &A);
  PetscCall(PetscPopErrorHandler());
  PetscCall(PetscErrorMessage(code, NULL, (void *)&text)); /* PETSc 3.24 takes it without const */
  PetscCall(PetscMemoryGetCurrentUsage(&after));
  Check(code == PETSC_ERR_SUP && strstr(text, "64-bit indices"), "The error is %d: %s", (int)code, text);
  CheckGrowth(after - before, 200e6);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *const names[]                         = {"maps", "geometry", "limit", "refusal", "residence", "count"};
  PetscErrorCode (*const checks[])(const Problem *) = {CheckMaps,    CheckGeometry,  CheckLimit,
                                                       CheckRefusal, CheckResidence, CheckCount};
  PetscInt check                                    = 0;
  Problem  problem;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-check", names, 6, &check, NULL));
  PetscCall(ProblemSetUp(&problem));
  PetscCall(DMSetMatType(problem.state, PetscDefined(HAVE_KOKKOS_KERNELS) ? MATAIJKOKKOS : MATAIJ));
  PetscCall(checks[check](&problem));
  PetscCall(ProblemReset(&problem));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST linear ranks=1,3 : -dm_plex_dim 3 -turned 6 -state_petscspace_degree 1 -robin
// TEST runs ranks=1,2 : -dm_plex_box_faces 4,2 -dm_refine 3 -warp 0.1 -density heat -robin
// TEST tetrahedra : -dm_plex_dim 3 -turned 5 -simplex -state_petscspace_degree 1
// TEST long_rows ranks=2 : -dm_plex_dim 3 -turned 6 -density elasticity -fixed
// TEST separate ranks=3 : -turned 6 -density heat -fixed -fathom_memory_separate
// TEST geometry : -check geometry -dm_plex_box_faces 32,32
// TEST limit ranks=1,2 : -check limit -dm_plex_box_faces 48,32 -warp 0.1 -density heat
// TEST no_room fails="Cannot allocate [0-9]+ bytes" : -check limit -room 4096
// TEST refusal : -check refusal -dm_plex_box_faces 32,32 -state_petscspace_degree 1 -quadrature_degree 21
//   -fathom_memory_guard 0
// TEST residence ranks=1,2 requires=kokkos : -check residence -turned 4 -density heat -dm_vec_type kokkos
// TEST staged ranks=2 requires=kokkos : -check residence -turned 4 -density heat -fathom_memory_separate
// TEST count : -check count -dm_plex_dim 3 -dm_plex_box_faces 13,13,13 -density elasticity -state_petscspace_degree 6
//   -quadrature_degree 1
