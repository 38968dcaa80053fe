/*
  The records of a run in time, in any order and in bounded memory. Those that are not kept are computed again from
  checkpoints, which are placed so that going backwards takes the fewest steps (Griewank and Walther, ACM TOMS 26, 2000).
*/
#pragma once

#include <petscvec.h>
#include "src/sys/sys.h"

/* The history at the end of a step. Records share the vectors that they have in common. */
typedef struct _n_FathomRecord {
  PetscInt step, references;
  Vec      vecs[]; /* each may be NULL for zero */
} * FathomRecord;

/* Fills a record, which has no vectors yet, from the one before, which is NULL at step 0. */
typedef PetscErrorCode FathomAdvanceFn(void *ctx, FathomRecord before, FathomRecord after, PetscInt goal,
                                       PetscBool *converged);

typedef struct {
  /* Set by the owner, with the rest zero */
  FathomAdvanceFn *advance;
  void            *ctx;
  Vec              like;
  PetscInt         width; /* the vectors of a record */

  PetscInt      capacity, nKept, nSpare, room;
  PetscBool     complete; /* there is room for every record */
  FathomRecord *kept, latest;
  Vec          *spare; /* vectors that no record holds, with room for so many */
} FathomTape;

/* All are collective. This forgets the records, and has room for so many of those up to the last step from now on. */
FATHOM_INTERN PetscErrorCode TapeRewind(FathomTape *tape, PetscInt capacity, PetscInt last);
/* Gives a reference to the record of step n, or NULL if a step fails. The caller means to turn back at `goal`. */
FATHOM_INTERN PetscErrorCode TapeSeek(FathomTape *tape, PetscInt n, PetscInt goal, FathomRecord *record);
FATHOM_INTERN PetscErrorCode TapeRelease(FathomTape *tape, FathomRecord *record);
/* A vector for a record, with any values. */
FATHOM_INTERN PetscErrorCode TapeTakeVec(FathomTape *tape, Vec *v);
FATHOM_INTERN PetscErrorCode TapeReset(FathomTape *tape);
