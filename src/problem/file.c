/* FathomProblem: its file, which PETSc's YAML reader turns into options, and the file that repeats its run. */
#include "src/problem/problem.h"
#include "src/io/guard.h"
#include "src/io/table.h"
#include "src/study/study.h"
#include <strings.h>

enum { MAX_BYTES = 1 << 20, MAX_SETTINGS = 5000, MAX_LINES_SEARCHED = 2000 };

#define PATHS "(_file|_filename|^output_dir)$"
#define VALUES                                                                                                         \
  "^mesh_(map|bed|surface)$|_(mean|gamma|delta|variance|std|correlation_length|value|lower|upper|truth|zone_map|"      \
  "auxiliary|"                                                                                                         \
  "parameters|constants)$|^(dirichlet|parameters)_|^(initial|initial_rate|source_factor)$"
#define NO_VALUES    "_(columns|ids|zones|source|scales|field|faces)$"
#define AT_START     "^(log(_|$)|malloc(_|$)|info$|help$|version$|options_|on_error_|start_in_debugger|fp_trap|prefix_)"
#define NOT_REPEATED "^(output_dir|summary_file|checkpoint_file|resume_file|problem_version)$"

static PetscBool Matches(const char name[], const char expression[])
{
  FathomKey lower;

  return (PetscBool)(!PetscStrncpy(lower, name, sizeof(lower)) && !PetscStrtolower(lower) &&
                     TextMatches(lower, expression));
}

static const FathomSetting *Find(const FathomSettings *settings, const char name[])
{
  for (PetscInt i = 0; i < settings->n; i++) {
    if (!strcasecmp(settings->items[i].name, name)) return &settings->items[i];
  }
  return NULL;
}

static PetscErrorCode Append(FathomSettings *settings, const char name[], const char value[], PetscBool inFile)
{
  FathomSetting *setting;

  PetscFunctionBegin;
  PetscCheck(settings->n < MAX_SETTINGS, PETSC_COMM_SELF, PETSC_ERR_SUP, "there are more than the limit of %d keys",
             MAX_SETTINGS);
  PetscCall(PetscRealloc((settings->n + 1) * sizeof(FathomSetting), &settings->items));
  setting         = &settings->items[settings->n++];
  setting->inFile = inFile;
  PetscCall(PetscStrallocpy(name, &setting->name));
  PetscCall(PetscStrallocpy(value ? value : "", &setting->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SettingsReset(FathomSettings *settings)
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < settings->n; i++) {
    PetscCall(PetscFree(settings->items[i].name));
    PetscCall(PetscFree(settings->items[i].value));
  }
  settings->n = 0;
  PetscCall(PetscFree(settings->items));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemNoteOptions(FathomProblem problem)
{
  char   **names, **values;
  PetscInt n;

  PetscFunctionBegin;
  PetscCall(PetscOptionsLeftGet(NULL, &n, &names, &values));
  for (PetscInt i = 0; i < n; i++) {
    if (!Find(&problem->settings, names[i])) PetscCall(Append(&problem->settings, names[i], values[i], PETSC_FALSE));
  }
  PetscCall(PetscOptionsLeftRestore(NULL, &n, &names, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  FathomSettings settings;
  PetscBool      merges; /* with YAML's <<, a key may be set again on purpose */
  char           fault[FATHOM_MESSAGE_LENGTH];
} Reading;

static PetscErrorCode Collect(const char name[], const char value[], PETSC_UNUSED PetscOptionSource source, void *ctx)
{
  Reading *reading = ctx;

  PetscFunctionBegin;
  PetscCheck(reading->merges || !Find(&reading->settings, name), PETSC_COMM_SELF, PETSC_ERR_USER_INPUT,
             "%s is set twice", name);
  PetscCall(Append(&reading->settings, name, value, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepFault(PETSC_UNUSED MPI_Comm comm, PETSC_UNUSED int line, PETSC_UNUSED const char *function,
                                PETSC_UNUSED const char *file, PetscErrorCode code, PetscErrorType type,
                                const char *message, void *ctx)
{
  if (type == PETSC_ERROR_INITIAL)
    (void)snprintf(((Reading *)ctx)->fault, FATHOM_MESSAGE_LENGTH, "%s",
                   code == PETSC_ERR_LIB ? "this is not YAML. Indent with spaces, put a space after each colon and "
                                           "dash, close brackets, and quote a value that has \": \" in it"
                                         : message);
  return code;
}

/* Reads the first lines of a text. Not collective. */
static PetscErrorCode Read(const char text[], int nLines, Reading *reading)
{
  const char  *end = text;
  PetscOptions options;
  char        *part;

  PetscFunctionBegin;
  *reading = (Reading){.merges = (PetscBool)(strstr(text, "<<") != NULL)};
  for (int line = 0; line < nLines && *end; line++) end = strchr(end, '\n') + 1;
  PetscCall(PetscCalloc1((size_t)(end - text) + 1, &part));
  PetscCall(PetscMemcpy(part, text, (size_t)(end - text)));
  PetscCall(PetscOptionsCreate(&options));
  PetscCall(PetscOptionsPush(
    options) /* only the default database takes a monitor, which alone shows a key that is set twice */);
  PetscCall(PetscOptionsMonitorSet(Collect, reading, NULL));
  PetscCall(PetscPushErrorHandler(KeepFault, reading));
  (void)PetscOptionsInsertStringYAML(options, part);
  PetscCall(PetscPopErrorHandler());
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&options));
  PetscCall(PetscFree(part));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CountLines(const char text[])
{
  int n = 0;

  for (; *text; text++) n += *text == '\n';
  return n;
}

/* PETSc tells no lines. So this finds the longest start of the file that reads well and lacks the option, which may be NULL. */
PetscErrorCode ProblemFindLine(FathomProblem problem, const char name[], int *line)
{
  PetscBool found = PETSC_FALSE;

  PetscFunctionBegin;
  *line = CountLines(problem->text);
  if (*line > MAX_LINES_SEARCHED) *line = 0;
  while (*line > 1 && !found) {
    Reading reading;

    PetscCall(Read(problem->text, *line - 1, &reading));
    found = !reading.fault[0];
    for (PetscInt i = 0; name && i < reading.settings.n; i++)
      found &= strncasecmp(reading.settings.items[i].name, name, strlen(name)) ||
               !strchr("_", reading.settings.items[i].name[strlen(name)]);
    PetscCall(SettingsReset(&reading.settings));
    *line -= !found;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The value, for PetscFree(), with the directory before each relative path in it. */
static PetscErrorCode Rebase(const char directory[], const char name[], const char value[], char *moved[])
{
  const PetscBool path   = Matches(name, PATHS) || (Matches(name, "^physics(_.*)?_density$") && strchr(value, '.'));
  const size_t    length = strlen(directory) + strlen(value) + 1;

  PetscFunctionBegin;
  if (!path && Matches(name, VALUES) && !Matches(name, NO_VALUES)) PetscCall(ListQuoteFiles(value, directory, moved));
  else {
    PetscCall(PetscMalloc1(length, moved));
    PetscCall(PetscSNPrintf(*moved, length, "%s%s",
                            path && value[0] && value[0] != '/' && strcmp(value, "none") != 0 ? directory : "", value));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An option on the command line also overrides the keys that it cannot be combined with. */
static PetscErrorCode IsOverridden(const char name[], PetscBool *overridden)
{
  static const char *const rivals[][2] = {{"-dm_refine", "^dm_refine_hierarchy$"},
                                          {"-dm_refine_hierarchy", "^dm_refine$"},
                                          {"-dm_plex_filename", "^(dm_plex_box_|mesh_map$)"},
                                          {"-dm_plex_box_faces", "^dm_plex_filename$"},
                                          {"-synthetic_points", "^obs_(file|columns)$"},
                                          {"-ts_dt", "^ts_time_step$"},
                                          {"-ts_time_step", "^ts_dt$"},
                                          {"-prior_mean", "^prior_mean_(file|name)$"},
                                          {"-prior_mean_file", "^prior_mean$"},
                                          {"-prior_gamma", "^prior_(std|variance|correlation_length)$"},
                                          {"-prior_correlation_length", "^prior_(gamma|delta)$"},
                                          {"-prior_std", "^prior_variance$"},
                                          {"-prior_variance", "^prior_std$"}};
  FathomKey                option;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(option, sizeof(option), "-%s", name));
  PetscCall(PetscOptionsHasName(NULL, NULL, option, overridden));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(rivals) && !*overridden; k++) {
    if (Matches(name, rivals[k][1])) PetscCall(PetscOptionsHasName(NULL, NULL, rivals[k][0], overridden));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The name of an entry of the physics is its density, and so may be a path. */
static PetscErrorCode NameDensities(FathomSettings *settings)
{
  const FathomSetting *physics = Find(settings, "physics");
  FathomList           names;
  FathomKey            key;

  PetscFunctionBegin;
  PetscCall(ListSplit(physics ? physics->value : NULL, &names));
  for (PetscInt i = 0; i < names.n; i++) {
    PetscCall(PetscSNPrintf(key, sizeof(key), "physics_%s_density", names.items[i]));
    if (strchr(names.items[i], '.') && !Find(settings, key))
      PetscCall(Append(settings, key, names.items[i], PETSC_TRUE));
  }
  PetscCall(ListReset(&names));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Insert(FathomProblem problem, void *ctx)
{
  FathomSettings *settings = ctx;
  const char     *slash    = strrchr(problem->path, '/');
  const PetscInt  first    = problem->settings.n;
  FathomPath      directory;
  FathomKey       option;

  PetscFunctionBegin;
  PetscCall(
    PetscSNPrintf(directory, sizeof(directory), "%.*s", slash ? (int)(slash + 1 - problem->path) : 0, problem->path));
  PetscCall(NameDensities(settings));
  for (PetscInt i = settings->n - 1; i >= 0; i--) {
    const FathomSetting *s = &settings->items[i];
    PetscBool            overridden;
    char                *moved;

    PetscCall(IsOverridden(s->name, &overridden));
    if (overridden || Find(&problem->settings, s->name)) continue;
    PetscCall(Rebase(directory, s->name, s->value, &moved));
    PetscCall(Append(&problem->settings, s->name, moved, PETSC_TRUE));
    PetscCall(PetscFree(moved));
    PetscCall(PetscStrncpy(problem->key, s->name, sizeof(problem->key)));
    PetscCheck(!Matches(s->name, AT_START), problem->hdr.comm, PETSC_ERR_USER_INPUT,
               "PETSc reads this before the file; give it on the command line");
    PetscCheck(strcasecmp(s->name, "problem_version") || strtod(s->value, NULL) == FATHOM_PROBLEM_VERSION,
               problem->hdr.comm, PETSC_ERR_FILE_UNEXPECTED, "This Fathom reads version %d of the format, not %s",
               FATHOM_PROBLEM_VERSION, s->value);
  }
  for (PetscInt i = first; i < problem->settings.n; i++) {
    PetscCall(PetscSNPrintf(option, sizeof(option), "-%s", problem->settings.items[i].name));
    if (strcasecmp(option, "-problem_version"))
      PetscCall(PetscOptionsSetValue(NULL, option, problem->settings.items[i].value));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ShareText(FathomProblem problem)
{
  char        fault[FATHOM_MESSAGE_LENGTH] = "";
  const char *cause                        = NULL;
  PetscMPIInt rank;
  int         length = 0;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(problem->hdr.comm, &rank));
  if (!rank) PetscCall(FileNoteInput(problem->path));
  if (!rank) PetscCall(TextLoad(problem->path, "", &problem->text, &cause));
  if (problem->text && strlen(problem->text) > MAX_BYTES) cause = "it is longer than the limit of 1 MiB";
  else if (problem->text) length = (int)strlen(problem->text) + 1;
  if (!rank && !length)
    PetscCall(PetscSNPrintf(fault, sizeof(fault), "Cannot read the problem file %.800s: %s", problem->path,
                            cause ? cause : "it is not text"));
  PetscCall(CheckAllRanks(problem->hdr.comm, PETSC_ERR_FILE_READ, fault));
  PetscCallMPI(MPI_Bcast(&length, 1, MPI_INT, 0, problem->hdr.comm));
  if (rank) PetscCall(PetscMalloc1(length, &problem->text));
  PetscCallMPI(MPI_Bcast(problem->text, length, MPI_CHAR, 0, problem->hdr.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomProblemLoad - Puts the keys of a problem file into the options database

  Collective

  Input Parameters:
+ problem - the problem
- path    - a file of PETSc's options in YAML

  Level: beginner

  Note:
  Options that are set already, as on the command line, override the file's. Paths in the file are relative to it.
  `FathomProblemDestroy()` takes its keys out again.

.seealso: `FathomProblem`, `FathomProblemSolve()`, `PetscOptionsInsertFileYAML()`
@*/
PetscErrorCode FathomProblemLoad(FathomProblem problem, const char path[])
{
  Reading reading;
  int     line = 0;

  PetscFunctionBegin;
  PetscValidHeader(problem, 1);
  PetscCheck(!problem->path && !problem->ensemble, problem->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "A problem loads one file, before it is set up");
  PetscCall(PetscStrallocpy(path, &problem->path));
  PetscCall(ShareText(problem));
  PetscCall(ProblemNoteOptions(problem));
  PetscCall(Read(problem->text, INT_MAX, &reading));
  if (reading.fault[0]) PetscCall(ProblemFindLine(problem, NULL, &line));
  PetscCheck(!reading.fault[0], problem->hdr.comm, PETSC_ERR_FILE_UNEXPECTED, "%s%s%.0d: %s", path,
             line ? ", line " : "", line, reading.fault);
  PetscCall(ProblemAttempt(problem, Insert, &reading.settings));
  PetscCall(SettingsReset(&reading.settings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CompareNames(const void *a, const void *b)
{
  return strcasecmp(((const FathomSetting *)a)->name, ((const FathomSetting *)b)->name);
}

PetscErrorCode ProblemRecord(FathomProblem problem, char *text[])
{
  FathomSettings *settings = &problem->settings;
  FathomPath      directory;
  char           *buffer = NULL, *moved;
  size_t          size;

  PetscFunctionBegin;
  PetscCall(NameDensities(settings));
  if (settings->n) qsort(settings->items, (size_t)settings->n, sizeof(FathomSetting), CompareNames);
  PetscCall(PetscGetWorkingDirectory(directory, sizeof(directory) - 1));
  PetscCall(PetscStrlcat(directory, "/", sizeof(directory)));
  FathomFile file = {.stream = open_memstream(&buffer, &size)};

  PetscCheck(file.stream, PETSC_COMM_SELF, PETSC_ERR_MEM, "There is no memory for the options");
  FilePrintf(&file, FATHOM_RECORD_SIGNATURE " %d.%d.%d. `fathom options.yaml` repeats it.\nproblem_version: %d\n",
             FATHOM_VERSION_MAJOR, FATHOM_VERSION_MINOR, FATHOM_VERSION_PATCH, FATHOM_PROBLEM_VERSION);
  for (const FathomSetting *s = settings->items; s < settings->items + settings->n; s++) {
    if (Matches(s->name, NOT_REPEATED) || Matches(s->name, AT_START)) continue;
    PetscCall(Rebase(directory, s->name, s->value, &moved));
    TextMatches(s->name, "^[A-Za-z0-9_]+$") ? FilePrintf(&file, "%s", s->name)
                                            : FilePrintQuoted(&file, FATHOM_QUOTE_JSON, s->name);
    FilePrintf(&file, ": ");
    /* YAML's single quotes leave the double ones of files readable. */
    strpbrk(moved, "'\n") ? FilePrintQuoted(&file, FATHOM_QUOTE_JSON, moved) : FilePrintf(&file, "'%s'", moved);
    FilePrintf(&file, "\n");
    PetscCall(PetscFree(moved));
  }
  (void)fclose(file.stream);
  PetscCall(PetscStrallocpy(buffer, text));
  free(buffer);
  PetscFunctionReturn(PETSC_SUCCESS);
}
