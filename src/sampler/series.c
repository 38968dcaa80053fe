/* FathomSampler: the numbers that its chains record, and their statistics. */
#include "src/sampler/sampler.h"
#include "src/inverse/model/model.h"
#include "src/linalg/range.h"
#include "src/parameter/parameter.h"
#include "src/prior/interface/prior.h"

enum { N_PROBES = 4 };

static PetscErrorCode Append(PetscInt *n, FathomSeries *list[], const char name[], FathomSeries series)
{
  PetscFunctionBegin;
  PetscCall(PetscStrncpy(series.name, name, sizeof(series.name)));
  series.first = *n ? (*list)[*n - 1].first + (*list)[*n - 1].n : 0;
  PetscCall(PetscRealloc((*n + 1) * sizeof(series), list));
  (*list)[(*n)++] = series;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const FathomSeries *Find(PetscInt n, const FathomSeries list[], const char name[])
{
  while (n--) {
    if (!strcmp(list[n].name, name)) return &list[n];
  }
  return NULL;
}

/*@C
  FathomSamplerAddQuantity - Has the chains record some numbers, and go on until those have converged too

  Logically Collective

  Input Parameters:
+ sampler - the sampler
. name    - the name of the quantity, in letters, digits and underscores; it replaces an earlier one of that name
. n       - how many numbers it has
. compute - computes them at each new state
- ctx     - its context

  Level: intermediate

  Note:
  A sampler records "misfit" by itself, each scalar and each set of zones under its name, and with a field four
  "projections" of it on smooth random functions.

.seealso: `FathomSampler`, `FathomSamplerSummarize()`, `FathomModelComputeState()`
@*/
PetscErrorCode FathomSamplerAddQuantity(FathomSampler sampler, const char name[], PetscInt n, FathomQuantityFn *compute,
                                        void *ctx)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  PetscAssertPointer(name, 2);
  FathomSamplerParts *parts   = sampler->parts;
  FathomSeries       *earlier = (FathomSeries *)Find(parts->nGiven, parts->given, name);
  const size_t        length  = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");

  PetscCheck(length && length < 48 && !name[length], sampler->hdr.comm, PETSC_ERR_ARG_WRONG,
             "The name of a quantity has 1 to 47 letters, digits and underscores, unlike \"%s\"", name);
  PetscCheck(n > 0 && compute, sampler->hdr.comm, PETSC_ERR_ARG_WRONG, "A quantity needs numbers, and a function");
  if (earlier) *earlier = parts->given[--parts->nGiven];
  PetscCall(
    Append(&parts->nGiven, &parts->given, name, (FathomSeries){.n = n, .compute = compute, .ctx = ctx, .block = -1}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The smooth parts of a field are the slowest to mix, since the data leave them wide and bend them. */
static PetscErrorCode CreateProbes(FathomSamplerParts *parts)
{
  const FathomPrior prior = parts->model->prior;

  PetscFunctionBegin;
  PetscCall(VecDuplicateVecs(parts->m, N_PROBES, &parts->probes));
  parts->nProbes = N_PROBES;
  for (PetscInt k = 0; k < N_PROBES; k++) {
    PetscCall(PriorDrawDirection(prior, k, parts->m));
    PetscCall(MatMult(prior->M, parts->m, parts->probes[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A name that is taken, by a block or by a dimension of the files, gets an underscore. */
static PetscErrorCode AppendOwn(FathomSamplerParts *parts, const char stem[], FathomSeries series)
{
  const FathomParameter parameter = parts->model->parameter;
  FathomName            name;

  PetscFunctionBegin;
  PetscCall(PetscStrncpy(name, stem, sizeof(name)));
  while ((series.block < 0 && parameter && NamesFind(&parameter->names, name) >= 0) || !strcmp(name, "chain") ||
         !strcmp(name, "draw") || Find(parts->nSeries, parts->series, name))
    PetscCall(PetscStrlcat(name, "_", sizeof(name)));
  PetscCall(Append(&parts->nSeries, &parts->series, name, series));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerSetUpSeries(FathomSampler sampler)
{
  FathomSamplerParts   *parts     = sampler->parts;
  const FathomParameter parameter = parts->model->parameter;
  PetscBool             field     = (PetscBool)!parameter;

  PetscFunctionBegin;
  PetscCall(AppendOwn(parts, "misfit", (FathomSeries){.n = 1, .block = -1}));
  for (PetscInt b = 0; parameter && b < parameter->names.n; b++) {
    const FathomParameterBlock *block = &parameter->blocks[b];

    field |= block->kind == FATHOM_KIND_FIELD || block->kind == FATHOM_KIND_CELLS;
    if (block->kind == FATHOM_KIND_ZONES || block->kind == FATHOM_KIND_SCALAR)
      PetscCall(
        AppendOwn(parts, parameter->names.names[b], (FathomSeries){.n = PetscMax(block->zones.n, 1), .block = b}));
  }
  for (PetscInt k = 0; k < parts->nGiven; k++) PetscCall(AppendOwn(parts, parts->given[k].name, parts->given[k]));
  if (field) PetscCall(AppendOwn(parts, "projections", (FathomSeries){.n = N_PROBES, .block = -1}));
  if (field) PetscCall(CreateProbes(parts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerComputeSeries(FathomSampler sampler, PetscReal values[])
{
  const FathomSamplerParts *parts     = sampler->parts;
  const FathomParameter     parameter = parts->model->parameter;

  PetscFunctionBegin;
  values[0] = parts->misfit;
  for (const FathomSeries *series = parts->series + 1; series < parts->series + parts->nSeries; series++) {
    if (series->compute) PetscCall(series->compute(parts->m, values + series->first, series->ctx));
    else if (series->block < 0) PetscCall(VecMDot(parts->m, parts->nProbes, parts->probes, values + series->first));
    else {
      const FathomParameterBlock *block = &parameter->blocks[series->block];

      PetscCall(VecGetPart_Internal(parts->m, block->start, block->values));
      PetscCall(VecGather_Internal(block->values, values + series->first));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerDiagnose(FathomSampler sampler, PetscBool all, FathomSamplerReason *reason)
{
  FathomSamplerParts  *parts  = sampler->parts;
  FathomSamplerStatus *status = &parts->status;
  const PetscInt       first  = parts->slowest;
  PetscReal            figures[FATHOM_NUM_STATISTICS];

  PetscFunctionBegin;
  status->ess  = INFINITY;
  status->rhat = 0;
  *reason      = FATHOM_SAMPLER_CONVERGED;
  for (PetscInt k = 0; k < parts->numbers.width && (all || *reason > 0); k++) {
    parts->slowest = (first + k) % parts->numbers.width;
    PetscCall(RecordSummarize(&parts->numbers, parts->slowest, figures));
    if (PetscIsNanReal(figures[FATHOM_RHAT])) status->ess = 0, status->rhat = INFINITY;
    else {
      status->ess  = PetscMin(status->ess, PetscMin(figures[FATHOM_ESS], figures[FATHOM_TAIL_ESS]));
      status->rhat = PetscMax(status->rhat, figures[FATHOM_RHAT]);
    }
    if (status->ess < parts->ess) *reason = FATHOM_SAMPLER_DIVERGED_ESS;
    if (status->rhat > parts->rhat) *reason = FATHOM_SAMPLER_DIVERGED_RHAT;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindColumn(FathomSampler sampler, const char name[], PetscInt i, PetscInt *column)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  PetscAssertPointer(name, 2);
  const FathomSeries *series = Find(sampler->parts->nSeries, sampler->parts->series, name);

  PetscCheck(sampler->parts->status.reason, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "Call FathomSamplerSolve() first");
  PetscCheck(series && i >= 0 && i < series->n, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "The chains have no number %" PetscInt_FMT " of a quantity \"%s\"", i, name);
  *column = series->first + i;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomSamplerSummarize - Computes the statistics of a number that the chains have recorded

  Not Collective

  Input Parameters:
+ sampler - the sampler
. name    - that of a quantity, a scalar or a set of zones
- i       - which of its numbers, from 0

  Output Parameter:
. statistics - `FATHOM_NUM_STATISTICS` figures

  Level: beginner

.seealso: `FathomSampler`, `FathomStatistic`, `FathomSamplerAddQuantity()`, `FathomSamplerSummarizeParameter()`
@*/
PetscErrorCode FathomSamplerSummarize(FathomSampler sampler, const char name[], PetscInt i, PetscReal statistics[])
{
  PetscInt column = 0;

  PetscFunctionBegin;
  PetscCall(FindColumn(sampler, name, i, &column));
  PetscCall(RecordSummarize(&sampler->parts->numbers, column, statistics));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomSamplerGetDraws - Copies the draws of a number that the chains have recorded

  Not Collective

  Input Parameters:
+ sampler - the sampler
. name    - that of a quantity, a scalar or a set of zones
- i       - which of its numbers, from 0

  Output Parameters:
+ n     - the draws that are kept of each chain, at equal distances
- draws - those of one chain after the other, or pass `NULL`

  Level: intermediate

.seealso: `FathomSampler`, `FathomSamplerSummarize()`, `FathomSamplerSetMemory()`
@*/
PetscErrorCode FathomSamplerGetDraws(FathomSampler sampler, const char name[], PetscInt i, PetscInt *n,
                                     PetscReal draws[])
{
  PetscInt column = 0;

  PetscFunctionBegin;
  PetscCall(FindColumn(sampler, name, i, &column));
  if (n) *n = sampler->parts->numbers.n;
  if (draws) RecordGetColumn(&sampler->parts->numbers, column, draws);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomSamplerSummarizeParameter - Computes the statistics of each entry of the parameter

  Collective

  Input Parameter:
. sampler - the sampler

  Output Parameter:
. statistics - `FATHOM_NUM_STATISTICS` vectors of the caller's, like the parameter; those that are `NULL` are skipped

  Level: beginner

  Note:
  They come from the draws that `FathomSamplerSetMemory()` has room for, and so do their errors.

.seealso: `FathomSampler`, `FathomStatistic`, `FathomSamplerSummarize()`
@*/
PetscErrorCode FathomSamplerSummarizeParameter(FathomSampler sampler, Vec statistics[])
{
  PetscScalar *arrays[FATHOM_NUM_STATISTICS] = {NULL};
  PetscReal    figures[FATHOM_NUM_STATISTICS];

  PetscFunctionBegin;
  PetscValidHeaderSpecific(sampler, FATHOM_SAMPLER_CLASSID, 1);
  const FathomSamplerParts *parts = sampler->parts;

  PetscCheck(parts->status.reason, sampler->hdr.comm, PETSC_ERR_ARG_WRONGSTATE, "Call FathomSamplerSolve() first");
  for (int k = 0; k < FATHOM_NUM_STATISTICS; k++) {
    if (statistics[k])
      PetscCall(VecCheckLike_Internal(statistics[k], "A vector of statistics", parts->m, "the parameter"));
    if (statistics[k]) PetscCall(VecGetArrayWrite(statistics[k], &arrays[k]));
  }
  for (PetscInt i = 0; i < parts->fields.width; i++) {
    PetscCall(RecordSummarize(&parts->fields, i, figures));
    for (int k = 0; k < FATHOM_NUM_STATISTICS; k++) {
      if (arrays[k]) arrays[k][i] = figures[k];
    }
  }
  for (int k = 0; k < FATHOM_NUM_STATISTICS; k++) {
    if (statistics[k]) PetscCall(VecRestoreArrayWrite(statistics[k], &arrays[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
