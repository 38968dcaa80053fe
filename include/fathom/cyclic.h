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
FATHOM_EXTERN PetscErrorCode MatCyclicSetBackend(Mat F, MatCyclicBackend backend);
FATHOM_EXTERN PetscErrorCode MatCyclicGetBackend(Mat F, MatCyclicBackend *backend);
FATHOM_EXTERN PetscErrorCode MatCyclicSetTile(Mat F, PetscInt tile);
FATHOM_EXTERN PetscErrorCode MatCyclicGetTile(Mat F, PetscInt *tile);
FATHOM_EXTERN PetscErrorCode MatCyclicSetPrecision(Mat F, FathomPrecision precision);
FATHOM_EXTERN PetscErrorCode MatCyclicGetPrecision(Mat F, FathomPrecision *precision);
FATHOM_EXTERN PetscErrorCode MatCyclicSetResultPrecision(Mat F, FathomPrecision precision);
FATHOM_EXTERN PetscErrorCode MatCyclicGetResultPrecision(Mat F, FathomPrecision *precision);
FATHOM_EXTERN PetscErrorCode MatCyclicSetDevices(Mat F, PetscInt n, const PetscInt devices[]);
FATHOM_EXTERN PetscErrorCode MatCyclicGetDevices(Mat F, PetscInt *n, const PetscInt *devices[]);
FATHOM_EXTERN PetscErrorCode MatCyclicGetLogDeterminant(Mat F, PetscReal *value);
FATHOM_EXTERN PetscErrorCode MatCyclicGetRefinement(Mat F, FathomPrecision *precision, PetscInt *nSteps);

/* F lends its settings to these, and may be NULL. */
FATHOM_EXTERN PetscErrorCode MatCyclicInvert(Mat A, Mat F, Mat X);
FATHOM_EXTERN PetscErrorCode MatCyclicEigensolve(Mat A, Mat F, PetscReal values[], Mat V);
