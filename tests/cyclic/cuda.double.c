/*
  The test double's CUDA runtime. An allocation is a file in memory, so another process can map it, and its device
  pointer is an address that the host cannot touch. Ranks other than 0 number the devices backwards.
*/
#if defined(FATHOM_HAVE_CUSOLVERMG)
  #define _GNU_SOURCE
  #include "double.h"
  #include <fcntl.h>
  #include <sys/mman.h>
  #include <unistd.h>

enum { MAX_ALLOCATIONS = 256, MAX_DEVICES = 32 };

/* The head of the file, which all processes see */
typedef struct {
  int  place; /* of the device, on the bus */
  int  importers;
  int  underWay; /* the process that has written it since its last cudaDeviceSynchronize() */
  char unused[52];
} Shared;

typedef struct {
  char   *pointer;
  size_t  bytes;
  Shared *shared;
  int     file, imported;
} Allocation;

typedef struct {
  int    process, file;
  size_t bytes;
} Handle;

int               DoubleAlive;
static Allocation allocations[MAX_ALLOCATIONS];
static int        current;
static PetscBool  peers[MAX_DEVICES][MAX_DEVICES];

static PetscErrorCode CheckNothingAlive(void)
{
  Require(DoubleAlive == 0);
  Require(current == 0);
  return PETSC_SUCCESS;
}

/* PETSc calls this for -dll_append. */
__attribute__((visibility("default"))) PetscErrorCode PetscDLLibraryRegister_mg_double(void)
{
  return PetscRegisterFinalize(CheckNothingAlive);
}

static int Option(const char name[], PetscInt value)
{
  PetscCallAbort(PETSC_COMM_SELF, PetscOptionsGetInt(NULL, NULL, name, &value, NULL));
  return (int)value;
}

PetscBool DoubleFails(const char function[])
{
  static char last[64];
  static int  calls;
  char        name[64] = "";

  PetscCallAbort(PETSC_COMM_SELF, PetscOptionsGetString(NULL, NULL, "-double_fail", name, sizeof(name), NULL));
  if (strcmp(name, last)) calls = 0;
  memcpy(last, name, sizeof(name));
  return !strcmp(name, function) && Option("-double_fail_rank", 0) == PetscGlobalRank &&
         calls++ >= Option("-double_fail_after", 0);
}

void DoubleCount(const char event[], size_t amount)
{
  PetscLogEvent id;

  PetscCallAbort(PETSC_COMM_SELF, PetscLogEventRegister(event, PETSC_OBJECT_CLASSID, &id));
  PetscCallAbort(PETSC_COMM_SELF, PetscLogEventBegin(id, 0, 0, 0, 0));
  PetscCallAbort(PETSC_COMM_SELF, PetscLogFlops((PetscLogDouble)amount / PETSC_FLOPS_PER_OP));
  PetscCallAbort(PETSC_COMM_SELF, PetscLogEventEnd(id, 0, 0, 0, 0));
}

static int Count(void)
{
  return Option("-double_devices", 4);
}

/* The map between a rank's numbers and the places on the bus is its own inverse. */
static int Place(int device)
{
  return PetscGlobalRank ? Count() - 1 - device : device;
}

static Allocation *Search(const void *pointer)
{
  for (Allocation *a = allocations; a < allocations + MAX_ALLOCATIONS; a++) {
    if ((size_t)pointer - (size_t)a->pointer < a->bytes) return a;
  }
  return NULL;
}

static Allocation *Find(const void *pointer, size_t bytes)
{
  Allocation *a = Search(pointer);

  Require(a);
  Require((size_t)pointer - (size_t)a->pointer + bytes <= a->bytes);
  return a;
}

static char *Reach(const Allocation *a, const void *pointer)
{
  return (char *)(a->shared + 1) + ((const char *)pointer - a->pointer);
}

void *DoubleReach(int device, const void *pointer, size_t bytes)
{
  const Allocation *a = Find(pointer, bytes);

  Require(a->shared->place == Place(device));
  Require(!a->shared->underWay);
  return Reach(a, pointer);
}

PetscBool DoubleHasPeer(int device, int peer)
{
  return peers[device][peer];
}

static Allocation *Map(int file, size_t bytes, int imported)
{
  Allocation *a = allocations;

  while (a < allocations + MAX_ALLOCATIONS && a->pointer) a++;
  Require(a < allocations + MAX_ALLOCATIONS && file >= 0 && bytes);
  *a = (Allocation){mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), bytes,
                    mmap(NULL, sizeof(Shared) + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), file, imported};
  Require(a->pointer != MAP_FAILED && a->shared != MAP_FAILED);
  DoubleAlive++;
  return a;
}

static cudaError_t Unmap(Allocation *a)
{
  Require(!munmap(a->pointer, a->bytes) && !munmap(a->shared, sizeof(Shared) + a->bytes) && !close(a->file));
  *a = (Allocation){0};
  DoubleAlive--;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void **pointer, size_t bytes)
{
  Allocation *a;
  int         file;

  if (DoubleFails(__func__)) return cudaErrorMemoryAllocation;
  file = memfd_create("device", 0);
  Require(!ftruncate(file, (off_t)(sizeof(Shared) + bytes)));
  a                = Map(file, bytes, 0);
  a->shared->place = Place(current);
  *pointer         = a->pointer;
  return cudaSuccess;
}

cudaError_t cudaFree(void *pointer)
{
  Allocation *a = Find(pointer, 0);

  Require(a->pointer == pointer && !a->imported);
  Require(!a->shared->importers);
  return Unmap(a);
}

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t *handle, void *pointer)
{
  const Allocation *a = Find(pointer, 0);

  Require(a->pointer == pointer && !a->imported);
  if (DoubleFails(__func__)) return cudaErrorNotSupported;
  memcpy(handle, &(Handle){getpid(), a->file, a->bytes}, sizeof(Handle));
  return cudaSuccess;
}

cudaError_t cudaIpcOpenMemHandle(void **pointer, cudaIpcMemHandle_t opaque, unsigned flags)
{
  Allocation *a;
  Handle      handle;
  char        path[64];

  memcpy(&handle, &opaque, sizeof(handle));
  Require(handle.process != getpid() && flags == cudaIpcMemLazyEnablePeerAccess);
  if (DoubleFails(__func__)) return cudaErrorMapBufferObjectFailed;
  (void)snprintf(path, sizeof(path), "/proc/%d/fd/%d", handle.process, handle.file);
  a = Map(open(path, O_RDWR), handle.bytes, 1);
  Require(a->shared->place == Place(current));
  a->shared->importers++;
  *pointer = a->pointer;
  return cudaSuccess;
}

cudaError_t cudaIpcCloseMemHandle(void *pointer)
{
  Allocation *a = Find(pointer, 0);

  Require(a->pointer == pointer && a->imported);
  a->shared->importers--;
  return Unmap(a);
}

cudaError_t cudaMemset(void *pointer, int value, size_t bytes)
{
  const Allocation *a = Find(pointer, bytes);

  memset(Reach(a, pointer), value, bytes);
  a->shared->underWay = getpid();
  return cudaSuccess;
}

/* Under -fathom_memory_guard, the memory that the host cannot read is that of the kernels, on a device. */
static PetscBool IsOnHost(const void *pointer)
{
  int       ends[2];
  PetscBool readable;

  Require(!pipe(ends));
  readable = write(ends[1], pointer, 1) == 1;
  Require(!close(ends[0]) && !close(ends[1]));
  return readable;
}

/* The process's own memory as a file, which like a card's copy engine reaches the kernels' memory too. */
static void Transfer(char *to, size_t toPitch, const char *from, size_t fromPitch, size_t width, size_t height)
{
  const int memory = open("/proc/self/mem", O_RDWR);
  char     *run    = malloc(width);

  for (size_t k = 0; k < height; k++) {
    Require(pread(memory, run, width, (off_t)(from + k * fromPitch)) == (ssize_t)width);
    Require(pwrite(memory, run, width, (off_t)(to + k * toPitch)) == (ssize_t)width);
  }
  free(run);
  Require(!close(memory));
}

cudaError_t cudaMemcpy2D(void *to, size_t toPitch, const void *from, size_t fromPitch, size_t width, size_t height,
                         enum cudaMemcpyKind kind)
{
  const Allocation *target = Search(to) ? Find(to, (height - 1) * toPitch + width) : NULL;
  const Allocation *source = Search(from) ? Find(from, (height - 1) * fromPitch + width) : NULL;

  Require(kind == cudaMemcpyDefault && width <= toPitch && width <= fromPitch);
  Require((target && target->shared->place == Place(current)) || (source && source->shared->place == Place(current)));
  for (int side = 0; side < 2; side++) {
    const Allocation *a = side ? target : source;

    Require(!a || !a->shared->underWay || a->shared->underWay == getpid());
    if (!a && IsOnHost(side ? to : from)) DoubleCount("DoubleHost", width * height);
  }
  if (DoubleFails(__func__)) return cudaErrorIllegalAddress;
  Transfer(target ? Reach(target, to) : to, toPitch, source ? Reach(source, from) : from, fromPitch, width, height);
  if (target) target->shared->underWay = getpid();
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
  return cudaMemcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}

/* It waits for the work of this process alone. */
cudaError_t cudaDeviceSynchronize(void)
{
  const int place = Place(current);

  for (Allocation *a = allocations; a < allocations + MAX_ALLOCATIONS; a++) {
    if (a->pointer && a->shared->underWay == getpid() && a->shared->place == place) a->shared->underWay = 0;
  }
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
  *count = Count();
  return *count ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDevice(int *device)
{
  *device = current;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
  Require(device >= 0 && device < Count());
  current = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char *name, int length, int device)
{
  Require(length >= 13);
  (void)snprintf(name, (size_t)length, "0000:%02x:00.0", (unsigned)Place(device));
  return cudaSuccess;
}

cudaError_t cudaDeviceGetByPCIBusId(int *device, const char *name)
{
  if (DoubleFails(__func__) || !name[0]) return cudaErrorInvalidDevice;
  *device = Place((int)strtol(name + strlen("0000:"), NULL, 16));
  return cudaSuccess;
}

/* Devices of like parity are linked. */
cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer)
{
  *can = device != peer && (device - peer) % 2 == 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags)
{
  Require(!flags && peer != current && (peer - current) % 2 == 0);
  if (peers[current][peer]) return cudaErrorPeerAccessAlreadyEnabled;
  peers[current][peer] = PETSC_TRUE;
  return cudaSuccess;
}

cudaError_t cudaGetLastError(void)
{
  return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error)
{
  return error == cudaErrorMemoryAllocation ? "out of memory" : "an error of the double";
}
#endif
