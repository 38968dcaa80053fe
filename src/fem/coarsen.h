/* The spaces of a problem, with their Dirichlet conditions, on the mesh that theirs was refined from. */
#pragma once

#include <petscdm.h>
#include "src/sys/sys.h"

typedef struct {
  DM  fine, coarse;
  Mat interpolation; /* made when first needed */
} FathomCoarseSpace;

/* It starts as zero, and makes each space once, however many parts of the problem share it. */
typedef struct {
  PetscInt           n;
  FathomCoarseSpace *spaces;
  const char        *whyNot;    /* once it is set, there is no coarse problem, and every result is NULL */
  PetscObject        parameter; /* the coarse FathomParameter, once a part has asked for it */
} FathomCoarsening;

/* All are collective, and lend their DMs and Mats. A NULL DM has a NULL one below it. */
FATHOM_INTERN PetscErrorCode CoarseningGetDM(FathomCoarsening *coarsening, DM fine, DM *coarse);
FATHOM_INTERN PetscErrorCode CoarseningGetInterpolation(FathomCoarsening *coarsening, DM fine, Mat *T);
/* Creates the coarse vector that comes nearest to a global vector of `fine`. */
FATHOM_INTERN PetscErrorCode CoarseningRestrict(FathomCoarsening *coarsening, DM fine, Vec x, Vec *restricted);
/* Sets whyNot unless the coarse DM has the label, which may be NULL, with each of the values. */
FATHOM_INTERN PetscErrorCode CoarseningNeedLabel(FathomCoarsening *coarsening, DM coarse, const char name[],
                                                 PetscInt nIds, const PetscInt ids[]);
FATHOM_INTERN PetscErrorCode CoarseningReset(FathomCoarsening *coarsening);

/* Collective. The least-squares solution of T y = x, for an interpolation T. */
FATHOM_INTERN PetscErrorCode RestrictField(Mat T, Vec x, Vec y);
