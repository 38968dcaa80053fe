/* Chebyshev's polynomial of a preconditioned matrix. */
#include "src/ksp/polynomial.h"
#include "src/linalg/array.h"
#include "src/linalg/queue.h"
#include "src/linalg/shell.h"
#include <fathom/hints.h>

/* A spectrum that needs more is better left to CG. */
enum { MOST_STEPS = 16 };

/* The arrays of a product, and those that a solver of bundles borrows. */
enum { LOAD, RESULT, ITERATE, RESIDUAL, WORK, LENT, N_ARRAYS };

typedef struct {
  FathomOperator A, B; /* times the scale, and over it */
  PetscReal      scale, centre, radius;
  PetscInt       steps;
  PetscBool      onHost;
  FathomScratch  arrays[N_ARRAYS], measured;
} Polynomial;

static PetscErrorCode Apply(FathomQueue *queue, const Polynomial *p)
{
  const void      *b = p->arrays[LOAD].data;
  void            *r = p->arrays[RESIDUAL].data, *work = p->arrays[WORK].data;
  PetscReal        ratio = p->radius / p->centre;
  FathomRelaxation step  = {.gain = -1 / p->centre};

  PetscFunctionBegin;
  for (PetscInt k = 0; k < p->steps; k++) {
    const PetscReal next = 1 / (2 * p->centre / p->radius - ratio);
    void *const     y    = p->arrays[(p->steps - k) % 2 ? RESULT : ITERATE].data;

    if (k) PetscCall(QueueRelax(queue, p->A, PETSC_FALSE, &(FathomRelaxation){.gain = 1, .b = b}, step.x, work, r));
    PetscCall(QueueRelax(queue, p->B, PETSC_FALSE, &step, k ? r : b, work, y));
    step  = (FathomRelaxation){.momentum = next * ratio, .gain = -2 * next / p->radius, .x = y, .previous = step.x};
    ratio = next;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Multiply(Polynomial *p, Vec b, Vec x)
{
  FathomQueue   queue = {.precision = p->A->precision};
  FathomVecView in, out;

  PetscFunctionBegin;
  for (int k = 0; k <= WORK; k++) PetscCall(ScratchReserve(&p->arrays[k], p->A->m * SizeOfPrecision(queue.precision)));
  PetscCall(VecGetView_Internal(b, FATHOM_READ, &in));
  /* Double precision has room for any load. */
  if (queue.precision == FATHOM_PRECISION_DOUBLE) queue.size = 1;
  PetscCall(QueueLoad(&queue, PetscObjectComm((PetscObject)b), p->A->m, in.values, &p->measured, p->arrays[LOAD].data));
  if (PetscIsInfReal(queue.size)) PetscCall(VecFlag(x, PETSC_TRUE));
  else {
    PetscCall(Apply(&queue, p));
    PetscCall(VecGetView_Internal(x, FATHOM_WRITE, &out));
    PetscCall(QueueStore(&queue, p->A->m, p->scale, p->arrays[RESULT].data, out.values));
    PetscCall(QueueFlush(&queue));
    PetscCall(VecRestoreView_Internal(&out));
  }
  PetscCall(VecRestoreView_Internal(&in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Polynomial(Mat P, Vec b, Vec x)
{
  Polynomial *p;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(P, &p));
  CallOn(p->onHost, Multiply(p, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyToOffered(void *ctx, FathomRequest request, void **x)
{
  const Polynomial *p = ctx;

  *x = p->arrays[RESULT].data;
  return Apply(&(FathomQueue){.precision = p->A->precision, .bundled = request.bundled}, p);
}

static PetscErrorCode FathomOffer_Polynomial(PetscObject P, FathomRequest request, FathomOffer *offer)
{
  Polynomial *p;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext((Mat)P, &p));
  const size_t bytes = ColumnsBytes(p->A->precision, p->A->m, request.bundled);

  for (int k = 0; k < N_ARRAYS; k++)
    CallOn(p->onHost, ScratchReserve(&p->arrays[k], (k == LENT ? request.nLent : 1) * bytes));
  *offer = (FathomOffer){ApplyToOffered,      p, p->A, p->scale, p->onHost, p->arrays[LOAD].data, p->arrays[WORK].data,
                         p->arrays[LENT].data};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMatSetTolerance_Polynomial(Mat P, PetscReal rtol)
{
  const PetscReal wanted = PetscAcoshReal(1 / PetscClipInterval(rtol, PETSC_MACHINE_EPSILON, 0.5));
  Polynomial     *p;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(P, &p));
  p->steps = (PetscInt)PetscMin(PetscCeilReal(wanted / PetscAcoshReal(p->centre / p->radius)), MOST_STEPS);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDestroy_Polynomial(Mat P)
{
  Polynomial *p;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(P, &p));
  PetscCall(OperatorDestroy_Internal(&p->A));
  PetscCall(OperatorDestroy_Internal(&p->B));
  for (int k = 0; k < N_ARRAYS; k++) PetscCall(KernelFree(&p->arrays[k].data));
  PetscCall(KernelFree(&p->measured.data));
  PetscCall(PetscFree(p));
  PetscCall(PetscObjectComposeFunction((PetscObject)P, FATHOM_MAT_SET_TOLERANCE, NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)P, FATHOM_OFFER, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCreatePolynomial_Internal(Mat A, Mat B, const PetscReal bounds[2], FathomPrecision precision,
                                            Vec like, Mat *P)
{
  Polynomial *p;
  Vec         diagonal;
  PetscReal   size;

  PetscFunctionBegin;
  PetscCall(PetscNew(&p));
  p->centre = (bounds[1] + bounds[0]) / 2;
  p->radius = (bounds[1] - bounds[0]) / 2;
  /* MatNorm() would bring the values to the host. */
  PetscCall(MatCreateVecs(A, NULL, &diagonal));
  PetscCall(MatGetDiagonal(A, diagonal));
  PetscCall(VecNorm(diagonal, NORM_INFINITY, &size));
  PetscCall(VecDestroy(&diagonal));
  p->scale = UnitScale(size);
  PetscCall(VecIsForHost_Internal(like, &p->onHost));
  CallOn(p->onHost, OperatorCreate(A, precision, p->scale, &p->A));
  CallOn(p->onHost, OperatorCreate(B, precision, 1 / p->scale, &p->B));
  PetscCall(MatCreateSymmetricShell_Internal(like, p, MatMult_Polynomial, P));
  PetscCall(MatShellSetOperation(*P, MATOP_DESTROY, (PetscErrorCodeFn *)MatDestroy_Polynomial));
  PetscCall(PetscObjectComposeFunction((PetscObject)*P, FATHOM_MAT_SET_TOLERANCE, FathomMatSetTolerance_Polynomial));
  PetscCall(PetscObjectComposeFunction((PetscObject)*P, FATHOM_OFFER, FathomOffer_Polynomial));
  PetscCall(FathomMatSetTolerance(*P, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
