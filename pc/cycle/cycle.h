/* The V-cycle that PCPMG and PCGMG share. A type only says where the levels come from. Level 0 is the finest. */
#pragma once

#include <fathom/multigrid.h>
#include <petsc/private/pcimpl.h>
#include "mat/element/embedding.h"
#include "src/ksp/offer.h"
#include "src/ksp/rounding.h"
#include "src/linalg/array.h"
#include "src/linalg/galerkin.h"
#include "src/linalg/lines.h"
#include "src/linalg/queue.h"

#define FATHOM_MAX_LEVELS 24
#define FATHOM_LINE_RULES 4

typedef struct {
  /* Fixed while the pattern is */
  DM              dm;            /* or NULL */
  PetscBool       refines;       /* there is a next level */
  Mat             P;             /* from that; NULL while LevelGetInterpolation() can make it */
  FathomEmbedding embedding;     /* which stands for P, if the next level is a lower degree of the DM; or NULL */
  PetscInt        leastSteps;    /* of a smoother whose degree the cycle chooses */
  PetscBT         copies;        /* the rows in which P copies a coarse value, and does not combine several */
  PetscBool       lowers;        /* that is the interpolation of a lower degree of the DM, which no product needs */
  PetscBool       collapsed;     /* the next level has an unknown for each of its lines */
  PCType          elasticSolver; /* for it as the coarsest level of an elastic body, once that is known */
  PetscBool       onHost; /* its copies are made and used under UseHost(), and so are those of the levels below */

  /* In double precision, and not scaled */
  Mat A;
  Mat aij;   /* A with rows, if this level needs them */
  Mat R, AP; /* of a Galerkin product on a device */

  /* For each set-up. A device keeps them, since it is slow to allocate and waits to free */
  Vec       diagonal, work[4];
  PetscBool hasDiagonal; /* of the present values */

  /* In the cycle's precision, and times its scale */
  PetscInt       n;
  FathomOperator op, opP, opAP;
  FathomOperator opT; /* the transpose of op, from when bundles need it until the next set-up; or NULL */
  FathomOperator opR; /* the transpose of P, where the product with that would need atomic sums; or NULL */
  void          *b, *x, *y, *r, *t; /* the right-hand side, the iterate and work space */
  PetscBool      wide;              /* those have room for bundles, until the next set-up */
  FathomScratch  lent;              /* bundles or columns for the solver */
  FathomScratch  across;            /* stands in for the next level's b and x, if that is the first on the host */
  FathomScratch  sums;              /* of the Lanczos process */

  /* The smoother: `steps` products, weighted by `inverse` */
  PCMultigridSmoother smoother;
  PetscInt            steps;
  PetscReal           weight;       /* of l1-Jacobi */
  PetscInt            chosen;       /* the degree that compatible relaxation last gave */
  PetscReal           chosenAt;     /* the largest eigenvalue at that time */
  PetscReal           lower, upper; /* the interval of the Chebyshev polynomial */
  void               *inverse;      /* of the diagonal, or of the l1 norms of the rows */
  FathomLines        *lines;        /* whose solves take its place; or NULL */
  int                 rule;         /* that found them */
  Mat                 rows;         /* from which they are taken, without `aij` */
  PetscBool           hasRows;      /* of the present values */
} FathomLevel;

static inline void LevelSwapIterates(FathomLevel *level)
{
  void *x = level->x;

  level->x = level->y;
  level->y = x;
}

/* Collective. QueueRelax() with the level's operator or its transpose, from level->x. */
static inline PetscErrorCode LevelRelax(FathomQueue *queue, FathomLevel *level, PetscBool transpose,
                                        const FathomRelaxation *step, void *y)
{
  const PetscBool copied = (PetscBool)(transpose && level->opT);

  return QueueRelax(queue, copied ? level->opT : level->op, (PetscBool)(transpose && !copied), step, level->x, level->t,
                    y);
}

typedef struct FathomCycle FathomCycle;

typedef struct {
  PCType name;
  /* Adds the levels below the DM, which fits the operator, or says why there are none. */
  PetscErrorCode (*coarsen)(FathomCycle *cycle, DM dm, const char *whyNot[]);
  PetscBool overDegrees; /* meshes are left to the coarse solver */
} FathomCycleType;

struct FathomCycle {
  const FathomCycleType *type;

  /* Parameters */
  FathomPrecision     requested;
  PCMultigridSmoother smoother;
  PetscInt            steps, maxSteps, maxLevels, coarseLimit, directLimit, hostLimit;
  PetscReal           weight, maxContraction;
  PetscBool3          keepAP;
  PetscBool           warn;
  PetscInt            nSupplied;
  Mat                 supplied[FATHOM_MAX_LEVELS];

  const FathomCycle *above; /* whose coarse solver this is */

  /* Levels */
  PetscInt    nLevels; /* in use: all that are built, or fewer if they do not suit the operator's values */
  PetscInt    nBuilt;
  FathomLevel levels[FATHOM_MAX_LEVELS];
  const char *whyOneLevel;

  /* What the values of the operator call for */
  FathomPrecision precision;
  const char     *fallback; /* why it is double, though single was requested */
  PetscReal       scale;
  PetscInt        nVisits; /* since the last set-up */
  PetscBool       symmetric, failed;
  const char     *failure;  /* why */
  PetscBool       singular; /* it has a null space, or its rows sum to zero */
  PetscBool       suspect;  /* its diagonal varies so much that its levels are worth a trial */
  MatNullSpace    motions;  /* the rigid ones, if it is that of an elastic body */
  PetscBool       warnedOfLevels, warnedOfPrecision;
  PetscObjectId   nullSpaces[3]; /* those that the coarsest level has been given */

  /* What its callers tolerate */
  FathomRounding rounding;
  PetscBool      linear; /* the last application could not round, so the next set-up is in double precision */

  /* The size of the right-hand side */
  PetscReal     expected; /* of the next one, if its solver has said; or 0 */
  FathomScratch measured;

  /* The coarsest level */
  KSP           coarse;
  PCType        coarseDefault;
  FathomCycle  *nested;  /* the coarse solver's cycle, if it takes this one's arrays */
  FathomOffer   offered; /* by another coarse solver, for the bundles at hand */
  Mat           shifted;
  Mat           onHost; /* a copy of a MATAIJKOKKOS that is factored */
  Vec           coarseB, coarseX;
  PetscBool     standardOnly; /* that solver takes no vectors of another type than those */
  Vec           unit[2];      /* on the host, for a column of the inverse */
  FathomScratch inverse;      /* of a small level that is factored, which a device multiplies by */
  PetscBool     inverted;     /* whether that is in use */
};

typedef struct {
  PetscLogEvent levels, galerkin, bounds, smooth, residual, transfer, coarse;
} FathomCycleEvents;

FATHOM_INTERN FathomCycleEvents fathomCycleEvents;

/* type.c */
FATHOM_INTERN PetscErrorCode PCCreate_Multigrid(PC pc, const FathomCycleType *type);
/* The cycle of a PC, or NULL if it has another type. */
FATHOM_INTERN PetscErrorCode PCGetCycle_Multigrid(PC pc, FathomCycle **cycle);

/* levels.c */
/* Collective. Builds the levels for the PC's DM and pattern, without operators. */
FATHOM_INTERN PetscErrorCode CycleCreateLevels(PC pc);
/* Collective. Takes over P and dm, which may be NULL. Says whether the level was added and another may follow. */
FATHOM_INTERN PetscErrorCode CycleAddLevel(FathomCycle *cycle, Mat *P, DM *dm, PetscBool *more);
/* Collective. The same for a lower degree of the last level's DM. */
FATHOM_INTERN PetscErrorCode CycleAddDegree(FathomCycle *cycle, DM *dm, PetscBool *more);
/* Collective. Gives each level its operator in double precision, for the values of the first. */
FATHOM_INTERN PetscErrorCode CycleComputeOperators(FathomCycle *cycle);
/* Collective. Borrows the interpolation from the next level. */
FATHOM_INTERN PetscErrorCode LevelGetInterpolation(FathomLevel *level, Mat *P);
/* Sets a vector to 1 in the rows of level->copies, or else in the others, and to 0 in the rest. */
FATHOM_INTERN PetscErrorCode LevelMarkCopies(const FathomLevel *level, PetscBool copies, Vec marks);
/* Frees the interpolations that have only their copies in use, and are those of a lower degree under an operator without rows. */
FATHOM_INTERN PetscErrorCode CycleReleaseInterpolations(FathomCycle *cycle);
/* Collective. The first n vectors of level->work, which are like its diagonal. */
FATHOM_INTERN PetscErrorCode LevelGetWork(FathomLevel *level, PetscInt n, Vec *work[]);
/* Collective. Gives a level the rows of its operator. */
FATHOM_INTERN PetscErrorCode LevelAssemble(FathomLevel *level);
/* The name under which a type looks for an interpolation that is composed with a PC or a Mat. */
FATHOM_INTERN const char *CycleInterpolationKey(PetscBool overDegrees);

/* setup.c */
/* Makes the next PCSetUp() build everything anew. */
FATHOM_INTERN PetscErrorCode CycleInvalidate(PC pc);
/* Collective. Turns a cycle that is set up, and one that takes its arrays, to double precision. */
FATHOM_INTERN PetscErrorCode CycleStopRounding(FathomCycle *cycle);
/* Collective. Gives the levels of a cycle, and of one that takes its arrays, room for bundles if they all take them. */
FATHOM_INTERN PetscErrorCode CycleWiden(FathomCycle *cycle, PetscBool transpose, PetscBool *can);
/* Collective. Computes A P for the levels that gain by it, once enough cycles have run to repay that. */
FATHOM_INTERN PetscErrorCode CycleReviewAP(FathomCycle *cycle);
FATHOM_INTERN PetscErrorCode PCSetUp_Multigrid(PC pc);
FATHOM_INTERN PetscErrorCode PCReset_Multigrid(PC pc);

/* smoother.c; its functions, and CycleMeasure(), run under the level's UseHost() */
/* Collective. Chooses the polynomial for the level's values. Sets cycle->failed if it has none. */
FATHOM_INTERN PetscErrorCode SmootherSetUp(FathomCycle *cycle, FathomLevel *level);
/* Collective. Improves level->x, from zero unless it has just been corrected by the interpolation of `coarse`. */
FATHOM_INTERN PetscErrorCode SmootherApply(FathomQueue *queue, FathomLevel *level, PetscBool transpose,
                                           PetscBool corrected, const void *coarse);

/* Collective. ArrayDot() of two arrays of the level, over all ranks. */
FATHOM_INTERN PetscErrorCode LevelDot(const FathomLevel *level, const void *w, const void *x, const void *y,
                                      PetscReal *result);
/* Collective. Scales an array of the level to unit length in the norm of 1 / |w|, unless it is zero. */
FATHOM_INTERN PetscErrorCode LevelNormalize(const FathomLevel *level, const void *w, void *x, PetscReal *norm);
/* Collective. A random array of unit length, which is zero where w is. */
FATHOM_INTERN PetscErrorCode LevelRandomize(const FathomLevel *level, const void *w, void *x, PetscReal *norm);

/* lines.c */

/*
  Collective. Replaces the level's lines by those of a rule, if it finds any. If asked, it then marks those that the next level
  misses, and creates the interpolation from one value for each.
*/
FATHOM_INTERN PetscErrorCode LevelCreateLines(const FathomCycle *cycle, FathomLevel *level, int rule, Vec missed,
                                              Mat *P);
/* Collective. Under a last level with thin cells, adds one with an unknown for each line, and its operator. */
FATHOM_INTERN PetscErrorCode CycleCollapseLines(PC pc);

/* nullspace.c */
/* Collective. Gives the coarsest level the null spaces and the near null space of the PC's operators. */
FATHOM_INTERN PetscErrorCode CycleRestrictNullSpaces(PC pc);

/* coarse.c */
FATHOM_INTERN PetscErrorCode CoarseCreate(PC pc);
FATHOM_INTERN PetscErrorCode CoarseSetUp(PC pc);
/* Whether a level of pmg has discontinuous elements, and a matrix that is not symmetric. */
FATHOM_INTERN PetscErrorCode LevelIsUpwind(const FathomCycle *cycle, const FathomLevel *level, PetscBool *upwind);
/* The blocks of a PCBJACOBI, which are yet to be factored, would shift their pivots by an amount that ignores the units. */
FATHOM_INTERN PetscErrorCode CoarseSetPivots(const FathomCycle *cycle, PC pc);
/* Whether the last level would go to classical algebraic multigrid, with no choice of the user's. */
FATHOM_INTERN PetscErrorCode CoarseIsAlgebraic(PC pc, PetscBool *algebraic);
/* Collective. What the coarse solver lends, if it only applies its preconditioner. */
FATHOM_INTERN PetscErrorCode CoarseGetOffer(const FathomCycle *cycle, FathomRequest request, FathomOffer *offer);
FATHOM_INTERN PetscErrorCode CoarseReset(FathomCycle *cycle);

/* elastic.c */
/* Collective. Finds the rigid motions, if the operator is that of an elastic body. */
FATHOM_INTERN PetscErrorCode ElasticFindMotions(PC pc);
/* Collective. PCREPLICATED or PCGAMG. */
FATHOM_INTERN PetscErrorCode ElasticChooseSolver(FathomLevel *level, PCType *type);
/* Collective. Whether the finest level is cheap to factor. If so, it has its rows. */
FATHOM_INTERN PetscErrorCode ElasticFactorsFinest(FathomCycle *cycle, PetscBool *cheap);
/* The defaults of a PCGAMG: those that precede its options, and those that it takes only after each set-up. */
FATHOM_INTERN PetscErrorCode ElasticConfigure(const FathomLevel *level, PC gamg);
FATHOM_INTERN PetscErrorCode ElasticFinishSetUp(const FathomCycle *cycle, PC gamg);

/* cycle.c */
/* Collective. An upper bound on the least eigenvalue of the Jacobi-scaled operator, which is sharp if few are as small. */
FATHOM_INTERN PetscErrorCode CycleBoundLeastEigenvalue(FathomCycle *cycle, PetscReal *least);
/* Collective. The factor by which the cycle, as an iteration of its own, reduces the errors that it reduces least. */
FATHOM_INTERN PetscErrorCode CycleMeasure(FathomCycle *cycle, PetscReal *contraction);
FATHOM_INTERN PetscErrorCode PCPreSolve_Multigrid(PC pc, KSP ksp, Vec b, Vec x);
FATHOM_INTERN PetscErrorCode PCPostSolve_Multigrid(PC pc, KSP ksp, Vec b, Vec x);
FATHOM_INTERN PetscErrorCode PCApply_Multigrid(PC pc, Vec b, Vec x);
FATHOM_INTERN PetscErrorCode PCApplyTranspose_Multigrid(PC pc, Vec b, Vec x);
FATHOM_INTERN PetscErrorCode FathomOffer_Multigrid(PetscObject object, FathomRequest request, FathomOffer *offer);
