/* The draws of several chains. */
#include "src/sampler/record.h"
#include <fathom/sampler.h>

PetscErrorCode RecordSetUp(PetscInt nChains, PetscInt width, PetscInt capacity, FathomRecord *record)
{
  PetscFunctionBegin;
  PetscCall(RecordReset(record));
  *record = (FathomRecord){.nChains = nChains, .width = width, .capacity = capacity, .stride = 1};
  PetscCall(PetscMalloc1((size_t)nChains * capacity * width + 1, &record->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecordReserve(FathomRecord *record, PetscInt last)
{
  PetscFunctionBegin;
  for (; last / record->stride > record->capacity; record->stride *= 2) {
    record->n /= 2;
    for (PetscInt chain = 0; chain < record->nChains; chain++) {
      for (PetscInt slot = 0; slot < record->n; slot++)
        PetscCall(PetscArraycpy(RecordRow(record, chain, slot), RecordRow(record, chain, 2 * slot + 1), record->width));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscReal *RecordPlace(const FathomRecord *record, PetscInt chain, PetscInt draw)
{
  return draw > 0 && draw % record->stride == 0 ? RecordRow(record, chain, draw / record->stride - 1) : NULL;
}

PetscErrorCode RecordShare(FathomRecord *record, FathomEnsemble ensemble, PetscInt last)
{
  PetscFunctionBegin;
  for (; record->n < last / record->stride; record->n++) {
    for (PetscInt chain = 0; chain < record->nChains; chain++)
      PetscCall(EnsembleShareReals(ensemble, chain, record->width, RecordRow(record, chain, record->n)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

void RecordGetColumn(const FathomRecord *record, PetscInt column, PetscReal draws[])
{
  for (PetscInt chain = 0; chain < record->nChains; chain++) {
    for (PetscInt slot = 0; slot < record->n; slot++) *draws++ = RecordRow(record, chain, slot)[column];
  }
}

PetscErrorCode RecordSummarize(const FathomRecord *record, PetscInt column, PetscReal statistics[])
{
  PetscReal *draws;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(record->nChains * record->n, &draws));
  RecordGetColumn(record, column, draws);
  PetscCall(FathomSummarizeChains(record->nChains, record->n, draws, statistics));
  PetscCall(PetscFree(draws));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecordReset(FathomRecord *record)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(record->values));
  *record = (FathomRecord){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
