/*
  The arithmetic of a cell is written once, for two kinds of workers. On a host one thread takes several cells of a batch,
  in the lanes of a vector register. On a device a team takes several cells, and some of its threads share each.
*/
#pragma once

#include "src/fem/space.h"
#include "src/linalg/bundle.hpp"
#include "src/sys/team.hpp"

/* Packs never cross the library's interface, so it does not matter how they are passed where the registers are narrower. */
#if defined(__GNUC__) && !defined(__CUDACC__)
  #pragma GCC diagnostic ignored "-Wpsabi"
#endif

/* For a stage that several kernels, or several places in one, share. On a device a call would need a stack. */
#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
  #define FATHOM_STAGE KOKKOS_FORCEINLINE_FUNCTION
  #define FATHOM_UNROLL
#else
  #define FATHOM_STAGE  __attribute__((noinline))
  #define FATHOM_UNROLL _Pragma("GCC unroll 16")
#endif

namespace fathom {

/* A pack holds one number for each of several cells. */
#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
template <class T>
using Pack = T;
#else
template <class T>
struct Register {
  typedef T type __attribute__((vector_size(FATHOM_BATCH * sizeof(float))));
};

template <class T>
using Pack = typename Register<T>::type;
#endif

/* A pack at any address of an array. */
template <class T>
struct __attribute__((packed, may_alias)) LoosePack {
  Pack<T> lanes;
};

template <class T>
constexpr int lanes = sizeof(Pack<T>) / sizeof(T);

template <class T>
constexpr FathomPrecision precisionOf = sizeof(T) == sizeof(float) ? FATHOM_PRECISION_SINGLE : FATHOM_PRECISION_DOUBLE;

/* In these V is a pack, or a single number. */
template <class V>
KOKKOS_FORCEINLINE_FUNCTION auto Lane(V pack, [[maybe_unused]] int lane)
{
  if constexpr (std::is_floating_point<V>::value) return pack;
  else return pack[lane];
}

template <class V, class T>
KOKKOS_FORCEINLINE_FUNCTION void SetLane(V &pack, [[maybe_unused]] int lane, T value)
{
  if constexpr (std::is_floating_point<V>::value) pack = value;
  else pack[lane] = value;
}

template <class V, class T>
KOKKOS_FORCEINLINE_FUNCTION V Splat(T value)
{
  return value - V{}; /* unlike adding zero, this compiles to a broadcast alone */
}

template <class V>
KOKKOS_FORCEINLINE_FUNCTION V Abs(V x)
{
  return x < 0 ? -x : x;
}

/* The cells from `lane` on in a batch. */
struct Cells {
  PetscInt batch;
  int      lane;
  PetscInt slot   = 0; /* the place of the batch in its schedule */
  int      column = 0; /* of a bundle: the first of a strip */
};

/*
  The workers. Each has `width` cells, whose numbers are of type V. Of a loop it takes the iterations from `rank` on,
  `step` apart, so that a point or a node always has the same thread. Sync() waits for the others, who must all call it.
*/
template <class T>
struct Lanes : Cells {
  using Number = T;
  using V      = Pack<T>;

  static constexpr bool inTeam = false;
  static constexpr int  width = lanes<T>, nColumns = 1, rank = 0, step = 1;

  bool allOwned, atomic; /* whether all dofs are known to be owned, and whether others may add to them meanwhile */

  void Sync() const {}
};

/* One cell, with n columns of a bundle in the lanes. */
template <class T, int n = stripWidth>
struct ColumnLanes : Lanes<T> {
  using V = Strip<T, n>;

  static constexpr int width = 1, nColumns = n;
};

template <class T>
struct CellThreads : Cells {
  using Number = T;
  using V      = T;

  static constexpr bool inTeam = true, allOwned = false, atomic = true;
  static constexpr int  width = 1, nColumns = 1;

  int         rank, step;
  const Team &team;

  KOKKOS_FORCEINLINE_FUNCTION void Sync() const { team.team_barrier(); }
};

template <class Worker>
using ValueOf = typename Worker::V;

/* A worker's window on an array laid out as [batch][entry][lane]. */
template <class T, class V = Pack<std::remove_const_t<T>>>
struct Window {
  T *data;

  KOKKOS_FORCEINLINE_FUNCTION Window(T *start) : data(start) {}
  KOKKOS_FORCEINLINE_FUNCTION Window(T *array, Cells cells, size_t nEntries)
      : data(array + cells.batch * nEntries * FATHOM_BATCH + cells.lane)
  {
  }

  KOKKOS_FORCEINLINE_FUNCTION Window From(int entry) const
  {
    return data + static_cast<ptrdiff_t>(entry) * FATHOM_BATCH;
  }
  KOKKOS_FORCEINLINE_FUNCTION V operator[](int entry) const
  {
    if constexpr (std::is_class<V>::value) return Splat<V>(*From(entry).data);
    else return *reinterpret_cast<const V *>(From(entry).data);
  }
  KOKKOS_FORCEINLINE_FUNCTION void Set(int entry, V value) const { *reinterpret_cast<V *>(From(entry).data) = value; }
};

/* A function of a space: the entries that the rank owns, and apart from them its ghosts and constrained dofs. */
template <class T, bool bundled = false>
struct Dofs {
  using Number = std::remove_const_t<T>;

  const int *indices, *runs;
  int        nNodes, perCell, nOwned;
  T         *owned, *rest;

  Dofs() = default;
  Dofs(FathomSpace space, T *ownedEntries, T *otherEntries)
      : indices(space->kernelDofs), runs(space->runs), nNodes(space->element.nNodes),
        perCell(nNodes * space->element.nComponents), nOwned(space->nOwned), owned(ownedEntries), rest(otherEntries)
  {
  }

  KOKKOS_FORCEINLINE_FUNCTION const int *Indices(Cells cells) const
  {
    return Window<const int, int>(indices, cells, perCell).data;
  }

  template <bool allOwned>
  KOKKOS_FORCEINLINE_FUNCTION T &At(int dof) const
  {
    constexpr ptrdiff_t width = bundled ? FATHOM_BUNDLE : 1;

    return *(allOwned || dof < nOwned ? owned + dof * width : rest + (dof - nOwned) * width);
  }

  /* A host asks for the rows of a bundle that its cell of the next batch has. */
  template <class Worker>
  KOKKOS_FORCEINLINE_FUNCTION void FetchRows([[maybe_unused]] const Worker &cells,
                                             [[maybe_unused]] PetscInt      nBatches) const
  {
    if constexpr (bundled && !Worker::inTeam) {
      if (cells.batch + 1 >= nBatches || cells.column) return;
      const int *index = Indices({cells.batch + 1, cells.lane});

      for (int i = 0; i < perCell; i++) Prefetch(&At<true>(index[i * FATHOM_BATCH]));
    }
  }

  /* The entries i of a host's cells as one pack, if they lie in a run; else NULL. */
  template <class Worker>
  KOKKOS_FORCEINLINE_FUNCTION auto *Run(const Worker &cells, int i) const
  {
    using Whole     = std::conditional_t<std::is_const<T>::value, const LoosePack<Number>, LoosePack<Number>>;
    const int first = runs ? runs[static_cast<size_t>(cells.batch) * perCell + i] : -1;

    return first < 0 ? nullptr : reinterpret_cast<Whole *>(owned + first + cells.lane);
  }

  /* Entry i of the cells. */
  template <bool allOwned = false, class Worker>
  KOKKOS_FORCEINLINE_FUNCTION ValueOf<Worker> Load(const Worker &cells, int i) const
  {
    const int      *index = Indices(cells) + static_cast<ptrdiff_t>(i) * FATHOM_BATCH;
    ValueOf<Worker> pack{};

    if constexpr (bundled) pack = *reinterpret_cast<const ValueOf<Worker> *>(&At<allOwned>(*index) + cells.column);
    else {
      if constexpr (!Worker::inTeam) {
        if (const auto *run = Run(cells, i)) return run->lanes;
      }
      for (int l = 0; l < Worker::width; l++) SetLane(pack, l, At<allOwned>(index[l]));
    }
    return pack;
  }

  /* nodal = factor * the cells' entries. With `centred`, each component is less its value at the first node. */
  template <bool allOwned = false, bool centred = false, class Worker>
  KOKKOS_FORCEINLINE_FUNCTION void Gather(const Worker &cells, Number factor, ValueOf<Worker> *__restrict__ nodal) const
  {
    if constexpr (centred) {
      for (int first = 0; first < perCell; first += nNodes) {
        const ValueOf<Worker> origin = Load<allOwned>(cells, first);

        for (int i = first + cells.rank; i < first + nNodes; i += cells.step)
          nodal[i] = factor * (Load<allOwned>(cells, i) - origin);
      }
    } else {
      for (int i = cells.rank; i < perCell; i += cells.step) nodal[i] = factor * Load<allOwned>(cells, i);
    }
    cells.Sync();
  }

  template <bool allOwned = false, class Worker>
  KOKKOS_FORCEINLINE_FUNCTION void Scatter(const Worker &cells, const ValueOf<Worker> *nodal) const
  {
    constexpr int width  = Worker::width;
    const int    *index  = Indices(cells);
    const Number *values = reinterpret_cast<const Number *>(nodal);

    if constexpr (bundled) {
      constexpr int nColumns = Worker::nColumns;

      for (int i = cells.rank; i < perCell; i += cells.step) {
        Number *row = &At<allOwned>(index[i * FATHOM_BATCH]) + cells.column;

        for (int j = 0; cells.atomic && j < nColumns; j++) Add(true, row[j], values[i * nColumns + j]);
        if (!cells.atomic) *reinterpret_cast<ValueOf<Worker> *>(row) += nodal[i];
      }
    } else if (cells.atomic) {
      for (int i = cells.rank; i < perCell * width; i += cells.step)
        Add(true, At<allOwned>(index[i / width * FATHOM_BATCH + i % width]), values[i]);
    } else if constexpr (!Worker::inTeam) {
      for (int i = 0; i < perCell; i++, index += FATHOM_BATCH, values += width) {
        auto *const run = Run(cells, i);

        if (run) run->lanes += nodal[i];
        for (int l = 0; l < width && !run; l++) At<allOwned>(index[l]) += values[l];
      }
    }
  }
};

} // namespace fathom
