/* Reads a PetscSection in loops over all points, of which a call into PETSc for each would be most of the time. */
#pragma once

#include <petsc/private/sectionimpl.h>

/* The size of a point, and its offset. */
static inline PetscInt SectionLookup(PetscSection section, PetscInt point, PetscInt *offset)
{
  const PetscBool inside = (PetscBool)(section && point >= section->pStart && point < section->pEnd);

  *offset = inside ? section->atlasOff[point - section->pStart] : 0;
  return inside ? section->atlasDof[point - section->pStart] : 0;
}

/* Whether the points from start to end - 1 all have one size. */
static inline PetscBool SectionIsEven(PetscSection section, PetscInt start, PetscInt end)
{
  PetscInt       offset, differences = 0;
  const PetscInt size = SectionLookup(section, start, &offset);

  if (size && end > section->pEnd) return PETSC_FALSE;
  start = PetscMax(start, section->pStart) - section->pStart;
  end   = PetscMin(end, section->pEnd) - section->pStart;
  for (PetscInt k = start; k < end; k++) differences |= section->atlasDof[k] ^ size;
  return (PetscBool)!differences;
}
