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
  int  underWay; /* written since the last cudaDeviceSynchronize() */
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

static int Count(void)
{
  return Option("-double_devices", 4);
}

/* The map between a rank's numbers and the places on the bus is its own inverse. */
static int Place(int device)
{
  return PetscGlobalRank ? Count() - 1 - device : device;
}

static Allocation *Find(const void *pointer, size_t bytes)
{
  Allocation *a = allocations;

  while (a < allocations + MAX_ALLOCATIONS && (size_t)pointer - (size_t)a->pointer >= a->bytes) a++;
  Require(a < allocations + MAX_ALLOCATIONS);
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
  a->shared->underWay = 1;
  return cudaSuccess;
}

cudaError_t cudaMemcpy2D(void *to, size_t toPitch, const void *from, size_t fromPitch, size_t width, size_t height,
                         enum cudaMemcpyKind kind)
{
  const PetscBool   up = kind == cudaMemcpyHostToDevice;
  const Allocation *a  = Find(up ? to : from, (height - 1) * (up ? toPitch : fromPitch) + width);

  Require((up || kind == cudaMemcpyDeviceToHost) && width <= toPitch && width <= fromPitch);
  Require(a->shared->place == Place(current));
  if (DoubleFails(__func__)) return cudaErrorIllegalAddress;
  for (size_t k = 0; k < height; k++)
    memcpy((up ? Reach(a, to) : (char *)to) + k * toPitch, (up ? (const char *)from : Reach(a, from)) + k * fromPitch,
           width);
  if (up) a->shared->underWay = 1;
  return cudaSuccess;
}

/* It waits for the work of this process alone. */
cudaError_t cudaDeviceSynchronize(void)
{
  const int place = Place(current);

  for (Allocation *a = allocations; a < allocations + MAX_ALLOCATIONS; a++) {
    if (a->pointer && !a->imported && a->shared->place == place) a->shared->underWay = 0;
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
