/* Products with a FathomCSR. V is the type of its values and T that of the vectors. */
#include "src/linalg/csr.h"
#include "src/sys/kokkos.hpp"

using namespace fathom;

namespace {

/* Below this mean length, a row is done before vector instructions or several threads would pay. */
constexpr PetscInt longRow = 12;

/* What a kernel sees of a block. */
template <class V>
struct Rows {
  const int32_t  *rows, *columns;
  const PetscInt *starts;
  const V        *values;

  explicit Rows(const FathomCSRBlock &block)
      : rows(block.rows), columns(block.columns), starts(block.starts), values(static_cast<const V *>(block.values))
  {
  }

  KOKKOS_FORCEINLINE_FUNCTION PetscCount Index(PetscCount i) const { return rows ? rows[i] : i; }

  /* Adds the entries first, first + stride, ... of stored row i, times x. */
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION T Dot(PetscCount i, PetscCount first, int stride, const T *x) const
  {
    T sum = 0;

    for (PetscCount k = first, end = starts[i + 1]; k < end; k += stride) sum += values[k] * x[columns[k]];
    return sum;
  }
};

#if !defined(KOKKOS_ENABLE_CUDA) && !defined(KOKKOS_ENABLE_HIP)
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

/* Calls store(row, sum) with the product of each stored row and x. */
template <class V, class T, class Store>
PetscErrorCode RowProducts(const FathomCSRBlock &block, const T *x, const Store &store)
{
  const Rows<V>    a(block);
  const PetscCount m = block.m;

  PetscFunctionBegin;
  if (!m) PetscFunctionReturn(PETSC_SUCCESS);
  if (block.entries < longRow * m) {
    PetscCall(For(
      "FathomCSRMult", m, KOKKOS_LAMBDA(PetscCount i) { store(a.Index(i), a.Dot(i, a.starts[i], 1, x)); }));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
  /* Neighbouring threads read neighbouring entries of a row. */
  using Teams         = Kokkos::TeamPolicy<ExecutionSpace>;
  constexpr int lanes = 8, rowsPerTeam = 32;

  PetscCallCXX(Kokkos::parallel_for(
    "FathomCSRMult", Teams(Execution(), (m + rowsPerTeam - 1) / rowsPerTeam, rowsPerTeam, lanes),
    KOKKOS_LAMBDA(const Teams::member_type &team) {
      const PetscCount i = PetscCount(team.league_rank()) * rowsPerTeam + team.team_rank();
      T                sum;

      if (i >= m) return;
      Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, lanes),
        [&](int lane, T &part) { part += a.Dot(i, a.starts[i] + lane, lanes, x); }, sum);
      Kokkos::single(Kokkos::PerThread(team), [&] { store(a.Index(i), sum); });
    }));
#else
  PetscCall(For("FathomCSRMult", m, [=](PetscCount i) { store(a.Index(i), DotVectorized(a, i, x)); }));
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds alpha times the transposed block times x to y. */
template <class V, class T>
PetscErrorCode AddTransposed(const FathomCSRBlock &block, T alpha, const T *x, T *y)
{
  const Rows<V> a(block);
  const bool    atomic = Concurrent();

  return For(
    "FathomCSRMultTranspose", block.m, KOKKOS_LAMBDA(PetscCount i) {
      const T factor = alpha * x[a.Index(i)];

      for (PetscCount k = a.starts[i], end = a.starts[i + 1]; k < end; k++)
        Add<T>(atomic, y[a.columns[k]], a.values[k] * factor);
    });
}

template <class V, class T>
PetscErrorCode Mult(FathomCSR csr, FathomPrecision precision, T alpha, const void *input, void *output)
{
  const T *x     = static_cast<const T *>(input);
  T       *y     = static_cast<T *>(output);
  const V *shift = static_cast<const V *>(csr->shift);

  PetscFunctionBegin;
  PetscCall(FathomHaloUpdateBegin(csr->halo, precision, x, csr->ghosts));
  PetscCall(RowProducts<V>(
    csr->owned, x, KOKKOS_LAMBDA(PetscCount i, T sum) { y[i] = alpha * (shift ? sum + shift[i] * x[i] : sum); }));
  PetscCall(FathomHaloUpdateEnd(csr->halo, precision, csr->ghosts));
  PetscCall(RowProducts<V>(
    csr->ghost, static_cast<const T *>(csr->ghosts), KOKKOS_LAMBDA(PetscCount i, T sum) { y[i] += alpha * sum; }));
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class V, class T>
PetscErrorCode MultTranspose(FathomCSR csr, FathomPrecision precision, T alpha, const void *input, void *output)
{
  const T *x     = static_cast<const T *>(input);
  T       *y     = static_cast<T *>(output);
  const V *shift = static_cast<const V *>(csr->shift);

  PetscFunctionBegin;
  PetscCall(FathomMemzero(csr->ghosts, csr->nGhosts * sizeof(T)));
  PetscCall(AddTransposed<V>(csr->ghost, alpha, x, static_cast<T *>(csr->ghosts)));
  PetscCall(FathomHaloSumBegin(csr->halo, precision, csr->ghosts));
  PetscCall(For(
    "FathomCSRShift", csr->n, KOKKOS_LAMBDA(PetscCount i) { y[i] = shift ? alpha * shift[i] * x[i] : T(0); }));
  PetscCall(AddTransposed<V>(csr->owned, alpha, x, y));
  PetscCall(FathomHaloSumEnd(csr->halo, precision, csr->ghosts, y));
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

} // namespace

PetscErrorCode FathomCSRMult(FathomCSR csr, FathomPrecision precision, PetscReal alpha, const void *x, void *y)
{
  return Dispatch(false, csr, precision, alpha, x, y);
}

PetscErrorCode FathomCSRMultTranspose(FathomCSR csr, FathomPrecision precision, PetscReal alpha, const void *x, void *y)
{
  return Dispatch(true, csr, precision, alpha, x, y);
}

PetscErrorCode FathomCSRBlockSetValues(FathomCSRBlock *block, FathomPrecision precision, PetscReal scale,
                                       const PetscScalar source[])
{
  if (precision == FATHOM_PRECISION_SINGLE) return SetValues<float>(block, scale, source);
  return SetValues<double>(block, scale, source);
}
