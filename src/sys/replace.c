/*
  Two things cannot be asked of PETSc through its interface.

  A DMPlex creates its section when it is first needed, after the user has added boundary conditions, and takes the order of
  the points from a fixed list of orderings. A section that Fathom set beforehand would miss those conditions.

  A factorization is handed the matrix of the PC, and reads it as an AIJ matrix. A factor of Fathom's own around PETSc's
  would hide the functions that a package such as MUMPS composes with its factor.
*/
#include "src/sys/replace.h"
#include <petsc/private/dmimpl.h>
#include <petsc/private/matimpl.h>

/* DMPlex's own operations, which PETSc does not export. */
static struct _DMOps plexOps;
static PetscErrorCode (*createOrder)(DM, IS *);

static PetscErrorCode CreateSectionPermutation(DM dm, IS *permutation, PetscBT *blockStarts)
{
  DMReorderDefaultFlag reorder;
  PetscInt             nFields;

  PetscFunctionBegin;
  PetscCall(DMReorderSectionGetDefault(dm, &reorder));
  PetscCall(DMGetNumFields(dm, &nFields));
  /* The sections that DMCreateSubDM() makes of several fields would lose the order. */
  if (reorder == DM_REORDER_DEFAULT_NOTSET && nFields == 1) PetscCall(createOrder(dm, permutation));
  else PetscCall(plexOps.createsectionpermutation(dm, permutation, blockStarts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A clone with the same fields must have the same vectors. */
static PetscErrorCode Clone(DM dm, DM *clone)
{
  PetscFunctionBegin;
  PetscCall(plexOps.clone(dm, clone));
  PetscCall(ReplaceSectionOrder(*clone, createOrder));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReplaceSectionOrder(DM dm, PetscErrorCode (*order)(DM, IS *))
{
  PetscFunctionBegin;
  if (dm->ops->clone == Clone) PetscFunctionReturn(PETSC_SUCCESS);
  plexOps                           = *dm->ops;
  createOrder                       = order;
  dm->ops->clone                    = Clone;
  dm->ops->createsectionpermutation = CreateSectionPermutation;
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  struct _MatOps ops;
  PetscErrorCode (*substitute)(Mat, Mat *);
} Replaced;

#define OWN_OPERATIONS "FathomFactorOperations"

static PetscErrorCode Intercept(Mat F);

/* The body of a phase. Each may choose the functions of the later ones. */
#define PHASE(operation, ...)                                                                                          \
  Replaced *own;                                                                                                       \
  Mat       other;                                                                                                     \
  PetscFunctionBegin;                                                                                                  \
  PetscCall(PetscObjectContainerQuery((PetscObject)F, OWN_OPERATIONS, (void **)&own));                                 \
  PetscCall(own->substitute(A, &other));                                                                               \
  PetscCall(own->ops.operation(F, other, __VA_ARGS__));                                                                \
  PetscCall(Intercept(F));                                                                                             \
  PetscFunctionReturn(PETSC_SUCCESS)

static PetscErrorCode LUSymbolic(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo *info)
{
  PHASE(lufactorsymbolic, rows, columns, info);
}

static PetscErrorCode ILUSymbolic(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo *info)
{
  PHASE(ilufactorsymbolic, rows, columns, info);
}

static PetscErrorCode LUNumeric(Mat F, Mat A, const MatFactorInfo *info)
{
  PHASE(lufactornumeric, info);
}

static PetscErrorCode CholeskySymbolic(Mat F, Mat A, IS order, const MatFactorInfo *info)
{
  PHASE(choleskyfactorsymbolic, order, info);
}

static PetscErrorCode ICCSymbolic(Mat F, Mat A, IS order, const MatFactorInfo *info)
{
  PHASE(iccfactorsymbolic, order, info);
}

static PetscErrorCode CholeskyNumeric(Mat F, Mat A, const MatFactorInfo *info)
{
  PHASE(choleskyfactornumeric, info);
}

#define INTERCEPT(operation, ours)                                                                                     \
  do {                                                                                                                 \
    if (!F->ops->operation || F->ops->operation == (ours)) break;                                                      \
    own->ops.operation = F->ops->operation;                                                                            \
    F->ops->operation  = (ours);                                                                                       \
  } while (0)

static PetscErrorCode Intercept(Mat F)
{
  Replaced *own;

  PetscFunctionBegin;
  PetscCall(PetscObjectContainerQuery((PetscObject)F, OWN_OPERATIONS, (void **)&own));
  INTERCEPT(lufactorsymbolic, LUSymbolic);
  INTERCEPT(ilufactorsymbolic, ILUSymbolic);
  INTERCEPT(lufactornumeric, LUNumeric);
  INTERCEPT(choleskyfactorsymbolic, CholeskySymbolic);
  INTERCEPT(iccfactorsymbolic, ICCSymbolic);
  INTERCEPT(choleskyfactornumeric, CholeskyNumeric);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReplaceFactorMatrix(Mat F, PetscErrorCode (*substitute)(Mat, Mat *))
{
  Replaced *own;

  PetscFunctionBegin;
  PetscCall(PetscNew(&own));
  own->substitute = substitute;
  PetscCall(PetscObjectContainerCompose((PetscObject)F, OWN_OPERATIONS, own, PetscCtxDestroyDefault));
  PetscCall(Intercept(F));
  PetscFunctionReturn(PETSC_SUCCESS);
}
