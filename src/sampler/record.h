/* The draws of several chains, in bounded memory: when it is full, every second draw goes. */
#pragma once

#include "src/sys/ensemble.h"

typedef struct {
  PetscInt   nChains, width, capacity;
  PetscInt   stride, n; /* it holds the draws stride, 2 stride, ..., n stride, counted from 1 */
  PetscReal *values;    /* [chain][capacity][width] */
} FathomRecord;

static inline PetscReal *RecordRow(const FathomRecord *record, PetscInt chain, PetscInt slot)
{
  return record->values + ((size_t)chain * record->capacity + slot) * record->width;
}

FATHOM_INTERN PetscErrorCode RecordSetUp(PetscInt nChains, PetscInt width, PetscInt capacity, FathomRecord *record);
/* Makes room for the draws up to the last. */
FATHOM_INTERN PetscErrorCode RecordReserve(FathomRecord *record, PetscInt last);
/* The place of a chain's draw, or NULL if it is not kept. */
FATHOM_INTERN PetscReal *RecordPlace(const FathomRecord *record, PetscInt chain, PetscInt draw);
/* Collective over the groups, each of which has filled the places of its chains up to the last draw. */
FATHOM_INTERN PetscErrorCode RecordShare(FathomRecord *record, FathomEnsemble ensemble, PetscInt last);
/* Copies one column, as [chain][n]. */
FATHOM_INTERN void           RecordGetColumn(const FathomRecord *record, PetscInt column, PetscReal draws[]);
FATHOM_INTERN PetscErrorCode RecordSummarize(const FathomRecord *record, PetscInt column, PetscReal statistics[]);
FATHOM_INTERN PetscErrorCode RecordReset(FathomRecord *record);
