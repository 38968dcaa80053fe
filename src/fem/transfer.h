/* Coarser spaces under those of a DMPlex or a DMDA, and the interpolations from them. No DM that is given is changed. */
#pragma once

#include <petscdmda.h>
#include <petscdmplextransform.h>
#include "src/fem/space.h"

/* How the cells of a regular refinement lie in their parents. Owned cell c is child c % nChildren of c / nChildren. */
typedef struct {
  DMPlexTransform transform;
  PetscInt        dim, nChildren;
  PetscReal       origins[8][3]; /* where each child has its first vertex, in the parent's reference cell */
  PetscReal       axes[8][3][3]; /* [child][axis]: where a unit step along that axis of the child leads */
} FathomRefinement;

/* Collective. Leaves the transform NULL unless fine is the regular refinement of coarse, with cells of one shape. */
FATHOM_INTERN PetscErrorCode RefinementSetUp(DM coarse, DM fine, FathomRefinement *refinement);
FATHOM_INTERN PetscErrorCode RefinementReset(FathomRefinement *refinement);
/* From the reference cell of a child to that of its parent. */
FATHOM_INTERN void RefinementMap(const FathomRefinement *refinement, PetscInt child, const PetscReal xi[],
                                 PetscReal parent[]);

/* Collective. The highest degree of the fields of a DMPlex, or why they are not all Lagrange spaces. */
FATHOM_INTERN PetscErrorCode PlexGetDegree(DM dm, PetscInt *degree, PetscBool *continuous, const char *whyNot[]);

/* A set of fields has a bit for each. */
#define FATHOM_ALL_FIELDS ((1U << FATHOM_MAX_FIELDS) - 1)

/*
  Collective. A DM with some fields of `fine`, continuous and of at most this degree, or as they are with PETSC_DETERMINE.
  It lies on the same mesh or, given a refinement, on the coarse one. Its constraints follow from the fine section.
*/
FATHOM_INTERN PetscErrorCode PlexCreateSubspace(DM fine, const FathomRefinement *refinement, unsigned fields,
                                                PetscInt degree, DM *coarse);
/* Collective. Lends the DM of some fields, and creates the places of its entries in a global Vec of them all. */
FATHOM_INTERN PetscErrorCode PlexGetFields(DM dm, unsigned fields, DM *part);
FATHOM_INTERN PetscErrorCode PlexCreateFieldsIS(DM dm, unsigned fields, IS *is);
/* The interpolation of one field. Row child * nNodes + node of its sparse table is the parent's basis at that node. */
typedef struct {
  FathomSpace coarse, fine;
  PetscInt    nChildren, *starts, *nodes;
  PetscReal  *values;
} FathomTransfer;

FATHOM_INTERN PetscErrorCode TransferSetUp(FathomSpace from, FathomSpace to, const FathomRefinement *refinement,
                                           FathomTransfer *transfer);
FATHOM_INTERN PetscErrorCode TransferReset(FathomTransfer *transfer);
/* Collective. The AIJ matrix that embeds a subspace of all the fields in `fine`. It stores no zeros. */
FATHOM_INTERN PetscErrorCode PlexCreateInterpolation(DM coarse, DM fine, const FathomRefinement *refinement, Mat *P);

/* The points of a DMDA or of a grid below it, numbered as a DMDA's are. Unlike there, a rank may own none. */
typedef struct {
  MPI_Comm  comm;
  PetscInt  nComponents;
  PetscInt  nRanks[3], *starts[3]; /* along an axis, rank i owns the points starts[i] to starts[i + 1] - 1 */
  PetscInt  cuts[3];               /* the DMDA's refinement factors */
  PetscBool periodic[3];
} FathomGrid;

FATHOM_INTERN PetscErrorCode GridSetUp(DM da, FathomGrid *grid);
FATHOM_INTERN PetscErrorCode GridReset(FathomGrid *grid);
/* Collective. Makes the grid coarser and gives the multilinear interpolation back, or NULL if no axis can be cut. */
FATHOM_INTERN PetscErrorCode GridCoarsen(FathomGrid *grid, Mat *P, PetscInt *largestCut);
