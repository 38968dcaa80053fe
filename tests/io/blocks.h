/* Meshes of rectangular blocks, written as blocks.msh and read back. */
#pragma once

#include "refused.h"

/* The faces of block b are in the groups 10 b + 1 + 2 axis + side, and its cells in group b + 1. */
typedef struct {
  double lower[3], upper[3];
  int    n; /* cells along each axis; 0 ends a list */
} Block;

typedef struct {
  int       dim;
  PetscBool simplex;
  PetscBool merged;   /* nodes at one place are one */
  PetscBool periodic; /* the first block, in x */
  int       normal;   /* of a 2D mesh: 0 for z, 1 for x or 2 for y */
  double    origin[3];
  Block     blocks[4];
} Blocks;

typedef struct {
  int    nNodes, nElements;
  double x[2048][3];
  int    elements[8192][11]; /* the type, the group, the number of nodes and those */
} BlockFile;

/* The node with these steps in a block whose own nodes start at `first`. */
static inline int BlockNode(const Blocks *mesh, const Block *block, const int steps[3], int first, BlockFile *file)
{
  double *x = file->x[file->nNodes];

  for (int d = 0; d < 3; d++) x[d] = block->lower[d] + (block->upper[d] - block->lower[d]) * steps[d] / block->n;
  for (int i = mesh->merged ? 0 : first; i < file->nNodes; i++) {
    if (fabs(file->x[i][0] - x[0]) + fabs(file->x[i][1] - x[1]) + fabs(file->x[i][2] - x[2]) < 1e-12) return i + 1;
  }
  return ++file->nNodes;
}

/* Fills the box that spans one step along `dim` axes with a tensor cell, or with Kuhn's simplices. */
static inline void AddBox(const Blocks *mesh, const Block *block, int first, const int corner[3], int dim,
                          const int axes[3], int group, BlockFile *file)
{
  const int types[2][4]  = {{0, 1, 3, 5}, {0, 1, 2, 4}};
  const int orders[6][3] = {{0, 1, 2}, {1, 0, 2}, {0, 2, 1}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};

  for (int part = 0; part < (!mesh->simplex ? 1 : dim == 3 ? 6 : dim); part++) {
    int *element = file->elements[file->nElements++];

    element[0] = types[mesh->simplex][dim];
    element[1] = group;
    element[2] = mesh->simplex ? dim + 1 : 1 << dim;
    for (int v = 0; v < element[2]; v++) {
      int steps[3] = {corner[0], corner[1], corner[2]};

      for (int d = 0; d < dim; d++) steps[axes[orders[part][d]]] += mesh->simplex ? d < v : (v ^ (v >> 1 & 1)) >> d & 1;
      element[3 + v] = BlockNode(mesh, block, steps, first, file);
    }
  }
}

static inline void AddBlock(const Blocks *mesh, int b, BlockFile *file)
{
  const Block *block = &mesh->blocks[b];
  const int    n = block->n, first = file->nNodes, others[3][3] = {{1, 2}, {0, 2}, {0, 1}};

  for (int c = 0; c < PetscPowInt(n, mesh->dim); c++) {
    const int corner[3] = {c % n, c / n % n, c / n / n};

    AddBox(mesh, block, first, corner, mesh->dim, (const int[]){0, 1, 2}, b + 1, file);
    for (int side = 0; side < 2 * mesh->dim; side++) {
      int moved[3] = {corner[0], corner[1], corner[2]};

      moved[side / 2] += side % 2;
      if (moved[side / 2] == side % 2 * n)
        AddBox(mesh, block, first, moved, mesh->dim - 1, others[side / 2], 10 * b + 1 + side, file);
    }
  }
}

static inline PetscErrorCode WriteBlocks(const Blocks *mesh)
{
  const int  n = mesh->blocks[0].n, nPairs = (int)PetscPowInt(n + 1, mesh->dim - 1);
  const int  sources[3][3] = {{0, 1, 2}, {2, 0, 1}, {0, 2, 1}};
  FILE      *stream        = fopen("blocks.msh", "w");
  BlockFile *file;

  PetscFunctionBeginUser;
  Check(stream, "Cannot write blocks.msh");
  PetscCall(PetscNew(&file));
  for (int b = 0; b < 4 && mesh->blocks[b].n; b++) AddBlock(mesh, b, file);
  (void)fprintf(stream, "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n%d", file->nNodes);
  for (int i = 0; i < file->nNodes; i++) {
    (void)fprintf(stream, "\n%d", i + 1);
    for (int d = 0; d < 3; d++) (void)fprintf(stream, " %.17g", mesh->origin[d] + file->x[i][sources[mesh->normal][d]]);
  }
  (void)fprintf(stream, "\n$EndNodes\n$Elements\n%d", file->nElements);
  for (int e = 0; e < file->nElements; e++) {
    (void)fprintf(stream, "\n%d %d 2 %d 1", e + 1, file->elements[e][0], file->elements[e][1]);
    for (int v = 0; v < file->elements[e][2]; v++) (void)fprintf(stream, " %d", file->elements[e][3 + v]);
  }
  (void)fprintf(stream, "\n$EndElements\n$Periodic\n1\n%d 2 1\n%d\n", mesh->dim - 1, mesh->periodic ? nPairs : 0);
  for (int i = 0; i < nPairs && mesh->periodic; i++)
    (void)fprintf(stream, "%d %d\n", BlockNode(mesh, mesh->blocks, (const int[]){n, i % (n + 1), i / (n + 1)}, 0, file),
                  BlockNode(mesh, mesh->blocks, (const int[]){0, i % (n + 1), i / (n + 1)}, 0, file));
  (void)fputs("$EndPeriodic\n", stream);
  PetscCall(PetscFree(file));
  Check(!fclose(stream), "Cannot write blocks.msh");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode CreateBlocks(const Blocks *blocks, const char options[], DM *mesh)
{
  char defaults[256];

  PetscFunctionBeginUser;
  if (PetscGlobalRank == 0) PetscCall(WriteBlocks(blocks));
  PetscCall(PetscSNPrintf(defaults, sizeof(defaults), "-dm_plex_filename blocks.msh %s", options));
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD, defaults, mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}
