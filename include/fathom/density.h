/* The C side of a density: a PDE's weak residual at one quadrature point. fathom/density.hpp writes one. */
#pragma once

#include <fathom/space.h>

/*E
  FathomBlock - A derivative of the weak residual r(u, m, p) in the state u, the parameter m and the adjoint p

  Values:
+ `FATHOM_BLOCK_JACOBIAN`           - A, in p and u: state by state
. `FATHOM_BLOCK_JACOBIAN_TRANSPOSE` - its transpose
. `FATHOM_BLOCK_C`                  - in p and m: state by parameter
. `FATHOM_BLOCK_WUU`                - twice in u: state by state
. `FATHOM_BLOCK_WUM`                - in u and m: state by parameter
- `FATHOM_BLOCK_WMM`                - twice in m: parameter by parameter

  Level: intermediate

.seealso: `FathomFormComputeBlock()`
E*/
typedef enum {
  FATHOM_BLOCK_JACOBIAN,
  FATHOM_BLOCK_JACOBIAN_TRANSPOSE,
  FATHOM_BLOCK_C,
  FATHOM_BLOCK_WUU,
  FATHOM_BLOCK_WUM,
  FATHOM_BLOCK_WMM
} FathomBlock;
FATHOM_EXTERN const char *const FathomBlocks[];

/* Of the structs below. It rises when they change, and the library refuses a density that was compiled with another. */
#define FATHOM_DENSITY_VERSION 4

#define FATHOM_DENSITY_MAX_FIELDS 8

/*
  Quadrature points that the library hands to a density. Every array is in kernel memory, as [group][entry][lane] with
  `width` points to a group. The entries of a field are its components' values, then their gradients. On an interior face the
  components of the outer side follow those of the inner.
*/
typedef struct {
  PetscCount       n;
  int              width;
  const PetscReal *constants;
  const PetscReal *site[2]; /* of each side: the coordinates, the normal and the label */
  const PetscReal *maps[2]; /* the derivatives of the reference coordinates by rows, and the weight */
  const PetscReal *u, *m, *p, *auxiliary;
  const PetscReal *rates[2]; /* the first and second derivative of u in time, as far as the density reads them */
  PetscReal       *out;      /* the residual's entries, or a block's by rows */
  PetscReal        time;
  PetscReal seeds[2][3]; /* how u and its rates change along a block's first derivative in the state, and its second */
  int       degree;      /* of the state */
  PetscBool simplex;
} FathomDensityPoints;

/*
  The derivatives of the residual, the Jacobian and C along a direction in the constants, and the second derivative of the
  residual along two. The directions follow the constants in their array.
*/
typedef enum {
  FATHOM_TANGENT_RESIDUAL,
  FATHOM_TANGENT_JACOBIAN,
  FATHOM_TANGENT_C,
  FATHOM_TANGENT_SECOND
} FathomTangent;

/* The kernels of one of a density's functions; all NULL if it lacks that. */
typedef struct {
  PetscErrorCode (*residual)(const FathomDensityPoints *);
  PetscErrorCode (*block)(const FathomDensityPoints *, FathomBlock);
  PetscErrorCode (*tangent)(const FathomDensityPoints *,
                            FathomTangent); /* NULL unless it is differentiable in its constants */
} FathomDensityKernels;

/* What a density tells the library about itself. FATHOM_DENSITY() fills it in. */
typedef struct {
  int         version; /* FATHOM_DENSITY_VERSION */
  const char *name;
  PetscInt    nState, nParameters, nAuxiliary; /* components */
  PetscInt    nConstants;
  PetscInt    nRates;                           /* 1 if it reads the state's rate, and 2 with the acceleration */
  PetscBool   timed;                            /* it reads the time */
  PetscBool   linear;                           /* in the state and its rates */
  PetscBool   displacement;                     /* rigid motions of the state cost little */
  PetscBool   differentiable;                   /* in its constants */
  PetscBool (*defaults)(PetscReal constants[]); /* false if there are none */
  FathomDensityKernels kernels[2];              /* in cells or on the boundary, and on interior faces */

  /* Into which its state divides, with degrees that count from that of the state; none if it leaves that open. */
  PetscInt          nFields;
  FathomFieldLayout fields[FATHOM_MAX_FIELDS];
} FathomDensity;

/*S
  FathomDensityFn - Describes a density in `dim` dimensions; `FATHOM_DENSITY()` defines such a function

  Level: intermediate

.seealso: `FathomFormSetDensity()`, `FathomDensityDiffusion`
S*/
typedef PetscErrorCode FathomDensityFn(PetscInt dim, FathomDensity *density);

FATHOM_EXTERN PetscErrorCode FathomDensityRegister(const char name[], FathomDensityFn *density);
FATHOM_EXTERN PetscErrorCode FathomDensityFind(const char name[], FathomDensityFn **density);
FATHOM_EXTERN PetscErrorCode FathomDensityCompile(MPI_Comm comm, const char source[], FathomDensityFn **density);

/* Ready densities */
FATHOM_EXTERN FathomDensityFn  FathomDensityDiffusion;
FATHOM_EXTERN FathomDensityFn  FathomDensityHeat;
FATHOM_EXTERN FathomDensityFn  FathomDensityAdvection;
FATHOM_EXTERN FathomDensityFn  FathomDensityElasticity;
FATHOM_EXTERN FathomDensityFn  FathomDensityHelmholtz;
FATHOM_EXTERN FathomDensityFn  FathomDensityRobin;
FATHOM_EXTERN FathomDensityFn  FathomDensitySource;
FATHOM_EXTERN FathomDensityFn  FathomDensityLoad;
FATHOM_EXTERN FathomDensityFn  FathomDensityVectorLoad;
FATHOM_EXTERN FathomDensityFn  FathomDensityFieldLoad;
FATHOM_EXTERN FathomDensityFn  FathomDensityVectorFieldLoad;
FATHOM_EXTERN FathomDensityFn  FathomDensityStorage;
FATHOM_EXTERN FathomDensityFn  FathomDensityTransientDiffusion;
FATHOM_EXTERN FathomDensityFn  FathomDensityTransport;
FATHOM_EXTERN FathomDensityFn  FathomDensitySteadyTransport;
FATHOM_EXTERN FathomDensityFn  FathomDensityWave;
FATHOM_EXTERN FathomDensityFn  FathomDensityAbsorbing;
FATHOM_EXTERN FathomDensityFn  FathomDensityStokes;
FATHOM_EXTERN FathomDensityFn  FathomDensityGlen;
FATHOM_EXTERN FathomDensityFn  FathomDensityFriction;
FATHOM_EXTERN FathomDensityFn  FathomDensityOutflow;
FATHOM_EXTERN FathomDensityFn  FathomDensityBiot;
FATHOM_EXTERN FathomDensityFn  FathomDensityDGTransport;
FATHOM_EXTERN FathomDensityFn  FathomDensityDGDirichlet;
FATHOM_EXTERN FathomDensityFn *FathomDensityMass(PetscInt nComponents);
