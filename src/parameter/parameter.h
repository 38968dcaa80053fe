/* The data of a FathomParameter. */
#pragma once

#include <fathom/parameter.h>
#include "src/fem/coarsen.h"
#include "src/sys/names.h"
#include "src/sys/object.h"

FATHOM_INTERN PetscClassId FATHOM_PARAMETER_CLASSID;

typedef enum {
  FATHOM_KIND_FIELD,
  FATHOM_KIND_CELLS,
  FATHOM_KIND_ZONES,
  FATHOM_KIND_SCALAR,
  FATHOM_KIND_KNOWN
} FathomKind;

FATHOM_INTERN const char *const ParameterKinds[];

typedef struct {
  FathomKind  kind;
  DM          dm;        /* on which it is seen: for zones that of the cells, and NULL for a scalar */
  FathomPrior prior;     /* NULL if it is known */
  Vec         values;    /* the known ones; else work */
  Vec         bounds[2]; /* each may be NULL */
  FathomNames zones;
  PetscInt   *zoneOf;  /* [owned cell] */
  PetscInt    start;   /* in this rank's part of the whole */
  PetscInt   *origins; /* [rank]: the global index at which its part starts there */
} FathomParameterBlock;

struct _p_FathomParameter {
  PETSCHEADER(int);
  DM                    mesh;
  FathomNames           names;
  FathomParameterBlock *blocks;
  PetscInt              nUnknown;      /* of the blocks */
  FathomPrior           prior;         /* of the whole, from the set-up */
  Mat                   interpolation; /* of a coarse copy: to the parameter that it was made from */
};

/* All are collective. The first ends the adding of blocks. */
FATHOM_INTERN PetscErrorCode ParameterSetUp(FathomParameter parameter);
FATHOM_INTERN PetscErrorCode ParameterFind(FathomParameter parameter, const char name[], FathomParameterBlock **block);
/* Takes over the block's objects. */
FATHOM_INTERN PetscErrorCode ParameterAppend(FathomParameter parameter, const char name[],
                                             const FathomParameterBlock *block);
/* New vectors like the whole, or NULL if no block has a bound. */
FATHOM_INTERN PetscErrorCode ParameterCreateBounds(FathomParameter parameter, Vec bounds[2]);

/* map.c. Each component of a space is a block, or a sum of several. */
#define FATHOM_MAX_SUM 8

typedef struct {
  int                   n;
  FathomParameterBlock *blocks[FATHOM_MAX_SUM];
} FathomSum;

FATHOM_INTERN PetscErrorCode ParameterReadSum(FathomParameter parameter, const char text[], FathomSum *sum);
/* A space that holds them exactly. */
FATHOM_INTERN PetscErrorCode ParameterCreateSpace(FathomParameter parameter, PetscInt n, const char *const names[],
                                                  DM *dm);
/* Refuses those that a continuous space cannot take. */
FATHOM_INTERN PetscErrorCode ParameterCheckContinuous(FathomParameter parameter, PetscInt n, const char *const names[],
                                                      const char what[]);
/* The field is P times the whole, plus the known part. P is NULL for the identity, and that part if it is zero. */
FATHOM_INTERN PetscErrorCode ParameterCreateMap(FathomParameter parameter, DM dm, const char *const names[], Mat *P,
                                                Vec *known);
/* Of an unknown block that has a DM: its values at points as a matrix, and on that DM as a new vector. */
FATHOM_INTERN PetscErrorCode ParameterCreateInterpolation(FathomParameter parameter, const char name[], PetscInt n,
                                                          const PetscReal x[], const PetscInt components[], Mat *B);
FATHOM_INTERN PetscErrorCode ParameterCreateField(FathomParameter parameter, const char name[], Vec whole, Vec *field);
/* The whole that is 1 at an entry of a block, and 0 elsewhere. */
FATHOM_INTERN PetscErrorCode ParameterSetUnit(const FathomParameterBlock *block, PetscInt entry, Vec whole);
/* Lends the same blocks on the coarser mesh, or NULL. */
FATHOM_INTERN PetscErrorCode ParameterCoarsen(FathomParameter parameter, FathomCoarsening *coarsening,
                                              FathomParameter *coarse);
