/* What the library needs of a FathomExpression beyond its public interface. */
#pragma once

#include <fathom/expression.h>
#include "src/sys/sys.h"

/* The regular expression for one of some letters as a word. */
#define FATHOM_VARIABLE(letters) "(^|[^A-Za-z0-9_])[" letters "]([^A-Za-z0-9_]|$)"

/* The number of components. */
FATHOM_INTERN PetscInt ExpressionCount(FathomExpression expression);
/* Whether it reads the time, and whether the coordinates. */
FATHOM_INTERN PetscBool ExpressionIsTimed(FathomExpression expression);
FATHOM_INTERN PetscBool ExpressionIsPlaced(FathomExpression expression);
/* For the functions below, which else refuse an expression that reads it. */
FATHOM_INTERN void ExpressionSetTime(FathomExpression expression, PetscReal time);
/* Has its maps give the nearest of their values, as those of classes must. */
FATHOM_INTERN void           ExpressionReadClasses(FathomExpression expression);
FATHOM_INTERN PetscErrorCode ExpressionEvaluateComponent(FathomExpression expression, PetscInt c, const PetscReal x[],
                                                         PetscReal *value);
/* Collective. Fills a new vector. One that is refused must not keep its mesh alive. */
FATHOM_INTERN PetscErrorCode FieldFillOrDestroy(DM dm, const char text[], Vec *v);

/* Collective. As FathomFieldFill(). */
FATHOM_INTERN PetscErrorCode ExpressionFill(FathomExpression expression, DM dm, Vec v);

/* A value that is the same everywhere. */
FATHOM_INTERN PetscErrorCode ExpressionEvaluateNumber(MPI_Comm comm, const char text[], PetscReal *value);
