/*
  The normal at a node is the integral of its basis function times that of the faces (Engelman, Sani and Gresho, IJNMF 2,
  1982). Then nothing leaves through the faces as a whole, and a curved boundary does not lock as its facets would.
*/
#include "src/fem/slip.h"
#include "src/fem/constraints.h"
#include "src/fem/dm.h"
#include "src/fem/faces.h"
#include "src/fem/jacobian.h"
#include "src/fem/region.h"
#include <petscblaslapack.h>

static const char key[] = "FathomSlip";

/* Two faces that meet at more than 45 degrees are an edge. Their normals then spread by this ratio of eigenvalues. */
static const PetscReal edge = 0.17;
/* A normal with less than this in the components that are free is left to the Dirichlet conditions. */
static const PetscReal leastPivot = 0.3;

static int CompareTies(const void *a, const void *b)
{
  const int i = ((const FathomTie *)a)->entries[0], j = ((const FathomTie *)b)->entries[0];

  return (i > j) - (i < j);
}

PetscErrorCode SectionGetSlip(PetscSection section, const FathomSlip **slip)
{
  return PetscObjectContainerQuery((PetscObject)section, key, (void **)slip);
}

PetscErrorCode SectionSetSlip(PetscSection section, PetscInt field, PetscInt n, const FathomTie ties[])
{
  FathomSlip *slip;

  PetscFunctionBegin;
  PetscCall(PetscMalloc(sizeof(FathomSlip) + n * sizeof(FathomTie), &slip));
  slip->field = field;
  slip->n     = n;
  PetscCall(PetscArraycpy(slip->ties, ties, n));
  qsort(slip->ties, (size_t)n, sizeof(FathomTie), CompareTies);
  PetscCall(PetscObjectContainerCompose((PetscObject)section, key, slip, PetscCtxDestroyDefault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const FathomTie *SlipFind(const FathomSlip *slip, PetscInt offset)
{
  return bsearch(&(FathomTie){.entries = {(int)offset}}, slip->ties, (size_t)slip->n, sizeof(FathomTie), CompareTies);
}

/* Sums over the faces at each node, as vector fields: the two normals, and the rows of n n^T. */
enum { WEIGHTED, PLAIN, SPREAD, N_SUMS = SPREAD + 3 };

static PetscErrorCode AddFace(FathomSpace space, const FathomCellShapes *shapes, const FathomRule *rule, PetscInt cell,
                              Vec sums[])
{
  const PetscInt dim = rule->dim, n = space->element.nNodes, nShape = shapes->element.nNodes;
  PetscReal     *values, *weighted, *sizes, *ofShape, *gradients, area, normal[3];

  PetscFunctionBegin;
  PetscCall(PetscCalloc5(n, &values, n * dim, &weighted, n, &sizes, nShape, &ofShape, nShape * dim, &gradients));
  PetscCall(CellShapesMeasureFace(shapes, rule, cell, &area, NULL, normal));
  for (PetscInt q = 0; q < rule->nPoints; q++) {
    PetscReal jacobian[9], adjugate[9], determinant;

    ElementTabulate(&space->element, &rule->points[q * dim], values, NULL);
    ElementTabulate(&shapes->element, &rule->points[q * dim], ofShape, gradients);
    CellShapesMap(shapes, cell, NULL, gradients, NULL, jacobian);
    Adjugate(dim, jacobian, adjugate, determinant);
    for (PetscInt i = 0; i < n; i++) {
      sizes[i] += PetscAbsReal(values[i]);
      for (PetscInt k = 0; k < dim * dim; k++)
        weighted[i * dim + k % dim] +=
          values[i] * copysign(rule->weights[q], determinant) * rule->normal[k / dim] * adjugate[k];
    }
  }
  for (PetscInt k = 0; k < n * dim; k++) {
    const PetscInt c = k % dim, row = SpaceGlobalIndex(space, SpaceDof(space, cell, c, k / dim));

    if (sizes[k / dim] < 1e-10) continue;
    PetscCall(VecSetValue(sums[WEIGHTED], row, weighted[k], ADD_VALUES));
    PetscCall(VecSetValue(sums[PLAIN], row, area * normal[c] / (PetscReal)n, ADD_VALUES));
    for (PetscInt a = 0; a < dim; a++) PetscCall(VecSetValue(sums[SPREAD + a], row, normal[a] * normal[c], ADD_VALUES));
  }
  PetscCall(PetscFree5(values, weighted, sizes, ofShape, gradients));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives local vectors of a DM without constraints. */
static PetscErrorCode SumNormals(DM dm, const FathomGroups *faces, Vec local[])
{
  FathomSpace      space;
  FathomCellShapes shapes;
  FathomRule       rule;
  unsigned char   *marks;
  Vec              sums[N_SUMS];

  PetscFunctionBegin;
  PetscCall(SpaceGet(dm, &space));
  PetscCall(CellShapesSetUp(dm, &shapes));
  PetscCall(PetscCalloc1(shapes.nCells + 1, &marks));
  PetscCall(PlexSelect(dm, &shapes, PETSC_TRUE, faces->label, faces->n, faces->ids, marks));
  for (int k = 0; k < N_SUMS; k++) PetscCall(DMCreateGlobalVector(dm, &sums[k]));
  for (PetscInt face = 0; face < DMPolytopeTypeGetConeSize(space->element.shape); face++) {
    PetscCall(RuleSetUpOnFace(space->element.shape, face, 2 * space->element.degree + 1, &rule));
    for (PetscInt cell = 0; cell < space->nCells; cell++) {
      if (marks[cell] >> face & 1) PetscCall(AddFace(space, &shapes, &rule, cell, sums));
    }
    PetscCall(RuleReset(&rule));
  }
  for (int k = 0; k < N_SUMS; k++) {
    PetscCall(VecAssemblyBegin(sums[k]));
    PetscCall(VecAssemblyEnd(sums[k]));
    PetscCall(DMCreateLocalVector(dm, &local[k]));
    PetscCall(DMGlobalToLocal(dm, sums[k], INSERT_VALUES, local[k]));
    PetscCall(VecDestroy(&sums[k]));
  }
  PetscCall(PetscFree(marks));
  PetscCall(CellShapesReset(&shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Length(PetscInt dim, const PetscReal v[])
{
  return hypot(hypot(v[0], v[1]), dim == 3 ? v[2] : 0);
}

/* The unit normals at the node with this offset: one on a smooth part, and more at an edge or a corner. */
static PetscErrorCode GetNormals(PetscInt dim, const PetscScalar *const sums[], PetscInt offset, int *n,
                                 PetscReal normals[3][3])
{
  const PetscBLASInt size = (PetscBLASInt)dim, stride = 3, length = 9;
  PetscReal          vectors[3][3] = {{0}}, values[3], work[9];
  PetscBLASInt       info;

  PetscFunctionBegin;
  for (PetscInt a = 0; a < dim; a++) PetscCall(PetscArraycpy(vectors[a], &sums[SPREAD + a][offset], dim));
  PetscCallBLAS("LAPACKsyev", LAPACKsyev_("V", "U", &size, &vectors[0][0], &stride, values, work, &length, &info));
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK's syev failed on the normals of the boundary");
  for (*n = 0; *n < dim && values[dim - 1 - *n] > edge * values[dim - 1]; ++*n)
    PetscCall(PetscArraycpy(normals[*n], vectors[dim - 1 - *n], 3));
  if (*n == 1) {
    /* The basis function at the corner of a quadratic triangle has no integral. */
    const PetscReal *sum =
      &sums[Length(dim, &sums[WEIGHTED][offset]) > 0.01 * Length(dim, &sums[PLAIN][offset]) ? WEIGHTED : PLAIN][offset];

    for (PetscInt a = 0; a < dim && Length(dim, sum) > 0; a++) normals[0][a] = sum[a] / Length(dim, sum);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves n . u = 0 for as many of the components that `may` follow as there are normals, by Gauss and Jordan. */
static FathomTie Eliminate(PetscInt dim, int n, PetscReal normals[3][3], uint64_t may, PetscReal least)
{
  FathomTie tie       = {.entries = {-1, -1, -1}};
  int       pivots[3] = {-1, -1, -1};

  for (int round = 0; round < n; round++) {
    PetscReal largest = least;
    int       row = -1, c = 0;

    for (int k = 0; k < n * dim; k++) {
      if (pivots[k / dim] >= 0 || !((may & ~(uint64_t)tie.follow) >> k % dim & 1) ||
          PetscAbsReal(normals[k / dim][k % dim]) <= largest)
        continue;
      row     = (int)(k / dim);
      c       = (int)(k % dim);
      largest = PetscAbsReal(normals[row][c]);
    }
    if (row < 0) break;
    pivots[row] = c;
    tie.follow |= 1 << c;
    for (int other = 0; other < n; other++) {
      const PetscReal factor = other == row ? 0 : normals[other][c] / normals[row][c];

      for (PetscInt a = 0; a < dim; a++) normals[other][a] -= factor * normals[row][a];
    }
  }
  for (int k = 0; k < n * dim; k++) {
    const int row = (int)(k / dim), a = (int)(k % dim), c = pivots[row];

    if (c >= 0 && !(tie.follow >> a & 1) && PetscAbsReal(normals[row][a]) > 1e-12)
      tie.weights[c][a] = -normals[row][a] / normals[row][c];
  }
  return tie;
}

typedef struct {
  PetscSection   section; /* with the Dirichlet conditions alone */
  PetscInt       field;
  unsigned char *follow; /* [point] */
} Fixed;

static PetscErrorCode GetFixed(PetscInt point, PetscInt field, void *ctx, uint64_t *components)
{
  const Fixed *fixed = ctx;

  PetscFunctionBeginHot;
  PetscCall(SectionGetFixed(point, field, fixed->section, components));
  if (field == fixed->field) *components |= fixed->follow[point];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first node of a point decides which components follow there. Ties without weights need no keeping. */
static PetscErrorCode TiePoint(Fixed *fixed, PetscInt dim, PetscInt point, const PetscScalar *const sums[],
                               PetscInt first, PetscSegBuffer list)
{
  PetscInt nDofs, offset;
  uint64_t given;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetFieldDof(fixed->section, point, fixed->field, &nDofs));
  if (!nDofs ||
      (sums[SPREAD][first] == 0 && sums[SPREAD + 1][first + 1] == 0 && sums[SPREAD + dim - 1][first + dim - 1] == 0))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSectionGetFieldOffset(fixed->section, point, fixed->field, &offset));
  PetscCall(SectionGetFixed(point, fixed->field, fixed->section, &given));
  for (PetscInt i = 0; i < nDofs; i += dim) {
    PetscReal normals[3][3] = {{0}};
    PetscBool sloped        = PETSC_FALSE;
    FathomTie tie, *kept;
    int       n = 0;

    PetscCall(GetNormals(dim, sums, first + i, &n, normals));
    tie = Eliminate(dim, n, normals, i ? fixed->follow[point] : ~given, i ? 1e-3 : leastPivot);
    if (!i) fixed->follow[point] = (unsigned char)tie.follow;
    for (PetscInt c = 0; c < dim; c++) tie.entries[c] = (int)(offset + i + c);
    for (int k = 0; k < 9; k++) sloped |= tie.weights[k / 3][k % 3] != 0;
    if (!sloped) continue;
    PetscCall(PetscSegBufferGet(list, 1, &kept));
    *kept = tie;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomDMSetSlip - Lets a vector field slip along labelled faces, sloping and curved ones too, with no flow through them

  Collective

  Input Parameters:
+ dm    - the space, after all its Dirichlet conditions and before its first vector
. field - the field, which is continuous and has a component for each axis
. name  - the name of the label, such as "Face Sets"
. nIds  - the number of its values
- ids   - the values, of all the faces with slip

  Level: intermediate

  Notes:
  At each node of the faces the component that is nearest to the normal follows from the others, and is no unknown. Where
  faces meet at more than 45 degrees, the field is tangential to each. Dirichlet conditions come first.

  Fathom's forms, points and files know these components. To PETSc, as in `DMGlobalToLocal()`, they are constrained dofs.

.seealso: `FathomDMAddFieldDirichlet()`, `FathomDensityFriction`
@*/
PetscErrorCode FathomDMSetSlip(DM dm, PetscInt field, const char name[], PetscInt nIds, const PetscInt ids[])
{
  const FathomRestraint restraint = {FATHOM_RESTRAINT_SLIP, field, {(char *)name, nIds, (PetscInt *)ids}};
  const PetscScalar    *sums[N_SUMS];
  Fixed                 fixed = {.field = field};
  PetscSegBuffer        list;
  PetscSection          section;
  FathomSpace           space;
  FathomTie            *ties;
  PetscObject           fe;
  PetscCount            n;
  PetscInt              end;
  Vec                   local[N_SUMS];
  DM                    open;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(dm, DM_CLASSID, 1);
  PetscAssertPointer(name, 3);
  PetscCall(DMGetField(dm, field, NULL, &fe));
  PetscCall(DMCreateOnMesh_Internal(dm, 1, (PetscFE *)&fe, &open));
  PetscCall(SpaceGet(open, &space));
  PetscCheck(space->element.continuous && space->element.nComponents == space->element.dim, space->comm,
             PETSC_ERR_ARG_INCOMP, "Only a continuous field with a component for each axis can slip");
  PetscCall(DMSetRestraint_Internal(dm, &restraint));
  PetscCall(SumNormals(open, &restraint.faces, local));
  PetscCall(DMGetLocalSection(open, &section));
  PetscCall(DMGetLocalSection(dm, &fixed.section));
  PetscCall(PetscSectionGetChart(fixed.section, NULL, &end));
  PetscCall(PetscCalloc1(end, &fixed.follow));
  PetscCall(PetscSegBufferCreate(sizeof(FathomTie), 256, &list));
  for (int k = 0; k < N_SUMS; k++) PetscCall(VecGetArrayRead(local[k], &sums[k]));
  for (PetscInt p = 0, offset; p < end; p++) {
    PetscCall(PetscSectionGetOffset(section, p, &offset));
    PetscCall(TiePoint(&fixed, space->element.dim, p, sums, offset, list));
  }
  for (int k = 0; k < N_SUMS; k++) {
    PetscCall(VecRestoreArrayRead(local[k], &sums[k]));
    PetscCall(VecDestroy(&local[k]));
  }
  PetscCall(DMDestroy(&open));
  PetscCall(DMConstrain_Internal(dm, GetFixed, &fixed));
  PetscCall(PetscFree(fixed.follow));
  PetscCall(PetscSegBufferGetSize(list, &n));
  PetscCall(PetscSegBufferExtractInPlace(list, &ties));
  PetscCall(DMGetLocalSection(dm, &section));
  PetscBool sloped = (PetscBool)(n > 0);

  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &sloped, 1, MPI_C_BOOL, MPI_LOR, PetscObjectComm((PetscObject)dm)));
  if (sloped) PetscCall(SectionSetSlip(section, field, (PetscInt)n, ties));
  PetscCall(PetscSegBufferDestroy(&list));
  PetscFunctionReturn(PETSC_SUCCESS);
}
