/*
  The one file that sees the single-precision hypre. That library is linked statically with its symbols hidden, so it has
  its own state beside the double-precision hypre that PETSc may hold; petschypre.h must never be included here.
*/
#include "pc/amgsingle/boomeramg.h"

#ifdef FATHOM_HAVE_HYPRE_SINGLE

  #include <float.h>
  #include "src/linalg/csr.h"
  #pragma GCC diagnostic push
  #pragma GCC diagnostic ignored "-Wunused-parameter"
  #include <_hypre_parcsr_ls.h>
  #pragma GCC diagnostic pop

  #ifndef HYPRE_SINGLE
    #error "These are not the headers of a single-precision hypre: check FATHOM_HYPRE_DIR"
  #endif

/* hypre's error flag is sticky: every function returns it. */
  #define CallHypre(call)                                                                                              \
    do {                                                                                                               \
      const HYPRE_Int flag_ = (call);                                                                                  \
      (void)HYPRE_ClearAllErrors();                                                                                    \
      PetscCheck(!flag_, PETSC_COMM_SELF, PETSC_ERR_LIB, "hypre's error %d in %s", (int)flag_, #call);                 \
    } while (0)

/* A hierarchy, and the one of its gathered level. */
enum { STAGES = 2 };

struct _n_BoomerAMG {
  MPI_Comm             outer, comm; /* hypre chooses its own tags, so it gets a communicator to itself */
  HYPRE_Solver         solver;
  hypre_ParCSRMatrix  *A;
  hypre_ParVector     *b, *x, **vectors;
  PetscInt             nVectors;
  PetscReal            scale;
  hypre_ParCSRMatrix **transposes[STAGES]; /* of the levels, once they are needed */
};

static PetscErrorCode StopHypre_Private(void)
{
  PetscFunctionBegin;
  CallHypre(HYPRE_Finalize());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StartHypre_Private(void)
{
  PetscFunctionBegin;
  if (HYPRE_Initialized()) PetscFunctionReturn(PETSC_SUCCESS);
  CallHypre(HYPRE_Initialize());
  CallHypre(HYPRE_SetMemoryLocation(HYPRE_MEMORY_HOST));
  CallHypre(HYPRE_SetExecutionPolicy(HYPRE_EXEC_HOST));
  PetscCall(PetscRegisterFinalize(StopHypre_Private));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rounds a block, leaving out what rounds to zero. With a diagonal factor, a row starts with its diagonal times that. */
static PetscErrorCode CopyBlock_Private(Mat from, PetscReal scale, PetscReal diagonalFactor, hypre_CSRMatrix *to)
{
  HYPRE_Int         *starts = hypre_CSRMatrixI(to), *columns = hypre_CSRMatrixJ(to), next = 0;
  HYPRE_Complex     *values = hypre_CSRMatrixData(to);
  const PetscInt    *ai, *aj;
  const PetscScalar *aa;
  PetscInt           m;
  PetscBool          done;

  PetscFunctionBegin;
  PetscCall(MatGetRowIJ(from, 0, PETSC_FALSE, PETSC_FALSE, &m, &ai, &aj, &done));
  PetscCall(MatSeqAIJGetArrayRead(from, &aa));
  for (PetscInt i = 0; i < m; i++) {
    const HYPRE_Int first    = next;
    const PetscInt  diagonal = diagonalFactor ? i : -1;

    if (diagonalFactor) {
      columns[next]  = (HYPRE_Int)i;
      values[next++] = 1; /* stays in an empty row */
    }
    for (PetscInt k = ai[i]; k < ai[i + 1]; k++) {
      const float value = (float)(scale * aa[k]);

      if (fabsf(value) < FLT_MIN) continue;
      if (aj[k] == diagonal) values[first] = (float)(diagonalFactor * scale * aa[k]);
      else {
        columns[next]  = (HYPRE_Int)aj[k];
        values[next++] = value;
      }
    }
    starts[i + 1] = next;
  }
  hypre_CSRMatrixNumNonzeros(to) = next;
  PetscCall(MatSeqAIJRestoreArrayRead(from, &aa));
  PetscCall(MatRestoreRowIJ(from, 0, PETSC_FALSE, PETSC_FALSE, &m, &ai, &aj, &done));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyMatrix_Private(BoomerAMG amg, Mat A, PetscReal shift)
{
  const double    mostLocal = ldexp(1, 8 * sizeof(HYPRE_Int) - 1), mostGlobal = ldexp(1, 8 * sizeof(HYPRE_BigInt) - 1);
  const PetscInt *ghostColumns;
  Mat             owned, ghost;
  MatInfo         inOwned, inGhost = {0};
  PetscInt        N, start, end, nGhosts = 0;
  HYPRE_BigInt    range[2];
  PetscBool       fits;

  PetscFunctionBegin;
  PetscCall(FathomMatGetBlocks(A, &owned, &ghost, &ghostColumns));
  PetscCall(MatGetSize(A, &N, NULL));
  PetscCall(MatGetOwnershipRange(A, &start, &end));
  PetscCall(MatGetInfo(owned, MAT_LOCAL, &inOwned));
  if (ghost) PetscCall(MatGetInfo(ghost, MAT_LOCAL, &inGhost));
  if (ghost) PetscCall(MatGetSize(ghost, NULL, &nGhosts));
  inOwned.nz_used += end - start; /* room for missing diagonals */
  fits = N < mostGlobal && inOwned.nz_used + inGhost.nz_used < mostLocal;
  PetscCall(FathomCheckAllRanks(amg->outer, PETSC_ERR_SUP,
                                fits ? NULL : "The matrix is too large for the indices of the single-precision hypre"));
  range[0] = (HYPRE_BigInt)start;
  range[1] = (HYPRE_BigInt)end;
  amg->A   = hypre_ParCSRMatrixCreate(amg->comm, (HYPRE_BigInt)N, (HYPRE_BigInt)N, range, range, (HYPRE_Int)nGhosts,
                                      (HYPRE_Int)inOwned.nz_used, (HYPRE_Int)inGhost.nz_used);
  CallHypre(hypre_ParCSRMatrixInitialize(amg->A));
  PetscCall(CopyBlock_Private(owned, amg->scale, 1 + shift, hypre_ParCSRMatrixDiag(amg->A)));
  if (ghost) PetscCall(CopyBlock_Private(ghost, amg->scale, 0, hypre_ParCSRMatrixOffd(amg->A)));
  for (PetscInt j = 0; j < nGhosts; j++) hypre_ParCSRMatrixColMapOffd(amg->A)[j] = (HYPRE_BigInt)ghostColumns[j];
  CallHypre(hypre_CSRMatrixSetRownnz(hypre_ParCSRMatrixOffd(amg->A)));
  CallHypre(hypre_ParCSRMatrixSetDNumNonzeros(amg->A));
  CallHypre(hypre_MatvecCommPkgCreate(amg->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateVector_Private(BoomerAMG amg, hypre_ParVector **v)
{
  PetscFunctionBegin;
  *v = hypre_ParVectorCreate(amg->comm, hypre_ParCSRMatrixGlobalNumRows(amg->A), hypre_ParCSRMatrixRowStarts(amg->A));
  CallHypre(hypre_ParVectorInitialize(*v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static HYPRE_Complex *Entries(hypre_ParVector *v)
{
  return hypre_VectorData(hypre_ParVectorLocalVector(v));
}

/* to = scale * from, in either direction. */
static PetscErrorCode LoadVector_Private(Vec from, PetscReal scale, hypre_ParVector *to)
{
  HYPRE_Complex     *target = Entries(to);
  const PetscScalar *source;
  PetscInt           n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(from, &n));
  PetscCall(VecGetArrayRead(from, &source));
  for (PetscInt i = 0; i < n; i++) target[i] = (float)(scale * source[i]);
  PetscCall(VecRestoreArrayRead(from, &source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StoreVector_Private(hypre_ParVector *from, PetscReal scale, Vec to)
{
  const HYPRE_Complex *source = Entries(from);
  PetscScalar         *target;
  PetscInt             n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(to, &n));
  PetscCall(VecGetArrayWrite(to, &target));
  for (PetscInt i = 0; i < n; i++) target[i] = scale * source[i];
  PetscCall(VecRestoreArrayWrite(to, &target));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetParameters_Private(HYPRE_Solver solver, const PetscReal value[])
{
  static const struct {
    AMGParameter parameter;
    HYPRE_Int (*set)(HYPRE_Solver, HYPRE_Int);
  } integers[] = {
    {AMG_CYCLE_TYPE, HYPRE_BoomerAMGSetCycleType},
    {AMG_MAX_LEVELS, HYPRE_BoomerAMGSetMaxLevels},
    {AMG_MAX_ITER, HYPRE_BoomerAMGSetMaxIter},
    {AMG_COARSEN_TYPE, HYPRE_BoomerAMGSetCoarsenType},
    {AMG_MEASURE_TYPE, HYPRE_BoomerAMGSetMeasureType},
    {AMG_AGG_NL, HYPRE_BoomerAMGSetAggNumLevels},
    {AMG_AGG_NUM_PATHS, HYPRE_BoomerAMGSetNumPaths},
    {AMG_INTERP_TYPE, HYPRE_BoomerAMGSetInterpType},
    {AMG_P_MAX, HYPRE_BoomerAMGSetPMaxElmts},
    {AMG_KEEPTRANSPOSE, HYPRE_BoomerAMGSetKeepTranspose},
    {AMG_RELAX_TYPE_DOWN, HYPRE_BoomerAMGSetRelaxType},
    {AMG_CHEBY_ORDER, HYPRE_BoomerAMGSetChebyOrder},
    {AMG_CHEBY_EIG_EST, HYPRE_BoomerAMGSetChebyEigEst},
    {AMG_NUMFUNCTIONS, HYPRE_BoomerAMGSetNumFunctions},
    {AMG_NODAL_COARSEN, HYPRE_BoomerAMGSetNodal},
    {AMG_NODAL_COARSEN_DIAG, HYPRE_BoomerAMGSetNodalDiag},
    {AMG_VEC_INTERP_QMAX, HYPRE_BoomerAMGSetInterpVecQMax},
    {AMG_VEC_INTERP_SMOOTH, HYPRE_BoomerAMGSetSmoothInterpVectors},
    {AMG_INTERP_REFINE, HYPRE_BoomerAMGSetInterpRefine},
    {AMG_MAX_COARSE_SIZE, HYPRE_BoomerAMGSetMaxCoarseSize},
    {AMG_MIN_COARSE_SIZE, HYPRE_BoomerAMGSetMinCoarseSize},
    {AMG_SEQ_THRESHOLD, HYPRE_BoomerAMGSetSeqThreshold},
    {AMG_REDUNDANT, HYPRE_BoomerAMGSetRedundant},
    {AMG_PRINT_STATISTICS, HYPRE_BoomerAMGSetPrintLevel},
  };
  static const struct {
    AMGParameter parameter;
    HYPRE_Int (*set)(HYPRE_Solver, HYPRE_Real);
  } reals[] = {
    {AMG_TOL, HYPRE_BoomerAMGSetTol},
    {AMG_STRONG_THRESHOLD, HYPRE_BoomerAMGSetStrongThreshold},
    {AMG_MAX_ROW_SUM, HYPRE_BoomerAMGSetMaxRowSum},
    {AMG_TRUNCFACTOR, HYPRE_BoomerAMGSetTruncFactor},
    {AMG_RELAX_WEIGHT, HYPRE_BoomerAMGSetRelaxWt},
    {AMG_OUTER_RELAX_WEIGHT, HYPRE_BoomerAMGSetOuterWt},
    {AMG_CHEBY_FRACTION, HYPRE_BoomerAMGSetChebyFraction},
  };

  PetscFunctionBegin;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(integers); i++)
    CallHypre(integers[i].set(solver, (HYPRE_Int)value[integers[i].parameter]));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(reals); i++)
    CallHypre(reals[i].set(solver, (HYPRE_Real)value[reals[i].parameter]));
  /* hypre numbers the parts of a cycle from 1: down, up, coarsest. */
  for (HYPRE_Int part = 0; part < 3; part++) {
    CallHypre(HYPRE_BoomerAMGSetCycleRelaxType(solver, (HYPRE_Int)value[AMG_RELAX_TYPE_DOWN + part], part + 1));
    CallHypre(HYPRE_BoomerAMGSetCycleNumSweeps(solver, (HYPRE_Int)value[AMG_GRID_SWEEPS_DOWN + part], part + 1));
  }
  CallHypre(HYPRE_BoomerAMGSetRelaxOrder(solver, !value[AMG_NO_CF]));
  if (value[AMG_VEC_INTERP_VARIANT])
    CallHypre(HYPRE_BoomerAMGSetInterpVecVariant(solver, (HYPRE_Int)value[AMG_VEC_INTERP_VARIANT]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* NULL on the ranks that take no part in the stage. */
static hypre_ParAMGData *Stage(BoomerAMG amg, int stage)
{
  hypre_ParAMGData *data = (hypre_ParAMGData *)amg->solver;

  return stage && data ? (hypre_ParAMGData *)hypre_ParAMGDataCoarseSolver(data) : data;
}

static PetscErrorCode GetInfo_Private(BoomerAMG amg, PetscBool failed, BoomerAMGInfo *info)
{
  hypre_ParAMGData *data = Stage(amg, 0);
  enum { ROWS, ENTRIES, FINE_ROWS, FINE_ENTRIES, FAILURES, SUMS };
  double sums[SUMS] = {[FAILURES] = failed};

  PetscFunctionBegin;
  info->levels = failed ? 0 : hypre_ParAMGDataNumLevels(data);
  for (PetscInt l = 0; l < info->levels; l++) {
    hypre_ParCSRMatrix    *A     = hypre_ParAMGDataAArray(data)[l];
    const hypre_CSRMatrix *owned = hypre_ParCSRMatrixDiag(A), *ghost = hypre_ParCSRMatrixOffd(A);
    const HYPRE_Int        m = hypre_CSRMatrixNumRows(owned), *starts = hypre_CSRMatrixI(owned);

    /* A weight or an entry that is not finite reaches a diagonal of the next level. */
    for (HYPRE_Int i = 0; i < m; i++)
      sums[FAILURES] += starts[i] < starts[i + 1] && !isfinite(hypre_CSRMatrixData(owned)[starts[i]]);
    sums[ROWS] += m;
    sums[ENTRIES] += (double)hypre_CSRMatrixNumNonzeros(owned) + hypre_CSRMatrixNumNonzeros(ghost);
    if (l) continue;
    sums[FINE_ROWS]    = sums[ROWS];
    sums[FINE_ENTRIES] = sums[ENTRIES];
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sums, SUMS, MPI_DOUBLE, MPI_SUM, amg->outer));
  info->gridComplexity     = sums[ROWS] / PetscMax(sums[FINE_ROWS], 1);
  info->operatorComplexity = sums[ENTRIES] / PetscMax(sums[FINE_ENTRIES], 1);
  info->finite             = !sums[FAILURES];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The work vector of a level that holds its right-hand side, or its solution. */
static hypre_ParVector *Work(BoomerAMG amg, HYPRE_Int level, PetscBool solution)
{
  if (!level) return solution ? amg->x : amg->b;
  return (solution ? hypre_ParAMGDataUArray(Stage(amg, 0)) : hypre_ParAMGDataFArray(Stage(amg, 0)))[level];
}

/* Applies the Galerkin operator of a level to its solution vector, with the double-precision A in the middle. */
static PetscErrorCode GalerkinProduct_Private(BoomerAMG amg, Mat A, HYPRE_Int level)
{
  hypre_ParCSRMatrix **P = hypre_ParAMGDataPArray(Stage(amg, 0));
  Vec                  x, y;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, &x, &y));
  for (HYPRE_Int l = level - 1; l >= 0; l--)
    CallHypre(hypre_ParCSRMatrixMatvec(1, P[l], Work(amg, l + 1, PETSC_TRUE), 0, Work(amg, l, PETSC_TRUE)));
  PetscCall(StoreVector_Private(amg->x, 1, x));
  PetscCall(MatMult(A, x, y));
  PetscCall(LoadVector_Private(y, amg->scale, amg->b));
  for (HYPRE_Int l = 0; l < level; l++)
    CallHypre(hypre_ParCSRMatrixMatvecT(1, P[l], Work(amg, l, PETSC_FALSE), 0, Work(amg, l + 1, PETSC_FALSE)));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lowers the diagonal of a level to `energy` where that is not zero, also where hypre keeps what it derived from it. */
static PetscErrorCode LowerDiagonal_Private(BoomerAMG amg, HYPRE_Int level, const HYPRE_Real energy[])
{
  hypre_ParAMGData      *data  = Stage(amg, 0);
  hypre_ParCSRMatrix    *A     = hypre_ParAMGDataAArray(data)[level];
  const hypre_CSRMatrix *owned = hypre_ParCSRMatrixDiag(A), *ghost = hypre_ParCSRMatrixOffd(A);
  hypre_Vector          *norms = hypre_ParAMGDataL1Norms(data) ? hypre_ParAMGDataL1Norms(data)[level] : NULL;
  const PetscInt         rows  = (PetscInt)hypre_ParCSRMatrixGlobalNumRows(A);
  const PetscInt n = rows <= hypre_ParAMGDataMaxCoarseSize(data) ? rows : 0; /* of the dense copy, if it may have one */
  PetscReal     *all;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(n, &all));
  for (HYPRE_Int i = 0; i < hypre_CSRMatrixNumRows(owned); i++) {
    HYPRE_Complex *diagonal = &hypre_CSRMatrixData(owned)[hypre_CSRMatrixI(owned)[i]], least = energy[i];

    if (!energy[i]) continue;
    for (HYPRE_Int k = hypre_CSRMatrixI(ghost)[i]; k < hypre_CSRMatrixI(ghost)[i + 1]; k++)
      least += copysignf(hypre_CSRMatrixData(ghost)[k], energy[i]);
    if (norms) hypre_VectorData(norms)[i] = least + (hypre_VectorData(norms)[i] - *diagonal);
    if (n) all[hypre_ParCSRMatrixFirstRowIndex(A) + i] = energy[i];
    *diagonal = energy[i];
  }
  if (n) PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, all, n, MPIU_REAL, MPI_SUM, amg->outer));
  for (PetscInt i = 0; i < n && hypre_ParAMGDataAMat(data); i++)
    if (all[i]) hypre_ParAMGDataAMat(data)[i * (n + 1)] = (HYPRE_Real)all[i];
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  A stiff inclusion that floats in a soft medium shrinks, level by level, to one row. Its true diagonal is below the
  rounding of the fine entries, so what the row holds is the shift, and the cycle would hardly move the inclusion. Such
  rows are found by restricting the shift, and get their diagonal again from the double-precision matrix.
*/
static PetscErrorCode RestoreLostRows_Private(BoomerAMG amg, Mat A, PetscReal shift, BoomerAMGInfo *info)
{
  const HYPRE_Real  lostShare  = 0.3f;  /* of the shift in a diagonal */
  const HYPRE_Real  margin     = 1.01f; /* keeps a singular level definite */
  const HYPRE_Real  deepestCut = 1e-5f; /* below it, the cycle would amplify its own rounding */
  hypre_ParAMGData *data       = Stage(amg, 0);
  HYPRE_Real       *share, *energy; /* of the shift in each row of a level; the new diagonal, or 0 */

  PetscFunctionBegin;
  for (HYPRE_Int l = 0; l < hypre_ParAMGDataNumLevels(data); l++) {
    hypre_ParCSRMatrix    *level = hypre_ParAMGDataAArray(data)[l];
    const hypre_CSRMatrix *owned = hypre_ParCSRMatrixDiag(level);
    const HYPRE_Int        m = hypre_CSRMatrixNumRows(owned), *starts = hypre_CSRMatrixI(owned);
    const HYPRE_Complex   *values = hypre_CSRMatrixData(owned);
    HYPRE_Complex         *b = Entries(Work(amg, l, PETSC_FALSE)), *lost = Entries(Work(amg, l, PETSC_TRUE));
    PetscInt               count = 0;

    if (l)
      CallHypre(hypre_ParCSRMatrixMatvecT(1, hypre_ParAMGDataPArray(data)[l - 1], Work(amg, l - 1, PETSC_FALSE), 0,
                                          Work(amg, l, PETSC_FALSE)));
    else
      for (HYPRE_Int i = 0; i < m; i++) b[i] = (HYPRE_Real)shift * values[starts[i]];
    for (HYPRE_Int i = 0; l && i < m; i++)
      count += lost[i] = starts[i] < starts[i + 1] && b[i] / values[starts[i]] > lostShare;
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &count, 1, MPIU_INT, MPI_SUM, amg->outer));
    if (!count) continue;
    info->restored += count;
    info->restoredLevelRows = (PetscInt)hypre_ParCSRMatrixGlobalNumRows(level);
    PetscCall(PetscMalloc2(m, &share, m, &energy));
    PetscCall(PetscArraycpy(share, b, m));
    PetscCall(GalerkinProduct_Private(amg, A, l));
    /* The product with all lost rows at once also holds their couplings, which floats have right. */
    CallHypre(hypre_ParCSRMatrixMatvec(-1, level, Work(amg, l, PETSC_TRUE), 1, Work(amg, l, PETSC_FALSE)));
    for (HYPRE_Int i = 0; i < m; i++) {
      const HYPRE_Real old = lost[i] ? values[starts[i]] : 0, ratio = lost[i] ? (old + b[i]) / old : 0;

      energy[i] = old * PetscClipInterval(margin * ratio, deepestCut, 1);
    }
    PetscCall(LowerDiagonal_Private(amg, l, energy));
    PetscCall(PetscArraycpy(b, share, m));
    PetscCall(PetscFree2(share, energy));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BoomerAMGCreate(Mat A, PetscReal scale, const AMGParameters *parameters, PetscInt nVectors,
                               const Vec vectors[], BoomerAMG *result, BoomerAMGInfo *info)
{
  BoomerAMG amg;
  PetscBool failed;

  PetscFunctionBegin;
  *info = (BoomerAMGInfo){0};
  PetscCall(StartHypre_Private());
  PetscCall(PetscNew(&amg));
  *result    = amg;
  amg->scale = scale;
  PetscCall(PetscCommDuplicate(PetscObjectComm((PetscObject)A), &amg->outer, NULL));
  PetscCall(PetscCommGetComm(amg->outer, &amg->comm));
  PetscCall(CopyMatrix_Private(amg, A, parameters->value[AMG_DIAGONAL_SHIFT]));
  PetscCall(CreateVector_Private(amg, &amg->b));
  PetscCall(CreateVector_Private(amg, &amg->x));
  CallHypre(HYPRE_BoomerAMGCreate(&amg->solver));
  PetscCall(SetParameters_Private(amg->solver, parameters->value));
  PetscCall(PetscCalloc1(nVectors, &amg->vectors));
  for (; amg->nVectors < nVectors; amg->nVectors++) {
    PetscReal size;

    PetscCall(CreateVector_Private(amg, &amg->vectors[amg->nVectors]));
    PetscCall(VecNorm(vectors[amg->nVectors], NORM_INFINITY, &size));
    PetscCall(LoadVector_Private(vectors[amg->nVectors], FathomUnitScale(size), amg->vectors[amg->nVectors]));
  }
  if (nVectors) CallHypre(HYPRE_BoomerAMGSetInterpVectors(amg->solver, (HYPRE_Int)nVectors, amg->vectors));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  failed = HYPRE_BoomerAMGSetup(amg->solver, amg->A, amg->b, amg->x) != 0;
  PetscCall(PetscFPTrapPop());
  (void)HYPRE_ClearAllErrors();
  PetscCall(GetInfo_Private(amg, failed, info));
  /* A second cycle on any level would take its residual from the shifted matrix, and overshoot. */
  if (info->finite && parameters->value[AMG_CYCLE_TYPE] == 1 && parameters->value[AMG_MAX_ITER] == 1)
    PetscCall(RestoreLostRows_Private(amg, A, parameters->value[AMG_DIAGONAL_SHIFT], info));
  /* A lone level is relaxed by this type, though hypre has prepared it for that of the coarsest. */
  if (info->levels == 1) hypre_ParAMGDataUserRelaxType(Stage(amg, 0)) = hypre_ParAMGDataGridRelaxType(Stage(amg, 0))[3];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BoomerAMGDestroy(BoomerAMG *pointer)
{
  BoomerAMG amg = *pointer;

  PetscFunctionBegin;
  if (!amg) PetscFunctionReturn(PETSC_SUCCESS);
  for (int s = 0; s < STAGES; s++) {
    if (!amg->transposes[s]) continue;
    for (HYPRE_Int l = 0; l < hypre_ParAMGDataNumLevels(Stage(amg, s)); l++)
      CallHypre(hypre_ParCSRMatrixDestroy(amg->transposes[s][l]));
    PetscCall(PetscFree(amg->transposes[s]));
  }
  if (amg->solver) CallHypre(HYPRE_BoomerAMGDestroy(amg->solver));
  for (PetscInt i = 0; i < amg->nVectors; i++) CallHypre(hypre_ParVectorDestroy(amg->vectors[i]));
  PetscCall(PetscFree(amg->vectors));
  CallHypre(hypre_ParVectorDestroy(amg->b));
  CallHypre(hypre_ParVectorDestroy(amg->x));
  CallHypre(hypre_ParCSRMatrixDestroy(amg->A));
  PetscCall(PetscCommRestoreComm(amg->outer, &amg->comm));
  PetscCall(PetscCommDestroy(&amg->outer));
  PetscCall(PetscFree(*pointer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BoomerAMGTransposeLevels(BoomerAMG amg)
{
  PetscFunctionBegin;
  for (int s = 0; s < STAGES; s++) {
    hypre_ParAMGData *data = Stage(amg, s);

    if (!data || amg->transposes[s]) continue;
    PetscCall(PetscCalloc1(hypre_ParAMGDataNumLevels(data), &amg->transposes[s]));
    for (HYPRE_Int l = 0; l < hypre_ParAMGDataNumLevels(data); l++) {
      hypre_ParCSRMatrix **T = &amg->transposes[s][l];

      CallHypre(hypre_ParCSRMatrixTranspose(hypre_ParAMGDataAArray(data)[l], T, 1));
      CallHypre(hypre_CSRMatrixReorder(hypre_ParCSRMatrixDiag(*T)));
      CallHypre(hypre_MatvecCommPkgCreate(*T));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static HYPRE_Int AdjointRelaxation(HYPRE_Int type)
{
  if (type == AMG_RELAX_FORWARD || type == AMG_RELAX_BACKWARD) return AMG_RELAX_FORWARD + AMG_RELAX_BACKWARD - type;
  if (type == AMG_RELAX_L1_FORWARD || type == AMG_RELAX_L1_BACKWARD)
    return AMG_RELAX_L1_FORWARD + AMG_RELAX_L1_BACKWARD - type;
  return type;
}

  #define SWAP(Type, a, b)                                                                                             \
    do {                                                                                                               \
      Type kept_ = (a);                                                                                                \
      (a)        = (b);                                                                                                \
      (b)        = kept_;                                                                                              \
    } while (0)

/*
  Turns a cycle into its transpose, and back; hypre's own transposed cycle knows Jacobi relaxation alone. The transpose
  has the same transfers and scalings, the transposed matrices, and on the way down the adjoint of the way up.
*/
static void TransposeCycle(hypre_ParAMGData *data, hypre_ParCSRMatrix *transposes[])
{
  const HYPRE_Int      levels   = hypre_ParAMGDataNumLevels(data);
  hypre_ParCSRMatrix **matrices = hypre_ParAMGDataAArray(data);
  HYPRE_Int           *types = hypre_ParAMGDataGridRelaxType(data), *sweeps = hypre_ParAMGDataNumGridSweeps(data);
  HYPRE_Real          *dense = hypre_ParAMGDataAMat(data); /* the coarsest level, not yet eliminated */
  const size_t         n     = dense ? hypre_ParCSRMatrixGlobalNumRows(matrices[levels - 1]) : 0;

  SWAP(HYPRE_Int, types[1], types[2]);
  SWAP(HYPRE_Int, sweeps[1], sweeps[2]);
  for (int part = 1; part <= 3; part++) types[part] = AdjointRelaxation(types[part]);
  hypre_ParAMGDataUserRelaxType(data) = AdjointRelaxation(hypre_ParAMGDataUserRelaxType(data));
  if (!transposes) return;
  for (HYPRE_Int l = 0; l < levels; l++) SWAP(hypre_ParCSRMatrix *, matrices[l], transposes[l]);
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < i; j++) SWAP(HYPRE_Real, dense[i * n + j], dense[j * n + i]);
}

static void TransposeStages(BoomerAMG amg)
{
  for (int s = 0; s < STAGES; s++)
    if (Stage(amg, s)) TransposeCycle(Stage(amg, s), amg->transposes[s]);
  /* The gathered cycle is handed its matrix from here. */
  if (Stage(amg, 1)) hypre_ParAMGDataACoarse(Stage(amg, 0)) = hypre_ParAMGDataAArray(Stage(amg, 1))[0];
}

PetscErrorCode BoomerAMGApply(BoomerAMG amg, PetscBool transpose, Vec b, Vec x)
{
  PetscReal size, scale;
  HYPRE_Int flag;

  PetscFunctionBegin;
  PetscCall(VecNorm(b, NORM_INFINITY, &size));
  scale = FathomUnitScale(size);
  PetscCall(LoadVector_Private(b, scale, amg->b));
  CallHypre(hypre_ParVectorSetZeros(amg->x));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  if (transpose) TransposeStages(amg);
  /* Running out of cycles before `tol` is no failure of a preconditioner. */
  flag =
    HYPRE_BoomerAMGSolve(amg->solver, hypre_ParAMGDataAArray(Stage(amg, 0))[0], amg->b, amg->x) & ~HYPRE_ERROR_CONV;
  if (transpose) TransposeStages(amg);
  PetscCall(PetscFPTrapPop());
  (void)HYPRE_ClearAllErrors();
  PetscCall(StoreVector_Private(amg->x, flag ? NAN : amg->scale / scale, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#endif
