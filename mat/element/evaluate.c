/* FathomForm: the residual and the blocks at a point. */
#include "mat/element/form.h"

typedef struct {
  FathomVecView views[FATHOM_NUM_FIELDS];
  const double *owned[FATHOM_NUM_FIELDS];
} Fields;

static PetscErrorCode CheckVec(FathomForm form, FathomField field, Vec x, const char name[])
{
  const PetscLayout layout = form->sides[field].space->layout;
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

/* Gets the first n of the state, the parameter and the adjoint ready for the kernels. */
static PetscErrorCode GetFields(FathomForm form, int n, const Vec vecs[], Fields *fields)
{
  const char *const names[] = {"state", "parameter", "adjoint"};

  PetscFunctionBegin;
  PetscCheck(form->nConstants >= form->density.nConstants, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_WRONGSTATE,
             "The density %s needs %" PetscInt_FMT " constants from FathomFormSetConstants(), and has %" PetscInt_FMT,
             form->density.name, form->density.nConstants, form->nConstants);
  PetscCall(PetscMemzero(fields, sizeof(*fields)));
  for (int f = 0; f < n; f++) {
    const FathomSide *side = &form->sides[f];

    if (!side->space) continue;
    PetscCall(CheckVec(form, (FathomField)f, vecs[f], names[f]));
    PetscCall(FathomVecGetView(vecs[f], FATHOM_READ, &fields->views[f]));
    fields->owned[f] = fields->views[f].values;
    PetscCall(FathomHaloUpdateBegin(side->space->halo, FATHOM_PRECISION_DOUBLE, fields->owned[f], side->rest.data));
    PetscCall(FathomHaloUpdateEnd(side->space->halo, FATHOM_PRECISION_DOUBLE, side->rest.data));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RestoreFields(Fields *fields)
{
  PetscFunctionBegin;
  for (int f = 0; f < FATHOM_NUM_FIELDS; f++) {
    if (fields->views[f].vec) PetscCall(FathomVecRestoreView(&fields->views[f]));
  }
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
  const FathomSide *test;
  Fields            fields;
  FathomVecView     view;
  PetscLogEvent     event;

  PetscFunctionBegin;
  PetscCall(FathomFormSetUp(form));
  PetscCall(CheckVec(form, FATHOM_STATE, r, "residual"));
  PetscCheck(r != u && r != m, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_IDN,
             "The residual needs a vector of its own");
  PetscCall(PetscLogEventRegister("FormResidual", FATHOM_FORM_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, form, 0, 0, 0));
  test = &form->sides[FATHOM_ADJOINT];
  PetscCall(GetFields(form, 2, (const Vec[]){u, m}, &fields));
  PetscCall(FathomVecGetView(r, FATHOM_WRITE, &view));
  PetscCall(FathomMemzero(view.values, test->space->nOwned * sizeof(double)));
  PetscCall(FathomMemzero(test->rest.data, FathomSideCountRest(test) * sizeof(double)));
  PetscCall(FathomFormSumResiduals(form, fields.owned, view.values));
  PetscCall(FathomHaloSumBegin(test->space->halo, FATHOM_PRECISION_DOUBLE, test->rest.data));
  PetscCall(FathomHaloSumEnd(test->space->halo, FATHOM_PRECISION_DOUBLE, test->rest.data, view.values));
  /* An adjoint finds zeros at the constrained dofs. */
  PetscCall(FathomMemzero(test->rest.data, FathomSideCountRest(test) * sizeof(double)));
  PetscCall(FathomVecRestoreView(&view));
  PetscCall(RestoreFields(&fields));
  PetscCall(PetscLogEventEnd(event, form, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The sides of a block's rows and columns. */
static PetscErrorCode GetSides(FathomForm form, FathomBlock block, const FathomSide *sides[])
{
  const PetscBool inParameter = block == FATHOM_BLOCK_C || block == FATHOM_BLOCK_WUM || block == FATHOM_BLOCK_WMM;

  PetscFunctionBegin;
  sides[0] = &form->sides[block == FATHOM_BLOCK_WMM ? FATHOM_PARAMETER : FATHOM_STATE];
  sides[1] = &form->sides[inParameter ? FATHOM_PARAMETER : FATHOM_STATE];
  PetscCall(FathomFormSetUp(form));
  PetscCheck(block >= FATHOM_BLOCK_JACOBIAN && block <= FATHOM_BLOCK_WMM, PetscObjectComm((PetscObject)form),
             PETSC_ERR_ARG_OUTOFRANGE, "There is no block %d", (int)block);
  PetscCheck(sides[1]->space, PetscObjectComm((PetscObject)form), PETSC_ERR_ARG_WRONG,
             "The density %s has no parameter, and so no block %s", form->density.name, FathomBlocks[block]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes A, or a new matrix if it is NULL, a zero operator between the sides. */
static PetscErrorCode Attach(FathomForm form, const FathomSide *sides[], Mat *A)
{
  FathomTensor tensor;

  PetscFunctionBegin;
  PetscCall(FathomTensorCreate(form->geometry, sides[0]->basis.nComponents, sides[1]->basis.nComponents, &tensor));
  if (*A) PetscCall(MatElementSetOperator_Private(*A, sides[0]->dm, sides[1]->dm, tensor));
  else PetscCall(MatCreateElement_Private(sides[0]->dm, sides[1]->dm, tensor, A));
  PetscCall(FathomTensorDestroy(&tensor));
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
  `MATAIJ` and `MATAIJKOKKOS` are filled in place; other assembled types are copied from a `MATAIJ`. Blocks between the
  same two spaces share one pattern, which is built once.

.seealso: `FathomForm`, `FathomFormComputeBlock()`, `MATELEMENT`
@*/
PetscErrorCode FathomFormCreateMatrix(FathomForm form, FathomBlock block, MatType type, Mat *A)
{
  const FathomSide *sides[2];
  PetscBool         unassembled;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscAssertPointer(A, 4);
  PetscCall(GetSides(form, block, sides));
  if (!type) PetscCall(DMGetMatType(sides[0]->dm, &type));
  PetscCall(PetscStrcmp(type, MATELEMENT, &unassembled));
  *A = NULL;
  PetscCall(Attach(form, sides, A));
  if (!unassembled) {
    Mat zero = *A;

    PetscCall(MatConvert_Element(zero, type, MAT_INITIAL_MATRIX, A));
    PetscCall(MatDestroy(&zero));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Linearize(FathomForm form, FathomBlock block, const Vec vecs[], Mat A)
{
  const Mat_Element *element   = (Mat_Element *)A->data;
  unsigned           structure = 0;
  Fields             fields;
  PetscLogEvent      event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("FormLinearize", FATHOM_FORM_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, form, A, 0, 0));
  if (block == FATHOM_BLOCK_WUU && form->density.linear)
    PetscCall(FathomTensorSetStructure(element->tensor, structure));
  else {
    PetscCall(GetFields(form, block >= FATHOM_BLOCK_WUU ? 3 : 2, vecs, &fields));
    PetscCall(FathomFormLinearize(form, block, fields.owned, element->tensor, &structure));
    PetscCall(RestoreFields(&fields));
  }
  PetscCall(PetscObjectStateIncrease((PetscObject)A));
  if (element->rows.space == element->columns.space) {
    PetscCallMPI(
      MPIU_Allreduce(MPI_IN_PLACE, &structure, 1, MPI_UNSIGNED, MPI_BOR, PetscObjectComm((PetscObject)form)));
    PetscCall(MatSetOption(A, MAT_SYMMETRIC, !(structure & FATHOM_TENSOR_SKEW)));
  }
  PetscCall(PetscLogEventEnd(event, form, A, 0, 0));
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
  every quadrature point.

.seealso: `FathomForm`, `FathomBlock`, `FathomFormCreateMatrix()`, `FathomFormComputeResidual()`
@*/
PetscErrorCode FathomFormComputeBlock(FathomForm form, FathomBlock block, Vec u, Vec m, Vec p, Mat A)
{
  const FathomSide  *sides[2];
  const Mat_Element *element;
  PetscBool          unassembled;
  Mat                cells;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(form, FATHOM_FORM_CLASSID, 1);
  PetscValidHeaderSpecific(A, MAT_CLASSID, 6);
  PetscCall(GetSides(form, block, sides));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATELEMENT, &unassembled));
  cells   = unassembled ? A : NULL;
  element = unassembled ? (Mat_Element *)A->data : NULL;
  if (!element || !element->tensor || element->tensor->geometry != form->geometry ||
      element->rows.space != sides[0]->space || element->columns.space != sides[1]->space)
    PetscCall(Attach(form, sides, &cells));
  PetscCall(Linearize(form, block, (const Vec[]){u, m, p}, cells));
  if (!unassembled) {
    PetscCall(MatElementAssemble_Private(cells, A));
    PetscCall(MatDestroy(&cells));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
