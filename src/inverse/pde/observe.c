/* FathomPDE: the matrix that reads values, and their differences, out of the states of its sources. */
#include "mat/form/form.h"
#include "src/fem/locate.h"
#include "src/inverse/pde/pdeimpl.h"
#include "src/linalg/range.h"

static PetscErrorCode CheckRows(FathomPDE pde, const FathomObservations *rows)
{
  char fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  if (rows->n && !rows->times != !pde->time)
    PetscCall(PetscStrncpy(fault,
                           pde->time ? "The equation depends on time, so each point needs one"
                                     : "The points have times, but the equation is steady",
                           sizeof(fault)));
  if (rows->n && !rows->sources && pde->stack.nSources > 1)
    PetscCall(PetscSNPrintf(fault, sizeof(fault),
                            "There are %" PetscInt_FMT " sources, so each point must name its own",
                            pde->stack.nSources));
  for (PetscInt i = 0; i < rows->n && !fault[0]; i++) {
    if (RowSource(rows, i) < 0 || RowSource(rows, i) >= pde->stack.nSources)
      PetscCall(PetscSNPrintf(fault, sizeof(fault),
                              "Point %" PetscInt_FMT " has the source %" PetscInt_FMT
                              ", but they are 0 to %" PetscInt_FMT,
                              i, RowSource(rows, i), pde->stack.nSources - 1));
  }
  PetscCall(CheckAllRanks(pde->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEApplyFixed(FathomPDE pde, Mat fixed, PetscInt source, PetscInt scalar, Vec values)
{
  PetscReal    unit[FATHOM_MAX_SCALARS] = {0};
  PetscScalar *array;
  Vec          boundary;

  PetscFunctionBegin;
  if (scalar >= 0) unit[scalar] = 1;
  PetscCall(MatCreateVecs(fixed, &boundary, NULL));
  PetscCall(VecGetArrayWrite(boundary, &array));
  PetscCall(FormComposeBoundary(pde->form, source, unit, 0, array));
  PetscCall(VecRestoreArrayWrite(boundary, &array));
  PetscCall(MatMult(fixed, boundary, values));
  PetscCall(VecDestroy(&boundary));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One end of each row: its point or its reference. */
typedef struct {
  Mat free, fixed; /* from the unknowns of one source, and from its constrained dofs */
  Vec sources, weights;
} End;

static PetscErrorCode EndSetUp(FathomPDE pde, const FathomObservations *rows, PetscBool reference, End *end)
{
  const PetscInt n = rows->n, dim = pde->form->fields[FATHOM_STATE].space->element.dim;
  PetscReal     *x, *sources, *weights;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3((size_t)n * dim, &x, n, &sources, n, &weights));
  for (PetscInt i = 0; i < n; i++) {
    const PetscReal *other = reference ? RowReference(rows, dim, i) : NULL;

    PetscCall(PetscArraycpy(&x[(size_t)i * dim], other ? other : &rows->x[(size_t)i * dim], dim));
    sources[i] = (PetscReal)RowSource(rows, i);
    weights[i] = other ? -1 : !reference;
  }
  PetscCall(FathomPointsCreateInterpolation(pde->form->state, n, x, rows->components, NULL, &end->free, NULL));
  PetscCall(PointsInterpolateFixed(pde->form->state, n, x, rows->components, &end->fixed));
  PetscCall(FathomPointsCreateVec(end->free, n, sources, &end->sources));
  PetscCall(FathomPointsCreateVec(end->free, n, weights, &end->weights));
  PetscCall(MatDiagonalScale(end->free, end->weights, NULL));
  PetscCall(MatDiagonalScale(end->fixed, end->weights, NULL));
  PetscCall(PetscFree3(x, sources, weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddFree(FathomPDE pde, const End *end, Mat B)
{
  const PetscScalar *sources, *values;
  const PetscInt    *columns;
  PetscLayout        rows, one, all;

  PetscFunctionBegin;
  PetscCall(MatGetLayouts(end->free, &rows, &one));
  PetscCall(VecGetLayout(pde->stateWork, &all));
  PetscCall(VecGetArrayRead(end->sources, &sources));
  for (PetscInt row = rows->rstart, n; row < rows->rend; row++) {
    PetscCall(MatGetRow(end->free, row, &n, &columns, &values));
    for (PetscInt k = 0, index; k < n; k++) {
      PetscMPIInt owner;

      PetscCall(PetscLayoutFindOwnerIndex(one, columns[k], &owner, &index));
      index += all->range[owner] + (PetscInt)sources[row - rows->rstart] * (one->range[owner + 1] - one->range[owner]);
      PetscCall(MatSetValue(B, row, index, values[k], ADD_VALUES));
    }
    PetscCall(MatRestoreRow(end->free, row, &n, &columns, &values));
  }
  PetscCall(VecRestoreArrayRead(end->sources, &sources));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Known boundary values go to the offsets, and the weights of unknown ones to the columns of the tail. */
static PetscErrorCode AddFixed(FathomPDE pde, const End *end, Mat B, Vec offsets)
{
  const PetscInt     nSources = pde->stack.nSources;
  const PetscScalar *sources, *values;
  PetscScalar       *sums;
  const PetscInt    *ranges;
  PetscInt           first, last;

  PetscFunctionBegin;
  PetscCall(VecGetOwnershipRanges(pde->stateWork, &ranges));
  const PetscInt tail = ranges[1] - pde->form->scalars.n;

  PetscCall(MatGetOwnershipRange(end->fixed, &first, &last));
  PetscCall(VecGetArrayRead(end->sources, &sources));
  PetscCall(VecGetArray(offsets, &sums));
  for (PetscInt s = 0; s < nSources + (pde->stack.tail ? pde->form->scalars.n : 0); s++) {
    PetscCall(PDEApplyFixed(pde, end->fixed, s < nSources ? s : -1, s - nSources, end->weights));
    PetscCall(VecGetArrayRead(end->weights, &values));
    for (PetscInt i = 0; i < last - first; i++) {
      if ((PetscInt)sources[i] == s) sums[i] += values[i];
      if (s >= nSources && values[i] != 0)
        PetscCall(MatSetValue(B, first + i, tail + s - nSources, values[i], ADD_VALUES));
    }
    PetscCall(VecRestoreArrayRead(end->weights, &values));
  }
  PetscCall(VecRestoreArray(offsets, &sums));
  PetscCall(VecRestoreArrayRead(end->sources, &sources));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Unless it is NULL, `fixed` gets the matrix from which the offsets follow. */
static PetscErrorCode CreateByEnds(FathomPDE pde, const FathomObservations *rows, PetscBool differences, Mat *B,
                                   Vec *offsets, Mat *fixed)
{
  VecType  type;
  PetscInt m, n;

  PetscFunctionBegin;
  for (int k = 0; k <= differences; k++) {
    End end;

    PetscCall(EndSetUp(pde, rows, (PetscBool)k, &end));
    if (!k) {
      PetscCall(VecDuplicate(end.weights, offsets));
      PetscCall(VecGetLocalSize(*offsets, &m));
      PetscCall(VecGetLocalSize(pde->stateWork, &n));
      PetscCall(MatCreateGrowing_Internal(pde->hdr.comm, m, n, B));
    }
    PetscCall(AddFree(pde, &end, *B));
    PetscCall(AddFixed(pde, &end, *B, *offsets));
    if (fixed)
      PetscCall(k ? MatAXPY(*fixed, 1, end.fixed, DIFFERENT_NONZERO_PATTERN)
                  : PetscObjectReference((PetscObject)(*fixed = end.fixed)));
    PetscCall(MatDestroy(&end.free));
    PetscCall(MatDestroy(&end.fixed));
    PetscCall(VecDestroy(&end.sources));
    PetscCall(VecDestroy(&end.weights));
  }
  PetscCall(VecGetType(*offsets, &type));
  PetscCall(MatFinish_Internal(type, B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HaveDifferences(FathomPDE pde, const FathomObservations *rows, PetscBool *differences)
{
  PetscFunctionBegin;
  *differences = (PetscBool)(rows->references != NULL);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, differences, 1, MPI_C_BOOL, MPI_LOR, pde->hdr.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDECreateReaders(FathomPDE pde, const FathomObservations *rows, Mat *free, Mat *fixed)
{
  PetscBool differences;
  Vec       offsets = NULL;

  PetscFunctionBegin;
  PetscCall(HaveDifferences(pde, rows, &differences));
  PetscCall(CreateByEnds(pde, rows, differences, free, &offsets, fixed));
  PetscCall(VecDestroy(&offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDECreateObserver(FathomPDE pde, const FathomObservations *rows, Mat *B, Vec *offsets)
{
  PetscBool  differences;
  PetscReal *fixed;

  PetscFunctionBegin;
  PetscCall(FathomPDESetUp(pde));
  PetscCall(CheckRows(pde, rows));
  PetscCall(HaveDifferences(pde, rows, &differences));
  if (pde->time) PetscCall(PDECreateRecorder(pde, rows, B, offsets));
  else if (differences || pde->stack.stacked) PetscCall(CreateByEnds(pde, rows, differences, B, offsets, NULL));
  else {
    PetscCall(FormGetFixed(pde->form, &fixed));
    CallThenRelease(PointsInterpolate(pde->form->state, rows->n, rows->x, rows->components, fixed, B, offsets),
                    PetscFree(fixed));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
