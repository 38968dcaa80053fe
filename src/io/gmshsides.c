/*
  Pairs the faces of a Gmsh mesh's periodic sides. PETSc's reader joins nodes instead, and so takes different edges for
  one where a period has fewer than three cells.
*/
#include "src/io/gmshplex.h"
#include "src/fem/contact.h"
#include "src/fem/place.h"
#include "src/fem/seam.h"
#include "src/fem/sets.h"

typedef struct {
  FathomGmshCells *source;
  DM               mesh;
  PetscInt        *images; /* [point]: for the vertices of one periodic side; else -1 */
  PetscInt        *sets;   /* [point]: the vertices that the faces join */
  PetscBT          paired; /* [point] */
  PetscSegBuffer   list;   /* of FathomFacePair */
} Sides;

static void Refuse(FathomGmsh *file, PetscInt node, const char cause[])
{
  GmshRefuse(file, "its periodic sides cannot be joined at %s: %s. " FATHOM_SEAM_ADVICE,
             PlaceFormat(3, &file->x[3 * (size_t)node]).text, cause);
}

/* Pairs a face that starts at this node, if all its vertices have images and both it and its image are on the boundary. */
static PetscErrorCode PairFace(Sides *sides, PetscInt node, PetscInt face)
{
  FathomFacePair pair = {{face, -1}, {0}}, *entry;
  PetscInt       n, corners[4], size;

  PetscFunctionBegin;
  PetscCall(PlexGetCorners(sides->mesh, face, &n, corners));
  if (corners[0] != sides->source->vertices[node]) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt v = 0; v < n; v++) pair.images[v] = sides->images[corners[v]];
  PetscCall(PlexFindPoint(sides->mesh, sides->source->cellType->dim - 1, n, pair.images, &pair.faces[1]));
  if (pair.faces[1] < 0 || pair.faces[1] == face) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < 2; k++) {
    PetscCall(DMPlexGetSupportSize(sides->mesh, pair.faces[k], &size));
    if (size != 1) PetscFunctionReturn(PETSC_SUCCESS);
  }
  /* A file that repeats its mesh repeats the pairs. */
  if (SetsFind(sides->sets, face) == SetsFind(sides->sets, pair.faces[1])) PetscFunctionReturn(PETSC_SUCCESS);
  (void)SetsUnite(sides->sets, face, pair.faces[1]);
  for (int k = 0; k < 2; k++) {
    if (PetscBTLookupSet(sides->paired, pair.faces[k])) Refuse(&sides->source->file, node, "a face has several images");
  }
  for (PetscInt v = 0; v < n; v++) (void)SetsUnite(sides->sets, corners[v], pair.images[v]);
  PetscCall(PetscSegBufferGet(sides->list, 1, &entry));
  *entry = pair;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The faces of one periodic entity, whose nodes are those of these pairs. */
static PetscErrorCode PairSide(Sides *sides, const FathomGmshPair *first, const FathomGmshPair *end)
{
  const PetscInt *vertices = sides->source->vertices;
  PetscInt        firstFace, endFace;

  PetscFunctionBegin;
  PetscCall(DMPlexGetHeightStratum(sides->mesh, 1, &firstFace, &endFace));
  for (const FathomGmshPair *pair = first; pair < end; pair++) {
    if (vertices[pair->copy] >= 0) sides->images[vertices[pair->copy]] = vertices[pair->original];
  }
  for (const FathomGmshPair *pair = first; pair < end; pair++) {
    PetscInt size, *star = NULL;

    if (vertices[pair->copy] < 0) continue;
    PetscCall(DMPlexGetTransitiveClosure(sides->mesh, vertices[pair->copy], PETSC_FALSE, &size, &star));
    for (PetscInt i = 0; i < size; i++) {
      if (star[2 * i] >= firstFace && star[2 * i] < endFace) PetscCall(PairFace(sides, pair->copy, star[2 * i]));
    }
    PetscCall(DMPlexRestoreTransitiveClosure(sides->mesh, vertices[pair->copy], PETSC_FALSE, &size, &star));
  }
  for (const FathomGmshPair *pair = first; pair < end; pair++) {
    if (vertices[pair->copy] >= 0) sides->images[vertices[pair->copy]] = -1;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A file that joins no faces only asked for matching nodes. One that joins some must not leave it open which. */
static PetscErrorCode PairSides(FathomGmshCells *source, DM mesh, PetscCount *n, FathomFacePair *faces[])
{
  FathomGmsh           *file  = &source->file;
  const FathomGmshPair *end   = file->pairs + file->nPairs;
  Sides                 sides = {.source = source, .mesh = mesh};
  PetscInt              nPoints;

  PetscFunctionBegin;
  PetscCall(DMPlexGetChart(mesh, NULL, &nPoints));
  PetscCall(PetscMalloc2(nPoints, &sides.images, nPoints, &sides.sets));
  PetscCall(PetscBTCreate(nPoints, &sides.paired));
  PetscCall(PetscSegBufferCreate(sizeof(FathomFacePair), 256, &sides.list));
  for (PetscInt p = 0; p < nPoints; p++) {
    sides.images[p] = -1;
    sides.sets[p]   = p;
  }
  for (const FathomGmshPair *first = file->pairs, *next = first; first < end; first = next) {
    while (next < end && next->dim == first->dim && next->entity == first->entity) next++;
    if (first->dim == source->cellType->dim - 1) PetscCall(PairSide(&sides, first, next));
  }
  PetscCall(PetscSegBufferGetSize(sides.list, n));
  for (const FathomGmshPair *pair = file->pairs; pair < end && *n; pair++) {
    const PetscInt copy = source->vertices[pair->copy], original = source->vertices[pair->original];

    if (copy >= 0 && original >= 0 && SetsFind(sides.sets, copy) != SetsFind(sides.sets, original))
      Refuse(file, pair->copy, "this node has an image, but no boundary face around it has one");
  }
  PetscCall(PetscSegBufferExtractAlloc(sides.list, faces));
  PetscCall(PetscSegBufferDestroy(&sides.list));
  PetscCall(PetscBTDestroy(&sides.paired));
  PetscCall(PetscFree2(sides.images, sides.sets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GmshJoinSides(FathomGmshCells *source, DM *mesh)
{
  FathomGmsh     *file  = &source->file;
  FathomFacePair *faces = NULL;
  PetscCount      n     = 0;
  PetscBool       wanted;
  DM              joined;

  PetscFunctionBegin;
  if (file->nPairs) PetscCall(PairSides(source, *mesh, &n, &faces));
  wanted = (PetscBool)(n && !file->fault[0]);
  PetscCallMPI(MPI_Bcast(&wanted, 1, MPI_C_BOOL, 0, PetscObjectComm((PetscObject)*mesh)));
  if (wanted) {
    PetscCall(
      PlexJoinFaces(*mesh, (PetscInt)n, faces, file->turned ? FATHOM_SEAM_TURNED : FATHOM_SEAM_SHIFTED, &joined));
    if (joined) {
      PetscCall(DMDestroy(mesh));
      *mesh = joined;
      PetscCall(PlexFindContact(joined, PETSC_TRUE, file->fault)); /* sides that face the same way */
    } else GmshRefuse(file, "its periodic sides would join an edge to its own reverse. " FATHOM_SEAM_ADVICE);
  }
  PetscCall(PetscFree(faces));
  PetscFunctionReturn(PETSC_SUCCESS);
}
