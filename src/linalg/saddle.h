/*
  A dense symmetric operator R + s H as the Schur complement of a sparse matrix, and the factorization of that. The first
  unknowns are the operator's own. Each inverse in R or H, such as that of a PDE's Jacobian, brings further ones.

  A set of unknowns is laid out like a vector, and named on each rank by the index of that rank's first. All are collective.
*/
#pragma once

#include "src/sys/object.h"
#include <petscmat.h>

typedef struct _n_FathomSaddle *FathomSaddle;

/* What entries belong to: R, H, or the matrix against which the trace of the inverse is taken. */
typedef enum { FATHOM_SADDLE_R, FATHOM_SADDLE_H, FATHOM_SADDLE_MASS, FATHOM_SADDLE_TERMS } FathomSaddleTerm;

/* For an operator on vectors like this, whose unknowns are `first`. */
FATHOM_INTERN PetscErrorCode SaddleCreate(Vec like, const char prefix[], FathomSaddle *saddle, PetscInt *first);
FATHOM_INTERN PetscErrorCode SaddleDestroy(FathomSaddle *saddle);

/* For whoever has a part that is not sparse. Additions are then ignored, and there will be no factorization. */
FATHOM_INTERN PetscErrorCode SaddleRefuse(FathomSaddle saddle, const char why[]);
FATHOM_INTERN PetscBool      SaddleIsRefused(FathomSaddle saddle);
/* They belong to a mesh of this dimension, or with 0 to none. Too many are refused. */
FATHOM_INTERN PetscErrorCode SaddleAddUnknowns(FathomSaddle saddle, Vec like, PetscInt dim, PetscInt *first);
/* Says that two sets like the vector are coupled entry by entry, and must be eliminated so: one has zeros on the diagonal. */
FATHOM_INTERN PetscErrorCode SaddlePair(FathomSaddle saddle, Vec like, PetscInt first, PetscInt second);
/* Adds alpha times a block and its transpose. So a symmetric block on the diagonal takes half its factor. */
FATHOM_INTERN PetscErrorCode SaddleAddMat(FathomSaddle saddle, FathomSaddleTerm term, PetscReal alpha, Mat A,
                                          PetscInt rows, PetscInt columns);
/* The same for a diagonal block, and for one column, which has this index among the operator's unknowns. */
FATHOM_INTERN PetscErrorCode SaddleAddDiagonal(FathomSaddle saddle, FathomSaddleTerm term, PetscReal alpha, Vec d,
                                               PetscInt rows);
FATHOM_INTERN PetscErrorCode SaddleAddColumn(FathomSaddle saddle, FathomSaddleTerm term, Vec v, PetscInt rows,
                                             PetscInt column);

/* Adds B^T diag(weights) B to H, once. It refuses long rows, which would fill it. */
FATHOM_INTERN PetscErrorCode SaddleAddSquare(FathomSaddle saddle, Mat B, Vec weights, PetscInt rows);

/* What a factorization would take on all ranks together; infinite after a refusal. */
typedef struct {
  PetscReal unknowns, flops, MiB;
} FathomSaddleCost;

/* Ends the additions. */
FATHOM_INTERN PetscErrorCode SaddleAnalyze(FathomSaddle saddle, FathomSaddleCost *cost);

/* Of the whole matrix. Only their changes with s are those of the operator. */
typedef struct {
  PetscReal logarithm; /* of the determinant's size; not finite after a failure */
  PetscInt  negative;  /* eigenvalues */
} FathomDeterminant;

/* Factors R + s H, unless that was the last. The determinant may be NULL. */
FATHOM_INTERN PetscErrorCode SaddleFactor(FathomSaddle saddle, PetscReal s, FathomDeterminant *determinant);
/* Adds alpha times the solutions to x, or after a failure makes it infinite. */
FATHOM_INTERN PetscErrorCode SaddleSolve(FathomSaddle saddle, PetscReal alpha, PetscInt n, const Vec b[],
                                         const Vec x[]);
/* The diagonal of the inverse, and its trace against the mass. */
FATHOM_INTERN PetscErrorCode SaddleInvert(FathomSaddle saddle, Vec diagonal, PetscReal *trace);
