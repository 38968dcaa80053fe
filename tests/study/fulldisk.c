static const char help[] =
  "Fills the disk at each of a study's files, by a limit on their size. Every rank must get the error,\n\
and the earlier results must stay as they were. A misfit whose data were never filled must be refused too.\n\n";

#include "../check.h"
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>

static PetscErrorCode CreateModel(FathomModel *model, FathomMisfit *misfit)
{
  DM          mesh, state, parameter;
  FathomForm  form;
  FathomPrior prior;

  PetscFunctionBeginUser;
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, "-dm_plex_box_faces 6,6", &mesh));
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 2, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &parameter));
  PetscCall(FathomDMAddDirichlet(state, "Face Sets", 1, (PetscInt[]){1}, 0, NULL, NULL, NULL));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, state, parameter));
  PetscCall(FathomFormSetDensity(form, FathomDensityDiffusion));
  PetscCall(
    FathomFormAddBoundaryDensity(form, FathomDensityLoad, "Face Sets", 1, (PetscInt[]){3}, 1, (PetscReal[]){1}));
  PetscCall(FathomPriorCreate(PETSC_COMM_WORLD, &prior));
  PetscCall(FathomPriorSetDM(prior, parameter));
  PetscCall(FathomPriorSetCoefficients(prior, 1, 5));
  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, model));
  PetscCall(FathomModelSetPrior(*model, prior));
  PetscCall(FathomModelAddForm(*model, form, NULL, 0.1, misfit));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(DMDestroy(&parameter));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A hash of the names and contents of the results. */
static PetscErrorCode HashResults(unsigned long *hash)
{
  glob_t found;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  Check(!glob("out/*", 0, NULL, &found), "There are no results");
  *hash = 0;
  for (size_t i = 0; i < found.gl_pathc; i++) {
    FILE *file = strstr(found.gl_pathv[i], "h5.unfinished") ? NULL : fopen(found.gl_pathv[i], "rb");

    Check(!strstr(found.gl_pathv[i], ".partial"), "%s was left behind", found.gl_pathv[i]);
    for (int c; file && (c = getc(file)) != EOF;) *hash = 31 * *hash + (unsigned long)c;
    if (file) (void)fclose(file);
  }
  globfree(&found);
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Remember(PETSC_UNUSED MPI_Comm comm, PETSC_UNUSED int line, PETSC_UNUSED const char *function,
                               PETSC_UNUSED const char *file, PetscErrorCode code, PetscErrorType type,
                               const char *message, void *text)
{
  if (type == PETSC_ERROR_INITIAL) (void)snprintf(text, 256, "%s", message);
  return code;
}

static PetscErrorCode Solve(FathomModel model)
{
  FathomStudy    study;
  PetscBool      converged;
  PetscErrorCode status;

  PetscFunctionBeginUser;
  PetscCall(FathomStudyCreate(PETSC_COMM_WORLD, &study));
  PetscCall(FathomStudySetModel(study, model));
  PetscCall(FathomStudySetMonitor(study, PETSC_FALSE));
  PetscCall(FathomStudySetPath(study, FATHOM_STUDY_OUTPUT, "out"));
  PetscCall(FathomStudySetFromOptions(study));
  status = FathomStudySolve(study, &converged);
  PetscCall(FathomStudyDestroy(&study));
  PetscCall(status);
  Check(converged, "The study did not converge");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFailure(FathomModel model, rlim_t bytes, const char cause[])
{
  char           text[256] = "";
  struct rlimit  usual;
  PetscErrorCode status;

  PetscFunctionBeginUser;
  Check(!getrlimit(RLIMIT_FSIZE, &usual), "getrlimit() failed");
  if (bytes && !PetscGlobalRank) Check(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, usual.rlim_max}), "No limit");
  PetscCall(PetscPushErrorHandler(Remember, text));
  ExpectingError(status = Solve(model));
  PetscCall(PetscPopErrorHandler());
  Check(!setrlimit(RLIMIT_FSIZE, &usual), "setrlimit() failed");
  Check(status && strstr(text, cause), "With %ld bytes, the error is \"%s\"", (long)bytes, text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  FathomModel   model;
  FathomMisfit  misfit;
  Vec           data;
  PetscInt      limits[8], n = PETSC_STATIC_ARRAY_LENGTH(limits);
  unsigned long before, after;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, "-limits", limits, &n, NULL));
  (void)signal(SIGXFSZ, SIG_IGN);
  PetscCall(CreateModel(&model, &misfit));
  PetscCall(FathomMisfitSetL2(misfit, NULL, 0, NULL, 0, NULL));
  PetscCall(CheckFailure(model, 0, "has no data"));
  PetscCall(FathomMisfitGetData(misfit, &data));
  PetscCall(VecZeroEntries(data));
  PetscCall(Solve(model));
  PetscCall(HashResults(&before));
  for (PetscInt i = 0; i < n; i++) {
    PetscCall(VecShift(data, 0.1));
    PetscCall(CheckFailure(model, (rlim_t)limits[i], "File too large"));
    PetscCall(HashResults(&after));
    Check(after == before, "With %ld bytes, the earlier results have changed", (long)limits[i]);
  }
  PetscCall(FathomModelDestroy(&model));
  PetscCall(PetscFinalize());
  return 0;
}

// The second limit lets parameter.vtu pass and stops state.vtu, or stops the checkpoint halfway.
// TEST folder ranks=1,2 : -limits 100,6400 -fathom_memory_guard 0
// TEST checkpoint ranks=1,2 requires=hdf5 : -checkpoint_file out/c.h5 -limits 100,22000
