/* The sweeps through time of a FathomPDE whose form is transient, and which is set up. All are collective. */
#pragma once

#include "mat/form/scalars.h"
#include "src/inverse/pde/pde.h"
#include "src/time/march.h"

/*
  Makes the trajectory that of m, with solves to rtol. It takes no step yet, and keeps those that it has for m unless it is
  to be `fresh`. All that follows is at that parameter.
*/
FATHOM_INTERN PetscErrorCode PDEFollow(FathomPDE pde, Vec m, PetscReal rtol, PetscBool fresh);
/* Not collective. Has the first sweep, and any that is slow, say how far it has come. */
FATHOM_INTERN void PDESetReports(FathomPDE pde, PetscBool reports);
/* Loosens the tolerance of a gradient's sweep back to what the errors of the states leave of any use. */
FATHOM_INTERN PetscErrorCode PDELoosenAdjoint(FathomPDE pde, PetscReal *rtol);
/* Whether the recorded values have second derivatives in the parameter at all. */
FATHOM_INTERN PetscBool PDEIsCurved(FathomPDE pde);
/* Says for how many of n columns of increments the budget has room beside the states, and how many vectors those may keep. */
FATHOM_INTERN PetscErrorCode PDEShareRoom(FathomPDE pde, PetscInt *n, PetscInt *nVectors);

/* A recorder reads the values of rows at any times out of the states at the ends of the steps. */
typedef struct _n_FathomRecorder *FathomRecorder;

/* Several, as one. An array of their values has those of all, on every rank. It starts as zero. */
typedef struct {
  PetscInt        n, nRows, last; /* the last step that one reads */
  FathomRecorder *list;
} FathomRecorders;

/* Borrows that of a matrix from PDECreateObserver(), and refuses any other matrix. */
FATHOM_INTERN PetscErrorCode RecordersAdd(FathomRecorders *recorders, FathomPDE pde, Mat B);
FATHOM_INTERN PetscErrorCode RecordersReset(FathomRecorders *recorders);
/* The values of a march, [column][row]. */
FATHOM_INTERN PetscErrorCode RecordersFollow(const FathomRecorders *recorders, FathomMarch *march, PetscReal values[],
                                             PetscBool *converged);
/* The transpose of that: adds to u what the loads on the values put on the states at the end of a step. */
FATHOM_INTERN PetscErrorCode RecordersSpread(const FathomRecorders *recorders, PetscInt step, PetscInt nColumns,
                                             const PetscReal loads[], const Vec u[]);
/* The values of the trajectory, without their offsets. */
FATHOM_INTERN PetscErrorCode PDERecord(FathomPDE pde, const FathomRecorders *recorders, PetscReal values[],
                                       PetscBool *converged);
/* The same at m for one matrix from PDECreateObserver(), with the offsets. A failure makes the values infinite. */
FATHOM_INTERN PetscErrorCode PDEObserveInTime(FathomPDE pde, Vec m, Mat B, Vec offsets, Vec values,
                                              PetscBool *converged);

/* The changes of the trajectory along some directions in the parameter. */
typedef struct {
  FathomMarch march;
  FathomPDE   pde;
  const Vec  *x;
  Vec        *rhs;
  PetscReal   rtol;
  PetscInt    reached;
} FathomIncrements;

/* They keep up to nVectors of their history, for a way back. */
FATHOM_INTERN PetscErrorCode IncrementsBegin(FathomPDE pde, PetscInt n, const Vec x[], PetscReal rtol,
                                             PetscInt nVectors, FathomIncrements *increments);
FATHOM_INTERN PetscErrorCode IncrementsEnd(FathomIncrements *increments);

/* Adds to y[column] the gradient of the sum of the recorded values times loads[column][row]. */
FATHOM_INTERN PetscErrorCode PDESweepBack(FathomPDE pde, const FathomRecorders *recorders, PetscReal rtol, PetscInt n,
                                          const PetscReal loads[], const Vec y[], PetscBool *converged);
/* The same for each column of the increments, plus the change along it of the gradient for the `fixed` loads. */
FATHOM_INTERN PetscErrorCode IncrementsSweepBack(FathomIncrements *increments, const FathomRecorders *recorders,
                                                 const PetscReal fixed[], const PetscReal loads[], const Vec y[],
                                                 PetscBool *converged);
/* PDEComputeTested() at a time, between the stages around it. */
FATHOM_INTERN PetscErrorCode PDEComputeTestedAt(FathomPDE pde, PetscReal time, PetscInt source, PetscInt n,
                                                const FathomTested tested[], PetscReal *value, Vec gradient,
                                                PetscBool *converged);
/* The columns that a sweep should take at once, given so many MiB on each rank for its work. */
FATHOM_INTERN PetscErrorCode PDECountColumns(FathomPDE pde, PetscReal MiB, PetscInt *n);
