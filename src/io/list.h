/* Lists of values as users write them: numbers, names, expressions and files, with commas between them. */
#pragma once

#include "src/sys/sys.h"

typedef struct {
  PetscInt n;
  char   **items, *text;
} FathomList;

/* Commas in brackets and quotes do not split. NULL or blanks give no items, as an option does that is not set. */
FATHOM_INTERN PetscErrorCode ListSplit(const char text[], FathomList *list);
FATHOM_INTERN PetscErrorCode ListFromOption(PetscOptions options, const char prefix[], const char name[],
                                            FathomList *list);
FATHOM_INTERN PetscErrorCode ListReset(FathomList *list);
/* The same text, for PetscFree(), with every file in double quotes, and the directory before those that are relative. */
FATHOM_INTERN PetscErrorCode ListQuoteFiles(const char text[], const char directory[], char *quoted[]);

/* Whether all of a text is a number, which `value` gets unless it is NULL; or the name of a raster, a VTU file or a series. */
FATHOM_INTERN PetscBool TextIsNumber(const char text[], PetscReal *value);
FATHOM_INTERN PetscBool TextIsMap(const char text[]);
