/* FathomStudy: the search for the MAP point, with its history and checkpoints. */
#include "src/study/study.h"
#include "src/inverse/search/search.h"
#include "src/sys/progress.h"
#include <fathom/rsncg.h>

/* The gradient norm is the caller's. */
static PetscErrorCode Measure(FathomStudy study, Vec m, PetscInt iteration, FathomStep *step)
{
  PetscLogDouble now;
  PetscInt       applications;

  PetscFunctionBegin;
  PetscCall(FathomModelComputeCost(study->model, m, &step->misfit, &step->regularization));
  PetscCall(FathomModelGetHessianApplications(study->model, &applications));
  PetscCall(TaoGetCurrentTrustRegionRadius(study->tao, &step->radius));
  PetscCall(PetscTime(&now));
  step->cost                = step->misfit + step->regularization;
  step->step                = study->origin.step + (PetscReal)iteration;
  step->hessianApplications = study->origin.hessianApplications + (PetscReal)applications;
  step->seconds             = study->origin.seconds + now;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeGradientNorm(FathomStudy study, Vec m, PetscReal *norm)
{
  Vec gradient, lower, upper;
  Mat inverseMass;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(m, &gradient));
  PetscCall(FathomModelComputeGradient(study->model, m, gradient));
  PetscCall(TaoGetVariableBounds(study->tao, &lower, &upper));
  if (lower && upper) PetscCall(VecBoundGradientProjection(gradient, m, lower, upper, gradient));
  PetscCall(FathomPriorGetMass(study->prior, NULL, &inverseMass));
  PetscCall(VecNorm(gradient, NORM_2, norm));
  if (!PetscIsInfOrNanReal(*norm)) PetscCall(WeightedNorm(inverseMass, gradient, norm));
  PetscCall(VecDestroy(&gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A point where the model fails is not worth an earlier checkpoint. */
static PetscErrorCode Save(FathomStudy study, Vec m)
{
  const FathomStep *last  = &study->steps[study->nSteps - 1];
  PetscBool         leads = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(StudyLeads(study, &leads));
  if (!leads || !study->checkpoint[0] || (PetscInt)last->step == study->savedStep || PetscIsInfOrNanReal(last->cost))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomCheckpointSave(study->model, study->checkpoint, m, study->nSteps, study->steps));
  study->savedStep = (PetscInt)last->step;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The step takes the place of one of its number, as the first after a resumption does. */
static PetscErrorCode Record(FathomStudy study, const FathomStep *step)
{
  FathomStep *steps;

  PetscFunctionBegin;
  while (study->nSteps && study->steps[study->nSteps - 1].step >= step->step) study->nSteps--;
  PetscCall(PetscMalloc1(study->nSteps + 1, &steps));
  PetscCall(PetscArraycpy(steps, study->steps, study->nSteps));
  PetscCall(PetscFree(study->steps));
  study->steps                  = steps;
  study->steps[study->nSteps++] = *step;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Monitor(Tao tao, void *ctx)
{
  FathomStudy study = (FathomStudy)ctx;
  FathomStep  step  = {0};
  Vec         m;
  PetscInt    iteration, first = 0;
  PetscBool   native;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)tao, TAORSNCG, &native));
  if (native) PetscCall(TaoRSNCGGetFirstStep(tao, &first));
  PetscCall(TaoGetSolution(tao, &m));
  PetscCall(TaoGetSolutionStatus(tao, &iteration, NULL, &step.gradientNorm, NULL, NULL, NULL));
  PetscCall(Measure(study, m, iteration, &step));
  PetscCall(Record(study, &step));
  if (!native)
    PetscCall(StudySay(study, PETSC_FALSE, "%4.0f %17.10e %11.4e", (double)step.step, (double)step.cost,
                       (double)step.gradientNorm));
  if (iteration > first && (PetscInt)step.step % study->interval == 0) PetscCall(Save(study, m));
  PetscCall(ProgressReport(study->hdr.comm, "Newton steps", (PetscInt)step.step, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudySetUpTao(FathomStudy study)
{
  Tao       tao;
  PetscReal reference = 0;
  PetscBool native, leads = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(FathomModelSetUp(study->model));
  PetscCall(TaoCreate(study->hdr.comm, &study->tao));
  tao = study->tao;
  PetscCall(TaoSetOptionsPrefix(tao, study->hdr.prefix));
  PetscCall(FathomModelSetUpTao(study->model, tao));
  PetscCall(StudyLeads(study, &leads));
  if (study->monitor && leads) PetscCall(TaoRSNCGMonitorSet(tao, NULL));
  if (study->fromOptions) PetscCall(TaoSetFromOptions(tao));
  PetscCall(TaoMonitorSet(tao, Monitor, study, NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)tao, TAORSNCG, &native));
  if (native) PetscCall(TaoRSNCGGetReferenceGradientNorm(tao, &reference));
  study->keepsReference = (PetscBool)(reference > 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Load(FathomStudy study, Vec m, FathomStep *start)
{
  FathomPath path;

  PetscFunctionBegin;
  PetscCall(StudyChooseResume(study, path));
  PetscCall(FathomCheckpointLoad(study->model, path, m, &study->nSteps, &study->steps));
  /* No group may replace the file while another reads it. */
  if (study->ensemble) PetscCallMPI(MPI_Barrier(PetscObjectComm((PetscObject)study->ensemble)));
  *start = study->steps[study->nSteps - 1];
  PetscCall(PetscStrncpy(study->resumed, path, sizeof(FathomPath)));
  PetscCall(StudySay(study, PETSC_FALSE, "Resuming after step %.0f of %s", (double)start->step, path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSameProblem(FathomStudy study, Vec m, const FathomStep *start, PetscBool *same)
{
  PetscReal misfit, regularization;

  PetscFunctionBegin;
  PetscCall(FathomModelComputeCost(study->model, m, &misfit, &regularization));
  *same = PetscAbsReal(misfit + regularization - start->cost) <= 1e-5 * PetscAbsReal(start->cost);
  if (!*same)
    PetscCall(StudySay(study, PETSC_TRUE,
                       "Warning: the checkpoint's point had the cost %.6g and now has %.6g. The data, "
                       "the prior or the PDE have changed, and the point is only a first guess",
                       (double)start->cost, (double)(misfit + regularization)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Steps count on from the start, and the relative tolerance refers to the prior's mean wherever the solve starts. */
static PetscErrorCode Run(FathomStudy study, const FathomStep *start)
{
  const PetscReal reference = IsPositive(study->results.initialGradientNorm) ? study->results.initialGradientNorm : 0;
  const PetscInt  first     = (PetscInt)start->step;
  Tao             tao       = study->tao;
  PetscReal       gatol, grtol, gttol;
  PetscInt        most;
  PetscBool       native;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)tao, TAORSNCG, &native));
  if (first && start->radius > 0) PetscCall(TaoSetInitialTrustRegionRadius(tao, start->radius));
  if (native) {
    PetscCall(TaoRSNCGSetFirstStep(tao, first));
    if (!study->keepsReference) PetscCall(TaoRSNCGSetReferenceGradientNorm(tao, reference));
  }
  if (native || !first) {
    PetscCall(TaoSolve(tao));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  study->origin.step = start->step;
  PetscCall(TaoGetTolerances(tao, &gatol, &grtol, &gttol));
  PetscCall(TaoGetMaximumIterations(tao, &most));
  PetscCall(TaoSetTolerances(tao, PetscMax(gatol, gttol * study->steps[0].gradientNorm), grtol, 0));
  PetscCall(TaoSetMaximumIterations(tao, PetscMax(most - first, 1)));
  PetscCall(TaoSolve(tao));
  PetscCall(TaoSetTolerances(tao, gatol, grtol, gttol));
  PetscCall(TaoSetMaximumIterations(tao, most));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyOptimize(FathomStudy study)
{
  FathomResults  *results = &study->results;
  const PetscBool resumes = (PetscBool)(study->paths[FATHOM_STUDY_RESUME][0] != 0);
  FathomStep      start = {0}, now = {0};
  Vec             m, mean;
  PetscInt        iteration;
  PetscLogDouble  clock;
  PetscBool       same = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(TaoGetSolution(study->tao, &m));
  if (resumes) PetscCall(Load(study, m, &start));
  PetscCall(FathomPriorGetMean(study->prior, &mean));
  PetscCall(PetscTime(&clock));
  study->origin    = (FathomStep){0};
  study->savedStep = -1;
  PetscCall(SearchEvaluateStart(study->tao, mean));
  PetscCall(Measure(study, mean, 0, &now));
  study->origin.hessianApplications = start.hessianApplications - now.hessianApplications;
  study->origin.seconds             = start.seconds - clock;
  results->initialCost              = now.cost;
  PetscCall(ComputeGradientNorm(study, mean, &results->initialGradientNorm));
  if (resumes) PetscCall(CheckSameProblem(study, m, &start, &same));
  if (!same) study->resumed[0] = '\0';
  PetscCall(StudyChooseCheckpoint(study, same));

  PetscCall(Run(study, &start));
  PetscCall(TaoGetSolutionStatus(study->tao, &iteration, NULL, NULL, NULL, NULL, &results->reason));
  PetscCall(ComputeGradientNorm(study, m, &results->last.gradientNorm));
  PetscCall(Measure(study, m, iteration, &results->last));
  PetscCall(TaoCountActive_Internal(study->tao, &results->nActive));
  PetscCall(Record(study, &results->last));
  PetscCall(Save(study, m));
  PetscFunctionReturn(PETSC_SUCCESS);
}
