/* Assertions shared by the tests. */
#pragma once

#include <fathom.h>

#define Check(condition, ...) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, __VA_ARGS__)

/* Fails unless |value - expected| <= tolerance; a NaN fails. */
#define CheckClose(value, expected, tolerance)                                                                         \
  Check(PetscAbsReal((PetscReal)(value) - (PetscReal)(expected)) <= (tolerance), "%s is %.16g, not %.16g", #value,     \
        (double)(value), (double)(expected))

/*
  As in PETSc, an error leaves work space behind. What a call that must fail allocates is therefore no leak. PETSc's own
  count cannot leave a call out, so only the sanitizer looks for the leaks of such a test.
*/
#ifdef __SANITIZE_ADDRESS__
  #include <sanitizer/lsan_interface.h>
  #define ExpectingError(statement) (__lsan_disable(), (statement), __lsan_enable())
#else
  #define ExpectingError(statement) ((void)PetscOptionsClearValue(NULL, "-malloc_dump"), (void)(statement))
#endif

/* AddressSanitizer holds freed memory back, so the size of the process says nothing; it finds leaks by itself. */
#ifdef __SANITIZE_ADDRESS__
  #define CheckGrowth(bytes, most) (void)(bytes)
#else
  #define CheckGrowth(bytes, most) Check((bytes) <= (most), "The process grew by %g bytes", (double)(bytes))
#endif

/* The resident bytes that are the process's own. The pages of libraries and of MPI's shared buffers come in at any time. */
static inline PetscErrorCode GetPrivateMemory(PetscLogDouble *bytes)
{
  const char key[] = "RssAnon:";
  char       line[256];
  FILE      *status = fopen("/proc/self/status", "r");

  PetscFunctionBeginUser;
  *bytes = 0;
  while (status && fgets(line, sizeof(line), status)) {
    if (!strncmp(line, key, strlen(key))) *bytes = 1024 * strtod(line + strlen(key), NULL);
  }
  if (status) (void)fclose(status);
  if (*bytes == 0) PetscCall(PetscMemoryGetCurrentUsage(bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fails unless |x - expected| <= rtol |expected| in the 2-norm. */
static inline PetscErrorCode CheckVecClose(const char name[], Vec x, Vec expected, PetscReal rtol)
{
  Vec       difference;
  PetscReal error, size;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(expected, &difference));
  PetscCall(VecWAXPY(difference, -1.0, expected, x));
  PetscCall(VecNorm(difference, NORM_2, &error));
  PetscCall(VecNorm(expected, NORM_2, &size));
  PetscCall(VecDestroy(&difference));
  Check(error <= rtol * size, "%s is off by %g in a norm of %g", name, (double)error, (double)size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* How often an event has happened since PetscLogDefaultBegin(). */
static inline PetscErrorCode CountEvent(const char name[], int *count)
{
  PetscLogEvent      event;
  PetscEventPerfInfo info = {0};

  PetscFunctionBeginUser;
  PetscCall(PetscLogEventGetId(name, &event));
  if (event >= 0) PetscCall(PetscLogEventGetPerfInfo(PETSC_DETERMINE, event, &info));
  *count = info.count;
  PetscFunctionReturn(PETSC_SUCCESS);
}
