/* FathomPDE: the forward problem of an inversion, with the solves and products of its linearization. */
#pragma once

#include <petscsnes.h>
#include <fathom/form.h>
#include <fathom/parameter.h>

/*S
  FathomPDE - Solves r(u, m) = 0 for the state u, and the equations that are linearized about a solution

  Level: beginner

.seealso: `FathomPDECreate()`, `FathomForm`, `FathomModel`
S*/
typedef struct _p_FathomPDE *FathomPDE;

/*S
  FathomPDEPoint - A point of linearization: global vectors of the state, the parameter and the adjoint

  Level: advanced

  Note:
  Only the second derivatives need the adjoint. A `FathomPDE` linearizes when it first meets a point, or finds that its
  vectors have changed.

.seealso: `FathomPDESolveLinearized()`, `FathomPDEApplyBlock()`
S*/
typedef struct {
  Vec u, m, p;
} FathomPDEPoint;

/*S
  FathomPDECallbacks - A PDE r(u, m) = 0 in a discretization of the caller's own

  Level: intermediate

  Notes:
  A is the derivative of r in u, and C that in m. W_uu, W_um and W_mm are the second derivatives of p . r.

  All are collective. `*converged` is true on entry. A solve has failed if one rank clears it, or returns an entry that is
  not finite.

  `linearize` comes before `solveLinearized` whenever A may have changed. For a `linear` PDE it comes before `solve` too,
  once for each parameter, so that all solves can share one matrix and one preconditioner.

.seealso: `FathomPDESetCallbacks()`, `FathomPDEPoint`, `FathomBlock`
S*/
typedef struct {
  /* Finds the state; u holds a first guess. */
  PetscErrorCode (*solve)(Vec m, Vec u, PetscBool *converged, void *ctx);
  /* Optional. Prepares the solves with A at this state and parameter. */
  PetscErrorCode (*linearize)(Vec m, Vec u, void *ctx);
  /* Solves A x = b, or with the transpose. A relative residual of rtol will do; 0 asks for full accuracy. */
  PetscErrorCode (*solveLinearized)(const FathomPDEPoint *at, PetscBool transpose, PetscReal rtol, Vec b, Vec x,
                                    PetscBool *converged, void *ctx);
  /* y = C x, or with the transpose; y is zero on entry. */
  PetscErrorCode (*applyC)(const FathomPDEPoint *at, PetscBool transpose, Vec x, Vec y, void *ctx);
  /* The same for W_uu, W_um and W_mm; only W_um is transposed. If NULL, every Hessian is the Gauss-Newton one. */
  PetscErrorCode (*applyW)(const FathomPDEPoint *at, FathomBlock block, PetscBool transpose, Vec x, Vec y, void *ctx);
  PetscCtxDestroyFn *destroy; /* optional */
  PetscBool          linear;  /* r is affine in u, so W_uu is never asked for */
} FathomPDECallbacks;

FATHOM_EXTERN PetscErrorCode FathomPDECreate(MPI_Comm comm, FathomPDE *pde);
FATHOM_EXTERN PetscErrorCode FathomPDESetForm(FathomPDE pde, FathomForm form);
FATHOM_EXTERN PetscErrorCode FathomPDEGetForm(FathomPDE pde, FathomForm *form);
FATHOM_EXTERN PetscErrorCode FathomPDESetCallbacks(FathomPDE pde, Vec u, Vec m, const FathomPDECallbacks *callbacks,
                                                   void *ctx);
FATHOM_EXTERN PetscErrorCode FathomPDESetParameter(FathomPDE pde, FathomParameter parameter);
FATHOM_EXTERN PetscErrorCode FathomPDEMarkChanged(FathomPDE pde);
FATHOM_EXTERN PetscErrorCode FathomPDESetInitialGuess(FathomPDE pde, Vec guess);
FATHOM_EXTERN PetscErrorCode FathomPDEGetInitialGuess(FathomPDE pde, Vec *guess);
FATHOM_EXTERN PetscErrorCode FathomPDEGetJacobian(FathomPDE pde, Mat *A);
FATHOM_EXTERN PetscErrorCode FathomPDESetBlockMatType(FathomPDE pde, MatType type);
FATHOM_EXTERN PetscErrorCode FathomPDEGetSNES(FathomPDE pde, SNES *snes);
FATHOM_EXTERN PetscErrorCode FathomPDESetOptionsPrefix(FathomPDE pde, const char prefix[]);
FATHOM_EXTERN PetscErrorCode FathomPDESetFromOptions(FathomPDE pde);
FATHOM_EXTERN PetscErrorCode FathomPDESetUp(FathomPDE pde);
FATHOM_EXTERN PetscErrorCode FathomPDEView(FathomPDE pde, PetscViewer viewer);
FATHOM_EXTERN PetscErrorCode FathomPDEDestroy(FathomPDE *pde);

FATHOM_EXTERN PetscErrorCode FathomPDECreateVecs(FathomPDE pde, Vec *u, Vec *m);
FATHOM_EXTERN PetscErrorCode FathomPDESolve(FathomPDE pde, Vec m, Vec u, PetscBool *converged);
FATHOM_EXTERN PetscErrorCode FathomPDEGetSourceState(FathomPDE pde, Vec m, Vec u, PetscInt source, Vec state);
FATHOM_EXTERN PetscErrorCode FathomPDESolveLinearized(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose,
                                                      PetscReal rtol, Vec b, Vec x, PetscBool *converged);
FATHOM_EXTERN PetscErrorCode FathomPDEApplyBlock(FathomPDE pde, const FathomPDEPoint *point, FathomBlock block,
                                                 PetscBool transpose, PetscReal alpha, Vec x, Vec y);

/* For a form that is transient */
FATHOM_EXTERN PetscErrorCode FathomPDESetInitialState(FathomPDE pde, Vec u, Vec rate);
FATHOM_EXTERN PetscErrorCode FathomPDESetInitialSteady(FathomPDE pde, PetscBool steady);
FATHOM_EXTERN PetscErrorCode FathomPDEBindInitialState(FathomPDE pde, const char *const state[],
                                                       const char *const rate[]);
FATHOM_EXTERN PetscErrorCode FathomPDESetTrajectoryMemory(FathomPDE pde, PetscInt states, PetscReal MiB);
FATHOM_EXTERN PetscErrorCode FathomPDESolveUntil(FathomPDE pde, Vec m, PetscReal time, Vec u, PetscBool *converged);
