/* The data of a FathomForm, and the kernels that evaluate its densities. */
#pragma once

#include <fathom/form.h>
#include "mat/element/element.h"
#include "src/sys/object.h"

FATHOM_INTERN PetscClassId FATHOM_FORM_CLASSID;

#define FATHOM_MAX_AUXILIARY 4
enum {
  FATHOM_STATE,
  FATHOM_PARAMETER,
  FATHOM_ADJOINT,
  FATHOM_AUXILIARY,
  FATHOM_NUM_FIELDS = FATHOM_AUXILIARY + FATHOM_MAX_AUXILIARY
};

/* A density, and where it is integrated. */
typedef struct {
  FathomDensityFn *describe; /* NULL in the first integral of a form without FathomFormSetDensity() */
  PetscBool        boundary;
  char            *label;
  PetscInt         nIds, *ids;
  PetscInt         nConstants;
  PetscReal       *constants;

  FathomDensity density;
  PetscReal    *kernelConstants; /* with the defaults filled in; NULL while stale */
} FathomIntegral;

/* An integral over cells, or the part of a boundary integral that lies on one face of the reference cell. */
typedef struct {
  const FathomIntegral *integral;
  FathomGeometry        geometry;
  FathomSide            sides[FATHOM_NUM_FIELDS];
  FathomSchedule        schedule;
  double               *labels; /* in kernel memory, of each cell; NULL without a cell label */
} FathomFormTerm;

struct _p_FathomForm {
  PETSCHEADER(int);
  DM              state, parameter;
  PetscInt        quadratureDegree;
  FathomPrecision assemblyPrecision;
  PetscInt        nIntegrals;
  FathomIntegral *integrals;
  Vec             auxiliary[FATHOM_MAX_AUXILIARY];
  char           *cellLabel;

  /* From the set-up */
  PetscBool       ready;
  FathomGhosted   fields[FATHOM_NUM_FIELDS]; /* those that the form lacks have no space */
  PetscInt        nTerms;
  FathomFormTerm *terms;
  Vec             boundary; /* a local Vec of the state with its Dirichlet values */
  FathomScratch   scratch, chunk;
};

#define FormCheckNotSetUp(form)                                                                                        \
  PetscCheck(!(form)->ready, PetscObjectComm((PetscObject)(form)), PETSC_ERR_ARG_WRONGSTATE,                           \
             "Cannot change this once the FathomForm is set up")

/* Undoes a set-up, or what a failed one left. */
FATHOM_INTERN PetscErrorCode FormReset(FathomForm form);
/* Brings the constants in kernel memory up to date. */
FATHOM_INTERN PetscErrorCode FormLoadConstants(FathomForm form);

/*
  These sweep over the cells of a term. They take the owned entries of each field that they need, in kernel memory, and
  find the rest in the form's fields. None communicates.
*/

/* Adds the cells' residuals to r and to the adjoint's sums. */
FATHOM_INTERN PetscErrorCode FormSumResiduals(FathomForm form, FathomFormTerm *term, const double *const fields[],
                                              double r[]);
/* Computes D, in as little storage as its structure allows, and reports that structure. */
FATHOM_INTERN PetscErrorCode FormLinearize(FathomForm form, FathomFormTerm *term, FathomBlock block,
                                           const double *const fields[], FathomTensor tensor, unsigned *structure);
/* Adds a block to an assembly, with D for one chunk of cells at a time, and reports its structure. */
FATHOM_INTERN PetscErrorCode FormAssemble(FathomForm form, FathomFormTerm *term, FathomBlock block,
                                          const double *const fields[], const FathomAssembly *assembly,
                                          unsigned *structure);

static inline int BlockRows(FathomBlock block)
{
  return block == FATHOM_BLOCK_WMM ? FATHOM_PARAMETER : FATHOM_STATE;
}

static inline int BlockColumns(FathomBlock block)
{
  return block == FATHOM_BLOCK_C || block >= FATHOM_BLOCK_WUM ? FATHOM_PARAMETER : FATHOM_STATE;
}

/* Calls a density's function, and refuses a density that this library cannot evaluate. */
FATHOM_INTERN PetscErrorCode FormDescribe(FathomForm form, FathomDensityFn *describe, PetscInt dim,
                                          FathomDensity *density);
