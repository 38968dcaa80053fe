/* MATSOLVERCYCLIC: finding a back end, and the life cycle of a layout and its arrays. */
#ifndef _GNU_SOURCE
  #define _GNU_SOURCE /* for dladdr() */
#endif
#include "mat/cyclic/cyclic.h"
#include <dlfcn.h>

const char *const MatCyclicBackends[] = {"scalapack", "cusolvermg", "MatCyclicBackend", "MAT_CYCLIC_", NULL};

/*
  NVIDIA's libraries take most of a gigabyte and may be missing where a program runs, so their back end is a module
  beside libfathom. One that the program has loaded itself comes first.
*/
static PetscErrorCode LoadModule(Cyclic cyclic)
{
  static const char name[] = "libfathom_cusolvermg.so";
  char              path[PETSC_MAX_PATH_LEN];
  Dl_info           self;
  const char       *slash;
  void             *module;

  PetscFunctionBegin;
  cyclic->ops = dlsym(RTLD_DEFAULT, CYCLIC_CUSOLVERMG_SYMBOL);
  if (cyclic->ops) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(dladdr(name, &self), PETSC_COMM_SELF, PETSC_ERR_SYS, "Cannot find the file of libfathom");
  slash = strrchr(self.dli_fname, '/');
  (void)snprintf(path, sizeof(path), "%.*s%s", slash ? (int)(slash + 1 - self.dli_fname) : 0, self.dli_fname, name);
  module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (module) cyclic->ops = dlsym(module, CYCLIC_CUSOLVERMG_SYMBOL);
  if (!cyclic->ops)
    CyclicFail(cyclic, PETSC_ERR_SUP_SYS,
               "The back end cusolvermg is missing; it is built where CMake finds the CUDA toolkit. %s", dlerror());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(Cyclic cyclic, const CyclicSettings *settings)
{
  PetscFunctionBegin;
  if (settings->backend == MAT_CYCLIC_CUSOLVERMG) PetscCall(LoadModule(cyclic));
  else if (CyclicOps_ScaLAPACK) cyclic->ops = CyclicOps_ScaLAPACK;
  else
    CyclicFail(cyclic, PETSC_ERR_SUP_SYS,
               "The back end scalapack is missing: build Fathom with a PETSc that has ScaLAPACK, or with "
               "FATHOM_SCALAPACK_LIBRARIES");
  PetscCall(CyclicCheck(cyclic));
  PetscCall(cyclic->ops->setup(cyclic));
  PetscCall(CyclicCheck(cyclic));
  cyclic->nParts = cyclic->size * cyclic->nSlots;
  cyclic->tile   = settings->tile == PETSC_DECIDE ? cyclic->ops->defaultTile : settings->tile;
  /* A wider tile would leave one part with more than its share. */
  cyclic->tile = PetscMin(cyclic->tile, PetscMax(PetscCeilInt(cyclic->N, cyclic->nParts), 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CyclicCreate(MPI_Comm comm, PetscInt N, const CyclicSettings *settings, Cyclic *result)
{
  Cyclic         cyclic;
  PetscErrorCode code;

  PetscFunctionBegin;
  PetscCall(PetscNew(&cyclic));
  *cyclic = (struct _n_Cyclic){.comm = comm, .N = N, .nSlots = 1, .nDevices = settings->nDevices};
  PetscCall(PetscArraycpy(cyclic->devices, settings->devices, settings->nDevices));
  PetscCallMPI(MPI_Comm_rank(comm, &cyclic->rank));
  PetscCallMPI(MPI_Comm_size(comm, &cyclic->size));
  code = SetUp(cyclic, settings);
  if (code) PetscCall(CyclicDestroy(&cyclic));
  PetscCall(code);
  *result = cyclic;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CyclicDestroy(Cyclic *cyclic)
{
  PetscFunctionBegin;
  if (*cyclic && (*cyclic)->data) PetscCall((*cyclic)->ops->reset(*cyclic));
  PetscCall(PetscFree(*cyclic));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CyclicCheck(Cyclic cyclic)
{
  const char *fault = cyclic->code ? cyclic->fault : NULL;
  int         code  = cyclic->code;

  PetscFunctionBegin;
  cyclic->code = PETSC_SUCCESS;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &code, 1, MPI_INT, MPI_MAX, cyclic->comm));
  if (code) PetscCall(CheckAllRanks(cyclic->comm, (PetscErrorCode)code, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CyclicCheckInfo(Cyclic cyclic, const char routine[], int info)
{
  PetscFunctionBegin;
  PetscCall(CyclicCheck(cyclic));
  PetscCheck(info >= 0, cyclic->comm, PETSC_ERR_LIB, "The back end's %s refused its argument %d", routine, -info);
  PetscCheck(!info, cyclic->comm, PETSC_ERR_LIB, "The back end's %s failed with info = %d", routine, info);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CyclicAllocate(Cyclic cyclic, PetscInt nColumns, FathomPrecision precision, CyclicArray *array)
{
  PetscErrorCode code;

  PetscFunctionBegin;
  if (array->nColumns == nColumns && array->precision == precision) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CyclicRelease(cyclic, array));
  *array = (CyclicArray){.nColumns = nColumns, .precision = precision};
  if (nColumns) PetscCall(cyclic->ops->allocate(cyclic, array));
  code = CyclicCheck(cyclic);
  if (code) PetscCall(CyclicRelease(cyclic, array));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CyclicRelease(Cyclic cyclic, CyclicArray *array)
{
  PetscFunctionBegin;
  if (array->nColumns) PetscCall(cyclic->ops->release(cyclic, array));
  *array = (CyclicArray){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCyclicCheckRows_Internal(Mat A, Mat B, const char name[])
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)A);
  PetscBool      dense, same;

  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)B, &dense, MATSEQDENSE, MATMPIDENSE, ""));
  PetscCheck(dense, comm, PETSC_ERR_ARG_WRONG, "The %s must be of a dense type, not %s", name,
             ((PetscObject)B)->type_name);
  PetscCall(MatSetUp(B));
  PetscCall(PetscLayoutCompare(A->rmap, B->rmap, &same));
  PetscCheck(same, comm, PETSC_ERR_ARG_SIZ, "The %s must have the rows of the matrix, distributed alike", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}
