/* The coarser model of delayed acceptance, as a function of the fine parameter. */
#include "src/sampler/sampler.h"
#include "src/inverse/model/model.h"

/* x = p(T^T T) b, where the polynomial p is near the inverse. It is symmetric, so the gradient takes the same one. */
static PetscErrorCode Fit(FathomScreen *screen, Vec b, Vec x)
{
  const Vec residual = screen->work[0];

  PetscFunctionBegin;
  PetscCall(VecPointwiseMult(x, screen->weights, b));
  for (int k = 0; k < 4; k++) {
    PetscCall(MatMult(screen->T, x, screen->fine));
    PetscCall(MatMultTranspose(screen->T, screen->fine, residual));
    PetscCall(VecAYPX(residual, -1, b));
    PetscCall(VecPointwiseMult(residual, screen->weights, residual));
    PetscCall(VecAXPY(x, 1, residual));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ScreenComputeMisfit(FathomScreen *screen, Vec m, PetscReal *misfit, Vec gradient)
{
  const Vec *work = screen->work;
  PetscReal  linear;

  PetscFunctionBegin;
  PetscCall(VecWAXPY(screen->fine, -1, screen->origin, m));
  PetscCall(VecDot(screen->fine, screen->slope, &linear));
  PetscCall(MatMultTranspose(screen->T, screen->fine, work[1]));
  PetscCall(Fit(screen, work[1], work[2]));
  PetscCall(VecAXPY(work[2], 1, screen->start));
  PetscCall(ModelComputeMisfits(screen->model, work[2], misfit, gradient ? work[3] : NULL));
  *misfit += linear;
  if (!gradient || PetscIsInfOrNanReal(*misfit)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Fit(screen, work[3], work[1]));
  PetscCall(MatMultAdd(screen->T, work[1], screen->slope, gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatchGradients(FathomModel model, FathomScreen *screen)
{
  PetscReal misfits[2];
  Vec      *gradients;

  PetscFunctionBegin;
  PetscCall(VecDuplicateVecs(screen->origin, 2, &gradients));
  PetscCall(VecZeroEntries(screen->slope));
  PetscCall(ModelComputeMisfits(model, screen->origin, &misfits[0], gradients[0]));
  PetscCall(ScreenComputeMisfit(screen, screen->origin, &misfits[1], gradients[1]));
  PetscCall(PetscIsInfOrNanReal(misfits[0] + misfits[1]) ? ScreenReset(screen)
                                                         : VecWAXPY(screen->slope, -1, gradients[1], gradients[0]));
  PetscCall(VecDestroyVecs(2, &gradients));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ScreenSetUp(FathomModel model, Vec origin, FathomScreen *screen)
{
  PetscFunctionBegin;
  PetscCall(ScreenReset(screen));
  PetscCall(ModelCoarsen(model, origin, &screen->model, &screen->T, &screen->start));
  if (!screen->model) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDuplicate(origin, &screen->origin));
  PetscCall(VecDuplicate(origin, &screen->slope));
  PetscCall(VecDuplicate(origin, &screen->fine));
  PetscCall(VecDuplicate(screen->start, &screen->weights));
  for (int k = 0; k < 4; k++) PetscCall(VecDuplicate(screen->start, &screen->work[k]));
  PetscCall(VecCopy(origin, screen->origin));
  PetscCall(VecSet(screen->weights, 1));
  PetscCall(MatMult(screen->T, screen->weights, screen->fine));
  PetscCall(MatMultTranspose(screen->T, screen->fine, screen->weights));
  PetscCall(VecReciprocal(screen->weights));
  PetscCall(MatchGradients(model, screen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ScreenReset(FathomScreen *screen)
{
  Vec *const vectors[] = {&screen->origin, &screen->slope, &screen->start, &screen->weights, &screen->fine};

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(vectors); k++) PetscCall(VecDestroy(vectors[k]));
  for (int k = 0; k < 4; k++) PetscCall(VecDestroy(&screen->work[k]));
  PetscCall(MatDestroy(&screen->T));
  PetscCall(FathomModelDestroy(&screen->model));
  PetscFunctionReturn(PETSC_SUCCESS);
}
