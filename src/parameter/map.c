/* FathomParameter: the linear maps from its blocks to a field that densities read, and from a coarser mesh. */
#include "src/parameter/parameter.h"
#include "src/fem/dm.h"
#include "src/linalg/range.h"
#include "src/linalg/unit.h"
#include "src/prior/interface/prior.h"

PetscErrorCode ParameterReadSum(FathomParameter parameter, const char text[], FathomSum *sum)
{
  PetscFunctionBegin;
  *sum = (FathomSum){0};
  for (const char *at = text; at; at = strchr(at, '+') ? strchr(at, '+') + 1 : NULL) {
    char   name[256];
    size_t length;

    at += strspn(at, " ");
    for (length = strcspn(at, "+"); length && at[length - 1] == ' ';) length--;
    PetscCheck(sum->n < FATHOM_MAX_SUM, parameter->hdr.comm, PETSC_ERR_SUP, "A sum has at most %d parameters",
               FATHOM_MAX_SUM);
    PetscCall(PetscSNPrintf(name, sizeof(name), "%.*s", (int)length, at));
    PetscCall(ParameterFind(parameter, name, &sum->blocks[sum->n]));
    for (int k = 0; k < sum->n; k++)
      PetscCheck(sum->blocks[k] != sum->blocks[sum->n], parameter->hdr.comm, PETSC_ERR_USER_INPUT,
                 "The sum %s has %s twice", text, name);
    sum->n++;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParameterCreateSpace(FathomParameter parameter, PetscInt n, const char *const names[], DM *dm)
{
  PetscBool   continuous = PETSC_TRUE;
  PetscInt    degree     = 0;
  FathomSpace space;
  FathomSum   sum = {0};

  PetscFunctionBegin;
  for (PetscInt c = 0; c < n; c++) {
    PetscCall(ParameterReadSum(parameter, names[c], &sum));
    for (int k = 0; k < sum.n; k++) {
      if (!sum.blocks[k]->dm) continue;
      PetscCall(SpaceGet(sum.blocks[k]->dm, &space));
      degree = PetscMax(degree, space->element.degree);
      continuous &= space->element.continuous;
    }
  }
  if (n == 1 && sum.n == 1 && sum.blocks[0]->dm)
    PetscCall(PetscObjectReference((PetscObject)(*dm = sum.blocks[0]->dm)));
  else PetscCall(DMCreateSpace_Internal(parameter->mesh, n, degree, continuous, dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParameterCheckContinuous(FathomParameter parameter, PetscInt n, const char *const names[],
                                        const char what[])
{
  FathomSpace         space = NULL;
  const FathomGroups *faces;
  FathomSum           sum = {0};

  PetscFunctionBegin;
  for (PetscInt c = 0; c < n; c++) {
    PetscCall(ParameterReadSum(parameter, names[c], &sum));
    for (int k = 0; k < sum.n; k++) {
      if (sum.blocks[k]->dm) PetscCall(SpaceGet(sum.blocks[k]->dm, &space));
      PetscCheck(!sum.blocks[k]->dm || space->element.continuous, parameter->hdr.comm, PETSC_ERR_USER_INPUT,
                 "%s is continuous, so it takes fields and scalars, but %s jumps between cells", what, names[c]);
      PetscCall(DMGetFaces_Internal(sum.blocks[k]->dm, &faces));
      PetscCheck(!faces, parameter->hdr.comm, PETSC_ERR_USER_INPUT, "%s fills the mesh, but %s lives on faces", what,
                 names[c]);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From a global index of a block to one of the whole. */
static PetscErrorCode Place(const FathomParameterBlock *block, PetscInt entry, PetscInt *index)
{
  PetscLayout layout;
  PetscMPIInt owner;

  PetscFunctionBegin;
  PetscCall(VecGetLayout(block->values, &layout));
  PetscCall(PetscLayoutFindOwnerIndex(layout, entry, &owner, index));
  *index += block->origins[owner];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParameterSetUnit(const FathomParameterBlock *block, PetscInt entry, Vec whole)
{
  PetscFunctionBegin;
  PetscCall(Place(block, entry, &entry));
  PetscCall(VecSetUnit_Internal(whole, entry));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Has a component of a space take the values of a block at its nodes. The columns are the whole's, unless it is known. */
static PetscErrorCode AddEntries(const FathomParameterBlock *block, FathomSpace to, PetscInt component, Mat P)
{
  const PetscBool nodal = (PetscBool)(block->kind != FATHOM_KIND_ZONES && block->kind != FATHOM_KIND_SCALAR);
  FathomSpace     from  = NULL;
  PetscReal      *weights;

  PetscFunctionBegin;
  to = SpaceOfComponent(to, component);
  component -= to->firstComponent;
  if (nodal) PetscCall(SpaceGet(block->dm, &from));
  const PetscInt n = from ? from->element.nNodes : 1;

  PetscCall(PetscMalloc1(n, &weights));
  weights[0] = 1;
  for (PetscInt node = 0; node < to->element.nNodes; node++) {
    if (from) ElementTabulate(&from->element, &to->element.nodes[node * to->element.dim], weights, NULL);
    for (PetscInt k = 0; k < to->nCells * n; k++) {
      const PetscInt cell = k / n, dof = SpaceDof(to, cell, component, node);
      PetscInt       column = from            ? SpaceGlobalIndex(from, SpaceDof(from, cell, 0, k % n))
                              : block->zoneOf ? block->zoneOf[cell]
                                              : 0;

      if (dof >= to->nOwned || column < 0 || PetscAbsReal(weights[k % n]) < 1e-13) continue;
      if (block->prior) PetscCall(Place(block, column, &column));
      PetscCall(MatSetValue(P, SpaceGlobalIndex(to, dof), column, weights[k % n], INSERT_VALUES));
    }
  }
  PetscCall(PetscFree(weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddKnown(const FathomParameterBlock *block, DM dm, PetscInt component, Vec *known)
{
  FathomSpace space;
  VecType     type;
  PetscInt    n;
  Mat         P;

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(dm, &space));
  PetscCall(DMGetVecType(dm, &type));
  if (!*known) PetscCall(DMCreateGlobalVector(dm, known));
  PetscCall(VecGetLocalSize(block->values, &n));
  PetscCall(MatCreateGrowing_Internal(space->comm, space->nOwned, n, &P));
  PetscCall(AddEntries(block, space, component, P));
  PetscCall(MatFinish_Internal(type, &P));
  PetscCall(MatMultAdd(P, block->values, *known, *known));
  PetscCall(MatDestroy(&P));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountUnknowns(FathomParameter parameter, PetscInt *n)
{
  Vec whole;

  PetscFunctionBegin;
  PetscCall(ParameterSetUp(parameter));
  PetscCall(PriorCreateVec(parameter->prior, &whole));
  PetscCall(VecGetLocalSize(whole, n));
  PetscCall(VecDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParameterCreateMap(FathomParameter parameter, DM dm, const char *const names[], Mat *P, Vec *known)
{
  FathomSpace space;
  VecType     type;
  FathomSum   sum;
  PetscInt    n;

  PetscFunctionBegin;
  *P     = NULL;
  *known = NULL;
  PetscCall(CountUnknowns(parameter, &n));
  PetscCall(SpaceGetMixed(dm, &space));
  PetscCall(ParameterReadSum(parameter, names[0], &sum));
  if (sum.n == 1 && sum.blocks[0]->prior == parameter->prior && parameter->prior->dm == dm)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreateGrowing_Internal(space->comm, space->nOwned, n, P));
  for (PetscInt c = 0; c < space->nAllComponents; c++) {
    PetscCall(ParameterReadSum(parameter, names[c], &sum));
    for (int k = 0; k < sum.n; k++)
      PetscCall(sum.blocks[k]->prior ? AddEntries(sum.blocks[k], space, c, *P) : AddKnown(sum.blocks[k], dm, c, known));
  }
  PetscCall(DMGetVecType(dm, &type));
  PetscCall(MatFinish_Internal(type, P));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A coarse cell takes the zone of its first child, which is good enough for a start. Numbers keep their prior. */
static PetscErrorCode CoarsenBlock(const FathomParameterBlock *block, FathomCoarsening *coarsening,
                                   FathomParameterBlock *coarse)
{
  const PetscBool nodal = (PetscBool)(block->kind <= FATHOM_KIND_CELLS);
  FathomSpace     space;

  PetscFunctionBegin;
  *coarse = (FathomParameterBlock){.kind = block->kind};
  PetscCall(CoarseningGetDM(coarsening, block->dm, &coarse->dm));
  if (nodal) PetscCall(PriorCoarsen(block->prior, coarsening, &coarse->prior));
  if (coarsening->whyNot) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectReference((PetscObject)coarse->dm));
  if (!block->prior) PetscCall(CoarseningRestrict(coarsening, block->dm, block->values, &coarse->values));
  else if (!nodal) PetscCall(PetscObjectReference((PetscObject)(coarse->prior = block->prior)));
  for (int k = 0; k < 2; k++) {
    if (block->bounds[k] && nodal)
      PetscCall(CoarseningRestrict(coarsening, block->dm, block->bounds[k], &coarse->bounds[k]));
    else PetscCall(PetscObjectReference((PetscObject)(coarse->bounds[k] = block->bounds[k])));
  }
  if (nodal && coarse->bounds[0] && coarse->bounds[1])
    PetscCall(VecPointwiseMax(coarse->bounds[1], coarse->bounds[0], coarse->bounds[1]));
  if (block->kind != FATHOM_KIND_ZONES) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SpaceGet(coarse->dm, &space));
  PetscCall(PetscMalloc1(space->nCells, &coarse->zoneOf));
  for (PetscInt cell = 0; cell < space->nCells; cell++)
    coarse->zoneOf[cell] = block->zoneOf[(size_t)cell << space->element.dim];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddInterpolation(const FathomParameterBlock *block, const FathomParameterBlock *coarse,
                                       FathomCoarsening *coarsening, Mat T)
{
  Mat      own = NULL;
  PetscInt first, end;

  PetscFunctionBegin;
  if (block->kind <= FATHOM_KIND_CELLS) PetscCall(CoarseningGetInterpolation(coarsening, block->dm, &own));
  PetscCall(VecGetOwnershipRange(block->values, &first, &end));
  for (PetscInt i = first; i < end; i++) {
    const PetscInt    *columns = &i;
    const PetscScalar *values  = &(PetscScalar){1};
    PetscInt           n       = 1, row, column;

    PetscCall(Place(block, i, &row));
    if (own) PetscCall(MatGetRow(own, i, &n, &columns, &values));
    for (PetscInt k = 0; k < n; k++) {
      PetscCall(Place(coarse, columns[k], &column));
      PetscCall(MatSetValue(T, row, column, values[k], INSERT_VALUES));
    }
    if (own) PetscCall(MatRestoreRow(own, i, &n, &columns, &values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Interpolate(FathomParameter parameter, FathomCoarsening *coarsening, FathomParameter coarse)
{
  VecType  type;
  PetscInt m, n;

  PetscFunctionBegin;
  PetscCall(CountUnknowns(parameter, &m));
  PetscCall(CountUnknowns(coarse, &n));
  if (parameter->prior->dm) {
    PetscCall(CoarseningGetInterpolation(coarsening, parameter->prior->dm, &coarse->interpolation));
    PetscCall(PetscObjectReference((PetscObject)coarse->interpolation));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatCreateGrowing_Internal(parameter->hdr.comm, m, n, &coarse->interpolation));
  for (PetscInt b = 0; b < parameter->names.n; b++) {
    if (parameter->blocks[b].prior)
      PetscCall(AddInterpolation(&parameter->blocks[b], &coarse->blocks[b], coarsening, coarse->interpolation));
  }
  PetscCall(DMGetVecType(parameter->mesh, &type));
  PetscCall(MatFinish_Internal(type, &coarse->interpolation));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParameterCoarsen(FathomParameter parameter, FathomCoarsening *coarsening, FathomParameter *coarse)
{
  DM fine = NULL, mesh;

  PetscFunctionBegin;
  for (PetscInt b = 0; b < parameter->names.n && !fine; b++)
    fine = parameter->blocks[b].kind <= FATHOM_KIND_CELLS ? parameter->blocks[b].dm : NULL;
  if (!fine) coarsening->whyNot = "no unknown is a field";
  PetscCall(CoarseningGetDM(coarsening, fine, &mesh));
  if (mesh && !coarsening->parameter) {
    PetscCall(FathomParameterCreate(mesh, coarse));
    coarsening->parameter = (PetscObject)*coarse;
    for (PetscInt b = 0; b < parameter->names.n && !coarsening->whyNot; b++) {
      FathomParameterBlock block;

      PetscCall(CoarsenBlock(&parameter->blocks[b], coarsening, &block));
      if (!coarsening->whyNot) PetscCall(ParameterAppend(*coarse, parameter->names.names[b], &block));
    }
    if (!coarsening->whyNot) PetscCall(Interpolate(parameter, coarsening, *coarse));
  }
  *coarse = coarsening->whyNot ? NULL : (FathomParameter)coarsening->parameter;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParameterCreateInterpolation(FathomParameter parameter, const char name[], PetscInt n,
                                            const PetscReal x[], const PetscInt components[], Mat *B)
{
  FathomParameterBlock *block = NULL;
  Mat                   P, atPoints;

  PetscFunctionBegin;
  PetscCall(ParameterFind(parameter, name, &block));
  PetscCall(FathomPointsCreateInterpolation(block->dm, n, x, components, NULL, &atPoints, NULL));
  PetscCall(ParameterCreateMap(parameter, block->dm, &name, &P, &(Vec){NULL}));
  if (P) PetscCall(MatMatMult(atPoints, P, MAT_INITIAL_MATRIX, PETSC_DETERMINE, B));
  else PetscCall(PetscObjectReference((PetscObject)(*B = atPoints)));
  PetscCall(MatProductClear(*B));
  PetscCall(MatDestroy(&atPoints));
  PetscCall(MatDestroy(&P));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParameterCreateField(FathomParameter parameter, const char name[], Vec whole, Vec *field)
{
  FathomParameterBlock *block = NULL;
  Mat                   P;

  PetscFunctionBegin;
  PetscCall(ParameterFind(parameter, name, &block));
  PetscCall(DMCreateGlobalVector(block->dm, field));
  if (block->kind != FATHOM_KIND_ZONES) PetscCall(FathomParameterGetBlock(parameter, name, whole, *field));
  else {
    PetscCall(ParameterCreateMap(parameter, block->dm, &name, &P, &(Vec){NULL}));
    PetscCall(MatMult(P, whole, *field));
    PetscCall(MatDestroy(&P));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
