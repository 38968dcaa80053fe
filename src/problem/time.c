/* FathomProblem: the keys of an equation in time, beside those of its steps. */
#include "src/problem/problem.h"
#include "mat/form/form.h"
#include "src/io/expression.h"
#include "src/io/guard.h"
#include "src/fem/numbering.h"

#define STEADY                                                                                                         \
  "but the physics is steady. Add a density with the state's rate, such as storage, or take transient_diffusion"

static PetscErrorCode CreateCourse(FathomProblem problem, const char text[], FathomExpression *course)
{
  PetscFunctionBegin;
  PetscCall(ProblemCreateValue(problem, text, course));
  PetscCheck(
    !ExpressionIsPlaced(*course) && ExpressionCount(*course) == 1, problem->hdr.comm, PETSC_ERR_USER_INPUT,
    "\"%.300s\" must be one number at each time: an expression in t and in series, without coordinates and maps", text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemReadCourse(FathomProblem problem, const char text[], FathomExpression *course)
{
  PetscFunctionBegin;
  *course = NULL;
  if (NamesFind(&problem->parameter->names, text) < 0 &&
      (TextMatches(text, FATHOM_VARIABLE("t") "|[\"']") || TextIsMap(text)))
    PetscCall(CreateCourse(problem, text, course));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefuseKeys(FathomProblem problem)
{
  PetscFunctionBegin;
  for (const FathomSetting *s = problem->settings.items; s < problem->settings.items + problem->settings.n; s++) {
    if (!TextMatches(s->name, "^(ts_|time_|initial(_rate)?$|source_factor$)")) continue;
    PetscCall(PetscStrncpy(problem->key, s->name, sizeof(problem->key)));
    SETERRQ(problem->hdr.comm, PETSC_ERR_USER_INPUT, "This is for an equation in time, " STEADY);
  }
  for (PetscInt k = 0; k < problem->nExpressions; k++)
    PetscCheck(!ExpressionIsTimed(problem->expressions[k]), problem->hdr.comm, PETSC_ERR_USER_INPUT,
               "A value depends on time, " STEADY);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The expressions know better than the form why they fail, so they are tried first. */
PetscErrorCode ProblemFinishTime(FathomProblem problem)
{
  const FathomSteps *steps = &problem->form->steps;
  FathomExpression   factor;
  const char        *text;
  PetscBool          transient;

  PetscFunctionBegin;
  PetscCall(FormSetUpSteps(problem->form, &transient));
  if (!transient) {
    PetscCall(RefuseKeys(problem));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(EntryGet(&(FathomEntry){problem, "", "source_", 0}, "factor", &text));
  PetscCheck(!text || problem->form->poles.present, problem->hdr.comm, PETSC_ERR_USER_INPUT,
             "It multiplies the rates of source_file, and there is none");
  if (text) PetscCall(CreateCourse(problem, text, &factor));
  if (text) PetscCall(FathomFormSetSourceFactor(problem->form, NULL, FathomExpressionEvaluate, factor));
  problem->key[0] = '\0';
  for (PetscInt k = 0; k < problem->nExpressions; k++) {
    const FathomExpression expression = problem->expressions[k];

    for (PetscInt n = 0; n <= steps->n && ExpressionIsTimed(expression) && !ExpressionIsPlaced(expression); n++) {
      ExpressionSetTime(expression, steps->times[n]);
      PetscCall(ExpressionEvaluateComponent(expression, 0, (const PetscReal[3]){0}, &(PetscReal){0}));
    }
    PetscCall(FathomExpressionCheck(expression));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the names of parameters, one for each component, or else the values. */
static PetscErrorCode ReadStart(FathomProblem problem, const char text[], FathomList *names, Vec *values)
{
  const FathomForm form        = problem->form;
  const PetscInt   nComponents = form->fields[FATHOM_STATE].space->nAllComponents;
  FathomExpression expression;
  PetscInt         nNamed = 0;

  PetscFunctionBegin;
  PetscCall(ListSplit(text, names));
  for (PetscInt c = 0; c < names->n; c++) {
    PetscBool named;

    PetscCall(ProblemUseNames(problem, names->items[c], &named));
    nNamed += named;
  }
  PetscCheck(!nNamed || (nNamed == names->n && nNamed == nComponents), problem->hdr.comm, PETSC_ERR_USER_INPUT,
             "It names a parameter for each of the state's %" PetscInt_FMT " components, or for none", nComponents);
  if (nNamed || !text) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ListReset(names));
  PetscCall(ProblemCreateValue(problem, text, &expression));
  ExpressionSetTime(expression, form->steps.times[0]);
  PetscCall(SpaceCreateVec(form->state, values));
  PetscCall(ExpressionFill(expression, form->state, *values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemReadInitial(FathomProblem problem, FathomPDE pde)
{
  const FathomEntry entry     = {problem, "", "initial_", 0};
  FathomList        names[2]  = {{0}};
  Vec               values[2] = {NULL, NULL};
  PetscBool         steady    = PETSC_FALSE;
  const char       *text;

  PetscFunctionBegin;
  if (!problem->form->transient) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < 2; k++) {
    PetscCall(EntryGet(&entry, k ? "rate" : "", &text));
    PetscCheck(!steady || !text, problem->hdr.comm, PETSC_ERR_USER_INPUT, "A steady state has no rate");
    if (!k) PetscCall(PetscStrcmp(text, "steady", &steady));
    if (!steady) PetscCall(ReadStart(problem, text, &names[k], &values[k]));
  }
  PetscCall(FathomPDESetInitialState(pde, values[0], values[1]));
  PetscCall(FathomPDEBindInitialState(pde, (const char *const *)names[0].items, (const char *const *)names[1].items));
  PetscCall(FathomPDESetInitialSteady(pde, steady));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecDestroy(&values[k]));
    PetscCall(ListReset(&names[k]));
  }
  problem->key[0] = '\0';
  PetscFunctionReturn(PETSC_SUCCESS);
}
