/* Chooses a rank's card by its place on the node. PETSc takes its place in the world, which suits only ranks in blocks. */
#include "src/sys/cards.h"
#include <stdlib.h>

/* MPI has not started. A launcher that runs inside Slurm comes first, since its ranks all inherit one SLURM_LOCALID. */
static const char *const variables[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                        "PALS_LOCAL_RANKID",          "FLUX_TASK_LOCAL_ID",        "SLURM_LOCALID"};

PetscErrorCode CardsChoose(int (*count)(void))
{
  const char *text = NULL;
  char       *end, value[32];
  long        place;
  int         n;

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(variables) && !text; k++) text = getenv(variables[k]);
  if (!text || PetscInitializeCalled) return PETSC_SUCCESS;
  place = strtol(text, &end, 10);
  if (end == text || *end || place < 0) return PETSC_SUCCESS;
  n = count();
  if (n < 2) return PETSC_SUCCESS;
  (void)snprintf(value, sizeof(value), "%ld", place % n);
  return PetscOptionsSetValue(NULL, "-device_select", value);
}
