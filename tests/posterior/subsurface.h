/* The subsurface problem on any communicator, for the tests of the posterior. */
#pragma once

#include <petscdmplex.h>
#include "check.h"

static inline PetscErrorCode Head(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                                  PETSC_UNUSED PetscInt nComponents, PetscScalar u[], PETSC_UNUSED void *ctx)
{
  u[0] = x[dim - 1];
  return PETSC_SUCCESS;
}

/*
  -points n: scattered values of a smooth head. -lattice: the points are those of a symmetric 4^dim lattice. -scatter a:
  the values get errors of up to a.
*/
static inline PetscErrorCode Observe(FathomMisfit misfit, PetscInt dim)
{
  const PetscReal    steps[]      = {0.8191725134, 0.6710436067, 0.5497004779};
  FathomObservations observations = {.n = 20};
  PetscBool          lattice      = PETSC_FALSE;
  PetscMPIInt        rank;
  PetscReal          scatter = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-points", &observations.n, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-lattice", &lattice, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-scatter", &scatter, NULL));
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)misfit), &rank));
  if (lattice) observations.n = PetscPowInt(4, dim);
  if (rank) observations.n = 0;
  PetscCall(PetscMalloc2(observations.n * dim, &observations.x, observations.n, &observations.values));
  for (PetscInt i = 0; i < observations.n; i++) {
    PetscReal *x = observations.x + (size_t)i * (size_t)dim;

    for (PetscInt d = 0; d < dim; d++)
      x[d] = lattice ? 0.2 * (PetscReal)(1 + i / PetscPowInt(4, d) % 4)
                     : 0.1 + 0.8 * PetscFmodReal(0.5 + (PetscReal)(i + 1) * steps[d], 1);
    observations.values[i] = x[dim - 1] + 0.15 * PetscSinReal(PETSC_PI * x[dim - 1]) * PetscCosReal(2 * x[0]);
    observations.values[i] += scatter * PetscSinReal((PetscReal)(i * i));
  }
  PetscCall(FathomMisfitSetObservations(misfit, &observations));
  PetscCall(PetscFree2(observations.x, observations.values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The options of the mesh have the given prefix, which may be NULL. */
static inline PetscErrorCode CreateForm(MPI_Comm comm, const char prefix[], FathomForm *form)
{
  DM       mesh, state, parameter;
  PetscInt dim;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_simplex", "0"));
  PetscCall(DMCreate(comm, &mesh));
  PetscCall(DMSetType(mesh, DMPLEX));
  PetscCall(DMSetMatType(mesh, MATELEMENT));
  if (PetscDefined(HAVE_KOKKOS_KERNELS)) PetscCall(DMSetVecType(mesh, VECKOKKOS));
  PetscCall(DMSetOptionsPrefix(mesh, prefix));
  PetscCall(DMSetFromOptions(mesh));
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 2, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &parameter));
  PetscCall(FathomDMAddDirichlet(state, "Face Sets", 2, (PetscInt[]){1, dim == 2 ? 3 : 2}, 0, NULL, Head, NULL));
  PetscCall(FathomFormCreate(comm, form));
  PetscCall(FathomFormSetDMs(*form, state, parameter));
  PetscCall(FathomFormSetDensity(*form, FathomDensityDiffusion));
  PetscCall(FathomFormSetFromOptions(*form));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&parameter));
  PetscCall(DMDestroy(&mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  FathomModel   model;
  FathomLaplace laplace;
  Tao           tao;
  /* Borrowed from those */
  FathomPDE    pde;
  FathomPrior  prior;
  FathomMisfit misfit;
  DM           dm;
  Vec          m;
} Problem;

static inline PetscErrorCode ProblemCreate(MPI_Comm comm, const char meshPrefix[], Problem *problem)
{
  FathomForm   form;
  FathomPDE    pde;
  FathomMisfit misfit;
  FathomPrior  prior;
  PetscInt     dim;
  PetscBool    file;

  PetscFunctionBeginUser;
  PetscCall(CreateForm(comm, meshPrefix, &form));
  PetscCall(FathomFormGetDMs(form, NULL, &problem->dm));
  PetscCall(DMGetDimension(problem->dm, &dim));
  PetscCall(FathomPDECreate(comm, &pde));
  PetscCall(FathomPDESetForm(pde, form));
  PetscCall(FathomPDESetFromOptions(pde));
  PetscCall(FathomPDESetUp(pde));
  PetscCall(FathomPriorCreate(comm, &prior));
  PetscCall(FathomPriorSetDM(prior, problem->dm));
  PetscCall(FathomPriorSetCoefficients(prior, 0.1, 0.5));
  PetscCall(FathomPriorSetRobin(prior, PETSC_TRUE));
  PetscCall(FathomPriorSetFromOptions(prior));
  PetscCall(FathomMisfitCreate(comm, &misfit));
  PetscCall(FathomMisfitSetPDE(misfit, pde));
  PetscCall(FathomMisfitSetNoise(misfit, 0.01));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-obs_file", &file));
  if (!file) PetscCall(Observe(misfit, dim));
  PetscCall(FathomMisfitSetFromOptions(misfit));

  PetscCall(FathomModelCreate(comm, &problem->model));
  PetscCall(FathomModelSetPrior(problem->model, prior));
  PetscCall(FathomModelAddExperiment(problem->model, pde, misfit));
  PetscCall(FathomModelSetFromOptions(problem->model));
  PetscCall(TaoCreate(comm, &problem->tao));
  PetscCall(FathomModelSetUpTao(problem->model, problem->tao));
  PetscCall(TaoSetFromOptions(problem->tao));
  PetscCall(TaoGetSolution(problem->tao, &problem->m));
  PetscCall(FathomLaplaceCreate(comm, &problem->laplace));
  PetscCall(FathomLaplaceSetModel(problem->laplace, problem->model));
  PetscCall(FathomLaplaceSetFromOptions(problem->laplace));
  problem->pde    = pde;
  problem->prior  = prior;
  problem->misfit = misfit;
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(FathomMisfitDestroy(&misfit));
  PetscCall(FathomPDEDestroy(&pde));
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode ProblemDestroy(Problem *problem)
{
  PetscFunctionBeginUser;
  PetscCall(FathomLaplaceDestroy(&problem->laplace));
  PetscCall(TaoDestroy(&problem->tao));
  PetscCall(FathomModelDestroy(&problem->model));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* -reason name: how the solve must have ended; by default CONVERGED. */
static inline PetscErrorCode CheckReason(FathomLaplace laplace)
{
  char                expected[64] = "CONVERGED";
  FathomLaplaceReason reason;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-reason", expected, sizeof(expected), NULL));
  PetscCall(FathomLaplaceGetReason(laplace, &reason));
  Check(!strcmp(FathomLaplaceReasons[reason], expected), "The reason is %s, not %s", FathomLaplaceReasons[reason],
        expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}
