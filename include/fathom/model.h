/* FathomModel: an inverse problem, as the cost, gradient and Hessian that Tao needs. */
#pragma once

#include <petsctao.h>
#include <fathom/experiment.h>
#include <fathom/prior.h>

/*S
  FathomModel - The negative log-posterior J(m) = misfit(u(m)) + (m - mean)^T R (m - mean) / 2

  Level: beginner

.seealso: `FathomModelCreate()`, `FathomModelSetUpTao()`, `FathomPDE`, `FathomMisfit`, `FathomPrior`
S*/
typedef struct _p_FathomModel *FathomModel;

/*S
  FathomDerivativeErrors - What `FathomModelCheckDerivatives()` finds; each is relative, and infinite if the solves failed

  Level: intermediate

.seealso: `FathomModelCheckDerivatives()`
S*/
typedef struct {
  PetscReal gradient;    /* against differences of the misfit */
  PetscReal hessian;     /* against differences of the gradient; 0 if the model has only the Gauss-Newton Hessian */
  PetscReal gaussNewton; /* against differences of the state */
  PetscReal symmetry;    /* the greater asymmetry of the two Hessians */
  PetscBool passed;      /* all are below 1e-5 */
} FathomDerivativeErrors;

FATHOM_EXTERN PetscErrorCode FathomModelCreate(MPI_Comm comm, FathomModel *model);
FATHOM_EXTERN PetscErrorCode FathomModelSetPrior(FathomModel model, FathomPrior prior);
FATHOM_EXTERN PetscErrorCode FathomModelGetPrior(FathomModel model, FathomPrior *prior);
FATHOM_EXTERN PetscErrorCode FathomModelSetParameter(FathomModel model, FathomParameter parameter);
FATHOM_EXTERN PetscErrorCode FathomModelGetParameter(FathomModel model, FathomParameter *parameter);
FATHOM_EXTERN PetscErrorCode FathomModelAddExperiment(FathomModel model, FathomPDE pde, FathomMisfit misfit);
FATHOM_EXTERN PetscErrorCode FathomModelAppendExperiment(FathomModel model, FathomExperiment experiment);
FATHOM_EXTERN PetscErrorCode FathomModelAddForm(FathomModel model, FathomForm form, const char prefix[],
                                                PetscReal noise, FathomMisfit *misfit);
FATHOM_EXTERN PetscErrorCode FathomModelGetExperiment(FathomModel model, PetscInt e, FathomPDE *pde,
                                                      FathomMisfit *misfit);
FATHOM_EXTERN PetscErrorCode FathomModelGetNumExperiments(FathomModel model, PetscInt *n);
FATHOM_EXTERN PetscErrorCode FathomModelSetIncrementalTolerance(FathomModel model, PetscReal rtol);
FATHOM_EXTERN PetscErrorCode FathomModelSetDecrementTolerance(FathomModel model, PetscReal tol);
FATHOM_EXTERN PetscErrorCode FathomModelSetMemory(FathomModel model, PetscReal MiB);
FATHOM_EXTERN PetscErrorCode FathomModelSetGaussNewton(FathomModel model, PetscBool gaussNewton);
FATHOM_EXTERN PetscErrorCode FathomModelSetCoarse(FathomModel model, FathomModel coarse, Mat interpolation);
FATHOM_EXTERN PetscErrorCode FathomModelSetCoarseLimit(FathomModel model, PetscInt limit);
FATHOM_EXTERN PetscErrorCode FathomModelSetFromOptions(FathomModel model);
FATHOM_EXTERN PetscErrorCode FathomModelSetUp(FathomModel model);
FATHOM_EXTERN PetscErrorCode FathomModelView(FathomModel model, PetscViewer viewer);
FATHOM_EXTERN PetscErrorCode FathomModelDestroy(FathomModel *model);

FATHOM_EXTERN PetscErrorCode FathomModelComputeCost(FathomModel model, Vec m, PetscReal *misfit,
                                                    PetscReal *regularization);
FATHOM_EXTERN PetscErrorCode FathomModelComputeGradient(FathomModel model, Vec m, Vec gradient);
FATHOM_EXTERN PetscErrorCode FathomModelComputeState(FathomModel model, Vec m, PetscInt e, Vec u);
FATHOM_EXTERN PetscErrorCode FathomModelSetHessianPoint(FathomModel model, Vec m);
FATHOM_EXTERN PetscErrorCode FathomModelGetHessians(FathomModel model, Mat *H, Mat *Hmisfit);
FATHOM_EXTERN PetscErrorCode FathomModelGetHessianApplications(FathomModel model, PetscInt *n);
FATHOM_EXTERN PetscErrorCode FathomModelCheckDerivatives(FathomModel model, Vec m, PetscViewer viewer,
                                                         FathomDerivativeErrors *errors);
FATHOM_EXTERN PetscErrorCode FathomModelSetUpTao(FathomModel model, Tao tao);
