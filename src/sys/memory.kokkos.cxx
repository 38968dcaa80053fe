/* Starts Kokkos, and manages kernel memory. */
#include "src/sys/kokkos.hpp"
#include "src/sys/protect.h"
#include <fathom/device.h>
#include <sys/mman.h>
#include <cstdlib>
#if defined(__GLIBC__)
  #include <malloc.h>
#endif
#include <unordered_map>
#include <utility>

using namespace fathom;

namespace {

constexpr double mebibyte = 1 << 20;

struct Allocation {
  size_t bytes; /* that count */
  bool   host;  /* made under UseHost() */
};

struct {
  std::unordered_map<void *, Allocation> allocations;
  size_t                                 used = 0, peak = 0;
  PetscLogDouble                         limit    = 0;
  PetscBool                              separate = PETSC_FALSE, host = PETSC_FALSE, optionsRead = PETSC_FALSE;
  bool                                   watched = false; /* by CheckFreed() */
} memory;

size_t BelowLimit()
{
  const double left = memory.limit - static_cast<double>(memory.used);

  return memory.limit == 0 || left >= 0x1p63 ? SIZE_MAX : static_cast<size_t>(PetscMax(left, 0));
}

PetscErrorCode ForgetOptions()
{
  memory.optionsRead = memory.separate = PETSC_FALSE;
  memory.limit                         = 0;
  return PETSC_SUCCESS;
}

/* On a device, freeing this later would abort. A run that ends in an error has freed nothing. */
void CheckFreed()
{
  if (!memory.used || (PetscInitializeCalled && !PetscFinalizeCalled && !PetscDefined(HAVE_KOKKOS))) return;
  (void)fprintf(stderr, "Fathom: %zu bytes of kernel memory are left at the end of Kokkos\n", memory.used);
  std::_Exit(EXIT_FAILURE);
}

} // namespace

PetscErrorCode MemorySetFromOptions(void)
{
  PetscReal limit    = memory.limit / mebibyte;
  PetscBool separate = memory.separate, guard = PETSC_FALSE;

  PetscFunctionBegin;
  if (memory.optionsRead) PetscFunctionReturn(PETSC_SUCCESS);
  memory.optionsRead = PETSC_TRUE;
  PetscCall(PetscRegisterFinalize(ForgetOptions));
  PetscCall(PetscOptionsGetReal(nullptr, nullptr, "-fathom_memory_limit", &limit, nullptr));
  PetscCall(PetscOptionsGetBool(nullptr, nullptr, "-fathom_memory_separate", &separate, nullptr));
  PetscCall(PetscOptionsGetBool(nullptr, nullptr, "-fathom_memory_guard", &guard, nullptr));
  PetscCheck(onHost || !guard, PETSC_COMM_SELF, PETSC_ERR_SUP, "-fathom_memory_guard is for a Kokkos without a device");
  PetscCall(FathomMemorySetLimit(limit * mebibyte));
  memory.separate = separate || guard ? PETSC_TRUE : PETSC_FALSE;
  PetscCall(TrafficRegister());
  if (guard) PetscCall(ProtectStart());
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMemorySetLimit - Sets the most memory that Fathom's kernels may hold on this rank

  Not Collective

  Input Parameter:
. bytes - the limit, or 0 for none

  Options Database Keys:
+ -fathom_memory_limit mebibytes - the limit
. -fathom_memory_separate        - on a host, copy to and from the kernels' memory as on a device
- -fathom_memory_guard           - also end the run if either side touches the other's memory

  Level: advanced

  Note:
  It bounds what `FathomMemoryGetUsage()` counts. An allocation beyond it fails as one beyond the memory does, with
  `PETSC_ERR_MEM` and its size.

.seealso: `FathomMemoryGetLimit()`, `FathomMemoryGetUsage()`, `FathomDeviceView()`
@*/
PetscErrorCode FathomMemorySetLimit(PetscLogDouble bytes)
{
  PetscFunctionBegin;
  PetscCall(MemorySetFromOptions());
  PetscCheck(bytes >= 0, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, "The memory limit cannot be %g MiB",
             bytes / mebibyte);
  memory.limit = bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMemoryGetLimit - Gets what `FathomMemorySetLimit()` sets

  Not Collective

  Level: advanced
@*/
PetscErrorCode FathomMemoryGetLimit(PetscLogDouble *bytes)
{
  PetscFunctionBegin;
  PetscAssertPointer(bytes, 1);
  PetscCall(MemorySetFromOptions());
  *bytes = memory.limit;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMemoryGetUsage - Gets the memory that Fathom's kernels hold on this rank

  Not Collective

  Output Parameters:
+ current - the bytes that they hold now, or pass `NULL`
- peak    - the most that they have held, or pass `NULL`

  Level: intermediate

  Note:
  PETSc's own vectors and matrices do not count, nor do passing copies of them, nor do multigrid levels that were sent to the host.

.seealso: `FathomMemorySetLimit()`, `FathomDeviceView()`
@*/
PetscErrorCode FathomMemoryGetUsage(PetscLogDouble *current, PetscLogDouble *peak)
{
  PetscFunctionBegin;
  if (current) *current = static_cast<PetscLogDouble>(memory.used);
  if (peak) *peak = static_cast<PetscLogDouble>(memory.peak);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomKokkosInitialize - Starts Kokkos, unless the program or PETSc has

  Not Collective

  Level: developer

  Note:
  Fathom calls it before its first kernel. A program that starts Kokkos itself does so before it uses Fathom's types,
  and ends it after it has destroyed them.
@*/
PetscErrorCode FathomKokkosInitialize(void)
{
  PetscFunctionBegin;
  PetscCall(MemorySetFromOptions());
#if PetscDefined(HAVE_KOKKOS)
  PetscCall(PetscKokkosInitializeCheck());
#else
  if (!Kokkos::is_initialized()) {
    /* Kokkos gives each rank the card of its place on the node, which it reads from the launcher's variables. */
    PetscCallCXX(Kokkos::initialize());
    /* Not in PetscFinalize(): PETSc may be started again, and Kokkos may not. */
    PetscCheck(!std::atexit([] { Kokkos::finalize(); }), PETSC_COMM_SELF, PETSC_ERR_SYS, "atexit() failed");
  }
#endif
  if (Protects() && !std::exchange(memory.watched, true)) PetscCallCXX(Kokkos::push_finalize_hook(CheckFreed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RegisterKernelFinalize(PetscErrorCode (*finalize)(void))
{
  PetscFunctionBegin;
  PetscCall(FathomKokkosInitialize());
  PetscCall(PetscRegisterFinalize(finalize));
  PetscCallCXX(Kokkos::push_finalize_hook([finalize] { PetscCallAbort(PETSC_COMM_SELF, finalize()); }));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscMemType KernelMemType(void)
{
  if (memory.host) return PETSC_MEMTYPE_HOST;
#if defined(KOKKOS_ENABLE_CUDA)
  return PETSC_MEMTYPE_CUDA;
#elif defined(KOKKOS_ENABLE_HIP)
  return PETSC_MEMTYPE_HIP;
#else
  static_assert(onHost, "Fathom supports Kokkos on hosts, CUDA and HIP");
  return memory.separate ? PETSC_MEMTYPE_DEVICE : PETSC_MEMTYPE_HOST;
#endif
}

/* A PETSc with a device but no Kokkos might use another card, and does use another stream. */
PetscBool SharesMemoryWithPETSc(void)
{
  return PetscMemTypeHost(KernelMemType()) || (PetscDefined(HAVE_KOKKOS) && !memory.separate);
}

PetscBool UseHost(PetscBool host)
{
  std::swap(host, memory.host);
  return host;
}

PetscBool UsesHost(void)
{
  return memory.host;
}

PetscErrorCode MemoryAvailable(size_t *bytes)
{
  size_t free = SIZE_MAX;

  PetscFunctionBegin;
  PetscCall(FathomKokkosInitialize());
#if defined(KOKKOS_ENABLE_CUDA)
  size_t total;

  PetscCheck(cudaMemGetInfo(&free, &total) == cudaSuccess, PETSC_COMM_SELF, PETSC_ERR_GPU, "cudaMemGetInfo() failed");
#elif defined(KOKKOS_ENABLE_HIP)
  size_t total;

  PetscCheck(hipMemGetInfo(&free, &total) == hipSuccess, PETSC_COMM_SELF, PETSC_ERR_GPU, "hipMemGetInfo() failed");
#endif
  *bytes = PetscMin(free, BelowLimit());
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A large array of the host takes far fewer page faults in huge pages, which Linux often gives only when asked. */
static void AskForHugePages([[maybe_unused]] void *array, [[maybe_unused]] size_t bytes)
{
#if defined(MADV_HUGEPAGE)
  constexpr size_t page = size_t{2} << 20;
  const size_t     lead = -reinterpret_cast<uintptr_t>(array) % page;

  if (bytes >= lead + page)
    (void)madvise(static_cast<char *>(array) + lead, (bytes - lead) / page * page, MADV_HUGEPAGE);
#endif
}

void MemoryTrim(void)
{
#if defined(__GLIBC__)
  (void)malloc_trim(0);
#endif
}

/* Only what is `counted` adds to the usage, and is subject to its limit. */
static PetscErrorCode TryAllocate(size_t bytes, bool counted, void **result)
{
  PetscFunctionBegin;
  PetscCall(FathomKokkosInitialize());
  *result = nullptr;
  if (!bytes || (counted && bytes > BelowLimit())) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TrafficCount(FATHOM_ALLOCATION));
  /* A large array that makes a new peak is likely to make that of a large run. */
  if (onHost && bytes >= 8 << 20 && memory.used >= 64 << 20 && memory.used + bytes > memory.peak) MemoryTrim();
  try {
    if (Protects() && !memory.host) *result = ProtectMalloc(bytes);
    else
      *result = memory.host ? Kokkos::kokkos_malloc<Kokkos::HostSpace>("Fathom", bytes)
                            : Kokkos::kokkos_malloc<MemorySpace>("Fathom", bytes);
  } catch (const std::exception &error) {
    PetscCall(PetscInfo(nullptr, "%s\n", error.what()));
  }
  if (!*result) PetscFunctionReturn(PETSC_SUCCESS);
  if (PetscMemTypeHost(KernelMemType())) AskForHugePages(*result, bytes);
  PetscCallCXX(memory.allocations.emplace(*result, Allocation{counted ? bytes : 0, static_cast<bool>(memory.host)}));
  if (counted) memory.used += bytes;
  memory.peak = PetscMax(memory.peak, memory.used);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Allocate(size_t bytes, bool counted, void **result)
{
  PetscFunctionBegin;
  PetscCall(TryAllocate(bytes, counted, result));
  PetscCheck(!bytes || *result, PETSC_COMM_SELF, PETSC_ERR_MEM,
             "Cannot allocate %zu bytes (%.4g MiB) in %s memory, where Fathom holds %.4g MiB%s", bytes,
             static_cast<double>(bytes) / mebibyte, memory.host ? Kokkos::HostSpace::name() : MemorySpace::name(),
             static_cast<double>(memory.used) / mebibyte,
             counted && bytes > BelowLimit() ? ": that would pass -fathom_memory_limit" : "");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KernelTryMalloc(size_t bytes, void *pointer)
{
  return TryAllocate(bytes, !memory.host, static_cast<void **>(pointer));
}

PetscErrorCode KernelMalloc(size_t bytes, void *pointer)
{
  return Allocate(bytes, !memory.host, static_cast<void **>(pointer));
}

PetscErrorCode KernelMallocCopy(size_t bytes, const void *host, void *pointer)
{
  PetscFunctionBegin;
  PetscCall(KernelMalloc(bytes, pointer));
  PetscCall(CopyFromHost(*static_cast<void **>(pointer), host, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KernelBeginFill(size_t bytes, void *pointer, void *hostPointer)
{
  void **host = static_cast<void **>(hostPointer);

  PetscFunctionBegin;
  PetscCall(KernelMalloc(bytes, pointer));
  *host = *static_cast<void **>(pointer);
  if (!PetscMemTypeHost(KernelMemType())) PetscCall(PetscMalloc(bytes, host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KernelEndFill(size_t bytes, void *kernel, void *hostPointer)
{
  void **host = static_cast<void **>(hostPointer);

  PetscFunctionBegin;
  if (*host != kernel) {
    PetscCall(CopyFromHost(kernel, *host, bytes));
    PetscCall(PetscFree(*host));
  }
  *host = nullptr;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KernelStage(size_t bytes, const void *host, void *pointer)
{
  void **array = static_cast<void **>(pointer);

  PetscFunctionBegin;
  PetscCall(Allocate(bytes, false, array));
  if (host) PetscCall(CopyFromHost(*array, host, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KernelFree(void *pointer)
{
  void **array = static_cast<void **>(pointer);

  PetscFunctionBegin;
  if (!*array) PetscFunctionReturn(PETSC_SUCCESS);
  const auto found = memory.allocations.find(*array);

  PetscCheck(found != memory.allocations.end(), PETSC_COMM_SELF, PETSC_ERR_PLIB, "The array is not kernel memory");
  if (found->second.host) PetscCallCXX(Kokkos::kokkos_free<Kokkos::HostSpace>(*array));
  else {
    if (ProtectHolds(*array)) ProtectFree(*array);
    else PetscCallCXX(Kokkos::kokkos_free<MemorySpace>(*array));
    memory.used -= found->second.bytes;
  }
  memory.allocations.erase(found);
  *array = nullptr;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ScratchReserve(FathomScratch *scratch, size_t bytes)
{
  PetscFunctionBegin;
  if (scratch->data && bytes <= scratch->bytes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KernelFree(&scratch->data));
  PetscCall(KernelMalloc(bytes, &scratch->data));
  scratch->bytes = bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class Byte, class Space>
using Bytes = Kokkos::View<Byte *, Space, Kokkos::MemoryUnmanaged>;

PetscErrorCode KernelMemzero(void *kernel, size_t bytes)
{
  PetscFunctionBegin;
  if (!bytes) PetscFunctionReturn(PETSC_SUCCESS); /* Kokkos would wait for the device */
  PetscCall(LaunchBegin("FathomMemzero"));
  if (onHost || memory.host) memset(kernel, 0, bytes);
  else PetscCallCXX(Kokkos::deep_copy(Execution(), Bytes<char, MemorySpace>(static_cast<char *>(kernel), bytes), 0));
  PetscCall(LaunchEnd());
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <bool toKernel, bool fromKernel>
static PetscErrorCode Copy(void *to, const void *from, size_t bytes)
{
  using To   = std::conditional_t<toKernel, MemorySpace, Kokkos::HostSpace>;
  using From = std::conditional_t<fromKernel, MemorySpace, Kokkos::HostSpace>;

  PetscFunctionBegin;
  if (!bytes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TrafficCount(toKernel == fromKernel ? FATHOM_LAUNCH : FATHOM_COPY));
  if (onHost || memory.host) {
    PetscCheck(!Protects() || ((toKernel || !ProtectHolds(to)) && (fromKernel || !ProtectHolds(from))), PETSC_COMM_SELF,
               PETSC_ERR_PLIB, "A copy takes kernel memory for the host's");
    if (!memory.host) ProtectEnterCopy();
    if (to != from) memcpy(to, from, bytes);
    ProtectLeaveKernel();
  } else
    PetscCallCXX(Kokkos::deep_copy(Execution(), Bytes<char, To>(static_cast<char *>(to), bytes),
                                   Bytes<const char, From>(static_cast<const char *>(from), bytes)));
  if (toKernel != fromKernel && !memory.host) PetscCall(KernelFence());
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KernelMemcpy(void *kernel, const void *source, size_t bytes)
{
  return Copy<true, true>(kernel, source, bytes);
}

PetscErrorCode CopyFromHost(void *kernel, const void *host, size_t bytes)
{
  return Copy<true, false>(kernel, host, bytes);
}

PetscErrorCode CopyToHost(void *host, const void *kernel, size_t bytes)
{
  return Copy<false, true>(host, kernel, bytes);
}

PetscErrorCode KernelFence(void)
{
  PetscFunctionBegin;
  PetscCall(TrafficCount(FATHOM_WAIT));
  if (!onHost) PetscCallCXX(Execution().fence());
  PetscFunctionReturn(PETSC_SUCCESS);
}
