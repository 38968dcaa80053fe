static const char help[] = "A kernel's correlation reaches across the seams of a periodic unit square or cube.\n\n";

#include "prior.h"

/* The exponential kernel's distance between two vertices, for a unit variance and length. */
static PetscErrorCode Distance(FathomPrior prior, const PetscReal x[], const PetscReal y[], PetscReal *r)
{
  Vec *v, one;
  Mat  B, R;
  DM   dm;

  PetscFunctionBeginUser;
  PetscCall(FathomPriorGetDM(prior, &dm));
  PetscCall(CreateVecs(prior, 3, &v));
  for (int k = 0; k < 2; k++) {
    PetscCall(FathomPointsCreateInterpolation(dm, !PetscGlobalRank, k ? y : x, NULL, NULL, &B, NULL));
    PetscCall(MatCreateVecs(B, NULL, &one));
    PetscCall(VecSet(one, 1));
    PetscCall(MatMultTranspose(B, one, v[k]));
    PetscCall(VecDestroy(&one));
    PetscCall(MatDestroy(&B));
  }
  PetscCall(FathomPriorGetPrecision(prior, &R));
  PetscCall(MatSolve(R, v[0], v[2]));
  PetscCall(VecDot(v[1], v[2], r));
  *r = -PetscLogReal(*r) / 2;
  PetscCall(VecDestroyVecs(3, &v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  /* The anisotropy and its inverse, for 2 and 3 dimensions. The periods are far from orthogonal under them. */
  const PetscReal tensors[2][9] = {{1, -2, -2, 5}, {2, -1, 0, -1, 2, -1, 0, -1, 1}};
  const PetscReal metrics[2][9] = {{5, 2, 2, 1}, {1, 1, 1, 1, 2, 2, 1, 2, 3}};
  PetscInt        dim, faces[3] = {1}, n = 3;
  PetscReal       tolerance = 0, r[2] = {0};
  FathomPrior     prior;
  DM              mesh;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, "-dm_plex_box_faces", faces, &n, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-tolerance", &tolerance, NULL));
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, NULL, &mesh));
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(CreatePrior(mesh, &prior));
  PetscCall(FathomPriorSetCorrelation(prior, 1, 1));
  PetscCall(FathomPriorSetCovariance(prior, &(FathomCovariance){.kernel = FATHOM_CORRELATION_EXPONENTIAL}));
  PetscCall(Distance(prior, (PetscReal[]){0.25, 0, 0}, (PetscReal[]){0.75, 0, 0}, r));
  CheckClose(r[0], 1 / PETSC_PI, 1e-10); /* the diameter of a circle whose circumference is the period */

  /* A step to a neighbour is as long across the seam as in the middle, and about as long as without periods. */
  PetscCall(FathomPriorSetAnisotropy(prior, dim * dim, tensors[dim - 2]));
  for (int k = 0; k < PetscPowInt(3, dim - 1); k++) {
    const PetscReal h = 1 / (PetscReal)faces[0], step[] = {h, (k % 3 - 1) * h, (floor(k / 3.0) - 1) * h};
    PetscReal       squared = 0;

    for (PetscInt e = 0; e < dim * dim; e++) squared += step[e / dim] * metrics[dim - 2][e] * step[e % dim];
    PetscCall(Distance(prior, (PetscReal[]){0.5, 0.5, 0.5}, (PetscReal[]){0.5 + h, 0.5 + step[1], 0.5 + step[2]}, r));
    PetscCall(Distance(prior, (PetscReal[]){1, h, h}, (PetscReal[]){h, h + step[1], h + step[2]}, r + 1));
    CheckClose(r[1], r[0], 1e-10);
    CheckClose(r[0], PetscSqrtReal(squared), tolerance * r[0]);
  }
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST once ranks=2 requires=scalapack : -dm_plex_box_faces 16,16 -dm_plex_box_bd periodic,none -tolerance 0.02
// TEST twice requires=scalapack : -dm_plex_box_faces 16,16 -dm_plex_box_bd periodic,periodic -tolerance 0.06
// TEST thrice requires=scalapack : -dm_plex_dim 3 -dm_plex_box_faces 8,8,8 -dm_plex_box_bd periodic,periodic,periodic
//   -tolerance 0.25
