/* A table of observations in delimited text: its cells, its header, and what its columns mean. */
#pragma once

#include "src/io/clock.h"
#include "src/io/rows.h"

#define MAX_COLUMNS 1000
#define DELIMITERS  "\t;|, " /* in order of preference */
#define BIT(kind)   (1 << FATHOM_##kind)
#define IS_DIGIT(c) ((c) >= '0' && (c) <= '9')
#define SHOW(field) (int)PetscMin((field).length, 60), (field).start /* for "%.*s" */

/* What a name can stand for. The roles are read from the table. A clock is the time of day beside a date. */
enum { FATHOM_X, FATHOM_Y, FATHOM_Z, FATHOM_VALUE, FATHOM_COMPONENT, FATHOM_SIGMA };
enum {
  FATHOM_SOURCE = FATHOM_SIGMA + 1,
  FATHOM_FIELD,
  FATHOM_WHEN,
  FATHOM_CLOCK,
  FATHOM_X_REF,
  FATHOM_Y_REF,
  FATHOM_Z_REF,
  FATHOM_ROLES
};
enum { FATHOM_SPREAD = FATHOM_ROLES, FATHOM_TIME, FATHOM_LABEL, FATHOM_PERCENT, FATHOM_QUANTITY };
enum { FATHOM_MISSING = FATHOM_QUANTITY + 1, FATHOM_TOTAL };

typedef struct {
  const char *start; /* need not end in a null character */
  size_t      length;
} FathomField;

typedef struct {
  const char *at;
  int         line;
} FathomCursor;

typedef struct {
  FathomField text; /* without quotes and surrounding blanks */
  PetscReal   value;
  int         isNumber, mark, grouped; /* the decimal point or comma, or 0; it might group thousands, as in 1,234 */
} FathomCell;

typedef struct {
  int         n, nFilled, nNumbers, nTexts;
  const char *fault; /* why it cannot be split, or NULL */
  FathomCell  cells[MAX_COLUMNS];
} FathomRow;

typedef struct {
  FathomField       name, unit, first;
  int               is, mentions; /* a bit for each kind that the whole name, or a word of it, stands for */
  int               hasNumber, hasFraction, hasText, varies, isDate, isClock;
  const char       *role, *remark; /* without a role, the remark tells what is lost */
  const FathomCell *cell;
} FathomColumn;

typedef struct {
  FathomTableUse use;
  FathomClock    clock;
  PetscReal      timeScale; /* from the unit in the header */
  int            hasDates;
  int            nAxes, dim;            /* coordinates; one less than the numbers that a row needs */
  int            needed, firstAxis;     /* bits: of the coordinates and the value; of x or y, as named above the rows */
  FathomField    wishes[FATHOM_ROLES];  /* the user's names or numbers */
  PetscBool      hashNames, hashIsSet;  /* whether #A is a name */
  char           delimiter;             /* a space stands for any run of spaces and tabs */
  FathomCursor   header, suspect, data; /* a suspect names columns, but does not fit the rows; line 0 for none */
  int            n, nFilled, nNeeded;   /* columns; up to the last that is not empty; up to the last with numbers */
  int            bare, percent, advise; /* it is x, y, value alone; sigma is in %; other columns may mend the fault */
  int            firstRow, nSkipped, markLine, markIsDecimal; /* a number has shown that `marked` groups no thousands */
  int            chosen;                                      /* the columns have their roles */
  FathomCell     marked;
  const char    *prefix;
  char           fault[FATHOM_MESSAGE_LENGTH], option[100], used[800], ignored[130 * MAX_COLUMNS], skipped[600];
  FathomColumn   columns[MAX_COLUMNS], *place[FATHOM_ROLES];
  FathomRow      row;
} FathomTable;

/* Reads a file, for PetscFree(), in an encoding that iconv knows or, for "", as it is. Every line ends in '\n'.
   If that fails, the text is NULL, and `cause` says why or is NULL for null bytes. */
FATHOM_INTERN PetscErrorCode TextLoad(const char path[], const char encoding[], char *text[], const char **cause);
/* A number is finite and decimal. The locale has no say. */
FATHOM_INTERN FathomCell TextToCell(FathomField);

/* Records the first fault. Line 0 is the file as a whole. */
FATHOM_INTERN void TableFail(FathomTable *, int line, const char[], ...) PETSC_ATTRIBUTE_FORMAT(3, 4);
/* The text after the marker if the line is a comment, else NULL. Before a digit, # may as well begin a name. */
FATHOM_INTERN const char *TableGetComment(FathomCursor);
/* Fills `row`, and returns the place of the next. Once the row has `width` cells, a # after a blank starts a comment. */
FATHOM_INTERN FathomCursor TableSplit(FathomTable *, FathomCursor, char delimiter, int width);
/* Finds no data in a text without numbers. */
FATHOM_INTERN void TableFindHeader(FathomTable *, const char text[]);

FATHOM_INTERN const char *RoleName(const FathomTable *, int role);
FATHOM_INTERN int         NameGetKinds(FathomField, PetscBool whole);
FATHOM_INTERN int         NameIsKnown(const FathomTable *, FathomCell, PetscBool whole);
FATHOM_INTERN void        ColumnsReadWishes(FathomTable *, const char list[]);
/* Places the roles. After a fault, the places are the best guess. */
FATHOM_INTERN void ColumnsChoose(FathomTable *);
