/* Carries null spaces and near null spaces from the finest level to the coarsest, whose solver needs them. */
#include "pc/cycle/cycle.h"
#include "src/linalg/orthonormal.h"

/* The coarse vector that P takes to v, or nearest to it. */
static PetscErrorCode LeastSquares(Mat P, Vec v, Vec coarse)
{
  KSP ksp;
  PC  pc;

  PetscFunctionBegin;
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)v), &ksp));
  PetscCall(KSPSetType(ksp, KSPLSQR));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCNONE));
  PetscCall(KSPSetOperators(ksp, P, P));
  PetscCall(KSPSetTolerances(ksp, 1e-14, PETSC_CURRENT, PETSC_CURRENT, 200));
  PetscCall(KSPSolve(ksp, v, coarse));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces each vector by its values at the coarse nodes if all of them are fine nodes, else by a fit. */
static PetscErrorCode Restrict(FathomLevel *level, PetscInt n, Vec vectors[])
{
  Vec       copies, counts, masked;
  PetscReal fewest;
  Mat       P;

  PetscFunctionBegin;
  PetscCall(LevelGetInterpolation(level, &P));
  PetscCall(MatCreateVecs(P, &counts, &copies));
  PetscCall(VecDuplicate(copies, &masked));
  PetscCall(LevelMarkCopies(level, PETSC_TRUE, copies));
  PetscCall(MatMultTranspose(P, copies, counts));
  PetscCall(VecMin(counts, NULL, &fewest));
  for (PetscInt i = 0; i < n; i++) {
    Vec coarse;

    PetscCall(VecDuplicate(counts, &coarse));
    PetscCall(VecCopy(vectors[i], masked));
    if (fewest > 0.99) {
      PetscCall(VecPointwiseMult(masked, masked, copies));
      PetscCall(MatMultTranspose(P, masked, coarse));
      PetscCall(VecPointwiseDivide(coarse, coarse, counts));
    } else PetscCall(LeastSquares(P, masked, coarse));
    PetscCall(VecDestroy(&vectors[i]));
    vectors[i] = coarse;
  }
  PetscCall(VecDestroy(&copies));
  PetscCall(VecDestroy(&counts));
  PetscCall(VecDestroy(&masked));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RestrictSpace(FathomCycle *cycle, MatNullSpace fine, MatNullSpace *coarse)
{
  const Vec *given;
  Vec       *vectors;
  PetscInt   n;
  PetscBool  constant;

  PetscFunctionBegin;
  PetscCall(MatNullSpaceGetVecs(fine, &constant, &n, &given));
  PetscCall(PetscMalloc1(n, &vectors));
  for (PetscInt i = 0; i < n; i++) PetscCall(PetscObjectReference((PetscObject)(vectors[i] = given[i])));
  for (PetscInt l = 0; l < cycle->nLevels - 1 && n; l++) PetscCall(Restrict(&cycle->levels[l], n, vectors));
  PetscCall(Orthonormalize_Internal(constant, &n, vectors));
  if (n || constant) PetscCall(MatNullSpaceCreate(PetscObjectComm((PetscObject)fine), constant, n, vectors, coarse));
  for (PetscInt i = 0; i < n; i++) PetscCall(VecDestroy(&vectors[i]));
  PetscCall(PetscFree(vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleRestrictNullSpaces(PC pc)
{
  static const struct {
    PetscErrorCode (*get)(Mat, MatNullSpace *);
    PetscErrorCode (*set)(Mat, MatNullSpace);
  } kinds[]             = {{MatGetNullSpace, MatSetNullSpace},
                           {MatGetTransposeNullSpace, MatSetTransposeNullSpace},
                           {MatGetNearNullSpace, MatSetNearNullSpace}};
  FathomCycle *cycle    = pc->data;
  Mat          coarsest = cycle->levels[cycle->nLevels - 1].aij;

  PetscFunctionBegin;
  if (coarsest == pc->pmat) PetscFunctionReturn(PETSC_SUCCESS);
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(kinds); k++) {
    MatNullSpace  fine, coarse = NULL;
    PetscObjectId id = 0;

    PetscCall(kinds[k].get(pc->pmat, &fine));
    if (!fine) PetscCall(kinds[k].get(pc->mat, &fine));
    if (!fine && kinds[k].get == MatGetNearNullSpace) fine = cycle->motions;
    if (fine) PetscCall(PetscObjectGetId((PetscObject)fine, &id));
    if (id == cycle->nullSpaces[k]) continue;
    cycle->nullSpaces[k] = id;
    if (fine && cycle->nLevels == 1) PetscCall(PetscObjectReference((PetscObject)(coarse = fine)));
    else if (fine) PetscCall(RestrictSpace(cycle, fine, &coarse));
    PetscCall(kinds[k].set(coarsest, coarse));
    PetscCall(MatNullSpaceDestroy(&coarse));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
