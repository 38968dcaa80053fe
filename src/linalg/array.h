/* Operations on this rank's n entries of arrays of either precision in kernel memory. None of them communicates. */
#pragma once

#include "src/linalg/relaxation.h"
#include "src/sys/memory.h"

/* y = scale * x, from and to double precision. */
FATHOM_INTERN PetscErrorCode ArrayLoad(FathomPrecision precision, PetscInt n, PetscReal scale, const PetscScalar x[],
                                       void *y);
FATHOM_INTERN PetscErrorCode ArrayStore(FathomPrecision precision, PetscInt n, PetscReal scale, const void *x,
                                        PetscScalar y[]);
/* The same, from and to the entries of a Vec. */
FATHOM_INTERN PetscErrorCode ArrayLoadVec(FathomPrecision precision, PetscReal scale, Vec x, void *y);
FATHOM_INTERN PetscErrorCode ArrayStoreVec(FathomPrecision precision, PetscReal scale, const void *x, Vec y);
FATHOM_INTERN PetscErrorCode ArrayAddToVec(FathomPrecision precision, PetscReal scale, const void *x, Vec y);

/* The largest magnitude; infinite if an entry is not finite. */
FATHOM_INTERN PetscErrorCode ArrayMaxAbs(PetscInt n, const PetscScalar x[], PetscReal *result);
/* The same, or NaN, into kernel memory and without a wait. Not under UseHost(). */
FATHOM_INTERN PetscErrorCode ArrayMaxAbsInPlace(PetscInt n, const PetscScalar x[], PetscReal *result);

typedef struct {
  PetscReal least, greatest, total; /* of the magnitudes of a diagonal */
  PetscReal defect, worst;          /* the sum of those of the row sums, and the largest against its diagonal entry */
} FathomRowFigures;

FATHOM_INTERN PetscErrorCode ArrayMeasureRows(PetscInt n, const PetscScalar diagonal[], const PetscScalar sums[],
                                              FathomRowFigures *figures);

/* z = alpha x + beta y. z may be x or y. */
FATHOM_INTERN PetscErrorCode ArrayCombine(FathomPrecision precision, PetscInt n, PetscReal alpha, const void *x,
                                          PetscReal beta, const void *y, void *z);
/* y = alpha w x + beta y, entry by entry. With beta = 0, y is not read. */
FATHOM_INTERN PetscErrorCode ArrayWeigh(FathomPrecision precision, PetscInt n, PetscReal alpha, const void *w,
                                        const void *x, PetscReal beta, void *y);
/* The sum of x y / |w| over the entries where w is not zero. Here and below, a NULL w stands for ones. */
FATHOM_INTERN PetscErrorCode ArrayDot(FathomPrecision precision, PetscInt n, const void *w, const void *x,
                                      const void *y, PetscReal *result);
/* x = sqrt|w| times a number in (-1, 1) that depends on seed + i alone. */
FATHOM_INTERN PetscErrorCode ArrayRandom(FathomPrecision precision, PetscInt n, PetscInt64 seed, const void *w,
                                         void *x);

FATHOM_INTERN PetscErrorCode ArrayRelax(FathomPrecision precision, PetscInt n, const FathomRelaxation *step,
                                        const void *product, void *y);
