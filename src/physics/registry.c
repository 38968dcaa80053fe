/* Densities by name. */
#include <fathom/density.h>
#include "src/sys/sys.h"

static PetscFunctionList densities;

static PetscErrorCode FathomDensityForget_Private(void)
{
  PetscFunctionBegin;
  PetscCall(PetscFunctionListDestroy(&densities));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RegisterReadyDensities(void)
{
  const struct {
    const char      *name;
    FathomDensityFn *density;
  } ready[] = {
    {"diffusion", FathomDensityDiffusion},
    {"darcy", FathomDensityDiffusion},
    {"heat", FathomDensityHeat},
    {"advection", FathomDensityAdvection},
    {"elasticity", FathomDensityElasticity},
    {"helmholtz", FathomDensityHelmholtz},
    {"robin", FathomDensityRobin},
    {"source", FathomDensitySource},
    {"load", FathomDensityLoad},
    {"vector_load", FathomDensityVectorLoad},
    {"field_load", FathomDensityFieldLoad},
    {"vector_field_load", FathomDensityVectorFieldLoad},
    {"storage", FathomDensityStorage},
    {"transient_diffusion", FathomDensityTransientDiffusion},
    {"transport", FathomDensityTransport},
    {"steady_transport", FathomDensitySteadyTransport},
    {"wave", FathomDensityWave},
    {"absorbing", FathomDensityAbsorbing},
    {"stokes", FathomDensityStokes},
    {"glen", FathomDensityGlen},
    {"friction", FathomDensityFriction},
    {"biot", FathomDensityBiot},
    {"dg_transport", FathomDensityDGTransport},
    {"dg_dirichlet", FathomDensityDGDirichlet},
  };

  PetscFunctionBegin;
  if (densities) PetscFunctionReturn(PETSC_SUCCESS);
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(ready); i++)
    PetscCall(PetscFunctionListAdd(&densities, ready[i].name, ready[i].density));
  PetscCall(PetscRegisterFinalize(FathomDensityForget_Private));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomDensityRegister - Gives a density a name, so that the option `-density` can choose it

  Not Collective

  Input Parameters:
+ name    - the name
- density - the density

  Level: intermediate

.seealso: `FathomDensityFn`, `FathomDensityFind()`, `FathomFormSetFromOptions()`
@*/
PetscErrorCode FathomDensityRegister(const char name[], FathomDensityFn *density)
{
  PetscFunctionBegin;
  PetscAssertPointer(name, 1);
  PetscCall(RegisterReadyDensities());
  PetscCall(PetscFunctionListAdd(&densities, name, density));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomDensityFind - Finds a ready or registered density by its name

  Not Collective

  Input Parameter:
. name - such as "diffusion", "heat", "advection" or "elasticity"

  Output Parameter:
. density - the density; an unknown name is an error that lists the known ones

  Level: intermediate

.seealso: `FathomDensityFn`, `FathomDensityRegister()`
@*/
PetscErrorCode FathomDensityFind(const char name[], FathomDensityFn **density)
{
  const char **names;
  char         known[FATHOM_MESSAGE_LENGTH] = "";
  int          n;

  PetscFunctionBegin;
  PetscAssertPointer(name, 1);
  PetscAssertPointer(density, 2);
  PetscCall(RegisterReadyDensities());
  PetscCall(PetscFunctionListFind(densities, name, density));
  if (*density) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFunctionListGet(densities, &names, &n));
  for (int i = 0; i < n; i++) {
    PetscCall(PetscStrlcat(known, " ", sizeof(known)));
    PetscCall(PetscStrlcat(known, names[i], sizeof(known)));
  }
  PetscCall(PetscFree(names));
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_ARG_UNKNOWN_TYPE, "There is no density \"%s\"; choose from%s", name, known);
}
