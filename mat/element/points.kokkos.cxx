/*
  Runs a density over the mesh, a chunk of cells at a time. One kernel takes the fields to the quadrature points, the
  density's own kernel maps them there, and others take its result to the reference cell. So a density is compiled apart
  from the library, and runs as fast as one inside it.
*/
#include "mat/element/form.h"
#include "mat/element/tensor.hpp"
#include "src/fem/jacobian.h"
#include <numeric>
#include <utility>

using namespace fathom;

namespace {

using V = Pack<double>;

/* The arrays of a chunk, each [batch][point][entry][lane] from its first batch on. */
struct Chunk {
  PetscInt first, end;
  int      nPoints, nOutputs;
  double  *maps; /* inv(J) by rows, then the weight */
  double  *site, *out;

  KOKKOS_FORCEINLINE_FUNCTION Window<double> At(double *array, Cells cells, int nEntries, int q) const
  {
    return Window<double>(array, {cells.batch - first, cells.lane}, static_cast<size_t>(nPoints) * nEntries)
      .From(q * nEntries);
  }
};

/* The map from the reference cell at one point. */
template <int dim>
struct PointMap {
  static constexpr int size = dim * dim + 1;

  V inverse[dim][dim], weight; /* inverse[a][i] is the derivative of xi_a in x_i */

  KOKKOS_FORCEINLINE_FUNCTION PointMap(const Chunk &chunk, Cells cells, int q)
  {
    const Window<double> stored = chunk.At(chunk.maps, cells, size, q);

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

/* A field, and the components of one of the density's inputs that it fills. */
struct Input {
  FathomBasis        basis;
  Dofs<const double> dofs;
  double            *array;
  int                first, nComponents; /* of that input; 0 if the density does not read this field */
};

template <int dim>
struct Interpolation {
  static constexpr int siteSize = 2 * dim + 1;

  Chunk         chunk;
  FathomBasis   shape;
  const double *nodes, *weights, *labels;
  bool          onFace;
  double        normal[3];
  Input         inputs[FATHOM_NUM_FIELDS];
  int           nodalSize, jetSize; /* the largest */

  KOKKOS_INLINE_FUNCTION void MapCells(Cells cells, V *nodal, V *jet, V *work) const
  {
    const int                  n = shape.nPoints, nOffsets = NodalSize(shape);
    const Window<const double> cell(nodes, cells, nOffsets + dim + 1);

    for (int i = 0; i < nOffsets; i++) nodal[i] = cell[i];
    Evaluate<double>(shape, {true, true}, nodal, jet, work);
    for (int q = 0; q < n; q++) {
      const Window<double> map  = chunk.At(chunk.maps, cells, PointMap<dim>::size, q),
                           site = chunk.At(chunk.site, cells, siteSize, q);
      V jacobian[9] = {}, adjugate[9], determinant, outward[dim] = {}, area = Splat(1.0);

      for (int k = 0; k < dim * dim; k++) jacobian[k] = jet[(dim + k) * n + q];
      FathomAdjugate(dim, jacobian, adjugate, determinant);
      const V reciprocal = 1.0 / determinant;
      for (int k = 0; k < dim * dim; k++) map.Set(k, adjugate[k] * reciprocal);
      if (onFace) { /* Nanson's formula */
        for (int k = 0; k < dim * dim; k++) outward[k % dim] += normal[k / dim] * adjugate[k] * reciprocal;
        area = V{};
        for (int i = 0; i < dim; i++) area += outward[i] * outward[i];
        for (int l = 0; l < lanes<double>; l++) SetLane(area, l, ::sqrt(Lane(area, l)));
        for (int i = 0; i < dim; i++) outward[i] /= area;
      }
      map.Set(dim * dim, weights[q] * determinant * cell[nOffsets + dim] * area);
      for (int i = 0; i < dim; i++) site.Set(i, cell[nOffsets + i] + jet[i * n + q]);
      for (int i = 0; i < dim; i++) site.Set(dim + i, outward[i]);
      site.Set(2 * dim, labels ? Window<const double>(labels, cells, 1)[0] : Splat(-1.0));
    }
  }

  KOKKOS_FUNCTION void operator()(Cells cells, V *nodal) const
  {
    const int n   = shape.nPoints;
    V        *jet = nodal + nodalSize, *work = jet + jetSize;

    MapCells(cells, nodal, jet, work);
    for (const Input &input : inputs) {
      const int own = input.basis.nComponents, all = input.nComponents;

      if (input.first >= all) continue;
      input.dofs.Gather(cells, 1.0, nodal);
      Evaluate<double>(input.basis, {true, true}, nodal, jet, work);
      for (int q = 0; q < n; q++) {
        const PointMap<dim>  map(chunk, cells, q);
        const Window<double> field = chunk.At(input.array, cells, all * (1 + dim), q);

        for (int c = 0, to = input.first; c < own && to < all; c++, to++) {
          field.Set(to, jet[c * n + q]);
          for (int i = 0; i < dim; i++) {
            V sum{};

            for (int a = 0; a < dim; a++) sum += map.inverse[a][i] * jet[(own + c * dim + a) * n + q];
            field.Set(all + to * dim + i, sum);
          }
        }
      }
    }
  }
};

/* Cuts the mesh into chunks, and gives the density's input for each. */
template <int dim>
class Sweep {
public:
  Interpolation<dim>  kernel{};
  FathomDensityPoints points{};

  PetscErrorCode SetUp(FathomForm owner, const FathomFormTerm *term, const double *const fields[], bool withAdjoint,
                       int nOutputs)
  {
    const FathomGeometry geometry = term->geometry;
    const FathomDensity &density  = term->integral->density;
    const PetscInt read[] = {density.nState, density.nParameters, withAdjoint ? density.nState : 0, density.nAuxiliary};
    const size_t   nEntries = PointMap<dim>::size + kernel.siteSize + nOutputs +
                            (1 + dim) * std::accumulate(std::begin(read), std::end(read), PetscInt{0});
    const size_t perBatch = static_cast<size_t>(geometry->basis.nPoints) * FATHOM_BATCH;
    /* On a host a chunk stays in the second-level cache; on a device it fills the card with work. */
    const size_t fitting = (onHost ? 1 << 18 : 1 << 28) / (perBatch * nEntries * sizeof(double)) + 1;
    double      *arrays[FATHOM_AUXILIARY + 1];

    PetscFunctionBegin;
    form     = owner;
    nBatches = geometry->nBatches;
    length   = static_cast<PetscInt>(std::min<size_t>(fitting * (onHost ? Execution().concurrency() : 1), nBatches));
    PetscCall(FathomScratchReserve(&form->chunk, length * perBatch * nEntries * sizeof(double)));
    double    *next = static_cast<double *>(form->chunk.data);
    const auto take = [&](PetscInt n) { return std::exchange(next, next + length * perBatch * n); };
    for (int f = 0; f <= FATHOM_AUXILIARY; f++) arrays[f] = take(read[f] * (1 + dim));
    kernel.chunk = {
      0, 0, geometry->basis.nPoints, nOutputs, take(PointMap<dim>::size), take(kernel.siteSize), take(nOutputs)};
    points = {0,
              FATHOM_BATCH,
              term->integral->kernelConstants,
              kernel.chunk.site,
              arrays[FATHOM_STATE],
              arrays[FATHOM_PARAMETER],
              arrays[FATHOM_ADJOINT],
              arrays[FATHOM_AUXILIARY],
              kernel.chunk.out};

    kernel.shape     = geometry->basis;
    kernel.nodes     = geometry->nodes;
    kernel.weights   = geometry->weights;
    kernel.labels    = term->labels;
    kernel.onFace    = geometry->rule.onFace;
    kernel.nodalSize = NodalSize(kernel.shape);
    kernel.jetSize   = JetSize(kernel.shape);
    std::copy_n(geometry->rule.normal, 3, kernel.normal);
    for (int f = 0, first = 0; f < FATHOM_NUM_FIELDS; f++) {
      const FathomSide &side = term->sides[f];
      const int         kind = PetscMin(f, static_cast<int>(FATHOM_AUXILIARY));

      if (!form->fields[f].space) continue;
      kernel.inputs[f] = {side.basis, DofsOf(form->fields[f], side, fields[f]), arrays[kind], first,
                          static_cast<int>(read[kind])};
      kernel.nodalSize = PetscMax(kernel.nodalSize, NodalSize(side.basis));
      kernel.jetSize   = PetscMax(kernel.jetSize, JetSize(side.basis));
      if (kind == FATHOM_AUXILIARY) first += side.basis.nComponents;
    }
    PetscFunctionReturn(PETSC_SUCCESS);
  }

  /* Interpolates the chunk that starts with that batch. */
  PetscErrorCode Load(PetscInt first)
  {
    Chunk &chunk = kernel.chunk;

    chunk.first = first;
    chunk.end   = PetscMin(first + length, nBatches);
    points.n    = static_cast<PetscCount>(chunk.end - first) * chunk.nPoints * FATHOM_BATCH;
    return Run("FathomFormInterpolate", kernel);
  }

  template <class Kernel>
  PetscErrorCode Run(const char name[], const Kernel &body)
  {
    return ForPacks<double>(name, kernel.chunk.first, kernel.chunk.end,
                            kernel.nodalSize + kernel.jetSize + WorkSize(kernel.shape), &form->scratch, body);
  }

private:
  FathomForm form     = nullptr;
  PetscInt   nBatches = 0, length = 0; /* of the term, and of a chunk */
};

template <int dim>
struct Integration {
  Chunk        chunk;
  FathomBasis  basis;
  Dofs<double> r;
  bool         atomic;

  KOKKOS_FUNCTION void operator()(Cells cells, V *nodal) const
  {
    const int n   = basis.nPoints;
    V        *jet = nodal + NodalSize(basis), *work = jet + JetSize(basis);

    for (int q = 0; q < n; q++) {
      const PointMap<dim>  map(chunk, cells, q);
      const Window<double> out = chunk.At(chunk.out, cells, chunk.nOutputs, q);

      for (int c = 0, row = basis.nComponents; c < basis.nComponents; c++, row += dim) {
        jet[c * n + q] = map.weight * out[c];
        for (int a = 0; a < dim; a++) jet[(row + a) * n + q] = map.weight * map.PullBack(a, out.From(row), 1);
      }
    }
    Integrate<double>(basis, {true, true}, jet, nodal, work);
    r.Scatter(cells, atomic, nodal);
  }
};

/* The two kernels on a block as the density gave it. `scalar` says at compile time that both fields have one component. */
template <int dim, bool scalar>
struct Block {
  Chunk              chunk;
  FathomTensorLayout layout;

  KOKKOS_FORCEINLINE_FUNCTION int Rows() const { return scalar ? 1 : layout.nRows; }
  KOKKOS_FORCEINLINE_FUNCTION int Columns() const { return scalar ? 1 : layout.nColumns; }
  KOKKOS_FORCEINLINE_FUNCTION int Stride() const { return Columns() * (1 + dim); }
};

template <int dim, bool scalar>
struct Classification : Block<dim, scalar> {
  unsigned *structure;

  /* Nonzero where a defect is more than the round-off of entries of that size, or is not a number. */
  static KOKKOS_FORCEINLINE_FUNCTION V Excess(V defect, V size)
  {
    const V excess = defect - 128 * PETSC_MACHINE_EPSILON * size;

    return excess <= 0 ? V{} : excess;
  }

  KOKKOS_FUNCTION void operator()(Cells cells, V *) const
  {
    enum { VV, VG, GV, GG, ANISOTROPIC, GG_SKEW, SKEW, COUNT }; /* the bits of a structure */
    const int nRows = this->Rows(), nColumns = this->Columns(), stride = this->Stride();
    V         found[COUNT] = {};
    unsigned  bits         = 0;

    for (int q = 0; q < this->chunk.nPoints; q++) {
      const Window<double> D       = this->chunk.At(this->chunk.out, cells, this->chunk.nOutputs, q);
      V                    size[4] = {}, skew[4] = {}, anisotropy{};

      FATHOM_UNROLL
      for (int i = 0; i < nRows * (1 + dim); i++) {
        FATHOM_UNROLL
        for (int j = 0; j < stride; j++) {
          const int part = (i < nRows ? VV : GV) + (j < nColumns ? 0 : 1);

          size[part] += Abs(D[i * stride + j]);
          if (nRows != nColumns) continue;
          if (i < j) skew[part] += Abs(D[i * stride + j] - D[j * stride + i]);
          if (part == GG)
            anisotropy += Abs(i == j ? D[i * stride + j] - D[nRows * stride + nColumns] : D[i * stride + j]);
        }
      }
      for (int part = VV; part <= GG; part++) found[part] += size[part];
      found[ANISOTROPIC] += Excess(anisotropy, size[GG]);
      found[GG_SKEW] += Excess(skew[GG], size[GG]);
      found[SKEW] += Excess(skew[VV], size[VV]) + Excess(skew[VG], size[VG] + size[GV]);
    }
    for (int bit = 0; bit < COUNT; bit++) {
      for (int l = 0; l < lanes<double>; l++) bits |= static_cast<unsigned>(Lane(found[bit], l) != 0) << bit;
    }
    if (nRows != nColumns) bits |= FATHOM_TENSOR_GG_SKEW;
    if (bits & FATHOM_TENSOR_GG_SKEW) bits |= FATHOM_TENSOR_SKEW;
    if (bits & ~*structure) Kokkos::atomic_fetch_or(structure, bits);
  }
};

template <int dim, bool scalar>
struct Storage : Block<dim, scalar> {
  double *values;

  KOKKOS_FORCEINLINE_FUNCTION void StoreGradients(const PointMap<dim> &map, int r, int c, Window<double> D,
                                                  Window<double> gg) const
  {
    V rows[dim][dim];

    for (int a = 0; a < dim; a++) {
      for (int j = 0; j < dim; j++) rows[a][j] = map.weight * map.PullBack(a, D.From(j), this->Stride());
    }
    for (int a = 0; a < dim; a++) {
      for (int b = 0; b < dim; b++) {
        const int i = r * dim + a, j = c * dim + b, order = this->Columns() * dim;

        if (this->layout.storage == FATHOM_STORAGE_GENERAL) gg.Set(i * order + j, map.PullBack(b, rows[a], 1));
        else if (i <= j) gg.Set(TriangleIndex(order, i, j), map.PullBack(b, rows[a], 1));
      }
    }
  }

  KOKKOS_FUNCTION void operator()(Cells cells, V *) const
  {
    const FathomTensorLayout &layout = this->layout;
    const int                 nRows = this->Rows(), nColumns = this->Columns(), stride = this->Stride();
    Window<double>            stored(values, cells, static_cast<size_t>(layout.nPoints) * layout.size);

    for (int q = 0; q < layout.nPoints; q++, stored = stored.From(layout.size)) {
      const PointMap<dim>  map(this->chunk, cells, q);
      const Window<double> D = this->chunk.At(this->chunk.out, cells, this->chunk.nOutputs, q);

      if (layout.gg >= 0 && layout.storage == FATHOM_STORAGE_SCALAR) {
        V trace{};

        for (int a = 0; a < dim; a++) trace += map.PullBack(a, map.inverse[a], 1);
        stored.Set(layout.gg, map.weight * trace * D[nRows * stride + nColumns]);
      }
      for (int r = 0; r < nRows; r++) {
        for (int c = 0; c < nColumns; c++) {
          const int row = nRows + r * dim, column = nColumns + c * dim; /* of their gradients */

          if (layout.vv >= 0) stored.Set(layout.vv + r * nColumns + c, map.weight * D[r * stride + c]);
          for (int a = 0; layout.vg >= 0 && a < dim; a++)
            stored.Set(layout.vg + (r * nColumns + c) * dim + a,
                       map.weight * map.PullBack(a, D.From(r * stride + column), 1));
          for (int a = 0; layout.gv >= 0 && a < dim; a++)
            stored.Set(layout.gv + (r * dim + a) * nColumns + c,
                       map.weight * map.PullBack(a, D.From(row * stride + c), stride));
          if (layout.gg >= 0 && layout.storage != FATHOM_STORAGE_SCALAR)
            StoreGradients(map, r, c, D.From(row * stride + column), stored.From(layout.gg));
        }
      }
    }
  }
};

template <int dim>
PetscErrorCode SumResiduals(FathomForm form, const FathomFormTerm *term, const double *const fields[], double r[])
{
  const FathomSide &side = term->sides[FATHOM_ADJOINT];
  Sweep<dim>        sweep;
  const Chunk      &chunk = sweep.kernel.chunk;

  PetscFunctionBegin;
  PetscCall(sweep.SetUp(form, term, fields, false, JetRows(side.basis)));
  for (PetscInt first = 0; first < term->geometry->nBatches; first = chunk.end) {
    PetscCall(sweep.Load(first));
    PetscCall(term->integral->density.residual(&sweep.points));
    PetscCall(
      sweep.Run("FathomFormIntegrate",
                Integration<dim>{chunk, side.basis, DofsOf(form->fields[FATHOM_ADJOINT], side, r), Concurrent()}));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The structure is found anew each time, since at the first point of an optimization many entries vanish by accident.
  A chunk that does not fit the structure so far widens it, and the sweep starts again: mostly that is the first chunk.
*/
template <int dim, bool scalar>
PetscErrorCode Linearize(FathomForm form, const FathomFormTerm *term, FathomBlock block, const double *const fields[],
                         FathomTensor tensor, unsigned *structure)
{
  const FathomTensorLayout &layout = tensor->layout;
  Sweep<dim>                sweep;
  const Chunk              &chunk = sweep.kernel.chunk;
  unsigned                 *found, latest = 0;

  PetscFunctionBegin;
  *structure = 0;
  PetscCall(FathomMallocCopy(sizeof(unsigned), structure, &found));
  PetscCall(FathomTensorSetStructure(tensor, *structure));
  PetscCall(
    sweep.SetUp(form, term, fields, block >= FATHOM_BLOCK_WUU, layout.nRows * layout.nColumns * (1 + dim) * (1 + dim)));
  for (PetscInt first = 0; first < term->geometry->nBatches;) {
    PetscCall(sweep.Load(first));
    PetscCall(term->integral->density.block(&sweep.points, block));
    PetscCall(sweep.Run("FathomFormClassify", Classification<dim, scalar>{{chunk, layout}, found}));
    PetscCall(FathomCopyToHost(&latest, found, sizeof(unsigned)));
    if (std::exchange(*structure, latest) != latest) {
      PetscCall(FathomTensorSetStructure(tensor, latest));
      if (std::exchange(first, 0)) continue;
    }
    PetscCall(
      sweep.Run("FathomFormStore", Storage<dim, scalar>{{chunk, layout}, static_cast<double *>(tensor->values.data)}));
    first = chunk.end;
  }
  PetscCall(FathomFree(&found));
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace

PetscErrorCode FathomFormSumResiduals(FathomForm form, const FathomFormTerm *term, const double *const fields[],
                                      double r[])
{
  return term->geometry->basis.dim == 2 ? SumResiduals<2>(form, term, fields, r)
                                        : SumResiduals<3>(form, term, fields, r);
}

PetscErrorCode FathomFormLinearize(FathomForm form, const FathomFormTerm *term, FathomBlock block,
                                   const double *const fields[], FathomTensor tensor, unsigned *structure)
{
  const bool scalar = tensor->layout.nRows == 1 && tensor->layout.nColumns == 1;

  if (tensor->layout.dim == 2)
    return (scalar ? Linearize<2, true> : Linearize<2, false>)(form, term, block, fields, tensor, structure);
  return (scalar ? Linearize<3, true> : Linearize<3, false>)(form, term, block, fields, tensor, structure);
}
