/* FathomStudy: the files of the states, and in time the collection that lists them. */
#include "src/study/output.h"
#include "src/inverse/pde/pde.h"
#include "src/io/vtu.h"
#include "src/fem/numbering.h"
#include "mat/form/form.h"

/* Each of several sources has its own field. */
static PetscErrorCode WriteState(FathomOutput *output, FathomPDE pde, Vec m, Vec u)
{
  FathomFieldsFile out;
  FathomForm       form;
  DM               dm;
  Vec              state;
  PetscReal       *fixed;

  PetscFunctionBegin;
  PetscCall(FathomPDEGetForm(pde, &form));
  PetscCall(FathomFormGetDMs(form, &dm, NULL));
  PetscCall(SpaceCreateVec(dm, &state));
  for (PetscInt s = 0; s < PDECountSources(pde); s++) {
    char        name[2 * sizeof(FathomName)] = "state";
    const char *source;

    PetscCall(FathomFormGetSourceName(form, s, &source));
    if (PDECountSources(pde) > 1) PetscCall(PetscSNPrintf(name, sizeof(name), "state_%s", source));
    if (!s) PetscCall(FieldsOpen(dm, output->path, name, &out));
    PetscCall(FathomPDEGetSourceState(pde, m, u, s, state));
    PetscCall(FormGetFixed(form, &fixed));
    PetscCall(FieldsWrite(&out, name, state, fixed));
    PetscCall(PetscFree(fixed));
  }
  PetscCall(VecDestroy(&state));
  PetscCall(FieldsClose(&out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The time of frame k of n + 1, which are spread evenly over the steps. */
static PetscReal FrameTime(PetscInt nTimes, const PetscReal times[], PetscInt n, PetscInt k)
{
  return times[k < n ? (PetscInt64)k * (nTimes - 1) / n : nTimes - 1];
}

/* The last frame has the name of a steady state. Those from a failed step on are infinite, as a steady one is. */
static PetscErrorCode WriteFrames(FathomOutput *output, PetscInt e, FathomPDE pde, FathomForm form, const char tag[])
{
  const PetscInt   first     = output->nFiles;
  PetscBool        converged = PETSC_TRUE;
  const PetscReal *times;
  PetscInt         nTimes;
  FathomFile       file;
  Vec              m, u = NULL;

  PetscFunctionBegin;
  PetscCall(FathomFormGetTimes(form, &nTimes, &times));
  const PetscInt n = PetscMin(output->study->nFrames, nTimes - 1);

  if (!output->trial) PetscCall(StudyGetPoint(output->study, e, &m, &(Vec){NULL}));
  if (!output->trial) PetscCall(PDECreateState(pde, &u));
  for (PetscInt k = 0; k <= n; k++) {
    char frame[FATHOM_NAME_LENGTH];

    PetscCall(PetscSNPrintf(frame, sizeof(frame), "%s%st%04" PetscInt_FMT, tag, tag[0] ? "_" : "", k));
    PetscCall(OutputNext(output, "state", k < n ? frame : tag, "vtu"));
    if (!u) continue;
    if (converged) PetscCall(FathomPDESolveUntil(pde, m, FrameTime(nTimes, times, n, k), u, &converged));
    PetscCall(VecFlag(u, !converged));
    PetscCall(WriteState(output, pde, m, u));
  }
  PetscCall(VecDestroy(&u));
  if (n) PetscCall(OutputNext(output, "state", tag, "pvd"));
  if (!n || output->trial) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FileOpen(output->comm, output->path, &file));
  FilePrintf(&file, "<?xml version=\"1.0\"?>\n" FATHOM_SERIES_SIGNATURE
                    "\n<VTKFile type=\"Collection\" version=\"0.1\">\n<Collection>\n");
  for (PetscInt k = 0; k <= n; k++) {
    FilePrintf(&file, "<DataSet timestep=\"");
    FilePrintReal(&file, FrameTime(nTimes, times, n, k));
    FilePrintf(&file, "\" file=\"%s\"/>\n", output->files[first + k].name);
  }
  FilePrintf(&file, "</Collection>\n</VTKFile>\n");
  PetscCall(FileClose(&file));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OutputState(FathomOutput *output, PetscInt e, const char tag[])
{
  FathomPDE  pde;
  FathomForm form;
  DM         dm;
  Vec        m, u;

  PetscFunctionBegin;
  PetscCall(ModelGetStateSpace(output->study->model, e, &form, &dm));
  PetscCall(FathomModelGetExperiment(output->study->model, e, &pde, NULL));
  if (form) PetscCall(FathomPDESetUp(pde));
  PetscCall(PDEIsTransient(pde) ? WriteFrames(output, e, pde, form, tag)
                                : OutputNext(output, "state", tag, dm ? "vtu" : "csv"));
  if (output->trial || PDEIsTransient(pde)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(StudyGetPoint(output->study, e, &m, &u));
  PetscCall(dm ? WriteState(output, pde, m, u)
               : OutputVectors(output, NULL, 1, (const char *const[]){"state"}, &u, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
