/* The state of a KSPROCG. */
#pragma once

#include <fathom/rocg.h>
#include <petsc/private/kspimpl.h>
#include "src/sys/sys.h"

typedef struct {
  PetscInt  maxVectors;
  PetscBool modified, restartOnDrift, preconditionedRadius;
  PetscReal radius; /* 0 for none */

  /* The first residuals r of the solve, with z = B r and rho = r'z. Vectors are made on demand and kept. */
  PetscInt     nStored, nAllocated, capacity;
  Vec         *r, *z;
  PetscReal   *rho;
  PetscScalar *coefficients; /* of one projection */
  PetscScalar *removed;      /* how much of each r the projections have taken out of the residual */

  /* Of the last solve */
  PetscReal  stepNorm, objective;
  PetscInt   nRestarts;
  PetscInt   nLanczos, lanczosCapacity;
  PetscReal *diagonal, *subdiagonal; /* of the Lanczos matrix; subdiagonal[i] couples rows i - 1 and i */
} KSP_ROCG;

FATHOM_INTERN PetscLogEvent KSPROCG_Orthogonalize;

FATHOM_INTERN PetscErrorCode KSPCreate_ROCG(KSP ksp);
FATHOM_INTERN PetscErrorCode KSPReset_ROCG(KSP ksp);
FATHOM_INTERN PetscErrorCode KSPSolve_ROCG(KSP ksp);
FATHOM_INTERN PetscErrorCode KSPComputeEigenvalues_ROCG(KSP ksp, PetscInt size, PetscReal real[], PetscReal imaginary[],
                                                        PetscInt *count);
FATHOM_INTERN PetscErrorCode KSPComputeExtremeSingularValues_ROCG(KSP ksp, PetscReal *largest, PetscReal *smallest);
