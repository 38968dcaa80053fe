/* A space as kernels see it. */
#include "mat/element/element.h"

PetscErrorCode FathomGhostedSetUp(DM dm, FathomGhosted *ghosted)
{
  FathomSpace space;

  PetscFunctionBegin;
  PetscCall(FathomSpaceGet(dm, &space));
  PetscCall(PetscObjectReference((PetscObject)dm));
  PetscCall(FathomSpaceReference(space));
  PetscCall(FathomGhostedReset(ghosted));
  ghosted->dm    = dm;
  ghosted->space = space;
  PetscCall(FathomMalloc(((size_t)space->nGhosts + space->nConstrained) * sizeof(double), &ghosted->rest));
  PetscCall(FathomGhostedZero(ghosted, FATHOM_PRECISION_DOUBLE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomGhostedZero(const FathomGhosted *ghosted, FathomPrecision precision)
{
  return FathomMemzero(ghosted->rest,
                       ((size_t)ghosted->space->nGhosts + ghosted->space->nConstrained) * FathomSizeOf(precision));
}

PetscErrorCode FathomGhostedReset(FathomGhosted *ghosted)
{
  PetscFunctionBegin;
  PetscCall(FathomFree(&ghosted->rest));
  PetscCall(FathomSpaceDestroy(&ghosted->space));
  PetscCall(DMDestroy(&ghosted->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomSideSetUp(FathomSpace space, FathomGeometry geometry, FathomSide *side)
{
  const PetscInt nNodes = space->element.nNodes, size = nNodes * space->element.nComponents;
  const size_t   count = (size_t)geometry->nBatches * FATHOM_BATCH * size;
  int           *dofs;

  PetscFunctionBegin;
  PetscCall(FathomCheckAllRanks(space->comm, PETSC_ERR_ARG_INCOMP,
                                space->nCells == geometry->nMeshCells && space->element.dim == geometry->rule.dim
                                  ? NULL
                                  : "The DMs are not on the same mesh; make one from the other with DMClone()"));
  PetscCall(FathomBasisSetUp(&space->element, &geometry->rule, &side->basis));
  side->dofs = space->kernelDofs;
  if (!geometry->cells) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(count, &dofs));
  for (size_t k = 0; k < count; k++) {
    const PetscInt entry = (PetscInt)(k / FATHOM_BATCH % size),
                   c     = (PetscInt)(k / FATHOM_BATCH / size * FATHOM_BATCH + k % FATHOM_BATCH);

    dofs[k] = (int)FathomSpaceDof(space, FathomGeometryCell(geometry, c), entry / nNodes, entry % nNodes);
  }
  PetscCall(FathomMallocCopy(count * sizeof(int), dofs, &side->ownDofs));
  PetscCall(PetscFree(dofs));
  side->dofs = side->ownDofs;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomSideReset(FathomSide *side)
{
  PetscFunctionBegin;
  PetscCall(FathomFree(&side->ownDofs));
  PetscCall(FathomBasisReset(&side->basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}
