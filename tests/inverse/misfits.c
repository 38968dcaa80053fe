static const char help[] =
  "Tests the kinds of misfit against exact sums and integrals, and several misfits of one PDE.\n";

#include "problem.h"

/* Biquadratic, and zero where the state is fixed: the integral of its square is (c + 1)^2 / 30 times that of (1 + x)^2. */
static PetscErrorCode Bump(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt n,
                           PetscScalar u[], PETSC_UNUSED void *ctx)
{
  for (PetscInt c = 0; c < n; c++) u[c] = (PetscReal)(c + 1) * (1 + x[0]) * x[1] * (1 - x[1]);
  return PETSC_SUCCESS;
}

static PetscErrorCode RampAndBump(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                                  void *ctx)
{
  PetscScalar bump[2] = {0};

  PetscFunctionBeginUser;
  PetscCall(Ramp(dim, time, x, n, u, ctx));
  PetscCall(Bump(dim, time, x, n, bump, ctx));
  for (PetscInt c = 0; c < n; c++) u[c] += bump[c];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckCost(FathomMisfit misfit, Vec u, PetscReal expected)
{
  PetscReal cost;

  PetscFunctionBeginUser;
  PetscCall(FathomMisfitEvaluate(misfit, u, &cost, NULL));
  CheckClose(cost, expected, 1e-12 * expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The lattice of CreateLatticeMisfit(), with zero data. Some of its points read Dirichlet values. */
static PetscErrorCode TestPoints(FathomMisfit misfit, DM state, Vec u)
{
  PetscSimplePointFn *field    = RampAndBump;
  PetscReal           expected = 0;

  PetscFunctionBeginUser;
  for (int i = 0; i < 25; i++) {
    const int   row = i / 5;
    PetscScalar values[2];

    PetscCall(field(2, 0, (PetscReal[]){(i % 5) / 4.0, row / 4.0}, 2, values, NULL));
    expected += PetscSqr(values[i % 2] / (0.01 * (1 + i % 3))) / 2;
  }
  PetscCall(DMProjectFunction(state, 0, &field, NULL, INSERT_VALUES, u));
  PetscCall(CheckCost(misfit, u, expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestIntegrals(FathomMisfit misfit, DM state, Vec u)
{
  PetscSimplePointFn *field     = Bump;
  const PetscReal     unit      = 1.0 / 30 / (2 * 0.1 * 0.1);
  PetscReal           weights[] = {3, 0.5};
  PetscInt            n = 2, right = 2, left = 7, first, end;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetRealArray(NULL, NULL, "-weights", weights, &n, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-face", &right, NULL));
  PetscCall(DMProjectFunction(state, 0, &field, NULL, INSERT_VALUES, u));
  PetscCall(FathomMisfitSetNoise(misfit, 0.1));
  PetscCall(FathomMisfitSetL2(misfit, NULL, 0, NULL, n ? n : 2, weights));
  PetscCall(CheckCost(misfit, u, (3 + 0.5 * 4) * 7 / 3 * unit));
  PetscCall(FathomMisfitSetBoundaryL2(misfit, NULL, 0, NULL, 0, NULL));
  PetscCall(CheckCost(misfit, u, (1 + 4) * (1 + 4) * unit));

  PetscCall(DMCreateLabel(state, "half"));
  PetscCall(DMPlexGetHeightStratum(state, 0, &first, &end));
  for (PetscInt cell = first; cell < end; cell++) {
    PetscReal centre[2];

    PetscCall(DMPlexComputeCellGeometryFVM(state, cell, NULL, centre, NULL));
    if (centre[0] < 0.5) PetscCall(DMSetLabelValue(state, "half", cell, left));
  }
  PetscCall(FathomMisfitSetL2(misfit, "half", 1, &left, 2, (PetscReal[]){1, 0}));
  PetscCall(CheckCost(misfit, u, (1.5 * 1.5 * 1.5 - 1) / 3 * unit));
  PetscCall(FathomMisfitSetBoundaryL2(misfit, "Face Sets", 1, &right, 2, (PetscReal[]){0, 2}));
  PetscCall(CheckCost(misfit, u, 2 * 4 * 4 * unit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Three misfits of one PDE add up, at the price of one solve. */
static PetscErrorCode TestSum(FathomModel model, Vec u)
{
  FathomDerivativeErrors errors;
  PetscReal              cost, sum = 0;
  int                    before, after;
  Vec                    m;

  PetscFunctionBeginUser;
  PetscCall(MakeData(model));
  PetscCall(CreateWave(model, 2, 0.5, &m));
  PetscCall(CountEvent("PDESolve", &before));
  for (PetscInt e = 0; e < 3; e++) {
    FathomMisfit misfit;

    PetscCall(FathomModelGetExperiment(model, e, NULL, &misfit));
    PetscCall(FathomModelComputeState(model, m, e, u));
    PetscCall(FathomMisfitEvaluate(misfit, u, &cost, NULL));
    sum += cost;
  }
  PetscCall(FathomModelComputeCost(model, m, &cost, NULL));
  CheckClose(cost, sum, 1e-12 * sum);
  PetscCall(CountEvent("PDESolve", &after));
  Check(after == before + 1, "There were %d forward solves", after - before);
  PetscCall(FathomModelCheckDerivatives(model, m, PETSC_VIEWER_STDOUT_WORLD, &errors));
  Check(errors.passed, "The derivatives are wrong");
  PetscCall(VecDestroy(&m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  FathomModel  model;
  FathomPDE    pde;
  FathomForm   form;
  FathomMisfit misfit;
  DM           state;
  Vec          u;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscLogDefaultBegin());
  PetscCall(CreateModel(PETSC_COMM_WORLD, &(Physics){FathomDensityElasticity, 2, 1, NULL}, &model));
  PetscCall(FathomModelGetExperiment(model, 0, &pde, &misfit));
  PetscCall(FathomPDEGetForm(pde, &form));
  PetscCall(FathomFormGetDMs(form, &state, NULL));
  PetscCall(FathomPDECreateVecs(pde, &u, NULL));
  PetscCall(TestPoints(misfit, state, u));
  for (int boundary = 0; boundary < 2; boundary++) {
    PetscCall(FathomMisfitCreate(PETSC_COMM_WORLD, &misfit));
    PetscCall(FathomMisfitSetPDE(misfit, pde));
    PetscCall(boundary ? TestIntegrals(misfit, state, u) : FathomMisfitSetL2(misfit, NULL, 0, NULL, 0, NULL));
    PetscCall(FathomMisfitSetNoise(misfit, 0.005));
    PetscCall(FathomModelAddExperiment(model, pde, misfit));
    PetscCall(FathomMisfitDestroy(&misfit));
  }
  PetscCall(TestSum(model, u));
  PetscCall(VecDestroy(&u));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST all ranks=1,2
// TEST kokkos ranks=2 requires=kokkos : -dm_vec_type kokkos
// TEST negative_weight ranks=2 fails="weight of component 1 must be finite and not negative" : -weights 1,-1
// TEST too_few_weights fails="1 weights for a state of 2 components" : -weights 1
// TEST no_such_face ranks=2 fails="nothing with the value 9" : -face 9
