/* TAORSNCG: reduced-space inexact Newton-CG. */
#pragma once

#include <petsctao.h>
#include <fathom/hints.h>

#define TAORSNCG "rsncg"

/*E
  TaoRSNCGGlobalization - How `TAORSNCG` shortens a step that goes too far

  Values:
+ `TAO_RSNCG_LINE_SEARCH`  - by halving it until the Armijo condition holds
- `TAO_RSNCG_TRUST_REGION` - by solving again within a smaller radius

  Level: intermediate

.seealso: `TaoRSNCGSetGlobalization()`
E*/
typedef enum { TAO_RSNCG_LINE_SEARCH, TAO_RSNCG_TRUST_REGION } TaoRSNCGGlobalization;
FATHOM_EXTERN const char *const TaoRSNCGGlobalizations[];

FATHOM_EXTERN PetscErrorCode TaoRSNCGSetGlobalization(Tao, TaoRSNCGGlobalization);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetGlobalization(Tao, TaoRSNCGGlobalization *);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetGaussNewtonSteps(Tao, PetscInt);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetGaussNewtonSteps(Tao, PetscInt *);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetForcing(Tao, PetscReal, PetscReal);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetForcing(Tao, PetscReal *, PetscReal *);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetAcceptance(Tao, PetscReal, PetscReal, PetscInt);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetAcceptance(Tao, PetscReal *, PetscReal *, PetscInt *);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetObjectiveNoise(Tao, PetscReal);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetObjectiveNoise(Tao, PetscReal *);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetPreconditionerTolerance(Tao, PetscReal);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetPreconditionerTolerance(Tao, PetscReal *);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetRelaxation(Tao, PetscReal);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetRelaxation(Tao, PetscReal *);

/*S
  TaoRSNCGCoarsening - How `TAORSNCG` gets a coarser version of its problem, and the result back from it

  Level: advanced

  Note:
  The two problems should have about the same objective, and gradients of about the same norm. `refine` may also improve
  the preconditioning matrix by the `KSPROCGGetPairs()` of the coarse solver, until `FathomMatForgetCurvature()`.

.seealso: `TaoRSNCGSetCoarsening()`
S*/
typedef struct {
  /* Gives `coarse` its routines, and a solution that stands for that of `tao`; or nothing, if there is no such problem. */
  PetscErrorCode (*setUp)(Tao tao, Tao coarse, void *ctx);
  /* Interpolates the change that the coarse solve has made. */
  PetscErrorCode (*refine)(Tao tao, Tao coarse, Vec change, Vec refined, void *ctx);
} TaoRSNCGCoarsening;

/* Fewer and cheaper products with the Hessian */
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetAccelerated(Tao, PetscBool);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetCoarsening(Tao, const TaoRSNCGCoarsening *, void *);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetCoarseLevels(Tao, PetscInt);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetCoarseLevels(Tao, PetscInt *);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetRecycledPairs(Tao, PetscInt);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetRecycledPairs(Tao, PetscInt *);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetCorrections(Tao, PetscInt);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetCorrections(Tao, PetscInt *);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetGaussNewtonDecrease(Tao, PetscReal);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetGaussNewtonDecrease(Tao, PetscReal *);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetObjectiveFactor(Tao, PetscReal);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetObjectiveFactor(Tao, PetscReal *);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetEvaluationFactor(Tao, PetscReal);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetEvaluationFactor(Tao, PetscReal *);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetEvaluationTolerance(Tao, PetscReal *);

/* For resuming a solve. The radius goes through TaoSetInitialTrustRegionRadius() and TaoGetCurrentTrustRegionRadius(). */
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetFirstStep(Tao, PetscInt);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetFirstStep(Tao, PetscInt *);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetReferenceGradientNorm(Tao, PetscReal);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetReferenceGradientNorm(Tao, PetscReal *);

/* Prints a line per Newton step; a NULL viewer is stdout. It does nothing to a Tao of another type. */
FATHOM_EXTERN PetscErrorCode TaoRSNCGMonitorSet(Tao, PetscViewer);
