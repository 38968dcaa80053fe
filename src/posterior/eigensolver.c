/*
  The dominant eigenpairs of H u = lambda R u by a randomized block Krylov method. Each block is inv(R) H times the one
  before, orthonormalized against all others, and the pairs are the Ritz pairs of the span of all blocks.

  A rank takes at most passes * (rank + oversampling) products with H. With blocks of rank + oversampling vectors this is
  the double-pass method, whose first pass here enters the projection too; smaller blocks make of the same products a
  polynomial of higher degree. Without a rank, the span grows until the standard deviations are accurate.
*/
#include "src/posterior/span.h"
#include "src/posterior/graded.h"
#include "src/posterior/laplace.h"
#include <fathom/hints.h>

/* The size that the products of the first block are assumed to have. */
static const PetscReal firstScale = 1e8;

typedef struct {
  FathomLaplace laplace;
  Mat           H;
  FathomSpan    basis;
  PetscInt      dimension, blockSize;
  PetscReal     scale;              /* the largest entry that the last block added to the projection */
  PetscReal     largest;            /* that any block did */
  PetscInt      nLocked;            /* eigenvectors that the last restart kept */
  PetscReal     unresolved, recent; /* like scale and largest, but since that restart and without those vectors */
  PetscReal    *remainder;          /* H times the last block, less its part in the span of R V */
  PetscReal    *next;               /* inv(R) times that */
  PetscReal    *projected;          /* the upper triangle of V^T H V, packed by columns */
  PetscReal    *values, *vectors, *residuals; /* of the Ritz pairs, from the largest; a column of coefficients each */
} Eigensolver;

static size_t Triangle(PetscInt n)
{
  return (size_t)n * (size_t)(n + 1) / 2;
}

/*
  The errors of the projection are proportional to this. That of a solve is magnified by the root of the largest eigenvalue,
  and shows in a direction by the root of its own.
*/
static PetscReal Stiffness(const Eigensolver *solver)
{
  return PetscSqrtReal(solver->largest) * PetscSqrtReal(solver->recent);
}

/* The size below which a Ritz value may be nothing but such errors. */
static PetscReal Noise(const Eigensolver *solver)
{
  return Stiffness(solver) < FATHOM_LAPLACE_STIFF ? 0 : 1e-10 * Stiffness(solver);
}

/* Rounds a size up to whole blocks, or down to the whole space. It is a real number since it may overflow. */
static PetscInt Round(const Eigensolver *solver, PetscReal size)
{
  const PetscReal width = (PetscReal)solver->blockSize, locked = (PetscReal)solver->nLocked;

  return (PetscInt)PetscMin(locked + width * PetscCeilReal(PetscMax(size - locked, 1) / width),
                            (PetscReal)solver->dimension);
}

static PetscErrorCode Reserve(Eigensolver *solver, PetscInt size)
{
  PetscFunctionBegin;
  PetscCall(FathomSpanReserve(&solver->basis, size));
  PetscCall(PetscRealloc(Triangle(size) * sizeof(PetscReal), &solver->projected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes room for the largest subspace that a rank may take. */
static PetscErrorCode ReserveForRank(Eigensolver *solver, PetscInt rank)
{
  const FathomLaplace laplace = solver->laplace;
  const PetscInt      size =
    Round(solver, (PetscReal)laplace->passes * ((PetscReal)rank + (PetscReal)laplace->oversampling));

  PetscFunctionBegin;
  if (size == solver->basis.capacity || size < solver->basis.size) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(size <= FATHOM_LAPLACE_MAX_SUBSPACE, FathomLaplaceWorld(laplace), PETSC_ERR_ARG_OUTOFRANGE,
             "Rank %" PetscInt_FMT " needs a subspace of %" PetscInt_FMT " vectors, and the limit is %" PetscInt_FMT
             ": lower -laplace_rank or raise -laplace_threshold",
             rank, size, FATHOM_LAPLACE_MAX_SUBSPACE);
  PetscCall(Reserve(solver, size));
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
  if (!solver->laplace->guess || solver->nLocked) PetscFunctionReturn(PETSC_SUCCESS);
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

/* The products of the first blocks are as large as the first eigenvalue, and those of a block about as those before. */
static PetscErrorCode MultiplyBlock(Eigensolver *solver, PetscInt n)
{
  const FathomModel model = solver->laplace->model;
  FathomSpan       *basis = &solver->basis;
  PetscReal         rtol;

  PetscFunctionBegin;
  PetscCall(FathomModelGetIncrementalTolerance(model, &rtol));
  PetscCall(FathomModelSetIncrementalTolerance(model, FathomLaplaceTighten(rtol, solver->scale, solver->largest)));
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
  solver->scale = solver->unresolved = 0;
  for (PetscInt i = 0; i < m * n; i++) {
    if (PetscIsInfOrNanReal(C[i])) solver->laplace->reason = FATHOM_LAPLACE_DIVERGED_HESSIAN;
    solver->scale = PetscMax(solver->scale, PetscAbsReal(C[i]));
    if (i % m >= solver->nLocked) solver->unresolved = PetscMax(solver->unresolved, PetscAbsReal(C[i]));
  }
  solver->largest = PetscMax(solver->largest, solver->scale);
  solver->recent  = PetscMax(solver->recent, solver->unresolved);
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
    if (!FathomLaplaceChoosesRank(laplace))
      PetscCall(
        FathomLaplaceProgress_Private(laplace, "Hessian applications, at most", before, basis->size, basis->capacity));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One rank does it for all, since processors of different kinds may choose different vectors in a cluster. */
static PetscErrorCode ComputeRitzPairs(Eigensolver *solver)
{
  const MPI_Comm world  = FathomLaplaceWorld(solver->laplace);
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
    PetscCall(FathomDiagonalizeGraded(m, solver->vectors, solver->values, &solved));
    for (PetscInt j = 0; j < m; j++) {
      /* The first column of the basis depends on the seed alone, and so does this choice of sign. */
      const PetscReal sign = solver->vectors[(size_t)j * (size_t)m] < 0 ? -1 : 1;

      for (PetscInt i = 0; i < m; i++) solver->vectors[j * m + i] *= sign;
      solver->values[j] = 0 - solver->values[j];
    }
  }
  PetscCall(FathomCheckAllRanks(world, PETSC_ERR_LIB, solved ? NULL : "LAPACK's syev failed on the projected Hessian"));
  PetscCallMPI(MPI_Bcast(solver->values, (PetscMPIInt)m, MPIU_REAL, 0, world));
  PetscCallMPI(MPI_Bcast(solver->vectors, (PetscMPIInt)(m * m), MPIU_REAL, 0, world));
  solver->laplace->smallest = solver->values[m - 1] + Noise(solver);
  solver->laplace->largest  = solver->largest;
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

/* Moves Ritz pair k up to place n. */
static PetscErrorCode Move(Eigensolver *solver, PetscInt k, PetscInt n)
{
  const size_t m = (size_t)solver->basis.size;

  PetscFunctionBegin;
  solver->values[n]    = solver->values[k];
  solver->residuals[n] = solver->residuals[k];
  PetscCall(PetscArraymove(solver->vectors + (size_t)n * m, solver->vectors + (size_t)k * m, m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsSettled(const Eigensolver *solver, PetscInt k)
{
  return (PetscBool)(PetscAbsReal(solver->values[k]) > PetscMax(100 * Noise(solver), 1e4 * solver->residuals[k]));
}

/*
  Computes the Ritz pairs. With very precise data, the small ones are differences of huge products, and so are noise. The
  span then starts again from the large pairs alone: products with what is orthogonal to those are small themselves.
*/
static PetscErrorCode Project(Eigensolver *solver, PetscBool *restarted)
{
  const PetscInt m = solver->basis.size;
  PetscInt       n = 0, nNoisy = 0;

  PetscFunctionBegin;
  *restarted = PETSC_FALSE;
  PetscCall(ComputeRitzPairs(solver));
  PetscCall(ComputeResiduals(solver));
  if (solver->laplace->reason || Noise(solver) == 0) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt k = 0; k < m; k++) {
    n += IsSettled(solver, k);
    nNoisy += PetscAbsReal(solver->values[k]) < Noise(solver);
  }
  if (!nNoisy || n <= solver->nLocked) PetscFunctionReturn(PETSC_SUCCESS);
  solver->nLocked = 0;
  for (PetscInt k = 0; k < m; k++)
    if (IsSettled(solver, k)) PetscCall(Move(solver, k, solver->nLocked++));
  PetscCall(FathomSpanRotate(&solver->basis, n, solver->vectors));
  PetscCall(PetscArrayzero(solver->projected, Triangle(n)));
  for (PetscInt k = 0; k < n; k++) solver->projected[Triangle(k) + k] = solver->values[k];
  solver->recent = 0;
  solver->scale  = firstScale;
  PetscCall(Start(solver));
  *restarted = PETSC_TRUE;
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

/* Makes the first n Ritz pairs the result. */
static PetscErrorCode Keep(Eigensolver *solver, PetscInt n)
{
  const FathomLaplace laplace = solver->laplace;
  FathomSpan         *basis   = &solver->basis;

  PetscFunctionBegin;
  PetscCall(FathomLaplaceAllocate_Private(laplace, n));
  PetscCall(PetscArraycpy(laplace->values, solver->values, n));
  PetscCall(PetscArraycpy(laplace->residuals, solver->residuals, n));
  PetscCall(FathomSpanCombine(basis, basis->V, n, solver->vectors, laplace->U));
  PetscCall(FathomSpanCombine(basis, basis->RV, n, solver->vectors, laplace->RU));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Notes what is lost with the Ritz pairs from `first` on, as far as they may be kept at all. */
static PetscErrorCode NoteLoss(Eigensolver *solver, PetscInt first)
{
  const FathomLaplace laplace = solver->laplace;
  FathomSpan         *basis   = &solver->basis;
  const PetscInt      m = basis->size, width = 16;
  Vec                *u;

  PetscFunctionBegin;
  if (first == m) PetscFunctionReturn(PETSC_SUCCESS);
  laplace->next = solver->values[first];
  PetscCall(VecDuplicate(laplace->mean, &laplace->loss));
  PetscCall(VecDuplicateVecs(laplace->mean, width, &u));
  for (PetscInt k = first; k < m && solver->values[k] > -1; k++) {
    const PetscInt j = (k - first) % width;

    if (!j)
      PetscCall(FathomSpanCombine(basis, basis->V, PetscMin(width, m - k), solver->vectors + (size_t)k * (size_t)m, u));
    PetscCall(VecPointwiseMult(u[j], u[j], u[j]));
    PetscCall(VecAXPY(laplace->loss, solver->values[k] / (1 + solver->values[k]), u[j]));
  }
  PetscCall(VecAbs(laplace->loss));
  PetscCall(VecDestroyVecs(width, &u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Ritz values only rise as the subspace grows, so the rank that a threshold chooses does too. */
static PetscErrorCode FindLargest(Eigensolver *solver, FathomSpectrum *spectrum)
{
  const FathomLaplace laplace = solver->laplace;
  FathomSpan         *basis   = &solver->basis;
  const PetscInt      maxRank = laplace->exact || laplace->rank == PETSC_DETERMINE ? solver->dimension : laplace->rank;
  const PetscReal     least   = !laplace->exact && laplace->threshold > 0 ? laplace->threshold : -1;
  PetscInt            rank    = least > 0 ? 0 : maxRank;
  PetscBool           restarted = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(ReserveForRank(solver, rank));
  do {
    /* Growth by a factor bounds the cost of all dense eigenproblems by a multiple of the last. */
    const PetscReal size = PetscMax(1.05 * (PetscReal)basis->size, (PetscReal)rank + (PetscReal)laplace->oversampling);

    PetscCall(Grow(solver, PetscMin(Round(solver, size), basis->capacity)));
    if (laplace->reason) break;
    PetscCall(Project(solver, &restarted));
    for (rank = 0; rank < PetscMin(maxRank, basis->size) && solver->values[rank] > least;) rank++;
    /* While every Ritz value passes the threshold, the subspace must grow even without oversampling. */
    PetscCall(ReserveForRank(solver, PetscMin(rank + (rank == basis->size), maxRank)));
  } while (!laplace->reason && (restarted || (basis->size < basis->capacity && !Converged(solver, rank))));
  if (laplace->reason) PetscFunctionReturn(PETSC_SUCCESS);
  *spectrum = (FathomSpectrum){solver->dimension, basis->size};
  PetscCall(NoteLoss(solver, rank));
  PetscCall(Keep(solver, rank));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps both ends of the spectrum. Together, the pairs between them move no variance by a twentieth of the accuracy. */
static PetscErrorCode KeepBothEnds(Eigensolver *solver)
{
  const PetscInt m = solver->basis.size;
  PetscInt       n = 0;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < m && solver->values[k] > -1; k++)
    if (PetscAbsReal(solver->values[k]) >= solver->laplace->accuracy / 20) PetscCall(Move(solver, k, n++));
  PetscCall(Keep(solver, n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Keeps the pairs that the span has now, and gives their error as a multiple of the accuracy. Only some dofs are checked, and
  others may be three times as far off. Where errors of both signs cancel at those dofs, the defects still show them: the
  largest error is a tenth to a quarter of the largest defect.
*/
static PetscErrorCode Assess(Eigensolver *solver, PetscBool last, PetscReal *excess)
{
  const FathomLaplace laplace = solver->laplace;
  PetscReal           defect;

  PetscFunctionBegin;
  *excess = 0;
  PetscCall(KeepBothEnds(solver));
  laplace->error = 0;
  if (laplace->smallest <= -1 || (solver->basis.size == solver->dimension && solver->largest < FATHOM_LAPLACE_STIFF))
    PetscFunctionReturn(PETSC_SUCCESS);
  laplace->reason = FATHOM_LAPLACE_CONVERGED; /* so that the pairs can be used */
  PetscCall(FathomLaplaceMeasureError_Private(laplace, &defect));
  if (laplace->reason < 0 || laplace->smallest <= -1) PetscFunctionReturn(PETSC_SUCCESS);
  if (laplace->monitor)
    PetscCall(PetscPrintf(FathomLaplaceWorld(laplace),
                          "  Laplace: %" PetscInt_FMT " Hessian applications, standard deviations off by %+.2g%%\n",
                          laplace->nApplications, 100 * (double)laplace->error));
  *excess = PetscMax(3 * PetscAbsReal(laplace->error), defect / 3) / laplace->accuracy;
  if (last || *excess <= 1) PetscCall(FathomLaplaceSeekNegativeCurvature_Private(laplace));
  else laplace->reason = FATHOM_LAPLACE_UNSOLVED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  An assessment costs about two blocks. The first waits until a block adds only small entries to the projection, which
  are of the size of the eigenvalues that are not resolved yet. Each further one waits the longer, the larger the error.
*/
static PetscErrorCode FindEnough(Eigensolver *solver)
{
  const FathomLaplace laplace = solver->laplace;
  const FathomSpan   *basis   = &solver->basis;
  PetscReal           due     = 3 * (PetscReal)solver->blockSize;
  PetscReal           excess  = PETSC_MAX_REAL;

  PetscFunctionBegin;
  while (excess > 1 && !laplace->reason) {
    const PetscInt  size = Round(solver, 1.05 * (PetscReal)basis->size);
    const PetscBool last =
      (PetscBool)(size == solver->dimension || Round(solver, 1.05 * (PetscReal)size) > FATHOM_LAPLACE_MAX_SUBSPACE);
    PetscBool ready, restarted = PETSC_FALSE;

    if (size > basis->capacity) PetscCall(Reserve(solver, last ? size : Round(solver, 1.25 * (PetscReal)size)));
    PetscCall(Grow(solver, size));
    ready = (PetscBool)(last || ((PetscReal)size >= due && solver->unresolved <= 6 * laplace->accuracy));
    if (!laplace->reason && (ready || Noise(solver) > 0)) PetscCall(Project(solver, &restarted));
    if (laplace->reason || restarted || !ready) continue;
    PetscCall(Assess(solver, last, &excess));
    due = (PetscReal)size * PetscClipInterval(PetscSqrtReal(1.1 * excess), 1.1, 1.5);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomLaplaceEigensolve_Private(FathomLaplace laplace, Mat H, FathomSpectrum *spectrum)
{
  Eigensolver solver = {
    .laplace = laplace, .H = H, .scale = firstScale, .basis = {.ensemble = laplace->ensemble, .seed = laplace->seed}};
  FathomSpan *basis = &solver.basis;
  FathomPrior prior;
  PetscInt    cycles;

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
  PetscCall(FathomSpanCreateBlock(basis, solver.blockSize, &solver.remainder));
  PetscCall(FathomSpanCreateBlock(basis, solver.blockSize, &solver.next));
  PetscCall(Start(&solver));
  PetscCall(FathomLaplaceChoosesRank(laplace) ? FindEnough(&solver) : FindLargest(&solver, spectrum));
  PetscCall(FathomMatSetTolerance(basis->R, 0));
  PetscCall(PetscFree3(solver.values, solver.vectors, solver.residuals));
  PetscCall(PetscFree(solver.projected));
  PetscCall(FathomFree(&solver.remainder));
  PetscCall(FathomFree(&solver.next));
  PetscCall(FathomSpanReset(basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}
