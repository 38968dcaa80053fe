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

FATHOM_EXTERN PetscErrorCode TaoRSNCGSetGlobalization(Tao tao, TaoRSNCGGlobalization globalization);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetGlobalization(Tao tao, TaoRSNCGGlobalization *globalization);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetGaussNewtonSteps(Tao tao, PetscInt steps);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetGaussNewtonSteps(Tao tao, PetscInt *steps);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetForcing(Tao tao, PetscReal maximum, PetscReal floorFactor);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetForcing(Tao tao, PetscReal *maximum, PetscReal *floorFactor);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetAcceptance(Tao tao, PetscReal armijo, PetscReal ratio, PetscInt maxTrials);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetAcceptance(Tao tao, PetscReal *armijo, PetscReal *ratio, PetscInt *maxTrials);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetObjectiveNoise(Tao tao, PetscReal noise);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetObjectiveNoise(Tao tao, PetscReal *noise);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetPreconditionerTolerance(Tao tao, PetscReal rtol);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetPreconditionerTolerance(Tao tao, PetscReal *rtol);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetRelaxation(Tao tao, PetscReal factor);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetRelaxation(Tao tao, PetscReal *factor);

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
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetAccelerated(Tao tao, PetscBool on);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetCoarsening(Tao tao, const TaoRSNCGCoarsening *coarsening, void *ctx);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetCoarseLevels(Tao tao, PetscInt levels);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetCoarseLevels(Tao tao, PetscInt *levels);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetRecycledPairs(Tao tao, PetscInt pairs);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetRecycledPairs(Tao tao, PetscInt *pairs);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetCorrections(Tao tao, PetscInt steps);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetCorrections(Tao tao, PetscInt *steps);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetGaussNewtonDecrease(Tao tao, PetscReal share);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetGaussNewtonDecrease(Tao tao, PetscReal *share);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetObjectiveFactor(Tao tao, PetscReal factor);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetObjectiveFactor(Tao tao, PetscReal *factor);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetEvaluationFactor(Tao tao, PetscReal factor);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetEvaluationFactor(Tao tao, PetscReal *factor);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetEvaluationTolerance(Tao tao, PetscReal *rtol);

/* For resuming a solve. The radius goes through TaoSetInitialTrustRegionRadius() and TaoGetCurrentTrustRegionRadius(). */
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetFirstStep(Tao tao, PetscInt step);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetFirstStep(Tao tao, PetscInt *step);
FATHOM_EXTERN PetscErrorCode TaoRSNCGSetReferenceGradientNorm(Tao tao, PetscReal norm);
FATHOM_EXTERN PetscErrorCode TaoRSNCGGetReferenceGradientNorm(Tao tao, PetscReal *norm);

/* Prints a line per Newton step; a NULL viewer is stdout. It does nothing to a Tao of another type. */
FATHOM_EXTERN PetscErrorCode TaoRSNCGMonitorSet(Tao tao, PetscViewer viewer);
