/* Fathom: fast solvers, preconditioners and element kernels for PETSc, and Bayesian inversion built on them. */
#pragma once

#include <fathom/sys.h>
#include <fathom/cyclic.h>
#include <fathom/device.h>
#include <fathom/kernels.h>

/* The compiler says why a complex build lacks the functions below. */
#pragma push_macro("FATHOM_EXTERN")
#if PetscDefined(USE_COMPLEX) && PetscHasAttribute(unavailable)
  #undef FATHOM_EXTERN
  #define FATHOM_EXTERN extern __attribute__((unavailable("it " FATHOM_NEEDS_REAL)))
#endif
#include <fathom/aijsingle.h>
#include <fathom/amgsingle.h>
#include <fathom/design.h>
#include <fathom/ensemble.h>
#include <fathom/evidence.h>
#include <fathom/experiment.h>
#include <fathom/expression.h>
#include <fathom/field.h>
#include <fathom/form.h>
#include <fathom/fusedcg.h>
#include <fathom/hints.h>
#include <fathom/laplace.h>
#include <fathom/mesh.h>
#include <fathom/mixed.h>
#include <fathom/model.h>
#include <fathom/multigrid.h>
#include <fathom/options.h>
#include <fathom/parameter.h>
#include <fathom/points.h>
#include <fathom/prediction.h>
#include <fathom/problem.h>
#include <fathom/progress.h>
#include <fathom/random.h>
#include <fathom/refine.h>
#include <fathom/replicated.h>
#include <fathom/rocg.h>
#include <fathom/rsncg.h>
#include <fathom/sampler.h>
#include <fathom/study.h>
#pragma pop_macro("FATHOM_EXTERN")
