/* FathomForm: a density on a mesh, which gives a PDE's residual and every block of its linearization. */
#pragma once

#include <petscts.h>
#include <fathom/density.h>
#include <fathom/element.h>
#include <fathom/points.h>
#include <fathom/space.h>

/*S
  FathomForm - The weak residual r(u, m, p) of a PDE with a state u and a parameter m, tested with p

  Level: beginner

.seealso: `FathomFormCreate()`, `FathomFormComputeResidual()`, `FathomFormComputeBlock()`, `MATELEMENT`
S*/
typedef struct _p_FathomForm *FathomForm;

FATHOM_EXTERN PetscErrorCode FathomFormCreate(MPI_Comm comm, FathomForm *form);
FATHOM_EXTERN PetscErrorCode FathomFormSetDMs(FathomForm form, DM state, DM parameter);
FATHOM_EXTERN PetscErrorCode FathomFormGetDMs(FathomForm form, DM *state, DM *parameter);

FATHOM_EXTERN PetscErrorCode FathomFormSetQuadratureDegree(FathomForm form, PetscInt degree);
FATHOM_EXTERN PetscErrorCode FathomFormGetQuadratureDegree(FathomForm form, PetscInt *degree);
FATHOM_EXTERN PetscErrorCode FathomFormSetAssemblyPrecision(FathomForm form, FathomPrecision precision);
FATHOM_EXTERN PetscErrorCode FathomFormSetFromOptions(FathomForm form);
FATHOM_EXTERN PetscErrorCode FathomFormSetUp(FathomForm form);
FATHOM_EXTERN PetscErrorCode FathomFormView(FathomForm form, PetscViewer viewer);
FATHOM_EXTERN PetscErrorCode FathomFormDestroy(FathomForm *form);

/* The physics */
FATHOM_EXTERN PetscErrorCode FathomFormSetDensity(FathomForm form, FathomDensityFn *density);
FATHOM_EXTERN PetscErrorCode FathomFormSetConstants(FathomForm form, PetscInt n, const PetscReal constants[]);
FATHOM_EXTERN PetscErrorCode FathomFormAddDensity(FathomForm form, FathomDensityFn *density, const char label[],
                                                  PetscInt nIds, const PetscInt ids[], PetscInt nConstants,
                                                  const PetscReal constants[]);
FATHOM_EXTERN PetscErrorCode FathomFormAddBoundaryDensity(FathomForm form, FathomDensityFn *density, const char label[],
                                                          PetscInt nIds, const PetscInt ids[], PetscInt nConstants,
                                                          const PetscReal constants[]);
FATHOM_EXTERN PetscErrorCode FathomFormAddInteriorDensity(FathomForm form, FathomDensityFn *density, const char label[],
                                                          PetscInt nIds, const PetscInt ids[], PetscInt nConstants,
                                                          const PetscReal constants[]);
FATHOM_EXTERN PetscErrorCode FathomFormSetAddedConstants(FathomForm form, PetscInt k, PetscInt n,
                                                         const PetscReal constants[]);
FATHOM_EXTERN PetscErrorCode FathomFormSetAuxiliary(FathomForm form, PetscInt k, Vec field);
FATHOM_EXTERN PetscErrorCode FathomFormSetCellLabel(FathomForm form, const char name[]);
FATHOM_EXTERN PetscErrorCode FathomFormGetNumComponents(FathomForm form, PetscInt dim, PetscInt *nState,
                                                        PetscInt *nParameters);
FATHOM_EXTERN PetscErrorCode FathomFormCreateState(FathomForm form, DM mesh, PetscInt degree, DM *state);
FATHOM_EXTERN PetscErrorCode FathomFormIsLinear(FathomForm form, PetscBool *linear);

/* Stands for that of FathomFormSetDensity() where the number of an added density is asked for. */
#define FATHOM_MAIN_DENSITY (-1)

FATHOM_EXTERN PetscErrorCode FathomFormSetDensityField(FathomForm form, PetscInt k, PetscInt field);
FATHOM_EXTERN PetscErrorCode FathomFormSetFirstAuxiliary(FathomForm form, PetscInt k, PetscInt first);

/* Sources: separate cases of the PDE, which share its operator */
FATHOM_EXTERN PetscErrorCode FathomFormAddPointSources(FathomForm form, const char source[], PetscInt n,
                                                       const PetscReal x[], const PetscInt components[],
                                                       const PetscReal rates[]);
FATHOM_EXTERN PetscErrorCode FathomFormLoadSources(FathomForm form, const char path[]);
FATHOM_EXTERN PetscErrorCode FathomFormSetDensitySource(FathomForm form, PetscInt k, const char source[]);
FATHOM_EXTERN PetscErrorCode FathomFormAddSourceDirichlet(FathomForm form, const char source[], const char label[],
                                                          PetscInt nIds, const PetscInt ids[], PetscInt component,
                                                          PetscSimplePointFn *value, void *ctx);
FATHOM_EXTERN PetscErrorCode FathomFormGetNumSources(FathomForm form, PetscInt *n);
FATHOM_EXTERN PetscErrorCode FathomFormGetSourceName(FathomForm form, PetscInt source, const char *name[]);
FATHOM_EXTERN PetscErrorCode FathomFormFindSource(FathomForm form, const char name[], PetscInt *source);
FATHOM_EXTERN PetscErrorCode FathomFormSelectSource(FathomForm form, PetscInt source);
FATHOM_EXTERN PetscErrorCode FathomFormLoadObservations(FathomForm form, const char path[], const char prefix[],
                                                        PetscBool withValues, FathomObservations *observations);

/* Time, for densities that read it or the state's rates */
FATHOM_EXTERN PetscErrorCode FathomFormIsTransient(FathomForm form, PetscBool *transient);
FATHOM_EXTERN PetscErrorCode FathomFormSetTimes(FathomForm form, PetscInt n, const PetscReal times[]);
FATHOM_EXTERN PetscErrorCode FathomFormGetTimes(FathomForm form, PetscInt *n, const PetscReal *times[]);
FATHOM_EXTERN PetscErrorCode FathomFormSetScheme(FathomForm form, TSType type, PetscReal theta);
FATHOM_EXTERN PetscErrorCode FathomFormSetConstantFunction(FathomForm form, PetscInt k, PetscInt i,
                                                           PetscSimplePointFn *value, void *ctx);
FATHOM_EXTERN PetscErrorCode FathomFormSetSourceFactor(FathomForm form, const char source[], PetscSimplePointFn *factor,
                                                       void *ctx);

/* Inputs that named parameters give */
FATHOM_EXTERN PetscErrorCode FathomFormBindParameter(FathomForm form, PetscInt k, PetscInt i, const char name[]);
FATHOM_EXTERN PetscErrorCode FathomFormBindConstant(FathomForm form, PetscInt k, PetscInt i, const char name[]);
FATHOM_EXTERN PetscErrorCode FathomFormBindBoundaryValue(FathomForm form, const char label[], PetscInt nIds,
                                                         const PetscInt ids[], PetscInt component, const char name[]);
FATHOM_EXTERN PetscErrorCode FathomFormBindSourceScale(FathomForm form, const char source[], const char name[]);

/* Evaluation */
FATHOM_EXTERN PetscErrorCode FathomFormSetUpSNES(FathomForm form, Vec m, SNES snes);
FATHOM_EXTERN PetscErrorCode FathomFormGetBoundaryValues(FathomForm form, Vec *values);
FATHOM_EXTERN PetscErrorCode FathomFormComputeResidual(FathomForm form, Vec u, Vec m, Vec r);
FATHOM_EXTERN PetscErrorCode FathomFormCreateMatrix(FathomForm form, FathomBlock block, MatType type, Mat *A);
FATHOM_EXTERN PetscErrorCode FathomFormComputeBlock(FathomForm form, FathomBlock block, Vec u, Vec m, Vec p, Mat A);
