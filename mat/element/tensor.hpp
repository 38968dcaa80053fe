/* The product of D with a jet. */
#pragma once

#include "mat/element/element.h"
#include "src/fem/basis.hpp"

namespace fathom {

/* A function of a space on the cells of one side. */
template <class T>
Dofs<T> DofsOf(const FathomGhosted &ghosted, const FathomSide &side, T *owned)
{
  Dofs<T> dofs(ghosted.space, owned, static_cast<T *>(ghosted.rest));

  dofs.indices = side.dofs;
  return dofs;
}

/* The place of entry (i, j) of a symmetric matrix in its upper triangle, stored by rows. */
KOKKOS_FORCEINLINE_FUNCTION constexpr int TriangleIndex(int order, int i, int j)
{
  return i <= j ? i * (2 * order - i - 1) / 2 + j : j * (2 * order - j - 1) / 2 + i;
}

/* D or its transpose in one precision, as kernels see it. */
template <class T>
class TensorView {
public:
  TensorView(FathomTensor tensor, bool transpose)
      : layout(tensor->layout),
        values(static_cast<const T *>(precisionOf<T> == FATHOM_PRECISION_SINGLE ? tensor->single.data
                                                                                : tensor->values.data)),
        metrics(static_cast<const T *>(tensor->geometry->metric[precisionOf<T>])), transposed(transpose)
  {
  }

  /* The parts of a jet that Apply() reads, and those that it writes. */
  KOKKOS_FORCEINLINE_FUNCTION Parts Input() const { return PartsOf(!transposed); }
  KOKKOS_FORCEINLINE_FUNCTION Parts Output() const { return PartsOf(transposed); }

  KOKKOS_FORCEINLINE_FUNCTION void Apply(Cells cells, const Pack<T> *in, Pack<T> *out) const
  {
    if (layout.dim == 2) ApplyParts<2>(cells, in, out);
    else ApplyParts<3>(cells, in, out);
  }

private:
  FathomTensorLayout layout;
  const T           *values, *metrics;
  bool               transposed;

  KOKKOS_FORCEINLINE_FUNCTION Parts PartsOf(bool columns) const
  {
    return {layout.vv >= 0 || (columns ? layout.gv : layout.vg) >= 0,
            layout.gg >= 0 || (columns ? layout.vg : layout.gv) >= 0};
  }

  /* out (+)= part * in, for a part with `rows` rows as it is applied. R and C are rows and columns if known, else 0. */
  template <int R, int C>
  KOKKOS_FORCEINLINE_FUNCTION void Product(Window<const T> part, int rows, int columns, bool add,
                                           const Pack<T> *__restrict__ in, Pack<T> *__restrict__ out) const
  {
    const int n = layout.nPoints, r = R ? R : rows, c = C ? C : columns;
    const int rowStride = transposed ? 1 : c, columnStride = transposed ? r : 1;

    for (int q = 0; q < n; q++, part = part.From(layout.size)) {
      for (int i = 0; i < r; i++) {
        Pack<T> sum = add ? out[i * n + q] : Pack<T>{};

        for (int j = 0; j < c; j++) sum += part[i * rowStride + j * columnStride] * in[j * n + q];
        out[i * n + q] = sum;
      }
    }
  }

  template <int dim>
  FATHOM_STAGE void General(Window<const T> part, int rows, int columns, bool add, const Pack<T> *in,
                            Pack<T> *out) const
  {
    if (rows == 1 && columns == 1) Product<1, 1>(part, rows, columns, add, in, out);
    else if (rows == dim && columns == 1) Product<dim, 1>(part, rows, columns, add, in, out);
    else if (rows == 1 && columns == dim) Product<1, dim>(part, rows, columns, add, in, out);
    else if (rows == dim && columns == dim) Product<dim, dim>(part, rows, columns, add, in, out);
    else Product<0, 0>(part, rows, columns, add, in, out);
  }

  /* y = S x at one point, for the upper triangle S of order N; y has the stride n. */
  template <int N, class Triangle>
  static KOKKOS_FORCEINLINE_FUNCTION void SymmetricProduct(const Triangle &S, const Pack<T> (&x)[N], int n, Pack<T> *y)
  {
    FATHOM_UNROLL
    for (int i = 0; i < N; i++) {
      Pack<T> sum = S[i] * x[0];

      FATHOM_UNROLL
      for (int j = 1; j < N; j++) sum += S[TriangleIndex(N, i, j)] * x[j];
      y[i * n] = sum;
    }
  }

  template <int N>
  FATHOM_STAGE void Symmetric(Window<const T> part, const Pack<T> *__restrict__ in, Pack<T> *__restrict__ out) const
  {
    const int n = layout.nPoints, size = layout.size;

    for (int q = 0; q < n; q++, part = part.From(size)) {
      Pack<T> x[N];

      for (int j = 0; j < N; j++) x[j] = in[j * n + q];
      SymmetricProduct(part, x, n, out + q);
    }
  }

  FATHOM_STAGE void Symmetric(Window<const T> part, int order, const Pack<T> *__restrict__ in,
                              Pack<T> *__restrict__ out) const
  {
    const int n = layout.nPoints;

    for (int q = 0; q < n; q++, part = part.From(layout.size)) {
      for (int i = 0; i < order; i++) {
        Pack<T> sum{};

        for (int j = 0; j < order; j++) sum += part[TriangleIndex(order, i, j)] * in[j * n + q];
        out[i * n + q] = sum;
      }
    }
  }

  template <int dim>
  KOKKOS_FORCEINLINE_FUNCTION void Scalar(Cells cells, Window<const T> part, const Pack<T> *__restrict__ in,
                                          Pack<T> *__restrict__ out) const
  {
    constexpr int         nEntries = dim * (dim + 1) / 2;
    const int             n = layout.nPoints, size = layout.size;
    const Window<const T> stored(metrics, cells, nEntries);
    Pack<T>               metric[nEntries];

    for (int k = 0; k < nEntries; k++) metric[k] = stored[k];
    for (int c = 0; c < layout.nRows; c++, in += dim * n, out += dim * n) {
      for (int q = 0; q < n; q++) {
        Pack<T> x[dim];

        for (int a = 0; a < dim; a++) x[a] = part[q * size] * in[a * n + q];
        SymmetricProduct(metric, x, n, out + q);
      }
    }
  }

  template <int dim>
  FATHOM_STAGE void ApplyParts(Cells cells, const Pack<T> *in, Pack<T> *out) const
  {
    const Window<const T> D(values, cells, static_cast<size_t>(layout.nPoints) * layout.size);
    const int rows = transposed ? layout.nColumns : layout.nRows, columns = transposed ? layout.nRows : layout.nColumns;
    const int vg = transposed ? layout.gv : layout.vg, gv = transposed ? layout.vg : layout.gv;
    const Pack<T> *inGradients  = in + columns * layout.nPoints;
    Pack<T>       *outGradients = out + rows * layout.nPoints;

    if (layout.gg >= 0) {
      if (layout.storage == FATHOM_STORAGE_SCALAR) Scalar<dim>(cells, D.From(layout.gg), inGradients, outGradients);
      else if (layout.storage == FATHOM_STORAGE_GENERAL)
        General<dim>(D.From(layout.gg), rows * dim, columns * dim, false, inGradients, outGradients);
      else if (rows == 1) Symmetric<dim>(D.From(layout.gg), inGradients, outGradients);
      else if (rows == dim) Symmetric<dim * dim>(D.From(layout.gg), inGradients, outGradients);
      else Symmetric(D.From(layout.gg), rows * dim, inGradients, outGradients);
    }
    if (gv >= 0) General<dim>(D.From(gv), rows * dim, columns, layout.gg >= 0, in, outGradients);
    if (vg >= 0) General<dim>(D.From(vg), rows, columns * dim, false, inGradients, out);
    if (layout.vv >= 0) General<dim>(D.From(layout.vv), rows, columns, vg >= 0, in, out);
  }
};

} // namespace fathom
