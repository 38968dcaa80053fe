/* PCAMGSINGLE on matrices with several unknowns a node. */
#pragma once

#include <petscpc.h>
#include "pc/amgsingle/parameters.h"

/*
  Collective. Settles the parameters for the operators of the PC, or refuses them, and creates the vectors that the
  interpolation is to hold. Free those with VecDestroyVecs().
*/
FATHOM_INTERN PetscErrorCode AMGFitSystem(PC pc, AMGParameters *parameters, PetscInt *nVectors, Vec *vectors[]);
