/* Runs the steps of a queue. A team takes the same rows in each step, and a team that is alone takes all. */
#include "src/linalg/queue.h"
#include "src/linalg/rows.hpp"
#include <cfloat>

using namespace fathom;

namespace {

template <class T, int length>
struct Steps {
  FathomStep       steps[length];
  int              n, shift;
  bool             alone;
  PetscReal        size;
  const PetscReal *largest;

  /* As UnitScale() has it, or 0 if the size is not finite. */
  KOKKOS_FORCEINLINE_FUNCTION double Unit() const
  {
    const double measured = largest ? *largest : size;
    int          exponent = 0;

    if (!(measured <= DBL_MAX)) return 0;
    (void)::frexp(measured, &exponent);
    return ::ldexp(1.0, -PetscClipInterval(exponent, -1021, 1021));
  }

  /* A step that a thread does alone, for the rows from `first` to `end` - 1 that lie `stride` apart. */
  KOKKOS_FORCEINLINE_FUNCTION void Run(const FathomStep &step, PetscCount first, PetscCount end, int stride) const
  {
    const Relaxation<T> relax(step.relaxation);
    const T            *in  = static_cast<const T *>(step.in);
    T                  *out = static_cast<T *>(step.out), *sums = static_cast<T *>(step.sums);

    if (step.kind == FATHOM_STEP_SUMS) {
      for (PetscCount i = first; i < end; i += stride) {
        out[i] = relax(i, sums ? sums[i] : 0);
        if (sums) sums[i] = 0;
      }
    } else if (step.kind == FATHOM_STEP_SPARSE) {
      const Rows<T> a{nullptr, step.columns, step.starts, static_cast<const T *>(step.values)};

      for (PetscCount i = first; i < end; i += stride) out[i] = relax(i, a.Dot(i, a.starts[i], 1, in));
    } else if (step.kind == FATHOM_STEP_DENSE) {
      for (PetscCount i = first; i < end; i += stride) {
        double sum = 0;

        for (PetscCount j = 0; j < step.n; j++) sum += static_cast<const double *>(step.values)[j * step.n + i] * in[j];
        out[i] = static_cast<T>(step.relaxation.gain * sum);
      }
    } else if (const double unit = Unit(); step.kind == FATHOM_STEP_LOAD) {
      for (PetscCount i = first; i < end; i += stride)
        out[i] = unit > 0 ? static_cast<T>(unit * static_cast<const double *>(step.in)[i]) : 0;
    } else {
      const double factor = unit > 0 ? step.relaxation.gain / unit : 0;

      for (PetscCount i = first; i < end; i += stride)
        static_cast<double *>(step.out)[i] = unit > 0 ? factor * in[i] : INFINITY;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team &team, void *scratch) const
  {
    const PetscCount first = static_cast<PetscCount>(team.league_rank()) * (maxTeamSize >> shift);

    for (int k = 0; k < n; k++) {
      const FathomStep &step =
        steps[k]; /* by index: for a running pointer, CUDA would copy the kernel to each thread */
      const PetscCount last = first + (maxTeamSize >> shift), end = alone || step.n < last ? step.n : last;

      if (step.kind == FATHOM_STEP_SPARSE && shift) {
        const Relaxation<T> relax(step.relaxation);
        const Rows<T>       a{nullptr, step.columns, step.starts, static_cast<const T *>(step.values)};

        a.Dots(team, first, static_cast<int>(end - first), shift, static_cast<const T *>(step.in),
               static_cast<T *>(scratch), [&](PetscCount i, T sum) { static_cast<T *>(step.out)[i] = relax(i, sum); });
      } else Run(step, first + team.team_rank(), end, team.team_size());
      team.team_barrier();
    }
  }
};

/* A team that is alone has a thread for each row, since it could not hide the wait for memory after each barrier. */
template <class T, int length>
PetscErrorCode Launch(const FathomQueue *queue)
{
  const bool       alone = queue->coupled;
  Steps<T, length> kernel{{}, queue->n, alone ? 0 : queue->shift, alone, queue->size, queue->largest};
  const int        perTeam = maxTeamSize >> kernel.shift;
  int              size    = 1;

  PetscFunctionBegin;
  std::copy_n(queue->steps, queue->n, kernel.steps);
  PetscCall(TeamSize(maxTeamSize, &size));
  PetscCall(ForTeams<true>("FathomQueue", alone ? 1 : (queue->steps[0].n - 1) / perTeam + 1, size,
                           maxTeamSize * sizeof(T), kernel));
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace

/* A launch copies its arguments, so the usual few steps have a kernel of their own. */
PetscErrorCode QueueLaunch(const FathomQueue *queue)
{
  constexpr int few = 3, all = FATHOM_QUEUE_LENGTH;

  if (queue->precision == FATHOM_PRECISION_SINGLE)
    return queue->n <= few ? Launch<float, few>(queue) : Launch<float, all>(queue);
  return queue->n <= few ? Launch<double, few>(queue) : Launch<double, all>(queue);
}
