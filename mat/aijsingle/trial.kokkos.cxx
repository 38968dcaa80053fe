/*
  Tries whether rounding can harm the solutions of a matrix A.

  With the row sums kept, rounding changes x^T A x by at most 6e-8 x^T L x, where L is the graph Laplacian of the magnitudes
  of A's entries. If A - L / 25 is positive semidefinite, the energy of every vector thus changes by less than 2e-6 of itself,
  whatever the condition number. That holds for diffusion. It fails where vectors other than the constant have little energy,
  as in elasticity, bending or strong anisotropy, and a few steps of CG then meet a direction of negative curvature.
*/
#include "mat/aijsingle/aijsingleimpl.h"
#include "src/linalg/array.h"
#include "src/sys/kokkos.hpp"

using namespace fathom;

namespace {

constexpr double share = 1.0 / 25;
/* Enough to resolve the least eigenvalue that this share gives an operator of fourth order. */
constexpr int steps = 40;
/* Keeps a singular matrix definite against the rounding of the trial itself. */
constexpr double margin = 1 + 1e-5;

constexpr double roundOff = 1e-12;

constexpr FathomPrecision single = FATHOM_PRECISION_SINGLE;

struct Row {
  double diagonal, sum, size; /* the last two are of the other entries */
  bool   inexact;
};

PetscErrorCode AddRows(FathomCSRBlock block, bool owned, double scale, const double source[], Row rows[])
{
  return For(
    "MatAIJSingleRows", block.m, KOKKOS_LAMBDA(PetscCount i) {
      Row &row = rows[block.rows ? block.rows[i] : i];

      for (PetscInt k = block.starts[i]; k < block.starts[i + 1]; k++) {
        const double value = scale * source[k];

        if (owned && block.columns[k] == i) row.diagonal = value;
        else {
          row.sum += value;
          row.size += ::fabs(value);
          row.inexact |= value != static_cast<float>(value);
        }
      }
    });
}

/* The diagonal of A - share L, in a row whose sign is turned to make that of A positive. */
KOKKOS_FORCEINLINE_FUNCTION double Diagonal(const Row &row)
{
  return margin * ::fabs(row.diagonal) - share * row.size;
}

enum { INEXACT, NOT_DOMINANT, NOT_POSITIVE, EMPTY, KINDS };

/* Whether any row of any rank is of each kind. A dominant row is that of an M-matrix, to round-off. */
PetscErrorCode Classify(MPI_Comm comm, PetscInt m, const Row rows[], PetscBool any[KINDS])
{
  int kinds = 0;

  PetscFunctionBegin;
  PetscCall(Reduce(
    "MatAIJSingleClassify", m,
    KOKKOS_LAMBDA(PetscCount i, int &found) {
      const Row   &row  = rows[i];
      const double size = (1 - roundOff) * row.size, opposite = row.diagonal < 0 ? row.sum : -row.sum;

      found |= row.inexact << INEXACT | !(opposite >= size && ::fabs(row.diagonal) >= size) << NOT_DOMINANT |
               !(row.size == 0 || Diagonal(row) > 0) << NOT_POSITIVE | (row.size == 0 && row.diagonal == 0) << EMPTY;
    },
    Kokkos::BOr<int>(kinds)));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &kinds, 1, MPI_INT, MPI_BOR, comm));
  for (int k = 0; k < KINDS; k++) any[k] = kinds >> k & 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Whether many rows have a slightly negative sum, as with Helmholtz's equation or unknowns that are scaled. The vectors of
  least energy are then smooth but not constant, and out of reach of a few steps. A boundary gives few such rows.
*/
PetscErrorCode HasNegativeMass(Mat A, const Row rows[], PetscBool *negative)
{
  PetscInt count = 0;

  PetscFunctionBegin;
  PetscCall(Reduce(
    "MatAIJSingleNegativeMass", A->rmap->n,
    KOKKOS_LAMBDA(PetscCount i, PetscInt & found) {
      const Row   &row     = rows[i];
      const double deficit = (row.diagonal < 0 ? 1 : -1) * (row.diagonal + row.sum);

      found += deficit > roundOff * row.size && deficit < 0.01 * row.size;
    },
    Kokkos::Sum<PetscInt>(count)));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &count, 1, MPIU_INT, MPI_SUM, PetscObjectComm((PetscObject)A)));
  *negative = count > A->rmap->N / 4;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the block the entries of A - share L. The weights are Jacobi's, and zero where a row just fixes its unknown. */
PetscErrorCode Fill(FathomCSRBlock block, double scale, const double source[], const Row rows[], float weights[])
{
  float *values = static_cast<float *>(block.values);

  return For(
    "MatAIJSingleFill", block.m, KOKKOS_LAMBDA(PetscCount i) {
      const Row &row = rows[block.rows ? block.rows[i] : i];

      for (PetscInt k = block.starts[i]; k < block.starts[i + 1]; k++) {
        const double value = (row.diagonal < 0 ? -scale : scale) * source[k];

        values[k] =
          static_cast<float>(weights && block.columns[k] == i ? Diagonal(row) : value + share * ::fabs(value));
      }
      if (weights) weights[i] = row.size == 0 ? 0 : static_cast<float>(1 / Diagonal(row));
    });
}

PetscErrorCode Dot(MPI_Comm comm, PetscInt m, const float w[], const float x[], const float y[], double *result)
{
  PetscFunctionBegin;
  PetscCall(ArrayDot(single, m, w, x, y, result));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, result, 1, MPIU_REAL, MPIU_SUM, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* CG on the symmetric part, in terms of the preconditioned residual z. The work space has four arrays. */
PetscErrorCode IsDefinite(Mat A, FathomCSR csr, const float w[], float work[], PetscBool *definite)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)A);
  const PetscInt m    = csr->m;
  float         *z = work, *p = z + m, *product = p + m, *transposed = product + m;
  double         first, rho, energy = 1;

  PetscFunctionBegin;
  PetscCall(ArrayRandom(single, m, A->rmap->rstart, w, z));
  PetscCall(KernelMemcpy(p, z, m * sizeof(float)));
  PetscCall(Dot(comm, m, w, z, z, &first));
  rho = first;
  for (int k = 0; k < steps && rho > 1e-12 * first; k++) {
    const double previous = rho;

    PetscCall(CSRMult(csr, single, 0.5, p, product));
    PetscCall(CSRMultTranspose(csr, single, 0.5, p, transposed));
    PetscCall(ArrayCombine(single, m, 1, product, 1, transposed, product));
    PetscCall(Dot(comm, m, nullptr, p, product, &energy));
    if (!(energy > 0)) break;
    PetscCall(ArrayWeigh(single, m, -rho / energy, w, product, 1, z));
    PetscCall(Dot(comm, m, w, z, z, &rho));
    PetscCall(ArrayCombine(single, m, 1, z, rho / previous, p, p));
  }
  *definite = energy > 0 && rho >= 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace

PetscErrorCode AIJSingleTryRounding(Mat A, const MatAIJSingleValues *values, PetscBool *harmless)
{
  const Mat_AIJSingle *a     = static_cast<Mat_AIJSingle *>(A->data);
  const FathomCSR      csr   = a->csr;
  const double        *owned = values->owned, *ghost = values->ghost;
  PetscBool            square, any[KINDS], doubtful;
  PetscInt             components;
  Row                 *rows;
  float               *work;

  PetscFunctionBegin;
  PetscCall(MatHasCongruentLayouts(A, &square));
  PetscCall(KernelMalloc(csr->m * sizeof(Row), &rows));
  PetscCall(KernelMemzero(rows, csr->m * sizeof(Row)));
  PetscCall(AddRows(csr->ghost, false, a->scale, ghost, rows));
  PetscCall(AddRows(csr->owned, square, a->scale, owned, rows));
  PetscCall(Classify(PetscObjectComm((PetscObject)A), csr->m, rows, any));
  /* The inverse of an M-matrix with dominant rows is as accurate as its row sums and its other entries. */
  *harmless = !values->rough && (!any[INEXACT] || (square && !any[NOT_DOMINANT]));
  /* Row sums do not keep the constant of each component of a system, and a few steps miss it if they are weakly coupled. */
  PetscCall(MatGetBlockSize(A, &components));
  doubtful = !square || components > 1 || any[NOT_POSITIVE];
  if (values->rough && any[EMPTY]) doubtful = PETSC_TRUE; /* its cells may have underflowed */
  if (!*harmless && !doubtful) PetscCall(HasNegativeMass(A, rows, &doubtful));
  if (!*harmless && !doubtful) {
    PetscCall(KernelMalloc(5 * sizeof(float) * csr->m, &work));
    PetscCall(Fill(csr->ghost, a->scale, ghost, rows, nullptr));
    PetscCall(Fill(csr->owned, a->scale, owned, rows, work));
    PetscCall(IsDefinite(A, csr, work, work + csr->m, harmless));
    PetscCall(KernelFree(&work));
  }
  PetscCall(KernelFree(&rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}
