/* A user's kernel, in the Kokkos that Fathom has started. */
#include <fathom/kokkos.hpp>

PETSC_EXTERN PetscErrorCode SumIntegers(PetscCount n, PetscCount *sum)
{
  PetscFunctionBeginUser;
  PetscCall(FathomKokkosInitialize());
  Kokkos::parallel_reduce(
    fathom::Range(fathom::Execution(), 0, n), KOKKOS_LAMBDA(PetscCount i, PetscCount & part) { part += i; }, *sum);
  PetscFunctionReturn(PETSC_SUCCESS);
}
