/* From dates, and from times in other units, to the time of an equation. */
#pragma once

#include "src/sys/sys.h"

typedef struct {
  PetscReal unit;   /* in seconds, or 0 if it is not known */
  PetscReal origin; /* the date of the time 0 in seconds since 1970, or NaN */
  PetscBool zoned;  /* that date has a time zone */
  char      format[64];
} FathomClock;

/* Reads -time_unit, -time_origin and -time_format. */
FATHOM_INTERN PetscErrorCode ClockSetUp(MPI_Comm comm, FathomClock *clock);
/* Reads a date or a number. Returns NULL, or what is wrong with it as the end of a sentence. */
FATHOM_INTERN const char *ClockRead(const FathomClock *clock, const char text[], PetscReal *time);
/* Whether a text has the user's format, even if it is a number too. */
FATHOM_INTERN PetscBool ClockHasFormat(const FathomClock *clock, const char text[]);
/* The seconds in the last unit of time that is a word of a text, or 0. */
FATHOM_INTERN PetscReal ClockFindUnit(const char text[], size_t length);
/* Reads an option of an object that is a list of dates or numbers, for PetscFree(). */
FATHOM_INTERN PetscErrorCode ClockReadOption(PetscObject object, const char name[], PetscInt *n, PetscReal *times[]);
