/*
  MATSOLVERCYCLIC: the back end on the GPUs of a node. It is a module of its own, which libfathom loads on demand.

  cuSOLVERMg is called by one thread, with a pointer on each device. So rank 0 drives: either it is alone and owns all
  parts, or it maps those of the other ranks through CUDA IPC handles. Its slots are then all parts, in their order.
  Entries pass between ranks in the same way, from card to card, so MPI need not read a card's memory.
*/
#include "mat/cyclic/backend.h"

#if defined(FATHOM_HAVE_CUSOLVERMG)
  #define DISABLE_CUSOLVERMG_DEPRECATED
  #include <cuda_runtime_api.h>
  #include <cusolverMg.h>

typedef struct {
  int devices[CYCLIC_MAX_DEVICES], nDevices; /* of this rank's slots, the mapped ones included */
  int resting;                               /* the caller's current device, which is restored after each operation */

  /* With several ranks, each has room for its buffer of a round. Rank 0 maps them, as it does the parts. */
  void  *stages[CYCLIC_MAX_DEVICES];
  size_t stageBytes;

  /* On rank 0 */
  cusolverMgHandle_t handle;
  cudaLibMgGrid_t    grid;
  void              *work[CYCLIC_MAX_DEVICES];
  size_t             workBytes;
} Mg;

static PetscBool Succeeded(Cyclic cyclic, cudaError_t status, const char call[])
{
  if (status == cudaSuccess) return PETSC_TRUE;
  CyclicFail(cyclic, status == cudaErrorMemoryAllocation ? PETSC_ERR_MEM : PETSC_ERR_GPU, "%.*s failed on rank %d: %s",
             (int)strcspn(call, "("), call, cyclic->rank, cudaGetErrorString(status));
  (void)cudaGetLastError(); /* or PETSc would take it for its own */
  return PETSC_FALSE;
}

static void CheckStatus(Cyclic cyclic, cusolverStatus_t status, const char call[])
{
  if (status != CUSOLVER_STATUS_SUCCESS)
    CyclicFail(cyclic, PETSC_ERR_GPU, "%.*s failed with the status %d", (int)strcspn(call, "("), call, (int)status);
}

  /* After a failure these make no call, but Undo() does. */
  #define Cuda(call)   (cyclic->code ? (void)0 : (void)Succeeded(cyclic, call, #call))
  #define Solver(call) (cyclic->code ? (void)0 : CheckStatus(cyclic, call, #call))
  #define Undo(call)   (void)Succeeded(cyclic, call, #call)

static Mg *Enter(Cyclic cyclic)
{
  Mg *mg = cyclic->data;

  Undo(cudaGetDevice(&mg->resting));
  return mg;
}

static void Leave(Cyclic cyclic)
{
  Undo(cudaSetDevice(((Mg *)cyclic->data)->resting));
}

/* Whether no rank has failed. It is a barrier too. */
static PetscErrorCode Agree(Cyclic cyclic, PetscBool *fine)
{
  PetscFunctionBegin;
  *fine = !cyclic->code;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, fine, 1, MPI_C_BOOL, MPI_LAND, cyclic->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRanks(Cyclic cyclic)
{
  MPI_Comm    node;
  PetscMPIInt size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_split_type(cyclic->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Comm_size(node, &size));
  PetscCallMPI(MPI_Comm_free(&node));
  if (size < cyclic->size)
    CyclicFail(cyclic, PETSC_ERR_SUP,
               "cuSOLVERMg works on one node, but only %d of the %d ranks share one; use the "
               "back end scalapack",
               size, cyclic->size);
  if (cyclic->size > CYCLIC_MAX_DEVICES)
    CyclicFail(cyclic, PETSC_ERR_SUP, "cuSOLVERMg takes at most %d devices, and so ranks, not %d", CYCLIC_MAX_DEVICES,
               cyclic->size);
  if (cyclic->size > 1 && cyclic->nDevices && cyclic->nDevices != cyclic->size)
    CyclicFail(cyclic, PETSC_ERR_ARG_INCOMP, "Each of %d ranks needs one device, but %" PetscInt_FMT " are named",
               cyclic->size, cyclic->nDevices);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On rank 0 */
static void ChooseDevices(Cyclic cyclic)
{
  Mg               *mg      = cyclic->data;
  int               visible = 0;
  const cudaError_t status  = cudaGetDeviceCount(&visible);

  if (status != cudaSuccess || !visible)
    CyclicFail(cyclic, PETSC_ERR_GPU_RESOURCE, "The back end cusolvermg finds no GPU: %s", cudaGetErrorString(status));
  if (!cyclic->nDevices) {
    cyclic->nDevices = cyclic->size > 1 ? cyclic->size : PetscMin(visible, CYCLIC_MAX_DEVICES);
    for (int p = 0; p < cyclic->nDevices; p++) cyclic->devices[p] = p;
  }
  for (int p = 0; p < cyclic->nDevices; p++) {
    mg->devices[p] = (int)cyclic->devices[p];
    if (cyclic->devices[p] >= visible)
      CyclicFail(cyclic, PETSC_ERR_GPU_RESOURCE,
                 "cuSOLVERMg needs device %" PetscInt_FMT ", but rank 0 sees only %d. Each rank needs a device of its "
                 "own, and rank 0 must see them all",
                 cyclic->devices[p], visible);
  }
  if (!cyclic->code) mg->nDevices = (int)cyclic->nDevices;
}

/* Ranks may number the devices differently, so each learns its own by the place on the bus. */
static PetscErrorCode AssignDevices(Cyclic cyclic)
{
  Mg  *mg                             = cyclic->data;
  char places[CYCLIC_MAX_DEVICES][32] = {""};

  PetscFunctionBegin;
  for (int p = 0; p < mg->nDevices; p++) Cuda(cudaDeviceGetPCIBusId(places[p], sizeof(places[p]), mg->devices[p]));
  PetscCallMPI(MPI_Bcast(places, sizeof(places), MPI_CHAR, 0, cyclic->comm));
  if (!cyclic->rank) PetscFunctionReturn(PETSC_SUCCESS);
  Cuda(cudaDeviceGetByPCIBusId(&mg->devices[0], places[cyclic->rank]));
  if (!cyclic->code) mg->nDevices = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On rank 0 */
static void CreateHandle(Cyclic cyclic)
{
  Mg *mg = Enter(cyclic);

  Cuda(cudaSetDevice(mg->devices[0]));
  Solver(cusolverMgCreate(&mg->handle));
  Solver(cusolverMgDeviceSelect(mg->handle, mg->nDevices, mg->devices));
  for (int p = 0; p < mg->nDevices; p++) {
    Cuda(cudaSetDevice(mg->devices[p]));
    for (int q = 0; q < mg->nDevices; q++) {
      int         reaches = 0;
      cudaError_t status;

      if (q != p) Cuda(cudaDeviceCanAccessPeer(&reaches, mg->devices[p], mg->devices[q]));
      if (!reaches) continue;
      status = cudaDeviceEnablePeerAccess(mg->devices[q], 0);
      if (status == cudaErrorPeerAccessAlreadyEnabled) (void)cudaGetLastError();
      else (void)Succeeded(cyclic, status, "cudaDeviceEnablePeerAccess");
    }
  }
  Solver(cusolverMgCreateDeviceGrid(&mg->grid, 1, mg->nDevices, mg->devices, CUDALIBMG_GRID_MAPPING_COL_MAJOR));
  Leave(cyclic);
}

static PetscErrorCode SetUp(Cyclic cyclic)
{
  Mg       *mg;
  PetscBool fine;

  PetscFunctionBegin;
  PetscCall(PetscNew(&mg));
  cyclic->data = mg;
  PetscCall(CheckRanks(cyclic));
  if (!cyclic->rank && !cyclic->code) ChooseDevices(cyclic);
  PetscCall(Agree(cyclic, &fine));
  if (!fine) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Bcast(&cyclic->nDevices, 1, MPIU_INT, 0, cyclic->comm));
  PetscCallMPI(MPI_Bcast(cyclic->devices, CYCLIC_MAX_DEVICES, MPIU_INT, 0, cyclic->comm));
  if (cyclic->size > 1) PetscCall(AssignDevices(cyclic));
  else cyclic->nSlots = cyclic->nDevices;
  if (!cyclic->rank) CreateHandle(cyclic);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void FreeOnDevices(Cyclic cyclic, PetscInt n, void *pointers[])
{
  const Mg *mg = cyclic->data;

  for (PetscInt p = 0; p < n; p++) {
    if (!pointers[p]) continue;
    Undo(cudaSetDevice(mg->devices[p]));
    Undo(cudaFree(pointers[p]));
    pointers[p] = NULL;
  }
}

/* Each part is an allocation of its own, since a handle names the base of one. */
static PetscErrorCode MapSlots(Cyclic cyclic, void *slots[])
{
  const Mg          *mg  = cyclic->data;
  cudaIpcMemHandle_t own = {{0}}, handles[CYCLIC_MAX_DEVICES];
  PetscBool          fine;

  PetscFunctionBegin;
  if (cyclic->rank) Cuda(cudaIpcGetMemHandle(&own, slots[0]));
  PetscCall(Agree(cyclic, &fine));
  if (!fine) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Gather(&own, sizeof(own), MPI_BYTE, handles, sizeof(own), MPI_BYTE, 0, cyclic->comm));
  for (int p = 1; p < mg->nDevices; p++) {
    Cuda(cudaSetDevice(mg->devices[p]));
    Cuda(cudaIpcOpenMemHandle(&slots[p], handles[p], cudaIpcMemLazyEnablePeerAccess));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AllocateSlots(Cyclic cyclic, size_t bytes, void *slots[])
{
  const Mg    *mg      = Enter(cyclic);
  const size_t granule = (size_t)2 << 20; /* smaller allocations share their pages, and a handle exports them all */

  PetscFunctionBegin;
  for (PetscInt slot = 0; slot < cyclic->nSlots; slot++) {
    Cuda(cudaSetDevice(mg->devices[slot]));
    Cuda(cudaMalloc(&slots[slot], cyclic->size > 1 ? (bytes + granule - 1) / granule * granule : bytes));
    Cuda(cudaMemset(slots[slot], 0, bytes));
    Cuda(cudaDeviceSynchronize()); /* before another process writes there */
  }
  if (cyclic->size > 1) PetscCall(MapSlots(cyclic, slots));
  Leave(cyclic);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreeSlots(Cyclic cyclic, void *slots[])
{
  const Mg *mg = Enter(cyclic);

  PetscFunctionBegin;
  for (PetscInt p = cyclic->nSlots; p < mg->nDevices; p++) {
    if (!slots[p]) continue;
    Undo(cudaSetDevice(mg->devices[p]));
    Undo(cudaIpcCloseMemHandle(slots[p]));
    slots[p] = NULL;
  }
  PetscCallMPI(MPI_Barrier(cyclic->comm)); /* memory must not be freed while it is mapped */
  FreeOnDevices(cyclic, cyclic->nSlots, slots);
  Leave(cyclic);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Reset(Cyclic cyclic)
{
  Mg *mg = cyclic->data;

  PetscFunctionBegin;
  if (mg->stageBytes) PetscCall(FreeSlots(cyclic, mg->stages));
  if (mg->handle) {
    (void)Enter(cyclic);
    FreeOnDevices(cyclic, mg->nDevices, mg->work);
    if (mg->grid) (void)cusolverMgDestroyGrid(mg->grid);
    (void)cusolverMgDestroy(mg->handle);
    Leave(cyclic);
  }
  PetscCall(PetscFree(cyclic->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As in NVIDIA's samples, every device gets the same number of whole tiles, set to zero. */
static PetscErrorCode Allocate(Cyclic cyclic, CyclicArray *array)
{
  const PetscInt columns = PetscCeilInt(CyclicCount(cyclic, 0, array->nColumns), cyclic->tile) * cyclic->tile;

  return AllocateSlots(cyclic, (size_t)cyclic->N * (size_t)columns * CyclicUnit(array), array->slots);
}

static PetscErrorCode Release(Cyclic cyclic, CyclicArray *array)
{
  return FreeSlots(cyclic, array->slots);
}

/* Between a block and contiguous memory, on the host or on any device. */
static void CopyBlock(Cyclic cyclic, ScatterMode mode, const CyclicArray *array, CyclicBlock block, void *other)
{
  const Mg    *mg   = cyclic->data;
  const size_t size = CyclicUnit(array), bytes = size * (size_t)block.length, pitch = size * block.stride;
  char        *stored;

  if (!CyclicEntries(block)) return;
  stored = (char *)array->slots[block.slot] + size * block.offset;
  Cuda(cudaSetDevice(mg->devices[block.slot]));
  if (mode == SCATTER_FORWARD)
    Cuda(cudaMemcpy2D(stored, pitch, other, bytes, bytes, (size_t)block.nRuns, cudaMemcpyDefault));
  else Cuda(cudaMemcpy2D(other, bytes, stored, pitch, bytes, (size_t)block.nRuns, cudaMemcpyDefault));
}

static PetscErrorCode Copy(Cyclic cyclic, const CyclicArray *array, CyclicBlock block, void *host)
{
  (void)Enter(cyclic);
  CopyBlock(cyclic, SCATTER_REVERSE, array, block, host);
  Leave(cyclic);
  return PETSC_SUCCESS;
}

static void Synchronize(Cyclic cyclic)
{
  const Mg *mg = cyclic->data;

  for (int p = mg->nDevices; p--;) {
    Cuda(cudaSetDevice(mg->devices[p]));
    Cuda(cudaDeviceSynchronize());
  }
}

static size_t BufferBytes(Cyclic cyclic, const CyclicArray *array, const CyclicRound *round, PetscMPIInt rank)
{
  size_t entries = 0;

  for (PetscInt p = 0; p < cyclic->nParts; p++) entries += CyclicEntries(CyclicPiece(cyclic, round, rank, p));
  return entries * CyclicUnit(array);
}

static PetscErrorCode ReserveStages(Cyclic cyclic, const CyclicArray *array, const CyclicRound *round)
{
  Mg    *mg    = cyclic->data;
  size_t bytes = 0;

  PetscFunctionBegin;
  for (PetscMPIInt r = 1; r < cyclic->size; r++) bytes = PetscMax(bytes, BufferBytes(cyclic, array, round, r));
  if (bytes <= mg->stageBytes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FreeSlots(cyclic, mg->stages));
  mg->stageBytes = 2 * bytes; /* later rounds may be larger */
  PetscCall(AllocateSlots(cyclic, mg->stageBytes, mg->stages));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void CopyStage(Cyclic cyclic, void *to, const void *from, size_t bytes)
{
  Cuda(cudaSetDevice(((Mg *)cyclic->data)->devices[0]));
  Cuda(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  Synchronize(cyclic);
}

/* Rank 0 copies between the parts on the one side, and its own buffer and the others' stages on the other. */
static PetscErrorCode Exchange(Cyclic cyclic, ScatterMode mode, const CyclicArray *array, const CyclicRound *round,
                               void *buffer)
{
  const size_t staged = cyclic->rank ? BufferBytes(cyclic, array, round, cyclic->rank) : 0;
  Mg          *mg;
  PetscBool    fine;

  PetscFunctionBegin;
  PetscCall(ReserveStages(cyclic, array, round));
  mg = Enter(cyclic);
  if (staged && mode == SCATTER_FORWARD) CopyStage(cyclic, mg->stages[0], buffer, staged);
  PetscCall(Agree(cyclic, &fine));
  for (PetscMPIInt r = 0; fine && !cyclic->rank && r < cyclic->size; r++) {
    size_t done = 0;

    for (PetscInt p = 0; p < cyclic->nParts; p++) {
      CyclicBlock block = CyclicPiece(cyclic, round, r, p);

      block.slot = p;
      CopyBlock(cyclic, mode, array, block, PetscSafePointerPlusOffset((char *)(r ? mg->stages[r] : buffer), done));
      done += CyclicEntries(block) * CyclicUnit(array);
    }
  }
  if (!cyclic->rank) Synchronize(cyclic);
  PetscCall(Agree(cyclic, &fine));
  if (fine && staged && mode == SCATTER_REVERSE) CopyStage(cyclic, buffer, mg->stages[0], staged);
  Leave(cyclic);
  if (fine || !mg->stageBytes) PetscFunctionReturn(PETSC_SUCCESS);
  mg->stageBytes = 0; /* some may be missing */
  PetscCall(FreeSlots(cyclic, mg->stages));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A call of the library, by rank 0. */
typedef struct {
  CyclicArray          *A, *B;
  PetscInt              nColumns;
  cusolverEigMode_t     job;
  void                 *values;
  cudaDataType          type, realType;
  cudaLibMgMatrixDesc_t a;
  int                   info;
} Call;

typedef void Routine(Cyclic, Mg *, Call *);

static const cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER; /* the only one that the library has */

/* `length` counts entries on each device. */
static void ReserveWork(Cyclic cyclic, const Call *call, int64_t length)
{
  Mg          *mg    = cyclic->data;
  const size_t bytes = (size_t)PetscMax(length, 1) * CyclicUnit(call->A);

  if (cyclic->code || bytes <= mg->workBytes) return;
  FreeOnDevices(cyclic, mg->nDevices, mg->work);
  for (int p = 0; p < mg->nDevices; p++) {
    Cuda(cudaSetDevice(mg->devices[p]));
    Cuda(cudaMalloc(&mg->work[p], bytes));
  }
  mg->workBytes = cyclic->code ? 0 : bytes;
  Synchronize(cyclic);
}

/* The library's kernels may still be under way when it returns. */
static PetscErrorCode Drive(Cyclic cyclic, Routine *routine, Call call, int *info)
{
  Mg       *mg = Enter(cyclic);
  PetscBool fine;

  PetscFunctionBegin;
  Synchronize(cyclic);
  PetscCall(Agree(cyclic, &fine));
  if (fine && !cyclic->rank) {
    const PetscBool single = call.A->precision == FATHOM_PRECISION_SINGLE;

    call.realType = single ? CUDA_R_32F : CUDA_R_64F;
    call.type     = !PetscDefined(USE_COMPLEX) ? call.realType : single ? CUDA_C_32F : CUDA_C_64F;
    Solver(cusolverMgCreateMatrixDesc(&call.a, cyclic->N, cyclic->N, cyclic->N, cyclic->tile, call.type, mg->grid));
    routine(cyclic, mg, &call);
    Synchronize(cyclic);
    if (call.a) (void)cusolverMgDestroyMatrixDesc(call.a);
  }
  Leave(cyclic);
  PetscCallMPI(MPI_Bcast(&call.info, 1, MPI_INT, 0, cyclic->comm));
  *info = call.info;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Potrf(Cyclic cyclic, Mg *mg, Call *c)
{
  const int N      = (int)cyclic->N;
  int64_t   length = 0;

  Solver(cusolverMgPotrf_bufferSize(mg->handle, lower, N, c->A->slots, 1, 1, c->a, c->type, &length));
  ReserveWork(cyclic, c, length);
  if (cyclic->code) return;
  Solver(cusolverMgPotrf(mg->handle, lower, N, c->A->slots, 1, 1, c->a, c->type, mg->work, length, &c->info));
  if (c->info > 0) cyclic->code = PETSC_SUCCESS; /* a pivot is the caller's to report, whatever the status */
}

/* The right-hand sides are one tile, on the first device. */
static void Potrs(Cyclic cyclic, Mg *mg, Call *c)
{
  const int             N = (int)cyclic->N, n = (int)c->nColumns;
  void                **A = c->A->slots, **B = c->B->slots;
  cudaLibMgMatrixDesc_t b      = NULL;
  int64_t               length = 0;

  Solver(cusolverMgCreateMatrixDesc(&b, N, n, N, n, c->type, mg->grid));
  Solver(cusolverMgPotrs_bufferSize(mg->handle, lower, N, n, A, 1, 1, c->a, B, 1, 1, b, c->type, &length));
  ReserveWork(cyclic, c, length);
  Solver(cusolverMgPotrs(mg->handle, lower, N, n, A, 1, 1, c->a, B, 1, 1, b, c->type, mg->work, length, &c->info));
  if (b) (void)cusolverMgDestroyMatrixDesc(b);
}

static void Potri(Cyclic cyclic, Mg *mg, Call *c)
{
  const int N      = (int)cyclic->N;
  int64_t   length = 0;

  Solver(cusolverMgPotri_bufferSize(mg->handle, lower, N, c->A->slots, 1, 1, c->a, c->type, &length));
  ReserveWork(cyclic, c, length);
  Solver(cusolverMgPotri(mg->handle, lower, N, c->A->slots, 1, 1, c->a, c->type, mg->work, length, &c->info));
}

static void Syevd(Cyclic cyclic, Mg *mg, Call *c)
{
  const int N      = (int)cyclic->N;
  int64_t   length = 0;

  Solver(cusolverMgSyevd_bufferSize(mg->handle, c->job, lower, N, c->A->slots, 1, 1, c->a, c->values, c->realType,
                                    c->type, &length));
  ReserveWork(cyclic, c, length);
  Solver(cusolverMgSyevd(mg->handle, c->job, lower, N, c->A->slots, 1, 1, c->a, c->values, c->realType, c->type,
                         mg->work, length, &c->info));
}

static PetscErrorCode Factor(Cyclic cyclic, CyclicArray *A, int *info)
{
  return Drive(cyclic, Potrf, (Call){.A = A}, info);
}

static PetscErrorCode Solve(Cyclic cyclic, CyclicArray *L, PetscInt nColumns, CyclicArray *B, int *info)
{
  return Drive(cyclic, Potrs, (Call){.A = L, .B = B, .nColumns = nColumns}, info);
}

static PetscErrorCode Invert(Cyclic cyclic, CyclicArray *L, int *info)
{
  return Drive(cyclic, Potri, (Call){.A = L}, info);
}

static PetscErrorCode Eigensolve(Cyclic cyclic, CyclicArray *A, PetscBool vectors, void *values, int *info)
{
  const cusolverEigMode_t job = vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;

  return Drive(cyclic, Syevd, (Call){.A = A, .job = job, .values = values}, info);
}

FATHOM_EXTERN const CyclicOps FathomCyclicOps_cuSOLVERMg;

const CyclicOps FathomCyclicOps_cuSOLVERMg = {.defaultTile  = 256,
                                              .maxEigenTile = 1024,
                                              .maxRHS       = 256,
                                              .roundEntries = 1 << 22,
                                              .onDevice     = PETSC_TRUE,
                                              .setup        = SetUp,
                                              .reset        = Reset,
                                              .allocate     = Allocate,
                                              .release      = Release,
                                              .copy         = Copy,
                                              .exchange     = Exchange,
                                              .factor       = Factor,
                                              .solve        = Solve,
                                              .invert       = Invert,
                                              .eigensolve   = Eigensolve};
#endif
