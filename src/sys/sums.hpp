/* Several sums in one pass. */
#pragma once

#include "src/sys/kokkos.hpp"

namespace fathom {

/* Terms has `count`, and an operator()(i, add) that calls add(k, term) for each sum k. */
template <class Terms>
struct SumsKernel {
  using value_type = double[];

  /* A host takes a run of entries at a time, with a vector register for each sum, or several for a single one. */
  static constexpr int run = onHost ? 1024 : 1, lanes = !onHost ? 1 : Terms::count > 1 ? 4 : 16;

  Terms      terms;
  PetscCount n;
  int        value_count = Terms::count;

  KOKKOS_FUNCTION void operator()(PetscCount r, double sums[]) const
  {
    const PetscCount end                        = n < (r + 1) * run ? n : (r + 1) * run;
    PetscCount       i                          = r * run;
    double           parts[Terms::count][lanes] = {};

    for (; i + lanes <= end; i += lanes) {
      for (int l = 0; l < lanes; l++) terms(i + l, [&](int k, double term) { parts[k][l] += term; });
    }
    for (; i < end; i++) terms(i, [&](int k, double term) { parts[k][0] += term; });
    for (int k = 0; k < Terms::count; k++) {
      for (int l = 0; l < lanes; l++) sums[k] += parts[k][l];
    }
  }
};

/* This rank's sums over 0 <= i < n: on the host if that `waits`, else in kernel memory. */
template <bool waits = true, class Terms>
PetscErrorCode Sum(const char name[], PetscCount n, const Terms &terms, double sums[])
{
  using Space       = std::conditional_t<waits, Kokkos::HostSpace, MemorySpace>;
  constexpr int run = SumsKernel<Terms>::run;

  return Reduce<waits>(name, (n + run - 1) / run, SumsKernel<Terms>{terms, n},
                       Kokkos::View<double *, Space, Kokkos::MemoryUnmanaged>(sums, Terms::count));
}

} // namespace fathom
