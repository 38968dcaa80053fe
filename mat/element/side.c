/* A space as kernels see it. */
#include "mat/element/element.h"
#include <fathom/kernels.h>

static size_t RestBytes(FathomSpace space, FathomPrecision precision)
{
  return ((size_t)space->nGhosts + space->nConstrained) * FathomSizeOf(precision);
}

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
  PetscCall(FathomMalloc(RestBytes(space, FATHOM_PRECISION_DOUBLE), &ghosted->rest));
  PetscCall(FathomMalloc(RestBytes(space, FATHOM_PRECISION_DOUBLE), &ghosted->sums));
  PetscCall(FathomMemzero(ghosted->rest, RestBytes(space, FATHOM_PRECISION_DOUBLE)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomGhostedUpdateBegin(const FathomGhosted *ghosted, FathomPrecision precision, const void *owned)
{
  const FathomSpace space = ghosted->space;

  PetscFunctionBegin;
  /* Ghosts in double precision have covered the constrained dofs in single. */
  if (space->nGhosts && space->nConstrained && precision == FATHOM_PRECISION_SINGLE)
    PetscCall(FathomMemzero(ghosted->rest, RestBytes(space, precision)));
  PetscCall(FathomHaloUpdateBegin(space->halo, precision, owned, ghosted->rest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Nothing reads the sums of constrained dofs. A host clears them all the same, lest they trap or slow its arithmetic. */
PetscErrorCode FathomGhostedClearSums(const FathomGhosted *ghosted, FathomPrecision precision)
{
  PetscBool teams;

  PetscFunctionBegin;
  PetscCall(FathomKernelsGetTeams(&teams, NULL));
  if (ghosted->space->nGhosts || !teams) PetscCall(FathomMemzero(ghosted->sums, RestBytes(ghosted->space, precision)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomGhostedSendSums(const FathomGhosted *ghosted, double owned[])
{
  PetscFunctionBegin;
  PetscCall(FathomHaloSumBegin(ghosted->space->halo, FATHOM_PRECISION_DOUBLE, ghosted->sums));
  PetscCall(FathomHaloSumEnd(ghosted->space->halo, FATHOM_PRECISION_DOUBLE, ghosted->sums, owned));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomGhostedReset(FathomGhosted *ghosted)
{
  PetscFunctionBegin;
  PetscCall(FathomFree(&ghosted->rest));
  PetscCall(FathomFree(&ghosted->sums));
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
