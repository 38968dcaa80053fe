/* The vector kernels of the multigrid cycle. */
#include "src/linalg/array.h"
#include "src/sys/sums.hpp"
#include <cfloat>

using namespace fathom;

namespace {

/* An untyped array, which converts to the pointer that a kernel asks for. */
template <class Void>
struct Untyped {
  Void *pointer;

  template <class T>
  operator T *() const
  {
    return static_cast<T *>(pointer);
  }
};

using In  = Untyped<const void>;
using Out = Untyped<void>;

#define IN_PRECISION(kernel, ...)                                                                                      \
  (precision == FATHOM_PRECISION_SINGLE ? kernel<float>(__VA_ARGS__) : kernel<double>(__VA_ARGS__))

template <class T>
KOKKOS_FORCEINLINE_FUNCTION T Abs(T x)
{
  return x < 0 ? -x : x;
}

template <class T>
PetscErrorCode Load(PetscInt n, double scale, const double *x, T *y)
{
  return For(
    "FathomArrayLoad", n, KOKKOS_LAMBDA(PetscCount i) { y[i] = static_cast<T>(scale * x[i]); });
}

template <class T>
PetscErrorCode Store(PetscInt n, double scale, const T *x, double *y)
{
  return For(
    "FathomArrayStore", n, KOKKOS_LAMBDA(PetscCount i) { y[i] = scale * x[i]; });
}

template <class T>
PetscErrorCode AddTo(PetscInt n, double scale, const T *x, double *y)
{
  return For(
    "FathomArrayAddTo", n, KOKKOS_LAMBDA(PetscCount i) { y[i] += scale * x[i]; });
}

template <class T>
PetscErrorCode Combine(PetscInt n, T alpha, const T *x, T beta, const T *y, T *z)
{
  return For(
    "FathomArrayCombine", n, KOKKOS_LAMBDA(PetscCount i) { z[i] = alpha * x[i] + beta * y[i]; });
}

template <class T>
PetscErrorCode Weigh(PetscInt n, T alpha, const T *w, const T *x, T beta, T *y)
{
  return For(
    "FathomArrayWeigh", n, KOKKOS_LAMBDA(PetscCount i) { y[i] = alpha * w[i] * x[i] + (beta != 0 ? beta * y[i] : 0); });
}

/* A reduction takes this many neighbouring entries at a time, so that a host can use vector instructions. */
constexpr int chunk = onHost ? 16 : 1;

template <class T>
struct Products {
  static constexpr int count = 1;

  const T *x, *y;

  template <class Add>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(PetscCount i, const Add &add) const
  {
    add(0, static_cast<double>(x[i]) * y[i]);
  }
};

template <class T>
PetscErrorCode Dot(PetscInt n, const T *w, const T *x, const T *y, PetscReal *result)
{
  if (!w) return Sum("FathomArrayDot", n, Products<T>{x, y}, result);
  return Reduce(
    "FathomArrayDot", (n + chunk - 1) / chunk,
    KOKKOS_LAMBDA(PetscCount c, double &sum) {
      const PetscCount first = c * chunk, size = n - first < chunk ? n - first : chunk;
      T                part = 0;

      for (PetscCount i = first; i < first + size; i++) part += w[i] != 0 ? x[i] * y[i] / Abs(w[i]) : 0;
      sum += part;
    },
    *result);
}

/* Without its sign, a double orders as the integer with its bits, and NaN comes after infinity. */
template <bool waits, class Reducer>
PetscErrorCode MaxAbs(PetscInt n, const double *x, Reducer largest)
{
  return Reduce<waits>(
    "FathomArrayMaxAbs", (n + chunk - 1) / chunk,
    KOKKOS_LAMBDA(PetscCount c, uint64_t & most) {
      const PetscCount first = c * chunk, size = n - first < chunk ? n - first : chunk;
      uint64_t         part = most;

      for (PetscCount i = first; i < first + size; i++) {
        uint64_t bits;

        memcpy(&bits, x + i, sizeof(bits));
        bits &= ~(uint64_t(1) << 63);
        part = bits > part ? bits : part;
      }
      most = part;
    },
    largest);
}

struct RowFigures {
  using reducer          = RowFigures;
  using value_type       = FathomRowFigures;
  using result_view_type = Kokkos::View<value_type, Kokkos::HostSpace, Kokkos::MemoryUnmanaged>;

  value_type *result;

  KOKKOS_INLINE_FUNCTION void             init(value_type &f) const { f = {DBL_MAX, 0, 0, 0, 0}; }
  KOKKOS_INLINE_FUNCTION value_type      &reference() const { return *result; }
  KOKKOS_INLINE_FUNCTION result_view_type view() const { return result_view_type(result); }

  KOKKOS_INLINE_FUNCTION void join(value_type &f, const value_type &g) const { Join(f, g); }
#if KOKKOS_VERSION < 30700
  KOKKOS_INLINE_FUNCTION void join(volatile value_type &f, const volatile value_type &g) const
  {
    Join(f, g);
  }
#endif

  template <class To, class From>
  KOKKOS_INLINE_FUNCTION static void Join(To &f, const From &g)
  {
    f.least    = PetscMin(f.least, g.least);
    f.greatest = PetscMax(f.greatest, g.greatest);
    f.total    = f.total + g.total;
    f.defect   = f.defect + g.defect;
    f.worst    = PetscMax(f.worst, g.worst);
  }
};

template <class T>
PetscErrorCode Random(PetscInt n, uint64_t seed, const T *w, T *x)
{
  return For(
    "FathomArrayRandom", n, KOKKOS_LAMBDA(PetscCount i) {
      uint64_t bits = (seed + i + 1) * 0x9e3779b97f4a7c15; /* SplitMix64 */

      bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
      bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
      x[i] = static_cast<T>((w ? sqrt(double(Abs(w[i]))) : 1) * (int32_t(bits >> 40) + 0.5 - (1 << 23)) / (1 << 23));
    });
}

/* A host vectorizes only a loop without branches, so the two commonest steps have their own. */
template <class T>
PetscErrorCode Relax(PetscInt n, const FathomRelaxation &given, const T *product, T *y)
{
  const char          name[] = "FathomArrayRelax";
  const Relaxation<T> step(given);
  const T             momentum = step.momentum, gain = step.gain;
  const T            *w = step.w, *b = step.b, *x = step.x, *previous = step.previous;

  if (!w && !x && b) return Combine<T>(n, gain, b, -gain, product, y);
  if (!w || !b || !x)
    return For(
      name, n, KOKKOS_LAMBDA(PetscCount i) { y[i] = step(i, product[i]); });
  const T last = previous ? momentum : 0, *before = previous ? previous : x;

  return For(
    name, n, KOKKOS_LAMBDA(PetscCount i) {
      y[i] = x[i] + (momentum * x[i] - last * before[i]) + gain * w[i] * (b[i] - product[i]);
    });
}

} // namespace

PetscErrorCode ArrayLoad(FathomPrecision precision, PetscInt n, PetscReal scale, const PetscScalar x[], void *y)
{
  return IN_PRECISION(Load, n, scale, x, Out{y});
}

PetscErrorCode ArrayStore(FathomPrecision precision, PetscInt n, PetscReal scale, const void *x, PetscScalar y[])
{
  return IN_PRECISION(Store, n, scale, In{x}, y);
}

PetscErrorCode ArrayLoadVec(FathomPrecision precision, PetscReal scale, Vec x, void *y)
{
  FathomVecView view;
  PetscInt      n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(x, &n));
  PetscCall(VecGetView_Internal(x, FATHOM_READ, &view));
  PetscCall(ArrayLoad(precision, n, scale, view.values, y));
  PetscCall(VecRestoreView_Internal(&view));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ArrayStoreVec(FathomPrecision precision, PetscReal scale, const void *x, Vec y)
{
  FathomVecView view;
  PetscInt      n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(y, &n));
  PetscCall(VecGetView_Internal(y, FATHOM_WRITE, &view));
  PetscCall(ArrayStore(precision, n, scale, x, view.values));
  PetscCall(VecRestoreView_Internal(&view));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ArrayAddToVec(FathomPrecision precision, PetscReal scale, const void *x, Vec y)
{
  FathomVecView view;
  PetscInt      n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(y, &n));
  PetscCall(VecGetView_Internal(y, FATHOM_READ_WRITE, &view));
  PetscCall(IN_PRECISION(AddTo, n, scale, In{x}, view.values));
  PetscCall(VecRestoreView_Internal(&view));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ArrayMaxAbs(PetscInt n, const PetscScalar x[], PetscReal *result)
{
  const uint64_t infinity = uint64_t(0x7ff) << 52;
  uint64_t       largest;

  PetscFunctionBegin;
  PetscCall(MaxAbs<true>(n, x, Kokkos::Max<uint64_t>(largest)));
  largest = PetscMin(largest, infinity);
  PetscCall(PetscMemcpy(result, &largest, sizeof(largest)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ArrayMaxAbsInPlace(PetscInt n, const PetscScalar x[], PetscReal *result)
{
  return MaxAbs<false>(n, x,
                       Kokkos::Max<uint64_t, MemorySpace>(InPlace<uint64_t>(reinterpret_cast<uint64_t *>(result))));
}

PetscErrorCode ArrayCombine(FathomPrecision precision, PetscInt n, PetscReal alpha, const void *x, PetscReal beta,
                            const void *y, void *z)
{
  return IN_PRECISION(Combine, n, alpha, In{x}, beta, In{y}, Out{z});
}

PetscErrorCode ArrayWeigh(FathomPrecision precision, PetscInt n, PetscReal alpha, const void *w, const void *x,
                          PetscReal beta, void *y)
{
  return IN_PRECISION(Weigh, n, alpha, In{w}, In{x}, beta, Out{y});
}

PetscErrorCode ArrayDot(FathomPrecision precision, PetscInt n, const void *w, const void *x, const void *y,
                        PetscReal *result)
{
  return IN_PRECISION(Dot, n, In{w}, In{x}, In{y}, result);
}

PetscErrorCode ArrayRandom(FathomPrecision precision, PetscInt n, PetscInt64 seed, const void *w, void *x)
{
  return IN_PRECISION(Random, n, seed, In{w}, Out{x});
}

PetscErrorCode ArrayRelax(FathomPrecision precision, PetscInt n, const FathomRelaxation *step, const void *product,
                          void *y)
{
  return IN_PRECISION(Relax, n, *step, In{product}, Out{y});
}

PetscErrorCode ArrayMeasureRows(PetscInt n, const PetscScalar diagonal[], const PetscScalar sums[],
                                FathomRowFigures *figures)
{
  return Reduce(
    "FathomArrayMeasureRows", n,
    KOKKOS_LAMBDA(PetscCount i, FathomRowFigures & f) {
      const double size = Abs(diagonal[i]), sum = Abs(sums[i]);

      RowFigures::Join(f, FathomRowFigures{size, size, size, sum, size != 0 ? sum / size : 0});
    },
    RowFigures{figures});
}
