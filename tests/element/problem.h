/* A form with the density of -density, on the test mesh, at a random point. */
#pragma once

#include "mesh.h"

typedef struct {
  FathomForm form;
  DM         state;
  Vec        u, m;
} Problem;

/* -fixed gives it Dirichlet conditions, and -robin a boundary term. */
static inline PetscErrorCode ProblemSetUp(Problem *problem)
{
  const PetscInt id = 1;
  PetscInt       dim, nState, nParameters;
  PetscBool      fixed = PETSC_FALSE, robin = PETSC_FALSE;
  DM             mesh, parameter            = NULL;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-fixed", &fixed, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-robin", &robin, NULL));
  PetscCall(CreateTestMesh(&mesh));
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &problem->form));
  PetscCall(FathomFormSetDensity(problem->form, FathomDensityDiffusion));
  PetscCall(FathomFormSetFromOptions(problem->form));
  PetscCall(FathomFormGetNumComponents(problem->form, dim, &nState, &nParameters));
  PetscCall(FathomDMCreateLagrange(mesh, "state", nState, 2, &problem->state));
  if (nParameters) PetscCall(FathomDMCreateLagrange(mesh, "parameter", nParameters, 1, &parameter));
  if (fixed) PetscCall(FathomDMAddDirichlet(problem->state, "marker", 1, &id, 0, NULL, NULL, NULL));
  PetscCall(FathomFormSetDMs(problem->form, problem->state, parameter));
  if (robin) PetscCall(FathomFormAddBoundaryDensity(problem->form, FathomDensityRobin, NULL, 0, NULL, 0, NULL));
  PetscCall(DMCreateGlobalVector(problem->state, &problem->u));
  PetscCall(VecSetRandom(problem->u, NULL));
  problem->m = NULL;
  if (parameter) {
    PetscCall(DMCreateGlobalVector(parameter, &problem->m));
    PetscCall(VecSetRandom(problem->m, NULL));
  }
  PetscCall(DMDestroy(&parameter));
  PetscCall(DMDestroy(&mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode ProblemReset(Problem *problem)
{
  PetscFunctionBeginUser;
  PetscCall(FathomFormDestroy(&problem->form));
  PetscCall(DMDestroy(&problem->state));
  PetscCall(VecDestroy(&problem->u));
  PetscCall(VecDestroy(&problem->m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode ComputeJacobian(const Problem *problem, Mat A)
{
  return FathomFormComputeBlock(problem->form, FATHOM_BLOCK_JACOBIAN, problem->u, problem->m, NULL, A);
}

/* With a NULL type, that of the DM. */
static inline PetscErrorCode CreateJacobian(const Problem *problem, MatType type, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(FathomFormCreateMatrix(problem->form, FATHOM_BLOCK_JACOBIAN, type, A));
  PetscCall(ComputeJacobian(problem, *A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
