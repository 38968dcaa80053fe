/* Products of tall blocks: BLAS on a host, and kernels in which neighbouring threads take neighbouring rows on a device. */
#include "src/linalg/block.h"
#include "src/sys/team.hpp"
#include <petscblaslapack.h>

using namespace fathom;

namespace {

/* A thread keeps so many columns of each block in registers. */
constexpr int tile = 4;

/* C = alpha op(A) B + beta C on packed matrices, where C is m by n and k is the inner dimension. */
PetscErrorCode Gemm(bool transpose, PetscInt m, PetscInt n, PetscInt k, double alpha, const double A[],
                    const double B[], double beta, double C[])
{
  PetscBLASInt bm, bn, bk;

  PetscFunctionBegin;
  PetscCall(PetscBLASIntCast(m, &bm));
  PetscCall(PetscBLASIntCast(n, &bn));
  PetscCall(PetscBLASIntCast(k, &bk));
  PetscCallBLAS("BLASgemm", BLASgemm_(transpose ? "T" : "N", "N", &bm, &bn, &bk, &alpha, A, transpose ? &bk : &bm, B,
                                      &bk, &beta, C, &bm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A team sums one tile of X^T Y over one slab of the rows. */
struct SlabProducts {
  PetscCount    rows, height, m, n, nTiles;
  const double *X, *Y;
  double       *sums; /* [slab][n][m] */

  KOKKOS_FUNCTION void operator()(const Team &team, void *scratch) const
  {
    const PetscCount slab = team.league_rank() / nTiles, which = team.league_rank() % nTiles,
                     down = (m + tile - 1) / tile;
    const PetscCount i0 = which % down * tile, j0 = which / down * tile, end = PetscMin(rows, (slab + 1) * height);
    const int        size             = team.team_size();
    double           own[tile * tile] = {}, *parts = static_cast<double *>(scratch);

    for (PetscCount r = slab * height + team.team_rank(); r < end; r += size) {
      double x[tile], y[tile];

      for (int k = 0; k < tile; k++) {
        x[k] = i0 + k < m ? X[(i0 + k) * rows + r] : 0;
        y[k] = j0 + k < n ? Y[(j0 + k) * rows + r] : 0;
      }
      for (int k = 0; k < tile * tile; k++) own[k] += x[k % tile] * y[k / tile];
    }
    for (int k = 0; k < tile * tile; k++) parts[team.team_rank() * tile * tile + k] = own[k];
    team.team_barrier();
    for (int k = team.team_rank(); k < tile * tile; k += size) {
      const PetscCount i = i0 + k % tile, j = j0 + k / tile;
      double           sum = 0;

      for (int thread = 0; thread < size; thread++) sum += parts[thread * tile * tile + k];
      if (i < m && j < n) sums[(slab * n + j) * m + i] = sum;
    }
    team.team_barrier();
  }
};

/* The slabs are added in their order, so the result repeats to the last bit. */
PetscErrorCode Dot(PetscCount rows, PetscCount m, const double X[], PetscCount n, const double Y[], double C[],
                   FathomScratch *work)
{
  const PetscCount nTiles = (m + tile - 1) / tile * ((n + tile - 1) / tile), entries = m * n;
  int              size = 1;

  PetscFunctionBegin;
  PetscCall(TeamSize(128, &size));
  size = PetscMin(size, 128);
  /* Enough teams to fill a card, with at least eight rows a thread. */
  const PetscCount nSlabs = PetscMax(PetscMin(rows / 8 / size, 2048 / nTiles), 1);

  PetscCall(ScratchReserve(work, nSlabs * entries * sizeof(double)));
  double *sums = static_cast<double *>(work->data);

  PetscCall(ForTeams<true>("FathomBlockDot", nSlabs * nTiles, size, sizeof(double[tile * tile]) * size,
                           SlabProducts{rows, (rows + nSlabs - 1) / nSlabs, m, n, nTiles, X, Y, sums}));
  PetscCall(For(
    "FathomBlockSum", entries, KOKKOS_LAMBDA(PetscCount k) {
      double sum = 0;

      for (PetscCount slab = 0; slab < nSlabs; slab++) sum += sums[slab * entries + k];
      sums[k] = sum;
    }));
  PetscCall(CopyToHost(C, sums, entries * sizeof(double)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Combine(PetscCount rows, PetscCount m, const double X[], PetscCount n, const double host[], double alpha,
                       double beta, double Y[], FathomScratch *work)
{
  PetscFunctionBegin;
  PetscCall(ScratchReserve(work, m * n * sizeof(double)));
  PetscCall(CopyFromHost(work->data, host, m * n * sizeof(double)));
  const double *C = static_cast<const double *>(work->data);

  PetscCall(For(
    "FathomBlockCombine", (n + tile - 1) / tile * rows, KOKKOS_LAMBDA(PetscCount w) {
      const PetscCount r = w % rows, j0 = w / rows * tile;
      double           sums[tile] = {};

      for (PetscCount i = 0; i < m; i++) {
        const double x = X[i * rows + r];

        for (int k = 0; k < tile; k++) sums[k] += j0 + k < n ? x * C[(j0 + k) * m + i] : 0;
      }
      for (int k = 0; k < tile; k++) {
        if (j0 + k < n) Y[(j0 + k) * rows + r] = alpha * sums[k] + (beta != 0 ? beta * Y[(j0 + k) * rows + r] : 0);
      }
    }));
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace

PetscErrorCode BlockDot(PetscInt rows, PetscInt m, const PetscReal X[], PetscInt n, const PetscReal Y[], PetscReal C[],
                        FathomScratch *work)
{
  PetscBool kernels = PETSC_FALSE;

  PetscFunctionBegin;
  if (!m || !n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ReplacesBLAS(&kernels));
  if (kernels || !rows) PetscCall(Dot(rows, m, X, n, Y, C, work));
  else PetscCall(Gemm(true, m, n, rows, 1, X, Y, 0, C));
  PetscCall(PetscLogFlops(2.0 * m * n * rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BlockCombine(PetscInt rows, PetscInt m, const PetscReal X[], PetscInt n, const PetscReal C[],
                            PetscReal alpha, PetscReal beta, PetscReal Y[], FathomScratch *work)
{
  PetscBool kernels = PETSC_FALSE;

  PetscFunctionBegin;
  if (!rows || !n || (!m && beta == 1)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ReplacesBLAS(&kernels));
  if (kernels || !m) PetscCall(Combine(rows, m, X, n, C, alpha, beta, Y, work));
  else PetscCall(Gemm(false, rows, n, m, alpha, X, C, beta, Y));
  PetscCall(PetscLogFlops(2.0 * m * n * rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}
