/* The data of a FathomPDE, and what its two kinds implement: a form and callbacks. */
#pragma once

#include "mat/form/scalars.h"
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

/* The derivatives in the scalars at one point, for each source: [source][scalar]. */
typedef struct {
  Vec         *vectors;
  FathomStamp *stamps; /* [source] */
} FathomScalarColumns;

/* How the named parameters reach the form. */
typedef struct {
  FathomParameter     parameter;      /* or NULL */
  Mat                 P;              /* to the form's parameter; NULL for the identity */
  Vec                 known, m, x, y; /* like the form's parameter: what is added, the result, and work */
  Vec                *units;          /* [scalar]: its place in the whole */
  FathomStamp         stamp;          /* of the whole that the form has */
  FathomScalarColumns C, Wum;
  Vec *Wmm; /* [scalar], over all sources; the block is the sum of the products of these and the units, both ways */
  FathomStamp WmmStamp;
} FathomMapping;

/* With several sources, or an unknown boundary value, a rank's part of the state is [source][dof]. The first then adds the scalars. */
typedef struct {
  PetscInt    nSources, n; /* at least 1; the owned dofs of one */
  PetscBool   stacked, tail;
  Vec         u, p, x, y; /* of one source */
  PetscInt    nColumns;
  Vec        *columns; /* more of those, for bundles */
  FathomStamp held[2]; /* what u and p are copies of */
} FathomStack;

struct _p_FathomPDE {
  PETSCHEADER(FathomPDEOps);
  PetscBool      setUp, linear;
  Vec            stateWork, parameterWork;
  Vec            guess; /* NULL for zero */
  FathomPDEBlock blocks[FATHOM_BLOCK_WMM + 1];

  /* With a form */
  FathomForm    form;
  FathomMapping mapping;
  FathomStack   stack;
  Vec           residual; /* of one source */
  PetscBool     direct;   /* it has chosen a factorization for itself */
  SNES          snes;     /* its KSP does every linear solve, on one hierarchy */
  char         *blockType;
  Mat           transpose; /* of the Jacobian, as a product only */
  Vec           m;         /* of the forward solve under way */
  PetscBool     fromOptions;
  PetscBool     keepKSPType; /* an option chose it */
  PetscBool     replacedCG;  /* for a Jacobian that is not symmetric */
  PetscBool     regular;     /* a Jacobian has passed the test for free constants */

  /* With callbacks */
  FathomPDECallbacks callbacks;
  void              *ctx;
};

/* All that a block depends on at a point. */
static inline FathomStamp PDEStampBlock(FathomPDE pde, FathomBlock block, const FathomPDEPoint *point)
{
  FathomStamp stamp = StampAdd(PDEStamp(pde->mapping.units ? pde->mapping.stamp : 0, pde), point->m);

  if (!pde->linear || block != FATHOM_BLOCK_JACOBIAN) stamp = StampAdd(stamp, point->u);
  return block >= FATHOM_BLOCK_WUU ? StampAdd(stamp, point->p) : stamp;
}

#define PDECheckNoEquation(pde)                                                                                        \
  PetscCheck(!(pde)->setUp && !(pde)->callbacks.solve, PetscObjectComm((PetscObject)(pde)), PETSC_ERR_ARG_WRONGSTATE,  \
             "Cannot change the equation of a FathomPDE that is set up, or that has callbacks")

/* Whether a block, or its transpose, multiplies a parameter. */
static inline PetscBool BlockTakesParameter(FathomBlock block, PetscBool transpose)
{
  return (PetscBool)(block == FATHOM_BLOCK_WMM ||
                     (!transpose && (block == FATHOM_BLOCK_C || block == FATHOM_BLOCK_WUM)));
}

/* form.c: for the selected source, at a point of the form's own vectors */
FATHOM_INTERN PetscErrorCode PDEFormSolve(FathomPDE pde, Vec m, PetscReal rtol, PetscBool warm, Vec u,
                                          PetscBool *converged);
FATHOM_INTERN PetscErrorCode PDEFormSolveLinearized(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose,
                                                    PetscReal rtol, PetscBool warm, Vec b, Vec x, PetscBool *converged);
FATHOM_INTERN PetscErrorCode PDEFormSolveMany(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose,
                                              PetscReal rtol, PetscBool warm, PetscInt n, const Vec b[], const Vec x[],
                                              PetscBool *converged);
FATHOM_INTERN PetscErrorCode PDEFormApplyBlock(FathomPDE pde, const FathomPDEPoint *point, FathomBlock block,
                                               PetscBool transpose, Vec x, Vec y);
/* The first so many columns of vectors from PDECreateColumns(). */
FATHOM_INTERN PetscErrorCode PDEFormSolveColumns(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose,
                                                 PetscReal rtol, PetscBool warm, PetscInt nColumns, Vec b, Vec x,
                                                 PetscBool *converged);

/* mapping.c */
FATHOM_INTERN PetscErrorCode PDESetUpMapping(FathomPDE pde);
FATHOM_INTERN PetscErrorCode PDEResetMapping(FathomPDE pde);
/* Gives the form its scalars, and lends its parameter. */
FATHOM_INTERN PetscErrorCode PDEMap(FathomPDE pde, Vec whole, Vec *m);
/* Adds the derivatives in the form's parameter and scalars to a vector of the whole. */
FATHOM_INTERN PetscErrorCode PDEAddSlope(FathomPDE pde, const FathomSlope *slope, Vec whole);
/* Adds a product with a block of one source. Its states are those of one source, and its parameters the whole. */
FATHOM_INTERN PetscErrorCode PDEAddSourceProduct(FathomPDE pde, const FathomPDEPoint *point, PetscInt source,
                                                 const FathomBlockProduct *product, Vec y);

/* stack.c */
FATHOM_INTERN PetscErrorCode PDESetUpStack(FathomPDE pde);
/* Makes the stack's x and y, unless they are there. */
FATHOM_INTERN PetscErrorCode PDEReserveWork(FathomPDE pde);
FATHOM_INTERN PetscErrorCode PDECreateColumns(FathomPDE pde, PetscInt nColumns, PetscInt extra, Vec *columns);
/* Brings the form to a source at a point, and gives that in the form's own vectors. */
FATHOM_INTERN PetscErrorCode PDEEnter(FathomPDE pde, const FathomPDEPoint *point, PetscInt source, FathomPDEPoint *own);

/* observe.c */
/* Multiplies the constrained dofs of a source, or with -1 those that a scalar moves. */
FATHOM_INTERN PetscErrorCode PDEApplyFixed(FathomPDE pde, Mat fixed, PetscInt source, PetscInt scalar, Vec values);
