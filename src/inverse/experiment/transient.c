/*
  The experiment whose misfits observe a PDE in time. What they see as the state is the vector y of their recorded values.
  With J the derivative of y and W the misfits' Hessian, the gradient is J^T of the misfits' gradient, by a sweep back.
  The Gauss-Newton Hessian is J^T W J, by a sweep each way. For a few parameters, one sweep forward gives all of J,
  and one each way all of the full Hessian.
*/
#include "src/inverse/experiment/experiment.h"
#include "src/inverse/pde/transient.h"
#include "src/linalg/range.h"
#include "src/linalg/unit.h"
#include <fathom/private/misfitimpl.h>

enum { FEW = 16 };

typedef struct {
  PetscReal *entries; /* or NULL */
  PetscReal  rtol;
} Table;

typedef struct {
  Vec       *y;     /* [misfit] */
  PetscReal  rtol;  /* of the trajectory */
  PetscReal *loads; /* [row]: the misfits' gradient */
  Table      J, H;  /* [parameter][row] and [parameter][parameter] */
} Solution;

typedef struct {
  Solution        slots[FATHOM_NUM_POINTS];
  FathomRecorders recorders;
  PetscReal      *weighed;   /* [row]: W J x of the last product */
  PetscBool       tabulates; /* J has been needed, and so will be at the next point */
} Experiment_Transient;

static PetscErrorCode Forget(FathomExperiment experiment, Solution *solution)
{
  PetscFunctionBegin;
  for (PetscInt i = 0; solution->y && i < experiment->nMisfits; i++) PetscCall(VecDestroy(&solution->y[i]));
  PetscCall(PetscFree(solution->y));
  PetscCall(PetscFree(solution->loads));
  PetscCall(PetscFree(solution->J.entries));
  PetscCall(PetscFree(solution->H.entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The misfits may have got other data since the last call. */
static PetscErrorCode ListRecorders(FathomExperiment experiment)
{
  FathomRecorders *recorders = &((Experiment_Transient *)experiment->data)->recorders;

  PetscFunctionBegin;
  PetscCall(RecordersReset(recorders));
  for (PetscInt i = 0; i < experiment->nMisfits; i++)
    PetscCall(RecordersAdd(recorders, experiment->pde, experiment->misfits[i]->B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentEvaluate_Transient(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                         PetscReal *cost, PetscBool *converged)
{
  Experiment_Transient *transient = experiment->data;
  Solution             *own       = &transient->slots[at->slot];
  PetscReal            *values, term;

  PetscFunctionBegin;
  PetscCall(ListRecorders(experiment));
  PetscCall(Forget(experiment, own));
  PetscCall(PetscCalloc1(experiment->nMisfits, &own->y));
  PetscCall(PetscMalloc1(transient->recorders.nRows, &values));
  PetscCall(PDEFollow(experiment->pde, at->m, own->rtol = at->rtol, PETSC_TRUE));
  PetscCall(PDERecord(experiment->pde, &transient->recorders, values, converged));
  *cost = 0;
  for (PetscInt i = 0, first = 0, size; i < experiment->nMisfits; i++, first += size) {
    PetscCall(VecDuplicate(experiment->misfits[i]->measured, &own->y[i]));
    PetscCall(VecScatterValues_Internal(values + first, own->y[i]));
    PetscCall(VecGetSize(own->y[i], &size));
    PetscCall(FathomMisfitEvaluate(experiment->misfits[i], own->y[i], &term, NULL));
    *cost += term;
  }
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the directions of the N parameters, or NULL if the table is there to a tolerance. */
static PetscErrorCode BeginTable(FathomExperiment experiment, const FathomExperimentPoint *at, PetscInt nRows,
                                 Table *table, PetscInt *N, Vec *units[])
{
  PetscFunctionBegin;
  *units = NULL;
  PetscCall(VecGetSize(at->m, N));
  if (table->entries && table->rtol <= at->rtol) PetscFunctionReturn(PETSC_SUCCESS);
  table->rtol = PDEIsDirect(experiment->pde) ? 0 : at->rtol;
  PetscCall(PetscFree(table->entries));
  PetscCall(PetscMalloc1((size_t)*N * nRows, &table->entries));
  PetscCall(VecDuplicateVecs(at->m, *N, units));
  for (PetscInt k = 0; k < *N; k++) PetscCall(VecSetUnit_Internal((*units)[k], k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TabulateJ(FathomExperiment experiment, const FathomExperimentPoint *at, PetscBool *converged)
{
  Experiment_Transient *transient = experiment->data;
  Solution             *own       = &transient->slots[at->slot];
  const PetscInt        nRows     = transient->recorders.nRows;
  PetscInt              N         = 0, width;
  Vec                  *units;

  PetscFunctionBegin;
  *converged = PETSC_TRUE;
  PetscCall(BeginTable(experiment, at, nRows, &own->J, &N, &units));
  if (!units) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PDECountColumns(experiment->pde, experiment->memory, &width));
  PetscCall(PDEFollow(experiment->pde, at->m, own->rtol, PETSC_FALSE));
  for (PetscInt first = 0; first < N && *converged; first += width) {
    FathomIncrements increments;

    PetscCall(IncrementsBegin(experiment->pde, PetscMin(width, N - first), units + first, at->rtol, 0, &increments));
    PetscCall(
      RecordersFollow(&transient->recorders, &increments.march, own->J.entries + (size_t)first * nRows, converged));
    PetscCall(IncrementsEnd(&increments));
  }
  PetscCall(VecDestroyVecs(N, &units));
  if (!*converged) PetscCall(PetscFree(own->J.entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds to y the products of a table's N columns with n loads. */
static PetscErrorCode AddTranspose(const Table *table, PetscInt n, const PetscReal loads[], Vec y)
{
  PetscReal sums[FEW] = {0};
  PetscInt  N;
  Vec       term;

  PetscFunctionBegin;
  PetscCall(VecGetSize(y, &N));
  for (size_t k = 0; k < (size_t)N * n; k++) sums[k / n] += table->entries[k] * loads[k % n];
  PetscCall(VecDuplicate(y, &term));
  PetscCall(VecScatterValues_Internal(sums, term));
  PetscCall(VecAXPY(y, 1, term));
  PetscCall(VecDestroy(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentGradient_Transient(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                         Vec gradient, PetscBool *converged)
{
  Experiment_Transient *transient = experiment->data;
  Solution             *own       = &transient->slots[at->slot];
  PetscReal             rtol      = at->rtol;

  PetscFunctionBegin;
  PetscCall(PetscFree(own->H.entries));
  PetscCall(PetscFree(own->loads));
  PetscCall(PetscMalloc1(transient->recorders.nRows, &own->loads));
  for (PetscInt i = 0, first = 0, size; i < experiment->nMisfits; i++, first += size) {
    Vec part;

    PetscCall(VecDuplicate(own->y[i], &part));
    PetscCall(FathomMisfitEvaluate(experiment->misfits[i], own->y[i], NULL, part));
    PetscCall(VecGather_Internal(part, own->loads + first));
    PetscCall(VecGetSize(part, &size));
    PetscCall(VecDestroy(&part));
  }
  PetscCall(PDEFollow(experiment->pde, at->m, own->rtol, PETSC_FALSE));
  PetscCall(PDELoosenAdjoint(experiment->pde, &rtol));
  if (transient->tabulates) PetscCall(TabulateJ(experiment, at, converged));
  else PetscCall(PDESweepBack(experiment->pde, &transient->recorders, rtol, 1, own->loads, &gradient, converged));
  if (own->J.entries) PetscCall(AddTranspose(&own->J, transient->recorders.nRows, own->loads, gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Multiplies n columns of changes by W, and keeps the last. */
static PetscErrorCode Weigh(FathomExperiment experiment, PetscInt n, PetscReal changes[])
{
  Experiment_Transient *transient = experiment->data;
  const Vec            *y         = transient->slots[FATHOM_ANCHOR].y;
  const PetscInt        nRows     = transient->recorders.nRows;

  PetscFunctionBegin;
  for (PetscInt k = 0, size; k < n * experiment->nMisfits; k++, changes += size) {
    const PetscInt i = k % experiment->nMisfits;

    PetscCall(FathomMisfitSetHessianPoint(experiment->misfits[i], y[i]));
    PetscCall(MisfitWeighChanges(experiment->misfits[i], changes));
    PetscCall(VecGetSize(y[i], &size));
  }
  PetscCall(PetscRealloc(nRows * sizeof(PetscReal), &transient->weighed));
  PetscCall(PetscArraycpy(transient->weighed, changes - nRows, nRows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyByJ(FathomExperiment experiment, Vec x, Vec y)
{
  const Experiment_Transient *transient = experiment->data;
  const Solution             *own       = &transient->slots[FATHOM_ANCHOR];
  const PetscInt              nRows     = transient->recorders.nRows;
  PetscReal                   entries[FEW], *changes;
  PetscInt                    N;

  PetscFunctionBegin;
  PetscCall(VecGetSize(x, &N));
  PetscCall(VecGather_Internal(x, entries));
  PetscCall(PetscCalloc1(nRows, &changes));
  for (size_t k = 0; k < (size_t)N * nRows; k++) changes[k % nRows] += own->J.entries[k] * entries[k / nRows];
  PetscCall(Weigh(experiment, 1, changes));
  PetscCall(AddTranspose(&own->J, nRows, changes, y));
  PetscCall(PetscFree(changes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The columns share the blocks of each step. The full Hessian keeps nVectors of the increments for its way back. */
static PetscErrorCode MultiplyBySweeps(FathomExperiment experiment, PetscReal rtol, PetscBool full, PetscInt nVectors,
                                       PetscInt n, const Vec x[], const Vec y[], PetscBool *converged)
{
  const Experiment_Transient *transient = experiment->data;
  const FathomRecorders      *recorders = &transient->recorders;
  FathomIncrements            increments;
  PetscReal                  *changes;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((size_t)n * recorders->nRows, &changes));
  PetscCall(IncrementsBegin(experiment->pde, n, x, rtol, nVectors, &increments));
  PetscCall(RecordersFollow(recorders, &increments.march, changes, converged));
  PetscCall(Weigh(experiment, n, changes));
  if (*converged && full)
    PetscCall(
      IncrementsSweepBack(&increments, recorders, transient->slots[FATHOM_ANCHOR].loads, changes, y, converged));
  PetscCall(IncrementsEnd(&increments));
  if (*converged && !full) PetscCall(PDESweepBack(experiment->pde, recorders, rtol, n, changes, y, converged));
  PetscCall(PetscFree(changes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Multiply(FathomExperiment experiment, const FathomExperimentPoint *at, PetscBool full, PetscInt n,
                               const Vec x[], const Vec y[], PetscBool *converged)
{
  PetscInt width, nVectors = 0;

  PetscFunctionBegin;
  PetscCall(PDEFollow(experiment->pde, at->m, ((Experiment_Transient *)experiment->data)->slots[FATHOM_ANCHOR].rtol,
                      PETSC_FALSE));
  PetscCall(PDECountColumns(experiment->pde, experiment->memory, &width));
  if (full) PetscCall(PDEShareRoom(experiment->pde, &width, &nVectors));
  for (PetscInt first = 0; first < n && *converged; first += width)
    PetscCall(MultiplyBySweeps(experiment, at->rtol, full, nVectors, PetscMin(width, n - first), x + first, y + first,
                               converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyByH(FathomExperiment experiment, const FathomExperimentPoint *at, Vec x, Vec y,
                                  PetscBool *converged)
{
  Table    *H = &((Experiment_Transient *)experiment->data)->slots[FATHOM_ANCHOR].H;
  PetscReal entries[FEW];
  PetscInt  N = 0;
  Vec      *units, *columns;

  PetscFunctionBegin;
  PetscCall(BeginTable(experiment, at, FEW, H, &N, &units));
  if (units) {
    PetscCall(VecDuplicateVecs(x, N, &columns));
    PetscCall(Multiply(experiment, at, PETSC_TRUE, N, units, columns, converged));
    for (PetscInt k = 0; k < N; k++) PetscCall(VecGather_Internal(columns[k], H->entries + k * N));
    PetscCall(VecDestroyVecs(N, &columns));
    PetscCall(VecDestroyVecs(N, &units));
  }
  PetscCall(VecGather_Internal(x, entries));
  PetscCall(*converged ? AddTranspose(H, N, entries, y) : PetscFree(H->entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentHessians_Transient(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                         PetscBool gaussNewton, PetscInt n, const Vec x[],
                                                         const Vec y[], PetscBool *converged)
{
  const PetscBool full = (PetscBool)(!gaussNewton && PDEIsCurved(experiment->pde));
  PetscInt        N;

  PetscFunctionBegin;
  *converged = PETSC_TRUE;
  PetscCall(VecGetSize(at->m, &N));
  if (N > FEW) PetscCall(Multiply(experiment, at, full, n, x, y, converged));
  else if (!full) {
    ((Experiment_Transient *)experiment->data)->tabulates = PETSC_TRUE;
    PetscCall(TabulateJ(experiment, at, converged));
  }
  for (PetscInt j = 0; j < n && N <= FEW && *converged; j++)
    PetscCall(full ? MultiplyByH(experiment, at, x[j], y[j], converged) : MultiplyByJ(experiment, x[j], y[j]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentHessian_Transient(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                        PetscBool gaussNewton, Vec x, Vec y, PetscBool *converged)
{
  return FathomExperimentHessians_Transient(experiment, at, gaussNewton, 1, &x, &y, converged);
}

static PetscErrorCode FathomExperimentGetState_Transient(FathomExperiment experiment, const FathomExperimentPoint *at,
                                                         PetscInt i, Vec *u)
{
  const Vec *y = ((Experiment_Transient *)experiment->data)->slots[at->slot].y;

  PetscFunctionBegin;
  PetscCheck(y, experiment->hdr.comm, PETSC_ERR_NOT_CONVERGED,
             "The experiment has no values, since the solve of one before it failed");
  *u = y[i];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentSwap_Transient(FathomExperiment experiment)
{
  Solution *slots = ((Experiment_Transient *)experiment->data)->slots, anchor = slots[FATHOM_ANCHOR];

  slots[FATHOM_ANCHOR] = slots[FATHOM_TRIAL];
  slots[FATHOM_TRIAL]  = anchor;
  return PETSC_SUCCESS;
}

/* The adjoints follow from the loads. */
static PetscErrorCode FathomExperimentStepBack_Transient(FathomExperiment                          experiment,
                                                         PETSC_UNUSED const FathomExperimentPoint *at,
                                                         PETSC_UNUSED Vec                          x)
{
  Experiment_Transient *transient = experiment->data;

  for (PetscInt i = 0; i < transient->recorders.nRows; i++)
    transient->slots[FATHOM_ANCHOR].loads[i] -= transient->weighed[i];
  return PetscFree(transient->slots[FATHOM_ANCHOR].H.entries);
}

static PetscErrorCode FathomExperimentSetUp_Transient(FathomExperiment experiment, Vec like)
{
  PetscInt N;

  PetscFunctionBegin;
  PetscCall(ExperimentCheckPDE(experiment, like, PETSC_TRUE));
  PetscCall(ListRecorders(experiment));
  PetscCall(VecGetSize(like, &N));
  experiment->favoursGaussNewton = (PetscBool)(N <= FEW);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomExperimentDestroy_Transient(FathomExperiment experiment)
{
  Experiment_Transient *transient = experiment->data;

  PetscFunctionBegin;
  for (int k = 0; k < FATHOM_NUM_POINTS; k++) PetscCall(Forget(experiment, &transient->slots[k]));
  PetscCall(RecordersReset(&transient->recorders));
  PetscCall(PetscFree(transient->weighed));
  PetscCall(PetscFree(experiment->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  FATHOMEXPERIMENTTRANSIENT - The experiment whose misfits observe a PDE in time, at points and at any instants

  Level: intermediate

  Note:
  The gradient and both Hessians are exact for the scheme of the form's steps.

.seealso: `FathomExperimentCreate()`, `FathomFormSetTimes()`, `FathomPDESetTrajectoryMemory()`, `FathomMisfitPredict()`
M*/
PetscErrorCode FathomExperimentCreate_Transient(FathomExperiment experiment)
{
  *experiment->ops = (FathomExperimentOps){.evaluate = FathomExperimentEvaluate_Transient,
                                           .gradient = FathomExperimentGradient_Transient,
                                           .hessian  = FathomExperimentHessian_Transient,
                                           .getstate = FathomExperimentGetState_Transient,
                                           .setup    = FathomExperimentSetUp_Transient,
                                           .hessians = FathomExperimentHessians_Transient,
                                           .swap     = FathomExperimentSwap_Transient,
                                           .stepback = FathomExperimentStepBack_Transient,
                                           .coarsen  = ExperimentCopyNothing,
                                           .destroy  = FathomExperimentDestroy_Transient};
  return PetscCalloc(sizeof(Experiment_Transient), &experiment->data);
}
