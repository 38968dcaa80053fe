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
  MPI_Comm    node;
  PetscMPIInt place;
  PetscInt    card = -1, expected;
  PetscBool   launched;

  if (FathomCardsChoose(Three)) return EXIT_FAILURE;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCallMPI(MPI_Comm_split_type(PETSC_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Comm_rank(node, &place));
  PetscCallMPI(MPI_Comm_free(&node));
  expected = place % 3;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-expected", &expected, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-device_select", &card, &launched));
  Check(launched, "The launcher does not tell a rank its place on the node");
  Check(card == expected, "The card is %d, not %d", (int)card, (int)expected);
  PetscCall(PetscFinalize());
  return 0;
}

// TEST by_place ranks=1,4 requires=host
// TEST by_option ranks=2 requires=host : -device_select 2 -expected 2
