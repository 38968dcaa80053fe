/* PCPMG and PCGMG: multigrid over degrees and over meshes. They run one cycle, and PCMultigrid...() serves both. */
#pragma once

#include <petscksp.h>
#include <fathom/sys.h>

#define PCPMG "pmg"
#define PCGMG "gmg"

/*E
  PCMultigridSmoother - The smoother of `PCPMG` and `PCGMG`

  Values:
+ `PC_MULTIGRID_CHEBYSHEV` - a Chebyshev polynomial in the Jacobi-scaled operator. A level that is far from symmetric
                             gets l1-Jacobi instead
- `PC_MULTIGRID_L1JACOBI`  - weighted Jacobi with the l1 norms of the rows, which needs no eigenvalue estimate

  Level: intermediate
E*/
typedef enum { PC_MULTIGRID_CHEBYSHEV, PC_MULTIGRID_L1JACOBI } PCMultigridSmoother;
FATHOM_EXTERN const char *const PCMultigridSmoothers[];

FATHOM_EXTERN PetscErrorCode PCMultigridSetPrecision(PC, FathomPrecision);
FATHOM_EXTERN PetscErrorCode PCMultigridGetPrecision(PC, FathomPrecision *);
FATHOM_EXTERN PetscErrorCode PCMultigridSetSmoother(PC, PCMultigridSmoother);
FATHOM_EXTERN PetscErrorCode PCMultigridGetSmoother(PC, PCMultigridSmoother *);
FATHOM_EXTERN PetscErrorCode PCMultigridSetSmootherSteps(PC, PetscInt, PetscInt);
FATHOM_EXTERN PetscErrorCode PCMultigridGetSmootherSteps(PC, PetscInt *, PetscInt *);
FATHOM_EXTERN PetscErrorCode PCMultigridSetJacobiWeight(PC, PetscReal);
FATHOM_EXTERN PetscErrorCode PCMultigridGetJacobiWeight(PC, PetscReal *);
FATHOM_EXTERN PetscErrorCode PCMultigridSetKeepAP(PC, PetscBool3);
FATHOM_EXTERN PetscErrorCode PCMultigridGetKeepAP(PC, PetscBool3 *);
FATHOM_EXTERN PetscErrorCode PCMultigridSetMaxLevels(PC, PetscInt);
FATHOM_EXTERN PetscErrorCode PCMultigridGetMaxLevels(PC, PetscInt *);
FATHOM_EXTERN PetscErrorCode PCMultigridSetCoarseLimits(PC, PetscInt, PetscInt);
FATHOM_EXTERN PetscErrorCode PCMultigridGetCoarseLimits(PC, PetscInt *, PetscInt *);
FATHOM_EXTERN PetscErrorCode PCMultigridSetHostLimit(PC, PetscInt);
FATHOM_EXTERN PetscErrorCode PCMultigridGetHostLimit(PC, PetscInt *);
FATHOM_EXTERN PetscErrorCode PCMultigridSetMaxContraction(PC, PetscReal);
FATHOM_EXTERN PetscErrorCode PCMultigridGetMaxContraction(PC, PetscReal *);
FATHOM_EXTERN PetscErrorCode PCMultigridSetWarnings(PC, PetscBool);
FATHOM_EXTERN PetscErrorCode PCMultigridGetWarnings(PC, PetscBool *);
FATHOM_EXTERN PetscErrorCode PCMultigridSetInterpolations(PC, PetscInt, const Mat[]);
FATHOM_EXTERN PetscErrorCode PCMultigridGetCoarseSolver(PC, KSP *);

FATHOM_EXTERN PetscErrorCode PCMultigridGetNumLevels(PC, PetscInt *);
FATHOM_EXTERN PetscErrorCode PCMultigridGetNumHostLevels(PC, PetscInt *);
FATHOM_EXTERN PetscErrorCode PCMultigridGetLevel(PC, PetscInt, Mat *, Mat *, PetscInt *);
FATHOM_EXTERN PetscErrorCode PCMultigridGetFallback(PC, const char *[]);
