/* Reads the rows of an observation file, and says what it took. */
#include <fathom/mesh.h>
#include <fathom/points.h>
#include "src/io/guard.h"
#include "src/io/table.h"
#include "src/fem/dm.h"
#include <strings.h>

static const char *const contents[] = {"observations", "sources", "places", "values"};

#define MAX_LINES 20001000
#define LISTED    10 /* of the skipped rows */

/* SUM-1 is a well. */
#define IS_TOTAL(name, whole) (NameGetKinds(name, whole) & BIT(TOTAL) && !IS_DIGIT((name).start[(name).length - 1]))
#define APPEND(text, ...)     (void)PetscSNPrintf((text) + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__)

/* Only what was measured may lack values. */
static int HasGaps(const FathomTable *table)
{
  return table->use.kind == FATHOM_TABLE_DATA || table->use.kind == FATHOM_TABLE_SERIES;
}

/* A line without a number is a note, unless it is another header or a row with other delimiters. */
static int IsNote(const FathomTable *table, const char line[])
{
  const size_t length = strcspn(line, "\n");
  int          nKnown = 0, nFigures = 0;

  for (int i = 0; i < table->row.n; i++) nKnown += NameIsKnown(table, table->row.cells[i], PETSC_TRUE);
  for (size_t i = 0; i < length; i++) nFigures += IS_DIGIT(line[i]) && strchr(DELIMITERS "\n", line[i + 1]);
  return (nKnown < 2 && nFigures <= table->dim) || (table->header.at && !strncmp(line, table->header.at, length + 1));
}

/* Between quotes, CSV doubles those of a name. */
static void CopyName(FathomField text, FathomName name)
{
  size_t n = 0;

  for (size_t i = 0; i < text.length && n + 1 < sizeof(FathomName); i++) {
    name[n++] = text.start[i];
    i += i + 1 < text.length && text.start[i] == '"' && text.start[i + 1] == '"';
  }
  name[n] = '\0';
}

/* A source may have any name. Leaving it out would change the physics, and leaving a place out the order of the results. */
static int MayBeTotal(const FathomTable *table, FathomField text)
{
  FathomName name;

  if (!HasGaps(table)) return table->row.nNumbers <= table->dim;
  CopyName(text, name);
  return !table->use.sources || NamesFind(table->use.sources, name + (name[0] == '\'')) < 0;
}

/* Splits the line at the cursor and moves past it. Returns NULL for a row, else why it is skipped: "" if it has no data. */
static const char *NextRow(FathomTable *table, FathomCursor *cursor)
{
  FathomRow          *row   = &table->row;
  const FathomColumn *c     = table->columns;
  const FathomCursor  line  = *cursor;
  const char         *start = line.at + strspn(line.at, " \t"), *comment = TableGetComment(line);
  const int           inRows = table->firstRow && line.line > table->firstRow;

  *cursor        = TableSplit(table, line, table->delimiter, table->n);
  const int fits = row->n <= table->n || row->nFilled <= table->nFilled, full = fits && row->nNumbers >= table->dim;

  if (*start == '#' && !HasGaps(table) && TextMatches(start, "^#(N/A|[A-Z/0]+[!?])"))
    TableFail(table, line.line, "the row begins with a spreadsheet's error");
  /* In a first column of names, "#1" is one. "#A" may as well be a row that is commented out. */
  if (*start == '#' && !strchr(" \t#", start[1]) && full && (c->hasText || !c->hasNumber)) {
    if (comment && !table->hashIsSet && table->chosen)
      TableFail(table, line.line, "give -%shash_names 1 if # begins a name, or 0 for a comment", table->prefix);
    if (table->hashIsSet && !table->hashNames) return "a comment";
  } else if (*start == '#' || comment) return full ? "a comment" : "";
  if (row->fault) TableFail(table, line.line, "%s", row->fault);
  if (!row->nFilled) return "";
  /* Past the first cell that is filled, a word may as well be part of a remark. */
  for (PetscBool whole = PETSC_FALSE; inRows && c < table->columns + PetscMin(row->n, table->n); c++) {
    if (!c->cell->isNumber && IS_TOTAL(c->cell->text, whole) && !IS_TOTAL(c->first, whole) &&
        MayBeTotal(table, c->cell->text))
      return "a total";
    if (c->cell->text.length) whole = PETSC_TRUE;
  }
  /* A row of a series may have a date alone. */
  const int empty = !row->nNumbers && (table->nAxes || !IS_DIGIT(*row->cells->text.start));

  if (empty && (!inRows || IsNote(table, line.at))) return "no numbers";
  if (empty) TableFail(table, line.line, "this is another header, or a row with other delimiters");
  if (!fits) TableFail(table, line.line, "the row has %d fields, but the table has %d", row->n, table->nFilled);
  for (int i = row->n; i < table->n; i++) row->cells[i] = (FathomCell){.text.start = ""};
  if (!inRows) table->firstRow = line.line;
  return NULL;
}

static int IsMissing(const FathomCell *cell)
{
  return !cell->isNumber && (strspn(cell->text.start, "-.?*") >= cell->text.length || *cell->text.start == '#' ||
                             NameGetKinds(cell->text, PETSC_TRUE) & BIT(MISSING));
}

/* Notes the units under the header, and what the cells are like. */
static void Survey(FathomTable *table)
{
  for (FathomCursor cursor = table->data; *cursor.at && !table->fault[0];) {
    const int   isFirst = cursor.at == table->data.at;
    const char *skip    = NextRow(table, &cursor);

    for (int i = 0; i < PetscMin(table->n, table->row.n); i++) {
      const FathomCell *cell = &table->row.cells[i];
      FathomColumn     *c    = &table->columns[i];

      if (isFirst && !table->row.nNumbers && skip && *skip) c->unit = cell->text;
      if (skip || !cell->text.length) continue;
      c->hasText |= !cell->isNumber && *cell->text.start != '#';
      if (!c->first.length) c->first = cell->text;
      c->varies |= c->first.length != cell->text.length || memcmp(c->first.start, cell->text.start, c->first.length);
      c->hasNumber |= cell->isNumber || IS_DIGIT(*cell->text.start);
      if (cell->isNumber && i >= table->nNeeded) table->nNeeded = i + 1;
      c->hasFraction |= cell->isNumber && cell->value != PetscFloorReal(cell->value);
    }
  }
}

static PetscReal ReadNumber(FathomTable *table, int line, int role)
{
  const FathomCell *cell  = table->place[role]->cell;
  const char       *name  = RoleName(table, role);
  PetscReal         value = cell->value;

  if (!cell->isNumber)
    TableFail(table, line, "%s is \"%.*s\", not a finite number without units or thousands separators", name,
              SHOW(cell->text));
  if (role == FATHOM_SIGMA && table->percent) value *= fabs(table->place[FATHOM_VALUE]->cell->value) / 100;
  if (role == FATHOM_SIGMA && value <= 0) TableFail(table, line, "sigma is %g, but must be positive", value);
  if (role == FATHOM_COMPONENT && (value < 0 || value > INT_MAX || value != PetscFloorReal(value)))
    TableFail(table, line, "component is %g, but must be a whole number, counted from 0", value);
  if (cell->mark && !table->markLine) {
    table->marked   = *cell;
    table->markLine = line;
  }
  if (cell->mark && cell->mark != table->marked.mark)
    TableFail(table, line, "%s is %.*s, but line %d has %.*s; use one decimal mark and no thousands separators", name,
              SHOW(cell->text), table->markLine, SHOW(table->marked.text));
  table->markIsDecimal |= cell->mark && !cell->grouped;
  return table->fault[0] ? 0 : value;
}

static PetscReal ReadTime(FathomTable *table, int line)
{
  const FathomCell *cell = table->place[FATHOM_WHEN]->cell,
                   *hour = table->place[FATHOM_CLOCK] ? table->place[FATHOM_CLOCK]->cell : NULL;
  const PetscReal *span  = table->use.span;
  const char      *fault = NULL;
  char             text[128];
  PetscReal        time = 0;

  (void)snprintf(text, sizeof(text), "%.*s", SHOW(cell->text));
  if (hour) APPEND(text, " %.*s", SHOW(hour->text));
  if (!text[0] || (hour && !hour->text.length)) TableFail(table, line, "the row has no time");
  else if (cell->isNumber && !hour && !ClockHasFormat(&table->clock, text))
    time = table->timeScale * ReadNumber(table, line, FATHOM_WHEN);
  else fault = ClockRead(&table->clock, text, &time);
  if (fault) TableFail(table, line, "the time is \"%s\", %s", text, fault);
  if (time < span[0] || time > span[1])
    TableFail(
      table, line,
      "the time %s is %.10g in the equation, outside the run from %.10g to %.10g (-ts_init_time and -ts_max_time)",
      text, time, PetscAbsReal(span[0]) < 1e-13 * span[1] ? 0 : span[0], span[1]);
  return time;
}

/* A table of sources adds to the names, and any other must keep to them. */
static PetscErrorCode ReadSource(FathomTable *table, int line, PetscInt *source)
{
  const FathomField text = table->place[FATHOM_SOURCE]->cell->text;
  FathomName        name = "";

  PetscFunctionBegin;
  *source = 0;
  if (!text.length || text.length >= sizeof(name))
    TableFail(table, line, "the name of the source must have 1 to %zu bytes", sizeof(name) - 1);
  if (table->fault[0]) PetscFunctionReturn(PETSC_SUCCESS);
  CopyName(text, name);
  if ((*source = NamesFind(table->use.sources, name)) >= 0) PetscFunctionReturn(PETSC_SUCCESS);
  if (name[0] == '\'' && (*source = NamesFind(table->use.sources, name + 1)) >= 0)
    PetscFunctionReturn(PETSC_SUCCESS); /* as Fathom shields a formula */
  if (table->use.kind != FATHOM_TABLE_SOURCES)
    TableFail(table, line, "there is no source \"%s\" among %s", name, NamesList(table->use.sources).text);
  else if (table->use.sources->n == FATHOM_MAX_SOURCES)
    TableFail(table, line, "there are more than the limit of %d sources", FATHOM_MAX_SOURCES);
  else PetscCall(NamesAdd(table->use.sources, name, source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Beside a field, a component counts within that, and a scalar field needs none. */
static PetscErrorCode ReadField(FathomTable *table, int line, PetscInt *component)
{
  const FathomColumn *own        = table->place[FATHOM_COMPONENT];
  const FathomField   text       = table->place[FATHOM_FIELD]->cell->text;
  char                known[200] = "";
  PetscInt            nFields, first = 0, n;

  PetscFunctionBegin;
  *component = 0;
  PetscCall(DMGetNumFields(table->use.mixed, &nFields));
  for (PetscInt f = 0; f < nFields; f++, first += n) {
    const char *name;
    PetscObject fe;

    PetscCall(DMGetField(table->use.mixed, f, NULL, &fe));
    PetscCall(PetscObjectGetName(fe, &name));
    PetscCall(PetscFEGetNumComponents((PetscFE)fe, &n));
    APPEND(known, "%s%s", f ? ", " : "", name);
    if (strlen(name) != text.length || strncasecmp(name, text.start, text.length) != 0) continue;
    if (own && (n > 1 || !IsMissing(own->cell))) *component = (PetscInt)ReadNumber(table, line, FATHOM_COMPONENT);
    if ((!own && n > 1) || *component >= n)
      TableFail(table, line, "%s needs a component from 0 to %d", name, (int)n - 1);
    *component += first;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  TableFail(table, line, "there is no field \"%.*s\" among %s", SHOW(text), known);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A row whose reference is left empty is a plain value. */
static void ReadReference(FathomTable *table, int line, PetscReal reference[])
{
  int nMissing = 0;

  for (int role = FATHOM_X_REF; role < FATHOM_ROLES; role++)
    nMissing += table->place[role] && IsMissing(table->place[role]->cell);
  for (int role = FATHOM_X_REF; role < FATHOM_ROLES; role++) {
    if (table->place[role]) *reference++ = nMissing == table->nAxes ? NAN : ReadNumber(table, line, role);
  }
}

/* Appends the row that was split last, or says why it is skipped.  */
static PetscErrorCode AddRow(FathomTable *table, int line, FathomObservations *rows, const char *skip[])
{
  const FathomCell *value = HasGaps(table) ? table->place[FATHOM_VALUE]->cell : NULL;
  PetscReal        *x     = PetscSafePointerPlusOffset(rows->x, (size_t)rows->n * table->nAxes);

  PetscFunctionBegin;
  if (value && (IsMissing(value) || value->value == -999 || value->value == -9999 || value->value == -99999))
    *skip = "no value";
  for (int role = 0; role < FATHOM_VALUE && !*skip; role++) {
    if (value && table->place[role] && IsMissing(table->place[role]->cell)) *skip = "no coordinates";
    else if (table->place[role]) *x++ = ReadNumber(table, line, role);
  }
  if (*skip) PetscFunctionReturn(PETSC_SUCCESS);
  if (table->row.n < table->nNeeded) /* the gap could be anywhere */
    TableFail(table, line, "the row has %d fields, but the table has %d", table->row.n, table->nFilled);
  if (rows->values) rows->values[rows->n] = ReadNumber(table, line, FATHOM_VALUE);
  if (rows->times) rows->times[rows->n] = ReadTime(table, line);
  if (table->place[FATHOM_FIELD]) PetscCall(ReadField(table, line, &rows->components[rows->n]));
  else if (rows->components) rows->components[rows->n] = (PetscInt)ReadNumber(table, line, FATHOM_COMPONENT);
  if (rows->references) ReadReference(table, line, rows->references + (size_t)rows->n * table->nAxes);
  if (rows->sources) PetscCall(ReadSource(table, line, &rows->sources[rows->n]));
  if (rows->sigmas && !table->fault[0]) {
    rows->sigmas[rows->n] = ReadNumber(table, line, FATHOM_SIGMA);
    table->advise         = table->fault[0] != 0;
    if (table->advise) table->place[FATHOM_SIGMA]->role = NULL;
  }
  rows->n++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadRows(FathomTable *table, const char text[], FathomObservations *rows)
{
  size_t nLines = 0;

  PetscFunctionBegin;
  for (const char *at = text; *at && nLines <= MAX_LINES; at = strchr(at, '\n') + 1) nLines++;
  if (nLines > MAX_LINES) TableFail(table, 0, "the file has more than the limit of 20 million rows");
  if (!table->fault[0]) TableFindHeader(table, text);
  if (!table->data.at) TableFail(table, 0, "the file has no %s outside comments", contents[table->use.kind]);
  if (!table->fault[0]) Survey(table);
  if (!table->fault[0]) ColumnsChoose(table);
  if (table->fault[0]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(nLines * table->nAxes, &rows->x));
  if (table->place[FATHOM_VALUE]) PetscCall(PetscMalloc1(nLines, &rows->values));
  if (table->place[FATHOM_WHEN]) PetscCall(PetscMalloc1(nLines, &rows->times));
  if (table->place[FATHOM_SOURCE]) PetscCall(PetscMalloc1(nLines, &rows->sources));
  if (table->place[FATHOM_X_REF] || table->place[FATHOM_Y_REF])
    PetscCall(PetscMalloc1(nLines * table->nAxes, &rows->references));
  if (table->place[FATHOM_COMPONENT] || table->place[FATHOM_FIELD]) PetscCall(PetscMalloc1(nLines, &rows->components));
  if (table->place[FATHOM_SIGMA]) PetscCall(PetscMalloc1(nLines, &rows->sigmas));
  for (FathomCursor cursor = table->data; *cursor.at && !table->fault[0];) {
    const int   line = cursor.line;
    const char *skip = NextRow(table, &cursor);

    if (!skip) PetscCall(AddRow(table, line, rows, &skip));
    if (skip && *skip && table->nSkipped++ < LISTED)
      APPEND(table->skipped, "%s line %d (%s)", table->nSkipped > 1 ? "," : ":", line, skip);
  }
  if (!rows->n)
    TableFail(table, 0, "the file has no %s, only rows to skip%s", contents[table->use.kind], table->skipped);
  /* Semicolons go with decimal commas, and the other delimiters with decimal points. */
  if (table->markLine && !table->markIsDecimal && (table->marked.mark == ',') != (table->delimiter == ';'))
    TableFail(table, table->markLine,
              "%.*s may have a decimal mark or a thousands separator; write a fourth decimal, or no separator",
              SHOW(table->marked.text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each list begins with a comma. The option has only numbers, which no shell alters. */
static void ListColumns(FathomTable *table)
{
  for (int i = 1; i <= table->n; i++) {
    const FathomColumn *c          = &table->columns[i - 1];
    char                label[120] = "";

    APPEND(label, c->name.length ? "%d \"%.*s\"" : "%d%.*s", i, SHOW(c->name));
    if (c->remark) APPEND(label, " (%s)", c->remark);
    if (c->role) APPEND(table->option, ",%s=%d", c->role, i);
    if (c->role) APPEND(table->used, ", %s=%s", c->role, label);
    else if (c->name.length || c->first.length) APPEND(table->ignored, ", %s", label);
  }
  if (table->place[FATHOM_SIGMA] ? !table->place[FATHOM_SIGMA]->role : table->wishes[FATHOM_SIGMA].length > 0)
    APPEND(table->option, ",sigma=none");
  if (table->wishes[FATHOM_SOURCE].length && !table->place[FATHOM_SOURCE]) APPEND(table->option, ",source=none");
  if (!table->ignored[0]) APPEND(table->ignored, ", none");
}

/* Not collective. The table has its use, its axes and its prefix. */
static PetscErrorCode Read(FathomTable *table, const char path[], const char columns[], FathomObservations *rows)
{
  const char *prefix = table->prefix, *cause = "";
  char        list[4096], encoding[64] = "", *text = NULL;

  PetscFunctionBegin;
  PetscCall(PetscStrncpy(list, columns, sizeof(list)));
  PetscCall(PetscOptionsGetString(NULL, prefix, "-columns", list, sizeof(list), NULL));
  PetscCall(PetscOptionsGetString(NULL, prefix, "-encoding", encoding, sizeof(encoding), NULL));
  PetscCall(PetscOptionsGetBool(NULL, prefix, "-hash_names", &table->hashNames, &table->hashIsSet));
  if (!path) PetscFunctionReturn(PETSC_SUCCESS);
  if (table->use.kind != FATHOM_TABLE_PLACES) table->needed |= BIT(VALUE);
  table->dim = table->nAxes - (table->use.kind == FATHOM_TABLE_PLACES);
  ColumnsReadWishes(table, list);
  PetscCall(FileNoteInput(path));
  PetscCall(TextLoad(path, encoding, &text, &cause));
  if (text) PetscCall(ReadRows(table, text, rows));
  else if (cause) TableFail(table, 0, "%s", cause);
  else
    TableFail(table, 0, "it has null bytes; save it as CSV or name its encoding, as in -%sencoding UTF-16LE", prefix);
  ListColumns(table);
  if (table->advise)
    APPEND(table->fault,
           ". Give this option, with other numbers if need be:\n  -%scolumns %s\n  It uses%s\n  and ignores%s", prefix,
           table->option + 1, table->used + 1, table->ignored + 1);
  if (table->fault[0]) PetscCall(FathomObservationsReset(rows));
  PetscCall(PetscFree(text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Load(MPI_Comm comm, PetscInt dim, const PetscInt axes[], FathomTableUse use, const char path[],
                           const char prefix[], const char columns[], FathomObservations *rows)
{
  FathomTable *table;
  FathomClock  clock                          = {0};
  char         message[FATHOM_MESSAGE_LENGTH] = "";
  PetscMPIInt  rank;

  PetscFunctionBegin;
  PetscAssertPointer(path, 2);
  PetscAssertPointer(rows, 5);
  PetscCheck(dim >= 1 && dim <= 3, comm, PETSC_ERR_ARG_OUTOFRANGE, "Points have 1 to 3 coordinates, not %d", (int)dim);
  *rows = (FathomObservations){0};
  if (use.timed) PetscCall(ClockSetUp(comm, &clock));
  PetscCall(PetscNew(&table));
  table->use    = use;
  table->clock  = clock;
  table->nAxes  = (int)dim;
  table->prefix = prefix;
  for (PetscInt d = 0; d < dim; d++) table->needed |= 1 << axes[d];
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCall(Read(table, rank ? NULL : path, columns, rows));
  if (table->fault[0]) APPEND(message, "Cannot read %s from %.400s%s", contents[use.kind], path, table->fault);
  else if (!rank)
    PetscCall(PetscPrintf(PETSC_COMM_SELF,
                          "Read %d rows of %s, skipped %d%s\n  columns used:%s\n  columns ignored:%s\n", (int)rows->n,
                          path, table->nSkipped, table->skipped, table->used + 1, table->ignored + 1));
  PetscCall(PetscFree(table));
  PetscCall(CheckAllRanks(comm, PETSC_ERR_FILE_READ, message));
  rows->hasSigmas = (PetscBool)(rows->sigmas != NULL);
  PetscCallMPI(MPI_Bcast(&rows->hasSigmas, 1, MPI_C_BOOL, 0, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RowsLoad(DM dm, FathomTableUse use, const char path[], const char prefix[], const char columns[],
                        FathomObservations *rows)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  PetscInt       dim, axes[3], nFields;

  PetscFunctionBegin;
  PetscCall(DMGetNumFields(dm, &nFields));
  use.mixed = nFields > 1 ? dm : NULL;
  PetscCall(DMGetCoordinateDim(dm, &dim));
  PetscCall(FathomMeshGetAxes(dm, axes, NULL));
  PetscCall(Load(comm, dim, axes, use, path, prefix ? prefix : "", columns, rows));
  if (use.kind == FATHOM_TABLE_SOURCES) PetscCall(NamesShare(comm, use.sources));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RowsLoadSeries(const char path[], const char columns[], FathomObservations *rows, char fault[])
{
  FathomTable *table;
  FathomClock  clock;

  PetscFunctionBegin;
  *rows = (FathomObservations){0};
  PetscCall(ClockSetUp(PETSC_COMM_SELF, &clock));
  PetscCall(PetscNew(&table));
  table->use    = (FathomTableUse){.kind = FATHOM_TABLE_SERIES, .timed = PETSC_TRUE, .span = {-INFINITY, INFINITY}};
  table->clock  = clock;
  table->prefix = "series_";
  PetscCall(Read(table, path, columns, rows));
  PetscCall(PetscStrncpy(fault, table->fault + strspn(table->fault, ",: "), FATHOM_MESSAGE_LENGTH));
  PetscCall(PetscFree(table));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomObservationsLoadColumns - Reads observations at points from a table, and prints which columns and rows it took

  Collective

  Input Parameters:
+ dm      - the mesh, which tells the coordinates; its first rank reads the file
. path    - the file
. prefix  - that of the options, or `NULL` for none
- columns - names or numbers from 1, as in "x=E,y=N,value=level,sigma=5", or `NULL` to go by the header

  Output Parameter:
. observations - the rows, all on the first rank; free them with `FathomObservationsReset()`

  Options Database Keys:
+ -obs_columns list  - replaces `columns`; the error for an ambiguous table has the list to give
. -obs_hash_names b  - whether a row may have a name such as #A, which is otherwise a comment
- -obs_encoding name - the file's encoding, if it neither extends ASCII nor is UTF-16 with a byte-order mark

  Level: beginner

.seealso: `FathomObservations`, `FathomPointsCreateInterpolation()`, `FathomPointsCreateVec()`
@*/
PetscErrorCode FathomObservationsLoadColumns(DM dm, const char path[], const char prefix[], const char columns[],
                                             FathomObservations *observations)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(dm, DM_CLASSID, 1);
  PetscCall(RowsLoad(dm, (FathomTableUse){.kind = FATHOM_TABLE_DATA}, path, prefix, columns, observations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomObservationsLoad - As `FathomObservationsLoadColumns()` with the prefix "obs_", for the first `dim` of x, y and z

  Collective

  Level: beginner

.seealso: `FathomObservationsLoadColumns()`
@*/
PetscErrorCode FathomObservationsLoad(MPI_Comm comm, const char path[], PetscInt dim, FathomObservations *observations)
{
  return Load(comm, dim, (const PetscInt[]){0, 1, 2}, (FathomTableUse){.kind = FATHOM_TABLE_DATA}, path, "obs_", NULL,
              observations);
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
  PetscCall(PetscFree(observations->sources));
  PetscCall(PetscFree(observations->references));
  PetscCall(PetscFree(observations->times));
  *observations = (FathomObservations){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
