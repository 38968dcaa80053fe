/* Conjugate gradients with one reduction and one vector update in an iteration. */
#pragma once

#include <petscksp.h>

#define KSPFUSEDCG "fusedcg"
