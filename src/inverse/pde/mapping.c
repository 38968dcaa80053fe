/* FathomPDE: from the named parameters to the parameter and the scalars of its form, and back for derivatives. */
#include "mat/form/form.h"
#include "mat/form/scalars.h"
#include "src/inverse/pde/pdeimpl.h"
#include "src/parameter/parameter.h"
#include "src/prior/interface/prior.h"

/* Finds the densities that read no unknown, and refuses one that leaves the faces of a block. */
static PetscErrorCode CheckReaders(FathomForm form, FathomParameter parameter, const char *const names[])
{
  FathomDensity density;
  FathomSum     sum;
  PetscInt      dim;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(form->state, &dim));
  for (FathomIntegral *integral = form->integrals; integral < form->integrals + form->nIntegrals; integral++) {
    if (!integral->describe) continue;
    PetscCall(FormDescribe(form, integral->describe, dim, &density));
    integral->known = PETSC_TRUE;
    for (PetscInt i = 0; i < density.nParameters; i++) {
      PetscCall(ParameterReadSum(parameter, names[integral->firstParameter + i], &sum));
      for (int k = 0; k < sum.n; k++) {
        integral->known &= !sum.blocks[k]->prior;
        PetscCall(FormCheckSupport(form, integral, sum.blocks[k]->dm,
                                   parameter->names.names[sum.blocks[k] - parameter->blocks]));
      }
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sums that start with the same block have its units. */
static PetscErrorCode ShareUnits(FathomParameter parameter, PetscInt n, const char *const names[], PetscBool *alike)
{
  FathomSum first, sum;

  PetscFunctionBegin;
  *alike = PETSC_TRUE;
  if (n) PetscCall(ParameterReadSum(parameter, names[0], &first));
  for (PetscInt i = 1; i < n; i++) {
    PetscCall(ParameterReadSum(parameter, names[i], &sum));
    if (sum.blocks[0] != first.blocks[0]) *alike = PETSC_FALSE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPDESetParameter - Has a PDE take its parameter from a list of named blocks

  Collective

  Input Parameters:
+ pde       - a PDE whose form has its densities and the DM of its state, and is not set up
- parameter - the list

  Level: beginner

  Note:
  The form gets a DM for its parameter that holds the blocks that its densities read. The PDE's own parameter is then
  the vector of all unknown blocks.

.seealso: `FathomParameter`, `FathomFormBindParameter()`, `FathomModelSetParameter()`
@*/
PetscErrorCode FathomPDESetParameter(FathomPDE pde, FathomParameter parameter)
{
  const char **names;
  FathomSpace  space = NULL;
  DM           dm    = NULL;
  PetscInt     n;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(pde, FATHOM_PDE_CLASSID, 1);
  PetscValidHeader(parameter, 2);
  PetscCheck(pde->form && pde->form->state && !pde->mapping.parameter, pde->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "The PDE needs a form with the DM of its state, and takes its parameter once");
  PetscCall(PetscObjectReference((PetscObject)(pde->mapping.parameter = parameter)));
  PetscCall(FormAssignSlots(pde->form, &parameter->names, &n, &names));
  PetscCall(CheckReaders(pde->form, parameter, names));
  PetscCall(ShareUnits(parameter, n, names, &pde->mapping.alike));
  if (n && !pde->form->parameter) PetscCall(ParameterCreateSpace(parameter, n, names, &dm));
  else if (n) PetscCall(PetscObjectReference((PetscObject)(dm = pde->form->parameter)));
  PetscCall(FathomFormSetDMs(pde->form, pde->form->state, dm));
  if (n) PetscCall(SpaceGet(dm, &space));
  PetscCheck(!n || space->element.nComponents == n, pde->hdr.comm, PETSC_ERR_ARG_INCOMP,
             "The form has a DM for its parameter that does not suit the blocks; give it none");
  if (n) PetscCall(ParameterCreateMap(parameter, dm, names, &pde->mapping.P, &pde->mapping.known));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFree(names));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDESetUpMapping(FathomPDE pde)
{
  FathomMapping   *mapping = &pde->mapping;
  const FathomForm form    = pde->form;

  PetscFunctionBegin;
  if (mapping->parameter) {
    PetscCall(ParameterSetUp(mapping->parameter));
    PetscCall(PriorCreateVec(mapping->parameter->prior, &pde->parameterWork));
  } else if (form->parameter) PetscCall(DMCreateGlobalVector(form->parameter, &pde->parameterWork));
  if (mapping->P) {
    PetscCall(DMCreateGlobalVector(form->parameter, &mapping->m));
    PetscCall(VecDuplicate(mapping->m, &mapping->x));
    PetscCall(VecDuplicate(mapping->m, &mapping->y));
  }
  if (form->scalars.n) PetscCall(VecDuplicateVecs(pde->parameterWork, form->scalars.n, &mapping->units));
  for (PetscInt k = 0; k < form->scalars.n; k++) {
    FathomParameterBlock *block;

    PetscCall(ParameterFind(mapping->parameter, form->scalars.names[k], &block));
    PetscCheck(block->kind == FATHOM_KIND_SCALAR, pde->hdr.comm, PETSC_ERR_USER_INPUT,
               "%s stands for a constant, a scale or a boundary value, and so must be a scalar",
               form->scalars.names[k]);
    PetscCall(ParameterSetUnit(block, 0, mapping->units[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDESetUpWayBack(FathomPDE pde)
{
  Mat transpose;

  PetscFunctionBegin;
  if (pde->mapping.back) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatTranspose(pde->mapping.P, MAT_INITIAL_MATRIX, &transpose));
  PetscCall(OperatorCreate(transpose, FATHOM_PRECISION_SINGLE, 1, &pde->mapping.back));
  PetscCall(MatDestroy(&transpose));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ResetColumns(FathomPDE pde, FathomScalarColumns *columns)
{
  PetscFunctionBegin;
  if (columns->vectors) PetscCall(VecDestroyVecs(pde->stack.nSources * pde->form->scalars.n, &columns->vectors));
  PetscCall(PetscFree(columns->stamps));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEResetMapping(FathomPDE pde)
{
  FathomMapping *mapping = &pde->mapping;
  Vec *const     vecs[]  = {&mapping->known, &mapping->m, &mapping->x, &mapping->y};

  PetscFunctionBegin;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(vecs); i++) PetscCall(VecDestroy(vecs[i]));
  if (mapping->units) PetscCall(VecDestroyVecs(pde->form->scalars.n, &mapping->units));
  if (mapping->Wmm) PetscCall(VecDestroyVecs(pde->form->scalars.n, &mapping->Wmm));
  PetscCall(ResetColumns(pde, &mapping->C));
  PetscCall(ResetColumns(pde, &mapping->Wum));
  PetscCall(MatDestroy(&mapping->P));
  PetscCall(OperatorDestroy_Internal(&mapping->back));
  PetscCall(FathomParameterDestroy(&mapping->parameter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEMap(FathomPDE pde, Vec whole, Vec *m)
{
  FathomMapping *mapping = &pde->mapping;
  const PetscInt n       = pde->form->scalars.n;
  PetscReal      values[FATHOM_MAX_SCALARS];

  PetscFunctionBegin;
  *m = mapping->P ? mapping->m : pde->form->parameter ? whole : NULL;
  if (mapping->stamp == StampAdd(0, whole)) PetscFunctionReturn(PETSC_SUCCESS);
  if (mapping->P)
    PetscCall(mapping->known ? MatMultAdd(mapping->P, whole, mapping->known, *m) : MatMult(mapping->P, whole, *m));
  if (n) PetscCall(VecMDot(whole, n, mapping->units, values));
  if (n) PetscCall(FormSetScalars(pde->form, values));
  mapping->stamp = StampAdd(0, whole);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A debugging PETSc refuses weights that are not finite. */
static PetscErrorCode AddCombination(Vec y, PetscReal alpha, PetscInt n, PetscReal weights[], Vec vectors[])
{
  PetscBool finite = PETSC_TRUE;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < n; k++) finite &= !PetscIsInfOrNanReal(weights[k] *= alpha);
  PetscCall(finite ? VecMAXPY(y, n, weights, vectors) : VecFlag(y, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y += alpha U V^T x */
static PetscErrorCode AddOuter(PetscInt n, PetscReal alpha, Vec U[], Vec V[], Vec x, Vec y)
{
  PetscReal weights[FATHOM_MAX_SCALARS];

  PetscFunctionBegin;
  PetscCall(VecMDot(x, n, V, weights));
  PetscCall(AddCombination(y, alpha, n, weights, U));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEAddSlope(FathomPDE pde, const FathomSlope *slope, Vec whole)
{
  PetscFunctionBegin;
  if (pde->mapping.P && slope->inParameter)
    PetscCall(MatMultTransposeAdd(pde->mapping.P, slope->inParameter, whole, whole));
  else if (slope->inParameter) PetscCall(VecAXPY(whole, 1, slope->inParameter));
  if (pde->form->scalars.n)
    PetscCall(AddCombination(whole, 1, pde->form->scalars.n, slope->inScalars, pde->mapping.units));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Reserve(FathomPDE pde, FathomScalarColumns *columns)
{
  PetscFunctionBegin;
  if (columns->vectors) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDuplicateVecs(pde->residual, pde->stack.nSources * pde->form->scalars.n, &columns->vectors));
  PetscCall(PetscCalloc1(pde->stack.nSources, &columns->stamps));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static FathomStamp StampPoint(FathomPDE pde, const FathomPDEPoint *point, PetscBool withAdjoint)
{
  return StampAdd(
    StampAdd(StampAdd(PDEStampStep(PDEStamp(0, pde), pde, withAdjoint ? FATHOM_BLOCK_WUM : FATHOM_BLOCK_C), point->m),
             point->u),
    withAdjoint ? point->p : NULL);
}

static PetscErrorCode UpdateFirst(FathomPDE pde, const FathomPDEPoint *point, PetscInt source)
{
  FathomScalarColumns *C = &pde->mapping.C;
  FathomPDEPoint       own;

  PetscFunctionBegin;
  PetscCall(Reserve(pde, C));
  PetscCall(PDEEnter(pde, point, source, &own));
  if (C->stamps[source] != StampPoint(pde, point, PETSC_FALSE))
    PetscCall(FormDifferentiateScalars(pde->form, own.u, own.m, &C->vectors[source * pde->form->scalars.n]));
  C->stamps[source] = StampPoint(pde, point, PETSC_FALSE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Both kinds come from one pass over the sources. */
static PetscErrorCode UpdateSecond(FathomPDE pde, const FathomPDEPoint *point)
{
  FathomMapping *mapping = &pde->mapping;
  const PetscInt n       = pde->form->scalars.n;
  FathomPDEPoint own;
  Vec            field = NULL;

  PetscFunctionBegin;
  if (mapping->WmmStamp == StampPoint(pde, point, PETSC_TRUE)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Reserve(pde, &mapping->Wum));
  if (!mapping->Wmm) PetscCall(VecDuplicateVecs(pde->parameterWork, n, &mapping->Wmm));
  if (pde->form->parameter) PetscCall(DMCreateGlobalVector(pde->form->parameter, &field));
  for (PetscInt k = 0; k < n; k++) {
    PetscReal half[FATHOM_MAX_SCALARS] = {0};

    if (field) PetscCall(VecZeroEntries(field));
    for (PetscInt s = 0; s < pde->stack.nSources; s++) {
      PetscCall(PDEEnter(pde, point, s, &own));
      PetscCall(
        FormDifferentiateTwice(pde->form, own.u, own.m, own.p, k, mapping->Wum.vectors[s * n + k], field, half));
    }
    PetscCall(VecZeroEntries(mapping->Wmm[k]));
    PetscCall(PDEAddSlope(pde, &(FathomSlope){.inParameter = field, .inScalars = half}, mapping->Wmm[k]));
  }
  PetscCall(VecDestroy(&field));
  mapping->WmmStamp = StampPoint(pde, point, PETSC_TRUE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What the scalars add to a product. Their W_mm is a sum over the sources, and counts with the first. */
static PetscErrorCode AddScalars(FathomPDE pde, const FathomPDEPoint *point, PetscInt source,
                                 const FathomBlockProduct *product, Vec y)
{
  FathomMapping *mapping = &pde->mapping;
  const PetscInt n       = pde->form->scalars.n;
  Vec           *columns;

  PetscFunctionBegin;
  PetscCall(product->block == FATHOM_BLOCK_C ? UpdateFirst(pde, point, source) : UpdateSecond(pde, point));
  columns = &(product->block == FATHOM_BLOCK_C ? &mapping->C : &mapping->Wum)->vectors[source * n];
  if (product->block != FATHOM_BLOCK_WMM)
    PetscCall(AddOuter(n, product->alpha, product->transpose ? mapping->units : columns,
                       product->transpose ? columns : mapping->units, product->x, y));
  else if (!source) {
    PetscCall(AddOuter(n, product->alpha, mapping->Wmm, mapping->units, product->x, y));
    PetscCall(AddOuter(n, product->alpha, mapping->units, mapping->Wmm, product->x, y));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEAddSourceProduct(FathomPDE pde, const FathomPDEPoint *point, PetscInt source,
                                   const FathomBlockProduct *product, Vec y)
{
  const FathomMapping *mapping       = &pde->mapping;
  const PetscBool      fromParameter = BlockTakesParameter(product->block, product->transpose),
                  toParameter        = BlockTakesParameter(product->block, (PetscBool)!product->transpose);
  FathomPDEPoint own;
  Vec            x = product->x, result = !toParameter ? pde->residual : mapping->P ? mapping->y : pde->parameterWork;

  PetscFunctionBegin;
  if ((fromParameter || toParameter) && pde->form->scalars.n) PetscCall(AddScalars(pde, point, source, product, y));
  if ((fromParameter || toParameter) && !pde->form->parameter) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PDEEnter(pde, point, source, &own));
  if (fromParameter && mapping->P) PetscCall(MatMult(mapping->P, product->x, x = mapping->x));
  PetscCall(PDEFormApplyBlock(pde, &own, product->block, product->transpose, x, result));
  if (toParameter && mapping->P) PetscCall(MatMultTranspose(mapping->P, mapping->y, result = pde->parameterWork));
  PetscCall(VecAXPY(y, product->alpha, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDESubtractSourceGradients(FathomPDE pde, const FathomPDEPoint *point, PetscInt source, PetscReal rtol,
                                          PetscInt n, const Vec p[], const Vec y[])
{
  const PetscBool    rounds  = (PetscBool)(n && pde->form->parameter && PDERoundsProducts(pde, rtol, n));
  FathomBlockProduct product = {FATHOM_BLOCK_C, PETSC_TRUE, -1, NULL};
  FathomPDEPoint     own;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < n; j++) {
    product.x = p[j];
    if (!rounds) PetscCall(PDEAddSourceProduct(pde, point, source, &product, y[j]));
    else if (pde->form->scalars.n) PetscCall(AddScalars(pde, point, source, &product, y[j]));
  }
  if (!rounds) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PDEEnter(pde, point, source, &own));
  PetscCall(PDEFormAddRoundedProducts(pde, &own, &product, n, p, PETSC_TRUE, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEExpandScalars(FathomPDE pde, const FathomPDEPoint *point, PetscInt source, PetscBool gaussNewton,
                                FathomSaddle saddle, PetscInt parameter, PetscInt u, PetscInt p)
{
  const FathomMapping *mapping = &pde->mapping;
  const PetscInt       n       = pde->form->scalars.n;

  PetscFunctionBegin;
  if (n) PetscCall(UpdateFirst(pde, point, source));
  if (n && !gaussNewton) PetscCall(UpdateSecond(pde, point));
  for (PetscInt k = 0; k < n; k++) {
    PetscReal unit;
    PetscInt  column;

    PetscCall(VecMax(mapping->units[k], &column, &unit));
    if (unit == 0) continue; /* it is known */
    PetscCall(SaddleAddColumn(saddle, FATHOM_SADDLE_H, mapping->C.vectors[source * n + k], p, column));
    if (gaussNewton) continue;
    PetscCall(SaddleAddColumn(saddle, FATHOM_SADDLE_H, mapping->Wum.vectors[source * n + k], u, column));
    if (!source) PetscCall(SaddleAddColumn(saddle, FATHOM_SADDLE_H, mapping->Wmm[k], parameter, column));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
