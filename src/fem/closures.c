/*
  A walk down the cones of a cell, as far as its edges, meets each point of its closure or an edge that ends in it. The
  orientations on the way decide where each dof lies, and a mesh has few patterns of them. So DMPlex is asked once a pattern.
*/
#include "src/fem/closures.h"
#include "src/fem/section.h"

#define MAX_WALK  32 /* that of a hexahedron has 1 + 6 + 24 points */
#define N_RECIPES 1024

/* All that the order of a closure depends on: four bits for each orientation. */
typedef struct {
  uint64_t high, low;
} Pattern;

/* A dof of the point at a step, or of one end of that edge. */
typedef struct {
  int8_t  step, end; /* the second is -1 for the point itself */
  int16_t dof;
  int     dim; /* of the point at that step */
} Source;

typedef struct {
  Pattern  pattern;
  PetscInt n;
  Source   sources[];
} Recipe;

struct _n_FathomClosures {
  DM           dm;
  PetscSection section;
  PetscInt    *cones, *orientations;
  struct {
    PetscInt start, offset, size; /* the first point, where its cone lies, and the size of each */
  } strata[4];
  PetscInt dim;    /* or 0 if patterns do not decide */
  PetscInt nFaces; /* of a cell that the walk takes, at most */
  PetscInt capacity, *offsets;
  Recipe  *recipes[N_RECIPES]; /* by the hash of their patterns; the newer of two displaces the older */
};

typedef struct {
  Pattern  pattern;
  PetscInt ends[4];          /* of the steps of each dimension, which goes down along the walk */
  PetscInt places[MAX_WALK]; /* of the points in their strata */
} Walk;

/* Whether the mesh has all its faces and edges, and the points of each dimension have equally many dofs and cone points. */
static PetscErrorCode ReadStrata(FathomClosures closures, PetscInt dim, PetscBool *uniform)
{
  const DM     dm      = closures->dm;
  PetscSection section = closures->section, sizes;
  PetscInt     depth, start, end, offset;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepth(dm, &depth));
  PetscCall(DMPlexGetConeSection(dm, &sizes));
  *uniform = (PetscBool)(depth == dim && dim <= 3);
  for (PetscInt d = 0; d <= dim && *uniform; d++) {
    PetscCall(DMPlexGetDepthStratum(dm, d, &start, &end));
    const PetscInt n = SectionLookup(section, start, &offset);

    closures->strata[d].start = start;
    closures->strata[d].size  = SectionLookup(sizes, start, &closures->strata[d].offset);
    *uniform = (PetscBool)(n <= INT16_MAX && SectionIsEven(section, start, end) && SectionIsEven(sizes, start, end));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ClosuresCreate(DM dm, PetscSection section, FathomClosures *result)
{
  FathomClosures closures;
  PetscInt       dim, offset, nAbove = 0;
  PetscBool      uniform = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscNew(&closures));
  closures->dm      = dm;
  closures->section = section;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(ReadStrata(closures, dim, &uniform));
  closures->dim = uniform ? dim : 0;
  for (PetscInt d = 1; d <= closures->dim; d++) nAbove += SectionLookup(section, closures->strata[d].start, &offset);
  /* The first two faces of a cell have all its vertices. */
  closures->nFaces = closures->dim == 3 && !nAbove ? 2 : MAX_WALK;
  PetscCall(DMPlexGetCones(dm, &closures->cones));
  PetscCall(DMPlexGetConeOrientations(dm, &closures->orientations));
  *result = closures;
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

/* The next cells mostly lead to the next points, but along more tracks than a processor follows by itself. */
static inline const PetscInt *FetchAhead(const PetscInt *entry)
{
  __builtin_prefetch((const char *)entry + 128);
  return entry;
}

/* False if the walk does not fit. */
static PetscBool WalkDown(FathomClosures closures, PetscInt cell, Walk *walk)
{
  PetscInt step = 0, length = 1;
  uint64_t high = 0, low = 0;

  walk->places[0]           = cell - closures->strata[closures->dim].start;
  walk->ends[closures->dim] = length;
  for (PetscInt d = closures->dim; d > 1; d--) {
    const PetscInt        stride = closures->strata[d].size, size = step ? stride : PetscMin(stride, closures->nFaces);
    const PetscInt        first = closures->strata[d - 1].start, end = length;
    const PetscInt *const cones        = &closures->cones[closures->strata[d].offset];
    const PetscInt *const orientations = &closures->orientations[closures->strata[d].offset];

    if (length + (length - step) * size > MAX_WALK) return PETSC_FALSE;
    for (; step < end; step++) {
      FetchAhead(&cones[walk->places[step] * stride]);
      FetchAhead(&orientations[walk->places[step] * stride]);
      for (PetscInt k = walk->places[step] * stride, last = k + size; k < last; k++) {
        walk->places[length++] = cones[k] - first;
        high                   = high << 4 | low >> 60;
        low                    = low << 4 | ((uint64_t)orientations[k] & 15);
      }
    }
    walk->ends[d - 1] = length;
  }
  walk->pattern = (Pattern){high, low};
  return (PetscBool)(closures->dim > 0);
}

static inline PetscInt PointOf(FathomClosures closures, const Walk *walk, Source source)
{
  const PetscInt place = walk->places[source.step];

  return source.end < 0 ? closures->strata[source.dim].start + place
                        : *FetchAhead(&closures->cones[closures->strata[1].offset + 2 * place + source.end]);
}

/* The first source that leads to an offset. False if none does. */
static PetscBool Find(FathomClosures closures, const Walk *walk, PetscInt offset, Source *source)
{
  for (*source = (Source){.dim = (int)closures->dim}; source->step < walk->ends[1]; source->step++) {
    source->dim -= source->step == walk->ends[source->dim];
    for (source->end = -1; source->end < (source->dim > 1 ? 0 : 2); source->end++) {
      PetscInt       start;
      const PetscInt n = SectionLookup(closures->section, PointOf(closures, walk, *source), &start);

      source->dof = (int16_t)(offset - start);
      if (offset >= start && offset < start + n) return PETSC_TRUE;
    }
  }
  return PETSC_FALSE;
}

static inline size_t Hash(Pattern pattern)
{
  const uint64_t odd = 0x9e3779b97f4a7c15;

  return ((pattern.high * odd ^ pattern.low) * odd >> 54) % N_RECIPES;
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
  Recipe **kept = WalkDown(closures, cell, &walk) ? &closures->recipes[Hash(walk.pattern)] : NULL;

  PetscFunctionBegin;
  if (kept && *kept && (*kept)->pattern.high == walk.pattern.high && (*kept)->pattern.low == walk.pattern.low) {
    const Source   *sources = (*kept)->sources;
    const PetscInt *starts = closures->section->atlasOff, first = closures->section->pStart, size = (*kept)->n;
    PetscInt *restrict result = closures->offsets;

    for (PetscInt i = 0; i < size; i++)
      result[i] = *FetchAhead(&starts[PointOf(closures, &walk, sources[i]) - first]) + sources[i].dof;
    *n = size;
  } else {
    PetscCall(AskPlex(closures, cell, n));
    if (kept) PetscCall(Learn(closures, &walk, *n, kept));
  }
  *offsets = closures->offsets;
  PetscFunctionReturn(PETSC_SUCCESS);
}
