/* A sparse factorization that every rank holds, for blocks of right-hand sides. */
#pragma once

#include <petscpc.h>
#include <fathom/sys.h>

#define PCREPLICATED "replicated"
