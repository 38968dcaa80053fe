/*
  The product with the commonest D, that of scalar diffusion on hexahedra, as one kernel for a host. It takes half the time
  of the general stages: lines of nodes stay in registers from one contraction to the next, and the loads of the
  restriction overlap with the arithmetic.
*/
#include "mat/element/fused.hpp"

using namespace fathom;

#if !defined(KOKKOS_ENABLE_CUDA) && !defined(KOKKOS_ENABLE_HIP)
namespace {

/*
  A table with I inputs and O outputs that a reflection of the axis maps to itself, or with `odd` to its negative. It acts
  on the sums and on the differences of mirrored inputs apart, which halves the products.
*/
template <class T, int I, int O, bool odd>
class Folded {
public:
  /* Entry (o, i) is factor * table[o * outStride + i * inStride]. */
  Folded(const double table[], int outStride, int inStride, double factor)
  {
    for (int o = 0; o < (O + 1) / 2; o++) {
      for (int i = 0; i < (I + 1) / 2; i++) {
        const double near = table[o * outStride + i * inStride], far = table[o * outStride + (I - 1 - i) * inStride];

        ofSums[o][i] = Splat<Pack<T>>(static_cast<T>(factor * (near + far) / 2));
        if (i < I / 2) ofDifferences[o][i] = Splat<Pack<T>>(static_cast<T>(factor * (near - far) / 2));
      }
    }
  }

  template <bool add = false>
  KOKKOS_FORCEINLINE_FUNCTION void Apply(const Pack<T> *in, int inStride, Pack<T> *out, int outStride) const
  {
    Pack<T> sums[(I + 1) / 2], differences[I / 2];

    FATHOM_UNROLL
    for (int i = 0; i < I / 2; i++) {
      sums[i]        = in[i * inStride] + in[(I - 1 - i) * inStride];
      differences[i] = in[i * inStride] - in[(I - 1 - i) * inStride];
    }
    if (I % 2) sums[I / 2] = in[I / 2 * inStride];
    FATHOM_UNROLL
    for (int o = 0; o < (O + 1) / 2; o++) {
      Pack<T> a = ofSums[o][0] * sums[0], b = ofDifferences[o][0] * differences[0];

      for (int i = 1; i < (I + 1) / 2; i++) a += ofSums[o][i] * sums[i];
      for (int i = 1; i < I / 2; i++) b += ofDifferences[o][i] * differences[i];
      if (2 * o + 1 == O) Put<add>(out[o * outStride], odd ? b : a);
      else {
        Put<add>(out[o * outStride], a + b);
        Put<add>(out[(O - 1 - o) * outStride], odd ? b - a : a - b);
      }
    }
  }

private:
  Pack<T> ofSums[(O + 1) / 2][(I + 1) / 2], ofDifferences[(O + 1) / 2][I / 2];

  template <bool add>
  static KOKKOS_FORCEINLINE_FUNCTION void Put(Pack<T> &place, Pack<T> value)
  {
    place = add ? place + value : value;
  }
};

template <class T, int P, int Q, bool scalar>
class Diffusion {
public:
  Diffusion(const FathomElementTerm *term, Dofs<const T> from, Dofs<T> to, double factor)
      : interpolate(Table(term), P, 1, 1), integrate(Table(term), 1, P, 1), differentiate(Table(term) + Q * P, Q, 1, 1),
        diverge(Table(term) + Q * P, 1, Q, factor), x(from), y(to), schedule(term->schedule.batches),
        values(static_cast<const T *>(precisionOf<T> == FATHOM_PRECISION_SINGLE ? term->tensor->single.data
                                                                                : term->tensor->values.data)),
        metrics(static_cast<const T *>(term->tensor->geometry->metric[precisionOf<T>]))
  {
  }

  void Run(PetscInt first, PetscInt end) const
  {
    for (PetscInt i = first; i < end; i++) {
      for (int lane = 0; lane < FATHOM_BATCH; lane += lanes<T>) {
        if (schedule[i] >= 0) Multiply<true>({schedule[i], lane});
        else Multiply<false>({-schedule[i] - 1, lane});
      }
    }
  }

private:
  static constexpr int plane = Q * Q, nPoints = Q * plane, nEntries = scalar ? 1 : 6;

  Folded<T, P, Q, false> interpolate;
  Folded<T, Q, P, false> integrate;
  Folded<T, Q, Q, true>  differentiate, diverge;
  Dofs<const T>          x;
  Dofs<T>                y;
  const int             *schedule;
  const T               *values, *metrics;

  static const double *Table(const FathomElementTerm *term)
  {
    return static_cast<const double *>(term->rows.basis.tables[FATHOM_PRECISION_DOUBLE]);
  }

  template <bool allOwned>
  static KOKKOS_FORCEINLINE_FUNCTION Pack<T> Load(const Dofs<const T> &from, const int index[])
  {
    const auto at = [&](int lane) { return from.template At<allOwned>(index[lane]); };

    if constexpr (lanes<T> == 8) return Pack<T>{at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)};
    else return Pack<T>{at(0), at(1), at(2), at(3)};
  }

  /* Interpolates each plane of nodes to the points. Without the first node's value, a constant gives exactly zero. */
  template <bool allOwned>
  KOKKOS_FORCEINLINE_FUNCTION void Gather(const int *index, Pack<T> *planes) const
  {
    const Dofs<const T> from   = x;
    const Pack<T>       origin = Load<allOwned>(from, index);

    for (int k = 0; k < P; k++) {
      Pack<T> rows[P * Q];

      FATHOM_UNROLL
      for (int j = 0; j < P; j++) {
        Pack<T> line[P];

        FATHOM_UNROLL
        for (int i = 0; i < P; i++, index += FATHOM_BATCH) {
          if (i % 2 == 0) __builtin_prefetch(index + 2 * P * P * P * FATHOM_BATCH);
          line[i] = Load<allOwned>(from, index) - origin;
        }
        interpolate.Apply(line, 1, rows + j * Q, 1);
      }
      FATHOM_UNROLL
      for (int i = 0; i < Q; i++) interpolate.Apply(rows + i, Q, planes + k * plane + i, Q);
    }
  }

  /* Turns the values on a plane of points into the divergence of the flux within it, and dz into the flux across it. */
  KOKKOS_FORCEINLINE_FUNCTION void Flux(Window<const T> D, Window<const T> metric, Pack<T> *u, Pack<T> *dz) const
  {
    Pack<T> dy[plane];

    FATHOM_UNROLL
    for (int i = 0; i < Q; i++) differentiate.Apply(u + i, Q, dy + i, Q);
    FATHOM_UNROLL
    for (int j = 0; j < Q; j++) {
      Pack<T> dx[Q];

      differentiate.Apply(u + j * Q, 1, dx, 1);
      FATHOM_UNROLL
      for (int i = 0; i < Q; i++, D = D.From(nEntries)) {
        const int             q = j * Q + i;
        const Window<const T> S = scalar ? metric : D;
        const Pack<T>         a = scalar ? D[0] * dx[i] : dx[i], b = scalar ? D[0] * dy[q] : dy[q],
                      c = scalar ? D[0] * dz[q] : dz[q];

        for (int k = 0; k < nEntries; k += lanes<T> / 4) __builtin_prefetch(D.From(nPoints * nEntries + k).data);
        dx[i] = S[0] * a + S[1] * b + S[2] * c;
        dy[q] = S[1] * a + S[3] * b + S[4] * c;
        dz[q] = S[2] * a + S[4] * b + S[5] * c;
      }
      diverge.Apply(dx, 1, u + j * Q, 1);
    }
    FATHOM_UNROLL
    for (int i = 0; i < Q; i++) diverge.template Apply<true>(dy + i, Q, u + i, Q);
  }

  template <bool allOwned>
  KOKKOS_FORCEINLINE_FUNCTION void Scatter(const int *index, const Pack<T> *planes) const
  {
    const Dofs<T> to = y;

    for (int k = 0; k < P; k++) {
      Pack<T> rows[P * Q];

      FATHOM_UNROLL
      for (int i = 0; i < Q; i++) integrate.Apply(planes + k * plane + i, Q, rows + i, Q);
      FATHOM_UNROLL
      for (int j = 0; j < P; j++) {
        Pack<T> line[P];

        integrate.Apply(rows + j * Q, 1, line, 1);
        FATHOM_UNROLL
        for (int i = 0; i < P; i++, index += FATHOM_BATCH) {
          FATHOM_UNROLL
          for (int lane = 0; lane < lanes<T>; lane++) to.template At<allOwned>(index[lane]) += line[i][lane];
        }
      }
    }
  }

  template <bool allOwned>
  FATHOM_STAGE void Multiply(Cells cells) const
  {
    const Window<const T> D(values, cells, nPoints * nEntries);
    const Window<const T> metric = scalar ? Window<const T>(metrics, cells, 6) : D;
    Pack<T>               planes[P * plane], u[nPoints], dz[nPoints];

    Gather<allOwned>(x.Indices(cells), planes);
    for (int i = 0; i < plane; i++) {
      interpolate.Apply(planes + i, plane, u + i, plane);
      differentiate.Apply(u + i, plane, dz + i, plane);
    }
    for (int k = 0; k < Q; k++) Flux(D.From(k * plane * nEntries), metric, u + k * plane, dz + k * plane);
    for (int i = 0; i < plane; i++) {
      Pack<T> line[Q];

      for (int k = 0; k < Q; k++) line[k] = u[k * plane + i];
      diverge.template Apply<true>(dz + i, plane, line, 1);
      integrate.Apply(line, 1, planes + i, plane);
    }
    Scatter<allOwned>(y.Indices(cells), planes);
  }
};

template <class T, int P, int Q>
bool Run(const FathomElementTerm *term, PetscInt first, PetscInt end, Dofs<const T> x, Dofs<T> y, double factor)
{
  if (term->rows.basis.P != P || term->rows.basis.Q != Q) return false;
  if (term->tensor->layout.storage == FATHOM_STORAGE_SCALAR)
    Diffusion<T, P, Q, true>(term, x, y, factor).Run(first, end);
  else Diffusion<T, P, Q, false>(term, x, y, factor).Run(first, end);
  return true;
}

} // namespace
#endif

template <class T>
bool fathom::TryFusedProduct([[maybe_unused]] const FathomElementTerm *term, [[maybe_unused]] PetscInt first,
                             [[maybe_unused]] PetscInt end, [[maybe_unused]] Dofs<const T> x,
                             [[maybe_unused]] Dofs<T> y, [[maybe_unused]] double factor)
{
#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
  return false;
#else
  const FathomTensorLayout &D = term->tensor->layout;

  if (Concurrent() || D.dim != 3 || D.nRows != 1 || D.nColumns != 1 || D.vv >= 0 || D.vg >= 0 || D.gv >= 0 ||
      D.storage == FATHOM_STORAGE_GENERAL || term->rows.dofs != term->columns.dofs)
    return false;
  return Run<T, 3, 3>(term, first, end, x, y, factor) || Run<T, 3, 4>(term, first, end, x, y, factor) ||
         Run<T, 4, 4>(term, first, end, x, y, factor);
#endif
}

template bool fathom::TryFusedProduct(const FathomElementTerm *, PetscInt, PetscInt, Dofs<const float>, Dofs<float>,
                                      double);
template bool fathom::TryFusedProduct(const FathomElementTerm *, PetscInt, PetscInt, Dofs<const double>, Dofs<double>,
                                      double);
