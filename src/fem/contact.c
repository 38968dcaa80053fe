/*
  A mesh covers no place twice if the two cells of each inner face lie on its two sides, and no point of the boundary
  lies in another cell. The first takes one pass over the cells; the second, a few searches for each boundary face.
*/
#include "src/fem/contact.h"
#include "src/fem/cells.h"
#include "src/fem/cellsearch.h"
#include "src/fem/faces.h"
#include "src/fem/place.h"
#include "src/fem/seam.h"

/* As fractions of the way from a cell's centre to its face */
#define BEYOND 1.001 /* a narrower gap is a crack */
#define WITHIN 0.75  /* the lips of a curved crack may cross, but not so far */

typedef struct {
  DM               dm;
  FathomCellSearch search;
  FathomFaces      faces;
  char            *fault;
} Survey;

/* A point of face f: the centre, moved `toward` of the way to corner k. `reach` scales it from the cell's centre. */
static void Locate(Survey *survey, PetscInt cell, PetscInt f, PetscInt k, PetscReal toward, PetscReal reach,
                   PetscReal x[3])
{
  FathomCellSearch *search = &survey->search;
  const PetscInt    dim    = search->shapes.element.dim;
  PetscReal         xi[3]  = {0};

  for (PetscInt d = 0; d < dim; d++) {
    xi[d] = toward * survey->faces.corners[f][k][d] + (1 - toward) * survey->faces.centres[f][d];
    xi[d] += (reach - 1) * (xi[d] - search->centre[d]);
  }
  ElementTabulate(&search->shapes.element, xi, search->values, NULL);
  CellShapesMap(&search->shapes, cell, search->values, NULL, x, NULL);
}

/* Whether a point of a face lies in a cell other than the face's own and, unless it is -1, those around a vertex. */
static PetscErrorCode IsCovered(Survey *survey, PetscInt cell, PetscInt vertex, const PetscReal x[3],
                                PetscBool *covered)
{
  FathomCellSearch *search = &survey->search;
  FathomBoxSearch   boxes;
  PetscInt          other, size = 0, *star = NULL;

  PetscFunctionBegin;
  *covered = PETSC_FALSE;
  if (vertex >= 0) PetscCall(DMPlexGetTransitiveClosure(survey->dm, vertex, PETSC_FALSE, &size, &star));
  BoxSearchBegin(&search->tree, search->shapes.element.dim, x, &boxes);
  while (!*covered && (other = BoxSearchNext(&search->tree, &boxes)) >= 0) {
    PetscBool own = (PetscBool)(other == cell);

    for (PetscInt i = 0; i < size && !own; i++) own = (PetscBool)(star[2 * i] == search->shapes.cells[other]);
    if (!own) *covered = (PetscBool)(CellSearchGap(search, other, x) <= (vertex >= 0 ? 1 : 0));
  }
  if (star) PetscCall(DMPlexRestoreTransitiveClosure(survey->dm, vertex, PETSC_FALSE, &size, &star));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps the first fault. */
static PetscErrorCode Refuse(Survey *survey, PetscInt cell, PetscInt f, PetscInt k, PetscReal toward,
                             const char cause[], const char advice[])
{
  PetscReal x[3];

  PetscFunctionBegin;
  Locate(survey, cell, f, k, toward, 1, x);
  if (!survey->fault[0])
    PetscCall(PetscSNPrintf(survey->fault, FATHOM_MESSAGE_LENGTH, "%s at %s%s", cause,
                            PlaceFormat(survey->search.shapes.element.dim, x).text, advice));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckOverlap(Survey *survey, PetscInt cell, PetscInt f)
{
  PetscReal x[3];
  PetscBool covered;

  PetscFunctionBegin;
  Locate(survey, cell, f, 0, 0, WITHIN, x);
  PetscCall(IsCovered(survey, cell, -1, x, &covered));
  if (covered)
    PetscCall(Refuse(survey, cell, f, 0, 0, "two of its parts overlap",
                     ". Cut one out of the other, as Gmsh's BooleanFragments does"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tries each corner that is not yet `seen`, and a point just outside the face near each. */
static PetscErrorCode CheckTouch(Survey *survey, PetscInt cell, PetscInt f, PetscBT seen)
{
  PetscInt *closure = NULL, size;

  PetscFunctionBegin;
  PetscCall(DMPlexGetTransitiveClosure(survey->dm, survey->search.shapes.cells[cell], PETSC_TRUE, &size, &closure));
  for (PetscInt i = 0; i < 2 * survey->faces.nCorners; i++) {
    const PetscInt k       = i % survey->faces.nCorners,
                   vertex  = i < survey->faces.nCorners ? closure[2 * survey->faces.places[f][k]] : -1;
    const PetscReal toward = vertex < 0 ? 0.5 : 1;
    PetscReal       x[3];
    PetscBool       covered;

    if (vertex >= 0 && PetscBTLookupSet(seen, vertex)) continue;
    Locate(survey, cell, f, k, toward, vertex < 0 ? BEYOND : 1, x);
    PetscCall(IsCovered(survey, cell, vertex, x, &covered));
    if (covered)
      PetscCall(Refuse(survey, cell, f, k, toward, "two of its parts touch without sharing their nodes",
                       ". Join them, as Gmsh's BooleanFragments or Coherence does, or give -mesh_cracks if a crack is "
                       "meant"));
  }
  PetscCall(DMPlexRestoreTransitiveClosure(survey->dm, survey->search.shapes.cells[cell], PETSC_TRUE, &size, &closure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A cell's cone says which way round it sees each face; the two cells of a face must differ in that, or be mirrored. */
static PetscErrorCode CheckFolds(Survey *survey)
{
  FathomCellSearch *search = &survey->search;
  unsigned char    *sides; /* for each face, a bit for each side that has a cell */
  PetscInt          start, end;
  PetscBool         joined;

  PetscFunctionBegin;
  PetscCall(DMHasLabel(survey->dm, FATHOM_SEAM, &joined));
  PetscCall(DMPlexGetHeightStratum(survey->dm, 1, &start, &end));
  PetscCall(PetscCalloc1(end - start, &sides));
  ElementTabulate(&search->shapes.element, search->centre, search->values, search->gradients);
  for (PetscInt cell = 0; cell < search->shapes.nCells && !survey->fault[0]; cell++) {
    const int       sign = CellShapesSign(&search->shapes, cell, search->gradients);
    const PetscInt *faces, *orientations;

    PetscCall(DMPlexGetCone(survey->dm, search->shapes.cells[cell], &faces));
    PetscCall(DMPlexGetConeOrientation(survey->dm, search->shapes.cells[cell], &orientations));
    for (PetscInt f = 0; f < survey->faces.n && sign; f++) {
      const unsigned char side = (orientations[f] < 0) == (sign < 0) ? 1 : 2;

      if (sides[faces[f] - start] & side)
        PetscCall(Refuse(survey, cell, f, 0, 0,
                         "its cells overlap or are tangled: two lie on the same side of the face",
                         joined ? ". " FATHOM_SEAM_ADVICE : ""));
      sides[faces[f] - start] |= side;
    }
  }
  PetscCall(PetscFree(sides));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Overlaps come first, since they touch too. */
static PetscErrorCode CheckBoundary(Survey *survey, PetscBool cracks)
{
  const FathomCellShapes *shapes = &survey->search.shapes;
  PetscInt                nPoints;
  PetscBT                 seen;

  PetscFunctionBegin;
  PetscCall(DMPlexGetChart(survey->dm, NULL, &nPoints));
  PetscCall(PetscBTCreate(nPoints, &seen));
  for (int pass = 0; pass < (cracks ? 1 : 2); pass++) {
    for (PetscInt cell = 0; cell < shapes->nCells && !survey->fault[0]; cell++) {
      const PetscInt *faces;

      PetscCall(DMPlexGetCone(survey->dm, shapes->cells[cell], &faces));
      for (PetscInt f = 0, size; f < survey->faces.n; f++) {
        PetscCall(DMPlexGetSupportSize(survey->dm, faces[f], &size));
        if (size == 1) PetscCall(pass ? CheckTouch(survey, cell, f, seen) : CheckOverlap(survey, cell, f));
      }
    }
  }
  PetscCall(PetscBTDestroy(&seen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFindContact(DM dm, PetscBool cracks, char fault[FATHOM_MESSAGE_LENGTH])
{
  Survey                 survey = {.dm = dm, .fault = fault};
  DMPolytopeType         shape;
  DMPlexInterpolatedFlag interpolated;
  PetscInt               dim, embedding;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetCoordinateDim(dm, &embedding));
  PetscCall(PlexGetShape(dm, &shape));
  PetscCall(DMPlexIsInterpolatedCollective(dm, &interpolated));
  if (dim != embedding || interpolated != DMPLEX_INTERPOLATED_FULL ||
      (shape != DM_POLYTOPE_TRIANGLE && shape != DM_POLYTOPE_QUADRILATERAL && shape != DM_POLYTOPE_TETRAHEDRON &&
       shape != DM_POLYTOPE_HEXAHEDRON))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CellSearchSetUp(dm, &survey.search));
  PetscCall(FacesDescribe(shape, &survey.faces));
  PetscCall(CheckFolds(&survey));
  PetscCall(CheckBoundary(&survey, cracks));
  PetscCall(CellSearchReset(&survey.search));
  PetscCall(CellShapesForget(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
