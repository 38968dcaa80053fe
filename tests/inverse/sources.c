static const char help[] = "Tests the C interface of sources and named parameters, against a PDE for each source.\n";

#include "check.h"

enum { N_SOURCES = 4 };

static const PetscReal wells[N_SOURCES][2] = {{0.21, 0.33}, {0.5, 0.5}, {0.77, 0.18}, {0.4, 0.9}};

/* With the sources from `first` to `end` - 1; each is read at all wells, the last of them against the first. */
static PetscErrorCode AddSurvey(FathomModel model, DM mesh, PetscInt first, PetscInt end)
{
  PetscReal    x[N_SOURCES * N_SOURCES][2], references[N_SOURCES * N_SOURCES][2], values[N_SOURCES * N_SOURCES];
  PetscInt     sources[N_SOURCES * N_SOURCES], n = 0;
  PetscMPIInt  rank, size;
  FathomMisfit misfit;
  FathomForm   form;
  DM           state;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 2, &state));
  PetscCall(FathomDMAddDirichlet(state, "Face Sets", 2, (PetscInt[]){2, 4}, 0, NULL, NULL, NULL));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, state, NULL));
  PetscCall(FathomFormSetDensity(form, FathomDensityDiffusion));
  PetscCall(FathomFormAddDensity(form, FathomDensityLoad, NULL, 0, NULL, 0, NULL));
  PetscCall(FathomFormBindConstant(form, 0, 0, "recharge"));
  for (PetscInt s = first; s < end; s++) {
    PetscCall(FathomFormAddPointSources(form, (char[]){(char)('A' + s), 0}, rank == s % size, wells[s], NULL,
                                        &(PetscReal){1 + (PetscReal)s}));
    for (PetscInt i = rank; i < N_SOURCES; i += size, n++) {
      for (int d = 0; d < 2; d++)
        x[n][d] = wells[i][d] + 0.03, references[n][d] = i == N_SOURCES - 1 ? wells[0][d] : NAN;
      values[n]  = 0.3 + 0.1 * (PetscReal)(i + s);
      sources[n] = s - first;
    }
  }
  PetscCall(FathomModelAddForm(model, form, NULL, 0.1, &misfit));
  PetscCall(FathomMisfitSetObservations(
    misfit,
    &(FathomObservations){.n = n, .x = x[0], .values = values, .sources = sources, .references = references[0]}));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(DMDestroy(&state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The cost, the gradient, and a product with each Hessian. */
static PetscErrorCode Evaluate(FathomModel model, Vec m, Vec direction, PetscReal *misfit, Vec results[3], int *nSetUps)
{
  int before = 0;
  Mat H;

  PetscFunctionBeginUser;
  PetscCall(FathomModelComputeGradient(model, direction, results[0]) /* so that the prior's solvers are set up */);
  PetscCall(CountEvent("PCSetUp", &before));
  PetscCall(FathomModelComputeCost(model, m, misfit, NULL));
  PetscCall(FathomModelComputeGradient(model, m, results[0]));
  PetscCall(FathomModelSetHessianPoint(model, m));
  PetscCall(FathomModelGetHessians(model, NULL, &H));
  for (int k = 1; k < 12; k++) { /* enough for the gradients of single data to pay */
    PetscCall(FathomMatSetGaussNewton(H, (PetscBool)(k > 1)));
    PetscCall(MatMult(H, direction, results[PetscMin(k, 2)]));
  }
  PetscCall(CountEvent("PCSetUp", nSetUps));
  *nSetUps -= before;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* However many sources keep their blocks, and whatever point those were at, a product is the same. Kept ones are not renewed. */
static PetscErrorCode CheckKeptBlocks(DM mesh, FathomParameter parameter, Vec m, Vec direction, Vec expected,
                                      Vec product)
{
  const PetscReal memories[] = {0, 0.02, 100};
  int             renewed[3] = {0}, before = 0;

  PetscFunctionBeginUser;
  for (int k = 0; k < 3; k++) {
    FathomModel model;
    Mat         H;

    PetscCall(FathomModelCreate(PETSC_COMM_WORLD, &model));
    PetscCall(FathomModelSetParameter(model, parameter));
    PetscCall(FathomModelSetIncrementalTolerance(model, 0));
    PetscCall(FathomModelSetMemory(model, memories[k]));
    PetscCall(AddSurvey(model, mesh, 0, N_SOURCES));
    PetscCall(FathomModelGetHessians(model, NULL, &H));
    for (int round = 0; round < 3; round++) {
      if (round < 2) PetscCall(FathomModelSetHessianPoint(model, round ? m : direction));
      PetscCall(CountEvent("FormLinearize", &before));
      PetscCall(MatMult(H, direction, product));
      if (round) PetscCall(CheckVecClose("The product", product, expected, 1e-8));
    }
    PetscCall(CountEvent("FormLinearize", &renewed[k]));
    renewed[k] -= before;
    PetscCall(FathomModelDestroy(&model));
  }
  Check(renewed[0] > renewed[1] && renewed[1] > 0 && !renewed[2],
        "A product computed %d, %d and %d blocks with no, some and ample memory", renewed[0], renewed[1], renewed[2]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  FathomParameter parameter;
  FathomPrior     prior;
  FathomModel     models[2];
  PetscReal       misfits[2];
  int             nSetUps[2] = {0};
  Vec             m, direction, *results;
  DM              mesh;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscLogDefaultBegin());
  /* PCAMGSINGLE would set up a second cycle for bundles. */
  PetscCall(PetscOptionsSetValue(NULL, "-state_pmg_coarse_pc_type", PCREDUNDANT));
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, "-dm_plex_box_faces 6,5", &mesh));
  PetscCall(FathomParameterCreate(mesh, &parameter));
  PetscCall(FathomParameterAddField(parameter, "logT", 1, &prior));
  PetscCall(FathomPriorSetCorrelation(prior, 0.5, 0.4));
  PetscCall(FathomParameterAddScalar(parameter, "recharge", &prior));
  PetscCall(FathomPriorSetVariance(prior, 2));
  PetscCall(FathomParameterGetPrior(parameter, NULL, &prior));
  PetscCall(FathomPriorGetMean(prior, &m));
  PetscCall(VecDuplicateVecs(m, 8, &results));
  PetscCall(FathomPriorSample(prior, 1, 0, m = results[6]));
  PetscCall(FathomPriorSample(prior, 1, 1, direction = results[7]));
  for (int k = 0; k < 2; k++) {
    PetscCall(FathomModelCreate(PETSC_COMM_WORLD, &models[k]));
    PetscCall(FathomModelSetParameter(models[k], parameter));
    PetscCall(FathomModelSetIncrementalTolerance(models[k], 0));
    if (k) PetscCall(FathomModelSetMemory(models[k], 0));
    for (PetscInt s = 0; s < (k ? N_SOURCES : 1); s++) PetscCall(AddSurvey(models[k], mesh, s, k ? s + 1 : N_SOURCES));
    PetscCall(Evaluate(models[k], m, direction, &misfits[k], &results[3 * k], &nSetUps[k]));
    PetscCall(FathomModelDestroy(&models[k]));
  }
  CheckClose(misfits[0], misfits[1], 1e-9 * misfits[1]);
  for (int k = 0; k < 3; k++) PetscCall(CheckVecClose("A derivative", results[k], results[3 + k], 1e-8));
  Check(nSetUps[0] == 1 && nSetUps[1] >= N_SOURCES,
        "The solver was set up %d times for all sources, and %d times for each alone", nSetUps[0], nSetUps[1]);
  PetscCall(CheckKeptBlocks(mesh, parameter, m, direction, results[4], results[0]));
  PetscCall(VecDestroyVecs(8, &results));
  PetscCall(FathomParameterDestroy(&parameter));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST default ranks=1,3 requires=host
// TEST iterative ranks=2 : -state_pc_type jacobi
