/* Puts a Lagrange space and its Dirichlet conditions on a mesh. */
#include <fathom/space.h>
#include "src/fem/basis.h"
#include "src/fem/dm.h"
#include "src/fem/ordering.h"
#include "src/fem/region.h"
#include "src/fem/seam.h"
#include "src/fem/sizes.h"

static PetscErrorCode CreateElement(DM mesh, const FathomFieldLayout *field, PetscFE *fe)
{
  DMPolytopeType shape;
  PetscFE        continuous;

  PetscFunctionBegin;
  PetscCall(PlexGetShape(mesh, &shape));
  PetscCheck(shape != DM_POLYTOPE_UNKNOWN, PetscObjectComm((PetscObject)mesh), PETSC_ERR_SUP,
             "The mesh must have cells, and all of one shape");
  /* PETSc damages its heap when it makes an element for those. */
  PetscCheck(
    !DMPolytopeTypeIsHybrid(shape), PetscObjectComm((PetscObject)mesh), PETSC_ERR_SUP,
    "There are no elements for cells of the type %s. With -dm_extrude, give -dm_plex_transform_extrude_use_tensor 0",
    DMPolytopeTypes[shape]);
  if (field->name) PetscCall(SeamCheckField(mesh, field->nComponents));
  if (field->name && !field->discontinuous)
    PetscCall(LagrangeCheckSize(mesh, shape, field->nComponents, field->degree));
  PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, DMPolytopeTypeGetDim(shape), field->nComponents, shape,
                                        field->degree, PETSC_DETERMINE, fe));
  if (field->degree && field->discontinuous) {
    PetscCall(PetscFECreateBrokenElement(continuous = *fe, fe));
    PetscCall(PetscFEDestroy(&continuous));
  }
  if (field->name) PetscCall(PetscObjectSetName((PetscObject)*fe, field->name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* DMCreateSubDM() takes the same fields from the coarser DMs, which must therefore have them. */
// NOLINTNEXTLINE(misc-no-recursion)
PetscErrorCode DMCreateOnMesh_Internal(DM mesh, PetscInt nFields, const PetscFE fes[], DM *dm)
{
  DM coarse;

  PetscFunctionBegin;
  PetscCall(DMClone(mesh, dm));
  PetscCall(PlexUseOrdering(*dm));
  PetscCall(DMGetCoarseDM(mesh, &coarse));
  if (coarse && nFields > 1) PetscCall(DMCreateOnMesh_Internal(coarse, nFields, fes, &coarse));
  else PetscCall(PetscObjectReference((PetscObject)coarse));
  PetscCall(DMSetCoarseDM(*dm, coarse));
  PetscCall(DMDestroy(&coarse));
  for (PetscInt f = 0; f < nFields; f++) PetscCall(DMSetField(*dm, f, NULL, (PetscObject)fes[f]));
  PetscCall(DMCreateDS(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* DMSetFromOptions() would distribute the clone again, away from its mesh. */
static PetscErrorCode SetTypesFromOptions(DM dm, const char name[])
{
  MatType   matType;
  PetscBool given;
  char      prefix[256], type[256];

  PetscFunctionBegin;
  PetscCall(PetscObjectSetName((PetscObject)dm, name));
  PetscCall(PetscSNPrintf(prefix, sizeof(prefix), "%s_", name));
  PetscCall(DMSetOptionsPrefix(dm, prefix));
  PetscObjectOptionsBegin((PetscObject)dm);
  PetscCall(DMGetMatType(dm, &matType));
  PetscCall(
    PetscOptionsString("-dm_mat_type", "Type of the matrices", "DMSetMatType", matType, type, sizeof(type), &given));
  if (given) {
    PetscCall(DMSetMatType(dm, type));
    PetscCall(PetscStrendswith(type, MATAIJKOKKOS, &given));
    if (given) PetscCall(DMSetVecType(dm, VECKOKKOS));
  }
  PetscCall(
    PetscOptionsString("-dm_vec_type", "Type of the vectors", "DMSetVecType", NULL, type, sizeof(type), &given));
  if (given) PetscCall(DMSetVecType(dm, type));
  PetscOptionsEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomDMCreateMixed - Creates a `DMPLEX` with one or several named Lagrange fields, continuous or not

  Collective

  Input Parameters:
+ mesh    - the mesh, which may have been refined with `-dm_refine_hierarchy`
. name    - the name of the space; with an underscore, it is also the prefix of `-dm_mat_type` and `-dm_vec_type`
. nFields - the number of fields, up to 8
- fields  - their names, components and degrees, which may be 0 for a discontinuous one

  Output Parameter:
. dm - the space

  Level: beginner

  Note:
  Wherever Fathom takes the number of a component of a state, the components of all fields count in a row.

.seealso: `FathomFormCreateState()`, `FathomDMAddFieldDirichlet()`, `FathomDMFindField()`, `FathomDMCreateLagrange()`
@*/
PetscErrorCode FathomDMCreateMixed(DM mesh, const char name[], PetscInt nFields, const FathomFieldLayout fields[],
                                   DM *dm)
{
  PetscFE   fes[FATHOM_MAX_FIELDS];
  PetscBool plex;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(mesh, DM_CLASSID, 1);
  PetscAssertPointer(name, 2);
  PetscAssertPointer(dm, 5);
  const MPI_Comm comm = PetscObjectComm((PetscObject)mesh);

  PetscCall(FathomRegisterAll());
  PetscCall(PetscObjectTypeCompare((PetscObject)mesh, DMPLEX, &plex));
  PetscCheck(plex, comm, PETSC_ERR_ARG_WRONG, "The mesh must be a DMPlex");
  PetscCheck(nFields >= 1 && nFields <= FATHOM_MAX_FIELDS, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "A space has 1 to %d fields, not %" PetscInt_FMT, FATHOM_MAX_FIELDS, nFields);
  for (const FathomFieldLayout *field = fields; field < fields + nFields; field++) {
    PetscCheck(field->name && field->nComponents > 0, comm, PETSC_ERR_ARG_WRONG,
               "Each field needs a name and components");
    PetscCheck(field->degree >= !field->discontinuous && field->degree <= FATHOM_MAX_KERNEL_DEGREE, comm,
               PETSC_ERR_ARG_OUTOFRANGE, "The degree of the field %s must be from %d to %d, not %" PetscInt_FMT,
               field->name, !field->discontinuous, FATHOM_MAX_KERNEL_DEGREE, field->degree);
    for (const FathomFieldLayout *other = fields; other < field; other++)
      PetscCheck(strcmp(other->name, field->name), comm, PETSC_ERR_ARG_WRONG, "Two fields are named %s", field->name);
  }
  for (PetscInt f = 0; f < nFields; f++) PetscCall(CreateElement(mesh, &fields[f], &fes[f]));
  PetscCall(DMCreateOnMesh_Internal(mesh, nFields, fes, dm));
  for (PetscInt f = 0; f < nFields; f++) PetscCall(PetscFEDestroy(&fes[f]));
  PetscCall(SetTypesFromOptions(*dm, name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMGetFieldName_Internal(DM dm, PetscInt field, const char *name[])
{
  PetscObject fe;

  PetscFunctionBegin;
  PetscCall(DMGetField(dm, field, NULL, &fe));
  PetscCall(PetscObjectGetName(fe, name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomDMFindField - Finds a field of a space by its name

  Logically Collective

  Input Parameters:
+ dm   - the space
- name - the name

  Output Parameters:
+ field          - its number
- firstComponent - that of its first component among those of all fields; may be `NULL`

  Level: beginner

.seealso: `FathomDMCreateMixed()`
@*/
PetscErrorCode FathomDMFindField(DM dm, const char name[], PetscInt *field, PetscInt *firstComponent)
{
  char     known[FATHOM_MESSAGE_LENGTH / 2] = "";
  PetscInt nFields, first = 0, n;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(dm, DM_CLASSID, 1);
  PetscCall(DMGetNumFields(dm, &nFields));
  for (*field = 0; *field < nFields; ++*field, first += n) {
    const char *own;
    PetscObject fe;

    PetscCall(DMGetField(dm, *field, NULL, &fe));
    PetscCall(PetscObjectGetName(fe, &own));
    if (firstComponent) *firstComponent = first;
    if (!strcmp(own, name)) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(PetscFEGetNumComponents((PetscFE)fe, &n));
    PetscCall(PetscSNPrintf(known + strlen(known), sizeof(known) - strlen(known), "%s%s", *field ? ", " : "", own));
  }
  SETERRQ(PetscObjectComm((PetscObject)dm), PETSC_ERR_USER_INPUT, "There is no field \"%s\" among %s", name, known);
}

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
  char prefix[256];

  PetscFunctionBegin;
  PetscValidHeaderSpecific(mesh, DM_CLASSID, 1);
  PetscAssertPointer(name, 2);
  PetscCall(PetscSNPrintf(prefix, sizeof(prefix), "%s_", name));
  PetscOptionsBegin(PetscObjectComm((PetscObject)mesh), prefix, "Lagrange space", "DM");
  PetscCall(PetscOptionsRangeInt("-petscspace_degree", "Degree of the elements", "FathomDMCreateLagrange", degree,
                                 &degree, NULL, 1, FATHOM_MAX_KERNEL_DEGREE));
  PetscOptionsEnd();
  PetscCall(FathomDMCreateMixed(mesh, name, 1, &(FathomFieldLayout){name, nComponents, degree, PETSC_FALSE}, dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Zero(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, PETSC_UNUSED const PetscReal x[],
                           PetscInt nComponents, PetscScalar u[], PETSC_UNUSED void *ctx)
{
  for (PetscInt c = 0; c < nComponents; c++) u[c] = 0;
  return PETSC_SUCCESS;
}

/*@C
  FathomDMAddDirichlet - Fixes the first field of a `DMPLEX` on labelled faces, and refuses a label value that no face has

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
  return FathomDMAddFieldDirichlet(dm, 0, name, nIds, ids, nComponents, components, value, ctx);
}

/*@C
  FathomDMAddFieldDirichlet - Is `FathomDMAddDirichlet()` for any field of a space that has several

  Collective

  Input Parameters:
+ dm          - the space, before its first vector is made
. field       - the number of the field, which must be continuous
. name        - the name of the label, such as "Face Sets"
. nIds        - the number of its values
. ids         - the values
. nComponents - the number of components to fix, or 0 for all
. components  - those components, counted within the field
. value       - gives all components of the field at a point, or `NULL` for zero
- ctx         - its context

  Level: beginner

.seealso: `FathomDMCreateMixed()`, `FathomDMFindField()`, `FathomDMSetSlip()`
@*/
PetscErrorCode FathomDMAddFieldDirichlet(DM dm, PetscInt field, const char name[], PetscInt nIds, const PetscInt ids[],
                                         PetscInt nComponents, const PetscInt components[], PetscSimplePointFn *value,
                                         void *ctx)
{
  const FathomRestraint *restraint;
  const char            *unsupported, *broken;
  DMLabel                label;
  PetscFE                fe;
  PetscInt               n;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(dm, DM_CLASSID, 1);
  PetscAssertPointer(name, 3);
  const MPI_Comm comm = PetscObjectComm((PetscObject)dm);

  PetscCall(DMGetRestraint_Internal(dm, &restraint));
  PetscCheck(!restraint, comm, PETSC_ERR_ARG_WRONGSTATE, "Dirichlet conditions must come before FathomDMSetSlip()");
  PetscCall(PlexGetLabel(dm, name, nIds, ids, &label));
  PetscCall(DMGetField(dm, field, NULL, (PetscObject *)&fe));
  PetscCall(ElementIsSupported(fe, PETSC_FALSE, &unsupported));
  PetscCall(ElementIsSupported(fe, PETSC_TRUE, &broken));
  PetscCheck(unsupported || !broken, comm, PETSC_ERR_ARG_INCOMP,
             "A discontinuous field has no dofs on the boundary to fix. Give its values there by a density, such as "
             "dg_dirichlet");
  PetscCall(PetscFEGetNumComponents(fe, &n));
  for (PetscInt i = 0; i < nComponents; i++)
    PetscCheck(components[i] >= 0 && components[i] < n, comm, PETSC_ERR_ARG_OUTOFRANGE,
               "The field has no component %" PetscInt_FMT, components[i]);
  PetscCall(SeamCheckDirichlet(dm, label, nIds, ids, n, value, ctx));
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "dirichlet", label, nIds, ids, field, nComponents, components,
                          (PetscVoidFn *)(value ? value : Zero), NULL, ctx, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMCreateSpace_Internal(DM mesh, PetscInt nComponents, PetscInt degree, PetscBool continuous, DM *dm)
{
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(CreateElement(mesh, &(FathomFieldLayout){NULL, nComponents, degree, (PetscBool)!continuous}, &fe));
  PetscCall(DMCreateOnMesh_Internal(mesh, 1, &fe, dm));
  PetscCall(PetscFEDestroy(&fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMCreateOpen_Internal(DM dm, DM *open)
{
  PetscFE     fes[FATHOM_MAX_FIELDS];
  FathomSpace space;

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(dm, &space));
  for (PetscInt f = 0; f < space->nFields; f++) PetscCall(DMGetField(dm, f, NULL, (PetscObject *)&fes[f]));
  PetscCall(DMCreateOnMesh_Internal(dm, space->nFields, fes, open));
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

static PetscErrorCode LocateField(FathomSpace space, const FathomCellShapes *shapes, PetscInt first,
                                  FathomDofPlace places[])
{
  const PetscInt nNodes = space->element.nNodes, width = shapes->element.nNodes;
  PetscReal     *values;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(nNodes * width, &values));
  for (PetscInt node = 0; node < nNodes; node++)
    ElementTabulate(&shapes->element, &space->element.nodes[node * space->element.dim], &values[node * width], NULL);
  /* The neighbours come first, so that the owned cells have the last word on a periodic mesh. */
  for (PetscInt at = -space->nNeighbours; at < space->nCells; at++) {
    const PetscInt cell = at < 0 ? space->nCells - 1 - at : CellAtPlace(space->nCells, at);
    const int     *dofs = SpaceDofsAt(space, at < 0 ? SpacePlace(space, cell) : at);

    if (at >= 0 && first >= space->nOwned && space->kinds[at / FATHOM_BATCH] == FATHOM_BATCH_OWNED) continue;
    for (PetscInt k = 0; k < space->element.nComponents * nNodes; k++) {
      const PetscInt dof = dofs[(size_t)k * FATHOM_BATCH] - first;

      if (dof < 0) continue;
      CellShapesMap(shapes, cell, &values[k % nNodes * width], NULL, places[dof].x, NULL);
      places[dof].component = space->firstComponent + k / nNodes;
    }
  }
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMLocateDofs_Internal(DM dm, PetscInt first, FathomDofPlace *places[])
{
  FathomSpace      space;
  FathomCellShapes shapes;

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(dm, &space));
  PetscCall(CellShapesSetUp(dm, &shapes));
  PetscCall(PetscCalloc1(space->nOwned + space->nGhosts + space->nConstrained - first + 1, places));
  for (PetscInt f = 0; f < space->nFields; f++) PetscCall(LocateField(space->fields[f], &shapes, first, *places));
  PetscCall(CellShapesReset(&shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomDMFillVec - Sets a field to the values of a function at its nodes

  Collective

  Input Parameters:
+ dm       - a `DMPLEX` with one Lagrange field
. function - gives all components at a point; its time is 0
- ctx      - its context

  Output Parameter:
. v - a global vector of `dm`

  Level: beginner

  Note:
  It calls the function once for each unknown, where `DMProjectFunction()` does so again for each cell around it.

.seealso: `FathomFieldFill()`, `FathomDMCreateLagrange()`
@*/
PetscErrorCode FathomDMFillVec(DM dm, PetscSimplePointFn *function, void *ctx, Vec v)
{
  FathomDofPlace *places;
  FathomSpace     space;
  PetscScalar    *array, *values;
  PetscInt        n;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(dm, DM_CLASSID, 1);
  PetscValidFunction(function, 2);
  PetscValidHeaderSpecific(v, VEC_CLASSID, 4);
  PetscCall(SpaceGet(dm, &space));
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(CheckAllRanks(space->comm, PETSC_ERR_ARG_SIZ,
                          n == space->nOwned ? NULL : "The vector is not a global vector of the DM"));
  PetscCall(DMLocateDofs_Internal(dm, 0, &places));
  PetscCall(PetscMalloc1(space->nAllComponents, &values));
  PetscCall(VecGetArrayWrite(v, &array));
  for (PetscInt i = 0; i < n; i++) {
    PetscCall(function(space->element.dim, 0, places[i].x, space->nAllComponents, values, ctx));
    array[i] = values[places[i].component];
  }
  PetscCall(VecRestoreArrayWrite(v, &array));
  PetscCall(PetscFree(values));
  PetscCall(PetscFree(places));
  PetscFunctionReturn(PETSC_SUCCESS);
}
