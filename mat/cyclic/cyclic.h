/* The inside of MATSOLVERCYCLIC. */
#pragma once

#include <float.h>
#include <petsc/private/matimpl.h>
#include "mat/cyclic/rows.h"

typedef struct {
  MatCyclicBackend backend;
  PetscInt         tile; /* or PETSC_DECIDE */
  FathomPrecision  precision, resultPrecision;
  PetscInt         nDevices, devices[CYCLIC_MAX_DEVICES];
} CyclicSettings;

/* What keeps a matrix from being factored: an entry that is not finite or, on the diagonal, a pivot. */
typedef struct {
  PetscBool found, isPivot;
  PetscInt  row, column;
  PetscReal value;
} CyclicFlaw;

typedef struct {
  CyclicSettings settings;
  PetscBool      configured, changed; /* the options have been read; the settings are newer than `cyclic` */
  PetscReal      zeroPivot;

  Cyclic      cyclic;
  CyclicArray L, rhs;
  PetscBool   factored;
  PetscReal   logDeterminant;
  Mat         column; /* holds a Vec for a solve */

  /* While L is in single precision, it is the factor of S A S, whose diagonal is near 1. */
  Mat              A;
  PetscObjectState state; /* of A */
  PetscReal       *S, norm;
  PetscInt         nSteps; /* of the last solve */
} Mat_Cyclic;

/* One of some real numbers on the host that have the precision of an array. */
static inline PetscReal CyclicReal(const CyclicArray *array, const void *numbers, PetscInt k)
{
  return array->precision == FATHOM_PRECISION_SINGLE ? ((const float *)numbers)[k] : ((const double *)numbers)[k];
}

/* scalapack.c; NULL without ScaLAPACK */
FATHOM_INTERN const CyclicOps *const CyclicOps_ScaLAPACK;

/* layout.c; all collective */
FATHOM_INTERN PetscErrorCode CyclicCreate(MPI_Comm comm, PetscInt N, const CyclicSettings *settings, Cyclic *cyclic);
FATHOM_INTERN PetscErrorCode CyclicDestroy(Cyclic *cyclic);
/* Raises on all ranks what the back end has recorded on any. */
FATHOM_INTERN PetscErrorCode CyclicCheck(Cyclic cyclic);
/* The same, and refuses the `info` of the routine named unless it is 0. */
FATHOM_INTERN PetscErrorCode CyclicCheckInfo(Cyclic cyclic, const char routine[], int info);
/* Keeps an array that has this shape and precision. The entries are undefined. */
FATHOM_INTERN PetscErrorCode CyclicAllocate(Cyclic cyclic, PetscInt nColumns, FathomPrecision precision,
                                            CyclicArray *array);
FATHOM_INTERN PetscErrorCode CyclicRelease(Cyclic cyclic, CyclicArray *array);
/* Refuses B unless it is dense, with its rows distributed like those of A. */
FATHOM_INTERN PetscErrorCode MatCyclicCheckRows_Internal(Mat A, Mat B, const char name[]);

/* redistribute.c; all collective */
/* Moves the n columns of a dense matrix that begin at `first` into an array or, with SCATTER_REVERSE, out of it. */
FATHOM_INTERN PetscErrorCode CyclicRedistribute(Cyclic cyclic, ScatterMode mode, Mat A, PetscInt first, PetscInt n,
                                                CyclicShape shape, CyclicScaling scaling, const CyclicArray *array);
/* Every rank gets all of its real part. */
FATHOM_INTERN PetscErrorCode CyclicGetDiagonal(Cyclic cyclic, const CyclicArray *array, PetscReal diagonal[]);

/* What must stand out from single precision's rounding, relative to 1, to have enough digits */
#define CYCLIC_LEAST_SINGLE (100 * FLT_EPSILON)

/* cholesky.c; all collective */
/* Refuses a complex matrix that is not Hermitian, looks for an entry that is not finite, and calls MatCyclicMeasure_Internal(). */
FATHOM_INTERN PetscErrorCode MatCyclicInspect_Internal(Mat A, PetscReal *norm, PetscReal diagonal[], CyclicFlaw *flaw);
/* Raises the error that describes a flaw, if one was found. */
FATHOM_INTERN PetscErrorCode CyclicRaise(MPI_Comm comm, const CyclicFlaw *flaw);
/* Fills f->L, on f->cyclic, in the given precision or, if that is too low for A, in double. */
FATHOM_INTERN PetscErrorCode CyclicFactor(Mat_Cyclic *f, Mat A, FathomPrecision precision, CyclicFlaw *flaw);
/* Frees all that a factor holds beside its settings. */
FATHOM_INTERN PetscErrorCode CyclicReset(Mat_Cyclic *f);

/* factor.c */
/* NULL if F is no factor of this type. */
FATHOM_INTERN Mat_Cyclic    *MatCyclicGetData_Internal(Mat F);
FATHOM_INTERN PetscErrorCode MatCyclicConfigure_Internal(Mat F);
FATHOM_INTERN PetscErrorCode MatCyclicCheckFactored_Internal(Mat F);
/* Factors A, and records a flaw in F as PETSc's factorizations do. */
FATHOM_INTERN PetscErrorCode MatCyclicFactor_Internal(Mat F, Mat A, FathomPrecision precision,
                                                      PetscBool errorIfFailure);

/* solve.c */
FATHOM_INTERN PetscErrorCode MatSolve_Cyclic(Mat F, Vec b, Vec x);
FATHOM_INTERN PetscErrorCode MatMatSolve_Cyclic(Mat F, Mat B, Mat X);
FATHOM_INTERN PetscErrorCode MatSolveTranspose_Cyclic(Mat F, Vec b, Vec x);
FATHOM_INTERN PetscErrorCode MatMatSolveTranspose_Cyclic(Mat F, Mat B, Mat X);
