/* The rows of a sparse matrix in a kernel. V is the type of its values and T that of the vectors. */
#pragma once

#include "src/sys/team.hpp"

namespace fathom {

template <class V>
struct Rows {
  const int32_t  *rows, *columns; /* the first is NULL if all rows are stored */
  const PetscInt *starts;
  const V        *values;

  KOKKOS_FORCEINLINE_FUNCTION PetscCount Index(PetscCount i) const { return rows ? rows[i] : i; }

  /* Adds the entries first, first + stride, ... of stored row i, times x. */
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION T Dot(PetscCount i, PetscCount first, int stride, const T *x) const
  {
    T sum = 0;

    for (PetscCount k = first, end = starts[i + 1]; k < end; k += stride) sum += values[k] * x[columns[k]];
    return sum;
  }

  /*
    Calls store(row, sum) with the products of n stored rows from `first` on. 2^shift threads share a row, and leave
    their sums in `parts`, which is in use until the team's next barrier.
  */
  template <class T, class Store>
  KOKKOS_FORCEINLINE_FUNCTION void Dots(const Team &team, PetscCount first, int n, int shift, const T *x, T *parts,
                                        const Store &store) const
  {
    const int lanes = 1 << shift;

    for (int w = team.team_rank(); w < n << shift; w += team.team_size()) {
      const PetscCount i = first + (w >> shift);

      parts[w] = Dot(i, static_cast<PetscCount>(starts[i]) + (w & (lanes - 1)), lanes, x);
    }
    team.team_barrier();
    for (int r = team.team_rank(); r < n; r += team.team_size()) {
      T sum = 0;

      for (int lane = 0; lane < lanes; lane++) sum += parts[(r << shift) + lane];
      store(Index(first + r), sum);
    }
  }

  /* Adds the entries lane, lane + stride, ... of stored row i, times that row's entry of alpha x, to y. */
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void Spread(PetscCount i, PetscCount lane, int stride, bool atomic, T alpha, const T *x,
                                          T *y) const
  {
    const T factor = alpha * x[Index(i)];

    for (PetscCount k = starts[i] + lane, end = starts[i + 1]; k < end; k += stride)
      Add<T>(atomic, y[columns[k]], values[k] * factor);
  }
};

} // namespace fathom
