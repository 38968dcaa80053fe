/* The only methods of PETSc's objects that Fathom replaces; replace.c says why it must. */
#pragma once

#include <petscdm.h>
#include "src/sys/sys.h"

/* Gives the points of a DMPlex with one field, and of its clones, this order in the section that it will create. */
FATHOM_INTERN PetscErrorCode ReplaceSectionOrder(DM dm, PetscErrorCode (*order)(DM, IS *));
/* Makes a factor work on the matrix that `substitute` lends for the one that it is given. */
FATHOM_INTERN PetscErrorCode ReplaceFactorMatrix(Mat F, PetscErrorCode (*substitute)(Mat, Mat *));
