/* Takes the steps of a scheme for some columns of states, or goes back to any of those steps. All is collective. */
#pragma once

#include "src/time/steps.h"
#include "src/time/tape.h"

typedef struct _n_FathomMarch FathomMarch;
struct _n_FathomMarch {
  /* Set by the owner, with the rest zero */
  const FathomSteps *steps;
  PetscInt           nColumns;
  PetscBool          steady; /* step 0 is solved for, with the initial state as the guess */
  void              *ctx;
  /* Adds the initial state and, unless w is NULL, its rate to vectors that are zero. */
  PetscErrorCode (*start)(FathomMarch *march, const Vec u[], const Vec w[]);
  /* Finds the stage's U, of which it has a guess. */
  PetscErrorCode (*solve)(FathomMarch *march, PetscInt n, PetscInt goal, PetscBool *converged);

  /* [order][column]: U, and what V and A have beside their shifts times U. Those of orders that no one reads are NULL. */
  Vec         *stage[FATHOM_ORDERS];
  PetscInt     entered; /* the step that they belong to, or -1 */
  FathomTape   tape;
  FathomRecord held[2]; /* the records before and after the step that was last asked for */
};

FATHOM_INTERN PetscErrorCode MarchSetUp(FathomMarch *march, Vec like);
/* Forgets all steps, and may keep so many vectors from now on. It keeps the initial state in any case. */
FATHOM_INTERN PetscErrorCode MarchRewind(FathomMarch *march, PetscInt nVectors);
/* Lends the states at the end of step n, or NULL if a step fails. The caller means to turn back at `goal`. */
FATHOM_INTERN PetscErrorCode MarchSeek(FathomMarch *march, PetscInt n, PetscInt goal, const Vec *u[]);
/* The same for the stage of step n. */
FATHOM_INTERN PetscErrorCode MarchEnter(FathomMarch *march, PetscInt n, PetscInt goal, PetscBool *converged);
FATHOM_INTERN PetscErrorCode MarchReset(FathomMarch *march);
/* The vectors of one column that hold all steps. */
FATHOM_INTERN PetscInt MarchCountVectors(const FathomSteps *steps);
