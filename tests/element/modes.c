static const char help[] =
  "Checks the element kernels of both kinds: the deterministic mode, constants and underflow in "
  "single precision, and overlap.\n";

#include <fenv.h>
#include "problem.h"

enum { RESIDUAL, DIAGONAL, PRODUCT, TRANSPOSED, SINGLE, COUNT };

typedef struct {
  Vec vecs[COUNT];
  Mat mats[2]; /* assembled from the form, and from a MATELEMENT */
} Results;

static PetscErrorCode Compute(const Problem *problem, Mat A, Results *results)
{
  PetscFunctionBeginUser;
  for (int k = 0; k < COUNT; k++) PetscCall(VecDuplicate(problem->u, &results->vecs[k]));
  PetscCall(FathomFormComputeResidual(problem->form, problem->u, problem->m, results->vecs[RESIDUAL]));
  PetscCall(ComputeJacobian(problem, A));
  PetscCall(MatGetDiagonal(A, results->vecs[DIAGONAL]));
  PetscCall(MatElementSetPrecision(A, FATHOM_PRECISION_DOUBLE));
  PetscCall(MatMult(A, problem->u, results->vecs[PRODUCT]));
  PetscCall(MatMultTranspose(A, problem->u, results->vecs[TRANSPOSED]));
  PetscCall(MatElementSetPrecision(A, FATHOM_PRECISION_SINGLE));
  PetscCall(MatMult(A, problem->u, results->vecs[SINGLE]));
  PetscCall(CreateJacobian(problem, MATAIJ, &results->mats[0]));
  PetscCall(MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, &results->mats[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(Results *results)
{
  PetscFunctionBeginUser;
  for (int k = 0; k < COUNT; k++) PetscCall(VecDestroy(&results->vecs[k]));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&results->mats[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compare(const Results *results, const Results *expected, PetscBool exactly)
{
  const char *const names[] = {"The residual", "The diagonal", "The product", "The transposed product",
                               "The single-precision product"};

  PetscFunctionBeginUser;
  for (int k = 0; k < COUNT; k++)
    PetscCall(CheckVecClose(names[k], results->vecs[k], expected->vecs[k], exactly ? 0 : k == SINGLE ? 5e-6 : 1e-13));
  for (int k = 0; k < 2; k++) {
    PetscReal error, size;
    Mat       difference;

    PetscCall(MatDuplicate(results->mats[k], MAT_COPY_VALUES, &difference));
    PetscCall(MatAXPY(difference, -1, expected->mats[k], SAME_NONZERO_PATTERN));
    PetscCall(MatNorm(difference, NORM_FROBENIUS, &error));
    PetscCall(MatNorm(expected->mats[k], NORM_FROBENIUS, &size));
    Check(size > 0 && error <= (exactly ? 0 : 1e-13 * size), "Matrix %d is off by %g", k, (double)error);
    PetscCall(MatDestroy(&difference));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Neither the chunks nor the size of a team may change a bit. The mode is switched on under a matrix that exists. */
static PetscErrorCode CheckDeterministic(const Problem *problem, Mat A)
{
  Results      plain, first, again;
  PetscScalar *u;
  PetscInt     n;

  PetscFunctionBeginUser;
  /* Where the state is constant, the D of a nonlinear density has fewer parts: its structure differs between chunks. */
  PetscCall(VecGetLocalSize(problem->u, &n));
  PetscCall(VecGetArray(problem->u, &u));
  for (PetscInt i = 0; i < n; i++) u[i] = i % (n / 3 + 1) < n / 3 - 1 ? 0 : u[i];
  PetscCall(VecRestoreArray(problem->u, &u));
  PetscCall(FathomKernelsSetDeterministic(PETSC_FALSE));
  PetscCall(FathomKernelsSetChunkSize(1e-6));
  PetscCall(Compute(problem, A, &plain));
  PetscCall(FathomKernelsSetDeterministic(PETSC_TRUE));
  for (int teams = 0; teams < 2; teams++) {
    PetscCall(FathomKernelsSetTeams(teams, PETSC_DECIDE));
    PetscCall(FathomKernelsSetChunkSize(64));
    PetscCall(Compute(problem, A, &first));
    PetscCall(Compare(&first, &plain, PETSC_FALSE));
    for (int k = 0; k < 2; k++) {
      PetscCall(FathomKernelsSetTeams(teams, k ? PETSC_DECIDE : 1));
      PetscCall(FathomKernelsSetChunkSize(k ? 1e-6 : 0.1));
      PetscCall(Compute(problem, A, &again));
      PetscCall(Compare(&again, &first, PETSC_TRUE));
      PetscCall(Destroy(&again));
    }
    PetscCall(Destroy(&first));
  }
  PetscCall(Destroy(&plain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What a constant gives is far smaller than the entries of the matrix, or zero. Their rounding must not be in it. */
static PetscErrorCode CheckConstants(const Problem *problem, Mat A)
{
  const PetscReal constants[] = {0.7, -1.3, 0.011};
  PetscInt        nComponents;
  PetscReal       entries, size, error;
  Vec             x, y, expected;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(problem->u, &x));
  PetscCall(VecDuplicate(x, &y));
  PetscCall(VecDuplicate(y, &expected));
  PetscCall(MatGetDiagonal(A, y));
  PetscCall(VecNorm(y, NORM_2, &entries));
  PetscCall(VecGetBlockSize(x, &nComponents));
  for (PetscInt c = 0; c < nComponents; c++) PetscCall(VecStrideSet(x, c, constants[c]));
  for (int teams = 0; teams < 2; teams++) {
    PetscCall(FathomKernelsSetTeams(teams, PETSC_DECIDE));
    PetscCall(MatElementSetPrecision(A, FATHOM_PRECISION_DOUBLE));
    PetscCall(MatMult(A, x, expected));
    PetscCall(MatElementSetPrecision(A, FATHOM_PRECISION_SINGLE));
    PetscCall(MatMult(A, x, y));
    PetscCall(VecAXPY(y, -1, expected));
    PetscCall(VecNorm(y, NORM_2, &error));
    PetscCall(VecNorm(expected, NORM_2, &size));
    Check(size < 1e-2 * entries && error <= 5e-7 * size + 1e-14 * entries, "A constant gives %g, which is off by %g",
          (double)size, (double)error);
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The flops at the last start of each of these events. */
static const char *const exchanges[] = {"SFBcastBegin", "SFBcastEnd", "SFReduceBegin", "SFReduceEnd"};
static PetscLogDouble    flops[4];

static PetscErrorCode Record(PetscLogEvent event, PETSC_UNUSED int thread, PETSC_UNUSED PetscObject a,
                             PETSC_UNUSED PetscObject b, PETSC_UNUSED PetscObject c, PETSC_UNUSED PetscObject d)
{
  PetscFunctionBeginUser;
  for (int k = 0; k < 4; k++) {
    PetscLogEvent exchange;

    PetscCall(PetscLogEventGetId(exchanges[k], &exchange));
    if (event == exchange) PetscCall(PetscGetFlops(&flops[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A good part of a product is launched while the ghosts come, and another while their sums go. */
static PetscErrorCode CheckOverlap(const Problem *problem, Mat A)
{
  PetscLogDouble start, end;
  Vec            y;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(problem->u, &y));
  PetscCall(PetscLogLegacyCallbacksBegin(Record, NULL, NULL, NULL));
  for (int teams = 0; teams < 2; teams++) {
    PetscCall(FathomKernelsSetTeams(teams, PETSC_DECIDE));
    PetscCall(PetscGetFlops(&start));
    PetscCall(MatMult(A, problem->u, y));
    PetscCall(PetscGetFlops(&end));
    for (int k = 0; k < 4; k += 2)
      Check(flops[k] >= start && flops[k + 1] - flops[k] > 0.25 * (end - start), "%g of %g flops follow %s",
            flops[k + 1] - flops[k], end - start, exchanges[k]);
  }
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Subnormal numbers are slow on some processors. The flag is that of this thread, so it tells nothing of a device. */
static PetscErrorCode CheckUnderflow(const Problem *problem, Mat A)
{
  Vec y, expected;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(problem->u, &y));
  PetscCall(VecDuplicate(y, &expected));
  PetscCall(MatMult(A, problem->u, expected));
  PetscCall(MatElementSetPrecision(A, FATHOM_PRECISION_SINGLE));
  Check(!feclearexcept(FE_UNDERFLOW), "The flag of underflow cannot be cleared");
  PetscCall(MatMult(A, problem->u, y));
  Check(!fetestexcept(FE_UNDERFLOW), "The single-precision product underflows");
  PetscCall(CheckVecClose("The single-precision product", y, expected, 1e-6));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *const names[]                              = {"deterministic", "constants", "overlap", "underflow"};
  PetscErrorCode (*const checks[])(const Problem *, Mat) = {CheckDeterministic, CheckConstants, CheckOverlap,
                                                            CheckUnderflow};
  PetscInt check                                         = 0;
  Problem  problem;
  Mat      A;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-check", names, 4, &check, NULL));
  PetscCall(ProblemSetUp(&problem));
  PetscCall(CreateJacobian(&problem, MATELEMENT, &A));
  PetscCall(checks[check](&problem, A));
  PetscCall(MatDestroy(&A));
  PetscCall(ProblemReset(&problem));
  PetscCall(PetscFinalize());
  return 0;
}

// A PETSc with OpenMP gives Kokkos the threads of -omp_num_threads.
// TEST deterministic ranks=1,3 : -dm_plex_box_faces 12,9 -density heat -fixed
// TEST hexahedra ranks=2 : -dm_plex_dim 3 -turned 4 -warp 0.1 -robin
// TEST threads requires=kokkos,openmp : -dm_plex_dim 3 -turned 4 -robin -omp_num_threads 2
// TEST simplices : -dm_plex_dim 3 -turned 3 -simplex -density elasticity -state_petscspace_degree 1
// TEST many_colours : -fan 600 -state_petscspace_degree 1
// TEST constants ranks=1,2 : -check constants -dm_plex_dim 3 -turned 3 -warp 0.1
// TEST translations ranks=2 : -check constants -turned 4 -warp 0.1 -density elasticity -state_petscspace_degree 3
// TEST constants_simplices : -check constants -turned 3 -simplex -warp 0.1
// TEST reaction ranks=2 : -check constants -dm_plex_box_faces 16,16 -density advection
// TEST underflow ranks=1,2 : -check underflow -dm_plex_dim 3 -dm_plex_box_faces 4,4,4
// TEST overlap ranks=2 : -check overlap -dm_plex_box_faces 8,48 -petscpartitioner_type simple
// TEST team_size fails="size of a team must be positive" : -fathom_team_size 0
// TEST chunk_size fails="size of a chunk must be positive" : -fathom_chunk_size 0
