/*
  DMs of lower degree or on a coarser mesh. Their constraints are read from the fine section, not from labels and boundary
  conditions: a coarse mesh may lack the labels, and a section that the user has built has neither.
*/
#include "src/fem/ordering.h"
#include "src/fem/transfer.h"

PetscErrorCode PlexGetDegree(DM dm, PetscInt *degree, const char *whyNot[])
{
  PetscInt nFields;

  PetscFunctionBegin;
  *degree = 0;
  *whyNot = "the DM has no fields";
  PetscCall(DMGetNumFields(dm, &nFields));
  for (PetscInt f = 0; f < nFields; f++) {
    FathomElement element;
    PetscObject   fe;
    DMLabel       support;
    DM            alone = NULL;

    PetscCall(DMGetField(dm, f, &support, &fe));
    if (nFields > 1) {
      PetscCall(DMClone(dm, &alone));
      PetscCall(DMSetField(alone, 0, support, fe));
    }
    PetscCall(SpaceIsSupported(alone ? alone : dm, whyNot));
    PetscCall(DMDestroy(&alone));
    if (*whyNot) break;
    PetscCall(ElementSetUp((PetscFE)fe, &element));
    *degree = PetscMax(*degree, element.degree);
    PetscCall(ElementReset(&element));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Field f of a new section stems from field first + f of the fine one. */
typedef struct {
  PetscSection            fine;
  const FathomRefinement *refinement;
  DM                      mesh;
  PetscInt                first;
} Origin;

/* Lists the constrained dofs of a field at a coarse point: the components that are so at the fine point in its place. */
static PetscErrorCode GetConstraints(const Origin *origin, PetscSection section, PetscInt point, PetscInt f,
                                     PetscInt *n, PetscInt indices[])
{
  const PetscInt *fixed;
  PetscInt        nDofs, nComponents, nFixed;

  PetscFunctionBegin;
  *n = 0;
  PetscCall(PetscSectionGetFieldDof(section, point, f, &nDofs));
  if (!nDofs) PetscFunctionReturn(PETSC_SUCCESS);
  if (origin->refinement) {
    DMPolytopeType shape;

    PetscCall(DMPlexGetCellType(origin->mesh, point, &shape));
    PetscCall(DMPlexTransformGetTargetPoint(origin->refinement->transform, shape, shape, point, 0, &point));
  }
  PetscCall(PetscSectionGetFieldConstraintDof(origin->fine, point, origin->first + f, &nFixed));
  if (!nFixed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSectionGetFieldConstraintIndices(origin->fine, point, origin->first + f, &fixed));
  PetscCall(PetscSectionGetFieldComponents(section, f, &nComponents));
  for (PetscInt i = 0; i < nDofs; i++) {
    PetscInt k = 0;

    while (k < nFixed && fixed[k] % nComponents != i % nComponents) k++;
    if (k < nFixed) indices[(*n)++] = i;
  }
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

static PetscErrorCode Constrain(const Origin *origin, PetscSection section)
{
  PetscInt nFields, start, end, most, n, *indices;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetNumFields(section, &nFields));
  PetscCall(PetscSectionGetChart(section, &start, &end));
  PetscCall(PetscSectionGetMaxDof(section, &most));
  PetscCall(PetscMalloc1(most, &indices));
  for (PetscInt p = start; p < end; p++) {
    for (PetscInt f = 0; f < nFields; f++) {
      PetscCall(GetConstraints(origin, section, p, f, &n, indices));
      if (!n) continue;
      PetscCall(PetscSectionSetFieldConstraintDof(section, p, f, n));
      PetscCall(PetscSectionAddConstraintDof(section, p, n));
    }
  }
  PetscCall(PetscSectionSetUpBC(section));
  for (PetscInt f = 0; f < nFields; f++) {
    PetscSection field;

    PetscCall(PetscSectionGetField(section, f, &field));
    PetscCall(PetscSectionSetUpBC(field));
  }
  for (PetscInt p = start; p < end; p++) {
    PetscInt total;

    PetscCall(PetscSectionGetConstraintDof(section, p, &total));
    if (!total) continue;
    for (PetscInt f = 0, offset = 0, *next = indices; f < nFields; f++) {
      PetscCall(GetConstraints(origin, section, p, f, &n, next));
      if (n) PetscCall(PetscSectionSetFieldConstraintIndices(section, p, f, next));
      while (n--) *next++ += offset;
      PetscCall(PetscSectionGetFieldDof(section, p, f, &n));
      offset += n;
    }
    PetscCall(PetscSectionSetConstraintIndices(section, p, indices));
  }
  PetscCall(PetscFree(indices));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexCreateSubspace(DM fine, const FathomRefinement *refinement, PetscInt field, PetscInt degree,
                                  DM *coarse)
{
  Origin       origin = {.refinement = refinement, .first = PetscMax(field, 0)};
  DM           mesh   = fine, below;
  PetscSection section;
  IS           permutation;
  PetscInt     nFields = 1;
  VecType      type;

  PetscFunctionBegin;
  if (refinement) PetscCall(DMPlexTransformGetDM(refinement->transform, &mesh));
  PetscCall(DMClone(mesh, coarse));
  PetscCall(DMGetCoarseDM(mesh, &below));
  PetscCall(DMSetCoarseDM(*coarse, below));
  PetscCall(DMGetVecType(fine, &type));
  PetscCall(DMSetVecType(*coarse, type));
  if (field < 0) PetscCall(DMGetNumFields(fine, &nFields));
  for (PetscInt f = 0; f < nFields; f++) {
    PetscObject fe;
    PetscFE     lower;

    PetscCall(DMGetField(fine, origin.first + f, NULL, &fe));
    PetscCall(PetscFELimitDegree((PetscFE)fe, 1, degree, &lower));
    PetscCall(DMSetField(*coarse, f, NULL, (PetscObject)lower));
    PetscCall(PetscFEDestroy(&lower));
  }
  origin.mesh = *coarse;
  PetscCall(DMGetLocalSection(fine, &origin.fine));
  PetscCall(PetscSectionGetPermutation(origin.fine, &permutation));
  if (permutation && refinement) PetscCall(PlexCreateOrdering(*coarse, &permutation));
  else PetscCall(PetscObjectReference((PetscObject)permutation));
  PetscCall(CreateFreeSection(*coarse, permutation, &section));
  PetscCall(ISDestroy(&permutation));
  PetscCall(Constrain(&origin, section));
  PetscCall(DMSetLocalSection(*coarse, section));
  PetscCall(PetscSectionDestroy(&section));
  PetscFunctionReturn(PETSC_SUCCESS);
}
