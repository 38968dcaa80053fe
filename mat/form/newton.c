/*
  Newton's method for fields in unlike units, whose norms PETSc's line searches and tests would add up: a pressure in
  pascals would hide a velocity in metres a second.
*/
#include "mat/form/saddle.h"
#include <petsc/private/linesearchimpl.h>

/*
  The work of the residual along the step has one unit, and for a flow it is the slope of the energy. A step that turns
  it round, as those of a shear-thinning law do from above, is cut to near its root.
*/
static PetscErrorCode Search(SNESLineSearch search, PETSC_UNUSED void *ctx)
{
  PetscReal start, length = 1, ends[2] = {0, 1}, slopes[2] = {1, NAN};
  Vec       x, f, y, trial;
  SNES      snes;

  PetscFunctionBegin;
  PetscCall(SNESLineSearchGetSNES(search, &snes));
  PetscCall(SNESLineSearchGetVecs(search, &x, &f, &y, &trial, NULL));
  PetscCall(VecDot(f, y, &start));
  for (int k = 0; k < 40; k++) {
    PetscReal slope;

    PetscCall(VecWAXPY(trial, -length, y, x));
    PetscCall(SNESComputeFunction(snes, trial, f));
    PetscCall(VecDot(f, y, &slope));
    if (start == 0 && slope == 0) break;
    slope /= start;
    if (PetscAbsReal(slope) <= 0.1 || (!k && slope > 0 && slope < 2) || (k == 8 && PetscAbsReal(slopes[1]) < 1e3))
      break;
    /* A slope that is not finite, or that has grown, lies beyond. */
    const int beyond = !(slope > 0 && slope < 2);

    ends[beyond]   = length;
    slopes[beyond] = slope;
    if (k < 39)
      length = ends[0] + (ends[1] - ends[0]) *
                           (slopes[1] < 0 ? PetscClipInterval(slopes[0] / (slopes[0] - slopes[1]), 0.2, 0.8) : 0.2);
  }
  PetscCall(VecCopy(trial, x));
  PetscCall(SNESLineSearchSetLambda(search, length));
  PetscCall(SNESLineSearchComputeNorms(search));
  PetscCall(SNESLineSearchSetReason(search, PetscIsInfOrNanReal(search->fnorm) ? SNES_LINESEARCH_FAILED_NANORINF
                                                                               : SNES_LINESEARCH_SUCCEEDED));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The step is small beside the state, or the residual is what rounding the state would leave. */
static PetscErrorCode Test(SNES snes, PetscInt it, PETSC_UNUSED PetscReal xnorm, PETSC_UNUSED PetscReal ynorm,
                           PetscReal fnorm, SNESConvergedReason *reason, PETSC_UNUSED void *ctx)
{
  PetscReal stol, size, step, residual;
  Vec       scales = NULL, x, y, f, work;
  Mat       P;

  PetscFunctionBegin;
  PetscCall(SNESGetTolerances(snes, NULL, NULL, &stol, NULL, NULL));
  *reason = PetscIsInfOrNanReal(fnorm) ? FATHOM_SNES_NOT_FINITE
            : fnorm == 0               ? SNES_CONVERGED_FNORM_ABS
                                       : SNES_CONVERGED_ITERATING;
  PetscCall(SNESGetJacobian(snes, NULL, &P, NULL, NULL));
  if (it) PetscCall(PetscObjectQuery((PetscObject)P, FATHOM_MAT_SCALES, (PetscObject *)&scales));
  if (*reason || !scales) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SNESGetSolution(snes, &x));
  PetscCall(SNESGetSolutionUpdate(snes, &y));
  PetscCall(SNESGetFunction(snes, &f, NULL, NULL));
  PetscCall(VecDuplicate(x, &work));
  PetscCall(VecScaledNorm_Internal(x, scales, PETSC_FALSE, work, &size));
  PetscCall(VecScaledNorm_Internal(y, scales, PETSC_FALSE, work, &step));
  PetscCall(VecScaledNorm_Internal(f, scales, PETSC_TRUE, work, &residual));
  PetscCall(VecDestroy(&work));
  PetscCall(PetscInfo(snes, "Beside the state, the step is %g and the residual %g\n", (double)(step / size),
                      (double)(residual / size)));
  if (step <= stol * size) *reason = SNES_CONVERGED_SNORM_RELATIVE;
  else if (residual <= 20 * PETSC_MACHINE_EPSILON * size) *reason = SNES_CONVERGED_FNORM_RELATIVE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsGiven(SNES snes, const char option[], PetscBool *given)
{
  return PetscOptionsHasName(((PetscObject)snes)->options, ((PetscObject)snes)->prefix, option, given);
}

PetscErrorCode SNESSuitFields_Internal(SNES snes)
{
  SNESLineSearch search;
  PetscBool      given[3];

  PetscFunctionBegin;
  PetscCall(IsGiven(snes, "-snes_linesearch_type", &given[0]));
  if (!given[0]) {
    PetscCall(SNESGetLineSearch(snes, &search));
    PetscCall(SNESLineSearchSetType(search, SNESLINESEARCHSHELL));
    PetscCall(SNESLineSearchShellSetApply(search, Search, NULL));
  }
  /* Who gives a tolerance of the residual means PETSc's test. */
  PetscCall(IsGiven(snes, "-snes_rtol", &given[0]));
  PetscCall(IsGiven(snes, "-snes_atol", &given[1]));
  PetscCall(IsGiven(snes, "-snes_convergence_test", &given[2]));
  if (!given[0] && !given[1] && !given[2]) PetscCall(SNESSetConvergenceTest(snes, Test, NULL, NULL));
  PetscCall(IsGiven(snes, "-snes_max_it", &given[0]));
  if (!given[0]) PetscCall(SNESSetTolerances(snes, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, 100, PETSC_CURRENT));
  PetscFunctionReturn(PETSC_SUCCESS);
}
