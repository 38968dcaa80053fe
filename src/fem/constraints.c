/* Writes constraints into a PetscSection, whose dofs at a point are those of each field, node by node. */
#include "src/fem/constraints.h"

PetscErrorCode SectionGetFixed(PetscInt point, PetscInt field, void *ctx, uint64_t *components)
{
  const PetscSection section = ctx;
  const PetscInt    *fixed;
  PetscInt           nFixed, nComponents;

  PetscFunctionBeginHot;
  *components = 0;
  PetscCall(PetscSectionGetFieldConstraintDof(section, point, field, &nFixed));
  if (!nFixed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSectionGetFieldConstraintIndices(section, point, field, &fixed));
  PetscCall(PetscSectionGetFieldComponents(section, field, &nComponents));
  PetscCheck(nComponents <= 64, PETSC_COMM_SELF, PETSC_ERR_SUP, "A field with constraints has at most 64 components");
  for (PetscInt k = 0; k < nFixed; k++) *components |= (uint64_t)1 << fixed[k] % nComponents;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lists the constrained dofs of a field at a point. */
static PetscErrorCode List(PetscSection section, FathomFixedFn *fixed, void *ctx, PetscInt point, PetscInt f,
                           PetscInt *n, PetscInt indices[])
{
  PetscInt nDofs, nComponents;
  uint64_t components = 0;

  PetscFunctionBeginHot;
  *n = 0;
  PetscCall(PetscSectionGetFieldDof(section, point, f, &nDofs));
  if (nDofs) PetscCall(fixed(point, f, ctx, &components));
  if (!components) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSectionGetFieldComponents(section, f, &nComponents));
  for (PetscInt i = 0; i < nDofs; i++) {
    if (components >> i % nComponents & 1) indices[(*n)++] = i;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SectionConstrain(PetscSection section, FathomFixedFn *fixed, void *ctx)
{
  PetscInt nFields, start, end, most, n, *indices;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetNumFields(section, &nFields));
  PetscCall(PetscSectionGetChart(section, &start, &end));
  PetscCall(PetscSectionGetMaxDof(section, &most));
  PetscCall(PetscMalloc1(most, &indices));
  for (PetscInt p = start; p < end; p++) {
    for (PetscInt f = 0; f < nFields; f++) {
      PetscCall(List(section, fixed, ctx, p, f, &n, indices));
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
      PetscCall(List(section, fixed, ctx, p, f, &n, next));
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

PetscErrorCode DMConstrain_Internal(DM dm, FathomFixedFn *fixed, void *ctx)
{
  PetscSection old, section;
  PetscInt     nFields, start, end, n;
  IS           permutation;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &old));
  PetscCall(PetscSectionGetNumFields(old, &nFields));
  PetscCall(PetscSectionGetChart(old, &start, &end));
  PetscCall(PetscSectionCreate(PetscObjectComm((PetscObject)old), &section));
  PetscCall(PetscSectionSetNumFields(section, nFields));
  PetscCall(PetscSectionSetChart(section, start, end));
  PetscCall(PetscSectionGetPermutation(old, &permutation));
  if (permutation) PetscCall(PetscSectionSetPermutation(section, permutation));
  for (PetscInt f = 0; f < nFields; f++) {
    PetscSectionSym symmetries;
    const char     *name;

    PetscCall(PetscSectionGetFieldName(old, f, &name));
    PetscCall(PetscSectionSetFieldName(section, f, name));
    PetscCall(PetscSectionGetFieldComponents(old, f, &n));
    PetscCall(PetscSectionSetFieldComponents(section, f, n));
    PetscCall(PetscSectionGetFieldSym(old, f, &symmetries));
    PetscCall(PetscSectionSetFieldSym(section, f, symmetries));
    for (PetscInt p = start; p < end; p++) {
      PetscCall(PetscSectionGetFieldDof(old, p, f, &n));
      PetscCall(PetscSectionSetFieldDof(section, p, f, n));
      PetscCall(PetscSectionAddDof(section, p, n));
    }
  }
  PetscCall(PetscSectionSetUp(section));
  PetscCall(SectionConstrain(section, fixed, ctx));
  PetscCall(DMSetLocalSection(dm, section));
  PetscCall(PetscSectionDestroy(&section));
  PetscFunctionReturn(PETSC_SUCCESS);
}
