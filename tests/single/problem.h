/* Finite elements of any degree on a box, assembled as a user's code would, for the tests of the single-precision types. */
#pragma once

#include <petscdt.h>
#include <petscksp.h>
#include "../check.h"

enum { MAX_NODES = 5 }; /* of a cell, along one axis */

typedef struct {
  PetscInt  cells, degree;
  PetscReal stretch;    /* of the cells along x */
  PetscReal anisotropy; /* diffusion along x over that across */
  PetscReal contrast;   /* of the coefficient */
  PetscBool jumps;      /* the coefficient jumps from layer to layer; otherwise it is smooth */
  PetscBool inclusions; /* it is large in cubes that touch neither each other nor the boundary */
  PetscReal mass, advection, scale;
  PetscBool neumann;    /* otherwise the face z = 0 is fixed */
  PetscBool elasticity; /* three components */
  PetscBool lopsided;   /* rank 0 has no rows */
} Problem;

static inline PetscErrorCode ProblemFromOptions(Problem *p)
{
  PetscFunctionBeginUser;
  *p = (Problem){.cells = 4, .degree = 2, .stretch = 1, .anisotropy = 1, .contrast = 10, .scale = 1};
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-cells", &p->cells, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &p->degree, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-stretch", &p->stretch, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-anisotropy", &p->anisotropy, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-contrast", &p->contrast, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-jumps", &p->jumps, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-inclusions", &p->inclusions, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-mass", &p->mass, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-advection", &p->advection, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-scale", &p->scale, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-neumann", &p->neumann, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-elasticity", &p->elasticity, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-lopsided", &p->lopsided, NULL));
  Check(p->degree >= 1 && p->degree < MAX_NODES, "Degree out of range");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* line[r][s][i][j] is the integral over [0, 1] of derivative r of basis function i times derivative s of function j. */
static inline PetscErrorCode LineIntegrals(PetscInt degree, PetscReal line[2][2][MAX_NODES][MAX_NODES])
{
  PetscReal x[MAX_NODES], w[MAX_NODES], basis[2][MAX_NODES];

  PetscFunctionBeginUser;
  PetscCall(PetscDTGaussQuadrature(degree + 1, 0, 1, x, w));
  for (PetscInt q = 0; q <= degree; q++) {
    for (PetscInt i = 0; i <= degree; i++) {
      basis[0][i] = 1;
      basis[1][i] = 0;
      for (PetscInt k = 0; k <= degree; k++) {
        if (k == i) continue;
        basis[1][i] = (basis[1][i] * (degree * x[q] - k) + basis[0][i] * degree) / (i - k);
        basis[0][i] *= (degree * x[q] - k) / (i - k);
      }
    }
    for (PetscInt rs = 0; rs < 4; rs++)
      for (PetscInt i = 0; i <= degree; i++)
        for (PetscInt j = 0; j <= degree; j++) line[rs / 2][rs % 2][i][j] += w[q] * basis[rs / 2][i] * basis[rs % 2][j];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The integral over a cell of function i differentiated along axis r, times j along s; axis 3 is no derivative. */
static inline PetscReal CellIntegral(const Problem *p, PetscReal line[2][2][MAX_NODES][MAX_NODES], PetscInt i, int r,
                                     PetscInt j, int s)
{
  const PetscInt n       = p->degree + 1;
  PetscReal      product = 1;

  for (int d = 0; d < 3; d++, i /= n, j /= n) {
    const PetscReal h = (d ? 1 : p->stretch) / p->cells;

    product *= h * line[r == d][s == d][i % n][j % n] / (r == d ? h : 1) / (s == d ? h : 1);
  }
  return product;
}

static inline PetscReal Coefficient(const Problem *p, const PetscInt cell[3])
{
  PetscReal wave = 1;

  if (p->inclusions) return cell[0] % 4 % 3 && cell[1] % 4 % 3 && cell[2] % 4 % 3 ? p->contrast : 1;
  if (p->jumps) return cell[0] / 2 % 2 ? p->contrast : 1;
  for (int d = 0; d < 3; d++) wave *= PetscSinReal((5 + d) * (cell[d] + 0.5) / p->cells);
  return PetscPowReal(p->contrast, wave / 2);
}

/* Adds the problem's entries to A, and assembles it. */
static inline PetscErrorCode ProblemFill(const Problem *p, Mat A)
{
  const PetscInt n = p->degree + 1, bs = p->elasticity ? 3 : 1, size = bs * n * n * n, side = p->cells * p->degree + 1;
  PetscReal      line[2][2][MAX_NODES][MAX_NODES] = {0}, *stiffness, *rest, *values;
  PetscInt      *rows, start, end, nFixed = 0;

  PetscFunctionBeginUser;
  PetscCall(LineIntegrals(p->degree, line));
  PetscCall(MatGetOwnershipRange(A, &start, &end));
  PetscCall(PetscCalloc4(size * size, &stiffness, size * size, &rest, size * size, &values, size + end - start, &rows));
  for (PetscInt k = 0; k < size * size; k++) {
    const PetscInt i = k / size / bs, j = k % size / bs;
    const int      r = (int)(k / size % bs), s = (int)(k % bs);

    if (p->elasticity) stiffness[k] = 1.5 * CellIntegral(p, line, i, r, j, s) + CellIntegral(p, line, i, s, j, r);
    if (r != s) continue;
    for (int d = 0; d < 3; d++) stiffness[k] += (d ? 1 : p->anisotropy) * CellIntegral(p, line, i, d, j, d);
    rest[k] = p->mass * CellIntegral(p, line, i, 3, j, 3) + p->advection * CellIntegral(p, line, i, 3, j, 2);
  }
  for (PetscInt c = 0; c < p->cells * p->cells * p->cells; c++) {
    const PetscInt  cell[3] = {c % p->cells, c / p->cells % p->cells, c / p->cells / p->cells};
    const PetscInt  corner  = p->degree * (cell[0] + side * (cell[1] + side * cell[2]));
    const PetscReal kappa   = Coefficient(p, cell);

    if (bs * corner < start || bs * corner >= end) continue;
    for (PetscInt k = 0, i = 0; k < size; i = ++k / bs)
      rows[k] = bs * (corner + i % n + side * (i / n % n + side * (i / n / n))) + k % bs;
    for (PetscInt k = 0; k < size * size; k++) values[k] = p->scale * (kappa * stiffness[k] + rest[k]);
    PetscCall(MatSetValues(A, size, rows, size, rows, values, ADD_VALUES));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  for (PetscInt i = start; i < PetscMin(end, bs * side * side); i++) rows[nFixed++] = i;
  if (!p->neumann) PetscCall(MatZeroRowsColumns(A, nFixed, rows, p->scale, NULL, NULL));
  PetscCall(PetscFree4(stiffness, rest, values, rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode ProblemSetNullSpaces(const Problem *p, Mat A)
{
  const PetscInt side = p->cells * p->degree + 1;
  MatNullSpace   space;

  PetscFunctionBeginUser;
  if (p->elasticity) {
    Vec          coordinates;
    PetscScalar *x;
    PetscInt     start, end;

    PetscCall(MatCreateVecs(A, &coordinates, NULL));
    PetscCall(VecGetOwnershipRange(coordinates, &start, &end));
    PetscCall(VecGetArrayWrite(coordinates, &x));
    for (PetscInt i = start; i < end; i++)
      x[i - start] = (i % 3 ? 1 : p->stretch) * (i / 3 / PetscPowInt(side, i % 3) % side) / (side - 1);
    PetscCall(VecRestoreArrayWrite(coordinates, &x));
    PetscCall(MatNullSpaceCreateRigidBody(coordinates, &space));
    PetscCall(MatSetNearNullSpace(A, space));
    PetscCall(MatNullSpaceDestroy(&space));
    PetscCall(VecDestroy(&coordinates));
  } else if (p->neumann && !p->mass) {
    PetscCall(MatNullSpaceCreate(PetscObjectComm((PetscObject)A), PETSC_TRUE, 0, NULL, &space));
    PetscCall(MatSetNullSpace(A, space));
    PetscCall(MatSetTransposeNullSpace(A, space));
    PetscCall(MatNullSpaceDestroy(&space));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a NULL type, -mat_type chooses. */
static inline PetscErrorCode ProblemCreateMatrix(MPI_Comm comm, const Problem *p, MatType type, Mat *A)
{
  const PetscInt bs = p->elasticity ? 3 : 1, nodes = PetscPowInt(p->cells * p->degree + 1, 3);
  const PetscInt widest = bs * PetscPowInt(2 * p->degree + 1, 3);
  PetscMPIInt    rank, size;
  PetscInt       m;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  if (p->lopsided && size > 1) rank--, size--;
  m = rank < 0 ? 0 : bs * (nodes / size + (rank < nodes % size));
  PetscCall(MatCreate(comm, A));
  PetscCall(MatSetSizes(*A, m, m, bs * nodes, bs * nodes));
  PetscCall(MatSetBlockSize(*A, bs));
  if (type) PetscCall(MatSetType(*A, type));
  else PetscCall(MatSetFromOptions(*A));
  PetscCall(MatSeqAIJSetPreallocation(*A, PetscMin(widest, m), NULL));
  PetscCall(MatMPIAIJSetPreallocation(*A, PetscMin(widest, m), NULL, PetscMin(widest, bs * nodes - m), NULL));
  PetscCall(ProblemFill(p, *A));
  PetscCall(ProblemSetNullSpaces(p, *A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A rough vector without a mean, the same on any number of ranks; each seed gives another. */
static inline PetscErrorCode FillVector(Vec v, PetscInt seed)
{
  PetscScalar *values, mean;
  PetscInt     start, end;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(v, &start, &end));
  PetscCall(VecGetArrayWrite(v, &values));
  for (PetscInt i = start; i < end; i++) values[i - start] = PetscSinReal((0.37 * i + seed) * (i + 1.0));
  PetscCall(VecRestoreArrayWrite(v, &values));
  PetscCall(VecMean(v, &mean));
  PetscCall(VecShift(v, -mean));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* |b - A x| / |b|, or |A x| where b is zero. */
static inline PetscErrorCode RelativeResidual(Mat A, PetscBool transpose, Vec b, Vec x, PetscReal *relative)
{
  Vec       r;
  PetscReal size;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &r));
  PetscCall(transpose ? MatMultTranspose(A, x, r) : MatMult(A, x, r));
  PetscCall(VecAXPY(r, -1.0, b));
  PetscCall(VecNorm(r, NORM_2, relative));
  PetscCall(VecNorm(b, NORM_2, &size));
  if (size > 0) *relative /= size;
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}
