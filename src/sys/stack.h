/* A debugging PETSc copies its stack of calls into each allocation, and writes past the copy if that is over 64 deep. */
#pragma once

#include <petscsys.h>

/* PetscCall() for a solver inside other solvers. The frames so far are set aside; an error's traceback still has them. */
#if PetscDefined(USE_DEBUG) && !PetscDefined(HAVE_THREADSAFETY)
  #define CallNested(...)                                                                                              \
    do {                                                                                                               \
      const PetscStack outer_    = petscstack;                                                                         \
      petscstack.currentsize     = 0;                                                                                  \
      const PetscErrorCode code_ = __VA_ARGS__;                                                                        \
      petscstack                 = outer_;                                                                             \
      PetscCall(code_);                                                                                                \
    } while (0)
#else
  #define CallNested(...) PetscCall(__VA_ARGS__)
#endif
