/* A space at the points of a rule. */
#include "mat/element/element.h"

PetscErrorCode FathomSideSetUp(DM dm, FathomGeometry geometry, FathomSide *side)
{
  FathomSpace space;

  PetscFunctionBegin;
  PetscCall(FathomSpaceGet(dm, &space));
  PetscCall(FathomCheckAllRanks(space->comm, PETSC_ERR_ARG_INCOMP,
                                space->nCells == geometry->nCells && space->element.dim == geometry->rule.dim
                                  ? NULL
                                  : "The DMs are not on the same mesh; make one from the other with DMClone()"));
  PetscCall(PetscObjectReference((PetscObject)dm));
  PetscCall(FathomSpaceReference(space));
  PetscCall(FathomSideReset(side));
  side->dm    = dm;
  side->space = space;
  PetscCall(FathomBasisSetUp(&space->element, &geometry->rule, &side->basis));
  PetscCall(FathomScratchReserve(&side->rest, FathomSideCountRest(side) * sizeof(double)));
  PetscCall(FathomMemzero(side->rest.data, FathomSideCountRest(side) * sizeof(double)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomSideReset(FathomSide *side)
{
  PetscFunctionBegin;
  PetscCall(FathomFree(&side->rest.data));
  PetscCall(FathomBasisReset(&side->basis));
  PetscCall(FathomSpaceDestroy(&side->space));
  PetscCall(DMDestroy(&side->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
