/* What every kernel file needs: the execution space and loops over it. Only what Kokkos 3.4 and 5 share is used. */
#pragma once

#include "src/sys/memory.h"
#include "src/sys/traffic.h"
#include <fathom/kokkos.hpp>

namespace fathom {

/* The range of a loop under UseHost(). */
using HostRange = Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace, Kokkos::IndexType<PetscCount>>;

/* Calls body(i) for 0 <= i < n. */
template <class Body>
PetscErrorCode For(const char name[], PetscCount n, const Body &body)
{
  PetscFunctionBegin;
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  const Range range(Execution(), 0, n);

  PetscCall(LaunchBegin(name));
  if (!onHost && UsesHost()) PetscCallCXX(Kokkos::parallel_for(name, HostRange(0, n), body));
  else PetscCallCXX(Kokkos::parallel_for(name, range, body));
  PetscCall(LaunchEnd());
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Kernel memory as the result of a reduction. */
template <class T>
using InPlace = Kokkos::View<T, MemorySpace, Kokkos::MemoryUnmanaged>;

/*
  Calls body(i, partial) for 0 <= i < n, and reduces into result: a variable for a sum, or a Kokkos reducer. The host
  `waits` unless the result is InPlace.
*/
template <bool waits = true, class Body, class Result>
PetscErrorCode Reduce(const char name[], PetscCount n, const Body &body, Result &&result)
{
  const Range range(Execution(), 0, n);

  PetscFunctionBegin;
  PetscCall(LaunchBegin(name));
  if (!onHost && waits && UsesHost()) {
    if constexpr (waits)
      PetscCallCXX(Kokkos::parallel_reduce(name, HostRange(0, n), body, std::forward<Result>(result)));
  } else PetscCallCXX(Kokkos::parallel_reduce(name, range, body, std::forward<Result>(result)));
  PetscCall(LaunchEnd());
  if (waits) PetscCall(TrafficCount(FATHOM_WAIT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces each of n counts by the sum up to it. */
template <class T>
PetscErrorCode Accumulate(const char name[], PetscCount n, T counts[])
{
  const auto body = KOKKOS_LAMBDA(PetscCount i, T & sum, bool last)
  {
    sum += counts[i];
    if (last) counts[i] = sum;
  };

  const Range range(Execution(), 0, n);

  PetscFunctionBegin;
  PetscCall(LaunchBegin(name));
  if (!onHost && UsesHost()) {
    for (PetscCount i = 1; i < n; i++) counts[i] += counts[i - 1];
  } else PetscCallCXX(Kokkos::parallel_scan(name, range, body));
  PetscCall(LaunchEnd());
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether two iterations of a loop may run at once, so that sums into shared entries must be atomic. */
inline bool Concurrent()
{
  return Execution().concurrency() > 1;
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION void Add(bool atomic, T &sum, T term)
{
  if (atomic) Kokkos::atomic_add(&sum, term);
  else sum += term;
}

constexpr size_t cacheLine = 64;

/*
  Asks a host for the line at any address, valid or not. It goes to the second level of the cache, which takes more requests
  at once than the first, unless it is needed `soon`. GCC drops a call to a function that does nothing else, so force such a
  function inline.
*/
template <bool soon = false>
KOKKOS_FORCEINLINE_FUNCTION void Prefetch([[maybe_unused]] const void *address)
{
#if !defined(KOKKOS_ENABLE_CUDA) && !defined(KOKKOS_ENABLE_HIP)
  __builtin_prefetch(address, 0, soon ? 3 : 2);
#endif
}

} // namespace fathom
