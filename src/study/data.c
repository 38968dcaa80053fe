/* FathomStudy: the sites of the observations, and synthetic data. */
#include "src/study/study.h"
#include "src/fem/cellsearch.h"
#include "src/inverse/misfit/misfit.h"

/* The posterior's samples are made from the prior's of the same seed, from index 0. The truth must be none of them. */
#define TRUTH_INDEX (INT_MAX - 1)

#define CANDIDATES_A_ROUND 4096
#define MOST_TRIES_A_POINT 100000

static PetscErrorCode ReserveMarks(FathomStudy study)
{
  PetscInt n;

  PetscFunctionBegin;
  PetscCall(FathomModelGetNumExperiments(study->model, &n));
  PetscCall(PetscRealloc(PetscMax(n, study->nSynthetic) * sizeof(PetscBool), &study->synthetic));
  while (study->nSynthetic < n) study->synthetic[study->nSynthetic++] = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomStudySetObservations - Gives an experiment observations, or points for synthetic ones

  Collective

  Input Parameters:
+ study        - the study, which has its model
. e            - the number of the experiment, whose PDE has a form
- observations - this rank's share of them, which is copied; if the `values` are `NULL`, the study makes them

  Level: beginner

.seealso: `FathomStudy`, `FathomMisfitSetObservations()`, `FathomStudySetTruth()`
@*/
PetscErrorCode FathomStudySetObservations(FathomStudy study, PetscInt e, const FathomObservations *observations)
{
  FathomObservations given = *observations;
  const size_t       n     = (size_t)PetscMax(given.n, 0);
  FathomMisfit       misfit;
  FathomForm         form;

  DM         dm;
  PetscReal *zeros;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscCheck(study->model && !study->setUp, study->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "Set the observations after FathomStudySetModel() and before FathomStudySetUp()");
  PetscCall(FathomModelGetExperiment(study->model, e, NULL, &misfit));
  PetscCall(ModelGetStateSpace(study->model, e, &form, &dm));
  PetscCheck(dm, study->hdr.comm, PETSC_ERR_SUP, "Experiment %" PetscInt_FMT " has no mesh on which to place points",
             e);
  PetscCall(PetscCalloc1(n, &zeros));
  if (!given.values) given.values = zeros;
  PetscCall(FathomMisfitSetObservations(misfit, &given));
  PetscCall(PetscFree(zeros));

  PetscCall(ReserveMarks(study));
  study->synthetic[e] = (PetscBool)(n && !observations->values);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &study->synthetic[e], 1, MPI_C_BOOL, MPI_LOR, study->hdr.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetBounds(MPI_Comm comm, const FathomCellShapes *shapes, PetscReal bounds[][2])
{
  const PetscInt dim = shapes->element.dim, perCell = shapes->element.nNodes * dim;

  PetscFunctionBegin;
  for (PetscInt d = 0; d < dim; d++) {
    PetscReal range[2] = {PETSC_MAX_REAL, -PETSC_MAX_REAL};

    for (size_t i = (size_t)d; i < (size_t)shapes->nCells * perCell; i += dim) {
      range[0] = PetscMin(range[0], shapes->nodes[i]);
      range[1] = PetscMax(range[1], shapes->nodes[i]);
    }
    PetscCall(PetscGlobalMinMaxReal(comm, range, bounds[d]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Every rank draws the same candidates from the bounding box, and rank 0 keeps the first that lie in the mesh. */
static PetscErrorCode DrawPoints(FathomStudy study, PetscInt e, DM dm, PetscInt dim, PetscReal x[])
{
  FathomCellSearch search;
  PetscReal        bounds[3][2] = {{0}}, *candidates;
  int             *inside;
  PetscInt         n = 0;

  PetscFunctionBegin;
  PetscCall(CellSearchSetUp(dm, &search));
  PetscCall(GetBounds(study->hdr.comm, &search.shapes, bounds));
  PetscCall(PetscMalloc2(CANDIDATES_A_ROUND * dim, &candidates, CANDIDATES_A_ROUND, &inside));
  for (PetscInt64 drawn = 0; n < study->nPoints; drawn += CANDIDATES_A_ROUND) {
    PetscCheck(drawn < (PetscInt64)MOST_TRIES_A_POINT * (n + 10), study->hdr.comm, PETSC_ERR_SUP,
               "The mesh fills too little of its bounding box to draw points from it; give the observations");
    PetscCall(
      FathomRandomFill(study->seed, FATHOM_STREAM_NOISE, 2 * e + 1, drawn * dim, CANDIDATES_A_ROUND * dim, candidates));
    for (PetscInt i = 0; i < CANDIDATES_A_ROUND; i++) {
      PetscReal point[3] = {0};

      for (PetscInt d = 0; d < dim; d++) {
        const PetscReal uniform = erfc(candidates[i * dim + d] / PETSC_SQRT2) / 2;

        candidates[i * dim + d] = point[d] = bounds[d][0] + uniform * (bounds[d][1] - bounds[d][0]);
      }
      inside[i] = CellSearchFind(&search, point).cell >= 0;
    }
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, inside, CANDIDATES_A_ROUND, MPI_INT, MPI_MAX, study->hdr.comm));
    for (PetscInt i = 0; i < CANDIDATES_A_ROUND && n < study->nPoints; i++) {
      if (inside[i] && x) PetscCall(PetscArraycpy(&x[n * dim], &candidates[i * dim], dim));
      n += inside[i];
    }
  }
  PetscCall(PetscFree2(candidates, inside));
  PetscCall(CellSearchReset(&search));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MakeSites(FathomStudy study, PetscInt e, FathomForm form, DM dm)
{
  const PetscReal   *times;
  PetscInt           nSources, nTimes;
  PetscBool          transient;
  FathomObservations rows = {0};
  FathomSpace        space;
  PetscMPIInt        rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(study->hdr.comm, &rank));
  PetscCall(SpaceGetMixed(dm, &space));
  rows.n = rank ? 0 : study->nPoints;
  if (rows.n) PetscCall(PetscMalloc1(rows.n * space->element.dim, &rows.x));
  if (space->element.nComponents > 1) PetscCall(PetscMalloc1(rows.n, &rows.components));
  for (PetscInt i = 0; rows.components && i < rows.n; i++) rows.components[i] = i % space->element.nComponents;
  PetscCall(FathomFormGetNumSources(form, &nSources));
  if (nSources > 1) PetscCall(PetscMalloc1(rows.n, &rows.sources));
  for (PetscInt i = 0; rows.sources && i < rows.n; i++) rows.sources[i] = i / space->element.nComponents % nSources;
  PetscCall(FathomFormIsTransient(form, &transient));
  PetscCall(FathomFormGetTimes(form, &nTimes, &times));
  if (transient) PetscCall(PetscMalloc1(rows.n, &rows.times));
  for (PetscInt i = 0; rows.times && i < rows.n; i++)
    rows.times[i] = times[nTimes - 1 - (PetscInt64)(rows.n - 1 - i) * (nTimes - 1) / rows.n];
  PetscCall(DrawPoints(study, e, dm, space->element.dim, rows.x));
  PetscCall(FathomStudySetObservations(study, e, &rows));
  PetscCall(FathomObservationsReset(&rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddNoise(FathomStudy study, PetscInt e, FathomMisfit misfit, Vec data)
{
  PetscReal sigma;
  Vec       noise, sigmas;
  DM        dm;

  PetscFunctionBegin;
  PetscCall(FathomMisfitGetNoise(misfit, &sigma));
  PetscCall(FathomMisfitGetSigmas(misfit, &sigmas));
  PetscCall(VecDuplicate(data, &noise));
  PetscCall(ModelGetDataSpace(study->model, e, &dm));
  PetscCall(FathomRandomFillVec(study->seed, FATHOM_STREAM_NOISE, 2 * e, dm, noise));
  PetscCall(FathomMisfitCorrelateNoise(misfit, noise));
  if (sigmas) PetscCall(VecPointwiseMult(noise, noise, sigmas));
  PetscCall(VecAXPY(data, sigmas ? 1 : sigma, noise));
  PetscCall(VecDestroy(&noise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MakeValues(FathomStudy study, PetscInt e)
{
  FathomPDE    pde;
  FathomMisfit misfit;
  Vec          data;
  PetscInt     n;
  PetscBool    converged = PETSC_TRUE;

  PetscFunctionBegin;
  if (!study->truth) {
    Vec mean;

    PetscCall(FathomPriorGetMean(study->prior, &mean));
    PetscCall(VecDuplicate(mean, &study->truth));
    PetscCall(study->forward ? VecCopy(mean, study->truth)
                             : FathomPriorSample(study->prior, study->seed, TRUTH_INDEX, study->truth));
  }
  PetscCall(FathomModelGetExperiment(study->model, e, &pde, &misfit));
  PetscCall(FathomMisfitGetData(misfit, &data));
  PetscCall(pde ? MisfitPredict(misfit, pde, study->truth, data, &converged)
                : FathomMisfitObserve(misfit, study->truth, data));
  PetscCheck(converged, study->hdr.comm, PETSC_ERR_NOT_CONVERGED,
             "There are no synthetic data, because the forward solve at the true parameter failed; if that is a "
             "sample, try a narrower prior or another -study_seed");

  PetscCall(AddNoise(study, e, misfit, data));
  PetscCall(VecGetSize(data, &n));
  study->nInvented += n;
  PetscCall(StudySay(study, PETSC_FALSE,
                     "Made %" PetscInt_FMT " synthetic observations, with the seed %" PetscInt_FMT
                     ". They are not measurements",
                     n, study->seed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Marks the experiments whose values the study will make. */
static PetscErrorCode ChooseSynthetic(FathomStudy study)
{
  const char *prefix   = "";
  PetscInt    measured = -1, invented = -1;

  PetscFunctionBegin;
  PetscCall(ReserveMarks(study));
  for (PetscInt e = study->nExperiments - 1; e >= 0; e--) {
    FathomMisfit misfit;
    FathomForm   form;
    DM           dm;
    Vec          data;
    PetscReal    size = 0;

    PetscCall(FathomModelGetExperiment(study->model, e, NULL, &misfit));
    PetscCall(ModelGetStateSpace(study->model, e, &form, &dm));
    PetscCall(FathomMisfitGetData(misfit, &data));
    /* Points that awaited their values may have got them since, as from a file. */
    if (data && study->synthetic[e]) PetscCall(VecNorm(data, NORM_INFINITY, &size));
    study->synthetic[e] = data ? study->replace || (study->synthetic[e] && size == 0) : dm && !study->forward;
    if (study->synthetic[e]) {
      invented = e;
      PetscCall(PetscObjectGetOptionsPrefix((PetscObject)misfit, &prefix));
    } else if (data || !study->forward) {
      measured = e;
      PetscCall(MisfitCheckFilled(misfit));
    }
  }
  PetscCheck(measured < 0 || invented < 0 || study->mix, study->hdr.comm, PETSC_ERR_USER_INPUT,
             "Experiment %" PetscInt_FMT " has measured data, and experiment %" PetscInt_FMT
             " has none. Give -%sfile too, or -synthetic_mix to invent them",
             measured, invented, prefix ? prefix : "");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyMakeData(FathomStudy study)
{
  PetscFunctionBegin;
  PetscCall(ChooseSynthetic(study));
  for (PetscInt e = 0; e < study->nExperiments; e++) {
    FathomMisfit misfit;
    FathomForm   form;
    DM           dm;
    Vec          data;

    if (!study->synthetic[e]) continue;
    PetscCall(FathomModelGetExperiment(study->model, e, NULL, &misfit));
    PetscCall(ModelGetStateSpace(study->model, e, &form, &dm));
    PetscCall(FathomMisfitGetData(misfit, &data));
    if (!data) PetscCall(MakeSites(study, e, form, dm));
    PetscCall(MakeValues(study, e));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
