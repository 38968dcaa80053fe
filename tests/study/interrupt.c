static const char help[] = "Follows a study, goes on from its MAP point, and stops it from one rank.\n\
The state is q x, and one datum at x = 1 gives q its posterior in closed form.\n\n";

#include "../check.h"

static const char problemText[] = "dm_plex: {dim: 2, box_faces: [4, 2], box_upper: [2, 1]}\n"
                                  "physics: [darcy: {parameters: 0}, load: {faces: right, constants: q}]\n"
                                  "dirichlet: [left: 0]\n"
                                  "parameters: [q: {kind: scalar, mean: 0, std: 1}]\n"
                                  "obs: {file: datum.csv, noise_std: 1}\n";

typedef struct {
  PetscInt  nSteps;
  PetscBool stops;
} Listener;

static PetscErrorCode Listen(const char stage[], PETSC_UNUSED PetscInt done, PETSC_UNUSED PetscInt total,
                             PetscBool *stop, void *ctx)
{
  Listener *listener = ctx;

  listener->nSteps += stage && !strcmp(stage, "Newton steps");
  *stop = listener->stops;
  return PETSC_SUCCESS;
}

static PetscErrorCode Write(const char path[], const char text[])
{
  FILE *file;

  PetscFunctionBeginUser;
  PetscCall(PetscFOpen(PETSC_COMM_WORLD, path, "w", &file));
  PetscCall(PetscFPrintf(PETSC_COMM_WORLD, file, "%s", text));
  PetscCall(PetscFClose(PETSC_COMM_WORLD, file));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Listener         listener = {0};
  FathomProblem    problem;
  FathomStudy      study;
  FathomLaplace    laplace;
  FathomPrediction prediction;
  const PetscReal *values, *after;
  PetscInt         n;
  PetscMPIInt      rank, size;
  PetscBool        converged;
  PetscErrorCode   status;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(Write("problem.yaml", problemText));
  PetscCall(Write("datum.csv", "x,y,value\n1,0.5,3\n"));
  PetscCall(FathomProblemCreate(PETSC_COMM_WORLD, &problem));
  PetscCall(FathomProblemLoad(problem, "problem.yaml"));
  PetscCall(FathomProblemGetStudy(problem, &study));
  PetscCall(FathomProgressSet(PETSC_COMM_WORLD, Listen, &listener));
  PetscCall(FathomStudySolve(study, &converged));
  PetscCheck(converged && listener.nSteps, PETSC_COMM_SELF, PETSC_ERR_PLIB, "The search failed, or was not heard");

  listener.nSteps = 0;
  PetscCall(FathomStudyResetRequests(study));
  PetscCall(FathomStudyGetLaplace(study, &laplace));
  PetscCall(FathomLaplaceSetEnabled(laplace, PETSC_TRUE));
  PetscCall(FathomStudyGetPrediction(study, &prediction));
  PetscCall(FathomPredictionAddIntegral(prediction, "all", FATHOM_INTEGRAL, NULL, 0, NULL, 0));
  PetscCall(FathomStudyContinue(study, &converged));
  PetscCall(FathomPredictionGetResults(prediction, &n, &values, NULL, &after));
  PetscCheck(converged && !listener.nSteps, PETSC_COMM_SELF, PETSC_ERR_PLIB, "It failed, or searched again");
  PetscCheck(n == 1 && PetscAbsReal(values[0] - 3) < 1e-5 && PetscAbsReal(after[0] - PETSC_SQRT2) < 1e-6,
             PETSC_COMM_SELF, PETSC_ERR_PLIB, "The integral is %g, with the standard deviation %g", (double)values[0],
             (double)after[0]);

  listener.stops = (PetscBool)(rank == size - 1);
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  status = FathomStudyContinue(study, NULL);
  PetscCall(PetscPopErrorHandler());
  PetscCheck(status == PETSC_ERR_SIG, PETSC_COMM_SELF, PETSC_ERR_PLIB, "The study did not stop");
  PetscCall(FathomProgressSet(PETSC_COMM_WORLD, NULL, NULL));
  PetscCall(FathomProblemDestroy(&problem));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST plain ranks=1,3
