/* FathomProblem: a whole study from a problem file. The program `fathom` is these calls. */
#pragma once

#include <fathom/study.h>

/*S
  FathomProblem - Builds the mesh, the physics, the parameters and the data of a `FathomStudy` from options

  Level: beginner

  Example Usage:
.vb
  FathomProblemCreate(comm, &problem);
  FathomProblemLoad(problem, "pumping.yaml");
  FathomProblemSolve(problem, &converged);
  FathomProblemDestroy(&problem);
.ve

  Note:
  The study's boundary values belong to the problem, so the study must not be used after it is destroyed.

.seealso: `FathomProblemCreate()`, `FathomProblemLoad()`, `FathomProblemGetStudy()`, `FathomProblemSolve()`
S*/
typedef struct _p_FathomProblem *FathomProblem;

FATHOM_EXTERN PetscErrorCode FathomProblemCreate(MPI_Comm comm, FathomProblem *problem);
FATHOM_EXTERN PetscErrorCode FathomProblemLoad(FathomProblem problem, const char path[]);
FATHOM_EXTERN PetscErrorCode FathomProblemGetStudy(FathomProblem problem, FathomStudy *study);
FATHOM_EXTERN PetscErrorCode FathomProblemSolve(FathomProblem problem, PetscBool *converged);
FATHOM_EXTERN PetscErrorCode FathomProblemDestroy(FathomProblem *problem);
FATHOM_EXTERN PetscBool      FathomErrorIsRefusal(PetscErrorCode code);
