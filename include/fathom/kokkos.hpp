/* The execution space on which Fathom's kernels, and the densities of its users, run. */
#pragma once

#include <fathom/sys.h>
#include <Kokkos_Core.hpp>
#if PetscDefined(HAVE_KOKKOS)
  #include <petsc_kokkos.hpp>
#endif

namespace fathom {

using ExecutionSpace = Kokkos::DefaultExecutionSpace;
using MemorySpace    = ExecutionSpace::memory_space;
using Range          = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<PetscCount>>;

constexpr bool onHost = std::is_same<MemorySpace, Kokkos::HostSpace>::value;

/* PETSc's own instance where it has one, so that kernels share its stream. Valid after FathomKokkosInitialize(). */
inline ExecutionSpace Execution()
{
#if PetscDefined(HAVE_KOKKOS)
  return PetscGetKokkosExecutionSpace();
#else
  return ExecutionSpace();
#endif
}

} // namespace fathom
