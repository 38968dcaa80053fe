/* Rows of delimited text, as spreadsheets and scripts write them. */
#pragma once

#include "src/io/text.h"

#define FATHOM_TABLE_MAX_COLUMNS   1000
#define FATHOM_TABLE_MAX_ROW_BYTES 65536

/* In order of preference. A space stands for any run of spaces and tabs. */
#define FATHOM_TABLE_DELIMITERS "\t;|, "

/* A place in a text from FathomTextLoad(). */
typedef struct {
  const char *at;
  PetscInt    line;
} FathomCursor;

typedef struct {
  PetscInt    n;                                /* fields */
  PetscInt    nFilled;                          /* up to the last that is not empty */
  const char *fault;                            /* why the row cannot be split, or NULL */
  FathomField fields[FATHOM_TABLE_MAX_COLUMNS]; /* without quotes and surrounding blanks */
} FathomRow;

/* Whether the line has only blanks, delimiters and quotes. */
FATHOM_INTERN PetscBool FathomTableIsBlank(FathomCursor cursor);
/* The text after the marker if the line is a comment, else NULL. */
FATHOM_INTERN const char  *FathomTableGetComment(FathomCursor cursor);
FATHOM_INTERN FathomCursor FathomTableNextLine(FathomCursor cursor);
/*
  Splits the row at the cursor, and returns the place of the next; quoted fields may span lines. Once the row has
  nColumns fields, a # after a blank starts a comment.
*/
FATHOM_INTERN FathomCursor FathomTableSplit(FathomCursor cursor, char delimiter, PetscInt nColumns, FathomRow *row);
