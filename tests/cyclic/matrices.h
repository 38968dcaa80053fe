/* Dense test matrices, of which every rank also holds a whole copy, by columns. */
#pragma once

#include "check.h"

typedef enum { ROWS_EVEN, ROWS_GAP, ROWS_LAST } Rows; /* as PETSc divides them; none on rank 0; all on the last rank */

/* Without a pattern, and in [-1, 1]. */
static inline PetscReal Scatter(PetscInt i, PetscInt j)
{
  return PetscSinReal((PetscReal)((i + 3) * (j + 7)) + 0.37 * (PetscReal)(i * i));
}

/* Of size 1, and not real if the scalars are complex. */
static inline PetscScalar Phase(PETSC_UNUSED PetscReal angle)
{
#if PetscDefined(USE_COMPLEX)
  return PetscExpScalar(PETSC_i * angle);
#else
  return 1;
#endif
}

/* It is Hermitian, and its condition number is about 10 / shift. */
static inline PetscErrorCode CreateDefinite(PetscInt N, PetscReal shift, PetscScalar *a[])
{
  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(N * N, a));
  for (PetscInt j = 0; j < N; j++) {
    for (PetscInt i = 0; i < N; i++)
      (*a)[i + j * N] =
        Phase((PetscReal)(i - j)) * PetscExpReal(-PetscSqr((Scatter(i, 1) - Scatter(j, 1)) * (PetscReal)N / 10)) +
        (i == j) * shift;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode Fill(Mat A, const PetscScalar a[])
{
  PetscInt     N, n, first, last, lda;
  PetscScalar *array;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &N, &n));
  PetscCall(MatGetOwnershipRange(A, &first, &last));
  PetscCall(MatDenseGetLDA(A, &lda));
  PetscCall(MatDenseGetArrayWrite(A, &array));
  for (PetscInt j = 0; j < n; j++) {
    for (PetscInt i = first; i < last; i++) array[i - first + j * lda] = a ? a[i + j * N] : NAN;
  }
  PetscCall(MatDenseRestoreArrayWrite(A, &array));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* N by n, of the type of -dense_mat_type, with room between its columns. Without entries it is full of NaNs. */
static inline PetscErrorCode Distribute(PetscInt N, PetscInt n, Rows rows, const PetscScalar a[], Mat *A)
{
  const PetscInt rank = PetscGlobalRank, size = PetscGlobalSize, idle = rows == ROWS_LAST ? size - 1 : rows && size > 1;
  const PetscInt m = rank < idle ? 0 : (N + size - 1 - rank) / (size - idle);

  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_WORLD, A));
  PetscCall(MatSetSizes(*A, m, n == N ? m : PETSC_DECIDE, N, n));
  PetscCall(MatSetType(*A, MATDENSE));
  PetscCall(MatSetOptionsPrefix(*A, "dense_"));
  PetscCall(MatSetFromOptions(*A));
  PetscCall(MatSetOptionsPrefix(*A, NULL));
  PetscCall(MatDenseSetLDA(*A, m + 3));
  PetscCall(MatSetUp(*A));
  PetscCall(Fill(*A, a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode Collect(Mat A, PetscScalar *a[])
{
  PetscInt           N, n, first, last, lda;
  const PetscScalar *array;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &N, &n));
  PetscCall(MatGetOwnershipRange(A, &first, &last));
  PetscCall(MatDenseGetLDA(A, &lda));
  PetscCall(PetscCalloc1(N * n, a));
  PetscCall(MatDenseGetArrayRead(A, &array));
  for (PetscInt j = 0; j < n; j++) {
    for (PetscInt i = first; i < last; i++) (*a)[i + j * N] = array[i - first + j * lda];
  }
  PetscCall(MatDenseRestoreArrayRead(A, &array));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, *a, N * n, MPIU_SCALAR, MPIU_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode Factor(Mat F, Mat A)
{
  PetscFunctionBeginUser;
  PetscCall(MatCholeskyFactorSymbolic(F, A, NULL, NULL));
  PetscCall(MatCholeskyFactorNumeric(F, A, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode KeepMessage(PETSC_UNUSED MPI_Comm comm, PETSC_UNUSED int line, PETSC_UNUSED const char *fn,
                                         PETSC_UNUSED const char *file, PetscErrorCode code, PetscErrorType type,
                                         const char *message, void *kept)
{
  if (type == PETSC_ERROR_INITIAL) (void)snprintf((char *)kept, 1024, "%s", message);
  return code;
}

/* A debugging PETSc does not unwind its stack after an error. */
#if PetscDefined(USE_DEBUG) && !PetscDefined(HAVE_THREADSAFETY)
  #define STACK_DEPTH petscstack.currentsize
#else
  #define STACK_DEPTH                                                                                                  \
    (int)                                                                                                              \
    {                                                                                                                  \
      0                                                                                                                \
    }
#endif

/* Leaves the message of the call's error, or "" if it has none, in a buffer of 1024. */
#define Try(call, message)                                                                                             \
  do {                                                                                                                 \
    const int depth_ = STACK_DEPTH;                                                                                    \
                                                                                                                       \
    (message)[0] = 0;                                                                                                  \
    PetscCall(PetscPushErrorHandler(KeepMessage, message));                                                            \
    (void)(call);                                                                                                      \
    STACK_DEPTH = depth_;                                                                                              \
    PetscCall(PetscPopErrorHandler());                                                                                 \
  } while (0)

/* The call must fail on this rank, with the text in its message. */
#define CheckRefused(call, text)                                                                                       \
  do {                                                                                                                 \
    char message_[1024];                                                                                               \
                                                                                                                       \
    Try(call, message_);                                                                                               \
    Check(strstr(message_, text), "%s gave \"%s\", not \"%s\"", #call, message_, text);                                \
  } while (0)
