/* The kernels on a chunk. In a team the threads of a cell share its points. */
#include "mat/form/chunk.h"
#include "mat/element/tensor.hpp"
#include "src/fem/jacobian.h"

using namespace fathom;

namespace {

/* The entries of a chunk's array at one point. */
template <class Worker>
KOKKOS_FORCEINLINE_FUNCTION Window<double, ValueOf<Worker>> At(const FathomChunkArrays &chunk, double *array,
                                                               const Worker &cells, int nEntries, int q)
{
  return Window<double, ValueOf<Worker>>(array, StoredAt(cells, chunk.first),
                                         static_cast<size_t>(chunk.nPoints) * nEntries)
    .From(q * nEntries);
}

/* The map from the reference cell at one point. */
template <int dim, class V>
struct PointMap {
  V inverse[dim][dim], weight; /* inverse[a][i] is the derivative of xi_a in x_i */

  template <class Worker>
  KOKKOS_FORCEINLINE_FUNCTION PointMap(const FathomChunkArrays &chunk, const Worker &cells, int q,
                                       bool ofColumns = false)
  {
    const auto stored = At(chunk, ofColumns ? chunk.columnMaps : chunk.maps, cells, dim * dim + 1, q);

    for (int k = 0; k < dim * dim; k++) inverse[k / dim][k % dim] = stored[k];
    weight = stored[dim * dim];
  }

  /* Component a, on the reference cell, of what multiplies a physical gradient: flux[0], flux[stride] and so on. */
  template <class Flux>
  KOKKOS_FORCEINLINE_FUNCTION V PullBack(int a, const Flux &flux, int stride) const
  {
    V sum = inverse[a][0] * flux[0];

    for (int i = 1; i < dim; i++) sum += inverse[a][i] * flux[i * stride];
    return sum;
  }
};

Launch Over(const char name[], const FathomChunk *chunk, Sums sums, int scratch, int perCell)
{
  return {name,    &chunk->term->schedule, chunk->arrays.first, chunk->arrays.end, sums, scratch,
          perCell, &chunk->form->scratch};
}

/* A field, and the components of one of the density's inputs that it fills. */
struct Input {
  FathomBasis        basis;
  Dofs<const double> dofs;
  double            *array;
  int                first, nComponents; /* of that input on one side; 0 if the density does not read this field */
};

template <int dim>
struct Interpolation {
  FathomChunkArrays chunk;
  FathomBasis       shape;
  const double     *nodes, *points, *weights, *labels;
  bool              onFace, affine, mapped; /* the last, if an earlier field has done that */
  int               side, nSides;
  double            normal[3];
  Input             inputs[FATHOM_NUM_FIELDS];
  int               nodalSize, jetSize; /* the largest */

  template <class Basis, class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void MapCells(const Worker &cells, V *nodal, V *jet, V *work) const
  {
    const int                     n = shape.nPoints, nOffsets = NodalSize(shape);
    const Window<const double, V> cell(nodes, cells, nOffsets + dim + 1);

    for (int i = cells.rank; i < nOffsets; i += cells.step) nodal[i] = cell[i];
    cells.Sync();
    Evaluate<Basis>(cells, shape, {true, true}, nodal, jet, work);
    for (int q = cells.rank; q < n; q += cells.step) {
      const auto map  = At(chunk, chunk.maps, cells, dim * dim + 1, q),
                 site = At(chunk, chunk.site, cells, 2 * dim + 1, q);
      V jacobian[9] = {}, adjugate[9], determinant, outward[dim] = {}, area = Splat<V>(1.0);

      for (int k = 0; k < dim * dim; k++) jacobian[k] = jet[(dim + k) * n + q];
      Adjugate(dim, jacobian, adjugate, determinant);
      const V reciprocal = 1.0 / determinant;
      for (int k = 0; k < dim * dim; k++) map.Set(k, adjugate[k] * reciprocal);
      if (onFace) { /* Nanson's formula */
        for (int k = 0; k < dim * dim; k++) outward[k % dim] += normal[k / dim] * adjugate[k] * reciprocal;
        area = V{};
        for (int i = 0; i < dim; i++) area += outward[i] * outward[i];
        for (int l = 0; l < Worker::width; l++) SetLane(area, l, ::sqrt(Lane(area, l)));
        for (int i = 0; i < dim; i++) outward[i] /= area;
      }
      map.Set(dim * dim, weights[q] * determinant * cell[nOffsets + dim] * area);
      for (int i = 0; i < dim; i++) site.Set(i, cell[nOffsets + i] + jet[i * n + q]);
      for (int i = 0; i < dim; i++) site.Set(dim + i, outward[i]);
      site.Set(2 * dim, labels ? Window<const double, V>(labels, cells, 1)[0] : Splat<V>(-1.0));
    }
  }

  template <class Worker, class V = ValueOf<Worker>>
  KOKKOS_FORCEINLINE_FUNCTION void MapAffineCells(const Worker &cells) const
  {
    const int                     n = shape.nPoints, nOffsets = dim * dim;
    const Window<const double, V> cell(nodes, cells, nOffsets + dim + 1);
    const V                       label       = labels ? Window<const double, V>(labels, cells, 1)[0] : Splat<V>(-1.0);
    V                             jacobian[9] = {}, adjugate[9], determinant;

    for (int k = 0; k < dim * dim; k++) jacobian[k] = cell[k];
    Adjugate(dim, jacobian, adjugate, determinant);
    const V reciprocal = 1.0 / determinant, volume = determinant * cell[nOffsets + dim];

    for (int k = 0; k < dim * dim; k++) adjugate[k] *= reciprocal;
    for (int q = cells.rank; q < n; q += cells.step) {
      const auto map  = At(chunk, chunk.maps, cells, dim * dim + 1, q),
                 site = At(chunk, chunk.site, cells, 2 * dim + 1, q);

      for (int k = 0; k < dim * dim; k++) map.Set(k, adjugate[k]);
      map.Set(dim * dim, weights[q] * volume);
      for (int i = 0; i < dim; i++) {
        V offset{};

        for (int a = 0; a < dim; a++) offset += points[q * dim + a] * jacobian[i * dim + a];
        site.Set(i, cell[nOffsets + i] + offset);
        site.Set(dim + i, V{});
      }
      site.Set(2 * dim, label);
    }
  }

  template <class Basis = AnyBasis, class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *nodal) const
  {
    const int n   = shape.nPoints;
    V        *jet = nodal + nodalSize, *work = jet + jetSize;

    if (affine && !mapped) MapAffineCells(cells);
    else if (!mapped) MapCells<Basis>(cells, nodal, jet, work);
    for (int f = 0; f < FATHOM_NUM_FIELDS; f++) {
      const Input &input = inputs[f]; /* by index: for a running pointer, CUDA would copy the kernel to each thread */
      const int    own = input.basis.nComponents, all = input.nComponents, before = side * all, total = nSides * all;

      if (!all || input.first >= all || input.first + own <= 0) continue;
      input.dofs.Gather(cells, 1.0, nodal);
      Evaluate<Basis>(cells, input.basis, {true, true}, nodal, jet, work);
      for (int q = cells.rank; q < n; q += cells.step) {
        const PointMap<dim, V> map(chunk, cells, q);
        const auto             field = At(chunk, input.array, cells, total * (1 + dim), q);

        for (int c = input.first < 0 ? -input.first : 0, to = input.first + c; c < own && to < all; c++, to++) {
          field.Set(before + to, jet[c * n + q]);
          for (int i = 0; i < dim; i++) {
            V sum{};

            for (int a = 0; a < dim; a++) sum += map.inverse[a][i] * jet[(own + c * dim + a) * n + q];
            field.Set(total + (before + to) * dim + i, sum);
          }
        }
      }
    }
  }
};

/* The arrays with the maps of the sides of a piece. */
FathomChunkArrays ArraysOf(const FathomChunk *chunk, const FathomSide &rows, const FathomSide &columns)
{
  FathomChunkArrays arrays = chunk->arrays;

  arrays.maps       = chunk->maps[rows.outer];
  arrays.columnMaps = chunk->maps[columns.outer];
  arrays.site       = chunk->sites[rows.outer];
  return arrays;
}

/* The same, with the piece for the result. */
FathomChunkArrays WithPiece(const FathomChunk *chunk, FathomChunkArrays arrays, const FathomTensorLayout &layout)
{
  if (chunk->piece) arrays.out = chunk->piece;
  arrays.nOutputs = layout.nRows * layout.nColumns * (1 + layout.dim) * (1 + layout.dim);
  return arrays;
}

/* The place of a field's first component among those that the density has on one side. */
int FirstComponent(const FathomFormTerm *term, const FathomSide &state)
{
  return static_cast<int>(state.space->firstComponent - term->states[0].space->firstComponent);
}

/* One field of the state on one side. The first brings the geometry and the other inputs of its side. */
template <int dim>
PetscErrorCode Interpolate(const FathomChunk *chunk, const FathomSide &state)
{
  const FathomForm      form      = chunk->form;
  const FathomFormTerm *term      = chunk->term;
  const FathomGeometry  geometry  = state.outer ? term->geometry->outer : term->geometry;
  const int             skipped[] = {-FirstComponent(term, state), static_cast<int>(term->integral->firstParameter),
                                     static_cast<int>(term->integral->firstAuxiliary)};
  Interpolation<dim>    kernel{};
  FathomBasis           bases[1 + FATHOM_NUM_FIELDS] = {geometry->basis};
  int                   perCell = ThreadsPerCell(geometry->basis), nBases = 1;

  kernel.chunk     = ArraysOf(chunk, state, state);
  kernel.shape     = geometry->basis;
  kernel.nodes     = geometry->nodes;
  kernel.points    = geometry->points;
  kernel.weights   = geometry->weights;
  kernel.labels    = term->labels[state.outer];
  kernel.onFace    = geometry->rule.onFace;
  kernel.affine    = geometry->affine;
  kernel.mapped    = skipped[0] != 0;
  kernel.side      = state.outer;
  kernel.nSides    = term->nSides;
  kernel.nodalSize = NodalSize(kernel.shape);
  kernel.jetSize   = JetSize(kernel.shape);
  std::copy_n(geometry->rule.normal, 3, kernel.normal);
  for (int f = 0, first = 0; f < FATHOM_NUM_FIELDS; f++) {
    const int kind         = PetscMin(f, static_cast<int>(FATHOM_AUXILIARY)),
              other        = kind == FATHOM_AUXILIARY ? 2 : kind == FATHOM_PARAMETER;
    const FathomSide &side = other ? term->others[state.outer][f] : state;

    if (!form->fields[f].space || (other && kernel.mapped)) continue;
    kernel.inputs[f] = {side.basis, DofsOf(form->fields[f], side, chunk->fields[f]), chunk->inputs[kind],
                        first + static_cast<int>(side.first) - skipped[other], chunk->nRead[kind]};
    kernel.nodalSize = PetscMax(kernel.nodalSize, NodalSize(side.basis));
    kernel.jetSize   = PetscMax(kernel.jetSize, JetSize(side.basis));
    perCell          = PetscMax(perCell, ThreadsPerCell(side.basis));
    bases[nBases++]  = side.basis;
    if (kind == FATHOM_AUXILIARY) first += side.basis.nComponents;
  }
  const Launch launch = Over("FathomFormInterpolate", chunk, Sums::none,
                             kernel.nodalSize + kernel.jetSize + WorkSize(kernel.shape), perCell);

  if constexpr (dim == 3) return ForCellsOf<double>(launch, nBases, bases, kernel);
  else return ForCells<double>(launch, kernel);
}

template <int dim>
struct Integration {
  FathomChunkArrays chunk;
  FathomBasis       basis;
  Dofs<double>      r;
  int               first, total; /* of the components of the residual: the field's first, and all */

  template <class Basis = AnyBasis, class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *nodal) const
  {
    const int n   = basis.nPoints;
    V        *jet = nodal + NodalSize(basis), *work = jet + JetSize(basis);

    for (int q = cells.rank; q < n; q += cells.step) {
      const PointMap<dim, V> map(chunk, cells, q);
      const auto             out = At(chunk, chunk.out, cells, chunk.nOutputs, q);

      for (int c = 0, row = basis.nComponents; c < basis.nComponents; c++, row += dim) {
        jet[c * n + q] = map.weight * out[first + c];
        for (int a = 0; a < dim; a++)
          jet[(row + a) * n + q] = map.weight * map.PullBack(a, out.From(total + (first + c) * dim), 1);
      }
    }
    cells.Sync();
    Integrate<Basis>(cells, basis, {true, true}, jet, nodal, work);
    r.Scatter(cells, nodal);
  }
};

/* The two kernels on a block as the density gave it. `scalar` says at compile time that both fields have one component,
   and lie on one side. */
template <int dim, bool scalar>
struct Block {
  FathomChunkArrays  chunk;
  FathomTensorLayout layout;

  KOKKOS_FORCEINLINE_FUNCTION int Rows() const { return scalar ? 1 : layout.nRows; }
  KOKKOS_FORCEINLINE_FUNCTION int Columns() const { return scalar ? 1 : layout.nColumns; }
  KOKKOS_FORCEINLINE_FUNCTION int Stride() const { return Columns() * (1 + dim); }
};

template <int dim, bool scalar>
struct Classification : Block<dim, scalar> {
  unsigned *structure;

  /* Nonzero where a defect is more than the round-off of entries of that size, or is not a number. */
  template <class V>
  static KOKKOS_FORCEINLINE_FUNCTION V Excess(V defect, V size)
  {
    const V excess = defect - 128 * PETSC_MACHINE_EPSILON * size;

    return excess <= 0 ? V{} : excess;
  }

  /* Adds up the entries of the part with or without gradients in its rows and columns, and their defects. */
  template <bool rowGradients, bool columnGradients, class V>
  KOKKOS_FORCEINLINE_FUNCTION void Measure(Window<double, V> D, V &size, V &skew, V &uneven, V &oblique) const
  {
    const int nRows = this->Rows(), nColumns = this->Columns(), stride = this->Stride();

    FATHOM_UNROLL
    for (int i = rowGradients ? nRows : 0; i < (rowGradients ? nRows * (1 + dim) : nRows); i++) {
      FATHOM_UNROLL
      for (int j = columnGradients ? nColumns : 0; j < (columnGradients ? stride : nColumns); j++) {
        size += Abs(D[i * stride + j]);
        if (nRows != nColumns) continue;
        if (i < j) skew += Abs(D[i * stride + j] - D[j * stride + i]);
        if (!rowGradients || !columnGradients) continue;
        if (i == j) uneven += Abs(D[i * stride + j] - D[nRows * stride + nColumns]);
        else oblique += Abs(D[i * stride + j]);
      }
    }
  }

  /* How far the stress for each gradient of a vector is from mu (G + G^T) + lambda tr(G) I. */
  template <class V>
  KOKKOS_FORCEINLINE_FUNCTION V LameDefect(Window<double, V> D) const
  {
    constexpr int           stride = dim * (1 + dim);
    const Window<double, V> gg     = D.From(dim * stride + dim);
    const V                 mu = gg[stride + 1], lambda = gg[dim + 1];
    V                       defect{};

    for (int k = 0; k < dim * dim; k++) {
      for (int l = 0; l < dim * dim; l++) {
        const double shear = (k == l) + (k == l % dim * dim + l / dim), bulk = k % (dim + 1) == 0 && l % (dim + 1) == 0;

        defect += Abs(gg[k * stride + l] - shear * mu - bulk * lambda);
      }
    }
    return defect;
  }

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *) const
  {
    enum { VV, VG, GV, GG, ANISOTROPIC, GG_SKEW, SKEW, NOT_LAME, OBLIQUE, COUNT }; /* the bits of a structure */
    V        found[COUNT] = {};
    unsigned bits         = 0;

    for (int q = cells.rank; q < this->chunk.nPoints; q += cells.step) {
      const auto D       = At(this->chunk, this->chunk.out, cells, this->chunk.nOutputs, q);
      V          size[4] = {}, skew[4] = {}, uneven{}, oblique{};

      Measure<false, false>(D, size[VV], skew[VV], uneven, oblique);
      Measure<false, true>(D, size[VG], skew[VG], uneven, oblique);
      Measure<true, false>(D, size[GV], skew[GV], uneven, oblique);
      Measure<true, true>(D, size[GG], skew[GG], uneven, oblique);
      for (int part = VV; part <= GG; part++) found[part] += size[part];
      found[ANISOTROPIC] += Excess(uneven + oblique, size[GG]);
      found[OBLIQUE] += Excess(oblique, size[GG]);
      if (this->Rows() == dim && this->Columns() == dim) found[NOT_LAME] += Excess(LameDefect(D), size[GG]);
      found[GG_SKEW] += Excess(skew[GG], size[GG]);
      found[SKEW] += Excess(skew[VV], size[VV]) + Excess(skew[VG], size[VG] + size[GV]);
    }
    for (int bit = 0; bit < COUNT; bit++) {
      for (int l = 0; l < Worker::width; l++) bits |= static_cast<unsigned>(Lane(found[bit], l) != 0) << bit;
    }
    if (this->Rows() != this->Columns()) bits |= FATHOM_TENSOR_GG_SKEW;
    if (bits & FATHOM_TENSOR_GG_SKEW) bits |= FATHOM_TENSOR_SKEW;
    if (bits & ~*structure) Kokkos::atomic_fetch_or(structure, bits);
  }
};

template <int dim, bool scalar>
struct Storage : Block<dim, scalar> {
  double  *values;
  PetscInt first; /* as in a FathomTensor */

  template <class V>
  KOKKOS_FORCEINLINE_FUNCTION void StoreGradients(const PointMap<dim, V> &map, const PointMap<dim, V> &ofColumns, int r,
                                                  int c, Window<double, V> D, Window<double, V> gg) const
  {
    const bool diagonal = this->layout.storage == FATHOM_STORAGE_DIAGONAL;
    V          rows[dim][dim];

    for (int a = 0; a < dim; a++) {
      for (int j = 0; j < dim; j++) rows[a][j] = map.weight * map.PullBack(a, D.From(j), this->Stride());
    }
    for (int a = 0; a < dim; a++) {
      for (int b = 0; b < dim; b++) {
        const int i = r * dim + a, j = c * dim + b, order = this->Columns() * dim;

        if (this->layout.storage == FATHOM_STORAGE_GENERAL) gg.Set(i * order + j, ofColumns.PullBack(b, rows[a], 1));
        else if (diagonal ? i == j : i <= j)
          gg.Set(diagonal ? i : TriangleIndex(order, i, j), ofColumns.PullBack(b, rows[a], 1));
      }
    }
  }

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *) const
  {
    const FathomTensorLayout &layout = this->layout;
    const int                 nRows = this->Rows(), nColumns = this->Columns(), stride = this->Stride();
    const bool              compact = layout.storage == FATHOM_STORAGE_SCALAR || layout.storage == FATHOM_STORAGE_LAME;
    const Window<double, V> all(values, StoredAt(cells, first), static_cast<size_t>(layout.nPoints) * layout.size);

    for (int q = cells.rank; q < layout.nPoints; q += cells.step) {
      const auto             stored = all.From(q * layout.size);
      const PointMap<dim, V> map(this->chunk, cells, q), ofColumns(this->chunk, cells, q, !scalar);
      const auto             D = At(this->chunk, this->chunk.out, cells, this->chunk.nOutputs, q);

      if (layout.gg >= 0 && compact) {
        V trace{};

        for (int a = 0; a < dim; a++) trace += map.PullBack(a, map.inverse[a], 1);
        if (scalar || layout.storage == FATHOM_STORAGE_SCALAR)
          stored.Set(layout.gg, map.weight * trace * D[nRows * stride + nColumns]);
        else {
          stored.Set(layout.gg, map.weight * trace * D[(dim + 1) * stride + dim + 1]);
          stored.Set(layout.gg + 1, map.weight * trace * D[dim * stride + 2 * dim + 1]);
        }
      }
      for (int r = 0; r < nRows; r++) {
        for (int c = 0; c < nColumns; c++) {
          const int row = nRows + r * dim, column = nColumns + c * dim; /* of their gradients */

          if (layout.vv >= 0) stored.Set(layout.vv + r * nColumns + c, map.weight * D[r * stride + c]);
          for (int a = 0; layout.vg >= 0 && a < dim; a++)
            stored.Set(layout.vg + (r * nColumns + c) * dim + a,
                       map.weight * ofColumns.PullBack(a, D.From(r * stride + column), 1));
          for (int a = 0; layout.gv >= 0 && a < dim; a++)
            stored.Set(layout.gv + (r * dim + a) * nColumns + c,
                       map.weight * map.PullBack(a, D.From(row * stride + c), stride));
          if (layout.gg >= 0 && !compact)
            StoreGradients(map, ofColumns, r, c, D.From(row * stride + column), stored.From(layout.gg));
        }
      }
    }
  }
};

/* Runs the variant of a kernel on a block that suits the layout. With room for two teams, none of them spills. */
template <template <int, bool> class Kernel, class... Arguments>
PetscErrorCode RunOnBlock(const char name[], const FathomChunk *chunk, const FathomChunkArrays &arrays,
                          const FathomTensorLayout &layout, Arguments... arguments)
{
  const bool scalar  = layout.nRows == 1 && layout.nColumns == 1 && arrays.maps == arrays.columnMaps;
  const int  perCell = PetscMin(layout.nPoints, maxTeamSize / FATHOM_BATCH);
  const auto run     = [&](const auto &kernel) {
    return ForCells<double, 2>(Over(name, chunk, Sums::none, 0, perCell), kernel);
  };

  if (layout.dim == 2 && scalar) return run(Kernel<2, true>{{arrays, layout}, arguments...});
  if (layout.dim == 2) return run(Kernel<2, false>{{arrays, layout}, arguments...});
  if (scalar) return run(Kernel<3, true>{{arrays, layout}, arguments...});
  return run(Kernel<3, false>{{arrays, layout}, arguments...});
}

/* Where a host's thread takes the lanes of a batch together, and a device's takes one. */
constexpr int together = onHost ? FATHOM_BATCH : 1;

PetscCount CountPoints(const FathomChunk *chunk)
{
  return static_cast<PetscCount>(chunk->arrays.end - chunk->arrays.first) * chunk->arrays.nPoints * FATHOM_BATCH;
}

/* The density's entry for entry k of a piece's rows or columns, or -1. */
KOKKOS_FORCEINLINE_FUNCTION int Source(const FathomSpan &span, int dim, int k)
{
  const int c = (k < span.n ? k : (k - span.n) / dim) + span.shift;

  return c < span.first || c >= span.end ? -1 : k < span.n ? c : span.total + c * dim + (k - span.n) % dim;
}

} // namespace

PetscErrorCode ChunkInterpolate(const FathomChunk *chunk)
{
  const FathomFormTerm *term = chunk->term;

  PetscFunctionBegin;
  for (int k = 0; k < term->nSides * term->nFields; k++)
    PetscCall((term->geometry->basis.dim == 2 ? Interpolate<2> : Interpolate<3>)(chunk, term->states[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ChunkIntegrate(const FathomChunk *chunk, double r[])
{
  const FathomFormTerm *term   = chunk->term;
  const int             nState = chunk->nRead[FATHOM_STATE], total = term->nSides * nState;

  PetscFunctionBegin;
  for (const FathomSide *side = term->states; side < term->states + term->nSides * term->nFields; side++) {
    const FathomBasis      &basis  = side->basis;
    const FathomChunkArrays arrays = ArraysOf(chunk, *side, *side);
    const Dofs<double>      dofs   = DofsOf(chunk->form->fields[FATHOM_ADJOINT], *side, r);
    const int               first  = side->outer * nState + FirstComponent(term, *side);
    const Launch            launch = Over("FathomFormIntegrate", chunk, Sums::vector,
                                          NodalSize(basis) + JetSize(basis) + WorkSize(basis), ThreadsPerCell(basis));

    if (basis.dim == 2) PetscCall(ForCells<double>(launch, Integration<2>{arrays, basis, dofs, first, total}));
    else PetscCall(ForCellsOf<double>(launch, 1, &basis, Integration<3>{arrays, basis, dofs, first, total}));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ChunkClassify(const FathomChunk *chunk, PetscBool whole, const FathomTensorLayout *layout)
{
  return RunOnBlock<Classification>("FathomFormClassify", chunk,
                                    whole ? chunk->arrays : WithPiece(chunk, chunk->arrays, *layout), *layout,
                                    chunk->structure);
}

PetscErrorCode ChunkStore(const FathomChunk *chunk, const FathomPiece *piece, FathomTensor tensor)
{
  return RunOnBlock<Storage>("FathomFormStore", chunk,
                             WithPiece(chunk, ArraysOf(chunk, *piece->rows, *piece->columns), tensor->layout),
                             tensor->layout, static_cast<double *>(tensor->values.data), tensor->first);
}

PetscErrorCode ChunkRound(const FathomChunk *chunk, FathomTensor tensor)
{
  const int      size    = tensor->layout.nPoints * tensor->layout.size * FATHOM_BATCH;
  const int      run     = onHost ? size : 1; /* the numbers that a thread takes */
  const int     *batches = chunk->term->schedule.batches;
  const PetscInt first   = chunk->arrays.first;
  const double   unit = tensor->unit, *values = chunk->tensor;
  float         *single = static_cast<float *>(tensor->single.data);

  return For(
    "FathomFormRound", CountPoints(chunk) * tensor->layout.size / run, KOKKOS_LAMBDA(PetscCount k) {
      const PetscCount batch = Scheduled(batches, first + static_cast<PetscInt>(k * run / size), 0).batch;
      const double    *from  = values + k * run;
      float           *to    = single + batch * size + k * run % size;

      for (int i = 0; i < run; i++) to[i] = static_cast<float>(unit * from[i]);
    });
}

PetscErrorCode ChunkExtract(const FathomChunk *chunk, FathomSpan rows, FathomSpan columns)
{
  const int     dim = chunk->term->geometry->basis.dim, size = chunk->arrays.nOutputs;
  const int     nRows = rows.n * (1 + dim), nColumns = columns.n * (1 + dim);
  const double *block = chunk->arrays.out;
  double       *piece = chunk->piece;

  return For(
    "FathomFormExtract", CountPoints(chunk) / together, KOKKOS_LAMBDA(PetscCount k) {
      const PetscCount group = k * together / FATHOM_BATCH, lane = k * together % FATHOM_BATCH;
      double          *to = piece + group * nRows * nColumns * FATHOM_BATCH + lane;

      for (int i = 0; i < nRows; i++) {
        const int row = Source(rows, dim, i);

        for (int j = 0; j < nColumns; j++, to += FATHOM_BATCH) {
          const int     column  = Source(columns, dim, j);
          const bool    present = row >= 0 && column >= 0;
          const double *from =
            block + (group * size + (present ? row * columns.total * (1 + dim) + column : 0)) * FATHOM_BATCH + lane;

          for (int l = 0; l < together; l++) to[l] = present ? from[l] : 0;
        }
      }
    });
}

PetscErrorCode ChunkEliminate(const FathomChunk *chunk, int vector, int pressure)
{
  const int dim = chunk->term->geometry->basis.dim, n = chunk->nRead[FATHOM_STATE], stride = n * (1 + dim);
  double   *block = chunk->arrays.out;

  return For(
    "FathomFormEliminate", CountPoints(chunk), KOKKOS_LAMBDA(PetscCount k) {
      double *D = block + k / FATHOM_BATCH * stride * stride * FATHOM_BATCH + k % FATHOM_BATCH, modulus = 0,
             coupling = 0;

      for (int i = 0; i < dim; i++) {
        const int stretch = n + (vector + i) * dim + i;

        modulus += D[(stretch * stride + stretch) * FATHOM_BATCH];
        coupling += D[(stretch * stride + pressure) * FATHOM_BATCH] * D[(pressure * stride + stretch) * FATHOM_BATCH];
      }
      if (modulus != 0) D[(pressure * stride + pressure) * FATHOM_BATCH] -= coupling / modulus;
    });
}
