/*
  FathomPrior on two meshes. An interpolated vector has kinks, and so a far larger norm in the BiLaplacian's R than it had
  on its own mesh. Pairs (s, y) therefore move in the coordinates in which R is a matrix N that the interpolation T
  keeps, T' N T being the coarse N:
    R = K inv(M) K:  N = M, and the pair is (inv(M) K s, inv(K) y);
    R = K:           N = K, and the pair is (s, inv(K) y).
  All inner products among the pairs are then those of the coarse mesh, and no fine vector has to be stored.
*/
#include "src/inverse/prior/coarse.h"
#include "src/inverse/prior/prior.h"
#include "src/ksp/rocg.h"

/* An error in a pair counts with its square, times the largest eigenvalue. */
static const PetscReal pairTolerance = 1e-6;

static PetscBool IsType(FathomPrior prior, FathomPriorType type)
{
  return (PetscBool)!strcmp(prior->hdr.type_name, type);
}

static PetscBool IsElliptic(FathomPrior prior)
{
  return (PetscBool)(IsType(prior, FATHOMPRIORBILAPLACIAN) || IsType(prior, FATHOMPRIORLAPLACIAN));
}

static Mat Metric(FathomPrior prior)
{
  return IsType(prior, FATHOMPRIORBILAPLACIAN) ? prior->M : prior->K;
}

PetscErrorCode FathomPriorCoarsen(FathomPrior prior, FathomCoarsening *coarsening, FathomPrior *coarse)
{
  FathomPrior c;
  DM          dm;
  Mat         T;

  PetscFunctionBegin;
  *coarse = NULL;
  if (!IsElliptic(prior) || prior->given[0]) coarsening->whyNot = "the prior is not assembled on a mesh";
  PetscCall(FathomCoarseningGetDM(coarsening, prior->dm, &dm));
  if (!dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomPriorCreate(FathomPriorComm(prior), &c));
  PetscCall(FathomPriorSetOptionsPrefix(c, prior->hdr.prefix));
  PetscCall(FathomPriorSetType(c, prior->hdr.type_name));
  PetscCall(FathomPriorSetDM(c, dm));
  PetscCall(PetscArraycpy(c->coefficients, prior->coefficients, FATHOM_PRIOR_MAX_COMPONENTS));
  PetscCall(PetscArraycpy(c->anisotropy, prior->anisotropy, prior->nAnisotropy));
  c->nNamed           = prior->nNamed;
  c->nAnisotropy      = prior->nAnisotropy;
  c->quadratureDegree = prior->quadratureDegree;
  c->robin            = prior->robin;
  c->lumped           = prior->lumped;
  c->cycles           = prior->cycles;
  PetscCall(FathomPriorSetUp(c));
  PetscCall(FathomCoarseningGetInterpolation(coarsening, prior->dm, &T));
  PetscCall(FathomRestrict(T, prior->mean, c->mean));
  *coarse = c;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveMass(FathomPrior prior, PetscReal rtol, Vec b, Vec x)
{
  PetscFunctionBegin;
  prior->massTolerance = rtol;
  PetscCall(FathomPriorSolveMass(prior, b, x));
  prior->massTolerance = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorApplyPrecision(FathomPrior prior, PetscReal rtol, Vec x, Vec y)
{
  PetscFunctionBegin;
  PetscCall(FathomPriorSetUp(prior));
  prior->massTolerance = rtol;
  PetscCall(MatMult(prior->R, x, y));
  prior->massTolerance = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Pairs on their way into an inheritance. */
typedef struct {
  FathomInheritance *heir;
  Mat                N;        /* the coarse one */
  Mat                galerkin; /* T' N T, if that differs from it: lumped, on curved cells, or not of finite elements */
  KSP                solver;   /* of that */
  Vec                s, y;
} Transfer;

static PetscErrorCode CompareMetrics(FathomPrior prior, FathomPrior coarse, Transfer *transfer)
{
  const Mat T         = transfer->heir->T;
  Mat       factors[] = {T, Metric(prior), NULL};
  PetscReal size, gap;
  VecType   type;
  PC        pc;

  PetscFunctionBegin;
  PetscCall(MatCreateTranspose(T, &factors[2]));
  PetscCall(MatCreateComposite(FathomPriorComm(prior), 3, factors, &transfer->galerkin));
  PetscCall(MatCompositeSetType(transfer->galerkin, MAT_COMPOSITE_MULTIPLICATIVE));
  PetscCall(VecGetType(coarse->mean, &type));
  PetscCall(MatSetVecType(transfer->galerkin, type));
  PetscCall(MatDestroy(&factors[2]));
  PetscCall(FathomRandomFillVec(0, FATHOM_STREAM_PROBE, 0, coarse->dm, transfer->s));
  PetscCall(MatMult(transfer->N, transfer->s, transfer->y));
  PetscCall(VecNorm(transfer->y, NORM_2, &size));
  PetscCall(MatMult(transfer->galerkin, transfer->s, transfer->heir->coarse));
  PetscCall(VecAXPY(transfer->y, -1, transfer->heir->coarse));
  PetscCall(VecNorm(transfer->y, NORM_2, &gap));
  if (gap <= pairTolerance * size) {
    PetscCall(MatDestroy(&transfer->galerkin));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(KSPCreate(FathomPriorComm(prior), &transfer->solver));
  PetscCall(KSPSetType(transfer->solver, KSPCG));
  PetscCall(KSPSetTolerances(transfer->solver, pairTolerance, 0, PETSC_CURRENT, 50));
  PetscCall(KSPGetPC(transfer->solver, &pc));
  PetscCall(PCSetType(pc, PCMAT));
  PetscCall(
    KSPSetOperators(transfer->solver, transfer->galerkin, transfer->N == coarse->M ? coarse->inverseMass : coarse->R));
  PetscCall(PCMatSetApplyOperation(pc, transfer->N == coarse->M ? MATOP_MULT : MATOP_SOLVE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The side of the pair that came from a solve with N is solved for again, if the fine mesh has another N. */
static PetscErrorCode Add(FathomPrior coarse, Transfer *transfer, PetscReal worth)
{
  const Vec work = transfer->heir->coarse, solved = transfer->N == coarse->M ? transfer->s : transfer->y;

  PetscFunctionBegin;
  if (transfer->galerkin) {
    PetscCall(MatMult(transfer->N, solved, work));
    PetscCall(KSPSolve(transfer->solver, work, solved));
  }
  PetscCall(MatMult(transfer->galerkin ? transfer->galerkin : transfer->N, transfer->y, work));
  PetscCall(FathomPairsAdd(&transfer->heir->pairs, transfer->s, transfer->y, work, worth));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddInherited(FathomPrior coarse, const FathomInheritance *older, Transfer *transfer)
{
  Vec y = NULL;

  PetscFunctionBegin;
  if (older->pairs.n) PetscCall(VecDuplicate(older->coarse, &y));
  for (PetscInt j = 0; j < older->pairs.n; j++) {
    PetscCall(FathomPairsGet(&older->pairs, j, older->coarse, y));
    PetscCall(MatMult(older->T, older->coarse, transfer->s));
    PetscCall(MatMult(older->T, y, transfer->y));
    PetscCall(Add(coarse, transfer, older->pairs.worth[j]));
  }
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddOwn(FathomPrior coarse, const FathomPairs *pairs, Transfer *transfer)
{
  const Vec product = transfer->heir->coarse;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < pairs->n; j++) {
    if (!FathomPairsWants(&transfer->heir->pairs, pairs->worth[j])) continue;
    PetscCall(FathomPairsGet(pairs, j, transfer->s, product));
    if (transfer->N == coarse->M) {
      PetscCall(MatMult(coarse->K, transfer->s, transfer->y));
      PetscCall(SolveMass(coarse, pairTolerance, transfer->y, transfer->s));
    }
    PetscCall(FathomPriorSolveOperator(coarse, (FathomAccuracy){.rtol = pairTolerance}, product, transfer->y));
    PetscCall(Add(coarse, transfer, pairs->worth[j]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomInheritanceSetUp(FathomPrior prior, FathomPrior coarse, Mat T, const FathomInheritance *older,
                                      KSP solver, FathomInheritance *inheritance)
{
  Transfer  transfer = {.heir = inheritance};
  KSP_ROCG *cg       = NULL;

  PetscFunctionBegin;
  PetscCall(FathomInheritanceReset(inheritance));
  PetscCall(KSPROCGGet_Internal(solver, PETSC_FALSE, &cg));
  if (!cg || !(cg->pairs.n + older->pairs.n) || !IsElliptic(prior) || !IsType(coarse, prior->hdr.type_name))
    PetscFunctionReturn(PETSC_SUCCESS);
  /* A coarse vector has at most half the entries, so this is no more memory than the fine solver may take. */
  inheritance->pairs.max = 2 * PetscMin(cg->pairs.max, PETSC_INT_MAX / 2);
  PetscCall(PetscObjectReference((PetscObject)(inheritance->T = T)));
  for (int k = 0; k < 2; k++) PetscCall(VecDuplicate(prior->mean, &inheritance->fine[k]));
  PetscCall(VecDuplicate(coarse->mean, &inheritance->coarse));
  PetscCall(VecDuplicate(coarse->mean, &transfer.s));
  PetscCall(VecDuplicate(coarse->mean, &transfer.y));
  transfer.N = Metric(coarse);
  PetscCall(CompareMetrics(prior, coarse, &transfer));
  PetscCall(AddInherited(coarse, older, &transfer));
  PetscCall(AddOwn(coarse, &cg->pairs, &transfer));
  PetscCall(KSPDestroy(&transfer.solver));
  PetscCall(MatDestroy(&transfer.galerkin));
  PetscCall(VecDestroy(&transfer.s));
  PetscCall(VecDestroy(&transfer.y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomInheritanceReset(FathomInheritance *inheritance)
{
  PetscFunctionBegin;
  PetscCall(FathomPairsReset(&inheritance->pairs));
  PetscCall(MatDestroy(&inheritance->T));
  PetscCall(VecDestroy(&inheritance->coarse));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&inheritance->fine[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef enum { DEFLATE, CORRECT } Step;

/* One step of the update: x += T step(T' Nx). */
static PetscErrorCode Update(FathomInheritance *inheritance, Step step, Vec Nx, Vec x)
{
  const Vec coarse = inheritance->coarse;

  PetscFunctionBegin;
  PetscCall(MatMultTranspose(inheritance->T, Nx, coarse));
  if (step == DEFLATE) PetscCall(FathomPairsDeflate(&inheritance->pairs, coarse, NULL, coarse));
  else PetscCall(FathomPairsCorrect(&inheritance->pairs, coarse, NULL, coarse, NULL, NULL));
  PetscCall(MatMultAdd(inheritance->T, coarse, x, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomInheritanceApply(FathomInheritance *inheritance, FathomPrior prior, Vec r, Vec z)
{
  const FathomAccuracy accuracy = {prior->tolerance, prior->tolerance > 0};
  const Vec            x = inheritance->fine[0], Nx = inheritance->fine[1];

  PetscFunctionBegin;
  PetscCall(FathomPriorSetUp(prior));
  if (!inheritance->pairs.n || !IsElliptic(prior)) PetscCall(MatSolve(prior->R, r, z));
  else if (Metric(prior) == prior->M) {
    PetscCall(FathomPriorSolveOperator(prior, accuracy, r, x));
    PetscCall(MatMult(prior->M, x, Nx));
    PetscCall(Update(inheritance, DEFLATE, Nx, x));
    PetscCall(MatMult(prior->M, x, Nx));
    PetscCall(Update(inheritance, CORRECT, Nx, x));
    PetscCall(MatMult(prior->M, x, Nx));
    PetscCall(FathomPriorSolveOperator(prior, accuracy, Nx, z));
  } else {
    PetscCall(VecZeroEntries(x));
    PetscCall(Update(inheritance, DEFLATE, r, x));
    PetscCall(MatMultAdd(prior->K, x, r, Nx));
    PetscCall(FathomPriorSolveOperator(prior, accuracy, Nx, z));
    PetscCall(MatMult(prior->K, z, Nx));
    PetscCall(Update(inheritance, CORRECT, Nx, z));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
