/* Fathom: fast solvers, preconditioners and element kernels for PETSc, and Bayesian inversion built on them. */
#pragma once

#include <fathom/sys.h>
#include <fathom/aijsingle.h>
#include <fathom/amgsingle.h>
#include <fathom/cyclic.h>
#include <fathom/device.h>
#include <fathom/ensemble.h>
#include <fathom/field.h>
#include <fathom/form.h>
#include <fathom/fusedcg.h>
#include <fathom/hints.h>
#include <fathom/kernels.h>
#include <fathom/laplace.h>
#include <fathom/mesh.h>
#include <fathom/model.h>
#include <fathom/multigrid.h>
#include <fathom/options.h>
#include <fathom/points.h>
#include <fathom/random.h>
#include <fathom/refine.h>
#include <fathom/rocg.h>
#include <fathom/rsncg.h>
#include <fathom/study.h>
