/* FathomProblem: builds a study from options, and runs it. */
#include "src/problem/problem.h"
#include <fathom/mesh.h>
#include "src/study/study.h"
#include "src/sys/support.h"

static PetscClassId FATHOM_PROBLEM_CLASSID;

/*@C
  FathomProblemCreate - Creates a `FathomProblem`

  Collective

  Input Parameter:
. comm - the communicator of all ranks, which `-ensemble_groups` may divide

  Output Parameter:
. problem - the problem

  Level: beginner

.seealso: `FathomProblem`, `FathomProblemLoad()`, `FathomProblemSolve()`, `FathomProblemDestroy()`
@*/
PetscErrorCode FathomProblemCreate(MPI_Comm comm, FathomProblem *problem)
{
  PetscFunctionBegin;
  PetscAssertPointer(problem, 2);
  PetscCall(ClassRegister("Fathom Problem", &FATHOM_PROBLEM_CLASSID));
  PetscCall(PetscHeaderCreate(*problem, FATHOM_PROBLEM_CLASSID, "FathomProblem", "A study from a problem file",
                              "Fathom", comm, FathomProblemDestroy, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A box has 16 cells a side unless the options tell its size. */
static PetscErrorCode CreateMesh(FathomProblem problem, MPI_Comm comm)
{
  const char *const sizes[] = {"-dm_plex_box_faces", "-dm_plex_filename", "-dm_plex_shape", "-dm_refine",
                               "-dm_refine_hierarchy"};
  PetscBool         given = PETSC_FALSE, interior = PETSC_FALSE;
  PetscMPIInt       size;
  char              defaults[128];

  PetscFunctionBegin;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(sizes) && !given; i++)
    PetscCall(PetscOptionsHasName(NULL, NULL, sizes[i], &given));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  if (size > 1) PetscCall(ProblemHasInteriorTerms(problem, &interior));
  PetscCall(PetscSNPrintf(defaults, sizeof(defaults), "%s%s",
                          given ? "" : "-dm_plex_box_faces 4,4,4 -dm_refine_hierarchy 2",
                          interior ? " -dm_distribute_overlap 1" : ""));
  PetscCall(FathomMeshCreateFromOptions(comm, defaults, &problem->mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateModel(FathomProblem problem, MPI_Comm comm, Vec *truth)
{
  FathomPDE pde;

  PetscFunctionBegin;
  PetscCall(ProblemAddParameters(problem));
  PetscCall(ProblemCreateForm(problem));
  PetscCall(FathomModelCreate(comm, &problem->model));
  PetscCall(FathomModelSetParameter(problem->model, problem->parameter));
  PetscCall(FathomModelAddForm(problem->model, problem->form, NULL, PETSC_DETERMINE, NULL));
  for (PetscInt k = 0; k < problem->nExpressions; k++) PetscCall(FathomExpressionCheck(problem->expressions[k]));
  PetscCall(FathomModelGetExperiment(problem->model, 0, &pde, NULL));
  PetscCall(ProblemReadInitial(problem, pde));
  PetscCall(ProblemFinishParameters(problem, truth));
  PetscCall(FathomModelSetFromOptions(problem->model));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A forward run has a directory of its own, so that it never replaces an inversion unasked. */
static PetscErrorCode ChooseDirectory(FathomProblem problem)
{
  const char *path = problem->path ? problem->path : "fathom",
             *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path, *dot = strrchr(name, '.');
  FathomPath directory;
  PetscBool  given;

  PetscFunctionBegin;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-output_dir", &given));
  PetscCall(PetscSNPrintf(directory, sizeof(directory), "%.*s_%s", dot ? (int)(dot - name) : 200, name,
                          problem->study->forward ? "forward" : "output"));
  if (!given) PetscCall(FathomStudySetPath(problem->study, FATHOM_STUDY_OUTPUT, directory));
  PetscCheck(problem->study->paths[FATHOM_STUDY_OUTPUT][0] || !problem->report, problem->hdr.comm, PETSC_ERR_USER_INPUT,
             "-report needs an output directory");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A study would invent the data that are missing. */
static PetscErrorCode CheckData(FathomProblem problem)
{
  FathomMisfit misfit;
  Vec          data;
  PetscBool    invented;

  PetscFunctionBegin;
  if (problem->study->forward) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(problem->parameter->nUnknown, problem->hdr.comm, PETSC_ERR_USER_INPUT,
             "No parameter is unknown, so -forward cannot be switched off");
  PetscCall(FathomModelGetExperiment(problem->model, 0, NULL, &misfit));
  PetscCall(FathomMisfitGetData(misfit, &data));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-synthetic_points", &invented));
  PetscCheck(data || invented, problem->hdr.comm, PETSC_ERR_USER_INPUT,
             "There are unknowns but no data. Give obs_file, or synthetic_points to invent some, or forward to solve "
             "the PDE alone");
  if (data) PetscCall(FathomMisfitSetUp(misfit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Build(FathomProblem problem, PETSC_UNUSED void *ctx)
{
  MPI_Comm comm;
  Vec      truth;

  PetscFunctionBegin;
  PetscCall(FathomEnsembleCreate(problem->hdr.comm, &problem->ensemble));
  PetscCall(FathomEnsembleSetFromOptions(problem->ensemble));
  PetscCall(FathomEnsembleGetComm(problem->ensemble, &comm));
  PetscCall(CreateMesh(problem, comm));
  PetscCall(CreateModel(problem, comm, &truth));
  PetscCall(FathomStudyCreate(comm, &problem->study));
  PetscCall(FathomStudySetModel(problem->study, problem->model));
  PetscCall(FathomStudySetEnsemble(problem->study, problem->ensemble));
  if (truth) PetscCall(FathomStudySetTruth(problem->study, truth));
  PetscCall(VecDestroy(&truth));
  PetscCall(FathomStudySetForward(problem->study, (PetscBool)!problem->parameter->nUnknown));
  PetscCall(FathomStudySetFromOptions(problem->study));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-report", &problem->report, NULL));
  PetscCall(ProblemCheckSections(problem));
  PetscCall(FathomStudyCheckOptions(problem->study));
  PetscCall(CheckData(problem));
  PetscCall(ChooseDirectory(problem));
  PetscCall(ProblemRecord(problem, &problem->study->record));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomProblemGetStudy - Builds the mesh, the model and the study that the options describe, and gets the study

  Collective

  Input Parameter:
. problem - the problem

  Output Parameter:
. study - the study, through which its parts and results are reached

  Options Database Keys:
+ -physics names                    - the terms of the PDE
. -physics_NAME_KEY value           - their `density`, `cells`, `faces`, `field`, `parameters`, `constants`, `auxiliary`,
                                      `auxiliary_degree` and `source`
. -dirichlet names                  - the boundary values
. -dirichlet_NAME_KEY value         - their `ids`, `value`, `field` and `source`
. -dirichlet_NAME_components i,j    - the components that they fix
. -slip groups                      - the faces along which a velocity may move
. -parameters names                 - the parameters
. -parameters_NAME_KEY value        - their `kind`, `degree`, `faces`, `zones`, `zone_map`, `value`, `lower`, `upper`, `truth`
                                      and `scales`, and the options of a prior and of `obs`
. -state_degree k                   - the degree of the state's elements, by default 2
. -initial value                    - the state at the start of a run in time
. -initial_rate value               - its rate there
- -source_factor value              - a function of time that multiplies the sources

  Level: beginner

  Note:
  A mistake in the options is an error that names the file, the line and the key.

.seealso: `FathomProblem`, `FathomProblemLoad()`, `FathomProblemSolve()`, `FathomStudyGetModel()`
@*/
PetscErrorCode FathomProblemGetStudy(FathomProblem problem, FathomStudy *study)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(problem, FATHOM_PROBLEM_CLASSID, 1);
  if (!problem->ensemble) {
    PetscCall(ProblemNoteOptions(problem));
    PetscCall(ProblemAttempt(problem, Build, NULL));
  }
  PetscCheck(problem->study && problem->study->record, problem->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "The problem has been refused");
  *study = problem->study;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(FathomProblem problem, void *converged)
{
  return FathomStudySolve(problem->study, converged);
}

/*@C
  FathomProblemSolve - Runs the study of a problem, and writes its files

  Collective

  Input Parameter:
. problem - the problem

  Output Parameter:
. converged - whether every stage succeeded, or pass `NULL`

  Options Database Key:
. -report - also draw `report.png`, which takes a Python with Matplotlib

  Level: beginner

  Note:
  Without `-output_dir`, the files of `name.yaml` go to `name_output`, and those of a forward run to `name_forward`.
  Among them `options.yaml` is a problem file that repeats the run.

.seealso: `FathomProblem`, `FathomProblemLoad()`, `FathomStudySolve()`
@*/
PetscErrorCode FathomProblemSolve(FathomProblem problem, PetscBool *converged)
{
  FathomStudy study = NULL;
  FathomPath  said  = "";
  PetscBool   drawn, used;

  PetscFunctionBegin;
  PetscCall(FathomProblemGetStudy(problem, &study));
  PetscCall(ProblemAttempt(problem, Solve, converged));
  /* A key that the types in use do not read is no mistake, but may be a surprise. */
  for (const FathomSetting *s = problem->settings.items; s < problem->settings.items + problem->settings.n; s++) {
    PetscCall(PetscOptionsUsed(NULL, s->name, &used));
    if (s->inFile && !used && !study->forward && strcmp(s->name, "problem_version") != 0)
      PetscCall(StudySay(study, PETSC_TRUE, "Warning: nothing has read %s of %s", s->name, problem->path));
  }
  if (!problem->report) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SupportRun(problem->hdr.comm, "draw-report", study->written, said, &drawn));
  PetscCheck(drawn, problem->hdr.comm, PETSC_ERR_SUP_SYS, "The results are in %s, but the report could not be drawn",
             study->written);
  PetscCall(StudySay(study, PETSC_FALSE, "%s", said));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomProblemDestroy - Destroys a problem, and takes the keys of its file out of the options database

  Collective

  Input Parameter:
. problem - the problem

  Level: beginner

.seealso: `FathomProblem`, `FathomProblemCreate()`
@*/
PetscErrorCode FathomProblemDestroy(FathomProblem *problem)
{
  FathomKey option;

  PetscFunctionBegin;
  if (Dereference(problem)) PetscFunctionReturn(PETSC_SUCCESS);
  const FathomProblem own = *problem;

  PetscCall(FathomStudyDestroy(&own->study));
  PetscCall(FathomModelDestroy(&own->model));
  PetscCall(FathomFormDestroy(&own->form));
  PetscCall(FathomParameterDestroy(&own->parameter));
  PetscCall(DMDestroy(&own->state));
  PetscCall(DMDestroy(&own->mesh));
  for (PetscInt k = 0; k < own->nExpressions; k++) PetscCall(FathomExpressionDestroy(&own->expressions[k]));
  PetscCall(PetscFree(own->expressions));
  PetscCall(FathomEnsembleDestroy(&own->ensemble));
  for (const FathomSetting *s = own->settings.items; s < own->settings.items + own->settings.n; s++) {
    PetscCall(PetscSNPrintf(option, sizeof(option), "-%s", s->name));
    if (s->inFile) PetscCall(PetscOptionsClearValue(NULL, option));
  }
  PetscCall(SettingsReset(&own->settings));
  PetscCall(NamesReset(&own->used));
  PetscCall(PetscFree(own->path));
  PetscCall(PetscFree(own->text));
  PetscCall(PetscHeaderDestroy(problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}
