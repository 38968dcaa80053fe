/* The kernels through which amgsingle fills, reads and mends hypre's matrices, on a host as on a device. */
#include "pc/amgsingle/blocks.h"
#include "src/sys/kokkos.hpp"
#include <cfloat>

using namespace fathom;

namespace {

/* Calls visit(column, value) for the entries of a row that a float can hold. */
struct RoundedRows {
  const PetscInt *starts, *columns;
  const double   *values;
  double          scale;

  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(PetscCount i, const Visit &visit) const
  {
    for (PetscInt k = starts[i]; k < starts[i + 1]; k++) {
      const double value = scale * values[k];

      if (::fabs(value) >= FLT_MIN) visit(columns[k], value);
    }
  }
};

PetscErrorCode Round(RoundedRows rows, double diagonalFactor, AMGBlock to)
{
  const bool square = diagonalFactor != 0;

  PetscFunctionBegin;
  PetscCall(For(
    "AMGBlockCount", to.m, KOKKOS_LAMBDA(PetscCount i) {
      int32_t length = square;

      rows(i, [&](PetscInt j, double) { length += !square || j != i; });
      to.starts[i + 1] = length;
    }));
  PetscCall(Accumulate("AMGBlockStarts", to.m, to.starts + 1));
  PetscCall(For(
    "AMGBlockRound", to.m, KOKKOS_LAMBDA(PetscCount i) {
      const int32_t first = to.starts[i];
      int32_t       next  = first;

      if (square) {
        to.columns[next]  = static_cast<int32_t>(i);
        to.values[next++] = 1;
      }
      rows(i, [&](PetscInt j, double value) {
        if (square && j == i) to.values[first] = static_cast<float>(diagonalFactor * value);
        else {
          to.columns[next]  = static_cast<int32_t>(j);
          to.values[next++] = static_cast<float>(value);
        }
      });
    }));
  PetscFunctionReturn(PETSC_SUCCESS);
}

KOKKOS_FORCEINLINE_FUNCTION float Diagonal(const AMGBlock &block, PetscCount i)
{
  return block.starts[i] < block.starts[i + 1] ? block.values[block.starts[i]] : 0;
}

} // namespace

PetscErrorCode AMGBlockRound(Mat from, PetscReal scale, PetscReal diagonalFactor, AMGBlock to, int32_t *entries)
{
  FathomMatPattern pattern;
  FathomMatValues  view;

  PetscFunctionBegin;
  PetscCall(MatGetPattern_Internal(from, &pattern));
  PetscCall(MatGetValues_Internal(from, pattern.entries, &view));
  PetscCall(KernelMemzero(to.starts, sizeof(int32_t)));
  PetscCall(Round(RoundedRows{pattern.starts, pattern.columns, view.values, scale}, diagonalFactor, to));
  PetscCall(CopyToHost(entries, to.starts + to.m, sizeof(int32_t)));
  PetscCall(MatRestoreValues_Internal(&view));
  PetscCall(MatRestorePattern_Internal(&pattern));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AMGSmallestDiagonal(PetscInt m, const PetscScalar diagonal[], const PetscScalar norms[],
                                   PetscReal *smallest)
{
  return Reduce(
    "AMGSmallestDiagonal", m,
    KOKKOS_LAMBDA(PetscCount i, double &least) {
      if (norms[i] > 0 && ::fabs(diagonal[i]) < least) least = ::fabs(diagonal[i]);
    },
    Kokkos::Min<double>(*smallest));
}

PetscErrorCode AMGCoupledRange(PetscInt m, const PetscScalar diagonal[], const PetscScalar norms[], PetscReal range[2])
{
  Kokkos::MinMaxScalar<double> found;

  PetscFunctionBegin;
  PetscCall(Reduce(
    "AMGCoupledRange", m,
    KOKKOS_LAMBDA(PetscCount i, Kokkos::MinMaxScalar<double> & sizes) {
      const double size = ::fabs(diagonal[i]);

      if (norms[i] <= 1.5 * size) return;
      sizes.min_val = ::fmin(sizes.min_val, size);
      sizes.max_val = ::fmax(sizes.max_val, size);
    },
    Kokkos::MinMax<double>(found)));
  range[0] = found.min_val;
  range[1] = found.max_val;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AMGBlockCountBroken(AMGBlock block, PetscInt *count)
{
  return Reduce(
    "AMGBlockCountBroken", block.m,
    KOKKOS_LAMBDA(PetscCount i, PetscInt & sum) { sum += !(::fabsf(Diagonal(block, i)) <= FLT_MAX); }, *count);
}

PetscErrorCode AMGBlockGetDiagonal(AMGBlock block, float factor, float diagonal[])
{
  return For(
    "AMGBlockGetDiagonal", block.m, KOKKOS_LAMBDA(PetscCount i) { diagonal[i] = factor * Diagonal(block, i); });
}

PetscErrorCode AMGBlockMarkLost(AMGBlock block, const float shifts[], float marks[], PetscInt *count)
{
  return Reduce(
    "AMGBlockMarkLost", block.m,
    KOKKOS_LAMBDA(PetscCount i, PetscInt & sum) {
      const float diagonal = Diagonal(block, i);
      const bool  lost     = diagonal != 0 && shifts[i] / diagonal > 0.3f;

      marks[i] = lost;
      sum += lost;
    },
    *count);
}

PetscErrorCode AMGBlockLowerDiagonal(AMGBlock owned, AMGBlock ghost, const float errors[], float norms[], float marks[])
{
  return For(
    "AMGBlockLowerDiagonal", owned.m, KOKKOS_LAMBDA(PetscCount i) {
      const float margin     = 1.01f; /* keeps a singular level definite */
      const float deepestCut = 1e-5f; /* below it, the cycle would amplify its own rounding */

      if (marks[i] == 0) return;
      const float old    = Diagonal(owned, i);
      const float energy = old * ::fminf(::fmaxf(margin * ((old + errors[i]) / old), deepestCut), 1);
      float       least  = energy;

      for (int32_t k = ghost.starts[i]; k < ghost.starts[i + 1]; k++) least += ::copysignf(ghost.values[k], energy);
      if (norms) norms[i] = least + (norms[i] - old);
      marks[i] = owned.values[owned.starts[i]] = energy;
    });
}
