/*
  Gmsh's files, MSH 2.2 and 4.1. PETSc's reader trusts the numbers in a file, fails on rank 0 alone, drops the third
  coordinate of any surface, and loses or invents physical groups. So a file is parsed here, and PETSc gets its cells only.
*/
#pragma once

#include "src/sys/sys.h"

typedef struct {
  int code, dim, nVertices, nNodes; /* the vertices are the first nodes */
} FathomGmshType;

/* An element has an entry for each of its physical groups, perhaps with its nodes in another order, and may be repeated. */
typedef struct {
  const FathomGmshType *type;
  const PetscInt       *nodes; /* counted from 0 in the order of the file */
  PetscInt              group; /* or 0 */
} FathomGmshElement;

/* A node of a periodic entity, and the node that it copies. Those of one entity are consecutive. */
typedef struct {
  PetscInt copy, original;
  PetscInt dim, entity;
} FathomGmshPair;

typedef struct {
  int  dim, group;
  char text[256];
} FathomGmshName;

typedef struct {
  int                nNames;
  FathomGmshName    *names;
  PetscInt           nNodes;
  PetscCount         nElements;
  double            *x; /* [node][3] */
  FathomGmshElement *elements;
  PetscSegBuffer     storage; /* of the elements' nodes */
  PetscCount         nPairs;
  FathomGmshPair    *pairs;
  PetscBool          turned;                       /* some copies are not merely shifted */
  char               fault[FATHOM_MESSAGE_LENGTH]; /* why the file cannot be used, or "" */
} FathomGmsh;

/* Not collective. A bad file is no error, but sets the fault. `gmsh` starts as zero, and has no pairs unless `periodic`. */
FATHOM_INTERN PetscErrorCode GmshLoad(const char path[], PetscBool periodic, FathomGmsh *gmsh);
FATHOM_INTERN PetscErrorCode GmshReset(FathomGmsh *gmsh);
/* Keeps the first fault. */
FATHOM_INTERN void GmshRefuse(FathomGmsh *gmsh, const char format[], ...) PETSC_ATTRIBUTE_FORMAT(2, 3);
