/* The state of a TAORSNCG. */
#pragma once

#include <fathom/hints.h>
#include <fathom/rocg.h>
#include <fathom/rsncg.h>
#include <petsc/private/taoimpl.h>
#include "src/sys/sys.h"

/* The parameters that the solve of a coarser problem shares. */
typedef struct {
  TaoRSNCGGlobalization globalization;
  PetscInt              gaussNewtonSteps; /* or PETSC_DETERMINE */
  PetscInt              maxTrials, coarseLevels, pairs, corrections;
  PetscReal             forcingMax, forcingFloor, armijo, ratio, noise;
  PetscReal             preconditionerTolerance, relaxation, evaluationFactor, objectiveFactor, gaussNewtonDecrease;
} TaoRSNCGMethod;

typedef struct {
  TaoRSNCGMethod     method;
  PetscInt           firstStep;
  PetscReal          referenceNorm;
  TaoRSNCGCoarsening coarsening;
  void              *coarseningCtx;
  PetscViewer        monitor;
  PetscBool          fromOptions;
  PCType             defaultPC; /* the type that this solver gave the PC, if it did */

  Vec       trial, trialGradient;
  PetscReal firstNorm; /* of the gradient */
  PetscReal evaluationTolerance;
  PetscReal pointTolerance; /* that of the evaluation at the start of the step, which is no tighter */
  PetscInt  nShortened, nSlow;
  PetscReal lastDecrease;
  PetscInt  valleyEnd; /* the last step that is taken to begin in a narrow valley */
  PetscBool bounded;   /* some bound is finite */
  PetscBool continued; /* the solve started where that of a coarser problem ended */

  /* Of the last step */
  PetscReal forcing, firstResidual, length;
  PetscReal mostResidual; /* that its linear solve may leave, or 0 */
  PetscBool gaussNewton, steepest, coarse;
  PetscBool delegated; /* the preconditioning matrix has solved for it, and not the KSP */
  PetscBool shortened; /* its first trial was rejected */
  PetscBool corrected; /* it ends at a trial that further steps have brought down */
} Tao_RSNCG;

FATHOM_INTERN PetscLogEvent TaoRSNCG_Direction, TaoRSNCG_Trial, TaoRSNCG_Coarse;

FATHOM_INTERN PetscErrorCode TaoCreate_RSNCG(Tao tao);
FATHOM_INTERN PetscErrorCode TaoSolve_RSNCG(Tao tao);
/* Gives NULL for a Tao of another type, which setters leave alone; with `required`, that is an error. */
FATHOM_INTERN PetscErrorCode TaoRSNCGGet_Internal(Tao tao, PetscBool required, Tao_RSNCG **rs);
/* Sets a parameter that lies in [0, 1), unless the value is PETSC_CURRENT. */
FATHOM_INTERN PetscErrorCode TaoRSNCGSetFraction_Internal(Tao tao, const char name[], PetscReal value,
                                                          PetscReal *parameter);
/* If there is a coarser problem and its solve moves, minus that move is tao->stepdirection. */
FATHOM_INTERN PetscErrorCode TaoRSNCGSolveCoarse_Internal(Tao tao, PetscBool *solved);
/* Computes the Hessian at the solution and gives it to the KSP. */
FATHOM_INTERN PetscErrorCode TaoRSNCGLinearize_Internal(Tao tao);
/* Solves H d = g to the forcing term, within the radius unless that is 0. d is tao->stepdirection, and the step is -d. */
FATHOM_INTERN PetscErrorCode TaoRSNCGComputeDirection_Internal(Tao tao, PetscReal radius);
/* Forgets the curvature of earlier steps and of coarser problems. */
FATHOM_INTERN PetscErrorCode TaoRSNCGForget_Internal(Tao tao);
/* Does so if the last step, which lowered the objective by this share of what is left, shows it to be out of date. */
FATHOM_INTERN PetscErrorCode TaoRSNCGReviewCurvature_Internal(Tao tao, PetscReal decrease);

/* One solve with the KSP, from zero, whose iterations are counted. */
FATHOM_INTERN PetscErrorCode TaoRSNCGSolveLinear_Internal(Tao tao, Vec b, Vec x);

/* Checks the bounds, and moves the solution within them. */
FATHOM_INTERN PetscErrorCode TaoRSNCGSetUpBounds_Internal(Tao tao);
FATHOM_INTERN PetscErrorCode TaoRSNCGProject_Internal(Tao tao, Vec x);
/* The direction within the bounds, from a KSP that is ready for one without. */
FATHOM_INTERN PetscErrorCode TaoRSNCGSolveBounded_Internal(Tao tao);
/* The tolerance of evaluations that must resolve a gradient of this share of the first, or that which ends the solve. */
FATHOM_INTERN PetscReal TaoRSNCGChooseEvaluationTolerance_Internal(Tao tao, PetscReal share);
