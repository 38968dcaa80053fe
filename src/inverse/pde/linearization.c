/* FathomPDE: the forward solve, and the solves and products of the linearization. */
#include "src/inverse/pde/pdeimpl.h"
#include "src/inverse/pde/transient.h"
#include "mat/form/form.h"
#include "src/sys/progress.h"

#define PDECheckSteady(pde)                                                                                            \
  PetscCheck(!(pde)->time, (pde)->hdr.comm, PETSC_ERR_SUP,                                                             \
             "An equation in time has a linearization at each step; a FathomModel gives its derivatives")

PetscErrorCode PDESolveTo(FathomPDE pde, Vec m, PetscReal rtol, PetscBool warm, Vec u, PetscBool *converged)
{
  PetscLogEvent event;

  PetscFunctionBegin;
  PetscCall(ProgressPoll(pde->hdr.comm));
  PetscCall(PetscLogEventRegister("PDESolve", FATHOM_PDE_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, pde, 0, 0, 0));
  PetscUseTypeMethod(pde, solve, m, rtol, warm, u, converged);
  PetscCall(PetscLogEventEnd(event, pde, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDESolveLinearizedTo(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose, PetscReal rtol,
                                    PetscBool warm, Vec b, Vec x, PetscBool *converged)
{
  PetscFunctionBegin;
  PetscUseTypeMethod(pde, solvelinearized, point, transpose, rtol, warm, b, x, converged);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDESolveLinearizedMany(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose, PetscReal rtol,
                                      PetscBool warm, PetscInt n, const Vec b[], const Vec x[], PetscBool *converged)
{
  PetscFunctionBegin;
  *converged = PETSC_TRUE;
  if (pde->form) PetscCall(PDESolveStacks(pde, point, transpose, rtol, warm, n, b, x, converged));
  for (PetscInt j = 0; j < n && !pde->form && *converged; j++)
    PetscCall(PDESolveLinearizedTo(pde, point, transpose, rtol, warm, b[j], x[j], converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDECheckVecs(FathomPDE pde, Vec m, Vec u)
{
  PetscFunctionBegin;
  PetscCall(VecCheckLike_Internal(u, "The vector u", pde->stateWork, "the state"));
  PetscCheck(m || !pde->parameterWork, pde->hdr.comm, PETSC_ERR_ARG_NULL, "The PDE needs a parameter");
  if (pde->parameterWork) PetscCall(VecCheckLike_Internal(m, "The vector m", pde->parameterWork, "the parameter"));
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
+ u         - the state; in time, that at the end

- converged - false if a solver failed or the residual was not finite; that is no error, and the next solve starts clean

  Level: beginner

.seealso: `FathomPDE`, `FathomPDECreateVecs()`, `FathomPDESolveLinearized()`
@*/
PetscErrorCode FathomPDESolve(FathomPDE pde, Vec m, Vec u, PetscBool *converged)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(u, VEC_CLASSID, 3);
  PetscAssertPointer(converged, 4);
  PetscCall(FathomPDESetUp(pde));
  PetscCall(PDECheckVecs(pde, m, u));
  if (pde->time) PetscCall(PDEFollow(pde, m, 0, PETSC_TRUE));
  PetscCall(pde->time ? FathomPDESolveUntil(pde, m, pde->form->steps.times[pde->form->steps.n], u, converged)
                      : PDESolveTo(pde, m, 0, PETSC_FALSE, u, converged));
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
  All solves at a point share one preconditioner. A symmetric Jacobian is never transposed. `PCHYPRE`, and a
  preconditioner that has no transpose, are applied as they are.

.seealso: `FathomPDE`, `FathomPDEPoint`, `FathomPDEApplyBlock()`
@*/
PetscErrorCode FathomPDESolveLinearized(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose, PetscReal rtol,
                                        Vec b, Vec x, PetscBool *converged)
{
  PetscFunctionBegin;
  PetscAssertPointer(point, 2);
  PetscAssertPointer(converged, 7);
  PetscCall(FathomPDESetUp(pde));
  PDECheckSteady(pde);
  PetscCheck(x != b, pde->hdr.comm, PETSC_ERR_ARG_IDN, "The solution needs a vector of its own");
  PetscCall(PDESolveLinearizedTo(pde, point, transpose, rtol, PETSC_FALSE, b, x, converged));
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
  PetscBool toParameter;
  Vec       product;

  PetscFunctionBegin;
  PetscAssertPointer(point, 2);
  PetscCall(FathomPDESetUp(pde));
  PDECheckSteady(pde);
  PetscCheck(block >= FATHOM_BLOCK_JACOBIAN && block <= FATHOM_BLOCK_WMM, pde->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "There is no block %d", (int)block);
  if (block == FATHOM_BLOCK_WUU && pde->linear) PetscFunctionReturn(PETSC_SUCCESS);
  if (block == FATHOM_BLOCK_JACOBIAN_TRANSPOSE) {
    block     = FATHOM_BLOCK_JACOBIAN;
    transpose = !transpose;
  }
  toParameter = BlockTakesParameter(block, (PetscBool)!transpose);
  product     = toParameter ? pde->parameterWork : pde->stateWork;
  PetscUseTypeMethod(pde, applyblock, point, block, transpose, x, product);
  PetscCall(VecAXPY(y, alpha, product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEAddProducts(FathomPDE pde, const FathomPDEPoint *point, PetscInt n,
                              const FathomBlockProduct products[], Vec y)
{
  PetscBool done = PETSC_FALSE;

  PetscFunctionBegin;
  PetscTryTypeMethod(pde, addproducts, point, n, products, y, &done);
  for (const FathomBlockProduct *p = products; p < products + n && !done; p++)
    PetscCall(FathomPDEApplyBlock(pde, point, p->block, p->transpose, p->alpha, p->x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}
