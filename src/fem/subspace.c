/*
  DMs of lower degree or on a coarser mesh. Their constraints are read from the fine section, not from labels and boundary
  conditions: a coarse mesh may lack the labels, and a section that the user has built has neither.
*/
#include "src/fem/ordering.h"
#include "src/fem/transfer.h"
#include "src/fem/constraints.h"
#include "src/fem/slip.h"

PetscErrorCode PlexGetDegree(DM dm, PetscInt *degree, PetscBool *continuous, const char *whyNot[])
{
  PetscInt nFields;

  PetscFunctionBegin;
  *degree     = 0;
  *continuous = PETSC_TRUE;
  *whyNot     = "the DM has no fields";
  PetscCall(DMGetNumFields(dm, &nFields));
  if (nFields) PetscCall(SpaceIsSupportedMixed(dm, whyNot));
  for (PetscInt f = 0; f < nFields && !*whyNot; f++) {
    FathomElement element;
    PetscObject   fe;

    PetscCall(DMGetField(dm, f, NULL, &fe));
    PetscCall(ElementSetUp((PetscFE)fe, &element));
    *degree = PetscMax(*degree, element.degree);
    *continuous &= element.continuous;
    if (!element.degree) *whyNot = "a field has one value for each cell";
    PetscCall(ElementReset(&element));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Field f of a new section stems from fields[f] of the fine one. */
typedef struct {
  PetscSection            fine;
  const FathomRefinement *refinement;
  DM                      mesh;
  PetscInt                fields[FATHOM_MAX_FIELDS];
} Origin;

/* The fine point in the place of a coarse one. */
static PetscErrorCode GetFinePoint(const Origin *origin, PetscInt *point)
{
  DMPolytopeType shape;

  PetscFunctionBeginHot;
  if (!origin->refinement) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexGetCellType(origin->mesh, *point, &shape));
  PetscCall(DMPlexTransformGetTargetPoint(origin->refinement->transform, shape, shape, *point, 0, point));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetFixed(PetscInt point, PetscInt f, void *ctx, uint64_t *components)
{
  const Origin *origin = ctx;

  PetscFunctionBeginHot;
  PetscCall(GetFinePoint(origin, &point));
  PetscCall(SectionGetFixed(point, origin->fields[f], origin->fine, components));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A node takes the tie of the same node of the fine point, or of its first if their numbers differ. */
static PetscErrorCode InheritTies(const Origin *origin, PetscSection section)
{
  const FathomSlip *fine;
  FathomTie        *ties;
  PetscInt          nFields, f = 0, n = 0, start, end, dim;

  PetscFunctionBegin;
  PetscCall(SectionGetSlip(origin->fine, &fine));
  PetscCall(PetscSectionGetNumFields(section, &nFields));
  while (fine && f < nFields && origin->fields[f] != fine->field) f++;
  if (!fine || f == nFields) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSectionGetFieldComponents(section, f, &dim));
  PetscCall(PetscSectionGetChart(section, &start, &end));
  PetscCall(PetscMalloc1(fine->n, &ties));
  for (PetscInt p = start; p < end; p++) {
    PetscInt q = p, nDofs, offset, nFineDofs, fineOffset;

    PetscCall(PetscSectionGetFieldConstraintDof(section, p, f, &nDofs));
    if (!nDofs) continue;
    PetscCall(GetFinePoint(origin, &q));
    PetscCall(PetscSectionGetFieldDof(section, p, f, &nDofs));
    PetscCall(PetscSectionGetFieldOffset(section, p, f, &offset));
    PetscCall(PetscSectionGetFieldDof(origin->fine, q, fine->field, &nFineDofs));
    PetscCall(PetscSectionGetFieldOffset(origin->fine, q, fine->field, &fineOffset));
    for (PetscInt i = 0; i < nDofs; i += dim) {
      const FathomTie *tie = SlipFind(fine, fineOffset + (nDofs == nFineDofs ? i : 0));

      if (!tie || n == fine->n) continue;
      ties[n] = *tie;
      for (PetscInt c = 0; c < dim; c++) ties[n].entries[c] = (int)(offset + i + c);
      n++;
    }
  }
  PetscCall(SectionSetSlip(section, f, n, ties));
  PetscCall(PetscFree(ties));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Below its own degree a discontinuous field becomes continuous: the smoother deals with its jumps. */
static PetscErrorCode CreateElement(PetscFE fe, PetscInt degree, PetscFE *lower)
{
  FathomElement element;

  PetscFunctionBegin;
  PetscCall(ElementSetUp(fe, &element));
  if (degree == PETSC_DETERMINE) PetscCall(PetscObjectReference((PetscObject)(*lower = fe)));
  else if (element.continuous) PetscCall(PetscFELimitDegree(fe, 1, degree, lower));
  else
    PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, element.dim, element.nComponents, element.shape,
                                          PetscMin(degree, element.degree), PETSC_DETERMINE, lower));
  PetscCall(ElementReset(&element));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The section of linear fields ends at the last vertex, which leaves out the edges and faces, and so most of its memory.
  It starts at 0, because PetscSectionSetConstraintIndices() misreads any other chart.
*/
static PetscErrorCode CreateVertexSection(DM dm, PetscInt nFields, const PetscInt nComponents[], IS permutation,
                                          PetscSection *section)
{
  PetscInt start, end;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepthStratum(dm, 0, &start, &end));
  PetscCall(PetscSectionCreate(PetscObjectComm((PetscObject)dm), section));
  PetscCall(PetscSectionSetNumFields(*section, nFields));
  PetscCall(PetscSectionSetChart(*section, 0, end));
  for (PetscInt f = 0; f < nFields; f++) {
    PetscCall(PetscSectionSetFieldComponents(*section, f, nComponents[f]));
    for (PetscInt p = start; p < end; p++) {
      PetscCall(PetscSectionSetFieldDof(*section, p, f, nComponents[f]));
      PetscCall(PetscSectionAddDof(*section, p, nComponents[f]));
    }
  }
  if (permutation) {
    const PetscInt *points;
    PetscInt        size, n = 0, *kept;

    PetscCall(ISGetLocalSize(permutation, &size));
    PetscCall(ISGetIndices(permutation, &points));
    PetscCall(PetscMalloc1(end, &kept));
    for (PetscInt i = 0; i < size; i++) {
      if (points[i] < end) kept[n++] = points[i];
    }
    PetscCall(ISRestoreIndices(permutation, &points));
    PetscCall(ISCreateGeneral(PETSC_COMM_SELF, n, kept, PETSC_OWN_POINTER, &permutation));
    PetscCall(PetscSectionSetPermutation(*section, permutation));
    PetscCall(ISDestroy(&permutation));
  }
  PetscCall(PetscSectionSetUp(*section));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A section for the fields of the DM, with their symmetries and without constraints. */
static PetscErrorCode CreateFreeSection(DM dm, IS permutation, PetscSection *section)
{
  PetscInt nFields, dim, nElsewhere = 0, *nComponents, *nDofs;

  PetscFunctionBegin;
  PetscCall(DMGetNumFields(dm, &nFields));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(PetscMalloc2(nFields, &nComponents, nFields * (dim + 1), &nDofs));
  for (PetscInt f = 0; f < nFields; f++) {
    const PetscInt *counts;
    PetscObject     fe;

    PetscCall(DMGetField(dm, f, NULL, &fe));
    PetscCall(PetscFEGetNumComponents((PetscFE)fe, &nComponents[f]));
    PetscCall(PetscFEGetNumDof((PetscFE)fe, &counts));
    PetscCall(PetscArraycpy(&nDofs[f * (dim + 1)], counts, dim + 1));
    for (PetscInt d = 1; d <= dim; d++) nElsewhere += counts[d];
  }
  if (!nElsewhere) PetscCall(CreateVertexSection(dm, nFields, nComponents, permutation, section));
  else PetscCall(DMPlexCreateSection(dm, NULL, nComponents, nDofs, 0, NULL, NULL, NULL, permutation, section));
  PetscCall(PetscFree2(nComponents, nDofs));
  for (PetscInt f = 0; f < nFields; f++) {
    const char *name;
    PetscObject fe;

    /* DMSetLocalSection() names the elements after the section's fields, and the user's DM may share them. */
    PetscCall(DMGetField(dm, f, NULL, &fe));
    PetscCall(PetscObjectGetName(fe, &name));
    PetscCall(PetscSectionSetFieldName(*section, f, name));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexCreateSubspace(DM fine, const FathomRefinement *refinement, unsigned fields, PetscInt degree,
                                  DM *coarse)
{
  Origin       origin = {.refinement = refinement};
  DM           mesh   = fine, below;
  PetscSection section;
  IS           permutation;
  PetscInt     nFields;
  VecType      type;

  PetscFunctionBegin;
  if (refinement) PetscCall(DMPlexTransformGetDM(refinement->transform, &mesh));
  PetscCall(DMClone(mesh, coarse));
  PetscCall(DMGetCoarseDM(mesh, &below));
  PetscCall(DMSetCoarseDM(*coarse, below));
  PetscCall(DMGetVecType(fine, &type));
  PetscCall(DMSetVecType(*coarse, type));
  PetscCall(DMGetNumFields(fine, &nFields));
  for (PetscInt f = 0, n = 0; f < nFields; f++) {
    PetscObject fe;
    PetscFE     lower;

    if (!(fields >> f & 1)) continue;
    origin.fields[n] = f;
    PetscCall(DMGetField(fine, f, NULL, &fe));
    PetscCall(CreateElement((PetscFE)fe, degree, &lower));
    PetscCall(DMSetField(*coarse, n++, NULL, (PetscObject)lower));
    PetscCall(PetscFEDestroy(&lower));
  }
  origin.mesh = *coarse;
  PetscCall(DMGetLocalSection(fine, &origin.fine));
  PetscCall(PetscSectionGetPermutation(origin.fine, &permutation));
  if (permutation && refinement) PetscCall(PlexCreateOrdering(*coarse, &permutation));
  else PetscCall(PetscObjectReference((PetscObject)permutation));
  PetscCall(CreateFreeSection(*coarse, permutation, &section));
  PetscCall(ISDestroy(&permutation));
  PetscCall(SectionConstrain(section, GetFixed, &origin));
  PetscCall(InheritTies(&origin, section));
  PetscCall(DMSetLocalSection(*coarse, section));
  PetscCall(PetscSectionDestroy(&section));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexGetFields(DM dm, unsigned fields, DM *part)
{
  FathomSpace space;
  char        key[32];

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(dm, &space));
  *part = dm;
  if (fields + 1 == 1U << space->nFields) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSNPrintf(key, sizeof(key), "FathomFields%u", fields));
  PetscCall(PetscObjectQuery((PetscObject)space->handle, key, (PetscObject *)part));
  if (*part) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexCreateSubspace(dm, NULL, fields, PETSC_DETERMINE, part));
  PetscCall(PetscObjectCompose((PetscObject)space->handle, key, (PetscObject)*part));
  PetscCall(PetscObjectDereference((PetscObject)*part));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexCreateFieldsIS(DM dm, unsigned fields, IS *is)
{
  PetscInt n = 0, list[FATHOM_MAX_FIELDS];

  PetscFunctionBegin;
  for (PetscInt f = 0; f < FATHOM_MAX_FIELDS; f++) {
    if (fields >> f & 1) list[n++] = f;
  }
  PetscCall(DMCreateSubDM(dm, n, list, is, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
