/* Asks a preconditioner for its offer. */
#include "src/ksp/offer.h"
#include <petsc/private/pcimpl.h>

static PetscErrorCode Find(PC pc, PetscObject *holder, FathomOfferFn **ask)
{
  PetscBool matrix;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCMAT, &matrix));
  *holder = matrix && pc->pmat ? (PetscObject)pc->pmat : (PetscObject)pc;
  PetscCall(PetscObjectQueryFunction(*holder, FATHOM_OFFER, ask));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCMayOffer_Internal(PC pc, PetscBool *may)
{
  FathomOfferFn *ask    = NULL;
  PetscObject    holder = NULL;

  PetscFunctionBegin;
  PetscCall(Find(pc, &holder, &ask));
  *may = (PetscBool)(ask != NULL);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCGetOffer_Internal(PC pc, FathomRequest request, FathomOffer *offer)
{
  FathomOfferFn *ask    = NULL;
  PetscObject    holder = NULL;

  PetscFunctionBegin;
  *offer = (FathomOffer){0};
  PetscCall(Find(pc, &holder, &ask));
  /* A preconditioner that is reused may have a copy of an older matrix. */
  if (ask && !pc->reusepreconditioner) PetscCall(ask(holder, request, offer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
