/* The parameters of PCAMGSINGLE: one table behind its options, setters, getters and view. */
#pragma once

#include <petscviewer.h>
#include "src/sys/sys.h"

/* Those that one name sets together are adjacent. */
typedef enum {
  AMG_DEVICE,
  AMG_CYCLE_TYPE,
  AMG_MAX_LEVELS,
  AMG_MAX_ITER,
  AMG_TOL,
  AMG_DIAGONAL_SHIFT,
  AMG_COARSEN_TYPE,
  AMG_MEASURE_TYPE,
  AMG_STRONG_THRESHOLD,
  AMG_MAX_ROW_SUM,
  AMG_AGG_NL,
  AMG_AGG_NUM_PATHS,
  AMG_INTERP_TYPE,
  AMG_P_MAX,
  AMG_TRUNCFACTOR,
  AMG_KEEPTRANSPOSE,
  AMG_RELAX_TYPE_DOWN,
  AMG_RELAX_TYPE_UP,
  AMG_RELAX_TYPE_COARSE,
  AMG_GRID_SWEEPS_DOWN,
  AMG_GRID_SWEEPS_UP,
  AMG_GRID_SWEEPS_COARSE,
  AMG_NO_CF,
  AMG_RELAX_WEIGHT,
  AMG_OUTER_RELAX_WEIGHT,
  AMG_CHEBY_ORDER,
  AMG_CHEBY_FRACTION,
  AMG_CHEBY_EIG_EST,
  AMG_NUMFUNCTIONS,
  AMG_NODAL_COARSEN,
  AMG_NODAL_COARSEN_DIAG,
  AMG_VEC_INTERP_VARIANT,
  AMG_VEC_INTERP_QMAX,
  AMG_VEC_INTERP_SMOOTH,
  AMG_INTERP_REFINE,
  AMG_MAX_COARSE_SIZE,
  AMG_MIN_COARSE_SIZE,
  AMG_SEQ_THRESHOLD,
  AMG_REDUNDANT,
  AMG_PRINT_STATISTICS,
  AMG_POOL_SIZE,
  AMG_POOL_KEEP,
  AMG_SPMV,
  AMG_SPGEMM,
  AMG_GPU_AWARE_MPI,
  AMG_NUM_PARAMETERS
} AMGParameter;

/* hypre's numbers for the relaxations that the code tells apart. */
enum {
  AMG_RELAX_FORWARD     = 3,
  AMG_RELAX_BACKWARD    = 4,
  AMG_RELAX_L1_SSOR     = 8,
  AMG_RELAX_ELIMINATION = 9,
  AMG_RELAX_L1_FORWARD  = 13,
  AMG_RELAX_L1_BACKWARD = 14,
  AMG_RELAX_CG          = 15,
  AMG_RELAX_CHEBYSHEV   = 16,
  AMG_RELAX_L1_JACOBI   = 18
};

/* The same for interpolations. */
enum { AMG_INTERP_MULTIPASS = 4, AMG_INTERP_MULTIPASS_WTS = 5, AMG_INTERP_STANDARD = 8, AMG_INTERP_STANDARD_WTS = 9 };
enum { AMG_INTERP_EXT = 14, AMG_INTERP_EXT_E_MM = 18 };

/* Whose kernel multiplies on a device. */
enum { AMG_PRODUCT_AUTO, AMG_PRODUCT_HYPRE, AMG_PRODUCT_VENDOR };

/* Integers and flags are held as reals, and a choice as hypre's number for it. */
typedef struct {
  PetscReal value[AMG_NUM_PARAMETERS];
  PetscBool given[AMG_NUM_PARAMETERS]; /* the others follow the defaults of the host or the device */
} AMGParameters;

typedef enum { AMG_INT, AMG_REAL, AMG_CHOICE, AMG_FLAG } AMGKind;

/* A value on its way to or from the user; flags travel as integers. */
typedef struct {
  AMGKind     kind;
  PetscReal   number;
  const char *choice;
} AMGValue;

/* Sets the parameters that were not given. */
FATHOM_INTERN void           AMGParametersSetDefaults(AMGParameters *parameters);
FATHOM_INTERN PetscErrorCode AMGParametersSet(MPI_Comm comm, AMGParameters *parameters, const char name[],
                                              const AMGValue *value);
FATHOM_INTERN PetscErrorCode AMGParametersGet(const AMGParameters *parameters, const char name[], AMGValue *value);
FATHOM_INTERN PetscErrorCode AMGParametersSetFromOptions(AMGParameters   *parameters,
                                                         PetscOptionItems PetscOptionsObject);
/* An error if hypre cannot run this combination, or would run some part on the host from the memory of a device. */
FATHOM_INTERN PetscErrorCode AMGParametersCheck(MPI_Comm comm, const AMGParameters *parameters);
/* Prints the parameters, and beside each the value in `used`, which may be NULL, where that differs. */
FATHOM_INTERN PetscErrorCode AMGParametersView(const AMGParameters *parameters, const AMGParameters *used,
                                               PetscViewer viewer);
