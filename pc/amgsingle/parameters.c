/* The names, ranges and defaults of BoomerAMG's parameters. Names and choices are PCHYPRE's wherever it has them. */
#include "pc/amgsingle/parameters.h"

typedef struct {
  const char *name;
  int         number;   /* hypre's */
  PetscBool   hostOnly; /* hypre has no device kernels for it */
} Choice;

typedef struct {
  AMGParameter  first;
  int           count; /* of the adjacent parameters that the name sets */
  const char   *name;
  AMGKind       kind;
  PetscReal     initial, low, high;
  const Choice *choices;
  const char   *help;
} Entry;

// clang-format off
#define ANY(name, number)  {name, number, PETSC_FALSE}
#define HOST(name, number) {name, number, PETSC_TRUE}
#define END                ANY(NULL, 0)

static const Choice cycles[]      = {ANY("V", 1), ANY("W", 2), END};
static const Choice measures[]    = {ANY("local", 0), ANY("global", 1), END};
static const Choice products[]    = {
  ANY("auto", AMG_PRODUCT_AUTO), ANY("hypre", AMG_PRODUCT_HYPRE), ANY("vendor", AMG_PRODUCT_VENDOR), END};
static const Choice coarsenings[] = {
  HOST("CLJP", 0), HOST("Ruge-Stueben", 1), HOST("modifiedRuge-Stueben", 3), HOST("Falgout", 6), ANY("PMIS", 8),
  HOST("HMIS", 10), END};
static const Choice interpolations[] = {
  HOST("classical", 0), ANY("direct", 3), ANY("multipass", 4), ANY("multipass-wts", 5), ANY("ext+i", 6),
  HOST("ext+i-cc", 7), HOST("standard", 8), HOST("standard-wts", 9), HOST("FF", 12), HOST("FF1", 13), ANY("ext", 14),
  ANY("ad-wts", 15), ANY("ext-mm", 16), ANY("ext+i-mm", 17), ANY("ext+e-mm", 18), END};
/* The first serves the coarsest level alone. */
static const Choice relaxations[] = {
  ANY("Gaussian-elimination", 9), HOST("Jacobi", 0), HOST("sequential-Gauss-Seidel", 1),
  HOST("seqboundary-Gauss-Seidel", 2), ANY("SOR/Jacobi", 3), ANY("backward-SOR/Jacobi", 4),
  ANY("symmetric-SOR/Jacobi", 6), ANY("l1scaled-SOR/Jacobi", 8), ANY("l1-Gauss-Seidel", 13),
  ANY("backward-l1-Gauss-Seidel", 14), HOST("CG", 15), ANY("Chebyshev", 16), HOST("FCF-Jacobi", 17),
  ANY("l1scaled-Jacobi", 18), END};

#ifdef FATHOM_HAVE_HYPRE_DEVICE
  #define ON_DEVICE 1
#else
  #define ON_DEVICE 0
#endif
#define MANY 1e9
#define INTEGER(initial, low, high) AMG_INT, initial, low, high, NULL
#define REAL(initial, low, high)    AMG_REAL, initial, low, high, NULL
#define CHOICE(initial, choices)    AMG_CHOICE, initial, 0, 0, choices
#define FLAG(initial)               AMG_FLAG, initial, 0, 1, NULL

/* A name for several parameters comes before theirs, so that theirs win. */
static const Entry entries[] = {
  {AMG_DEVICE,             1, "device",                 FLAG(ON_DEVICE),            "Run where the kernels do, with the defaults of a device"},
  {AMG_CYCLE_TYPE,         1, "cycle_type",             CHOICE(1, cycles),          "Cycle"},
  {AMG_MAX_LEVELS,         1, "max_levels",             INTEGER(25, 2, 100),        "Most levels"},
  {AMG_MAX_ITER,           1, "max_iter",               INTEGER(1, 1, MANY),        "Most cycles an application"},
  {AMG_TOL,                1, "tol",                    REAL(0, 0, 1),              "Reduction that ends the cycles; 0 runs all"},
  {AMG_DIAGONAL_SHIFT,     1, "diagonal_shift",         REAL(2.4e-7, 0, 1),         "Relative increase of the diagonal, against rounding"},
  {AMG_COARSEN_TYPE,       1, "coarsen_type",           CHOICE(10, coarsenings),    "Coarsening"},
  {AMG_MEASURE_TYPE,       1, "measure_type",           CHOICE(0, measures),        "Measure of Ruge-Stueben coarsening"},
  {AMG_STRONG_THRESHOLD,   1, "strong_threshold",       REAL(0.4, 0, 1),            "Threshold of a strong connection"},
  {AMG_MAX_ROW_SUM,        1, "max_row_sum",            REAL(0.9, 0.001, 1),        "Relative row sum above which no connection is strong"},
  {AMG_AGG_NL,             1, "agg_nl",                 INTEGER(0, 0, 100),         "Levels of aggressive coarsening"},
  {AMG_AGG_NUM_PATHS,      1, "agg_num_paths",          INTEGER(1, 1, MANY),        "Paths that connect points in aggressive coarsening"},
  {AMG_INTERP_TYPE,        1, "interp_type",            CHOICE(18, interpolations), "Interpolation"},
  {AMG_P_MAX,              1, "P_max",                  INTEGER(4, 0, MANY),        "Most entries in a row of the interpolation; 0 for all"},
  {AMG_TRUNCFACTOR,        1, "truncfactor",            REAL(0, 0, 0.999),          "Relative size below which interpolation weights go"},
  {AMG_KEEPTRANSPOSE,      1, "keeptranspose",          FLAG(0),                    "Store the restrictions"},
  {AMG_RELAX_TYPE_DOWN,    2, "relax_type_all",         CHOICE(8, relaxations + 1), "Relaxation down and up"},
  {AMG_RELAX_TYPE_DOWN,    1, "relax_type_down",        CHOICE(8, relaxations + 1), "Relaxation on the way down"},
  {AMG_RELAX_TYPE_UP,      1, "relax_type_up",          CHOICE(8, relaxations + 1), "Relaxation on the way up"},
  {AMG_RELAX_TYPE_COARSE,  1, "relax_type_coarse",      CHOICE(9, relaxations),     "Solver of the coarsest level"},
  {AMG_GRID_SWEEPS_DOWN,   2, "grid_sweeps_all",        INTEGER(1, 0, MANY),        "Sweeps down and up"},
  {AMG_GRID_SWEEPS_DOWN,   1, "grid_sweeps_down",       INTEGER(1, 0, MANY),        "Sweeps on the way down"},
  {AMG_GRID_SWEEPS_UP,     1, "grid_sweeps_up",         INTEGER(1, 0, MANY),        "Sweeps on the way up"},
  {AMG_GRID_SWEEPS_COARSE, 1, "grid_sweeps_coarse",     INTEGER(1, 0, MANY),        "Sweeps on the coarsest level"},
  {AMG_NO_CF,              1, "no_CF",                  FLAG(1),                    "Relax in the order of the rows, not coarse points then fine"},
  {AMG_RELAX_WEIGHT,       1, "relax_weight_all",       REAL(1, -MANY, MANY),       "Relaxation weight; 0 or -k estimates it, with k CG steps"},
  {AMG_OUTER_RELAX_WEIGHT, 1, "outer_relax_weight_all", REAL(1, -MANY, MANY),       "Outer weight of SOR; -k estimates it with k CG steps"},
  {AMG_CHEBY_ORDER,        1, "cheby_order",            INTEGER(2, 1, 4),           "Order of Chebyshev relaxation"},
  {AMG_CHEBY_FRACTION,     1, "cheby_fraction",         REAL(0.3, 0.001, 1),        "Where in the spectrum Chebyshev's interval starts"},
  {AMG_CHEBY_EIG_EST,      1, "cheby_eig_est",          INTEGER(10, 0, MANY),       "CG steps that estimate the spectrum; 0 bounds it by rows"},
  {AMG_NUMFUNCTIONS,       1, "numfunctions",           INTEGER(0, 0, MANY),        "Unknowns a node; 0 takes the block size"},
  {AMG_NODAL_COARSEN,      1, "nodal_coarsen",          INTEGER(0, 0, 6),           "Norm of the blocks in nodal coarsening; 0 coarsens by unknown"},
  {AMG_NODAL_COARSEN_DIAG, 1, "nodal_coarsen_diag",     INTEGER(0, 0, 2),           "Diagonal of the nodal strength matrix"},
  {AMG_VEC_INTERP_VARIANT, 1, "vec_interp_variant",     INTEGER(0, 0, 3),           "How the near null space enters the interpolation"},
  {AMG_VEC_INTERP_QMAX,    1, "vec_interp_qmax",        INTEGER(0, 0, MANY),        "Most entries a row that it adds; 0 for all"},
  {AMG_VEC_INTERP_SMOOTH,  1, "vec_interp_smooth",      FLAG(0),                    "Smooth the near null space first"},
  {AMG_INTERP_REFINE,      1, "interp_refine",          INTEGER(0, 0, MANY),        "Refinements of the interpolation's weights"},
  {AMG_MAX_COARSE_SIZE,    1, "max_coarse_size",        INTEGER(9, 1, MANY),        "Rows at which coarsening ends"},
  {AMG_MIN_COARSE_SIZE,    1, "min_coarse_size",        INTEGER(1, 0, MANY),        "Fewest rows of the coarsest level"},
  {AMG_SEQ_THRESHOLD,      1, "seq_threshold",          INTEGER(0, 0, MANY),        "Rows at which a level is gathered; 0 for never"},
  {AMG_REDUNDANT,          1, "redundant",              FLAG(0),                    "Solve the gathered level on all ranks, not on one"},
  {AMG_PRINT_STATISTICS,   1, "print_statistics",       FLAG(0),                    "Let hypre print its hierarchy"},
  {AMG_POOL_SIZE,          1, "pool_size",              INTEGER(1024, 0, MANY),     "MiB of a device's freed memory that a set-up may keep for reuse"},
  {AMG_POOL_KEEP,          1, "pool_keep",              INTEGER(512, 0, MANY),      "MiB of those that stay between set-ups"},
  {AMG_SPMV,               1, "spmv",                   CHOICE(0, products),        "Product of a matrix and a vector on a device"},
  {AMG_SPGEMM,             1, "spgemm",                 CHOICE(0, products),        "Product of two matrices on a device"},
  {AMG_GPU_AWARE_MPI,      1, "gpu_aware_mpi",          FLAG(0),                    "Hand device memory to MPI"},
  {AMG_NUM_PARAMETERS,     0, NULL,                     FLAG(0),                    NULL}};
// clang-format on

static const char *const kindNames[] = {"an integer", "a real number", "a choice", "an integer"};

/* A device coarsens and relaxes all rows at once, and is slow to apply a transpose that it has not stored. */
static PetscReal Default(const Entry *entry, PetscBool device)
{
  if (!device) return entry->initial;
  switch (entry->first) {
  case AMG_COARSEN_TYPE:
    return 8; /* PMIS */
  case AMG_RELAX_TYPE_DOWN:
  case AMG_RELAX_TYPE_UP:
    return AMG_RELAX_L1_JACOBI;
  case AMG_KEEPTRANSPOSE:
    return 1;
  default:
    return entry->initial;
  }
}

/* The first entry says where the rest runs. */
void AMGParametersSetDefaults(AMGParameters *parameters)
{
  for (const Entry *entry = entries; entry->name; entry++) {
    if (!parameters->given[entry->first])
      parameters->value[entry->first] = Default(entry, parameters->value[AMG_DEVICE] != 0);
  }
}

static PetscErrorCode FindEntry_Private(MPI_Comm comm, const char name[], AMGKind kind, const Entry **result)
{
  const Entry *entry = entries;

  PetscFunctionBegin;
  while (entry->name && strcmp(entry->name, name)) entry++;
  *result = entry;
  PetscCheck(entry->name, comm, PETSC_ERR_ARG_UNKNOWN_TYPE, "PCAMGSINGLE has no parameter %s", name);
  PetscCheck(kind == entry->kind || (kind == AMG_INT && entry->kind == AMG_FLAG), comm, PETSC_ERR_ARG_WRONG,
             "The parameter %s is %s, not %s", name, kindNames[entry->kind], kindNames[kind]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const Choice *FindChoice(const Entry *entry, PetscReal number)
{
  const Choice *choice = entry->choices;

  while (choice->name && choice->number != number) choice++;
  return choice;
}

static const char *ChoiceName(const Entry *entry, PetscReal number)
{
  return FindChoice(entry, number)->name;
}

static PetscErrorCode ChoiceNumber_Private(MPI_Comm comm, const Entry *entry, const char name[], PetscReal *number)
{
  char all[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  for (const Choice *choice = entry->choices; choice->name; choice++) {
    PetscBool same;

    PetscCall(PetscStrcasecmp(choice->name, name, &same));
    *number = choice->number;
    if (same) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(PetscStrlcat(all, " ", sizeof(all)));
    PetscCall(PetscStrlcat(all, choice->name, sizeof(all)));
  }
  SETERRQ(comm, PETSC_ERR_ARG_UNKNOWN_TYPE, "Unknown %s '%s' for PCAMGSINGLE; the choices are%s", entry->name, name,
          all);
}

PetscErrorCode AMGParametersSet(MPI_Comm comm, AMGParameters *parameters, const char name[], const AMGValue *value)
{
  const Entry *entry;
  PetscReal    number = value->number;

  PetscFunctionBegin;
  PetscCall(FindEntry_Private(comm, name, value->kind, &entry));
  if (entry->kind == AMG_CHOICE) PetscCall(ChoiceNumber_Private(comm, entry, value->choice, &number));
  else
    PetscCheck(number >= entry->low && number <= entry->high, comm, PETSC_ERR_ARG_OUTOFRANGE,
               "The parameter %s must lie in [%g, %g], not be %g", name, entry->low, entry->high, number);
  for (int i = 0; i < entry->count; i++) {
    parameters->value[entry->first + i] = number;
    parameters->given[entry->first + i] = PETSC_TRUE;
  }
  AMGParametersSetDefaults(parameters);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AMGParametersGet(const AMGParameters *parameters, const char name[], AMGValue *value)
{
  const Entry *entry;

  PetscFunctionBegin;
  PetscCall(FindEntry_Private(PETSC_COMM_SELF, name, value->kind, &entry));
  value->number = parameters->value[entry->first];
  if (entry->kind == AMG_CHOICE) value->choice = ChoiceName(entry, value->number);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadOption_Private(AMGParameters *parameters, const Entry *entry, const char stem[],
                                         PetscOptionItems PetscOptionsObject)
{
  AMGValue  value   = {entry->kind, parameters->value[entry->first], NULL};
  PetscInt  integer = (PetscInt)value.number;
  PetscBool flag    = value.number != 0, set;
  char      option[64], text[64];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(option, sizeof(option), "%s%s", stem, entry->name));
  switch (entry->kind) {
  case AMG_INT:
    PetscCall(PetscOptionsInt(option, entry->help, "PCAMGSingleSetInt", integer, &integer, &set));
    value.number = integer;
    break;
  case AMG_FLAG:
    PetscCall(PetscOptionsBool(option, entry->help, "PCAMGSingleSetInt", flag, &flag, &set));
    value.number = flag;
    break;
  case AMG_REAL:
    PetscCall(PetscOptionsReal(option, entry->help, "PCAMGSingleSetReal", value.number, &value.number, &set));
    break;
  case AMG_CHOICE:
    PetscCall(PetscOptionsString(option, entry->help, "PCAMGSingleSetChoice", ChoiceName(entry, value.number), text,
                                 sizeof(text), &set));
    value.choice = text;
    break;
  }
  if (set) PetscCall(AMGParametersSet(PetscOptionsObject->comm, parameters, entry->name, &value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AMGParametersSetFromOptions(AMGParameters *parameters, PetscOptionItems PetscOptionsObject)
{
  const PetscBool help = PetscOptionsObject->printhelp;

  PetscFunctionBegin;
  /* PCHYPRE's spelling comes first, so that ours wins, and -help does not list it. */
  PetscOptionsObject->printhelp = PETSC_FALSE;
  for (const Entry *entry = entries; entry->name; entry++)
    PetscCall(ReadOption_Private(parameters, entry, "-pc_hypre_boomeramg_", PetscOptionsObject));
  PetscOptionsObject->printhelp = help;
  for (const Entry *entry = entries; entry->name; entry++)
    PetscCall(ReadOption_Private(parameters, entry, "-pc_amgsingle_", PetscOptionsObject));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Format_Private(const Entry *entry, PetscReal number, char text[], size_t size)
{
  PetscFunctionBegin;
  if (entry->kind == AMG_CHOICE) PetscCall(PetscStrncpy(text, ChoiceName(entry, number), size));
  else if (entry->kind == AMG_FLAG) PetscCall(PetscStrncpy(text, number ? "true" : "false", size));
  else if (entry->kind == AMG_INT) PetscCall(PetscSNPrintf(text, size, "%" PetscInt_FMT, (PetscInt)number));
  else PetscCall(PetscSNPrintf(text, size, "%g", number));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool RunsOnDevice(const Entry *entry, const PetscReal value[])
{
  const PetscReal number = value[entry->first];

  switch (entry->first) {
  case AMG_NODAL_COARSEN:
  case AMG_VEC_INTERP_VARIANT:
  case AMG_INTERP_REFINE:
  case AMG_SEQ_THRESHOLD:
    return number == 0;
  case AMG_RELAX_WEIGHT:
  case AMG_OUTER_RELAX_WEIGHT:
    return number > 0;
  case AMG_NO_CF:
    return number ||
           (value[AMG_RELAX_TYPE_DOWN] == AMG_RELAX_L1_JACOBI && value[AMG_RELAX_TYPE_UP] == AMG_RELAX_L1_JACOBI);
  default:
    return entry->kind != AMG_CHOICE || !FindChoice(entry, number)->hostOnly;
  }
}

static PetscErrorCode CheckDevice_Private(MPI_Comm comm, const AMGParameters *parameters)
{
  PetscFunctionBegin;
  if (!parameters->value[AMG_DEVICE]) PetscFunctionReturn(PETSC_SUCCESS);
#if defined(FATHOM_HAVE_DEVICE) && !defined(FATHOM_HAVE_HYPRE_DEVICE)
  SETERRQ(comm, PETSC_ERR_SUP_SYS, "PCAMGSINGLE cannot run on the device: Fathom was built with a hypre for the host");
#endif
  for (const Entry *entry = entries; entry->name; entry++) {
    char text[64];

    if (entry->count > 1 || RunsOnDevice(entry, parameters->value)) continue;
    PetscCall(Format_Private(entry, parameters->value[entry->first], text, sizeof(text)));
    SETERRQ(comm, PETSC_ERR_SUP,
            "hypre has no device kernels for %s %s: choose another value, or give PCAMGSINGLE's option device 0",
            entry->name, text);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRelaxation_Private(MPI_Comm comm, const PetscReal value[])
{
  const PetscReal down = value[AMG_RELAX_TYPE_DOWN], up = value[AMG_RELAX_TYPE_UP];

  PetscFunctionBegin;
  /* hypre prepares CG only for the way down and the coarsest level, and there only if it has no Chebyshev to prepare. */
  PetscCheck(up != AMG_RELAX_CG || down == AMG_RELAX_CG, comm, PETSC_ERR_SUP,
             "hypre relaxes with CG on the way up only if it does on the way down: use relax_type_all CG");
  PetscCheck((down != AMG_RELAX_CG && value[AMG_RELAX_TYPE_COARSE] != AMG_RELAX_CG) ||
               (down != AMG_RELAX_CHEBYSHEV && up != AMG_RELAX_CHEBYSHEV),
             comm, PETSC_ERR_SUP, "hypre cannot relax with both CG and Chebyshev");
  /* A singular cycle would pass a test of the preconditioned residual. */
  PetscCheck(value[AMG_GRID_SWEEPS_DOWN] + value[AMG_GRID_SWEEPS_UP] > 0, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "PCAMGSINGLE needs a sweep on the way down or up");
  PetscCheck(value[AMG_OUTER_RELAX_WEIGHT] != 0, comm, PETSC_ERR_ARG_OUTOFRANGE, "outer_relax_weight_all cannot be 0");
  for (int i = AMG_RELAX_WEIGHT; i <= AMG_OUTER_RELAX_WEIGHT; i++)
    PetscCheck(value[i] >= 0 || value[i] <= -2, comm, PETSC_ERR_ARG_OUTOFRANGE,
               "The estimate of a relaxation weight needs at least 2 CG steps: give -2 or less, not %g", value[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AMGParametersCheck(MPI_Comm comm, const AMGParameters *parameters)
{
  PetscFunctionBegin;
  PetscCall(CheckDevice_Private(comm, parameters));
  PetscCall(CheckRelaxation_Private(comm, parameters->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AMGParametersView(const AMGParameters *parameters, const AMGParameters *used, PetscViewer viewer)
{
  PetscFunctionBegin;
  for (const Entry *entry = entries; entry->name; entry++) {
    const PetscReal asked = parameters->value[entry->first], got = used ? used->value[entry->first] : asked;
    char            first[64], second[64];

    if (entry->count > 1) continue;
    PetscCall(Format_Private(entry, asked, first, sizeof(first)));
    PetscCall(Format_Private(entry, got, second, sizeof(second)));
    if (got == asked) PetscCall(PetscViewerASCIIPrintf(viewer, "  %s: %s\n", entry->name, first));
    else PetscCall(PetscViewerASCIIPrintf(viewer, "  %s: %s (%s for this matrix)\n", entry->name, first, second));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
