/* What a PDE needs of a form with scalars, and predictions of any. All is of the selected source, and collective. */
#pragma once

#include <fathom/form.h>
#include "src/time/steps.h"

FATHOM_INTERN PetscBool FormHasUnknownBoundary(FathomForm form);
/* The derivative of the residual in each scalar. */
FATHOM_INTERN PetscErrorCode FormDifferentiateScalars(FathomForm form, Vec u, Vec m, Vec columns[]);
/*
  The derivative of r . p in scalar k and in the form's first variation of the state; that in the parameter, which is added unless it is NULL; and, added
  too, row k of a matrix whose sum with its transpose is the second derivative in the scalars.
*/
FATHOM_INTERN PetscErrorCode FormDifferentiateTwice(FathomForm form, Vec u, Vec m, Vec p, PetscInt k, Vec inState,
                                                    Vec inParameter, PetscReal half[]);

/* The residual of a form on the open space, or with NULL that of the open form, against a test function. */
typedef struct {
  FathomForm form;
  Vec        test;
} FathomTested;

/* A number with its partial derivatives. They are wanted unless the first is NULL. */
typedef struct {
  PetscReal  value;
  Vec        inState[FATHOM_ORDERS], inParameter; /* in a step, by the orders that the form has */
  PetscReal *inScalars;
} FathomSlope;

/* The integral of a component of the state over cells or faces. */
FATHOM_INTERN PetscErrorCode FormCreateIntegral(FathomForm form, PetscBool boundary, const char label[], PetscInt nIds,
                                                const PetscInt ids[], PetscInt component, FathomTested *tested);
/* The integral over faces of the normal part of the vector field that starts with a component. */
FATHOM_INTERN PetscErrorCode FormCreateOutflow(FathomForm form, const char label[], PetscInt nIds, const PetscInt ids[],
                                               PetscInt component, FathomTested *tested);
/* What leaves through some faces is the sum of two. */
FATHOM_INTERN PetscErrorCode FormCreateFlux(FathomForm form, const char label[], PetscInt nIds, const PetscInt ids[],
                                            PetscInt component, FathomTested tested[2]);
FATHOM_INTERN PetscErrorCode FormAddTested(FathomForm form, const FathomTested *tested, Vec u, Vec m,
                                           FathomSlope *slope);
FATHOM_INTERN PetscErrorCode TestedReset(FathomTested *tested);
