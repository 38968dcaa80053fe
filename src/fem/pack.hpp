/*
  A pack holds one number for each of several cells of a batch. On a host it is a vector register, so that the arithmetic
  of one cell, written once, runs on all its lanes; on a device it is a single number, and the lanes are threads.
*/
#pragma once

#include "src/fem/space.h"
#include "src/sys/kokkos.hpp"
#include <cstring>

/* Packs never cross the library's interface, so it does not matter how they are passed where the registers are narrower. */
#if defined(__GNUC__) && !defined(__CUDACC__)
  #pragma GCC diagnostic ignored "-Wpsabi"
#endif

/* For a stage that several kernels, or several places in one, share. */
#define FATHOM_STAGE __attribute__((noinline)) KOKKOS_FUNCTION

#if defined(__CUDACC__)
  #define FATHOM_UNROLL
#else
  #define FATHOM_UNROLL _Pragma("GCC unroll 16")
#endif

namespace fathom {

#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
template <class T>
using Pack = T;

template <class T>
KOKKOS_FORCEINLINE_FUNCTION T Lane(T pack, int)
{
  return pack;
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION void SetLane(T &pack, int, T value)
{
  pack = value;
}
#else
template <class T>
struct Register {
  typedef T type __attribute__((vector_size(FATHOM_BATCH * sizeof(float))));
};

template <class T>
using Pack = typename Register<T>::type;

template <class V>
KOKKOS_FORCEINLINE_FUNCTION auto Lane(V pack, int lane)
{
  return pack[lane];
}

template <class V, class T>
KOKKOS_FORCEINLINE_FUNCTION void SetLane(V &pack, int lane, T value)
{
  pack[lane] = value;
}
#endif

template <class T>
constexpr int lanes = sizeof(Pack<T>) / sizeof(T);

template <class T>
constexpr FathomPrecision precisionOf = sizeof(T) == sizeof(float) ? FATHOM_PRECISION_SINGLE : FATHOM_PRECISION_DOUBLE;

template <class T>
KOKKOS_FORCEINLINE_FUNCTION Pack<T> Splat(T value)
{
  return value - Pack<T>{}; /* unlike adding zero, this compiles to a broadcast alone */
}

template <class V>
KOKKOS_FORCEINLINE_FUNCTION V Abs(V x)
{
  return x < 0 ? -x : x;
}

/* The cells of a pack: lanes<T> of them, from `lane` on in their batch. */
struct Cells {
  PetscInt batch;
  int      lane;
};

/* A pack's window on an array laid out as [batch][entry][lane]. */
template <class T>
struct Window {
  using Number = std::remove_const_t<T>;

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
  KOKKOS_FORCEINLINE_FUNCTION Pack<Number> operator[](int entry) const
  {
    return *reinterpret_cast<const Pack<Number> *>(From(entry).data);
  }
  KOKKOS_FORCEINLINE_FUNCTION void Set(int entry, Pack<Number> value) const
  {
    *reinterpret_cast<Pack<Number> *>(From(entry).data) = value;
  }
};

/* Calls body(cells, scratch) for each pack of the batches first to end - 1, with `size` packs of scratch memory. */
template <class T, class Body>
PetscErrorCode ForPacks(const char name[], PetscInt first, PetscInt end, size_t size, FathomScratch *scratch,
                        const Body &body)
{
  constexpr int    perBatch = FATHOM_BATCH / lanes<T>;
  const PetscCount nPacks   = static_cast<PetscCount>(end - first) * perBatch;
  const PetscCount nWorkers = std::min<PetscCount>(nPacks, onHost ? Execution().concurrency() : 1 << 14);

  PetscFunctionBegin;
  if (!nPacks) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomScratchReserve(scratch, nWorkers * size * sizeof(Pack<T>)));
  Pack<T> *const memory = static_cast<Pack<T> *>(scratch->data);
  /* Host threads take runs of packs, for their caches; device threads take turns, for coalesced access. */
  const auto work = KOKKOS_LAMBDA(PetscCount worker)
  {
    const PetscCount begin = onHost ? nPacks * worker / nWorkers : worker;
    const PetscCount stop  = onHost ? nPacks * (worker + 1) / nWorkers : nPacks;

    for (PetscCount i = begin; i < stop; i += onHost ? 1 : nWorkers)
      body(Cells{first + static_cast<PetscInt>(i / perBatch), static_cast<int>(i % perBatch) * lanes<T>},
           memory + worker * size);
  };
  PetscCall(For(name, nWorkers, work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A function of a space: the entries that the rank owns, and apart from them its ghosts and constrained dofs. */
template <class T>
struct Dofs {
  using Number = std::remove_const_t<T>;

  const int *indices;
  int        perCell, nOwned;
  T         *owned, *rest;

  Dofs() = default;
  Dofs(FathomSpace space, T *ownedEntries, T *otherEntries)
      : indices(space->kernelDofs), perCell(space->element.nNodes * space->element.nComponents), nOwned(space->nOwned),
        owned(ownedEntries), rest(otherEntries)
  {
  }

  KOKKOS_FORCEINLINE_FUNCTION const int *Indices(Cells cells) const
  {
    return Window<const int>(indices, cells, perCell).data;
  }

  template <bool allOwned>
  KOKKOS_FORCEINLINE_FUNCTION T &At(int dof) const
  {
    return *(allOwned || dof < nOwned ? owned + dof : rest + (dof - nOwned));
  }

  template <bool allOwned = false>
  KOKKOS_FORCEINLINE_FUNCTION void Gather(Cells cells, Number factor, Pack<Number> *__restrict__ nodal) const
  {
    const int *index = Indices(cells);

    for (int i = 0; i < perCell; i++, index += FATHOM_BATCH) {
      Pack<Number> pack{};

      for (int l = 0; l < lanes<Number>; l++) SetLane(pack, l, At<allOwned>(index[l]));
      nodal[i] = factor * pack;
    }
  }

  template <bool allOwned = false>
  KOKKOS_FORCEINLINE_FUNCTION void Scatter(Cells cells, bool atomic, const Pack<Number> *nodal) const
  {
    const int    *index  = Indices(cells);
    const Number *values = reinterpret_cast<const Number *>(nodal);

    if (atomic) {
      for (int i = 0; i < perCell * lanes<Number>; i++)
        Add(true, At<allOwned>(index[i / lanes<Number> * FATHOM_BATCH + i % lanes<Number>]), values[i]);
      return;
    }
    for (int i = 0; i < perCell; i++, index += FATHOM_BATCH, values += lanes<Number>) {
      for (int l = 0; l < lanes<Number>; l++) At<allOwned>(index[l]) += values[l];
    }
  }
};

} // namespace fathom
