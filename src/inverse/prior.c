/* FathomPrior: the BiLaplacian prior. */
#include "src/inverse/inverse.h"
#include "src/fem/geometry.h"
#include "src/linalg/shell.h"
#include <fathom/hints.h>
#include <fathom/multigrid.h>

static PetscClassId FATHOM_PRIOR_CLASSID;

struct _p_FathomPrior {
  PETSCHEADER(int);
  DM        dm;
  PetscReal gamma, delta;
  PetscBool robin;
  PetscInt  quadratureDegree;
  PetscReal tolerance; /* that a solver has said will do for solves with R */
  KSP       kspK, kspM;
  PetscBool current;
  Mat       K, M, R, inverseMass;
  Vec       mean, work[2];
};

static PetscErrorCode CreateSolver(FathomPrior prior, const char prefix[], PCType type, KSP *ksp)
{
  PC pc;

  PetscFunctionBegin;
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)prior), ksp));
  PetscCall(KSPSetOptionsPrefix(*ksp, prefix));
  PetscCall(KSPSetType(*ksp, KSPCG));
  PetscCall(KSPSetTolerances(*ksp, 1e-12, 0, PETSC_CURRENT, 1000));
  PetscCall(KSPGetPC(*ksp, &pc));
  PetscCall(PCSetType(pc, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorCreate(MPI_Comm comm, FathomPrior *prior)
{
  PetscFunctionBegin;
  PetscCall(FathomClassRegister("Fathom Prior", &FATHOM_PRIOR_CLASSID));
  PetscCall(PetscHeaderCreate(*prior, FATHOM_PRIOR_CLASSID, "FathomPrior", "Gaussian prior", "Fathom", comm,
                              FathomPriorDestroy, FathomPriorView));
  PetscCall(PetscObjectSetOptionsPrefix((PetscObject)*prior, "prior_"));
  (*prior)->gamma = (*prior)->delta = 1;
  (*prior)->quadratureDegree        = PETSC_DETERMINE;
  PetscCall(CreateSolver(*prior, "prior_", PCPMG, &(*prior)->kspK));
  PetscCall(CreateSolver(*prior, "prior_mass_", PCJACOBI, &(*prior)->kspM));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Changed(FathomPrior prior)
{
  PetscFunctionBegin;
  prior->current = PETSC_FALSE;
  PetscCall(PetscObjectStateIncrease((PetscObject)prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorSetDM(FathomPrior prior, DM dm)
{
  PetscFunctionBegin;
  PetscCheck(!prior->R, PetscObjectComm((PetscObject)prior), PETSC_ERR_ARG_WRONGSTATE,
             "Cannot change the DM once the FathomPrior is set up");
  PetscCall(PetscObjectReference((PetscObject)dm));
  PetscCall(DMDestroy(&prior->dm));
  prior->dm = dm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorGetDM(FathomPrior prior, DM *dm)
{
  PetscFunctionBegin;
  *dm = prior->dm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorSetCoefficients(FathomPrior prior, PetscReal gamma, PetscReal delta)
{
  PetscFunctionBegin;
  PetscCheck(FathomIsPositive(gamma), PetscObjectComm((PetscObject)prior), PETSC_ERR_ARG_OUTOFRANGE,
             "The prior's gamma (-prior_gamma) must be positive and finite, not %g", (double)gamma);
  PetscCheck(FathomIsPositive(delta), PetscObjectComm((PetscObject)prior), PETSC_ERR_ARG_OUTOFRANGE,
             "The prior's delta (-prior_delta) must be positive and finite, not %g", (double)delta);
  prior->gamma = gamma;
  prior->delta = delta;
  PetscCall(Changed(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorSetRobin(FathomPrior prior, PetscBool robin)
{
  prior->robin = robin;
  return Changed(prior);
}

PetscErrorCode FathomPriorSetQuadratureDegree(FathomPrior prior, PetscInt degree)
{
  prior->quadratureDegree = degree;
  return Changed(prior);
}

PetscErrorCode FathomPriorSetFromOptions(FathomPrior prior)
{
  PetscReal gamma = prior->gamma, delta = prior->delta;

  PetscFunctionBegin;
  PetscObjectOptionsBegin((PetscObject)prior);
  PetscCall(
    PetscOptionsReal("-gamma", "Coefficient of the stiffness", "FathomPriorSetCoefficients", gamma, &gamma, NULL));
  PetscCall(PetscOptionsReal("-delta", "Coefficient of the mass", "FathomPriorSetCoefficients", delta, &delta, NULL));
  PetscCall(PetscOptionsBool("-robin", "Add the Robin term", "FathomPriorSetRobin", prior->robin, &prior->robin, NULL));
  PetscOptionsEnd();
  PetscCall(FathomPriorSetCoefficients(prior, gamma, delta));
  PetscCall(KSPSetFromOptions(prior->kspK));
  PetscCall(KSPSetFromOptions(prior->kspM));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(KSP ksp, PetscReal rtol, Vec b, Vec x)
{
  KSPConvergedReason reason;
  PetscReal          own;

  PetscFunctionBegin;
  PetscCall(KSPGetTolerances(ksp, &own, NULL, NULL, NULL));
  PetscCall(KSPSetTolerances(ksp, PetscMax(own, rtol), PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPSetTolerances(ksp, own, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(VecFlag(x, reason < 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Precision(Mat R, Vec x, Vec y)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(R, &prior));
  PetscCall(MatMult(prior->K, x, prior->work[0]));
  PetscCall(Solve(prior->kspM, 0, prior->work[0], prior->work[1]));
  PetscCall(MatMult(prior->K, prior->work[1], y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSolve_Precision(Mat R, Vec x, Vec y)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(R, &prior));
  PetscCall(Solve(prior->kspK, prior->tolerance, x, prior->work[0]));
  PetscCall(MatMult(prior->M, prior->work[0], prior->work[1]));
  PetscCall(Solve(prior->kspK, prior->tolerance, prior->work[1], y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_InverseMass(Mat A, Vec x, Vec y)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &prior));
  PetscCall(Solve(prior->kspM, 0, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatSetTolerance_Precision(Mat R, PetscReal rtol)
{
  FathomPrior prior;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(R, &prior));
  prior->tolerance = rtol;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorSetUp(FathomPrior prior)
{
  FathomForm form;
  PetscReal  constants[10] = {1};
  PetscInt   dim, degree;
  PetscBool  kokkos;
  PC         pc;

  PetscFunctionBegin;
  if (prior->current) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(prior->dm, PetscObjectComm((PetscObject)prior), PETSC_ERR_ARG_WRONGSTATE, "Call FathomPriorSetDM() first");
  PetscCall(DMGetDimension(prior->dm, &dim));
  PetscCall(FathomFormCreate(PetscObjectComm((PetscObject)prior), &form));
  PetscCall(FathomFormSetDMs(form, prior->dm, NULL));
  PetscCall(FathomFormSetDensity(form, FathomDensityHelmholtz));
  PetscCall(FathomFormSetQuadratureDegree(form, prior->quadratureDegree));
  if (!prior->R) {
    PetscCall(DMCreateGlobalVector(prior->dm, &prior->mean));
    for (int k = 0; k < 2; k++) PetscCall(VecDuplicate(prior->mean, &prior->work[k]));
    PetscCall(PetscObjectTypeCompareAny((PetscObject)prior->mean, &kokkos, VECSEQKOKKOS, VECMPIKOKKOS, ""));
    PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, kokkos ? MATAIJKOKKOS : MATAIJ, &prior->M));
    PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, kokkos ? MATAIJKOKKOS : MATAIJ, &prior->K));
    PetscCall(FathomMatCreateSymmetricShell(prior->mean, prior, MatMult_InverseMass, &prior->inverseMass));
    PetscCall(FathomMatCreateSymmetricShell(prior->mean, prior, MatMult_Precision, &prior->R));
    PetscCall(MatShellSetOperation(prior->R, MATOP_SOLVE, (PetscErrorCodeFn *)MatSolve_Precision));
    PetscCall(
      PetscObjectComposeFunction((PetscObject)prior->R, FATHOM_MAT_SET_TOLERANCE, FathomMatSetTolerance_Precision));
  }
  PetscCall(FathomFormSetConstants(form, 10, constants));
  PetscCall(FathomFormComputeBlock(form, FATHOM_BLOCK_JACOBIAN, prior->mean, NULL, NULL, prior->M));
  constants[0] = prior->delta;
  for (PetscInt d = 0; d < dim; d++) constants[1 + d * dim + d] = prior->gamma;
  PetscCall(FathomFormSetConstants(form, 10, constants));
  PetscCall(FathomFormComputeBlock(form, FATHOM_BLOCK_JACOBIAN, prior->mean, NULL, NULL, prior->K));
  PetscCall(FathomFormGetQuadratureDegree(form, &degree));
  if (prior->robin)
    PetscCall(FathomAddBoundaryMass(prior->dm, degree, PetscSqrtReal(prior->gamma * prior->delta) / 1.42, prior->K));
  PetscCall(MatSetOption(prior->K, MAT_SPD, PETSC_TRUE));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(KSPSetOperators(prior->kspM, prior->M, prior->M));
  PetscCall(KSPSetOperators(prior->kspK, prior->K, prior->K));
  PetscCall(KSPGetPC(prior->kspK, &pc));
  PetscCall(PCSetDM(pc, prior->dm));
  prior->current = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorGetMean(FathomPrior prior, Vec *mean)
{
  PetscFunctionBegin;
  PetscCall(FathomPriorSetUp(prior));
  *mean = prior->mean;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorGetPrecision(FathomPrior prior, Mat *R)
{
  PetscFunctionBegin;
  PetscCall(FathomPriorSetUp(prior));
  *R = prior->R;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorGetMass(FathomPrior prior, Mat *M, Mat *inverse)
{
  PetscFunctionBegin;
  PetscCall(FathomPriorSetUp(prior));
  if (M) *M = prior->M;
  if (inverse) *inverse = prior->inverseMass;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorView(FathomPrior prior, PetscViewer viewer)
{
  PetscBool ascii;

  PetscFunctionBegin;
  PetscCall(FathomViewBegin((PetscObject)prior, &viewer, &ascii));
  if (ascii)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  BiLaplacian: gamma %g, delta %g, %s the Robin term\n",
                                     (double)prior->gamma, (double)prior->delta, prior->robin ? "with" : "without"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPriorDestroy(FathomPrior *prior)
{
  PetscFunctionBegin;
  if (FathomDereference(prior)) PetscFunctionReturn(PETSC_SUCCESS);
  if ((*prior)->R) PetscCall(PetscObjectComposeFunction((PetscObject)(*prior)->R, FATHOM_MAT_SET_TOLERANCE, NULL));
  PetscCall(KSPDestroy(&(*prior)->kspK));
  PetscCall(KSPDestroy(&(*prior)->kspM));
  PetscCall(MatDestroy(&(*prior)->K));
  PetscCall(MatDestroy(&(*prior)->M));
  PetscCall(MatDestroy(&(*prior)->R));
  PetscCall(MatDestroy(&(*prior)->inverseMass));
  PetscCall(VecDestroy(&(*prior)->mean));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&(*prior)->work[k]));
  PetscCall(DMDestroy(&(*prior)->dm));
  PetscCall(PetscHeaderDestroy(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}
