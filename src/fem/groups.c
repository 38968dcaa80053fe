/* The names of groups. Each is kept in the name of an empty label, since clones, refinement and distribution keep those. */
#include "src/fem/groups.h"
#include "src/fem/region.h"

#define GROUP "Group "

typedef struct {
  char        label[64];
  PetscInt    id;
  const char *name; /* NULL if the label stands for no group */
} Group;

static PetscErrorCode GetGroup(DM mesh, PetscInt l, Group *group)
{
  const char *text, *sign;
  char       *end;

  PetscFunctionBegin;
  *group = (Group){0};
  PetscCall(DMGetLabelName(mesh, l, &text));
  if (strncmp(text, GROUP, strlen(GROUP)) != 0 || !(sign = strchr(text, '='))) PetscFunctionReturn(PETSC_SUCCESS);
  text += strlen(GROUP);
  PetscCall(PetscSNPrintf(group->label, sizeof(group->label), "%.*s", (int)(sign - text), text));
  group->id = (PetscInt)strtol(sign + 1, &end, 10);
  if (*end == ' ') group->name = end + 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomMeshNameGroup - Gives a name to the points of a mesh that have one value of a label

  Logically Collective

  Input Parameters:
+ mesh  - the mesh
. label - the name of the label, such as "Face Sets"
. id    - the value
- name  - the name

  Level: intermediate

  Note:
  A mesh from Gmsh has the names of its physical groups already.

.seealso: `FathomMeshFindGroups()`
@*/
PetscErrorCode FathomMeshNameGroup(DM mesh, const char label[], PetscInt id, const char name[])
{
  char text[512];

  PetscFunctionBegin;
  PetscValidHeaderSpecific(mesh, DM_CLASSID, 1);
  PetscCall(PetscSNPrintf(text, sizeof(text), GROUP "%s=%" PetscInt_FMT " %s", label, id, name));
  PetscCall(DMCreateLabel(mesh, text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshGetGroupName(DM mesh, const char label[], PetscInt id, const char *name[])
{
  PetscInt nLabels;
  Group    group;

  PetscFunctionBegin;
  *name = NULL;
  PetscCall(DMGetNumLabels(mesh, &nLabels));
  for (PetscInt l = 0; l < nLabels; l++) {
    PetscCall(GetGroup(mesh, l, &group));
    if (group.name && group.id == id && !strcmp(group.label, label)) *name = group.name;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends the groups of one name, or else of that number. */
static PetscErrorCode Find(DM mesh, const char label[], const char name[], PetscInt *n, PetscInt *ids[])
{
  const PetscInt before                           = *n;
  char           known[FATHOM_MESSAGE_LENGTH / 2] = "", *end;
  const long     number                           = strtol(name, &end, 10);
  PetscInt       nLabels;
  Group          group;

  PetscFunctionBegin;
  PetscCall(DMGetNumLabels(mesh, &nLabels));
  PetscCall(PetscRealloc((*n + nLabels + 1) * sizeof(PetscInt), ids));
  for (PetscInt l = 0; l < nLabels; l++) {
    PetscCall(GetGroup(mesh, l, &group));
    if (!group.name || strcmp(group.label, label) != 0) continue;
    if (!strcmp(group.name, name)) (*ids)[(*n)++] = group.id;
    PetscCall(PetscStrlcat(known, known[0] ? ", " : "; it has ", sizeof(known)));
    PetscCall(PetscStrlcat(known, group.name, sizeof(known)));
  }
  if (*n == before && name[0] && !*end && labs(number) <= INT_MAX) (*ids)[(*n)++] = (PetscInt)number;
  if (*n == before) PetscCall(PetscFree(*ids));
  PetscCheck(*n > before, PetscObjectComm((PetscObject)mesh), PETSC_ERR_USER_INPUT,
             "The mesh has no group \"%s\" among its %s%s", name, label,
             known[0] ? known : ", which have numbers only");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshGuessLabel(DM mesh, const char list[], const char *label[])
{
  static const char *const labels[] = {"Vertex Sets", "Edge Sets", "Face Sets"};
  const size_t             length   = strcspn(list, ",");
  PetscInt                 nLabels;
  Group                    group;

  PetscFunctionBegin;
  *label = labels[2];
  PetscCall(DMGetNumLabels(mesh, &nLabels));
  for (PetscInt l = 0; l < 3 * nLabels; l++) {
    PetscCall(GetGroup(mesh, l % nLabels, &group));
    if (group.name && strlen(group.name) == length && !strncmp(group.name, list, length) &&
        !strcmp(group.label, labels[l / nLabels]))
      *label = labels[l / nLabels];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomMeshFindGroups - Finds the values of a label that a list of names or numbers stands for

  Collective

  Input Parameters:
+ mesh  - the mesh
. label - the name of the label, such as "Face Sets" or "Cell Sets"
- list  - names or numbers with commas between them, as in "river, lake, 7"

  Output Parameters:
+ n   - the number of values
- ids - the values; free them with `PetscFree()`

  Level: intermediate

  Note:
  A group that the mesh lacks is an error, whose message lists the names that it has.

.seealso: `FathomMeshNameGroup()`, `FathomDMAddDirichlet()`, `FathomFormAddDensity()`
@*/
PetscErrorCode FathomMeshFindGroups(DM mesh, const char label[], const char list[], PetscInt *n, PetscInt *ids[])
{
  DMLabel found;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(mesh, DM_CLASSID, 1);
  *n   = 0;
  *ids = NULL;
  for (const char *at = list; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
    char   name[256];
    size_t length;

    at += strspn(at, " ");
    for (length = strcspn(at, ","); length && at[length - 1] == ' ';) length--;
    PetscCall(PetscSNPrintf(name, sizeof(name), "%.*s", (int)length, at));
    PetscCall(Find(mesh, label, name, n, ids));
  }
  PetscCall(PlexGetLabel(mesh, label, *n, *ids, &found));
  PetscFunctionReturn(PETSC_SUCCESS);
}
