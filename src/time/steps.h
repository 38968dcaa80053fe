/*
  The steps of a run in time, and the schemes that take them. Every scheme has one implicit stage: a step finds the state U
  that solves F(t, U, V, A) = 0, where the rate V and the acceleration A are linear in U and in the history (u, w). So is
  the next history. u is the state at the end of a step, and w the one before it (BDF2) or its rate (alpha2).
*/
#pragma once

#include <petscviewer.h>
#include "src/sys/sys.h"

#define FATHOM_MAX_STEPS 10000000

/* The state, its rate and its acceleration. */
#define FATHOM_ORDERS 3
/* The ends of steps from which known functions of time are differenced. */
#define FATHOM_WINDOW 4

typedef enum {
  FATHOM_SCHEME_DEFAULT,
  FATHOM_SCHEME_BEULER,
  FATHOM_SCHEME_THETA,
  FATHOM_SCHEME_BDF2,
  FATHOM_SCHEME_ALPHA2
} FathomScheme;
FATHOM_INTERN const char *const SchemeNames[];

/* It starts as zero. Step 0 makes the initial state, and step n ends at times[n]. */
typedef struct {
  FathomScheme   scheme;
  PetscReal      theta;
  PetscInt       nRates; /* that the equation reads */
  PetscInt       n;
  PetscReal     *times, *sizes; /* [n + 1]; steps that differ by rounding alone have one size, and so one operator */
  unsigned char *restarts;      /* [n + 1]: BDF2 takes this step by backward Euler */
} FathomSteps;

/* Where an equation is evaluated. All zero, it is steady at the time 0. */
typedef struct {
  PetscInt  step;
  PetscReal time;
  PetscReal shifts[FATHOM_ORDERS - 1]; /* the derivatives of V and A in U */
  /* U, V and A of a known function are these combinations of its values at some times; with none, U is that at `time`. */
  int       nTimes;
  PetscReal times[FATHOM_WINDOW], weights[FATHOM_ORDERS][FATHOM_WINDOW];
} FathomInstant;

/* The coefficients of one step. */
typedef struct {
  FathomInstant instant;
  PetscReal     past[FATHOM_ORDERS][2]; /* on (u, w): a guess of U, and what V and A have beside their shifts */
  PetscReal     next[2][3];             /* on (U, u, w): the next history */
} FathomStage;

/* The times include the start. */
FATHOM_INTERN PetscErrorCode StepsSetTimes(MPI_Comm comm, FathomSteps *steps, PetscInt n, const PetscReal times[]);
FATHOM_INTERN PetscErrorCode StepsSetScheme(MPI_Comm comm, FathomSteps *steps, const char type[], PetscReal theta);
/* Reads TS's options, as part of those of an object. */
FATHOM_INTERN PetscErrorCode StepsSetFromOptions(PetscObject object, FathomSteps *steps);
/* Chooses the scheme unless one is set, and refuses one that does not suit the equation. */
FATHOM_INTERN PetscErrorCode StepsSetUp(MPI_Comm comm, FathomSteps *steps, PetscInt nRates);
FATHOM_INTERN PetscErrorCode StepsCopy(const FathomSteps *from, FathomSteps *to);
FATHOM_INTERN PetscErrorCode StepsReset(FathomSteps *steps);
FATHOM_INTERN PetscErrorCode StepsView(const FathomSteps *steps, PetscViewer viewer);
/* Keeps BDF2 from differencing across a time at which a load jumps, where it would overshoot. */
FATHOM_INTERN void StepsRestartAt(FathomSteps *steps, PetscReal time);

FATHOM_INTERN FathomStage StepsGetStage(const FathomSteps *steps, PetscInt n);
/* From the start to the end, and as much further as rounding may take a time. */
FATHOM_INTERN void StepsGetSpan(const FathomSteps *steps, PetscReal span[2]);
/* Whether a time is in that span. */
FATHOM_INTERN PetscBool StepsCover(const FathomSteps *steps, PetscReal time);
/* The step n >= 1 that holds a time, and the weight of its end against that of its start. */
FATHOM_INTERN PetscInt StepsLocate(const FathomSteps *steps, PetscReal time, PetscReal *weight);
/* The same between the times of the stages n - 1 and n. After the last, the weight exceeds 1. */
FATHOM_INTERN PetscInt StepsLocateStages(const FathomSteps *steps, PetscReal time, PetscReal *weight);

/* The vectors in a history. */
static inline int StepsCountHistory(const FathomSteps *steps)
{
  return steps->scheme >= FATHOM_SCHEME_BDF2 ? 2 : 1;
}
