/* Splits lines into cells, and finds the delimiter and the header. */
#include "src/io/table.h"

#define MAX_BYTES 65536 /* of a row */
#define TOP_LINES 210   /* that decide the delimiter, comments aside */

void TableFail(FathomTable *table, int line, const char format[], ...)
{
  va_list arguments;
  size_t  n;

  if (table->fault[0]) return;
  n = (size_t)(line ? sprintf(table->fault, ", line %d: ", line) : sprintf(table->fault, ": "));
  va_start(arguments, format);
  (void)vsnprintf(table->fault + n, sizeof(table->fault) - n, format, arguments);
  va_end(arguments);
}

const char *TableGetComment(FathomCursor cursor)
{
  const char  *at     = cursor.at + strspn(cursor.at, " \t");
  const size_t marker = strspn(at, at[0] == '/' && at[1] == '/' ? "/" : "#%!");

  return marker && !(*at == '#' && IS_DIGIT(at[1])) ? at + marker : NULL;
}

/* Reads a cell, and leaves the cursor at what ends it. Returns why it cannot, or NULL. */
static const char *ReadCell(FathomCursor *cursor, const char *limit, char delimiter, int mayComment, FathomField *text)
{
  const char *at = cursor->at + (cursor->at[0] == '=' && cursor->at[1] == '"'), *start = at, *end = NULL;

  if (*at == '"') {
    for (start = ++at; *at != '"' || at[1] == '"'; at += 1 + (*at == '"')) {
      if (!*at || at >= limit) return "a quote is not closed";
      cursor->line += *at == '\n';
    }
    end = at++;
  }
  for (; *at != '\n' && !(mayComment && *at == '#' && at > start && strchr(" \t", at[-1])); at++) {
    /* Between blanks, "x (deg E)" is one cell. */
    if (delimiter == ' ' && *at == ' ' && !end && strchr("([", at[1])) at += strcspn(at, ")]\n") - 1;
    else if (*at == delimiter || (delimiter == ' ' && *at == '\t')) break;
    if (end && !strchr(" \t", *at)) return "text follows a closing quote";
    if (at >= limit) return "the row is longer than the limit of " PetscStringize(MAX_BYTES) " bytes";
  }
  cursor->at = at;
  /* Some programs put single quotes before or around text. */
  for (end = end ? end : at; start < end && strchr(" \t'", *start);) start++;
  while (start < end && strchr(" \t'", end[-1])) end--;
  *text = (FathomField){start, (size_t)(end - start)};
  return NULL;
}

FathomCursor TableSplit(FathomTable *table, FathomCursor cursor, char delimiter, int width)
{
  const FathomCursor start = cursor;
  FathomRow         *row   = &table->row;

  row->n = row->nFilled = row->nNumbers = row->nTexts = 0;
  row->fault                                          = NULL;
  for (FathomCell *cell = row->cells;; cell++, cursor.at += delimiter != ' ') {
    cursor.at += strspn(cursor.at, delimiter == '\t' ? " " : " \t");
    if ((delimiter == ' ' && *cursor.at == '\n') || (row->n >= width && *cursor.at == '#')) break;
    if (row->n == MAX_COLUMNS) row->fault = "the row has more than the limit of 1000 columns";
    else row->fault = ReadCell(&cursor, start.at + MAX_BYTES, delimiter, row->n + 1 >= width, &cell->text);
    if (row->fault) break;
    row->n++;
    if (cell->text.length) row->nFilled = row->n;
    *cell = TextToCell(cell->text);
    row->nNumbers += cell->isNumber;
    row->nTexts += cell->text.length && !cell->isNumber;
    if (delimiter != ' ' && *cursor.at != delimiter) break;
  }
  /* A quote in a comment does not reach into the next line. */
  if (row->fault || TableGetComment(start)) cursor = start;
  return (FathomCursor){strchr(cursor.at, '\n') + 1, cursor.line + 1};
}

/* Returns the first line that is most like a row: it has the numbers that one needs, and the width of the line above. */
static FathomCursor FindDelimiter(FathomTable *table, const char text[])
{
  const FathomRow *row   = &table->row;
  FathomCursor     model = {0}, line = {text, 1};
  int              above[sizeof(DELIMITERS)] = {0}, best = 0, nTexts = 0;

  for (int n = 0; *line.at && n < TOP_LINES; line = (FathomCursor){strchr(line.at, '\n') + 1, line.line + 1}) {
    if (line.at[strspn(line.at, DELIMITERS)] == '\n' || TableGetComment(line)) continue;
    for (int k = 0; DELIMITERS[k]; k++) {
      TableSplit(table, line, DELIMITERS[k], PetscMax(above[k], table->dim + 1));
      const int rank = 2 * PetscMin(row->nNumbers, table->dim + 1) + (row->n == above[k] && row->n > 1);

      above[k] = row->n;
      if (!row->nNumbers || rank + (line.at == model.at && row->nTexts < nTexts) <= best) continue;
      best             = rank;
      nTexts           = row->nTexts;
      model            = line;
      table->delimiter = DELIMITERS[k];
      table->n         = row->n;
      table->nFilled   = row->nFilled;
    }
    n++;
  }
  return model;
}

/* Takes the line for the header if it is the best so far. Its delimiter need not be that of the rows. */
static void TryHeader(FathomTable *table, FathomCursor line, char delimiter, int *best)
{
  const char      *comment = TableGetComment(line), *colon = line.at + strcspn(line.at, ":\n");
  const FathomRow *row    = &table->row;
  FathomCursor     next   = line;
  int              nKnown = 0, nLeading = 0, rank;

  /* In "#,x,y" the marker heads a column. In "# columns: x y" the names follow the colon. */
  if (comment && !strchr(",;", *comment)) next.at = *colon == ':' ? colon + 1 : comment;
  if (comment) next.at += strspn(next.at, " \t");
  next = TableSplit(table, next, delimiter, table->n);
  for (int i = 0; i < row->n; i++) {
    nKnown += NameIsKnown(table, row->cells[i], row->nNumbers > 0);
    nLeading += nKnown > i;
  }
  if (row->fault || (row->nNumbers && nKnown < 2)) return;
  /* A comment, or a list with a name on each line, agrees with the order of bare rows if it begins with x. */
  for (int i = 0; i < row->n && (row->n == 1 || nKnown > 1) && !table->firstAxis; i++)
    table->firstAxis = NameGetKinds(row->cells[i].text, PETSC_TRUE) & (BIT(X) | BIT(Y));
  if (nKnown > 1 ? !(comment && strchr("xX", *row->cells->text.start)) : nKnown && table->firstAxis == BIT(Y))
    table->suspect = line;
  /* Rows may end before the last columns. Between blanks, the last name may have several words. */
  if (nKnown > 1 && !comment && delimiter == table->delimiter && delimiter != ' ')
    table->n = PetscMax(table->n, row->n);
  if (row->nFilled > table->n && (nLeading < table->dim || table->n > table->dim + 1)) return;
  if (row->nFilled <= table->dim || row->n < table->nFilled) return;
  /* Of equal lines with known names the last wins, and of others the first, since units follow the names. */
  rank = (nKnown > 1) << 14 | !comment << 13 | !row->nNumbers << 12 | (row->nTexts + 2 * nKnown);
  if (rank + (nKnown > 1 && line.at != table->header.at) <= *best) return;
  for (int i = 0; i < table->n; i++) table->columns[i].name = i < row->n ? row->cells[i].text : (FathomField){"", 0};
  *best         = rank;
  table->header = line;
  table->data   = next;
}

void TableFindHeader(FathomTable *table, const char text[])
{
  const FathomCursor model = FindDelimiter(table, text);
  const FathomRow   *row   = &table->row;
  int                best  = 0;

  for (int i = 0; i < MAX_COLUMNS; i++) table->columns[i] = (FathomColumn){.name.start = "", .cell = &row->cells[i]};
  for (FathomCursor line = {text, 1}, next; line.line <= model.line; line = next) {
    next               = TableSplit(table, line, table->delimiter, table->n);
    const int nNumbers = TableGetComment(line) ? 0 : row->nNumbers;

    /* Without a header, a damaged first row must not pass for a title. */
    if (!table->data.at && nNumbers && (row->n == table->n || (row->n > 1 && row->cells->isNumber))) table->data = line;
    if (nNumbers > table->dim && row->n == table->n && !row->nTexts) break;
    for (int k = 0; DELIMITERS[k]; k++) TryHeader(table, line, DELIMITERS[k], &best);
  }
  while (table->nFilled < table->n && table->columns[table->nFilled].name.length) table->nFilled++;
}
