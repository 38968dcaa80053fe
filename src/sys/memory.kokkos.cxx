/* Starts Kokkos, and manages kernel memory. */
#include "src/sys/kokkos.hpp"
#include <cstdlib>

using namespace fathom;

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
#if PetscDefined(HAVE_KOKKOS)
  PetscCall(PetscKokkosInitializeCheck());
#else
  if (!Kokkos::is_initialized()) {
    PetscCallCXX(Kokkos::initialize());
    /* Not in PetscFinalize(): PETSc may be started again, and Kokkos may not. */
    PetscCheck(!std::atexit([] { Kokkos::finalize(); }), PETSC_COMM_SELF, PETSC_ERR_SYS, "atexit() failed");
  }
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscMemType FathomMemType(void)
{
#if defined(KOKKOS_ENABLE_CUDA)
  return PETSC_MEMTYPE_CUDA;
#elif defined(KOKKOS_ENABLE_HIP)
  return PETSC_MEMTYPE_HIP;
#else
  static_assert(onHost, "Fathom supports Kokkos on hosts, CUDA and HIP");
  return PETSC_MEMTYPE_HOST;
#endif
}

PetscErrorCode FathomMalloc(size_t bytes, void *pointer)
{
  void **result = static_cast<void **>(pointer);

  PetscFunctionBegin;
  PetscCall(FathomKokkosInitialize());
  *result = nullptr;
  try {
    if (bytes) *result = Kokkos::kokkos_malloc<MemorySpace>("Fathom", bytes);
  } catch (const std::exception &) {
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_MEM, "Cannot allocate %zu bytes in %s memory", bytes, MemorySpace::name());
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomMallocCopy(size_t bytes, const void *host, void *pointer)
{
  PetscFunctionBegin;
  PetscCall(FathomMalloc(bytes, pointer));
  PetscCall(FathomCopyFromHost(*static_cast<void **>(pointer), host, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomFree(void *pointer)
{
  void **memory = static_cast<void **>(pointer);

  PetscFunctionBegin;
  if (*memory) PetscCallCXX(Kokkos::kokkos_free<MemorySpace>(*memory));
  *memory = nullptr;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomScratchReserve(FathomScratch *scratch, size_t bytes)
{
  PetscFunctionBegin;
  if (scratch->data && bytes <= scratch->bytes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomFree(&scratch->data));
  PetscCall(FathomMalloc(bytes, &scratch->data));
  scratch->bytes = bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class Byte, class Space>
using Bytes = Kokkos::View<Byte *, Space, Kokkos::MemoryUnmanaged>;

PetscErrorCode FathomMemzero(void *kernel, size_t bytes)
{
  PetscFunctionBegin;
  if (onHost) PetscCall(PetscMemzero(kernel, bytes));
  else PetscCallCXX(Kokkos::deep_copy(Execution(), Bytes<char, MemorySpace>(static_cast<char *>(kernel), bytes), 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class To, class From>
static PetscErrorCode Copy(void *to, const void *from, size_t bytes)
{
  PetscFunctionBegin;
  if (onHost) PetscCall(PetscMemcpy(to, from, bytes));
  else {
    const Bytes<char, To>         target(static_cast<char *>(to), bytes);
    const Bytes<const char, From> source(static_cast<const char *>(from), bytes);

    PetscCallCXX(Kokkos::deep_copy(Execution(), target, source));
    if (!std::is_same<To, From>::value) PetscCall(FathomFence());
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomMemcpy(void *kernel, const void *source, size_t bytes)
{
  return Copy<MemorySpace, MemorySpace>(kernel, source, bytes);
}

PetscErrorCode FathomCopyFromHost(void *kernel, const void *host, size_t bytes)
{
  return Copy<MemorySpace, Kokkos::HostSpace>(kernel, host, bytes);
}

PetscErrorCode FathomCopyToHost(void *host, const void *kernel, size_t bytes)
{
  return Copy<Kokkos::HostSpace, MemorySpace>(host, kernel, bytes);
}

PetscErrorCode FathomFence(void)
{
  PetscFunctionBegin;
  if (!onHost) PetscCallCXX(Execution().fence());
  PetscFunctionReturn(PETSC_SUCCESS);
}
