/* The product of D with a jet. */
#pragma once

#include "mat/element/element.h"
#include "mat/element/launch.hpp"
#include "src/fem/basis.hpp"

namespace fathom {

/* A function of a space on the cells of one side, which they read if T is const and else add to. */
template <class T, bool bundled = false>
Dofs<T, bundled> DofsOf(const FathomGhosted &ghosted, const FathomSide &side, T *owned)
{
  constexpr bool   reads = std::is_const<T>::value;
  Dofs<T, bundled> dofs(side.space, owned,
                        static_cast<T *>(bundled ? ghosted.bundles[!reads].data
                                         : reads ? ghosted.rest
                                                 : ghosted.sums));

  dofs.indices = side.dofs;
  dofs.perCell = NodalSize(side.basis);
  dofs.runs    = side.runs;
  return dofs;
}

/* The place of entry (i, j) of a symmetric matrix in its upper triangle, stored by rows. */
KOKKOS_FORCEINLINE_FUNCTION constexpr int TriangleIndex(int order, int i, int j)
{
  return i <= j ? i * (2 * order - i - 1) / 2 + j : j * (2 * order - j - 1) / 2 + i;
}

/* The batch of an array that holds the slots from `first` on or, if that is negative, all batches in their own order. */
KOKKOS_FORCEINLINE_FUNCTION Cells StoredAt(Cells cells, PetscInt first)
{
  return {first < 0 ? cells.batch : cells.slot - first, cells.lane};
}

/* The scratch of a stage between a jet and the nodes: room for either the one, or the other and the work. */
KOKKOS_INLINE_FUNCTION int StageSize(const FathomBasis &basis)
{
  return JetSize(basis) > NodalSize(basis) + WorkSize(basis) ? JetSize(basis) : NodalSize(basis) + WorkSize(basis);
}

/* The flops of taking a field to the points, or back. */
inline double BasisFlops(const FathomBasis &basis)
{
  const double P = basis.P, Q = basis.Q;

  if (!basis.P) return 2.0 * basis.nNodes * JetSize(basis);
  return 2.0 * basis.nComponents *
         (P * Q * (basis.dim == 2 ? P + Q : P * P + P * Q + Q * Q) + basis.dim * Q * basis.nPoints);
}

template <class T>
const T *TensorValues(FathomTensor tensor)
{
  return static_cast<const T *>(precisionOf<T> == FATHOM_PRECISION_SINGLE ? tensor->single.data : tensor->values.data);
}

/* D or its transpose in one precision, as kernels see it. */
template <class T>
class TensorView {
public:
  TensorView(FathomTensor tensor, bool transpose)
      : layout(tensor->layout), values(TensorValues<T>(tensor)),
        metrics(static_cast<const T *>(tensor->geometry->metric[precisionOf<T>])),
        frames(static_cast<const T *>(tensor->geometry->frames[precisionOf<T>])), first(tensor->first),
        transposed(transpose), diagonal(TensorIsDiagonal(tensor))
  {
  }

  /* The parts of a jet that Apply() reads, and those that it writes. */
  KOKKOS_FORCEINLINE_FUNCTION Parts Input() const { return PartsOf(!transposed); }
  KOKKOS_FORCEINLINE_FUNCTION Parts Output() const { return PartsOf(transposed); }

  /* out = D in. A thread touches only its own points until the barrier at the end. `dim` is 0 if it is not known. */
  template <int dim = 0, class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void Apply(const Worker &cells, const V *in, V *out) const
  {
    if constexpr (dim > 0) ApplyParts<dim>(cells, in, out);
    else if (layout.dim == 2) ApplyParts<2>(cells, in, out);
    else ApplyParts<3>(cells, in, out);
    cells.Sync();
  }

  /* Whether D couples slots s <= t of a jet, where slot 0 is the value. */
  KOKKOS_FORCEINLINE_FUNCTION bool Couples(int s, int t) const
  {
    if (s == 0) return t == 0 ? layout.vv >= 0 : layout.vg >= 0 || layout.gv >= 0;
    return layout.gg >= 0 && (s == t || !diagonal);
  }

  /* The factor of the product of those two slots in j^T D j at each point, for a jet j with one component. */
  template <class Worker, class V>
  FATHOM_STAGE void Coupling(const Worker &cells, int component, int s, int t, V *factors) const
  {
    const int dim = layout.dim, order = layout.nColumns * dim, pair = component * (layout.nColumns + 1);
    const int i = component * dim + s - 1, j = component * dim + t - 1;
    int       first = layout.vv + pair, second = -1;
    V         weight = Splat<V>(T(s == t ? 1 : 2)), otherWeight = Splat<V>(T(1));

    if (s == 0 && t > 0) {
      const int vg = layout.vg < 0 ? -1 : layout.vg + pair * dim + t - 1,
                gv = layout.gv < 0 ? -1 : layout.gv + j * layout.nColumns + component;

      first  = vg < 0 ? gv : vg;
      second = vg < 0 ? -1 : gv;
      weight = Splat<V>(T(1));
    } else if (s > 0 && layout.storage == FATHOM_STORAGE_SCALAR) {
      first = layout.gg;
      weight *= Part<V>(metrics, cells, dim * (dim + 1) / 2)[TriangleIndex(dim, s - 1, t - 1)];
    } else if (s > 0 && layout.storage == FATHOM_STORAGE_LAME) {
      const Part<V> frame(frames, cells, dim * dim);

      first       = layout.gg;
      second      = first + 1;
      otherWeight = weight * frame[(s - 1) * dim + component] * frame[(t - 1) * dim + component];
      weight = otherWeight + weight * Part<V>(metrics, cells, dim * (dim + 1) / 2)[TriangleIndex(dim, s - 1, t - 1)];
    } else if (s > 0 && layout.storage == FATHOM_STORAGE_DIAGONAL) first = layout.gg + i;
    else if (s > 0 && layout.storage == FATHOM_STORAGE_SYMMETRIC) first = layout.gg + TriangleIndex(order, i, j);
    else if (s > 0) {
      first  = layout.gg + i * order + j;
      second = s == t ? -1 : layout.gg + j * order + i;
      weight = Splat<V>(T(1));
    }
    for (int q = cells.rank; q < layout.nPoints; q += cells.step) {
      const Part<V> D = Open<V>(cells).From(q * layout.size);

      factors[q] = second < 0 ? weight * D[first] : weight * D[first] + otherWeight * D[second];
    }
    cells.Sync();
  }

private:
  template <class V>
  using Part = Window<const T, V>;

  FathomTensorLayout layout;
  const T           *values, *metrics, *frames;
  PetscInt           first;
  bool               transposed, diagonal;

  template <class V>
  KOKKOS_FORCEINLINE_FUNCTION Part<V> Open(Cells cells) const
  {
    return {values, StoredAt(cells, first), static_cast<size_t>(layout.nPoints) * layout.size};
  }

  KOKKOS_FORCEINLINE_FUNCTION Parts PartsOf(bool columns) const
  {
    return {layout.vv >= 0 || (columns ? layout.gv : layout.vg) >= 0,
            layout.gg >= 0 || (columns ? layout.vg : layout.gv) >= 0};
  }

  /* D comes in bursts, between stages that read none, which a host's own prefetching does not keep up with. */
  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void FetchNextBatch([[maybe_unused]] Part<V> entries, [[maybe_unused]] int count) const
  {
    if constexpr (!Worker::inTeam) {
      for (int k = 0; k < count; k++) Prefetch(entries.From(layout.nPoints * layout.size + k).data);
    }
  }

  /* out (+)= part * in, for a part with `rows` rows as it is applied. R and C are rows and columns if known, else 0. */
  template <int R, int C, class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void Product(const Worker &cells, Part<V> part, int rows, int columns, bool add,
                                           const V *__restrict__ in, V *__restrict__ out) const
  {
    const int n = layout.nPoints, size = layout.size, r = R ? R : rows, c = C ? C : columns;
    const int rowStride = transposed ? 1 : c, columnStride = transposed ? r : 1;

    for (int q = cells.rank; q < n; q += cells.step) {
      const Part<V> D = part.From(q * size);

      FetchNextBatch<Worker>(D, r * c);
      for (int i = 0; i < r; i++) {
        V sum = add ? out[i * n + q] : V{};

        for (int j = 0; j < c; j++) sum += D[i * rowStride + j * columnStride] * in[j * n + q];
        out[i * n + q] = sum;
      }
    }
  }

  /* Teams go without the unrolled variants, whose code their kernels would hold four times over. */
  template <int dim, class Worker, class V>
  FATHOM_STAGE void General(const Worker &cells, Part<V> part, int rows, int columns, bool add, const V *in,
                            V *out) const
  {
    if constexpr (!Worker::inTeam) {
      if (rows == 1 && columns == 1) return Product<1, 1>(cells, part, rows, columns, add, in, out);
      if (rows == dim && columns == 1) return Product<dim, 1>(cells, part, rows, columns, add, in, out);
      if (rows == 1 && columns == dim) return Product<1, dim>(cells, part, rows, columns, add, in, out);
      if (rows == dim && columns == dim) return Product<dim, dim>(cells, part, rows, columns, add, in, out);
    }
    Product<0, 0>(cells, part, rows, columns, add, in, out);
  }

  /* y = S x at one point, for the upper triangle S of order N; y has the stride n. */
  template <int N, class Triangle, class V>
  static KOKKOS_FORCEINLINE_FUNCTION void SymmetricProduct(const Triangle &S, const V (&x)[N], int n, V *y)
  {
    FATHOM_UNROLL
    for (int i = 0; i < N; i++) {
      V sum = S[i] * x[0];

      FATHOM_UNROLL
      for (int j = 1; j < N; j++) sum += S[TriangleIndex(N, i, j)] * x[j];
      y[i * n] = sum;
    }
  }

  template <int N, class Worker, class V>
  FATHOM_STAGE void Symmetric(const Worker &cells, Part<V> part, const V *__restrict__ in, V *__restrict__ out) const
  {
    const int n = layout.nPoints, size = layout.size;

    for (int q = cells.rank; q < n; q += cells.step) {
      V x[N];

      for (int j = 0; j < N; j++) x[j] = in[j * n + q];
      FetchNextBatch<Worker>(part.From(q * size), N * (N + 1) / 2);
      SymmetricProduct(part.From(q * size), x, n, out + q);
    }
  }

  template <class Worker, class V>
  FATHOM_STAGE void Symmetric(const Worker &cells, Part<V> part, int order, const V *__restrict__ in,
                              V *__restrict__ out) const
  {
    const int n = layout.nPoints;

    for (int q = cells.rank; q < n; q += cells.step) {
      for (int i = 0; i < order; i++) {
        V sum{};

        for (int j = 0; j < order; j++) sum += part[q * layout.size + TriangleIndex(order, i, j)] * in[j * n + q];
        out[i * n + q] = sum;
      }
    }
  }

  template <int dim, class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void Scalar(const Worker &cells, Part<V> part, const V *__restrict__ in,
                                          V *__restrict__ out) const
  {
    constexpr int nEntries = dim * (dim + 1) / 2;
    const int     n = layout.nPoints, size = layout.size;
    const Part<V> stored(metrics, cells, nEntries);
    V             metric[nEntries];

    for (int k = 0; k < nEntries; k++) metric[k] = stored[k];
    for (int c = 0; c < layout.nRows; c++, in += dim * n, out += dim * n) {
      for (int q = cells.rank; q < n; q += cells.step) {
        V x[dim];

        for (int a = 0; a < dim; a++) x[a] = part[q * size] * in[a * n + q];
        SymmetricProduct(metric, x, n, out + q);
      }
    }
  }

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void Diagonal(const Worker &cells, Part<V> part, int order, const V *__restrict__ in,
                                            V *__restrict__ out) const
  {
    const int n = layout.nPoints, size = layout.size;

    for (int q = cells.rank; q < n; q += cells.step) {
      for (int i = 0; i < order; i++) out[i * n + q] = part[q * size + i] * in[i * n + q];
    }
  }

  /* The gradient goes to physical axes, and its stress comes back. */
  template <int dim, class Worker, class V>
  FATHOM_STAGE void Lame(const Worker &cells, Part<V> part, const V *__restrict__ in, V *__restrict__ out) const
  {
    const int     n = layout.nPoints, size = layout.size;
    const Part<V> stored(frames, cells, dim * dim);
    V             frame[dim * dim];

    for (int k = 0; k < dim * dim; k++) frame[k] = stored[k];
    for (int q = cells.rank; q < n; q += cells.step) {
      V gradient[dim][dim] = {}, stress[dim][dim], divergence{};

      FATHOM_UNROLL
      for (int k = 0; k < dim * dim; k++) {
        for (int a = 0; a < dim; a++)
          gradient[k / dim][k % dim] += in[(k / dim * dim + a) * n + q] * frame[a * dim + k % dim];
      }
      for (int i = 0; i < dim; i++) divergence += gradient[i][i];
      FATHOM_UNROLL
      for (int i = 0; i < dim; i++) {
        for (int j = 0; j <= i; j++) stress[i][j] = stress[j][i] = part[q * size] * (gradient[i][j] + gradient[j][i]);
        stress[i][i] += part[q * size + 1] * divergence;
      }
      FATHOM_UNROLL
      for (int k = 0; k < dim * dim; k++) {
        V sum{};

        for (int j = 0; j < dim; j++) sum += stress[k / dim][j] * frame[k % dim * dim + j];
        out[k * n + q] = sum;
      }
    }
  }

  template <int dim, class Worker, class V>
  FATHOM_STAGE void ApplyParts(const Worker &cells, const V *in, V *out) const
  {
    const Part<V> D = Open<V>(cells);
    const int rows = transposed ? layout.nColumns : layout.nRows, columns = transposed ? layout.nRows : layout.nColumns;
    const int vg = transposed ? layout.gv : layout.vg, gv = transposed ? layout.vg : layout.gv;
    const V  *inGradients  = in + columns * layout.nPoints;
    V        *outGradients = out + rows * layout.nPoints;

    if (layout.gg >= 0) {
      const Part<V> gg = D.From(layout.gg);

      if (layout.storage == FATHOM_STORAGE_SCALAR) Scalar<dim>(cells, gg, inGradients, outGradients);
      else if (layout.storage == FATHOM_STORAGE_LAME) Lame<dim>(cells, gg, inGradients, outGradients);
      else if (layout.storage == FATHOM_STORAGE_DIAGONAL) Diagonal(cells, gg, rows * dim, inGradients, outGradients);
      else if (layout.storage == FATHOM_STORAGE_GENERAL)
        General<dim>(cells, gg, rows * dim, columns * dim, false, inGradients, outGradients);
      else if (rows == 1) Symmetric<dim>(cells, gg, inGradients, outGradients);
      else if (rows == dim) Symmetric<dim * dim>(cells, gg, inGradients, outGradients);
      else Symmetric(cells, gg, rows * dim, inGradients, outGradients);
    }
    if (gv >= 0) General<dim>(cells, D.From(gv), rows * dim, columns, layout.gg >= 0, in, outGradients);
    if (vg >= 0) General<dim>(cells, D.From(vg), rows, columns * dim, false, inGradients, out);
    if (layout.vv >= 0) General<dim>(cells, D.From(layout.vv), rows, columns, vg >= 0, in, out);
  }
};

} // namespace fathom
