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
