/* The public functions of PCAMGSINGLE. */
#include <fathom/amgsingle.h>
#include <petsc/private/pcimpl.h>
#include "pc/amgsingle/boomeramg.h"

static PetscErrorCode Set_Private(PC pc, const char name[], AMGValue value)
{
  PetscFunctionBegin;
  PetscAssertPointer(name, 2);
  PetscTryMethod(pc, "PCAMGSingleSet_C", (PC, const char[], const AMGValue *), (pc, name, &value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Get_Private(PC pc, const char name[], AMGValue *value)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  PetscAssertPointer(name, 2);
  PetscUseMethod(pc, "PCAMGSingleGet_C", (PC, const char[], AMGValue *), (pc, name, value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCAMGSingleSetInt - Sets an integer parameter or a flag of `PCAMGSINGLE`

  Logically Collective

  Input Parameters:
+ pc    - the preconditioner
. name  - what follows `-pc_amgsingle_` in the parameter's option, such as "P_max"
- value - the value; 0 or 1 for a flag

  Level: intermediate

.seealso: `PCAMGSINGLE`, `PCAMGSingleGetInt()`
@*/
PetscErrorCode PCAMGSingleSetInt(PC pc, const char name[], PetscInt value)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  PetscValidLogicalCollectiveInt(pc, value, 3);
  PetscCall(Set_Private(pc, name, (AMGValue){AMG_INT, value, NULL}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCAMGSingleGetInt - Gets an integer parameter or a flag of `PCAMGSINGLE`

  Not Collective

  Input Parameters:
+ pc   - the preconditioner
- name - as for `PCAMGSingleSetInt()`

  Output Parameter:
. value - the value

  Level: intermediate

.seealso: `PCAMGSINGLE`, `PCAMGSingleSetInt()`
@*/
PetscErrorCode PCAMGSingleGetInt(PC pc, const char name[], PetscInt *value)
{
  AMGValue found = {.kind = AMG_INT};

  PetscFunctionBegin;
  PetscAssertPointer(value, 3);
  PetscCall(Get_Private(pc, name, &found));
  *value = (PetscInt)found.number;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCAMGSingleSetReal - Sets a real parameter of `PCAMGSINGLE`

  Logically Collective

  Input Parameters:
+ pc    - the preconditioner
. name  - what follows `-pc_amgsingle_` in the parameter's option, such as "strong_threshold"
- value - the value

  Level: intermediate

.seealso: `PCAMGSINGLE`, `PCAMGSingleGetReal()`
@*/
PetscErrorCode PCAMGSingleSetReal(PC pc, const char name[], PetscReal value)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  PetscValidLogicalCollectiveReal(pc, value, 3);
  PetscCall(Set_Private(pc, name, (AMGValue){AMG_REAL, value, NULL}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCAMGSingleGetReal - Gets a real parameter of `PCAMGSINGLE`

  Not Collective

  Input Parameters:
+ pc   - the preconditioner
- name - as for `PCAMGSingleSetReal()`

  Output Parameter:
. value - the value

  Level: intermediate

.seealso: `PCAMGSINGLE`, `PCAMGSingleSetReal()`
@*/
PetscErrorCode PCAMGSingleGetReal(PC pc, const char name[], PetscReal *value)
{
  AMGValue found = {.kind = AMG_REAL};

  PetscFunctionBegin;
  PetscAssertPointer(value, 3);
  PetscCall(Get_Private(pc, name, &found));
  *value = found.number;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCAMGSingleSetChoice - Sets a parameter with named values of `PCAMGSINGLE`

  Logically Collective

  Input Parameters:
+ pc    - the preconditioner
. name  - what follows `-pc_amgsingle_` in the parameter's option, such as "coarsen_type"
- value - the value, such as "PMIS"

  Level: intermediate

.seealso: `PCAMGSINGLE`, `PCAMGSingleGetChoice()`
@*/
PetscErrorCode PCAMGSingleSetChoice(PC pc, const char name[], const char value[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  PetscAssertPointer(value, 3);
  PetscCall(Set_Private(pc, name, (AMGValue){AMG_CHOICE, 0, value}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCAMGSingleGetChoice - Gets a parameter with named values of `PCAMGSINGLE`

  Not Collective

  Input Parameters:
+ pc   - the preconditioner
- name - as for `PCAMGSingleSetChoice()`

  Output Parameter:
. value - the value

  Level: intermediate

.seealso: `PCAMGSINGLE`, `PCAMGSingleSetChoice()`
@*/
PetscErrorCode PCAMGSingleGetChoice(PC pc, const char name[], const char *value[])
{
  AMGValue found = {.kind = AMG_CHOICE};

  PetscFunctionBegin;
  PetscAssertPointer(value, 3);
  PetscCall(Get_Private(pc, name, &found));
  *value = found.choice;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCAMGSingleGetHierarchy - Gets the size of the hierarchy that the last set-up built

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameters:
+ levels             - the number of levels, 0 before the set-up; a gathered level and those below it count as one
. gridComplexity     - the rows of all levels over those of the finest
- operatorComplexity - the entries of all levels over those of the finest

  Level: intermediate

  Note:
  Any output may be `NULL`.

.seealso: `PCAMGSINGLE`
@*/
PetscErrorCode PCAMGSingleGetHierarchy(PC pc, PetscInt *levels, PetscReal *gridComplexity,
                                       PetscReal *operatorComplexity)
{
  BoomerAMGInfo info = {0};

  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  PetscUseMethod(pc, "PCAMGSingleGetHierarchy_C", (PC, BoomerAMGInfo *), (pc, &info));
  if (levels) *levels = info.levels;
  if (gridComplexity) *gridComplexity = info.gridComplexity;
  if (operatorComplexity) *operatorComplexity = info.operatorComplexity;
  PetscFunctionReturn(PETSC_SUCCESS);
}
