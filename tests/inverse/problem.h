/* A small inverse problem on the unit box, whose data do not depend on the partition. */
#pragma once

#include <petscdmplex.h>
#include "check.h"

typedef struct {
  FathomDensityFn *density;
  PetscInt         nState, nParameters;
  PetscErrorCode (*finish)(FathomForm); /* adds constants and further terms, or NULL */
} Physics;

static inline PetscErrorCode AddFlux(FathomForm form)
{
  return FathomFormAddBoundaryDensity(form, FathomDensityLoad, "Face Sets", 1, (PetscInt[]){2}, 1, (PetscReal[]){1});
}

static inline PetscErrorCode AddRobin(FathomForm form)
{
  return FathomFormAddBoundaryDensity(form, FathomDensityRobin, "Face Sets", 1, (PetscInt[]){2}, 1, (PetscReal[]){2});
}

/* The ready physics that -physics names; "own" leaves the caller's. Elasticity in space needs -components 3. */
static inline PetscErrorCode ChoosePhysics(Physics *physics)
{
  const char *const names[] = {"diffusion", "heat", "advection", "elasticity", "flux", "robin", "own"};
  const Physics     all[]   = {{FathomDensityDiffusion, 1, 1, NULL},
                               {FathomDensityHeat, 1, 1, NULL},
                               {FathomDensityAdvection, 1, 1, NULL},
                               {FathomDensityElasticity, 2, 1, NULL},
                               {FathomDensityDiffusion, 1, 1, AddFlux},
                               {FathomDensityDiffusion, 1, 1, AddRobin},
                               *physics};
  PetscInt          choice  = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-physics", names, PETSC_STATIC_ARRAY_LENGTH(names), &choice, NULL));
  *physics = all[choice];
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-components", &physics->nState, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A smooth field, one for each wave number in the context. */
static inline PetscErrorCode Wave(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt n,
                                  PetscScalar u[], void *ctx)
{
  const PetscReal k = *(const PetscReal *)ctx;

  for (PetscInt c = 0; c < n; c++)
    u[c] = PetscSinReal(k * x[0] + (PetscReal)c + 0.3) * PetscCosReal((k - 1) * x[dim - 1] + x[1]);
  return PETSC_SUCCESS;
}

/* Creates a parameter of the model that is the multiple of a wave. */
static inline PetscErrorCode CreateWave(FathomModel model, PetscReal k, PetscReal amplitude, Vec *m)
{
  PetscSimplePointFn *wave = Wave;
  void               *ctx  = &k;
  FathomPrior         prior;
  DM                  dm;

  PetscFunctionBeginUser;
  PetscCall(FathomModelGetPrior(model, &prior));
  PetscCall(FathomPriorGetDM(prior, &dm));
  PetscCall(DMCreateGlobalVector(dm, m));
  PetscCall(DMProjectFunction(dm, 0, &wave, &ctx, INSERT_VALUES, *m));
  PetscCall(VecScale(*m, amplitude));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode Ramp(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt n,
                                  PetscScalar u[], PETSC_UNUSED void *ctx)
{
  for (PetscInt c = 0; c < n; c++) u[c] = (x[dim - 1] + 0.3 * x[0]) / (PetscReal)(c + 1);
  return PETSC_SUCCESS;
}

static inline PetscErrorCode CreateBox(MPI_Comm comm, DM *mesh)
{
  PetscBool given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-dm_plex_box_faces", &given));
  if (!given) PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_box_faces", "4,4"));
  PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_simplex", "0"));
  PetscCall(DMCreate(comm, mesh));
  PetscCall(DMSetType(*mesh, DMPLEX));
  PetscCall(DMSetMatType(*mesh, MATELEMENT));
  PetscCall(DMSetFromOptions(*mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The state is fixed on the faces of -dirichlet_ids; experiment e adds e to each, and 0 means none. */
static inline PetscErrorCode CreatePDE(DM parameter, const Physics *physics, PetscInt e, const char prefix[],
                                       FathomPDE *pde)
{
  PetscInt   ids[6] = {1, 3}, nIds = 6;
  PetscBool  given;
  FathomForm form;
  DM         state;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, "-dirichlet_ids", ids, &nIds, &given));
  if (!given) nIds = 2;
  for (PetscInt i = 0; i < nIds; i++) ids[i] += e;
  PetscCall(FathomDMCreateLagrange(parameter, "state", physics->nState, 2, &state));
  if (ids[0]) PetscCall(FathomDMAddDirichlet(state, "Face Sets", nIds, ids, 0, NULL, Ramp, NULL));
  if (!strcmp(prefix, "direct_")) PetscCall(DMSetMatType(state, MATAIJ));
  PetscCall(FathomFormCreate(PetscObjectComm((PetscObject)state), &form));
  PetscCall(FathomFormSetDMs(form, state, parameter));
  PetscCall(FathomFormSetDensity(form, physics->density));
  if (physics->finish) PetscCall(physics->finish(form));
  PetscCall(FathomPDECreate(PetscObjectComm((PetscObject)state), pde));
  PetscCall(FathomPDESetOptionsPrefix(*pde, prefix));
  PetscCall(FathomPDESetForm(*pde, form));
  PetscCall(FathomPDESetFromOptions(*pde));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(DMDestroy(&state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Observes the lattice of 5 points a side over [0, -extent]^dim, which lie on the faces, edges and vertices of the cells
  and of the partition. Rows differ in component and sigma, which is about -noise.
*/
static inline PetscErrorCode CreateLatticeMisfit(FathomPDE pde, PetscInt dim, PetscInt nState, FathomMisfit *misfit)
{
  PetscReal          x[125 * 3], values[125] = {0}, sigmas[125], extent = 1, noise = 0.01;
  PetscInt           components[125];
  FathomObservations observations = {
    .x = x, .values = values, .components = components, .sigmas = sigmas, .hasSigmas = PETSC_TRUE};
  PetscMPIInt rank;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-extent", &extent, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-noise", &noise, NULL));
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)pde), &rank));
  if (!rank) observations.n = PetscPowInt(5, dim);
  for (PetscInt i = 0; i < observations.n; i++) {
    for (PetscInt d = 0; d < dim; d++) x[i * dim + d] = extent * (PetscReal)(i / PetscPowInt(5, d) % 5) / 4;
    components[i] = i % nState;
    sigmas[i]     = noise * (PetscReal)(1 + i % 3);
  }
  PetscCall(FathomMisfitCreate(PetscObjectComm((PetscObject)pde), misfit));
  PetscCall(FathomMisfitSetPDE(*misfit, pde));
  PetscCall(FathomMisfitSetObservations(*misfit, &observations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives every misfit the data of one parameter, of the size -truth. */
static inline PetscErrorCode MakeData(FathomModel model)
{
  PetscReal amplitude = 0.7;
  PetscInt  n;
  Vec       truth;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-truth", &amplitude, NULL));
  PetscCall(CreateWave(model, 4, amplitude, &truth));
  PetscCall(FathomModelGetNumExperiments(model, &n));
  for (PetscInt e = 0; e < n; e++) {
    FathomPDE    pde;
    FathomMisfit misfit;
    PetscBool    converged;
    Vec          u, data;

    PetscCall(FathomModelGetExperiment(model, e, &pde, &misfit));
    PetscCall(FathomPDECreateVecs(pde, &u, NULL));
    PetscCall(FathomPDESolve(pde, truth, u, &converged));
    Check(converged, "The solve for the data failed");
    PetscCall(FathomMisfitGetData(misfit, &data));
    PetscCall(FathomMisfitObserve(misfit, u, data));
    PetscCall(VecDestroy(&u));
  }
  PetscCall(VecDestroy(&truth));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A model of -experiments PDEs, without data yet. On PETSC_COMM_SELF it is a reference, assembled and solved by LU. */
static inline PetscErrorCode CreateModel(MPI_Comm comm, const Physics *physics, FathomModel *model)
{
  PetscInt    nExperiments = 1, dim;
  FathomPrior prior;
  DM          mesh, parameter;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-experiments", &nExperiments, NULL));
  if (comm == PETSC_COMM_SELF) PetscCall(PetscOptionsInsertString(NULL, "-direct_pc_type lu -direct_ksp_type preonly"));
  PetscCall(CreateBox(comm, &mesh));
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", physics->nParameters, 1, &parameter));
  PetscCall(FathomPriorCreate(comm, &prior));
  PetscCall(FathomPriorSetDM(prior, parameter));
  PetscCall(FathomPriorSetCoefficients(prior, 0.2, 1));
  PetscCall(FathomPriorSetFromOptions(prior));
  PetscCall(FathomModelCreate(comm, model));
  PetscCall(FathomModelSetPrior(*model, prior));
  PetscCall(FathomModelSetFromOptions(*model));
  for (PetscInt e = 0; e < nExperiments; e++) {
    FathomPDE    pde;
    FathomMisfit misfit;

    PetscCall(CreatePDE(parameter, physics, e, comm == PETSC_COMM_SELF ? "direct_" : "state_", &pde));
    PetscCall(CreateLatticeMisfit(pde, dim, physics->nState, &misfit));
    PetscCall(FathomModelAddExperiment(*model, pde, misfit));
    PetscCall(FathomMisfitDestroy(&misfit));
    PetscCall(FathomPDEDestroy(&pde));
  }
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(DMDestroy(&parameter));
  PetscCall(DMDestroy(&mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode ComputeTotalCost(FathomModel model, Vec m, PetscReal *cost)
{
  PetscReal misfit, regularization;

  PetscFunctionBeginUser;
  PetscCall(FathomModelComputeCost(model, m, &misfit, &regularization));
  *cost = misfit + regularization;
  PetscFunctionReturn(PETSC_SUCCESS);
}
