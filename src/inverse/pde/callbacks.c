/* FathomPDE with the solves and products of the caller's own discretization. */
#include "src/inverse/pde/pdeimpl.h"

static PetscErrorCode Linearize(FathomPDE pde, const FathomPDEPoint *point)
{
  FathomStamp      *known = &pde->blocks[FATHOM_BLOCK_JACOBIAN].stamp;
  const FathomStamp stamp = PDEStampBlock(pde, FATHOM_BLOCK_JACOBIAN, point);

  PetscFunctionBegin;
  if (!pde->callbacks.linearize || *known == stamp) PetscFunctionReturn(PETSC_SUCCESS);
  *known = 0;
  PetscCallBack("FathomPDE callback linearize", pde->callbacks.linearize(point->m, point->u, pde->ctx));
  *known = stamp;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A callback may have failed on one rank alone, and may not have noticed. */
static PetscErrorCode Agree(FathomPDE pde, Vec x, PetscBool *converged)
{
  PetscFunctionBegin;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, converged, 1, MPI_C_BOOL, MPI_LAND, pde->hdr.comm));
  if (*converged) PetscCall(VecIsFinite_Internal(x, converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve_Callbacks(FathomPDE pde, Vec m, PETSC_UNUSED PetscReal rtol, PETSC_UNUSED PetscBool warm,
                                      Vec u, PetscBool *converged)
{
  PetscFunctionBegin;
  if (pde->linear) PetscCall(Linearize(pde, &(FathomPDEPoint){u, m, NULL}));
  else pde->blocks[FATHOM_BLOCK_JACOBIAN].stamp = 0; /* Newton's method overwrites the caller's Jacobian */
  *converged = PETSC_TRUE;
  PetscCallBack("FathomPDE callback solve", pde->callbacks.solve(m, u, converged, pde->ctx));
  PetscCall(Agree(pde, u, converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveLinearized_Callbacks(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose,
                                                PetscReal rtol, PETSC_UNUSED PetscBool warm, Vec b, Vec x,
                                                PetscBool *converged)
{
  PetscFunctionBegin;
  PetscCall(Linearize(pde, point));
  PetscCall(VecZeroEntries(x));
  *converged = PETSC_TRUE;
  PetscCallBack("FathomPDE callback solveLinearized",
                pde->callbacks.solveLinearized(point, transpose, rtol, b, x, converged, pde->ctx));
  PetscCall(Agree(pde, x, converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyBlock_Callbacks(FathomPDE pde, const FathomPDEPoint *point, FathomBlock block,
                                           PetscBool transpose, Vec x, Vec y)
{
  PetscFunctionBegin;
  PetscCheck(block == FATHOM_BLOCK_C || (block >= FATHOM_BLOCK_WUU && pde->callbacks.applyW), pde->hdr.comm,
             PETSC_ERR_SUP, "No callback gives the product with the block %s", FathomBlocks[block]);
  PetscCall(VecZeroEntries(y));
  if (block == FATHOM_BLOCK_C)
    PetscCallBack("FathomPDE callback applyC", pde->callbacks.applyC(point, transpose, x, y, pde->ctx));
  else
    PetscCallBack("FathomPDE callback applyW",
                  pde->callbacks.applyW(point, block, transpose && block == FATHOM_BLOCK_WUM, x, y, pde->ctx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode View_Callbacks(FathomPDE pde, PetscViewer viewer)
{
  PetscInt nState, nParameters;

  PetscFunctionBegin;
  PetscCall(VecGetSize(pde->stateWork, &nState));
  PetscCall(VecGetSize(pde->parameterWork, &nParameters));
  PetscCall(PetscViewerASCIIPrintf(viewer, "callbacks, %s in the state, %s second derivatives\n",
                                   pde->linear ? "linear" : "nonlinear", pde->callbacks.applyW ? "with" : "without"));
  PetscCall(
    PetscViewerASCIIPrintf(viewer, "%" PetscInt_FMT " unknowns, %" PetscInt_FMT " parameters\n", nState, nParameters));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPDESetCallbacks - Gives a PDE the solves and products of the caller's own discretization, in place of a form

  Collective

  Input Parameters:
+ pde       - the PDE
. u         - a vector like the state
. m         - a vector like the parameter
. callbacks - the functions, which are copied; `solve`, `solveLinearized` and `applyC` are required
- ctx       - their context

  Level: intermediate

  Note:
  Check them with `-model_check_derivatives`.

.seealso: `FathomPDE`, `FathomPDECallbacks`, `FathomPDEMarkChanged()`, `FathomMisfitSetOperator()`, `FathomPriorSetOperators()`
@*/
PetscErrorCode FathomPDESetCallbacks(FathomPDE pde, Vec u, Vec m, const FathomPDECallbacks *callbacks, void *ctx)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  PetscValidHeaderSpecific(u, VEC_CLASSID, 2);
  PetscValidHeaderSpecific(m, VEC_CLASSID, 3);
  PetscAssertPointer(callbacks, 4);
  PDECheckNoEquation(pde);
  PetscCheck(callbacks->solve && callbacks->solveLinearized && callbacks->applyC, pde->hdr.comm, PETSC_ERR_ARG_NULL,
             "The callbacks solve, solveLinearized and applyC are required");
  PetscCall(FathomFormDestroy(&pde->form));
  PetscCall(VecDuplicate(u, &pde->stateWork));
  PetscCall(VecDuplicate(m, &pde->parameterWork));
  pde->callbacks = *callbacks;
  pde->ctx       = ctx;
  pde->linear    = callbacks->linear;
  *pde->ops      = (FathomPDEOps){.solve           = Solve_Callbacks,
                                  .solvelinearized = SolveLinearized_Callbacks,
                                  .applyblock      = ApplyBlock_Callbacks,
                                  .view            = View_Callbacks};
  PetscFunctionReturn(PETSC_SUCCESS);
}
