/* What Fathom's own PetscObject classes share. */
#include "src/sys/object.h"

static PetscClassId *classes[16];
static size_t        nClasses;

static PetscErrorCode FathomForgetClasses_Private(void)
{
  PetscFunctionBegin;
  while (nClasses) *classes[--nClasses] = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomClassRegister(const char name[], PetscClassId *id)
{
  PetscFunctionBegin;
  if (*id) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(nClasses < PETSC_STATIC_ARRAY_LENGTH(classes), PETSC_COMM_SELF, PETSC_ERR_PLIB, "Too many classes");
  PetscCall(FathomRegisterAll());
  PetscCall(PetscClassIdRegister(name, id));
  if (!nClasses) PetscCall(PetscRegisterFinalize(FathomForgetClasses_Private));
  classes[nClasses++] = id;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomViewBegin(PetscObject object, PetscViewer *viewer, PetscBool *ascii)
{
  PetscFunctionBegin;
  if (!*viewer) PetscCall(PetscViewerASCIIGetStdout(object->comm, viewer));
  PetscValidHeaderSpecific(*viewer, PETSC_VIEWER_CLASSID, 2);
  PetscCall(PetscObjectTypeCompare((PetscObject)*viewer, PETSCVIEWERASCII, ascii));
  if (*ascii)
    PetscCall(PetscViewerASCIIPrintf(*viewer, "%s Object:%s%s%s\n", object->class_name, object->prefix ? " (" : "",
                                     object->prefix ? object->prefix : "", object->prefix ? ")" : ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}
