/*
  FathomPDE: where its blocks are kept. Those that depend on the state differ between the sources, and each takes the room of
  dozens of vectors. As many sources as the memory allows have their own, and the others take turns at one.
*/
#include "mat/element/sum.h"
#include "mat/form/form.h"
#include "src/inverse/pde/pdeimpl.h"
#include "src/linalg/queue.h"

void PDEAllowMemory(FathomPDE pde, PetscReal MiB)
{
  pde->stack.allowed = MiB * (1 << 20);
}

/* The Jacobian in a rate has a place of its own. */
static FathomPDEBlock *SharedBlock(FathomPDE pde, FathomBlock kind)
{
  return &pde->blocks[kind == FATHOM_BLOCK_JACOBIAN && pde->form->by[0] ? FATHOM_BLOCK_WMM + (int)pde->form->by[0]
                                                                        : (int)kind];
}

/* That of the selected source, or NULL if it can have none. */
static FathomPDEBlock *OwnBlock(FathomPDE pde, FathomBlock kind)
{
  return pde->stack.blocks && kind >= FATHOM_BLOCK_C ? &pde->stack.blocks[pde->form->source][kind] : NULL;
}

FathomPDEBlock *PDEBlockOf(FathomPDE pde, FathomBlock kind)
{
  FathomPDEBlock *own = OwnBlock(pde, kind);

  return own && own->matrix ? own : SharedBlock(pde, kind);
}

PetscErrorCode PDEKeepBlock(FathomPDE pde, FathomBlock kind)
{
  FathomStack    *stack = &pde->stack;
  FathomPDEBlock *own = OwnBlock(pde, kind), *shared = SharedBlock(pde, kind), block = *PDEBlockOf(pde, kind);
  size_t          available = 0;

  PetscFunctionBegin;
  if (!own || strcmp(pde->blockType, MATELEMENT) != 0) PetscFunctionReturn(PETSC_SUCCESS);
  stack->kept -= own->bytes;
  block.bytes = ElementCountBytes(block.matrix);
  /* The sources beyond the allowance come here in every product. */
  if (stack->kept + block.bytes <= stack->allowed) PetscCall(MemoryAvailable(&available));
  PetscBool fits = (PetscBool)(stack->kept + block.bytes <= PetscMin(stack->allowed, (PetscReal)available));

  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &fits, 1, MPI_C_BOOL, MPI_LAND, pde->hdr.comm));
  if (own->matrix && !fits) PetscCall(MatDestroy(&shared->matrix));
  *PDEBlockOf(pde, kind) = (FathomPDEBlock){0};
  *(fits ? own : shared) = block;
  stack->kept += own->bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sources and steps of time come back to theirs, and a device is slow to allocate. */
PetscErrorCode PDEReleaseSecondDerivatives(FathomPDE pde)
{
  PetscBool defers;

  PetscFunctionBegin;
  PetscCall(QueueDefers(&defers));
  if (defers || pde->stack.blocks || pde->stack.stacked || pde->time || strcmp(pde->blockType, MATELEMENT) != 0)
    PetscFunctionReturn(PETSC_SUCCESS);
  for (int kind = FATHOM_BLOCK_WUU; kind <= FATHOM_BLOCK_WMM; kind++) {
    PetscCall(MatDestroy(&pde->blocks[kind].matrix));
    pde->blocks[kind] = (FathomPDEBlock){0};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEReleaseBlocks(FathomPDE pde)
{
  FathomStack *stack = &pde->stack;

  PetscFunctionBegin;
  for (PetscInt s = -1; s < (stack->blocks ? stack->nSources : 0); s++) {
    FathomPDEBlock *blocks = s < 0 ? pde->blocks : stack->blocks[s];

    for (int kind = FATHOM_BLOCK_C; kind < FATHOM_NUM_BLOCKS; kind++) {
      PetscCall(MatDestroy(&blocks[kind].matrix));
      blocks[kind] = (FathomPDEBlock){0};
    }
  }
  stack->kept = 0;
  PetscCall(KernelFree(&pde->bundles.data));
  PetscFunctionReturn(PETSC_SUCCESS);
}
