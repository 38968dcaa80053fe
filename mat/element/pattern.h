/* The nonzero pattern of the blocks between two spaces, and where in it each entry of a cell's matrix goes. */
#pragma once

#include <stdint.h>
#include "src/fem/space.h"

/*
  The place of an entry in its row. As in MATMPIAIJ, the columns that the rank owns come first. The cells' places take one
  byte if all rows are that short, and the largest value of their type marks a constrained column.
*/
typedef uint16_t FathomPlace;

typedef struct _n_FathomPattern *FathomPattern;
struct _n_FathomPattern {
  PetscInt *start, *columns; /* the owned rows as CSR with global columns, for new matrices; or NULL */
  PetscInt  nDiagonal, nOffDiagonal;
  PetscInt  nSent, nReceived; /* entries of ghost rows */
  PetscInt  nReceivers;       /* owned rows that get such entries */
  PetscBool narrow;           /* the cells' places are uint8_t */
  PetscSF   sf;               /* from those sent to those received */

  /* In kernel memory */
  PetscInt    *diagonalStart;             /* of the owned rows, then, counting on, of the ghost rows */
  PetscInt    *offDiagonalStart;          /* of the owned rows */
  void        *places;                    /* [item][row][column], for the dofs of all fields */
  PetscInt    *receivers, *receivedStart; /* CSR of the received entries */
  FathomPlace *receivedPlaces;
};

/*
  Collective. The pattern is built once and kept with the space of the rows. Its items are the cells, by their places. With
  `across`, the neighbours follow, and then two for each interface: the rows of one cell with the columns of the other.
*/
FATHOM_INTERN PetscErrorCode PatternGet(DM dm, FathomSpace rows, FathomSpace columns, PetscBool across,
                                        PetscBool withColumns, FathomPattern *pattern);
/* Collective. Frees the pattern of a space with itself, until it is next asked for. */
FATHOM_INTERN PetscErrorCode PatternForget(FathomSpace space);
/* Collective. Frees only the greater part, which serves new matrices alone. */
FATHOM_INTERN PetscErrorCode PatternForgetColumns(FathomSpace space);
