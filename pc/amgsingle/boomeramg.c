/* Builds and applies a hierarchy of the single-precision hypre. */
#include "pc/amgsingle/hierarchy.h"
#include "pc/amgsingle/pool.h"
#include "src/linalg/array.h"

#ifdef FATHOM_HAVE_HYPRE_SINGLE

static PetscErrorCode CopyBlock_Private(Mat from, PetscReal scale, PetscReal diagonalFactor, hypre_CSRMatrix *to)
{
  return AMGBlockRound(from, scale, diagonalFactor, Block(to), &hypre_CSRMatrixNumNonzeros(to));
}

static PetscErrorCode CopyMatrix_Private(BoomerAMG amg, Mat A)
{
  const double    mostLocal = ldexp(1, 8 * sizeof(HYPRE_Int) - 1), mostGlobal = ldexp(1, 8 * sizeof(HYPRE_BigInt) - 1);
  const PetscInt *ghostColumns;
  Mat             owned, ghost;
  MatInfo         inOwned, inGhost = {0};
  PetscInt        N, start, end, nGhosts = 0;
  HYPRE_BigInt    range[2];
  PetscBool       fits;

  PetscFunctionBegin;
  PetscCall(MatGetBlocks_Internal(A, &owned, &ghost, &ghostColumns));
  PetscCall(MatGetSize(A, &N, NULL));
  PetscCall(MatGetOwnershipRange(A, &start, &end));
  PetscCall(MatGetInfo(owned, MAT_LOCAL, &inOwned));
  if (ghost) PetscCall(MatGetInfo(ghost, MAT_LOCAL, &inGhost));
  if (ghost) PetscCall(MatGetSize(ghost, NULL, &nGhosts));
  inOwned.nz_used += end - start; /* room for missing diagonals */
  fits = N < mostGlobal && inOwned.nz_used + inGhost.nz_used < mostLocal;
  PetscCall(CheckAllRanks(amg->outer, PETSC_ERR_SUP,
                          fits ? NULL : "The matrix is too large for the indices of the single-precision hypre"));
  range[0] = (HYPRE_BigInt)start;
  range[1] = (HYPRE_BigInt)end;
  amg->A   = hypre_ParCSRMatrixCreate(amg->comm, (HYPRE_BigInt)N, (HYPRE_BigInt)N, range, range, (HYPRE_Int)nGhosts,
                                      (HYPRE_Int)inOwned.nz_used, (HYPRE_Int)inGhost.nz_used);
  RunHypre(hypre_ParCSRMatrixInitialize(amg->A));
  PetscCall(CopyBlock_Private(owned, amg->scale, 1 + amg->parameters.value[AMG_DIAGONAL_SHIFT],
                              hypre_ParCSRMatrixDiag(amg->A)));
  if (ghost) PetscCall(CopyBlock_Private(ghost, amg->scale, 0, hypre_ParCSRMatrixOffd(amg->A)));
  for (PetscInt j = 0; j < nGhosts; j++) hypre_ParCSRMatrixColMapOffd(amg->A)[j] = (HYPRE_BigInt)ghostColumns[j];
  RunHypre(hypre_CSRMatrixSetRownnz(hypre_ParCSRMatrixOffd(amg->A)));
  CallHypre(hypre_ParCSRMatrixSetDNumNonzeros(amg->A));
  CallHypre(hypre_MatvecCommPkgCreate(amg->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateVector_Private(BoomerAMG amg, hypre_ParVector **v)
{
  PetscFunctionBegin;
  *v = hypre_ParVectorCreate(amg->comm, hypre_ParCSRMatrixGlobalNumRows(amg->A), hypre_ParCSRMatrixRowStarts(amg->A));
  RunHypre(hypre_ParVectorInitialize(*v));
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
    PetscInt               broken;

    /* A weight or an entry that is not finite reaches a diagonal of the next level. */
    PetscCall(AMGBlockCountBroken(Block(owned), &broken));
    sums[FAILURES] += (double)broken;
    sums[ROWS] += hypre_CSRMatrixNumRows(owned);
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

/* The hierarchy itself. The pool is larger while hypre takes and frees its temporaries. */
static PetscErrorCode SetUp_Private(BoomerAMG amg, PetscBool *failed)
{
  const PetscReal *value = amg->parameters.value, mebibyte = 0x1p20;

  PetscFunctionBegin;
  if (value[AMG_DEVICE]) PetscCall(AMGPoolSetLimit(value[AMG_POOL_SIZE] * mebibyte));
  PetscCall(KernelFence());
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  *failed = HYPRE_BoomerAMGSetup(amg->solver, amg->A, amg->b, amg->x) != 0;
  PetscCall(PetscFPTrapPop());
  (void)HYPRE_ClearAllErrors();
  PetscCall(AMGRuntimeFence());
  if (value[AMG_DEVICE]) PetscCall(AMGPoolSetLimit(PetscMin(value[AMG_POOL_SIZE], value[AMG_POOL_KEEP]) * mebibyte));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Relaxation in C/F order visits the marks 1 and -1. Some interpolations leave a -3 on the rows without strong connections,
  such as Dirichlet's, which would then never be solved.
*/
static void MarkIsolatedAsFine(BoomerAMG amg)
{
  for (int s = 0; s < STAGES && Stage(amg, s); s++) {
    for (HYPRE_Int l = 0; l < hypre_ParAMGDataNumLevels(Stage(amg, s)); l++) {
      hypre_IntArray *marks = hypre_ParAMGDataCFMarkerArray(Stage(amg, s))[l];

      if (!marks || hypre_GetActualMemLocation(hypre_IntArrayMemoryLocation(marks)) != hypre_MEMORY_HOST) continue;
      for (HYPRE_Int i = 0; i < hypre_IntArraySize(marks); i++)
        hypre_IntArrayData(marks)[i] = PetscMax(hypre_IntArrayData(marks)[i], -1);
    }
  }
}

/* A rank with no rows on a gathered level would take that for an ordinary one, and wait for the others to solve it. */
static PetscErrorCode ExcuseFromGathered_Private(BoomerAMG amg)
{
  hypre_ParAMGData *data     = Stage(amg, 0);
  PetscBool         gathered = hypre_ParAMGDataParticipate(data) != 0;

  PetscFunctionBegin;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &gathered, 1, MPI_C_BOOL, MPI_LOR, amg->outer));
  if (gathered && !hypre_ParAMGDataParticipate(data)) CallHypre(HYPRE_BoomerAMGSetCycleNumSweeps(amg->solver, 0, 3));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BoomerAMGCreate(Mat A, PetscReal scale, const AMGParameters *parameters, PetscInt nVectors,
                               const Vec vectors[], BoomerAMG *result, BoomerAMGInfo *info)
{
  BoomerAMG amg;
  PetscBool failed = PETSC_FALSE;

  PetscFunctionBegin;
  *info = (BoomerAMGInfo){0};
  PetscCall(PetscNew(&amg));
  *result         = amg;
  amg->parameters = *parameters;
  amg->scale      = scale;
  PetscCall(PetscCommDuplicate(PetscObjectComm((PetscObject)A), &amg->outer, NULL));
  PetscCall(PetscCommGetComm(amg->outer, &amg->comm));
  PetscCall(AMGRuntimeSelect(amg));
  PetscCall(CopyMatrix_Private(amg, A));
  PetscCall(CreateVector_Private(amg, &amg->b));
  PetscCall(CreateVector_Private(amg, &amg->x));
  CallHypre(HYPRE_BoomerAMGCreate(&amg->solver));
  PetscCall(SetParameters_Private(amg->solver, parameters->value));
  PetscCall(PetscCalloc1(nVectors, &amg->vectors));
  for (; amg->nVectors < nVectors; amg->nVectors++) {
    hypre_ParVector **v = &amg->vectors[amg->nVectors];
    PetscReal         size;

    PetscCall(CreateVector_Private(amg, v));
    PetscCall(VecNorm(vectors[amg->nVectors], NORM_INFINITY, &size));
    PetscCall(ArrayLoadVec(FATHOM_PRECISION_SINGLE, UnitScale(size), vectors[amg->nVectors], Entries(*v)));
  }
  if (nVectors) CallHypre(HYPRE_BoomerAMGSetInterpVectors(amg->solver, (HYPRE_Int)nVectors, amg->vectors));
  PetscCall(SetUp_Private(amg, &failed));
  PetscCall(GetInfo_Private(amg, failed, info));
  if (info->finite) MarkIsolatedAsFine(amg);
  if (info->finite && parameters->value[AMG_SEQ_THRESHOLD]) PetscCall(ExcuseFromGathered_Private(amg));
  /* A second cycle on any level would take its residual from the shifted matrix, and overshoot. */
  if (info->finite && parameters->value[AMG_CYCLE_TYPE] == 1 && parameters->value[AMG_MAX_ITER] == 1)
    PetscCall(AMGRestoreLostRows(amg, A, info));
  /* A lone level is relaxed by this type, though hypre has prepared it for that of the coarsest. */
  if (info->levels == 1) hypre_ParAMGDataUserRelaxType(Stage(amg, 0)) = hypre_ParAMGDataGridRelaxType(Stage(amg, 0))[3];
  PetscCall(KernelFence());
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BoomerAMGDestroy(BoomerAMG *pointer)
{
  BoomerAMG amg = *pointer;

  PetscFunctionBegin;
  if (!amg) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AMGRuntimeSelect(amg));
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

PetscErrorCode BoomerAMGApply(BoomerAMG amg, PetscBool transpose, Vec b, Vec x)
{
  PetscReal size, scale;
  HYPRE_Int flag;

  PetscFunctionBegin;
  PetscCall(AMGRuntimeSelect(amg));
  PetscCall(VecNorm(b, NORM_INFINITY, &size));
  scale = UnitScale(size);
  PetscCall(ArrayLoadVec(FATHOM_PRECISION_SINGLE, scale, b, Entries(amg->b)));
  PetscCall(KernelFence());
  CallHypre(hypre_ParVectorSetZeros(amg->x));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  if (transpose) AMGTransposeCycle(amg);
  /* Running out of cycles before `tol` is no failure of a preconditioner. */
  flag =
    HYPRE_BoomerAMGSolve(amg->solver, hypre_ParAMGDataAArray(Stage(amg, 0))[0], amg->b, amg->x) & ~HYPRE_ERROR_CONV;
  if (transpose) AMGTransposeCycle(amg);
  PetscCall(PetscFPTrapPop());
  (void)HYPRE_ClearAllErrors();
  PetscCall(AMGRuntimeFence());
  PetscCall(ArrayStoreVec(FATHOM_PRECISION_SINGLE, flag ? NAN : amg->scale / scale, Entries(amg->x), x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#endif
