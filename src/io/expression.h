/* What the library needs of a FathomExpression beyond its public interface. */
#pragma once

#include <fathom/expression.h>
#include "src/sys/sys.h"

/* The number of components. */
FATHOM_INTERN PetscInt ExpressionCount(FathomExpression expression);
/* Has its maps give the nearest of their values, as those of classes must. */
FATHOM_INTERN void           ExpressionReadClasses(FathomExpression expression);
FATHOM_INTERN PetscErrorCode ExpressionEvaluateComponent(FathomExpression expression, PetscInt c, const PetscReal x[],
                                                         PetscReal *value);
/* Collective. As FathomFieldFill(). */
FATHOM_INTERN PetscErrorCode ExpressionFill(FathomExpression expression, DM dm, Vec v);

/* A value that is the same everywhere. */
FATHOM_INTERN PetscErrorCode ExpressionEvaluateNumber(MPI_Comm comm, const char text[], PetscReal *value);
