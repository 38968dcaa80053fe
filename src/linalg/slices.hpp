/* The slices of a sparse matrix in a host's kernel. V is the type of its values and T that of the vectors. */
#pragma once

#include "src/linalg/bundle.hpp"
#include "src/linalg/csr.h"

namespace fathom {

/* A number for each row of a slice, at any address. A device's compiler has no vector types. */
#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
template <class T>
struct Column {
  T lanes[FATHOM_SLICE];

  KOKKOS_FORCEINLINE_FUNCTION T operator[](int lane) const { return lanes[lane]; }
  template <class V, class X>
  KOKKOS_FORCEINLINE_FUNCTION void Add(const V *values, const X &x)
  {
    for (int lane = 0; lane < FATHOM_SLICE; lane++) lanes[lane] += values[lane] * x(lane);
  }
  KOKKOS_FORCEINLINE_FUNCTION void Add(const Column &other)
  {
    for (int lane = 0; lane < FATHOM_SLICE; lane++) lanes[lane] += other.lanes[lane];
  }
};
#else
template <class T>
struct Column {
  typedef T            Half __attribute__((vector_size(FATHOM_SLICE * sizeof(float))));
  static constexpr int nParts = sizeof(T) / sizeof(float), width = FATHOM_SLICE / nParts;
  Half                 parts[nParts];

  KOKKOS_FORCEINLINE_FUNCTION T    operator[](int lane) const { return parts[lane / width][lane % width]; }
  KOKKOS_FORCEINLINE_FUNCTION void Add(const Column &other)
  {
    for (int k = 0; k < nParts; k++) parts[k] += other.parts[k];
  }
  /* Left to itself, GCC vectorizes along the rows instead. */
  template <class V, class X>
  KOKKOS_FORCEINLINE_FUNCTION void Add(const V *v, const X &x)
  {
    if constexpr (nParts == 1)
      parts[0] +=
        Half{v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]} * Half{x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7)};
    else {
      parts[0] += Half{v[0], v[1], v[2], v[3]} * Half{x(0), x(1), x(2), x(3)};
      parts[1] += Half{v[4], v[5], v[6], v[7]} * Half{x(4), x(5), x(6), x(7)};
    }
  }
};
#endif

/* The columns of a step that lie close together. */
struct NearColumns {
  const int32_t *words;

  KOKKOS_FORCEINLINE_FUNCTION PetscCount operator[](int lane) const
  {
    return PetscCount{words[0]} + static_cast<uint16_t>(static_cast<uint32_t>(words[1 + lane / 2]) >> 16 * (lane % 2));
  }
};

template <class V>
struct Slices {
  static constexpr int lanes = FATHOM_SLICE;
  static constexpr int ahead = 16 * lanes; /* the entries by which requests to the memory lead the products */
  const FathomSlice   *slices;
  const int32_t       *columns;
  const V             *values;

  explicit Slices(const FathomCSRBlock &block)
      : slices(block.slices), columns(block.columns), values(static_cast<const V *>(block.values))
  {
  }

  /* Calls run(values, first column) or gather(values, columns) for each step of slice s. */
  template <class Run, class Gather>
  KOKKOS_FORCEINLINE_FUNCTION void Walk(PetscCount s, const Run &run, const Gather &gather) const
  {
    const int32_t *j = columns + slices[s].columns;
    const V *v = values + slices[s].stored, *const last = v + (slices[s + 1].values - slices[s].values);

    for (const int32_t *const end = j + slices[s].nRuns; j < end; j++, v += lanes) {
      Prefetch<true>(v + ahead);
      run(v, static_cast<PetscCount>(*j));
    }
    for (; v < last; v += lanes) {
      Prefetch<true>(v + ahead);
      Prefetch<true>(j + ahead);
      if (*j >= 0) {
        gather(v, NearColumns{j});
        j += 1 + lanes / 2;
      } else {
        gather(v, j + 1);
        j += 1 + lanes;
      }
    }
  }

  /* Calls store(first row, their number, sums) with the products of the rows of slice s and x. */
  template <class T, class Store>
  KOKKOS_FORCEINLINE_FUNCTION void Dot(PetscCount s, const T *x, const Store &store) const
  {
    const PetscCount row = slices[s].row, n = slices[s + 1].row - row;
    Column<T>        sums{}, others{};

    /* Two sums in turns hide the latency of the additions. */
    Walk(
      s,
      [&](const V *v, PetscCount j) {
        sums.Add(v, [&](int lane) { return x[j + lane]; });
        const Column<T> last = sums;
        sums                 = others;
        others               = last;
      },
      [&](const V *v, auto j) { sums.Add(v, [&](int lane) { return x[j[lane]]; }); });
    sums.Add(others);
    store(row, static_cast<int>(n), sums);
  }

  /* The rows whose sums with all strips of a bundle fit into the registers together. */
  static constexpr int together = stripsInRow < lanes ? lanes / stripsInRow : 1;

  /* Calls store(strip, sum) for so many rows of slice s, from the lane `first` on, with the rows of a bundle. */
  template <class Store>
  KOKKOS_FORCEINLINE_FUNCTION void DotStrips(PetscCount s, int first, const Strip<V> *x, const Store &store) const
  {
    const PetscCount row = slices[s].row + first, n = slices[s + 1].row - row;
    Strip<V>         sums[together][stripsInRow] = {};
    const auto       add                         = [&](int lane, V value, PetscCount column) {
      for (int k = 0; k < stripsInRow; k++) sums[lane][k] += value * x[column * stripsInRow + k];
    };

    Walk(
      s,
      [&](const V *v, PetscCount j) {
        for (int lane = 0; lane < together; lane++) add(lane, v[first + lane], j + first + lane);
      },
      [&](const V *v, auto j) {
        for (int lane = 0; lane < together; lane++) add(lane, v[first + lane], j[first + lane]);
      });
    for (int lane = 0; lane < together; lane++) {
      for (int k = 0; k < stripsInRow; k++) {
        if (lane < n) store((row + lane) * stripsInRow + k, sums[lane][k]);
      }
    }
  }

  /* Adds the rows of slice s, each times its entry of alpha x, to y. */
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void Spread(PetscCount s, bool atomic, T alpha, const T *x, T *y) const
  {
    const PetscCount row = slices[s].row, n = slices[s + 1].row - row;
    T                factors[lanes] = {};

    if (n == lanes) {
      for (int lane = 0; lane < lanes; lane++) factors[lane] = alpha * x[row + lane];
    } else {
      for (int lane = 0; lane < n; lane++) factors[lane] = alpha * x[row + lane];
    }
    Walk(
      s,
      [&](const V *v, PetscCount j) {
        Column<T> sums;

        for (int lane = 0; lane < lanes && atomic; lane++) Add<T>(true, y[j + lane], v[lane] * factors[lane]);
        if (atomic) return;
        memcpy(&sums, y + j, sizeof(sums));
        sums.Add(v, [&](int lane) { return factors[lane]; });
        memcpy(y + j, &sums, sizeof(sums));
      },
      [&](const V *v, auto j) {
        for (int lane = 0; lane < lanes; lane++) Add<T>(atomic, y[j[lane]], v[lane] * factors[lane]);
      });
  }
};

} // namespace fathom
