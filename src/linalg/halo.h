/* The exchange of entries between the ranks that own them and the ranks that hold copies, in either precision. */
#pragma once

#include <petscsf.h>
#include "src/sys/memory.h"

typedef struct _n_FathomHalo *FathomHalo;

/*
  The entries of a vector at one node, of which some follow from the others. They count as a kernel's do: the owned ones,
  and then those in the array of the ghosts, where all that follow lie.
*/
typedef struct {
  int    entries[3];
  int    follow;        /* a bit for each that does */
  double weights[3][3]; /* [one that follows][one that it follows]; the rest are zero */
} FathomTie;

/* Collective. Ghost i is a copy of the entry with the global index ghosts[i] in the layout. */
FATHOM_INTERN PetscErrorCode HaloCreate(PetscLayout layout, PetscInt n, const PetscInt ghosts[], FathomHalo *halo);
FATHOM_INTERN PetscErrorCode HaloDestroy(FathomHalo *halo);
/* From now on an update also sets the entries that follow others, and a sum hands theirs on to those. */
FATHOM_INTERN PetscErrorCode HaloSetTies(FathomHalo halo, PetscInt n, const FathomTie ties[]);

/* Collective. All arrays are in kernel memory. One update and one sum may be in flight at a time. */
FATHOM_INTERN PetscErrorCode HaloUpdateBegin(FathomHalo halo, FathomPrecision precision, const void *owned,
                                             void *ghosts);
FATHOM_INTERN PetscErrorCode HaloUpdateEnd(FathomHalo halo, FathomPrecision precision, void *ghosts);
/* Adds the ghosts to their owners' entries, which may change between the two calls. */
FATHOM_INTERN PetscErrorCode HaloSumBegin(FathomHalo halo, FathomPrecision precision, void *ghosts);
FATHOM_INTERN PetscErrorCode HaloSumEnd(FathomHalo halo, FathomPrecision precision, const void *ghosts, void *owned);

/* The same for bundles. They end as the others do. */
FATHOM_INTERN PetscErrorCode HaloUpdateBundleBegin(FathomHalo halo, FathomPrecision precision, const void *owned,
                                                   void *ghosts);
FATHOM_INTERN PetscErrorCode HaloSumBundleBegin(FathomHalo halo, FathomPrecision precision, void *ghosts);
