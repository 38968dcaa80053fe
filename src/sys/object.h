/* What Fathom's own PetscObject classes share. */
#pragma once

#include <petscviewer.h>
#include "src/sys/sys.h"

/* In src/register.c. Gives a class its id, once for each PetscInitialize(), and registers Fathom's types. */
FATHOM_INTERN PetscErrorCode ClassRegister(const char name[], PetscClassId *id);

/* Starts a View(): replaces a NULL viewer by stdout and, if it is ASCII, prints the object's heading. */
FATHOM_INTERN PetscErrorCode ViewBegin(PetscObject object, PetscViewer *viewer, PetscBool *ascii);

/* Starts a Destroy(), with the address of the object: true if there is none, or if others still hold it. */
static inline PetscBool Dereference(void *address)
{
  PetscObject *object = (PetscObject *)address;

  if (*object && --(*object)->refct == 0) return PETSC_FALSE;
  *object = NULL;
  return PETSC_TRUE;
}
