/* LAPACK's eigensolver, whose arguments depend on the scalars. */
#pragma once

#include <petscblaslapack.h>

/* Returns LAPACK's info. */
static inline PetscBLASInt LapackEigensolve(const char job[], PetscBLASInt N, PetscScalar a[], PetscReal values[])
{
  PetscBLASInt length = 40 * N, info;
  PetscScalar *work   = malloc(2 * (size_t)length * sizeof(PetscScalar));

#if PetscDefined(USE_COMPLEX)
  LAPACKsyev_(job, "L", &N, a, &N, values, work, &length, (PetscReal *)(work + length), &info);
#else
  LAPACKsyev_(job, "L", &N, a, &N, values, work, &length, &info);
#endif
  free(work);
  return info;
}
