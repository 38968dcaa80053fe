/* MATSOLVERCYCLIC: the kernels on a rank's rows. They take a complex entry as two real numbers. */
#include "mat/cyclic/rows.h"
#include "src/sys/kokkos.hpp"

using namespace fathom;

namespace {

constexpr int reals = CYCLIC_REALS;

struct Rows {
  double    *entries;
  PetscCount first, lda;

  explicit Rows(const CyclicRows *rows)
      : entries(reinterpret_cast<double *>(rows->entries)), first(rows->first), lda(rows->lda)
  {
  }

  KOKKOS_INLINE_FUNCTION double *At(PetscCount i, PetscCount j) const
  {
    return entries + reals * (i - first + j * lda);
  }

  KOKKOS_INLINE_FUNCTION double Size(PetscCount i, PetscCount j) const
  {
    return fabs(At(i, j)[0]) + (reals > 1 ? fabs(At(i, j)[reals - 1]) : 0);
  }
};

/* Rows cut into the stretches that one iteration takes. */
struct Stretches {
  PetscCount top, bottom, length, count;

  Stretches(PetscCount top, PetscCount n, PetscCount length)
      : top(top), bottom(top + n), length(length), count((n + length - 1) / length)
  {
  }

  KOKKOS_INLINE_FUNCTION PetscCount Begin(PetscCount k) const { return top + k % count * length; }
  KOKKOS_INLINE_FUNCTION PetscCount End(PetscCount k) const { return PetscMin(Begin(k) + length, bottom); }
};

/* On a device neighbouring threads must read neighbouring entries; on a host one thread must. */
PetscCount StretchLength(const CyclicRows *rows)
{
  return rows->host ? 4096 : 1;
}

template <class T, bool forward, bool mirrored>
PetscErrorCode Pack(Cyclic cyclic, const CyclicRows *rows, bool lower, PetscCount part, CyclicBlock block,
                    CyclicScaling scaling, void *buffer)
{
  const PetscCount tile = cyclic->tile, nParts = cyclic->nParts;
  const auto       left = static_cast<PetscCount>(block.offset / block.stride);
  const Stretches  stretches(static_cast<PetscCount>(block.offset % block.stride), block.length, StretchLength(rows));
  const Rows       matrix(rows);

  return For(
    "CyclicPack", stretches.count * block.nRuns, KOKKOS_LAMBDA(PetscCount k) {
      const PetscCount run = k / stretches.count, column = left + run, end = stretches.End(k);
      const PetscCount j      = (column / tile * nParts + part) * tile + column % tile;
      const double     scale  = scaling.columns ? scaling.columns[j] : 1;
      T *const         packed = static_cast<T *>(buffer) + reals * run * block.length;

      /* What lies above the diagonal of a result is undefined. */
      for (PetscCount i = PetscMax(stretches.Begin(k), lower && !forward ? j + mirrored : 0); i < end; i++) {
        const double rowScale = scaling.rows ? scaling.rows[i] : 1;
        double      *entry    = mirrored ? matrix.At(j, i) : matrix.At(i, j);
        T           *other    = packed + reals * (i - stretches.top);

        for (int c = 0; c < reals; c++) {
          if (forward) other[c] = static_cast<T>(entry[c] * rowScale * scale);
          else entry[c] = (mirrored && c ? -other[c] : other[c]) * rowScale * scale;
        }
      }
    });
}

template <class T>
auto ChoosePack(ScatterMode mode, CyclicShape shape)
{
  return mode == SCATTER_FORWARD    ? Pack<T, true, false>
         : shape == CYCLIC_MIRRORED ? Pack<T, false, true>
                                    : Pack<T, false, false>;
}

} // namespace

PetscErrorCode CyclicPack(Cyclic cyclic, ScatterMode mode, const CyclicRows *rows, CyclicShape shape, PetscInt part,
                          CyclicBlock block, CyclicScaling scaling, FathomPrecision precision, void *buffer)
{
  const auto pack =
    precision == FATHOM_PRECISION_SINGLE ? ChoosePack<float>(mode, shape) : ChoosePack<double>(mode, shape);

  return pack(cyclic, rows, shape != CYCLIC_ALL, part, block, scaling, buffer);
}

PetscErrorCode CyclicSumRows(const CyclicRows *rows, const PetscReal S[], PetscReal results[])
{
  const Stretches  stretches(rows->first, rows->m, StretchLength(rows));
  const Rows       matrix(rows);
  const PetscCount m = rows->m, n = rows->n;

  return For(
    "CyclicSumRows", stretches.count, KOKKOS_LAMBDA(PetscCount k) {
      const PetscCount begin = stretches.Begin(k), end = stretches.End(k);

      for (PetscCount j = 0; j < n; j++) {
        const double scale = S ? S[j] : 1;

        for (PetscCount i = begin; i < end; i++) results[i - matrix.first] += matrix.Size(i, j) * scale;
      }
      for (PetscCount i = begin; i < end; i++) results[m + i - matrix.first] = *matrix.At(i, i);
    });
}

PetscErrorCode CyclicMaxColumns(const CyclicRows *rows, const PetscReal S[], PetscBool divide, PetscReal norms[])
{
  const Stretches stretches(rows->first, rows->m, 64); /* one atomic operation for each */
  const Rows      matrix(rows);
  const double    infinity = INFINITY;

  return For(
    "CyclicMaxColumns", stretches.count * rows->n, KOKKOS_LAMBDA(PetscCount k) {
      const PetscCount j    = k / stretches.count;
      double           most = 0;

      for (PetscCount i = stretches.Begin(k); i < stretches.End(k); i++) {
        const double size = divide ? matrix.Size(i, j) / S[i] : matrix.Size(i, j) * S[i];

        most = size == size ? PetscMax(most, size) : infinity;
      }
      (void)Kokkos::atomic_fetch_max(&norms[j], most);
    });
}
