/* The settings of the kernels. */
#include "src/sys/protect.h"
#include "src/sys/team.hpp"

using namespace fathom;

static struct {
  PetscBool ready, teams, deterministic;
  PetscInt  teamSize;
  PetscReal chunkSize;
} settings;

static PetscErrorCode Forget(void)
{
  PetscFunctionBegin;
  settings.ready = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSizes(PetscInt teamSize, PetscReal chunkSize)
{
  PetscFunctionBegin;
  PetscCheck(teamSize > 0 || teamSize == PETSC_DECIDE, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "The size of a team must be positive, not %" PetscInt_FMT, teamSize);
  PetscCheck(IsPositive(chunkSize) || chunkSize == PETSC_DECIDE, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "The size of a chunk must be positive, not %g", static_cast<double>(chunkSize));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Ranks reach their first kernel at different times, so this is not collective. */
static PetscErrorCode ReadOptions()
{
  PetscFunctionBegin;
  if (settings.ready) PetscFunctionReturn(PETSC_SUCCESS);
  settings = {PETSC_FALSE, PETSC_FALSE, PETSC_FALSE, PETSC_DECIDE, PETSC_DECIDE};
  PetscCall(PetscOptionsGetBool(nullptr, nullptr, "-fathom_team_kernels", &settings.teams, nullptr));
  PetscCall(PetscOptionsGetInt(nullptr, nullptr, "-fathom_team_size", &settings.teamSize, nullptr));
  PetscCall(PetscOptionsGetBool(nullptr, nullptr, "-fathom_deterministic", &settings.deterministic, nullptr));
  PetscCall(PetscOptionsGetReal(nullptr, nullptr, "-fathom_chunk_size", &settings.chunkSize, nullptr));
  PetscCall(CheckSizes(settings.teamSize, settings.chunkSize));
  PetscCall(PetscRegisterFinalize(Forget));
  settings.ready = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomKernelsSetTeams - Runs on a host the kernels that a device runs, in which a team of threads shares the work

  Not Collective

  Input Parameters:
+ teams - whether to do so; a device always does
- size  - the threads of a team, or `PETSC_DECIDE` for two on a host and what suits each kernel on a device

  Options Database Keys:
+ -fathom_team_kernels - run the team kernels
- -fathom_team_size n  - the threads of a team

  Level: developer

  Note:
  This is for tests: a host's own kernels are much faster there. A team has at most the threads that Kokkos runs, and
  at most 256.

.seealso: `FathomKernelsView()`
@*/
PetscErrorCode FathomKernelsSetTeams(PetscBool teams, PetscInt size)
{
  PetscFunctionBegin;
  PetscCall(ReadOptions());
  PetscCall(CheckSizes(size, PETSC_DECIDE));
  settings.teams    = teams;
  settings.teamSize = size;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KernelsGetTeams(PetscBool *teams, PetscInt *size)
{
  PetscFunctionBegin;
  PetscCall(ReadOptions());
  if (teams) *teams = onHost && !Protects() ? settings.teams : PETSC_TRUE;
  if (size) *size = settings.teamSize;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomKernelsSetDeterministic - Has the element kernels add in a fixed order, so that a run repeats to the last bit

  Not Collective

  Input Parameter:
. deterministic - whether to do so

  Options Database Key:
. -fathom_deterministic - add in a fixed order

  Level: intermediate

  Note:
  It covers assembled matrices, residuals, and the products and diagonals of a `MATELEMENT`. Cells that share dofs then
  run in separate launches or one after the other, and the result depends neither on the number of threads nor on the
  size of a chunk. It does depend on the ranks. One thread a rank repeats its results without this.

.seealso: `FathomKernelsSetChunkSize()`
@*/
PetscErrorCode FathomKernelsSetDeterministic(PetscBool deterministic)
{
  PetscFunctionBegin;
  PetscCall(ReadOptions());
  settings.deterministic = deterministic;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KernelsGetDeterministic(PetscBool *deterministic)
{
  PetscFunctionBegin;
  PetscAssertPointer(deterministic, 1);
  PetscCall(ReadOptions());
  *deterministic = settings.deterministic;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomKernelsSetChunkSize - Limits the memory in which a form evaluates, linearizes and assembles a chunk of cells

  Not Collective

  Input Parameter:
. megabytes - the limit, or `PETSC_DECIDE` for 0.25 a thread on a host and 256 on a device

  Options Database Key:
. -fathom_chunk_size megabytes - the limit

  Level: advanced

  Note:
  A chunk also takes at most a quarter of the free memory, and is halved while it cannot be allocated. It has at least
  eight cells.

.seealso: `FathomFormComputeBlock()`
@*/
PetscErrorCode FathomKernelsSetChunkSize(PetscReal megabytes)
{
  PetscFunctionBegin;
  PetscCall(ReadOptions());
  PetscCall(CheckSizes(PETSC_DECIDE, megabytes));
  settings.chunkSize = megabytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KernelsGetChunkSize(PetscReal *megabytes)
{
  PetscFunctionBegin;
  PetscAssertPointer(megabytes, 1);
  PetscCall(ReadOptions());
  PetscCall(FathomKokkosInitialize());
  /* On a host a chunk stays in the second-level cache; on a device it fills the card with work. */
  if (settings.chunkSize != PETSC_DECIDE) *megabytes = settings.chunkSize;
  else *megabytes = onHost ? 0.25 * Execution().concurrency() : 256;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomKernelsView - Prints where and how the first rank runs its kernels

  Collective

  Input Parameter:
. viewer - an ASCII viewer

  Level: intermediate

.seealso: `FathomKernelsSetTeams()`, `FathomKernelsSetDeterministic()`, `FathomKernelsSetChunkSize()`
@*/
PetscErrorCode FathomKernelsView(PetscViewer viewer)
{
  PetscBool ascii;
  PetscReal megabytes = 0;
  int       size      = 0;
  char      kind[64]  = "vectorized across cells";

  PetscFunctionBegin;
  PetscValidHeaderSpecific(viewer, PETSC_VIEWER_CLASSID, 1);
  PetscCall(PetscObjectTypeCompare(reinterpret_cast<PetscObject>(viewer), PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KernelsGetChunkSize(&megabytes));
  PetscCall(TeamSize(maxTeamSize, &size));
  if (!onHost || settings.teams || Protects())
    PetscCall(PetscSNPrintf(kind, sizeof(kind), "in teams of up to %d thread%s", size, size > 1 ? "s" : ""));
  PetscCall(PetscViewerASCIIPrintf(viewer, "kernels on Kokkos' %s, %s%s, chunks of up to %g MB\n",
                                   ExecutionSpace::name(), kind, settings.deterministic ? ", deterministic" : "",
                                   static_cast<double>(megabytes)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
