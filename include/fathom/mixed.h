/* The preconditioner for a state of several fields, such as a velocity and a pressure. */
#pragma once

#include <petscpc.h>
#include <fathom/sys.h>

#define PCMIXED "mixed"
