static const char help[] = "Tests the pool of hypre's device memory, on a card that is a counter.\n";

/* The library hides the pool, so this program has its own copy, over the three functions below. */
#include "pc/amgsingle/pool.c" /* NOLINT(bugprone-suspicious-include) */
#include "check.h"

static struct {
  size_t size, used, calls;
} card = {1 << 20, 0, 0};

PetscErrorCode KernelTryMalloc(size_t bytes, void *pointer)
{
  size_t *block = NULL;

  PetscFunctionBeginUser;
  card.calls++;
  if (card.used + bytes <= card.size) {
    PetscCall(PetscMalloc(PetscMax(bytes, sizeof(size_t)), &block));
    card.used += *block = bytes;
  }
  *(void **)pointer = block;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KernelMalloc(size_t bytes, void *pointer)
{
  PetscFunctionBeginUser;
  PetscCall(KernelTryMalloc(bytes, pointer));
  Check(*(void **)pointer, "The card is full");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KernelFree(void *pointer)
{
  size_t **block = pointer;

  PetscFunctionBeginUser;
  card.used -= **block;
  PetscCall(PetscFree(*block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes and frees blocks in the order that a seed gives, and checks that none is too small or lent twice. */
static PetscErrorCode Churn(size_t limit)
{
  void    *blocks[16] = {NULL};
  unsigned state      = 1;

  PetscFunctionBeginUser;
  PetscCall(AMGPoolSetLimit((PetscReal)limit));
  for (int step = 0; step < 2000; step++) {
    const size_t slot = (state = state * 1664525 + 1013904223) >> 28, bytes = (size_t)8 << (state >> 16) % 12;
    size_t       lent = 0;

    PetscCall(AMGPoolFree(blocks[slot]));
    PetscCall(AMGPoolMalloc(bytes, &blocks[slot]));
    Check(*(size_t *)blocks[slot] >= bytes, "A block is too small");
    for (size_t i = 0; i < 16; i++) {
      Check(i == slot || blocks[i] != blocks[slot], "A block is lent twice");
      lent += blocks[i] ? *(size_t *)blocks[i] : 0;
    }
    Check(card.used - lent <= limit, "The pool holds %zu bytes", card.used - lent);
  }
  for (size_t i = 0; i < 16; i++) PetscCall(AMGPoolFree(blocks[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  void *whole;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(Churn(0));
  Check(card.calls == 2000 && !card.used, "A pool of no size recycles");
  PetscCall(Churn(20000));
  card.calls = 0;
  PetscCall(Churn(card.size));
  Check(card.calls < 100 && card.used, "The pool went to the card %zu times", card.calls);
  PetscCall(AMGPoolMalloc(card.size, &whole)); /* which needs all that the pool holds */
  PetscCall(AMGPoolFinalize());
  Check(!card.used, "The pool keeps memory after its end");
  PetscCall(PetscFinalize());
  return 0;
}

// TEST recycles
