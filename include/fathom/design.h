/* FathomDesign: which measurements to take next. */
#pragma once

#include <fathom/prediction.h>

/*S
  FathomDesign - Chooses among candidate measurements, one after the other, those that are expected to teach the most

  Level: beginner

  Note:
  It works with the Laplace approximation, and with the measurements linearized at its mean.

.seealso: `FathomDesignCreate()`, `FathomDesignSolve()`, `FathomStudyGetDesign()`
S*/
typedef struct _p_FathomDesign *FathomDesign;

/*S
  FathomChoice - A measurement that a `FathomDesign` has chosen

  Level: beginner

.seealso: `FathomDesignGetResults()`
S*/
typedef struct {
  PetscInt  row;  /* among the candidates, from 0 */
  PetscReal gain; /* the information that it is expected to add to the earlier choices, in nats */
  PetscReal std;  /* that of the goal after it, or NAN if there is none */
} FathomChoice;

FATHOM_EXTERN PetscErrorCode FathomDesignCreate(FathomPDE pde, FathomDesign *design);
FATHOM_EXTERN PetscErrorCode FathomDesignSetCandidates(FathomDesign design, const FathomObservations *candidates);
FATHOM_EXTERN PetscErrorCode FathomDesignSetNoise(FathomDesign design, PetscReal sigma);
FATHOM_EXTERN PetscErrorCode FathomDesignSetCount(FathomDesign design, PetscInt n);
FATHOM_EXTERN PetscErrorCode FathomDesignSetGoal(FathomDesign design, FathomPrediction prediction, PetscInt i);
FATHOM_EXTERN PetscErrorCode FathomDesignSetFromOptions(FathomDesign design);
FATHOM_EXTERN PetscErrorCode FathomDesignSolve(FathomDesign design, FathomLaplace laplace, Vec u, PetscBool *converged);
FATHOM_EXTERN PetscErrorCode FathomDesignGetResults(FathomDesign design, PetscInt *n, const FathomChoice *choices[],
                                                    const PetscReal *worth[]);
FATHOM_EXTERN PetscErrorCode FathomDesignDestroy(FathomDesign *design);
