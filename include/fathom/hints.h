/* What a solver may tell a Mat about the products and solves that follow. A Mat is free not to listen. */
#pragma once

#include <petscmat.h>
#include <fathom/sys.h>

/* A Mat takes a hint by composing a function under these names with PetscObjectComposeFunction(). */
#define FATHOM_MAT_SET_GAUSS_NEWTON     "FathomMatSetGaussNewton_C"     /* PetscErrorCode (Mat, PetscBool) */
#define FATHOM_MAT_SET_TOLERANCE        "FathomMatSetTolerance_C"       /* PetscErrorCode (Mat, PetscReal) */
#define FATHOM_MAT_FORGET_CURVATURE     "FathomMatForgetCurvature_C"    /* PetscErrorCode (Mat) */
#define FATHOM_MAT_FAVOURS_GAUSS_NEWTON "FathomMatFavoursGaussNewton_C" /* PetscErrorCode (Mat, PetscBool *) */
#define FATHOM_MAT_SOLVE_GAUSS_NEWTON   "FathomMatSolveGaussNewton_C"   /* with the arguments of that function */

FATHOM_EXTERN PetscErrorCode FathomMatSetGaussNewton(Mat H, PetscBool gaussNewton);
FATHOM_EXTERN PetscErrorCode FathomMatSetTolerance(Mat A, PetscReal rtol);
FATHOM_EXTERN PetscErrorCode FathomMatForgetCurvature(Mat P);
FATHOM_EXTERN PetscErrorCode FathomMatFavoursGaussNewton(Mat H, PetscBool *favours);
FATHOM_EXTERN PetscErrorCode FathomMatSolveGaussNewton(Mat P, Vec gradient, PetscReal rtol, Vec step,
                                                       PetscInt *products, PetscBool *solved);
