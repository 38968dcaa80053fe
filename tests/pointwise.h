/* The arguments that all of PetscDS's pointwise functions have, of which a test uses few. */
#pragma once

#include <petscds.h>

#define POINT_ARGUMENTS                                                                                                \
  PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscInt Nf, PETSC_UNUSED PetscInt NfAux,                                    \
    PETSC_UNUSED const PetscInt uOff[], PETSC_UNUSED const PetscInt uOff_x[], PETSC_UNUSED const PetscScalar u[],      \
    PETSC_UNUSED const PetscScalar u_t[], PETSC_UNUSED const PetscScalar u_x[], PETSC_UNUSED const PetscInt aOff[],    \
    PETSC_UNUSED const PetscInt aOff_x[], PETSC_UNUSED const PetscScalar aux[],                                        \
    PETSC_UNUSED const PetscScalar aux_t[], PETSC_UNUSED const PetscScalar aux_x[], PETSC_UNUSED PetscReal t
#define CONSTANT_ARGUMENTS PETSC_UNUSED PetscInt nConstants, PETSC_UNUSED const PetscScalar dsConstants[]
