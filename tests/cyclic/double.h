/*
  A test double of the CUDA runtime and of cuSOLVERMg, with the calls that the back end makes. It computes with LAPACK,
  and aborts at a use that NVIDIA's headers and samples do not allow.

  Its log events count the calls of cusolverMgPotrs() (DoubleSolve) and the bytes to or from the host (DoubleHost).

  -double_devices n     how many devices there are, by default 4
  -double_fail name     the function that fails, on the rank of -double_fail_rank (0), after -double_fail_after calls (0)
*/
#pragma once

#define DISABLE_CUSOLVERMG_DEPRECATED
#include <cuda_runtime_api.h>
#include <cusolverMg.h>
#include <petscsys.h>

#define Require(condition)                                                                                             \
  PetscCheckAbort(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, "The double is misused in %s: %s", __func__, #condition)

PetscBool DoubleFails(const char function[]);
/* The host's view of `bytes` at a pointer of the device, which must have no copy under way. */
void *DoubleReach(int device, const void *pointer, size_t bytes);
/* Whether the first device may read the memory of the second. */
PetscBool DoubleHasPeer(int device, int peer);
/* Adds to the flops of the log event of that name, where a test can read it. */
void DoubleCount(const char event[], size_t amount);
/* Counts the objects that are alive; none may be at the end. */
extern int DoubleAlive;
