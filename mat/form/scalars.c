/*
  FathomForm: its derivatives in the scalars. One that is a constant is differentiated by the densities. One that is a
  boundary value moves the state, but not its rates, along a vector phi of the open space, and so needs only the usual
  blocks there.
*/
#include "mat/form/scalars.h"
#include "mat/form/form.h"
#include "src/fem/numbering.h"

/* A form at a point, with the matrix that was last made for each block. */
typedef struct {
  FathomForm      original, form; /* the second is the first, or on its open space */
  Vec             u, m, p, past[FATHOM_ORDERS - 1];
  FathomVariation by; /* the original's */
  Mat             blocks[FATHOM_BLOCK_WMM + 1];
} Site;

PetscBool FormHasUnknownBoundary(FathomForm form)
{
  for (PetscInt k = 0; k < form->scalars.n; k++) {
    if (FormBinds(form, FATHOM_BINDS_BOUNDARY, k)) return PETSC_TRUE;
  }
  return PETSC_FALSE;
}

/* Adds a multiple of values of the constrained dofs to a vector of the open space: the selected source's or, of a scalar, phi. */
static PetscErrorCode AddBoundary(FathomForm form, PetscInt scalar, int order, PetscReal alpha, Vec x)
{
  const PetscInt n = form->fields[FATHOM_STATE].space->nConstrained;
  PetscReal     *values, unit[FATHOM_MAX_SCALARS] = {0};
  PetscScalar   *array;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n, &values));
  if (scalar >= 0) unit[scalar] = 1;
  PetscCall(FormComposeBoundary(form, scalar < 0 ? form->source : -1, scalar < 0 ? form->values : unit, order, values));
  PetscCall(VecGetArray(x, &array));
  for (PetscInt i = 0; i < n; i++) {
    if (form->open.places[i] >= 0) array[form->open.places[i]] += alpha * values[i];
  }
  PetscCall(VecRestoreArray(x, &array));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives a form on the open space the instant of the original, and a past with which it finds the same rates. */
static PetscErrorCode FollowTime(Site *site)
{
  const FathomForm original = site->original, form = site->form;

  PetscFunctionBegin;
  PetscCall(FormSetInstant(form, &original->instant));
  for (int k = 0; k < form->steps.nRates; k++) {
    PetscCall(SpaceCreateVec(form->state, &site->past[k]));
    if (original->past[k]) PetscCall(MatMult(original->open.embedding, original->past[k], site->past[k]));
    PetscCall(AddBoundary(original, -1, k + 1, 1, site->past[k]));
    PetscCall(AddBoundary(original, -1, 0, -original->instant.shifts[k], site->past[k]));
    form->past[k] = site->past[k];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Enter(FathomForm original, FathomForm form, Vec u, Vec m, Vec p, Site *site)
{
  const Vec  given[] = {u, p};
  Vec *const own[]   = {&site->u, &site->p};

  PetscFunctionBegin;
  *site = (Site){.original = original, .form = form, .m = m, .by = original->by[0]};
  for (int k = 0; k < (p ? 2 : 1); k++) {
    PetscCall(SpaceCreateVec(form->state, own[k]));
    PetscCall(form == original ? VecCopy(given[k], *own[k]) : MatMult(original->open.embedding, given[k], *own[k]));
  }
  if (form == original) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AddBoundary(original, -1, 0, 1, site->u));
  PetscCall(FollowTime(site));
  if (form->sources.n) PetscCall(FathomFormSelectSource(form, original->source));
  if (form->scalars.n) PetscCall(FormSetScalars(form, original->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Leave(Site *site)
{
  PetscFunctionBegin;
  PetscCall(VecDestroy(&site->u));
  PetscCall(VecDestroy(&site->p));
  site->original->by[0] = site->by;
  for (int k = 0; k < FATHOM_ORDERS - 1; k++) {
    if (site->past[k]) site->form->past[k] = NULL;
    PetscCall(VecDestroy(&site->past[k]));
  }
  for (int block = 0; block <= FATHOM_BLOCK_WMM; block++) PetscCall(MatDestroy(&site->blocks[block]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The residual, or its derivative in one scalar or two that are no boundary values. */
static PetscErrorCode Residual(Site *site, PetscInt first, PetscInt second, Vec r)
{
  PetscFunctionBegin;
  PetscCall(FormSetTangent(site->form, first, second));
  PetscCall(FathomFormComputeResidual(site->form, site->u, site->m, r));
  PetscCall(FormSetTangent(site->form, -1, -1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds to y a product with a block, or with its derivative in a constant. W_uu has its columns in U alone. */
static PetscErrorCode AddProduct(Site *site, FathomBlock block, FathomVariation by, PetscInt scalar,
                                 PetscBool transpose, Vec x, Vec y)
{
  const FathomVariation second = site->form->by[1];
  Mat                  *A      = &site->blocks[block];
  Vec                   product;

  PetscFunctionBegin;
  if (!y) PetscFunctionReturn(PETSC_SUCCESS);
  if (!*A) PetscCall(FathomFormCreateMatrix(site->form, block, MATELEMENT, A));
  PetscCall(FormSetTangent(site->form, scalar, -1));
  site->form->by[0] = by;
  site->form->by[1] = FATHOM_BY_VALUE;
  PetscCall(FathomFormComputeBlock(site->form, block, site->u, site->m, site->p, *A));
  site->form->by[1] = second;
  PetscCall(FormSetTangent(site->form, -1, -1));
  PetscCall(VecDuplicate(y, &product));
  PetscCall((transpose ? MatMultTranspose : MatMult)(*A, x, product));
  PetscCall(VecAXPY(y, 1, product));
  PetscCall(VecDestroy(&product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* To the space of the original. */
static PetscErrorCode Restrict(const Site *site, Vec x, Vec y)
{
  return site->form == site->original ? VecCopy(x, y) : MatMultTranspose(site->original->open.embedding, x, y);
}

/* Gives NULL for a scalar that is no boundary value. */
static PetscErrorCode CreatePhi(const Site *site, PetscInt scalar, Vec *phi)
{
  PetscFunctionBegin;
  *phi = NULL;
  if (!FormBinds(site->original, FATHOM_BINDS_BOUNDARY, scalar)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDuplicate(site->u, phi));
  PetscCall(AddBoundary(site->original, scalar, 0, 1, *phi));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EnterOwn(FathomForm form, Vec u, Vec m, Vec p, Site *site)
{
  PetscFunctionBegin;
  if (FormHasUnknownBoundary(form)) PetscCall(FormSetUpOpen(form));
  PetscCall(Enter(form, FormHasUnknownBoundary(form) ? form->open.form : form, u, m, p, site));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormDifferentiateScalars(FathomForm form, Vec u, Vec m, Vec columns[])
{
  Site site;
  Vec  r, phi;

  PetscFunctionBegin;
  PetscCall(EnterOwn(form, u, m, NULL, &site));
  PetscCall(VecDuplicate(site.u, &r));
  for (PetscInt k = 0; k < form->scalars.n; k++) {
    PetscCall(Residual(&site, k, -1, r));
    PetscCall(CreatePhi(&site, k, &phi));
    if (phi) PetscCall(AddProduct(&site, FATHOM_BLOCK_JACOBIAN, FATHOM_BY_VALUE, -1, PETSC_FALSE, phi, r));
    PetscCall(Restrict(&site, r, columns[k]));
    PetscCall(VecDestroy(&phi));
  }
  PetscCall(VecDestroy(&r));
  PetscCall(Leave(&site));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds weight times phi . g to the entry of each boundary value. */
static PetscErrorCode AddAlongBoundary(const Site *site, Vec g, PetscReal weight, PetscReal entries[])
{
  PetscReal dot;
  Vec       phi;

  PetscFunctionBegin;
  for (PetscInt l = 0; l < site->original->scalars.n; l++) {
    PetscCall(CreatePhi(site, l, &phi));
    if (phi) PetscCall(VecDot(phi, g, &dot));
    if (phi) entries[l] += weight * dot;
    PetscCall(VecDestroy(&phi));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormDifferentiateTwice(FathomForm form, Vec u, Vec m, Vec p, PetscInt k, Vec inState, Vec inParameter,
                                      PetscReal half[])
{
  const PetscBool constant = FormBinds(form, FATHOM_BINDS_CONSTANT, k);
  Site            site;
  Vec             g, r, phi;
  PetscReal       dot;

  PetscFunctionBegin;
  PetscCall(EnterOwn(form, u, m, p, &site));
  PetscCall(VecDuplicate(site.u, &g));
  PetscCall(VecDuplicate(site.u, &r));
  if (constant) {
    PetscCall(AddProduct(&site, FATHOM_BLOCK_JACOBIAN, FATHOM_BY_VALUE, k, PETSC_TRUE, site.p, g));
    PetscCall(AddProduct(&site, FATHOM_BLOCK_C, FATHOM_BY_VALUE, k, PETSC_TRUE, site.p, inParameter));
    PetscCall(AddAlongBoundary(&site, g, 0.5, half) /* the other's row lacks this term */);
  }
  for (PetscInt l = 0; l < form->scalars.n && constant; l++) {
    if (!FormBinds(form, FATHOM_BINDS_CONSTANT, l)) continue;
    PetscCall(Residual(&site, k, l, r));
    PetscCall(VecDot(r, site.p, &dot));
    half[l] += dot / 2;
  }
  PetscCall(CreatePhi(&site, k, &phi));
  if (phi) PetscCall(AddProduct(&site, FATHOM_BLOCK_WUU, FATHOM_BY_VALUE, -1, PETSC_FALSE, phi, g));
  if (phi) PetscCall(AddProduct(&site, FATHOM_BLOCK_WUM, FATHOM_BY_VALUE, -1, PETSC_TRUE, phi, inParameter));
  PetscCall(AddAlongBoundary(&site, g, 0.5, half));
  if (form->steps.nRates) {
    PetscCall(VecZeroEntries(g));
    if (constant) PetscCall(AddProduct(&site, FATHOM_BLOCK_JACOBIAN, site.by, k, PETSC_TRUE, site.p, g));
    if (phi) PetscCall(AddProduct(&site, FATHOM_BLOCK_WUU, site.by, -1, PETSC_FALSE, phi, g));
  }
  PetscCall(Restrict(&site, g, inState));
  PetscCall(VecDestroy(&phi));
  PetscCall(VecDestroy(&r));
  PetscCall(VecDestroy(&g));
  PetscCall(Leave(&site));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormAddTested(FathomForm form, const FathomTested *tested, Vec u, Vec m, FathomSlope *slope)
{
  const FathomForm open = tested->form ? tested->form : form->open.form;
  Site             site;
  Vec              r, g;
  PetscReal        dot;

  PetscFunctionBegin;
  if (!open->nTerms) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Enter(form, open, u, m, NULL, &site));
  PetscCall(VecDuplicate(site.u, &r));
  PetscCall(Residual(&site, -1, -1, r));
  PetscCall(VecDot(r, tested->test, &dot));
  slope->value += dot;
  if (slope->inState[0]) {
    PetscCall(VecDuplicate(site.u, &g));
    PetscCall(AddProduct(&site, FATHOM_BLOCK_JACOBIAN, FATHOM_BY_VALUE, -1, PETSC_TRUE, tested->test, g));
    PetscCall(AddAlongBoundary(&site, g, 1, slope->inScalars));
    for (int order = 0; order <= open->steps.nRates; order++) {
      if (open->steps.nRates) PetscCall(VecZeroEntries(g));
      if (open->steps.nRates)
        PetscCall(AddProduct(&site, FATHOM_BLOCK_JACOBIAN, (FathomVariation)order, -1, PETSC_TRUE, tested->test, g));
      PetscCall(MatMultTransposeAdd(form->open.embedding, g, slope->inState[order], slope->inState[order]));
    }
    if (open->parameter)
      PetscCall(AddProduct(&site, FATHOM_BLOCK_C, FATHOM_BY_VALUE, -1, PETSC_TRUE, tested->test, slope->inParameter));
    PetscCall(VecDestroy(&g));
  }
  for (PetscInt k = 0; k < open->scalars.n && slope->inState[0]; k++) {
    PetscCall(Residual(&site, k, -1, r));
    PetscCall(VecDot(r, tested->test, &dot));
    slope->inScalars[k] += dot;
  }
  PetscCall(VecDestroy(&r));
  PetscCall(Leave(&site));
  PetscFunctionReturn(PETSC_SUCCESS);
}
