/* Every difference between the supported versions of PETSc. */
#pragma once

#include <petscsys.h>

#if PETSC_VERSION_LT(3, 24, 0)
  #error "Fathom needs PETSc 3.24 or later"
#endif
#if !defined(PETSC_USE_REAL_DOUBLE)
  #error "Fathom needs a PETSc in double precision"
#endif

/* The argument of a PetscCtxDestroyFn: the address of the context. */
#if PETSC_VERSION_LT(3, 25, 0)
typedef void **FathomCtxAddress;
#else
typedef PetscCtxRt FathomCtxAddress;
#endif

/* Has TaoSetUp() create the gradient, and the Hessian of an objective that is made of terms. */
#if PETSC_VERSION_LT(3, 25, 0)
  #define TaoUsesDerivatives_Internal(tao) (void)(tao)
#else
  #define TaoUsesDerivatives_Internal(tao) (void)((tao)->uses_gradient = (tao)->uses_hessian_matrices = PETSC_TRUE)
#endif

#if PETSC_VERSION_LT(3, 25, 0)
  #define FATHOM_SNES_NOT_FINITE SNES_DIVERGED_FNORM_NAN
#else
  #define FATHOM_SNES_NOT_FINITE SNES_DIVERGED_FUNCTION_NANORINF
#endif
