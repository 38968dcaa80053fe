/* Numbers dofs as PetscSectionCreateGlobalSection() does, and makes vectors without that section. */
#include "src/fem/numbering.h"
#include "src/fem/section.h"
#include <petsc/private/dmimpl.h>

/*
  Gives NULL where the numbering can do without. A section that exists may be the user's own, and only PETSc knows which
  points are one across paired faces. It also refuses a local section that is not ordered by points.
*/
static PetscErrorCode GetSectionIfNeeded(DM dm, PetscSection local, PetscSection *global)
{
  PetscInt nPairings;

  PetscFunctionBegin;
  *global = NULL;
  PetscCall(DMPlexGetIsoperiodicFaceSF(dm, &nPairings, NULL));
  if (dm->globalSection || nPairings || !local->pointMajor) PetscCall(DMGetGlobalSection(dm, global));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscInt CountFree(PetscSection local, PetscInt point)
{
  PetscInt offset;

  return SectionLookup(local, point, &offset) - SectionLookup(local->bc, point, &offset);
}

/* Counts a point's free dofs, if it has any, among the owned ones. */
static inline void Own(PetscInt n, FathomSpace space)
{
  space->nOwned += n;
  if (n && n != space->blockSize) space->blockSize = PetscGCD(n, space->blockSize);
}

static void ReadFirsts(PetscSection global, PetscSection local, FathomSpace space, PetscInt firsts[])
{
  for (PetscInt p = local->pStart; p < local->pEnd; p++) {
    if (SectionLookup(global, p, &firsts[p]) > 0) Own(CountFree(local, p), space);
    if (firsts[p] < 0) firsts[p] = -(firsts[p] + 1);
  }
}

/* The owned points take their turns in the order of the local section, and the leaves follow their roots. */
static PetscErrorCode ComputeFirsts(DM dm, PetscSection local, FathomSpace space, PetscInt firsts[])
{
  const PetscInt *leaves, *order = NULL;
  PetscInt        nRoots, nLeaves, before;
  PetscSF         sf;

  PetscFunctionBegin;
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, &nRoots, &nLeaves, &leaves, NULL));
  for (PetscInt l = 0; l < nLeaves; l++) firsts[leaves ? leaves[l] : l] = -1;
  if (local->perm) PetscCall(ISGetIndices(local->perm, &order));
  for (PetscInt k = 0; k < local->pEnd - local->pStart; k++) {
    const PetscInt p = local->pStart + (order ? order[k] : k), n = CountFree(local, p);

    if (!n || firsts[p] < 0) continue;
    firsts[p] = space->nOwned;
    Own(n, space);
  }
  if (local->perm) PetscCall(ISRestoreIndices(local->perm, &order));
  PetscCallMPI(MPI_Scan(&space->nOwned, &before, 1, MPIU_INT, MPI_SUM, space->comm));
  before -= space->nOwned;
  for (PetscInt p = local->pStart; p < local->pEnd && before; p++) firsts[p] += before;
  if (nRoots < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFBcastBegin(sf, MPIU_INT, firsts, firsts, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(sf, MPIU_INT, firsts, firsts, MPI_REPLACE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The ranks that own any dofs must agree. */
static PetscErrorCode ShareBlockSize(FathomSpace space)
{
  PetscInt range[2] = {space->nOwned ? space->blockSize : PETSC_INT_MAX, space->blockSize};

  PetscFunctionBegin;
  PetscCall(PetscGlobalMinMaxInt(space->comm, range, range));
  space->blockSize = range[0] == range[1] ? range[0] : 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceNumberDofs(DM dm, FathomSpace space, PetscInt global[])
{
  PetscSection local, section = NULL;
  PetscInt     nPoints, *firsts; /* [point]: the index of its first free dof */

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &local));
  PetscCall(GetSectionIfNeeded(dm, local, &section));
  PetscCall(DMPlexGetChart(dm, NULL, &nPoints));
  PetscCall(PetscCalloc1(PetscMax(nPoints, local->pEnd), &firsts));
  if (section) ReadFirsts(section, local, space, firsts);
  else PetscCall(ComputeFirsts(dm, local, space, firsts));
  PetscCall(PetscLayoutCreateFromSizes(space->comm, space->nOwned, PETSC_DETERMINE, 1, &space->layout));
  PetscCall(ShareBlockSize(space));
  for (PetscInt p = local->pStart; p < local->pEnd; p++) {
    PetscInt       offset, fixed;
    const PetscInt n = SectionLookup(local, p, &offset), nFixed = SectionLookup(local->bc, p, &fixed);

    for (PetscInt i = 0; i < n; i++) global[offset + i] = 0;
    for (PetscInt k = 0; k < nFixed; k++) global[offset + local->bcIndices[fixed + k]] = -1;
    for (PetscInt i = 0, index = firsts[p]; i < n; i++) {
      if (!global[offset + i]) global[offset + i] = index++;
    }
  }
  PetscCall(PetscFree(firsts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The methods that view and load the vectors of a DMPlex are not exported. So one with two points of the right sizes makes it. */
PetscErrorCode SpaceCreateVec(DM dm, Vec *v)
{
  FathomSpace  space;
  PetscSection sizes;
  DM           model;

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(dm, &space));
  const PetscInt block = PetscMin(space->blockSize, space->nOwned);

  PetscCall(PetscSectionCreate(space->comm, &sizes));
  PetscCall(PetscSectionSetChart(sizes, 0, 2));
  PetscCall(PetscSectionSetDof(sizes, 0, block));
  PetscCall(PetscSectionSetDof(sizes, 1, space->nOwned - block));
  PetscCall(PetscSectionSetUp(sizes));
  PetscCall(DMPlexCreate(space->comm, &model));
  PetscCall(DMSetVecType(model, dm->vectype));
  PetscCall(DMSetLocalSection(model, sizes));
  PetscCall(DMCreateGlobalVector(model, v));
  PetscCall(VecSetDM(*v, dm));
  PetscCall(DMDestroy(&model));
  PetscCall(PetscSectionDestroy(&sizes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMGetConstrained_Internal(DM dm, Vec local, PetscReal *values[])
{
  const PetscScalar *array;
  FathomSpace        space;
  PetscSection       section;
  PetscInt           size, expected;

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(dm, &space));
  PetscCall(DMGetLocalSection(dm, &section));
  if (local) PetscCall(PetscSectionGetStorageSize(section, &expected));
  if (local) PetscCall(VecGetLocalSize(local, &size));
  PetscCall(
    CheckAllRanks(space->comm, PETSC_ERR_ARG_SIZ,
                  !local || size == expected ? NULL : "The boundary values must be in a local vector of the DM"));
  PetscCall(PetscCalloc1(space->nConstrained + 1, values));
  if (!local) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetArrayRead(local, &array));
  for (PetscInt i = 0; i < space->nConstrained; i++) (*values)[i] = array[space->constrained[i]];
  PetscCall(VecRestoreArrayRead(local, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMProjectConstrained_Internal(DM dm, PetscReal *values[])
{
  Vec local;

  PetscFunctionBegin;
  PetscCall(DMCreateLocalVector(dm, &local));
  PetscCall(DMPlexInsertBoundaryValues(dm, PETSC_TRUE, local, 0, NULL, NULL, NULL));
  PetscCall(DMGetConstrained_Internal(dm, local, values));
  PetscCall(VecDestroy(&local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMCountOwned_Internal(DM dm, PetscInt *n)
{
  const char *whyNot;
  FathomSpace space;
  Vec         v;

  PetscFunctionBegin;
  if (dm->globalSection) PetscFunctionReturn(PetscSectionGetConstrainedStorageSize(dm->globalSection, n));
  PetscCall(SpaceIsSupportedMixed(dm, &whyNot));
  if (whyNot) {
    PetscCall(DMGetGlobalVector(dm, &v));
    PetscCall(VecGetLocalSize(v, n));
    PetscCall(DMRestoreGlobalVector(dm, &v));
  } else {
    PetscCall(SpaceGetMixed(dm, &space));
    *n = space->nOwned;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
