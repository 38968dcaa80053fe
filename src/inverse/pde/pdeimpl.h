/* The data of a FathomPDE, and what its two kinds implement: a form and callbacks. */
#pragma once

#include "src/inverse/pde/pde.h"

FATHOM_INTERN PetscClassId FATHOM_PDE_CLASSID;

typedef struct {
  PetscErrorCode (*setup)(FathomPDE); /* creates the work vectors, and says whether the PDE is linear */
  /* Either solve may ignore its tolerance, and start from zero where the problem is linear. */
  PetscErrorCode (*solve)(FathomPDE, Vec m, PetscReal rtol, PetscBool warm, Vec u, PetscBool *converged);
  PetscErrorCode (*solvelinearized)(FathomPDE, const FathomPDEPoint *, PetscBool transpose, PetscReal rtol,
                                    PetscBool warm, Vec b, Vec x, PetscBool *converged);
  PetscErrorCode (*applyblock)(FathomPDE, const FathomPDEPoint *, FathomBlock, PetscBool transpose, Vec x, Vec y);
  /* Optional, and may leave `done` false */
  PetscErrorCode (*addproducts)(FathomPDE, const FathomPDEPoint *, PetscInt n, const FathomBlockProduct[], Vec y,
                                PetscBool *done);
  PetscErrorCode (*view)(FathomPDE, PetscViewer);
} FathomPDEOps;

typedef struct {
  Mat         matrix; /* NULL with callbacks */
  FathomStamp stamp;
} FathomPDEBlock;

struct _p_FathomPDE {
  PETSCHEADER(FathomPDEOps);
  PetscBool      setUp, linear;
  Vec            stateWork, parameterWork;
  Vec            guess; /* NULL for zero */
  FathomPDEBlock blocks[FATHOM_BLOCK_WMM + 1];

  /* With a form */
  FathomForm form;
  SNES       snes; /* its KSP does every linear solve, on one hierarchy */
  char      *blockType;
  Mat        transpose; /* of the Jacobian, as a product only */
  Vec        m;         /* of the forward solve under way */
  PetscBool  fromOptions;
  PetscBool  keepKSPType; /* an option chose it */
  PetscBool  replacedCG;  /* for a Jacobian that is not symmetric */
  PetscBool  regular;     /* a Jacobian has passed the test for free constants */

  /* With callbacks */
  FathomPDECallbacks callbacks;
  void              *ctx;
};

/* All that a block depends on at a point. */
static inline FathomStamp PDEStampBlock(FathomPDE pde, FathomBlock block, const FathomPDEPoint *point)
{
  FathomStamp stamp = StampAdd(PDEStamp(0, pde), point->m);

  if (!pde->linear || block != FATHOM_BLOCK_JACOBIAN) stamp = StampAdd(stamp, point->u);
  return block >= FATHOM_BLOCK_WUU ? StampAdd(stamp, point->p) : stamp;
}

#define PDECheckNoEquation(pde)                                                                                        \
  PetscCheck(!(pde)->setUp && !(pde)->callbacks.solve, PetscObjectComm((PetscObject)(pde)), PETSC_ERR_ARG_WRONGSTATE,  \
             "Cannot change the equation of a FathomPDE that is set up, or that has callbacks")
