/*
  The dominant eigenpairs of H u = lambda R u by a randomized block Krylov method. Each block is inv(R) H times the one
  before, orthonormalized against all others, and the pairs are the Ritz pairs of the span of all blocks.

  A rank takes at most passes * (rank + oversampling) products with H. With blocks of rank + oversampling vectors this is
  the double-pass method, whose first pass here enters the projection too; smaller blocks make of the same products a
  polynomial of higher degree.
*/
#include "src/eigen/eigensolver.h"
#include "src/eigen/graded.h"
#include <fathom/hints.h>

/* The size that the products of the first block are assumed to have: at first, and if they turn out larger. */
static const PetscReal usualScale = 1e5, firstScale = 1e8;
/* Beside a larger eigenvalue, single precision is not linear enough. */
static const PetscReal mostLinear = 1e6;

/* The ranks of all groups. */
static MPI_Comm World(const FathomEigensolver *solver)
{
  return PetscObjectComm(solver->basis.ensemble ? (PetscObject)solver->basis.ensemble : (PetscObject)solver->H);
}

static size_t Triangle(PetscInt n)
{
  return (size_t)n * (size_t)(n + 1) / 2;
}

/*
  The errors of the projection are proportional to this. That of a solve is magnified by the root of the largest eigenvalue,
  and shows in a direction by the root of its own.
*/
static PetscReal Stiffness(const FathomEigensolver *solver)
{
  return PetscSqrtReal(solver->largest) * PetscSqrtReal(solver->recent);
}

/* The size below which a Ritz value may be nothing but such errors. */
PetscReal EigenNoise(const FathomEigensolver *solver)
{
  return Stiffness(solver) < FATHOM_EIGEN_STIFF ? 0 : 1e-10 * Stiffness(solver);
}

/* Rounds a size up to whole blocks, or down to the whole space. It is a real number since it may overflow. */
PetscInt EigenRound(const FathomEigensolver *solver, PetscReal size)
{
  const PetscReal width = (PetscReal)solver->blockSize, locked = (PetscReal)solver->nLocked;

  return (PetscInt)PetscMin(locked + width * PetscCeilReal(PetscMax(size - locked, 1) / width),
                            (PetscReal)solver->dimension);
}

PetscErrorCode EigenReserve(FathomEigensolver *solver, PetscInt size)
{
  PetscFunctionBegin;
  PetscCall(SpanReserve(&solver->basis, size));
  PetscCall(PetscRealloc(Triangle(size) * sizeof(PetscReal), &solver->projected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes room for the largest subspace that a rank may take. */
static PetscErrorCode ReserveForRank(FathomEigensolver *solver, PetscInt rank)
{
  const PetscInt size =
    EigenRound(solver, (PetscReal)solver->passes * ((PetscReal)rank + (PetscReal)solver->oversampling));

  PetscFunctionBegin;
  if (size == solver->basis.capacity || size < solver->basis.size) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(size <= FATHOM_EIGEN_MAX_SUBSPACE, World(solver), PETSC_ERR_ARG_OUTOFRANGE,
             "Rank %" PetscInt_FMT " needs a subspace of %" PetscInt_FMT " vectors, and the limit is %" PetscInt_FMT
             ": lower -laplace_rank or raise -laplace_threshold",
             rank, size, FATHOM_EIGEN_MAX_SUBSPACE);
  PetscCall(EigenReserve(solver, size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveRemainder(FathomEigensolver *solver)
{
  return SpanApply(&solver->basis, MatSolveMany_Internal, solver->basis.R, solver->blockSize, solver->remainder,
                   solver->next);
}

/*
  Takes most of a guess of inv(H + R) from inv(R). What is left acts on the directions that the data
  inform, and a little on all others, which the guess may have missed.
*/
static PetscErrorCode Start(FathomEigensolver *solver)
{
  FathomSpan    *basis = &solver->basis;
  const PetscInt b     = solver->blockSize;
  PetscReal     *guessed, *C;

  PetscFunctionBegin;
  PetscCall(SpanDraw(basis, b, solver->remainder));
  PetscCall(SolveRemainder(solver));
  if (!solver->guess || solver->nLocked) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SpanCreateBlock(basis, b, &guessed));
  PetscCall(PetscCalloc1((size_t)b * b, &C));
  for (PetscInt j = 0; j < b; j++) C[(size_t)j * b + j] = 0.99;
  PetscCall(SpanApply(basis, MatMultMany_Internal, solver->guess, b, solver->remainder, guessed));
  PetscCall(SpanSubtract(basis, b, guessed, b, C, solver->next));
  PetscCall(PetscFree(C));
  PetscCall(KernelFree(&guessed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Extend(FathomEigensolver *solver, PetscInt n)
{
  FathomSpan   *basis = &solver->basis;
  PetscBool     succeeded;
  PetscLogEvent event;

  PetscFunctionBegin;
  PetscCall(KernelMemcpy(SpanColumn(basis, basis->V, basis->size), solver->next, sizeof(PetscReal) * n * basis->rows));
  PetscCall(PetscLogEventRegister("LaplaceOrthog", MAT_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, solver->H, 0, 0, 0));
  PetscCall(SpanExtend(basis, n, &succeeded));
  PetscCall(PetscLogEventEnd(event, solver->H, 0, 0, 0));
  if (!succeeded) solver->failure = FATHOM_EIGEN_FAILED_R;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The products of the first blocks are as large as the first eigenvalue, and those of a block about as those before. */
static PetscErrorCode MultiplyBlock(FathomEigensolver *solver, PetscInt n)
{
  FathomSpan *basis = &solver->basis;

  PetscFunctionBegin;
  PetscCall(FathomMatSetTolerance(
    solver->H, solver->linear > 0 ? solver->linear : EigenTighten(solver->rtol, solver->scale, solver->largest)));
  PetscCall(SpanApply(basis, MatMultMany_Internal, solver->H, n, SpanColumn(basis, basis->V, basis->size - n),
                      solver->remainder));
  solver->nProducts += n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Exceeds(PetscInt n, const PetscReal values[], PetscReal size)
{
  for (PetscInt i = 0; i < n; i++) {
    if (PetscAbsReal(values[i]) > size) return PETSC_TRUE;
  }
  return PETSC_FALSE;
}

/*
  Errors that belong to one matrix move each eigenvalue by a small share of itself. Any others are in proportion to the largest,
  and show in the last n rows of the projection C as a lack of symmetry.
*/
static PetscBool IsLinear(const FathomEigensolver *solver, PetscInt m, PetscInt n, const PetscReal C[])
{
  PetscReal skew = 0;

  for (PetscInt j = 0; j < n; j++) {
    for (PetscInt i = 0; i < j; i++) skew = PetscMax(skew, PetscAbsReal(C[j * m + m - n + i] - C[i * m + m - n + j]));
  }
  return (PetscBool)(solver->largest <= mostLinear && skew <= 2e-6 * PetscMax(solver->largest, 1));
}

/*
  Applies H to the last n columns. An entry of the projection is taken from the later of its two columns, whose product
  is the smaller and so has the smaller error from the inner solves.
*/
static PetscErrorCode ApplyHessian(FathomEigensolver *solver, PetscInt n)
{
  FathomSpan    *basis = &solver->basis;
  const PetscInt m     = basis->size;
  PetscReal     *C;

  PetscFunctionBegin;
  PetscCall(MultiplyBlock(solver, n));
  PetscCall(PetscMalloc1(m * n, &C));
  PetscCall(SpanDot(basis, m, basis->V, n, solver->remainder, C));
  if (m == n && solver->linear == 0 && solver->scale == usualScale && Exceeds(m * n, C, usualScale)) {
    solver->scale = firstScale;
    PetscCall(MultiplyBlock(solver, n));
    PetscCall(SpanDot(basis, m, basis->V, n, solver->remainder, C));
  }
  PetscCall(SpanSubtract(basis, m, basis->RV, n, C, solver->remainder));
  solver->scale = solver->unresolved = 0;
  for (PetscInt i = 0; i < m * n; i++) {
    if (PetscIsInfOrNanReal(C[i])) solver->failure = FATHOM_EIGEN_FAILED_H;
    solver->scale = PetscMax(solver->scale, PetscAbsReal(C[i]));
    if (i % m >= solver->nLocked) solver->unresolved = PetscMax(solver->unresolved, PetscAbsReal(C[i]));
  }
  solver->largest = PetscMax(solver->largest, solver->scale);
  solver->recent  = PetscMax(solver->recent, solver->unresolved);
  if (solver->linear > 0 && !IsLinear(solver, m, n, C)) solver->failure = FATHOM_EIGEN_FAILED_H;
  for (PetscInt j = m - n; j < m; j++)
    PetscCall(PetscArraycpy(solver->projected + Triangle(j), C + (size_t)(j - m + n) * (size_t)m, j + 1));
  PetscCall(PetscFree(C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EigenGrow(FathomEigensolver *solver, PetscInt size)
{
  const FathomSpan *basis = &solver->basis;

  PetscFunctionBegin;
  while (basis->size < size) {
    const PetscInt before = basis->size, n = PetscMin(solver->blockSize, size - before);

    PetscCall(Extend(solver, n));
    if (!solver->failure) PetscCall(ApplyHessian(solver, n));
    if (solver->failure) break;
    if (basis->size < solver->dimension) PetscCall(SolveRemainder(solver));
    if (solver->monitor) PetscCall(solver->monitor(solver->ctx, before, basis->size, basis->capacity));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One rank does it for all, since processors of different kinds may choose different vectors in a cluster. */
static PetscErrorCode ComputeRitzPairs(FathomEigensolver *solver)
{
  const MPI_Comm world  = World(solver);
  const PetscInt m      = solver->basis.size;
  PetscBool      solved = PETSC_TRUE;
  PetscMPIInt    rank;

  PetscFunctionBegin;
  PetscCall(PetscFree3(solver->values, solver->vectors, solver->residuals));
  PetscCall(PetscCalloc3(m, &solver->values, m * m, &solver->vectors, m, &solver->residuals));
  PetscCallMPI(MPI_Comm_rank(world, &rank));
  if (!rank) {
    for (PetscInt j = 0; j < m; j++)
      for (PetscInt i = 0; i <= j; i++)
        solver->vectors[i * m + j] = solver->vectors[j * m + i] = -solver->projected[Triangle(j) + i];
    PetscCall(DiagonalizeGraded(m, solver->vectors, solver->values, &solved));
    for (PetscInt j = 0; j < m; j++) {
      /* The first column of the basis depends on the seed alone, and so does this choice of sign. */
      const PetscReal sign = solver->vectors[(size_t)j * (size_t)m] < 0 ? -1 : 1;

      for (PetscInt i = 0; i < m; i++) solver->vectors[j * m + i] *= sign;
      solver->values[j] = 0 - solver->values[j];
    }
  }
  PetscCall(CheckAllRanks(world, PETSC_ERR_LIB, solved ? NULL : "LAPACK's syev failed on the projected Hessian"));
  PetscCallMPI(MPI_Bcast(solver->values, (PetscMPIInt)m, MPIU_REAL, 0, world));
  PetscCallMPI(MPI_Bcast(solver->vectors, (PetscMPIInt)(m * m), MPIU_REAL, 0, world));
  solver->smallest = solver->values[m - 1] + EigenNoise(solver);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* H u - lambda R u is the remainder times the last coefficients of u; its norm is that of inv(R). */
static PetscErrorCode ComputeResiduals(FathomEigensolver *solver)
{
  const PetscInt m = solver->basis.size, b = solver->blockSize;
  PetscReal     *gram;

  PetscFunctionBegin;
  if (m == solver->dimension) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(b * b, &gram));
  PetscCall(SpanDot(&solver->basis, b, solver->remainder, b, solver->next, gram));
  for (PetscInt k = 0; k < m; k++) {
    const PetscReal *last   = solver->vectors + (size_t)(k + 1) * (size_t)m - b;
    PetscReal        square = 0;

    for (PetscInt j = 0; j < b; j++)
      for (PetscInt i = 0; i < b; i++) square += last[i] * gram[j * b + i] * last[j];
    if (PetscIsInfOrNanReal(square)) solver->failure = FATHOM_EIGEN_FAILED_R;
    solver->residuals[k] = PetscSqrtReal(PetscAbsReal(square));
  }
  PetscCall(PetscFree(gram));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Moves Ritz pair k up to place n. */
PetscErrorCode EigenMove(FathomEigensolver *solver, PetscInt k, PetscInt n)
{
  const size_t m = (size_t)solver->basis.size;

  PetscFunctionBegin;
  solver->values[n]    = solver->values[k];
  solver->residuals[n] = solver->residuals[k];
  PetscCall(PetscArraymove(solver->vectors + (size_t)n * m, solver->vectors + (size_t)k * m, m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsSettled(const FathomEigensolver *solver, PetscInt k)
{
  return (PetscBool)(PetscAbsReal(solver->values[k]) > PetscMax(100 * EigenNoise(solver), 1e4 * solver->residuals[k]));
}

/*
  Computes the Ritz pairs. With very precise data, the small ones are differences of huge products, and so are noise. The
  span then starts again from the large pairs alone: products with what is orthogonal to those are small themselves.
*/
PetscErrorCode EigenProject(FathomEigensolver *solver, PetscBool *restarted)
{
  const PetscInt m = solver->basis.size;
  PetscInt       n = 0, nNoisy = 0;

  PetscFunctionBegin;
  *restarted = PETSC_FALSE;
  PetscCall(ComputeRitzPairs(solver));
  PetscCall(ComputeResiduals(solver));
  if (solver->failure || EigenNoise(solver) == 0) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt k = 0; k < m; k++) {
    n += IsSettled(solver, k);
    nNoisy += PetscAbsReal(solver->values[k]) < EigenNoise(solver);
  }
  if (!nNoisy || n <= solver->nLocked) PetscFunctionReturn(PETSC_SUCCESS);
  solver->nLocked = 0;
  for (PetscInt k = 0; k < m; k++)
    if (IsSettled(solver, k)) PetscCall(EigenMove(solver, k, solver->nLocked++));
  PetscCall(SpanRotate(&solver->basis, n, solver->vectors));
  PetscCall(PetscArrayzero(solver->projected, Triangle(n)));
  for (PetscInt k = 0; k < n; k++) solver->projected[Triangle(k) + k] = solver->values[k];
  solver->recent = 0;
  solver->scale  = firstScale;
  PetscCall(Start(solver));
  *restarted = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first pair that is left out must have converged too, or it might yet rise above the last one that is kept. */
static PetscBool Converged(const FathomEigensolver *solver, PetscInt rank)
{
  if (rank >= solver->basis.size || solver->basis.size - rank < solver->oversampling) return PETSC_FALSE;
  for (PetscInt k = 0; k <= rank; k++)
    if (solver->residuals[k] >= solver->tolerance * (1 + PetscAbsReal(solver->values[k]))) return PETSC_FALSE;
  return PETSC_TRUE;
}

/* Ritz values only rise as the subspace grows, so the rank that a threshold chooses does too. */
PetscErrorCode EigenFindLargest(FathomEigensolver *solver, PetscInt maxRank, PetscReal least, PetscInt *rank)
{
  const FathomSpan *basis     = &solver->basis;
  PetscBool         restarted = PETSC_FALSE;

  PetscFunctionBegin;
  *rank = least > 0 ? 0 : maxRank;
  PetscCall(ReserveForRank(solver, *rank));
  do {
    /* Growth by a factor bounds the cost of all dense eigenproblems by a multiple of the last. */
    const PetscReal size = PetscMax(1.05 * (PetscReal)basis->size, (PetscReal)*rank + (PetscReal)solver->oversampling);

    PetscCall(EigenGrow(solver, PetscMin(EigenRound(solver, size), basis->capacity)));
    if (solver->failure) break;
    PetscCall(EigenProject(solver, &restarted));
    for (*rank = 0; *rank < PetscMin(maxRank, basis->size) && solver->values[*rank] > least;) ++*rank;
    /* While every Ritz value passes the threshold, the subspace must grow even without oversampling. */
    PetscCall(ReserveForRank(solver, PetscMin(*rank + (*rank == basis->size), maxRank)));
  } while (!solver->failure && (restarted || (basis->size < basis->capacity && !Converged(solver, *rank))));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EigenSetUp(FathomEigensolver *solver)
{
  PetscFunctionBegin;
  PetscCall(SpanSetUp(&solver->basis));
  PetscCall(MatGetSize(solver->H, &solver->dimension, NULL));
  solver->blockSize = PetscMin(solver->blockSize, solver->dimension);
  solver->scale     = usualScale;
  solver->smallest  = PETSC_MAX_REAL;
  PetscCall(SpanCreateBlock(&solver->basis, solver->blockSize, &solver->remainder));
  PetscCall(SpanCreateBlock(&solver->basis, solver->blockSize, &solver->next));
  PetscCall(Start(solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EigenReset(FathomEigensolver *solver)
{
  PetscFunctionBegin;
  PetscCall(PetscFree3(solver->values, solver->vectors, solver->residuals));
  PetscCall(PetscFree(solver->projected));
  PetscCall(KernelFree(&solver->remainder));
  PetscCall(KernelFree(&solver->next));
  PetscCall(SpanReset(&solver->basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}
