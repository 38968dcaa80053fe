/* Vectors that are made of parts, and the sparse matrices between them. */
#pragma once

#include <petscmat.h>
#include "src/sys/sys.h"

/* Logically collective. These copy a rank's own entries, wherever the vectors live. */
FATHOM_INTERN PetscErrorCode VecCopyRange_Internal(Vec from, PetscInt fromStart, Vec to, PetscInt toStart, PetscInt n);
FATHOM_INTERN PetscErrorCode VecGetPart_Internal(Vec whole, PetscInt start, Vec part);
FATHOM_INTERN PetscErrorCode VecSetPart_Internal(Vec whole, PetscInt start, Vec part);

/* The rest are collective. The vector has n entries on this rank. */
FATHOM_INTERN PetscErrorCode VecCreateLike_Internal(MPI_Comm comm, VecType type, PetscInt n, Vec *v);
/* Between a short vector and an array with all its entries on every rank. */
FATHOM_INTERN PetscErrorCode VecGather_Internal(Vec v, PetscReal values[]);
FATHOM_INTERN PetscErrorCode VecScatterValues_Internal(const PetscReal values[], Vec v);

/* An AIJ matrix of these local sizes that needs no preallocation, and its assembly for vectors of a type. */
FATHOM_INTERN PetscErrorCode MatCreateGrowing_Internal(MPI_Comm comm, PetscInt m, PetscInt n, Mat *A);
FATHOM_INTERN PetscErrorCode MatFinish_Internal(VecType type, Mat *A);
