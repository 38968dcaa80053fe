/* What experiments need of a FathomPDE beyond its public interface. */
#pragma once

#include <fathom/pde.h>
#include "src/fem/coarsen.h"
#include "src/io/rows.h"
#include "src/linalg/check.h"
#include "src/linalg/saddle.h"
#include "src/sys/object.h"
#include "src/sys/stamp.h"

/* Adds all that bears on the state. */
FATHOM_INTERN FathomStamp PDEStamp(FathomStamp stamp, FathomPDE pde);

/* Of a PDE that is set up. */
FATHOM_INTERN PetscInt PDECountSources(FathomPDE pde);
FATHOM_INTERN PetscInt PDECountUnknowns(FathomPDE pde); /* of one source, with a form */
/* Whether its state is more than a vector of the form's DM; whether it has chosen a factorization. */
FATHOM_INTERN PetscBool PDEIsStacked(FathomPDE pde);
FATHOM_INTERN PetscBool PDEIsDirect(FathomPDE pde);
FATHOM_INTERN PetscBool PDEIsLinear(FathomPDE pde);
FATHOM_INTERN PetscBool PDEIsTransient(FathomPDE pde);
FATHOM_INTERN PetscBool PDEHasSecondDerivatives(FathomPDE pde);
/* What each rank may spend so that the sources need not compute their blocks anew for each product. At first it is 0. */
FATHOM_INTERN void PDEAllowMemory(FathomPDE pde, PetscReal MiB);
/* Frees all blocks but the Jacobian, until they are next needed. */
FATHOM_INTERN PetscErrorCode PDEReleaseBlocks(FathomPDE pde);

/* Collective. The state of FathomPDECreateVecs(), for the library's own use: it spares the DM a global section. */
FATHOM_INTERN PetscErrorCode PDECreateState(FathomPDE pde, Vec *u);

FATHOM_INTERN PetscErrorCode PDEGetKSP(FathomPDE pde, KSP *ksp);

/* Collective. The same equation on the coarser mesh, or NULL. */
FATHOM_INTERN PetscErrorCode PDECoarsen(FathomPDE pde, FathomCoarsening *coarsening, FathomPDE *coarse);

/* Collective. FathomPDESolve() and FathomPDESolveLinearized() to rtol, on a PDE that is set up. If `warm`, the result holds a guess. */
FATHOM_INTERN PetscErrorCode PDESolveTo(FathomPDE pde, Vec m, PetscReal rtol, PetscBool warm, Vec u,
                                        PetscBool *converged);
FATHOM_INTERN PetscErrorCode PDESolveLinearizedTo(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose,
                                                  PetscReal rtol, PetscBool warm, Vec b, Vec x, PetscBool *converged);

FATHOM_INTERN PetscErrorCode PDESolveLinearizedMany(FathomPDE pde, const FathomPDEPoint *point, PetscBool transpose,
                                                    PetscReal rtol, PetscBool warm, PetscInt n, const Vec b[],
                                                    const Vec x[], PetscBool *converged);
/* Lends n vectors like the state of one source. They last until the next call, or the next solve for several sources. */
FATHOM_INTERN PetscErrorCode PDEGetColumns(FathomPDE pde, PetscInt n, const Vec *columns[]);
/* Whether PDESolveLinearizedMany() and the solves for several sources cost much less than as many single solves. The Jacobian must be there. */
FATHOM_INTERN PetscErrorCode PDETakesBundles(FathomPDE pde, PetscBool *takes);

/* alpha B x for a block B other than the Jacobian, or with its transpose. */
typedef struct {
  FathomBlock block;
  PetscBool   transpose;
  PetscReal   alpha;
  Vec         x;
} FathomBlockProduct;

/* Collective. Adds up to three products to y, in one pass where the PDE can. The first has the state and the parameter. */
FATHOM_INTERN PetscErrorCode PDEAddProducts(FathomPDE pde, const FathomPDEPoint *point, PetscInt n,
                                            const FathomBlockProduct products[], Vec y);
/* The same for `count` vectors y, to rtol. Product k takes its vectors from x[k], and not from itself. */
FATHOM_INTERN PetscErrorCode PDEAddProductsMany(FathomPDE pde, const FathomPDEPoint *point, PetscReal rtol, PetscInt n,
                                                const FathomBlockProduct products[], PetscInt count,
                                                const Vec *const x[], const Vec y[]);
FATHOM_INTERN PetscErrorCode PDEGetBlockMatType(FathomPDE pde, MatType *type);
/* Collective. Adds unknowns for the state and the adjoint, and the blocks between those and the parameter's; or refuses. */
FATHOM_INTERN PetscErrorCode PDEExpand(FathomPDE pde, const FathomPDEPoint *point, PetscBool gaussNewton,
                                       FathomSaddle saddle, PetscInt parameter, PetscInt *state);

/* Collective. For a PDE with a form, the values of the rows are B u + offsets. In time u is what the recorder of B reads. */
FATHOM_INTERN PetscErrorCode PDECreateObserver(FathomPDE pde, const FathomObservations *rows, Mat *B, Vec *offsets);
