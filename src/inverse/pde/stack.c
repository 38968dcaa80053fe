/*
  FathomPDE with several sources, with named parameters or in time. Its state is those of all sources, one after the other, and its
  Jacobian has theirs on its diagonal. If it is linear, that is one matrix.

  Observations near the boundary depend on its values. So if one is unknown, the state ends in a copy w of the scalars s,
  with the equation w - s = 0, and data remain functions of the state alone.
*/
#include "mat/form/form.h"
#include "mat/form/scalars.h"
#include "src/inverse/pde/pdeimpl.h"
#include "src/linalg/range.h"

PetscErrorCode PDEEnter(FathomPDE pde, const FathomPDEPoint *point, PetscInt source, FathomPDEPoint *own)
{
  FathomStack *stack    = &pde->stack;
  const Vec    copies[] = {stack->u, stack->p, stack->past[0], stack->past[1]};
  Vec *const   parts[]  = {&own->u, &own->p, &pde->form->past[0], &pde->form->past[1]};

  PetscFunctionBegin;
  PetscCheck(PetscMax(pde->form->sources.n, 1) == stack->nSources, pde->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "The form has got more sources since its PDE was set up");
  *own = *point;
  PetscCall(PDEMap(pde, point->m, &own->m));
  PetscCall(FathomFormSelectSource(pde->form, source));
  if (pde->time) PetscCall(FormSetInstant(pde->form, &pde->time->instant));
  for (int k = 0; pde->time && k < pde->form->steps.nRates; k++) pde->form->past[k] = pde->time->march.stage[k + 1][0];
  for (int k = 0; k <= FATHOM_ORDERS && stack->stacked; k++) {
    const FathomStamp stamp = StampAdd((FathomStamp)source, *parts[k]);

    if (!*parts[k]) continue;
    if (stack->held[k] != stamp) PetscCall(VecGetPart_Internal(*parts[k], source * stack->n, copies[k]));
    stack->held[k] = stamp;
    *parts[k]      = copies[k];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt TailStart(FathomPDE pde)
{
  return pde->stack.nSources * pde->stack.n;
}

/* The scalars are on the first rank, whose global indices are its own. */
PetscErrorCode PDEAddToTail(FathomPDE pde, PetscReal alpha, Vec whole, Vec state)
{
  PetscReal   values[FATHOM_MAX_SCALARS];
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(pde->hdr.comm, &rank));
  PetscCall(VecMDot(whole, pde->form->scalars.n, pde->mapping.units, values));
  for (PetscInt k = 0; k < pde->form->scalars.n && !rank; k++)
    PetscCall(VecSetValue(state, TailStart(pde) + k, alpha * values[k], ADD_VALUES));
  PetscCall(VecAssemblyBegin(state));
  PetscCall(VecAssemblyEnd(state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEAddFromTail(FathomPDE pde, PetscReal alpha, Vec state, Vec whole)
{
  PetscReal          values[FATHOM_MAX_SCALARS] = {0};
  const PetscScalar *array;
  PetscInt           n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(state, &n));
  PetscCall(VecGetArrayRead(state, &array));
  for (PetscInt i = TailStart(pde); i < n; i++) values[i - TailStart(pde)] = alpha * array[i];
  PetscCall(VecRestoreArrayRead(state, &array));
  PetscCallMPI(MPI_Bcast(values, (int)pde->form->scalars.n, MPIU_REAL, 0, pde->hdr.comm));
  PetscCall(PDEAddSlope(pde, &(FathomSlope){.inScalars = values}, whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyTail(FathomPDE pde, Vec from, Vec to)
{
  PetscInt n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(from, &n));
  if (pde->stack.tail) PetscCall(VecCopyRange_Internal(from, TailStart(pde), to, TailStart(pde), n - TailStart(pde)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDESolveStacks(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose, PetscReal rtol,
                              PetscBool warm, PetscInt n, const Vec b[], const Vec x[], PetscBool *converged)
{
  const FathomStack   *stack = &pde->stack;
  const FathomPDEPoint at    = {point->u, point->m, NULL};
  FathomPDEPoint       own;

  PetscFunctionBegin;
  PetscCall(PDEEnter(pde, &at, 0, &own));
  *converged = PETSC_TRUE;
  if (!stack->stacked) PetscCall(PDEFormSolveMany(pde, &own, transpose, rtol, warm, n, b, x, converged));
  for (PetscInt j = 0; j < n && stack->stacked && pde->linear && *converged; j++)
    PetscCall(PDEFormSolveColumns(pde, &own, transpose, rtol, warm, stack->nSources, b[j], x[j], converged));
  for (PetscInt k = 0; k < stack->nSources * n && stack->stacked && !pde->linear && *converged; k++) {
    const PetscInt s = k / n, j = k % n;

    PetscCall(PDEEnter(pde, &at, s, &own));
    PetscCall(VecGetPart_Internal(b[j], s * stack->n, stack->x));
    PetscCall(VecGetPart_Internal(x[j], s * stack->n, stack->y));
    PetscCall(PDEFormSolveLinearized(pde, &own, transpose, rtol, warm, stack->x, stack->y, converged));
    PetscCall(VecSetPart_Internal(x[j], s * stack->n, stack->y));
  }
  for (PetscInt j = 0; j < n; j++) PetscCall(CopyTail(pde, b[j], x[j]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveLinearized_Stack(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose,
                                            PetscReal rtol, PetscBool warm, Vec b, Vec x, PetscBool *converged)
{
  return PDESolveStacks(pde, point, transpose, rtol, warm, 1, &b, &x, converged);
}

static PetscErrorCode Solve_Stack(FathomPDE pde, Vec m, PetscReal rtol, PetscBool warm, Vec u, PetscBool *converged)
{
  const FathomStack *stack = &pde->stack;
  const Vec          rhs   = pde->stateWork;
  FathomPDEPoint     own;

  PetscFunctionBegin;
  PetscCall(PDEEnter(pde, &(FathomPDEPoint){NULL, m, NULL}, 0, &own));
  if (!stack->stacked) {
    PetscCall(PDEFormSolve(pde, own.m, rtol, warm, u, converged));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  *converged = PETSC_TRUE;
  PetscCall(VecZeroEntries(rhs));
  if (stack->tail) PetscCall(PDEAddToTail(pde, 1, m, rhs));
  for (PetscInt s = 0; s < stack->nSources && *converged; s++) {
    PetscCall(PDEEnter(pde, &(FathomPDEPoint){NULL, m, NULL}, s, &own));
    if (pde->linear) {
      PetscCall(VecZeroEntries(stack->x));
      if (!s || !FormSharesDensities(pde->form)) PetscCall(FormSumDensities(pde->form, stack->x, own.m, pde->residual));
      PetscCall(VecCopy(pde->residual, stack->y));
      PetscCall(FormAddPoles(pde->form, stack->y));
      PetscCall(VecScale(stack->y, -1));
    } else {
      PetscCall(VecGetPart_Internal(u, s * stack->n, stack->y));
      PetscCall(PDEFormSolve(pde, own.m, rtol, warm, stack->y, converged));
    }
    PetscCall(VecSetPart_Internal(pde->linear ? rhs : u, s * stack->n, stack->y));
  }
  if (pde->linear) PetscCall(VecIsFinite_Internal(rhs, converged));
  if (pde->linear && !warm) PetscCall(VecZeroEntries(u));
  if (pde->linear && *converged)
    PetscCall(SolveLinearized_Stack(pde, &(FathomPDEPoint){u, m, NULL}, PETSC_FALSE, rtol, warm, rhs, u, converged));
  else PetscCall(CopyTail(pde, rhs, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEAddStackProducts(FathomPDE pde, const FathomPDEPoint *point, PetscInt n,
                                   const FathomBlockProduct products[], const Vec y[], PetscInt stride)
{
  const FathomStack *stack = &pde->stack;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < stack->nSources * n; k++) {
    const PetscInt     s       = k / n;
    FathomBlockProduct product = products[k % n];
    const Vec          sum     = y[k % n * stride];
    const PetscBool    toPart =
      (PetscBool)(stack->stacked && !BlockTakesParameter(product.block, (PetscBool)!product.transpose));

    if (product.block == FATHOM_BLOCK_WUU && pde->linear) continue;
    if (toPart) PetscCall(VecGetPart_Internal(sum, s * stack->n, stack->y));
    if (stack->stacked && !BlockTakesParameter(product.block, product.transpose))
      PetscCall(VecGetPart_Internal(products[k % n].x, s * stack->n, product.x = stack->x));
    PetscCall(PDEAddSourceProduct(pde, point, s, &product, toPart ? stack->y : sum));
    if (toPart) PetscCall(VecSetPart_Internal(sum, s * stack->n, stack->y));
  }
  for (PetscInt k = 0; k < n && stack->tail; k++) {
    const FathomBlockProduct *p = &products[k];

    if (p->block == FATHOM_BLOCK_C)
      PetscCall((p->transpose ? PDEAddFromTail : PDEAddToTail)(pde, -p->alpha, p->x, y[k * stride]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddProducts_Stack(FathomPDE pde, const FathomPDEPoint *point, PetscInt n,
                                        const FathomBlockProduct products[], Vec y, PetscBool *done)
{
  *done = PETSC_TRUE;
  return PDEAddStackProducts(pde, point, n, products, &y, 0);
}

/* The products use the work vector of the parameter, which y may be. */
static PetscErrorCode ApplyBlock_Stack(FathomPDE pde, const FathomPDEPoint *point, FathomBlock block,
                                       PetscBool transpose, Vec x, Vec y)
{
  Vec sum = y;

  PetscFunctionBegin;
  if (y == pde->parameterWork) PetscCall(VecDuplicate(y, &sum));
  PetscCall(VecZeroEntries(sum));
  PetscCall(AddProducts_Stack(pde, point, 1, &(FathomBlockProduct){block, transpose, 1, x}, sum, &(PetscBool){0}));
  if (block == FATHOM_BLOCK_JACOBIAN) PetscCall(CopyTail(pde, x, sum));
  if (sum == y) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecCopy(sum, y));
  PetscCall(VecDestroy(&sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDECreateColumns(FathomPDE pde, PetscInt nColumns, PetscInt extra, Vec *columns)
{
  VecType  type;
  PetscInt N;

  PetscFunctionBegin;
  PetscCall(VecGetSize(pde->residual, &N));
  PetscCheck((PetscInt64)N * nColumns + FATHOM_MAX_SCALARS <= PETSC_INT_MAX, pde->hdr.comm, PETSC_ERR_SUP,
             "%" PetscInt_FMT " states of %" PetscInt_FMT " unknowns need a PETSc with 64-bit indices", nColumns, N);
  PetscCall(VecGetType(pde->residual, &type));
  PetscCall(VecCreateLike_Internal(pde->hdr.comm, type, nColumns * pde->stack.n + extra, columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDESetUpStack(FathomPDE pde)
{
  FathomStack     *stack = &pde->stack;
  const FathomForm form  = pde->form;
  PetscMPIInt      rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(pde->hdr.comm, &rank));
  PetscCall(VecGetLocalSize(pde->residual, &stack->n));
  stack->nSources = PetscMax(form->sources.n, 1);
  stack->tail     = FormHasUnknownBoundary(form);
  stack->stacked  = (PetscBool)(stack->nSources > 1 || stack->tail);
  if (stack->stacked)
    PetscCall(PDECreateColumns(pde, stack->nSources, stack->tail && !rank ? form->scalars.n : 0, &pde->stateWork));
  else if (pde->time || (pde->mapping.parameter && (pde->mapping.P || !form->parameter || form->scalars.n)))
    PetscCall(VecDuplicate(pde->residual, &pde->stateWork));
  else {
    PetscCall(PetscObjectReference((PetscObject)(pde->stateWork = pde->residual)));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PDEReserveWork(pde));
  if (stack->nSources > 1 && !pde->time) PetscCall(PetscCalloc1(stack->nSources, &stack->blocks));
  if (stack->stacked) PetscCall(VecDuplicate(pde->residual, &stack->u));
  if (stack->stacked) PetscCall(VecDuplicate(pde->residual, &stack->p));
  for (int k = 0; k < form->steps.nRates && stack->stacked; k++)
    PetscCall(VecDuplicate(pde->residual, &stack->past[k]));
  pde->ops->solve           = Solve_Stack;
  pde->ops->solvelinearized = SolveLinearized_Stack;
  pde->ops->applyblock      = ApplyBlock_Stack;
  pde->ops->addproducts     = AddProducts_Stack;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEReserveWork(FathomPDE pde)
{
  PetscFunctionBegin;
  if (!pde->stack.x) PetscCall(VecDuplicate(pde->residual, &pde->stack.x));
  if (!pde->stack.y) PetscCall(VecDuplicate(pde->residual, &pde->stack.y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEGetColumns(FathomPDE pde, PetscInt n, const Vec *columns[])
{
  FathomStack *stack = &pde->stack;

  PetscFunctionBegin;
  if (n > stack->nColumns) {
    PetscCall(VecDestroyVecs(stack->nColumns, &stack->columns));
    PetscCall(VecDuplicateVecs(pde->residual, stack->nColumns = n, &stack->columns));
  }
  *columns = stack->columns;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPDEGetSourceState - Copies the state of one source out of that of a PDE

  Collective

  Input Parameters:
+ pde    - a PDE with a form
. m      - the parameter at which it was solved; it may be `NULL` unless a boundary value is unknown
. u      - its state, which holds those of all sources
- source - the number of the source

  Output Parameter:
. state - a global vector of the DM of the form's state

  Level: intermediate

  Note:
  It also selects that source, so that `FathomFormGetBoundaryValues()` then gives the values that go with the state.

.seealso: `FathomPDESolve()`, `FathomFormFindSource()`, `FathomFieldWriteVTU()`
@*/
PetscErrorCode FathomPDEGetSourceState(FathomPDE pde, Vec m, Vec u, PetscInt source, Vec state)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  PetscCheck(pde->form, pde->hdr.comm, PETSC_ERR_ARG_WRONGSTATE, "A PDE with callbacks has no sources");
  PetscCall(FathomPDESetUp(pde));
  PetscCheck(m || !pde->stack.tail, pde->hdr.comm, PETSC_ERR_ARG_NULL, "The boundary values need the parameter");
  PetscCall(VecCheckLike_Internal(u, "The vector u", pde->stateWork, "the state"));
  PetscCall(VecCheckLike_Internal(state, "The vector for the result", pde->residual, "the state of one source"));
  PetscCall(FathomFormSelectSource(pde->form, source));
  if (pde->stack.tail) PetscCall(PDEMap(pde, m, &(Vec){NULL}));
  PetscCall(VecGetPart_Internal(u, source * pde->stack.n, state));
  PetscFunctionReturn(PETSC_SUCCESS);
}
