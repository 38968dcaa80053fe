/* FathomParameter: several unknowns at once, by name. */
#pragma once

#include <fathom/prior.h>

/*S
  FathomParameter - A list of named blocks: fields, values by cell or by zone, scalars, and known fields

  Level: beginner

  Note:
  Each unknown block has its own prior. The parameter of a model is one vector of them all, from which
  `FathomParameterGetBlock()` copies a block. A form says which block goes where with `FathomFormBindParameter()` and its kin.

.seealso: `FathomParameterCreate()`, `FathomModelSetParameter()`, `FathomPDESetParameter()`
S*/
typedef struct _p_FathomParameter *FathomParameter;

FATHOM_EXTERN PetscErrorCode FathomParameterCreate(DM mesh, FathomParameter *parameter);
FATHOM_EXTERN PetscErrorCode FathomParameterView(FathomParameter parameter, PetscViewer viewer);
FATHOM_EXTERN PetscErrorCode FathomParameterDestroy(FathomParameter *parameter);

FATHOM_EXTERN PetscErrorCode FathomParameterAddField(FathomParameter parameter, const char name[], PetscInt degree,
                                                     FathomPrior *prior);
FATHOM_EXTERN PetscErrorCode FathomParameterAddFaces(FathomParameter parameter, const char name[], const char label[],
                                                     PetscInt n, const PetscInt ids[], PetscInt degree,
                                                     FathomPrior *prior);
FATHOM_EXTERN PetscErrorCode FathomParameterAddCells(FathomParameter parameter, const char name[], FathomPrior *prior);
FATHOM_EXTERN PetscErrorCode FathomParameterAddZones(FathomParameter parameter, const char name[], const char label[],
                                                     PetscInt n, const PetscInt ids[], FathomPrior *prior);
FATHOM_EXTERN PetscErrorCode FathomParameterAddScalar(FathomParameter parameter, const char name[], FathomPrior *prior);
FATHOM_EXTERN PetscErrorCode FathomParameterAddKnown(FathomParameter parameter, const char name[], Vec field);
FATHOM_EXTERN PetscErrorCode FathomParameterSetBounds(FathomParameter parameter, const char name[], Vec lower,
                                                      Vec upper);

FATHOM_EXTERN PetscErrorCode FathomParameterGetUnknown(FathomParameter parameter, PetscInt k, const char *name[]);
FATHOM_EXTERN PetscErrorCode FathomParameterGetPrior(FathomParameter parameter, const char name[], FathomPrior *prior);
FATHOM_EXTERN PetscErrorCode FathomParameterGetBlock(FathomParameter parameter, const char name[], Vec whole, Vec part);
FATHOM_EXTERN PetscErrorCode FathomParameterSetBlock(FathomParameter parameter, const char name[], Vec whole, Vec part);
