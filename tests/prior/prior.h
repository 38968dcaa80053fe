/* What the tests of the priors share. */
#pragma once

#include "../mesh.h"

/* The space "m_" of -components n on the test mesh; -fixed takes the dofs of component 0 on the boundary out. */
static inline PetscErrorCode CreateSpace(DM mesh, DM *dm)
{
  PetscInt  nComponents = 1;
  PetscBool fixed       = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-components", &nComponents, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-fixed", &fixed, NULL));
  PetscCall(FathomDMCreateLagrange(mesh, "m", nComponents, 1, dm));
  if (fixed) PetscCall(FathomDMAddDirichlet(*dm, "marker", 1, (PetscInt[]){1}, 1, (PetscInt[]){0}, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode CreatePrior(DM mesh, FathomPrior *prior)
{
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(mesh, &dm));
  PetscCall(FathomPriorCreate(PetscObjectComm((PetscObject)mesh), prior));
  PetscCall(FathomPriorSetDM(*prior, dm));
  PetscCall(FathomPriorSetFromOptions(*prior));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The mesh of the options on any communicator. */
static inline PetscErrorCode CreateMeshOn(MPI_Comm comm, DM *mesh)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_simplex", "0"));
  PetscCall(DMCreate(comm, mesh));
  PetscCall(DMSetType(*mesh, DMPLEX));
  PetscCall(DMSetFromOptions(*mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode CreateVecs(FathomPrior prior, PetscInt n, Vec *vecs[])
{
  Vec mean;

  PetscFunctionBeginUser;
  PetscCall(FathomPriorGetMean(prior, &mean));
  PetscCall(VecDuplicateVecs(mean, n, vecs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode Bumps(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt n,
                                   PetscScalar u[], PETSC_UNUSED void *ctx)
{
  for (PetscInt c = 0; c < n; c++)
    u[c] = PetscSinReal(70 * x[0] + 31 * x[1] * x[1] + 11 * x[dim - 1] + (PetscReal)c) + 0.3;
  return PETSC_SUCCESS;
}

/* A number that describes a field whatever the partition, and that changes if any entry does or moves. */
static inline PetscErrorCode Fingerprint(DM dm, Vec x, PetscReal *value)
{
  Vec weights;

  PetscFunctionBeginUser;
  PetscCall(DMCreateGlobalVector(dm, &weights));
  PetscCall(DMProjectFunction(dm, 0, (PetscSimplePointFn *[]){Bumps}, NULL, INSERT_VALUES, weights));
  PetscCall(VecDot(x, weights, value));
  PetscCall(VecDestroy(&weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}
