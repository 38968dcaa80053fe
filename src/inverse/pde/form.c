/* FathomPDE with a form: its blocks, and one KSP for Newton's steps, the adjoint and the incremental solves. */
#include "mat/form/held.h"
#include "mat/element/sum.h"
#include "src/inverse/pde/pdeimpl.h"
#include "src/inverse/pde/sensitivity.h"
#include "src/ksp/passes.h"
#include "src/ksp/loose.h"
#include <fathom/fusedcg.h>
#include "mat/form/form.h"
#include "src/linalg/range.h"
#include "src/sys/kernels.h"
#include "src/fem/numbering.h"
#include <fathom/multigrid.h>

/* The tolerances from which on single precision will do: in a product with a block, and in those of a solve. */
static const PetscReal singleBlocks = 1e-6, singleSolves = 1e-4;

static PetscErrorCode CreateBlock(FathomPDE pde, FathomBlock kind)
{
  const PetscBool solved = (PetscBool)(PDEBlockOf(pde, kind) == &pde->blocks[FATHOM_BLOCK_JACOBIAN]);
  Mat            *A      = &PDEBlockOf(pde, kind)->matrix;
  PetscBool       unassembled, assembles = pde->direct;

  PetscFunctionBegin;
  if (solved && !assembles) PetscCall(PDEPrefersEntries(pde, &assembles));
  PetscCall(FathomFormCreateMatrix(pde->form, kind, !solved ? pde->blockType : assembles ? MATAIJ : NULL, A));
  PetscCall(MatSetOptionsPrefix(*A, ((PetscObject)pde)->prefix));
  if (!solved) PetscCall(MatAppendOptionsPrefix(*A, "block_"));
  PetscCall(PetscObjectTypeCompare((PetscObject)*A, MATELEMENT, &unassembled));
  if (pde->fromOptions && unassembled) PetscCall(MatSetFromOptions(*A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Computes a block at the point in double precision, unless it is there already. */
static PetscErrorCode Update(FathomPDE pde, FathomBlock kind, const FathomPDEPoint *point)
{
  FathomPDEBlock   *block = PDEBlockOf(pde, kind);
  const FathomStamp stamp = PDEStampBlock(pde, kind, point);
  KSP               ksp;
  PC                pc;

  PetscFunctionBegin;
  if (block->stamp == stamp && !block->rounded) PetscFunctionReturn(PETSC_SUCCESS);
  block->stamp   = 0;
  block->rounded = PETSC_FALSE;
  /* Those of the last point are of no more use, and the preconditioner's set-up needs their room. */
  if (block == &pde->blocks[FATHOM_BLOCK_JACOBIAN]) PetscCall(PDEReleaseSecondDerivatives(pde));
  if (!block->matrix) PetscCall(CreateBlock(pde, kind));
  PetscCall(FathomFormComputeBlock(pde->form, kind, point->u, point->m, point->p, block->matrix));
  if (block == &pde->blocks[FATHOM_BLOCK_JACOBIAN]) {
    if (!pde->regular) PetscCall(FormCheckHeld(pde->form, point->u, point->m, block->matrix, &pde->regular));
    PetscCall(SNESGetKSP(pde->snes, &ksp));
    PetscCall(PDEChooseKSPType(pde, ksp));
    /* Most of PETSc's preconditioners never forget a failure. */
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCSetFailedReason(pc, PC_NOERROR));
  }
  block->stamp = stamp;
  PetscCall(PDEKeepBlock(pde, kind));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A block has one scale, and the ratios between the units of components may leave the range of single precision. */
static PetscBool SuitsSingle(FathomPDE pde)
{
  const FathomForm  form  = pde->form;
  const FathomSpace state = form->fields[FATHOM_STATE].space, parameter = form->fields[FATHOM_PARAMETER].space;

  return (PetscBool)(!strcmp(pde->blockType, MATELEMENT) && (pde->mapping.alike || parameter->nAllComponents == 1) &&
                     (state->nAllComponents == 1 || (state->nFields == 1 && FormHasDisplacement(form))));
}

static PetscBool CanRound(FathomPDE pde)
{
  return (PetscBool)(SuitsSingle(pde) && FormIsSimple(pde->form));
}

/* Computes a block at the point in single precision. Given x, it sets y to the product with the transpose, in double. */
static PetscErrorCode Round(FathomPDE pde, FathomBlock kind, const FathomPDEPoint *point, Vec x, Vec y)
{
  FathomPDEBlock *block = PDEBlockOf(pde, kind);

  PetscFunctionBegin;
  block->stamp   = 0;
  block->rounded = PETSC_TRUE;
  if (!block->matrix) PetscCall(CreateBlock(pde, kind));
  PetscCall(FormComputeRoundedBlock(pde->form, kind, (const Vec[]){point->u, point->m, point->p}, block->matrix, x, y));
  block->stamp = PDEStampBlock(pde, kind, point);
  PetscCall(PDEKeepBlock(pde, kind));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsStale(FathomPDE pde, FathomBlock kind, const FathomPDEPoint *point)
{
  return (PetscBool)(PDEBlockOf(pde, kind)->stamp != PDEStampBlock(pde, kind, point));
}

static PetscErrorCode Residual(PETSC_UNUSED SNES snes, Vec u, Vec r, void *ctx)
{
  const FathomPDE pde = (FathomPDE)ctx;

  return FormComputeBalancedResidual(pde->form, u, pde->m, r);
}

static PetscErrorCode Jacobian(PETSC_UNUSED SNES snes, Vec u, Mat A, Mat P, void *ctx)
{
  const FathomPDE pde = (FathomPDE)ctx;

  PetscFunctionBegin;
  PetscCall(Update(pde, FATHOM_BLOCK_JACOBIAN, &(FathomPDEPoint){u, pde->m, NULL}));
  if (A != P) { /* -snes_mf_operator */
    PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp_Form(FathomPDE pde)
{
  Mat A;
  DM  state;
  KSP ksp;
  PC  pc;

  PetscFunctionBegin;
  PetscCall(FathomFormIsLinear(pde->form, &pde->linear));
  PetscCall(FathomFormGetDMs(pde->form, &state, NULL));
  PetscCall(PDESetUpMapping(pde));
  PetscCall(PDECreateTrajectory(pde, PETSC_FALSE));
  PetscCall(PDEChooseDirect(pde));
  PetscCall(PDEChooseMixed(pde));
  PetscCall(CreateBlock(pde, FATHOM_BLOCK_JACOBIAN));
  A = pde->blocks[FATHOM_BLOCK_JACOBIAN].matrix;
  PetscCall(SpaceCreateVec(state, &pde->residual));
  /* A SNES keeps its callbacks on its DM, which other PDEs may share: only the preconditioner gets the real one. */
  PetscCall(SNESSetFunction(pde->snes, pde->residual, Residual, pde));
  PetscCall(SNESSetJacobian(pde->snes, A, A, Jacobian, pde));
  PetscCall(SNESGetKSP(pde->snes, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetDM(pc, state));
  PetscCall(PDESetUpStack(pde));
  if (pde->time) PetscCall(PDESetUpTrajectory(pde));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A preconditioner that cannot be transposed serves the transposed Jacobian as it is, and `transpose` is then cleared. */
static PetscErrorCode PrepareTranspose(FathomPDE pde, KSP ksp, PetscBool *transpose)
{
  const Mat A = pde->blocks[FATHOM_BLOCK_JACOBIAN].matrix;
  PetscBool hypre;
  PC        pc;

  PetscFunctionBegin;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(KSPSetUp(ksp));
  PetscCall(PCApplyTransposeExists(pc, transpose));
  /* BoomerAMG's transposed cycle knows Jacobi relaxation alone. */
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCHYPRE, &hypre));
  if (hypre) *transpose = PETSC_FALSE;
  if (*transpose) PetscFunctionReturn(PETSC_SUCCESS);
  if (!pde->transpose) PetscCall(MatCreateTranspose(A, &pde->transpose));
  PetscCall(KSPSetOperators(ksp, pde->transpose, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A loose solve on a host multiplies as its cycle does, which has judged whether the matrix bears single precision. */
static PetscErrorCode ChooseProducts(FathomPDE pde, KSP ksp, PetscReal rtol, PetscBool *rounds)
{
  const Mat       A         = pde->blocks[FATHOM_BLOCK_JACOBIAN].matrix;
  FathomPrecision precision = FATHOM_PRECISION_SINGLE;
  const char     *fallback;
  PetscBool       cycle;
  PC              pc;

  PetscFunctionBegin;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCPMG, &cycle));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATELEMENT, rounds));
  if (*rounds) PetscCall(MatElementGetPrecision(A, &precision));
  *rounds = (PetscBool)(cycle && precision == FATHOM_PRECISION_DOUBLE && rtol >= singleSolves &&
                        PetscMemTypeHost(KernelMemType()));
  if (!*rounds) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPSetUp(ksp));
  PetscCall(PCMultigridGetPrecision(pc, &precision));
  PetscCall(PCMultigridGetFallback(pc, &fallback));
  *rounds = (PetscBool)(precision == FATHOM_PRECISION_SINGLE && !fallback);
  if (*rounds) PetscCall(MatElementSetPrecision(A, FATHOM_PRECISION_SINGLE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A caller's monitor may read the solver's vectors with DMPlexPointGlobalRead(), which does not make the section. */
static PetscErrorCode PrepareCallbacks(FathomPDE pde)
{
  PetscFunctionBegin;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &pde->lent, 1, MPI_C_BOOL, MPI_LOR, pde->hdr.comm));
  if (pde->lent) PetscCall(DMGetGlobalSection(pde->form->state, &(PetscSection){NULL}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEFormSolveMany(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose, PetscReal rtol,
                                PetscBool warm, PetscInt n, const Vec b[], const Vec x[], PetscBool *converged)
{
  const Mat          A      = pde->blocks[FATHOM_BLOCK_JACOBIAN].matrix;
  KSPConvergedReason reason = KSP_CONVERGED_RTOL;
  PetscBool          symmetric, inexact, direct, rounds;
  KSP                ksp;

  PetscFunctionBegin;
  PetscCall(Update(pde, FATHOM_BLOCK_JACOBIAN, point));
  PetscCall(PDEIsSymmetric(pde, &symmetric));
  PetscCall(SNESGetKSP(pde->snes, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  /* The SNES would give any solve of its KSP the tolerance of a Newton step. */
  PetscCall(SNESKSPGetUseEW(pde->snes, &inexact));
  PetscCall(SNESKSPSetUseEW(pde->snes, PETSC_FALSE));
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPPREONLY, &direct));
  PetscCall(KSPSetInitialGuessNonzero(ksp, (PetscBool)(warm && !direct)));
  PetscCall(ChooseProducts(pde, ksp, n == 1 && !warm ? rtol : 0, &rounds));
  if (transpose && !symmetric) PetscCall(PrepareTranspose(pde, ksp, &transpose));
  PetscCall(PrepareCallbacks(pde));
  PetscCall(KSPSolveMany_Internal(ksp, rtol, transpose, n, b, x, &reason));
  if (rounds) PetscCall(MatElementSetPrecision(A, FATHOM_PRECISION_DOUBLE));
  PetscCall(KSPSetInitialGuessNonzero(ksp, PETSC_FALSE));
  PetscCall(SNESKSPSetUseEW(pde->snes, inexact));
  *converged = reason > 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEFormSolveLinearized(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose, PetscReal rtol,
                                      PetscBool warm, Vec b, Vec x, PetscBool *converged)
{
  return PDEFormSolveMany(pde, point, transpose, rtol, warm, 1, &b, &x, converged);
}

PetscErrorCode PDETakesBundles(FathomPDE pde, PetscBool *takes)
{
  KSP ksp;

  PetscFunctionBegin;
  *takes = PETSC_FALSE;
  if (!pde->form) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SNESGetKSP(pde->snes, &ksp));
  PetscCall(KSPTakesBundles_Internal(ksp, takes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveInBundles(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose, PetscReal rtol,
                                     PetscBool warm, PetscInt nColumns, Vec b, Vec x, PetscBool *converged)
{
  const PetscInt width = PetscMin(nColumns, FATHOM_BUNDLE), rows = pde->stack.n;
  const Vec     *loads;

  PetscFunctionBegin;
  PetscCall(PDEGetColumns(pde, 2 * width, &loads));
  const Vec *solutions = loads + width;

  *converged = PETSC_TRUE;
  for (PetscInt first = 0; first < nColumns && *converged; first += width) {
    const PetscInt n = PetscMin(width, nColumns - first);

    for (PetscInt j = 0; j < n; j++) PetscCall(VecGetPart_Internal(b, (first + j) * rows, loads[j]));
    for (PetscInt j = 0; j < n && warm; j++) PetscCall(VecGetPart_Internal(x, (first + j) * rows, solutions[j]));
    PetscCall(PDEFormSolveMany(pde, point, transpose, rtol, warm, n, loads, solutions, converged));
    for (PetscInt j = 0; j < n; j++) PetscCall(VecSetPart_Internal(x, (first + j) * rows, solutions[j]));
  }

  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A factorization takes all columns in one sweep, as do the Krylov methods that have blocks. */
static PetscErrorCode SolveAtOnce(FathomPDE pde, KSP ksp, PetscBool transpose, PetscInt nColumns, Vec b, Vec x,
                                  PetscBool *converged)
{
  const PetscScalar *from;
  PetscScalar       *to;
  KSPConvergedReason reason;
  PetscLayout        rows;
  Mat                B, X;

  PetscFunctionBegin;
  PetscCall(VecGetLayout(pde->residual, &rows));
  PetscCall(VecGetArrayRead(b, &from));
  PetscCall(VecGetArray(x, &to));
  PetscCall(MatCreateDense(rows->comm, rows->n, PETSC_DECIDE, rows->N, nColumns, (PetscScalar *)from, &B));
  PetscCall(MatCreateDense(rows->comm, rows->n, PETSC_DECIDE, rows->N, nColumns, to, &X));
  PetscCall((transpose ? KSPMatSolveTranspose : KSPMatSolve)(ksp, B, X));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&X));
  PetscCall(VecRestoreArray(x, &to));
  PetscCall(VecRestoreArrayRead(b, &from));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  *converged = (PetscBool)(reason > 0);
  if (*converged) PetscCall(VecIsFinite_Internal(x, converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEFormSolveColumns(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose, PetscReal rtol,
                                   PetscBool warm, PetscInt nColumns, Vec b, Vec x, PetscBool *converged)
{

  const Mat A = pde->blocks[FATHOM_BLOCK_JACOBIAN].matrix;
  PetscBool symmetric, blocks;
  KSP       ksp;

  PetscFunctionBegin;
  PetscCall(Update(pde, FATHOM_BLOCK_JACOBIAN, point));
  PetscCall(PDEIsSymmetric(pde, &symmetric));
  PetscCall(SNESGetKSP(pde->snes, &ksp));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &blocks, KSPPREONLY, KSPHPDDM, ""));
  if (blocks) PetscCall(KSPSetOperators(ksp, A, A));
  if (blocks) PetscCall(SolveAtOnce(pde, ksp, (PetscBool)(transpose && !symmetric), nColumns, b, x, converged));
  else PetscCall(SolveInBundles(pde, point, transpose, rtol, warm, nColumns, b, x, converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the right-hand side of a linear PDE in its residual. A device keeps its zero, since it is slow to allocate. */
static PetscErrorCode ComputeLoad(FathomPDE pde, Vec m)
{
  PetscBool teams;

  PetscFunctionBegin;
  if (!pde->zero) PetscCall(VecDuplicate(pde->residual, &pde->zero));
  PetscCall(FathomFormComputeResidual(pde->form, pde->zero, m, pde->residual));
  PetscCall(VecScale(pde->residual, -1));
  PetscCall(KernelsGetTeams(&teams, NULL));
  if (!teams) PetscCall(VecDestroy(&pde->zero));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEFormSolve(FathomPDE pde, Vec m, PetscReal rtol, PetscBool warm, Vec u, PetscBool *converged)
{
  SNESConvergedReason reason;
  PetscReal           own;
  KSP                 ksp;

  PetscFunctionBegin;
  if (pde->linear) {
    PetscCall(ComputeLoad(pde, m));
    if (!warm) PetscCall(VecZeroEntries(u));
    PetscCall(VecIsFinite_Internal(pde->residual, converged));
    if (*converged)
      PetscCall(PDEFormSolveLinearized(pde, &(FathomPDEPoint){u, m, NULL}, PETSC_FALSE, rtol, warm, pde->residual, u,
                                       converged));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  pde->m = m;
  PetscCall(SNESGetKSP(pde->snes, &ksp));
  PetscCall(KSPGetTolerances(ksp, &own, NULL, NULL, NULL));
  PetscCall(PrepareCallbacks(pde));
  PetscCall(SNESSolve(pde->snes, NULL, u));
  PetscCall(KSPSetTolerances(ksp, own, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(SNESGetConvergedReason(pde->snes, &reason));
  *converged = reason > 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A gradient is the one product with C that needs double precision, unless a search has come very near its end. */
PetscErrorCode PDEFormApplyBlock(FathomPDE pde, const FathomPDEPoint *point, FathomBlock block, PetscBool transpose,
                                 Vec x, Vec y)
{
  PetscBool deterministic;

  PetscFunctionBegin;
  PetscCall(KernelsGetDeterministic(&deterministic));
  if (block == FATHOM_BLOCK_C && transpose && !pde->time && CanRound(pde) && !deterministic &&
      IsStale(pde, block, point))
    PetscCall(Round(pde, block, point, x, y));
  else {
    PetscCall(Update(pde, block, point));
    PetscCall((transpose ? MatMultTranspose : MatMult)(PDEBlockOf(pde, block)->matrix, x, y));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddProducts_Form(FathomPDE pde, const FathomPDEPoint *point, PetscInt n,
                                       const FathomBlockProduct products[], Vec y, PetscBool *done)
{
  FathomSummand summands[FATHOM_MAX_SUMMANDS];
  PetscInt      count = 0;

  PetscFunctionBegin;
  if (strcmp(pde->blockType, MATELEMENT) != 0 || !FormIsSimple(pde->form)) PetscFunctionReturn(PETSC_SUCCESS);
  for (const FathomBlockProduct *p = products; p < products + n; p++) {
    FathomPrecision precision;

    if (p->block == FATHOM_BLOCK_WUU && pde->linear) continue;
    PetscCall(Update(pde, p->block, point));
    PetscCall(MatElementGetPrecision(pde->blocks[p->block].matrix, &precision));
    if (precision != FATHOM_PRECISION_DOUBLE) PetscFunctionReturn(PETSC_SUCCESS);
    summands[count++] = (FathomSummand){pde->blocks[p->block].matrix, p->transpose, p->alpha, p->x};
  }
  PetscCall(ElementAddProducts(count, summands, y));
  *done = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscReal PDERoundingError(PetscReal rtol)
{
  return rtol >= singleBlocks ? singleBlocks : 0;
}

PetscBool PDERoundsProducts(FathomPDE pde, PetscReal rtol, PetscInt count)
{
  return (PetscBool)(rtol >= singleBlocks && (count >= FATHOM_BUNDLE / 2 ? SuitsSingle(pde) : CanRound(pde)));
}

PetscErrorCode PDEFormAddRoundedProducts(FathomPDE pde, const FathomPDEPoint *point, const FathomBlockProduct *product,
                                         PetscInt count, const Vec x[], PetscBool whole, const Vec y[])
{
  FathomMapping  *mapping = &pde->mapping;
  const PetscBool mapped  = (PetscBool)(whole && mapping->P);
  PetscInt        j       = 0;

  PetscFunctionBegin;
  if (IsStale(pde, product->block, point))
    PetscCall(CanRound(pde) ? Round(pde, product->block, point, NULL, NULL) : Update(pde, product->block, point));
  const Mat A = PDEBlockOf(pde, product->block)->matrix;

  for (; count - j >= FATHOM_BUNDLE / 4; j += FATHOM_BUNDLE) {
    if (mapped) PetscCall(PDESetUpWayBack(pde));
    PetscCall(ElementAddRoundedProducts(A, product->transpose, product->alpha, PetscMin(count - j, FATHOM_BUNDLE),
                                        x + j, mapped ? mapping->back : NULL, y + j, &pde->bundles));
  }
  for (; j < count; j++) {
    PetscCall(ElementMultRounded(A, product->transpose, product->alpha, x[j], mapped ? INSERT_VALUES : ADD_VALUES,
                                 mapped ? mapping->y : y[j], &pde->bundles));
    if (mapped) PetscCall(MatMultTransposeAdd(mapping->P, mapping->y, y[j], y[j]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEAddProductsMany(FathomPDE pde, const FathomPDEPoint *point, PetscReal rtol, PetscInt n,
                                  const FathomBlockProduct products[], PetscInt count, const Vec *const x[],
                                  const Vec y[])
{
  const PetscBool rounds =
    (PetscBool)(pde->ops->addproducts == AddProducts_Form && PDERoundsProducts(pde, rtol, count));
  FathomBlockProduct own[FATHOM_MAX_SUMMANDS];

  PetscFunctionBegin;
  for (PetscInt k = 0; k < n && rounds; k++) {
    if (products[k].block != FATHOM_BLOCK_WUU || !pde->linear)
      PetscCall(PDEFormAddRoundedProducts(pde, point, &products[k], count, x[k], PETSC_FALSE, y));
  }
  for (PetscInt j = 0; j < count && !rounds; j++) {
    for (PetscInt k = 0; k < n; k++)
      own[k] = (FathomBlockProduct){products[k].block, products[k].transpose, products[k].alpha, x[k][j]};
    PetscCall(PDEAddProducts(pde, point, n, own, y[j]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode View_Form(FathomPDE pde, PetscViewer viewer)
{
  KSP ksp;

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "blocks other than the Jacobian: %s\n", pde->blockType));
  PetscCall(FathomFormView(pde->form, viewer));
  PetscCall(SNESGetKSP(pde->snes, &ksp));
  PetscCall(pde->linear ? KSPView(ksp, viewer) : SNESView(pde->snes, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDESetForm - Sets the equation

  Collective

  Input Parameters:
+ pde  - the PDE
- form - its weak form; the `MatType` of the state's `DM` is that of the Jacobian

  Level: beginner

.seealso: `FathomPDE`, `FathomForm`, `FathomPDEGetForm()`, `FathomPDESetCallbacks()`
@*/
PetscErrorCode FathomPDESetForm(FathomPDE pde, FathomForm form)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  PetscValidHeader(form, 2);
  PDECheckNoEquation(pde);
  PetscCall(PetscObjectReference((PetscObject)form));
  PetscCall(FathomFormDestroy(&pde->form));
  pde->form = form;
  *pde->ops = (FathomPDEOps){.setup           = SetUp_Form,
                             .solve           = PDEFormSolve,
                             .solvelinearized = PDEFormSolveLinearized,
                             .applyblock      = PDEFormApplyBlock,
                             .addproducts     = AddProducts_Form,
                             .view            = View_Form};
  PetscFunctionReturn(PETSC_SUCCESS);
}
