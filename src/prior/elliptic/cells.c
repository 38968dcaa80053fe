/* The operator K of a prior with a value for each cell, by finite volumes with two-point fluxes. */
#include "src/prior/elliptic/elliptic.h"
#include "src/fem/differences.h"

/* As on nodes. The walls of a thin domain would absorb the field, so they take no more than its volume does. */
static PetscErrorCode ChooseRobin(FathomPrior prior, const FathomJumps *jumps, PetscReal gamma, PetscReal delta,
                                  PetscReal *robin)
{
  PetscReal all, inner, volume;
  PetscInt  dim;

  PetscFunctionBegin;
  *robin = PriorHasRobin(prior, 0) ? PetscSqrtReal(gamma) * PetscSqrtReal(delta) / 1.42 : 0;
  if (!prior->parts->matern.coefficients->byCorrelation) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetDimension(prior->dm, &dim));
  PetscCall(VecSum(jumps->areas, &all));
  PetscCall(VecDot(jumps->areas, jumps->inner, &inner));
  PetscCall(MatGetTrace(prior->M, &volume));
  if (dim == 3) *robin *= 1.42 * 1.25;
  if (all > inner) *robin = PetscMin(*robin, 2 * delta * volume / (all - inner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The geometric mean of a factor over the sides of each face. It overwrites the factor with its logarithm. */
static PetscErrorCode AverageFactor(const FathomJumps *jumps, Vec factor, Vec mean)
{
  Vec sides;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(mean, &sides));
  PetscCall(MatGetRowSum(jumps->sum, sides));
  PetscCall(VecLog(factor));
  PetscCall(MatMult(jumps->sum, factor, mean));
  PetscCall(VecPointwiseDivide(mean, mean, sides));
  PetscCall(VecExp(mean));
  PetscCall(VecDestroy(&sides));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EllipticAssembleOnCells(FathomPrior prior)
{
  FathomElliptic *elliptic = Elliptic(prior);
  const Vec       masses   = elliptic->work[0];
  FathomJumps     jumps;
  PetscReal       gamma, delta, robin;
  Vec             factors[2], weights, walls;
  Mat             weighted;

  PetscFunctionBegin;
  PetscCheck(!prior->parts->matern.nAnisotropy, PriorComm(prior), PETSC_ERR_SUP,
             "A prior on cells has no anisotropy; use a field, or the type dense");
  PetscCall(FathomPriorGetCoefficients(prior, 0, &gamma, &delta));
  PetscCall(JumpsSetUp(prior->dm, &jumps));
  PetscCall(ChooseRobin(prior, &jumps, gamma, delta, &robin));
  PetscCall(PriorCreateFactors(prior, factors));
  PetscCall(MatMult(prior->M, factors[1], masses));
  PetscCall(VecScale(masses, delta));
  PetscCall(VecDuplicate(jumps.areas, &weights));
  PetscCall(VecDuplicate(jumps.areas, &walls));
  PetscCall(AverageFactor(&jumps, factors[0], weights));
  PetscCall(AverageFactor(&jumps, factors[1], walls));
  PetscCall(VecPointwiseMult(walls, walls, weights));
  PetscCall(VecSqrtAbs(walls));
  PetscCall(VecPointwiseDivide(weights, weights, jumps.distances));
  /* gamma / distance inside, and the Robin coefficient on the boundary */
  PetscCall(VecAXPBY(weights, -robin, gamma, walls));
  PetscCall(VecPointwiseMult(weights, weights, jumps.inner));
  PetscCall(VecAXPY(weights, robin, walls));
  PetscCall(VecPointwiseMult(weights, weights, jumps.areas));
  PetscCall(MatDuplicate(jumps.difference, MAT_COPY_VALUES, &weighted));
  PetscCall(MatDiagonalScale(weighted, weights, NULL));
  PetscCall(MatTransposeMatMult(jumps.difference, weighted, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &elliptic->K));
  PetscCall(MatProductClear(elliptic->K));
  PetscCall(MatDiagonalSet(elliptic->K, masses, ADD_VALUES));
  if (elliptic->scales[0] > 0) PetscCall(MatScale(elliptic->K, elliptic->scales[0]));
  PetscCall(PriorCheckDefinite(elliptic->K, "operator K"));
  PetscCall(MatFollowVec_Internal(&elliptic->K, prior->mean));
  PetscCall(MatSetOption(elliptic->K, MAT_SPD, PETSC_TRUE));
  PetscCall(MatDestroy(&weighted));
  PetscCall(VecDestroy(&walls));
  PetscCall(VecDestroy(&weights));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&factors[k]));
  PetscCall(JumpsReset(&jumps));
  PetscFunctionReturn(PETSC_SUCCESS);
}
