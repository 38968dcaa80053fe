/* Finds where the rows of an observation file begin, how they are delimited, and what their columns mean. */
#pragma once

#include "src/io/table.h"

typedef enum {
  FATHOM_COLUMN_X,
  FATHOM_COLUMN_Y,
  FATHOM_COLUMN_Z,
  FATHOM_COLUMN_VALUE,
  FATHOM_COLUMN_COMPONENT,
  FATHOM_COLUMN_SIGMA,
  FATHOM_COLUMN_KINDS
} FathomColumnKind;
FATHOM_INTERN const char *const FathomColumnNames[];

typedef struct {
  PetscInt     n, place[FATHOM_COLUMN_KINDS]; /* -1 for a kind that the file lacks */
  char         delimiter;
  FathomCursor header; /* `at` is NULL if there is none */
  FathomCursor data;
} FathomColumns;

/* What is wrong with a file; the cause is empty if nothing is. */
typedef struct {
  PetscInt line; /* or 0, for the file as a whole */
  char     cause[FATHOM_MESSAGE_LENGTH / 2];
} FathomFileFault;

/* Records a fault, and returns PETSC_FALSE. */
FATHOM_INTERN PetscBool FathomFileFail(FathomFileFault *fault, PetscInt line, const char format[], ...)
  PETSC_ATTRIBUTE_FORMAT(3, 4);
/* Whether it succeeded. The row is scratch space. */
FATHOM_INTERN PetscBool FathomColumnsFind(const char text[], PetscInt dim, FathomRow *row, FathomColumns *columns,
                                          FathomFileFault *fault);
