static const char help[] = "Checks the statistics of chains against those of ArviZ 0.23.4 for the same draws.\n\n";

#include "check.h"

/* Autoregressions that repeat a fifth of their draws, as rejections do: slow, skewed and antithetic, and apart. */
static const struct {
  PetscInt  nChains, n;
  PetscReal correlation, shift;
  PetscBool skewed;
  PetscReal expected[FATHOM_NUM_STATISTICS];
} cases[] = {
  {4,
   501,
   0.9,
   0,
   PETSC_FALSE,
   {0.0252113701, 0.629655318, 96.4652254, 1.03482085, 227.481804, -0.965356179, 0.0133738987, 1.12465013, 0.0642980013,
    0.0282821366, 0.0560383624, 0.0770099536, 0.0695648107}},
  {3,
   200,
   -0.5,
   0,
   PETSC_TRUE,
   {1.5452193, 1.61814811, 1118.23601, 1.00826392, 333.117596, 0.20459541, 0.985338307, 4.68849636, 0.0736654899,
    0.186316566, 0.0189952677, 0.06818439, 0.394269943}},
  {4,
   300,
   0.5,
   0.4,
   PETSC_FALSE,
   {0.596991875, 0.539846621, 6.70082796, 1.65690634, 60.4805661, -0.291209605, 0.613848528, 1.44829534, 0.212255482,
    0.0507339482, 0.110510905, 0.245400872, 0.0964777441}},
};

int main(int argc, char **argv)
{
  PetscReal *draws, found[FATHOM_NUM_STATISTICS];

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(cases); k++) {
    PetscInt64 state = 1;

    PetscCall(PetscMalloc1(cases[k].nChains * cases[k].n, &draws));
    for (PetscInt c = 0; c < cases[k].nChains; c++) {
      PetscReal value = 0;

      for (PetscInt i = 0; i < cases[k].n; i++) {
        state = state * 48271 % 2147483647;
        if (state % 5) value = cases[k].correlation * value + (PetscReal)state / 2147483647 - 0.5;
        draws[c * cases[k].n + i] = (cases[k].skewed ? PetscExpReal(3 * value) : value) + cases[k].shift * (PetscReal)c;
      }
    }
    PetscCall(FathomSummarizeChains(cases[k].nChains, cases[k].n, draws, found));
    /* For the error of a quantile, ArviZ rounds outwards to the next draws. */
    for (int j = 0; j < FATHOM_NUM_STATISTICS; j++)
      Check(PetscAbsReal(found[j] / cases[k].expected[j] - 1) < (j < FATHOM_Q05_ERROR ? 1e-6 : 0.3),
            "In case %zu, %s is %.9g and not %.9g", k, FathomStatistics[j], (double)found[j],
            (double)cases[k].expected[j]);
    PetscCall(PetscFree(draws));
  }
  PetscCall(PetscFinalize());
  return 0;
}

// TEST arviz
