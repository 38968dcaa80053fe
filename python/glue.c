/* The C half of the Python package. */
#include "glue.h"
#include <unistd.h>

static GlueListener listener;
static PetscErrorCode (*printBefore)(FILE *, const char[], va_list);

static PetscErrorCode Fail(PETSC_UNUSED MPI_Comm comm, PETSC_UNUSED int line, const char *function,
                           PETSC_UNUSED const char *file, PetscErrorCode code, PetscErrorType type, const char *message,
                           PETSC_UNUSED void *ctx)
{
  listener.fail(type == PETSC_ERROR_INITIAL, function ? function : "", message ? message : "");
  return code;
}

/* A notebook shows only what passes through Python's streams. */
static PetscErrorCode Print(FILE *stream, const char format[], va_list arguments)
{
  char text[4 * PETSC_MAX_PATH_LEN];

  PetscFunctionBegin;
  if (stream != stdout && stream != stderr) PetscCall(printBefore(stream, format, arguments));
  else {
    PetscCall(PetscVSNPrintf(text, sizeof(text), format, NULL, arguments));
    listener.print(stream == stderr, text);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Progress(const char stage[], PetscInt done, PetscInt total, PetscBool *stop,
                               PETSC_UNUSED void *ctx)
{
  *stop = listener.progress(stage, done, total) != 0;
  return PETSC_SUCCESS;
}

PetscErrorCode GlueListen(MPI_Fint comm, const GlueListener *given)
{
  PetscFunctionBegin;
  listener      = *given;
  printBefore   = PetscVFPrintf;
  PetscVFPrintf = Print;
  PetscCall(PetscPushErrorHandler(Fail, NULL));
  PetscCall(FathomProgressSet(MPI_Comm_f2c(comm), Progress, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GlueStopListening(void)
{
  PetscFunctionBegin;
  PetscVFPrintf = printBefore;
  PetscCall(FathomProgressSet(PETSC_COMM_SELF, NULL, NULL));
  PetscCall(PetscPopErrorHandler());
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GlueCreateProblem(MPI_Fint comm, FathomProblem *problem)
{
  return FathomProblemCreate(MPI_Comm_f2c(comm), problem);
}

/* The model holds its parts from the start, so that it frees them after a refusal too. */
static PetscErrorCode AddParts(FathomModel model, const FathomPDECallbacks *callbacks, void *ctx, Mat B, Mat K,
                               FathomPrior *prior, FathomMisfit *misfit)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)K);
  FathomPDE      pde;
  Vec            u, m;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(B, &u, NULL));
  PetscCall(MatCreateVecs(K, &m, NULL));
  PetscCall(FathomPDECreate(comm, &pde));
  PetscCall(FathomPDESetCallbacks(pde, u, m, callbacks, ctx));
  PetscCall(FathomMisfitCreate(comm, misfit));
  PetscCall(FathomPriorCreate(comm, prior));
  PetscCall(FathomModelSetPrior(model, *prior));
  PetscCall(FathomModelAddExperiment(model, pde, *misfit));
  PetscCall(PetscObjectDereference((PetscObject)*prior));
  PetscCall(PetscObjectDereference((PetscObject)*misfit));
  PetscCall(FathomPDEDestroy(&pde));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GlueCreateStudy(const FathomPDECallbacks *callbacks, void *ctx, Mat B, Vec data, Vec sigmas, Mat K,
                               Mat M, Vec mean, FathomStudy *study)
{
  FathomModel  model;
  FathomMisfit misfit = NULL;
  FathomPrior  prior  = NULL;

  PetscFunctionBegin;
  PetscCall(FathomStudyCreate(PetscObjectComm((PetscObject)K), study));
  PetscCall(FathomModelCreate(PetscObjectComm((PetscObject)K), &model));
  PetscCall(FathomStudySetModel(*study, model));
  PetscCall(PetscObjectDereference((PetscObject)model));
  PetscCall(AddParts(model, callbacks, ctx, B, K, &prior, &misfit));
  PetscCall(FathomMisfitSetOperator(misfit, B, data, sigmas));
  PetscCall(FathomMisfitSetFromOptions(misfit));
  PetscCall(FathomPriorSetOperators(prior, K, M));
  PetscCall(FathomPriorSetMean(prior, mean));
  PetscCall(FathomPriorSetFromOptions(prior));
  PetscCall(FathomModelSetFromOptions(model));
  PetscCall(FathomStudySetFromOptions(*study));
  PetscCall(FathomStudyCheckOptions(*study));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GlueGather(Vec v, double *values)
{
  const PetscScalar *entries;
  VecScatter         scatter;
  Vec                whole;
  PetscInt           n;

  PetscFunctionBegin;
  PetscCall(VecScatterCreateToAll(v, &scatter, &whole));
  PetscCall(VecScatterBegin(scatter, v, whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(scatter, v, whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecGetSize(v, &n));
  PetscCall(VecGetArrayRead(whole, &entries));
  PetscCall(PetscArraycpy(values, entries, n));
  PetscCall(VecRestoreArrayRead(whole, &entries));
  PetscCall(VecScatterDestroy(&scatter));
  PetscCall(VecDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GlueBroadcast(MPI_Fint comm, char *bytes, int n)
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Bcast(bytes, n, MPI_BYTE, 0, MPI_Comm_f2c(comm)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GlueAny(MPI_Fint comm, PetscBool *flags, int n)
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, flags, n, MPI_C_BOOL, MPI_LOR, MPI_Comm_f2c(comm)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void GlueMeetOrAbort(MPI_Fint comm)
{
  MPI_Request request;
  int         all = 0;

  (void)MPI_Ibarrier(MPI_Comm_f2c(comm), &request);
  for (int wait = 0; wait < 300 && !MPI_Test(&request, &all, MPI_STATUS_IGNORE) && !all; wait++) usleep(10000);
  if (!all) (void)MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}
