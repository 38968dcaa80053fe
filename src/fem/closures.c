/*
  A walk down the cones of a cell meets each point of its closure, most of them several times. The orientations on the
  way decide where in that walk each dof lies, and a mesh has few patterns of them. So DMPlex is asked once a pattern.
*/
#include "src/fem/closures.h"
#include "src/fem/section.h"

#define MAX_WALK  80 /* that of a hexahedron has 1 + 6 + 24 + 48 points */
#define N_RECIPES 1024

/* All that the order of a closure depends on. */
typedef struct {
  struct {
    int8_t  orientation, coneSize;
    int16_t nDofs;
  } steps[MAX_WALK];
} Pattern;

/* Dof i of a closure is dof sources[i].dof of the point at step sources[i].step. */
typedef struct {
  Pattern  pattern;
  PetscInt n;
  struct {
    int16_t step, dof;
  } sources[];
} Recipe;

struct _n_FathomClosures {
  DM           dm;
  PetscSection section, coneSection;
  PetscInt    *cones, *orientations;
  PetscInt     capacity, *offsets;
  Recipe      *recipes[N_RECIPES]; /* by the hash of their patterns; the newer of two displaces the older */
};

typedef struct {
  Pattern  pattern;
  uint64_t hash;
  PetscInt length, starts[MAX_WALK]; /* the offset of each point's dofs */
} Walk;

PetscErrorCode ClosuresCreate(DM dm, PetscSection section, FathomClosures *closures)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(closures));
  (*closures)->dm      = dm;
  (*closures)->section = section;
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
  PetscInt points[MAX_WALK], length = 1;
  uint64_t hash = 0;

  points[0]     = cell;
  walk->pattern = (Pattern){0};
  for (PetscInt step = 0; step < length; step++) {
    PetscInt       first;
    const PetscInt size  = SectionLookup(closures->coneSection, points[step], &first);
    const PetscInt nDofs = SectionLookup(closures->section, points[step], &walk->starts[step]);

    if (length + size > MAX_WALK || nDofs > INT16_MAX) return PETSC_FALSE;
    walk->pattern.steps[step].coneSize = (int8_t)size;
    walk->pattern.steps[step].nDofs    = (int16_t)nDofs;
    for (PetscInt k = first; k < first + size; k++, length++) {
      points[length]                          = closures->cones[k];
      walk->pattern.steps[length].orientation = (int8_t)closures->orientations[k];
      hash                                    = 33 * hash + (uint64_t)closures->orientations[k];
    }
  }
  walk->length = length;
  walk->hash   = hash * 0x9e3779b97f4a7c15 >> 32;
  return PETSC_TRUE;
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
static PetscErrorCode Learn(const Walk *walk, PetscInt n, const PetscInt offsets[], Recipe **kept)
{
  Recipe  *recipe;
  PetscInt found[MAX_WALK] = {0};

  PetscFunctionBegin;
  PetscCall(PetscMalloc(sizeof(Recipe) + n * sizeof(recipe->sources[0]), &recipe));
  recipe->pattern = walk->pattern;
  recipe->n       = n;
  for (PetscInt i = 0; i < n; i++) {
    PetscInt step = 0;

    while (step < walk->length &&
           (offsets[i] < walk->starts[step] || offsets[i] >= walk->starts[step] + walk->pattern.steps[step].nDofs))
      step++;
    if (step == walk->length || ++found[step] > walk->pattern.steps[step].nDofs) {
      PetscCall(PetscFree(recipe));
      PetscFunctionReturn(PETSC_SUCCESS);
    }
    recipe->sources[i].step = (int16_t)step;
    recipe->sources[i].dof  = (int16_t)(offsets[i] - walk->starts[step]);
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
    for (PetscInt i = 0; i < recipe->n; i++)
      closures->offsets[i] = walk.starts[recipe->sources[i].step] + recipe->sources[i].dof;
  } else {
    PetscCall(AskPlex(closures, cell, n));
    if (kept) PetscCall(Learn(&walk, *n, closures->offsets, kept));
  }
  *offsets = closures->offsets;
  PetscFunctionReturn(PETSC_SUCCESS);
}
