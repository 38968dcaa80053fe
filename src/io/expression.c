/* Values from text: expressions in the coordinates, the time and maps, which muParser evaluates. */
#include "src/io/expression.h"
#include "src/fem/dm.h"
#include "src/fem/place.h"
#include "src/io/guard.h"
#include "src/io/list.h"
#include "src/io/map.h"
#include <errno.h>
#include <muParserDLL.h>
#include <sys/stat.h>

enum { MAX_MAPS = 8, MAX_LENGTH = 10000 };

typedef struct {
  const char      *text;
  muParserHandle_t parser;
  int              nMaps;
  FathomMap        maps[MAX_MAPS];
  char            *paths[MAX_MAPS];
  double           values[MAX_MAPS];
} Component;

struct _n_FathomExpression {
  MPI_Comm   comm;
  FathomList list;
  Component *components;
  PetscInt   dim, axes[3];
  PetscReal  level;
  double     x[3], t;                          /* the time is NaN where there is none */
  PetscBool  classes, timed, placed;           /* the last two say that it reads the time, and the coordinates */
  char       fault[2 * FATHOM_MESSAGE_LENGTH]; /* of the first evaluation that failed */
};

static PetscErrorCode OpenMap(FathomExpression expression, Component *component, const char name[], size_t length)
{
  FathomMap  *map                          = &component->maps[component->nMaps];
  char        fault[FATHOM_MESSAGE_LENGTH] = "", *path, *colon;
  const char *part                         = "";
  struct stat status;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(length + 1, &path));
  PetscCall(PetscMemcpy(path, name, length));
  component->paths[component->nMaps++] = path;
  if ((colon = strrchr(path, ':')) && !strchr(colon, '/')) {
    *colon = '\0';
    part   = colon + 1;
  }
  *map = (FathomMap){.axes = {expression->axes[0], expression->axes[1]}};
  if (stat(path, &status)) MapFail(fault, "%s", strerror(errno));
  else if (!FileHasContents(path)) MapFail(fault, "it is empty, or no file");
  else
    PetscCall((TextMatches(path, "\\.vtu$")              ? MapOpenVTU
               : TextMatches(path, "\\.[cCtT][sS][vV]$") ? MapOpenSeries
                                                         : MapOpenRaster)(path, part, map, fault));
  *(map->dim == 1 ? &expression->timed : &expression->placed) = PETSC_TRUE;
  PetscCall(FileNoteInput(path));
  if (fault[0])
    PetscCall(PetscSNPrintf(expression->fault, sizeof(expression->fault), "Cannot read %.400s: %s", path, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Define(FathomExpression expression, muParserHandle_t parser)
{
  for (int a = 0; a < 3 && expression->dim; a++)
    mupDefineVar(parser, (const char[]){"xyz"[a], '\0'}, &expression->x[a]);
  if (expression->dim) mupDefineVar(parser, "t", &expression->t);
  mupDefineConst(parser, "pi", PETSC_PI);
  mupDefineConst(parser, "dim", (double)expression->dim);
  mupDefineFun1(parser, "floor", floor, 1);
  mupDefineFun1(parser, "ceil", ceil, 1);
  mupDefineFun1(parser, "erf", erf, 1);
  mupDefineFun1(parser, "log", log, 1); /* which has had the base 10 */
  mupDefineFun2(parser, "pow", pow, 1);
  mupDefineFun2(parser, "hypot", hypot, 1);
}

/* Each file becomes a variable. */
static PetscErrorCode Parse(FathomExpression expression, Component *component)
{
  const char *at = component->text, *cause = NULL;
  char        text[MAX_LENGTH + 8 * MAX_MAPS] = "", name[16];

  PetscFunctionBegin;
  if (strlen(at) > MAX_LENGTH) cause = "it is longer than 10,000 characters";
  component->parser = mupCreate(muBASETYPE_FLOAT);
  Define(expression, component->parser);
  for (const char *open, *close; !cause && (open = strchr(at, '"')) && (close = strchr(open + 1, '"'));
       at = close + 1) {
    if (component->nMaps == MAX_MAPS) cause = "it names more than 8 files";
    if (cause) break;
    PetscCall(PetscSNPrintf(name, sizeof(name), "map%d", component->nMaps));
    PetscCall(PetscSNPrintf(text + strlen(text), sizeof(text) - strlen(text), "%.*s(%s)", (int)(open - at), at, name));
    mupDefineVar(component->parser, name, &component->values[component->nMaps]);
    PetscCall(OpenMap(expression, component, open + 1, (size_t)(close - open - 1)));
    if (expression->fault[0]) PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (!cause) PetscCall(PetscStrlcat(text, at, sizeof(text)));
  if (TextMatches(text, "(^|[^=<>!])=([^=]|$)")) cause = "a comparison is written ==";
  expression->timed |= TextMatches(text, FATHOM_VARIABLE("t"));
  expression->placed |= TextMatches(text, FATHOM_VARIABLE("xyz"));
  if (!cause) {
    mupSetExpr(component->parser, text);
    (void)mupEval(component->parser);
    if (mupError(component->parser)) cause = mupGetErrorMsg(component->parser);
  }
  if (cause)
    PetscCall(
      PetscSNPrintf(expression->fault, sizeof(expression->fault),
                    "Cannot read the value \"%.300s\": %s\nA value is a number, an expression in x, y, z and t, "
                    "or a file, which in an expression takes quotes",
                    component->text, cause));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomExpressionCreate - Reads a function of the coordinates from text

  Collective

  Input Parameters:
+ mesh - the mesh on which it will be evaluated, or a space on it
- text - one value for each component, with commas between them

  Output Parameter:
. expression - the function

  Level: intermediate

  Note:
  A value is a number, an expression in x, y and z such as `z > -2 ? log(100) : 0.1 * x`, or a file. A file is a raster
  (GeoTIFF or an ESRI grid), which needs GDAL, or a VTU file that Fathom wrote on any mesh. A band or a field may follow
  its name after a colon. In an expression a file stands in quotes, as in `log("transmissivity.tif")`.

.seealso: `FathomExpressionEvaluate()`, `FathomExpressionDestroy()`, `FathomFieldFill()`
@*/
PetscErrorCode FathomExpressionCreate(DM mesh, const char text[], FathomExpression *expression)
{
  FathomExpression created;
  PetscErrorCode   status;
  char            *quoted;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(mesh, DM_CLASSID, 1);
  *expression = NULL;
  PetscCall(PetscNew(&created));
  created->comm = PetscObjectComm((PetscObject)mesh);
  created->t    = NAN;
  PetscCall(DMGetDimension(mesh, &created->dim));
  PetscCall(FathomMeshGetAxes(mesh, created->axes, &created->level));
  PetscCall(ListQuoteFiles(text, "", &quoted));
  PetscCall(ListSplit(quoted, &created->list));
  PetscCall(PetscFree(quoted));
  PetscCall(PetscCalloc1(created->list.n, &created->components));
  if (!created->list.n) PetscCall(PetscStrncpy(created->fault, "A value is missing", sizeof(created->fault)));
  for (PetscInt c = 0; c < created->list.n && !created->fault[0]; c++) {
    created->components[c].text = created->list.items[c];
    PetscCall(Parse(created, &created->components[c]));
  }
  if ((status = FathomExpressionCheck(created))) PetscCall(FathomExpressionDestroy(&created));
  PetscCall(status);
  *expression = created;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpressionEvaluateNumber(MPI_Comm comm, const char text[], PetscReal *value)
{
  struct _n_FathomExpression expression = {.comm = comm};
  Component                  component  = {.text = text};

  PetscFunctionBegin;
  if (!TextIsNumber(text, value) && !strchr(text, '"')) {
    PetscCall(Parse(&expression, &component));
    *value = expression.fault[0] ? NAN : mupEval(component.parser);
    mupRelease(component.parser);
  } else if (!TextIsNumber(text, value)) *value = NAN;
  PetscCheck(!PetscIsInfOrNanReal(*value), comm, PETSC_ERR_USER_INPUT,
             "\"%.300s\" must be a finite number, or an expression without coordinates and files", text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt ExpressionCount(FathomExpression expression)
{
  return expression->list.n;
}

PetscBool ExpressionIsTimed(FathomExpression expression)
{
  return expression->timed;
}

PetscBool ExpressionIsPlaced(FathomExpression expression)
{
  return expression->placed;
}

void ExpressionSetTime(FathomExpression expression, PetscReal time)
{
  expression->t = time;
}

/* The place, the time or both. */
static PetscErrorCode Describe(FathomExpression expression, const PetscReal x[], char text[], size_t length)
{
  PetscFunctionBegin;
  PetscCall(
    PetscStrncpy(text, expression->placed || !expression->timed ? PlaceFormat(expression->dim, x).text : "", length));
  if (expression->timed)
    PetscCall(PetscSNPrintf(text + strlen(text), length - strlen(text), "%sthe time %.10g", text[0] ? " and " : "",
                            expression->t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ExpressionReadClasses(FathomExpression expression)
{
  expression->classes = PETSC_TRUE;
}

PetscErrorCode ExpressionEvaluateComponent(FathomExpression expression, PetscInt c, const PetscReal x[],
                                           PetscReal *value)
{
  Component *component = &expression->components[expression->list.n > 1 ? c : 0];
  char       fault[FATHOM_MESSAGE_LENGTH], where[256];

  PetscFunctionBegin;
  *value   = NAN;
  fault[0] = '\0';
  if (expression->timed && PetscIsNanReal(expression->t))
    PetscCall(PetscSNPrintf(expression->fault, sizeof(expression->fault),
                            "The value \"%.400s\" depends on time, but this one cannot", component->text));
  if (expression->fault[0]) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt a = 0; a < 3; a++) expression->x[expression->axes[a]] = a < expression->dim ? x[a] : expression->level;
  for (int k = 0; k < component->nMaps; k++) {
    FathomMap *map = &component->maps[k];

    PetscCall(map->sample(map,
                          map->dim == 3   ? expression->x
                          : map->dim == 1 ? &expression->t
                                          : x,
                          expression->classes, &component->values[k], fault));
    if (!fault[0]) continue;
    PetscCall(Describe(expression, x, where, sizeof(where)));
    PetscCall(PetscSNPrintf(expression->fault, sizeof(expression->fault), "%.400s has no value at %s: %s",
                            component->paths[k], where, fault));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  *value = mupEval(component->parser);
  if (!PetscIsInfOrNanReal(*value)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Describe(expression, x, where, sizeof(where)));
  PetscCall(PetscSNPrintf(expression->fault, sizeof(expression->fault), "The value \"%.400s\" is not finite at %s",
                          component->text, where));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomExpressionEvaluate - Evaluates an expression at a point, as a `PetscSimplePointFn`

  Not Collective

  Input Parameters:
+ dim         - the number of coordinates
. time        - the value of t
. x           - the coordinates
. nComponents - the number of values; an expression of one component gives it to all
- ctx         - the `FathomExpression`

  Output Parameter:
. u - the values

  Level: intermediate

  Note:
  A value that is not finite, or that a file lacks, is no error here. `FathomExpressionCheck()` raises it on all ranks.

.seealso: `FathomExpressionCreate()`, `FathomExpressionCheck()`, `FathomDMAddDirichlet()`
@*/
PetscErrorCode FathomExpressionEvaluate(PETSC_UNUSED PetscInt dim, PetscReal time, const PetscReal x[],
                                        PetscInt nComponents, PetscScalar u[], void *ctx)
{
  const FathomExpression expression = ctx;

  PetscFunctionBegin;
  expression->t = time;
  if (expression->list.n > 1 && expression->list.n != nComponents)
    PetscCall(PetscSNPrintf(expression->fault, sizeof(expression->fault),
                            "There are %" PetscInt_FMT " values for %" PetscInt_FMT
                            " components; decimals take a point, not a comma",
                            expression->list.n, nComponents));
  for (PetscInt c = 0; c < nComponents; c++)
    PetscCall(ExpressionEvaluateComponent(expression, c % expression->list.n, x, &u[c]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomExpressionCheck - Raises an error if an evaluation of an expression has failed on some rank

  Collective

  Input Parameter:
. expression - the expression

  Level: intermediate

.seealso: `FathomExpressionEvaluate()`
@*/
PetscErrorCode FathomExpressionCheck(FathomExpression expression)
{
  return CheckAllRanks(expression->comm, PETSC_ERR_USER_INPUT, expression->fault);
}

/*@C
  FathomExpressionDestroy - Destroys an expression

  Not Collective

  Input Parameter:
. expression - the expression, or the address of `NULL`

  Level: intermediate

.seealso: `FathomExpressionCreate()`
@*/
PetscErrorCode FathomExpressionDestroy(FathomExpression *expression)
{
  PetscFunctionBegin;
  if (!*expression) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt c = 0; c < (*expression)->list.n; c++) {
    Component *component = &(*expression)->components[c];

    if (component->parser) mupRelease(component->parser);
    for (int k = 0; k < component->nMaps; k++) {
      if (component->maps[k].reset) PetscCall(component->maps[k].reset(&component->maps[k]));
      PetscCall(PetscFree(component->paths[k]));
    }
  }
  PetscCall(PetscFree((*expression)->components));
  PetscCall(ListReset(&(*expression)->list));
  PetscCall(PetscFree(*expression));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpressionFill(FathomExpression expression, DM dm, Vec v)
{
  FathomDofPlace *places;
  FathomSpace     space;
  PetscScalar    *array;

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(dm, &space));
  PetscCheck(expression->list.n == 1 || expression->list.n == space->nAllComponents, space->comm, PETSC_ERR_USER_INPUT,
             "There are %" PetscInt_FMT " values for %" PetscInt_FMT " components; decimals take a point, not a comma",
             expression->list.n, space->nAllComponents);
  PetscCall(DMLocateDofs_Internal(dm, 0, &places));
  PetscCall(VecGetArrayWrite(v, &array));
  for (PetscInt i = 0; i < space->nOwned; i++)
    PetscCall(ExpressionEvaluateComponent(expression, places[i].component, places[i].x, &array[i]));
  PetscCall(VecRestoreArrayWrite(v, &array));
  PetscCall(PetscFree(places));
  PetscCall(FathomExpressionCheck(expression));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFieldFill - Sets a field to the values of numbers, expressions, rasters or the results of another run at its nodes

  Collective

  Input Parameters:
+ dm   - a `DMPLEX` with one Lagrange field
- text - the values, as for `FathomExpressionCreate()`

  Output Parameter:
. v - a global vector of `dm`

  Options Database Key:
. -fathom_gdal_library path - the file of GDAL, which reads rasters

  Level: beginner

.seealso: `FathomExpressionCreate()`, `FathomFieldLoad()`, `FathomFormSetAuxiliary()`
@*/
PetscErrorCode FathomFieldFill(DM dm, const char text[], Vec v)
{
  FathomExpression expression;

  PetscFunctionBegin;
  PetscCall(FathomExpressionCreate(dm, text, &expression));
  CallThenRelease(ExpressionFill(expression, dm, v), FathomExpressionDestroy(&expression));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FieldFillOrDestroy(DM dm, const char text[], Vec *v)
{
  PetscErrorCode status;

  PetscFunctionBegin;
  if ((status = FathomFieldFill(dm, text, *v))) PetscCall(VecDestroy(v));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
