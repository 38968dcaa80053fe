/* The operations on bundles. */
#include "src/linalg/bundle.hpp"

using namespace fathom;

namespace {

template <class T>
struct Factors {
  T of[FATHOM_BUNDLE];

  explicit Factors(const FathomFactors *given)
  {
    for (int j = 0; j < FATHOM_BUNDLE; j++) of[j] = given ? static_cast<T>(given->of[j]) : 1;
  }

  KOKKOS_FORCEINLINE_FUNCTION Strip<T> At(PetscCount i) const
  {
    Strip<T> strip;

    memcpy(static_cast<void *>(&strip), of + i % stripsInRow * stripWidth, sizeof(strip));
    return strip;
  }
};

struct Columns {
  double *of[FATHOM_BUNDLE];
};

/* A host takes a tile of rows through all columns, so that each of its cache lines is fetched once. */
constexpr int tile = onHost ? 64 : 1;

template <bool load, class T>
PetscErrorCode Transpose(PetscCount nRows, const FathomFactors factors, const Columns columns, bool adds, T *bundle)
{
  return For(
    "FathomBundleTranspose", (nRows + tile - 1) / tile, KOKKOS_LAMBDA(PetscCount t) {
      const PetscCount end = PetscMin((t + 1) * tile, nRows);

      for (int j = 0; j < FATHOM_BUNDLE; j++) {
        double *const column = columns.of[j];
        const double  factor = factors.of[j];

        for (PetscCount i = t * tile; i < end && (load || column); i++) {
          if (load) bundle[i * FATHOM_BUNDLE + j] = column ? static_cast<T>(factor * column[i]) : 0;
          else column[i] = (adds ? column[i] : 0) + factor * bundle[i * FATHOM_BUNDLE + j];
        }
      }
    });
}

template <bool load>
PetscErrorCode Transfer(FathomPrecision precision, PetscInt nRows, const FathomFactors *factors, const Vec vecs[],
                        bool adds, void *bundle)
{
  FathomVecView views[FATHOM_BUNDLE] = {};
  Columns       columns;

  PetscFunctionBegin;
  for (int j = 0; j < FATHOM_BUNDLE; j++) {
    if (vecs[j])
      PetscCall(VecGetView_Internal(vecs[j], load ? FATHOM_READ : adds ? FATHOM_READ_WRITE : FATHOM_WRITE, &views[j]));
    columns.of[j] = views[j].values;
  }
  if (precision == FATHOM_PRECISION_SINGLE)
    PetscCall(Transpose<load>(nRows, *factors, columns, adds, static_cast<float *>(bundle)));
  else PetscCall(Transpose<load>(nRows, *factors, columns, adds, static_cast<double *>(bundle)));
  for (int j = 0; j < FATHOM_BUNDLE; j++) {
    if (vecs[j]) PetscCall(VecRestoreView_Internal(&views[j]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <bool set, class T>
PetscErrorCode CopyColumn(int j, double scale, Vec vec, void *bundle)
{
  FathomVecView view;
  PetscInt      n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(vec, &n));
  PetscCall(VecGetView_Internal(vec, set ? FATHOM_READ : FATHOM_WRITE, &view));
  double *const values = view.values;
  T *const      rows   = static_cast<T *>(bundle);

  PetscCall(For(
    "FathomBundleColumn", n, KOKKOS_LAMBDA(PetscCount i) {
      if (set) rows[i * FATHOM_BUNDLE + j] = static_cast<T>(scale * values[i]);
      else values[i] = rows[i * FATHOM_BUNDLE + j];
    }));
  PetscCall(VecRestoreView_Internal(&view));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  A group of rows is summed in the bundle's precision and in registers, and the groups in double. Those of a host are tiles. On
  a device, neighbouring groups have neighbouring rows.
*/
template <class T>
struct Products {
  using value_type = double[];

  static constexpr int group = onHost ? tile : 16;

  const Strip<T> *x, *y;
  PetscCount      nRows, nGroups;
  int             value_count = FATHOM_BUNDLE;

  KOKKOS_FUNCTION void operator()(PetscCount g, double sums[]) const
  {
    const PetscCount end                = onHost ? PetscMin((g + 1) * group, nRows) : nRows;
    Strip<T>         parts[stripsInRow] = {};

    for (PetscCount i = onHost ? g * group : g; i < end; i += onHost ? 1 : nGroups) {
      for (int s = 0; s < stripsInRow; s++) parts[s] += x[i * stripsInRow + s] * y[i * stripsInRow + s];
    }
    for (int j = 0; j < FATHOM_BUNDLE; j++) sums[j] += reinterpret_cast<const T *>(parts)[j];
  }
};

template <class T>
PetscErrorCode Dot(PetscCount nRows, const void *x, const void *y, FathomFactors *dots)
{
  const PetscCount nGroups = (nRows + Products<T>::group - 1) / Products<T>::group;

  return Reduce("FathomBundleDot", nGroups,
                Products<T>{static_cast<const Strip<T> *>(x), static_cast<const Strip<T> *>(y), nRows, nGroups},
                Kokkos::View<double *, Kokkos::HostSpace, Kokkos::MemoryUnmanaged>(dots->of, FATHOM_BUNDLE));
}

template <class T>
PetscErrorCode Combine(PetscCount nRows, const FathomFactors *alpha, const void *input, const FathomFactors *beta,
                       void *output)
{
  const Factors<T> a(alpha), b(beta);
  const bool       reads = beta != nullptr;
  const Strip<T>  *x     = static_cast<const Strip<T> *>(input);
  Strip<T>        *y     = static_cast<Strip<T> *>(output);

  return For(
    "FathomBundleCombine", nRows * stripsInRow,
    KOKKOS_LAMBDA(PetscCount i) { y[i] = reads ? a.At(i) * x[i] + b.At(i) * y[i] : a.At(i) * x[i]; });
}

template <class T>
PetscErrorCode Relax(PetscCount nRows, const FathomRelaxation &given, const void *input, void *output)
{
  const StripRelaxation<T> step(given);
  const T                 *product = static_cast<const T *>(input);
  Strip<T>                *y       = static_cast<Strip<T> *>(output);

  return For(
    "FathomBundleRelax", nRows * stripsInRow, KOKKOS_LAMBDA(PetscCount i) { y[i] = step(i, step.At(product, i)); });
}

template <class T>
PetscErrorCode MultDense(PetscCount n, double gain, const double *A, const void *input, void *output)
{
  const T *x = static_cast<const T *>(input);
  T       *y = static_cast<T *>(output);

  return For(
    "FathomBundleDense", n * FATHOM_BUNDLE, KOKKOS_LAMBDA(PetscCount w) {
      double sum = 0;

      for (PetscCount j = 0; j < n; j++) sum += A[j * n + w / FATHOM_BUNDLE] * x[j * FATHOM_BUNDLE + w % FATHOM_BUNDLE];
      y[w] = static_cast<T>(gain * sum);
    });
}

} // namespace

PetscErrorCode BundleLoad(FathomPrecision precision, PetscInt nRows, const FathomFactors *factors,
                          const Vec x[FATHOM_BUNDLE], void *y)
{
  return Transfer<true>(precision, nRows, factors, x, false, y);
}

PetscErrorCode BundleAddTo(FathomPrecision precision, PetscInt nRows, const FathomFactors *factors, const void *x,
                           const Vec y[FATHOM_BUNDLE])
{
  return Transfer<false>(precision, nRows, factors, y, true, const_cast<void *>(x));
}

PetscErrorCode BundleStore(FathomPrecision precision, PetscInt nRows, const FathomFactors *factors, const void *x,
                           const Vec y[FATHOM_BUNDLE])
{
  return Transfer<false>(precision, nRows, factors, y, false, const_cast<void *>(x));
}

PetscErrorCode BundleGetColumn(FathomPrecision precision, int j, const void *x, Vec y)
{
  return (precision == FATHOM_PRECISION_SINGLE ? CopyColumn<false, float>
                                               : CopyColumn<false, double>)(j, 1, y, const_cast<void *>(x));
}

PetscErrorCode BundleSetColumn(FathomPrecision precision, int j, PetscReal scale, Vec x, void *y)
{
  return (precision == FATHOM_PRECISION_SINGLE ? CopyColumn<true, float> : CopyColumn<true, double>)(j, scale, x, y);
}

PetscErrorCode BundleDot(FathomPrecision precision, PetscInt nRows, const void *x, const void *y, FathomFactors *dots)
{
  PetscFunctionBegin;
  *dots = {};
  PetscCall((precision == FATHOM_PRECISION_SINGLE ? Dot<float> : Dot<double>)(nRows, x, y, dots));
  PetscCall(PetscLogFlops(2.0 * FATHOM_BUNDLE * nRows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BundleCombine(FathomPrecision precision, PetscInt nRows, const FathomFactors *alpha, const void *x,
                             const FathomFactors *beta, void *y)
{
  PetscFunctionBegin;
  PetscCall((precision == FATHOM_PRECISION_SINGLE ? Combine<float> : Combine<double>)(nRows, alpha, x, beta, y));
  PetscCall(PetscLogFlops(2.0 * FATHOM_BUNDLE * nRows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BundleRelax(FathomPrecision precision, PetscInt nRows, const FathomRelaxation *step, const void *product,
                           void *y)
{
  return (precision == FATHOM_PRECISION_SINGLE ? Relax<float> : Relax<double>)(nRows, *step, product, y);
}

PetscErrorCode BundleMultDense(FathomPrecision precision, PetscInt nRows, PetscReal gain, const PetscScalar A[],
                               const void *x, void *y)
{
  return (precision == FATHOM_PRECISION_SINGLE ? MultDense<float> : MultDense<double>)(nRows, gain, A, x, y);
}
