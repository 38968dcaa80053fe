/* Products with a FathomCSR. V is the type of its values and T that of the vectors. */
#include "src/linalg/csr.h"
#include "src/linalg/rows.hpp"
#include "src/linalg/slices.hpp"

using namespace fathom;

namespace {

template <class V>
Rows<V> RowsOf(const FathomCSRBlock &block)
{
  return {block.rows, block.columns, block.starts, static_cast<const V *>(block.values)};
}

#if !defined(KOKKOS_ENABLE_CUDA) && !defined(KOKKOS_ENABLE_HIP)
/* Below this mean length, a row is done before vector instructions would pay. */
constexpr PetscInt longRow = 12;

/* A whole row on the host. Two vectors of partial sums hide the latency of the additions. */
template <class V, class T>
inline T DotVectorized(const Rows<V> &a, PetscCount i, const T *x)
{
  typedef T        Four __attribute__((vector_size(4 * sizeof(T))));
  Four             even = {}, odd = {};
  PetscCount       k   = a.starts[i];
  const PetscCount end = a.starts[i + 1];
  const auto       add = [&](Four &sum) {
    const V       *v = a.values + k;
    const int32_t *j = a.columns + k;

    sum += Four{v[0], v[1], v[2], v[3]} * Four{x[j[0]], x[j[1]], x[j[2]], x[j[3]]};
    k += 4;
  };

  while (k + 8 <= end) {
    add(even);
    add(odd);
  }
  if (k + 4 <= end) add(even);
  even += odd;
  return (even[0] + even[2]) + (even[1] + even[3]) + a.Dot(i, k, 1, x);
}
#endif

/* Outside teams a row has one thread. */
PetscErrorCode ChooseShift(const FathomCSRBlock &block, int *shift)
{
  PetscBool teams;

  PetscFunctionBegin;
  PetscCall(KernelsGetTeams(&teams, nullptr));
  *shift = teams && !UsesHost() ? CSRBlockShift(&block) : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class V, class T, class Store>
PetscErrorCode TeamRowProducts(const FathomCSRBlock &block, int shift, const T *x, const Store &store)
{
  constexpr int    width   = maxTeamSize;
  const Rows<V>    a       = RowsOf<V>(block);
  const PetscCount m       = block.m;
  const int        perTeam = width >> shift;
  int              size    = 1;

  PetscFunctionBegin;
  PetscCall(TeamSize(width, &size));
  PetscCall(ForTeams<true>(
    "FathomCSRMult", (m + perTeam - 1) / perTeam, size, width * sizeof(T),
    KOKKOS_LAMBDA(const Team &team, void *scratch) {
      const PetscCount first = static_cast<PetscCount>(team.league_rank()) * perTeam;
      const int        nRows = m - first < perTeam ? static_cast<int>(m - first) : perTeam;

      a.Dots(team, first, nRows, shift, x, static_cast<T *>(scratch), store);
      /* A host gives the same scratch to its next team. */
      team.team_barrier();
    }));
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class T, class Finish>
struct Storing {
  T     *y;
  Finish finish;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(PetscCount row, T sum) const { y[row] = finish(row, sum); }
  /* A whole slice is read before any of it is written, which lets the compiler take it as a vector. */
  KOKKOS_FORCEINLINE_FUNCTION void operator()(PetscCount row, int n, const Column<T> &sums) const
  {
    T results[FATHOM_SLICE];

    memcpy(results, &sums, sizeof(results));
    if (n == FATHOM_SLICE) {
      finish.template Many<FATHOM_SLICE>(row, results);
      memcpy(y + row, results, sizeof(results));
    } else {
      for (int lane = 0; lane < n; lane++) (*this)(row + lane, results[lane]);
    }
  }
};

/* The results of a plain product, and of one that is added. */
template <class T>
struct Scaled {
  T             alpha;
  const double *shift;
  const T      *x, *y;

  KOKKOS_FORCEINLINE_FUNCTION T operator()(PetscCount i, T sum) const
  {
    return (y ? y[i] : 0) + alpha * (shift ? sum + T(shift[i]) * x[i] : sum);
  }
  template <int n>
  KOKKOS_FORCEINLINE_FUNCTION void Many(PetscCount first, T sums[]) const
  {
    for (int i = 0; i < n; i++) sums[i] = (*this)(first + i, sums[i]);
  }
};

/* Sets y[row] = finish(row, sum) with the product of each stored row and x. */
template <class V, class T, class Store>
PetscErrorCode RowProducts(const FathomCSRBlock &block, const T *x, T *y, const Store &finish)
{
  const Storing<T, Store> store{y, finish};
  const Rows<V>           a     = RowsOf<V>(block);
  const PetscCount        m     = block.m;
  int                     shift = 0;

  PetscFunctionBegin;
  if (!m) PetscFunctionReturn(PETSC_SUCCESS);
  if (block.slices) {
    const Slices<V> slices(block);

    PetscCall(For(
      "FathomCSRMult", block.nSlices, KOKKOS_LAMBDA(PetscCount s) { slices.Dot(s, x, store); }));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(ChooseShift(block, &shift));
  if (shift > 0) {
    PetscCall(TeamRowProducts<V>(block, shift, x, store));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
#if !defined(KOKKOS_ENABLE_CUDA) && !defined(KOKKOS_ENABLE_HIP)
  if (block.entries >= longRow * m) {
    PetscCall(For("FathomCSRMult", m, [=](PetscCount i) { store(a.Index(i), DotVectorized(a, i, x)); }));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
#endif
  PetscCall(For(
    "FathomCSRMult", m, KOKKOS_LAMBDA(PetscCount i) { store(a.Index(i), a.Dot(i, a.starts[i], 1, x)); }));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds alpha times the transposed block times x to y. */
template <class V, class T>
PetscErrorCode AddTransposed(const FathomCSRBlock &block, T alpha, const T *x, T *y)
{
  const Rows<V> a      = RowsOf<V>(block);
  const bool    atomic = Concurrent();
  int           shift  = 0;

  PetscFunctionBegin;
  PetscCall(ChooseShift(block, &shift));
  if (block.slices) {
    const Slices<V> slices(block);

    PetscCall(For(
      "FathomCSRMultTranspose", block.nSlices, KOKKOS_LAMBDA(PetscCount s) { slices.Spread(s, atomic, alpha, x, y); }));
  } else if (shift > 0) {
    PetscCall(For(
      "FathomCSRMultTranspose", static_cast<PetscCount>(block.m) << shift,
      KOKKOS_LAMBDA(PetscCount w) { a.Spread(w >> shift, w & ((1 << shift) - 1), 1 << shift, atomic, alpha, x, y); }));
  } else {
    PetscCall(For(
      "FathomCSRMultTranspose", block.m, KOKKOS_LAMBDA(PetscCount i) { a.Spread(i, 0, 1, atomic, alpha, x, y); }));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class V, class T>
PetscErrorCode Mult(FathomCSR csr, FathomPrecision precision, T alpha, const void *input, void *output)
{
  const T      *x     = static_cast<const T *>(input);
  T            *y     = static_cast<T *>(output);
  const double *shift = csr->shift;

  PetscFunctionBegin;
  PetscCall(HaloUpdateBegin(csr->halo, precision, x, csr->ghosts));
  PetscCall(RowProducts<V>(csr->owned, x, y, Scaled<T>{alpha, shift, x, nullptr}));
  PetscCall(HaloUpdateEnd(csr->halo, precision, csr->ghosts));
  PetscCall(RowProducts<V>(csr->ghost, static_cast<const T *>(csr->ghosts), y, Scaled<T>{alpha, nullptr, nullptr, y}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class T>
PetscErrorCode Relax(FathomCSR csr, const FathomRelaxation &given, const void *input, void *output)
{
  const Relaxation<T> step(given);
  const T            *v = static_cast<const T *>(input);
  T                  *y = static_cast<T *>(output);

  PetscFunctionBegin;
  PetscCall(HaloUpdateBegin(csr->halo, csr->precision, v, csr->ghosts));
  PetscCall(RowProducts<T>(csr->owned, v, y, step));
  PetscCall(HaloUpdateEnd(csr->halo, csr->precision, csr->ghosts));
  PetscCall(RowProducts<T>(csr->ghost, static_cast<const T *>(csr->ghosts), y,
                           Relaxation<T>(FathomRelaxation{0, given.gain, given.w, nullptr, y, nullptr})));
  PetscCall(PetscLogFlops(2.0 * csr->owned.entries + 2.0 * csr->ghost.entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Calls store(strip, sum) with the products of the stored rows and a bundle. */
template <class T, class Store>
PetscErrorCode StripProducts(const FathomCSRBlock &block, const void *input, const Store &store)
{
  const Rows<T>   a = RowsOf<T>(block);
  const Strip<T> *x = static_cast<const Strip<T> *>(input);

  if (block.slices) {
    constexpr int   together = Slices<T>::together, nParts = FATHOM_SLICE / together;
    const Slices<T> slices(block);

    return For(
      "FathomCSRMultBundle", static_cast<PetscCount>(block.nSlices) * nParts,
      KOKKOS_LAMBDA(PetscCount w) { slices.DotStrips(w / nParts, static_cast<int>(w % nParts) * together, x, store); });
  }

  return For(
    "FathomCSRMultBundle", static_cast<PetscCount>(block.m) * stripsInRow, KOKKOS_LAMBDA(PetscCount w) {
      const PetscCount i = w / stripsInRow, s = w % stripsInRow;
      Strip<T>         sum{};

      for (PetscCount k = a.starts[i]; k < a.starts[i + 1]; k++)
        sum += a.values[k] * x[static_cast<PetscCount>(a.columns[k]) * stripsInRow + s];
      store(a.Index(i) * stripsInRow + s, sum);
    });
}

template <class T>
PetscErrorCode RelaxBundle(FathomCSR csr, const FathomRelaxation &given, const void *v, void *output)
{
  const StripRelaxation<T> step(given);
  Strip<T>                *y = static_cast<Strip<T> *>(output);

  PetscFunctionBegin;
  PetscCall(ScratchReserve(&csr->bundleGhosts, BundleBytes(csr->precision, csr->nGhosts)));
  PetscCall(HaloUpdateBundleBegin(csr->halo, csr->precision, v, csr->bundleGhosts.data));
  PetscCall(StripProducts<T>(
    csr->owned, v, KOKKOS_LAMBDA(PetscCount i, Strip<T> sum) { y[i] = step(i, sum); }));
  PetscCall(HaloUpdateEnd(csr->halo, csr->precision, csr->bundleGhosts.data));
  PetscCall(StripProducts<T>(
    csr->ghost, csr->bundleGhosts.data,
    KOKKOS_LAMBDA(PetscCount i, Strip<T> sum) { y[i] -= step.Weight(i / stripsInRow) * sum; }));
  PetscCall(PetscLogFlops(2.0 * FATHOM_BUNDLE * (csr->owned.entries + csr->ghost.entries)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class V, class T>
PetscErrorCode MultTranspose(FathomCSR csr, FathomPrecision precision, T alpha, const void *input, void *output)
{
  const T      *x     = static_cast<const T *>(input);
  T            *y     = static_cast<T *>(output);
  const double *shift = csr->shift;

  PetscFunctionBegin;
  PetscCall(KernelMemzero(csr->ghosts, csr->nGhosts * sizeof(T)));
  PetscCall(AddTransposed<V>(csr->ghost, alpha, x, static_cast<T *>(csr->ghosts)));
  PetscCall(HaloSumBegin(csr->halo, precision, csr->ghosts));
  PetscCall(For(
    "FathomCSRShift", csr->n, KOKKOS_LAMBDA(PetscCount i) { y[i] = shift ? alpha * T(shift[i]) * x[i] : T(0); }));
  PetscCall(AddTransposed<V>(csr->owned, alpha, x, y));
  PetscCall(HaloSumEnd(csr->halo, precision, csr->ghosts, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class V, class T>
PetscErrorCode Apply(bool transpose, FathomCSR csr, FathomPrecision precision, T alpha, const void *x, void *y)
{
  return transpose ? MultTranspose<V>(csr, precision, alpha, x, y) : Mult<V>(csr, precision, alpha, x, y);
}

PetscErrorCode Dispatch(bool transpose, FathomCSR csr, FathomPrecision precision, double alpha, const void *x, void *y)
{
  PetscFunctionBegin;
  if (csr->precision == FATHOM_PRECISION_DOUBLE) {
    PetscCheck(precision == csr->precision, PETSC_COMM_SELF, PETSC_ERR_SUP, "Double values need double vectors");
    PetscCall((Apply<double, double>(transpose, csr, precision, alpha, x, y)));
  } else if (precision == FATHOM_PRECISION_DOUBLE) {
    PetscCall((Apply<float, double>(transpose, csr, precision, alpha, x, y)));
  } else PetscCall((Apply<float, float>(transpose, csr, precision, static_cast<float>(alpha), x, y)));
  PetscCall(PetscLogFlops(2.0 * csr->owned.entries + 2.0 * csr->ghost.entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class V>
PetscErrorCode SetValues(FathomCSRBlock *block, PetscReal scale, const PetscScalar *source)
{
  V *values = static_cast<V *>(block->values);

  return For(
    "FathomCSRSetValues", block->entries,
    KOKKOS_LAMBDA(PetscCount k) { values[k] = static_cast<V>(scale * source[k]); });
}

template <class V>
PetscErrorCode SetSlices(FathomCSRBlock *block, PetscReal scale, const PetscInt *starts, const PetscInt *columns,
                         const PetscScalar *source)
{
  V                 *values = static_cast<V *>(block->values);
  const FathomSlice *slices = block->slices;
  const int32_t     *stored = block->columns;

  return For(
    "FathomCSRSetValues", block->nSlices, KOKKOS_LAMBDA(PetscCount s) {
      const FathomSlice slice = slices[s];
      const int32_t    *runs  = stored + slice.columns;

      for (PetscCount i = slice.row, lane = 0; i < slices[s + 1].row; i++, lane++) {
        for (PetscCount k = starts[i], run = 0, rest = slice.nRuns; k < starts[i + 1]; k++) {
          const PetscCount step = run < slice.nRuns && columns[k] == runs[run] + lane ? run++ : rest++;

          values[slice.values + step * FATHOM_SLICE + lane] = static_cast<V>(scale * source[k]);
        }
      }
    });
}

} // namespace

PetscErrorCode CSRMult(FathomCSR csr, FathomPrecision precision, PetscReal alpha, const void *x, void *y)
{
  return Dispatch(false, csr, precision, alpha, x, y);
}

PetscErrorCode CSRMultTranspose(FathomCSR csr, FathomPrecision precision, PetscReal alpha, const void *x, void *y)
{
  return Dispatch(true, csr, precision, alpha, x, y);
}

PetscErrorCode CSRRelax(FathomCSR csr, const FathomRelaxation *step, const void *v, void *y)
{
  return csr->precision == FATHOM_PRECISION_SINGLE ? Relax<float>(csr, *step, v, y) : Relax<double>(csr, *step, v, y);
}

PetscErrorCode CSRRelaxBundle(FathomCSR csr, const FathomRelaxation *step, const void *v, void *y)
{
  return (csr->precision == FATHOM_PRECISION_SINGLE ? RelaxBundle<float> : RelaxBundle<double>)(csr, *step, v, y);
}

PetscErrorCode CSRBlockSetValues(FathomCSRBlock *block, FathomPrecision precision, PetscReal scale,
                                 const PetscScalar source[])
{
  if (precision == FATHOM_PRECISION_SINGLE) return SetValues<float>(block, scale, source);
  return SetValues<double>(block, scale, source);
}

PetscErrorCode CSRBlockSetSlices(FathomCSRBlock *block, FathomPrecision precision, PetscReal scale,
                                 const PetscInt starts[], const PetscInt columns[], const PetscScalar source[])
{
  return (precision == FATHOM_PRECISION_SINGLE ? SetSlices<float> : SetSlices<double>)(block, scale, starts, columns,
                                                                                       source);
}
