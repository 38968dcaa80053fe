/* Text files in the encodings that editors and spreadsheets save, and the numbers in them. */
#pragma once

#include "src/sys/sys.h"

#define FATHOM_TEXT_MAX_BYTES ((size_t)1 << 30)

/* A piece of a text, which need not end in a null character. */
typedef struct {
  const char *start;
  size_t      length;
} FathomField;

/*
  Reads a file in UTF-8, UTF-16 or a one-byte code page, for PetscFree(). Every line of the text ends in '\n', and a null
  character follows the last. If the file cannot be read, text is NULL and `cause` says why.
*/
FATHOM_INTERN PetscErrorCode FathomTextLoad(const char path[], char *text[], const char *cause[]);

typedef struct {
  PetscReal value;
  char      mark;    /* the decimal point or comma, or 0 */
  PetscBool grouped; /* the mark might also group thousands, as in 1,234 */
} FathomNumber;

/* Whether the field is one finite, decimal number. The locale has no say. */
FATHOM_INTERN PetscBool FathomTextToNumber(FathomField field, FathomNumber *number);
