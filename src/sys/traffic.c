/* Counts what passes between the host and the kernels. A host counts as a device would, so that tests can bound it. */
#include "src/sys/traffic.h"
#include "src/sys/memory.h"
#include "src/sys/protect.h"

static PetscLogEvent events[FATHOM_TRAFFIC_KINDS];

PetscErrorCode FathomTrafficRegister(void)
{
  static const char *const names[] = {"KernelLaunch", "KernelWait", "KernelCopy", "KernelMalloc"};

  PetscFunctionBegin;
  for (int kind = 0; kind < FATHOM_TRAFFIC_KINDS; kind++) {
    PetscCall(PetscLogEventRegister(names[kind], PETSC_OBJECT_CLASSID, &events[kind]));
    PetscCall(PetscLogEventSetCollective(events[kind], PETSC_FALSE));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomTrafficCount(FathomTraffic kind)
{
  PetscFunctionBegin;
  if (FathomUsesHost()) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventBegin(events[kind], 0, 0, 0, 0));
  PetscCall(PetscLogEventEnd(events[kind], 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomLaunchBegin(const char name[])
{
  PetscFunctionBegin;
  PetscCall(FathomTrafficCount(FATHOM_LAUNCH));
  if (!FathomUsesHost()) FathomProtectEnterKernel(name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomLaunchEnd(void)
{
  PetscFunctionBegin;
  if (!FathomUsesHost()) FathomProtectLeaveKernel();
  PetscFunctionReturn(PETSC_SUCCESS);
}
