/* The matrix that evaluates a finite element field at points. */
#include <fathom/points.h>
#include "src/fem/locate.h"
#include "src/fem/dm.h"
#include "src/fem/place.h"
#include "src/fem/numbering.h"

/* One row for each point, all of one width. A constrained dof, or a weight of zero, has the column -1. */
typedef struct {
  PetscInt    *columns;
  PetscScalar *weights, *offsets;
} Rows;

/* The longest row: a tied dof stands for two others at most. */
static PetscInt Width(FathomSpace space)
{
  PetscInt width = 0;

  for (PetscInt f = 0; f < space->nFields; f++) width = PetscMax(width, space->fields[f]->element.nNodes);
  return space->tieOf ? 2 * width : width;
}

static PetscErrorCode AllocateRows(PetscInt n, PetscInt width, Rows *rows)
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc3((size_t)n * width, &rows->columns, (size_t)n * width, &rows->weights, n, &rows->offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreeRows(Rows *rows)
{
  PetscFunctionBegin;
  PetscCall(PetscFree3(rows->columns, rows->weights, rows->offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountPoints(MPI_Comm comm, PetscInt n, PetscInt64 *total)
{
  PetscInt64 sums[2] = {n, n < 0};

  PetscFunctionBegin;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sums, 2, MPIU_INT64, MPI_SUM, comm));
  PetscCheck(!sums[1], comm, PETSC_ERR_ARG_OUTOFRANGE, "The number of points cannot be negative");
  *total = sums[0];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An SF from the points as the ranks give them, its roots, to the rows of a layout. */
static PetscErrorCode CreateSFToRows(PetscLayout rows, PetscInt n, PetscSF *sf)
{
  PetscLayout given;

  PetscFunctionBegin;
  PetscCall(PetscLayoutCreateFromSizes(rows->comm, n, rows->N, 1, &given));
  PetscCall(PetscSFCreateFromLayouts(given, rows, sf));
  PetscCall(PetscLayoutDestroy(&given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Shares the points out by the layout of the rows, in arrays for PetscFree2(), and checks the components. */
static PetscErrorCode SpreadPoints(FathomSpace space, PetscLayout rows, PetscInt n, const PetscReal x[],
                                   const PetscInt components[], PetscReal *rowX[], PetscInt *rowComponents[])
{
  const PetscInt dim = space->element.dim, nComponents = space->nAllComponents;
  PetscInt      *zeros = NULL;
  PetscSF        sf;
  char           fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscCall(PetscMalloc2((size_t)rows->n * dim, rowX, rows->n, rowComponents));
  if (!components) PetscCall(PetscCalloc1(n, &zeros));
  PetscCall(CreateSFToRows(rows, n, &sf));
  PetscCall(SFCopy_Internal(sf, SCATTER_FORWARD, MPIU_REAL, dim, x, *rowX));
  PetscCall(SFCopy_Internal(sf, SCATTER_FORWARD, MPIU_INT, 1, components ? components : zeros, *rowComponents));
  PetscCall(PetscSFDestroy(&sf));
  PetscCall(PetscFree(zeros));
  for (PetscInt i = 0; i < rows->n && !fault[0]; i++) {
    const PetscInt component = (*rowComponents)[i];

    if (component < 0 || component >= nComponents)
      PetscCall(PetscSNPrintf(fault, sizeof(fault),
                              "Point %" PetscInt_FMT " (counting from 0) has the component %" PetscInt_FMT
                              ", but those of the field are 0 to %" PetscInt_FMT,
                              rows->rstart + i, component, nComponents - 1));
  }
  PetscCall(CheckAllRanks(rows->comm, PETSC_ERR_ARG_OUTOFRANGE, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows of the points that lie in this rank's cells. Given their layout, the columns are the constrained dofs. */
static PetscErrorCode TabulateRows(FathomSpace space, const FathomLocation *location, const PetscInt components[],
                                   const PetscReal fixed[], PetscLayout fixedDofs, Rows *rows)
{
  const PetscInt width = Width(space), nFree = space->nOwned + space->nGhosts;
  PetscReal     *basis;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(width, &basis));
  PetscCall(AllocateRows(location->n, width, rows));
  for (PetscInt i = 0; i < location->n; i++) {
    PetscInt         *columns = &rows->columns[(size_t)i * width];
    PetscScalar      *weights = &rows->weights[(size_t)i * width];
    const FathomSpace field   = SpaceOfComponent(space, components[i]);
    PetscInt          n       = 0;

    ElementTabulate(&field->element, location->points[i].xi, basis, NULL);
    rows->offsets[i] = 0;
    for (PetscInt node = 0; node < field->element.nNodes; node++) {
      PetscInt  dofs[3];
      PetscReal shares[3];
      const int nTied = SpaceUntie(
        field, SpaceDof(field, location->points[i].cell, components[i] - field->firstComponent, node), dofs, shares);

      for (int j = 0; j < nTied && basis[node] != 0; j++, n++) {
        weights[n] = shares[j] * basis[node];
        columns[n] = !fixedDofs        ? SpaceGlobalIndex(space, dofs[j])
                     : dofs[j] < nFree ? -1
                                       : fixedDofs->rstart + dofs[j] - nFree;
        if (fixed && dofs[j] >= nFree) rows->offsets[i] += weights[n] * fixed[dofs[j] - nFree];
      }
    }
    for (; n < width; n++) columns[n] = -1, weights[n] = 0;
  }
  PetscCall(PetscFree(basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows that this rank owns, each computed by the rank that holds its point. */
static PetscErrorCode ComputeRows(DM dm, FathomSpace space, PetscLayout layout, const PetscReal x[],
                                  const PetscInt components[], const PetscReal fixed[], PetscLayout fixedDofs,
                                  Rows *rows)
{
  const PetscInt width = Width(space);
  FathomLocation location;
  PetscInt      *foundComponents;
  Rows           found;

  PetscFunctionBegin;
  PetscCall(LocatePoints(dm, layout->n, x, layout->rstart, &location));
  PetscCall(PetscMalloc1(location.n, &foundComponents));
  PetscCall(SFCopy_Internal(location.sf, SCATTER_FORWARD, MPIU_INT, 1, components, foundComponents));
  PetscCall(TabulateRows(space, &location, foundComponents, fixed, fixedDofs, &found));
  PetscCall(PetscFree(foundComponents));
  PetscCall(AllocateRows(layout->n, width, rows));
  PetscCall(SFCopy_Internal(location.sf, SCATTER_REVERSE, MPIU_INT, width, found.columns, rows->columns));
  PetscCall(SFCopy_Internal(location.sf, SCATTER_REVERSE, MPIU_SCALAR, width, found.weights, rows->weights));
  PetscCall(SFCopy_Internal(location.sf, SCATTER_REVERSE, MPIU_SCALAR, 1, found.offsets, rows->offsets));
  PetscCall(FreeRows(&found));
  PetscCall(LocationReset(&location));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AssembleRows(DM dm, FathomSpace space, PetscLayout layout, PetscLayout columns, const Rows *rows,
                                   Mat *B)
{
  const PetscInt width = Width(space);
  PetscInt      *nOwned, *nOther;
  VecType        vecType;
  const char    *kokkos;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(layout->n, &nOwned, layout->n, &nOther));
  for (PetscInt i = 0; i < layout->n; i++) {
    for (const PetscInt *column = &rows->columns[(size_t)i * width], *end = column + width; column < end; column++) {
      if (*column >= columns->rstart && *column < columns->rend) nOwned[i]++;
      else if (*column >= 0) nOther[i]++;
    }
    /* A cell that wraps around a periodic mesh has some dofs twice. */
    nOwned[i] = PetscMin(nOwned[i], columns->n);
    nOther[i] = PetscMin(nOther[i], columns->N - columns->n);
  }
  PetscCall(DMGetVecType(dm, &vecType));
  kokkos = strstr(vecType, VECKOKKOS);
  PetscCall(MatCreate(layout->comm, B));
  PetscCall(MatSetSizes(*B, layout->n, columns->n, layout->N, columns->N));
  PetscCall(MatSetType(*B, kokkos ? MATAIJKOKKOS : MATAIJ));
  PetscCall(MatXAIJSetPreallocation(*B, 1, nOwned, nOther, NULL, NULL));
  PetscCall(PetscFree2(nOwned, nOther));
  PetscCall(MatSetVecType(*B, vecType));
  PetscCall(MatSetOption(*B, MAT_NO_OFF_PROC_ENTRIES, PETSC_TRUE));
  for (PetscInt i = 0, row = layout->rstart; i < layout->n; i++, row++)
    PetscCall(MatSetValues(*B, 1, &row, width, &rows->columns[(size_t)i * width], &rows->weights[(size_t)i * width],
                           ADD_VALUES));
  PetscCall(MatAssemblyBegin(*B, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*B, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckCount(FathomSpace space, PetscInt64 total)
{
  const PetscMPIInt nRanks = space->layout->size;

  PetscFunctionBegin;
  PetscCheck(total <= PETSC_INT_MAX && (total / nRanks + 1) * Width(space) <= PETSC_INT_MAX, space->comm, PETSC_ERR_SUP,
             "%" PetscInt64_FMT " points are too many for PETSc's integers on %d ranks", total, nRanks);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Away from its faces a field has no values, and its weights fade. Those of a point that the facets of a curved surface
  just miss are scaled back to a sum of 1.
*/
static PetscErrorCode KeepToFaces(DM dm, FathomSpace space, PetscLayout layout, const PetscReal x[], Rows *rows)
{
  const PetscInt      width = Width(space), dim = space->element.dim;
  const FathomGroups *faces;
  char                fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscCall(DMGetFaces_Internal(dm, &faces));
  if (!faces) PetscFunctionReturn(PETSC_SUCCESS);
  for (size_t i = 0; i < (size_t)layout->n && !fault[0]; i++) {
    PetscReal sum = 0;

    for (size_t k = i * width; k < (i + 1) * width; k++) sum += rows->columns[k] < 0 ? 0 : rows->weights[k];
    if (sum < 0.75)
      PetscCall(PetscSNPrintf(fault, sizeof(fault),
                              "Point %" PetscInt_FMT
                              " (counting from 0) at %s is not on the faces where the field lives",
                              layout->rstart + (PetscInt)i, PlaceFormat(dim, &x[i * dim]).text));
    for (size_t k = i * width; k < (i + 1) * width && !fault[0]; k++) rows->weights[k] /= sum;
  }
  PetscCall(CheckAllRanks(space->comm, PETSC_ERR_ARG_OUTOFRANGE, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Interpolate(DM dm, PetscInt n, const PetscReal x[], const PetscInt components[],
                                  const PetscReal fixed[], PetscLayout fixedDofs, Mat *B, Vec *offsets)
{
  FathomSpace   space;
  PetscLayout   layout;
  PetscLogEvent event;
  PetscInt64    total         = 0;
  PetscReal    *rowX          = NULL;
  PetscInt     *rowComponents = NULL;
  Rows          rows          = {0};

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(dm, &space));
  PetscCall(CountPoints(space->comm, n, &total));
  PetscCall(CheckCount(space, total));
  PetscCall(PetscLogEventRegister("FathomPoints", DM_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, dm, 0, 0, 0));
  PetscCall(PetscLayoutCreateFromSizes(space->comm, PETSC_DECIDE, (PetscInt)total, 1, &layout));
  PetscCall(SpreadPoints(space, layout, n, x, components, &rowX, &rowComponents));
  PetscCall(ComputeRows(dm, space, layout, rowX, rowComponents, fixed, fixedDofs, &rows));
  PetscCall(KeepToFaces(dm, space, layout, rowX, &rows));
  PetscCall(PetscFree2(rowX, rowComponents));
  PetscCall(AssembleRows(dm, space, layout, fixedDofs ? fixedDofs : space->layout, &rows, B));
  if (offsets) PetscCall(FathomPointsCreateVec(*B, layout->n, rows.offsets, offsets));
  PetscCall(FreeRows(&rows));
  PetscCall(PetscLayoutDestroy(&layout));
  PetscCall(PetscLogEventEnd(event, dm, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsInterpolate(DM dm, PetscInt n, const PetscReal x[], const PetscInt components[],
                                 const PetscReal fixed[], Mat *B, Vec *offsets)
{
  return Interpolate(dm, n, x, components, fixed, NULL, B, offsets);
}

PetscErrorCode PointsInterpolateFixed(DM dm, PetscInt n, const PetscReal x[], const PetscInt components[], Mat *B)
{
  FathomSpace space;
  PetscLayout fixedDofs;

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(dm, &space));
  PetscCall(PetscLayoutCreateFromSizes(space->comm, space->nConstrained, PETSC_DECIDE, 1, &fixedDofs));
  PetscCall(Interpolate(dm, n, x, components, NULL, fixedDofs, B, NULL));
  PetscCall(PetscLayoutDestroy(&fixedDofs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPointsCreateInterpolation - Creates the matrix that evaluates a finite element field at points

  Collective

  Input Parameters:
+ dm         - a `DMPLEX` with one continuous Lagrange field
. n          - the number of points that this rank gives; any rank may give any points
. x          - their coordinates, point by point
. components - the component of the field at each, or `NULL` for component 0
- boundary   - a local vector of `dm` that holds the values of the constrained dofs, or `NULL` if they are zero

  Output Parameters:
+ B       - a `MATAIJ`, or a `MATAIJKOKKOS` if the vectors of `dm` are `VECKOKKOS`
- offsets - what the constrained dofs contribute, or `NULL`

  Level: intermediate

  Notes:
  For a global vector `u`, the field at the points is `B u + offsets`. The rows follow the points of rank 0, then those of
  rank 1 and so on, and are shared evenly among the ranks.

  A point may miss the mesh by a millionth of a cell, or by the rounding of its coordinates. One further out is an error
  on all ranks.

.seealso: `FathomPointsCreateVec()`, `FathomObservationsLoad()`, `DMPlexInsertBoundaryValues()`
@*/
PetscErrorCode FathomPointsCreateInterpolation(DM dm, PetscInt n, const PetscReal x[], const PetscInt components[],
                                               Vec boundary, Mat *B, Vec *offsets)
{
  PetscReal *fixed = NULL;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(dm, DM_CLASSID, 1);
  if (n > 0) PetscAssertPointer(x, 3);
  PetscAssertPointer(B, 6);
  PetscCall(DMGetConstrained_Internal(dm, boundary, &fixed));
  CallThenRelease(PointsInterpolate(dm, n, x, components, fixed, B, offsets), PetscFree(fixed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomPointsCreateVec - Creates a vector with a number for each row of an interpolation matrix

  Collective

  Input Parameters:
+ B      - the matrix
. n      - how many numbers this rank gives; over all ranks, as many as `B` has rows
- values - the numbers, in the order of the points

  Output Parameter:
. v - the vector, laid out as the products of `B` are

  Level: intermediate

.seealso: `FathomPointsCreateInterpolation()`, `FathomObservationsLoad()`
@*/
PetscErrorCode FathomPointsCreateVec(Mat B, PetscInt n, const PetscReal values[], Vec *v)
{
  PetscLayout  rows;
  PetscSF      sf;
  PetscScalar *array;
  PetscInt64   total = 0;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(B, MAT_CLASSID, 1);
  if (n > 0) PetscAssertPointer(values, 3);
  PetscCall(MatGetLayouts(B, &rows, NULL));
  PetscCall(CountPoints(rows->comm, n, &total));
  PetscCheck(total == rows->N, rows->comm, PETSC_ERR_ARG_SIZ,
             "There are %" PetscInt64_FMT " values for %" PetscInt_FMT " points", total, rows->N);
  PetscCall(MatCreateVecs(B, NULL, v));
  PetscCall(CreateSFToRows(rows, n, &sf));
  PetscCall(VecGetArrayWrite(*v, &array));
  PetscCall(SFCopy_Internal(sf, SCATTER_FORWARD, MPIU_REAL, 1, values, array));
  PetscCall(VecRestoreArrayWrite(*v, &array));
  PetscCall(PetscSFDestroy(&sf));
  PetscFunctionReturn(PETSC_SUCCESS);
}
