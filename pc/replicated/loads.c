/*
  The sources of a survey, its adjoint loads and those of its single sensors are all sums of a few point loads. Each is
  split, on the few rows that they touch, into known loads and a rest, and only a rest above rounding takes a solve.
*/
#include "pc/replicated/loads.h"
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>
#include <petscblaslapack.h>

/* Loads are sparse if together they touch at most one row in so many. */
enum { SPARSITY = 16 };
/* The rounding of a load in one row must not matter in another, as it would beside a penalty on the diagonal. */
static const PetscReal mostContrast = 1e4;

typedef struct {
  MPI_Comm     comm;
  PetscInt     first, m;       /* the local rows */
  PetscInt     nRows, *rows;   /* those that any load touches */
  PetscReal   *sizes;          /* the largest entry of each new load */
  PetscScalar *dots, *weights; /* [known load], [new load][known load] */
} Split;

/* Marks the rows of a column that are not zero, and gives the largest entry, which is infinite if any is NaN. */
static PetscReal Scan(PetscInt m, const PetscScalar column[], PetscInt marks[])
{
  PetscReal size = 0;

  for (PetscInt i = 0; i < m; i++) {
    if (column[i] == 0) continue;
    marks[i] = 1;
    size     = PetscIsNanScalar(column[i]) ? INFINITY : PetscMax(size, PetscAbsScalar(column[i]));
  }
  return size;
}

static PetscErrorCode FindRows(const FathomKnownLoads *span, PetscInt n, const PetscScalar b[], PetscInt ldb, Split *s,
                               PetscBool *suits)
{
  PetscReal          extremes[2] = {0, -INFINITY};
  const PetscScalar *diagonal;
  PetscInt           N, touched;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < span->n && s->m; k++) (void)Scan(s->m, span->loads + (size_t)k * s->m, s->rows);
  for (PetscInt j = 0; j < n && s->m; j++) s->sizes[j] = Scan(s->m, b + (size_t)j * ldb, s->rows);
  PetscCall(VecGetArrayRead(span->diagonal, &diagonal));
  for (PetscInt i = 0; i < s->m; i++) {
    if (!s->rows[i]) continue;
    s->rows[s->nRows++] = i;
    extremes[0]         = PetscMax(extremes[0], diagonal[s->first + i]);
    extremes[1]         = PetscMax(extremes[1], -diagonal[s->first + i]);
  }
  PetscCall(VecRestoreArrayRead(span->diagonal, &diagonal));
  PetscCall(VecGetSize(span->diagonal, &N));
  PetscCallMPI(MPIU_Allreduce(&s->nRows, &touched, 1, MPIU_INT, MPI_SUM, s->comm));
  *suits = (PetscBool)(touched && touched <= N / SPARSITY);
  if (!*suits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, extremes, 2, MPIU_REAL, MPIU_MAX, s->comm));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, s->sizes, n, MPIU_REAL, MPIU_MAX, s->comm));
  *suits = (PetscBool)(extremes[0] <= -extremes[1] * mostContrast);
  for (PetscInt j = 0; j < n; j++) *suits = (PetscBool)(*suits && !PetscIsInfReal(s->sizes[j]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The inner products of n columns with the load. */
static PetscErrorCode Dot(const Split *s, PetscInt n, const PetscScalar columns[], const PetscScalar load[])
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < n; k++) {
    s->dots[k] = 0;
    for (PetscInt r = 0; r < s->nRows; r++) s->dots[k] += columns[(size_t)k * s->m + s->rows[r]] * load[s->rows[r]];
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, s->dots, n, MPIU_SCALAR, MPIU_SUM, s->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the weights of the span's loads in b, after its rest has joined them, by Gram and Schmidt's method done twice. */
static PetscErrorCode Expand(FathomKnownLoads *span, const Split *s, const PetscScalar b[], PetscReal size,
                             PetscScalar weights[])
{
  PetscScalar *rest = PetscSafePointerPlusOffset(span->loads, (size_t)span->n * s->m);
  PetscReal    norms[2];

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(rest, s->m));
  for (PetscInt r = 0; r < s->nRows; r++) rest[s->rows[r]] = b[s->rows[r]] / size;
  PetscCall(Dot(s, 1, rest, rest));
  norms[0] = PetscSqrtReal(s->dots[0]);
  for (int pass = 0; pass < 2 && span->n; pass++) {
    PetscCall(Dot(s, span->n, span->loads, rest));
    for (PetscInt k = 0; k < span->n; k++) {
      weights[k] += size * s->dots[k];
      for (PetscInt r = 0; r < s->nRows; r++)
        rest[s->rows[r]] -= s->dots[k] * span->loads[(size_t)k * s->m + s->rows[r]];
    }
  }
  PetscCall(Dot(s, 1, rest, rest));
  norms[1] = PetscSqrtReal(s->dots[0]);
  if (norms[1] <= 32 * PETSC_MACHINE_EPSILON * norms[0]) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt r = 0; r < s->nRows; r++) rest[s->rows[r]] /= norms[1];
  weights[span->n++] = size * norms[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Combine(FathomKnownLoads *span, const Split *s, PC pc, FathomSolveColumnsFn *solve, PetscInt n,
                              const PetscScalar b[], PetscInt ldb, PetscScalar x[], PetscInt ldx)
{
  const PetscInt    known = span->n, room = known + n;
  const size_t      start = (size_t)known * s->m;
  const PetscScalar one = 1, zero = 0;
  PetscBLASInt      sizes[5];

  PetscFunctionBegin;
  PetscCall(PetscRealloc((size_t)room * s->m * sizeof(PetscScalar), &span->loads));
  for (PetscInt j = 0; j < n; j++) {
    if (s->sizes[j] > 0)
      PetscCall(Expand(span, s, PetscSafePointerPlusOffset(b, (size_t)j * ldb), s->sizes[j], s->weights + j * room));
  }
  PetscCall(PetscRealloc((size_t)span->n * s->m * sizeof(PetscScalar), &span->solutions));
  PetscCall(solve(pc, span->n - known, PetscSafePointerPlusOffset(span->loads, start), s->m,
                  PetscSafePointerPlusOffset(span->solutions, start), s->m));
  if (!s->m) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < 5; k++) PetscCall(PetscBLASIntCast((PetscInt[]){s->m, n, span->n, room, ldx}[k], &sizes[k]));
  PetscCallBLAS("BLASgemm", BLASgemm_("N", "N", &sizes[0], &sizes[1], &sizes[2], &one, span->solutions, &sizes[0],
                                      s->weights, &sizes[3], &zero, x, &sizes[4]));
  PetscCall(PetscLogFlops(2.0 * s->m * n * span->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KnownLoadsSolve(FathomKnownLoads *span, PC pc, FathomSolveColumnsFn *solve, PetscInt n,
                               const PetscScalar b[], PetscInt ldb, PetscScalar x[], PetscInt ldx)
{
  const PetscInt room = span->n + n;
  Split     s     = {.comm = PetscObjectComm((PetscObject)pc), .first = pc->pmat->rmap->rstart, .m = pc->pmat->rmap->n};
  PetscBool suits = PETSC_FALSE;

  PetscFunctionBegin;
  if (n > 1 && room <= span->most) {
    PetscCall(PetscCalloc4(s.m, &s.rows, n, &s.sizes, room, &s.dots, n * room, &s.weights));
    PetscCall(FindRows(span, n, b, ldb, &s, &suits));
  }
  PetscCall(suits ? Combine(span, &s, pc, solve, n, b, ldb, x, ldx) : solve(pc, n, b, ldb, x, ldx));
  PetscCall(PetscFree4(s.rows, s.sizes, s.dots, s.weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KnownLoadsReset(FathomKnownLoads *span)
{
  PetscFunctionBegin;
  PetscCall(VecDestroy(&span->diagonal));
  PetscCall(PetscFree(span->loads));
  PetscCall(PetscFree(span->solutions));
  *span = (FathomKnownLoads){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
