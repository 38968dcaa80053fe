static const char help[] =
  "Parts of a mesh that touch or overlap without sharing nodes are refused, and their like are not.\n\n";

#include "blocks.h"

static const char touch[] = "touch without sharing their nodes at (", overlap[] = "overlap at (";

/* The first block is the unit square or cube. A NULL fault means a sound mesh. */
static const struct {
  Block       second;
  PetscBool   merged;
  const char *fault;
} cases[] = {
  {{{0, 1, 0}, {1, 2, 1}, 2}, PETSC_TRUE, NULL},
  {{{0, 1, 0}, {1, 2, 1}, 2}, PETSC_FALSE, touch},               /* doubled nodes */
  {{{0, 1, 0}, {1, 2, 1}, 4}, PETSC_TRUE, touch},                /* hanging nodes */
  {{{0.1, 1, 0.1}, {0.3, 2, 0.3}, 1}, PETSC_TRUE, touch},        /* within one face */
  {{{0, 1 + 1e-5, 0}, {1, 2, 1}, 2}, PETSC_FALSE, touch},        /* a gap of a CAD tolerance */
  {{{0, 1.002, 0}, {1, 2, 1}, 2}, PETSC_FALSE, NULL},            /* a slit */
  {{{1, 1, 1}, {2, 2, 2}, 2}, PETSC_FALSE, touch},               /* at a corner */
  {{{1, 1, 1}, {2, 2, 2}, 2}, PETSC_TRUE, NULL},                 /* a hinge */
  {{{0.1, 0.1, 0.1}, {0.2, 0.2, 0.2}, 1}, PETSC_FALSE, overlap}, /* an inclusion in one cell */
  {{{0.6, 0.6, 0.6}, {2, 2, 2}, 3}, PETSC_FALSE, overlap},
  {{{0, 0, 0}, {1, 1, 1}, 2}, PETSC_FALSE, overlap}, /* meshed twice */
  {{{0, 0.5, 0}, {1, 1, 1}, 2}, PETSC_TRUE, "overlap"},
};

static PetscErrorCode Try(const Blocks *blocks, const char options[], const char fault[])
{
  DM mesh = NULL;

  PetscFunctionBeginUser;
  if (fault) CheckRefused(CreateBlocks(blocks, options, &mesh), fault);
  else PetscCall(CreateBlocks(blocks, options, &mesh));
  PetscCall(DMDestroy(&mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Blocks blocks = {.origin = {500000.5, 4500122.25, 0}, .blocks = {{{0, 0, 0}, {1, 1, 1}, 2}}};

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  for (int variant = 0; variant < 4; variant++) {
    blocks.dim     = 2 + variant / 2;
    blocks.simplex = variant % 2;
    for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(cases); i++) {
      blocks.blocks[1] = cases[i].second;
      blocks.merged    = cases[i].merged;
      for (int b = 0; b < 2; b++) blocks.blocks[b].upper[2] *= blocks.dim == 3;
      blocks.blocks[1].lower[2] *= blocks.dim == 3;
      PetscCall(Try(&blocks, "", cases[i].fault));
      if (cases[i].fault) PetscCall(Try(&blocks, "-mesh_cracks", cases[i].fault == touch ? NULL : cases[i].fault));
      if (i == 1) PetscCall(Try(&blocks, "", blocks.dim == 2 ? ", 4500123.25)" : ", 4500123.25, "));
    }
    blocks.blocks[0].upper[2] = 1;
  }
  PetscCall(PetscFinalize());
  return 0;
}

// TEST blocks ranks=1,2
