/* Square roots of sparse matrices, applied to white noise. */
#include "src/prior/elliptic/noise.h"

/* Of the polynomial. Its degree is about 14 times the root of the condition number. */
static const PetscReal accuracy  = 1e-12;
static const PetscInt  maxDegree = 10000;

struct _n_FathomNoise {
  /* From cells: b = F^T white */
  Mat       F;
  uint64_t *keys;
  PetscInt  width;
  Vec       white;

  /* From a matrix with the diagonal D: b = D p(inv(D) A) inv(sqrt(D)) white, where p is the square root on `bounds` */
  DM         dm;
  Mat        A;
  Vec        diagonal, root, work[3];
  PetscInt   degree;
  PetscReal *coefficients, bounds[2];
};

PetscErrorCode NoiseCreateFromCells(FathomPrior prior, const FathomHelmholtz constants[], FathomNoise *noise)
{
  FathomSpace space;
  uint64_t   *keys;
  Mat         F;

  PetscFunctionBegin;
  PetscCall(SpaceGet(prior->dm, &space));
  PetscCall(CellsFactor(prior, constants, &F, &keys));
  PetscCall(MatFollowVec_Internal(&F, prior->mean));
  PetscCall(PetscNew(noise));
  **noise = (struct _n_FathomNoise){.F = F, .keys = keys, .width = space->element.nNodes};
  PetscCall(MatCreateVecs(F, NULL, &(*noise)->white));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An interval that holds the spectrum of inv(D) A, and the degree at which Chebyshev's series has converged on it. */
static PetscErrorCode ChooseDegree(DM dm, Mat A, PetscReal bounds[], PetscInt *degree)
{
  KSPConvergedReason reason;
  PetscReal          needed = PETSC_INFINITY;
  PC                 pc;

  PetscFunctionBegin;
  PetscCall(PCCreate(PetscObjectComm((PetscObject)A), &pc));
  PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(PCSetOperators(pc, A, A));
  /* Once CG has converged this far, no eigenvalue hides beyond its Ritz values. */
  PetscCall(EstimateSpectrum(pc, dm, 1e-10, maxDegree, bounds, &reason));
  PetscCall(PCDestroy(&pc));
  PetscCheck(reason > 0 || reason == KSP_DIVERGED_ITS, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONG,
             "Cannot sample the prior: its matrix is not positive definite (%s)", KSPConvergedReasons[reason]);
  bounds[0] *= 0.9;
  bounds[1] *= 1.05;
  if (reason > 0) needed = -PetscLogReal(accuracy) / (2 * PetscAtanhReal(PetscSqrtReal(bounds[0] / bounds[1])));
  PetscCheck(needed < (PetscReal)maxDegree, PetscObjectComm((PetscObject)A), PETSC_ERR_SUP,
             "Cannot sample the prior: with a condition number of %.2g or more, the square root of its matrix needs a "
             "polynomial of a degree above %" PetscInt_FMT,
             (double)(bounds[1] / bounds[0]), maxDegree);
  *degree = (PetscInt)needed + 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NoiseCreateFromMat(DM dm, Mat A, Vec like, FathomNoise *result)
{
  FathomNoise noise;
  PetscReal   bounds[2] = {0};
  PetscInt    degree    = 0;

  PetscFunctionBegin;
  PetscCall(ChooseDegree(dm, A, bounds, &degree));
  PetscCall(PetscNew(&noise));
  *noise = (struct _n_FathomNoise){.dm = dm, .A = A, .degree = degree, .bounds = {bounds[0], bounds[1]}};
  PetscCall(PetscCalloc1(degree + 1, &noise->coefficients));
  for (PetscInt j = 0; j <= degree; j++) {
    const PetscReal angle = PETSC_PI * ((PetscReal)j + 0.5) / (PetscReal)(degree + 1);
    const PetscReal value = PetscSqrtReal(bounds[0] + (bounds[1] - bounds[0]) * PetscSqr(PetscCosReal(angle / 2)));

    for (PetscInt k = 0; k <= degree; k++)
      noise->coefficients[k] += (k ? 2 : 1) * value * PetscCosReal((PetscReal)k * angle) / (PetscReal)(degree + 1);
  }
  for (int k = 0; k < 3; k++) PetscCall(VecDuplicate(like, &noise->work[k]));
  PetscCall(VecDuplicate(like, &noise->diagonal));
  PetscCall(VecDuplicate(like, &noise->root));
  PetscCall(MatGetDiagonal(A, noise->diagonal));
  PetscCall(VecCopy(noise->diagonal, noise->root));
  PetscCall(VecSqrtAbs(noise->root));
  *result = noise;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DrawByPolynomial(FathomNoise noise, FathomDraw draw, Vec b)
{
  const PetscReal centre = (noise->bounds[1] + noise->bounds[0]) / 2, radius = noise->bounds[1] - centre;
  const uint64_t *keys;
  Vec             term = noise->work[0], other = noise->work[1], product = noise->work[2];

  PetscFunctionBegin;
  PetscCall(DMGetKeys_Internal(noise->dm, &keys));
  PetscCall(DrawVec(draw, keys, 1, term));
  PetscCall(VecPointwiseDivide(term, term, noise->root));
  PetscCall(VecZeroEntries(other));
  PetscCall(VecAXPBY(b, noise->coefficients[0], 0, term));
  for (PetscInt k = 1; k <= noise->degree; k++) {
    const PetscReal gain = (k > 1 ? 2 : 1) / radius;
    Vec             next = other;

    PetscCall(MatMult(noise->A, term, product));
    PetscCall(VecPointwiseDivide(product, product, noise->diagonal));
    PetscCall(VecAXPBYPCZ(next, gain, -gain * centre, -1, product, term));
    PetscCall(VecAXPY(b, noise->coefficients[k], next));
    other = term;
    term  = next;
  }
  PetscCall(VecPointwiseMult(b, b, noise->diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NoiseDraw(FathomNoise noise, FathomDraw draw, Vec b)
{
  PetscFunctionBegin;
  if (noise->F) {
    PetscCall(DrawVec(draw, noise->keys, noise->width, noise->white));
    PetscCall(MatMultTranspose(noise->F, noise->white, b));
  } else PetscCall(DrawByPolynomial(noise, draw, b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NoiseDestroy(FathomNoise *noise)
{
  PetscFunctionBegin;
  if (!*noise) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatDestroy(&(*noise)->F));
  PetscCall(KernelFree(&(*noise)->keys));
  PetscCall(VecDestroy(&(*noise)->white));
  PetscCall(VecDestroy(&(*noise)->diagonal));
  PetscCall(VecDestroy(&(*noise)->root));
  for (int k = 0; k < 3; k++) PetscCall(VecDestroy(&(*noise)->work[k]));
  PetscCall(PetscFree((*noise)->coefficients));
  PetscCall(PetscFree(*noise));
  PetscFunctionReturn(PETSC_SUCCESS);
}
