/* FathomForm: the residual and the blocks at a point. */
#include "mat/aijsingle/rounded.h"
#include "mat/form/form.h"
#include "src/fem/motions.h"
#include "src/linalg/many.h"
#include "src/fem/transfer.h"

/* Beside the bits of a structure: the density of one source has a share in the Jacobian. */
#define NO_LOAD (1U << 30)

typedef struct {
  FathomVecView views[FATHOM_NUM_FIELDS];
  const double *owned[FATHOM_NUM_FIELDS];
} Fields;

static PetscErrorCode CheckVec(FathomForm form, int field, Vec x, const char name[])
{
  const PetscLayout layout = form->fields[field].space->layout;
  PetscInt          n, N;

  PetscFunctionBegin;
  PetscCheck(x, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_NULL, "The %s is needed, but its vector is NULL",
             name);
  PetscCall(VecGetSize(x, &N));
  PetscCall(VecGetLocalSize(x, &n));
  PetscCheck(N == layout->N, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_SIZ,
             "The %s has %" PetscInt_FMT " entries, not the %" PetscInt_FMT " of a global vector of its DM", name, N,
             layout->N);
  PetscCheck(n == layout->n, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The %s is not distributed like a global vector of its DM", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gets the fields ready for the kernels; the adjoint only if it is needed. */
static PetscErrorCode GetFields(FathomForm form, PetscBool withAdjoint, const Vec given[], Fields *fields)
{
  const char *const names[] = {"state", "parameter", "adjoint", "rate", "acceleration", "auxiliary field"};

  PetscFunctionBegin;
  PetscCall(PetscMemzero(fields, sizeof(*fields)));
  PetscCall(FormLoadConstants(form));
  PetscCall(FormLoadBoundary(form));
  for (PetscInt k = 0; k < form->steps.nRates; k++) {
    PetscCall(CheckVec(form, FATHOM_STATE, given[FATHOM_STATE], names[FATHOM_STATE]));
    PetscCall(VecCombine_Internal(form->rates[k], 2, (PetscReal[]){form->instant.shifts[k], 1},
                                  (Vec[]){given[FATHOM_STATE], form->past[k]}));
  }
  for (int f = 0; f < FATHOM_NUM_FIELDS; f++) {
    const FathomGhosted *field = &form->fields[f];
    Vec                  x;

    if (!field->space || (f == FATHOM_ADJOINT && !withAdjoint)) continue;
    x = f < FATHOM_RATE        ? given[f]
        : f < FATHOM_AUXILIARY ? form->rates[f - FATHOM_RATE]
                               : form->auxiliary[f - FATHOM_AUXILIARY];
    PetscCall(CheckVec(form, f, x, names[PetscMin(f, FATHOM_AUXILIARY)]));
    PetscCall(VecGetView_Internal(x, FATHOM_READ, &fields->views[f]));
    fields->owned[f] = fields->views[f].values;
    PetscCall(HaloUpdateBegin(field->space->halo, FATHOM_PRECISION_DOUBLE, fields->owned[f], field->rest));
    PetscCall(HaloUpdateEnd(field->space->halo, FATHOM_PRECISION_DOUBLE, field->rest));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RestoreFields(Fields *fields)
{
  PetscFunctionBegin;
  for (int f = 0; f < FATHOM_NUM_FIELDS; f++) {
    if (fields->views[f].vec) PetscCall(VecRestoreView_Internal(&fields->views[f]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormSumDensities(FathomForm form, Vec u, Vec m, Vec r)
{
  const FathomGhosted *test;
  Fields               fields;
  FathomVecView        view;
  PetscLogEvent        event;

  PetscFunctionBegin;
  PetscCall(FathomFormSetUp(form));
  PetscCall(CheckVec(form, FATHOM_STATE, r, "residual"));
  PetscCheck(r != u && r != m, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_IDN,
             "The residual needs a vector of its own");
  PetscCall(PetscLogEventRegister("FormResidual", FATHOM_FORM_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, form, 0, 0, 0));
  test = &form->fields[FATHOM_ADJOINT];
  PetscCall(GetFields(form, PETSC_FALSE, (const Vec[]){u, m, NULL}, &fields));
  PetscCall(VecGetView_Internal(r, FATHOM_WRITE, &view));
  PetscCall(KernelMemzero(view.values, test->space->nOwned * sizeof(double)));
  PetscCall(GhostedClearSums(test, FATHOM_PRECISION_DOUBLE));
  for (PetscInt t = 0; t < form->nTerms; t++) {
    if (FormActs(form, form->terms[t].integral))
      PetscCall(FormSumResiduals(form, &form->terms[t], fields.owned, view.values));
  }
  PetscCall(GhostedSendSums(test, view.values));
  PetscCall(VecRestoreView_Internal(&view));
  PetscCall(RestoreFields(&fields));
  PetscCall(PetscLogEventEnd(event, form, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormComputeResidual - Tests the weak residual with every basis function of the state that is not constrained

  Collective

  Input Parameters:
+ form - the form
. u    - the state, a global vector; the form adds its Dirichlet values
- m    - the parameter, or `NULL` if the density has none

  Output Parameter:
. r - the residual

  Level: beginner

.seealso: `FathomForm`, `FathomFormComputeBlock()`
@*/
PetscErrorCode FathomFormComputeResidual(FathomForm form, Vec u, Vec m, Vec r)
{
  PetscFunctionBegin;
  PetscCall(FormSumDensities(form, u, m, r));
  PetscCall(FormAddPoles(form, r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The fields of a block's rows and columns. */
static PetscErrorCode GetSides(FathomForm form, FathomBlock block, const FathomGhosted *sides[])
{
  PetscFunctionBegin;
  sides[0] = &form->fields[BlockRows(block)];
  sides[1] = &form->fields[BlockColumns(block)];
  PetscCall(FathomFormSetUp(form));
  PetscCheck(block >= FATHOM_BLOCK_JACOBIAN && block <= FATHOM_BLOCK_WMM, PetscObjectComm((PetscObject)form),
             PETSC_ERR_ARG_OUTOFRANGE, "There is no block %d", (int)block);
  PetscCheck(sides[1]->space, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_WRONG,
             "The form has no parameter, and so no block %s", FathomBlocks[block]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Those of a term in a block; or with `schur`, those of the pressure in the Jacobian. */
static void ListPieces(FathomForm form, const FathomFormTerm *term, FathomBlock block, PetscBool schur,
                       FathomPieces *pieces)
{
  const FathomSpace pressure = SpacePressure(form->fields[FATHOM_STATE].space);
  const int         kinds[]  = {BlockRows(block), BlockColumns(block)};
  int               n[2];

  for (int k = 0; k < 2; k++) n[k] = term->nSides * (kinds[k] == FATHOM_STATE ? term->nFields : 1);
  pieces->block     = block;
  pieces->schur     = schur;
  pieces->n         = 0;
  pieces->structure = 0;
  for (int k = 0; k < n[0] * n[1]; k++) {
    const FathomSide *rows =
      kinds[0] == FATHOM_STATE ? &term->states[k / n[1]] : &term->others[k / n[1]][FATHOM_PARAMETER];
    const FathomSide *columns =
      kinds[1] == FATHOM_STATE ? &term->states[k % n[1]] : &term->others[k % n[1]][FATHOM_PARAMETER];

    if (!schur || (rows->space == pressure && columns->space == pressure))
      pieces->pieces[pieces->n++] = (FathomPiece){rows, columns, NULL, 0};
  }
}

/* Makes A, or a new matrix if it is NULL, an operator between two DMs with the pieces as its terms, unless it is one. */
static PetscErrorCode Attach(FathomForm form, FathomBlock block, PetscBool schur, DM rows, DM columns, Mat *A)
{
  const Mat_Element *element = *A ? (Mat_Element *)(*A)->data : NULL;
  FathomGeometry     first   = NULL;
  FathomSpace        spaces[2];
  FathomPieces       pieces;
  PetscInt           n = 0;

  PetscFunctionBegin;
  for (const FathomFormTerm *term = form->terms; term < form->terms + form->nTerms; term++, n += pieces.n) {
    ListPieces(form, term, block, schur, &pieces);
    if (!n) first = term->geometry;
  }
  PetscCall(SpaceGetMixed(rows, &spaces[0]));
  PetscCall(SpaceGetMixed(columns, &spaces[1]));
  if (element && n && element->nTerms == n && element->terms[0].tensor->geometry == first &&
      element->rows.space == spaces[0] && element->columns.space == spaces[1])
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatElementSetSpaces_Internal(rows, columns, n, A));
  n = 0;
  for (const FathomFormTerm *term = form->terms; term < form->terms + form->nTerms; term++) {
    ListPieces(form, term, block, schur, &pieces);
    for (const FathomPiece *piece = pieces.pieces; piece < pieces.pieces + pieces.n; piece++) {
      FathomPart parts[] = {PartOf(piece->rows), PartOf(piece->columns)};

      if (schur) parts[0].field = parts[1].field = 0;
      PetscCall(MatElementSetZeroTerm_Internal(*A, n++, parts[0], parts[1], term->geometry));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool FormHasDisplacement(FathomForm form)
{
  for (PetscInt t = 0; t < form->nTerms; t++) {
    if (form->terms[t].integral->density.displacement) return PETSC_TRUE;
  }
  return PETSC_FALSE;
}

static PetscErrorCode SetRigidMotions(FathomForm form, Mat A)
{
  MatNullSpace motions;

  PetscFunctionBegin;
  if (!FormHasDisplacement(form)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMCreateRigidMotions_Internal(form->state, &motions));
  PetscCall(MatSetNearNullSpace(A, motions));
  PetscCall(MatNullSpaceDestroy(&motions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormCreateMatrix - Creates a zero matrix for one block of a form's linearization

  Collective

  Input Parameters:
+ form  - the form
. block - the block
- type  - `MATELEMENT`, an assembled type, or `NULL` for that of the `DM` of the block's rows

  Output Parameter:
. A - the matrix

  Level: beginner

  Note:
  `MATAIJ`, `MATAIJKOKKOS` and `MATAIJSINGLE` are filled in place; other assembled types are copied from a `MATAIJ`. Blocks between the
  same two spaces share one pattern, which is built once.

.seealso: `FathomForm`, `FathomFormComputeBlock()`, `MATELEMENT`
@*/
PetscErrorCode FathomFormCreateMatrix(FathomForm form, FathomBlock block, MatType type, Mat *A)
{
  const FathomGhosted *sides[2];
  FathomPattern        pattern;
  PetscBool            unassembled;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscAssertPointer(A, 4);
  PetscCall(GetSides(form, block, sides));
  if (!type) PetscCall(DMGetMatType(sides[0]->dm, &type));
  PetscCall(PetscStrcmp(type, MATELEMENT, &unassembled));
  *A = NULL;
  /* A pattern that is too large is refused before any matrix exists. */
  if (!unassembled)
    PetscCall(PatternGet(sides[0]->dm, sides[0]->space, sides[1]->space, form->across, PETSC_TRUE, &pattern));
  PetscCall(Attach(form, block, PETSC_FALSE, sides[0]->dm, sides[1]->dm, A));
  if (!unassembled) {
    Mat zero = *A;

    PetscCall(MatConvert_Element(zero, type, MAT_INITIAL_MATRIX, A));
    PetscCall(MatDestroy(&zero));
  }
  if (block <= FATHOM_BLOCK_JACOBIAN_TRANSPOSE) PetscCall(SetRigidMotions(form, *A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the Jacobian is that of a solve. */
static PetscBool IsPlain(FathomForm form)
{
  return (PetscBool)(form->tangent[0] < 0 && form->by[0] == FATHOM_BY_STAGE && !form->timedOnly);
}

/* Whether a density has a block at all, with the variations that the form has now. */
static PetscBool HasBlock(FathomForm form, const FathomIntegral *integral, FathomBlock block)
{
  const FathomDensity *density  = &integral->density;
  const int            nInState = block == FATHOM_BLOCK_WUU ? 2 : block != FATHOM_BLOCK_C && block != FATHOM_BLOCK_WMM;

  for (int k = 0; k < nInState; k++) {
    if (form->by[k] != FATHOM_BY_VALUE && (PetscInt)form->by[k] > density->nRates) return PETSC_FALSE;
  }
  return (PetscBool)(BlockColumns(block) == FATHOM_PARAMETER ? density->nParameters > 0 && !integral->known
                                                             : block != FATHOM_BLOCK_WUU || !density->linear);
}

/* Beside those too: a bit for each field whose own block is not symmetric. */
#define SKEW_FIELD(field) (1U << (16 + (field)))

/* What becomes of the terms of a block. It starts as zero. */
typedef struct {
  PetscBool             schur, rounded;
  const FathomAssembly *assembly;
  const FathomPullBack *product;
} Use;

/* Computes the D of each term of a MATELEMENT or, given an assembly, adds the terms to that. */
static PetscErrorCode Linearize(FathomForm form, FathomBlock block, const Vec vecs[], Mat A, Use use,
                                unsigned *structure)
{
  const FathomAssembly    *assembly = use.assembly;
  const PetscBool          checks = (PetscBool)(block == FATHOM_BLOCK_JACOBIAN && !form->loadsChecked && IsPlain(form));
  const FathomElementTerm *next   = assembly ? NULL : ((Mat_Element *)A->data)->terms;
  FathomPieces             pieces;
  Fields                   fields;
  PetscLogEvent            event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister(assembly ? "FormAssemble" : "FormLinearize", FATHOM_FORM_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, form, A, 0, 0));
  PetscCall(GetFields(form, block >= FATHOM_BLOCK_WUU, vecs, &fields));
  for (FathomFormTerm *term = form->terms; term < form->terms + form->nTerms; term++) {
    const FathomIntegral *integral = term->integral;
    const FathomDensity  *density  = &integral->density;

    ListPieces(form, term, block, use.schur, &pieces);
    pieces.product = use.product;
    for (int k = 0; k < pieces.n && !assembly; k++)
      PetscCall(TensorClear(pieces.pieces[k].tensor = next++->tensor, use.rounded));
    if (pieces.n && (FormActs(form, integral) || (checks && integral->source >= 0)) && HasBlock(form, integral, block))
      PetscCall(assembly ? FormAssemble(form, term, fields.owned, assembly, &pieces)
                         : FormLinearize(form, term, fields.owned, &pieces));
    *structure |= pieces.structure;
    for (const FathomPiece *piece = pieces.pieces; piece < pieces.pieces + pieces.n; piece++) {
      if (piece->rows->space == piece->columns->space &&
          (term->nSides > 1 ? pieces.structure : piece->structure) & FATHOM_TENSOR_SKEW)
        *structure |= SKEW_FIELD(piece->rows->space->field);
    }
    if (checks && integral->source >= 0 && (pieces.structure || !density->linear || density->nRates))
      *structure |= NO_LOAD;
  }
  PetscCall(RestoreFields(&fields));
  PetscCall(PetscLogEventEnd(event, form, A, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormComputeSchur(FathomForm form, Vec u, Vec m, Mat *S)
{
  unsigned structure = 0;
  DM       dm;

  PetscFunctionBegin;
  PetscCall(PlexGetFields(form->state, 1U << SpacePressure(form->fields[FATHOM_STATE].space)->field, &dm));
  PetscCall(Attach(form, FATHOM_BLOCK_JACOBIAN, PETSC_TRUE, dm, dm, S));
  PetscCall(
    Linearize(form, FATHOM_BLOCK_JACOBIAN, (const Vec[]){u, m, NULL}, *S, (Use){.schur = PETSC_TRUE}, &structure));
  PetscCall(PetscObjectStateIncrease((PetscObject)*S));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &structure, 1, MPI_UNSIGNED, MPI_BOR, form->hdr.comm));
  PetscCall(MatSetOption(*S, MAT_SYMMETRIC, !(structure & FATHOM_TENSOR_SKEW)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormComputeRoundedBlock(FathomForm form, FathomBlock block, const Vec point[], Mat A, Vec x, Vec y)
{
  Mat_Element   *element = (Mat_Element *)A->data;
  FathomPullBack product = {element, NULL, NULL};
  FathomVecView  in, out;

  PetscFunctionBegin;
  PetscCall(
    Attach(form, block, PETSC_FALSE, form->fields[BlockRows(block)].dm, form->fields[BlockColumns(block)].dm, &A));
  if (x) {
    PetscCall(VecGetView_Internal(x, FATHOM_READ, &in));
    PetscCall(VecGetView_Internal(y, FATHOM_WRITE, &out));
    PetscCall(GhostedUpdateBegin(&element->rows, FATHOM_PRECISION_DOUBLE, product.x = in.values));
    PetscCall(HaloUpdateEnd(element->rows.space->halo, FATHOM_PRECISION_DOUBLE, element->rows.rest));
    PetscCall(KernelMemzero(product.y = out.values, A->cmap->n * sizeof(double)));
    PetscCall(GhostedClearSums(&element->columns, FATHOM_PRECISION_DOUBLE));
  }
  PetscCall(
    Linearize(form, block, point, A, (Use){.rounded = PETSC_TRUE, .product = x ? &product : NULL}, &(unsigned){0}));
  if (x) {
    PetscCall(GhostedSendSums(&element->columns, out.values));
    PetscCall(VecRestoreView_Internal(&out));
    PetscCall(VecRestoreView_Internal(&in));
  }
  PetscCall(PetscObjectStateIncrease((PetscObject)A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the rows of a scalar field's own block have sums that keep its constants. */
static PetscErrorCode Assemble(FathomForm form, FathomBlock block, const FathomGhosted *sides[], const Vec vecs[],
                               Mat A, unsigned *structure)
{
  FathomAssembly assembly;
  PetscBool      rough = PETSC_FALSE, taken;

  PetscFunctionBegin;
  if (form->assemblyPrecision == FATHOM_PRECISION_SINGLE && FormIsSimple(form) && sides[0] == sides[1] &&
      sides[0]->space->element.nComponents == 1)
    PetscCall(AIJSingleTakesRough(A, &rough));
  PetscCall(AssemblyBegin(sides[0], sides[1], form->across, A, &assembly));
  if (rough) assembly.precision = FATHOM_PRECISION_SINGLE;
  PetscCall(Linearize(form, block, vecs, A, (Use){.assembly = &assembly}, structure));
  PetscCall(AssemblyEnd(&assembly));
  PetscCall(AIJSingleTakesRough(A, &taken));
  if (rough && !taken) PetscCall(Assemble(form, block, sides, vecs, A, structure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomFormComputeBlock - Computes one block of a form's linearization

  Collective

  Input Parameters:
+ form  - the form
. block - the block
. u     - the state, a global vector; the form adds its Dirichlet values
. m     - the parameter, or `NULL` if the density has none
- p     - the adjoint, which only the second derivatives need

  Output Parameter:
. A - a matrix from `FathomFormCreateMatrix()`, or from `DMCreateMatrix()` for a block on one space

  Level: beginner

  Note:
  Constrained dofs have neither rows nor columns. A block on one space is marked `MAT_SYMMETRIC` if it is symmetric at
  every quadrature point. An assembled matrix is computed a chunk of cells at a time; see `FathomKernelsSetChunkSize()`.

.seealso: `FathomForm`, `FathomBlock`, `FathomFormCreateMatrix()`, `FathomFormComputeResidual()`
@*/
PetscErrorCode FathomFormComputeBlock(FathomForm form, FathomBlock block, Vec u, Vec m, Vec p, Mat A)
{
  const FathomGhosted *sides[2];
  const Vec            vecs[] = {u, m, p};
  PetscBool            unassembled;
  unsigned             structure = 0;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscValidHeaderSpecific(A, MAT_CLASSID, 6);
  PetscCall(GetSides(form, block, sides));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATELEMENT, &unassembled));
  if (unassembled) {
    PetscCall(Attach(form, block, PETSC_FALSE, sides[0]->dm, sides[1]->dm, &A));
    PetscCall(Linearize(form, block, vecs, A, (Use){0}, &structure));
  } else PetscCall(Assemble(form, block, sides, vecs, A, &structure));
  PetscCall(PetscObjectStateIncrease((PetscObject)A));
  if (sides[0]->space == sides[1]->space) {
    PetscCallMPI(
      MPIU_Allreduce(MPI_IN_PLACE, &structure, 1, MPI_UNSIGNED, MPI_BOR, PetscObjectComm((PetscObject)form)));
    PetscCheck(
      !(structure & NO_LOAD), form->hdr.comm, PETSC_ERR_ARG_INCOMP,
      "A density that acts for one source depends on the state. Sources share their operator, so it must be a load");
    if (block == FATHOM_BLOCK_JACOBIAN && IsPlain(form)) form->loadsChecked = PETSC_TRUE;
    PetscCall(MatSetOption(A, MAT_SYMMETRIC, !(structure & FATHOM_TENSOR_SKEW)));
    if (unassembled) ((Mat_Element *)A->data)->symmetricFields = ~structure / SKEW_FIELD(0);
  }
  if (block == FATHOM_BLOCK_JACOBIAN && IsPlain(form) && sides[0]->space->nFields > 1)
    PetscCall(FormDescribeSaddle(form, u, m, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
