/* By the eigenvectors. */
#include "src/linalg/power.h"
#include <petscblaslapack.h>

PetscErrorCode SymmetricPower(PetscInt n, const PetscReal A[], PetscReal power, PetscReal B[], PetscReal *least)
{
  PetscBLASInt size = (PetscBLASInt)n, length = 34 * size, info;
  PetscReal   *V, *values, *work;

  PetscFunctionBegin;
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc3(n * n, &V, n, &values, length, &work));
  PetscCall(PetscArraycpy(V, A, n * n));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCallBLAS("LAPACKsyev", LAPACKsyev_("V", "U", &size, V, &size, values, work, &length, &info));
  PetscCall(PetscFPTrapPop());
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK's syev failed with the code %d", (int)info);
  if (least) *least = values[0];
  PetscCall(PetscArrayzero(B, n * n));
  for (PetscInt k = 0; k < n; k++) {
    const PetscReal factor = PetscPowReal(PetscAbsReal(values[k]), power), *v = &V[k * n];

    for (PetscInt i = 0; i < n; i++) {
      for (PetscInt j = 0; j < n; j++) B[i * n + j] += factor * (v[i] * v[j]);
    }
  }
  PetscCall(PetscFree3(V, values, work));
  PetscFunctionReturn(PETSC_SUCCESS);
}
