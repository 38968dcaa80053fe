/*
  LAPACK finds every eigenvalue to the rounding of the largest. The space of the small ones is accurate all the same, so
  the matrix is projected on it and diagonalized again.
*/
#include "src/eigen/graded.h"
#include <petscblaslapack.h>

/* Below this size, the rounding of a matrix is nothing beside an eigenvalue of 1. */
static const PetscReal harmless = 1e9;

static PetscErrorCode Diagonalize(PetscBLASInt n, PetscReal A[], PetscReal values[], PetscBool *succeeded)
{
  PetscBLASInt length = 66 * n, info;
  PetscReal   *work;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(length, &work));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  /* From this triangle the small eigenvalues lose the least, if the large entries come first. */
  PetscCallBLAS("LAPACKsyev", LAPACKsyev_("V", "L", &n, A, &n, values, work, &length, &info));
  PetscCall(PetscFPTrapPop());
  PetscCall(PetscFree(work));
  *succeeded = PetscNot(info);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces n columns Q, and their values, by the Ritz pairs of A in their span. */
static PetscErrorCode Refine(PetscBLASInt m, const PetscReal A[], PetscBLASInt n, PetscReal Q[], PetscReal values[],
                             PetscBool *succeeded)
{
  const PetscReal one = 1, zero = 0;
  PetscReal      *product, *projected;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2((size_t)m * (size_t)n, &product, (size_t)n * (size_t)n, &projected));
  PetscCallBLAS("BLASgemm", BLASgemm_("N", "N", &m, &n, &m, &one, A, &m, Q, &m, &zero, product, &m));
  PetscCallBLAS("BLASgemm", BLASgemm_("T", "N", &n, &n, &m, &one, Q, &m, product, &m, &zero, projected, &n));
  PetscCall(Diagonalize(n, projected, values, succeeded));
  PetscCallBLAS("BLASgemm", BLASgemm_("N", "N", &m, &n, &n, &one, Q, &m, projected, &n, &zero, product, &m));
  PetscCall(PetscArraycpy(Q, product, (size_t)m * (size_t)n));
  PetscCall(PetscFree2(product, projected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DiagonalizeGraded(PetscInt size, PetscReal A[], PetscReal values[], PetscBool *succeeded)
{
  PetscBLASInt m, first = 0, end;
  PetscReal   *given;

  PetscFunctionBegin;
  PetscCall(PetscBLASIntCast(size, &m));
  PetscCall(PetscMalloc1((size_t)m * (size_t)m, &given));
  PetscCall(PetscArraycpy(given, A, (size_t)m * (size_t)m));
  PetscCall(Diagonalize(m, A, values, succeeded));
  for (end = m; *succeeded && first < end;) {
    const PetscReal largest = PetscMax(-values[first], values[end - 1]);

    if (!(largest > harmless)) break;
    while (first < end && values[first] <= -1e-6 * largest) first++;
    while (first < end && values[end - 1] >= 1e-6 * largest) end--;
    if (first < end) PetscCall(Refine(m, given, end - first, A + (size_t)first * (size_t)m, values + first, succeeded));
  }
  PetscCall(PetscFree(given));
  PetscFunctionReturn(PETSC_SUCCESS);
}
