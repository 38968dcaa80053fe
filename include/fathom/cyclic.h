/* Dense symmetric or Hermitian matrices on a 1D block-cyclic layout: Cholesky solves, the inverse and eigenpairs. */
#pragma once

#include <petscmat.h>
#include <fathom/sys.h>

#define MATSOLVERCYCLIC "cyclic"

/*E
  MatCyclicBackend - The library that computes for `MATSOLVERCYCLIC`

  Values:
+ `MAT_CYCLIC_SCALAPACK`  - ScaLAPACK, on the hosts of any number of nodes
- `MAT_CYCLIC_CUSOLVERMG` - cuSOLVERMg, on the GPUs of one node

  Level: intermediate

.seealso: `MATSOLVERCYCLIC`, `MatCyclicSetBackend()`
E*/
typedef enum { MAT_CYCLIC_SCALAPACK, MAT_CYCLIC_CUSOLVERMG } MatCyclicBackend;
FATHOM_EXTERN const char *const MatCyclicBackends[];

/* The first argument is a factor from MatGetFactor() or PCFactorGetMatrix(). */
FATHOM_EXTERN PetscErrorCode MatCyclicSetBackend(Mat, MatCyclicBackend);
FATHOM_EXTERN PetscErrorCode MatCyclicGetBackend(Mat, MatCyclicBackend *);
FATHOM_EXTERN PetscErrorCode MatCyclicSetTile(Mat, PetscInt);
FATHOM_EXTERN PetscErrorCode MatCyclicGetTile(Mat, PetscInt *);
FATHOM_EXTERN PetscErrorCode MatCyclicSetPrecision(Mat, FathomPrecision);
FATHOM_EXTERN PetscErrorCode MatCyclicGetPrecision(Mat, FathomPrecision *);
FATHOM_EXTERN PetscErrorCode MatCyclicSetResultPrecision(Mat, FathomPrecision);
FATHOM_EXTERN PetscErrorCode MatCyclicGetResultPrecision(Mat, FathomPrecision *);
FATHOM_EXTERN PetscErrorCode MatCyclicSetDevices(Mat, PetscInt, const PetscInt[]);
FATHOM_EXTERN PetscErrorCode MatCyclicGetDevices(Mat, PetscInt *, const PetscInt *[]);
FATHOM_EXTERN PetscErrorCode MatCyclicGetLogDeterminant(Mat, PetscReal *);
FATHOM_EXTERN PetscErrorCode MatCyclicGetRefinement(Mat, FathomPrecision *, PetscInt *);

/* F lends its settings to these, and may be NULL. */
FATHOM_EXTERN PetscErrorCode MatCyclicInvert(Mat A, Mat F, Mat X);
FATHOM_EXTERN PetscErrorCode MatCyclicEigensolve(Mat A, Mat F, PetscReal values[], Mat V);
