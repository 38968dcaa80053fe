/* The steps of a run in time, and the coefficients of their schemes. */
#include "src/time/steps.h"

const char *const SchemeNames[] = {"default", "beuler", "theta", "bdf", "alpha2"};

/* BDF2 is stable while each step is less than 1 + sqrt(2) times the one before. */
static const PetscReal largestRatio = 2.4;

/* What rounding may have done to a time. */
static PetscReal Slack(const FathomSteps *steps, PetscReal time)
{
  return 8 * PETSC_MACHINE_EPSILON * PetscMax(PetscAbsReal(steps->times[0]), PetscAbsReal(time));
}

PetscErrorCode StepsReset(FathomSteps *steps)
{
  PetscFunctionBegin;
  PetscCall(PetscFree3(steps->times, steps->sizes, steps->restarts));
  steps->n = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StepsSetTimes(MPI_Comm comm, FathomSteps *steps, PetscInt n, const PetscReal times[])
{
  PetscFunctionBegin;
  PetscCheck(n >= 2 && n - 1 <= FATHOM_MAX_STEPS, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "A run takes from 1 to %d time steps, not %" PetscInt_FMT, FATHOM_MAX_STEPS, n - 1);
  for (PetscInt k = 1; k < n; k++)
    PetscCheck(IsPositive(times[k] - times[k - 1]), comm, PETSC_ERR_ARG_OUTOFRANGE,
               "The times must be finite and increase, but %.15g follows %.15g", (double)times[k],
               (double)times[k - 1]);
  PetscCall(StepsReset(steps));
  PetscCall(PetscCalloc3(n, &steps->times, n, &steps->sizes, n, &steps->restarts));
  PetscCall(PetscArraycpy(steps->times, times, n));
  steps->n = n - 1;
  for (PetscInt k = 1; k < n; k++) {
    const PetscReal size = times[k] - times[k - 1], before = steps->sizes[k - 1];

    steps->sizes[k]    = PetscAbsReal(size - before) <= PetscMin(Slack(steps, times[k]), 1e-3 * size) ? before : size;
    steps->restarts[k] = size > largestRatio * before;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StepsSetScheme(MPI_Comm comm, FathomSteps *steps, const char type[], PetscReal theta)
{
  PetscInt  k;
  PetscBool found;

  PetscFunctionBegin;
  PetscCall(PetscEListFind(FATHOM_SCHEME_ALPHA2, SchemeNames + 1, type, &k, &found));
  PetscCheck(found, comm, PETSC_ERR_ARG_UNKNOWN_TYPE,
             "There is no time scheme \"%s\"; choose beuler, theta, bdf or, for an equation of second order, alpha2",
             type);
  if (theta == (PetscReal)PETSC_DETERMINE) theta = 0.5;
  PetscCheck(theta >= 0.5 && theta <= 1, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The theta method is stable for a theta from 0.5 to 1, not for %g", (double)theta);
  steps->scheme = (FathomScheme)(k + 1);
  steps->theta  = theta;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StepsSetUp(MPI_Comm comm, FathomSteps *steps, PetscInt nRates)
{
  PetscFunctionBegin;
  PetscCheck(steps->n, comm, PETSC_ERR_USER_INPUT,
             "The equation depends on time, and has no steps: give -ts_time_step and -ts_max_time, or -ts_eval_times");
  if (!steps->scheme) steps->scheme = nRates == 2 ? FATHOM_SCHEME_ALPHA2 : FATHOM_SCHEME_BDF2;
  PetscCheck((steps->scheme == FATHOM_SCHEME_ALPHA2) == (nRates == 2), comm, PETSC_ERR_ARG_INCOMP,
             "The scheme %s does not suit this equation: one that reads the acceleration takes alpha2, and any other "
             "beuler, theta or bdf",
             SchemeNames[steps->scheme]);
  steps->nRates = nRates;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StepsCopy(const FathomSteps *from, FathomSteps *to)
{
  PetscFunctionBegin;
  *to = (FathomSteps){.scheme = from->scheme, .theta = from->theta, .nRates = from->nRates};
  if (from->n) PetscCall(StepsSetTimes(PETSC_COMM_SELF, to, from->n + 1, from->times));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StepsView(const FathomSteps *steps, PetscViewer viewer)
{
  char theta[32] = "";

  PetscFunctionBegin;
  if (steps->scheme == FATHOM_SCHEME_THETA) (void)snprintf(theta, sizeof(theta), " %g", (double)steps->theta);
  PetscCall(PetscViewerASCIIPrintf(viewer, "  %" PetscInt_FMT " steps of %s%s from %g to %g, the first of %g\n",
                                   steps->n, SchemeNames[steps->scheme], theta, (double)steps->times[0],
                                   (double)steps->times[steps->n], (double)steps->sizes[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void StepsGetSpan(const FathomSteps *steps, PetscReal span[2])
{
  const PetscReal end = steps->times[steps->n];

  span[0] = steps->times[0] - Slack(steps, end);
  span[1] = end + Slack(steps, end);
}

PetscBool StepsCover(const FathomSteps *steps, PetscReal time)
{
  PetscReal span[2];

  StepsGetSpan(steps, span);
  return (PetscBool)(time >= span[0] && time <= span[1]);
}

PetscInt StepsLocate(const FathomSteps *steps, PetscReal time, PetscReal *weight)
{
  PetscInt low = 1, high = steps->n;

  while (low < high) {
    const PetscInt middle = low + (high - low) / 2;

    if (time <= steps->times[middle] + Slack(steps, time)) high = middle;
    else low = middle + 1;
  }
  *weight = PetscMax((time - steps->times[low - 1]) / (steps->times[low] - steps->times[low - 1]), 0);
  if (time >= steps->times[low] - Slack(steps, time)) *weight = 1;
  return low;
}

PetscInt StepsLocateStages(const FathomSteps *steps, PetscReal time, PetscReal *weight)
{
  PetscInt n = StepsLocate(steps, time, weight);

  if (steps->scheme == FATHOM_SCHEME_BEULER || steps->scheme == FATHOM_SCHEME_BDF2) return n;
  if (n < steps->n && time > StepsGetStage(steps, n).instant.time) n++;
  const PetscReal before = StepsGetStage(steps, n - 1).instant.time;

  *weight = (time - before) / (StepsGetStage(steps, n).instant.time - before);
  return n;
}

void StepsRestartAt(FathomSteps *steps, PetscReal time)
{
  PetscReal weight;

  if (time <= steps->times[0] || time >= steps->times[steps->n]) return;
  const PetscInt n = StepsLocate(steps, time, &weight);

  if (weight < 1) steps->restarts[n] = 1;
  if (n < steps->n) steps->restarts[n + 1] = 1;
}

/* Adds a multiple of the slope at times[k] of the parabola through the nearest three times. */
static void AddSlope(const FathomSteps *steps, PetscInt k, PetscInt first, PetscReal factor, PetscReal weights[])
{
  const PetscInt   start = PetscClipInterval(k - 1, 0, steps->n - 2);
  const PetscReal *t = steps->times + start, at = steps->times[k];

  for (int j = 0; j < 3; j++) {
    const PetscReal a = t[(j + 1) % 3], b = t[(j + 2) % 3];

    weights[start - first + j] += factor * ((at - a) + (at - b)) / ((t[j] - a) * (t[j] - b));
  }
}

/* The one-leg theta method, as TSTHETA is by default. It includes backward Euler, and is the midpoint rule in alpha2. */
static void SetTheta(const FathomSteps *steps, PetscInt n, PetscInt first, PetscReal theta, FathomStage *stage)
{
  FathomInstant  *instant = &stage->instant;
  const PetscReal h       = steps->sizes[n];

  instant->time                      = steps->times[n] - (1 - theta) * h;
  instant->shifts[0]                 = 1 / (theta * h);
  instant->weights[0][n - first]     = theta;
  instant->weights[0][n - 1 - first] = 1 - theta;
  instant->weights[1][n - first]     = 1 / h;
  instant->weights[1][n - 1 - first] = -1 / h;
  stage->past[1][0]                  = -instant->shifts[0];
  stage->next[0][0]                  = 1 / theta;
  stage->next[0][1]                  = 1 - 1 / theta;
}

static void SetBDF2(const FathomSteps *steps, PetscInt n, PetscInt first, FathomStage *stage)
{
  FathomInstant  *instant = &stage->instant;
  const PetscReal h = steps->sizes[n], ratio = h / steps->sizes[n - 1];

  instant->weights[1][n - first] = instant->shifts[0] = (1 + 2 * ratio) / (1 + ratio) / h;
  instant->weights[1][n - 1 - first] = stage->past[1][0] = -(1 + ratio) / h;
  instant->weights[1][n - 2 - first] = stage->past[1][1] = ratio * ratio / (1 + ratio) / h;
  stage->past[0][0]                                      = 1 + ratio;
  stage->past[0][1]                                      = -ratio;
}

/* The rate follows the midpoint rule too: V is the mean of w and the next w, and A their difference over h. */
static void SetAlpha2(const FathomSteps *steps, PetscInt n, PetscInt first, FathomStage *stage)
{
  FathomInstant  *instant = &stage->instant;
  const PetscReal h       = steps->sizes[n];

  instant->shifts[1] = 4 / (h * h);
  stage->past[0][1]  = h / 2;
  stage->past[2][0]  = -instant->shifts[1];
  stage->past[2][1]  = -2 / h;
  stage->next[1][0]  = 4 / h;
  stage->next[1][1]  = -4 / h;
  stage->next[1][2]  = -1;
  for (int k = 0; k < 2 && steps->n > 1; k++) AddSlope(steps, n - k, first, (k ? -1 : 1) / h, instant->weights[2]);
}

FathomStage StepsGetStage(const FathomSteps *steps, PetscInt n)
{
  const PetscInt first = PetscMax(PetscMin(n - 2, steps->n + 1 - FATHOM_WINDOW), 0);
  FathomStage    stage = {.instant = {.step = n, .time = steps->times[n]}, .past = {{1}}, .next = {{1}}};

  if (!n) return stage;
  stage.instant.nTimes = (int)PetscMin(FATHOM_WINDOW, steps->n + 1);
  for (int j = 0; j < stage.instant.nTimes; j++) stage.instant.times[j] = steps->times[first + j];
  SetTheta(steps, n, first,
           steps->scheme == FATHOM_SCHEME_THETA    ? steps->theta
           : steps->scheme == FATHOM_SCHEME_ALPHA2 ? 0.5
                                                   : 1,
           &stage);
  if (steps->scheme == FATHOM_SCHEME_ALPHA2) SetAlpha2(steps, n, first, &stage);
  if (steps->scheme == FATHOM_SCHEME_BDF2) stage.next[1][1] = 1;
  if (steps->scheme == FATHOM_SCHEME_BDF2 && !steps->restarts[n]) SetBDF2(steps, n, first, &stage);
  return stage;
}
