/*
  The largest eigenpairs of H u = lambda R u by a randomized method of at most passes * (rank + oversampling) products
  with H. Each block is inv(R) H times the one before, orthonormalized against all others, and the pairs are the Ritz
  pairs of the span of all blocks. With blocks of rank + oversampling vectors this is the double-pass method, whose
  first pass here enters the projection too; smaller blocks make of the same products a polynomial of higher degree.
*/
#include "src/posterior/span.h"
#include "src/posterior/laplace.h"
#include <fathom/hints.h>
#include <petscblaslapack.h>

/* The projected matrix is dense, and every rank holds it. */
static const PetscInt maxSubspace = 10000;
/* The size of products with H up to which the model's tolerance is used, and the size assumed for the first block. */
static const PetscReal modestScale = 100, firstScale = 1e8;

typedef struct {
  FathomLaplace laplace;
  Mat           H;
  FathomSpan    basis;
  PetscInt      dimension, blockSize;
  PetscReal     scale;                        /* the largest entry that the last block added to the projection */
  PetscReal    *remainder;                    /* H times the last block, less its part in the span of R V */
  PetscReal    *next;                         /* inv(R) times that */
  PetscReal    *projected;                    /* the upper triangle of V^T H V, packed by columns */
  PetscReal    *values, *vectors, *residuals; /* of the Ritz pairs, from the largest; a column of coefficients each */
} Eigensolver;

static size_t Triangle(PetscInt n)
{
  return (size_t)n * (size_t)(n + 1) / 2;
}

/* Rounds a size up to whole blocks, or down to the whole space. It is a real number since it may overflow. */
static PetscInt Round(const Eigensolver *solver, PetscReal size)
{
  const PetscReal width = (PetscReal)solver->blockSize;

  return (PetscInt)PetscMin(width * PetscCeilReal(PetscMax(size, 1) / width), (PetscReal)solver->dimension);
}

/* Makes room for the largest subspace that a rank may take. */
static PetscErrorCode Reserve(Eigensolver *solver, PetscInt rank)
{
  const FathomLaplace laplace = solver->laplace;
  const PetscInt      size =
    Round(solver, (PetscReal)laplace->passes * ((PetscReal)rank + (PetscReal)laplace->oversampling));

  PetscFunctionBegin;
  if (size <= solver->basis.capacity) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(size <= maxSubspace, FathomLaplaceWorld(laplace), PETSC_ERR_ARG_OUTOFRANGE,
             "Rank %" PetscInt_FMT " needs a subspace of %" PetscInt_FMT " vectors, and the limit is %" PetscInt_FMT
             ": lower -laplace_rank or raise -laplace_threshold",
             rank, size, maxSubspace);
  PetscCall(FathomSpanReserve(&solver->basis, size));
  PetscCall(PetscRealloc(Triangle(size) * sizeof(PetscReal), &solver->projected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveRemainder(Eigensolver *solver)
{
  return FathomSpanApply(&solver->basis, MatSolve, solver->basis.R, solver->blockSize, solver->remainder, solver->next);
}

/*
  Takes most of a guess of the posterior's covariance from inv(R). What is left acts on the directions that the data
  inform, and a little on all others, which the guess may have missed.
*/
static PetscErrorCode Start(Eigensolver *solver)
{
  FathomSpan    *basis = &solver->basis;
  const PetscInt b     = solver->blockSize;
  PetscReal     *guessed, *C;

  PetscFunctionBegin;
  PetscCall(FathomSpanDraw(basis, b, solver->remainder));
  PetscCall(SolveRemainder(solver));
  if (!solver->laplace->guess) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomSpanCreateBlock(basis, b, &guessed));
  PetscCall(PetscCalloc1((size_t)b * b, &C));
  for (PetscInt j = 0; j < b; j++) C[(size_t)j * b + j] = 0.99;
  PetscCall(FathomSpanApply(basis, MatMult, solver->laplace->guess, b, solver->remainder, guessed));
  PetscCall(FathomSpanSubtract(basis, b, guessed, b, C, solver->next));
  PetscCall(PetscFree(C));
  PetscCall(FathomFree(&guessed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Extend(Eigensolver *solver, PetscInt n)
{
  FathomSpan   *basis = &solver->basis;
  PetscBool     succeeded;
  PetscLogEvent event;

  PetscFunctionBegin;
  PetscCall(
    FathomMemcpy(FathomSpanColumn(basis, basis->V, basis->size), solver->next, sizeof(PetscReal) * n * basis->rows));
  PetscCall(PetscLogEventRegister("LaplaceOrthog", FATHOM_LAPLACE_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, solver->laplace, 0, 0, 0));
  PetscCall(FathomSpanExtend(basis, n, &succeeded));
  PetscCall(PetscLogEventEnd(event, solver->laplace, 0, 0, 0));
  if (!succeeded) solver->laplace->reason = FATHOM_LAPLACE_DIVERGED_PRIOR;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The error of a product is relative to its size, but reaches eigenvalues near 1 as it is. The products of the first
  blocks are as large as the first eigenvalue, so their inner solves are tightened.
*/
static PetscErrorCode MultiplyBlock(Eigensolver *solver, PetscInt n)
{
  const FathomModel model = solver->laplace->model;
  FathomSpan       *basis = &solver->basis;
  PetscReal         rtol;

  PetscFunctionBegin;
  PetscCall(FathomModelGetIncrementalTolerance(model, &rtol));
  PetscCall(FathomModelSetIncrementalTolerance(model, rtol / PetscMax(solver->scale / modestScale, 1)));
  PetscCall(FathomSpanApply(basis, MatMult, solver->H, n, FathomSpanColumn(basis, basis->V, basis->size - n),
                            solver->remainder));
  PetscCall(FathomModelSetIncrementalTolerance(model, rtol));
  solver->laplace->nApplications += n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Applies H to the last n columns. An entry of the projection is taken from the later of its two columns, whose product
  is the smaller and so has the smaller error from the inner solves.
*/
static PetscErrorCode ApplyHessian(Eigensolver *solver, PetscInt n)
{
  FathomSpan    *basis = &solver->basis;
  const PetscInt m     = basis->size;
  PetscReal     *C;

  PetscFunctionBegin;
  PetscCall(MultiplyBlock(solver, n));
  PetscCall(PetscMalloc1(m * n, &C));
  PetscCall(FathomSpanDot(basis, m, basis->V, n, solver->remainder, C));
  PetscCall(FathomSpanSubtract(basis, m, basis->RV, n, C, solver->remainder));
  solver->scale = 0;
  for (PetscInt i = 0; i < m * n; i++) {
    if (PetscIsInfOrNanReal(C[i])) solver->laplace->reason = FATHOM_LAPLACE_DIVERGED_HESSIAN;
    solver->scale = PetscMax(solver->scale, PetscAbsReal(C[i]));
  }
  for (PetscInt j = m - n; j < m; j++)
    PetscCall(PetscArraycpy(solver->projected + Triangle(j), C + (size_t)(j - m + n) * (size_t)m, j + 1));
  PetscCall(PetscFree(C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Grow(Eigensolver *solver, PetscInt size)
{
  const FathomLaplace laplace = solver->laplace;
  const FathomSpan   *basis   = &solver->basis;

  PetscFunctionBegin;
  while (basis->size < size) {
    const PetscInt before = basis->size, n = PetscMin(solver->blockSize, size - before);

    PetscCall(Extend(solver, n));
    if (!laplace->reason) PetscCall(ApplyHessian(solver, n));
    if (laplace->reason) break;
    if (basis->size < solver->dimension) PetscCall(SolveRemainder(solver));
    PetscCall(
      FathomLaplaceProgress_Private(laplace, "Hessian applications, at most", before, basis->size, basis->capacity));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Overwrites a symmetric matrix, given by its upper triangle, with its eigenvectors; the values ascend. */
static PetscErrorCode Diagonalize(PetscInt m, PetscReal A[], PetscReal values[], PetscBLASInt *info)
{
  PetscBLASInt n, length;
  PetscReal   *work;

  PetscFunctionBegin;
  PetscCall(PetscBLASIntCast(m, &n));
  PetscCall(PetscBLASIntCast(66 * m, &length));
  PetscCall(PetscMalloc1(length, &work));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCallBLAS("LAPACKsyev", LAPACKsyev_("V", "U", &n, A, &n, values, work, &length, info));
  PetscCall(PetscFPTrapPop());
  PetscCall(PetscFree(work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One rank does it for all, since processors of different kinds may choose different vectors in a cluster. */
static PetscErrorCode ComputeRitzPairs(Eigensolver *solver)
{
  const MPI_Comm world = FathomLaplaceWorld(solver->laplace);
  const PetscInt m     = solver->basis.size;
  PetscBLASInt   info  = 0;
  PetscMPIInt    rank;

  PetscFunctionBegin;
  PetscCall(PetscFree3(solver->values, solver->vectors, solver->residuals));
  PetscCall(PetscCalloc3(m, &solver->values, m * m, &solver->vectors, m, &solver->residuals));
  PetscCallMPI(MPI_Comm_rank(world, &rank));
  if (!rank) {
    for (PetscInt j = 0; j < m; j++)
      for (PetscInt i = 0; i <= j; i++) solver->vectors[j * m + i] = -solver->projected[Triangle(j) + i];
    PetscCall(Diagonalize(m, solver->vectors, solver->values, &info));
    for (PetscInt j = 0; j < m; j++) {
      /* The first column of the basis depends on the seed alone, and so does this choice of sign. */
      const PetscReal sign = solver->vectors[(size_t)j * (size_t)m] < 0 ? -1 : 1;

      for (PetscInt i = 0; i < m; i++) solver->vectors[j * m + i] *= sign;
      solver->values[j] = 0 - solver->values[j];
    }
  }
  PetscCall(FathomCheckAllRanks(world, PETSC_ERR_LIB, info ? "LAPACK's syev failed on the projected Hessian" : NULL));
  PetscCallMPI(MPI_Bcast(solver->values, (PetscMPIInt)m, MPIU_REAL, 0, world));
  PetscCallMPI(MPI_Bcast(solver->vectors, (PetscMPIInt)(m * m), MPIU_REAL, 0, world));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* H u - lambda R u is the remainder times the last coefficients of u; its norm is that of inv(R). */
static PetscErrorCode ComputeResiduals(Eigensolver *solver)
{
  const PetscInt m = solver->basis.size, b = solver->blockSize;
  PetscReal     *gram;

  PetscFunctionBegin;
  if (m == solver->dimension) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(b * b, &gram));
  PetscCall(FathomSpanDot(&solver->basis, b, solver->remainder, b, solver->next, gram));
  for (PetscInt k = 0; k < m; k++) {
    const PetscReal *last   = solver->vectors + (size_t)(k + 1) * (size_t)m - b;
    PetscReal        square = 0;

    for (PetscInt j = 0; j < b; j++)
      for (PetscInt i = 0; i < b; i++) square += last[i] * gram[j * b + i] * last[j];
    if (PetscIsInfOrNanReal(square)) solver->laplace->reason = FATHOM_LAPLACE_DIVERGED_PRIOR;
    solver->residuals[k] = PetscSqrtReal(PetscAbsReal(square));
  }
  PetscCall(PetscFree(gram));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first pair that is left out must have converged too, or it might yet rise above the last one that is kept. */
static PetscBool Converged(const Eigensolver *solver, PetscInt rank)
{
  if (rank >= solver->basis.size || solver->basis.size - rank < solver->laplace->oversampling) return PETSC_FALSE;
  for (PetscInt k = 0; k <= rank; k++)
    if (solver->residuals[k] >= solver->laplace->tolerance * (1 + PetscAbsReal(solver->values[k]))) return PETSC_FALSE;
  return PETSC_TRUE;
}

/* Ritz values only rise as the subspace grows, so the rank that a threshold chooses does too. */
static PetscErrorCode Iterate(Eigensolver *solver, PetscInt *rank)
{
  const FathomLaplace laplace = solver->laplace;
  FathomSpan         *basis   = &solver->basis;
  const PetscInt      maxRank = laplace->rank == PETSC_DETERMINE ? solver->dimension : laplace->rank;
  const PetscReal     least   = laplace->threshold > 0 ? laplace->threshold : -1;

  PetscFunctionBegin;
  *rank = laplace->threshold > 0 ? 0 : maxRank;
  PetscCall(Reserve(solver, *rank));
  PetscCall(FathomSpanCreateBlock(basis, solver->blockSize, &solver->remainder));
  PetscCall(FathomSpanCreateBlock(basis, solver->blockSize, &solver->next));
  PetscCall(Start(solver));
  do {
    /* Growth by a factor bounds the cost of all dense eigenproblems by a multiple of the last. */
    const PetscReal size = PetscMax(1.05 * (PetscReal)basis->size, (PetscReal)*rank + (PetscReal)laplace->oversampling);

    PetscCall(Grow(solver, PetscMin(Round(solver, size), basis->capacity)));
    if (laplace->reason) break;
    PetscCall(ComputeRitzPairs(solver));
    PetscCall(ComputeResiduals(solver));
    for (*rank = 0; *rank < PetscMin(maxRank, basis->size) && solver->values[*rank] > least;) ++*rank;
    /* While every Ritz value passes the threshold, the subspace must grow even without oversampling. */
    PetscCall(Reserve(solver, PetscMin(*rank + (*rank == basis->size), maxRank)));
  } while (!laplace->reason && basis->size < basis->capacity && !Converged(solver, *rank));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomLaplaceEigensolve_Private(FathomLaplace laplace, Mat H, FathomSpectrum *spectrum)
{
  Eigensolver solver = {
    .laplace = laplace, .H = H, .scale = firstScale, .basis = {.ensemble = laplace->ensemble, .seed = laplace->seed}};
  FathomSpan *basis = &solver.basis;
  FathomPrior prior;
  PetscInt    rank, cycles;

  PetscFunctionBegin;
  PetscCall(FathomModelGetPrior(laplace->model, &prior));
  PetscCall(FathomPriorGetPrecision(prior, &basis->R));
  PetscCall(FathomPriorGetDM(prior, &basis->dm));
  PetscCall(FathomSpanSetUp(basis));
  PetscCall(MatGetSize(H, &solver.dimension, NULL));
  solver.blockSize = PetscMin(laplace->blockSize, solver.dimension);
  if (laplace->rank != PETSC_DETERMINE && laplace->rank < solver.blockSize - laplace->oversampling)
    solver.blockSize = PetscMax(laplace->rank + laplace->oversampling, 1);
  /* Solves with R only steer the subspace. A prior takes any hint as leave to use its polynomial, which is too rough. */
  PetscCall(FathomPriorGetPolynomialCycles(prior, &cycles));
  PetscCall(FathomMatSetTolerance(basis->R, cycles ? 0 : 1e-7));
  PetscCall(Iterate(&solver, &rank));
  PetscCall(FathomMatSetTolerance(basis->R, 0));
  if (!laplace->reason) {
    *spectrum = (FathomSpectrum){solver.dimension, basis->size, rank < basis->size ? solver.values[rank] : -1,
                                 solver.values[basis->size - 1]};
    PetscCall(FathomLaplaceAllocate_Private(laplace, rank));
    PetscCall(PetscArraycpy(laplace->values, solver.values, rank));
    PetscCall(FathomSpanCombine(basis, basis->V, rank, solver.vectors, laplace->U));
    PetscCall(FathomSpanCombine(basis, basis->RV, rank, solver.vectors, laplace->RU));
    PetscCall(PetscArraycpy(laplace->residuals, solver.residuals, rank));
  }
  PetscCall(PetscFree3(solver.values, solver.vectors, solver.residuals));
  PetscCall(PetscFree(solver.projected));
  PetscCall(FathomFree(&solver.remainder));
  PetscCall(FathomFree(&solver.next));
  PetscCall(FathomSpanReset(basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}
