/*
  FathomModel: the adjoints of the minimum, from a point near it.

  The full Hessian weights the curvature of each prediction by its residual over sigma^2. A hundredth of a standard
  deviation from the minimum, that weight is off by 0.01 / sigma. With very precise data this swamps the prior, and
  rounding keeps any search from coming near enough. But the linearized problem has the weights of the minimum at the end
  of a Gauss-Newton step. So the adjoints take that step, while the parameter and the states, which it hardly moves, stay.
*/
#include "src/inverse/model/model.h"
#include "src/ksp/natural.h"
#include <fathom/hints.h>

/*
  A gradient of this size, in the norm of the prior's covariance, moves eigenvalues by about as much if the predictions
  bend within a standard deviation of the prior.
*/
static const PetscReal negligible = 0.02;
/* The Newton decrement at one standard deviation. */
static const PetscReal farthest = 0.5;

enum { MAX_ROUNDS = 5, MAX_PRODUCTS = 5000 };

static PetscErrorCode PCApply_Covariance(PC pc, Vec r, Vec z)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &prior));
  PetscCall(FathomPriorApplyCovariance(prior, r, z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPConverged_Near(KSP ksp, PetscInt iteration, PetscReal residual, KSPConvergedReason *reason,
                                        void *ctx)
{
  PetscReal objective, *goal = ctx;

  PetscFunctionBegin;
  PetscCall(KSPCGGetObjFcn(ksp, &objective));
  /* One round gains no more digits than the residuals keep of their orthogonality. */
  if (!iteration) *goal = residual <= negligible ? negligible : PetscMax(negligible / 2, 1e-6 * residual);
  if (!(-objective <= farthest) || PetscIsInfOrNanReal(residual)) *reason = KSP_DIVERGED_DTOL;
  else *reason = residual <= *goal ? KSP_CONVERGED_ATOL : KSP_CONVERGED_ITERATING;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSolver(FathomModel model, Mat H, PetscReal *goal, KSP *ksp)
{
  PC pc;

  PetscFunctionBegin;
  PetscCall(KSPCreateNatural_Internal(H, H, MAX_PRODUCTS, ksp));
  PetscCall(KSPROCGSetRestartOnDrift(*ksp, PETSC_FALSE));
  PetscCall(KSPSetTolerances(*ksp, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, MAX_PRODUCTS));
  PetscCall(KSPSetConvergenceTest(*ksp, KSPConverged_Near, goal, NULL));
  PetscCall(KSPGetPC(*ksp, &pc));
  PetscCall(PCSetType(pc, PCSHELL));
  PetscCall(PCShellSetContext(pc, model->prior));
  PetscCall(PCShellSetApply(pc, PCApply_Covariance));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* There is none to take if the gradient is negligible, or the minimum far. */
static PetscErrorCode FindStep(FathomModel model, KSP ksp, Vec gradient, Vec step, PetscBool *found)
{
  KSPConvergedReason reason;
  PetscInt           products;
  PetscReal          square;

  PetscFunctionBegin;
  PetscCall(FathomPriorApplyCovariance(model->prior, gradient, step));
  PetscCall(VecDot(gradient, step, &square));

  *found = PETSC_FALSE;
  if (square <= PetscSqr(negligible)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ModelSolveByFactors(model, model->stepPrice, gradient, step, found));
  if (*found) {
    PetscCall(VecDot(gradient, step, &square));
    *found = (PetscBool)(square / 2 <= farthest);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(KSPSolve(ksp, gradient, step));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetIterationNumber(ksp, &products));
  PetscCall(PetscInfo(model, "The adjoints' step took %" PetscInt_FMT " products: %s\n", products,
                      KSPConvergedReasons[reason]));
  *found = (PetscBool)(reason > 0 && products);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A product with H leaves the change of each adjoint behind, and gives that of the gradient. */
static PetscErrorCode StepBack(FathomModel model, Mat H, Vec step, Vec gradient, PetscBool *succeeded)
{
  const FathomExperimentPoint at = {model->points[FATHOM_ANCHOR].m, FATHOM_ANCHOR, FATHOM_NUM_POINTS, 0};
  Vec                         change;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(gradient, &change));
  PetscCall(MatMult(H, step, change));
  PetscCall(VecIsFinite_Internal(change, succeeded));
  PetscCall(VecAXPY(gradient, -1, change));
  PetscCall(VecDestroy(&change));
  for (PetscInt e = 0; e < model->nExperiments && *succeeded; e++)
    PetscTryTypeMethod(model->experiments[e], stepback, &at, step);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The errors of the products are proportional to the step, so each round leaves a smaller one to the next. */
PetscErrorCode ModelBalanceAdjoints(FathomModel model)
{
  FathomModelPoint *anchor  = &model->points[FATHOM_ANCHOR];
  PetscBool         goingOn = PETSC_TRUE;

  PetscReal goal;
  KSP       ksp;
  Mat       H;
  Vec       gradient, step;

  PetscFunctionBegin;
  if (anchor->balanced) PetscFunctionReturn(PETSC_SUCCESS);
  anchor->balanced = PETSC_TRUE;
  PetscCall(ModelCreateHessian(model, PETSC_TRUE, PETSC_TRUE, &H));
  PetscCall(FathomMatSetGaussNewton(H, PETSC_TRUE));
  PetscCall(CreateSolver(model, H, &goal, &ksp));
  PetscCall(MatCreateVecs(H, &step, &gradient));
  PetscCall(VecWAXPY(gradient, 1, anchor->misfitGradient, anchor->priorGradient));
  for (int round = 0; round < MAX_ROUNDS && goingOn; round++) {
    PetscCall(FindStep(model, ksp, gradient, step, &goingOn));

    if (goingOn) PetscCall(StepBack(model, H, step, gradient, &goingOn));
  }
  PetscCall(VecDestroy(&gradient));
  PetscCall(VecDestroy(&step));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&H));
  PetscFunctionReturn(PETSC_SUCCESS);
}
