static const char help[] = "A prior from the caller's own matrices: linear elements on a line, with no DM.\n";

#include "prior.h"

/* stiffness (u', v') + mass (u, v) on n nodes of a graded mesh; skew spoils the symmetry. */
static PetscErrorCode Assemble(MPI_Comm comm, PetscInt n, PetscReal stiffness, PetscReal mass, PetscReal skew, Mat *A)
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateFromOptions(comm, NULL, 1, PETSC_DECIDE, PETSC_DECIDE, n, n, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt i = first; i < PetscMin(end, n - 1); i++) {
    const PetscReal h      = (PetscReal)(n + 4 * i) / (PetscReal)(3 * n * n),
                    rows[] = {stiffness / h + mass * h / 3, -stiffness / h + mass * h / 6};

    PetscCall(MatSetValues(*A, 2, (PetscInt[]){i, i + 1}, 2, (PetscInt[]){i, i + 1},
                           (PetscScalar[]){rows[0], rows[1] + skew, rows[1], rows[0]}, ADD_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  A sample is the image of the stream's white noise under a square root of inv(R). So the R inner products of samples are
  the plain ones of their noise, to rounding. Returns a number that describes the samples.
*/
static PetscErrorCode CheckSamples(MPI_Comm comm, PetscReal *fingerprint)
{
  enum { X = 0, WHITE = 2, RX = 4, N };
  PetscReal   skew = 0, delta = 30, products[2], expected[2];
  FathomPrior prior;
  Mat         K, M, R;
  Vec        *v;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-skew", &skew, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-delta", &delta, NULL));
  PetscCall(Assemble(comm, 40, 0.5, delta, skew, &K));
  PetscCall(Assemble(comm, 40, 0, 1, 0, &M));
  PetscCall(FathomPriorCreate(comm, &prior));
  PetscCall(FathomPriorSetOperators(prior, K, M));
  PetscCall(MatDestroy(&K));
  PetscCall(MatDestroy(&M));
  PetscCall(FathomPriorSetFromOptions(prior));
  PetscCall(CreateVecs(prior, N, &v));
  for (int k = 0; k < 2; k++) {
    PetscCall(FathomPriorSample(prior, 11, k, v[X + k]));
    PetscCall(FathomRandomFillVec(11, FATHOM_STREAM_PRIOR, k, NULL, v[WHITE + k]));
  }
  PetscCall(FathomPriorGetPrecision(prior, &R));
  PetscCall(MatMult(R, v[X], v[RX]));
  PetscCall(VecMDot(v[RX], 2, &v[X], products));
  PetscCall(VecMDot(v[WHITE], 2, &v[WHITE], expected));
  for (int k = 0; k < 2; k++) CheckClose(products[k], expected[k], 1e-9 * expected[0]);
  PetscCall(VecDot(v[X], v[WHITE + 1], fingerprint));
  PetscCall(VecDestroyVecs(N, &v));
  PetscCall(FathomPriorDestroy(&prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscReal alone, together;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CheckSamples(PETSC_COMM_WORLD, &together));
  PetscCall(CheckSamples(PETSC_COMM_SELF, &alone));
  CheckClose(together, alone, 1e-9 * PetscAbsReal(alone));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST bilaplacian ranks=1,3
// TEST lumped ranks=2 : -prior_lumped
// TEST laplacian ranks=2 : -prior_type laplacian
// TEST kokkos ranks=2 requires=kokkos : -mat_type aijkokkos
// TEST nonsymmetric ranks=2 fails="operator K is not symmetric" : -skew 0.01
// TEST singular fails="operator K is singular" : -delta 0
// TEST coefficients fails="takes no coefficients" : -prior_gamma 2
// TEST ill_conditioned fails="degree above 10000" : -prior_type laplacian -delta 1e-4
