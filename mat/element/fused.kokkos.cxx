/*
  The product with the commonest D, that of scalar diffusion on hexahedra, perhaps with terms of `lower` order, as one kernel for a host. It takes half the time
  of the general stages: lines of nodes stay in registers from one contraction to the next, and the loads of the
  restriction overlap with the arithmetic.
*/
#include "mat/element/fused.hpp"
#include "mat/element/modes.hpp"
#include "mat/element/tensor.hpp"

using namespace fathom;

#if !defined(KOKKOS_ENABLE_CUDA) && !defined(KOKKOS_ENABLE_HIP)
namespace {

enum class Middle { any, row, column };

/*
  A table with I inputs and O outputs that a reflection of the axis maps to itself, or with `odd` to its negative. It acts
  on the sums and on the differences of mirrored inputs apart, which halves the products. Where the middle node is the
  middle point, the middle row or column of an interpolation is that of the identity.
*/
template <class T, class V, int I, int O, bool odd, Middle middle = Middle::any>
class Folded {
public:
  /* Entry (o, i) is factor * table[o * outStride + i * inStride]. */
  Folded(const double table[], int outStride, int inStride, double factor)
  {
    for (int o = 0; o < (O + 1) / 2; o++) {
      for (int i = 0; i < (I + 1) / 2; i++) {
        const double near = table[o * outStride + i * inStride], far = table[o * outStride + (I - 1 - i) * inStride];

        ofSums[o][i] = Splat<V>(static_cast<T>(factor * (near + far) / 2));
        if (i < I / 2) ofDifferences[o][i] = Splat<V>(static_cast<T>(factor * (near - far) / 2));
      }
    }
  }

  template <bool add = false>
  KOKKOS_FORCEINLINE_FUNCTION void Apply(const V *in, int inStride, V *out, int outStride) const
  {
    V sums[(I + 1) / 2], differences[I / 2];

    FATHOM_UNROLL
    for (int i = 0; i < I / 2; i++) {
      sums[i]        = in[i * inStride] + in[(I - 1 - i) * inStride];
      differences[i] = in[i * inStride] - in[(I - 1 - i) * inStride];
    }
    if (I % 2) sums[I / 2] = in[I / 2 * inStride];
    FATHOM_UNROLL
    for (int o = 0; o < (O + 1) / 2; o++) {
      const bool copies = I % 2 && O % 2 && middle != Middle::any, centre = 2 * o + 1 == O;
      V          a = ofSums[o][0] * sums[0], b = ofDifferences[o][0] * differences[0];

      for (int i = 1; i < I / 2; i++) a += ofSums[o][i] * sums[i];
      if (copies && centre) a = middle == Middle::row ? sums[I / 2] : a + sums[I / 2];
      else if (I % 2 && !(copies && middle == Middle::column) && !(odd && centre)) a += ofSums[o][I / 2] * sums[I / 2];
      for (int i = 1; i < I / 2; i++) b += ofDifferences[o][i] * differences[i];
      if (centre) Put<add>(out[o * outStride], odd ? b : a);
      else {
        Put<add>(out[o * outStride], a + b);
        Put<add>(out[(O - 1 - o) * outStride], odd ? b - a : a - b);
      }
    }
  }

private:
  V ofSums[(O + 1) / 2][(I + 1) / 2], ofDifferences[(O + 1) / 2][I / 2];

  template <bool add>
  static KOKKOS_FORCEINLINE_FUNCTION void Put(V &place, V value)
  {
    place = add ? place + value : value;
  }
};

/* Whether the rank owns all dofs of a batch, and whether most lie in runs. */
enum class Access { owned, mixed, runs };

/* The entries of a function at the n nodes of some cells, if the rank owns them all. */
template <class T, int n, Access>
struct Entries {
  T         *owned;
  const int *index;

  KOKKOS_FORCEINLINE_FUNCTION Entries(const Dofs<T> &dofs, Cells cells) : owned(dofs.owned), index(dofs.Indices(cells))
  {
  }
  KOKKOS_FORCEINLINE_FUNCTION T &operator()(int node, int lane) const
  {
    return owned[index[node * FATHOM_BATCH + lane]];
  }
};

template <class T, int n>
struct Entries<T, n, Access::runs> {
  T *const       lead;
  const int     *index, *runs;
  const int      nOwned;
  const intptr_t owned, jump;

  KOKKOS_FORCEINLINE_FUNCTION Entries(const Dofs<T> &dofs, Cells cells)
      : lead(dofs.owned + cells.lane), index(dofs.Indices(cells)),
        runs(dofs.runs + static_cast<size_t>(cells.batch) * n), nOwned(dofs.nOwned),
        owned(reinterpret_cast<intptr_t>(dofs.owned)),
        jump(reinterpret_cast<intptr_t>(dofs.rest) - owned - static_cast<intptr_t>(sizeof(T)) * nOwned)
  {
  }
  /* Without a branch, which would often be mispredicted. */
  KOKKOS_FORCEINLINE_FUNCTION T &operator()(int node, int lane) const
  {
    const intptr_t dof = index[node * FATHOM_BATCH + lane];

    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return *reinterpret_cast<T *>(owned + dof * static_cast<intptr_t>(sizeof(T)) + (-intptr_t{dof >= nOwned} & jump));
  }
};

/* Otherwise vector instructions choose each entry's array beforehand; choosing at each access adds 70 % to the time. */
template <class T, int n>
struct Entries<T, n, Access::mixed> {
  static constexpr int width = lanes<std::remove_const_t<T>>;

  const int *index;
  int64_t    addresses[n][width];

  KOKKOS_FORCEINLINE_FUNCTION Entries(const Dofs<T> &dofs, Cells cells) : index(dofs.Indices(cells))
  {
    typedef int64_t Four __attribute__((vector_size(32), aligned(8), may_alias));
    const int64_t   nOwned = dofs.nOwned;
    const int64_t   size = sizeof(T), owned = reinterpret_cast<intptr_t>(dofs.owned);
    const int64_t   jump = reinterpret_cast<intptr_t>(dofs.rest) - size * nOwned - owned;

    for (int node = 0; node < n; node++) {
      for (int lane = 0; lane < width; lane += 4) {
        const int *i = index + node * FATHOM_BATCH + lane;
        const Four dof{i[0], i[1], i[2], i[3]};

        *reinterpret_cast<Four *>(&addresses[node][lane]) = owned + dof * size + ((dof >= nOwned) & jump);
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION T &operator()(int node, int lane) const
  {
    return *reinterpret_cast<T *>(addresses[node][lane]); // NOLINT(performance-no-int-to-ptr)
  }
};

/* The rows of a bundle at the nodes of one cell. */
template <class T, bool allOwned>
struct Strips {
  const Dofs<T, true> &dofs;
  const int           *index;
  int                  column;

  KOKKOS_FORCEINLINE_FUNCTION Strips(const Dofs<T, true> &all, Cells cells)
      : dofs(all), index(all.Indices(cells)), column(cells.column)
  {
  }

  KOKKOS_FORCEINLINE_FUNCTION auto &operator()(int node) const
  {
    using Row =
      std::conditional_t<std::is_const<T>::value, const Strip<std::remove_const_t<T>>, Strip<std::remove_const_t<T>>>;

    return *reinterpret_cast<Row *>(&dofs.template At<allOwned>(index[node * FATHOM_BATCH]) + column);
  }
};

template <class T, int P, int Q, bool scalar, bool lower, bool bundled>
class Diffusion {
  using V = std::conditional_t<bundled, Strip<T>, Pack<T>>;

  template <class U, Access access>
  using Nodes = std::conditional_t<bundled, Strips<U, access == Access::owned>, Entries<U, P * P * P, access>>;

public:
  Diffusion(const FathomElementTerm *term, bool transpose, Dofs<const T, bundled> from, Dofs<T, bundled> to,
            double factor)
      : interpolate(Table(term), P, 1, 1), integrate(Table(term), 1, P, 1), differentiate(Table(term) + Q * P, Q, 1, 1),
        diverge(Table(term) + Q * P, 1, Q, factor), modes(Table(term), Table(term) + Q * P, factor), x(from), y(to),
        schedule(term->schedule.batches), values(TensorValues<T>(term->tensor)),
        metrics(static_cast<const T *>(term->tensor->geometry->metric[precisionOf<T>])), layout(term->tensor->layout),
        scale(static_cast<T>(factor)), uncoupled(TensorIsDiagonal(term->tensor))
  {
    if (transpose) std::swap(layout.vg, layout.gv);
  }

  void Run(PetscInt first, PetscInt end) const
  {
    /* Smaller vectors stay in a core's own cache, and lose more by asking than they gain. */
    const bool large = !bundled && x.nOwned * sizeof(T) > 768 << 10;

    for (PetscInt i = first; i < end; i++) {
      if (large && i + 1 < end) FetchEntries(Scheduled(schedule, i + 1, 0));
      for (int lane = 0; lane < FATHOM_BATCH; lane += bundled ? 1 : lanes<T>) {
        if (bundled && i + 1 < end) FetchRows(Scheduled(schedule, i + 1, lane));
        for (int column = 0; column < (bundled ? FATHOM_BUNDLE : 1); column += stripWidth) {
          Cells cells = Scheduled(schedule, i, lane);

          cells.column = column;
          if (!bundled && x.runs) Multiply<bundled ? Access::owned : Access::runs>(cells);
          else if (schedule[i] >= 0) Multiply<Access::owned>(cells);
          else Multiply<Access::mixed>(cells);
        }
      }
    }
  }

private:
  static constexpr int nNodes = P * P * P, plane = Q * Q, nPoints = Q * plane;

  Folded<T, V, P, Q, false, Middle::row>    interpolate;
  Folded<T, V, Q, P, false, Middle::column> integrate;
  Folded<T, V, Q, Q, true>                  differentiate, diverge;
  Modes<T, V>                               modes; /* of use only with three nodes and three points */
  Dofs<const T, bundled>                    x;
  Dofs<T, bundled>                          y;
  const int                                *schedule;
  const T                                  *values, *metrics;
  FathomTensorLayout                        layout;
  T                                         scale;
  bool                                      uncoupled; /* GG is diagonal */

  KOKKOS_FORCEINLINE_FUNCTION int Stride() const { return lower || !scalar ? layout.size : 1; }

  static const double *Table(const FathomElementTerm *term)
  {
    return static_cast<const double *>(term->rows.basis.tables[FATHOM_PRECISION_DOUBLE]);
  }

  /* The cells of a batch are neighbours, so the first and the last meet most of its cache lines. */
  KOKKOS_FORCEINLINE_FUNCTION void FetchEntries(Cells cells) const
  {
    const int *index = x.Indices(cells);

    for (int node = 0; node < nNodes && x.runs; node++) {
      const int first = x.runs[static_cast<size_t>(cells.batch) * nNodes + node];

      if (first < 0) Prefetch(index + node * FATHOM_BATCH);
      else Prefetch(x.owned + first + FATHOM_BATCH - 1), Prefetch(y.owned + first + FATHOM_BATCH - 1);
    }
    for (int node = 0; node < nNodes && !x.runs; node++) {
      for (const int lane : {0, FATHOM_BATCH - 1}) {
        const int dof = std::min(index[node * FATHOM_BATCH + lane], x.nOwned);

        Prefetch(x.owned + dof);
        Prefetch(y.owned + dof);
      }
    }
  }

  /* Half the nodes of a cell of the next batch are new to the cache. */
  KOKKOS_FORCEINLINE_FUNCTION void FetchRows(Cells cells) const
  {
    const int *index = x.Indices(cells);

    for (int node = 0; node < nNodes; node++) {
      const ptrdiff_t entry = static_cast<ptrdiff_t>(index[node * FATHOM_BATCH]) * FATHOM_BUNDLE;

      Prefetch(x.owned + entry);
      Prefetch(y.owned + entry);
    }
  }

  /*
    A full D is too long to ask for in one stage. Each node of Gather() and Scatter() takes a share of the next batch's, in as
    many requests as the largest D needs, since a loop would cost more than the spare ones.
  */
  struct Shares {
    static constexpr size_t perValue  = nPoints * sizeof(Pack<T>);
    static constexpr size_t nRequests = ((lower ? 13 : 6) * perValue - 1) / (size_t{2} * nNodes * cacheLine) + 1;

    const char *first;
    size_t      step;

    KOKKOS_FORCEINLINE_FUNCTION void Fetch(int share) const
    {
      for (size_t k = 0; k < nRequests && (!scalar || lower) && !bundled; k++)
        Prefetch(first + (share * nRequests + k) * step);
    }
  };

  KOKKOS_FORCEINLINE_FUNCTION Shares SharesOf(Cells cells) const
  {
    const size_t nValues = size_t{nPoints} * Stride();

    return {reinterpret_cast<const char *>(Window<const T, V>(values, {cells.batch + 1, 0}, nValues).data +
                                           cells.lane * nValues),
            Stride() * Shares::perValue / (size_t{2} * nNodes * Shares::nRequests)};
  }

  template <Access access>
  static KOKKOS_FORCEINLINE_FUNCTION V Load(const Nodes<const T, access> &from, int node)
  {
    if constexpr (bundled) return from(node);
    else {
      const auto at = [&](int lane) { return from(node, lane); };

      if constexpr (access == Access::runs) {
        if (__builtin_expect(from.runs[node] >= 0, 1))
          return reinterpret_cast<const LoosePack<T> *>(from.lead + from.runs[node])->lanes;
      }
      if constexpr (lanes<T> == 8) return V{at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)};
      else return V{at(0), at(1), at(2), at(3)};
    }
  }

  template <Access access>
  static KOKKOS_FORCEINLINE_FUNCTION void Add(const Nodes<T, access> &to, int node, V value)
  {
    if constexpr (bundled) to(node) += value;
    else {
      if constexpr (access == Access::runs) {
        if (__builtin_expect(to.runs[node] >= 0, 1)) {
          reinterpret_cast<LoosePack<T> *>(to.lead + to.runs[node])->lanes += value;
          return;
        }
      }
      FATHOM_UNROLL
      for (int lane = 0; lane < lanes<T>; lane++) to(node, lane) += value[lane];
    }
  }

  /* Interpolates each plane of nodes to the points. Without the first node's value, a constant gives exactly zero. */
  template <Access access>
  KOKKOS_FORCEINLINE_FUNCTION V Gather(Cells cells, V *planes) const
  {
    const Nodes<const T, access> from(x, cells);
    const Shares                 shares = SharesOf(cells);
    const V                      origin = Load<access>(from, 0);

    for (int k = 0; k < P; k++) {
      V rows[P * Q];

      FATHOM_UNROLL
      for (int j = 0; j < P; j++) {
        V line[P];

        FATHOM_UNROLL
        for (int i = 0; i < P; i++) {
          const int node = (k * P + j) * P + i;

          if (i % 2 == 0 && !bundled && access != Access::runs)
            __builtin_prefetch(from.index + (2 * nNodes + node) * FATHOM_BATCH);
          shares.Fetch(node);
          line[i] = Load<access>(from, node) - origin;
        }
        interpolate.Apply(line, 1, rows + j * Q, 1);
      }
      FATHOM_UNROLL
      for (int i = 0; i < Q; i++) interpolate.Apply(rows + i, Q, planes + k * plane + i, Q);
    }
    return origin;
  }

  /* Turns the values on a plane of points into the divergence of the flux within it, and dz into the flux across it. */
  template <bool diagonal>
  KOKKOS_FORCEINLINE_FUNCTION void Flux(Window<const T, V> D, Window<const T, V> metric, V origin, V *u, V *dz) const
  {
    V dy[plane];

    FATHOM_UNROLL
    for (int i = 0; i < Q; i++) differentiate.Apply(u + i, Q, dy + i, Q);
    FATHOM_UNROLL
    for (int j = 0; j < Q; j++) {
      V dx[Q], source[Q];

      differentiate.Apply(u + j * Q, 1, dx, 1);
      FATHOM_UNROLL
      for (int i = 0; i < Q; i++, D = D.From(Stride())) {
        const int                q = j * Q + i;
        const Window<const T, V> G = lower ? D.From(layout.gg) : D, S = scalar ? metric : G;
        const V a = scalar ? G[0] * dx[i] : dx[i], b = scalar ? G[0] * dy[q] : dy[q], c = scalar ? G[0] * dz[q] : dz[q];

        if constexpr (lower) {
          source[i] = layout.vv < 0 ? V{} : D[layout.vv] * (u[q] + origin);
          if (layout.vg >= 0) source[i] += D[layout.vg] * dx[i] + D[layout.vg + 1] * dy[q] + D[layout.vg + 2] * dz[q];
        }
        if (scalar && !lower) __builtin_prefetch(D.From(nPoints).data);
        dx[i] = diagonal ? S[0] * a : S[0] * a + S[1] * b + S[2] * c;
        dy[q] = diagonal ? S[scalar ? 3 : 1] * b : S[1] * a + S[3] * b + S[4] * c;
        dz[q] = diagonal ? S[scalar ? 5 : 2] * c : S[2] * a + S[4] * b + S[5] * c;
        if (lower && layout.gv >= 0) {
          dx[i] += D[layout.gv] * (u[q] + origin);
          dy[q] += D[layout.gv + 1] * (u[q] + origin);
          dz[q] += D[layout.gv + 2] * (u[q] + origin);
        }
      }
      diverge.Apply(dx, 1, u + j * Q, 1);
      for (int i = 0; lower && i < Q; i++) u[j * Q + i] += scale * source[i];
    }
    FATHOM_UNROLL
    for (int i = 0; i < Q; i++) diverge.template Apply<true>(dy + i, Q, u + i, Q);
  }

  template <Access access>
  KOKKOS_FORCEINLINE_FUNCTION void Scatter(Cells cells, const V *planes) const
  {
    const Nodes<T, access> to(y, cells);
    const Shares           shares = SharesOf(cells);

    for (int k = 0; k < P; k++) {
      V rows[P * Q];

      FATHOM_UNROLL
      for (int i = 0; i < Q; i++) integrate.Apply(planes + k * plane + i, Q, rows + i, Q);
      FATHOM_UNROLL
      for (int j = 0; j < P; j++) {
        V line[P];

        integrate.Apply(rows + j * Q, 1, line, 1);
        FATHOM_UNROLL
        for (int i = 0; i < P; i++) {
          const int node = (k * P + j) * P + i;

          shares.Fetch(nNodes + node);
          Add<access>(to, node, line[i]);
        }
      }
    }
  }

  template <Access access>
  FATHOM_STAGE void MultiplyByModes(Cells cells) const
  {
    const Window<const T, V>     D(values, cells, nPoints * Stride());
    const Window<const T, V>     metric = scalar ? Window<const T, V>(metrics, cells, 6) : D;
    const Nodes<const T, access> from(x, cells);
    const Shares                 shares = SharesOf(cells);
    const Nodes<T, access>       to(y, cells);
    const V                      origin = Load<access>(from, 0), one = Splat<V>(T(1));

    modes.Apply(
      [&](int node) __attribute__((always_inline)) {
        if (node % 2 == 0 && !bundled && access != Access::runs)
          __builtin_prefetch(from.index + (2 * nNodes + node) * FATHOM_BATCH);
        shares.Fetch(node);
        return Load<access>(from, node) - origin;
      },
      [&](int q, int axis) __attribute__((always_inline)) {
        if (scalar && axis == 2 && q % 2 == 0) __builtin_prefetch(D.From(nPoints + q).data);
        return scalar ? D[q] : D[3 * q + axis];
      },
      {scalar ? metric[0] : one, scalar ? metric[3] : one, scalar ? metric[5] : one},
      [&](int node, V value) __attribute__((always_inline)) {
        shares.Fetch(nNodes + node);
        Add<access>(to, node, value);
      });
  }

  template <Access access>
  KOKKOS_FORCEINLINE_FUNCTION void Multiply(Cells cells) const
  {
    if constexpr (P == 3 && Q == 3 && !lower) {
      if (uncoupled) return MultiplyByModes<access>(cells);
    }
    MultiplyByLines<access>(cells);
  }

  template <Access access>
  FATHOM_STAGE void MultiplyByLines(Cells cells) const
  {
    const Window<const T, V> D(values, cells, nPoints * Stride());
    const Window<const T, V> metric = scalar ? Window<const T, V>(metrics, cells, 6) : D;
    V                        planes[P * plane], u[nPoints], dz[nPoints];
    const V                  origin = Gather<access>(cells, planes);

    for (int i = 0; i < plane; i++) {
      interpolate.Apply(planes + i, plane, u + i, plane);
      differentiate.Apply(u + i, plane, dz + i, plane);
    }
    for (int k = 0; k < Q; k++) {
      if ((P > 3 || Q > 3 || lower) && uncoupled)
        Flux<true>(D.From(k * plane * Stride()), metric, origin, u + k * plane, dz + k * plane);
      else Flux<false>(D.From(k * plane * Stride()), metric, origin, u + k * plane, dz + k * plane);
    }
    for (int i = 0; i < plane; i++) {
      V line[Q];

      for (int k = 0; k < Q; k++) line[k] = u[k * plane + i];
      diverge.template Apply<true>(dz + i, plane, line, 1);
      integrate.Apply(line, 1, planes + i, plane);
    }
    Scatter<access>(cells, planes);
  }
};

template <class T, int P, int Q, bool lower, bool bundled>
bool Run(const FathomElementTerm *term, bool transpose, PetscInt first, PetscInt end, Dofs<const T, bundled> x,
         Dofs<T, bundled> y, double factor)
{
  if (term->rows.basis.P != P || term->rows.basis.Q != Q) return false;
  if (term->tensor->layout.storage == FATHOM_STORAGE_SCALAR)
    Diffusion<T, P, Q, true, lower, bundled>(term, transpose, x, y, factor).Run(first, end);
  else Diffusion<T, P, Q, false, lower, bundled>(term, transpose, x, y, factor).Run(first, end);
  return true;
}

} // namespace
#endif

template <class T, bool bundled>
bool fathom::TryFusedProduct([[maybe_unused]] const FathomElementTerm *term, [[maybe_unused]] bool transpose,
                             [[maybe_unused]] PetscInt first, [[maybe_unused]] PetscInt end,
                             [[maybe_unused]] Dofs<const T, bundled> x, [[maybe_unused]] Dofs<T, bundled> y,
                             [[maybe_unused]] double factor)
{
#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
  return false;
#else
  const FathomTensorLayout &D = term->tensor->layout;

  if (Concurrent() || !IsScalarDiffusion(term)) return false;
  /* A row of doubles fills too many registers for this order of the stages. */
  if constexpr (bundled && precisionOf<T> == FATHOM_PRECISION_DOUBLE) return false;
  else if (D.gg > 0)
    return Run<T, 3, 3, true>(term, transpose, first, end, x, y, factor) ||
           Run<T, 3, 4, true>(term, transpose, first, end, x, y, factor);
  else
    return Run<T, 3, 3, false>(term, transpose, first, end, x, y, factor) ||
           Run<T, 3, 4, false>(term, transpose, first, end, x, y, factor) ||
           Run<T, 4, 4, false>(term, transpose, first, end, x, y, factor);
#endif
}

template bool fathom::TryFusedProduct(const FathomElementTerm *, bool, PetscInt, PetscInt, Dofs<const float>,
                                      Dofs<float>, double);
template bool fathom::TryFusedProduct(const FathomElementTerm *, bool, PetscInt, PetscInt, Dofs<const double>,
                                      Dofs<double>, double);
template bool fathom::TryFusedProduct(const FathomElementTerm *, bool, PetscInt, PetscInt, Dofs<const float, true>,
                                      Dofs<float, true>, double);
template bool fathom::TryFusedProduct(const FathomElementTerm *, bool, PetscInt, PetscInt, Dofs<const double, true>,
                                      Dofs<double, true>, double);
