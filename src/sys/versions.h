/* Every difference between the supported versions of PETSc. */
#pragma once

#include <petscsys.h>

#if PETSC_VERSION_LT(3, 24, 0)
  #error "Fathom needs PETSc 3.24 or later"
#endif
#if defined(PETSC_USE_COMPLEX) || !defined(PETSC_USE_REAL_DOUBLE)
  #error "Fathom needs a PETSc with real, double-precision scalars"
#endif

/* The argument of a PetscCtxDestroyFn: the address of the context. */
#if PETSC_VERSION_LT(3, 25, 0)
typedef void **FathomCtxAddress;
#else
typedef PetscCtxRt FathomCtxAddress;
#endif
