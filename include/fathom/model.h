/* FathomModel: an inverse problem, as the cost, gradient and Hessian that Tao needs. */
#pragma once

#include <petsctao.h>
#include <fathom/misfit.h>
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

FATHOM_EXTERN PetscErrorCode FathomModelCreate(MPI_Comm, FathomModel *);
FATHOM_EXTERN PetscErrorCode FathomModelSetPrior(FathomModel, FathomPrior);
FATHOM_EXTERN PetscErrorCode FathomModelGetPrior(FathomModel, FathomPrior *);
FATHOM_EXTERN PetscErrorCode FathomModelAddExperiment(FathomModel, FathomPDE, FathomMisfit);
FATHOM_EXTERN PetscErrorCode FathomModelAddForm(FathomModel, FathomForm, const char[], PetscReal, FathomMisfit *);
FATHOM_EXTERN PetscErrorCode FathomModelGetExperiment(FathomModel, PetscInt, FathomPDE *, FathomMisfit *);
FATHOM_EXTERN PetscErrorCode FathomModelGetNumExperiments(FathomModel, PetscInt *);
FATHOM_EXTERN PetscErrorCode FathomModelSetIncrementalTolerance(FathomModel, PetscReal);
FATHOM_EXTERN PetscErrorCode FathomModelGetIncrementalTolerance(FathomModel, PetscReal *);
FATHOM_EXTERN PetscErrorCode FathomModelSetDecrementTolerance(FathomModel, PetscReal);
FATHOM_EXTERN PetscErrorCode FathomModelGetDecrementTolerance(FathomModel, PetscReal *);
FATHOM_EXTERN PetscErrorCode FathomModelSetGaussNewton(FathomModel, PetscBool);
FATHOM_EXTERN PetscErrorCode FathomModelGetGaussNewton(FathomModel, PetscBool *);
FATHOM_EXTERN PetscErrorCode FathomModelSetCoarse(FathomModel, FathomModel, Mat);
FATHOM_EXTERN PetscErrorCode FathomModelGetCoarse(FathomModel, FathomModel *, Mat *);
FATHOM_EXTERN PetscErrorCode FathomModelSetCoarseLimit(FathomModel, PetscInt);
FATHOM_EXTERN PetscErrorCode FathomModelGetCoarseLimit(FathomModel, PetscInt *);
FATHOM_EXTERN PetscErrorCode FathomModelSetOptionsPrefix(FathomModel, const char[]);
FATHOM_EXTERN PetscErrorCode FathomModelSetFromOptions(FathomModel);
FATHOM_EXTERN PetscErrorCode FathomModelSetUp(FathomModel);
FATHOM_EXTERN PetscErrorCode FathomModelView(FathomModel, PetscViewer);
FATHOM_EXTERN PetscErrorCode FathomModelDestroy(FathomModel *);

FATHOM_EXTERN PetscErrorCode FathomModelComputeCost(FathomModel, Vec, PetscReal *, PetscReal *);
FATHOM_EXTERN PetscErrorCode FathomModelComputeGradient(FathomModel, Vec, Vec);
FATHOM_EXTERN PetscErrorCode FathomModelComputeState(FathomModel, Vec, PetscInt, Vec);
FATHOM_EXTERN PetscErrorCode FathomModelSetHessianPoint(FathomModel, Vec);
FATHOM_EXTERN PetscErrorCode FathomModelGetHessians(FathomModel, Mat *, Mat *);
FATHOM_EXTERN PetscErrorCode FathomModelGetHessianApplications(FathomModel, PetscInt *);
FATHOM_EXTERN PetscErrorCode FathomModelCheckDerivatives(FathomModel, Vec, PetscViewer, FathomDerivativeErrors *);
FATHOM_EXTERN PetscErrorCode FathomModelSetUpTao(FathomModel, Tao);
