/* FathomProblem: the entries of its sections. PETSc turns `- name: {key: value}` into -section name and -section_name_key value. */
#include "src/problem/problem.h"
#include <strings.h>

static const struct {
  const char *name, *keys;
} sections[] = {
  {"parameters",
   "kind, degree, faces, zones, zone_map, value, mean, std, correlation_length, lower, upper, truth, scales, "
   "obs, and the other options of a prior"},
  {"physics", "density, cells, faces, field, parameters, constants, auxiliary, auxiliary_degree and source"},
  {"dirichlet", "ids, value, field, components and source"},
};

static PetscBool IsBelow(const char name[], const char section[])
{
  return (PetscBool)(!strncasecmp(name, section, strlen(section)) && name[strlen(section)] == '_');
}

static PetscErrorCode VisitNamed(FathomEntry *entry, const char section[], const FathomList *names,
                                 FathomEntryFn *visit, void *ctx)
{
  const FathomProblem problem = entry->problem;

  PetscFunctionBegin;
  for (; entry->index < names->n; entry->index++) {
    entry->name = names->items[entry->index];
    PetscCall(PetscStrncpy(problem->key, section, sizeof(problem->key)));
    for (PetscInt k = 0; k < entry->index; k++)
      PetscCheck(strcasecmp(names->items[k], entry->name), problem->hdr.comm, PETSC_ERR_USER_INPUT,
                 "Two entries are named %s; give each a name of its own", entry->name);
    PetscCall(PetscSNPrintf(entry->prefix, sizeof(entry->prefix), "%s_%s_", section, entry->name));
    PetscCall(visit(entry, ctx));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemVisit(FathomProblem problem, const char section[], FathomEntryFn *visit, void *ctx)
{
  FathomEntry entry = {.problem = problem, .name = ""};
  FathomList  names;
  PetscBool   single = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(entry.prefix, sizeof(entry.prefix), "%s_", section));
  PetscCall(EntryGetList(&entry, "", &names));
  for (PetscInt i = 0; i < problem->settings.n && !names.n; i++)
    single |= IsBelow(problem->settings.items[i].name, section);
  if (single) PetscCall(visit(&entry, ctx));
  CallThenRelease(VisitNamed(&entry, section, &names, visit, ctx), ListReset(&names));
  problem->key[0] = '\0';
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Name(const FathomEntry *entry, const char key[], FathomKey option)
{
  return PetscSNPrintf(option, sizeof(FathomKey), "-%.*s%s", (int)strlen(entry->prefix) - !key[0], entry->prefix, key);
}

PetscErrorCode EntryGet(const FathomEntry *entry, const char key[], const char *text[])
{
  FathomKey option;
  PetscBool given;

  PetscFunctionBegin;
  *text = NULL;
  PetscCall(Name(entry, key, option));
  PetscCall(PetscOptionsFindPair(NULL, NULL, option, text, &given));
  if (given) PetscCall(PetscStrncpy(entry->problem->key, option + 1, sizeof(FathomKey)));
  PetscCheck(*text || !given || !key[0], entry->problem->hdr.comm, PETSC_ERR_USER_INPUT, "It needs a value");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EntryGetList(const FathomEntry *entry, const char key[], FathomList *list)
{
  const char *text;

  PetscFunctionBegin;
  PetscCall(EntryGet(entry, key, &text));
  PetscCall(ListSplit(text, list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EntryGetInt(const FathomEntry *entry, const char key[], PetscInt least, PetscInt most, PetscInt *value)
{
  const char *text;
  PetscReal   number;

  PetscFunctionBegin;
  PetscCall(EntryGet(entry, key, &text));
  if (!text) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(TextIsNumber(text, &number) && number >= (PetscReal)least && number <= (PetscReal)most &&
               number == PetscFloorReal(number),
             entry->problem->hdr.comm, PETSC_ERR_USER_INPUT,
             "It must be a whole number from %" PetscInt_FMT " to %" PetscInt_FMT ", not %s", least, most, text);
  *value = (PetscInt)number;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EntryGetValue(const FathomEntry *entry, const char *text[])
{
  PetscFunctionBegin;
  PetscCall(EntryGet(entry, "value", text));
  if (!*text && entry->name[0]) PetscCall(EntryGet(entry, "", text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EntryBlame(const FathomEntry *entry)
{
  return PetscStrncpy(entry->problem->key, entry->prefix, strlen(entry->prefix));
}

PetscErrorCode ProblemCheckSections(FathomProblem problem)
{
  PetscBool used;

  PetscFunctionBegin;
  for (const FathomSetting *s = problem->settings.items; s < problem->settings.items + problem->settings.n; s++) {
    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(sections); k++) {
      if (!IsBelow(s->name, sections[k].name)) continue;
      PetscCall(PetscOptionsUsed(NULL, s->name, &used));
      PetscCall(PetscStrncpy(problem->key, s->name, sizeof(problem->key)));
      PetscCheck(used, problem->hdr.comm, PETSC_ERR_USER_INPUT,
                 "Nothing reads this key here. An entry of %s starts with a dash and its name, and takes %s",
                 sections[k].name, sections[k].keys);
    }
  }
  problem->key[0] = '\0';
  PetscFunctionReturn(PETSC_SUCCESS);
}
