/* Moves the nodes of a mesh, and labels its cells, by values in space. */
#include "src/io/expression.h"
#include <fathom/mesh.h>

static PetscErrorCode MapLevel(DM mesh, FathomExpression expression)
{
  PetscScalar *array;
  PetscInt     n, dim;
  Vec          local, global;
  DM           dm;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDim(mesh, &dim));
  PetscCall(DMGetCoordinatesLocal(mesh, &local));
  PetscCall(VecGetLocalSize(local, &n));
  PetscCall(VecGetArray(local, &array));
  for (PetscInt i = 0; i < n; i += dim) {
    PetscReal x[3];

    PetscCall(PetscArraycpy(x, &array[i], dim));
    PetscCall(FathomExpressionEvaluate(dim, 0, x, dim, &array[i], expression));
  }
  PetscCall(VecRestoreArray(local, &array));
  PetscCall(FathomExpressionCheck(expression));
  PetscCall(DMGetCoordinateDM(mesh, &dm));
  PetscCall(DMGetCoordinates(mesh, &global));
  PetscCall(DMLocalToGlobal(dm, local, INSERT_VALUES, global));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomMeshMap - Moves each node of a mesh, and of the meshes that it was refined from, to a function of its place

  Collective

  Input Parameters:
+ mesh - a mesh that is not periodic, and has no spaces yet
- text - the new coordinates, as expressions with commas between them

  Options Database Key:
. -mesh_map x,y,z - the same, for `FathomMeshCreateFromOptions()`

  Level: intermediate

  Note:
  This grades a box towards wells or electrodes, or drapes it over a raster of the terrain.

.seealso: `FathomMeshCreateFromOptions()`, `FathomExpressionCreate()`
@*/
PetscErrorCode FathomMeshMap(DM mesh, const char text[])
{
  const MPI_Comm   comm = PetscObjectComm((PetscObject)mesh);
  FathomExpression expression;
  const PetscReal *periods;
  PetscInt         dim;

  PetscFunctionBegin;
  PetscCall(DMGetPeriodicity(mesh, NULL, NULL, &periods));
  PetscCheck(!periods, comm, PETSC_ERR_SUP, "-mesh_map cannot move a periodic mesh");
  PetscCall(DMGetCoordinateDim(mesh, &dim));
  PetscCall(FathomExpressionCreate(mesh, text, &expression));
  PetscCheck(ExpressionCount(expression) == dim, comm, PETSC_ERR_USER_INPUT,
             "-mesh_map has %" PetscInt_FMT " values for the %" PetscInt_FMT " coordinates",
             ExpressionCount(expression), dim);
  for (DM level = mesh; level;) {
    PetscCall(MapLevel(level, expression));
    PetscCall(DMGetCoarseDM(level, &level));
  }
  PetscCall(FathomExpressionDestroy(&expression));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Label(DM mesh, const char name[], FathomExpression expression)
{
  char     fault[FATHOM_MESSAGE_LENGTH] = "";
  DMLabel  label;
  PetscInt first, end, dim;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDim(mesh, &dim));
  PetscCall(DMGetCoordinatesLocalSetUp(mesh));
  PetscCall(DMCreateLabel(mesh, name));
  PetscCall(DMGetLabel(mesh, name, &label));
  PetscCall(DMLabelReset(label));
  PetscCall(DMPlexGetHeightStratum(mesh, 0, &first, &end));
  for (PetscInt cell = first; cell < end; cell++) {
    const PetscScalar *array;
    PetscScalar       *nodes;
    PetscReal          centre[3] = {0}, value;
    PetscInt           n;
    PetscBool          broken;

    PetscCall(DMPlexGetCellCoordinates(mesh, cell, &broken, &n, &array, &nodes));
    for (PetscInt i = 0; i < n; i++) centre[i % dim] += nodes[i] * (PetscReal)dim / (PetscReal)n;
    PetscCall(DMPlexRestoreCellCoordinates(mesh, cell, &broken, &n, &array, &nodes));
    PetscCall(FathomExpressionEvaluate(dim, 0, centre, 1, &value, expression));
    if (value >= 0 && value <= 1e9 && value == PetscFloorReal(value))
      PetscCall(DMLabelSetValue(label, cell, (PetscInt)value));
    else
      (void)snprintf(fault, sizeof(fault), "The number of a zone must be whole and not negative, but is %g in a cell",
                     (double)value);
  }
  PetscCall(FathomExpressionCheck(expression));
  PetscCall(CheckAllRanks(PetscObjectComm((PetscObject)mesh), PETSC_ERR_USER_INPUT, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomMeshLabelCells - Labels each cell of a mesh with the value of an expression, or of a raster of classes, at its centre

  Collective

  Input Parameters:
+ mesh  - the mesh
. label - the name of the new label
- text  - the value, which must be a whole number that is not negative

  Output Parameters:
+ n   - the number of different values
- ids - those values in ascending order, the same on all ranks; free them with `PetscFree()`

  Level: intermediate

.seealso: `FathomParameterAddZones()`, `FathomExpressionCreate()`
@*/
PetscErrorCode FathomMeshLabelCells(DM mesh, const char label[], const char text[], PetscInt *n, PetscInt *ids[])
{
  FathomExpression expression;
  const PetscInt  *values;
  IS               local, shared, all;

  PetscFunctionBegin;
  PetscCall(FathomExpressionCreate(mesh, text, &expression));
  ExpressionReadClasses(expression);
  PetscCall(Label(mesh, label, expression));
  PetscCall(FathomExpressionDestroy(&expression));
  PetscCall(DMGetLabelIdIS(mesh, label, &local));
  PetscCall(ISOnComm(local, PetscObjectComm((PetscObject)mesh), PETSC_COPY_VALUES, &shared));
  PetscCall(ISAllGather(shared, &all));
  PetscCall(ISGetLocalSize(all, n));
  PetscCall(PetscMalloc1(*n, ids));
  PetscCall(ISGetIndices(all, &values));
  PetscCall(PetscArraycpy(*ids, values, *n));
  PetscCall(ISRestoreIndices(all, &values));
  PetscCall(PetscSortRemoveDupsInt(n, *ids));
  PetscCall(ISDestroy(&all));
  PetscCall(ISDestroy(&shared));
  PetscCall(ISDestroy(&local));
  PetscFunctionReturn(PETSC_SUCCESS);
}
