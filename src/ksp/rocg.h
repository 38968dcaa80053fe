/* The state of a KSPROCG. */
#pragma once

#include <fathom/rocg.h>
#include <petsc/private/kspimpl.h>
#include "src/linalg/pairs.h"

typedef struct {
  PetscInt  maxVectors;
  PetscBool modified, restartOnDrift, preconditionedRadius;
  PetscReal radius; /* 0 for none */

  /* The first residuals r of the solve, with z = B r and rho = r'z. Their memory is taken on demand. */
  PetscInt     nStored, nAllocated, capacity;
  FathomStore  r, z;
  PetscReal   *rho;
  PetscScalar *coefficients; /* of one projection */
  PetscScalar *removed;      /* how much of each r the projections have taken out of the residual */

  /* From earlier solves */
  FathomPairs pairs;
  Vec        *copies; /* of all s and then all y, for KSPROCGGetPairs() */
  PetscInt    nCopies;

  /* Of the last solve */
  PetscReal  stepNorm, objective;
  PetscInt   nRestarts;
  PetscInt   nLanczos, lanczosCapacity;
  PetscReal *diagonal, *subdiagonal; /* of the Lanczos matrix; subdiagonal[i] couples rows i - 1 and i */
} KSP_ROCG;

FATHOM_INTERN PetscLogEvent KSPROCG_Orthogonalize, KSPROCG_Recycle;

FATHOM_INTERN PetscErrorCode KSPCreate_ROCG(KSP ksp);
FATHOM_INTERN PetscErrorCode KSPReset_ROCG(KSP ksp);
FATHOM_INTERN PetscErrorCode KSPSolve_ROCG(KSP ksp);
FATHOM_INTERN PetscErrorCode KSPComputeEigenvalues_ROCG(KSP ksp, PetscInt size, PetscReal real[], PetscReal imaginary[],
                                                        PetscInt *count);
FATHOM_INTERN PetscErrorCode KSPComputeExtremeSingularValues_ROCG(KSP ksp, PetscReal *largest, PetscReal *smallest);
/* Gives NULL for a KSP of another type, which setters leave alone; with `required`, that is an error. */
FATHOM_INTERN PetscErrorCode KSPROCGGet_Internal(KSP ksp, PetscBool required, KSP_ROCG **cg);
/* NULL for a KSP of another type. */
FATHOM_INTERN PetscErrorCode KSPROCGGetPairs_Internal(KSP ksp, const FathomPairs **pairs);
/* Applies the PC as the pairs update it, and gives r'z unless that is NULL. */
FATHOM_INTERN PetscErrorCode KSPROCGPrecondition_Internal(KSP ksp, Vec r, Vec z, PetscReal *rho);
/* Adds the pairs of the iterations so far, whose last residual is the first work vector. It overwrites the next two. */
FATHOM_INTERN PetscErrorCode KSPROCGLearn_Internal(KSP ksp);
