/* Values in space from text: numbers, expressions in the coordinates, rasters and the results of other runs. */
#pragma once

#include <petscdm.h>
#include <fathom/sys.h>

/*S
  FathomExpression - A function of the coordinates and the time that was given as text

  Level: intermediate

.seealso: `FathomExpressionCreate()`, `FathomFieldFill()`
S*/
typedef struct _n_FathomExpression *FathomExpression;

FATHOM_EXTERN PetscErrorCode FathomExpressionCreate(DM mesh, const char text[], FathomExpression *expression);
FATHOM_EXTERN PetscErrorCode FathomExpressionEvaluate(PETSC_UNUSED PetscInt dim, PetscReal time, const PetscReal x[],
                                                      PetscInt nComponents, PetscScalar u[], void *ctx);
FATHOM_EXTERN PetscErrorCode FathomExpressionCheck(FathomExpression expression);
FATHOM_EXTERN PetscErrorCode FathomExpressionDestroy(FathomExpression *expression);
FATHOM_EXTERN PetscErrorCode FathomFieldFill(DM dm, const char text[], Vec v);
