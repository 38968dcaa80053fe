/* FathomProblem: the sections `physics` and `dirichlet`, which make its form. */
#include "src/problem/problem.h"
#include "mat/form/form.h"
#include "src/fem/groups.h"
#include "src/io/expression.h"
#include "src/io/guard.h"

#define NAME "[A-Za-z][A-Za-z0-9_]*"

/* What the entries of the physics add up to. */
typedef struct {
  PetscInt dim, degree;
  PetscInt nAdded, nFields, nAuxiliary; /* densities beside the main one; auxiliary fields, and their components */
} Physics;

/* A number, or the name of a scalar. An unknown one gives NaN. */
static PetscErrorCode ReadScalar(FathomProblem problem, const char text[], PetscReal *value)
{
  const FathomParameter parameter = problem->parameter;
  const PetscInt        b         = NamesFind(&parameter->names, text);
  PetscReal             most      = NAN;

  PetscFunctionBegin;
  *value = NAN;
  if (b < 0 && TextMatches(text, "^" NAME "$") && strcmp(text, "pi") != 0)
    PetscCall(ParameterFind(parameter, text, &(FathomParameterBlock *){NULL}));
  if (b < 0) {
    PetscCall(ExpressionEvaluateNumber(parameter->hdr.comm, text, value));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(NamesAdd(&problem->used, text, NULL));
  if (!parameter->blocks[b].prior) PetscCall(VecMin(parameter->blocks[b].values, NULL, value));
  if (!parameter->blocks[b].prior) PetscCall(VecMax(parameter->blocks[b].values, NULL, &most));
  PetscCheck(parameter->blocks[b].kind == FATHOM_KIND_SCALAR || most == *value, parameter->hdr.comm,
             PETSC_ERR_USER_INPUT, "%s stands for one number here, and so must be of the kind scalar", text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadGroups(const FathomEntry *entry, PetscBool *boundary, FathomGroups *groups)
{
  const char *cells, *faces, *list;

  PetscFunctionBegin;
  PetscCall(EntryGet(entry, "cells", &cells));
  PetscCall(EntryGet(entry, "faces", &faces));
  PetscCheck(!cells || !faces, entry->problem->hdr.comm, PETSC_ERR_USER_INPUT,
             "An entry is on cells or on faces, not on both");
  list      = faces ? faces : cells;
  *boundary = (PetscBool)(faces != NULL);
  *groups   = (FathomGroups){0};
  if (!list || !strcmp(list, "all")) PetscFunctionReturn(PETSC_SUCCESS);
  groups->label = faces ? "Face Sets" : "Cell Sets";
  PetscCall(FathomMeshFindGroups(entry->problem->mesh, groups->label, list, &groups->n, &groups->ids));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindDensity(const FathomEntry *entry, FathomDensityFn **density)
{
  const char *name;

  PetscFunctionBegin;
  PetscCall(EntryBlame(entry));
  PetscCall(EntryGet(entry, "density", &name));
  if (!name) name = entry->name;
  PetscCheck(name[0], entry->problem->hdr.comm, PETSC_ERR_USER_INPUT,
             "It needs a `density`, or a list whose entries each start with a dash");
  PetscCall(strchr(name, '.') ? FathomDensityCompile(entry->problem->hdr.comm, name, density)
                              : FathomDensityFind(name, density));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadConstants(const FathomEntry *entry, PetscInt k, const FathomDensity *density)
{
  const FathomForm form = entry->problem->form;
  FathomList       list;
  PetscReal       *values;

  PetscFunctionBegin;
  PetscCall(EntryBlame(entry));
  PetscCall(EntryGetList(entry, "constants", &list));
  PetscCall(PetscCalloc1(PetscMax(list.n, density->nConstants) + 1, &values));
  /* A density that counts no constants may read a table of any length. */
  PetscCheck(!density->nConstants || list.n == density->nConstants ||
               (list.n < density->nConstants && density->defaults(values)),
             form->hdr.comm, PETSC_ERR_USER_INPUT, "The density takes %" PetscInt_FMT " constants, not %" PetscInt_FMT,
             density->nConstants, list.n);
  for (PetscInt i = 0; i < list.n; i++) {
    FathomExpression course;

    PetscCall(ProblemReadCourse(entry->problem, list.items[i], &course));
    PetscCall(course ? FathomFormSetConstantFunction(form, k, i, FathomExpressionEvaluate, course)
                     : ReadScalar(entry->problem, list.items[i], &values[i]));
    if (!PetscIsNanReal(values[i])) continue;
    values[i] = 0;
    PetscCall(FathomFormBindConstant(form, k, i, list.items[i]));
  }
  PetscCall(k == FATHOM_MAIN_DENSITY ? FathomFormSetConstants(form, list.n, values)
                                     : FathomFormSetAddedConstants(form, k, list.n, values));
  PetscCall(PetscFree(values));
  PetscCall(ListReset(&list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemUseNames(FathomProblem problem, const char text[], PetscBool *named)
{
  FathomName name;

  PetscFunctionBegin;
  *named =
    (PetscBool)(TextMatches(text, "^" NAME "( *\\+ *" NAME ")*$") && !TextMatches(text, "^([xyz]|pi)( *\\+ *[xyz])*$"));
  for (const char *at = text; *named && *(at += strspn(at, " +")); at += strcspn(at, " +")) {
    PetscCall(PetscSNPrintf(name, sizeof(name), "%.*s", (int)strcspn(at, " +"), at));
    PetscCall(ParameterFind(problem->parameter, name, &(FathomParameterBlock *){NULL}));
    PetscCall(NamesAdd(&problem->used, name, NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A name, a sum of names, or a value, which becomes a known block. */
static PetscErrorCode BindParameter(FathomProblem problem, PetscInt k, PetscInt i, const char text[])
{
  FathomName name;
  PetscBool  named;
  Vec        field;

  PetscFunctionBegin;
  PetscCall(ProblemUseNames(problem, text, &named));
  if (named) {
    PetscCall(FathomFormBindParameter(problem->form, k, i, text));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscSNPrintf(name, sizeof(name), "known_%" PetscInt_FMT, problem->parameter->names.n));
  PetscCall(ProblemCreateField(problem, 1, 1, text, &field));
  PetscCall(FathomParameterAddKnown(problem->parameter, name, field));
  PetscCall(VecDestroy(&field));
  PetscCall(FathomFormBindParameter(problem->form, k, i, name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Unless it names them, the first density reads the first parameters; without any it gets an unknown field. */
static PetscErrorCode ReadParameters(const FathomEntry *entry, PetscInt k, const FathomDensity *density)
{
  const FathomProblem problem = entry->problem;
  const FathomNames  *names   = &problem->parameter->names;
  FathomList          list;

  PetscFunctionBegin;
  PetscCall(EntryBlame(entry));
  PetscCall(EntryGetList(entry, "parameters", &list));
  const PetscBool implied = !list.n && !entry->index;

  if (implied && !names->n && density->nParameters == 1)
    PetscCall(FathomParameterAddField(problem->parameter, FATHOM_LONE_NAME, 1, NULL));
  PetscCheck(list.n == density->nParameters || (implied && names->n >= density->nParameters), problem->hdr.comm,
             PETSC_ERR_USER_INPUT, "The density reads %" PetscInt_FMT " `parameters`, and is given %" PetscInt_FMT,
             density->nParameters, list.n);
  for (PetscInt i = 0; i < density->nParameters; i++) {
    if (implied) PetscCall(NamesAdd(&problem->used, names->names[i], NULL));
    else PetscCall(BindParameter(problem, k, i, list.items[i]));
  }
  PetscCall(ListReset(&list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadAuxiliary(const FathomEntry *entry, PetscInt k, const FathomDensity *density,
                                    Physics *physics)
{
  const FathomForm form = entry->problem->form;
  const char      *text;
  PetscInt         degree = physics->degree;
  Vec              field;

  PetscFunctionBegin;
  if (!density->nAuxiliary) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(EntryGetInt(entry, "auxiliary_degree", 0, FATHOM_MAX_KERNEL_DEGREE, &degree));
  PetscCall(EntryBlame(entry));
  PetscCall(EntryGet(entry, "auxiliary", &text));
  PetscCheck(text, form->hdr.comm, PETSC_ERR_USER_INPUT,
             "The density needs %" PetscInt_FMT " known values in `auxiliary`", density->nAuxiliary);
  PetscCheck(physics->nFields < FATHOM_MAX_AUXILIARY, form->hdr.comm, PETSC_ERR_SUP,
             "At most %d entries may have auxiliary values", FATHOM_MAX_AUXILIARY);
  PetscCall(ProblemCreateField(entry->problem, density->nAuxiliary, degree, text, &field));
  PetscCall(FathomFormSetAuxiliary(form, physics->nFields++, field));
  PetscCall(VecDestroy(&field));
  PetscCall(FathomFormSetFirstAuxiliary(form, k, physics->nAuxiliary));
  physics->nAuxiliary += density->nAuxiliary;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddDensity(const FathomEntry *entry, void *ctx)
{
  const FathomForm form     = entry->problem->form;
  Physics         *physics  = ctx;
  FathomDensityFn *describe = NULL;
  FathomDensity    density;
  FathomGroups     groups = {0};
  const char      *source;
  PetscInt         k        = FATHOM_MAIN_DENSITY;
  PetscBool        boundary = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(FindDensity(entry, &describe));
  PetscCall(FormDescribe(form, describe, physics->dim, &density));
  PetscCall(ReadGroups(entry, &boundary, &groups));
  PetscCall(EntryGet(entry, "source", &source));
  if (entry->index || boundary || groups.label || source) {
    k = physics->nAdded++;
    PetscCall((!boundary ? FathomFormAddDensity
               : density.kernels[0].residual
                 ? FathomFormAddBoundaryDensity
                 : FathomFormAddInteriorDensity)(form, describe, groups.label, groups.n, groups.ids, 0, NULL));
  } else PetscCall(FathomFormSetDensity(form, describe));
  PetscCall(PetscFree(groups.ids));
  if (source) PetscCall(FathomFormSetDensitySource(form, k, source));
  PetscCall(ReadConstants(entry, k, &density));
  PetscCall(ReadParameters(entry, k, &density));
  PetscCall(ReadAuxiliary(entry, k, &density, physics));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The field that an entry names, or the first. */
static PetscErrorCode ReadField(const FathomEntry *entry, DM state, PetscInt *field, PetscInt *firstComponent)
{
  const char *name;

  PetscFunctionBegin;
  *field = *firstComponent = 0;
  PetscCall(EntryGet(entry, "field", &name));
  if (name) PetscCall(FathomDMFindField(state, name, field, firstComponent));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Once there is a state. The entries are the form's densities, in their order. */
static PetscErrorCode PlaceDensity(const FathomEntry *entry, void *ctx)
{
  const FathomForm form = entry->problem->form;
  PetscInt         field;

  PetscFunctionBegin;
  PetscCall(ReadField(entry, ctx, &field, &(PetscInt){0}));
  PetscCall(FathomFormSetDensityField(form, entry->index - (form->integrals->describe != NULL), field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemCreateValue(FathomProblem problem, const char text[], FathomExpression *expression)
{
  PetscFunctionBegin;
  PetscCall(FathomExpressionCreate(problem->mesh, text, expression));
  PetscCall(PetscRealloc((problem->nExpressions + 1) * sizeof(*expression), &problem->expressions));
  problem->expressions[problem->nExpressions++] = *expression;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `ctx` says whether this pass takes the plain conditions, whose values are known and serve all sources, or the others.
   The state's DM has one value for each dof, and a later condition replaces an earlier. The others only fix its dofs. */
static PetscErrorCode AddCondition(const FathomEntry *entry, void *ctx)
{
  const FathomProblem problem    = entry->problem;
  const PetscBool     plain      = *(const PetscBool *)ctx;
  FathomExpression    expression = NULL;
  const char         *source, *value, *list, *label;
  char                number[32];
  PetscInt            field, first, nIds, *ids, components[64], n = PETSC_STATIC_ARRAY_LENGTH(components);
  PetscReal           scalar = 0;
  PetscObject         fe;

  PetscFunctionBegin;
  PetscCall(EntryGet(entry, "source", &source));
  PetscCall(EntryGetValue(entry, &value));
  if (!value) value = "0";
  if (NamesFind(&problem->parameter->names, value) >= 0) {
    PetscCall(ReadScalar(problem, value, &scalar));
    (void)snprintf(number, sizeof(number), "%.17g", (double)scalar);
    if (!PetscIsNanReal(scalar)) value = number;
  }
  const PetscBool unknown = PetscIsNanReal(scalar);

  if (plain == (source || unknown)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(!source || !unknown, problem->hdr.comm, PETSC_ERR_SUP, "An unknown boundary value serves all sources");
  if (!unknown) PetscCall(ProblemCreateValue(problem, value, &expression));
  PetscCall(EntryBlame(entry));
  PetscCall(EntryGet(entry, "ids", &list));
  if (!list) list = entry->name;
  PetscCheck(list[0], problem->hdr.comm, PETSC_ERR_USER_INPUT,
             "It needs `ids`, or a list whose entries each start with a dash");
  PetscCall(MeshGuessLabel(problem->mesh, list, &label));
  PetscCall(FathomMeshFindGroups(problem->mesh, label, list, &nIds, &ids));
  PetscCall(ReadField(entry, entry->problem->state, &field, &first));
  PetscCall(EntryGet(entry, "components", &list));
  PetscCall(PetscOptionsGetIntArray(NULL, entry->prefix, "-components", components, &n, NULL));
  PetscCall(FathomDMAddFieldDirichlet(entry->problem->state, field, label, nIds, ids, n, components,
                                      plain ? FathomExpressionEvaluate : NULL, expression));
  if (!n && field) {
    PetscCall(DMGetField(entry->problem->state, field, NULL, &fe));
    PetscCall(PetscFEGetNumComponents((PetscFE)fe, &n));
    for (PetscInt c = 0; c < n; c++) components[c] = c;
  }
  for (PetscInt c = 0; c < PetscMax(n, 1); c++) {
    if (source)
      PetscCall(FathomFormAddSourceDirichlet(problem->form, source, label, nIds, ids, n ? first + components[c] : -1,
                                             FathomExpressionEvaluate, expression));
    if (unknown)
      PetscCall(FathomFormBindBoundaryValue(problem->form, label, nIds, ids, n ? first + components[c] : -1, value));
  }
  PetscCall(PetscFree(ids));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first field with a component for each axis slips. */
static PetscErrorCode ReadSlip(FathomProblem problem, DM state)
{
  const char *list;
  PetscInt    nIds, *ids, nFields, field = 0, dim, n = 0;
  PetscObject fe;

  PetscFunctionBegin;
  PetscCall(EntryGet(&(FathomEntry){problem, "", "slip_", 0}, "", &list));
  if (!list) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetDimension(state, &dim));
  PetscCall(DMGetNumFields(state, &nFields));
  for (; field < nFields && n != dim; field++) {
    PetscCall(DMGetField(state, field, NULL, &fe));
    PetscCall(PetscFEGetNumComponents((PetscFE)fe, &n));
  }
  PetscCall(FathomMeshFindGroups(problem->mesh, "Face Sets", list, &nIds, &ids));
  PetscCall(FathomDMSetSlip(state, field - 1, "Face Sets", nIds, ids));
  PetscCall(PetscFree(ids));
  problem->key[0] = '\0';
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NoteInterior(const FathomEntry *entry, void *ctx)
{
  FathomDensityFn *describe = NULL;
  FathomDensity    density;

  PetscFunctionBegin;
  PetscCall(FindDensity(entry, &describe));
  PetscCall(describe(3, &density));
  if (density.version == FATHOM_DENSITY_VERSION && density.kernels[1].residual) *(PetscBool *)ctx = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemHasInteriorTerms(FathomProblem problem, PetscBool *has)
{
  *has = PETSC_FALSE;
  return ProblemVisit(problem, "physics", NoteInterior, has);
}

static PetscErrorCode BindScales(const FathomEntry *entry, PETSC_UNUSED void *ctx)
{
  const char *name = entry->name[0] ? entry->name : FATHOM_LONE_NAME;
  FathomList  sources;

  PetscFunctionBegin;
  PetscCall(EntryGetList(entry, "scales", &sources));
  for (PetscInt s = 0; s < sources.n; s++)
    PetscCall(FathomFormBindSourceScale(entry->problem->form, sources.items[s], name));
  if (sources.n) PetscCall(NamesAdd(&entry->problem->used, name, NULL));
  PetscCall(ListReset(&sources));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemCreateForm(FathomProblem problem)
{
  const MPI_Comm comm    = PetscObjectComm((PetscObject)problem->mesh);
  Physics        physics = {.degree = 2};
  PetscBool      given;

  PetscFunctionBegin;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-density", &given));
  PetscCheck(!given, comm, PETSC_ERR_USER_INPUT, "A problem has `physics` in place of -density");
  PetscCall(
    EntryGetInt(&(FathomEntry){problem, "", "state_", 0}, "degree", 1, FATHOM_MAX_KERNEL_DEGREE, &physics.degree));
  PetscCall(DMGetDimension(problem->mesh, &physics.dim));
  PetscCall(FathomFormCreate(comm, &problem->form));
  PetscCall(ProblemVisit(problem, "physics", AddDensity, &physics));
  PetscCheck(physics.nAdded || problem->form->integrals[0].describe, comm, PETSC_ERR_USER_INPUT,
             "The problem has no `physics`, such as `physics: diffusion`");
  PetscCall(FathomFormCreateState(problem->form, problem->mesh, physics.degree, &problem->state));
  PetscCall(ProblemVisit(problem, "physics", PlaceDensity, problem->state));
  PetscCall(ProblemVisit(problem, "dirichlet", AddCondition, &(PetscBool){PETSC_FALSE}));
  PetscCall(ProblemVisit(problem, "dirichlet", AddCondition, &(PetscBool){PETSC_TRUE}));
  PetscCall(ReadSlip(problem, problem->state));
  PetscCall(FathomFormSetDMs(problem->form, problem->state, NULL));
  PetscCall(FathomFormSetFromOptions(problem->form));
  PetscCall(ProblemVisit(problem, "parameters", BindScales, NULL));
  PetscCall(ProblemFinishTime(problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}
