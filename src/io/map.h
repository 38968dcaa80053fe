/* Maps: files that give a value at each place, or at each time. Each rank reads them for itself. */
#pragma once

#include "src/sys/sys.h"

typedef struct _n_FathomMap FathomMap;
struct _n_FathomMap {
  PetscInt dim;     /* 1 for one that takes the time, 2 for the mesh's first two coordinates, 3 for x, y and z */
  PetscInt axes[2]; /* which of x, y and z those two are; set by the caller */
  void    *data;
  /* With `classes`, values are not interpolated. A place without a value gives the fault instead. */
  PetscErrorCode (*sample)(FathomMap *map, const PetscReal x[], PetscBool classes, PetscReal *value, char fault[]);
  PetscErrorCode (*reset)(FathomMap *map);
};

/* Not collective. `part` names a band, a field or a column, or is "". A bad file is no error, but gives the fault. */
FATHOM_INTERN PetscErrorCode MapOpenRaster(const char path[], const char part[], FathomMap *map, char fault[]);
FATHOM_INTERN PetscErrorCode MapOpenVTU(const char path[], const char part[], FathomMap *map, char fault[]);

FATHOM_INTERN PetscErrorCode MapOpenSeries(const char path[], const char part[], FathomMap *map, char fault[]);

#define MapFail(fault, ...) ((void)snprintf(fault, FATHOM_MESSAGE_LENGTH, __VA_ARGS__))
