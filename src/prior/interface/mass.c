/* FathomPrior: its mass matrix M, and the solves with it. */
#include "src/prior/interface/prior.h"
#include "mat/form/form.h"
#include "src/sys/stack.h"
#include "src/fem/basis.h"
#include "src/fem/jacobian.h"
#include "src/linalg/aij.h"
#include "src/ksp/passes.h"
#include "src/ksp/polynomial.h"
#include "src/linalg/many.h"
#include "src/linalg/queue.h"
#include <fathom/fusedcg.h>
#include <fathom/hints.h>
#include <petscblaslapack.h>
#include "src/fem/differences.h"
#include "src/fem/dm.h"

/* D inv(A) D for the mass matrix A of the reference cell, with the diagonal D. */
static PetscErrorCode InvertReference(const FathomElement *element, const FathomRule *rule, PetscReal A[])
{
  const PetscInt     n    = element->nNodes;
  const PetscBLASInt size = (PetscBLASInt)n;
  PetscBLASInt       info;
  PetscReal         *values;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n, &values));
  for (PetscInt q = 0; q < rule->nPoints; q++) {
    ElementTabulate(element, &rule->points[q * element->dim], values, NULL);
    for (PetscInt k = 0; k < n * n; k++) A[k] += rule->weights[q] * values[k / n] * values[k % n];
  }
  for (PetscInt i = 0; i < n; i++) values[i] = A[i * n + i];
  PetscCallBLAS("LAPACKpotrf", LAPACKpotrf_("U", &size, A, &size, &info));
  if (!info) PetscCallBLAS("LAPACKpotri", LAPACKpotri_("U", &size, A, &size, &info));
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "The mass matrix of the reference cell is singular");
  for (PetscInt i = 0; i < n; i++) {
    for (PetscInt j = 0; j <= i; j++) A[j * n + i] = A[i * n + j] *= values[i] * values[j];
  }
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The sum over the cells of W inv(A) W, where A is a cell's mass matrix and W its share of the diagonal of M. Each cell
  is taken for affine. With Q1 hexahedra, B M has a condition number of (4/3)^3 where Jacobi's has 27.
*/
static PetscErrorCode InvertCells(FathomForm form, Mat M, Mat *B)
{
  const FathomGhosted  *field = &form->fields[FATHOM_STATE];
  const FathomFormTerm *term  = form->terms;
  const FathomSpace     space = field->space;
  FathomAssembly        assembly;
  FathomCellShapes      shapes;
  FathomRule            rule;
  PetscReal            *reference, *sizes, *unused, *gradients[2];
  Vec                   weights;

  PetscFunctionBegin;
  PetscCall(CellShapesSetUp(form->state, &shapes));
  PetscCall(RuleSetUp(space->element.shape, 2 * space->element.degree, &rule));
  const PetscInt n = space->element.nNodes, dim = rule.dim, corners = shapes.element.nNodes;

  PetscCall(PetscCalloc5(n * n, &reference, space->nCells, &sizes, corners, &unused, corners * dim, &gradients[0],
                         corners * dim, &gradients[1]));
  PetscCall(InvertReference(&space->element, &rule, reference));
  /* The first and the last point of a rule lie across the cell from each other. */
  for (int k = 0; k < 2; k++)
    ElementTabulate(&shapes.element, &rule.points[k * (rule.nPoints - 1) * dim], unused, gradients[k]);
  for (PetscInt cell = 0; cell < space->nCells; cell++) {
    PetscReal jacobian[9], adjugate[9], determinant;

    for (int k = 0; k < 2; k++) {
      CellShapesMap(&shapes, cell, NULL, gradients[k], NULL, jacobian);
      Adjugate(dim, jacobian, adjugate, determinant);
      sizes[PlaceOfCell(space->nCells, cell)] += PetscAbsReal(determinant) / 2;
    }
  }
  PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, ((PetscObject)M)->type_name, B));
  PetscCall(AssemblyBegin(field, field, PETSC_FALSE, *B, &assembly));
  PetscCall(AssemblyAddScaled(&assembly,
                              &(FathomElementTerm){&(struct _n_FathomTensor){.geometry = term->geometry}, *term->states,
                                                   *term->states, term->schedule},
                              reference, sizes));
  PetscCall(AssemblyEnd(&assembly));
  PetscCall(MatCreateVecs(M, NULL, &weights));
  PetscCall(MatGetDiagonal(M, weights));
  PetscCall(VecReciprocal(weights));
  PetscCall(MatDiagonalScale(*B, weights, weights));
  PetscCall(VecDestroy(&weights));
  PetscCall(PetscFree5(reference, sizes, unused, gradients[0], gradients[1]));
  PetscCall(RuleReset(&rule));
  PetscCall(CellShapesReset(&shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AssembleMass(FathomPrior prior, FathomForm form, PETSC_UNUSED PetscInt component, Mat matrices[2])
{
  MatType type;

  PetscFunctionBegin;
  PetscCall(PriorGetMatType(prior, form, &type));
  PetscCall(PriorAssembleScalar(form, &(FathomHelmholtz){.mass = 1}, type, &matrices[0]));

  if (!prior->parts->mass.lumped && form->integrals->domain == FATHOM_ON_CELLS)
    PetscCall(InvertCells(form, matrices[0], &matrices[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces M by its row sums. */
static PetscErrorCode Lump(FathomPrior prior)
{
  Vec       sums, diagonal;
  PetscReal least;

  PetscFunctionBegin;
  PetscCall(PriorGetRows(prior->M, &sums, &diagonal));
  PetscCall(VecPointwiseDivide(diagonal, sums, diagonal));
  PetscCall(VecMin(diagonal, NULL, &least));
  PetscCall(MatDestroy(&prior->M));
  PetscCall(MatCreateDiagonal(sums, &prior->M));
  PetscCall(VecDestroy(&sums));
  PetscCall(VecDestroy(&diagonal));
  PetscCheck(least > 0.01, PriorComm(prior), PETSC_ERR_ARG_INCOMP,
             "Cannot lump the prior's mass matrix: a row sums to %.2g of its diagonal, as with quadratic simplices",
             (double)least);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EstimateSpectrum(PC pc, DM dm, PetscReal rtol, PetscInt maxIterations, PetscReal bounds[2],
                                KSPConvergedReason *reason)
{
  KSP ksp;
  Mat A;
  Vec b, x;

  PetscFunctionBegin;
  PetscCall(PCGetOperators(pc, &A, NULL));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FathomRandomFillVec(0, FATHOM_STREAM_PROBE, 0, dm, b));
  PetscCall(MatGetDiagonal(A, x));
  PetscCall(VecSqrtAbs(x));
  PetscCall(VecPointwiseMult(b, b, x));
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)pc), &ksp));
  PetscCall(KSPSetPC(ksp, pc));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetNormType(ksp, KSP_NORM_NATURAL));
  PetscCall(KSPSetTolerances(ksp, rtol, 0, PETSC_UNLIMITED, maxIterations));
  PetscCall(KSPSetComputeSingularValues(ksp, PETSC_TRUE));
  CallNested(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, reason));
  if (*reason > 0 || *reason == KSP_DIVERGED_ITS)
    PetscCall(KSPComputeExtremeSingularValues(ksp, &bounds[1], &bounds[0]));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The polynomial alone serves a rough solve, without a wait. In another, it gains a few digits for each iteration. */
static PetscErrorCode Solve(FathomPrior prior, PetscReal wanted, PetscInt n, const Vec b[], const Vec x[])
{
  const FathomMass *mass = &prior->parts->mass;
  PetscReal         rtol;
  PetscBool         usual;

  PetscFunctionBegin;
  PetscCall(KSPGetTolerances(mass->ksp, &rtol, NULL, NULL, NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)mass->ksp, KSPFUSEDCG, &usual));
  rtol = PetscClipInterval(PetscMax(rtol, wanted), PETSC_MACHINE_EPSILON, 0.5);
  if (usual && n == 1 && mass->rough > 0 && wanted >= mass->rough) {
    PetscCall(FathomMatSetTolerance(mass->preconditioner, rtol));
    PetscCall(MatMult(mass->preconditioner, b[0], x[0]));
  } else {
    const PetscReal iterations = PetscCeilReal(PetscLog10Real(rtol) / -4);

    /* In single precision, each pass of the solve then takes one iteration. */
    PetscCall(FathomMatSetTolerance(mass->preconditioner, mass->single ? PetscMax(rtol, FATHOM_SINGLE_GAIN) / 3
                                                                       : PetscPowReal(rtol, 1 / iterations) / 2));
    PetscCall(PriorSolveManyWith(prior, mass->ksp, wanted, n, b, x));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The bounds of the spectrum are estimates, so the polynomial must prove itself before it goes unchecked. */
static PetscErrorCode TryPolynomial(FathomPrior prior, Mat polynomial, PetscReal rough)
{
  PetscReal size, error;
  Vec      *work;

  PetscFunctionBegin;
  PetscCall(VecDuplicateVecs(prior->mean, 3, &work));
  PetscCall(FathomRandomFillVec(0, FATHOM_STREAM_PROBE, 0, NULL, work[0]));
  PetscCall(MatMult(prior->M, work[0], work[1]));
  PetscCall(FathomMatSetTolerance(polynomial, rough));
  PetscCall(MatMult(polynomial, work[1], work[2]));
  PetscCall(VecAXPY(work[2], -1, work[0]));
  PetscCall(VecNorm(work[0], NORM_INFINITY, &size));
  PetscCall(VecNorm(work[2], NORM_INFINITY, &error));
  PetscCall(VecDestroyVecs(3, &work));
  prior->parts->mass.rough = error <= 3 * rough * size ? rough : 0;
  PetscCall(PetscInfo(prior, "The polynomial of the mass matrix leaves an error of %g\n", (double)(error / size)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Replaces a sparse preconditioner by a polynomial in it. On a device that spares CG's launches and waits, and on a host it
  runs in single precision.
*/
static PetscErrorCode CreatePolynomial(FathomPrior prior, PC pc)
{
  FathomMass        *mass = &prior->parts->mass;
  KSPConvergedReason reason;
  PetscReal          bounds[2] = {0};
  PetscBool          defers, sparse, host;
  Mat                polynomial;

  PetscFunctionBegin;
  PetscCall(MatIsAIJ_Internal(mass->preconditioner, &sparse));
  if (sparse) PetscCall(EstimateSpectrum(pc, NULL, 1e-3, 12, bounds, &reason));
  if (!(bounds[0] > 0)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(QueueDefers(&defers));
  PetscCall(VecIsForHost_Internal(prior->mean, &host));
  mass->single = (PetscBool)(!defers || host);
  PetscCall(MatCreatePolynomial_Internal(
    prior->M, mass->preconditioner, (PetscReal[]){0.93 * bounds[0], 1.07 * bounds[1]},
    mass->single ? FATHOM_PRECISION_SINGLE : FATHOM_PRECISION_DOUBLE, prior->mean, &polynomial));
  PetscCall(TryPolynomial(prior, polynomial, mass->single ? 1e-6 : 1e-8));
  PetscCall(MatDestroy(&mass->preconditioner));
  mass->preconditioner = polynomial;
  PetscCall(KSPSetOperators(mass->ksp, prior->M, polynomial));
  /* Its first solve may come late in a search, where new vectors would hold a device up. */
  if (defers) PetscCall(KSPSetUp(mass->ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorSolveMassMany(FathomPrior prior, PetscReal rtol, PetscInt n, const Vec b[], const Vec x[])
{
  PetscLogEvent event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("PriorSolveMass", FATHOM_PRIOR_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, prior, 0, 0, 0));
  if (prior->ops->solvemass) {
    for (PetscInt j = 0; j < n; j++) PetscUseTypeMethod(prior, solvemass, rtol, b[j], x[j]);
  } else if (prior->parts->mass.lumped) PetscCall(MatMultMany_Internal(prior->parts->mass.preconditioner, n, b, x));
  else PetscCall(Solve(prior, rtol, n, b, x));
  PetscCall(PetscLogEventEnd(event, prior, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorSolveMass(FathomPrior prior, PetscReal rtol, Vec b, Vec x)
{
  return PriorSolveMassMany(prior, rtol, 1, &b, &x);
}

PetscErrorCode PriorSetUpMassSolver(FathomPrior prior)
{
  FathomMass *mass = &prior->parts->mass;
  PetscBool   multiplies;
  PCType      type;
  PC          pc;

  PetscFunctionBegin;
  if (prior->ops->solvemass) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPGetPC(mass->ksp, &pc));
  PetscCall(PCGetType(pc, &type));
  if (!type) PetscCall(PCSetType(pc, PCMAT));
  if (mass->optionsPending) PetscCall(KSPSetFromOptions(mass->ksp));
  mass->optionsPending = PETSC_FALSE;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCMAT, &multiplies));
  if (multiplies) PetscCall(PCMatSetApplyOperation(pc, MATOP_MULT));
  PetscCall(KSPSetOperators(mass->ksp, prior->M, multiplies ? mass->preconditioner : prior->M));
  if (multiplies) PetscCall(CreatePolynomial(prior, pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Cells weigh as their volumes. Plain numbers weigh so that their norm has no unit. */
static PetscErrorCode CreateDiagonalMass(FathomPrior prior)
{
  Vec weights;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(prior->mean, &weights));
  PetscCall(prior->dm ? CellsMeasure(prior->dm, weights) : VecSet(weights, 1 / PriorVariance(prior)));
  PetscCall(MatCreateDiagonal(weights, &prior->M));
  PetscCall(VecDestroy(&weights));
  prior->parts->mass.lumped = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorSetUpMass(FathomPrior prior)
{
  FathomMass *mass = &prior->parts->mass;
  PetscBool   onCells;
  Vec         diagonal;

  PetscFunctionBegin;
  PetscCall(PriorResetMass(prior));
  PetscCall(DMIsOnCells_Internal(prior->dm, &onCells));
  if (prior->given[1]) {
    PetscCall(PriorCheckGiven(prior));
    PetscCall(PetscObjectReference((PetscObject)(prior->M = prior->given[1])));
  } else if (onCells || !prior->dm) PetscCall(CreateDiagonalMass(prior));
  else PetscCall(PriorAssemble(prior, AssembleMass, &prior->M, &mass->preconditioner));
  if (mass->lumped) PetscCall(Lump(prior));
  if (!prior->given[1]) PetscCall(MatAllowCopy_Internal(prior->M));
  if (!mass->preconditioner) {
    PetscCall(VecDuplicate(prior->mean, &diagonal));
    PetscCall(MatGetDiagonal(prior->M, diagonal));
    PetscCall(VecReciprocal(diagonal));
    PetscCall(MatCreateDiagonal(diagonal, &mass->preconditioner));
    PetscCall(VecDestroy(&diagonal));
  }
  PetscCall(PriorSetUpMassSolver(prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorResetMass(FathomPrior prior)
{
  PetscFunctionBegin;
  PetscCall(MatDestroy(&prior->M));
  PetscCall(MatDestroy(&prior->parts->mass.preconditioner));
  prior->parts->mass.rough = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}
