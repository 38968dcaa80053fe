/*
  A walk down the cones of a cell, as far as its edges, meets each point of its closure or an edge that ends in it. The
  orientations on the way decide where each dof lies, and a mesh has few patterns of them. So DMPlex is asked once a pattern.
*/
#include "src/fem/closures.h"
#include "src/fem/section.h"

#define MAX_WALK  32 /* that of a hexahedron has 1 + 6 + 24 points */
#define N_RECIPES 1024

/* All that the order of a closure depends on. */
typedef struct {
  int8_t orientations[MAX_WALK], coneSizes[MAX_WALK];
} Pattern;

/* A dof of the point at a step, or of one end of that edge. */
typedef struct {
  int8_t  step, end; /* the second is -1 for the point itself */
  int16_t dof;
} Source;

typedef struct {
  Pattern  pattern;
  PetscInt n;
  Source   sources[];
} Recipe;

struct _n_FathomClosures {
  DM           dm;
  PetscSection section, coneSection;
  PetscInt    *cones, *orientations;
  PetscInt     dim;    /* or 0 if patterns do not decide */
  PetscInt     nFaces; /* of a cell that the walk takes, at most */
  PetscInt     capacity, *offsets;
  Recipe      *recipes[N_RECIPES]; /* by the hash of their patterns; the newer of two displaces the older */
};

typedef struct {
  Pattern  pattern;
  uint64_t hash;
  PetscInt firstEdge, length, points[MAX_WALK];
} Walk;

/* Whether the mesh has all its faces and edges, and the points of each dimension have equally many dofs. */
static PetscErrorCode IsUniform(DM dm, PetscSection section, PetscInt dim, PetscBool *uniform)
{
  PetscInt depth, start, end, offset;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepth(dm, &depth));
  *uniform = (PetscBool)(depth == dim);
  for (PetscInt d = 0; d <= dim && *uniform; d++) {
    PetscCall(DMPlexGetDepthStratum(dm, d, &start, &end));
    const PetscInt n = SectionLookup(section, start, &offset);

    *uniform = (PetscBool)(n <= INT16_MAX);
    for (PetscInt p = start; p < end; p++) *uniform &= SectionLookup(section, p, &offset) == n;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ClosuresCreate(DM dm, PetscSection section, FathomClosures *closures)
{
  PetscInt  dim;
  PetscBool uniform;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(IsUniform(dm, section, dim, &uniform));
  PetscCall(PetscNew(closures));
  (*closures)->nFaces = MAX_WALK;
  if (uniform && dim == 3) {
    PetscInt start, offset, n = 0;

    for (PetscInt d = 1; d <= dim; d++) {
      PetscCall(DMPlexGetDepthStratum(dm, d, &start, NULL));
      n += SectionLookup(section, start, &offset);
    }
    /* The first two faces of a cell have all its vertices. */
    if (!n) (*closures)->nFaces = 2;
  }
  (*closures)->dm      = dm;
  (*closures)->section = section;
  (*closures)->dim     = uniform ? dim : 0;
  PetscCall(DMPlexGetConeSection(dm, &(*closures)->coneSection));
  PetscCall(DMPlexGetCones(dm, &(*closures)->cones));
  PetscCall(DMPlexGetConeOrientations(dm, &(*closures)->orientations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ClosuresDestroy(FathomClosures *closures)
{
  PetscFunctionBegin;
  if (!*closures) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < N_RECIPES; k++) PetscCall(PetscFree((*closures)->recipes[k]));
  PetscCall(PetscFree((*closures)->offsets));
  PetscCall(PetscFree(*closures));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* False if the walk does not fit. */
static PetscBool WalkDown(FathomClosures closures, PetscInt cell, Walk *walk)
{
  PetscInt step = 0, length = 1;
  uint64_t hash = 0;

  walk->points[0] = cell;
  walk->pattern   = (Pattern){0};
  for (PetscInt d = closures->dim; d > 1; d--) {
    for (const PetscInt end = length; step < end; step++) {
      PetscInt       first;
      const PetscInt all  = SectionLookup(closures->coneSection, walk->points[step], &first);
      const PetscInt size = step ? all : PetscMin(all, closures->nFaces);

      if (length + size > MAX_WALK) return PETSC_FALSE;
      walk->pattern.coneSizes[step] = (int8_t)all;
      for (PetscInt k = first; k < first + size; k++, length++) {
        walk->points[length]               = closures->cones[k];
        walk->pattern.orientations[length] = (int8_t)closures->orientations[k];
        hash                               = 33 * hash + (uint64_t)closures->orientations[k];
      }
    }
  }
  walk->firstEdge = step;
  walk->length    = length;
  walk->hash      = hash * 0x9e3779b97f4a7c15 >> 32;
  return (PetscBool)(closures->dim > 0);
}

/* The number of dofs at the point of a source, and the offset of the first. */
static inline PetscInt LookUp(FathomClosures closures, const Walk *walk, Source source, PetscInt *offset)
{
  PetscInt point = walk->points[source.step], first;

  if (source.end >= 0) {
    SectionLookup(closures->coneSection, point, &first);
    point = closures->cones[first + source.end];
  }
  return SectionLookup(closures->section, point, offset);
}

/* The first source that leads to an offset. False if none does. */
static PetscBool Find(FathomClosures closures, const Walk *walk, PetscInt offset, Source *source)
{
  for (source->step = 0; source->step < walk->length; source->step++) {
    for (source->end = -1; source->end < (source->step < walk->firstEdge ? 0 : 2); source->end++) {
      PetscInt       start;
      const PetscInt n = LookUp(closures, walk, *source, &start);

      source->dof = (int16_t)(offset - start);
      if (offset >= start && offset < start + n) return PETSC_TRUE;
    }
  }
  return PETSC_FALSE;
}

static PetscErrorCode AskPlex(FathomClosures closures, PetscInt cell, PetscInt *n)
{
  const PetscSection section = closures->section;
  PetscInt           size, *indices;

  PetscFunctionBegin;
  PetscCall(DMPlexGetClosureIndices(closures->dm, section, section, cell, PETSC_FALSE, &size, &indices, NULL, NULL));
  if (size > closures->capacity) {
    PetscCall(PetscRealloc(size * sizeof(PetscInt), &closures->offsets));
    closures->capacity = size;
  }
  for (PetscInt i = 0; i < size; i++) closures->offsets[i] = indices[i] < 0 ? -(indices[i] + 1) : indices[i];
  *n = size;
  PetscCall(
    DMPlexRestoreClosureIndices(closures->dm, section, section, cell, PETSC_FALSE, &size, &indices, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps the recipe for n offsets, unless one is not on the walk or comes twice, as in a cell that is its own neighbour. */
static PetscErrorCode Learn(FathomClosures closures, const Walk *walk, PetscInt n, Recipe **kept)
{
  Recipe   *recipe;
  PetscBool repeats;

  PetscFunctionBegin;
  PetscCall(PetscCheckDupsInt(n, closures->offsets, &repeats));
  if (repeats) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc(sizeof(Recipe) + n * sizeof(Source), &recipe));
  recipe->pattern = walk->pattern;
  recipe->n       = n;
  for (PetscInt i = 0; i < n; i++) {
    if (Find(closures, walk, closures->offsets[i], &recipe->sources[i])) continue;
    PetscCall(PetscFree(recipe));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscFree(*kept));
  *kept = recipe;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ClosuresGet(FathomClosures closures, PetscInt cell, PetscInt *n, const PetscInt *offsets[])
{
  Walk     walk;
  Recipe **kept = WalkDown(closures, cell, &walk) ? &closures->recipes[walk.hash % N_RECIPES] : NULL;

  PetscFunctionBegin;
  if (kept && *kept && !memcmp(&(*kept)->pattern, &walk.pattern, sizeof(Pattern))) {
    const Recipe *recipe = *kept;

    *n = recipe->n;
    for (PetscInt i = 0, start; i < recipe->n; i++) {
      LookUp(closures, &walk, recipe->sources[i], &start);
      closures->offsets[i] = start + recipe->sources[i].dof;
    }
  } else {
    PetscCall(AskPlex(closures, cell, n));
    if (kept) PetscCall(Learn(closures, &walk, *n, kept));
  }
  *offsets = closures->offsets;
  PetscFunctionReturn(PETSC_SUCCESS);
}
