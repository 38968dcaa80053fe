/* A form with the density of -density, on the test mesh, at a random point. */
#pragma once

#include "mesh.h"

typedef struct {
  FathomForm form;
  DM         state;
  Vec        u, m;
} Problem;

/* A disc of n triangles, which all meet at its centre. */
static inline PetscErrorCode CreateFan(PetscInt n, DM *mesh)
{
  PetscInt  *cells;
  PetscReal *x;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc2(3 * n, &cells, 2 * (n + 1), &x));
  for (PetscInt c = 0; c < n; c++) {
    cells[3 * c + 1] = 1 + c;
    cells[3 * c + 2] = 1 + (c + 1) % n;
    x[2 * c + 2]     = PetscCosReal(2 * PETSC_PI * (PetscReal)c / (PetscReal)n);
    x[2 * c + 3]     = PetscSinReal(2 * PETSC_PI * (PetscReal)c / (PetscReal)n);
  }
  PetscCall(DMPlexCreateFromCellListPetsc(PETSC_COMM_SELF, 2, n, n + 1, 3, PETSC_TRUE, cells, 2, x, mesh));
  PetscCall(PetscFree2(cells, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* -fan n takes that mesh, on one rank. -fixed gives the form Dirichlet conditions, and -robin a boundary term. */
static inline PetscErrorCode ProblemSetUp(Problem *problem)
{
  const PetscInt id = 1;
  PetscInt       dim, nState, nParameters, fan = 0;
  PetscBool      fixed = PETSC_FALSE, robin = PETSC_FALSE;
  DM             mesh, parameter            = NULL;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-fixed", &fixed, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-robin", &robin, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-fan", &fan, NULL));
  PetscCall(fan ? CreateFan(fan, &mesh) : CreateTestMesh(&mesh));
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
