/* The state of a TAORSNCG. */
#pragma once

#include <fathom/rocg.h>
#include <fathom/rsncg.h>
#include <petsc/private/taoimpl.h>
#include "src/sys/sys.h"

typedef struct {
  TaoRSNCGGlobalization globalization;
  PetscInt              gaussNewtonSteps; /* or PETSC_DETERMINE */
  PetscInt              maxTrials, firstStep;
  PetscReal             forcingMax, forcingFloor, armijo, ratio, noise;
  PetscReal             preconditionerTolerance, relaxation, referenceNorm;
  PetscViewer           monitor;
  PetscBool             fromOptions;
  PCType                defaultPC; /* the type that this solver gave the PC, if it did */

  Vec       trial, trialGradient;
  PetscReal firstNorm; /* of the gradient */

  /* Of the last step */
  PetscReal forcing, firstResidual, length;
  PetscBool gaussNewton, steepest;
} Tao_RSNCG;

FATHOM_INTERN PetscLogEvent TaoRSNCG_Direction, TaoRSNCG_Trial;

FATHOM_INTERN PetscErrorCode TaoCreate_RSNCG(Tao tao);
FATHOM_INTERN PetscErrorCode TaoSolve_RSNCG(Tao tao);
/* Gives NULL for a Tao of another type, which setters leave alone; with `required`, that is an error. */
FATHOM_INTERN PetscErrorCode TaoRSNCGGet_Internal(Tao tao, PetscBool required, Tao_RSNCG **rs);
/* Computes the Hessian at the solution and gives it to the KSP. */
FATHOM_INTERN PetscErrorCode TaoRSNCGLinearize_Internal(Tao tao);
/* Solves H d = g to the forcing term, within the radius unless that is 0. d is tao->stepdirection, and the step is -d. */
FATHOM_INTERN PetscErrorCode TaoRSNCGComputeDirection_Internal(Tao tao, PetscReal radius);
