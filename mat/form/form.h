/* The data of a FathomForm, and the kernels that evaluate its densities. */
#pragma once

#include <fathom/form.h>
#include "mat/element/element.h"
#include "src/fem/dm.h"
#include "src/io/rows.h"
#include "src/sys/object.h"
#include "src/time/steps.h"
#include "mat/form/saddle.h"

FATHOM_INTERN PetscClassId FATHOM_FORM_CLASSID;

#define FATHOM_MAX_AUXILIARY 4
#define FATHOM_MAX_SCALARS   200
enum {
  FATHOM_STATE,
  FATHOM_PARAMETER,
  FATHOM_ADJOINT,
  FATHOM_RATE,
  FATHOM_ACCELERATION,
  FATHOM_AUXILIARY,
  FATHOM_NUM_FIELDS = FATHOM_AUXILIARY + FATHOM_MAX_AUXILIARY
};

/*
  What a derivative in the state is taken in: the stage's U, which moves the rates by their shifts; the rate or the
  acceleration alone; or U alone. The first three are the orders of a step.
*/
typedef enum { FATHOM_BY_STAGE, FATHOM_BY_RATE, FATHOM_BY_ACCELERATION, FATHOM_BY_VALUE } FathomVariation;

typedef enum { FATHOM_ON_CELLS, FATHOM_ON_BOUNDARY, FATHOM_ON_INTERFACES } FathomDomain;

/* A density, and where it is integrated. One on cells is so on the faces between them too, if it has a function for those. */
typedef struct {
  FathomDensityFn *describe; /* NULL in the first integral of a form without FathomFormSetDensity() */
  FathomDomain     domain;
  FathomGroups     groups;
  PetscInt         source;                         /* the one that it acts for, or -1 for all */
  PetscInt         field;                          /* the first of the state that it covers */
  PetscBool        known;                          /* all the parameters that it reads are */
  PetscInt         firstParameter, firstAuxiliary; /* the components at which it starts to read */
  PetscInt         nConstants;
  PetscReal       *constants;

  FathomDensity density;
  PetscReal    *kernelConstants; /* with the defaults filled in; NULL while stale */
} FathomIntegral;

/* The part of an integral that lies in cells, on one face of the reference cell, or on one kind of interface. */
typedef struct {
  const FathomIntegral *integral;
  FathomGeometry        geometry;
  int                   nSides, nFields;              /* of the state that it covers */
  FathomSide           *states;                       /* [side][field] */
  FathomSide            others[2][FATHOM_NUM_FIELDS]; /* [side]: the parameter and the auxiliary fields */
  FathomSchedule        schedule;
  double               *labels[2]; /* [side], in kernel memory, of each cell; NULL without a cell label */
} FathomFormTerm;

typedef enum {
  FATHOM_BINDS_PARAMETER,
  FATHOM_BINDS_CONSTANT,
  FATHOM_BINDS_SCALE,
  FATHOM_BINDS_COURSE, /* a constant that follows a function of time */
  FATHOM_BINDS_FACTOR, /* the same for the rates of a source, or of all with the owner -1 */
  FATHOM_BINDS_BOUNDARY,
  FATHOM_BINDS_VALUES
} FathomBindingKind;

/* An input that takes its value from a named parameter or a function. The last kind is the boundary values of a source. */
typedef struct {
  FathomBindingKind kind;
  char             *name;
  PetscInt          scalar; /* its place among the form's scalars, or -1 */
  PetscInt          owner,
    index; /* the integral or the source; the parameter, the constant or the component, which is -1 for all */
  PetscInt            field; /* of which they are all */
  FathomGroups        groups;
  DMLabel             label; /* of those, in a condition of the DM */
  PetscSimplePointFn *function;
  void               *ctx;
  /* From the set-up: the constrained dofs that it sets, and the function's values there at the start */
  PetscInt   nDofs, *dofs;
  PetscReal *values;
  PetscBool  varies; /* in time, on this rank */
} FathomBinding;

static inline PetscBool BindsConstant(const FathomBinding *binding)
{
  return (PetscBool)(binding->kind == FATHOM_BINDS_CONSTANT || binding->kind == FATHOM_BINDS_COURSE);
}

/* The point sources. */
typedef struct {
  FathomObservations rows;    /* as this rank gave them, with the rates as values; a time is NaN for all times */
  PetscBool          present; /* on some rank */
  Mat                weights; /* made when first needed, as are the rest */
  Vec                rates, sources, work;
  Vec                from, until; /* when each rate holds; NULL if all do throughout */
} FathomPoles;

/* The form on the space without Dirichlet conditions, in which reactions and boundary values are entries like others. */
typedef struct {
  FathomForm       form;
  PetscObjectState state; /* of the original */
  Mat              embedding;
  PetscInt        *places; /* [constrained dof]: its owned entry in that space, or -1 */
} FathomOpenForm;

struct _p_FathomForm {
  PETSCHEADER(int);
  DM              state, parameter;
  PetscInt        quadratureDegree;
  FathomPrecision assemblyPrecision;
  PetscInt        nIntegrals;
  FathomIntegral *integrals;
  Vec             auxiliary[FATHOM_MAX_AUXILIARY];
  char           *cellLabel;

  FathomNames    sources, scalars;
  FathomPoles    poles;
  PetscBool      sourcesFromOptions; /* a second reading would double their rates */
  PetscInt       nBindings;
  FathomBinding *bindings;
  PetscBool      slotted; /* each density reads its own components of the parameter */
  FathomGroups   within;  /* with a label, the form is only its boundary terms on these faces */

  FathomSteps steps;
  PetscBool   stepsFromOptions; /* they have yet to be read, which waits for a density in time */

  /* Where it is evaluated. These change without a new state of the object. */
  PetscInt   source;
  PetscReal *values;     /* of the scalars */
  PetscInt   tangent[2]; /* the scalars in which it is differentiated, or -1 */

  FathomInstant instant;
  Vec           past[FATHOM_ORDERS - 1]; /* borrowed: what the rates have beside their shifts times u; NULL for zero */
  FathomVariation by[2];                 /* of a block's first derivative in the state, and its second */
  PetscBool       timedOnly;             /* the densities that are the same at all times are left out */

  /* From the set-up */
  PetscBool       transient, movingBoundary;
  PetscBool       across;                   /* some terms are on interior faces */
  Vec             rates[FATHOM_ORDERS - 1]; /* work */
  PetscInt        nConditions;
  FathomBinding  *conditions; /* those of the DM */
  FathomDofPlace *places;     /* [constrained dof], if those or others depend on time */
  PetscReal      *fixed;      /* [constrained dof]: the values of the DM's conditions */
  PetscBool       replacesFixed, boundaryStale, loadsChecked;
  MatNullSpace    constant;            /* the pressure, once a Jacobian has left it free */
  PetscBool       floats, flowChecked; /* the first, if the last one has */
  FathomOpenForm  open;
  PetscBool       ready;
  FathomGhosted   fields[FATHOM_NUM_FIELDS]; /* those that the form lacks have no space */
  PetscInt        nTerms;
  FathomFormTerm *terms;
  Vec             boundary; /* a local Vec of the state with its Dirichlet values, once it has been asked for */
  FathomScratch   scratch, chunk;
};

#define FormCheckNotSetUp(form)                                                                                        \
  PetscCheck(!(form)->ready, PetscObjectComm((PetscObject)(form)), PETSC_ERR_ARG_WRONGSTATE,                           \
             "Cannot change this once the FathomForm is set up")

/* Undoes a set-up, or what a failed one left. */
FATHOM_INTERN PetscErrorCode FormReset(FathomForm form);
/* Brings the constants in kernel memory up to date. */
FATHOM_INTERN PetscErrorCode FormLoadConstants(FathomForm form);

/*
  These sweep over the cells of a term. They take the owned entries of each field that they need, in kernel memory, and
  find the rest in the form's fields. None communicates.
*/

/* Adds the cells' residuals to r and to the adjoint's sums. */
FATHOM_INTERN PetscErrorCode FormSumResiduals(FathomForm form, FathomFormTerm *term, const double *const fields[],
                                              double r[]);
/* One block of a term, between two of its sides. It is a term of the matrix. */
typedef struct {
  const FathomSide *rows, *columns;
  FathomTensor      tensor; /* NULL in an assembly */
  unsigned          structure;
} FathomPiece;

/* y += A^T x for the matrix of a sweep, in kernel memory. The ghosts are those of A. */
typedef struct {
  Mat_Element  *A;
  const double *x;
  double       *y;
} FathomPullBack;

/* What a sweep makes of a term. */
typedef struct {
  FathomBlock block;
  PetscBool
      schur; /* the pieces are those of the pressure, with the mass that stands for the rest of its Schur complement */
  int n;
  FathomPiece           pieces[4 * FATHOM_MAX_FIELDS * FATHOM_MAX_FIELDS];
  unsigned              structure; /* of the whole block, which the sweep reports */
  const FathomPullBack *product;   /* to compute while a rounded D still has all its digits; or NULL */
} FathomPieces;

/* Computes the D of each piece, in as little storage as its structure allows. */
FATHOM_INTERN PetscErrorCode FormLinearize(FathomForm form, FathomFormTerm *term, const double *const fields[],
                                           FathomPieces *pieces);
/* Adds the pieces to an assembly, with D for one chunk of cells at a time. */
FATHOM_INTERN PetscErrorCode FormAssemble(FathomForm form, FathomFormTerm *term, const double *const fields[],
                                          const FathomAssembly *assembly, FathomPieces *pieces);

/* Whether each term has one piece. */
static inline PetscBool FormIsSimple(FathomForm form)
{
  return form->fields[FATHOM_STATE].space->nFields == 1 && !form->across ? PETSC_TRUE : PETSC_FALSE;
}

static inline int BlockRows(FathomBlock block)
{
  return block == FATHOM_BLOCK_WMM ? FATHOM_PARAMETER : FATHOM_STATE;
}

static inline int BlockColumns(FathomBlock block)
{
  return block == FATHOM_BLOCK_C || block >= FATHOM_BLOCK_WUM ? FATHOM_PARAMETER : FATHOM_STATE;
}

/* Calls a density's function, and refuses a density that this library cannot evaluate. */
FATHOM_INTERN PetscErrorCode FormDescribe(FathomForm form, FathomDensityFn *describe, PetscInt dim,
                                          FathomDensity *density);

FATHOM_INTERN PetscErrorCode FormGetIntegral(FathomForm form, PetscInt k, FathomIntegral **integral);

/* Collective. The residual without the point sources. */
FATHOM_INTERN PetscErrorCode FormSumDensities(FathomForm form, Vec u, Vec m, Vec r);

/*
  Collective. FathomFormComputeBlock() for a MATELEMENT of a simple form, which then has products in single precision alone,
  in half the memory. Given x, it also sets y = A^T x in double precision.
*/
FATHOM_INTERN PetscErrorCode FormComputeRoundedBlock(FathomForm form, FathomBlock block, const Vec point[], Mat A,
                                                     Vec x, Vec y);
/* Collective. Makes S, which may be NULL, a MATELEMENT on the pressure that is near its Schur complement in the Jacobian. */
FATHOM_INTERN PetscErrorCode FormComputeSchur(FathomForm form, Vec u, Vec m, Mat *S);
/* Whether a density declares that its first field is a displacement or a velocity. */
FATHOM_INTERN PetscBool FormHasDisplacement(FathomForm form);
/* Collective. Refuses a density that reads a parameter where that has no values. */
FATHOM_INTERN PetscErrorCode FormCheckSupport(FathomForm form, const FathomIntegral *integral, DM parameter,
                                              const char name[]);

/* sources.c */
/* Collective. The form adds its sources and times to the use. */
FATHOM_INTERN PetscErrorCode FormLoadRows(FathomForm form, FathomTableUse use, const char path[], const char prefix[],
                                          FathomObservations *rows);
/* Whether the sources differ in their points alone. */
FATHOM_INTERN PetscBool      FormSharesDensities(FathomForm form);
FATHOM_INTERN PetscErrorCode FormAddSource(FathomForm form, const char name[], PetscInt *source);

/* poles.c */
/* Collective. Locates the points, and refuses one outside the mesh. */
FATHOM_INTERN PetscErrorCode FormSetUpPoles(FathomForm form);
FATHOM_INTERN PetscErrorCode FormResetPoles(FathomForm form);
/* Collective. Adds their term to a residual. */
FATHOM_INTERN PetscErrorCode FormAddPoles(FathomForm form, Vec r);

/* time.c */
/* Collective. Reads the options of the steps, if they are wanted and the form has become transient. */
FATHOM_INTERN PetscErrorCode FormReadSteps(FathomForm form);
/* Collective. Says whether the form is transient, and if so reads and checks its steps. */
FATHOM_INTERN PetscErrorCode FormSetUpSteps(FathomForm form, PetscBool *transient);
FATHOM_INTERN PetscErrorCode FormSetInstant(FathomForm form, const FathomInstant *instant);
FATHOM_INTERN PetscBool      FormIsTimed(FathomForm form, const FathomIntegral *integral);
/* The function of a binding at the instant. */
FATHOM_INTERN PetscErrorCode FormEvaluateCourse(FathomForm form, const FathomBinding *binding, PetscReal *value);
/* Collective. Evaluates every such function at every step, and refuses a value that is not finite. */
FATHOM_INTERN PetscErrorCode FormCheckCourses(FathomForm form);
/* Collective. Whether the Jacobian of a linear form, or its derivative in a rate, differs between the steps. */
FATHOM_INTERN PetscErrorCode FormOperatorVaries(FathomForm form, Vec m, PetscBool *varies);

/* bindings.c */
FATHOM_INTERN PetscErrorCode FormBind(FathomForm form, const FathomBinding *given);
FATHOM_INTERN PetscErrorCode FormCheckBindings(FathomForm form);
FATHOM_INTERN PetscErrorCode FormDropBindings(FathomForm form);
FATHOM_INTERN PetscBool      FormBinds(FathomForm form, FathomBindingKind kind, PetscInt scalar);
/* Whether a density has a share in the selected source, and in the derivative that is being taken. */
FATHOM_INTERN PetscBool FormActs(FathomForm form, const FathomIntegral *integral);
/* Gives each density its components of the parameter, and lists their names, in an array for PetscFree(). */
FATHOM_INTERN PetscErrorCode FormAssignSlots(FathomForm form, const FathomNames *defaults, PetscInt *n,
                                             const char **names[]);
FATHOM_INTERN PetscErrorCode FormSetScalars(FathomForm form, const PetscReal values[]);
/* From now on the residual, the Jacobian and C are their derivatives in a scalar; with two, the residual its second. */
FATHOM_INTERN PetscErrorCode FormSetTangent(FathomForm form, PetscInt first, PetscInt second);

/* boundary.c; the arrays are by constrained dof */
FATHOM_INTERN PetscErrorCode FormSetUpBoundary(FathomForm form);
FATHOM_INTERN PetscErrorCode FormResetBoundary(FathomForm form);
/* The values for a source, or 0 for -1, with those of the scalars over them; NULL scalars are 0. Orders above 0 are rates. */
FATHOM_INTERN PetscErrorCode FormComposeBoundary(FathomForm form, PetscInt source, const PetscReal scalars[], int order,
                                                 PetscReal values[]);
/* Brings the values in the kernels' memory and in the local vector up to date. */
FATHOM_INTERN PetscErrorCode FormLoadBoundary(FathomForm form);
/* The present values of the constrained dofs, for PetscFree(). */
FATHOM_INTERN PetscErrorCode FormGetFixed(FathomForm form, PetscReal *values[]);
/* Makes form->boundary, which FormLoadBoundary() then keeps up to date. */
FATHOM_INTERN PetscErrorCode FormKeepBoundaryVec(FathomForm form);

/* copy.c; collective */
FATHOM_INTERN PetscErrorCode FormSetUpOpen(FathomForm form);
FATHOM_INTERN PetscErrorCode FormResetOpen(FathomForm form);
/* The boundary terms on some faces alone, on the open space. */
FATHOM_INTERN PetscErrorCode FormCreateWithin(FathomForm form, const FathomGroups *faces, FathomForm *within);
