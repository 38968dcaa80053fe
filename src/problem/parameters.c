/* FathomProblem: the section `parameters`. */
#include "src/problem/problem.h"
#include "src/fem/dm.h"
#include "src/io/expression.h"
#include "src/prior/interface/prior.h"
#include <strings.h>

static const char *NameOf(const FathomEntry *entry)
{
  return entry->name[0] ? entry->name : FATHOM_LONE_NAME;
}

PetscErrorCode ProblemCreateField(FathomProblem problem, PetscInt nComponents, PetscInt degree, const char text[],
                                  Vec *field)
{
  DM dm;

  PetscFunctionBegin;
  PetscCall(DMCreateSpace_Internal(problem->mesh, nComponents, degree, (PetscBool)(degree > 0), &dm));
  PetscCall(DMCreateGlobalVector(dm, field));
  CallThenRelease(FieldFillOrDestroy(dm, text, field), DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddZones(const FathomEntry *entry, FathomParameter parameter, FathomPrior *prior)
{
  const char *groups, *map;
  char        label[2 * sizeof(FathomName)] = "Cell Sets";
  PetscInt    n, *ids;

  PetscFunctionBegin;
  PetscCall(EntryGet(entry, "zones", &groups));
  PetscCall(EntryGet(entry, "zone_map", &map));
  PetscCheck(!groups != !map, parameter->hdr.comm, PETSC_ERR_USER_INPUT,
             "Zones need either `zones`, with groups of cells, or a `zone_map`");
  if (map) PetscCall(PetscSNPrintf(label, sizeof(label), "Zones of %s", NameOf(entry)));
  PetscCall(map ? FathomMeshLabelCells(parameter->mesh, label, map, &n, &ids)
                : FathomMeshFindGroups(parameter->mesh, label, groups, &n, &ids));
  PetscCall(FathomParameterAddZones(parameter, NameOf(entry), label, n, ids, prior));
  PetscCall(PetscFree(ids));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Known zones are the field that unknown ones would be at those values. */
static PetscErrorCode CreateZoneField(const FathomEntry *entry, Vec *field)
{
  FathomParameter zones;
  FathomPrior     prior;
  const char     *text;
  Vec             values;

  PetscFunctionBegin;
  PetscCall(FathomParameterCreate(entry->problem->mesh, &zones));
  PetscCall(AddZones(entry, zones, &prior));
  PetscCall(EntryGetValue(entry, &text));
  PetscCall(PriorFill(prior, text, &values));
  PetscCall(ParameterCreateField(zones, NameOf(entry), values, field));
  PetscCall(VecDestroy(&values));
  PetscCall(FathomParameterDestroy(&zones));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddFaces(const FathomEntry *entry, const char faces[], PetscInt degree)
{
  const FathomParameter parameter = entry->problem->parameter;
  const char           *label     = strcmp(faces, "all") ? "Face Sets" : NULL;
  PetscInt              n = 0, *ids = NULL;

  PetscFunctionBegin;
  if (label) PetscCall(FathomMeshFindGroups(parameter->mesh, label, faces, &n, &ids));
  PetscCall(FathomParameterAddFaces(parameter, NameOf(entry), label, n, ids, degree, NULL));
  PetscCall(PetscFree(ids));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetKind(const FathomEntry *entry, FathomKind *kind)
{
  const char *groups, *map, *text;
  PetscInt    k     = FATHOM_KIND_FIELD;
  PetscBool   found = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCall(EntryGet(entry, "zones", &groups));
  PetscCall(EntryGet(entry, "zone_map", &map));
  PetscCall(EntryGet(entry, "kind", &text));
  if (groups || map) k = FATHOM_KIND_ZONES;
  if (text) PetscCall(PetscEListFind(FATHOM_KIND_KNOWN, ParameterKinds, text, &k, &found));
  PetscCheck(found, entry->problem->hdr.comm, PETSC_ERR_USER_INPUT, "The kind is field, cells, zones or scalar, not %s",
             text);
  PetscCheck(k == FATHOM_KIND_ZONES || !(groups || map), entry->problem->hdr.comm, PETSC_ERR_USER_INPUT,
             "A parameter that has zones cannot be of the kind %s", text);
  *kind = (FathomKind)k;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Add(const FathomEntry *entry, PETSC_UNUSED void *ctx)
{
  const FathomParameter parameter = entry->problem->parameter;
  const char           *value, *faces = NULL;
  FathomKind            kind   = FATHOM_KIND_FIELD;
  PetscInt              degree = 1;
  Vec                   field;

  PetscFunctionBegin;
  PetscCall(GetKind(entry, &kind));
  if (kind == FATHOM_KIND_FIELD) PetscCall(EntryGetInt(entry, "degree", 1, FATHOM_MAX_KERNEL_DEGREE, &degree));
  if (kind == FATHOM_KIND_FIELD) PetscCall(EntryGet(entry, "faces", &faces));
  PetscCall(EntryBlame(entry));
  PetscCall(EntryGetValue(entry, &value));
  if (value) {
    if (kind == FATHOM_KIND_ZONES) PetscCall(CreateZoneField(entry, &field));
    else PetscCall(ProblemCreateField(entry->problem, 1, kind == FATHOM_KIND_FIELD ? degree : 0, value, &field));
    PetscCall(FathomParameterAddKnown(parameter, NameOf(entry), field));
    PetscCall(VecDestroy(&field));
  } else if (faces) PetscCall(AddFaces(entry, faces, degree));
  else if (kind == FATHOM_KIND_FIELD) PetscCall(FathomParameterAddField(parameter, NameOf(entry), degree, NULL));
  else if (kind == FATHOM_KIND_ZONES) PetscCall(AddZones(entry, parameter, NULL));
  else
    PetscCall(
      (kind == FATHOM_KIND_CELLS ? FathomParameterAddCells : FathomParameterAddScalar)(parameter, NameOf(entry), NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemAddParameters(FathomProblem problem)
{
  PetscFunctionBegin;
  PetscCall(FathomParameterCreate(problem->mesh, &problem->parameter));
  PetscCall(ProblemVisit(problem, "parameters", Add, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether one of two keys of a prior is given, in its entry or behind its own prefix. */
static PetscErrorCode HasEither(const FathomEntry *entry, FathomPrior prior, const char first[], const char second[],
                                PetscBool *has)
{
  PetscFunctionBegin;
  *has = PETSC_FALSE;
  for (int k = 0; k < 4 && !*has; k++)
    PetscCall(PetscOptionsHasName(NULL, k < 2 ? entry->prefix : prior->hdr.prefix, k % 2 ? first : second, has));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The library's defaults suit a unit box, and would pass for a result on any other. */
static PetscErrorCode CheckPrior(const FathomEntry *entry, FathomPrior prior)
{
  PetscBool diagonal, tv, given[4];

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)prior, FATHOMPRIORDIAGONAL, &diagonal));
  PetscCall(PetscObjectTypeCompare((PetscObject)prior, FATHOMPRIORTV, &tv));
  PetscCall(HasEither(entry, prior, "-std", "-variance", &given[0]));
  PetscCall(HasEither(entry, prior, "-correlation_length", "-correlation_length", &given[1]));
  PetscCall(HasEither(entry, prior, "-gamma", "-gamma", &given[2]));
  PetscCall(HasEither(entry, prior, "-delta", "-delta", &given[3]));
  PetscCheck(tv || (given[0] && (diagonal || given[1])) || (given[2] && given[3]), PriorComm(prior),
             PETSC_ERR_USER_INPUT,
             "The unknown %s needs a prior: give its mean%s. A parameter that is known takes a `value`", NameOf(entry),
             diagonal ? " and std" : ", std and correlation_length, or gamma and delta");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The prior's own prefix comes last, so that -prior_mean overrides the entry of the first unknown. */
static PetscErrorCode ReadPrior(const FathomEntry *entry, const FathomParameterBlock *block)
{
  const FathomPrior prior = block->prior;
  FathomKey         own;
  PetscInt          degree;

  PetscFunctionBegin;
  PetscCall(FathomFormGetQuadratureDegree(entry->problem->form, &degree));
  if (block->kind == FATHOM_KIND_FIELD) PetscCall(FathomPriorSetQuadratureDegree(prior, degree));
  PetscCall(PetscStrncpy(own, prior->hdr.prefix, sizeof(own)));
  PetscCall(EntryBlame(entry));
  PetscCall(FathomPriorSetOptionsPrefix(prior, entry->prefix));
  PetscCall(FathomPriorSetFromOptions(prior));
  PetscCall(FathomPriorSetOptionsPrefix(prior, own));
  PetscCall(PetscStrncpy(entry->problem->key, own, strlen(own)));
  PetscCall(FathomPriorSetFromOptions(prior));
  PetscCall(EntryBlame(entry));
  PetscCall(CheckPrior(entry, prior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadVec(const FathomEntry *entry, FathomPrior prior, const char key[], Vec *v)
{
  const char *text;

  PetscFunctionBegin;
  *v = NULL;
  PetscCall(EntryGet(entry, key, &text));
  if (text) PetscCall(PriorFill(prior, text, v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadBounds(const FathomEntry *entry, FathomPrior prior, Vec bounds[2])
{
  PetscFunctionBegin;
  PetscCall(ReadVec(entry, prior, "lower", &bounds[0]));
  PetscCall(ReadVec(entry, prior, "upper", &bounds[1]));
  PetscCall(FathomParameterSetBounds(entry->problem->parameter, NameOf(entry), bounds[0], bounds[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyBounds(Vec bounds[2])
{
  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&bounds[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddData(const FathomEntry *entry, FathomMisfit misfit)
{
  const FathomProblem problem = entry->problem;
  FathomKey           prefix;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(prefix, sizeof(prefix), "%sobs_", entry->prefix));
  PetscCall(FathomMisfitSetOptionsPrefix(misfit, prefix));
  PetscCall(FathomMisfitSetParameter(misfit, problem->parameter, NameOf(entry)));
  PetscCall(PetscStrncpy(problem->key, prefix, strlen(prefix)));
  PetscCall(FathomMisfitSetFromOptions(misfit));
  PetscCall(FathomMisfitSetUp(misfit));
  PetscCall(FathomModelAddExperiment(problem->model, NULL, misfit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Finish(const FathomEntry *entry, PETSC_UNUSED void *ctx)
{
  const FathomParameter parameter = entry->problem->parameter;
  FathomParameterBlock *block     = NULL;
  FathomMisfit          misfit;
  Vec                   bounds[2] = {NULL, NULL};
  const char           *path;

  PetscFunctionBegin;
  PetscCall(EntryBlame(entry));
  PetscCall(ParameterFind(parameter, NameOf(entry), &block));
  PetscCheck(NamesFind(&entry->problem->used, NameOf(entry)) >= 0, parameter->hdr.comm, PETSC_ERR_USER_INPUT,
             "The PDE does not read %s. Name it among the parameters or constants of the physics, or as a boundary "
             "value or the initial state",
             NameOf(entry));
  if (!block->prior) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ReadPrior(entry, block));
  CallThenRelease(ReadBounds(entry, block->prior, bounds), DestroyBounds(bounds));
  PetscCall(EntryGet(entry, "obs_file", &path));
  if (!path) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomMisfitCreate(parameter->hdr.comm, &misfit));
  CallThenRelease(AddData(entry, misfit), FathomMisfitDestroy(&misfit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A block without a truth of its own is at its mean. */
static PetscErrorCode AddTruth(const FathomEntry *entry, void *ctx)
{
  const FathomParameter parameter = entry->problem->parameter;
  FathomParameterBlock *block     = NULL;
  Vec                  *truth = ctx, part = NULL, mean;

  PetscFunctionBegin;
  PetscCall(ParameterFind(parameter, NameOf(entry), &block));
  if (block->prior) PetscCall(ReadVec(entry, block->prior, "truth", &part));
  if (!part) PetscFunctionReturn(PETSC_SUCCESS);
  if (!*truth) {
    PetscCall(FathomPriorGetMean(parameter->prior, &mean));
    PetscCall(VecDuplicate(mean, truth));
    PetscCall(VecCopy(mean, *truth));
  }
  PetscCall(FathomParameterSetBlock(parameter, NameOf(entry), *truth, part));
  PetscCall(VecDestroy(&part));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemFinishParameters(FathomProblem problem, Vec *truth)
{
  PetscBool listed = PETSC_FALSE;

  PetscFunctionBegin;
  *truth = NULL;
  for (PetscInt i = 0; i < problem->settings.n; i++)
    listed |= !strncasecmp(problem->settings.items[i].name, "parameters", strlen("parameters"));
  if (!listed && problem->parameter->nUnknown) PetscCall(Finish(&(FathomEntry){problem, "", "prior_", 0}, NULL));
  PetscCall(ProblemVisit(problem, "parameters", Finish, NULL));
  PetscCall(ProblemVisit(problem, "parameters", AddTruth, truth));
  PetscFunctionReturn(PETSC_SUCCESS);
}
