/*
  FathomPrior: the coefficient of its Robin term.

  A prior that is asked for a variance stands for a piece of a field in the whole space. A boundary reflects the field,
  which raises its variance, and the Robin term has to absorb as much. Lengths here are in units of 1 / kappa, along axes
  that make Theta the identity. The domain is taken for a box that has as much boundary for its volume, and whose faces
  point the same ways: the eigenvalues of the integral of n n^T over the boundary, over the volume, are 2 / side.
*/
#include "src/prior/elliptic/elliptic.h"
#include "src/fem/numbering.h"
#include <petscblaslapack.h>

/* The constants of that density: the coefficient is (n . a n) / sqrt(n . b n). */
typedef struct {
  PetscReal a[9], b[9];
} Robin;

static PetscErrorCode SetConstants(FathomForm form, const Robin *robin)
{
  PetscReal constants[18];

  PetscFunctionBegin;
  PetscCall(PetscArraycpy(constants, robin->a, 9));
  PetscCall(PetscArraycpy(constants + 9, robin->b, 9));
  PetscCall(FathomFormSetAddedConstants(form, 0, 18, constants));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The sum of the form's residual at u = 1: mass times the volume, plus the integral of the coefficient. */
static PetscErrorCode Integrate(FathomForm form, PetscReal mass, const Robin *robin, PetscReal *integral)
{
  DM  dm;
  Vec one, residual;

  PetscFunctionBegin;
  PetscCall(FathomFormSetConstants(form, 10, (PetscReal[10]){mass}));
  PetscCall(SetConstants(form, robin));
  PetscCall(FathomFormGetDMs(form, &dm, NULL));
  PetscCall(SpaceCreateVec(dm, &one));
  PetscCall(VecDuplicate(one, &residual));
  PetscCall(VecSet(one, 1));
  PetscCall(FathomFormComputeResidual(form, one, NULL, residual));
  PetscCall(VecSum(residual, integral));
  PetscCall(VecDestroy(&one));
  PetscCall(VecDestroy(&residual));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The box: 2 / side for each of its axes, from the longest, and the axes z, with Theta as the sum of z z^T. */
static PetscErrorCode FitBox(FathomForm form, PetscInt dim, PetscReal kappa, PetscReal volume, Robin robin,
                             PetscReal walls[], PetscReal axes[])
{
  const PetscBLASInt n = (PetscBLASInt)dim, length = 9;
  PetscBLASInt       kind = 3, info;
  PetscReal          work[9];

  PetscFunctionBegin;
  for (PetscInt i = 0; i < dim; i++) {
    for (PetscInt j = 0; j <= i; j++) {
      robin.a[i * dim + j] = 1 / (kappa * volume);
      PetscCall(Integrate(form, 0, &robin, &axes[i * dim + j]));
      robin.a[i * dim + j] = 0;
    }
  }
  PetscCallBLAS("LAPACKsygv", LAPACKsygv_(&kind, "V", "U", &n, axes, &n, robin.b, &n, walls, work, &length, &info));
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK's sygv failed on the normals of the boundary");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  In a wide domain, 1 / 1.42 in the plane and 1.25 in space leave faces and corners about equally far from the variance.
  In a small cube the field is nearly constant, with the variance of the whole space if the coefficient is
  sqrt(8 pi / side) / 6. The walls of a thin side would absorb the field long before it has reached its correlation
  length, so they take no more than those of the longest side, or of one of length 1. The scale of K does the rest.
*/
static void Balance(PetscInt dim, PetscReal volume, const PetscReal walls[], PetscReal coefficients[])
{
  PetscReal longest = 2 / volume, full;

  /* A thin domain that bends has walls in all directions, but its volume tells how long it is. */
  for (PetscInt i = 1; i < dim; i++) longest = walls[i] > 0 ? longest * 2 / walls[i] : 0;
  longest = PetscClipInterval(walls[0], 0, longest);
  full    = dim == 2 ? 1 / 1.42 : PetscMax(1.25, PetscSqrtReal(4 * PETSC_PI * longest) / 6);
  for (PetscInt i = 0; i < dim; i++) coefficients[i] = full / PetscMax(walls[i] / PetscMax(longest, 2), 1);
}

PetscErrorCode PriorAddRobin(FathomForm form, PetscBool varies)
{
  return FathomFormAddBoundaryDensity(form, varies ? FathomDensityPriorVariedRobin : FathomDensityPriorRobin, NULL, 0,
                                      NULL, 18, (PetscReal[18]){0});
}

PetscErrorCode PriorChooseRobin(FathomPrior prior, PetscInt component, FathomForm form)
{
  Robin     robin = {0};
  PetscReal gamma, delta, size, kappa, volume, determinant, walls[3], axes[9] = {0}, coefficients[3];
  PetscInt  dim;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(prior->dm, &dim));
  PetscCall(FathomPriorGetCoefficients(prior, component, &gamma, &delta));
  size = PriorHasRobin(prior, component) ? PetscSqrtReal(gamma) * PetscSqrtReal(delta) : 0;
  if (!prior->parts->matern.coefficients[component].byCorrelation) {
    for (PetscInt i = 0; i < dim; i++) robin.a[i * dim + i] = size / 1.42;
    for (PetscInt i = 0; i < dim; i++) robin.b[i * dim + i] = 1;
    PetscCall(SetConstants(form, &robin));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PriorGetTensor(prior, robin.b, &determinant));
  kappa = PetscSqrtReal(delta / gamma);
  PetscCall(Integrate(form, 1, &robin, &volume));
  PetscCall(FitBox(form, dim, kappa, volume, robin, walls, axes));
  Balance(dim, volume * PetscPowRealInt(kappa, dim) / PetscSqrtReal(determinant), walls, coefficients);
  for (PetscInt k = 0; k < dim; k++) {
    for (PetscInt i = 0; i < dim * dim; i++)
      robin.a[i] += size * coefficients[k] * axes[k * dim + i / dim] * axes[k * dim + i % dim];
  }
  PetscCall(SetConstants(form, &robin));
  PetscFunctionReturn(PETSC_SUCCESS);
}
