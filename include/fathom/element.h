/* MATELEMENT: a finite element operator that is applied cell by cell, never assembled. */
#pragma once

#include <petscmat.h>
#include <fathom/sys.h>

#define MATELEMENT "element"

FATHOM_EXTERN PetscErrorCode MatElementSetPrecision(Mat A, FathomPrecision precision);
FATHOM_EXTERN PetscErrorCode MatElementGetPrecision(Mat A, FathomPrecision *precision);
FATHOM_EXTERN PetscErrorCode MatElementGetValuesPerPoint(Mat A, PetscInt *n);
