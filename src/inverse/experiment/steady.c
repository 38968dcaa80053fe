/*
  The experiment whose misfits observe the state of a steady PDE. With v minus the state's sensitivity and q the
  incremental adjoint, its Hessian is
    A v = C x,    A^T q = W_uu v - W_um x,    H x = C^T q - W_um^T v + W_mm x,
  where W_uu includes the misfits' Hessians. Gauss-Newton keeps those, and drops the rest of the W.
*/
#include "src/inverse/experiment/experiment.h"
#include "src/inverse/experiment/sensitivities.h"

typedef struct {
  Vec       u, p; /* the state and the adjoint */
  PetscReal cost;
} Solution;

typedef struct {
  Solution            slots[FATHOM_NUM_POINTS];
  Vec                 rhs, v, q;
  FathomSensitivities sensitivities;
  PetscBool           tabulated; /* they gave the last product, and so q is not its incremental adjoint */
} Experiment_Steady;

static FathomPDEPoint PointOf(const Experiment_Steady *steady, const FathomExperimentPoint *at)
{
  return (FathomPDEPoint){steady->slots[at->slot].u, at->m, steady->slots[at->slot].p};
}

/* A solve that fails from a nearby state is tried from the PDE's guess, so a model solves all that a fresh one would. */
static PetscErrorCode SolveState(FathomPDE pde, Vec m, PetscReal rtol, Vec nearby, Vec u, PetscBool *converged)
{
  Vec guess;

  PetscFunctionBegin;
  if (nearby && (rtol > 0 || !PDEIsLinear(pde))) {
    PetscCall(VecCopy(nearby, u));
    PetscCall(PDESolveTo(pde, m, rtol, PETSC_TRUE, u, converged));
    if (*converged) PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(FathomPDEGetInitialGuess(pde, &guess));
  PetscCall(guess ? VecCopy(guess, u) : VecZeroEntries(u));
  PetscCall(PDESolveTo(pde, m, rtol, PETSC_FALSE, u, converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentEvaluate_Steady(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                      PetscReal *cost, PetscBool *converged)
{
  Solution *slots = ((Experiment_Steady *)experiment->data)->slots, *own = &slots[at->slot];

  PetscFunctionBegin;
  PetscCall(SolveState(experiment->pde, at->m, at->rtol, at->nearby < FATHOM_NUM_POINTS ? slots[at->nearby].u : NULL,
                       own->u, converged));
  own->cost = 0;
  for (PetscInt i = 0; *converged && i < experiment->nMisfits; i++) {
    PetscCall(FathomMisfitEvaluate(experiment->misfits[i], own->u, cost, NULL));
    own->cost += *cost;
  }
  *cost = own->cost;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The sum of the misfits' gradients at u or, given v, of their Hessians' products with v. */
static PetscErrorCode SumMisfits(FathomExperiment experiment, Vec u, Vec v, Vec work, Vec sum)
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < experiment->nMisfits; i++) {
    const FathomMisfit misfit = experiment->misfits[i];
    const Vec          term   = i ? work : sum;

    if (v) PetscCall(FathomMisfitSetHessianPoint(misfit, u));
    PetscCall(v ? FathomMisfitApplyHessian(misfit, v, term) : FathomMisfitEvaluate(misfit, u, NULL, term));
    if (i) PetscCall(VecAXPY(sum, 1, term));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentGradient_Steady(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                      Vec gradient, PetscBool *converged)
{
  const Experiment_Steady *steady = experiment->data;
  const FathomPDEPoint     point  = PointOf(steady, at);
  /* The adjoint is proportional to the residual of the data, so a nearby one is a guess only once that has settled. */
  const PetscBool warm = at->rtol > 0 && at->nearby < FATHOM_NUM_POINTS &&
                         steady->slots[at->nearby].cost < 1.5 * steady->slots[at->slot].cost;

  PetscFunctionBegin;
  PetscCall(SumMisfits(experiment, point.u, NULL, steady->q, steady->rhs));
  PetscCall(VecScale(steady->rhs, -1));
  if (warm) PetscCall(VecCopy(steady->slots[at->nearby].p, point.p));
  PetscCall(PDESolveLinearizedTo(experiment->pde, &point, PETSC_TRUE, at->rtol, warm, steady->rhs, point.p, converged));
  if (*converged)
    PetscCall(FathomPDEApplyBlock(experiment->pde, &point, FATHOM_BLOCK_C, PETSC_TRUE, 1, point.p, gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The states have n vectors each for the right-hand sides, for v and for q. */
static PetscErrorCode MultiplyWith(FathomExperiment experiment, const FathomExperimentPoint *at, PetscBool gaussNewton,
                                   PetscInt n, const Vec x[], const Vec states[], const Vec y[], PetscBool *converged)
{
  const FathomPDE      pde   = experiment->pde;
  const FathomPDEPoint point = PointOf(experiment->data, at);
  const Vec           *rhs = states, *v = rhs + n, *q = v + n;

  const FathomBlockProduct toState       = {FATHOM_BLOCK_C, PETSC_FALSE, 1, NULL};
  const FathomBlockProduct toAdjoint[]   = {{FATHOM_BLOCK_WUM, PETSC_FALSE, -1, NULL},
                                            {FATHOM_BLOCK_WUU, PETSC_FALSE, 1, NULL}};
  const FathomBlockProduct toParameter[] = {{FATHOM_BLOCK_C, PETSC_TRUE, 1, NULL},
                                            {FATHOM_BLOCK_WUM, PETSC_TRUE, -1, NULL},
                                            {FATHOM_BLOCK_WMM, PETSC_FALSE, 1, NULL}};

  PetscFunctionBegin;
  for (PetscInt j = 0; j < n; j++) PetscCall(VecZeroEntries(rhs[j]));
  PetscCall(PDEAddProductsMany(pde, &point, at->rtol, 1, &toState, n, &x, rhs));
  PetscCall(PDESolveLinearizedMany(pde, &point, PETSC_FALSE, at->rtol, PETSC_FALSE, n, rhs, v, converged));
  if (!*converged) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt j = 0; j < n; j++) PetscCall(SumMisfits(experiment, point.u, v[j], q[j], rhs[j]));
  if (!gaussNewton) PetscCall(PDEAddProductsMany(pde, &point, at->rtol, 2, toAdjoint, n, (const Vec *[]){x, v}, rhs));
  PetscCall(PDESolveLinearizedMany(pde, &point, PETSC_TRUE, at->rtol, PETSC_FALSE, n, rhs, q, converged));
  if (*converged)
    PetscCall(
      PDEAddProductsMany(pde, &point, at->rtol, gaussNewton ? 1 : 3, toParameter, n, (const Vec *[]){q, v, x}, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The sources of a PDE that has several make its bundles already. */
static PetscErrorCode MultiplyBySolves(FathomExperiment experiment, const FathomExperimentPoint *at,
                                       PetscBool gaussNewton, PetscInt n, const Vec x[], const Vec y[],
                                       PetscBool *converged)
{
  const Experiment_Steady *steady   = experiment->data;
  PetscBool                together = PETSC_FALSE;
  const Vec               *states;

  PetscFunctionBegin;
  if (n > 1 && !PDEIsStacked(experiment->pde)) PetscCall(PDETakesBundles(experiment->pde, &together));
  if (together) {
    PetscCall(PDEGetColumns(experiment->pde, 3 * n, &states));
    PetscCall(MultiplyWith(experiment, at, gaussNewton, n, x, states, y, converged));
  }
  for (PetscInt j = 0; j < n && !together && *converged; j++)
    PetscCall(MultiplyWith(experiment, at, gaussNewton, 1, &x[j], (const Vec[]){steady->rhs, steady->v, steady->q},
                           &y[j], converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentHessians_Steady(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                      PetscBool gaussNewton, PetscInt n, const Vec x[], const Vec y[],
                                                      PetscBool *converged)
{
  Experiment_Steady *steady = experiment->data;

  PetscFunctionBegin;
  steady->tabulated = PETSC_FALSE;
  *converged        = PETSC_TRUE;
  if (gaussNewton)
    PetscCall(SensitivitiesMultiply(experiment, &steady->sensitivities, PointOf(steady, at).u, at->m, n, x, y,
                                    &steady->tabulated));
  if (!steady->tabulated) PetscCall(MultiplyBySolves(experiment, at, gaussNewton, n, x, y, converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentHessian_Steady(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                     PetscBool gaussNewton, Vec x, Vec y, PetscBool *converged)
{
  return FathomExperimentHessians_Steady(experiment, at, gaussNewton, 1, &x, &y, converged);
}

static PetscErrorCode FathomExperimentPrice_Steady(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                   PetscReal *products)
{
  Experiment_Steady *steady = experiment->data;

  return SensitivitiesPrice(experiment, &steady->sensitivities, PointOf(steady, at).u, at->m, products);
}

static PetscErrorCode FathomExperimentGradients_Steady(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                       Vec rows[], PetscBool *converged)
{
  Experiment_Steady *steady   = experiment->data;
  const PetscInt     expected = experiment->expected;

  PetscFunctionBegin;
  experiment->expected = PETSC_INT_MAX;
  PetscCall(SensitivitiesPrepare(experiment, &steady->sensitivities, PointOf(steady, at).u, at->m, 0));
  experiment->expected = expected;
  *converged           = steady->sensitivities.made;
  if (*converged) PetscCall(PetscArraycpy(rows, steady->sensitivities.J, steady->sensitivities.sensors.nRows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentObserve_Steady(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                     Vec x, PetscReal changes[], PetscBool *converged)
{
  Experiment_Steady   *steady = experiment->data;
  FathomSensitivities *own    = &steady->sensitivities;
  const FathomPDEPoint point  = PointOf(steady, at);

  PetscFunctionBegin;
  PetscCall(SensitivitiesPrepare(experiment, own, point.u, at->m, 0));
  if (own->made) PetscCall(VecMDot(x, own->sensors.nRows, own->J, changes));
  else {
    PetscCall(VecZeroEntries(steady->rhs));
    PetscCall(PDEAddProductsMany(experiment->pde, &point, at->rtol, 1,
                                 &(FathomBlockProduct){FATHOM_BLOCK_C, PETSC_FALSE, -1, NULL}, 1, (const Vec *[]){&x},
                                 &steady->rhs));
    PetscCall(PDESolveLinearizedTo(experiment->pde, &point, PETSC_FALSE, at->rtol, PETSC_FALSE, steady->rhs, steady->v,
                                   converged));
    PetscCall(ExperimentObserveChange(experiment, steady->v, changes));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentSpread_Steady(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                    const PetscReal weights[], Vec y, PetscBool *converged)
{
  Experiment_Steady   *steady = experiment->data;
  FathomSensitivities *own    = &steady->sensitivities;
  const FathomPDEPoint point  = PointOf(steady, at);

  PetscFunctionBegin;
  PetscCall(SensitivitiesPrepare(experiment, own, point.u, at->m, 1));
  if (own->made) PetscCall(VecMAXPY(y, own->sensors.nRows, weights, own->J));
  else {
    PetscCall(VecZeroEntries(steady->rhs));
    PetscCall(ExperimentSpreadWeights(experiment, weights, steady->rhs));
    PetscCall(PDESolveLinearizedTo(experiment->pde, &point, PETSC_TRUE, at->rtol, PETSC_FALSE, steady->rhs, steady->q,
                                   converged));
    if (*converged)
      PetscCall(PDEAddProductsMany(experiment->pde, &point, at->rtol, 1,
                                   &(FathomBlockProduct){FATHOM_BLOCK_C, PETSC_TRUE, -1, NULL}, 1,
                                   (const Vec *[]){&steady->q}, &y));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentExpand_Steady(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                    PetscBool gaussNewton, FathomSaddle saddle, PetscInt parameter)
{
  const FathomPDEPoint point = PointOf(experiment->data, at);
  PetscInt             state;

  PetscFunctionBegin;
  PetscCall(PDEExpand(experiment->pde, &point, gaussNewton, saddle, parameter, &state));
  PetscCall(ExperimentExpandMisfits(experiment, saddle, state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentGetState_Steady(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                      PETSC_UNUSED PetscInt i, Vec *u)
{
  *u = PointOf(experiment->data, at).u;
  return PETSC_SUCCESS;
}

static PetscErrorCode FathomExperimentSwap_Steady(FathomExperiment experiment)
{
  Solution *slots = ((Experiment_Steady *)experiment->data)->slots, anchor = slots[FATHOM_ANCHOR];

  slots[FATHOM_ANCHOR] = slots[FATHOM_TRIAL];
  slots[FATHOM_TRIAL]  = anchor;
  return PETSC_SUCCESS;
}

static PetscErrorCode FathomExperimentStepBack_Steady(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                      Vec x)
{
  const Experiment_Steady *steady    = experiment->data;
  PetscBool                converged = PETSC_TRUE;
  Vec                      product;

  PetscFunctionBegin;
  if (steady->tabulated) {
    PetscCall(VecDuplicate(x, &product));
    PetscCall(MultiplyBySolves(experiment, at, PETSC_TRUE, 1, &x, &product, &converged));
    PetscCall(VecDestroy(&product));
  }
  if (converged) PetscCall(VecAXPY(steady->slots[FATHOM_ANCHOR].p, -1, steady->q));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentSetUp_Steady(FathomExperiment experiment, Vec like)
{
  Experiment_Steady *steady = experiment->data;

  PetscFunctionBegin;
  if (!steady->rhs) {
    PetscCall(ExperimentCheckPDE(experiment, like, PETSC_FALSE));
    PDEAllowMemory(experiment->pde, experiment->memory);
    PetscCall(PDECreateState(experiment->pde, &steady->rhs));
    PetscCall(VecDuplicate(steady->rhs, &steady->v));
    PetscCall(VecDuplicate(steady->rhs, &steady->q));
    for (int k = 0; k < FATHOM_NUM_POINTS; k++) {
      PetscCall(VecDuplicate(steady->rhs, &steady->slots[k].u));
      PetscCall(VecDuplicate(steady->rhs, &steady->slots[k].p));
    }
  }
  for (PetscInt i = 0; i < experiment->nMisfits; i++) PetscCall(MisfitCheckState(experiment->misfits[i], steady->rhs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentDestroy_Steady(FathomExperiment experiment)
{
  Experiment_Steady *steady = experiment->data;

  PetscFunctionBegin;
  for (int k = 0; k < FATHOM_NUM_POINTS; k++) {
    PetscCall(VecDestroy(&steady->slots[k].u));
    PetscCall(VecDestroy(&steady->slots[k].p));
  }
  PetscCall(SensitivitiesReset(&steady->sensitivities));
  PetscCall(VecDestroy(&steady->rhs));
  PetscCall(VecDestroy(&steady->v));
  PetscCall(VecDestroy(&steady->q));
  PetscCall(PetscFree(experiment->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomExperimentCreate_Steady(FathomExperiment experiment)
{
  *experiment->ops = (FathomExperimentOps){.evaluate  = FathomExperimentEvaluate_Steady,
                                           .gradient  = FathomExperimentGradient_Steady,
                                           .hessian   = FathomExperimentHessian_Steady,
                                           .getstate  = FathomExperimentGetState_Steady,
                                           .setup     = FathomExperimentSetUp_Steady,
                                           .hessians  = FathomExperimentHessians_Steady,
                                           .price     = FathomExperimentPrice_Steady,
                                           .gradients = FathomExperimentGradients_Steady,
                                           .observe   = FathomExperimentObserve_Steady,
                                           .spread    = FathomExperimentSpread_Steady,
                                           .expand    = FathomExperimentExpand_Steady,
                                           .swap      = FathomExperimentSwap_Steady,
                                           .stepback  = FathomExperimentStepBack_Steady,
                                           .coarsen   = ExperimentCopyNothing,
                                           .destroy   = FathomExperimentDestroy_Steady};
  return PetscCalloc(sizeof(Experiment_Steady), &experiment->data);
}
