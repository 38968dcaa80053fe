/* FathomStudy: the order of the stages, and those after the MAP point. */
#include "src/study/study.h"
#include "src/fem/cells.h"
#include "src/inverse/misfit/misfit.h"
#include "src/posterior/laplace.h"
#include "src/linalg/range.h"
#include "src/prior/interface/prior.h"
#include "src/prediction/prediction.h"
#include "src/sampler/sampler.h"
#include "src/sys/progress.h"
#include "src/sys/memory.h"

/* This runs before the solve, so that a point outside the mesh costs none. */
static PetscErrorCode LocateProbe(FathomStudy study)
{
  FathomSpace    space;
  PetscReal     *x;
  PetscInt       n, *components;
  PetscMPIInt    rank;
  const PetscInt b  = StudyFirstField(study);
  const DM       dm = b < 0 ? study->dm : study->parameter->blocks[b].dm;

  PetscFunctionBegin;
  if (!study->probeDim) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(dm, study->hdr.comm, PETSC_ERR_SUP, "-probe needs a prior with a DM");
  PetscCall(SpaceGet(dm, &space));
  PetscCheck(study->probeDim == space->element.dim, study->hdr.comm, PETSC_ERR_USER_INPUT,
             "-probe has %" PetscInt_FMT " coordinates, and the mesh %" PetscInt_FMT, study->probeDim,
             space->element.dim);
  PetscCallMPI(MPI_Comm_rank(study->hdr.comm, &rank));
  n = space->element.nComponents;
  PetscCall(PetscMalloc2(n * study->probeDim, &x, n, &components));
  for (PetscInt i = 0; i < n * study->probeDim; i++) x[i] = study->probe[i % study->probeDim];
  for (PetscInt c = 0; c < n; c++) components[c] = c;
  if (b < 0) PetscCall(FathomPointsCreateInterpolation(dm, rank ? 0 : n, x, components, NULL, &study->atProbe, NULL));
  else
    PetscCall(ParameterCreateInterpolation(study->parameter, study->parameter->names.names[b], rank ? 0 : n, x,
                                           components, &study->atProbe));
  PetscCall(PetscFree2(x, components));
  PetscCall(PetscCalloc1(3 * n, &study->results.atProbe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EvaluateProbe(FathomStudy study, Vec m)
{
  PetscReal *values = study->results.atProbe;

  Vec      v, functional;
  PetscInt n;

  PetscFunctionBegin;
  if (!study->atProbe) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreateVecs(study->atProbe, NULL, &v));
  PetscCall(VecDuplicate(m, &functional));
  PetscCall(MatMult(study->atProbe, m, v));
  PetscCall(VecGetSize(v, &n));
  PetscCall(VecGather_Internal(v, values));
  for (PetscInt c = 0; c < n; c++) {
    if (study->results.laplaceReason > 0) {

      PetscCall(VecSetUnit_Internal(v, c));
      PetscCall(MatMultTranspose(study->atProbe, v, functional));
      PetscCall(LaplaceComputeFunctionalVariance(study->laplace, functional, &values[n + c], &values[2 * n + c]));
      PetscCall(StudySay(study, PETSC_FALSE, "At the probe: %.6g, with the standard deviation %.4g (prior %.4g)",
                         (double)values[c], (double)PetscSqrtReal(values[2 * n + c]),
                         (double)PetscSqrtReal(values[n + c])));
    } else PetscCall(StudySay(study, PETSC_FALSE, "At the probe: %.6g", (double)values[c]));
  }
  PetscCall(VecDestroy(&v));
  PetscCall(VecDestroy(&functional));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MeasureMAP(FathomStudy study, Vec m)
{
  FathomResults *results = &study->results;
  Mat            M;

  PetscFunctionBegin;
  PetscCall(FathomPriorGetMass(study->prior, &M, NULL));
  PetscCall(WeightedNorm(M, m, &results->norm));
  if (study->truth) {
    Vec error;

    PetscCall(VecDuplicate(m, &error));
    PetscCall(VecWAXPY(error, -1, study->truth, m));
    PetscCall(WeightedNorm(M, error, &results->truthError));
    PetscCall(VecDestroy(&error));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What a late stage would refuse costs no search. */
static PetscErrorCode CheckRequests(FathomStudy study)
{
  PetscBool laplace;

  PetscFunctionBegin;
  PetscCall(StudyWantsLaplace(study, &laplace));
  PetscCall(StudyCheckDesign(study));
  if (study->prediction) PetscCall(PredictionCheckSamples(study->prediction));
  PetscCheck(laplace || study->forward || !study->prediction || !study->prediction->nSamples, study->hdr.comm,
             PETSC_ERR_USER_INPUT, "-predict_samples needs the Laplace approximation, which is turned off");
  PetscCheck(laplace || study->forward || !study->sampling || !study->sampler->usesLaplace, study->hdr.comm,
             PETSC_ERR_USER_INPUT, "-mcmc_type %s needs the Laplace approximation, which is turned off",
             study->sampler->hdr.type_name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseLaplace(FathomStudy study, PetscBool *wanted)
{
  PetscFunctionBegin;
  PetscCall(StudyWantsLaplace(study, wanted));
  if (*wanted) PetscCall(PriorCheckGaussian(study->prior, "The Laplace approximation"));
  if (study->sampling) PetscCall(PriorCheckGaussian(study->prior, "Sampling"));
  /* Proposals take eigenpairs. */
  if (study->sampling && study->laplace->factor == PETSC_BOOL3_UNKNOWN)
    PetscCall(FathomLaplaceSetFactor(study->laplace, PETSC_BOOL3_FALSE));
  PetscCall(LaplaceCheckExact(study->laplace));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Invert(FathomStudy study)
{
  PetscBool wanted = PETSC_FALSE;
  Vec       m;

  PetscFunctionBegin;
  PetscCall(ChooseLaplace(study, &wanted));
  PetscCall(StudyFitEvidence(study));
  PetscCall(StudyShareStatus(study, StudyOptimize(study)));
  PetscCall(TaoGetSolution(study->tao, &m));
  PetscCall(MeasureMAP(study, m));
  PetscCall(StudyJudge(study, m));
  if (study->results.fit.n && !study->results.fit.converged) study->results.converged = PETSC_FALSE;
  PetscCall(StudySayPlacement(study));
  PetscCall(ProgressPoll(StudyAllGroups(study)));
  if (wanted) PetscCall(StudyApproximate(study, m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The stages that build on the MAP point and the Laplace approximation. */
static PetscErrorCode Conclude(FathomStudy study, PetscBool *converged)
{
  PetscReal     verdict;
  PetscBool     leads = PETSC_FALSE;
  PetscLogEvent event;
  Vec           m;

  PetscFunctionBegin;
  PetscCall(StudyGetPoint(study, 0, &m, NULL));
  PetscCall(EvaluateProbe(study, m));
  PetscCall(ProgressPoll(StudyAllGroups(study)));
  PetscCall(StudyPredict(study));
  PetscCall(StudyDesign(study));
  PetscCall(StudyCheckLaplace(study));
  PetscCall(StudySamplePredictions(study));
  PetscCall(StudySample(study));
  PetscCall(StudySayPredictions(study));
  /* The files need about as much memory as the blocks of the Hessian. */
  for (PetscInt e = 0; e < study->nExperiments; e++) {
    FathomPDE pde;

    PetscCall(FathomModelGetExperiment(study->model, e, &pde, NULL));
    if (pde) PetscCall(PDEReleaseBlocks(pde));
  }
  MemoryTrim();

  PetscCall(StudyLeads(study, &leads));
  PetscCall(PetscLogEventRegister("StudyOutput", FATHOM_STUDY_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, study, 0, 0, 0));
  PetscCall(StudyWriteFiles(study));
  PetscCall(PetscLogEventEnd(event, study, 0, 0, 0));
  if (leads) PetscCall(PetscObjectViewFromOptions((PetscObject)study, NULL, "-study_view"));
  verdict = study->results.converged;
  PetscCall(EnsembleShareReals(study->ensemble, 0, 1, &verdict));
  if (converged) *converged = (PetscBool)(verdict != 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudySolve - Runs every stage of a study, and writes its files

  Collective on all groups

  Input Parameter:
. study - the study

  Output Parameter:
. converged - whether every stage succeeded, or pass `NULL`; a program should exit with a non-zero status if not

  Level: beginner

  Notes:
  A stage that fails is no error. It is reported on standard error and in the summary, and the later stages and the files
  are those of the point that the optimizer returned.

  A second call starts from the result of the first, unless there is a checkpoint to resume.

.seealso: `FathomStudy`, `FathomStudySetFromOptions()`, `FathomStudyGetTao()`, `FathomStudyGetLaplace()`
@*/
PetscErrorCode FathomStudySolve(FathomStudy study, PetscBool *converged)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  if (study->setUp) PetscCall(StudyCheckPaths(study));
  PetscCall(FathomStudySetUp(study));
  PetscCall(StudyResetResults(study));
  PetscCall(CheckRequests(study));
  PetscCall(LocateProbe(study));
  PetscCall(StudyCheckPlacement(study));
  if (study->dm) PetscCall(CellShapesForget(study->dm));
  PetscCall(study->forward ? StudySolveForward(study) : Invert(study));
  study->results.found = PETSC_TRUE;
  study->results.sound = study->results.converged;
  PetscCall(Conclude(study, converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyContinue - Runs the stages after the MAP point as they are now asked for, and writes the files again

  Collective

  Input Parameter:
. study - a study that has been solved

  Output Parameter:
. converged - whether every stage succeeded, those that are kept included; or pass `NULL`

  Level: intermediate

  Note:
  The MAP point is kept, and so is the Laplace approximation if there is one that serves. The predictions, the design
  and the chains are computed anew.

.seealso: `FathomStudy`, `FathomStudySolve()`, `FathomStudyResetRequests()`
@*/
PetscErrorCode FathomStudyContinue(FathomStudy study, PetscBool *converged)
{
  PetscBool wanted = PETSC_FALSE, factored;
  Vec       m;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscCheck(study->results.found, study->hdr.comm, PETSC_ERR_ARG_WRONGSTATE, "Call FathomStudySolve() first");
  PetscCall(StudyCheckPaths(study));
  PetscCall(CheckRequests(study));
  PetscCall(StudyResetChains(study));
  study->results.converged = study->results.sound;
  if (!study->forward) PetscCall(ChooseLaplace(study, &wanted));
  PetscCall(FathomLaplaceIsFactored(study->laplace, &factored));
  if (wanted && (!study->results.laplaceReason || (factored && study->laplace->factor == PETSC_BOOL3_FALSE))) {
    PetscCall(StudyResetLaplace(study));
    PetscCall(TaoGetSolution(study->tao, &m));
    PetscCall(StudyApproximate(study, m));
    study->results.sound = study->results.converged;
  }
  PetscCall(Conclude(study, converged));
  PetscFunctionReturn(PETSC_SUCCESS);
}
