/* The steps of a run in time from options, which have TS's names and meanings where TS has them. */
#include "src/time/steps.h"
#include "src/io/clock.h"

typedef struct {
  PetscReal start, end, first, growth, largest; /* the first three are NaN if they are not given */
  PetscInt  repeat, most;
} Plan;

static PetscErrorCode ReadScheme(PetscObject object, PetscOptionItems PetscOptionsObject, FathomSteps *steps)
{
  char      type[64];
  PetscReal theta = steps->scheme ? steps->theta : 0.5;
  PetscInt  order = 2;
  PetscBool given[3], endpoint = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscStrncpy(type, SchemeNames[steps->scheme ? steps->scheme : FATHOM_SCHEME_BDF2], sizeof(type)));
  PetscCall(PetscOptionsString("-ts_type", "Scheme: beuler, theta, bdf, or alpha2 for an equation of second order",
                               "FathomFormSetScheme", type, type, sizeof(type), &given[0]));
  PetscCall(PetscOptionsReal("-ts_theta_theta", "Where in a step theta has its stage", "FathomFormSetScheme", theta,
                             &theta, &given[1]));
  PetscCall(
    PetscOptionsRangeInt("-ts_bdf_order", "Order of bdf", "FathomFormSetScheme", order, &order, &given[2], 1, 2));
  PetscCall(PetscOptionsGetBool(object->options, object->prefix, "-ts_theta_endpoint", &endpoint, NULL));
  PetscCheck(!endpoint, object->comm, PETSC_ERR_SUP,
             "The theta method has its one-leg form alone; leave out -ts_theta_endpoint");
  PetscCheck(given[0] || !given[1] || steps->scheme, object->comm, PETSC_ERR_USER_INPUT,
             "-ts_theta_theta needs -ts_type theta");
  if (given[0] || given[1] || given[2]) PetscCall(StepsSetScheme(object->comm, steps, type, theta));
  if (steps->scheme == FATHOM_SCHEME_BDF2 && order == 1) steps->scheme = FATHOM_SCHEME_BEULER;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadPlan(PetscObject object, PetscOptionItems PetscOptionsObject, Plan *plan)
{
  const char *const names[] = {"-ts_init_time", "-ts_max_time"}, *const meanings[] = {"Time at the start",
                                                                                      "Time at the end"};
  PetscReal *times, first;
  PetscInt   n;
  PetscBool  given;

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscOptionsString(names[k], meanings[k], "FathomFormSetTimes", "", (char[2]){0}, 2, NULL));
    PetscCall(ClockReadOption(object, names[k], &n, &times));
    PetscCheck(n <= 1, object->comm, PETSC_ERR_USER_INPUT, "%s is one time; decimals take a point, not a comma",
               names[k]);
    if (n) *(k ? &plan->end : &plan->start) = times[0];
    PetscCall(PetscFree(times));
  }
  PetscCall(PetscOptionsReal("-ts_time_step", "Size of the first step", "FathomFormSetTimes", 0, &first, &given));
  if (given) plan->first = first;
  PetscCall(PetscOptionsGetReal(object->options, object->prefix, "-ts_dt", &plan->first,
                                NULL)); /* its name before PETSc 3.25 */
  PetscCall(PetscOptionsReal("-ts_time_step_growth", "Factor by which steps grow", "FathomFormSetTimes", plan->growth,
                             &plan->growth, NULL));
  PetscCall(PetscOptionsBoundedInt("-ts_time_step_repeat", "Steps of each size, which share an operator",
                                   "FathomFormSetTimes", plan->repeat, &plan->repeat, NULL, 1));
  PetscCall(PetscOptionsReal("-ts_adapt_dt_max", "Size at which steps stop growing", "FathomFormSetTimes",
                             plan->largest, &plan->largest, NULL));
  PetscCall(
    PetscOptionsBoundedInt("-ts_max_steps", "Most steps", "FathomFormSetTimes", plan->most, &plan->most, NULL, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Push(PetscSegBuffer times, PetscReal time)
{
  PetscReal *room;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferGet(times, 1, &room));
  *room = time;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Steps end on each of the listed times, which are all there are if the plan has no first step. */
static PetscErrorCode Lay(MPI_Comm comm, const Plan *plan, PetscInt nListed, const PetscReal listed[],
                          PetscSegBuffer times)
{
  PetscReal time = plan->start, base = time,
            size = PetscIsNanReal(plan->first) ? INFINITY : PetscMin(plan->first, plan->largest);
  PetscInt count = 0; /* of the steps since the base; multiples of a size gather no rounding */

  PetscFunctionBegin;
  PetscCall(Push(times, time));
  for (PetscInt n = 1, k = 0; time < plan->end && n <= plan->most; n++) {
    while (k < nListed && listed[k] <= time) k++;
    const PetscReal stop  = k < nListed ? PetscMin(listed[k], plan->end) : plan->end;
    const PetscReal next  = base + (PetscReal)++count * size;
    const PetscBool stops = (PetscBool)(next >= stop - 1e-3 * size),
                    grows = (PetscBool)(n % plan->repeat == 0 && plan->growth > 1 && size < plan->largest);

    PetscCheck(n <= FATHOM_MAX_STEPS, comm, PETSC_ERR_SUP, "The run would take more than the limit of %d time steps",
               FATHOM_MAX_STEPS);
    PetscCall(Push(times, time = stops ? stop : next));
    if (grows) size = PetscMin(size * plan->growth, plan->largest);
    if (stops || grows) base = time, count = 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(MPI_Comm comm, Plan *plan, PetscInt nListed, const PetscReal listed[])
{
  PetscFunctionBegin;
  for (PetscInt k = 1; k < nListed; k++)
    PetscCheck(listed[k] > listed[k - 1], comm, PETSC_ERR_USER_INPUT, "-ts_eval_times must increase, but %g follows %g",
               (double)listed[k], (double)listed[k - 1]);
  if (PetscIsNanReal(plan->start)) plan->start = 0;
  if (PetscIsNanReal(plan->end) && nListed) plan->end = listed[nListed - 1];
  if (PetscIsNanReal(plan->end) && plan->most < PETSC_INT_MAX) plan->end = INFINITY;
  PetscCheck(!nListed || listed[0] >= plan->start, comm, PETSC_ERR_USER_INPUT,
             "-ts_eval_times has %g, which is before the start at %g; give -ts_init_time", (double)listed[0],
             (double)plan->start);
  PetscCheck(!PetscIsNanReal(plan->end), comm, PETSC_ERR_USER_INPUT, "The run has no end: give -ts_max_time");
  PetscCheck(plan->end > plan->start, comm, PETSC_ERR_USER_INPUT, "The run must end after its start at %g, not at %g",
             (double)plan->start, (double)plan->end);
  PetscCheck(nListed || !PetscIsNanReal(plan->first), comm, PETSC_ERR_USER_INPUT,
             "The steps have no size: give -ts_time_step, or list their ends in -ts_eval_times");
  PetscCheck((PetscIsNanReal(plan->first) || IsPositive(plan->first)) && plan->largest > 0, comm, PETSC_ERR_USER_INPUT,
             "The size of a time step must be positive, not %g",
             (double)(plan->largest > 0 ? plan->first : plan->largest));
  PetscCheck(plan->growth >= 1 && IsPositive(plan->growth), comm, PETSC_ERR_USER_INPUT,
             "-ts_time_step_growth is a factor of at least 1, not %g", (double)plan->growth);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StepsSetFromOptions(PetscObject object, FathomSteps *steps)
{
  Plan           plan = {NAN, NAN, NAN, 1, PETSC_MAX_REAL, 1, PETSC_INT_MAX};
  PetscSegBuffer buffer;
  PetscReal     *listed, *times;
  PetscInt       nListed;
  PetscCount     n;

  PetscFunctionBegin;
  PetscCall(ClockSetUp(object->comm, &(FathomClock){0})); /* which refuses a bad unit, even if no table needs one */
  PetscOptionsBegin(object->comm, object->prefix, "Time steps", "Fathom");
  PetscCall(ReadScheme(object, PetscOptionsObject, steps));
  PetscCall(ReadPlan(object, PetscOptionsObject, &plan));
  PetscCall(
    PetscOptionsString("-ts_eval_times", "Times on which steps end", "FathomFormSetTimes", "", (char[2]){0}, 2, NULL));
  PetscOptionsEnd();
  PetscCall(ClockReadOption(object, "-ts_eval_times", &nListed, &listed));
  const PetscBool given = (PetscBool)(nListed || !PetscIsNanReal(plan.start) || !PetscIsNanReal(plan.end) ||
                                      !PetscIsNanReal(plan.first) || plan.most < PETSC_INT_MAX || plan.growth != 1);

  if (!given) PetscFunctionReturn(PETSC_SUCCESS);
  /* What the options leave open is as it was set. */
  if (steps->n && PetscIsNanReal(plan.start)) plan.start = steps->times[0];
  if (steps->n && !nListed && PetscIsNanReal(plan.end)) plan.end = steps->times[steps->n];
  if (steps->n && !nListed && PetscIsNanReal(plan.first)) plan.first = steps->sizes[1];
  PetscCall(Check(object->comm, &plan, nListed, listed));
  PetscCall(PetscSegBufferCreate(sizeof(PetscReal), 1024, &buffer));
  PetscCall(Lay(object->comm, &plan, nListed, listed, buffer));
  PetscCall(PetscSegBufferGetSize(buffer, &n));
  PetscCall(PetscSegBufferExtractInPlace(buffer, &times));
  PetscCall(StepsSetTimes(object->comm, steps, (PetscInt)n, times));
  PetscCall(PetscSegBufferDestroy(&buffer));
  PetscCall(PetscFree(listed));
  PetscFunctionReturn(PETSC_SUCCESS);
}
