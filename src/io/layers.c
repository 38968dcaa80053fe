/* Meshes between a bed and a surface, as those of glaciers and aquifers are. */
#include "src/io/layers.h"
#include "src/fem/place.h"
#include "src/fem/space.h"
#include "src/io/expression.h"
#include <fathom/mesh.h>
#include <petscdmplextransform.h>

/* Applies a transform that has its type, and destroys it. */
static PetscErrorCode Transform(DMPlexTransform *transform, DM *mesh)
{
  DM result;

  PetscFunctionBegin;
  PetscCall(DMPlexTransformSetUp(*transform));
  PetscCall(DMPlexTransformApply(*transform, *mesh, &result));
  PetscCall(DMPlexTransformDestroy(transform));
  PetscCall(DMDestroy(mesh));
  *mesh = result;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateTransform(DM mesh, DMPlexTransformType type, DMPlexTransform *transform)
{
  PetscFunctionBegin;
  PetscCall(DMPlexTransformCreate(PetscObjectComm((PetscObject)mesh), transform));
  PetscCall(DMPlexTransformSetDM(*transform, mesh));
  PetscCall(DMPlexTransformSetType(*transform, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The new groups take the two numbers after the largest of the sides. */
static PetscErrorCode LabelEnds(DM mesh)
{
  PetscInt start, end, last = 0;
  DMLabel  label;

  PetscFunctionBegin;
  PetscCall(DMCreateLabel(mesh, "Face Sets"));
  PetscCall(DMGetLabel(mesh, "Face Sets", &label));
  PetscCall(DMLabelGetValueBounds(label, NULL, &last));
  last = PetscMax(last, 0);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &last, 1, MPIU_INT, MPI_MAX, PetscObjectComm((PetscObject)mesh)));
  PetscCall(DMGetCoordinatesLocalSetUp(mesh));
  PetscCall(DMPlexGetHeightStratum(mesh, 1, &start, &end));
  for (PetscInt face = start; face < end; face++) {
    const PetscScalar *array;
    PetscScalar       *x;
    PetscReal          height = 0;
    PetscInt           n;
    PetscBool          own;

    PetscCall(DMPlexGetCellCoordinates(mesh, face, &own, &n, &array, &x));
    for (PetscInt k = 2; k < n; k += 3) height += 3 * x[k] / (PetscReal)n;
    PetscCall(DMPlexRestoreCellCoordinates(mesh, face, &own, &n, &array, &x));
    if (height < 1e-9 || height > 1 - 1e-9) PetscCall(DMLabelSetValue(label, face, last + 1 + (height > 0.5)));
  }
  PetscCall(FathomMeshNameGroup(mesh, "Face Sets", last + 1, "bed"));
  PetscCall(FathomMeshNameGroup(mesh, "Face Sets", last + 2, "surface"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Prisms have no kernels, so each triangle first becomes three quadrilaterals. */
PetscErrorCode MeshExtrude(PetscInt n, DM *mesh)
{
  const MPI_Comm  comm = PetscObjectComm((PetscObject)*mesh);
  DMPlexTransform transform;
  DMPolytopeType  shape;
  PetscInt        dim, axes[3];
  PetscBool       periodic;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDim(*mesh, &dim));
  PetscCall(FathomMeshGetAxes(*mesh, axes, NULL));
  PetscCall(DMGetCoordinatesLocalized(*mesh, &periodic));
  PetscCheck(dim == 2 && axes[2] == 2 && !periodic, comm, PETSC_ERR_USER_INPUT,
             "-mesh_layers needs a mesh file in the plane of x and y that is not periodic");
  PetscCall(PlexGetShape(*mesh, &shape));
  if (shape != DM_POLYTOPE_QUADRILATERAL) {
    PetscCall(CreateTransform(*mesh, DMPLEXREFINETOBOX, &transform));
    PetscCall(Transform(&transform, mesh));
  }
  PetscCall(CreateTransform(*mesh, DMPLEXEXTRUDETYPE, &transform));
  PetscCall(DMPlexTransformExtrudeSetLayers(transform, n));
  PetscCall(DMPlexTransformExtrudeSetThickness(transform, 1));
  PetscCall(DMPlexTransformExtrudeSetTensor(transform, PETSC_FALSE));
  PetscCall(DMPlexTransformExtrudeSetNormal(transform, (const PetscReal[]){0, 0, 1}));
  PetscCall(Transform(&transform, mesh));
  PetscCall(LabelEnds(*mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  FathomExpression ends[2];  /* NULL keeps that of the mesh */
  PetscReal        range[2]; /* of the last coordinate before */
  PetscInt         dim;
  char             fault[FATHOM_MESSAGE_LENGTH];
} Drape;

/* Moves the points of a vector, which may be NULL. */
static PetscErrorCode Move(Drape *drape, Vec coordinates)
{
  const PetscInt dim = drape->dim;
  PetscScalar   *array;
  PetscInt       n;

  PetscFunctionBegin;
  if (!coordinates) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetLocalSize(coordinates, &n));
  PetscCall(VecGetArray(coordinates, &array));
  for (PetscScalar *x = array; x < PetscSafePointerPlusOffset(array, n); x += dim) {
    PetscReal ends[2] = {drape->range[0], drape->range[1]};

    for (int k = 0; k < 2; k++) {
      if (drape->ends[k]) PetscCall(ExpressionEvaluateComponent(drape->ends[k], 0, x, &ends[k]));
    }
    if (ends[1] <= ends[0] && !drape->fault[0])
      PetscCall(
        PetscSNPrintf(drape->fault, sizeof(drape->fault),
                      "At %s the surface, %.10g, is not above the bed, %.10g; give a least thickness with max()",
                      PlaceFormat(dim - 1, x).text, (double)ends[1], (double)ends[0]));
    x[dim - 1] = ends[0] + (ends[1] - ends[0]) * (x[dim - 1] - drape->range[0]) / (drape->range[1] - drape->range[0]);
  }
  PetscCall(VecRestoreArray(coordinates, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The cells at a periodic seam have coordinates of their own. */
static PetscErrorCode MoveLevel(Drape *drape, DM mesh)
{
  Vec local, global;
  DM  dm;

  PetscFunctionBegin;
  PetscCall(DMGetCellCoordinatesLocal(mesh, &local));
  PetscCall(Move(drape, local));
  PetscCall(DMGetCoordinatesLocal(mesh, &local));
  PetscCall(Move(drape, local));
  for (int k = 0; k < 2; k++) {
    if (drape->ends[k]) PetscCall(FathomExpressionCheck(drape->ends[k]));
  }
  PetscCall(CheckAllRanks(PetscObjectComm((PetscObject)mesh), PETSC_ERR_USER_INPUT, drape->fault));
  PetscCall(DMGetCoordinateDM(mesh, &dm));
  PetscCall(DMGetCoordinates(mesh, &global));
  PetscCall(DMLocalToGlobal(dm, local, INSERT_VALUES, global));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomMeshDrape - Stretches a mesh with a flat bottom and top along its last axis, until it lies between a bed and a surface

  Collective

  Input Parameters:
+ mesh    - the mesh, which may be periodic; those that it was refined from follow
. bed     - the height of its bottom, as an expression or a raster; `NULL` leaves it
- surface - the same of its top

  Options Database Keys:
+ -mesh_bed value     - the bed, for `FathomMeshCreateFromOptions()`
. -mesh_surface value - the surface
- -mesh_layers n      - first makes n layers over the plane mesh of a file

  Level: intermediate

.seealso: `FathomMeshMap()`, `FathomExpressionCreate()`
@*/
PetscErrorCode FathomMeshDrape(DM mesh, const char bed[], const char surface[])
{
  const char *const texts[] = {bed, surface};
  PetscReal         lower[3], upper[3];
  Drape             drape = {0};

  PetscFunctionBegin;
  PetscValidHeaderSpecificType(mesh, DM_CLASSID, 1, DMPLEX);
  PetscCall(DMGetCoordinateDim(mesh, &drape.dim));
  PetscCall(DMGetBoundingBox(mesh, lower, upper));
  drape.range[0] = lower[drape.dim - 1];
  drape.range[1] = upper[drape.dim - 1];
  for (int k = 0; k < 2; k++) {
    if (texts[k]) PetscCall(FathomExpressionCreate(mesh, texts[k], &drape.ends[k]));
    PetscCheck(!texts[k] || ExpressionCount(drape.ends[k]) == 1, PetscObjectComm((PetscObject)mesh),
               PETSC_ERR_USER_INPUT, "A bed or a surface is one value; decimals take a point, not a comma");
  }
  for (DM level = mesh; level;) {
    PetscCall(MoveLevel(&drape, level));
    PetscCall(DMGetCoarseDM(level, &level));
  }
  for (int k = 0; k < 2; k++) PetscCall(FathomExpressionDestroy(&drape.ends[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
