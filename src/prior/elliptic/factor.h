/* A sparse square root of a prior's matrix. */
#pragma once

#include "src/fem/keys.h"
#include "src/prior/interface/prior.h"

/*
  Collective. F with F^T F = the operator whose components have those constants. It has a row for each cell, component
  and node; keys[cell][component], in kernel memory, name the groups of rows, and no partition changes a group.
*/
FATHOM_INTERN PetscErrorCode CellsFactor(FathomPrior prior, const FathomHelmholtz constants[], Mat *F,
                                         uint64_t *keys[]);
