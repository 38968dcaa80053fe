/* Decides which steps share a launch. */
#include "src/linalg/queue.h"
#include "src/linalg/array.h"
#include "src/linalg/bundle.h"
#include "src/sys/kernels.h"

/* A team of 256 threads takes about as long over so many entries as the host does to launch a kernel. */
static const PetscCount mostForOneTeam = 4096;

PetscErrorCode QueueDefers(PetscBool *defers)
{
  PetscFunctionBegin;
  PetscCall(KernelsGetTeams(defers, NULL));
  if (UsesHost()) *defers = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode QueueFlush(FathomQueue *queue)
{
  PetscFunctionBegin;
  if (queue->n) PetscCall(QueueLaunch(queue));
  queue->n = queue->shift = 0;
  queue->coupled = queue->large = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether a row of one step reads rows other than its own of what another writes. */
static PetscBool Gathers(const FathomStep *reader, const FathomStep *writer)
{
  return (reader->kind == FATHOM_STEP_SPARSE || reader->kind == FATHOM_STEP_DENSE) && reader->in == writer->out;
}

/* A step that reads so many entries of a matrix, with 2^shift threads to a row if it has several teams. */
static PetscErrorCode Push(FathomQueue *queue, const FathomStep *step, PetscCount entries, int shift)
{
  const PetscBool large   = PetscMax(entries, (PetscCount)step->n) > mostForOneTeam;
  PetscBool       coupled = queue->coupled;

  PetscFunctionBegin;
  if (!step->n) PetscFunctionReturn(PETSC_SUCCESS);
  for (const FathomStep *other = queue->steps; other < queue->steps + queue->n; other++)
    coupled = coupled || other->n != step->n || Gathers(step, other) || Gathers(other, step);
  if (queue->n == FATHOM_QUEUE_LENGTH || (coupled && (large || queue->large))) PetscCall(QueueFlush(queue));
  else queue->coupled = coupled;
  queue->large             = queue->large || large;
  queue->shift             = PetscMax(queue->shift, shift);
  queue->steps[queue->n++] = *step;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The product of a type that adds to its result. Clearing that is left to the step which reads it. */
static PetscErrorCode RelaxSums(FathomQueue *queue, FathomOperator op, const FathomRelaxation *step, const void *v,
                                void *y)
{
  const size_t bytes = op->m * SizeOfPrecision(op->precision);

  PetscFunctionBegin;
  if (!op->sums) {
    PetscCall(KernelMalloc(bytes, &op->sums));
    PetscCall(KernelMemzero(op->sums, bytes));
  }
  PetscCall(op->multadd(op, v, op->sums));
  PetscCall(Push(queue, &(FathomStep){FATHOM_STEP_SUMS, op->m, *step, .sums = op->sums, .out = y}, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RelaxBundle(FathomOperator op, const FathomRelaxation *step, const void *v, void *work, void *y)
{
  PetscFunctionBegin;
  PetscCall(op->relaxbundle ? op->relaxbundle(op, step, v, y) : op->multbundle(op, v, work));
  if (!op->relaxbundle) PetscCall(BundleRelax(op->precision, op->m, step, work, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode QueueRelax(FathomQueue *queue, FathomOperator op, PetscBool transpose, const FathomRelaxation *step,
                          const void *v, void *work, void *y)
{
  const FathomCSRBlock *rows = transpose ? NULL : op->rows;
  PetscBool             defers;

  PetscFunctionBegin;
  PetscCall(QueueDefers(&defers));
  if (defers && rows && !queue->bundled) {
    PetscCall(Push(
      queue, &(FathomStep){FATHOM_STEP_SPARSE, op->m, *step, rows->starts, rows->columns, rows->values, v, .out = y},
      rows->entries, CSRBlockShift(rows)));
    PetscCall(PetscLogFlops(2.0 * rows->entries));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(QueueFlush(queue));
  if (queue->bundled) PetscCall(RelaxBundle(op, step, v, work, y));
  else if (op->relax && !transpose) PetscCall(op->relax(op, step, v, y));
  else if (defers && op->multadd && !transpose) PetscCall(RelaxSums(queue, op, step, v, y));
  else {
    PetscCall((transpose ? op->multtranspose : op->mult)(op, v, work));
    PetscCall(ArrayRelax(op->precision, transpose ? op->n : op->m, step, work, y));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode QueueWeigh(FathomQueue *queue, PetscInt n, PetscReal gain, const void *w, const void *b, void *y)
{
  PetscBool defers;

  PetscFunctionBegin;
  PetscCall(QueueDefers(&defers));
  if (queue->bundled)
    PetscCall(BundleRelax(queue->precision, n, &(FathomRelaxation){.gain = gain, .w = w, .b = b}, NULL, y));
  else if (defers)
    PetscCall(Push(queue, &(FathomStep){FATHOM_STEP_SUMS, n, {.gain = gain, .w = w, .b = b}, .out = y}, 0, 0));
  else if (w) PetscCall(ArrayWeigh(queue->precision, n, gain, w, b, 0, y));
  else PetscCall(ArrayCombine(queue->precision, n, gain, b, 0, b, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode QueueMultDense(FathomQueue *queue, PetscInt n, PetscReal gain, const PetscScalar A[], const void *v,
                              void *y)
{
  PetscFunctionBegin;
  /* It has rows for about one team, whatever its entries. */
  PetscCall(queue->bundled
              ? BundleMultDense(queue->precision, n, gain, A, v, y)
              : Push(queue, &(FathomStep){FATHOM_STEP_DENSE, n, {.gain = gain}, .values = A, .in = v, .out = y}, 0, 0));
  PetscCall(PetscLogFlops(2.0 * n * n * (queue->bundled ? FATHOM_BUNDLE : 1)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode QueueLoad(FathomQueue *queue, MPI_Comm comm, PetscInt n, const PetscScalar x[], FathomScratch *scratch,
                         void *y)
{
  PetscBool   defers;
  PetscMPIInt nRanks;

  PetscFunctionBegin;
  PetscCall(QueueDefers(&defers));
  PetscCallMPI(MPI_Comm_size(comm, &nRanks));
  if (queue->size == 0 && defers && nRanks == 1) {
    PetscCall(ScratchReserve(scratch, sizeof(PetscReal)));
    PetscCall(ArrayMaxAbsInPlace(n, x, scratch->data));
    queue->largest = scratch->data;
  } else if (queue->size == 0) {
    PetscCall(ArrayMaxAbs(n, x, &queue->size));
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &queue->size, 1, MPIU_REAL, MPIU_MAX, comm));
  }
  if (defers) PetscCall(Push(queue, &(FathomStep){FATHOM_STEP_LOAD, n, .in = x, .out = y}, 0, 0));
  else PetscCall(ArrayLoad(queue->precision, n, UnitScale(queue->size), x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode QueueStore(FathomQueue *queue, PetscInt n, PetscReal gain, const void *x, PetscScalar y[])
{
  PetscBool defers;

  PetscFunctionBegin;
  PetscCall(QueueDefers(&defers));
  if (defers) PetscCall(Push(queue, &(FathomStep){FATHOM_STEP_STORE, n, {.gain = gain}, .in = x, .out = y}, 0, 0));
  else PetscCall(ArrayStore(queue->precision, n, gain / UnitScale(queue->size), x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}
