/* Sparse matrices that take the differences of a field, for priors. */
#include "src/fem/differences.h"
#include "src/fem/cells.h"
#include "src/fem/faces.h"
#include "src/fem/jacobian.h"
#include "src/linalg/range.h"
#include "src/fem/dm.h"
#include "src/fem/seam.h"

/* The map of a cell at a point of a rule. `work` has room for a tabulation. */
static void Map(const FathomCellShapes *shapes, PetscInt cell, const FathomRule *rule, PetscInt q, PetscReal work[],
                PetscReal x[], PetscReal inverse[], PetscReal *weight)
{
  const PetscInt dim = rule->dim;
  PetscReal      jacobian[9], determinant, *gradients = work + shapes->element.nNodes;

  ElementTabulate(&shapes->element, &rule->points[q * dim], work, gradients);
  CellShapesMap(shapes, cell, work, gradients, x, jacobian);
  Adjugate(dim, jacobian, inverse, determinant);
  for (PetscInt k = 0; k < dim * dim; k++) inverse[k] /= determinant;
  *weight = rule->weights[q] * PetscAbsReal(determinant);
}

/* [cell][the centre, then the volume], for PetscFree(). */
static PetscErrorCode Measure(const FathomCellShapes *shapes, PetscReal (**cells)[4])
{
  FathomRule rule;
  PetscReal *work, x[3] = {0}, inverse[9], weight;

  PetscFunctionBegin;
  PetscCall(RuleSetUp(shapes->element.shape, 3, &rule));
  PetscCall(PetscMalloc1(4 * shapes->element.nNodes, &work));
  PetscCall(PetscCalloc1(shapes->nCells, cells));
  for (PetscInt cell = 0; cell < shapes->nCells; cell++) {
    for (PetscInt q = 0; q < rule.nPoints; q++) {
      Map(shapes, cell, &rule, q, work, x, inverse, &weight);
      for (int a = 0; a < 4; a++) (*cells)[cell][a] += weight * (a < 3 ? x[a] : 1);
    }
    for (int a = 0; a < 3; a++) (*cells)[cell][a] /= (*cells)[cell][3];
  }
  PetscCall(PetscFree(work));
  PetscCall(RuleReset(&rule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CellsMeasure(DM dm, Vec volumes)
{
  FathomSpace      space;
  FathomCellShapes shapes;
  PetscScalar     *array;
  PetscReal(*cells)[4];

  PetscFunctionBegin;
  PetscCall(SpaceGet(dm, &space));
  PetscCheck(space->element.nComponents == 1, space->comm, PETSC_ERR_SUP, "A prior on cells has one component");
  PetscCall(CellShapesSetUp(dm, &shapes));
  PetscCall(Measure(&shapes, &cells));
  PetscCall(VecGetArrayWrite(volumes, &array));
  for (PetscInt cell = 0; cell < space->nCells; cell++) array[SpaceDof(space, cell, 0, 0)] = cells[cell][3];
  PetscCall(VecRestoreArrayWrite(volumes, &array));
  PetscCall(PetscFree(cells));
  PetscCall(CellShapesReset(&shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sizes that differ by rounding are ties. They go to the cell furthest along an irrational direction, on any partition. */
PetscErrorCode CellsFindSmallest(DM dm, PetscReal centre[3], PetscReal *share)
{
  const MPI_Comm   comm = PetscObjectComm((PetscObject)dm);
  FathomCellShapes shapes;
  PetscReal(*cells)[4], least = PETSC_MAX_REAL, sums[2] = {0, 0}, furthest = PETSC_MIN_REAL, overall;

  PetscFunctionBegin;
  PetscCall(CellShapesSetUp(dm, &shapes));
  PetscCall(Measure(&shapes, &cells));
  for (PetscInt c = 0; c < shapes.nCells; c++) {
    least = PetscMin(least, cells[c][3]);
    sums[0] += cells[c][3];
    sums[1]++;
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &least, 1, MPIU_REAL, MPIU_MIN, comm));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sums, 2, MPIU_REAL, MPIU_SUM, comm));
  *share = least * sums[1] / sums[0];
  for (PetscInt c = 0; c < shapes.nCells; c++) {
    const PetscReal along = cells[c][0] + cells[c][1] / PETSC_PI - cells[c][2] / PETSC_SQRT2;

    if (cells[c][3] > least * (1 + 1e-6) || along <= furthest) continue;
    furthest = along;
    PetscCall(PetscArraycpy(centre, cells[c], 3));
  }
  PetscCallMPI(MPIU_Allreduce(&furthest, &overall, 1, MPIU_REAL, MPIU_MAX, comm));
  for (int a = 0; a < 3 && furthest < overall; a++) centre[a] = PETSC_MIN_REAL;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, centre, 3, MPIU_REAL, MPIU_MAX, comm));
  PetscCall(PetscFree(cells));
  PetscCall(CellShapesReset(&shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NumberFaces(DM dm, PetscSection *numbers)
{
  PetscSection section;
  PetscSF      sf;
  PetscInt     start, end;

  PetscFunctionBegin;
  PetscCall(PetscSectionCreate(PetscObjectComm((PetscObject)dm), &section));
  PetscCall(DMPlexGetChart(dm, &start, &end));
  PetscCall(PetscSectionSetChart(section, start, end));
  PetscCall(DMPlexGetHeightStratum(dm, 1, &start, &end));
  for (PetscInt face = start; face < end; face++) PetscCall(PetscSectionSetDof(section, face, 1));
  PetscCall(PetscSectionSetUp(section));
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSectionCreateGlobalSection(section, sf, PETSC_FALSE, PETSC_FALSE, PETSC_FALSE, numbers));
  PetscCall(PetscSectionDestroy(&section));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The two cells of a face may lie on two ranks. Each knows its sign from the way that its normal points. */
static PetscErrorCode AddSide(FathomSpace space, const FathomCellShapes *shapes, const FathomRule *rule, PetscInt cell,
                              const PetscReal centre[], PetscInt row, FathomJumps *jumps)
{
  const PetscInt column = SpaceGlobalIndex(space, SpaceDof(space, cell, 0, 0));
  PetscReal      area, middle[3], normal[3], distance = 0;

  PetscFunctionBegin;
  PetscCall(CellShapesMeasureFace(shapes, rule, cell, &area, middle, normal));
  for (int a = 0; a < 3; a++) distance += (middle[a] - centre[a]) * normal[a];
  PetscCall(MatSetValue(jumps->difference, row, column,
                        copysign(1, normal[0] + normal[1] / PETSC_PI + normal[2] / PETSC_SQRT2), ADD_VALUES));
  PetscCall(MatSetValue(jumps->sum, row, column, 1, ADD_VALUES));
  PetscCall(VecSetValue(jumps->areas, row, area, ADD_VALUES));
  PetscCall(VecSetValue(jumps->distances, row, PetscAbsReal(distance), ADD_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode JumpsSetUp(DM dm, FathomJumps *jumps)
{
  FathomSpace      space;
  FathomCellShapes shapes;
  FathomRule       rule;
  PetscSection     numbers;
  PetscReal(*cells)[4];
  PetscInt n;

  PetscFunctionBegin;
  PetscCall(SeamCheckUnpaired(dm, "A prior on cells"));
  PetscCall(SpaceGet(dm, &space));
  PetscCall(CellShapesSetUp(dm, &shapes));
  PetscCall(Measure(&shapes, &cells));
  PetscCall(NumberFaces(dm, &numbers));
  PetscCall(PetscSectionGetStorageSize(numbers, &n));
  PetscCall(MatCreateGrowing_Internal(space->comm, n, space->nOwned, &jumps->difference));
  PetscCall(MatCreateGrowing_Internal(space->comm, n, space->nOwned, &jumps->sum));
  PetscCall(MatCreateVecs(jumps->sum, NULL, &jumps->areas));
  PetscCall(VecDuplicate(jumps->areas, &jumps->distances));
  PetscCall(VecDuplicate(jumps->areas, &jumps->inner));
  for (PetscInt face = 0; face < DMPolytopeTypeGetConeSize(space->element.shape); face++) {
    PetscCall(RuleSetUpOnFace(space->element.shape, face, 3, &rule));
    for (PetscInt cell = 0, row; cell < space->nCells; cell++) {
      const PetscInt *cone;

      PetscCall(DMPlexGetCone(dm, space->cells[cell], &cone));
      PetscCall(PetscSectionGetOffset(numbers, cone[face], &row));
      PetscCall(AddSide(space, &shapes, &rule, cell, cells[cell], row < 0 ? -(row + 1) : row, jumps));
    }
    PetscCall(RuleReset(&rule));
  }
  for (int k = 0; k < 2; k++) {
    PetscCall(MatFinish_Internal(VECSTANDARD, k ? &jumps->sum : &jumps->difference));
    PetscCall(VecAssemblyBegin(k ? jumps->areas : jumps->distances));
    PetscCall(VecAssemblyEnd(k ? jumps->areas : jumps->distances));
  }
  PetscCall(MatGetRowSum(jumps->sum, jumps->inner));
  PetscCall(VecPointwiseDivide(jumps->areas, jumps->areas, jumps->inner));
  PetscCall(VecShift(jumps->inner, -1));
  PetscCall(PetscSectionDestroy(&numbers));
  PetscCall(PetscFree(cells));
  PetscCall(CellShapesReset(&shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode JumpsReset(FathomJumps *jumps)
{
  PetscFunctionBegin;
  PetscCall(MatDestroy(&jumps->difference));
  PetscCall(MatDestroy(&jumps->sum));
  PetscCall(VecDestroy(&jumps->areas));
  PetscCall(VecDestroy(&jumps->distances));
  PetscCall(VecDestroy(&jumps->inner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GradientOnCells(DM dm, Mat *G, Vec *weights)
{
  FathomJumps jumps;

  PetscFunctionBegin;
  PetscCall(JumpsSetUp(dm, &jumps));
  PetscCall(VecDuplicate(jumps.areas, weights));
  PetscCall(VecPointwiseMult(*weights, jumps.areas, jumps.distances));
  PetscCall(VecPointwiseMult(*weights, *weights, jumps.inner));
  PetscCall(VecReciprocal(jumps.distances));
  PetscCall(MatDiagonalScale(jumps.difference, jumps.distances, NULL));
  PetscCall(PetscObjectReference((PetscObject)(*G = jumps.difference)));
  PetscCall(JumpsReset(&jumps));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GradientAtPoints(DM dm, FathomSpace space, Mat *G, Vec *weights)
{
  const PetscInt   dim = space->element.dim, n = space->element.nNodes;
  FathomCellShapes shapes;
  FathomRule       rule;
  PetscScalar     *array;
  PetscReal       *work, *values, *gradients, x[3], inverse[9];
  PetscInt        *columns, row;

  PetscFunctionBegin;
  PetscCall(CellShapesSetUp(dm, &shapes));
  PetscCall(RuleSetUp(space->element.shape, 2 * space->element.degree - (space->element.tensor ? 0 : 1), &rule));
  PetscCall(MatCreateAIJ(space->comm, space->nCells * rule.nPoints * dim, space->nOwned, PETSC_DETERMINE,
                         PETSC_DETERMINE, n, NULL, n, NULL, G));
  PetscCall(MatGetOwnershipRange(*G, &row, NULL));
  PetscCall(VecCreateLike_Internal(space->comm, VECSTANDARD, space->nCells * rule.nPoints, weights));
  PetscCall(PetscMalloc4(4 * shapes.element.nNodes, &work, n, &values, n * dim, &gradients, n, &columns));
  PetscCall(VecGetArrayWrite(*weights, &array));
  for (PetscInt point = 0; point < space->nCells * rule.nPoints; point++) {
    const PetscInt cell = point / rule.nPoints, q = point % rule.nPoints;

    Map(&shapes, cell, &rule, q, work, x, inverse, &array[point]);
    ElementTabulate(&space->element, &rule.points[q * dim], values, gradients);
    for (PetscInt axis = 0; axis < dim; axis++, row++) {
      for (PetscInt i = 0; i < n; i++) {
        columns[i] = SpaceGlobalIndex(space, SpaceDof(space, cell, 0, i));
        values[i]  = 0;
        for (PetscInt a = 0; a < dim; a++) values[i] += inverse[a * dim + axis] * gradients[i * dim + a];
      }
      PetscCall(MatSetValues(*G, 1, &row, n, columns, values, ADD_VALUES));
    }
  }
  PetscCall(VecRestoreArrayWrite(*weights, &array));
  PetscCall(MatFinish_Internal(VECSTANDARD, G));
  PetscCall(PetscFree4(work, values, gradients, columns));
  PetscCall(RuleReset(&rule));
  PetscCall(CellShapesReset(&shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GradientCreate(DM dm, Mat *G, Vec *weights, PetscInt *width)
{
  FathomSpace         space;
  const FathomGroups *faces = NULL;

  PetscFunctionBegin;
  PetscCall(SpaceGet(dm, &space));
  PetscCall(DMGetFaces_Internal(dm, &faces));
  PetscCheck(space->element.nComponents == 1 && !faces, space->comm, PETSC_ERR_SUP,
             "This prior takes a field of one component that fills the mesh");
  *width = space->element.degree ? space->element.dim : 1;
  PetscCall(space->element.degree ? GradientAtPoints(dm, space, G, weights) : GradientOnCells(dm, G, weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}
