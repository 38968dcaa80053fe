/* Tells the options that nothing has read yet from those that nothing will read. */
#include <fathom/options.h>
#include "src/sys/lexicon.h"
#include <ctype.h>
#include <strings.h>

#define LENGTH    PETSC_MAX_OPTION_NAME
#define FEW_EDITS 6 /* in the units of Distance() */

typedef struct {
  size_t             nWords;
  FathomWord        *words;
  PetscInt           nPrefixes;
  const char *const *prefixes;
  PetscBool          early;
} Rules;

/* These preconditioners join their names to those of their parameters. */
static const char *const families[] = {"pc_pmg_", "pc_gmg_", "pc_amgsingle_", NULL};
/* Solvers exist only under the program's prefixes. */
static const char *const solvers[] = {"ksp_", "pc_", "snes_", "tao_", "ts_", NULL};
/* With the solvers and the viewers, all that Fathom reads after its SetFromOptions functions. */
static const char *const late[] = {"mat_", "fathom_", "model_check_", "use_gpu_", NULL};
/* No object passes these on as part of a prefix. */
static const char *const outermost[] = {"state_", "prior_", "obs_", NULL};
/* The names without an underscore that PETSc reads after its start. Other such words come from its messages. */
static const char plain[] = " citations display geometry log mpidump nox python viewfromoptions ";

/* The binaries hold many words that are no options of a program, so only these are suggested. */
static const char *const usual[]      = {"dm_", "mat_", "vec_", "log_", "options_", "malloc_", "memory_", "help", NULL};
static const char *const unprefixed[] = {
  "output_",  "summary_",  "checkpoint_", "resume_",   "synthetic_",  "study_",    "probe",   "laplace",
  "model_",   "ensemble_", "mesh_",       "density",   "quadrature_", "assembly_", "fathom_", "source_",
  "predict_", "forward",   "physics",     "dirichlet", "parameters",  "report",    "initial", "ts_",
  "time_",    "series_",   "mcmc",        "design_",   "evidence_",   NULL};
static const char *const ofSpace[]  = {"petscspace_degree", "dm_mat_type", "block_mat_type", "degree", NULL};
static const char *const ofMisfit[] = {"file",   "columns", "encoding", "hash_names", "noise_std", "correlation_length",
                                       "kernel", "nugget",  "type",     NULL};
static const char *const ofPrior[]  = {
   "gamma",  "delta",  "variance",   "correlation_length", "anisotropy",  "robin", "lumped", "mean", "type",
   "kernel", "nugget", "estimator_", "polynomial_",        "quadrature_", "std",   "tv_",    NULL};

/* The length of the entry that starts a text, or 0. */
static size_t Starts(const char text[], const char *const list[])
{
  for (; *list; list++) {
    if (!strncmp(text, *list, strlen(*list))) return strlen(*list);
  }
  return 0;
}

/* Whether a text ends in a word. The linker stores a string only once if it ends another. */
static PetscBool Ends(const char text[], const char word[])
{
  const size_t n = strlen(text), m = strlen(word);

  return (PetscBool)(n >= m && !strcmp(text + n - m, word) && (n == m || text[n - m - 1] == '_'));
}

/* Where a text goes on after a format's part up to `last`, or NULL. %d stands for digits, and %s for nothing. */
static const char *Match(const char text[], const char format[], char last)
{
  for (; *format != last; format++) {
    if (*format == '%' && format[1]) {
      if (*++format != 'd') continue;
      if (!isdigit((unsigned char)*text)) return NULL;
      text += strspn(text, "0123456789");
    } else if (!*format || tolower((unsigned char)*format) != *text++) return NULL;
  }
  return *text == last ? text : NULL;
}

/* Whether the part of a text up to its first underscore occurs in the prefix that some object gives another. */
static PetscBool IsInnerPrefix(const Rules *rules, const char text[], PetscBool ofSolver)
{
  if (Match(text, "%d_", '_') || Match(text, "pmg_", '_') || Match(text, "gmg_", '_')) return PETSC_TRUE;
  if (ofSolver && Starts(text, outermost)) return PETSC_FALSE;
  for (size_t i = 0; i < rules->nWords; i++) {
    const char  *word = rules->words[i].text;
    const size_t n    = strlen(word);

    /* The prefix of a DM is the name that the program gave it. */
    if (!ofSolver && rules->words[i].origin == FATHOM_FROM_PROGRAM && !strncmp(text, word, n) && text[n] == '_')
      return PETSC_TRUE;
    if (word[n - 1] != '_') continue;
    for (; *word; word = strchr(word, '_') + 1) {
      if (*text != '_' && Match(text, word, '_')) return PETSC_TRUE;
    }
  }
  return PETSC_FALSE;
}

/* Whether an object can have the part of an option before `name` as its prefix. */
static PetscBool IsPrefix(const Rules *rules, const char option[], const char name[])
{
  const PetscBool ofSolver = (PetscBool)(Starts(name, solvers) > 0);
  PetscBool       rooted   = (PetscBool)!ofSolver;

  for (const char *at = option; at <= name;) {
    size_t own = 0;

    for (PetscInt k = 0; k < rules->nPrefixes; k++) {
      const size_t n = strlen(rules->prefixes[k]);

      if (strncasecmp(at, rules->prefixes[k], n) != 0) continue;
      if (!Ends(rules->prefixes[k], "obs_")) rooted = PETSC_TRUE; /* a misfit has no solver */
      own = PetscMax(own, n);
    }
    if (at == name || !strncmp(at, "fieldsplit_", strlen("fieldsplit_"))) break; /* splits have any name */
    if (!own && !IsInnerPrefix(rules, at, ofSolver)) return PETSC_FALSE;
    at = own ? at + own : strchr(at, '_') + 1;
  }
  return rooted;
}

static PetscBool IsReadLater(const Rules *rules, const FathomWord *word, PetscBool prefixed)
{
  const char *name = word->text;
  char        spaced[LENGTH];

  if (word->origin == FATHOM_FROM_PROGRAM) return (PetscBool)!prefixed;
  if (Ends(name, "view")) return PETSC_TRUE;
  if (word->origin == FATHOM_FROM_FATHOM)
    return (PetscBool)(rules->early || Starts(name, solvers) || Starts(name, late));
  if (!strcmp(name, ofSpace[0])) return rules->early;
  (void)snprintf(spaced, sizeof(spaced), " %s ", name);
  return (PetscBool)(strchr(name, '_') || (!prefixed && strstr(plain, spaced)));
}

/* The option is in lower case, without its dash. */
static PetscBool MayBeRead(const Rules *rules, const char option[])
{
  for (const char *name = option; *name; name++) {
    const size_t family = Starts(name, families);
    PetscBool    known  = PETSC_FALSE;

    if (name > option && name[-1] != '_') continue;
    for (size_t i = 0; i < rules->nWords && !known; i++) {
      const FathomWord *word = &rules->words[i];

      if (family) known = word->origin == FATHOM_FROM_FATHOM && Ends(word->text, name + family);
      else known = word->dashed && Match(name, word->text, '\0') && IsReadLater(rules, word, name > option);
    }
    if (known && IsPrefix(rules, option, name)) return PETSC_TRUE;
  }
  return PETSC_FALSE;
}

/* The edits from what was typed to a name. Letters that were left out or swapped count half. */
static size_t Distance(const char typed[], const char name[])
{
  const size_t n = strlen(name);
  size_t       rows[3][LENGTH], i;

  for (size_t j = 0; j <= n; j++) rows[0][j] = j;
  for (i = 1; typed[i - 1]; i++) {
    size_t *row = rows[i % 3], *above = rows[(i - 1) % 3];

    row[0] = 2 * i;
    for (size_t j = 1; j <= n; j++) {
      row[j] = PetscMin(PetscMin(row[j - 1] + 1, above[j] + 2), above[j - 1] + (typed[i - 1] == name[j - 1] ? 0 : 2));
      if (i > 1 && j > 1 && typed[i - 1] == name[j - 2] && typed[i - 2] == name[j - 1])
        row[j] = PetscMin(row[j], rows[(i - 2) % 3][j - 2] + 1);
    }
  }
  return rows[(i - 1) % 3][n];
}

typedef struct {
  const char *typed;
  size_t      distance;
  char        name[LENGTH];
} Nearest;

/* With `proven`, the candidate is an option of a kind that has been read by now. */
static void Consider(const Rules *rules, const char head[], const char tail[], PetscBool proven, Nearest *nearest)
{
  char   name[LENGTH];
  size_t distance;

  if (snprintf(name, sizeof(name), "%s%s", head, tail) >= (int)sizeof(name) || strchr(name, '%')) return;
  if (!strcmp(name, nearest->typed)) return;
  distance = Distance(nearest->typed, name);
  /* A prefix or an ending that is missing, or an ending too many, is a small mistake. */
  if ((strlen(nearest->typed) > 2 && strstr(name, nearest->typed)) || !strncmp(name, nearest->typed, strlen(name)))
    distance = (distance + 3) / 4;
  if (Starts(head, outermost) && !head[Starts(head, outermost)])
    distance = PetscMin(distance, Distance(nearest->typed, tail) + 2);
  if (distance >= nearest->distance || !(proven || MayBeRead(rules, name))) return;
  nearest->distance = distance;
  memcpy(nearest->name, name, sizeof(name));
}

/* Whether the object with this prefix reads an option of Fathom's when it is set from options. */
static PetscBool IsReadBy(const char prefix[], const FathomWord *word)
{
  const char *const *names = Ends(prefix, "obs_")     ? ofMisfit
                             : Ends(prefix, "prior_") ? ofPrior
                             : Ends(prefix, "state_") ? ofSpace
                                                      : unprefixed;

  return (PetscBool)(word->origin == FATHOM_FROM_FATHOM && (names != unprefixed || !prefix[0]) &&
                     Starts(word->text, names));
}

static PetscBool NamesSolver(const char text[])
{
  return (PetscBool)(strstr(text, "ksp_") || strstr(text, "pc_") || strstr(text, "snes_") || strstr(text, "tao_"));
}

/* Unless only a prefix is missing, tries each name behind the program's prefixes, and behind each part of what was typed. */
static void FindNearest(const Rules *rules, Nearest *nearest)
{
  const char *typed = nearest->typed;
  char        head[LENGTH];

  for (PetscInt k = 0; k < rules->nPrefixes && NamesSolver(typed) && !Starts(typed, outermost); k++) {
    Consider(rules, rules->prefixes[k], typed, PETSC_FALSE, nearest);
    if (nearest->name[0]) return;
  }
  for (size_t i = 0; i < rules->nWords; i++) {
    const FathomWord *word   = &rules->words[i];
    const PetscBool   solver = word->dashed && Starts(word->text, solvers);
    const PetscBool   common =
      solver || (word->dashed && (Starts(word->text, usual) || word->origin == FATHOM_FROM_PROGRAM));

    for (PetscInt k = -1; word->dashed && k < rules->nPrefixes; k++) {
      const char *prefix = k < 0 ? "" : rules->prefixes[k];

      if (solver || IsReadBy(prefix, word)) Consider(rules, prefix, word->text, IsReadBy(prefix, word), nearest);
    }
    for (size_t n = 0; !n || typed[n - 1]; n++) {
      if (n && typed[n - 1] != '_') continue;
      (void)snprintf(head, n + 1, "%s", typed);
      if (!n && common) Consider(rules, "", word->text, PETSC_FALSE, nearest);
      if (n && (solver || (word->dashed && Starts(word->text, ofSpace))) &&
          Distance(typed + n, word->text) <= FEW_EDITS)
        Consider(rules, head, word->text, !solver, nearest);
      for (int f = 0; word->origin == FATHOM_FROM_FATHOM && families[f]; f++) {
        if (n >= strlen(families[f]) && Starts(typed + n - strlen(families[f]), families) == strlen(families[f]))
          Consider(rules, head, word->text, PETSC_FALSE, nearest);
      }
    }
  }
  /* The mistake may be in one word of a solver's prefix. */
  for (const char *part = typed, *name; (name = strchr(part, '_')) && NamesSolver(name); part = name + 1) {
    char wrong[LENGTH], right[LENGTH];

    (void)snprintf(wrong, sizeof(wrong), "%.*s", (int)(name - part), part);
    for (size_t i = 0; i < rules->nWords; i++) {
      const char *word = rules->words[i].text;

      if (word[strlen(word) - 1] != '_') continue;
      for (; *word; word = strchr(word, '_') + 1) {
        (void)snprintf(right, sizeof(right), "%.*s", (int)strcspn(word, "_"), word);
        if (!strcmp(wrong, right) || Distance(wrong, right) > FEW_EDITS / 2) continue;
        if (snprintf(head, sizeof(head), "%.*s%s", (int)(part - typed), typed, right) < (int)sizeof(head))
          Consider(rules, head, name, PETSC_FALSE, nearest);
      }
    }
  }
}

static PetscErrorCode JudgeOption(const Rules *rules, const char given[], char fault[])
{
  const char *value = strchr(given, '=');
  char        option[LENGTH];
  Nearest     nearest = {.typed = option, .distance = SIZE_MAX};

  PetscFunctionBegin;
  if (value && given[0] != '-') {
    (void)snprintf(fault, FATHOM_MESSAGE_LENGTH, "Unknown option -%s. A value follows a space: -%.*s %s", given,
                   (int)(value - given), given, value + 1);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscStrncpy(option, given, PetscMin(sizeof(option), strcspn(given, "=") + 1)));
  PetscCall(PetscStrtolower(option));
  if (MayBeRead(rules, option)) PetscFunctionReturn(PETSC_SUCCESS);
  FindNearest(rules, &nearest);
  (void)snprintf(fault, FATHOM_MESSAGE_LENGTH, "Unknown option -%.400s. The nearest name is -%.400s; -help lists more",
                 given, nearest.name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc passes over a word that is neither an option nor the value of one. */
static PetscErrorCode FindStrayWord(int n, char *const words[], const char place[], char fault[])
{
  PetscBool awaited = PETSC_FALSE, key, bare;

  PetscFunctionBegin;
  for (int i = 0; i < n && !fault[0]; i++) {
    PetscCall(PetscOptionsValidKey(words[i], &key));
    PetscCall(PetscStrcasecmp(words[i], "-prefix_pop", &bare));
    if (!key && !awaited && words[i][0])
      (void)snprintf(fault, FATHOM_MESSAGE_LENGTH,
                     "The word \"%.400s\" %s belongs to no option. An option starts with a plain dash and takes one "
                     "value; a list has commas and no spaces",
                     words[i], place);
    awaited = key && !bare;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindStrayWords(char fault[])
{
  const char *environment = getenv("PETSC_OPTIONS");
  char      **words;
  int         n;

  PetscFunctionBegin;
  PetscCall(PetscGetArgs(&n, &words));
  if (n) PetscCall(FindStrayWord(n - 1, words + 1, "on the command line", fault));
  if (!environment || strchr(environment, '"')) PetscFunctionReturn(PETSC_SUCCESS); /* quotes join words */
  PetscCall(PetscStrToArray(environment, ' ', &n, &words));
  PetscCall(FindStrayWord(n, words, "in PETSC_OPTIONS", fault));
  PetscCall(PetscStrToArrayDestroy(n, words));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomOptionsCheck - Refuses an option that nothing can read, or a stray word, and names the nearest option

  Collective

  Input Parameters:
+ comm     - the communicator
. n        - the number of prefixes
. prefixes - those of the program's solvers and of Fathom's objects; "" stands for solvers without one
- early    - whether objects of Fathom's, such as a prior or a misfit, have yet to be set from options

  Options Database Keys:
+ -fathom_check_options false - skips the check
- -fathom_check_words false   - allows words on the command line that belong to no option

  Level: intermediate

  Notes:
  Call it just before the solve. Fathom never calls it by itself.

  An option that has not been read yet passes if its name is one of PETSc's, of Fathom's solvers or of the program's, and
  an object can have its prefix. If nothing reads it in the end, as with `-pc_gamg_threshold` under another preconditioner,
  `PetscFinalize()` warns.

.seealso: `FathomStudyCheckOptions()`, `PetscOptionsLeft()`
@*/
PetscErrorCode FathomOptionsCheck(MPI_Comm comm, PetscInt n, const char *const prefixes[], PetscBool early)
{
  Rules       rules                        = {.nPrefixes = n, .prefixes = prefixes, .early = early};
  char        fault[FATHOM_MESSAGE_LENGTH] = "", **names, **values;
  PetscBool   wanted = PETSC_TRUE, wordsToo = PETSC_TRUE;
  PetscInt    nLeft;
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-fathom_check_options", &wanted, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-fathom_check_words", &wordsToo, NULL));
  if (!wanted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  if (rank == 0) {
    PetscCall(PetscOptionsLeftGet(NULL, &nLeft, &names, &values));
    if (nLeft) PetscCall(LexiconCreate(&rules.nWords, &rules.words));
    for (PetscInt i = 0; i < nLeft && !fault[0]; i++) PetscCall(JudgeOption(&rules, names[i], fault));
    PetscCall(PetscFree(rules.words));
    PetscCall(PetscOptionsLeftRestore(NULL, &nLeft, &names, &values));
    if (wordsToo) PetscCall(FindStrayWords(fault));
  }
  PetscCall(CheckAllRanks(comm, PETSC_ERR_USER_INPUT, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}
