/* Counts what passes between the host and the kernels. A host counts as a device would, so that tests can bound it. */
#include "src/sys/traffic.h"
#include "src/sys/memory.h"
#include "src/sys/protect.h"

static PetscLogEvent events[FATHOM_TRAFFIC_KINDS];

PetscErrorCode TrafficRegister(void)
{
  static const char *const names[] = {"KernelLaunch", "KernelWait", "KernelCopy", "KernelMalloc"};

  PetscFunctionBegin;
  for (int kind = 0; kind < FATHOM_TRAFFIC_KINDS; kind++) {
    PetscCall(PetscLogEventRegister(names[kind], PETSC_OBJECT_CLASSID, &events[kind]));
    PetscCall(PetscLogEventSetCollective(events[kind], PETSC_FALSE));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TrafficCount(FathomTraffic kind)
{
  PetscFunctionBegin;
  if (UsesHost()) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventBegin(events[kind], 0, 0, 0, 0));
  PetscCall(PetscLogEventEnd(events[kind], 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LaunchBegin(const char name[])
{
  PetscFunctionBegin;
  PetscCall(TrafficCount(FATHOM_LAUNCH));
  if (!UsesHost()) ProtectEnterKernel(name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LaunchEnd(void)
{
  PetscFunctionBegin;
  if (!UsesHost()) ProtectLeaveKernel();
  PetscFunctionReturn(PETSC_SUCCESS);
}
