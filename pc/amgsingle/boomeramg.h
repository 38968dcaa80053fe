/*
  A BoomerAMG hierarchy in the private single-precision hypre. No type of hypre's crosses this interface. It lives in
  kernel memory, so one without AMG_DEVICE is built and applied under UseHost().
*/
#pragma once

#include <petscmat.h>
#include "pc/amgsingle/parameters.h"

typedef struct _n_BoomerAMG *BoomerAMG;

typedef struct {
  PetscInt  levels;                             /* a gathered level and those below it count as one */
  PetscReal gridComplexity, operatorComplexity; /* rows and entries of all levels over those of the first */
  PetscInt  restored;          /* coarse rows that were all rounding, and were taken again in double precision */
  PetscInt  restoredLevelRows; /* all rows of the coarsest level that has some of those */
  PetscBool finite;            /* false if hypre failed, or a level left the range of floats */
} BoomerAMGInfo;

/*
  Collective. Builds the hierarchy of scale * A, an AIJ matrix in which a row without a diagonal is empty. The vectors
  are those of the near null space that are not constant in each component.
*/
FATHOM_INTERN PetscErrorCode BoomerAMGCreate(Mat A, PetscReal scale, const AMGParameters *parameters, PetscInt nVectors,
                                             const Vec vectors[], BoomerAMG *amg, BoomerAMGInfo *info);
FATHOM_INTERN PetscErrorCode BoomerAMGDestroy(BoomerAMG *amg);
/* Collective. Must precede transposed cycles unless the matrix is symmetric. */
FATHOM_INTERN PetscErrorCode BoomerAMGTransposeLevels(BoomerAMG amg);
/* Collective. Applies the cycle of A itself, unscaled, or the transpose of that cycle. */
FATHOM_INTERN PetscErrorCode BoomerAMGApply(BoomerAMG amg, PetscBool transpose, Vec b, Vec x);
