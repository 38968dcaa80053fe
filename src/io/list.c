/* Lists of values as users write them, and the files that they name. */
#include "src/io/list.h"
#include "src/io/guard.h"

#define MAP_FILE "\\.(tiff?|asc|txt|flt|bil|adf|vtu|csv|tsv)(:[^:\"']+)?$"

PetscErrorCode ListSplit(const char text[], FathomList *list)
{
  char quote = 0;
  int  depth = 0;

  PetscFunctionBegin;
  *list = (FathomList){0};
  if (!text || !text[strspn(text, " \t\n")]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc2(strlen(text) + 1, &list->items, strlen(text) + 1, &list->text));
  PetscCall(PetscMemcpy(list->text, text, strlen(text) + 1));
  list->items[list->n++] = list->text;
  for (char *at = list->text; *at; at++) {
    if (quote) quote = *at == quote ? '\0' : quote;
    else if (*at == '"' || *at == '\'') quote = *at;
    else if (*at == '(' || *at == ')') depth += *at == '(' ? 1 : -1;
    else if (*at == ',' && depth <= 0) {
      *at                    = '\0';
      list->items[list->n++] = at + 1;
    }
  }
  for (PetscInt i = 0; i < list->n; i++) {
    char *item = list->items[i] += strspn(list->items[i], " \t\n");

    for (size_t n = strlen(item); n && strchr(" \t\n", item[n - 1]);) item[--n] = '\0';
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ListFromOption(PetscOptions options, const char prefix[], const char name[], FathomList *list)
{
  const char *text = NULL;
  PetscBool   given;

  PetscFunctionBegin;
  PetscCall(PetscOptionsFindPair(options, prefix, name, &text, &given));
  PetscCall(ListSplit(text, list));
  PetscCheck(list->n || !given, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "The option -%s%s needs a value",
             prefix ? prefix : "", name + 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ListReset(FathomList *list)
{
  PetscFunctionBegin;
  PetscCall(PetscFree2(list->items, list->text));
  list->n = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool TextIsNumber(const char text[], PetscReal *value)
{
  char           *end;
  const PetscReal number = strtod(text, &end);

  if (value) *value = number;
  return (PetscBool)(end > text && !*end);
}

PetscBool TextIsMap(const char text[])
{
  char lower[PETSC_MAX_PATH_LEN];

  return (PetscBool)(!PetscStrncpy(lower, text, sizeof(lower)) && !PetscStrtolower(lower) &&
                     TextMatches(lower, MAP_FILE));
}

static PetscErrorCode Append(PetscSegBuffer buffer, const char text[], size_t n)
{
  char *room;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferGet(buffer, (PetscCount)n, &room));
  PetscCall(PetscMemcpy(room, text, n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AppendFile(PetscSegBuffer buffer, const char directory[], const char path[], size_t n)
{
  PetscFunctionBegin;
  PetscCall(Append(buffer, "\"", 1));
  if (path[0] != '/') PetscCall(Append(buffer, directory, strlen(directory)));
  PetscCall(Append(buffer, path, n));
  PetscCall(Append(buffer, "\"", 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ListQuoteFiles(const char text[], const char directory[], char *quoted[])
{
  PetscSegBuffer buffer;
  FathomList     list;

  PetscFunctionBegin;
  PetscCall(ListSplit(text, &list));
  PetscCall(PetscSegBufferCreate(1, 256, &buffer));
  for (PetscInt i = 0; i < list.n; i++) {
    const char *at = list.items[i];

    if (i) PetscCall(Append(buffer, ",", 1));
    if (TextIsMap(at) && !strchr(at, '"')) {
      PetscCall(AppendFile(buffer, directory, at, strlen(at)));
      continue;
    }
    for (const char *open, *close; (open = strpbrk(at, "\"'")) && (close = strchr(open + 1, *open)); at = close + 1) {
      PetscCall(Append(buffer, at, (size_t)(open - at)));
      PetscCall(AppendFile(buffer, directory, open + 1, (size_t)(close - open - 1)));
    }
    PetscCall(Append(buffer, at, strlen(at)));
  }
  PetscCall(Append(buffer, "", 1));
  PetscCall(PetscSegBufferExtractAlloc(buffer, quoted));
  PetscCall(PetscSegBufferDestroy(&buffer));
  PetscCall(ListReset(&list));
  PetscFunctionReturn(PETSC_SUCCESS);
}
