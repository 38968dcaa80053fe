/* FathomProblem: ties an error to the key that caused it. */
#include "src/problem/problem.h"
#include <strings.h>

typedef struct {
  MPI_Comm comm;
  char     message[4 * FATHOM_MESSAGE_LENGTH];
} Refusal;

/*@C
  FathomErrorIsRefusal - Says whether an error code blames the input, so that its message is enough without a traceback

  Not Collective

  Input Parameter:
. code - the error code

  Level: developer

.seealso: `FathomProblemSolve()`, `PetscPushErrorHandler()`
@*/
PetscBool FathomErrorIsRefusal(PetscErrorCode code)
{
  const PetscErrorCode codes[] = {PETSC_ERR_USER_INPUT,
                                  PETSC_ERR_USER,
                                  PETSC_ERR_SUP,
                                  PETSC_ERR_SUP_SYS,
                                  PETSC_ERR_ARG_SIZ,
                                  PETSC_ERR_ARG_WRONG,
                                  PETSC_ERR_ARG_WRONGSTATE,
                                  PETSC_ERR_ARG_OUTOFRANGE,
                                  PETSC_ERR_ARG_INCOMP,
                                  PETSC_ERR_ARG_UNKNOWN_TYPE,
                                  PETSC_ERR_FILE_OPEN,
                                  PETSC_ERR_FILE_READ,
                                  PETSC_ERR_FILE_WRITE,
                                  PETSC_ERR_FILE_UNEXPECTED,
                                  PETSC_ERR_NOT_CONVERGED};

  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(codes); i++) {
    if (code == codes[i]) return PETSC_TRUE;
  }
  return PETSC_FALSE;
}

/* Any other error is for the handler below, which can be reached only by stepping aside. */
static PetscErrorCode Hold(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code,
                           PetscErrorType type, const char *message, void *ctx)
{
  Refusal *refusal = ctx;

  if (!FathomErrorIsRefusal(code)) {
    (void)PetscPopErrorHandler();
    code = PetscError(comm, line, function, file, code, type, "%s", message);
    (void)PetscPushErrorHandler(Hold, ctx);
    return code;
  }
  if (type != PETSC_ERROR_INITIAL) return code;
  refusal->comm = comm;
  (void)snprintf(refusal->message, sizeof(refusal->message), "%s", message);
  return code;
}

/* The first place at which a message has a text as a whole word, after the character `before` if that is not 0. */
static const char *FindWord(const char message[], char before, const char text[])
{
  for (const char *at = message; text[0] && (at = strstr(at, text)); at++) {
    const char previous = at > message ? at[-1] : ' ';

    if ((before ? previous == before : strchr(" \"", previous) != NULL) && strchr(" \n\",.:;)", at[strlen(text)]))
      return at;
  }
  return NULL;
}

/* The objects that read their own options name the option or its value when they refuse it. */
static const FathomSetting *Guess(FathomProblem problem, const char message[])
{
  const FathomSetting *best  = NULL;
  const char          *first = message + strlen(message);

  for (const FathomSetting *s = problem->settings.items; s < problem->settings.items + problem->settings.n; s++) {
    const char     *at     = FindWord(message, '-', s->name);
    const PetscBool inside = problem->key[0] && !strncasecmp(s->name, problem->key, strlen(problem->key));
    const char     *quote  = strchr(s->value, '"');
    char            file[PETSC_MAX_PATH_LEN] = "";

    if (quote) (void)snprintf(file, sizeof(file), "%.*s", (int)strcspn(quote + 1, "\":"), quote + 1);
    if (!at && strlen(s->value) > 2 && (inside || !problem->key[0])) at = FindWord(message, 0, quote ? file : s->value);
    if (at && at < first) {
      best  = s;
      first = at;
    }
  }
  return best;
}

PetscErrorCode ProblemAttempt(FathomProblem problem, PetscErrorCode (*step)(FathomProblem, void *), void *ctx)
{
  Refusal              refusal = {.comm = MPI_COMM_NULL};
  const FathomSetting *setting = NULL;
  PetscErrorCode       status;
  int                  line = 0;

  PetscFunctionBegin;
  PetscCall(PetscPushErrorHandler(Hold, &refusal));
  status = step(problem, ctx);
  PetscCall(PetscPopErrorHandler());
  if (!status || refusal.comm == MPI_COMM_NULL) {
    problem->key[0] = '\0';
    PetscFunctionReturn(status);
  }
  for (PetscInt i = 0; i < problem->settings.n; i++) {
    if (!strcasecmp(problem->settings.items[i].name, problem->key)) setting = &problem->settings.items[i];
  }
  if (!setting) setting = Guess(problem, refusal.message);
  const char *key = setting ? setting->name : problem->key;

  if (setting && !setting->inFile) SETERRQ(refusal.comm, status, "On the command line, -%s: %s", key, refusal.message);
  if (!problem->text) SETERRQ(refusal.comm, status, "%s", refusal.message);
  if (key[0]) PetscCall(ProblemFindLine(problem, key, &line));
  SETERRQ(refusal.comm, status, "%s%s%.0d%s%s: %s", problem->path, line ? ", line " : "", line, key[0] ? ", " : "", key,
          refusal.message);
}
