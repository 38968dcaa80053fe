/*
  The inverse Z of L L^T on the pattern of L, by the recurrence of Takahashi, Fagan and Chen (1973). A supernode of
  CHOLMOD's factor is a dense block of the columns J, with the rows J and then some later rows R. With
  Y = L_RJ inv(L_JJ),

    Z_RJ = -Z_RR Y,    Z_JJ = inv(L_JJ L_JJ^T) - Y^T Z_RJ.

  Later supernodes have all of Z_RR, so a sweep from the last overwrites L with Z.
*/
#include "src/linalg/definite.h"

#if PetscDefined(HAVE_SUITESPARSE)
  #include <cholmod.h>
  #include <petscblaslapack.h>

  #if PetscDefined(USE_64BIT_INDICES)
    #define Cholmod(name) cholmod_l_##name
    #define CHOLMOD_INDEX CHOLMOD_LONG
  #else
    #define Cholmod(name) cholmod_##name
    #define CHOLMOD_INDEX CHOLMOD_INT
  #endif

enum { MAX_ENTRIES = 1 << 26 }; /* of a factor: 512 MiB */

typedef struct {
  PetscInt        first;
  PetscBLASInt    width, height;
  const PetscInt *rows;
  PetscScalar    *values; /* by columns */
} Supernode;

typedef struct {
  cholmod_common  common;
  cholmod_factor *L;
  PetscInt       *owner;  /* the supernode of each column of L */
  PetscInt       *column; /* that of L for each of the matrix */
  PetscInt       *place;  /* of a row of L among those of a supernode */
  PetscScalar    *Y, *Z;
} Inverse;

static Supernode GetSupernode(const cholmod_factor *L, PetscInt s)
{
  const PetscInt *columns = L->super, *rows = L->pi, *values = L->px;

  return (Supernode){columns[s], (PetscBLASInt)(columns[s + 1] - columns[s]), (PetscBLASInt)(rows[s + 1] - rows[s]),
                     (const PetscInt *)L->s + rows[s], (PetscScalar *)L->x + values[s]};
}

/* Copies the lower triangle of the inverse, in these n rows and columns, to inverse->Z. */
static void Gather(const Inverse *inverse, PetscInt n, const PetscInt rows[])
{
  for (PetscInt j = 0; j < n;) {
    const Supernode later = GetSupernode(inverse->L, inverse->owner[rows[j]]);

    for (PetscInt i = j, at = 0; i < n; at++) {
      if (later.rows[at] == rows[i]) inverse->place[i++] = at;
    }
    for (; j < n && rows[j] < later.first + later.width; j++) {
      const PetscScalar *column = later.values + (size_t)(rows[j] - later.first) * later.height;

      for (PetscInt i = j; i < n; i++) inverse->Z[(size_t)j * n + i] = column[inverse->place[i]];
    }
  }
}

static PetscErrorCode InvertSupernode(const Inverse *inverse, Supernode node)
{
  const PetscBLASInt n = node.width, m = node.height - n, lead = node.height;
  const PetscScalar  zero = 0, one = 1, minus = -1;
  PetscScalar *const JJ = node.values, *const RJ = JJ + n, *const Y = inverse->Y;
  PetscBLASInt info;

  PetscFunctionBegin;
  for (size_t j = 0; j < (size_t)n; j++) PetscCall(PetscArraycpy(Y + j * m, RJ + j * lead, m));
  if (m) PetscCallBLAS("BLAStrsm", BLAStrsm_("R", "L", "N", "N", &m, &n, &one, JJ, &lead, Y, &m));
  PetscCallBLAS("LAPACKpotri", LAPACKpotri_("L", &n, JJ, &lead, &info));
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "Error %" PetscBLASInt_FMT " in LAPACK's potri", info);
  if (!m) PetscFunctionReturn(PETSC_SUCCESS);
  Gather(inverse, m, node.rows + n);
  PetscCallBLAS("BLASsymm", BLASsymm_("L", "L", &m, &n, &minus, inverse->Z, &m, Y, &m, &zero, RJ, &lead));
  PetscCallBLAS("BLASgemm", BLASgemm_("T", "N", &n, &n, &m, &minus, Y, &m, RJ, &lead, &one, JJ, &lead));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the share of an inverted supernode. An entry below the diagonal stands for the one above it too. */
static PetscErrorCode AddEntries(const Inverse *inverse, Supernode node, PetscReal weight, Mat W,
                                 PetscScalar diagonal[], PetscReal *trace)
{
  const PetscInt *order = inverse->L->Perm;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < node.height; i++) inverse->place[node.rows[i]] = i;
  for (PetscInt j = 0; j < node.width; j++) {
    const PetscInt     row = order[node.first + j], *columns;
    const PetscScalar *z   = node.values + (size_t)j * node.height, *w;
    PetscInt           n;

    diagonal[row] += weight * z[j];
    PetscCall(MatGetRow(W, row, &n, &columns, &w));
    for (PetscInt k = 0; k < n; k++) {
      const PetscInt other = inverse->column[columns[k]], i = inverse->place[other];

      if (i >= j && i < node.height && node.rows[i] == other) *trace += (i == j ? 1 : 2) * weight * z[i] * w[k];
    }
    PetscCall(MatRestoreRow(W, row, &n, &columns, &w));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Sweep(Inverse *inverse, PetscReal weight, Mat W, PetscScalar diagonal[], PetscReal *trace)
{
  const cholmod_factor *L       = inverse->L;
  size_t                largest = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(L->n, &inverse->owner, L->n, &inverse->column, L->n, &inverse->place));
  for (PetscInt j = 0; j < (PetscInt)L->n; j++) inverse->column[((const PetscInt *)L->Perm)[j]] = j;
  for (PetscInt s = 0; s < (PetscInt)L->nsuper; s++) {
    const Supernode node = GetSupernode(L, s);

    for (PetscInt j = 0; j < node.width; j++) inverse->owner[node.first + j] = s;
    largest = PetscMax(largest, (size_t)node.width * (node.height - node.width));
  }
  PetscCall(PetscMalloc2(largest, &inverse->Y, L->maxesize * L->maxesize, &inverse->Z));
  for (PetscInt s = (PetscInt)L->nsuper - 1; s >= 0; s--) {
    PetscCall(InvertSupernode(inverse, GetSupernode(L, s)));
    PetscCall(AddEntries(inverse, GetSupernode(L, s), weight, W, diagonal, trace));
  }
  PetscCall(PetscLogFlops(3 * inverse->common.fl));
  PetscCall(PetscFree2(inverse->Y, inverse->Z));
  PetscCall(PetscFree3(inverse->owner, inverse->column, inverse->place));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The analysis of the first matrix serves the others. */
static PetscErrorCode Factor(Inverse *inverse, Mat A, PetscBool *done)
{
  cholmod_sparse  a = {.stype = 1, .itype = CHOLMOD_INDEX, .xtype = CHOLMOD_REAL, .dtype = CHOLMOD_DOUBLE, .packed = 1};
  const PetscInt *starts, *columns;
  PetscScalar    *values;
  PetscInt        n;

  PetscFunctionBegin;
  PetscCall(MatGetSize(A, &n, NULL));
  PetscCall(MatSeqAIJGetCSRAndMemType(A, &starts, &columns, &values, NULL));
  a.nrow = a.ncol = n;
  a.nzmax         = starts[n];
  a.p             = (void *)starts;
  a.i             = (void *)columns;
  a.x             = values;
  if (!inverse->L) inverse->L = Cholmod(analyze)(&a, &inverse->common);
  *done = (PetscBool)(inverse->L && inverse->L->xsize <= MAX_ENTRIES &&
                      Cholmod(factorize)(&a, inverse->L, &inverse->common) && inverse->common.status == CHOLMOD_OK);
  if (!*done)
    PetscCall(PetscInfo(A, "The factor is too large, or CHOLMOD has the status %d\n", inverse->common.status));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. The whole matrix on the ranks whose index set has all rows, and an empty one on the others. */
static PetscErrorCode Fetch(Mat A, IS rows, Mat *whole[])
{
  return MatCreateSubMatrices(A, 1, &rows, &rows, MAT_INITIAL_MATRIX, whole);
}

PetscErrorCode MatSumInverses_Internal(PetscInt n, const PetscReal weights[], const Mat A[], Mat W, Vec diagonal,
                                       PetscReal *trace)
{
  const MPI_Comm comm    = PetscObjectComm((PetscObject)W);
  Inverse        inverse = {0};
  PetscMPIInt    rank, nRanks;
  PetscInt       N;
  PetscScalar   *sums;
  Mat           *wholeW, **wholeA;
  IS             sets[2]; /* of no row, and of all */
  Vec            own;
  VecScatter     scatter;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &nRanks));
  PetscCall(VecGetSize(diagonal, &N));
  for (int k = 0; k < 2; k++) PetscCall(ISCreateStride(PETSC_COMM_SELF, k * N, 0, 1, &sets[k]));
  PetscCall(PetscMalloc1(n, &wholeA));
  for (PetscInt k = 0; k < n; k++) PetscCall(Fetch(A[k], sets[k % nRanks == rank], &wholeA[k]));
  PetscCall(Fetch(W, sets[rank < n], &wholeW));
  PetscCall(VecCreateSeq(PETSC_COMM_SELF, rank < n ? N : 0, &own));

  Cholmod(start)(&inverse.common);
  inverse.common.supernodal = CHOLMOD_SUPERNODAL;
  inverse.common.print      = 0;
  *trace                    = 0;
  PetscCall(VecGetArray(own, &sums));
  for (PetscInt k = rank; k < n; k += nRanks) {
    PetscBool done = PETSC_FALSE;

    PetscCall(Factor(&inverse, *wholeA[k], &done));
    if (done) PetscCall(Sweep(&inverse, weights[k], *wholeW, sums, trace));
    else *trace = INFINITY;
  }
  PetscCall(VecRestoreArray(own, &sums));
  Cholmod(free_factor)(&inverse.L, &inverse.common);
  Cholmod(finish)(&inverse.common);

  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, trace, 1, MPIU_REAL, MPIU_SUM, comm));
  PetscCall(VecZeroEntries(diagonal));
  PetscCall(VecScatterCreate(own, sets[rank < n], diagonal, sets[rank < n], &scatter));
  PetscCall(VecScatterBegin(scatter, own, diagonal, ADD_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(scatter, own, diagonal, ADD_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterDestroy(&scatter));
  PetscCall(VecDestroy(&own));
  PetscCall(MatDestroySubMatrices(1, &wholeW));
  for (PetscInt k = 0; k < n; k++) PetscCall(MatDestroySubMatrices(1, &wholeA[k]));
  PetscCall(PetscFree(wholeA));
  for (int k = 0; k < 2; k++) PetscCall(ISDestroy(&sets[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#else
PetscErrorCode MatSumInverses_Internal(PETSC_UNUSED PetscInt n, PETSC_UNUSED const PetscReal weights[],
                                       PETSC_UNUSED const Mat A[], PETSC_UNUSED Mat W, PETSC_UNUSED Vec diagonal,
                                       PetscReal *trace)
{
  *trace = INFINITY;
  return PETSC_SUCCESS;
}
#endif
