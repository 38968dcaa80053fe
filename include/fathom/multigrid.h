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

FATHOM_EXTERN PetscErrorCode PCMultigridSetPrecision(PC pc, FathomPrecision precision);
FATHOM_EXTERN PetscErrorCode PCMultigridGetPrecision(PC pc, FathomPrecision *precision);
FATHOM_EXTERN PetscErrorCode PCMultigridSetSmoother(PC pc, PCMultigridSmoother smoother);
FATHOM_EXTERN PetscErrorCode PCMultigridGetSmoother(PC pc, PCMultigridSmoother *smoother);
FATHOM_EXTERN PetscErrorCode PCMultigridSetSmootherSteps(PC pc, PetscInt steps, PetscInt maxSteps);
FATHOM_EXTERN PetscErrorCode PCMultigridGetSmootherSteps(PC pc, PetscInt *steps, PetscInt *maxSteps);
FATHOM_EXTERN PetscErrorCode PCMultigridSetJacobiWeight(PC pc, PetscReal weight);
FATHOM_EXTERN PetscErrorCode PCMultigridGetJacobiWeight(PC pc, PetscReal *weight);
FATHOM_EXTERN PetscErrorCode PCMultigridSetKeepAP(PC pc, PetscBool3 keep);
FATHOM_EXTERN PetscErrorCode PCMultigridGetKeepAP(PC pc, PetscBool3 *keep);
FATHOM_EXTERN PetscErrorCode PCMultigridSetMaxLevels(PC pc, PetscInt levels);
FATHOM_EXTERN PetscErrorCode PCMultigridGetMaxLevels(PC pc, PetscInt *levels);
FATHOM_EXTERN PetscErrorCode PCMultigridSetCoarseLimits(PC pc, PetscInt coarse, PetscInt direct);
FATHOM_EXTERN PetscErrorCode PCMultigridGetCoarseLimits(PC pc, PetscInt *coarse, PetscInt *direct);
FATHOM_EXTERN PetscErrorCode PCMultigridSetHostLimit(PC pc, PetscInt limit);
FATHOM_EXTERN PetscErrorCode PCMultigridGetHostLimit(PC pc, PetscInt *limit);
FATHOM_EXTERN PetscErrorCode PCMultigridSetMaxContraction(PC pc, PetscReal factor);
FATHOM_EXTERN PetscErrorCode PCMultigridGetMaxContraction(PC pc, PetscReal *factor);
FATHOM_EXTERN PetscErrorCode PCMultigridSetWarnings(PC pc, PetscBool warn);
FATHOM_EXTERN PetscErrorCode PCMultigridGetWarnings(PC pc, PetscBool *warn);
FATHOM_EXTERN PetscErrorCode PCMultigridSetInterpolations(PC pc, PetscInt n, const Mat P[]);
FATHOM_EXTERN PetscErrorCode PCMultigridGetCoarseSolver(PC pc, KSP *ksp);

FATHOM_EXTERN PetscErrorCode PCMultigridGetNumLevels(PC pc, PetscInt *levels);
FATHOM_EXTERN PetscErrorCode PCMultigridGetNumHostLevels(PC pc, PetscInt *levels);
FATHOM_EXTERN PetscErrorCode PCMultigridGetLevel(PC pc, PetscInt l, Mat *A, Mat *P, PetscInt *steps);
FATHOM_EXTERN PetscErrorCode PCMultigridGetFallback(PC pc, const char *why[]);
