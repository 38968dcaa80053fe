/*
  The distance to the nearest image would make a kernel indefinite. So each period is bent into a circle, and distances
  are chords: they are Euclidean in a larger space, where every kernel is definite, and short ones keep their length.
  Skew periods need a circle for each pair of an obtuse superbase (Selling's decomposition).
*/
#include "src/covariance/wrap.h"
#include "src/fem/jacobian.h"
#include "src/fem/seam.h"

static PetscReal Product(PetscInt dim, const PetscReal metric[], const PetscReal a[], const PetscReal b[])
{
  PetscReal sum = 0;

  for (PetscInt k = 0; k < dim * dim; k++) sum += a[k / dim] * metric[k] * b[k % dim];
  return sum;
}

/* Turns n periods into n + 1 that give the same images, sum to zero, and have no acute angle between them. */
static void MakeObtuse(PetscInt dim, const PetscReal metric[], PetscInt n, PetscReal base[4][3])
{
  for (PetscInt k = 0; k < 3 * n; k++) base[n][k % 3] -= base[k / 3][k % 3];
  for (PetscInt pair = 0; pair < 16; pair++) {
    const PetscInt i = pair / 4, j = pair % 4;

    if (i >= j || j > n) continue;
    if (Product(dim, metric, base[i], base[j]) <= 1e-10 * Product(dim, metric, base[i], base[i])) continue;
    for (int d = 0; d < 3; d++) {
      for (PetscInt k = 0; k <= n; k++) base[k][d] += k == i || k == j ? 0 : (n == 2 ? 2 : 1) * base[i][d];
      base[i][d] = -base[i][d];
    }
    pair = 0; /* the sum of their squares has fallen, so this ends */
  }
}

PetscErrorCode SitesWrap(DM dm, PetscReal metric[], FathomSites *sites)
{
  const PetscInt dim = sites->dim;
  FathomPeriods  periods;
  PetscReal      base[4][3] = {{0}}, duals[4][3] = {{0}}, gram[9], adjugate[9], determinant;
  PetscInt       n;

  PetscFunctionBegin;
  PetscCall(SeamCheckUnpaired(dm, "The kernel of a prior"));
  PetscCall(PlexGetPeriods(dm, &periods));
  PetscCheck(
    !periods.turned, PetscObjectComm((PetscObject)dm), PETSC_ERR_SUP,
    "The periodic sides of the mesh are turned against each other, and a kernel's distances cannot follow them. "
    "Use a prior without -prior_kernel, or give the covariance as a function");
  n = periods.n;
  PetscCall(PetscArraycpy(base, periods.shifts, n));
  MakeObtuse(dim, metric, n, base);
  for (int k = 0; k < 9; k++)
    gram[k] = k / 3 < n && k % 3 < n ? Product(dim, metric, base[k / 3], base[k % 3]) : (PetscReal)(k % 4 == 0);
  Adjugate(3, gram, adjugate, determinant);
  /* duals[i] . d is the multiple of period i in d. */
  for (PetscInt k = 0; k < n * n; k++) {
    for (PetscInt e = 0; e < dim * dim; e++)
      duals[k / n][e / dim] += adjugate[k / n * 3 + k % n] / determinant * metric[e] * base[k % n][e % dim];
  }
  for (PetscInt i = 0; i < n; i++) {
    for (PetscInt j = i + 1; j <= n; j++, sites->nWaves++) {
      sites->waves[sites->nWaves].weight = PetscMax(-Product(dim, metric, base[i], base[j]), 0);
      for (int d = 0; d < 3; d++) sites->waves[sites->nWaves].number[d] = duals[i][d] - duals[j][d];
    }
  }
  for (PetscInt k = 0; k < n * n; k++) {
    for (PetscInt e = 0; e < dim * dim; e++)
      metric[e] -= gram[k / n * 3 + k % n] * duals[k / n][e / dim] * duals[k % n][e % dim];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
