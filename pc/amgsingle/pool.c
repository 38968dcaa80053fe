/* A hierarchy has some hundred blocks at a time, so a search through all of them costs less than one kernel launch. */
#include "pc/amgsingle/pool.h"

typedef struct {
  void     *data;
  size_t    bytes;
  PetscBool idle;
} PoolBlock;

static struct {
  PoolBlock *blocks;
  size_t     n, room, idleBytes;
  PetscReal  limit;
} pool;

static PetscErrorCode Remove_Private(size_t i)
{
  PetscFunctionBegin;
  if (pool.blocks[i].idle) pool.idleBytes -= pool.blocks[i].bytes;
  PetscCall(KernelFree(&pool.blocks[i].data));
  pool.blocks[i] = pool.blocks[--pool.n];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The largest blocks go first: a call of the driver costs about the same for any size. */
static PetscErrorCode Trim_Private(PetscReal bytes)
{
  PetscFunctionBegin;
  while ((PetscReal)pool.idleBytes > bytes) {
    size_t largest = 0, most = 0;

    for (size_t i = 0; i < pool.n; i++) {
      if (!pool.blocks[i].idle || pool.blocks[i].bytes <= most) continue;
      largest = i;
      most    = pool.blocks[i].bytes;
    }
    PetscCall(Remove_Private(largest));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AMGPoolSetLimit(PetscReal bytes)
{
  pool.limit = bytes;
  return Trim_Private(bytes);
}

PetscErrorCode AMGPoolMalloc(size_t bytes, void **block)
{
  const size_t most = bytes + bytes / 4 + 4096; /* what a block may waste */
  PoolBlock   *best = NULL;

  PetscFunctionBegin;
  for (size_t i = 0; i < pool.n; i++) {
    PoolBlock *b = &pool.blocks[i];

    if (b->idle && b->bytes >= bytes && b->bytes <= (best ? best->bytes : most)) best = b;
  }
  if (best) {
    best->idle = PETSC_FALSE;
    pool.idleBytes -= best->bytes;
    *block = best->data;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (pool.n == pool.room) {
    pool.room = 2 * pool.room + 64;
    PetscCall(PetscRealloc(pool.room * sizeof(PoolBlock), &pool.blocks));
  }
  PetscCall(KernelTryMalloc(bytes, block));
  if (!*block) {
    PetscCall(Trim_Private(0));
    PetscCall(KernelMalloc(bytes, block));
  }
  if (*block) pool.blocks[pool.n++] = (PoolBlock){*block, bytes, PETSC_FALSE};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AMGPoolFree(void *block)
{
  size_t i = 0;

  PetscFunctionBegin;
  if (!block) PetscFunctionReturn(PETSC_SUCCESS);
  while (i < pool.n && pool.blocks[i].data != block) i++;
  PetscCheck(i < pool.n && !pool.blocks[i].idle, PETSC_COMM_SELF, PETSC_ERR_PLIB, "The pool has not lent this block");
  pool.blocks[i].idle = PETSC_TRUE;
  pool.idleBytes += pool.blocks[i].bytes;
  PetscCall(Trim_Private(pool.limit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AMGPoolFinalize(void)
{
  PetscFunctionBegin;
  while (pool.n) PetscCall(Remove_Private(0));
  PetscCall(PetscFree(pool.blocks));
  pool.room = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}
