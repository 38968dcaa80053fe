/* FathomForm: a density on a mesh, which gives a PDE's residual and every block of its linearization. */
#pragma once

#include <petscdm.h>
#include <petscsnes.h>
#include <fathom/density.h>
#include <fathom/element.h>

/*S
  FathomForm - The weak residual r(u, m, p) of a PDE with a state u and a parameter m, tested with p

  Level: beginner

.seealso: `FathomFormCreate()`, `FathomFormComputeResidual()`, `FathomFormComputeBlock()`, `MATELEMENT`
S*/
typedef struct _p_FathomForm *FathomForm;

FATHOM_EXTERN PetscErrorCode FathomFormCreate(MPI_Comm, FathomForm *);
FATHOM_EXTERN PetscErrorCode FathomFormSetDMs(FathomForm, DM, DM);
FATHOM_EXTERN PetscErrorCode FathomFormGetDMs(FathomForm, DM *, DM *);

FATHOM_EXTERN PetscErrorCode FathomFormSetQuadratureDegree(FathomForm, PetscInt);
FATHOM_EXTERN PetscErrorCode FathomFormGetQuadratureDegree(FathomForm, PetscInt *);
FATHOM_EXTERN PetscErrorCode FathomFormSetAssemblyPrecision(FathomForm, FathomPrecision);
FATHOM_EXTERN PetscErrorCode FathomFormGetAssemblyPrecision(FathomForm, FathomPrecision *);
FATHOM_EXTERN PetscErrorCode FathomFormSetOptionsPrefix(FathomForm, const char[]);
FATHOM_EXTERN PetscErrorCode FathomFormSetFromOptions(FathomForm);
FATHOM_EXTERN PetscErrorCode FathomFormSetUp(FathomForm);
FATHOM_EXTERN PetscErrorCode FathomFormView(FathomForm, PetscViewer);
FATHOM_EXTERN PetscErrorCode FathomFormDestroy(FathomForm *);

/* The physics */
FATHOM_EXTERN PetscErrorCode FathomFormSetDensity(FathomForm, FathomDensityFn *);
FATHOM_EXTERN PetscErrorCode FathomFormSetConstants(FathomForm, PetscInt, const PetscReal[]);
FATHOM_EXTERN PetscErrorCode FathomFormAddDensity(FathomForm, FathomDensityFn *, const char[], PetscInt,
                                                  const PetscInt[], PetscInt, const PetscReal[]);
FATHOM_EXTERN PetscErrorCode FathomFormAddBoundaryDensity(FathomForm, FathomDensityFn *, const char[], PetscInt,
                                                          const PetscInt[], PetscInt, const PetscReal[]);
FATHOM_EXTERN PetscErrorCode FathomFormSetAddedConstants(FathomForm, PetscInt, PetscInt, const PetscReal[]);
FATHOM_EXTERN PetscErrorCode FathomFormSetAuxiliary(FathomForm, PetscInt, Vec);
FATHOM_EXTERN PetscErrorCode FathomFormSetCellLabel(FathomForm, const char[]);
FATHOM_EXTERN PetscErrorCode FathomFormGetNumComponents(FathomForm, PetscInt, PetscInt *, PetscInt *);
FATHOM_EXTERN PetscErrorCode FathomFormIsLinear(FathomForm, PetscBool *);

/* Evaluation */
FATHOM_EXTERN PetscErrorCode FathomFormSetUpSNES(FathomForm, Vec, SNES);
FATHOM_EXTERN PetscErrorCode FathomFormGetBoundaryValues(FathomForm, Vec *);
FATHOM_EXTERN PetscErrorCode FathomFormComputeResidual(FathomForm, Vec, Vec, Vec);
FATHOM_EXTERN PetscErrorCode FathomFormCreateMatrix(FathomForm, FathomBlock, MatType, Mat *);
FATHOM_EXTERN PetscErrorCode FathomFormComputeBlock(FathomForm, FathomBlock, Vec, Vec, Vec, Mat);

/* The spaces of a form */
FATHOM_EXTERN PetscErrorCode FathomDMCreateLagrange(DM, const char[], PetscInt, PetscInt, DM *);
FATHOM_EXTERN PetscErrorCode FathomDMAddDirichlet(DM, const char[], PetscInt, const PetscInt[], PetscInt,
                                                  const PetscInt[], PetscSimplePointFn *, void *);
