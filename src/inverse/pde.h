/* The data of a FathomPDE. */
#pragma once

#include "src/inverse/inverse.h"

FATHOM_INTERN PetscClassId FATHOM_PDE_CLASSID;

/* A block, and the identities and states of what it was computed from: the form, u, m and p. */
typedef struct {
  Mat              matrix;
  PetscObjectId    ids[4];
  PetscObjectState states[4];
  PetscBool        current;
} FathomPDEBlock;

struct _p_FathomPDE {
  PETSCHEADER(int);
  FathomForm     form;
  SNES           snes; /* its KSP does every linear solve, on one hierarchy */
  char          *blockType;
  PetscBool      linear, fromOptions;
  PetscBool      keepKSPType; /* an option chose it, or it has been changed for a nonsymmetric Jacobian */
  Vec            residual;    /* NULL before the set-up */
  Vec            m;           /* of the forward solve under way */
  FathomPDEBlock blocks[FATHOM_BLOCK_WMM + 1];
};

FATHOM_INTERN PetscErrorCode FathomPDECreateBlock_Private(FathomPDE pde, FathomBlock block);

/* The callbacks of the SNES. */
FATHOM_INTERN SNESFunctionFn FathomPDEResidual_Private;
FATHOM_INTERN SNESJacobianFn FathomPDEJacobian_Private;
