/* Lays the rows of a block out in slices, and finds the columns that lie in runs. */
#include "src/linalg/csr.h"
#include <petsc/private/hashmapi.h>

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
  PetscCount nValues = 0;
  PetscInt   row = 0, lastFound = 0, nRuns = FindRuns(a, 0, NULL);

  for (*n = 0; row < a->m && nValues < PETSC_INT_MAX; ++*n) {
    const FathomSlice slice = slices[*n] = (FathomSlice){row, (PetscInt)nValues, 0, nRuns, (PetscInt)nValues};
    PetscInt          longest            = 0;

    do {
      longest = PetscMax(longest, Length(a, row));
      row++;
      nRuns = row < a->m && (!slice.nRuns || row == slice.row + FATHOM_SLICE) ? SeekRuns(a, row, &lastFound) : 0;
    } while (row < PetscMin(slice.row + FATHOM_SLICE, a->m) && !nRuns);
    nValues += (PetscCount)longest * FATHOM_SLICE;
  }
  slices[*n] = (FathomSlice){row, (PetscInt)PetscMin(nValues, PETSC_INT_MAX), 0, 0, 0};
  return nValues;
}

/* Writes the columns of a step, of which padding has -1, and returns the next word. Padding repeats one, which is in the cache. */
static int32_t *Encode(const int32_t step[FATHOM_SLICE], int32_t *word)
{
  uint32_t least = UINT32_MAX, distances[FATHOM_SLICE], any = 0;

  for (int lane = 0; lane < FATHOM_SLICE; lane++) least = PetscMin(least, (uint32_t)step[lane]);
  for (int lane = 0; lane < FATHOM_SLICE; lane++) any |= distances[lane] = step[lane] < 0 ? 0 : step[lane] - least;
  *word++ = any > UINT16_MAX ? -1 : (int32_t)least;
  if (any > UINT16_MAX) {
    for (int lane = 0; lane < FATHOM_SLICE; lane++) *word++ = (int32_t)(least + distances[lane]);
  } else {
    for (int lane = 0; lane < FATHOM_SLICE; lane += 2) *word++ = (int32_t)(distances[lane] | distances[lane + 1] << 16);
  }
  return word;
}

/* Writes the columns of a slice, and notes where those of the next begin. `steps` is room for its longest row in each lane. */
static void Fill(const Pattern *a, FathomSlice *slice, int32_t steps[], int32_t columns[])
{
  const PetscInt size = slice[1].values - slice->values - slice->nRuns * FATHOM_SLICE;
  int32_t *const runs = &columns[slice->columns], *word = runs + slice->nRuns;

  for (PetscInt k = 0; k < size; k++) steps[k] = -1;
  if (slice->nRuns) FindRuns(a, slice->row, runs);
  for (PetscInt row = slice->row, lane = 0; row < slice[1].row; row++, lane++) {
    for (PetscInt k = a->starts[row], run = 0, n = 0; k < a->starts[row + 1]; k++) {
      if (run < slice->nRuns && a->columns[k] == runs[run] + lane) run++;
      else steps[n++ * FATHOM_SLICE + lane] = (int32_t)a->columns[k];
    }
  }
  for (PetscInt k = 0; k < size; k += FATHOM_SLICE) word = Encode(&steps[k], word);
  slice[1].columns = (PetscInt)(word - columns);
}

/* Of the room for the columns, only the pages that they fill are touched. */
static PetscErrorCode FillAll(const Pattern *a, PetscInt n, FathomSlice slices[], int32_t *columns[])
{
  PetscInt longest = 0, room = 0;
  int32_t *steps;

  PetscFunctionBegin;
  for (const FathomSlice *slice = slices; slice < slices + n; slice++) {
    const PetscInt length = (slice[1].values - slice->values) / FATHOM_SLICE;

    longest = PetscMax(longest, length);
    room += slice->nRuns + (length - slice->nRuns) * (1 + FATHOM_SLICE);
  }
  PetscCall(PetscMalloc1((size_t)longest * FATHOM_SLICE, &steps));
  PetscCall(KernelMalloc(room * sizeof(int32_t), columns));
  for (PetscInt s = 0; s < n; s++) Fill(a, &slices[s], steps, *columns);
  PetscCall(PetscFree(steps));
  PetscFunctionReturn(PETSC_SUCCESS);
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

  if (size + size / FATHOM_SLICE < PETSC_INT_MAX && 3 * size <= 4 * (PetscCount)block->entries + 6 * (PetscCount)a.m) {
    block->nSlices = n;
    PetscCall(FillAll(&a, n, slices, &block->columns));
    PetscCall(KernelMallocCopy((n + 1) * sizeof(FathomSlice), slices, &block->slices));
    PetscCall(KernelMalloc(size * valueSize, &block->values));
    PetscCall(KernelMemzero(block->values, size * valueSize));
    block->shares = PETSC_BOOL3_UNKNOWN;
  }
  PetscCall(PetscFree(slices));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static size_t CountValues(const FathomSlice *slice)
{
  return (size_t)(slice[1].values - slice->values);
}

static PetscInt Hash(const char values[], size_t bytes)
{
  uint64_t hash = bytes, word;

  for (size_t k = 0; k < bytes; k += sizeof(word)) {
    memcpy(&word, values + k, sizeof(word));
    hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + word;
  }
  return (PetscInt)(PetscHash_UInt64(hash) >> 1);
}

/* With constant coefficients, a refined mesh repeats a few stencils. Those stay in the cache, and take no memory to speak of. */
PetscErrorCode CSRBlockShare(FathomCSRBlock *block, size_t valueSize)
{
  FathomSlice *const slices = block->slices;
  const char *const  values = block->values;
  const size_t       most   = (size_t)slices[block->nSlices].values / 3;
  size_t             kept   = 0;
  PetscHMapI         firsts;
  char              *shared = NULL;

  PetscFunctionBegin;
  if (block->shares == PETSC_BOOL3_FALSE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscHMapICreate(&firsts));
  for (FathomSlice *slice = slices; slice < slices + block->nSlices && kept <= most; slice++) {
    const char    *own   = values + slice->values * valueSize;
    const size_t   bytes = CountValues(slice) * valueSize;
    const PetscInt key   = Hash(own, bytes);
    PetscInt       first;

    PetscCall(PetscHMapIGet(firsts, key, &first));
    if (first >= 0 && CountValues(&slices[first]) == CountValues(slice) &&
        !memcmp(own, values + slices[first].values * valueSize, bytes))
      slice->stored = slices[first].stored;
    else {
      PetscCall(PetscHMapISet(firsts, key, (PetscInt)(slice - slices)));
      slice->stored = (PetscInt)kept;
      kept += CountValues(slice);
    }
  }
  PetscCall(PetscHMapIDestroy(&firsts));
  block->shares = kept <= most ? PETSC_BOOL3_TRUE : PETSC_BOOL3_FALSE;
  if (kept <= most) PetscCall(KernelMalloc(kept * valueSize, &shared));
  for (FathomSlice *slice = slices; slice < slices + block->nSlices; slice++) {
    if (!shared) slice->stored = slice->values;
    else memcpy(shared + slice->stored * valueSize, values + slice->values * valueSize, CountValues(slice) * valueSize);
  }
  if (!shared) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KernelFree(&block->values));
  block->values = shared;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CSRBlockUnshare(FathomCSRBlock *block, size_t valueSize)
{
  const size_t bytes = block->slices[block->nSlices].values * valueSize;

  PetscFunctionBegin;
  if (block->shares != PETSC_BOOL3_TRUE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KernelFree(&block->values));
  PetscCall(KernelMalloc(bytes, &block->values));
  PetscCall(KernelMemzero(block->values, bytes));
  for (PetscInt s = 0; s < block->nSlices; s++) block->slices[s].stored = block->slices[s].values;
  block->shares = PETSC_BOOL3_UNKNOWN;
  PetscFunctionReturn(PETSC_SUCCESS);
}
