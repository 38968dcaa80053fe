/*
  The product with the commonest D, that of scalar diffusion on quadratic hexahedra, as one kernel for a device. A thread has
  a whole cell in its registers, and so needs neither scratch nor barriers. It goes through the points plane by plane and line
  by line, since all of them at once would not fit.
*/
#include "mat/element/fused.hpp"
#include "mat/element/tensor.hpp"

/* An array stays in registers only if all its indices are constants. */
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  #define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#else
  #define EACH(i, n) for (int i = 0; i < (n); i++)
#endif

using namespace fathom;

namespace {

constexpr int P = 3, nNodes = P * P * P;

template <class T, int Q, bool bundled>
class Diffusion {
public:
  Diffusion(const FathomElementTerm *term, PetscInt first, Dofs<const T, bundled> from, Dofs<T, bundled> to,
            double factor)
      : x(from), y(to), batches(term->schedule.batches + first), values(TensorValues<T>(term->tensor)),
        metrics(static_cast<const T *>(term->tensor->geometry->metric[precisionOf<T>])),
        storage(term->tensor->layout.storage), scale(static_cast<T>(factor))
  {
    for (int q = 0; q < Q; q++) {
      PetscReal basis[P], derivatives[P];

      LagrangeTabulate(P, term->rows.space->element.nodes, 3, term->tensor->geometry->rule.points[3 * q], basis,
                       derivatives);
      for (int i = 0; i < P; i++) B[q][i] = static_cast<T>(basis[i]), G[q][i] = static_cast<T>(derivatives[i]);
    }
  }

  /* Neighbouring threads have the columns of a bundle, and then the lanes of a batch. */
  KOKKOS_FORCEINLINE_FUNCTION void operator()(PetscCount thread) const
  {
    constexpr int    nColumns = bundled ? FATHOM_BUNDLE : 1;
    const PetscCount place    = thread / nColumns;
    const Cells      cell =
      Scheduled(batches, static_cast<PetscInt>(place / FATHOM_BATCH), static_cast<int>(place % FATHOM_BATCH));
    const int  column = static_cast<int>(thread % nColumns);
    const int *from = x.Indices(cell), *to = y.Indices(cell);
    T          u[nNodes], sums[nNodes]     = {};

    /* Without the first node's value, a constant gives exactly zero. */
    EACH(i, nNodes) u[i] = (&x.template At<false>(from[i * FATHOM_BATCH]))[column];
    EACH(i, nNodes) u[nNodes - 1 - i] -= u[0];
    if (storage == FATHOM_STORAGE_SCALAR) AddPlanes<1>(cell, u, sums);
    else if (storage == FATHOM_STORAGE_DIAGONAL) AddPlanes<3>(cell, u, sums);
    else AddPlanes<6>(cell, u, sums);
    EACH(i, nNodes) Add(true, (&y.template At<false>(to[i * FATHOM_BATCH]))[column], scale * sums[i]);
  }

private:
  using Entries = Window<const T, T>;

  T                      B[Q][P], G[Q][P]; /* the basis along an axis, and its derivatives */
  Dofs<const T, bundled> x;
  Dofs<T, bundled>       y;
  const int             *batches;
  const T               *values, *metrics;
  FathomTensorStorage    storage;
  T                      scale;

  /* out[n] = the weights times in[P][n]; and the transpose of that, which adds. */
  template <int n>
  static KOKKOS_FORCEINLINE_FUNCTION void Combine(const T (&weights)[P], const T *in, T *out)
  {
    EACH(i, n) out[i] = weights[0] * in[i] + weights[1] * in[n + i] + weights[2] * in[2 * n + i];
  }

  template <int n>
  static KOKKOS_FORCEINLINE_FUNCTION void Spread(const T (&weights)[P], const T *in, T *out)
  {
    EACH(k, P * n) out[k] += weights[k / n] * in[k % n];
  }

  /* Replaces a gradient by its flux, for a D with so many entries. */
  template <int size>
  static KOKKOS_FORCEINLINE_FUNCTION void Flux(Entries D, const T (&metric)[6], T (&g)[3])
  {
    if constexpr (size == 3) {
      EACH(a, 3) g[a] *= D[a];
    } else {
      const T factor = size == 1 ? D[0] : 1, a = factor * g[0], b = factor * g[1], c = factor * g[2];
      T       S[6];

      EACH(k, 6) S[k] = size == 1 ? metric[k] : D[k];
      g[0]            = S[0] * a + S[1] * b + S[2] * c;
      g[1]            = S[1] * a + S[3] * b + S[4] * c;
      g[2]            = S[2] * a + S[4] * b + S[5] * c;
    }
  }

  template <int size>
  KOKKOS_FORCEINLINE_FUNCTION void AddPlanes(Cells cell, const T *u, T *sums) const
  {
    T metric[6] = {};

    if constexpr (size == 1) EACH(k, 6) metric[k] = Entries(metrics, cell, 6)[k];
    for (int k = 0; k < Q; k++) {
      const Entries D = Entries(values, cell, size_t{Q} * Q * Q * size).From(k * Q * Q * size);
      T             plane[2][P * P], planeSums[2][P * P] = {}; /* the values on it, and the derivatives across it */

      Combine<P * P>(B[k], u, plane[0]);
      Combine<P * P>(G[k], u, plane[1]);
      EACH(j, Q)
      {
        T line[3][P], lineSums[3][P] = {}; /* what gives the derivative along each axis */

        EACH(a, 3) Combine<P>(a == 1 ? G[j] : B[j], plane[a == 2], line[a]);
        EACH(i, Q)
        {
          T gradient[3];

          EACH(a, 3) Combine<1>(a == 0 ? G[i] : B[i], line[a], &gradient[a]);
          Flux<size>(D.From((j * Q + i) * size), metric, gradient);
          EACH(a, 3) Spread<1>(a == 0 ? G[i] : B[i], &gradient[a], lineSums[a]);
        }
        EACH(a, 3) Spread<P>(a == 1 ? G[j] : B[j], lineSums[a], planeSums[a == 2]);
      }
      Spread<P * P>(B[k], planeSums[0], sums);
      Spread<P * P>(G[k], planeSums[1], sums);
    }
  }
};

} // namespace

template <class T, bool bundled>
PetscErrorCode fathom::TrySoloProduct(const FathomElementTerm *term, PetscInt first, PetscInt end,
                                      Dofs<const T, bundled> x, Dofs<T, bundled> y, double factor, bool *done)
{
  const FathomTensorLayout &D     = term->tensor->layout;
  const FathomBasis        &basis = term->rows.basis;
  const PetscCount          n     = static_cast<PetscCount>(end - first) * FATHOM_BATCH * (bundled ? FATHOM_BUNDLE : 1);

  PetscFunctionBegin;
  *done =
    IsScalarDiffusion(term) && D.gg == 0 && basis.P == P && (basis.Q == 3 || basis.Q == 4) && !term->schedule.nColours;
  if (*done && basis.Q == 3)
    PetscCall(For("FathomElementApply", n, Diffusion<T, 3, bundled>(term, first, x, y, factor)));
  else if (*done) PetscCall(For("FathomElementApply", n, Diffusion<T, 4, bundled>(term, first, x, y, factor)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

template PetscErrorCode fathom::TrySoloProduct(const FathomElementTerm *, PetscInt, PetscInt, Dofs<const float>,
                                               Dofs<float>, double, bool *);
template PetscErrorCode fathom::TrySoloProduct(const FathomElementTerm *, PetscInt, PetscInt, Dofs<const double>,
                                               Dofs<double>, double, bool *);
template PetscErrorCode fathom::TrySoloProduct(const FathomElementTerm *, PetscInt, PetscInt, Dofs<const float, true>,
                                               Dofs<float, true>, double, bool *);
template PetscErrorCode fathom::TrySoloProduct(const FathomElementTerm *, PetscInt, PetscInt, Dofs<const double, true>,
                                               Dofs<double, true>, double, bool *);
