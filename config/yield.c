/* Preloaded into tests that have more ranks than the machine has cores.

   MPICH spins while it waits, whatever MPIR_CVAR_ENABLE_HEAVY_YIELD says, so each message between ranks that share a
   core costs a time slice. Every turn of that loop polls UCX; this version of the poll sleeps now and then. An MPI that
   does not use UCX never calls it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <time.h>

enum { POLLS_BETWEEN_SLEEPS = 32 };

unsigned ucp_worker_progress(void *worker)
{
  static unsigned (*progress)(void *), polls;

  if (!progress) {
    /* By name, since Python and Open MPI load UCX out of the reach of RTLD_NEXT. */
    progress = (unsigned (*)(void *))dlsym(dlopen("libucp.so.0", RTLD_LAZY), "ucp_worker_progress");
  }
  if (++polls % POLLS_BETWEEN_SLEEPS == 0) nanosleep(&(struct timespec){.tv_nsec = 1}, NULL);
  return progress(worker);
}
