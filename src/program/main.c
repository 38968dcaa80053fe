/* The program `fathom`, which runs a problem file. */
#include <fathom.h>
#include <unistd.h>

static const char usage[] =
  "Usage: [mpiexec -n RANKS] fathom PROBLEM.yaml [options]\n"
  "\n"
  "Infers the parameters of a PDE from measurements, with their uncertainty. The file\n"
  "holds PETSc's options in YAML, and those on the command line override it:\n"
  "\n"
  "  dm_plex_filename: aquifer.msh\n"
  "  physics: diffusion\n"
  "  dirichlet: [west: 12, east: 10]\n"
  "  prior: {mean: -7, std: 1, correlation_length: 80}\n"
  "  obs: {file: heads.csv, noise_std: 0.01}\n"
  "\n"
  "  -obs_file TABLE       the data: coordinates, value, and perhaps source and sigma\n"
  "  -source_file TABLE    point sources: source, coordinates, rate\n"
  "  -ts_time_step H       for physics in time, with -ts_max_time T; the data then have a time\n"
  "  -forward              solve the PDE alone, at the prior's mean\n"
  "  -laplace [0]          compute the posterior, or stop at the MAP point\n"
  "  -predict_file TABLE   predict the state at these points\n"
  "  -predict_flux GROUPS  predict what flows out through these faces\n"
  "  -mcmc                 sample the true posterior\n"
  "  -design_file TABLE    choose the next measurements among these\n"
  "  -evidence_fit all     choose the prior's variance and length, and the noise\n"
  "  -output_dir DIR       where the results go; PROBLEM_output by default\n"
  "  -report               draw them as DIR/report.png\n"
  "  -checkpoint_file H5   save each Newton step; -resume_file H5 goes on from there\n"
  "  -help all             after a problem file: every option of the objects that it builds\n"
  "\n"
  "The manual's page problems.md has all keys, and tutorials/problems has examples.\n";

/* A refusal needs one line and no traceback. PETSc raises some on each rank alone, so the ranks see whether all have come. */
static PetscErrorCode Refuse(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code,
                             PetscErrorType type, const char *message, void *ctx)
{
  MPI_Request request;
  int         rank = 0, all = 0;

  if (!FathomErrorIsRefusal(code))
    return PetscTraceBackErrorHandler(comm, line, function, file, code, type, message, NULL);
  (void)MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  (void)fflush(stdout);
  (void)MPI_Ibarrier(*(MPI_Comm *)ctx, &request);
  for (int wait = 0; wait < 500 && !MPI_Test(&request, &all, MPI_STATUS_IGNORE) && !all; wait++) usleep(10000);
  if (!rank || !all) (void)fprintf(stderr, "fathom: %s\n", message);
  if (!all) sleep(1); /* for the launcher to pass the line on */
  (void)(all ? MPI_Finalize() : MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE));
  _Exit(EXIT_FAILURE);
}

static PetscBool AsksHelp(int argc, char **argv)
{
  for (int i = 1; i < argc; i++) {
    if (!strcmp(argv[i], "-h") || !strcmp(argv[i], "-help") || !strcmp(argv[i], "--help"))
      return (PetscBool)(i == 1 || i + 1 == argc || strcmp(argv[i + 1], "all") != 0);
  }
  return PETSC_FALSE;
}

int main(int argc, char **argv)
{
  FathomProblem problem;
  MPI_Comm      refusals;
  const char   *path = argv[argc > 1];
  PetscBool     lists, converged = PETSC_TRUE;

  if (AsksHelp(argc, argv)) return fputs(usage, stdout) < 0;
  if (argc == 2 && (!strcmp(path, "-version") || !strcmp(path, "--version")))
    return printf("Fathom %d.%d.%d\n", FATHOM_VERSION_MAJOR, FATHOM_VERSION_MINOR, FATHOM_VERSION_PATCH) < 0;
  if (argc == 1 || path[0] == '-') {
    (void)fprintf(stderr, "fathom: the first argument must be a problem file\n\n%s", usage);
    return EXIT_FAILURE;
  }
  for (int i = 2; i + 1 < argc; i++) {
    if (!strcmp(argv[i], "-help")) argv[i + 1] = "true"; /* for `all` */
  }
  /* PETSc gets the options alone. */
  argv[1] = argv[0];
  argc--, argv++;
  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCallMPI(MPI_Comm_dup(MPI_COMM_WORLD, &refusals));
  PetscCall(PetscPushErrorHandler(Refuse, &refusals));
  PetscCall(FathomProblemCreate(PETSC_COMM_WORLD, &problem));
  PetscCall(FathomProblemLoad(problem, path));
  PetscCall(PetscOptionsHasHelp(NULL, &lists));
  PetscCall(lists ? FathomProblemGetStudy(problem, &(FathomStudy){NULL}) : FathomProblemSolve(problem, &converged));
  PetscCall(FathomProblemDestroy(&problem));
  PetscCall(PetscPopErrorHandler());
  PetscCallMPI(MPI_Comm_free(&refusals));
  PetscCall(PetscFinalize());
  return converged ? EXIT_SUCCESS : EXIT_FAILURE;
}
