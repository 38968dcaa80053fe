/* The products with a FathomEmbedding and with its transpose. */
#include "mat/element/embedding.h"
#include "mat/element/tensor.hpp"

using namespace fathom;

namespace {

template <class T>
struct NodeTable {
  const int *starts, *nodes;
  const T   *values;

  explicit NodeTable(const FathomNodeTable &table)
      : starts(table.starts), nodes(table.nodes), values(static_cast<const T *>(table.values[precisionOf<T>]))
  {
  }

  template <class V>
  KOKKOS_FORCEINLINE_FUNCTION V Dot(int row, const V *x) const
  {
    V sum{};

    for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[nodes[k]];
    return sum;
  }
};

/* The dofs of the higher degree that are left to a worker's cells. No other cell touches those. */
template <class T, bool bundled>
struct OwnDofs : Dofs<T, bundled> {
  const uint8_t *owners;

  /* Calls visit(i, lanes) for each entry of a component that is left to some of the cells, or to any if `all`. */
  template <bool all, class Worker, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void ForEntries(const Worker &cells, int first, const Visit &visit) const
  {
    const uint8_t *bits = owners + static_cast<size_t>(cells.batch) * this->perCell;

    for (int i = first + cells.rank; i < first + this->nNodes; i += cells.step) {
      const int lanes = bits[i] >> cells.lane & ((1 << Worker::width) - 1);

      if (all || lanes) visit(i, lanes);
    }
  }

  /* Entry i as one value, if all lanes have it and it lies in one piece; else NULL. */
  template <class Worker>
  KOKKOS_FORCEINLINE_FUNCTION auto *Whole(const Worker &cells, int i, [[maybe_unused]] int lanes) const
  {
    using V = std::conditional_t<std::is_const<T>::value, const ValueOf<Worker>, ValueOf<Worker>>;

    if constexpr (Worker::width == 1) return reinterpret_cast<V *>(&Entry(cells, i, 0) + cells.column);
    else return lanes + 1 == 1 << Worker::width ? this->Run(cells, i) : nullptr;
  }

  KOKKOS_FORCEINLINE_FUNCTION T &Entry(Cells cells, int i, int lane) const
  {
    return this->template At<true>(this->Indices(cells)[i * FATHOM_BATCH + lane]);
  }

  template <class Worker>
  KOKKOS_FORCEINLINE_FUNCTION ValueOf<Worker> Read(const Worker &cells, int i, int lanes) const
  {
    if constexpr (Worker::width == 1) return *Whole(cells, i, lanes);
    else {
      ValueOf<Worker> pack{};

      if (const auto *run = Whole(cells, i, lanes)) return run->lanes;
      for (; lanes; lanes &= lanes - 1) pack[__builtin_ctz(lanes)] = Entry(cells, i, __builtin_ctz(lanes));
      return pack;
    }
  }

  template <class Worker>
  KOKKOS_FORCEINLINE_FUNCTION void AddTo(const Worker &cells, int i, int lanes, ValueOf<Worker> value) const
  {
    if constexpr (Worker::width == 1) *Whole(cells, i, lanes) += value;
    else if (auto *const run = Whole(cells, i, lanes)) run->lanes += value;
    else {
      for (; lanes; lanes &= lanes - 1) Entry(cells, i, __builtin_ctz(lanes)) += value[__builtin_ctz(lanes)];
    }
  }
};

template <class T, bool bundled>
struct Raising {
  Dofs<const T, bundled> x;
  OwnDofs<T, bundled>    y;
  NodeTable<T>           table;
  T                      alpha;
  PetscInt               nBatches;

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *nodal) const
  {
    y.FetchRows(cells, nBatches);
    if (cells.allOwned) x.template Gather<true>(cells, alpha, nodal);
    else x.Gather(cells, alpha, nodal);
    for (int first = 0; first < y.perCell; first += y.nNodes, nodal += x.nNodes)
      y.template ForEntries<false>(cells, first,
                                   [&](int i, int lanes) { y.AddTo(cells, i, lanes, table.Dot(i - first, nodal)); });
    cells.Sync();
  }
};

/* A thread that is alone with its cells spreads the few entries that they own. Those of a team each sum one of the results. */
template <class T, bool bundled>
struct Lowering {
  OwnDofs<const T, bundled> x;
  Dofs<T, bundled>          y;
  NodeTable<T>              table, transposed;
  T                         alpha;
  PetscInt                  nBatches;

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *nodal) const
  {
    V *sums = nodal, *const own = nodal + y.perCell;

    x.FetchRows(cells, nBatches);
    for (int first = 0; first < x.perCell; first += x.nNodes, sums += y.nNodes) {
      if constexpr (Worker::inTeam) {
        x.template ForEntries<true>(cells, first,
                                    [&](int i, int lanes) { own[i - first] = lanes ? x.Read(cells, i, lanes) : 0; });
        cells.Sync();
        for (int j = cells.rank; j < y.nNodes; j += cells.step) sums[j] = alpha * transposed.Dot(j, own);
        cells.Sync();
      } else {
        for (int j = 0; j < y.nNodes; j++) sums[j] = V{};
        x.template ForEntries<false>(cells, first, [&](int i, int lanes) {
          const V value = alpha * x.Read(cells, i, lanes);

          for (int k = table.starts[i - first]; k < table.starts[i - first + 1]; k++)
            sums[table.nodes[k]] += table.values[k] * value;
        });
      }
    }
    if (cells.allOwned) y.template Scatter<true>(cells, nodal);
    else y.Scatter(cells, nodal);
    cells.Sync();
  }
};

/* `rest` has the ghosts and the constrained dofs of the lower degree. */
template <class T, bool bundled>
PetscErrorCode AddFields(FathomEmbedding embedding, bool transpose, T alpha, const T *x, T *y, T *rest)
{
  using HostWorker = std::conditional_t<bundled, ColumnLanes<T, FATHOM_BUNDLE>, Lanes<T>>;

  PetscFunctionBegin;
  for (PetscInt f = 0; f < embedding->fine->nFields; f++) {
    const FathomEmbeddedField &field  = embedding->fields[f];
    const FathomSpace          coarse = embedding->coarse.space->fields[f], fine = embedding->fine->fields[f];
    const int                  nNodes = static_cast<int>(coarse->element.nNodes);
    const NodeTable<T>         table(field.tables[0]);
    const Launch               launch{"FathomEmbedding",
                        &embedding->schedule,
                        0,
                        fine->nBatches,
                        transpose ? Sums::vector : Sums::none,
                        static_cast<int>(nNodes * coarse->element.nComponents + (transpose ? fine->element.nNodes : 0)),
                        nNodes,
                        &embedding->scratch,
                        bundled};

    if (transpose)
      PetscCall((ForCells<T, 0, HostWorker>(launch, Lowering<T, bundled>{{{fine, x, nullptr}, field.owners},
                                                                         {coarse, y, rest},
                                                                         table,
                                                                         NodeTable<T>(field.tables[1]),
                                                                         alpha,
                                                                         fine->nBatches})));
    else
      PetscCall((ForCells<T, 0, HostWorker>(
        launch,
        Raising<T, bundled>{{coarse, x, rest}, {{fine, y, nullptr}, field.owners}, table, alpha, fine->nBatches})));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class T>
PetscErrorCode AddColumns(FathomEmbedding embedding, bool transpose, bool bundled, PetscReal alpha, const void *x,
                          void *y, void *rest)
{
  return (bundled ? AddFields<T, true> : AddFields<T, false>)(embedding, transpose, static_cast<T>(alpha),
                                                              static_cast<const T *>(x), static_cast<T *>(y),
                                                              static_cast<T *>(rest));
}

} // namespace

PetscErrorCode EmbeddingAdd(FathomEmbedding embedding, FathomPrecision precision, PetscBool transpose,
                            PetscBool bundled, PetscReal alpha, const void *x, void *y)
{
  FathomGhosted *const coarse = &embedding->coarse;
  const FathomSpace    space  = coarse->space;
  const size_t         bytes  = BundleBytes(precision, space->nGhosts + space->nConstrained);
  PetscFunctionBegin;
  if (bundled) {
    PetscCall(ScratchReserve(&coarse->bundles[0], bytes));
    PetscCall(KernelMemzero(coarse->bundles[0].data, bytes));
  } else if (transpose) PetscCall(GhostedClearSums(coarse, precision));
  void *const rest = bundled ? coarse->bundles[0].data : transpose ? coarse->sums : coarse->rest;

  if (!transpose) {
    PetscCall(bundled ? HaloUpdateBundleBegin(space->halo, precision, x, rest)
                      : GhostedUpdateBegin(coarse, precision, x));
    PetscCall(HaloUpdateEnd(space->halo, precision, rest));
  }
  if (precision == FATHOM_PRECISION_SINGLE)
    PetscCall(AddColumns<float>(embedding, transpose, bundled, alpha, x, y, rest));
  else PetscCall(AddColumns<double>(embedding, transpose, bundled, alpha, x, y, rest));
  if (transpose) {
    PetscCall((bundled ? HaloSumBundleBegin : HaloSumBegin)(space->halo, precision, rest));
    PetscCall(HaloSumEnd(space->halo, precision, rest, y));
  }
  PetscCall(PetscLogFlops(2.0 * static_cast<double>(embedding->entries) * (bundled ? FATHOM_BUNDLE : 1)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
