/*
  A field on faces of the boundary is one on the whole mesh whose other dofs are constrained. So its vectors hold the
  nodes of the faces alone, while kernels, transfers and files need no second mesh.
*/
#include "src/fem/constraints.h"
#include "src/fem/dm.h"

static const char key[] = "FathomRestraint";

static PetscErrorCode RestraintFree(FathomCtxAddress address)
{
  FathomRestraint *restraint = *(FathomRestraint **)address;

  PetscFunctionBegin;
  PetscCall(GroupsReset(&restraint->faces));
  PetscCall(PetscFree(restraint));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMGetRestraint_Internal(DM dm, const FathomRestraint **restraint)
{
  *restraint = NULL;
  return dm ? PetscObjectContainerQuery((PetscObject)dm, key, (void **)restraint) : PETSC_SUCCESS;
}

PetscErrorCode DMSetRestraint_Internal(DM dm, const FathomRestraint *restraint)
{
  const FathomRestraint *old;
  FathomRestraint       *copy;

  PetscFunctionBegin;
  PetscCall(DMGetRestraint_Internal(dm, &old));
  PetscCheck(!old, PetscObjectComm((PetscObject)dm), PETSC_ERR_ARG_WRONGSTATE,
             "A space takes all its faces with slip at once, and for one field");
  PetscCall(PetscNew(&copy));
  *copy = *restraint;
  PetscCall(GroupsSet(restraint->faces.label, restraint->faces.n, restraint->faces.ids, &copy->faces));
  PetscCall(PetscObjectContainerCompose((PetscObject)dm, key, copy, RestraintFree));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMGetFaces_Internal(DM dm, const FathomGroups **faces)
{
  const FathomRestraint *restraint;

  PetscFunctionBegin;
  PetscCall(DMGetRestraint_Internal(dm, &restraint));
  *faces = restraint && restraint->kind == FATHOM_RESTRAINT_FACES ? &restraint->faces : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMGetFieldDimension_Internal(DM dm, PetscInt *dim)
{
  const FathomGroups *faces = NULL;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(dm, dim));
  PetscCall(DMGetFaces_Internal(dm, &faces));
  *dim -= faces != NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FixOthers(PetscInt point, PETSC_UNUSED PetscInt field, void *ctx, uint64_t *components)
{
  *components = ((const int *)ctx)[point] ? 0 : UINT64_MAX;
  return PETSC_SUCCESS;
}

PetscErrorCode DMKeepFaces_Internal(DM dm, const FathomGroups *faces)
{
  FathomCellShapes shapes;
  unsigned char   *marks;
  PetscInt         end;
  int             *kept;

  PetscFunctionBegin;
  PetscCall(CellShapesSetUp(dm, &shapes));
  PetscCall(DMPlexGetChart(dm, NULL, &end));
  PetscCall(PetscCalloc2(shapes.nCells + 1, &marks, end, &kept));
  PetscCall(PlexSelect(dm, &shapes, PETSC_TRUE, faces->label, faces->n, faces->ids, marks));
  for (PetscInt cell = 0; cell < shapes.nCells; cell++) {
    const PetscInt *cone;

    PetscCall(DMPlexGetCone(dm, shapes.cells[cell], &cone));
    for (int face = 0; marks[cell] >> face; face++) {
      PetscInt n = 0, *closure = NULL;

      if (!(marks[cell] >> face & 1)) continue;
      PetscCall(DMPlexGetTransitiveClosure(dm, cone[face], PETSC_TRUE, &n, &closure));
      for (PetscInt k = 0; k < n; k++) kept[closure[2 * k]] = 1;
      PetscCall(DMPlexRestoreTransitiveClosure(dm, cone[face], PETSC_TRUE, &n, &closure));
    }
  }
  PetscCall(PlexSumOverRanks(dm, MPI_INT, kept));
  PetscCall(DMConstrain_Internal(dm, FixOthers, kept));
  PetscCall(DMSetRestraint_Internal(dm, &(FathomRestraint){FATHOM_RESTRAINT_FACES, 0, *faces}));
  PetscCall(PetscFree2(marks, kept));
  PetscCall(CellShapesReset(&shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomDMCreateOnFaces - Creates the space of a continuous scalar field on labelled faces of the boundary

  Collective

  Input Parameters:
+ mesh   - the mesh
. name   - the name of the label, such as "Face Sets", or `NULL` for the whole boundary
. nIds   - the number of its values
. ids    - the values
- degree - the degree of the elements

  Output Parameter:
. dm - the space, whose global vectors have an entry for each node of those faces

  Level: intermediate

  Note:
  It serves as the parameter of densities on those faces, and as the `DM` of a prior, which then lives on that surface.

.seealso: `FathomParameterAddFaces()`, `FathomDMCreateLagrange()`
@*/
PetscErrorCode FathomDMCreateOnFaces(DM mesh, const char name[], PetscInt nIds, const PetscInt ids[], PetscInt degree,
                                     DM *dm)
{
  PetscFunctionBegin;
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, degree, dm));
  PetscCall(DMKeepFaces_Internal(*dm, &(FathomGroups){(char *)name, nIds, (PetscInt *)ids}));
  PetscFunctionReturn(PETSC_SUCCESS);
}
