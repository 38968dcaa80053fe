/*
  DMs of lower degree or on a coarser mesh. Their constraints are read from the fine section, not from labels and boundary
  conditions: a coarse mesh may lack the labels, and a section that the user has built has neither.
*/
#include "src/fem/transfer.h"

PetscErrorCode FathomPlexGetDegree(DM dm, PetscInt *degree, const char *whyNot[])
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
    PetscCall(FathomSpaceIsSupported(alone ? alone : dm, whyNot));
    PetscCall(DMDestroy(&alone));
    if (*whyNot) break;
    PetscCall(FathomElementSetUp((PetscFE)fe, &element));
    *degree = PetscMax(*degree, element.degree);
    PetscCall(FathomElementReset(&element));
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

static PetscErrorCode SetDofs(const Origin *origin, PetscSection section, PetscInt *most)
{
  PetscInt nFields, dim, depth;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetNumFields(section, &nFields));
  PetscCall(DMGetDimension(origin->mesh, &dim));
  PetscCall(DMPlexGetDepth(origin->mesh, &depth));
  *most = 0;
  for (PetscInt f = 0; f < nFields; f++) {
    const PetscInt *nDofs;
    const char     *name;
    PetscObject     fe;
    PetscInt        nComponents;

    PetscCall(DMGetField(origin->mesh, f, NULL, &fe));
    PetscCall(PetscFEGetNumDof((PetscFE)fe, &nDofs));
    PetscCall(PetscFEGetNumComponents((PetscFE)fe, &nComponents));
    PetscCall(PetscSectionSetFieldComponents(section, f, nComponents));
    PetscCall(PetscObjectGetName(fe, &name));
    PetscCall(PetscSectionSetFieldName(section, f, name));
    for (PetscInt d = 0; d <= depth; d++) {
      const PetscInt n = nDofs[d == depth ? dim : d];
      PetscInt       start, end;

      PetscCall(DMPlexGetDepthStratum(origin->mesh, d, &start, &end));
      for (PetscInt p = start; p < end && n; p++) {
        PetscCall(PetscSectionSetFieldDof(section, p, f, n));
        PetscCall(PetscSectionAddDof(section, p, n));
      }
      *most += n;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSection(const Origin *origin, PetscInt nFields, PetscSection *result)
{
  PetscSection section;
  PetscInt     start, end, most, n, *indices;

  PetscFunctionBegin;
  PetscCall(PetscSectionCreate(PetscObjectComm((PetscObject)origin->mesh), &section));
  PetscCall(PetscSectionSetNumFields(section, nFields));
  PetscCall(DMPlexGetChart(origin->mesh, &start, &end));
  PetscCall(PetscSectionSetChart(section, start, end));
  PetscCall(SetDofs(origin, section, &most));
  PetscCall(PetscMalloc1(most, &indices));
  for (PetscInt p = start; p < end; p++) {
    for (PetscInt f = 0; f < nFields; f++) {
      PetscCall(GetConstraints(origin, section, p, f, &n, indices));
      if (!n) continue;
      PetscCall(PetscSectionSetFieldConstraintDof(section, p, f, n));
      PetscCall(PetscSectionAddConstraintDof(section, p, n));
    }
  }
  PetscCall(PetscSectionSetUp(section));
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
  *result = section;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomPlexCreateSubspace(DM fine, const FathomRefinement *refinement, PetscInt field, PetscInt degree,
                                        DM *coarse)
{
  Origin       origin = {.refinement = refinement, .first = PetscMax(field, 0)};
  DM           mesh   = fine, below;
  PetscSection section;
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
  PetscCall(CreateSection(&origin, nFields, &section));
  PetscCall(DMSetLocalSection(*coarse, section));
  PetscCall(PetscSectionDestroy(&section));
  PetscFunctionReturn(PETSC_SUCCESS);
}
