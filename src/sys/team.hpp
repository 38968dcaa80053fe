/* Launches teams of threads that share scratch memory. KernelsGetTeams() says whether a kernel should use them. */
#pragma once

#include "src/sys/kernels.h"
#include "src/sys/kokkos.hpp"

namespace fathom {

/* A bound this low leaves a thread all the registers that it can address. */
constexpr int maxTeamSize = 256;

/* Without the hint, CUDA passes a large kernel through constant memory, and waits for the last one to leave it. */
template <int minTeams = 0>
using TeamPolicy = Kokkos::TeamPolicy<ExecutionSpace, Kokkos::LaunchBounds<maxTeamSize, minTeams>,
                                      Kokkos::Experimental::WorkItemProperty::HintLightWeight_t>;
using Team       = TeamPolicy<>::member_type;

/* The threads of a team, for a kernel that would like so many on a device. The kernel must work with any number. */
inline PetscErrorCode TeamSize(int wanted, int *size)
{
  PetscInt asked = PETSC_DECIDE;

  PetscFunctionBegin;
  PetscCall(KernelsGetTeams(nullptr, &asked));
  if (asked == PETSC_DECIDE) asked = onHost ? 2 : wanted;
  /* 64 is the largest team of Kokkos on a host. */
  *size = static_cast<int>(std::min<PetscInt>(asked, onHost ? std::min(Execution().concurrency(), 64) : maxTeamSize));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether kernels take the place of the host's BLAS. */
inline PetscErrorCode ReplacesBLAS(PetscBool *replaces)
{
  PetscFunctionBegin;
  PetscCall(KernelsGetTeams(replaces, nullptr));
  *replaces = !UsesHost() && (*replaces || PetscMemTypeDevice(KernelMemType())) ? PETSC_TRUE : PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The bytes of scratch that a team can have on the chip. More than that lie in global memory. Kokkos 5 offers most
   of a multiprocessor's, which would leave room for one team on it. */
inline size_t TeamScratchLimit()
{
  return std::min<size_t>(TeamPolicy<>::scratch_size_max(0), 40 << 10);
}

template <bool onChip, class Body>
struct TeamKernel {
  Body   body;
  size_t bytes;
  int    level;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team &team) const
  {
    body(team, onChip || !level ? team.team_scratch(0).get_shmem(bytes) : team.team_scratch(1).get_shmem(bytes));
  }
};

/*
  Calls body(team, scratch) from each thread of n teams, whose size TeamSize() gave. The scratch is aligned for doubles.
  With onChip it must be within TeamScratchLimit(), and the compiler can address it as shared memory. Unless told
  how many teams of the largest size suffice on a multiprocessor, it may spill registers to make room for more.
*/
template <bool onChip = false, int minTeams = 0, class Body>
PetscErrorCode ForTeams(const char name[], PetscCount n, int size, size_t bytes, const Body &body)
{
  const size_t whole = (bytes + 7) / 8 * 8;
  const int    level = onChip || whole <= TeamScratchLimit() ? 0 : 1;

  PetscFunctionBegin;
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(n <= INT_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP, "%s needs more teams than Kokkos counts", name);
  const ExecutionSpace space = Execution();

  PetscCall(LaunchBegin(name));
  PetscCallCXX(Kokkos::parallel_for(
    name, TeamPolicy<minTeams>(space, static_cast<int>(n), size).set_scratch_size(level, Kokkos::PerTeam(whole)),
    TeamKernel<onChip, Body>{body, whole, level}));
  PetscCall(LaunchEnd());
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace fathom
