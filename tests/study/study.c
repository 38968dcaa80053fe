static const char help[] = "Runs a study of a model without any mesh, whose posterior is known in closed form.\n\
Each of two experiments observes u_i = a m_i, and the prior's precision is the diagonal matrix of k_i^2.\n\n";

#include "../check.h"

#define N     12
#define SIGMA 0.5
#define MEAN  0.25

static PetscReal gains[] = {2, -3};

static PetscReal Stiffness(PetscInt i)
{
  return 1 + (PetscReal)i / 2;
}

static PetscErrorCode Solve(Vec m, Vec u, PETSC_UNUSED PetscBool *converged, void *gain)
{
  return VecAXPBY(u, *(PetscReal *)gain, 0, m);
}

static PetscErrorCode SolveLinearized(PETSC_UNUSED const FathomPDEPoint *at, PETSC_UNUSED PetscBool transpose,
                                      PETSC_UNUSED PetscReal rtol, Vec b, Vec x, PETSC_UNUSED PetscBool *converged,
                                      PETSC_UNUSED void *gain)
{
  return VecCopy(b, x);
}

static PetscErrorCode ApplyC(PETSC_UNUSED const FathomPDEPoint *at, PETSC_UNUSED PetscBool transpose, Vec x, Vec y,
                             void *gain)
{
  return VecAXPY(y, -*(PetscReal *)gain, x);
}

static PetscErrorCode CreateDiagonal(PetscBool identity, Mat *A)
{
  PetscInt start, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, N, N, 1, NULL, 0, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &start, &end));
  for (PetscInt i = start; i < end; i++) PetscCall(MatSetValue(*A, i, i, identity ? 1 : Stiffness(i), INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateModel(FathomModel *model, Vec *truth)
{
  const FathomPDECallbacks callbacks = {.solve = Solve, .solveLinearized = SolveLinearized, .applyC = ApplyC};
  FathomPrior              prior;
  Mat                      K, identity;

  PetscFunctionBeginUser;
  PetscCall(CreateDiagonal(PETSC_FALSE, &K));
  PetscCall(CreateDiagonal(PETSC_TRUE, &identity));
  PetscCall(MatCreateVecs(K, truth, NULL));
  PetscCall(VecSet(*truth, 100));
  PetscCall(FathomPriorCreate(PETSC_COMM_WORLD, &prior));
  PetscCall(FathomPriorSetOperators(prior, K, identity));
  PetscCall(FathomPriorSetConstantMean(prior, 1, (const PetscReal[]){MEAN}));
  PetscCall(FathomPriorSetEstimatorExact(prior, PETSC_TRUE));
  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, model));
  PetscCall(FathomModelSetPrior(*model, prior));
  PetscCall(FathomModelSetGaussNewton(*model, PETSC_TRUE));
  for (int e = 0; e < 2; e++) {
    FathomPDE    pde;
    FathomMisfit misfit;

    PetscCall(FathomPDECreate(PETSC_COMM_WORLD, &pde));
    PetscCall(FathomPDESetCallbacks(pde, *truth, *truth, &callbacks, &gains[e]));
    PetscCall(FathomMisfitCreate(PETSC_COMM_WORLD, &misfit));
    PetscCall(FathomMisfitSetOperator(misfit, identity, NULL, NULL));
    PetscCall(FathomMisfitSetNoise(misfit, SIGMA));
    PetscCall(FathomModelAddExperiment(*model, pde, misfit));
    PetscCall(FathomMisfitDestroy(&misfit));
    PetscCall(FathomPDEDestroy(&pde));
  }
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(MatDestroy(&identity));
  PetscCall(MatDestroy(&K));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first columns of a table of N rows. */
static PetscErrorCode ReadTable(const char path[], const char header[], int nColumns, double rows[N][4])
{
  FILE *file = fopen(path, "r");
  char  line[1024];

  PetscFunctionBeginUser;
  Check(file && fgets(line, sizeof(line), file) && !strncmp(line, header, strlen(header)), "%s lacks its header", path);
  for (int i = 0; i < N; i++) {
    char *at = line;

    Check(fgets(line, sizeof(line), file), "%s is short", path);
    for (int k = 0; k < nColumns; k++, at++) rows[i][k] = strtod(at, &at);
  }
  Check(!fgets(line, sizeof(line), file) && !fclose(file), "%s is long", path);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFiles(void)
{
  double parameter[N][4] = {{0}}, data[2][N][4] = {{{0}}}, state[N][4] = {{0}}, squares = 0;

  PetscFunctionBeginUser;
  PetscCall(ReadTable("out/parameter.csv", "map,truth,prior_std,posterior_std,eigenvector_1,", 4, parameter));
  PetscCall(ReadTable("out/observations_0.csv", "value,predicted\n", 2, data[0]));
  PetscCall(ReadTable("out/observations_1.csv", "value,predicted\n", 2, data[1]));
  PetscCall(ReadTable("out/state_1.csv", "state\n", 1, state));
  for (PetscInt i = 0; i < N; i++) {
    PetscReal precision = PetscSqr(Stiffness(i)), weighted = precision * MEAN;

    for (int e = 0; e < 2; e++) {
      precision += PetscSqr(gains[e] / SIGMA);
      weighted += gains[e] * data[e][i][0] / PetscSqr(SIGMA);
      squares += PetscSqr((data[e][i][0] - 100 * gains[e]) / SIGMA);
      CheckClose(data[e][i][1], gains[e] * parameter[i][0], 1e-10);
    }
    CheckClose(parameter[i][0], weighted / precision, 1e-5);
    CheckClose(parameter[i][1], 100, 0);
    CheckClose(parameter[i][2], 1 / Stiffness(i), 1e-6);
    CheckClose(parameter[i][3], 1 / PetscSqrtReal(precision), 1e-6);
    CheckClose(state[i][0], gains[1] * parameter[i][0], 1e-10);
  }
  Check(squares > 7 && squares < 55, "The noise is not of the size of sigma: chi^2 is %g with 24 degrees", squares);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckCheckpoint(FathomStudy study, FathomModel model, const char path[])
{
  PetscReal   cost;
  FathomStep *stored;
  PetscInt    n, nStored;
  Tao         tao;
  Vec         m, loaded;

  PetscFunctionBeginUser;
  PetscCall(FathomStudyGetTao(study, &tao));
  PetscCall(TaoGetSolution(tao, &m));
  PetscCall(VecDuplicate(m, &loaded));
  PetscCall(TaoGetSolutionStatus(tao, &n, &cost, NULL, NULL, NULL, NULL));
  PetscCall(FathomCheckpointLoad(model, path, loaded, &nStored, &stored));
  PetscCall(CheckVecClose("The checkpoint's parameter", loaded, m, 0));
  Check(n > 0 && nStored == n + 1, "The history has %d rows for %d steps", (int)nStored, (int)n);
  for (PetscInt i = 0; i <= n; i++)
    Check(stored[i].step == i && stored[i].cost <= stored[0].cost, "Row %d of the history is wrong", (int)i);
  CheckClose(stored[n].cost, cost, 1e-12 * cost);
  PetscCall(PetscFree(stored));
  PetscCall(VecDestroy(&loaded));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  FathomModel   model;
  FathomStudy   study;
  FathomLaplace laplace;
  Vec           truth;
  const char   *checkpoint;
  PetscBool     converged;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CreateModel(&model, &truth));
  PetscCall(FathomStudyCreate(PETSC_COMM_WORLD, &study));
  PetscCall(FathomStudySetModel(study, model));
  PetscCall(FathomStudySetTruth(study, truth));
  PetscCall(FathomStudySetSynthetic(study, PETSC_CURRENT, PETSC_TRUE));
  PetscCall(FathomStudySetPath(study, FATHOM_STUDY_OUTPUT, "out"));
  PetscCall(FathomStudyGetLaplace(study, &laplace));
  PetscCall(FathomLaplaceSetRank(laplace, N, 0));
  PetscCall(FathomStudySetFromOptions(study));
  PetscCall(FathomStudyGetPath(study, FATHOM_STUDY_CHECKPOINT, &checkpoint));
  /* The second solve starts at the MAP point. */
  for (int pass = 0; pass < 2; pass++) {
    PetscCall(FathomStudySolve(study, &converged));
    Check(converged, "The study did not converge");
    PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
    PetscCall(CheckFiles());
    if (checkpoint && !pass) PetscCall(CheckCheckpoint(study, model, checkpoint));
  }
  PetscCall(FathomStudyDestroy(&study));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(VecDestroy(&truth));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST plain ranks=1,3 : -tao_gttol 1e-10 -study_view
// TEST checkpoint ranks=2 requires=hdf5 : -tao_gttol 1e-10 -checkpoint_file out/checkpoint.h5
// TEST probe fails="-probe needs a prior with a DM" : -probe 0.5
