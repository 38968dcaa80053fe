/* The global state of the private hypre: its start and end, its memory, and its choice of sparse products. */
#include "pc/amgsingle/hierarchy.h"
#include "pc/amgsingle/pool.h"

#ifdef FATHOM_HAVE_HYPRE_SINGLE

static PetscErrorCode Stop_Private(void)
{
  PetscFunctionBegin;
  if (!HYPRE_Initialized()) PetscFunctionReturn(PETSC_SUCCESS);
  CallHypre(HYPRE_Finalize());
  PetscCall(AMGPoolFinalize());
  PetscFunctionReturn(PETSC_SUCCESS);
}

  #ifdef HYPRE_USING_GPU

static PetscBool deviceStarted;

/* hypre takes no error from its allocator, so PETSc's report is followed by the end of the run. */
static void Allocate(void **block, size_t bytes)
{
  PetscCallAbort(PETSC_COMM_SELF, AMGPoolMalloc(bytes, block));
}

static void Release(void *block)
{
  PetscCallAbort(PETSC_COMM_SELF, AMGPoolFree(block));
}

static PetscErrorCode ForgetDevice_Private(void)
{
  deviceStarted = PETSC_FALSE;
  return PETSC_SUCCESS;
}

static PetscErrorCode SelectDevice_Private(BoomerAMG amg)
{
    #ifdef HYPRE_USING_CUDA
  const PetscBool cuda = PETSC_TRUE;
    #else
  const PetscBool cuda = PETSC_FALSE;
    #endif
  const PetscReal *value = amg->parameters.value;
  PetscMPIInt      size;

  PetscFunctionBegin;
  if (!deviceStarted) {
    PetscCall(FathomKokkosInitialize()); /* which chooses this rank's card; hypre takes the current one */
    CallHypre(hypre_SetUserDeviceMalloc(Allocate));
    CallHypre(hypre_SetUserDeviceMfree(Release));
    CallHypre(HYPRE_DeviceInitialize());
    PetscCall(PetscRegisterFinalize(ForgetDevice_Private));
    deviceStarted = PETSC_TRUE;
  }
  /* cuSPARSE is slow on the nearly empty block of ghost columns, and needs much memory to multiply two matrices. */
  PetscCallMPI(MPI_Comm_size(amg->outer, &size));
  CallHypre(HYPRE_SetSpMVUseVendor(value[AMG_SPMV] == AMG_PRODUCT_AUTO ? !cuda || size == 1
                                                                       : value[AMG_SPMV] == AMG_PRODUCT_VENDOR));
  CallHypre(
    HYPRE_SetSpGemmUseVendor(value[AMG_SPGEMM] == AMG_PRODUCT_AUTO ? !cuda : value[AMG_SPGEMM] == AMG_PRODUCT_VENDOR));
  CallHypre(HYPRE_SetGpuAwareMPI(value[AMG_GPU_AWARE_MPI] != 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

  #endif

PetscErrorCode AMGRuntimeSelect(BoomerAMG amg)
{
  const PetscBool device = amg->parameters.value[AMG_DEVICE] != 0;

  PetscFunctionBegin;
  if (!HYPRE_Initialized()) {
    CallHypre(HYPRE_Initialize());
    PetscCall(RegisterKernelFinalize(Stop_Private));
  }
  /* In a hypre for hosts, both memories are the host's. */
  CallHypre(HYPRE_SetMemoryLocation(device ? HYPRE_MEMORY_DEVICE : HYPRE_MEMORY_HOST));
  CallHypre(HYPRE_SetExecutionPolicy(device ? HYPRE_EXEC_DEVICE : HYPRE_EXEC_HOST));
  #ifdef HYPRE_USING_GPU
  if (device) PetscCall(SelectDevice_Private(amg));
  #endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AMGRuntimeFence(void)
{
  PetscFunctionBegin;
  #ifdef HYPRE_USING_GPU
  if (deviceStarted) CallHypre(hypre_ForceSyncComputeStream());
  #endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

#endif
