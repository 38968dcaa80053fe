/* The levels of the cycle: their interpolations, which last as long as the pattern, and their Galerkin operators. */
#include "pc/cycle/cycle.h"
#include "src/fem/transfer.h"
#include "src/linalg/aij.h"
#include "src/fem/numbering.h"
#include <petscdm.h>

const char *CycleInterpolationKey(PetscBool overDegrees)
{
  return overDegrees ? "pmg_interpolation" : "gmg_interpolation";
}

static PetscErrorCode FindCopies(FathomLevel *level)
{
  const PetscScalar *values;
  Vec                largest;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(level->P, NULL, &largest));
  PetscCall(MatGetRowMaxAbs(level->P, largest, NULL));
  PetscCall(PetscBTCreate(level->n, &level->copies));
  PetscCall(VecGetArrayRead(largest, &values));
  for (PetscInt i = 0; i < level->n; i++) {
    if (PetscAbsReal(values[i] - 1) <= 1e-8) PetscCall(PetscBTSet(level->copies, i));
  }
  PetscCall(VecRestoreArrayRead(largest, &values));
  PetscCall(VecDestroy(&largest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelMarkCopies(const FathomLevel *level, PetscBool copies, Vec marks)
{
  PetscScalar *values;

  PetscFunctionBegin;
  PetscCall(VecGetArrayWrite(marks, &values));
  for (PetscInt i = 0; i < level->n; i++) values[i] = !PetscBTLookup(level->copies, i) == !copies;
  PetscCall(VecRestoreArrayWrite(marks, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Once the last level has its interpolation, with so many entries in a row. The new one has `size` unknowns, n on this rank. */
static void Append(FathomCycle *cycle, DM dm, PetscInt n, PetscInt size, PetscReal perRow, PetscBool *more)
{
  FathomLevel *fine = &cycle->levels[cycle->nLevels++ - 1];

  fine->refines = PETSC_TRUE;
  /* The choice of steps assumes an ideal interpolation. That of simplices, from two nodes, is the furthest from it. */
  fine->leastSteps = PetscMax(fine->leastSteps, perRow < 1.9 ? 3 : 2);
  fine[1].dm       = dm;
  fine[1].n        = n;
  *more            = (PetscBool)(size > cycle->coarseLimit && cycle->nLevels < cycle->maxLevels);
}

PetscErrorCode CycleAddLevel(FathomCycle *cycle, Mat *P, DM *dm, PetscBool *more)
{
  FathomLevel *fine = &cycle->levels[cycle->nLevels - 1];
  PetscInt     rows, n, size = 0;
  MatInfo      info;

  PetscFunctionBegin;
  *more = PETSC_FALSE;
  if (*P) PetscCall(MatGetSize(*P, &rows, &size));
  if (size) {
    PetscCall(MatGetAIJ_Internal(*P, &fine->P));
    PetscCall(MatGetLocalSize(*P, NULL, &n));
    PetscCall(FindCopies(fine));
    PetscCall(MatGetInfo(fine->P, MAT_GLOBAL_SUM, &info));
    Append(cycle, dm ? *dm : NULL, n, size, info.nz_used / rows, more);
  } else if (dm) PetscCall(DMDestroy(dm));
  PetscCall(MatDestroy(P));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleAddDegree(FathomCycle *cycle, DM *dm, PetscBool *more)
{
  FathomLevel *fine = &cycle->levels[cycle->nLevels - 1];
  FathomSpace  spaces[2];
  PetscInt64   entries;

  PetscFunctionBegin;
  *more = PETSC_FALSE;
  for (int k = 0; k < 2; k++) PetscCall(SpaceGetMixed(k ? *dm : fine->dm, &spaces[k]));
  if (!spaces[1]->layout->N) {
    PetscCall(DMDestroy(dm));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(EmbeddingCreate(*dm, fine->dm, &fine->copies, &fine->embedding));
  PetscCallMPI(MPIU_Allreduce(&fine->embedding->entries, &entries, 1, MPIU_INT64, MPI_SUM, spaces[0]->comm));
  Append(cycle, *dm, spaces[1]->nOwned, spaces[1]->layout->N, (PetscReal)entries / spaces[0]->layout->N, more);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Stored zeros would fill the Galerkin product. MatFilter() assembles after each row, which takes quadratic time. */
static PetscErrorCode DropZeros(Mat *P)
{
  Mat blocks[2], compressed;

  PetscFunctionBegin;
  PetscCall(MatGetBlocks_Internal(*P, &blocks[0], &blocks[1], &(const PetscInt *){NULL}));
  for (int b = 0; b < 2 && blocks[b]; b++) {
    PetscScalar *values;
    MatInfo      info;

    PetscCall(MatGetInfo(blocks[b], MAT_LOCAL, &info));
    PetscCall(MatSeqAIJGetArray(blocks[b], &values));
    for (size_t k = 0; k < (size_t)info.nz_used; k++) values[k] = PetscAbsScalar(values[k]) <= 1e-14 ? 0 : values[k];
    PetscCall(MatSeqAIJRestoreArray(blocks[b], &values));
  }
  PetscCall(MatEliminateZeros(*P, PETSC_FALSE));
  PetscCall(MatDuplicate(*P, MAT_COPY_VALUES, &compressed));
  PetscCall(MatDestroy(P));
  *P = compressed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces P by its rows in *kept, unless that is NULL, and its columns that are not zero, which it lists in *kept. */
static PetscErrorCode DropEmptyColumns(Mat *P, IS *kept)
{
  const MPI_Comm     comm = PetscObjectComm((PetscObject)*P);
  Mat                transpose, part;
  Vec                norms;
  IS                 rows = *kept;
  const PetscScalar *values;
  PetscInt           start, end, n = 0, *columns;
  PetscBool          all;

  PetscFunctionBegin;
  if (rows) PetscCall(MatCreateSubMatrix(*P, rows, NULL, MAT_INITIAL_MATRIX, &part));
  else PetscCall(MatDuplicate(*P, MAT_COPY_VALUES, &part));
  PetscCall(ISDestroy(kept));
  PetscCall(MatDestroy(P));
  PetscCall(DropZeros(&part));
  PetscCall(MatTranspose(part, MAT_INITIAL_MATRIX, &transpose));
  PetscCall(MatCreateVecs(transpose, NULL, &norms));
  PetscCall(MatGetRowSumAbs(transpose, norms));
  PetscCall(MatDestroy(&transpose));
  PetscCall(VecGetOwnershipRange(norms, &start, &end));
  PetscCall(PetscMalloc1(end - start, &columns));
  PetscCall(VecGetArrayRead(norms, &values));
  for (PetscInt i = start; i < end; i++) {
    if (values[i - start] != 0) columns[n++] = i;
  }
  PetscCall(VecRestoreArrayRead(norms, &values));
  PetscCall(VecDestroy(&norms));
  all = (PetscBool)(n == end - start);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &all, 1, MPI_C_BOOL, MPI_LAND, comm));
  if (all) *P = part;
  else {
    PetscCall(ISCreateGeneral(comm, n, columns, PETSC_COPY_VALUES, kept));
    PetscCall(MatGetOwnershipRange(part, &start, &end));
    PetscCall(ISCreateStride(comm, end - start, start, 1, &rows));
    PetscCall(MatCreateSubMatrix(part, rows, *kept, MAT_INITIAL_MATRIX, P));
    PetscCall(ISDestroy(&rows));
    PetscCall(MatDestroy(&part));
  }
  PetscCall(PetscFree(columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode QueryInterpolation(PetscObject holder, const char key[], Mat *P)
{
  PetscObject object;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery(holder, key, &object));
  PetscCheck(!object || object->classid == MAT_CLASSID, holder->comm, PETSC_ERR_ARG_WRONG, "\"%s\" is a %s, not a Mat",
             key, object->class_name);
  *P = (Mat)object;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Borrows the user's interpolations. Of those that are composed, each holds the next. */
static PetscErrorCode GetSupplied(PC pc, PetscInt *n, Mat supplied[])
{
  const FathomCycle *cycle = pc->data;
  const char        *key   = CycleInterpolationKey(cycle->type->overDegrees);
  Mat                P;

  PetscFunctionBegin;
  for (*n = 0; *n < cycle->nSupplied; ++*n) supplied[*n] = cycle->supplied[*n];
  if (*n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(QueryInterpolation((PetscObject)pc, key, &P));
  if (!P) PetscCall(QueryInterpolation((PetscObject)pc->pmat, key, &P));
  while (P && *n < FATHOM_MAX_LEVELS - 1) {
    supplied[(*n)++] = P;
    PetscCall(QueryInterpolation((PetscObject)P, key, &P));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddSuppliedLevels(FathomCycle *cycle, PetscInt n, const Mat supplied[])
{
  IS        kept     = NULL;
  PetscInt  expected = cycle->levels[0].n;
  PetscBool more;

  PetscFunctionBegin;
  for (PetscInt l = 0; l < n && cycle->nLevels == l + 1 && cycle->nLevels < cycle->maxLevels; l++) {
    char     fault[FATHOM_MESSAGE_LENGTH] = "";
    PetscInt m;
    Mat      P;

    PetscCall(MatGetLocalSize(supplied[l], &m, NULL));
    if (m != expected)
      PetscCall(PetscSNPrintf(fault, sizeof(fault),
                              "Interpolation %" PetscInt_FMT " has %" PetscInt_FMT
                              " rows on a rank where its finer level has %" PetscInt_FMT,
                              l, m, expected));
    PetscCall(CheckAllRanks(PetscObjectComm((PetscObject)supplied[l]), PETSC_ERR_ARG_SIZ, fault));
    PetscCall(MatGetLocalSize(supplied[l], NULL, &expected));
    PetscCall(MatGetAIJ_Internal(supplied[l], &P));
    PetscCall(DropEmptyColumns(&P, &kept));
    PetscCall(CycleAddLevel(cycle, &P, NULL, &more));
  }
  PetscCall(ISDestroy(&kept));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether a DM describes the unknowns of the operator. An outer PC may hand down the DM of a larger problem. */
static PetscErrorCode Fits(DM dm, Mat A, PetscBool *fits)
{
  PetscInt  n, m;
  PetscBool shell, plex;
  DM        below;

  PetscFunctionBegin;
  *fits = PETSC_FALSE;
  if (!dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMSHELL, &shell));
  PetscCall(DMGetCoarseDM(dm, &below));
  /* KSPGetDM() makes an empty shell where there is no DM. */
  if (shell && !below) PetscFunctionReturn(PETSC_SUCCESS);
  /* A bare mesh would be given a section. */
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &plex));
  PetscCall(DMGetNumFields(dm, &n));
  if (plex && !n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMCountOwned_Internal(dm, &n));
  PetscCall(MatGetLocalSize(A, &m, NULL));
  *fits = (PetscBool)(m == n);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, fits, 1, MPI_C_BOOL, MPI_LAND, PetscObjectComm((PetscObject)A)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleCreateLevels(PC pc)
{
  FathomCycle *cycle = pc->data;
  Mat          supplied[FATHOM_MAX_LEVELS];
  DM           dm;
  PetscInt     nSupplied;
  PetscBool    fits, square, shell, unassembled;

  PetscFunctionBegin;
  PetscCall(MatHasCongruentLayouts(pc->pmat, &square));
  PetscCheck(square, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_SIZ,
             "%s needs a square matrix, with rows and columns distributed alike", cycle->type->name);
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc->pmat, &shell, MATSHELL, MATMFFD, ""));
  PetscCheck(
    !shell, PetscObjectComm((PetscObject)pc), PETSC_ERR_SUP,
    "%s needs the entries of its matrix, or one of type element; pass such a matrix as the second to KSPSetOperators()",
    cycle->type->name);
  PetscCall(PetscLogEventBegin(fathomCycleEvents.levels, pc, 0, 0, 0));
  cycle->nLevels     = 1;
  cycle->whyOneLevel = NULL;
  PetscCall(MatGetLocalSize(pc->pmat, &cycle->levels[0].n, NULL));
  /* An unassembled operator has its own space, which may know more than that of an outer PC. */
  PetscCall(PetscObjectHasFunction((PetscObject)pc->pmat, FATHOM_MAT_LOWER_DEGREE, &unassembled));
  PetscCall(Fits(dm = unassembled ? NULL : pc->dm, pc->pmat, &fits));
  if (!fits) {
    PetscCall(MatGetDM(pc->pmat, &dm));
    PetscCall(Fits(dm, pc->pmat, &fits));
  }
  if (fits) PetscCall(PetscObjectReference((PetscObject)(cycle->levels[0].dm = dm)));
  PetscCall(GetSupplied(pc, &nSupplied, supplied));
  if (cycle->maxLevels == 1) cycle->whyOneLevel = "one level was asked for";
  else if (nSupplied) PetscCall(AddSuppliedLevels(cycle, nSupplied, supplied));
  else if (fits) PetscCall(cycle->type->coarsen(cycle, dm, &cycle->whyOneLevel));
  else cycle->whyOneLevel = "there is neither a DM that fits the matrix nor an interpolation";
  if (cycle->nLevels > 1) cycle->whyOneLevel = NULL;
  else if (!cycle->whyOneLevel) cycle->whyOneLevel = "the next level would have no unknowns";
  PetscCall(PetscLogEventEnd(fathomCycleEvents.levels, pc, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelGetInterpolation(FathomLevel *level, Mat *P)
{
  PetscFunctionBegin;
  if (!level->P) PetscCall(PlexCreateInterpolation(level[1].dm, level->dm, NULL, &level->P));
  *P = level->P;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleReleaseInterpolations(FathomCycle *cycle)
{
  PetscFunctionBegin;
  for (FathomLevel *level = cycle->levels; level < cycle->levels + cycle->nLevels; level++) {
    if (level->lowers && level->opP) PetscCall(MatDestroy(&level->P));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelGetWork(FathomLevel *level, PetscInt n, Vec *work[])
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < n; k++)
    if (!level->work[k]) PetscCall(VecDuplicate(level->diagonal, &level->work[k]));
  *work = level->work;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows are on the device if the vectors are there, unless the level is to be on the host. */
PetscErrorCode LevelAssemble(FathomLevel *level)
{
  VecType   vectors;
  MatType   type;
  PetscBool aij, kokkos, own;

  PetscFunctionBegin;
  PetscCall(MatIsAIJ_Internal(level->A, &aij));
  PetscCall(MatIsKokkos_Internal(level->A, &kokkos));
  if (aij && !(kokkos && level->onHost)) {
    PetscCall(PetscObjectReference((PetscObject)level->A));
    PetscCall(MatDestroy(&level->aij));
    level->aij = level->A;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscObjectHasFunction((PetscObject)level->A, FATHOM_MAT_LOWER_DEGREE, &own));
  PetscCall(MatGetVecType(level->A, &vectors));
  PetscCall(PetscStrendswith(vectors, "kokkos", &kokkos));
  type = kokkos && !level->onHost ? MATAIJKOKKOS : MATAIJ;
  if (aij) PetscCall(MatCopyToHost_Internal(level->A, &level->aij));
  else if (own || !level->aij) {
    PetscCall(MatConvert(level->A, type, level->aij ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &level->aij));
  } else {
    Mat copy;

    /* Not every conversion can fill an old matrix. */
    PetscCall(MatConvert(level->A, MATAIJ, MAT_INITIAL_MATRIX, &copy));
    PetscCall(MatCopy(copy, level->aij, SUBSET_NONZERO_PATTERN));
    PetscCall(MatDestroy(&copy));
  }
  if (level->onHost) PetscCall(MatSetVecType(level->aij, VECSTANDARD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A device takes two products rather than MatPtAP(): they are faster, and the cycle may want the first. */
static PetscErrorCode Galerkin(FathomLevel *level, Mat *coarse)
{
  const MatReuse reuse = *coarse ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX;
  PetscInt       bs;
  PetscBool      host;
  Mat            P = NULL;

  PetscFunctionBegin;
  PetscCall(LevelGetInterpolation(level, &P));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)level->aij, &host, MATSEQAIJ, MATMPIAIJ, ""));
  if (host) {
    PetscCall(GalerkinMultiply(level->aij, P, coarse));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatGetBlockSizes(level->P, NULL, &bs));
  if (!level->R) {
    PetscBool wanted, is;

    PetscCall(MatIsKokkos_Internal(level->aij, &wanted));
    PetscCall(MatIsKokkos_Internal(level->P, &is));
    if (is != wanted) PetscCall(MatConvert(level->P, wanted ? MATAIJKOKKOS : MATAIJ, MAT_INPLACE_MATRIX, &level->P));
    PetscCall(MatTranspose(level->P, MAT_INITIAL_MATRIX, &level->R));
  }
  PetscCall(MatMatMult(level->aij, level->P, reuse, PETSC_DETERMINE, &level->AP));
  PetscCall(MatMatMult(level->R, level->AP, reuse, PETSC_DETERMINE, coarse));
  /* The products of Kokkos matrices do not pass it on. */
  if (reuse == MAT_INITIAL_MATRIX) PetscCall(MatSetBlockSizes(*coarse, bs, bs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether a level is within the limit of its cycle, or of one above. */
static PetscErrorCode BelongsOnHost(const FathomCycle *cycle, Mat A, PetscBool *belongs)
{
  PetscInt    size, limit = 0;
  PetscMPIInt nRanks;

  PetscFunctionBegin;
  for (; cycle; cycle = cycle->above) limit = PetscMax(limit, cycle->hostLimit);
  PetscCall(MatGetSize(A, &size, NULL));
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)A), &nRanks));
  *belongs = (PetscBool)(limit && (size - 1) / nRanks < limit);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The DM of a lower degree is the cycle's own, and will have no second matrix. */
static PetscErrorCode ForgetColumns(const FathomLevel *level)
{
  FathomSpace space;

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(level->dm, &space));
  PetscCall(PatternForgetColumns(space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleComputeOperators(FathomCycle *cycle)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(fathomCycleEvents.galerkin, 0, 0, 0, 0));
  for (PetscInt l = 0; l < cycle->nLevels; l++) {
    FathomLevel            *level = &cycle->levels[l], *next = l + 1 < cycle->nLevels ? level + 1 : NULL;
    FathomMatLowerDegreeFn *lower = NULL;

    if (next && next->dm && cycle->type->overDegrees)
      PetscCall(PetscObjectQueryFunction((PetscObject)level->A, FATHOM_MAT_LOWER_DEGREE, &lower));
    /* The data of an operator without rows stay where its kernels run. */
    if (l && level[-1].onHost) level->onHost = PETSC_TRUE;
    else if (!lower) PetscCall(BelongsOnHost(cycle, level->A, &level->onHost));
    level->lowers = (PetscBool)(lower != NULL);
    if (lower) PetscCall(MatDestroy(&level->aij)); /* it may have been the only level */
    if (lower) PetscCall(lower(level->A, next->dm, next->A ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &next->A));
    else PetscCall(LevelAssemble(level));
    if (l && level[-1].lowers && !lower) PetscCall(ForgetColumns(level));
    if (next && !lower) PetscCall(Galerkin(level, &next->A));
  }
  PetscCall(PetscLogEventEnd(fathomCycleEvents.galerkin, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
