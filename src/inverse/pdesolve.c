/* FathomPDE: the forward solve, and the solves and products of the linearization. */
#include "src/inverse/pde.h"

PetscErrorCode FathomPDECreateBlock_Private(FathomPDE pde, FathomBlock block)
{
  Mat      *A = &pde->blocks[block].matrix;
  PetscBool unassembled;

  PetscFunctionBegin;
  PetscCall(FathomFormCreateMatrix(pde->form, block, block == FATHOM_BLOCK_JACOBIAN ? NULL : pde->blockType, A));
  PetscCall(MatSetOptionsPrefix(*A, ((PetscObject)pde)->prefix));
  if (block != FATHOM_BLOCK_JACOBIAN) PetscCall(MatAppendOptionsPrefix(*A, "block_"));
  PetscCall(PetscObjectTypeCompare((PetscObject)*A, MATELEMENT, &unassembled));
  if (pde->fromOptions && unassembled) PetscCall(MatSetFromOptions(*A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseKSPType(FathomPDE pde)
{
  PetscBool known, symmetric, isCG;
  KSP       ksp;

  PetscFunctionBegin;
  PetscCall(MatIsSymmetricKnown(pde->blocks[FATHOM_BLOCK_JACOBIAN].matrix, &known, &symmetric));
  if (pde->keepKSPType || (known && symmetric)) PetscFunctionReturn(PETSC_SUCCESS);
  pde->keepKSPType = PETSC_TRUE;
  PetscCall(SNESGetKSP(pde->snes, &ksp));
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPCG, &isCG));
  if (!isCG) PetscFunctionReturn(PETSC_SUCCESS);
  /* Flexible, since a single-precision cycle is linear to seven digits only. */
  PetscCall(PetscInfo(pde, "The Jacobian is not symmetric: FGMRES replaces CG\n"));
  PetscCall(KSPSetType(ksp, KSPFGMRES));
  if (pde->fromOptions) PetscCall(KSPSetFromOptions(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Computes a block at the point, unless it is there already. */
static PetscErrorCode Update(FathomPDE pde, FathomBlock kind, const FathomPDEPoint *point)
{
  FathomPDEBlock   *block     = &pde->blocks[kind];
  const PetscObject sources[] = {(PetscObject)pde->form,
                                 pde->linear && kind == FATHOM_BLOCK_JACOBIAN ? NULL : (PetscObject)point->u,
                                 (PetscObject)point->m, kind >= FATHOM_BLOCK_WUU ? (PetscObject)point->p : NULL};

  PetscFunctionBegin;
  for (int i = 0; i < 4; i++) {
    const PetscObjectId    id    = sources[i] ? sources[i]->id : 0;
    const PetscObjectState state = sources[i] ? sources[i]->state : 0;

    if (id != block->ids[i] || state != block->states[i]) block->current = PETSC_FALSE;
    block->ids[i]    = id;
    block->states[i] = state;
  }
  if (block->current) PetscFunctionReturn(PETSC_SUCCESS);
  if (!block->matrix) PetscCall(FathomPDECreateBlock_Private(pde, kind));
  PetscCall(FathomFormComputeBlock(pde->form, kind, point->u, point->m, point->p, block->matrix));
  block->current = PETSC_TRUE;
  if (kind == FATHOM_BLOCK_JACOBIAN) PetscCall(ChooseKSPType(pde));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPDEResidual_Private(PETSC_UNUSED SNES snes, Vec u, Vec r, void *ctx)
{
  const FathomPDE pde = (FathomPDE)ctx;

  return FathomFormComputeResidual(pde->form, u, pde->m, r);
}

PetscErrorCode FathomPDEJacobian_Private(PETSC_UNUSED SNES snes, Vec u, Mat A, Mat P, void *ctx)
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

/*@
  FathomPDESolve - Solves the forward problem

  Collective

  Input Parameters:
+ pde - the PDE
. m   - the parameter, or `NULL` if it has none
- u   - the first guess, which a linear problem does not use

  Output Parameters:
+ u         - the state
- converged - false if a solver failed or the residual was not finite; that is no error, and the next solve starts clean

  Level: beginner

.seealso: `FathomPDE`, `FathomPDECreateVecs()`, `FathomPDESolveLinearized()`
@*/
PetscErrorCode FathomPDESolve(FathomPDE pde, Vec m, Vec u, PetscBool *converged)
{
  SNESConvergedReason reason;
  PetscReal           norm;
  PetscLogEvent       event;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(u, VEC_CLASSID, 3);
  PetscAssertPointer(converged, 4);
  PetscCall(FathomPDESetUp(pde));
  PetscCall(PetscLogEventRegister("PDESolve", FATHOM_PDE_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, pde, 0, 0, 0));
  *converged = PETSC_FALSE;
  if (pde->linear) {
    PetscCall(VecZeroEntries(u));
    PetscCall(FathomFormComputeResidual(pde->form, u, m, pde->residual));
    PetscCall(VecScale(pde->residual, -1));
    PetscCall(VecNorm(pde->residual, NORM_2, &norm));
    if (!PetscIsInfOrNanReal(norm))
      PetscCall(
        FathomPDESolveLinearized(pde, &(FathomPDEPoint){u, m, NULL}, PETSC_FALSE, 0, pde->residual, u, converged));
  } else {
    pde->m = m;
    PetscCall(SNESSolve(pde->snes, NULL, u));
    PetscCall(SNESGetConvergedReason(pde->snes, &reason));
    *converged = reason > 0;
  }
  PetscCall(PetscLogEventEnd(event, pde, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDESolveLinearized - Solves with the Jacobian or its transpose

  Collective

  Input Parameters:
+ pde       - the PDE
. point     - where to linearize
. transpose - whether to solve with the transpose, as an adjoint does
. rtol      - a relative tolerance that suffices; the `KSP`'s own holds where that is looser
- b         - the right-hand side

  Output Parameters:
+ x         - the solution
- converged - whether the solver did

  Level: advanced

  Note:
  All solves at a point share one preconditioner. A symmetric Jacobian is never transposed.

.seealso: `FathomPDE`, `FathomPDEPoint`, `FathomPDEApplyBlock()`
@*/
PetscErrorCode FathomPDESolveLinearized(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose, PetscReal rtol,
                                        Vec b, Vec x, PetscBool *converged)
{
  KSPConvergedReason reason;
  PetscBool          known, symmetric;
  PetscReal          own;
  Mat                A;
  KSP                ksp;

  PetscFunctionBegin;
  PetscAssertPointer(point, 2);
  PetscAssertPointer(converged, 7);
  PetscCall(FathomPDESetUp(pde));
  PetscCall(Update(pde, FATHOM_BLOCK_JACOBIAN, point));
  A = pde->blocks[FATHOM_BLOCK_JACOBIAN].matrix;
  PetscCall(MatIsSymmetricKnown(A, &known, &symmetric));
  PetscCall(SNESGetKSP(pde->snes, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPGetTolerances(ksp, &own, NULL, NULL, NULL));
  PetscCall(KSPSetTolerances(ksp, PetscMax(own, rtol), PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(transpose && !(known && symmetric) ? KSPSolveTranspose(ksp, b, x) : KSPSolve(ksp, b, x));
  PetscCall(KSPSetTolerances(ksp, own, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  *converged = reason > 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomPDEApplyBlock - Adds a multiple of a block's product to a vector: y += alpha B x, or with the transpose of B

  Collective

  Input Parameters:
+ pde       - the PDE
. point     - where to linearize
. block     - the block B
. transpose - whether to use its transpose
. alpha     - the multiple
. x         - the vector to multiply
- y         - the vector to add to

  Output Parameter:
. y - the sum

  Level: advanced

.seealso: `FathomPDE`, `FathomPDEPoint`, `FathomBlock`, `FathomPDESolveLinearized()`
@*/
PetscErrorCode FathomPDEApplyBlock(FathomPDE pde, const FathomPDEPoint *point, FathomBlock block, PetscBool transpose,
                                   PetscReal alpha, Vec x, Vec y)
{
  DM  state, parameter, range;
  Vec product;

  PetscFunctionBegin;
  PetscAssertPointer(point, 2);
  PetscCall(FathomPDESetUp(pde));
  PetscCheck(block >= FATHOM_BLOCK_JACOBIAN && block <= FATHOM_BLOCK_WMM, PetscObjectComm((PetscObject)pde),
             PETSC_ERR_ARG_OUTOFRANGE, "There is no block %d", (int)block);
  if (block == FATHOM_BLOCK_WUU && pde->linear) PetscFunctionReturn(PETSC_SUCCESS);
  if (block == FATHOM_BLOCK_JACOBIAN_TRANSPOSE) {
    block     = FATHOM_BLOCK_JACOBIAN;
    transpose = !transpose;
  }
  PetscCall(Update(pde, block, point));
  PetscCall(FathomFormGetDMs(pde->form, &state, &parameter));
  range = block == FATHOM_BLOCK_WMM || (transpose && (block == FATHOM_BLOCK_C || block == FATHOM_BLOCK_WUM)) ? parameter
                                                                                                             : state;
  PetscCall(DMGetGlobalVector(range, &product));
  PetscCall((transpose ? MatMultTranspose : MatMult)(pde->blocks[block].matrix, x, product));
  PetscCall(VecAXPY(y, alpha, product));
  PetscCall(DMRestoreGlobalVector(range, &product));
  PetscFunctionReturn(PETSC_SUCCESS);
}
