static const char help[] = "Tests the choice of a card, on a node that pretends to have three.\n";

/* The library makes the choice only on a device, so this program has its own copy. */
#include "src/sys/choice.c" /* NOLINT(bugprone-suspicious-include) */
#include "check.h"

static int Three(void)
{
  return 3;
}

int main(int argc, char **argv)
{
  PetscMPIInt size;
  PetscInt    card = -1, expected = -1, ranks[3] = {0};
  PetscBool   launched;

  if (CardsChoose(Three)) return EXIT_FAILURE;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-expected", &expected, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-device_select", &card, &launched));
  Check(launched, "The launcher does not tell a rank its place on the node");
  Check(card >= 0 && card < 3, "There is no card %d", (int)card);
  /* A launcher may number the places on a node in any order, so only the ranks on each card are counted. */
  ranks[card] = 1;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, ranks, 3, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  for (PetscInt c = 0; c < 3; c++) {
    const PetscInt share = expected < 0 ? size / 3 + (c < size % 3) : c == expected ? size : 0;

    Check(ranks[c] == share, "Card %d has %d ranks, not %d", (int)c, (int)ranks[c], (int)share);
  }
  PetscCall(PetscFinalize());
  return 0;
}

// TEST by_place ranks=1,4 requires=host
// TEST by_option ranks=2 requires=host : -device_select 2 -expected 2
