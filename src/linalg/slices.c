/* Lays the rows of a block out in slices, and finds the columns that lie in runs. */
#include "src/linalg/csr.h"

typedef struct {
  PetscInt        m;
  const PetscInt *starts, *columns;
} Pattern;

static PetscInt Length(const Pattern *a, PetscInt row)
{
  return a->starts[row + 1] - a->starts[row];
}

/* Whether the last row of a slice continues an entry of the first. It spares most searches that would find no runs. */
static PetscBool MayRun(const Pattern *a, PetscInt first, PetscInt entry)
{
  const PetscInt last = first + FATHOM_SLICE - 1, wanted = a->columns[a->starts[first] + entry] + FATHOM_SLICE - 1;
  PetscInt       k = a->starts[last];

  for (PetscInt n = Length(a, last); n > 1; n -= n / 2) k += a->columns[k + n / 2] <= wanted ? n / 2 : 0;
  return (PetscBool)(Length(a, last) && a->columns[k] == wanted);
}

/*
  Counts the entries of the first row whose columns go up by one with each further row of a slice; none if they are fewer
  than half. Unless `runs` is NULL, it lists their columns.
*/
static PetscInt FindRuns(const Pattern *a, PetscInt first, int32_t runs[])
{
  const PetscInt length = Length(a, first);
  PetscInt       next[FATHOM_SLICE], n = 0;

  if (first + FATHOM_SLICE > a->m || !length || !(MayRun(a, first, length / 3) || MayRun(a, first, 2 * length / 3)))
    return 0;
  for (int lane = 0; lane < FATHOM_SLICE; lane++) next[lane] = a->starts[first + lane];
  for (; next[0] < a->starts[first + 1]; next[0]++) {
    int lane = 1;

    for (; lane < FATHOM_SLICE; lane++) {
      const PetscInt wanted = a->columns[next[0]] + lane, end = a->starts[first + lane + 1];

      while (next[lane] < end && a->columns[next[lane]] < wanted) next[lane]++;
      if (next[lane] == end || a->columns[next[lane]] != wanted) break;
    }
    if (lane < FATHOM_SLICE) continue;
    if (runs) runs[n] = (int32_t)a->columns[next[0]];
    n++;
  }
  return 2 * n < length ? 0 : n;
}

/* Many matrices have no runs at all. So after a stretch without any, only some rows are tried, at all places in a slice. */
static PetscInt SeekRuns(const Pattern *a, PetscInt row, PetscInt *lastFound)
{
  const PetscInt n = row - *lastFound < 1024 || row % 17 == 0 ? FindRuns(a, row, NULL) : 0;

  if (n) *lastFound = row;
  return n;
}

/* A slice ends early where one with runs begins. Gives the number of values, with the padding. */
static PetscCount Cut(const Pattern *a, FathomSlice slices[], PetscInt *n)
{
  PetscCount nValues = 0, nColumns = 0;
  PetscInt   row = 0, lastFound = 0, nRuns = FindRuns(a, 0, NULL);

  for (*n = 0; row < a->m && nValues < PETSC_INT_MAX; ++*n) {
    const FathomSlice slice = slices[*n] = (FathomSlice){row, (PetscInt)nValues, (PetscInt)nColumns, nRuns};
    PetscInt          longest            = 0;

    do {
      longest = PetscMax(longest, Length(a, row));
      row++;
      nRuns = row < a->m && (!slice.nRuns || row == slice.row + FATHOM_SLICE) ? SeekRuns(a, row, &lastFound) : 0;
    } while (row < PetscMin(slice.row + FATHOM_SLICE, a->m) && !nRuns);
    nValues += (PetscCount)longest * FATHOM_SLICE;
    nColumns += slice.nRuns + (PetscCount)(longest - slice.nRuns) * FATHOM_SLICE;
  }
  slices[*n] =
    (FathomSlice){row, (PetscInt)PetscMin(nValues, PETSC_INT_MAX), (PetscInt)PetscMin(nColumns, PETSC_INT_MAX), 0};
  return nValues;
}

/* The padding repeats a column of the slice, which is in the cache. */
static void Fill(const Pattern *a, const FathomSlice *slice, int32_t columns[])
{
  int32_t *const runs = &columns[slice->columns], *const rest = runs + slice->nRuns;

  for (PetscInt k = slice->columns; k < slice[1].columns; k++) columns[k] = (int32_t)a->columns[a->starts[slice->row]];
  if (slice->nRuns) FindRuns(a, slice->row, runs);
  for (PetscInt row = slice->row, lane = 0; row < slice[1].row; row++, lane++) {
    for (PetscInt k = a->starts[row], run = 0, n = 0; k < a->starts[row + 1]; k++) {
      if (run < slice->nRuns && a->columns[k] == runs[run] + lane) run++;
      else rest[n++ * FATHOM_SLICE + lane] = (int32_t)a->columns[k];
    }
  }
}

PetscErrorCode CSRBlockSlice(FathomCSRBlock *block, const PetscInt starts[], const PetscInt columns[], size_t valueSize)
{
  const Pattern a = {block->m, starts, columns};
  FathomSlice  *slices;
  PetscInt      n;

  PetscFunctionBegin;
  /* At most every other slice is short. */
  PetscCall(PetscMalloc1(2 * (a.m / FATHOM_SLICE) + 2, &slices));
  const PetscCount size = Cut(&a, slices, &n);

  if (size < PETSC_INT_MAX && 3 * size <= 4 * (PetscCount)block->entries + 6 * (PetscCount)a.m) {
    block->nSlices = n;
    PetscCall(KernelMallocCopy((n + 1) * sizeof(FathomSlice), slices, &block->slices));
    PetscCall(KernelMalloc(slices[n].columns * sizeof(int32_t), &block->columns));
    for (PetscInt s = 0; s < n; s++) Fill(&a, &slices[s], block->columns);
    PetscCall(KernelMalloc(size * valueSize, &block->values));
    PetscCall(KernelMemzero(block->values, size * valueSize));
  }
  PetscCall(PetscFree(slices));
  PetscFunctionReturn(PETSC_SUCCESS);
}
