/*
  An assembled MATAIJSINGLE is a FathomCSR of floats, or of doubles where rounding might harm its solutions. Whatever changes
  entries, or runs one of PETSc's algorithms on them, goes through the AIJ copy: a MATAIJ with exactly the same entries, which is
  empty the rest of the time.
*/
#pragma once

#include <petsc/private/matimpl.h>
#include "mat/aijsingle/rounded.h"
#include "src/linalg/csr.h"

typedef struct {
  MatOption option;
  PetscBool flag;
} MatOptionSetting;

typedef struct {
  FathomCSR csr;      /* scale times the matrix, with the row-sum correction as its shift; NULL until assembled */
  PetscReal scale;    /* a power of two */
  PetscBool rowSums;  /* whether rounding keeps the sum of each row */
  PetscBool always;   /* whether to round without a trial */
  PetscBool delicate; /* values that were computed in single precision have failed it */

  Mat              aij;
  PetscBool        open;        /* the AIJ copy holds this rank's entries */
  PetscBool        pinned;      /* another object depends on the AIJ copy, so it stays open */
  PetscBool        coordinates; /* the AIJ copy holds the maps of MatSetValuesCOO() */
  PetscObjectState pattern;     /* the AIJ copy's when it last matched csr, or -1 */
  MatOptionSetting options[MAT_OPTION_MAX - MAT_OPTION_MIN]; /* what each new AIJ copy is told, oldest first */
  PetscInt         nOptions;

  struct {
    PetscBool      ready;
    FathomCSRBlock owned, ghost; /* those of csr, or copies if that is on a device */
    double        *shift;
    PetscInt      *columns; /* room for one row */
    PetscScalar   *values;
  } host;
  Mat diagonalBlock;
  Vec work[2]; /* of the sums with a product and with a transposed one */
} Mat_AIJSingle;

/* Entry k of a block of the FathomCSR. */
static inline double MatAIJSingleEntry(const Mat_AIJSingle *a, const FathomCSRBlock *block, PetscInt k)
{
  if (a->csr->precision == FATHOM_PRECISION_SINGLE) return ((const float *)block->values)[k];
  return ((const double *)block->values)[k];
}

/* Not collective. Reads the rounded matrix; the arrays last until the next call. */
FATHOM_INTERN PetscErrorCode AIJSingleReadRow(Mat A, PetscInt row, PetscInt *n, PetscInt *columns[],
                                              PetscScalar *values[]);
/* Not collective. Frees what was derived from the rounded matrix. */
FATHOM_INTERN PetscErrorCode AIJSingleForget(Mat A);

/* Collective. Replaces the AIJ copy by an empty one. */
FATHOM_INTERN PetscErrorCode AIJSingleNewCopy(Mat A);
/* Not collective. Gives the AIJ copy this rank's entries, unless it has them; it may then need assembly. */
FATHOM_INTERN PetscErrorCode AIJSingleOpen(Mat A);
/* Not collective. Tells the AIJ copy the options that A has been given. */
FATHOM_INTERN PetscErrorCode AIJSingleSetCopyOptions(Mat A);
/* Collective. The assembled AIJ copy, until AIJSingleRelease() or, if it was changed, AIJSingleRound(). */
FATHOM_INTERN PetscErrorCode AIJSingleBorrow(Mat A, Mat *aij);
FATHOM_INTERN PetscErrorCode AIJSingleRelease(Mat A);
/* Collective. Makes the assembled AIJ copy's entries those of A, and releases it. */
FATHOM_INTERN PetscErrorCode AIJSingleRound(Mat A);
/* Collective. The same with the entries of an AIJ matrix, wherever they lie. A must not be pinned. */
FATHOM_INTERN PetscErrorCode AIJSingleRoundFrom(Mat A, Mat source);
/* Collective. The assembled AIJ copy, which from now on follows every change of A. Any other type of Mat is its own AIJ copy. */
FATHOM_INTERN PetscErrorCode AIJSinglePin(Mat A, Mat *aij);

/* The values of the two blocks of the FathomCSR, in kernel memory. */
typedef struct {
  const double *owned, *ghost;
  PetscBool     rough; /* only the sums of the rows have more than single precision */
} MatAIJSingleValues;

/* Collective. Sets the precision, the scale, the values and the shift. */
FATHOM_INTERN PetscErrorCode AIJSingleRoundValues(Mat A, const MatAIJSingleValues *values);
/* Collective. It works in the floats of the FathomCSR. */
FATHOM_INTERN PetscErrorCode AIJSingleTryRounding(Mat A, const MatAIJSingleValues *values, PetscBool *harmless);
FATHOM_INTERN PetscErrorCode MatGetDiagonal_AIJSingle(Mat A, Vec diagonal);

/* Fills in the operations that run on the AIJ copy. */
FATHOM_INTERN void           AIJSingleDelegate(struct _MatOps *ops);
FATHOM_INTERN PetscErrorCode MatProductSetFromOptions_AIJSingle(Mat product);
FATHOM_INTERN PetscErrorCode MatInodeAdjustForInodes_AIJSingle(Mat A, IS *rows, IS *columns);
FATHOM_INTERN PetscErrorCode AIJSingleRegisterFactors(void);
/* Gives A the functions that allocate and fill it, or takes the composed ones away. */
FATHOM_INTERN PetscErrorCode AIJSingleSetAssembly(Mat A, PetscBool present);
