/* Builds a FathomPattern, row by row, from the items around each dof. */
#include "mat/element/pattern.h"
#include "src/fem/interfaces.h"
#include <petscmat.h>

enum { KEY_LENGTH = 64 };

typedef struct {
  FathomSpace rows, columns;
  PetscInt    nItems, *places[2];  /* of the cells that give each item its rows and its columns */
  int        *tables[2];           /* the dofs of all fields there, laid out as those of one */
  PetscInt    nRows;               /* owned and ghost */
  PetscInt    rowSize, columnSize; /* of a cell's matrix */
  PetscInt   *first, *incidences;  /* CSR: for each row, item * rowSize + its row in that item's matrix */
  int        *shifts; /* by which each item's columns exceed those of the item before, if all are owned; or 0 */
  PetscInt   *seen;   /* for each column dof, the visit that last met it */
  PetscInt    visit;
  PetscInt   *receivedStart, *received; /* CSR: for each owned row, the global columns that other ranks add to */
  PetscInt   *row;                      /* the global columns of the current row */
  PetscInt    current, length;          /* that row, or -1; and how many columns it has */
  PetscInt    model;                    /* the row that those were taken from, or -1 */
  PetscBool   sorted;
  PetscInt    longest;       /* of the rows so far */
  PetscInt64  widest, bound; /* the entries of the longest row and of all, if repeated columns counted too */
} Builder;

/* The rows, or the columns, of an item, which lie FATHOM_BATCH apart. */
static const int *ItemDofs(const Builder *b, int side, PetscInt item)
{
  const PetscInt place = b->places[side] ? b->places[side][item] : item;

  return &b->tables[side][(size_t)(place / FATHOM_BATCH) * (side ? b->columnSize : b->rowSize) * FATHOM_BATCH +
                          place % FATHOM_BATCH];
}

static PetscErrorCode JoinFields(FathomSpace space, int *table[])
{
  const PetscInt nBatches = SpaceCountBatches(space);

  PetscFunctionBegin;
  *table = space->dofs;
  if (space->nFields == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1((size_t)nBatches * space->nAllEntries * FATHOM_BATCH, table));
  for (PetscInt k = 0; k < nBatches * space->nFields; k++) {
    const FathomSpace field = space->fields[k % space->nFields];
    const size_t      batch = (size_t)(k / space->nFields);

    PetscCall(PetscArraycpy(&(*table)[(batch * space->nAllEntries + field->firstEntry) * FATHOM_BATCH],
                            SpaceDofsAt(field, (PetscInt)batch * FATHOM_BATCH),
                            (size_t)field->element.nNodes * field->element.nComponents * FATHOM_BATCH));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListItems(DM dm, Builder *b)
{
  const FathomSpace space = b->rows;
  const PetscInt    nOwn  = space->nCells + space->nNeighbours;
  FathomInterface  *interfaces;
  PetscInt          n;

  PetscFunctionBegin;
  PetscCall(PlexListInterfaces(dm, &n, &interfaces));
  b->nItems = nOwn + 2 * n;
  PetscCall(PetscMalloc2(b->nItems, &b->places[0], b->nItems, &b->places[1]));
  for (int side = 0; side < 2; side++) {
    for (PetscInt i = 0; i < nOwn; i++) b->places[side][i] = i < space->nCells ? i : SpacePlace(space, i);
    for (PetscInt i = 0; i < 2 * n; i++)
      b->places[side][nOwn + i] = SpacePlace(space, interfaces[i / 2].cells[(i + side) % 2]);
  }
  PetscCall(PetscFree(interfaces));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. Refuses what a PetscInt cannot count, before the memory for it is taken. */
static PetscErrorCode CheckCount(const Builder *b, PetscInt64 count)
{
  char fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  if (count > PETSC_INT_MAX)
    PetscCall(PetscSNPrintf(fault, sizeof(fault),
                            "A rank would assemble %" PetscInt64_FMT " entries, and can count %" PetscInt_FMT
                            ": use more ranks, 64-bit indices or the Mat type element",
                            count, PETSC_INT_MAX));
  PetscCall(CheckAllRanks(b->rows->comm, PETSC_ERR_SUP, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindIncidences(Builder *b)
{
  PetscFunctionBegin;
  PetscCall(CheckCount(b, (PetscInt64)b->nItems * PetscMax(b->rowSize, b->columnSize)));
  PetscCall(PetscCalloc1(b->nRows + 2, &b->first));
  PetscCall(PetscMalloc1(b->nItems * b->rowSize, &b->incidences));
  for (PetscInt pass = 0; pass < 2; pass++) {
    for (PetscInt item = 0; item < b->nItems; item++) {
      const int *dofs = ItemDofs(b, 0, item);

      for (PetscInt i = 0; i < b->rowSize; i++) {
        const int row = dofs[i * FATHOM_BATCH];

        if (row >= b->nRows) continue;
        if (pass) b->incidences[b->first[row + 1]++] = item * b->rowSize + i;
        else b->first[row + 2]++;
      }
    }
    for (PetscInt row = 0; !pass && row < b->nRows; row++) b->first[row + 2] += b->first[row + 1];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt CountReceived(const Builder *b, PetscInt row)
{
  return row < b->rows->nOwned ? b->receivedStart[row + 1] - b->receivedStart[row] : 0;
}

/* On a refined mesh the lanes of a batch meet like dofs at once, so that most cells are shifts of the one before. */
static PetscErrorCode FindShifts(Builder *b)
{
  PetscFunctionBegin;
  PetscCall(PetscCalloc1(b->nItems, &b->shifts));
  for (PetscInt item = 1; item < b->nItems; item++) {
    const int *dofs = ItemDofs(b, 1, item), *before = ItemDofs(b, 1, item - 1), shift = dofs[0] - before[0];
    PetscBool  even = (PetscBool)(shift > 0);

    for (PetscInt j = 0; even && j < b->columnSize * FATHOM_BATCH; j += FATHOM_BATCH)
      even = (PetscBool)(dofs[j] - before[j] == shift && dofs[j] < b->columns->nOwned);
    if (even) b->shifts[item] = shift;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Whether a row has the columns of the current one, plus a shift. It has with the same items, as have most rows of a high
  degree or a vector, and with the items that follow those.
*/
static PetscBool LikeCurrent(const Builder *b, PetscInt row, int *shift)
{
  const PetscInt other = b->current, n = b->first[row + 1] - b->first[row];

  *shift = 0;
  if (other < 0 || b->first[other + 1] - b->first[other] != n || CountReceived(b, row) || CountReceived(b, other) ||
      (row < b->rows->nOwned) != (other < b->rows->nOwned))
    return PETSC_FALSE;
  for (PetscInt k = 0; k < n; k++) {
    const PetscInt item = b->incidences[b->first[row] + k] / b->rowSize;
    const PetscInt gap  = item - b->incidences[b->first[other] + k] / b->rowSize;

    if (!k && gap) *shift = b->shifts[item];
    if (gap != (*shift > 0) || (gap && b->shifts[item] != *shift)) return PETSC_FALSE;
  }
  return PETSC_TRUE;
}

/* A short row of distinct columns is sorted fastest by counting, for each, those below it: that takes no branch. */
static PetscErrorCode SortDistinct(PetscInt n, PetscInt columns[])
{
  enum { SHORT = 128, STEP = 8 };
  PetscInt given[SHORT], ranks[SHORT];

  PetscFunctionBeginHot;
  if (n > SHORT) PetscFunctionReturn(PetscSortInt(n, columns));
  for (PetscInt first = 0; first < n; first += STEP) {
    PetscInt some[STEP], below[STEP] = {0};

    for (int k = 0; k < STEP; k++) some[k] = columns[PetscMin(first + k, n - 1)];
    for (PetscInt j = 0; j < n; j++) {
      for (int k = 0; k < STEP; k++) below[k] += columns[j] < some[k];
    }
    memcpy(&given[first], some, sizeof(some));
    memcpy(&ranks[first], below, sizeof(below));
  }
  for (PetscInt k = 0; k < n; k++) columns[ranks[k]] = given[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills b->row with the distinct columns of a row, in order if asked. */
static PetscErrorCode CollectRow(Builder *b, PetscInt row, PetscBool sorted, PetscInt *length)
{
  const PetscInt  nColumns = b->columns->nOwned + b->columns->nGhosts, size = b->columnSize;
  PetscInt *const seen = b->seen, *const found = b->row;
  PetscInt n = 0;
  int      shift;

  PetscFunctionBeginHot;
  b->model   = b->sorted >= sorted && LikeCurrent(b, row, &shift) ? b->current : -1;
  b->current = row;
  if (b->model >= 0) {
    for (n = 0, *length = b->length; n < *length && shift; n++) found[n] += shift;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  const PetscInt visit = ++b->visit;

  /* Whether a column is new is too irregular for a branch. */
  for (PetscInt k = b->first[row]; k < b->first[row + 1]; k++) {
    const int *dofs = ItemDofs(b, 1, b->incidences[k] / b->rowSize);

    for (PetscInt j = 0; j < size; j++) {
      const int column = dofs[j * FATHOM_BATCH];

      if (column >= nColumns) continue;
      found[n] = column;
      n += seen[column] != visit;
      seen[column] = visit;
    }
  }
  if (b->columns->layout->size > 1) {
    for (PetscInt k = 0; k < n; k++) found[k] = SpaceGlobalIndex(b->columns, found[k]);
  }
  if (CountReceived(b, row)) {
    for (PetscInt k = b->receivedStart[row]; k < b->receivedStart[row + 1]; k++) found[n++] = b->received[k];
    PetscCall(PetscSortRemoveDupsInt(&n, found));
    sorted = PETSC_TRUE;
  } else if (sorted) PetscCall(SortDistinct(n, found));
  *length = b->length = n;
  b->sorted           = sorted;
  b->longest          = PetscMax(b->longest, n);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes room in b->row for the longest row, before its repeated columns are removed. */
static PetscErrorCode ReserveRow(Builder *b)
{
  PetscFunctionBegin;
  b->widest = b->bound = 0;
  for (PetscInt row = 0; row < b->nRows; row++) {
    const PetscInt64 n = (PetscInt64)(b->first[row + 1] - b->first[row]) * b->columnSize + CountReceived(b, row);

    b->widest = PetscMax(b->widest, n);
    b->bound += n;
  }
  b->current = -1;
  PetscCall(PetscFree(b->row));
  PetscCall(PetscMalloc1(b->widest, &b->row));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sends the columns of the ghost rows to their owners, over the star forest that their values will take. */
static PetscErrorCode ExchangeGhostRows(Builder *b, FathomPattern pattern)
{
  const PetscInt     nOwned = b->rows->nOwned, nGhosts = b->rows->nGhosts;
  PetscSF            rowSF;
  const PetscSFNode *owners;
  PetscSFNode       *slots;
  PetscInt          *lengths, *offsets, *next, *sent;
  PetscInt64         nSent = 0, nReceived = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(nGhosts, &lengths, nGhosts, &offsets, nOwned, &next));
  for (PetscInt g = 0; g < nGhosts; g++) {
    PetscCall(CollectRow(b, nOwned + g, PETSC_FALSE, &lengths[g]));
    nSent += lengths[g];
  }
  PetscCall(CheckCount(b, nSent));
  pattern->nSent = (PetscInt)nSent;
  PetscCall(PetscSFCreate(b->rows->comm, &rowSF));
  PetscCall(PetscSFSetGraphLayout(rowSF, b->rows->layout, nGhosts, NULL, PETSC_OWN_POINTER, b->rows->ghosts));
  PetscCall(PetscSFReduceBegin(rowSF, MPIU_INT, lengths, &b->receivedStart[1], MPI_SUM));
  PetscCall(PetscSFReduceEnd(rowSF, MPIU_INT, lengths, &b->receivedStart[1], MPI_SUM));
  for (PetscInt row = 0; row < nOwned; row++) nReceived += b->receivedStart[row + 1];
  PetscCall(CheckCount(b, nReceived));
  for (PetscInt row = 0; row < nOwned; row++) {
    next[row] = b->receivedStart[row];
    pattern->nReceivers += b->receivedStart[row + 1] > 0;
    b->receivedStart[row + 1] += next[row];
  }
  pattern->nReceived = b->receivedStart[nOwned];
  PetscCall(PetscSFFetchAndOpBegin(rowSF, MPIU_INT, next, lengths, offsets, MPI_SUM));
  PetscCall(PetscSFFetchAndOpEnd(rowSF, MPIU_INT, next, lengths, offsets, MPI_SUM));

  PetscCall(PetscSFGetGraph(rowSF, NULL, NULL, NULL, &owners));
  PetscCall(PetscMalloc1(pattern->nSent, &slots));
  PetscCall(PetscMalloc1(pattern->nSent, &sent));
  PetscCall(PetscMalloc1(pattern->nReceived, &b->received));
  for (PetscInt g = 0, k = 0; g < nGhosts; g++) {
    PetscCall(CollectRow(b, nOwned + g, PETSC_TRUE, &lengths[g]));
    for (PetscInt j = 0; j < lengths[g]; j++, k++) {
      slots[k] = (PetscSFNode){owners[g].rank, offsets[g] + j};
      sent[k]  = b->row[j];
    }
  }
  PetscCall(PetscSFCreate(b->rows->comm, &pattern->sf));
  PetscCall(PetscSFSetFromOptions(pattern->sf));
  PetscCall(PetscSFSetGraph(pattern->sf, pattern->nReceived, pattern->nSent, NULL, PETSC_OWN_POINTER, slots,
                            PETSC_OWN_POINTER));
  PetscCall(PetscSFReduceBegin(pattern->sf, MPIU_INT, sent, b->received, MPI_REPLACE));
  PetscCall(PetscSFReduceEnd(pattern->sf, MPIU_INT, sent, b->received, MPI_REPLACE));
  PetscCall(PetscFree(sent));
  PetscCall(PetscSFDestroy(&rowSF));
  PetscCall(PetscFree3(lengths, offsets, next));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes room for the columns. Short rows are not counted: the bound serves, and what they leave of it is never touched. */
static PetscErrorCode ReserveColumns(Builder *b, FathomPattern pattern)
{
  const PetscBool counted                      = (PetscBool)(b->widest > UINT8_MAX || b->bound > PETSC_INT_MAX);
  PetscInt64      total                        = counted ? 0 : b->bound - pattern->nSent;
  char            fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(b->rows->nOwned + 1, &pattern->start));
  for (PetscInt row = 0, n = 0; row < b->rows->nOwned && counted; row++) {
    PetscCall(CollectRow(b, row, PETSC_FALSE, &n));
    total += n;
  }
  if (b->longest >= UINT16_MAX)
    PetscCall(PetscSNPrintf(fault, sizeof(fault),
                            "A row has %" PetscInt_FMT " entries, and at most %d can be assembled", b->longest,
                            UINT16_MAX - 1));
  PetscCall(CheckAllRanks(b->rows->comm, PETSC_ERR_SUP, fault));
  PetscCall(CheckCount(b, total + pattern->nSent));
  pattern->narrow = b->longest <= UINT8_MAX;
  PetscCall(PetscMalloc1(total, &pattern->columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A sorted row of n columns, of which those from low to high - 1 are stored first. */
typedef struct {
  const PetscInt *columns;
  PetscInt        n, low, high;
} Row;

static FathomPlace PlaceOf(const Row *row, PetscInt k)
{
  return (FathomPlace)(k < row->low ? k + row->high - row->low : k < row->high ? k - row->low : k);
}

static PetscErrorCode FindPlace(const Row *row, PetscInt column, FathomPlace *place)
{
  PetscInt k;

  PetscFunctionBegin;
  PetscCall(PetscFindInt(column, row->n, row->columns, &k));
  *place = PlaceOf(row, k);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills in the places of one row in the matrices of all its cells. `owned` is scratch, for each owned column. */
static PetscErrorCode PlaceEntries(const Builder *b, PetscInt number, const Row *row, FathomPlace owned[],
                                   PetscBool narrow, void *places)
{
  const FathomSpace columns = b->columns;
  const PetscInt    start = columns->layout->rstart, nOwned = columns->nOwned, size = b->columnSize;

  PetscFunctionBeginHot;
  for (PetscInt k = 0; k < row->n; k++) {
    if (row->columns[k] >= start && row->columns[k] < start + nOwned) owned[row->columns[k] - start] = PlaceOf(row, k);
  }
  for (PetscInt k = b->first[number]; k < b->first[number + 1]; k++) {
    const int   *dofs  = ItemDofs(b, 1, b->incidences[k] / b->rowSize);
    const size_t first = (size_t)b->incidences[k] * size;

    for (PetscInt j = 0; j < size; j++) {
      const int   column = dofs[j * FATHOM_BATCH];
      FathomPlace place  = UINT16_MAX;

      if (column < nOwned) place = owned[column];
      else if (column < nOwned + columns->nGhosts) PetscCall(FindPlace(row, SpaceGlobalIndex(columns, column), &place));
      if (narrow) ((uint8_t *)places)[first + j] = (uint8_t)place;
      else ((FathomPlace *)places)[first + j] = place;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A row has the places of its model. */
static void CopyPlaces(const Builder *b, PetscInt number, size_t width, char places[])
{
  const PetscInt *from = &b->incidences[b->first[b->model]], *to = &b->incidences[b->first[number]];

  for (PetscInt k = 0; k < b->first[number + 1] - b->first[number]; k++)
    memcpy(&places[to[k] * width], &places[from[k] * width], width);
}

static PetscErrorCode FillRows(Builder *b, FathomPattern pattern)
{
  const PetscInt nOwned = b->rows->nOwned, nReceived = pattern->nReceived, nReceivers = pattern->nReceivers;
  const size_t   width = b->columnSize * (pattern->narrow ? 1 : sizeof(FathomPlace));
  const size_t   bytes = width * b->nItems * b->rowSize;
  PetscInt      *diagonalStart, *offDiagonalStart, *receivers, *receivedStart;
  FathomPlace   *owned, *receivedPlaces;
  char          *places;

  PetscFunctionBegin;
  PetscCall(PetscCalloc6(b->nRows + 1, &diagonalStart, nOwned + 1, &offDiagonalStart, b->columns->nOwned, &owned,
                         nReceivers, &receivers, nReceivers + 1, &receivedStart, nReceived, &receivedPlaces));
  PetscCall(KernelBeginFill(bytes, &pattern->places, &places));
  PetscCall(PetscMemzero(places, bytes));
  b->current = -1;
  for (PetscInt number = 0, receiver = 0; number < b->nRows; number++) {
    Row row = {.columns = b->row};

    PetscCall(CollectRow(b, number, PETSC_TRUE, &row.n));
    row.high = row.n;
    if (number < nOwned) {
      while (row.low < row.n && b->row[row.low] < b->columns->layout->rstart) row.low++;
      while (row.high > row.low && b->row[row.high - 1] >= b->columns->layout->rend) row.high--;
      offDiagonalStart[number + 1] = offDiagonalStart[number] + row.n - (row.high - row.low);
      pattern->start[number + 1]   = pattern->start[number] + row.n;
      if (row.n) PetscCall(PetscArraycpy(&pattern->columns[pattern->start[number]], b->row, row.n));
      for (PetscInt k = b->receivedStart[number]; k < b->receivedStart[number + 1]; k++)
        PetscCall(FindPlace(&row, b->received[k], &receivedPlaces[k]));
    }
    if (CountReceived(b, number)) {
      receivers[receiver++]   = number;
      receivedStart[receiver] = b->receivedStart[number + 1];
    }
    diagonalStart[number + 1] = diagonalStart[number] + row.high - row.low;
    if (b->model >= 0) CopyPlaces(b, number, width, places);
    else PetscCall(PlaceEntries(b, number, &row, owned, pattern->narrow, places));
  }
  PetscCall(PetscRealloc(pattern->start[nOwned] * sizeof(PetscInt), &pattern->columns));
  pattern->nDiagonal    = diagonalStart[nOwned];
  pattern->nOffDiagonal = offDiagonalStart[nOwned];
  PetscCall(KernelMallocCopy((b->nRows + 1) * sizeof(PetscInt), diagonalStart, &pattern->diagonalStart));
  PetscCall(KernelMallocCopy((nOwned + 1) * sizeof(PetscInt), offDiagonalStart, &pattern->offDiagonalStart));
  PetscCall(KernelEndFill(bytes, pattern->places, &places));
  PetscCall(KernelMallocCopy(nReceivers * sizeof(PetscInt), receivers, &pattern->receivers));
  PetscCall(KernelMallocCopy((nReceivers + 1) * sizeof(PetscInt), receivedStart, &pattern->receivedStart));
  PetscCall(KernelMallocCopy(nReceived * sizeof(FathomPlace), receivedPlaces, &pattern->receivedPlaces));
  PetscCall(PetscFree6(diagonalStart, offDiagonalStart, owned, receivers, receivedStart, receivedPlaces));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomPatternFree_Private(FathomCtxAddress address)
{
  FathomPattern pattern = *(FathomPattern *)address;

  PetscFunctionBegin;
  PetscCall(PetscFree(pattern->start));
  PetscCall(PetscFree(pattern->columns));
  PetscCall(PetscSFDestroy(&pattern->sf));
  PetscCall(KernelFree(&pattern->diagonalStart));
  PetscCall(KernelFree(&pattern->offDiagonalStart));
  PetscCall(KernelFree(&pattern->places));
  PetscCall(KernelFree(&pattern->receivers));
  PetscCall(KernelFree(&pattern->receivedStart));
  PetscCall(KernelFree(&pattern->receivedPlaces));
  PetscCall(PetscFree(pattern));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Build(Builder *b, FathomPattern pattern)
{
  PetscFunctionBegin;
  PetscCall(FindIncidences(b));
  PetscCall(FindShifts(b));
  PetscCall(ReserveRow(b));
  PetscCall(ExchangeGhostRows(b, pattern));
  PetscCall(ReserveRow(b));
  PetscCall(ReserveColumns(b, pattern));
  PetscCall(FillRows(b, pattern));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetKey(FathomSpace columns, PetscBool across, char key[KEY_LENGTH])
{
  return PetscSNPrintf(key, KEY_LENGTH, "FathomPattern%" PetscInt64_FMT "%s", columns->section, across ? "Across" : "");
}

PetscErrorCode PatternForget(FathomSpace space)
{
  char key[KEY_LENGTH];

  PetscFunctionBegin;
  PetscCall(GetKey(space, PETSC_FALSE, key));
  PetscCall(PetscObjectCompose((PetscObject)space->handle, key, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PatternForgetColumns(FathomSpace space)
{
  FathomPattern pattern;
  char          key[KEY_LENGTH];

  PetscFunctionBegin;
  PetscCall(GetKey(space, PETSC_FALSE, key));
  PetscCall(PetscObjectContainerQuery((PetscObject)space->handle, key, (void **)&pattern));
  if (!pattern) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFree(pattern->start));
  PetscCall(PetscFree(pattern->columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PatternGet(DM dm, FathomSpace rows, FathomSpace columns, PetscBool across, PetscBool withColumns,
                          FathomPattern *pattern)
{
  Builder        b = {.rows = rows, .columns = columns, .nItems = rows->nCells, .nRows = rows->nOwned + rows->nGhosts};
  PetscLogEvent  event;
  PetscErrorCode built;
  char           key[KEY_LENGTH];

  PetscFunctionBegin;
  PetscCall(GetKey(columns, across, key));
  PetscCall(PetscObjectContainerQuery((PetscObject)rows->handle, key, (void **)pattern));
  if (*pattern && ((*pattern)->start || !withColumns)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventRegister("MatElemPattern", MAT_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, 0, 0, 0, 0));
  if (across) PetscCall(ListItems(dm, &b));
  PetscCall(PetscNew(pattern));
  b.rowSize    = rows->nAllEntries;
  b.columnSize = columns->nAllEntries;
  PetscCall(JoinFields(rows, &b.tables[0]));
  PetscCall(JoinFields(columns, &b.tables[1]));
  PetscCall(PetscCalloc2(columns->nOwned + columns->nGhosts, &b.seen, rows->nOwned + 1, &b.receivedStart));
  /* A refusal leaves nothing behind, since a program may go on with a MATELEMENT. */
  built = Build(&b, *pattern);
  PetscCall(PetscFree2(b.seen, b.receivedStart));
  PetscCall(PetscFree2(b.places[0], b.places[1]));
  if (rows->nFields > 1) PetscCall(PetscFree(b.tables[0]));
  if (columns->nFields > 1) PetscCall(PetscFree(b.tables[1]));
  PetscCall(PetscFree(b.first));
  PetscCall(PetscFree(b.incidences));
  PetscCall(PetscFree(b.shifts));
  PetscCall(PetscFree(b.received));
  PetscCall(PetscFree(b.row));
  PetscCall(PetscLogEventEnd(event, 0, 0, 0, 0));
  if (built) PetscCall(FathomPatternFree_Private((FathomCtxAddress)pattern));
  PetscCall(built);
  PetscCall(PetscObjectContainerCompose((PetscObject)rows->handle, key, *pattern, FathomPatternFree_Private));
  PetscFunctionReturn(PETSC_SUCCESS);
}
