/* Chebyshev's polynomial of a preconditioned matrix. */
#include "src/linalg/polynomial.h"
#include "src/linalg/queue.h"
#include "src/linalg/shell.h"
#include <fathom/hints.h>

/* A spectrum that needs more is better left to CG. */
enum { MOST_STEPS = 16 };

typedef struct {
  FathomOperator A, B;
  PetscReal      centre, radius;
  PetscInt       steps;
  void          *residual, *iterate, *work;
} Polynomial;

static PetscErrorCode MatMult_Polynomial(Mat P, Vec b, Vec x)
{
  FathomQueue      queue = {.precision = FATHOM_PRECISION_DOUBLE};
  FathomRelaxation step  = {0};
  FathomVecView    in, out;
  Polynomial      *p;
  PetscReal        ratio;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(P, &p));
  PetscCall(VecGetView_Internal(b, FATHOM_READ, &in));
  PetscCall(VecGetView_Internal(x, FATHOM_WRITE, &out));
  ratio     = p->radius / p->centre;
  step.gain = -1 / p->centre;
  for (PetscInt k = 0; k < p->steps; k++) {
    const PetscReal next = 1 / (2 * p->centre / p->radius - ratio);
    void *const     y    = (p->steps - k) % 2 ? out.values : p->iterate; /* so that the last is the result */

    if (k)
      PetscCall(QueueRelax(&queue, p->A, PETSC_FALSE, &(FathomRelaxation){.gain = 1, .b = in.values}, step.x, p->work,
                           p->residual));
    PetscCall(QueueRelax(&queue, p->B, PETSC_FALSE, &step, k ? p->residual : in.values, p->work, y));
    step  = (FathomRelaxation){.momentum = next * ratio, .gain = -2 * next / p->radius, .x = y, .previous = step.x};
    ratio = next;
  }
  PetscCall(QueueFlush(&queue));
  PetscCall(VecRestoreView_Internal(&out));
  PetscCall(VecRestoreView_Internal(&in));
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
  PetscCall(KernelFree(&p->residual));
  PetscCall(KernelFree(&p->iterate));
  PetscCall(KernelFree(&p->work));
  PetscCall(PetscFree(p));
  PetscCall(PetscObjectComposeFunction((PetscObject)P, FATHOM_MAT_SET_TOLERANCE, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCreatePolynomial_Internal(Mat A, Mat B, const PetscReal bounds[2], Vec like, Mat *P)
{
  Polynomial *p;

  PetscFunctionBegin;
  PetscCall(PetscNew(&p));
  p->centre = (bounds[1] + bounds[0]) / 2;
  p->radius = (bounds[1] - bounds[0]) / 2;
  PetscCall(OperatorCreate(A, FATHOM_PRECISION_DOUBLE, 1, &p->A));
  PetscCall(OperatorCreate(B, FATHOM_PRECISION_DOUBLE, 1, &p->B));
  PetscCall(KernelMalloc(p->A->m * sizeof(PetscScalar), &p->residual));
  PetscCall(KernelMalloc(p->A->m * sizeof(PetscScalar), &p->iterate));
  if (!p->A->relax || !p->B->relax) PetscCall(KernelMalloc(p->A->m * sizeof(PetscScalar), &p->work));
  PetscCall(MatCreateSymmetricShell_Internal(like, p, MatMult_Polynomial, P));
  PetscCall(MatShellSetOperation(*P, MATOP_DESTROY, (PetscErrorCodeFn *)MatDestroy_Polynomial));
  PetscCall(PetscObjectComposeFunction((PetscObject)*P, FATHOM_MAT_SET_TOLERANCE, FathomMatSetTolerance_Polynomial));
  PetscCall(FathomMatSetTolerance(*P, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
