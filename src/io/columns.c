/*
  The top of an observation file. The first row with enough numbers is data. The header is the last line above it that names
  columns, even in a comment; whatever stands above the header is a title.
*/
#include <ctype.h>
#include "src/io/columns.h"

/* Lines above the data, comments and blank ones aside */
#define MAX_PREAMBLE 200

const char *const FathomColumnNames[] = {"x", "y", "z", "value", "component", "sigma"};

/* These count only where the proper name is absent. */
static const char *const synonyms[FATHOM_COLUMN_KINDS] = {
  " xcoord xcoordinate ",
  " ycoord ycoordinate ",
  " zcoord zcoordinate ",
  " values val obs observed observation measured measurement data ",
  " comp ",
  " sigmas std stdev stddev sd standarddeviation uncertainty noisestd \xCF\x83 "};

/* These are not taken for the value. */
static const char labels[] = " id index no n name label station well time t date note notes comment ";

PetscBool FathomFileFail(FathomFileFault *fault, PetscInt line, const char format[], ...)
{
  va_list arguments;

  fault->line = line;
  va_start(arguments, format);
  (void)vsnprintf(fault->cause, sizeof(fault->cause), format, arguments);
  va_end(arguments);
  return PETSC_FALSE;
}

/* Whether the field is among the words, whatever its case, its punctuation and a unit in brackets. */
static PetscBool IsAmong(FathomField field, const char words[])
{
  char   word[32] = " ";
  size_t n        = 1;

  for (size_t i = 0; i < field.length && !strchr("([", field.start[i]); i++) {
    const unsigned char c = (unsigned char)field.start[i];

    if (n == sizeof(word) - 2) return PETSC_FALSE;
    if (c >= 0x80 || isalnum(c)) word[n++] = (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
  }
  word[n] = ' ';
  return (PetscBool)(n > 1 && strstr(words, word));
}

typedef struct {
  PetscInt     n, nKnown, place[FATHOM_COLUMN_KINDS];
  int          repeated;    /* a kind that is named twice, or -1 */
  PetscBool    lastIsLabel; /* of the last column */
  char         delimiter;
  FathomCursor line, next;
} Header;

static void NameColumns(const FathomRow *row, Header *header)
{
  for (int kind = 0; kind < FATHOM_COLUMN_KINDS; kind++) {
    char proper[16];

    (void)snprintf(proper, sizeof(proper), " %s ", FathomColumnNames[kind]);
    header->place[kind] = -1;
    for (int pass = 0; pass < 2 && header->place[kind] < 0; pass++) {
      for (PetscInt i = 0; i < row->nFilled; i++) {
        if (!IsAmong(row->fields[i], pass ? synonyms[kind] : proper)) continue;
        if (header->place[kind] >= 0) header->repeated = kind;
        header->place[kind] = i;
      }
    }
    header->nKnown += header->place[kind] >= 0;
  }
  header->n           = row->nFilled;
  header->lastIsLabel = (PetscBool)(header->n && IsAmong(row->fields[header->n - 1], labels));
}

/* The line as a header, under the delimiter that reveals the most names. */
static Header ReadHeader(FathomCursor line, FathomRow *row)
{
  const char  *comment = FathomTableGetComment(line);
  FathomCursor names   = line;
  Header       best    = {.nKnown = -1};

  /* In "#,x,y" the marker heads a column. In "# columns: x y" the names follow the colon. */
  if (comment && !strchr(",;", *comment)) {
    const char *colon = comment + strcspn(comment, ":\n");

    names.at = *colon == ':' ? colon + 1 : comment;
    names.at += strspn(names.at, " \t");
  }
  for (const char *delimiter = FATHOM_TABLE_DELIMITERS; *delimiter; delimiter++) {
    Header   header = {.repeated = -1, .delimiter = *delimiter, .line = line};
    PetscInt n      = 0;

    header.next = FathomTableSplit(names, *delimiter, FATHOM_TABLE_MAX_COLUMNS, row);
    /* Between blanks, the unit in "x (m)" is no column. */
    for (PetscInt i = 0; i < row->nFilled; i++) {
      if (*delimiter != ' ' || !strchr("([", row->fields[i].start[0])) row->fields[n++] = row->fields[i];
    }
    row->nFilled = row->fault ? 0 : n;
    NameColumns(row, &header);
    if (header.nKnown > best.nKnown) best = header;
  }
  return best;
}

static PetscInt CountNumbers(const FathomRow *row)
{
  FathomNumber number;
  PetscInt     n = 0;

  for (PetscInt i = 0; i < row->nFilled; i++) n += FathomTextToNumber(row->fields[i], &number);
  return n;
}

/* The delimiter that reveals the most numbers in the line, and then the least else. The row is left split by it. */
static char ChooseDelimiter(FathomCursor line, FathomRow *row)
{
  PetscInt most = PETSC_INT_MIN;
  char     best = 0;

  for (const char *delimiter = FATHOM_TABLE_DELIMITERS; *delimiter; delimiter++) {
    PetscInt n;

    FathomTableSplit(line, *delimiter, 1, row);
    n = 2 * FATHOM_TABLE_MAX_COLUMNS * CountNumbers(row);
    for (PetscInt i = 0; i < row->nFilled; i++) n -= row->fields[i].length > 0;
    if (n > most) best = *delimiter;
    most = PetscMax(most, n);
  }
  FathomTableSplit(line, best, 1, row);
  return best;
}

/* Whether the names that the header has lie where a file without a header has its columns. */
static PetscBool InPlainOrder(const Header *header, PetscInt dim)
{
  for (int kind = 0; kind < dim; kind++) {
    if (header->place[kind] < 0 || header->place[kind] > header->place[kind + 1 < dim ? kind + 1 : FATHOM_COLUMN_VALUE])
      return PETSC_FALSE;
  }
  return PETSC_TRUE;
}

/* Finds the header among the lines above `data`, a row of `width` fields. Prose can hold names too, but seldom as many words. */
static PetscBool FindHeader(const char text[], const char *data, PetscInt width, PetscInt dim, FathomRow *row,
                            Header *best)
{
  int bestRank = 0;

  for (FathomCursor line = {text, 1}; line.at < data; line = FathomTableNextLine(line)) {
    const PetscBool comment = (PetscBool)(FathomTableGetComment(line) != NULL);
    Header          header;
    int             rank;

    if (FathomTableIsBlank(line)) continue;
    header = ReadHeader(line, row);
    if (header.nKnown < 2) continue;
    if (header.n == width || (header.delimiter != ' ' && (header.nKnown > dim || !comment))) rank = comment ? 3 : 4;
    else rank = header.nKnown > dim && (!comment || !InPlainOrder(&header, dim)) ? 1 : 0;
    if (rank && rank >= bestRank) {
      *best    = header;
      bestRank = rank;
    }
  }
  return (PetscBool)(bestRank > 0);
}

static PetscBool UseHeader(Header header, PetscInt dim, FathomColumns *columns, FathomFileFault *fault)
{
  const PetscInt line        = header.line.line;
  PetscBool      lastIsKnown = header.lastIsLabel;

  for (int kind = 0; kind < FATHOM_COLUMN_KINDS; kind++)
    lastIsKnown = (PetscBool)(lastIsKnown || header.place[kind] == header.n - 1);
  /* As in "x,y,temperature" */
  if (header.place[FATHOM_COLUMN_VALUE] < 0 && header.n == header.nKnown + 1 && !lastIsKnown)
    header.place[FATHOM_COLUMN_VALUE] = header.n - 1;
  if (header.repeated >= 0)
    return FathomFileFail(fault, line, "the header has two columns for %s", FathomColumnNames[header.repeated]);
  for (int kind = 0; kind <= FATHOM_COLUMN_VALUE; kind++) {
    const PetscBool needed = (PetscBool)(kind < dim || kind == FATHOM_COLUMN_VALUE);

    if (needed && header.place[kind] < 0)
      return FathomFileFail(fault, line, "the header has no column named %s", FathomColumnNames[kind]);
    if (!needed && header.place[kind] >= 0)
      return FathomFileFail(fault, line, "the header has a column %s, but the mesh has dimension %d",
                            FathomColumnNames[kind], (int)dim);
  }
  memcpy(columns->place, header.place, sizeof(header.place));
  columns->n      = header.n;
  columns->header = header.line;
  columns->data   = header.next;
  return PETSC_TRUE;
}

static FathomCursor SkipToRow(FathomCursor line)
{
  while (*line.at && (FathomTableIsBlank(line) || FathomTableGetComment(line))) line = FathomTableNextLine(line);
  return line;
}

/* Skips a row of units or a rule under the header, and settles the delimiter, which may differ from the header's. */
static void FindFirstRow(const Header *header, PetscInt dim, FathomRow *row, FathomColumns *columns)
{
  columns->data = SkipToRow(columns->data);
  if (!*columns->data.at) return;
  columns->delimiter = ChooseDelimiter(columns->data, row);
  if (!CountNumbers(row) && !row->fault && strcspn(columns->data.at, "0456789\n") == strcspn(columns->data.at, "\n")) {
    const FathomCursor next = SkipToRow(FathomTableNextLine(columns->data));

    /* Missing values are no units. */
    if (!IsAmong((FathomField){columns->data.at, strcspn(columns->data.at, FATHOM_TABLE_DELIMITERS "\n")},
                 " na nan null none inf ") &&
        *next.at) {
      columns->data      = next;
      columns->delimiter = ChooseDelimiter(next, row);
    }
  }
  FathomTableSplit(columns->data, header->delimiter, columns->n, row);
  if (row->n >= columns->n && row->nFilled <= columns->n && (header->delimiter != ' ' || CountNumbers(row) > dim))
    columns->delimiter = header->delimiter;
  /* Tabs that line the columns up */
  else if (columns->delimiter == '\t' && (header->delimiter == ' ' || row->nFilled > columns->n))
    columns->delimiter = ' ';
}

/* Without a header, a line above the first full row must not be a damaged row, or a header of unknown names. */
static PetscBool UsePlainOrder(const char text[], PetscInt dim, FathomRow *row, FathomColumns *columns,
                               FathomFileFault *fault)
{
  const char *const expected = (const char *[]){"x", "x, y", "x, y, z"}[dim - 1];

  for (FathomCursor line = SkipToRow((FathomCursor){text, 1}); line.at < columns->data.at;
       line              = SkipToRow(FathomTableNextLine(line))) {
    FathomNumber number;

    FathomTableSplit(line, columns->delimiter, columns->n, row);
    if (row->n > 1 &&
        (FathomTextToNumber(row->fields[0], &number) || (row->nFilled == columns->n && CountNumbers(row)))) {
      columns->data = line;
      break;
    }
    if (row->nFilled == columns->n)
      return FathomFileFail(
        fault, line.line,
        "this looks like a header, but lacks the names %s and value; if it is a title, start it with #", expected);
  }
  if (columns->n != dim + 1)
    return FathomFileFail(fault, columns->data.line,
                          "the row has %d fields; without a header, it must have just %s and value", (int)columns->n,
                          expected);
  for (int kind = 0; kind < FATHOM_COLUMN_KINDS; kind++) columns->place[kind] = kind < dim ? kind : -1;
  columns->place[FATHOM_COLUMN_VALUE] = dim;
  return PETSC_TRUE;
}

PetscBool FathomColumnsFind(const char text[], PetscInt dim, FathomRow *row, FathomColumns *columns,
                            FathomFileFault *fault)
{
  const FathomCursor first  = SkipToRow((FathomCursor){text, 1});
  FathomCursor       line   = first;
  Header             header = {0};
  PetscInt           width  = 0;

  *columns = (FathomColumns){.delimiter = ','};
  if (!*first.at) return FathomFileFail(fault, 0, "the file has no observations");
  for (int i = 0; i < MAX_PREAMBLE && *line.at && !width; i++) {
    columns->delimiter = ChooseDelimiter(line, row);
    if (CountNumbers(row) > dim) width = row->nFilled;
    else line = SkipToRow(FathomTableNextLine(line));
  }
  if (FindHeader(text, line.at, width, dim, row, &header)) {
    if (!UseHeader(header, dim, columns, fault)) return PETSC_FALSE;
    FindFirstRow(&header, dim, row, columns);
    return PETSC_TRUE;
  }
  if (!width) {
    ChooseDelimiter(first, row);
    if (row->fault) return FathomFileFail(fault, first.line, "%s", row->fault);
    return FathomFileFail(
      fault, first.line,
      "neither a header nor a row of %d numbers, the coordinates and the value, is at the top of the file",
      (int)dim + 1);
  }
  columns->n    = width;
  columns->data = line;
  return UsePlainOrder(text, dim, row, columns, fault);
}
