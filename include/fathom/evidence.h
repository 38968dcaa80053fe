/* The choice of a model's hyperparameters by the evidence. */
#pragma once

#include <fathom/laplace.h>

/*E
  FathomHyperKind - What a hyperparameter scales

  Values:
+ `FATHOM_HYPER_VARIANCE` - the variance of a prior
. `FATHOM_HYPER_LENGTH`   - its correlation length
- `FATHOM_HYPER_NOISE`    - the standard deviation of an experiment's noise

  Level: intermediate

.seealso: `FathomModelFitEvidence()`
E*/
typedef enum { FATHOM_HYPER_VARIANCE, FATHOM_HYPER_LENGTH, FATHOM_HYPER_NOISE, FATHOM_NUM_HYPER_KINDS } FathomHyperKind;
FATHOM_EXTERN const char *const FathomHyperKinds[];

#define FATHOM_MAX_HYPERPARAMETERS 8

/*S
  FathomEvidenceFit - The hyperparameters under which the data are most probable

  Level: intermediate

.seealso: `FathomModelFitEvidence()`
S*/
typedef struct {
  PetscBool converged;
  PetscInt  n, nEvaluations;
  PetscReal before, after; /* the logarithm of the evidence */
  struct {
    FathomHyperKind kind;
    PetscInt        index;  /* of the parameter's block, or of the experiment */
    PetscReal       factor; /* on what the model had */
    PetscReal       value;  /* of the first component; for data with their own sigmas, the factor */
    PetscReal       error;  /* the standard deviation of the value's logarithm */
  } found[FATHOM_MAX_HYPERPARAMETERS];
} FathomEvidenceFit;

FATHOM_EXTERN PetscErrorCode FathomModelFitEvidence(FathomModel model, FathomEnsemble ensemble,
                                                    const PetscBool wanted[], FathomEvidenceFit *fit);
