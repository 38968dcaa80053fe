"""bindings.py OUTPUT: has cffi write the C source of the module fathom._native, which the compiler then checks."""

import sys
from pathlib import Path

import cffi

OBJECTS = "Vec Mat FathomProblem FathomStudy FathomModel FathomPrior FathomParameter FathomLaplace FathomPDE DM"
DECLARATIONS = """
typedef int... PetscErrorCode;
typedef int... PetscInt;
typedef int... PetscInt64;
typedef int... MPI_Fint;
typedef _Bool PetscBool;
typedef struct _n_PetscOptions *PetscOptions;
typedef enum { FATHOM_STUDY_OUTPUT, FATHOM_STUDY_SUMMARY, ... } FathomStudyPath;
typedef enum { FATHOM_BLOCK_WUU, FATHOM_BLOCK_WUM, FATHOM_BLOCK_WMM, ... } FathomBlock;
typedef struct { Vec u, m, p; } FathomPDEPoint;
typedef struct { double gradient, hessian, gaussNewton, symmetry; PetscBool passed; } FathomDerivativeErrors;
typedef struct {
  PetscErrorCode (*solve)(Vec, Vec, PetscBool *, void *);
  PetscErrorCode (*linearize)(Vec, Vec, void *);
  PetscErrorCode (*solveLinearized)(const FathomPDEPoint *, PetscBool, double, Vec, Vec, PetscBool *, void *);
  PetscErrorCode (*applyC)(const FathomPDEPoint *, PetscBool, Vec, Vec, void *);
  PetscErrorCode (*applyW)(const FathomPDEPoint *, FathomBlock, PetscBool, Vec, Vec, void *);
  PetscBool linear;
  ...;
} FathomPDECallbacks;
static const int PETSC_ERR_SIG;

extern "Python" {
  void on_error(int, const char *, const char *);
  void on_text(int, const char *);
  int on_progress(const char *, PetscInt, PetscInt);
  PetscErrorCode pde_solve(Vec, Vec, PetscBool *, void *);
  PetscErrorCode pde_linearize(Vec, Vec, void *);
  PetscErrorCode pde_solve_linearized(const FathomPDEPoint *, PetscBool, double, Vec, Vec, PetscBool *, void *);
  PetscErrorCode pde_apply_c(const FathomPDEPoint *, PetscBool, Vec, Vec, void *);
  PetscErrorCode pde_apply_w(const FathomPDEPoint *, FathomBlock, PetscBool, Vec, Vec, void *);
}

PetscErrorCode PetscOptionsCreate(PetscOptions *);
PetscErrorCode PetscOptionsDestroy(PetscOptions *);
PetscErrorCode PetscOptionsPush(PetscOptions);
PetscErrorCode PetscOptionsPop(void);
PetscErrorCode PetscOptionsInsertString(PetscOptions, const char *);
PetscErrorCode PetscOptionsSetValue(PetscOptions, const char *, const char *);
PetscErrorCode PetscOptionsClearValue(PetscOptions, const char *);
PetscErrorCode PetscOptionsFindPair(PetscOptions, const char *, const char *, const char **, PetscBool *);
PetscErrorCode PetscOptionsUsed(PetscOptions, const char *, PetscBool *);
PetscErrorCode PetscOptionsLeftGet(PetscOptions, PetscInt *, char ***, char ***);
PetscErrorCode PetscOptionsLeftRestore(PetscOptions, PetscInt *, char ***, char ***);
PetscErrorCode VecGetSize(Vec, PetscInt *);
PetscErrorCode VecGetLocalSize(Vec, PetscInt *);
PetscErrorCode VecGetArrayRead(Vec, const double **);
PetscErrorCode VecRestoreArrayRead(Vec, const double **);
PetscErrorCode VecGetArrayWrite(Vec, double **);
PetscErrorCode VecRestoreArrayWrite(Vec, double **);
PetscErrorCode VecGetOwnershipRange(Vec, PetscInt *, PetscInt *);
PetscErrorCode VecDuplicate(Vec, Vec *);
PetscErrorCode VecDestroy(Vec *);
PetscErrorCode MatMult(Mat, Vec, Vec);
PetscErrorCode DMGetCoordinateDim(DM, PetscInt *);

PetscErrorCode FathomRegisterAll(void);
PetscBool FathomErrorIsRefusal(PetscErrorCode);
PetscErrorCode FathomProblemLoad(FathomProblem, const char *);
PetscErrorCode FathomProblemGetStudy(FathomProblem, FathomStudy *);
PetscErrorCode FathomProblemSolve(FathomProblem, PetscBool *);
PetscErrorCode FathomProblemDestroy(FathomProblem *);
PetscErrorCode FathomStudySetFromOptions(FathomStudy);
PetscErrorCode FathomStudyCheckOptions(FathomStudy);
PetscErrorCode FathomStudySetUp(FathomStudy);
PetscErrorCode FathomStudySolve(FathomStudy, PetscBool *);
PetscErrorCode FathomStudyResetRequests(FathomStudy);
PetscErrorCode FathomStudyContinue(FathomStudy, PetscBool *);
PetscErrorCode FathomStudySetPath(FathomStudy, FathomStudyPath, const char *);
PetscErrorCode FathomStudyGetDirectory(FathomStudy, const char **);
PetscErrorCode FathomStudyGetModel(FathomStudy, FathomModel *);
PetscErrorCode FathomStudyGetLaplace(FathomStudy, FathomLaplace *);
PetscErrorCode FathomStudyGetTao(FathomStudy, struct _p_Tao **);
PetscErrorCode TaoGetSolution(struct _p_Tao *, Vec *);
PetscErrorCode FathomStudyDestroy(FathomStudy *);
PetscErrorCode FathomModelGetPrior(FathomModel, FathomPrior *);
PetscErrorCode FathomModelGetParameter(FathomModel, FathomParameter *);
PetscErrorCode FathomModelGetExperiment(FathomModel, PetscInt, FathomPDE *, void *);
PetscErrorCode FathomModelComputeCost(FathomModel, Vec, double *, double *);
PetscErrorCode FathomModelComputeGradient(FathomModel, Vec, Vec);
PetscErrorCode FathomModelSetHessianPoint(FathomModel, Vec);
PetscErrorCode FathomModelGetHessians(FathomModel, Mat *, Mat *);
PetscErrorCode FathomModelCheckDerivatives(FathomModel, Vec, void *, FathomDerivativeErrors *);
PetscErrorCode FathomPDEMarkChanged(FathomPDE);
PetscErrorCode FathomParameterGetUnknown(FathomParameter, PetscInt, const char **);
PetscErrorCode FathomParameterGetPrior(FathomParameter, const char *, FathomPrior *);
PetscErrorCode FathomParameterGetBlock(FathomParameter, const char *, Vec, Vec);
PetscErrorCode FathomPriorGetMean(FathomPrior, Vec *);
PetscErrorCode FathomPriorGetDM(FathomPrior, DM *);
PetscErrorCode FathomPriorApplyCovariance(FathomPrior, Vec, Vec);
PetscErrorCode FathomPriorSample(FathomPrior, PetscInt64, PetscInt, Vec);
PetscErrorCode FathomLaplaceSample(FathomLaplace, PetscInt64, PetscInt, PetscInt, Vec *);
PetscErrorCode FathomLaplaceApplyCovariance(FathomLaplace, Vec, Vec);
PetscErrorCode FathomFieldFill(DM, const char *, Vec);
PetscErrorCode FathomMeshGetAxes(DM, PetscInt *, double *);
"""

ffi = cffi.FFI()
ffi.cdef("".join(f"typedef struct _p_{name} *{name};" for name in OBJECTS.split()) + DECLARATIONS)
ffi.cdef(Path(__file__).with_name("glue.h").read_text().split("#include <fathom.h>")[1])
ffi.set_source("fathom._native", '#include "glue.h"')
ffi.emit_c_code(sys.argv[1])
