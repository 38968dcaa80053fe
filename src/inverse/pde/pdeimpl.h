/* The data of a FathomPDE, and what its two kinds implement: a form and callbacks. */
#pragma once

#include "mat/form/scalars.h"
#include "src/inverse/pde/pde.h"
#include "src/linalg/operator.h"
#include "src/sys/memory.h"
#include "src/time/march.h"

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
  PetscBool   rounded; /* it has products in single precision alone */
  PetscReal   bytes;   /* that it may take on this rank, if it is that of one source */
} FathomPDEBlock;

/* The derivatives of the residual in the rates follow the usual blocks. */
enum { FATHOM_NUM_BLOCKS = FATHOM_BLOCK_WMM + FATHOM_ORDERS };

/* The derivatives in the scalars at one point, for each source: [source][scalar]. */
typedef struct {
  Vec         *vectors;
  FathomStamp *stamps; /* [source] */
} FathomScalarColumns;

/* How the named parameters reach the form. */
typedef struct {
  FathomParameter     parameter;      /* or NULL */
  Mat                 P;              /* to the form's parameter; NULL for the identity */
  PetscBool           alike;          /* its components are known to have the same units */
  FathomOperator      back;           /* its transpose in single precision, once bundles have needed it */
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
  Vec        *columns;                 /* more of those, for bundles */
  Vec         past[FATHOM_ORDERS - 1]; /* of one source too */
  FathomStamp held[FATHOM_ORDERS + 1]; /* what u, p and those are copies of */

  FathomPDEBlock (*blocks)[FATHOM_NUM_BLOCKS]; /* [source]; NULL with one, and in time */
  PetscReal kept, allowed;                     /* the bytes of those */
} FathomStack;

/* The initial state, and then its rate. Each is what is given plus P times the parameter plus what is known of that. */
typedef struct {
  PetscBool steady;
  Vec       given[2], known[2]; /* of one source; each may be NULL, as may P */
  Mat       P[2];
  char    **names[2]; /* [component], and a NULL */
} FathomInitial;

/* The states of a transient form at one parameter. Each step is a steady problem to the rest of the PDE. */
typedef struct {
  FathomInitial initial;
  PetscInt      states; /* that may be kept, or 0 */
  PetscReal     MiB;    /* the same, on each rank */
  PetscBool     configured, monitor, reports, reported;

  PetscBool      parametric; /* the parameter enters the steps */
  FathomMarch    march;
  PetscInt       room, reached; /* the vectors that the march may keep; the last step that it has taken */
  Vec            m;
  FathomStamp    stamp;
  PetscReal      rtol;
  PetscBool      varies; /* the operator of a linear form does, with time */
  FathomInstant  instant;
  PetscLogDouble quietSince;
} FathomTrajectory;

struct _p_FathomPDE {
  PETSCHEADER(FathomPDEOps);
  PetscBool      setUp, linear;
  Vec            stateWork, parameterWork;
  Vec            guess; /* NULL for zero */
  FathomPDEBlock blocks[FATHOM_NUM_BLOCKS];

  /* With a form */
  FathomForm        form;
  FathomMapping     mapping;
  FathomStack       stack;
  FathomTrajectory *time;     /* NULL unless the form is transient */
  Vec               residual; /* of one source */
  Vec               zero;     /* like that; or NULL */
  PetscBool         direct;   /* it has chosen a factorization for itself */
  SNES              snes;     /* its KSP does every linear solve, on one hierarchy */
  PetscBool         lent;     /* a caller on this rank has asked for that */
  char             *blockType;
  FathomScratch     bundles;   /* for products with the blocks */
  Mat               transpose; /* of the Jacobian, as a product only */
  Vec               m;         /* of the forward solve under way */
  PetscBool         fromOptions;
  PetscBool         keepKSPType; /* an option chose it */
  PetscBool         replacedCG;  /* for a Jacobian that is not symmetric */
  PetscBool         regular;     /* a Jacobian has passed the test for free constants */

  /* With callbacks */
  FathomPDECallbacks callbacks;
  void              *ctx;
};

/* Adds what a block depends on through the step of a transient form. */
FATHOM_INTERN FathomStamp PDEStampStep(FathomStamp stamp, FathomPDE pde, FathomBlock block);

/* The copy of one source's state or adjoint stands for what it was copied from. */
static inline FathomStamp PDEStampState(FathomStamp stamp, FathomPDE pde, Vec x)
{
  if (!x || (x != pde->stack.u && x != pde->stack.p)) return StampAdd(stamp, x);
  return StampAdd(stamp + pde->stack.held[x == pde->stack.p], NULL);
}

/* All that a block depends on at a point. */
static inline FathomStamp PDEStampBlock(FathomPDE pde, FathomBlock block, const FathomPDEPoint *point)
{
  FathomStamp stamp = StampAdd(PDEStamp(pde->mapping.units ? pde->mapping.stamp : 0, pde), point->m);

  if (!pde->linear || block != FATHOM_BLOCK_JACOBIAN) stamp = PDEStampState(stamp, pde, point->u);
  stamp = PDEStampStep(stamp, pde, block);
  return block >= FATHOM_BLOCK_WUU ? PDEStampState(stamp, pde, point->p) : stamp;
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

/* Refuses a parameter or a state that is not like the PDE's. */
FATHOM_INTERN PetscErrorCode PDECheckVecs(FathomPDE pde, Vec m, Vec u);

/* blocks.c: for the selected source */
FATHOM_INTERN FathomPDEBlock *PDEBlockOf(FathomPDE pde, FathomBlock kind);
/* Collective. Moves a block that has just been computed to the source's own place if there is room, else to the shared one. */
FATHOM_INTERN PetscErrorCode PDEKeepBlock(FathomPDE pde, FathomBlock kind);
/* Collective. Frees the blocks W of a steady PDE on a host, until they are next needed. */
FATHOM_INTERN PetscErrorCode PDEReleaseSecondDerivatives(FathomPDE pde);

/* defaults.c; the choices are collective */
FATHOM_INTERN PetscErrorCode PDEPrefersEntries(FathomPDE pde, PetscBool *prefers);
FATHOM_INTERN PetscErrorCode PDEIsSymmetric(FathomPDE pde, PetscBool *symmetric);
FATHOM_INTERN PetscErrorCode PDEChooseDirect(FathomPDE pde);
FATHOM_INTERN PetscErrorCode PDEChooseMixed(FathomPDE pde);
FATHOM_INTERN PetscErrorCode PDEChooseKSPType(FathomPDE pde, KSP ksp);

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
/* Whether so many products with a block, to this tolerance, are taken in single precision. */
FATHOM_INTERN PetscBool PDERoundsProducts(FathomPDE pde, PetscReal rtol, PetscInt count);
/* Those products. If `whole`, they are added to vectors of the whole parameter, and not of the form's. */
FATHOM_INTERN PetscErrorCode PDEFormAddRoundedProducts(FathomPDE pde, const FathomPDEPoint *point,
                                                       const FathomBlockProduct *product, PetscInt count, const Vec x[],
                                                       PetscBool whole, const Vec y[]);
/* The first so many columns of vectors from PDECreateColumns(). */
FATHOM_INTERN PetscErrorCode PDEFormSolveColumns(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose,
                                                 PetscReal rtol, PetscBool warm, PetscInt nColumns, Vec b, Vec x,
                                                 PetscBool *converged);

/* mapping.c */
FATHOM_INTERN PetscErrorCode PDESetUpMapping(FathomPDE pde);
FATHOM_INTERN PetscErrorCode PDEResetMapping(FathomPDE pde);
/* Collective. Makes mapping.back, unless it is there. */
FATHOM_INTERN PetscErrorCode PDESetUpWayBack(FathomPDE pde);
/* Gives the form its scalars, and lends its parameter. */
FATHOM_INTERN PetscErrorCode PDEMap(FathomPDE pde, Vec whole, Vec *m);
/* Adds the derivatives in the form's parameter and scalars to a vector of the whole. */
FATHOM_INTERN PetscErrorCode PDEAddSlope(FathomPDE pde, const FathomSlope *slope, Vec whole);
/* Adds a product with a block of one source. Its states are those of one source, and its parameters the whole. */
FATHOM_INTERN PetscErrorCode PDEAddSourceProduct(FathomPDE pde, const FathomPDEPoint *point, PetscInt source,
                                                 const FathomBlockProduct *product, Vec y);

/* y[j] -= C^T p[j] for up to a bundle of adjoints of one source, to a tolerance. */
FATHOM_INTERN PetscErrorCode PDESubtractSourceGradients(FathomPDE pde, const FathomPDEPoint *point, PetscInt source,
                                                        PetscReal rtol, PetscInt n, const Vec p[], const Vec y[]);

/* The part of PDEExpand() for the scalars, and for the state u and the adjoint p of one source. */
FATHOM_INTERN PetscErrorCode PDEExpandScalars(FathomPDE pde, const FathomPDEPoint *point, PetscInt source,
                                              PetscBool gaussNewton, FathomSaddle saddle, PetscInt parameter,
                                              PetscInt u, PetscInt p);

/* stack.c */
FATHOM_INTERN PetscErrorCode PDESetUpStack(FathomPDE pde);
/* Makes the stack's x and y, unless they are there. */
FATHOM_INTERN PetscErrorCode PDEReserveWork(FathomPDE pde);
FATHOM_INTERN PetscErrorCode PDECreateColumns(FathomPDE pde, PetscInt nColumns, PetscInt extra, Vec *columns);
/* Brings the form to a source at a point, and gives that in the form's own vectors. */
FATHOM_INTERN PetscErrorCode PDEEnter(FathomPDE pde, const FathomPDEPoint *point, PetscInt source, FathomPDEPoint *own);

FATHOM_INTERN PetscErrorCode PDESolveStacks(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose,
                                            PetscReal rtol, PetscBool warm, PetscInt n, const Vec b[], const Vec x[],
                                            PetscBool *converged);
/* Adds product k to y[k * stride]. A block that depends on the state is computed once for each source. */
FATHOM_INTERN PetscErrorCode PDEAddStackProducts(FathomPDE pde, const FathomPDEPoint *point, PetscInt n,
                                                 const FathomBlockProduct products[], const Vec y[], PetscInt stride);
/* Add alpha times the scalars of a parameter to the tail of a state, and the transpose of that. */
FATHOM_INTERN PetscErrorCode PDEAddToTail(FathomPDE pde, PetscReal alpha, Vec whole, Vec state);
FATHOM_INTERN PetscErrorCode PDEAddFromTail(FathomPDE pde, PetscReal alpha, Vec state, Vec whole);

/* initial.c */
/* Gives vectors that are zero the initial state and, unless w is NULL, its rate; or with `linear` their changes along m. */
FATHOM_INTERN PetscErrorCode PDEAddInitial(FathomPDE pde, Vec m, PetscBool linear, Vec u, Vec w);
FATHOM_INTERN PetscErrorCode PDEAddInitialTranspose(FathomPDE pde, Vec u, Vec w, Vec whole);
FATHOM_INTERN PetscErrorCode PDECoarsenInitial(FathomPDE pde, FathomCoarsening *coarsening, FathomPDE coarse);
FATHOM_INTERN PetscErrorCode PDEResetInitial(FathomPDE pde);

/* trajectory.c */
/* Gives the PDE a trajectory if its form is transient. With `needed` it refuses any other. */
FATHOM_INTERN PetscErrorCode PDECreateTrajectory(FathomPDE pde, PetscBool needed);
FATHOM_INTERN PetscErrorCode PDESetUpTrajectory(FathomPDE pde);
FATHOM_INTERN PetscErrorCode PDEDestroyTrajectory(FathomPDE pde);
/* Brings the PDE to a step of its trajectory. Unless it is `forced`, the states are there only if the derivatives read them. */
FATHOM_INTERN PetscErrorCode PDEEnterStep(FathomPDE pde, PetscInt n, PetscInt goal, PetscBool forced,
                                          FathomPDEPoint *point, PetscBool *converged);
/* The tolerance of one step's solve, for that of a whole sweep. */
FATHOM_INTERN PetscReal PDEGetStepTolerance(FathomPDE pde, PetscReal rtol);
/* Says now and then how far a sweep has come; `done` is 0 at its start. */
FATHOM_INTERN PetscErrorCode PDEReport(FathomPDE pde, const char sweep[], PetscInt done, PetscInt total);

/* observe.c */
/* The matrices from the state of all sources, and from the constrained dofs of one, to rows without times. */
FATHOM_INTERN PetscErrorCode PDECreateReaders(FathomPDE pde, const FathomObservations *rows, Mat *free, Mat *fixed);
/* Multiplies the constrained dofs of a source, or with -1 those that a scalar moves. */
FATHOM_INTERN PetscErrorCode PDEApplyFixed(FathomPDE pde, Mat fixed, PetscInt source, PetscInt scalar, Vec values);

/* recorder.c: PDECreateObserver() in time */
FATHOM_INTERN PetscErrorCode PDECreateRecorder(FathomPDE pde, const FathomObservations *rows, Mat *B, Vec *offsets);
