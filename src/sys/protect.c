/* Each of the two memories is one range of addresses, so that a launch changes its protection with one call. */
#include "src/sys/protect.h"
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXTENT    ((size_t)1 << 36)
#define HUGE_PAGE ((size_t)1 << 21) /* mprotect() takes a time for each page, of any size */

/* A block has a power of two as its size, and begins with this. */
typedef union Header {
  union Header *next;  /* while it is free */
  int           power; /* while it is in use */
  char          alignment[64];
} Header;

typedef struct {
  char   *start;
  size_t  used;
  Header *unused[40]; /* by their power */
} Arena;

static struct {
  Arena       kernel, host;
  PetscBool   on, hostClosed, exempt;
  const char *running; /* the kernel */
  PetscErrorCode (*malloc)(size_t, PetscBool, int, const char[], const char[], void **);
  PetscErrorCode (*free)(void *, int, const char[], const char[]);
  PetscErrorCode (*realloc)(size_t, int, const char[], const char[], void **);
} protect;

static PetscBool Holds(const Arena *arena, const void *pointer)
{
  return (PetscBool)(arena->start && (uintptr_t)pointer - (uintptr_t)arena->start < EXTENT);
}

static void Allow(const Arena *arena, PetscBool allowed)
{
  if (mprotect(arena->start, EXTENT, allowed ? PROT_READ | PROT_WRITE : PROT_NONE)) abort();
}

static void *Take(Arena *arena, size_t bytes)
{
  Header *block;
  int     power = 7;

  if (bytes > EXTENT / 4) return NULL;
  while (((size_t)1 << power) < bytes + sizeof(Header)) power++;
  if ((block = arena->unused[power])) arena->unused[power] = block->next;
  else {
    if (arena->used + ((size_t)1 << power) > EXTENT) return NULL;
    block = (Header *)(arena->start + arena->used);
    arena->used += (size_t)1 << power;
  }
  block->power = power;
  return block + 1;
}

static void Give(Arena *arena, void *pointer)
{
  Header   *block = (Header *)pointer - 1;
  const int power = block->power;

  block->next          = arena->unused[power];
  arena->unused[power] = block;
}

static PetscErrorCode HostMalloc(size_t bytes, PetscBool clear, int line, const char function[], const char file[],
                                 void **result)
{
  if (protect.exempt) return protect.malloc(bytes, clear, line, function, file, result);
  *result = bytes ? Take(&protect.host, bytes) : NULL;
  if (bytes && !*result)
    return PetscError(PETSC_COMM_SELF, line, function, file, PETSC_ERR_MEM, PETSC_ERROR_INITIAL, "Memory requested %zu",
                      bytes);
  if (bytes && clear) memset(*result, 0, bytes);
  return PETSC_SUCCESS;
}

/* What PETSc allocated before the mode began goes back to its own allocator. */
static PetscErrorCode HostFree(void *pointer, int line, const char function[], const char file[])
{
  if (!Holds(&protect.host, pointer)) return protect.free(pointer, line, function, file);
  Give(&protect.host, pointer);
  return PETSC_SUCCESS;
}

static PetscErrorCode HostRealloc(size_t bytes, int line, const char function[], const char file[], void **pointer)
{
  void          *old = *pointer;
  PetscErrorCode code;

  if (old && !Holds(&protect.host, old)) return protect.realloc(bytes, line, function, file, pointer);
  if ((code = HostMalloc(bytes, PETSC_FALSE, line, function, file, pointer)) || !old) return code;
  if (bytes) memcpy(*pointer, old, PetscMin(bytes, ((size_t)1 << ((Header *)old - 1)->power) - sizeof(Header)));
  Give(&protect.host, old);
  return PETSC_SUCCESS;
}

/* The access is then repeated without this handler, and ends the process where a debugger can see it. */
static void Explain(PETSC_UNUSED int number, siginfo_t *info, PETSC_UNUSED void *context)
{
  const char *const ofHost[]   = {"Fathom: the host touched kernel memory\n", NULL};
  const char *const ofKernel[] = {"Fathom: the kernel ", protect.running, " touched host memory\n", NULL};
  const char *const none[]     = {NULL};

  for (const char *const *part = Holds(&protect.kernel, info->si_addr) ? ofHost
                                 : Holds(&protect.host, info->si_addr) ? ofKernel
                                                                       : none;
       *part; part++)
    if (write(STDERR_FILENO, *part, strlen(*part)) < 0) break;
}

static PetscErrorCode Reserve(Arena *arena)
{
  char *range;

  PetscFunctionBegin;
  if (arena->start) PetscFunctionReturn(PETSC_SUCCESS);
  range = mmap(NULL, EXTENT + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  PetscCheck(range != MAP_FAILED, PETSC_COMM_SELF, PETSC_ERR_MEM, "Cannot reserve addresses for -fathom_memory_guard");
  arena->start = range + -(uintptr_t)range % HUGE_PAGE;
  (void)madvise(arena->start, EXTENT, MADV_HUGEPAGE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc goes on freeing through these functions, and restores its own at its very end. */
static PetscErrorCode Stop(void)
{
  protect.on = PETSC_FALSE;
  return PETSC_SUCCESS;
}

PetscErrorCode ProtectStart(void)
{
  const struct sigaction action = {.sa_sigaction = Explain, .sa_flags = SA_SIGINFO | SA_RESETHAND};

  PetscFunctionBegin;
  PetscCall(Reserve(&protect.kernel));
  PetscCall(Reserve(&protect.host));
  Allow(&protect.host, PETSC_TRUE);
  PetscCheck(!sigaction(SIGSEGV, &action, NULL), PETSC_COMM_SELF, PETSC_ERR_SYS, "sigaction() failed");
  if (PetscTrFree != HostFree) {
    protect.malloc  = PetscTrMalloc;
    protect.free    = PetscTrFree;
    protect.realloc = PetscTrRealloc;
  }
  PetscTrMalloc  = HostMalloc;
  PetscTrFree    = HostFree;
  PetscTrRealloc = HostRealloc;
  protect.on     = PETSC_TRUE;
  PetscCall(PetscRegisterFinalize(Stop));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool Protects(void)
{
  return protect.on;
}

void ProtectExempt(PetscBool exempt)
{
  protect.exempt = exempt;
}

void *ProtectMalloc(size_t bytes)
{
  void *block;

  Allow(&protect.kernel, PETSC_TRUE);
  /* With all bits set, a float and a double are NaN, and an index is -1. */
  if ((block = Take(&protect.kernel, bytes))) memset(block, 0xFF, bytes);
  Allow(&protect.kernel, PETSC_FALSE);
  return block;
}

void ProtectFree(void *block)
{
  Allow(&protect.kernel, PETSC_TRUE);
  Give(&protect.kernel, block);
  Allow(&protect.kernel, PETSC_FALSE);
}

PetscBool ProtectHolds(const void *pointer)
{
  return Holds(&protect.kernel, pointer);
}

void ProtectEnterCopy(void)
{
  if (protect.on) Allow(&protect.kernel, PETSC_TRUE);
}

void ProtectEnterKernel(const char name[])
{
  if (!protect.on) return;
  protect.running    = name;
  protect.hostClosed = PETSC_TRUE;
  Allow(&protect.kernel, PETSC_TRUE);
  Allow(&protect.host, PETSC_FALSE);
}

void ProtectLeaveKernel(void)
{
  if (protect.on) Allow(&protect.kernel, PETSC_FALSE);
  if (protect.hostClosed) Allow(&protect.host, PETSC_TRUE);
  protect.hostClosed = PETSC_FALSE;
}
