/*
  FathomPDE: the derivatives of a trajectory, which are exact for the scheme. A step solves G(U, z1, z2, m) = 0, where z1 and
  z2 are what the history gives the rate and the acceleration. With A, G1, G2 and C its derivatives, an increment follows

    A dU = -(G1 dz1 + G2 dz2 + C x),

  and the adjoint takes the transposes of this and of the scheme's combinations, in the opposite order.
*/
#include "mat/form/form.h"
#include "src/inverse/pde/pdeimpl.h"
#include "src/inverse/pde/transient.h"
#include "src/linalg/many.h"
#include "src/linalg/range.h"

/* A block, and the orders in which its derivatives in the state are taken. */
typedef struct {
  FathomBlock block;
  int         by[2];
} Derivative;

/* y[j] += alpha B x[j] for each column, or with the transpose. */
static PetscErrorCode AddProducts(FathomPDE pde, const FathomPDEPoint *point, Derivative B, PetscBool transpose,
                                  PetscReal alpha, PetscInt n, const Vec x[], const Vec y[])
{
  FathomBlockProduct *products;

  PetscFunctionBegin;
  if (B.block != FATHOM_BLOCK_JACOBIAN && B.block != FATHOM_BLOCK_WUU && !pde->time->parametric)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(n, &products));
  for (PetscInt j = 0; j < n; j++) products[j] = (FathomBlockProduct){B.block, transpose, alpha, x[j]};
  for (int k = 0; k < 2; k++) pde->form->by[k] = (FathomVariation)B.by[k];
  PetscCall(PDEAddStackProducts(pde, point, n, products, y, 1));
  for (int k = 0; k < 2; k++) pde->form->by[k] = FATHOM_BY_STAGE;
  PetscCall(PetscFree(products));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The guess of a solution that has all but died away may be too large for its tolerance. */
static PetscErrorCode Solve(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose, PetscReal rtol, PetscInt n,
                            const Vec b[], const Vec x[], PetscBool *converged)
{
  PetscFunctionBegin;
  rtol = PDEGetStepTolerance(pde, rtol);
  PetscCall(PDESolveStacks(pde, point, transpose, rtol, PETSC_TRUE, n, b, x, converged));
  if (!*converged) PetscCall(PDESolveStacks(pde, point, transpose, rtol, PETSC_FALSE, n, b, x, converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The highest order that a step reads. */
static int CountRates(FathomPDE pde, PetscInt step)
{
  return step ? (int)pde->form->steps.nRates : 0;
}

static PetscErrorCode StartIncrements(FathomMarch *march, const Vec u[], const Vec w[])
{
  const FathomIncrements *own = march->ctx;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < march->nColumns; j++)
    PetscCall(PDEAddInitial(own->pde, own->x[j], PETSC_TRUE, u[j], w ? w[j] : NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveIncrements(FathomMarch *march, PetscInt step, PetscInt goal, PetscBool *converged)
{
  FathomIncrements *own = march->ctx;
  const FathomPDE   pde = own->pde;
  const PetscInt    n   = march->nColumns;
  FathomPDEPoint    point;

  PetscFunctionBegin;
  PetscCall(PDEEnterStep(pde, step, goal, PETSC_FALSE, &point, converged));
  if (!*converged) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt j = 0; j < n; j++) PetscCall(VecZeroEntries(own->rhs[j]));
  PetscCall(AddProducts(pde, &point, (Derivative){.block = FATHOM_BLOCK_C}, PETSC_FALSE, -1, n, own->x, own->rhs));
  for (int k = 1; k <= CountRates(pde, step); k++)
    PetscCall(AddProducts(pde, &point, (Derivative){FATHOM_BLOCK_JACOBIAN, {k}}, PETSC_FALSE, -1, n, march->stage[k],
                          own->rhs));
  PetscCall(Solve(pde, &point, PETSC_FALSE, own->rtol, n, own->rhs, march->stage[0], converged));
  if (step > own->reached) PetscCall(PDEReport(pde, "of the increments", own->reached = step, goal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IncrementsBegin(FathomPDE pde, PetscInt n, const Vec x[], PetscReal rtol, PetscInt nVectors,
                               FathomIncrements *increments)
{
  const FathomSteps *steps = &pde->form->steps;

  PetscFunctionBegin;
  *increments       = (FathomIncrements){.pde = pde, .x = x, .rtol = rtol};
  increments->march = (FathomMarch){.steps    = steps,
                                    .nColumns = n,
                                    .steady   = pde->time->march.steady,
                                    .ctx      = increments,
                                    .start    = StartIncrements,
                                    .solve    = SolveIncrements};
  PetscCall(MarchSetUp(&increments->march, pde->stateWork));
  PetscCall(MarchRewind(&increments->march, nVectors));
  PetscCall(VecDuplicateVecs(pde->stateWork, n, &increments->rhs));
  PetscCall(PDEReport(pde, NULL, 0, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IncrementsEnd(FathomIncrements *increments)
{
  PetscFunctionBegin;
  PetscCall(VecDestroyVecs(increments->march.nColumns, &increments->rhs));
  PetscCall(MarchReset(&increments->march));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Columns of adjoints at a step. All but p are derivatives of what is being differentiated, and callers add to them. */
typedef struct {
  FathomPDE pde;
  PetscInt  n, nVecs;
  PetscReal rtol;
  Vec      *vecs;
  Vec      *history[2];           /* in u and any w at the end of the step */
  Vec      *stage[FATHOM_ORDERS]; /* in U, z1 and z2 */
  Vec      *p;
} Adjoints;

static PetscErrorCode AdjointsBegin(FathomPDE pde, PetscInt n, PetscReal rtol, Adjoints *own)
{
  const FathomSteps *steps = &pde->form->steps;
  Vec               *next;

  PetscFunctionBegin;
  *own = (Adjoints){.pde = pde, .n = n, .rtol = rtol, .nVecs = n * (StepsCountHistory(steps) + steps->nRates + 2) + 1};
  PetscCall(VecDuplicateVecs(pde->stateWork, own->nVecs, &own->vecs));
  own->p = next = own->vecs + 1; /* the first is work */
  for (int k = 0; k < StepsCountHistory(steps); k++) own->history[k] = next += n;
  for (int k = 0; k <= steps->nRates; k++) own->stage[k] = next += n;
  PetscCall(PDEReport(pde, NULL, 0, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static Vec ColumnOf(const Vec columns[], PetscInt j)
{
  return columns ? columns[j] : NULL;
}

static void Swap(Vec *a, Vec *b)
{
  const Vec kept = *a;

  *a = *b;
  *b = kept;
}

/* Turns the derivatives in the history after a step, and in z1 and z2, into those in the history before it. */
static PetscErrorCode Recede(Adjoints *own, const FathomStage *stage, PetscInt j)
{
  const Vec  terms[]   = {own->history[0][j], ColumnOf(own->history[1], j), ColumnOf(own->stage[1], j),
                          ColumnOf(own->stage[2], j)};
  Vec *const results[] = {&own->stage[0][j], &own->vecs[0]};

  PetscFunctionBegin;
  for (int k = 0; k < 2 && own->history[k]; k++)
    PetscCall(VecCombine_Internal(
      *results[k], 4, (PetscReal[]){stage->next[0][k + 1], stage->next[1][k + 1], stage->past[1][k], stage->past[2][k]},
      terms));
  for (int k = 0; k < 2 && own->history[k]; k++) Swap(results[k], &own->history[k][j]);
  for (int k = 0; k < FATHOM_ORDERS && own->stage[k]; k++) PetscCall(VecZeroEntries(own->stage[k][j]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Goes back through the step that the PDE is at, and adds to the gradients unless they are NULL. */
static PetscErrorCode AdjointsStep(Adjoints *own, PetscInt step, const FathomPDEPoint *point, const Vec gradients[],
                                   PetscBool *converged)
{
  const FathomPDE   pde   = own->pde;
  const FathomStage stage = StepsGetStage(&pde->form->steps, step);
  const PetscInt    n     = own->n;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < n; j++) {
    PetscCall(VecCombine_Internal(own->vecs[0], 3, (PetscReal[]){-1, -stage.next[0][0], -stage.next[1][0]},
                                  (Vec[]){own->stage[0][j], own->history[0][j], ColumnOf(own->history[1], j)}));
    Swap(&own->vecs[0], &own->stage[0][j]);
  }
  if (!step && !pde->time->march.steady) {
    for (PetscInt j = 0; j < n && gradients; j++) {
      PetscCall(VecScale(own->stage[0][j], -1));
      PetscCall(PDEAddInitialTranspose(pde, own->stage[0][j], ColumnOf(own->history[1], j), gradients[j]));
    }
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(Solve(pde, point, PETSC_TRUE, own->rtol, n, own->stage[0], own->p, converged));
  if (!*converged) PetscFunctionReturn(PETSC_SUCCESS);
  if (gradients)
    PetscCall(AddProducts(pde, point, (Derivative){.block = FATHOM_BLOCK_C}, PETSC_TRUE, 1, n, own->p, gradients));
  for (int k = 1; k <= CountRates(pde, step); k++)
    PetscCall(
      AddProducts(pde, point, (Derivative){FATHOM_BLOCK_JACOBIAN, {k}}, PETSC_TRUE, 1, n, own->p, own->stage[k]));
  for (PetscInt j = 0; j < n; j++) PetscCall(Recede(own, &stage, j));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDESweepBack(FathomPDE pde, const FathomRecorders *recorders, PetscReal rtol, PetscInt n,
                            const PetscReal loads[], const Vec y[], PetscBool *converged)
{
  Adjoints       adjoints;
  FathomPDEPoint point;

  PetscFunctionBegin;
  PetscCall(AdjointsBegin(pde, n, rtol, &adjoints));
  *converged = PETSC_TRUE;
  for (PetscInt step = recorders->last; step >= 0 && *converged; step--) {
    PetscCall(PDEEnterStep(pde, step, step, PETSC_FALSE, &point, converged));
    PetscCall(RecordersSpread(recorders, step, n, loads, adjoints.history[0]));
    if (*converged) PetscCall(AdjointsStep(&adjoints, step, &point, y, converged));
    PetscCall(PDEReport(pde, "of the adjoint", recorders->last - step, recorders->last));
  }
  PetscCall(VecDestroyVecs(adjoints.nVecs, &adjoints.vecs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The second derivatives of p . G, along the increments. */
static PetscErrorCode AddCurvature(const FathomIncrements *increments, PetscInt step, const FathomPDEPoint *point,
                                   Adjoints *adjoints, const Vec y[])
{
  const FathomPDE pde = increments->pde;
  const PetscInt  n   = adjoints->n;
  Vec *const     *dz  = increments->march.stage;

  PetscFunctionBegin;
  for (int i = CountRates(pde, step); i >= 0; i--) {
    for (int k = 0; k <= CountRates(pde, step) && !pde->linear; k++)
      PetscCall(
        AddProducts(pde, point, (Derivative){FATHOM_BLOCK_WUU, {i, k}}, PETSC_FALSE, 1, n, dz[k], adjoints->stage[i]));
    PetscCall(AddProducts(pde, point, (Derivative){FATHOM_BLOCK_WUM, {i}}, PETSC_FALSE, 1, n, increments->x,
                          adjoints->stage[i]));
    PetscCall(AddProducts(pde, point, (Derivative){FATHOM_BLOCK_WUM, {i}}, PETSC_TRUE, 1, n, dz[i], y));
  }
  PetscCall(AddProducts(pde, point, (Derivative){.block = FATHOM_BLOCK_WMM}, PETSC_FALSE, 1, n, increments->x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The adjoint of the fixed loads is found again on the way, which takes a solve and no memory. */
PetscErrorCode IncrementsSweepBack(FathomIncrements *increments, const FathomRecorders *recorders,
                                   const PetscReal fixed[], const PetscReal loads[], const Vec y[],
                                   PetscBool *converged)
{
  const FathomPDE pde = increments->pde;
  Adjoints        first, second;
  FathomPDEPoint  point;

  PetscFunctionBegin;
  PetscCall(AdjointsBegin(pde, 1, increments->rtol, &first));
  PetscCall(AdjointsBegin(pde, increments->march.nColumns, increments->rtol, &second));
  *converged = PETSC_TRUE;
  for (PetscInt step = recorders->last; step >= 0 && *converged; step--) {
    PetscCall(RecordersSpread(recorders, step, 1, fixed, first.history[0]));
    PetscCall(RecordersSpread(recorders, step, second.n, loads, second.history[0]));
    PetscCall(MarchEnter(&increments->march, step, step, converged));
    if (*converged) PetscCall(PDEEnterStep(pde, step, step, PETSC_FALSE, &point, converged));
    if (*converged) PetscCall(AdjointsStep(&first, step, &point, NULL, converged));
    point.p = first.p[0];
    if (*converged && (step || pde->time->march.steady)) PetscCall(AddCurvature(increments, step, &point, &second, y));
    if (*converged) PetscCall(AdjointsStep(&second, step, &point, y, converged));
    PetscCall(PDEReport(pde, "of the adjoint", recorders->last - step, recorders->last));
  }
  PetscCall(VecDestroyVecs(first.nVecs, &first.vecs));
  PetscCall(VecDestroyVecs(second.nVecs, &second.vecs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds a multiple of the tested residuals at the stage that the PDE is at and, given adjoints, of their derivatives. */
static PetscErrorCode AddTested(FathomPDE pde, const FathomPDEPoint *point, PetscInt source, PetscInt n,
                                const FathomTested tested[], PetscReal weight, PetscReal *value, Adjoints *adjoints,
                                Vec gradient)
{
  const FathomForm form                          = pde->form;
  PetscReal        inScalars[FATHOM_MAX_SCALARS] = {0};
  FathomSlope      slope                         = {.inScalars = inScalars};
  FathomPDEPoint   own;

  PetscFunctionBegin;
  PetscCall(PDEEnter(pde, point, source, &own));
  for (int k = 0; k <= form->steps.nRates && gradient; k++) PetscCall(VecDuplicate(pde->residual, &slope.inState[k]));
  if (gradient && form->parameter) PetscCall(DMCreateGlobalVector(form->parameter, &slope.inParameter));
  for (PetscInt k = 0; k < n && tested[k].test; k++) PetscCall(FormAddTested(form, &tested[k], own.u, own.m, &slope));
  *value += weight * slope.value;
  if (!gradient) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k <= form->steps.nRates; k++) {
    PetscCall(VecScale(slope.inState[k], weight));
    PetscCall(VecSetPart_Internal(adjoints->stage[k][0], source * pde->stack.n, slope.inState[k]));
    PetscCall(VecDestroy(&slope.inState[k]));
  }
  for (PetscInt k = 0; k < form->scalars.n; k++) inScalars[k] *= weight;
  if (slope.inParameter) PetscCall(VecScale(slope.inParameter, weight));
  PetscCall(PDEAddSlope(pde, &slope, gradient));
  PetscCall(VecDestroy(&slope.inParameter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEComputeTestedAt(FathomPDE pde, PetscReal time, PetscInt source, PetscInt n,
                                  const FathomTested tested[], PetscReal *value, Vec gradient, PetscBool *converged)
{
  Adjoints       adjoints = {0};
  FathomPDEPoint point;
  PetscReal      weight;
  const PetscInt last = StepsLocateStages(&pde->form->steps, time, &weight);

  PetscFunctionBegin;
  *value     = 0;
  *converged = PETSC_TRUE;
  PetscCall(FormSetUpOpen(pde->form));
  if (gradient) PetscCall(VecZeroEntries(gradient));
  if (gradient) PetscCall(AdjointsBegin(pde, 1, 0, &adjoints));
  for (PetscInt step = last; step >= (gradient ? 0 : last - (weight != 1)) && *converged; step--) {
    const PetscReal share = step == last ? weight : step == last - 1 ? 1 - weight : 0;

    PetscCall(PDEEnterStep(pde, step, step, (PetscBool)(share != 0), &point, converged));
    if (*converged && share != 0)
      PetscCall(AddTested(pde, &point, source, n, tested, share, value, &adjoints, gradient));
    if (*converged && gradient) PetscCall(AdjointsStep(&adjoints, step, &point, &gradient, converged));
  }
  if (!*converged) *value = NAN;
  PetscCall(VecDestroyVecs(adjoints.nVecs, &adjoints.vecs));
  PetscFunctionReturn(PETSC_SUCCESS);
}
