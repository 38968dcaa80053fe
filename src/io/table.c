/* Splits lines into fields. */
#include "src/io/table.h"

#define TOO_LONG "the row is longer than the limit of " PetscStringize(FATHOM_TABLE_MAX_ROW_BYTES) " bytes"

PetscBool FathomTableIsBlank(FathomCursor cursor)
{
  return (PetscBool)(cursor.at[strspn(cursor.at, FATHOM_TABLE_DELIMITERS "\"\f")] == '\n');
}

const char *FathomTableGetComment(FathomCursor cursor)
{
  /* What spreadsheets write for a formula that failed. Taking it for a comment would lose the row in silence. */
  static const char *const errors[] = {"#N/A", "#VALUE!", "#DIV/0!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  const char              *at       = cursor.at + strspn(cursor.at, " \t");
  const size_t             marker   = strspn(at, at[0] == '/' && at[1] == '/' ? "/" : "#%!`");

  if (!marker) return NULL;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(errors); k++) {
    if (!strncmp(at, errors[k], strlen(errors[k]))) return NULL;
  }
  return at + marker;
}

FathomCursor FathomTableNextLine(FathomCursor cursor)
{
  return (FathomCursor){strchr(cursor.at, '\n') + 1, cursor.line + 1};
}

static PetscBool IsBlank(char c)
{
  return (PetscBool)(c == ' ' || c == '\t');
}

static const char *SkipBlanks(const char *at, char delimiter)
{
  while (*at == ' ' || (*at == '\t' && delimiter != '\t')) at++;
  return at;
}

/* Blanks go, and so do single quotes, which some programs put before or around text. */
static FathomField Trim(const char *start, const char *end)
{
  while (start < end && (IsBlank(*start) || *start == '\'')) start++;
  while (start < end && (IsBlank(end[-1]) || end[-1] == '\'')) end--;
  return (FathomField){start, (size_t)(end - start)};
}

/* Reads the field at the cursor, and leaves the cursor at what ends it. Returns why it cannot, or NULL. */
static const char *ReadField(FathomCursor *cursor, const char *rowStart, char delimiter, PetscBool mayComment,
                             FathomField *field)
{
  const char *at = cursor->at + (cursor->at[0] == '=' && cursor->at[1] == '"'), *start = at;

  if (*at != '"') {
    for (; *at != '\n' && *at != delimiter && !(delimiter == ' ' && *at == '\t'); at++) {
      if (mayComment && *at == '#' && at > start && IsBlank(at[-1])) break;
      if (at - rowStart >= FATHOM_TABLE_MAX_ROW_BYTES) return TOO_LONG;
    }
    *field     = Trim(start, at);
    cursor->at = at;
    return NULL;
  }
  for (start = ++at; *at != '"' || at[1] == '"'; at += 1 + (*at == '"')) {
    if (!*at || at - rowStart >= FATHOM_TABLE_MAX_ROW_BYTES) return "a quote is not closed";
    cursor->line += *at == '\n';
  }
  *field     = Trim(start, at++);
  cursor->at = SkipBlanks(at, delimiter);
  if (*cursor->at == '\n' || *cursor->at == delimiter) return NULL;
  return cursor->at > at && (delimiter == ' ' || (mayComment && *cursor->at == '#')) ? NULL
                                                                                     : "text follows a closing quote";
}

FathomCursor FathomTableSplit(FathomCursor cursor, char delimiter, PetscInt nColumns, FathomRow *row)
{
  const FathomCursor start = cursor;

  row->n = row->nFilled = 0;
  row->fault            = NULL;
  for (;;) {
    cursor.at = SkipBlanks(cursor.at, delimiter);
    if (delimiter == ' ' && *cursor.at == '\n') break;
    if (row->n >= nColumns && *cursor.at == '#') break;
    if (row->n == FATHOM_TABLE_MAX_COLUMNS)
      row->fault = "the row has more than the limit of " PetscStringize(FATHOM_TABLE_MAX_COLUMNS) " columns";
    else
      row->fault = ReadField(&cursor, start.at, delimiter, (PetscBool)(row->n + 1 >= nColumns), &row->fields[row->n]);
    if (row->fault) return FathomTableNextLine(start);
    if (row->fields[row->n++].length) row->nFilled = row->n;
    if (delimiter == ' ') continue;
    if (*cursor.at != delimiter) break;
    cursor.at++;
  }
  return FathomTableNextLine(cursor);
}
