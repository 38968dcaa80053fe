static const char help[] =
  "Counts the messages of one CG iteration on the state, and compares them with the model in docs/performance.md.\n\
Each of 8 ranks starts with one cell of a 2 x 2 x 2 cube, and refines it to n x n x n.\n\n";

#include "posterior/subsurface.h"

enum { EXCHANGES, REDUCTIONS, MESSAGES, BYTES, COUNTS };

static PetscLogDouble reductions;

static void CountReduction(MPI_Comm comm)
{
  int size = 1;

  (void)MPI_Comm_size(comm, &size);
  reductions += size > 1;
}

/* MPI's profiling interface: these stand in front of MPI's own functions. PETSc's log misses those with large counts. */
int(MPI_Allreduce)(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
  CountReduction(comm);
  return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

#if MPI_VERSION >= 4
int(MPI_Allreduce_c)(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
                     MPI_Comm comm)
{
  CountReduction(comm);
  return PMPI_Allreduce_c(sendbuf, recvbuf, count, datatype, op, comm);
}
#endif

/* The first two are this rank's, and the others those of all ranks. */
static PetscErrorCode CountSolve(KSP ksp, PetscInt iterations, Vec b, Vec x, PetscLogDouble counts[])
{
  const char *const events[] = {"SFBcastBegin", "SFReduceBegin", "VecScatterBegin"};

  PetscFunctionBeginUser;
  PetscCall(KSPSetTolerances(ksp, 0, 0, PETSC_UNLIMITED, iterations));
  PetscCall(PetscArrayzero(counts, COUNTS));
  for (int sign = -1; sign <= 1; sign += 2) {
    if (sign > 0) PetscCall(KSPSolve(ksp, b, x));
    for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(events); i++) {
      PetscEventPerfInfo info;
      PetscLogEvent      event;

      PetscCall(PetscLogEventGetId(events[i], &event));
      PetscCall(PetscLogEventGetPerfInfo(PETSC_DETERMINE, event, &info));
      counts[EXCHANGES] += sign * info.count;
    }
    counts[REDUCTIONS] += sign * reductions;
    counts[MESSAGES] += sign * petsc_irecv_ct;
    counts[BYTES] += sign * petsc_irecv_len;
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, counts + MESSAGES, 2, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The cube has 12 faces between ranks. Of its pairs of ranks, 19 share nodes that one owns, and all 28 have rows that meet. */
static void Model(PetscInt refinements, PetscLogDouble counts[])
{
  const double n = (double)(1 << refinements), faces = 12, owners = 19, neighbours = 2 * 28;

  counts[EXCHANGES]  = 2 + 8 + 2 + 2;
  counts[REDUCTIONS] = 3 + 1 + 1; /* CG, the scale of the cycle, and the state of its coarse solver */
  counts[MESSAGES]   = (2 + 8 + 2) * owners + neighbours; /* the gathered solution needs none to return */
  counts[BYTES]      = faces * (2 * 32 + 8 * 16 + 2 * 4) * n * n;
  for (PetscInt l = 2; l <= refinements; l++) {
    const double m = (double)(1 << l);

    counts[EXCHANGES] += 4 + 2;
    counts[MESSAGES] += 4 * neighbours + 2 * owners;
    counts[BYTES] += faces * (4 * 8 + 2 * 1) * m * m;
  }
}

int main(int argc, char **argv)
{
  const char *const names[] = {"exchanges", "reductions", "messages", "bytes"};
  PetscLogDouble    few[COUNTS], more[COUNTS], model[COUNTS];
  PetscInt          refinements = 0;
  FathomForm        form;
  DM                state, parameter;
  Mat               A;
  Vec               x, b, m;
  KSP               ksp;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscLogDefaultBegin());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-dm_refine_hierarchy", &refinements, NULL));
  PetscCall(CreateForm(PETSC_COMM_WORLD, NULL, &form));
  PetscCall(FathomFormGetDMs(form, &state, &parameter));
  PetscCall(DMCreateGlobalVector(parameter, &m));
  PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, MATELEMENT, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(FathomFormComputeBlock(form, FATHOM_BLOCK_JACOBIAN, x, m, NULL, A));
  PetscCall(VecSet(b, 1));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSetUp(ksp));
  PetscCall(CountSolve(ksp, 1, b, x, few));
  PetscCall(CountSolve(ksp, 1, b, x, few));
  PetscCall(CountSolve(ksp, 2, b, x, more));
  Model(refinements, model);
  for (int k = 0; k < COUNTS; k++) {
    more[k] -= few[k];
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%.0f %s; the model has %.0f\n", more[k], names[k], model[k]));
  }
  CheckClose(more[EXCHANGES], model[EXCHANGES], 0);
  CheckClose(more[MESSAGES], model[MESSAGES], 0);
  /* A debugging PETSc checks its arguments with further reductions. */
  if (!PetscDefined(USE_DEBUG)) CheckClose(more[REDUCTIONS], model[REDUCTIONS], 0);
  /* The model leaves out the edges of the faces. */
  CheckClose(more[BYTES] / model[BYTES], 1, 2.0 / (1 << refinements));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&m));
  PetscCall(MatDestroy(&A));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST model ranks=8 : -dm_plex_dim 3 -dm_plex_box_faces 2,2,2 -petscpartitioner_type simple -dm_refine_hierarchy 3
//   -ksp_type cg -pc_type pmg
