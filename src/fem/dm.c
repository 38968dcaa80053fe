/* Puts a Lagrange space and its Dirichlet conditions on a mesh. */
#include <fathom/space.h>
#include "src/fem/basis.h"
#include "src/fem/dm.h"
#include "src/fem/ordering.h"
#include "src/fem/region.h"
#include "src/fem/seam.h"
#include "src/fem/sizes.h"

/*@
  FathomDMCreateLagrange - Creates a `DMPLEX` with one continuous Lagrange field on a mesh

  Collective

  Input Parameters:
+ mesh        - the mesh, which may have been refined with `-dm_refine_hierarchy`
. name        - the name of the field; with an underscore, it is also the prefix of the options
. nComponents - the components of the field
- degree      - its degree, unless an option says otherwise

  Output Parameter:
. dm - the space; it shares the mesh's cells and its coarser meshes

  Options Database Keys:
+ -name_petscspace_degree degree - the degree, from 1 to 8
. -name_dm_mat_type type         - the type of its matrices; by default that of the mesh
- -name_dm_vec_type type         - the type of its vectors; by default that of the mesh, or `VECKOKKOS` with `MATAIJKOKKOS`

  Level: beginner

  Note:
  The dofs are stored in the order in which the cells need them, unless `DMReorderSectionSetDefault()` is called.

.seealso: `FathomFormSetDMs()`, `FathomDMAddDirichlet()`
@*/
PetscErrorCode FathomDMCreateLagrange(DM mesh, const char name[], PetscInt nComponents, PetscInt degree, DM *dm)
{
  DMPolytopeType shape;
  PetscFE        fe;
  DM             coarse;
  MatType        matType;
  PetscBool      given;
  char           prefix[256], type[256];

  PetscFunctionBegin;
  PetscValidHeaderSpecific(mesh, DM_CLASSID, 1);
  PetscAssertPointer(name, 2);
  PetscAssertPointer(dm, 5);
  PetscCall(FathomRegisterAll());
  PetscCall(PetscObjectTypeCompare((PetscObject)mesh, DMPLEX, &given));
  PetscCheck(given, PetscObjectComm((PetscObject)mesh), PETSC_ERR_ARG_WRONG, "The mesh must be a DMPlex");
  PetscCall(PlexGetShape(mesh, &shape));
  PetscCheck(shape != DM_POLYTOPE_UNKNOWN, PetscObjectComm((PetscObject)mesh), PETSC_ERR_SUP,
             "The mesh must have cells, and all of one shape");
  PetscCall(SeamCheckField(mesh, nComponents));
  PetscCall(DMClone(mesh, dm));
  PetscCall(PlexUseOrdering(*dm));
  PetscCall(DMGetCoarseDM(mesh, &coarse));
  PetscCall(DMSetCoarseDM(*dm, coarse));
  PetscCall(PetscObjectSetName((PetscObject)*dm, name));
  PetscCall(PetscSNPrintf(prefix, sizeof(prefix), "%s_", name));
  PetscCall(DMSetOptionsPrefix(*dm, prefix));

  /* DMSetFromOptions() would distribute the clone again, away from its mesh. */
  PetscObjectOptionsBegin((PetscObject)*dm);
  PetscCall(PetscOptionsRangeInt("-petscspace_degree", "Degree of the elements", "FathomDMCreateLagrange", degree,
                                 &degree, NULL, 1, FATHOM_MAX_KERNEL_DEGREE));
  PetscCall(DMGetMatType(*dm, &matType));
  PetscCall(
    PetscOptionsString("-dm_mat_type", "Type of the matrices", "DMSetMatType", matType, type, sizeof(type), &given));
  if (given) {
    PetscCall(DMSetMatType(*dm, type));
    PetscCall(PetscStrendswith(type, MATAIJKOKKOS, &given));
    if (given) PetscCall(DMSetVecType(*dm, VECKOKKOS));
  }
  PetscCall(
    PetscOptionsString("-dm_vec_type", "Type of the vectors", "DMSetVecType", NULL, type, sizeof(type), &given));
  if (given) PetscCall(DMSetVecType(*dm, type));
  PetscOptionsEnd();

  PetscCall(LagrangeCheckSize(mesh, shape, nComponents, degree));
  PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, DMPolytopeTypeGetDim(shape), nComponents, shape, degree,
                                        PETSC_DETERMINE, &fe));
  PetscCall(PetscObjectSetName((PetscObject)fe, name));
  PetscCall(DMSetField(*dm, 0, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Zero(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, PETSC_UNUSED const PetscReal x[],
                           PetscInt nComponents, PetscScalar u[], PETSC_UNUSED void *ctx)
{
  for (PetscInt c = 0; c < nComponents; c++) u[c] = 0;
  return PETSC_SUCCESS;
}

/*@C
  FathomDMAddDirichlet - Fixes the field of a `DMPLEX` on labelled faces, and refuses a label value that no face has

  Collective

  Input Parameters:
+ dm          - the space, before its first vector is made
. name        - the name of the label, such as "Face Sets"
. nIds        - the number of its values
. ids         - the values
. nComponents - the number of components to fix, or 0 for all
. components  - those components
. value       - gives all components of the field at a point, or `NULL` for zero
- ctx         - its context

  Level: beginner

.seealso: `FathomDMCreateLagrange()`, `DMAddBoundary()`
@*/
PetscErrorCode FathomDMAddDirichlet(DM dm, const char name[], PetscInt nIds, const PetscInt ids[], PetscInt nComponents,
                                    const PetscInt components[], PetscSimplePointFn *value, void *ctx)
{
  DMLabel  label;
  PetscFE  fe;
  PetscInt n;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(dm, DM_CLASSID, 1);
  PetscAssertPointer(name, 2);
  PetscCall(PlexGetLabel(dm, name, nIds, ids, &label));
  PetscCall(DMGetField(dm, 0, NULL, (PetscObject *)&fe));
  PetscCall(PetscFEGetNumComponents(fe, &n));
  for (PetscInt i = 0; i < nComponents; i++)
    PetscCheck(components[i] >= 0 && components[i] < n, PetscObjectComm((PetscObject)dm), PETSC_ERR_ARG_OUTOFRANGE,
               "The field has no component %" PetscInt_FMT, components[i]);
  PetscCall(SeamCheckDirichlet(dm, label, nIds, ids, n, value, ctx));
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "dirichlet", label, nIds, ids, 0, nComponents, components,
                          (PetscVoidFn *)(value ? value : Zero), NULL, ctx, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMCreateOnMesh_Internal(DM mesh, PetscFE fe, DM *dm)
{
  DM coarse;

  PetscFunctionBegin;
  PetscCall(DMClone(mesh, dm));
  PetscCall(PlexUseOrdering(*dm));
  PetscCall(DMGetCoarseDM(mesh, &coarse));
  PetscCall(DMSetCoarseDM(*dm, coarse));
  PetscCall(DMSetField(*dm, 0, NULL, (PetscObject)fe));
  PetscCall(DMCreateDS(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMCreateSpace_Internal(DM mesh, PetscInt nComponents, PetscInt degree, PetscBool continuous, DM *dm)
{
  DMPolytopeType shape;
  PetscFE        fe, broken = NULL;

  PetscFunctionBegin;
  PetscCall(PlexGetShape(mesh, &shape));
  PetscCheck(shape != DM_POLYTOPE_UNKNOWN, PetscObjectComm((PetscObject)mesh), PETSC_ERR_SUP,
             "The mesh must have cells, and all of one shape");
  PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, DMPolytopeTypeGetDim(shape), nComponents, shape, degree,
                                        PETSC_DETERMINE, &fe));
  if (degree && !continuous) PetscCall(PetscFECreateBrokenElement(fe, &broken));
  PetscCall(DMCreateOnMesh_Internal(mesh, broken ? broken : fe, dm));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(PetscFEDestroy(&broken));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomDMCreateCells - Creates the space of one value for each cell of a mesh

  Collective

  Input Parameter:
. mesh - a `DMPLEX`

  Output Parameter:
. dm - the space

  Level: intermediate

.seealso: `FathomDMCreateLagrange()`, `FathomParameterAddCells()`
@*/
PetscErrorCode FathomDMCreateCells(DM mesh, DM *dm)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecificType(mesh, DM_CLASSID, 1, DMPLEX);
  PetscCall(DMCreateSpace_Internal(mesh, 1, 0, PETSC_FALSE, dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMIsOnCells_Internal(DM dm, PetscBool *onCells)
{
  PetscObject    field = NULL;
  PetscDualSpace dual;
  PetscInt       nFields = 0, degree = 1;
  PetscBool      plex;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &plex));
  if (plex) PetscCall(DMGetNumFields(dm, &nFields));
  if (nFields == 1) PetscCall(DMGetField(dm, 0, NULL, &field));
  if (field && field->classid == PETSCFE_CLASSID) {
    PetscCall(PetscFEGetDualSpace((PetscFE)field, &dual));
    PetscCall(PetscDualSpaceGetOrder(dual, &degree));
  }
  *onCells = (PetscBool)(degree == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMLocateDofs_Internal(DM dm, PetscInt first, FathomDofPlace *places[])
{
  FathomSpace      space;
  FathomCellShapes shapes;
  PetscReal       *values;

  PetscFunctionBegin;
  PetscCall(SpaceGet(dm, &space));
  PetscCall(CellShapesSetUp(dm, &shapes));
  PetscCall(PetscCalloc1(space->nOwned + space->nGhosts + space->nConstrained - first + 1, places));
  const PetscInt nNodes = space->element.nNodes, width = shapes.element.nNodes;

  PetscCall(PetscMalloc1(nNodes * width, &values));
  for (PetscInt node = 0; node < nNodes; node++)
    ElementTabulate(&shapes.element, &space->element.nodes[node * space->element.dim], &values[node * width], NULL);
  for (PetscInt at = 0; at < space->nCells; at++) {
    if (first >= space->nOwned && space->kinds[at / FATHOM_BATCH] == FATHOM_BATCH_OWNED) continue;
    for (PetscInt k = 0; k < space->element.nComponents * nNodes; k++) {
      const PetscInt dof = SpaceDofsAt(space, at)[(size_t)k * FATHOM_BATCH] - first;

      if (dof < 0) continue;
      CellShapesMap(&shapes, CellAtPlace(space->nCells, at), &values[k % nNodes * width], NULL, (*places)[dof].x, NULL);
      (*places)[dof].component = k / nNodes;
    }
  }
  PetscCall(PetscFree(values));
  PetscCall(CellShapesReset(&shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}
