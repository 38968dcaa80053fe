/*
  A bundle holds FATHOM_BUNDLE vectors of either precision in kernel memory, row by row. An operator then reads each of
  its entries once for all of them, and neither a host's vector registers nor a device's threads have to gather.
  None of these functions communicates.
*/
#pragma once

#include "src/linalg/relaxation.h"
#include "src/sys/memory.h"

#define FATHOM_BUNDLE 16

/* A number for each column. Kernels take this by value. */
typedef struct {
  PetscReal of[FATHOM_BUNDLE];
} FathomFactors;

static inline size_t BundleBytes(FathomPrecision precision, PetscInt nRows)
{
  return SizeOfPrecision(precision) * FATHOM_BUNDLE * (size_t)nRows;
}

/* Those of a bundle, or of one column. */
static inline size_t ColumnsBytes(FathomPrecision precision, PetscInt nRows, PetscBool bundled)
{
  return bundled ? BundleBytes(precision, nRows) : SizeOfPrecision(precision) * (size_t)nRows;
}

/* Column j = factor j times vector j. It is zero where that vector is NULL. */
FATHOM_INTERN PetscErrorCode BundleLoad(FathomPrecision precision, PetscInt nRows, const FathomFactors *factors,
                                        const Vec x[FATHOM_BUNDLE], void *y);
/* Vector j += factor j times column j, unless that vector is NULL. */
FATHOM_INTERN PetscErrorCode BundleAddTo(FathomPrecision precision, PetscInt nRows, const FathomFactors *factors,
                                         const void *x, const Vec y[FATHOM_BUNDLE]);
/* The same with = for +=. */
FATHOM_INTERN PetscErrorCode BundleStore(FathomPrecision precision, PetscInt nRows, const FathomFactors *factors,
                                         const void *x, const Vec y[FATHOM_BUNDLE]);
FATHOM_INTERN PetscErrorCode BundleGetColumn(FathomPrecision precision, int j, const void *x, Vec y);
FATHOM_INTERN PetscErrorCode BundleSetColumn(FathomPrecision precision, int j, PetscReal scale, Vec x, void *y);
/* The inner products of like columns. */
FATHOM_INTERN PetscErrorCode BundleDot(FathomPrecision precision, PetscInt nRows, const void *x, const void *y,
                                       FathomFactors *dots);
/* y = alpha x + beta y. A NULL alpha stands for ones; with a NULL beta, y is not read. */
FATHOM_INTERN PetscErrorCode BundleCombine(FathomPrecision precision, PetscInt nRows, const FathomFactors *alpha,
                                           const void *x, const FathomFactors *beta, void *y);
/* y = gain A x, for a square matrix in double precision, by columns. */
FATHOM_INTERN PetscErrorCode BundleMultDense(FathomPrecision precision, PetscInt nRows, PetscReal gain,
                                             const PetscScalar A[], const void *x, void *y);
/* The weights of the step are those of the rows. The product may be NULL. */
FATHOM_INTERN PetscErrorCode BundleRelax(FathomPrecision precision, PetscInt nRows, const FathomRelaxation *step,
                                         const void *product, void *y);
