/* Runs a kernel over scheduled batches, with either kind of worker. */
#pragma once

#include "mat/element/schedule.h"
#include "src/fem/basis.hpp"
#include <utility>

namespace fathom {

/* What a kernel adds to that other cells add to as well. */
enum class Sums { none, vector, matrix };

/* Calls of body(cells, scratch) for the slots first to end - 1. */
struct Launch {
  const char           *name;
  const FathomSchedule *schedule;
  PetscInt              first, end;
  Sums                  sums;
  int                   scratch;         /* numbers a cell */
  int                   perCell;         /* the threads that a cell keeps busy */
  FathomScratch        *memory;          /* for the scratch outside teams */
  bool                  bundled = false; /* each cell is taken for all columns of a bundle */

  /* Whether cells must add one after the other, in an order that no thread decides. */
  bool Ordered() const { return sums != Sums::none && schedule->nColours; }

  /* Calls run(first, end) for the slots that may run at once. */
  template <class Run>
  PetscErrorCode ByColours(const Run &run) const
  {
    PetscFunctionBegin;
    for (PetscInt colour = 0, from = first; from < end; colour++) {
      const PetscInt to = Ordered() ? std::min(schedule->ends[colour], end) : end;

      if (to > from) PetscCall(run(std::exchange(from, to), to));
    }
    PetscFunctionReturn(PETSC_SUCCESS);
  }
};

KOKKOS_FORCEINLINE_FUNCTION Cells Scheduled(const int batches[], PetscInt slot, int lane)
{
  return {batches[slot] < 0 ? -batches[slot] - 1 : batches[slot], lane, slot};
}

/* Each thread takes a run of batches, for its caches. */
template <class Worker, class Body>
PetscErrorCode ForLanes(const Launch &launch, const Body &body)
{
  using V = ValueOf<Worker>;

  const int *batches  = launch.schedule->batches;
  const int  nThreads = Execution().concurrency(), size = launch.scratch;
  const int  nColumns = launch.bundled ? FATHOM_BUNDLE : 1;
  const bool atomic   = nThreads > 1 && !launch.Ordered();

  PetscFunctionBegin;
  PetscCall(ScratchReserve(launch.memory, sizeof(V) * nThreads * size));
  V *const   memory = static_cast<V *>(launch.memory->data);
  const auto run    = [&](PetscInt first, PetscInt end) {
    return For(launch.name, nThreads, [&](PetscCount thread) {
      const auto start = [&](PetscCount t) { return first + static_cast<PetscInt>((end - first) * t / nThreads); };

      for (PetscInt slot = start(thread), stop = start(thread + 1); slot < stop; slot++) {
        for (int lane = 0; lane < FATHOM_BATCH; lane += Worker::width) {
          Worker cells{Lanes<typename Worker::Number>{Scheduled(batches, slot, lane), batches[slot] >= 0, atomic}};

          for (; cells.column < nColumns; cells.column += Worker::nColumns) body(cells, memory + thread * size);
        }
      }
    });
  };
  PetscCall(launch.ByColours(run));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  A team has `width` cells at a time, with `depth` threads and `stride` numbers of scratch for each. Neighbouring threads
  have neighbouring cells, so that they read neighbouring words of a batch; or, `byCell`, the same cell, so that they add
  to the same row of a matrix. An ordered team takes the cells of a batch one by one, in rounds.
*/
struct TeamShape {
  int  width, depth, stride, rounds;
  int  shift; /* a cell counts 2^shift times, once for each column of a bundle */
  bool byCell;
};

/* The scratch of a cell, padded so that the cells of a batch start in different banks. */
template <class T>
int ScratchStride(int scratch)
{
  constexpr int period = 128 / sizeof(T), shift = period / FATHOM_BATCH;

  return scratch ? scratch + (period + shift - scratch % period) % period : 0;
}

template <class T>
PetscErrorCode ChooseShape(const Launch &launch, TeamShape *shape)
{
  /* Threads. Where scratch leaves a team few cells, those beyond their groups of threads still share the loops over points. */
  const int fewest = launch.Ordered() ? 64 : 128;
  const int stride = ScratchStride<T>(launch.scratch);
  int       width = launch.Ordered() ? 1 : 4 * FATHOM_BATCH, size = 1;

  PetscFunctionBegin;
  while (width > 1 && (width * launch.perCell > maxTeamSize || sizeof(T) * width * stride > TeamScratchLimit()))
    width /= 2;
  PetscCall(TeamSize(std::max(width * launch.perCell, fewest), &size));
  while (width > 1 && size < 2 * width) width /= 2; /* a small team shares one cell */
  static_assert(FATHOM_BUNDLE == 1 << 4);
  const int shift = launch.bundled ? 4 : 0;

  *shape = {
    width, size / width, stride, launch.Ordered() ? FATHOM_BATCH << shift : 1, shift, launch.sums == Sums::matrix};
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class T, class Body>
struct TeamCellKernel {
  Body       body;
  TeamShape  shape;
  const int *batches;
  PetscInt   first;
  PetscCount nCells;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team &team, void *scratch) const
  {
    constexpr int idle   = INT_MAX / 2; /* a rank that has no share in any loop, for the cells past the last */
    const int     thread = team.team_rank();
    const int     place  = shape.byCell ? thread / shape.depth : thread % shape.width;
    const int     rank   = shape.byCell ? thread % shape.depth : thread / shape.width;

    for (int round = 0; round < shape.rounds; round++) {
      const PetscCount wanted =
        (static_cast<PetscCount>(team.league_rank()) * shape.rounds + round) * shape.width + place;
      const PetscCount cell = (wanted < nCells ? wanted : nCells - 1) >> shape.shift;
      Cells            cells =
        Scheduled(batches, first + static_cast<PetscInt>(cell / FATHOM_BATCH), static_cast<int>(cell % FATHOM_BATCH));

      cells.column = static_cast<int>(wanted & ((1 << shape.shift) - 1));
      if (round) team.team_barrier();
      body(CellThreads<T>{cells, wanted < nCells ? rank : idle, shape.depth, team},
           static_cast<T *>(scratch) + place * shape.stride);
    }
  }
};

/* Whether the scratch of one cell fits on the chip, as ForCellsInTeams<T, true>() needs. */
template <class T>
bool FitsOnChip(const Launch &launch)
{
  return sizeof(T) * ScratchStride<T>(launch.scratch) <= TeamScratchLimit();
}

template <class T, bool onChip = false, int minTeams = 0, class Body>
PetscErrorCode ForCellsInTeams(const Launch &launch, const Body &body)
{
  TeamShape shape{};

  PetscFunctionBegin;
  PetscCheck(onHost || !UsesHost(), PETSC_COMM_SELF, PETSC_ERR_PLIB, "The element kernels run on the device");
  PetscCall(ChooseShape<T>(launch, &shape));
  const auto run = [&](PetscInt first, PetscInt end) {
    const PetscCount nCells  = static_cast<PetscCount>(end - first) * FATHOM_BATCH << shape.shift;
    const int        perTeam = shape.width * shape.rounds;

    return ForTeams<onChip, minTeams>(launch.name, (nCells + perTeam - 1) / perTeam, shape.width * shape.depth,
                                      sizeof(T) * shape.width * shape.stride,
                                      TeamCellKernel<T, Body>{body, shape, launch.schedule->batches, first, nCells});
  };
  PetscCall(launch.ByColours(run));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the workers that KernelsGetTeams() names. */
template <class T, int minTeams = 0, class HostWorker = Lanes<T>, class Body>
PetscErrorCode ForCells(const Launch &launch, const Body &body)
{
  PetscBool teams;

  PetscFunctionBegin;
  PetscCall(KernelsGetTeams(&teams, nullptr));
  if (teams) PetscCall((ForCellsInTeams<T, false, minTeams>(launch, body)));
  else if constexpr (onHost) PetscCall(ForLanes<HostWorker>(launch, body));
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class Basis, class Body>
struct WithBasis {
  Body body;

  template <class Worker, class V>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Worker &cells, V *scratch) const
  {
    body.template operator()<Basis>(cells, scratch);
  }
};

/*
  Runs teams with the first of the Kinds that all n bases fit, if there is one, and says so. The body takes that kind as
  its first template argument, and its scratch is on the chip.
*/
template <class T, class Kind, class... Kinds, class Body>
PetscErrorCode TrySpecialized(const Launch &launch, int n, const FathomBasis bases[], const Body &body, bool *done)
{
  PetscBool teams;

  PetscFunctionBegin;
  PetscCall(KernelsGetTeams(&teams, nullptr));
  *done = teams && FitsOnChip<T>(launch) && std::all_of(bases, bases + n, Kind::Fits);
  if (*done) PetscCall((ForCellsInTeams<T, true>(launch, WithBasis<Kind, Body>{body})));
  else if constexpr (sizeof...(Kinds) > 0) PetscCall((TrySpecialized<T, Kinds...>(launch, n, bases, body, done)));
  else if (teams) PetscCall(PetscInfo(nullptr, "%s has no specialized kernel for its bases\n", launch.name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ForCells(), with kernels of their own for teams on the usual hexahedra. */
template <class T, class Body>
PetscErrorCode ForCellsOf(const Launch &launch, int n, const FathomBasis bases[], const Body &body)
{
  bool done = false;

  PetscFunctionBegin;
  PetscCall((TrySpecialized<T, LowHexahedra<3>, LowHexahedra<4>, LinearHexahedra>(launch, n, bases, body, &done)));
  if (!done) PetscCall(ForCells<T>(launch, body));
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace fathom
