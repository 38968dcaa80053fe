/* The Lanczos process for W A, or its symmetric part, which is self-adjoint in the inner product of 1 / |W|. */
#pragma once

#include "pc/cycle/cycle.h"

#define FATHOM_MAX_LANCZOS_STEPS 100

/* Below this length, what is left of a new vector is rounding error. */
#define FATHOM_LANCZOS_BREAKDOWN 1e-4

/* It works in the level's x, y, t and r. With no steps it starts from a random vector. */
typedef struct {
  FathomLevel *level;
  const void  *weights;
  PetscBool    lines; /* the solves along those of the level are W */
  const void  *mask;  /* then 1 on the lines that take part, and 0 on the others; or NULL */
  PetscBool    symmetric, exhausted;
  PetscInt     steps;
  PetscReal    least, greatest;
} FathomLanczos;

/* Collective. Takes steps until there are so many, and updates the extreme Ritz values. One card waits only for those. */
FATHOM_INTERN PetscErrorCode LanczosAdvance(FathomLanczos *lanczos, PetscInt steps);

/* Collective. t = (A + sign A^T) x / 2 */
FATHOM_INTERN PetscErrorCode LevelMultPart(FathomLevel *level, PetscReal sign);

/*
  Collective. Makes y orthogonal to x, which may be NULL, and of unit length, and multiplies x by the length beta that y
  had in between. It leaves x.x, x.y and y.y from before in `sums`, in kernel memory.
*/
FATHOM_INTERN PetscErrorCode LanczosOrthonormalize(const FathomLanczos *lanczos, void *x, void *y, PetscReal sums[]);
