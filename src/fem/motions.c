/* Unlike DMPlexCreateRigidBody(), this needs no PetscDS, and keeps the rotations of a body of any size at any place. */
#include "src/fem/motions.h"
#include "src/fem/space.h"
#include "src/linalg/orthonormal.h"
#include "src/fem/numbering.h"

static PetscErrorCode IsDisplacement(DM dm, PetscBool *is)
{
  const char *whyNot;
  PetscObject fe;
  PetscInt    nFields, nComponents, dim, embedding;
  PetscBool   plex;
  Vec         coordinates;

  PetscFunctionBegin;
  *is = PETSC_FALSE;
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &plex));
  if (!plex) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetNumFields(dm, &nFields));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetCoordinateDim(dm, &embedding));
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  if (!coordinates || nFields != 1 || dim < 2 || dim != embedding) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetField(dm, 0, NULL, &fe));
  if (!fe || fe->classid != PETSCFE_CLASSID) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFEGetNumComponents((PetscFE)fe, &nComponents));
  if (nComponents != dim) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SpaceIsSupported(dm, &whyNot));
  *is = (PetscBool)!whyNot;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A point of the mesh, the same on all ranks. */
static PetscErrorCode GetPivot(FathomSpace space, const FathomCellShapes *shapes, PetscReal pivot[3])
{
  PetscFunctionBegin;
  for (PetscInt d = 0; d < 3; d++)
    pivot[d] = shapes->nCells && d < space->element.dim ? shapes->nodes[d] : PETSC_MAX_REAL;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, pivot, 3, MPIU_REAL, MPI_MIN, space->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The translations, then a rotation for each pair of axes. The arrays start as zero. */
static PetscErrorCode Evaluate(FathomSpace space, const FathomCellShapes *shapes, PetscScalar *values[])
{
  const PetscInt dim = space->element.dim, nNodes = space->element.nNodes, nShape = shapes->element.nNodes;
  PetscReal     *basis, pivot[3];

  PetscFunctionBegin;
  PetscCall(GetPivot(space, shapes, pivot));
  PetscCall(PetscMalloc1(nNodes * nShape, &basis));
  for (PetscInt node = 0; node < nNodes; node++)
    ElementTabulate(&shapes->element, &space->element.nodes[node * dim], &basis[node * nShape], NULL);
  for (PetscInt cell = 0; cell < space->nCells; cell++) {
    for (PetscInt node = 0; node < nNodes; node++) {
      PetscReal x[3];

      CellShapesMap(shapes, cell, &basis[node * nShape], NULL, x, NULL);
      for (PetscInt c = 0; c < dim; c++) {
        const PetscInt dof = SpaceDof(space, cell, c, node);

        if (dof >= space->nOwned) continue;
        values[c][dof] = 1;
        for (PetscInt d = 0; d < dim; d++) {
          if (d != c) values[dim + c + d - 1][dof] = (d < c ? 1 : -1) * (x[d] - pivot[d]);
        }
      }
    }
  }
  PetscCall(PetscFree(basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMCreateRigidMotions_Internal(DM dm, MatNullSpace *motions)
{
  FathomSpace      space;
  FathomCellShapes shapes;
  Vec              vectors[6];
  PetscScalar     *values[6];
  PetscInt         n;
  PetscBool        displacement;

  PetscFunctionBegin;
  *motions = NULL;
  PetscCall(IsDisplacement(dm, &displacement));
  if (!displacement) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SpaceGet(dm, &space));
  PetscCall(CellShapesSetUp(dm, &shapes));
  n = space->element.dim == 2 ? 3 : 6;
  for (PetscInt i = 0; i < n; i++) {
    PetscCall(SpaceCreateVec(dm, &vectors[i]));
    PetscCall(VecGetArray(vectors[i], &values[i]));
  }
  PetscCall(Evaluate(space, &shapes, values));
  for (PetscInt i = 0; i < n; i++) PetscCall(VecRestoreArray(vectors[i], &values[i]));
  PetscCall(CellShapesReset(&shapes));
  PetscCall(Orthonormalize_Internal(PETSC_FALSE, &n, vectors));
  if (n) PetscCall(MatNullSpaceCreate(space->comm, PETSC_FALSE, n, vectors, motions));
  for (PetscInt i = 0; i < n; i++) PetscCall(VecDestroy(&vectors[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
