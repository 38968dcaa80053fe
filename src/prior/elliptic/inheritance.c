/*
  FathomPrior on two meshes. An interpolated vector has kinks, and so a far larger norm in the BiLaplacian's R than it had
  on its own mesh. Pairs (s, y) therefore move in the coordinates in which R is a matrix N that the interpolation T
  keeps, T' N T being the coarse N:
    R = K inv(M) K:  N = M, and the pair is (inv(M) K s, inv(K) y);
    R = K:           N = K, and the pair is (s, inv(K) y).
  All inner products among the pairs are then those of the coarse mesh, and no fine vector has to be stored.
*/
#include "src/prior/elliptic/inheritance.h"
#include "src/prior/elliptic/elliptic.h"
#include "src/ksp/rocg.h"
#include "src/linalg/bundle.h"
#include "src/linalg/many.h"

/* An error in a pair counts with its square, times the largest eigenvalue. */
static const PetscReal pairTolerance = 1e-5;

static Mat Metric(FathomPrior prior)
{
  return Elliptic(prior)->squared ? prior->M : Elliptic(prior)->K;
}

/* Pairs on their way into an inheritance. */
typedef struct {
  FathomInheritance *inheritance;
  Mat                N;        /* the coarse one */
  Mat                galerkin; /* T' N T, if that differs from it: lumped, on curved cells, or not of finite elements */
  KSP                solver;   /* of that */
  Vec                s, y;
} Transfer;

static PetscErrorCode CompareMetrics(FathomPrior prior, FathomPrior coarse, Transfer *transfer)
{
  const Mat T         = transfer->inheritance->T;
  Mat       factors[] = {T, Metric(prior), NULL};
  PetscReal size, gap;
  VecType   type;
  PC        pc;

  PetscFunctionBegin;
  PetscCall(MatCreateTranspose(T, &factors[2]));
  PetscCall(MatCreateComposite(PriorComm(prior), 3, factors, &transfer->galerkin));
  PetscCall(MatCompositeSetType(transfer->galerkin, MAT_COMPOSITE_MULTIPLICATIVE));
  PetscCall(VecGetType(coarse->mean, &type));
  PetscCall(MatSetVecType(transfer->galerkin, type));
  PetscCall(MatDestroy(&factors[2]));
  PetscCall(FathomRandomFillVec(0, FATHOM_STREAM_PROBE, 0, coarse->dm, transfer->s));
  PetscCall(MatMult(transfer->N, transfer->s, transfer->y));
  PetscCall(VecNorm(transfer->y, NORM_2, &size));
  PetscCall(MatMult(transfer->galerkin, transfer->s, transfer->inheritance->coarse));
  PetscCall(VecAXPY(transfer->y, -1, transfer->inheritance->coarse));
  PetscCall(VecNorm(transfer->y, NORM_2, &gap));
  if (gap <= pairTolerance / 10 * size) {
    PetscCall(MatDestroy(&transfer->galerkin));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(KSPCreate(PriorComm(prior), &transfer->solver));
  PetscCall(KSPSetType(transfer->solver, KSPCG));
  PetscCall(KSPSetTolerances(transfer->solver, pairTolerance, 0, PETSC_CURRENT, 50));
  PetscCall(KSPGetPC(transfer->solver, &pc));
  PetscCall(PCSetType(pc, PCMAT));
  PetscCall(KSPSetOperators(transfer->solver, transfer->galerkin,
                            transfer->N == coarse->M ? coarse->parts->inverseMass : coarse->parts->R));
  PetscCall(PCMatSetApplyOperation(pc, transfer->N == coarse->M ? MATOP_MULT : MATOP_SOLVE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The side of the pair that came from a solve with N is solved for again, if the fine mesh has another N. */
static PetscErrorCode Add(FathomPrior coarse, Transfer *transfer, PetscReal worth)
{
  const Vec work = transfer->inheritance->coarse, solved = transfer->N == coarse->M ? transfer->s : transfer->y;

  PetscFunctionBegin;
  if (transfer->galerkin) {
    PetscCall(MatMult(transfer->N, solved, work));
    PetscCall(KSPSolve(transfer->solver, work, solved));
  }
  PetscCall(MatMult(transfer->galerkin ? transfer->galerkin : transfer->N, transfer->y, work));
  PetscCall(PairsAdd(&transfer->inheritance->pairs, transfer->s, transfer->y, work, worth));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddInherited(FathomPrior coarse, const FathomInheritance *older, Transfer *transfer)
{
  Vec y = NULL;

  PetscFunctionBegin;
  if (older->pairs.n) PetscCall(VecDuplicate(older->coarse, &y));
  for (PetscInt j = 0; j < older->pairs.n; j++) {
    PetscCall(PairsGet(&older->pairs, j, older->coarse, y));
    PetscCall(MatMult(older->T, older->coarse, transfer->s));
    PetscCall(MatMult(older->T, y, transfer->y));
    PetscCall(Add(coarse, transfer, older->pairs.worth[j]));
  }
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Turns n pairs into the coordinates of N, in place. */
static PetscErrorCode Convert(FathomPrior coarse, const Transfer *transfer, PetscInt n, const Vec s[], const Vec y[],
                              const Vec work[])
{
  PetscFunctionBegin;
  if (transfer->N == coarse->M) {
    PetscCall(MatMultMany_Internal(Elliptic(coarse)->K, n, s, work));
    PetscCall(PriorSolveMassMany(coarse, pairTolerance, n, work, s));
  }
  for (PetscInt j = 0; j < n; j++) PetscCall(VecCopy(y[j], work[j]));
  PetscCall(EllipticSolveMany(coarse, pairTolerance, n, work, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddOwn(FathomPrior coarse, const FathomPairs *pairs, Transfer *transfer)
{
  PetscReal worth[FATHOM_BUNDLE];
  Vec      *s;

  PetscFunctionBegin;
  PetscCall(VecDuplicateVecs(transfer->s, 3 * FATHOM_BUNDLE, &s));
  const Vec *y = s + FATHOM_BUNDLE;

  for (PetscInt j = 0, n = 0; j < pairs->n; j++) {
    if (PairsWants(&transfer->inheritance->pairs, worth[n] = pairs->worth[j])) {
      PetscCall(PairsGet(pairs, j, s[n], y[n]));
      n++;
    }
    if (n < FATHOM_BUNDLE && j < pairs->n - 1) continue;
    PetscCall(Convert(coarse, transfer, n, s, y, y + FATHOM_BUNDLE));
    for (PetscInt k = 0; k < n; k++) {
      PetscCall(VecCopy(s[k], transfer->s));
      PetscCall(VecCopy(y[k], transfer->y));
      PetscCall(Add(coarse, transfer, worth[k]));
    }
    n = 0;
  }
  PetscCall(VecDestroyVecs(3 * FATHOM_BUNDLE, &s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InheritanceSetUp(FathomPrior prior, FathomPrior coarse, Mat T, const FathomInheritance *older,
                                KSP solver, FathomInheritance *inheritance)
{
  Transfer           transfer = {.inheritance = inheritance};
  const FathomPairs *pairs;

  PetscFunctionBegin;
  PetscCall(InheritanceReset(inheritance));
  PetscCall(KSPROCGGetPairs_Internal(solver, &pairs));
  if (!pairs || !(pairs->n + older->pairs.n) || !PriorIsElliptic(prior) ||
      strcmp(coarse->hdr.type_name, prior->hdr.type_name) != 0)
    PetscFunctionReturn(PETSC_SUCCESS);
  /* The pairs are less accurate than single precision. */
  inheritance->pairs.s.rounds = inheritance->pairs.y.rounds = PETSC_TRUE;
  /* A coarse vector has at most half the entries, so this is no more memory than the fine solver may take. */
  inheritance->pairs.max = 2 * PetscMin(pairs->max, PETSC_INT_MAX / 2);
  PetscCall(PetscObjectReference((PetscObject)(inheritance->T = T)));
  for (int k = 0; k < 2; k++) PetscCall(VecDuplicate(prior->mean, &inheritance->fine[k]));
  PetscCall(VecDuplicate(coarse->mean, &inheritance->coarse));
  PetscCall(VecDuplicate(coarse->mean, &transfer.s));
  PetscCall(VecDuplicate(coarse->mean, &transfer.y));
  transfer.N = Metric(coarse);
  PetscCall(CompareMetrics(prior, coarse, &transfer));
  PetscCall(AddInherited(coarse, older, &transfer));
  PetscCall(AddOwn(coarse, pairs, &transfer));
  PetscCall(KSPDestroy(&transfer.solver));
  PetscCall(MatDestroy(&transfer.galerkin));
  PetscCall(VecDestroy(&transfer.s));
  PetscCall(VecDestroy(&transfer.y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InheritanceReset(FathomInheritance *inheritance)
{
  PetscFunctionBegin;
  PetscCall(PairsReset(&inheritance->pairs));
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
  if (step == DEFLATE) PetscCall(PairsDeflate(&inheritance->pairs, coarse, NULL, coarse));
  else PetscCall(PairsCorrect(&inheritance->pairs, coarse, NULL, coarse, NULL, NULL));
  PetscCall(MatMultAdd(inheritance->T, coarse, x, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InheritanceApply(FathomInheritance *inheritance, FathomPrior prior, Vec r, Vec z)
{
  const PetscReal rtol = prior->parts->covarianceTolerance;
  const Vec       x = inheritance->fine[0], Nx = inheritance->fine[1];

  PetscFunctionBegin;
  PetscCall(FathomPriorSetUp(prior));
  if (!inheritance->pairs.n || !PriorIsElliptic(prior)) PetscCall(MatSolve(prior->parts->R, r, z));
  else if (Metric(prior) == prior->M) {
    PetscCall(EllipticPrecondition(prior, rtol, r, x));
    PetscCall(MatMult(prior->M, x, Nx));
    PetscCall(Update(inheritance, DEFLATE, Nx, x));
    PetscCall(MatMult(prior->M, x, Nx));
    PetscCall(Update(inheritance, CORRECT, Nx, x));
    PetscCall(MatMult(prior->M, x, Nx));
    PetscCall(EllipticPrecondition(prior, rtol, Nx, z));
  } else {
    PetscCall(VecZeroEntries(x));
    PetscCall(Update(inheritance, DEFLATE, r, x));
    PetscCall(MatMultAdd(Elliptic(prior)->K, x, r, Nx));
    PetscCall(EllipticPrecondition(prior, rtol, Nx, z));
    PetscCall(MatMult(Elliptic(prior)->K, z, Nx));
    PetscCall(Update(inheritance, CORRECT, Nx, z));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
