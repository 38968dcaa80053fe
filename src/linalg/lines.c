/* Gathers each line on the rank of its head, orders its rows for a narrow profile, and factors it. */
#include "src/linalg/lines.h"
#include "src/linalg/build.h"

/* Longer lines, and more factors for each row, are those of planes or volumes. */
enum { LONGEST = 20000, MOST_FACTORS = 24 };

/* The rows whose heads this rank owns; or NULL if a line on any rank is too long. */
static PetscErrorCode Collect(const FathomNeighbours *A, const PetscInt heads[], IS *rows)
{
  const PetscInt *lengths;
  PetscInt       *own, *all, n = 0, longest = 0;
  PetscSF         sf;

  PetscFunctionBegin;
  *rows = NULL;
  PetscCall(PetscSFCreate(A->layout->comm, &sf));
  PetscCall(PetscSFSetGraphLayout(sf, A->layout, A->m, NULL, PETSC_OWN_POINTER, heads));
  PetscCall(PetscSFComputeDegreeBegin(sf, &lengths));
  PetscCall(PetscSFComputeDegreeEnd(sf, &lengths));
  for (PetscInt i = 0; i < A->m; i++) n += lengths[i], longest = PetscMax(longest, lengths[i]);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &longest, 1, MPIU_INT, MPI_MAX, A->layout->comm));
  if (longest > 1 && longest <= LONGEST) {
    PetscCall(PetscMalloc2(A->m, &own, n, &all));
    for (PetscInt i = 0; i < A->m; i++) own[i] = A->layout->rstart + i;
    PetscCall(PetscSFGatherBegin(sf, MPIU_INT, own, all));
    PetscCall(PetscSFGatherEnd(sf, MPIU_INT, own, all));
    PetscCall(PetscSortInt(n, all));
    PetscCall(ISCreateGeneral(PETSC_COMM_SELF, n, all, PETSC_COPY_VALUES, rows));
    PetscCall(PetscFree2(own, all));
  }
  PetscCall(PetscSFDestroy(&sf));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix without the entries that join different lines. */
static PetscErrorCode Separate(const FathomNeighbours *A, const PetscInt heads[], Mat *blocks)
{
  PetscInt      *starts, *columns;
  PetscScalar   *values;
  PetscSegBuffer buffers[2];

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(A->m + 1, &starts));
  PetscCall(PetscSegBufferCreate(sizeof(PetscInt), 5 * (PetscCount)A->m + 1, &buffers[0]));
  PetscCall(PetscSegBufferCreate(sizeof(PetscScalar), 5 * (PetscCount)A->m + 1, &buffers[1]));
  for (PetscInt i = 0; i < A->m; i++) {
    const PetscInt length = NeighboursRead(A, i);

    starts[i + 1] = starts[i];
    for (PetscInt k = 0; k < length; k++) {
      const PetscInt j = A->columns[k];

      if (heads[j] != heads[i]) continue;
      PetscCall(PetscSegBufferGet(buffers[0], 1, &columns));
      PetscCall(PetscSegBufferGet(buffers[1], 1, &values));
      *columns = j < A->m ? A->layout->rstart + j : A->ghosts[j - A->m];
      *values  = A->values[k];
      starts[i + 1]++;
    }
  }
  PetscCall(PetscSegBufferExtractInPlace(buffers[0], &columns));
  PetscCall(PetscSegBufferExtractInPlace(buffers[1], &values));
  PetscCall(MatCreateFromRows_Internal(A->layout->comm, A->m, A->m, 1, starts, columns, values, blocks));
  for (int k = 0; k < 2; k++) PetscCall(PetscSegBufferDestroy(&buffers[k]));
  PetscCall(PetscFree(starts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Row i of the profile, by the rows before it. Says whether its pivot has the sign of the diagonal, and any digits left. */
static PetscBool Eliminate(const PetscInt starts[], PetscInt i, double factors[])
{
  const PetscInt first    = i + 1 - (starts[i + 1] - starts[i]);
  double        *row      = &factors[starts[i]];
  const double   diagonal = row[i - first];

  for (PetscInt j = first; j < i; j++) {
    const PetscInt length = PetscMin(j - first, starts[j + 1] - starts[j] - 1);

    for (PetscInt d = 1; d <= length; d++) row[j - first] -= row[j - first - d] * factors[starts[j + 1] - 1 - d];
  }
  for (PetscInt j = first; j < i; j++) {
    const double multiplier = row[j - first] * factors[starts[j + 1] - 1];

    row[i - first] -= multiplier * row[j - first];
    row[j - first] = multiplier;
  }
  if (!(row[i - first] / diagonal > 1e-14)) return PETSC_FALSE;
  row[i - first] = 1 / row[i - first];
  return PETSC_TRUE;
}

/* The length of each row of the profile, summed up; and the rows at which a line begins, since no later one reaches back. */
static PetscErrorCode FindProfile(Mat B, FathomLines *lines, PetscInt starts[], PetscBool *narrow)
{
  const PetscInt *columns;
  PetscInt       *firsts, length, reach = lines->nRows;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(lines->nRows + 1, &firsts));
  firsts[lines->nRows] = lines->nRows;
  for (PetscInt i = lines->nRows - 1; i >= 0; i--) {
    PetscCall(MatGetRow(B, i, &length, &columns, NULL));
    starts[i + 1] = i + 1 - (length ? PetscMin(columns[0], i) : i);
    PetscCall(MatRestoreRow(B, i, &length, &columns, NULL));
    reach = PetscMin(reach, i + 1 - starts[i + 1]);
    if (reach == i) firsts[lines->nRows - ++lines->nLines] = i;
  }
  const PetscInt64 most = PetscMin((PetscInt64)MOST_FACTORS * lines->nRows, PETSC_INT_MAX);

  starts[0] = 0;
  *narrow   = PETSC_TRUE;
  for (PetscInt i = 0; i < lines->nRows && *narrow; i++) {
    *narrow = (PetscBool)(starts[i + 1] <= most - starts[i]);
    if (*narrow) starts[i + 1] += starts[i];
  }
  PetscCall(
    KernelMallocCopy((lines->nLines + 1) * sizeof(PetscInt), &firsts[lines->nRows - lines->nLines], &lines->firsts));
  PetscCall(PetscFree(firsts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Factor(Mat B, PetscReal scale, FathomLines *lines, PetscBool *good)
{
  const PetscInt    *columns;
  const PetscScalar *values;
  PetscInt          *starts, length;
  double            *factors = NULL;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(lines->nRows + 1, &starts));
  PetscCall(FindProfile(B, lines, starts, good));
  if (*good) PetscCall(PetscCalloc1(starts[lines->nRows], &factors));
  for (PetscInt i = 0; i < lines->nRows && *good; i++) {
    PetscCall(MatGetRow(B, i, &length, &columns, &values));
    for (PetscInt k = 0; k < length && columns[k] <= i; k++)
      factors[starts[i + 1] - 1 - (i - columns[k])] = scale * values[k];
    PetscCall(MatRestoreRow(B, i, &length, &columns, &values));
    *good = Eliminate(starts, i, factors);
  }
  if (*good) PetscCall(KernelMallocCopy((lines->nRows + 1) * sizeof(PetscInt), starts, &lines->starts));
  if (*good) PetscCall(KernelMallocCopy(starts[lines->nRows] * sizeof(double), factors, &lines->factors));
  PetscCall(PetscFree(factors));
  PetscCall(PetscFree(starts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Place(PetscLayout layout, IS rows, IS order, FathomLines *lines)
{
  const PetscInt *global, *permutation;
  PetscInt       *places, *ghosts;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(lines->nRows, &places, lines->nRows, &ghosts));
  PetscCall(ISGetIndices(rows, &global));
  PetscCall(ISGetIndices(order, &permutation));
  for (PetscInt i = 0; i < lines->nRows; i++) {
    const PetscInt row = global[permutation[i]];

    places[i] = row - layout->rstart;
    if (row >= layout->rstart && row < layout->rend) continue;
    places[i]                = layout->n + lines->nGhosts;
    ghosts[lines->nGhosts++] = row;
  }
  PetscCall(ISRestoreIndices(rows, &global));
  PetscCall(ISRestoreIndices(order, &permutation));
  PetscCall(KernelMallocCopy(lines->nRows * sizeof(PetscInt), places, &lines->places));
  PetscCall(HaloCreate(layout, lines->nGhosts, ghosts, &lines->halo));
  PetscCall(PetscFree2(places, ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LinesCreate(const FathomNeighbours *A, const PetscInt heads[], PetscReal scale, FathomLines **lines)
{
  IS        rows, order, same;
  Mat       blocks, *gathered, ordered;
  PetscBool good = PETSC_FALSE;

  PetscFunctionBegin;
  *lines = NULL;
  PetscCall(Collect(A, heads, &rows));
  if (!rows) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Separate(A, heads, &blocks));
  PetscCall(MatCreateSubMatrices(blocks, 1, &rows, &rows, MAT_INITIAL_MATRIX, &gathered));
  PetscCall(MatDestroy(&blocks));
  PetscCall(MatGetOrdering(gathered[0], MATORDERINGRCM, &order, &same));
  PetscCall(MatPermute(gathered[0], order, same, &ordered));
  PetscCall(MatDestroySubMatrices(1, &gathered));
  PetscCall(PetscNew(lines));
  (*lines)->nOwned = A->m;
  PetscCall(ISGetLocalSize(rows, &(*lines)->nRows));
  PetscCall(Factor(ordered, scale, *lines, &good));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &good, 1, MPI_C_BOOL, MPI_LAND, A->layout->comm));
  PetscCall(good ? Place(A->layout, rows, order, *lines) : LinesDestroy(lines));
  PetscCall(MatDestroy(&ordered));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&order));
  PetscCall(ISDestroy(&same));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LinesDestroy(FathomLines **lines)
{
  PetscFunctionBegin;
  if (!*lines) PetscFunctionReturn(PETSC_SUCCESS);
  void *arrays[] = {&(*lines)->firsts,  &(*lines)->places,      &(*lines)->starts,
                    &(*lines)->factors, &(*lines)->ghosts.data, &(*lines)->work.data};

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(arrays); k++) PetscCall(KernelFree(arrays[k]));
  PetscCall(HaloDestroy(&(*lines)->halo));
  PetscCall(PetscFree(*lines));
  PetscFunctionReturn(PETSC_SUCCESS);
}
