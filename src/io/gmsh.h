/*
  Gmsh's files, MSH 2.2 and 4.1. PETSc's reader trusts the numbers in a file, fails on rank 0 alone, drops the third
  coordinate of any surface, and loses or invents physical groups. So a file is parsed here, and PETSc gets its cells only.
*/
#pragma once

#include "src/sys/sys.h"

typedef struct {
  int code, dim, nVertices, nNodes; /* the vertices are the first nodes */
} FathomGmshType;

/* An element in several physical groups has consecutive entries, one for each. */
typedef struct {
  const FathomGmshType *type;
  const PetscInt       *nodes; /* counted from 0 in the order of the file */
  PetscInt              group; /* or 0 */
} FathomGmshElement;

typedef struct {
  PetscInt           nNodes;
  PetscCount         nElements;
  double            *x; /* [node][3] */
  FathomGmshElement *elements;
  PetscSegBuffer     storage; /* of the elements' nodes */
  PetscBool          periodic;
  char               fault[FATHOM_MESSAGE_LENGTH]; /* why the file cannot be used, or "" */
} FathomGmsh;

/* Not collective. A bad file is no error, but sets the fault. `gmsh` starts as zero. */
FATHOM_INTERN PetscErrorCode FathomGmshLoad(const char path[], FathomGmsh *gmsh);
FATHOM_INTERN PetscErrorCode FathomGmshReset(FathomGmsh *gmsh);
/* Keeps the first fault. */
FATHOM_INTERN void FathomGmshRefuse(FathomGmsh *gmsh, const char format[], ...) PETSC_ATTRIBUTE_FORMAT(2, 3);
