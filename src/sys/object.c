/* What Fathom's own PetscObject classes share. */
#include "src/sys/object.h"

PetscErrorCode ViewBegin(PetscObject object, PetscViewer *viewer, PetscBool *ascii)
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
