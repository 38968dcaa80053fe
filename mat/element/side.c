/* A space as kernels see it. */
#include "mat/element/element.h"
#include "src/sys/kernels.h"

static size_t RestBytes(FathomSpace space, FathomPrecision precision)
{
  return ((size_t)space->nGhosts + space->nConstrained) * SizeOfPrecision(precision);
}

PetscErrorCode GhostedSetUp(DM dm, FathomGhosted *ghosted)
{
  FathomSpace space;

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(dm, &space));
  PetscCall(PetscObjectReference((PetscObject)dm));
  PetscCall(SpaceReference(space));
  PetscCall(GhostedReset(ghosted));
  ghosted->dm    = dm;
  ghosted->space = space;
  PetscCall(KernelMalloc(RestBytes(space, FATHOM_PRECISION_DOUBLE), &ghosted->rest));
  PetscCall(KernelMalloc(RestBytes(space, FATHOM_PRECISION_DOUBLE), &ghosted->sums));
  PetscCall(KernelMemzero(ghosted->rest, RestBytes(space, FATHOM_PRECISION_DOUBLE)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostedSetConstrained(const FathomGhosted *ghosted, const PetscReal values[])
{
  const FathomSpace space = ghosted->space;

  PetscFunctionBegin;
  if (space->nConstrained)
    PetscCall(CopyFromHost((double *)ghosted->rest + space->nGhosts, values, space->nConstrained * sizeof(double)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostedUpdateBegin(const FathomGhosted *ghosted, FathomPrecision precision, const void *owned)
{
  const FathomSpace space = ghosted->space;

  PetscFunctionBegin;
  /* Ghosts in double precision have covered the constrained dofs in single, and so have tied dofs in either. */
  if (space->tieOf || (space->nGhosts && space->nConstrained && precision == FATHOM_PRECISION_SINGLE))
    PetscCall(KernelMemzero(ghosted->rest, RestBytes(space, precision)));
  PetscCall(HaloUpdateBegin(space->halo, precision, owned, ghosted->rest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Nothing reads the sums of fixed dofs. A host clears them all the same, lest they trap or slow its arithmetic. */
PetscErrorCode GhostedClearSums(const FathomGhosted *ghosted, FathomPrecision precision)
{
  PetscBool teams;

  PetscFunctionBegin;
  PetscCall(KernelsGetTeams(&teams, NULL));
  if (ghosted->space->nGhosts || ghosted->space->tieOf || !teams)
    PetscCall(KernelMemzero(ghosted->sums, RestBytes(ghosted->space, precision)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostedSendSums(const FathomGhosted *ghosted, double owned[])
{
  PetscFunctionBegin;
  PetscCall(HaloSumBegin(ghosted->space->halo, FATHOM_PRECISION_DOUBLE, ghosted->sums));
  PetscCall(HaloSumEnd(ghosted->space->halo, FATHOM_PRECISION_DOUBLE, ghosted->sums, owned));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostedReset(FathomGhosted *ghosted)
{
  PetscFunctionBegin;
  PetscCall(KernelFree(&ghosted->rest));
  PetscCall(KernelFree(&ghosted->sums));
  for (int k = 0; k < 2; k++) PetscCall(KernelFree(&ghosted->bundles[k].data));
  PetscCall(SpaceDestroy(&ghosted->space));
  PetscCall(DMDestroy(&ghosted->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SideSetUp(FathomSpace space, FathomGeometry geometry, FathomPart part, FathomSide *side)
{
  space             = space->fields[part.field];
  const PetscInt  n = part.n ? part.n : space->element.nComponents, nNodes = space->element.nNodes, size = nNodes * n;
  const PetscBool whole = (PetscBool)(!geometry->cells && n == space->element.nComponents);
  const size_t    count = (size_t)geometry->nBatches * FATHOM_BATCH * size;
  int            *dofs;

  PetscFunctionBegin;
  PetscCall(CheckAllRanks(space->comm, PETSC_ERR_ARG_INCOMP,
                          space->nCells == geometry->nMeshCells && space->element.dim == geometry->rule.dim
                            ? NULL
                            : "The DMs are not on the same mesh; make one from the other with DMClone()"));
  if (part.outer) geometry = geometry->outer;
  side->space = space;
  side->outer = part.outer;
  side->first = part.first;
  PetscCall(BasisSetUp(&space->element, &geometry->rule, &side->basis));
  side->basis.nComponents = (int)n;
  side->dofs              = space->kernelDofs;
  side->runs              = whole ? space->runs : NULL;
  if (whole) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(count, &dofs));
  for (size_t k = 0; k < count; k++) {
    const PetscInt entry = (PetscInt)(k / FATHOM_BATCH % size),
                   c     = (PetscInt)(k / FATHOM_BATCH / size * FATHOM_BATCH + k % FATHOM_BATCH);

    dofs[k] = (int)SpaceDof(space, GeometryCell(geometry, c), part.first + entry / nNodes, entry % nNodes);
  }
  PetscCall(KernelMallocCopy(count * sizeof(int), dofs, &side->ownDofs));
  PetscCall(PetscFree(dofs));
  side->dofs = side->ownDofs;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SideReset(FathomSide *side)
{
  PetscFunctionBegin;
  PetscCall(KernelFree(&side->ownDofs));
  PetscCall(BasisReset(&side->basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}
