/* Reads the rows of an observation file. */
#include <fathom/points.h>
#include "src/io/columns.h"
#include "src/io/guard.h"

#define MAX_OBSERVATIONS 20000000

/* The arguments for "%.*s" */
#define SHOW(field) (int)PetscMin((field).length, 40), (field).start

typedef struct {
  PetscInt        dim;
  FathomColumns   columns;
  FathomRow       row;
  FathomFileFault fault;

  /* The first number with a decimal mark, and whether any has shown that the mark does not group thousands */
  char        mark;
  FathomField markField;
  PetscInt    markLine;
  PetscBool   markIsDecimal;
} Reader;

static PetscBool ReadNumber(Reader *reader, PetscInt line, FathomColumnKind kind, PetscReal *value)
{
  const FathomField field = reader->row.fields[reader->columns.place[kind]];
  const char       *name  = FathomColumnNames[kind];
  FathomNumber      number;

  if (!field.length) return FathomFileFail(&reader->fault, line, "the field for %s is empty", name);
  if (!FathomTextToNumber(field, &number))
    return FathomFileFail(&reader->fault, line,
                          "%s is \"%.*s\", which is not a finite number without units or thousands separators", name,
                          SHOW(field));
  *value = number.value;
  if (kind == FATHOM_COLUMN_SIGMA && *value <= 0)
    return FathomFileFail(&reader->fault, line, "sigma is %.*s, but must be positive", SHOW(field));
  if (kind == FATHOM_COLUMN_COMPONENT && (*value < 0 || *value > INT_MAX || *value != PetscFloorReal(*value)))
    return FathomFileFail(&reader->fault, line, "component is %.*s, but must be a whole number, counted from 0",
                          SHOW(field));
  if (!number.mark) return PETSC_TRUE;
  if (!reader->mark) {
    reader->mark      = number.mark;
    reader->markField = field;
    reader->markLine  = line;
  }
  if (number.mark != reader->mark)
    return FathomFileFail(&reader->fault, line,
                          "%s is %.*s, but line %" PetscInt_FMT
                          " has %.*s; use one decimal mark and no thousands separators",
                          name, SHOW(field), reader->markLine, SHOW(reader->markField));
  if (!number.grouped) reader->markIsDecimal = PETSC_TRUE;
  return PETSC_TRUE;
}

/* Appends the row at the cursor, and moves past it. */
static PetscBool ReadRow(Reader *reader, FathomCursor *cursor, FathomObservations *observations)
{
  const FathomColumns *columns                      = &reader->columns;
  const FathomCursor   start                        = *cursor;
  const PetscInt       i                            = observations->n;
  FathomRow           *row                          = &reader->row;
  PetscReal            numbers[FATHOM_COLUMN_KINDS] = {0};

  *cursor = FathomTableSplit(start, columns->delimiter, columns->n, row);
  /* An editor has turned some tabs into spaces. */
  if (columns->delimiter == '\t' && row->n == 1) *cursor = FathomTableSplit(start, ' ', columns->n, row);
  if (row->fault) return FathomFileFail(&reader->fault, start.line, "%s", row->fault);
  if (row->n < columns->n || row->nFilled > columns->n)
    return FathomFileFail(&reader->fault, start.line, "the row has %d fields, but the %s has %d",
                          (int)(row->n < columns->n ? row->n : row->nFilled),
                          columns->header.at ? "header" : "first full row", (int)columns->n);
  for (int kind = 0; kind < FATHOM_COLUMN_KINDS; kind++) {
    if (columns->place[kind] >= 0 && !ReadNumber(reader, start.line, (FathomColumnKind)kind, &numbers[kind]))
      return PETSC_FALSE;
  }
  for (PetscInt d = 0; d < reader->dim; d++) observations->x[(size_t)i * reader->dim + d] = numbers[d];
  observations->values[i] = numbers[FATHOM_COLUMN_VALUE];
  if (observations->components) observations->components[i] = (PetscInt)numbers[FATHOM_COLUMN_COMPONENT];
  if (observations->sigmas) observations->sigmas[i] = numbers[FATHOM_COLUMN_SIGMA];
  observations->n++;
  return PETSC_TRUE;
}

/* Files that were joined end to end repeat the header. */
static PetscBool IsSkipped(const Reader *reader, FathomCursor cursor)
{
  const char *header = reader->columns.header.at;

  if (FathomTableIsBlank(cursor) || FathomTableGetComment(cursor)) return PETSC_TRUE;
  return (PetscBool)(header && *header == *cursor.at && !strncmp(cursor.at, header, strcspn(header, "\n") + 1));
}

static PetscErrorCode ReadRows(Reader *reader, FathomObservations *observations)
{
  const FathomColumns *columns = &reader->columns;
  FathomCursor         cursor;
  PetscInt             capacity = 0;

  PetscFunctionBegin;
  for (cursor = columns->data; *cursor.at; cursor = FathomTableNextLine(cursor)) {
    capacity += !IsSkipped(reader, cursor);
    if (capacity <= MAX_OBSERVATIONS) continue;
    FathomFileFail(&reader->fault, cursor.line, "the file has more than the limit of %d rows", MAX_OBSERVATIONS);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscMalloc1((size_t)capacity * reader->dim, &observations->x));
  PetscCall(PetscMalloc1(capacity, &observations->values));
  if (columns->place[FATHOM_COLUMN_COMPONENT] >= 0) PetscCall(PetscMalloc1(capacity, &observations->components));
  if (columns->place[FATHOM_COLUMN_SIGMA] >= 0) PetscCall(PetscMalloc1(capacity, &observations->sigmas));
  for (cursor = columns->data; *cursor.at;) {
    if (IsSkipped(reader, cursor)) cursor = FathomTableNextLine(cursor);
    else if (!ReadRow(reader, &cursor, observations)) PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (!observations->n) FathomFileFail(&reader->fault, 0, "the file has no observations");
  /* Semicolons go with decimal commas, and the other delimiters with decimal points. */
  else if (reader->mark && !reader->markIsDecimal && (reader->mark == ',') != (columns->delimiter == ';'))
    FathomFileFail(
      &reader->fault, reader->markLine,
      "%.*s may have a decimal mark or a thousands separator; write it with a fourth decimal, or without the separator",
      SHOW(reader->markField));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the message empty if all is well. */
static PetscErrorCode ReadFile(const char path[], PetscInt dim, FathomObservations *observations, char message[])
{
  Reader     *reader;
  const char *cause;
  char       *text, where[32] = "";

  PetscFunctionBegin;
  PetscCall(PetscNew(&reader));
  reader->dim = dim;
  PetscCall(FathomFileNoteInput(path));
  PetscCall(FathomTextLoad(path, &text, &cause));
  if (!text) FathomFileFail(&reader->fault, 0, "%s", cause);
  else if (FathomColumnsFind(text, dim, &reader->row, &reader->columns, &reader->fault))
    PetscCall(ReadRows(reader, observations));
  if (reader->fault.cause[0]) {
    if (reader->fault.line) PetscCall(PetscSNPrintf(where, sizeof(where), ", line %" PetscInt_FMT, reader->fault.line));
    (void)snprintf(message, FATHOM_MESSAGE_LENGTH, "Cannot read observations from %.400s%s: %s", path, where,
                   reader->fault.cause);
    PetscCall(FathomObservationsReset(observations));
  }
  PetscCall(PetscFree(text));
  PetscCall(PetscFree(reader));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomObservationsLoad - Reads observations at points from a text file

  Collective

  Input Parameters:
+ comm - the ranks; the first reads the file
. path - the file
- dim  - the number of coordinates, 1 to 3

  Output Parameter:
. observations - the rows, all on the first rank; free them with `FathomObservationsReset()`

  Level: beginner

  Notes:
  A header names the columns `x`, `y`, `z`, `value` and optionally `component` and `sigma`, in any case and order; other
  columns are ignored. Without a header, a row holds the coordinates and the value. Commas, semicolons, tabs or spaces
  separate the fields. Decimal commas, quotes, comments, blank rows and a title are understood.

  A file that is damaged or ambiguous, or has more than 1 GiB or 20 million rows, is an error on all ranks that names the
  line and the cause.

.seealso: `FathomObservations`, `FathomPointsCreateInterpolation()`, `FathomPointsCreateVec()`
@*/
PetscErrorCode FathomObservationsLoad(MPI_Comm comm, const char path[], PetscInt dim, FathomObservations *observations)
{
  char        message[FATHOM_MESSAGE_LENGTH] = "";
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscAssertPointer(path, 2);
  PetscAssertPointer(observations, 4);
  PetscCheck(dim >= 1 && dim <= 3, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "Observations have 1 to 3 coordinates, not %" PetscInt_FMT, dim);
  *observations = (FathomObservations){0};
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  if (!rank) PetscCall(ReadFile(path, dim, observations, message));
  PetscCall(FathomCheckAllRanks(comm, PETSC_ERR_FILE_READ, message));
  observations->hasSigmas = (PetscBool)(observations->sigmas != NULL);
  PetscCallMPI(MPI_Bcast(&observations->hasSigmas, 1, MPI_C_BOOL, 0, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomObservationsReset - Frees the arrays of a `FathomObservations`, and leaves it empty

  Not Collective

  Input Parameter:
. observations - the observations

  Level: beginner

.seealso: `FathomObservationsLoad()`
@*/
PetscErrorCode FathomObservationsReset(FathomObservations *observations)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(observations->x));
  PetscCall(PetscFree(observations->values));
  PetscCall(PetscFree(observations->components));
  PetscCall(PetscFree(observations->sigmas));
  *observations = (FathomObservations){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
