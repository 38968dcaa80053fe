/* FathomPDE: the forward problem of an inversion, with the solves and products of its linearization. */
#pragma once

#include <petscsnes.h>
#include <fathom/form.h>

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

FATHOM_EXTERN PetscErrorCode FathomPDECreate(MPI_Comm, FathomPDE *);
FATHOM_EXTERN PetscErrorCode FathomPDESetForm(FathomPDE, FathomForm);
FATHOM_EXTERN PetscErrorCode FathomPDEGetForm(FathomPDE, FathomForm *);
FATHOM_EXTERN PetscErrorCode FathomPDESetBlockMatType(FathomPDE, MatType);
FATHOM_EXTERN PetscErrorCode FathomPDEGetBlockMatType(FathomPDE, MatType *);
FATHOM_EXTERN PetscErrorCode FathomPDEGetSNES(FathomPDE, SNES *);
FATHOM_EXTERN PetscErrorCode FathomPDESetOptionsPrefix(FathomPDE, const char[]);
FATHOM_EXTERN PetscErrorCode FathomPDESetFromOptions(FathomPDE);
FATHOM_EXTERN PetscErrorCode FathomPDESetUp(FathomPDE);
FATHOM_EXTERN PetscErrorCode FathomPDEView(FathomPDE, PetscViewer);
FATHOM_EXTERN PetscErrorCode FathomPDEDestroy(FathomPDE *);

FATHOM_EXTERN PetscErrorCode FathomPDECreateVecs(FathomPDE, Vec *, Vec *);
FATHOM_EXTERN PetscErrorCode FathomPDESolve(FathomPDE, Vec, Vec, PetscBool *);
FATHOM_EXTERN PetscErrorCode FathomPDESolveLinearized(FathomPDE, const FathomPDEPoint *, PetscBool, PetscReal, Vec, Vec,
                                                      PetscBool *);
FATHOM_EXTERN PetscErrorCode FathomPDEApplyBlock(FathomPDE, const FathomPDEPoint *, FathomBlock, PetscBool, PetscReal,
                                                 Vec, Vec);
