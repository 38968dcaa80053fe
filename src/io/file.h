/* Files that appear whole or not at all: each is written under another name, and renamed when it is complete. */
#pragma once

#include "src/sys/names.h"

typedef struct {
  MPI_Comm comm;
  char     path[PETSC_MAX_PATH_LEN];    /* with links followed */
  char     partial[PETSC_MAX_PATH_LEN]; /* what is written; the path itself for a device or a pipe */
  FILE    *stream;                      /* on rank 0, else NULL */
  size_t   written, queued;             /* bytes of FileWrite(), and those of them on their way to the disk */
  int      error;                       /* errno of the first write that failed */
} FathomFile;

/* Sets the two names of a file, and returns an errno. */
FATHOM_INTERN int       FileChooseNames(const char path[], FathomFile *file);
FATHOM_INTERN PetscBool FileIsInPlace(const FathomFile *file);
/* Standard output and error are appended to, also where they lead to a file. */
FATHOM_INTERN PetscBool FileIsStream(const char path[]);

/* Collective. Raises the error that FileOpen() would, and leaves a file at that path alone. */
FATHOM_INTERN PetscErrorCode FileCheckWritable(MPI_Comm comm, const char path[]);
/* Collective. Creates a directory and its parents, unless they exist. */
FATHOM_INTERN PetscErrorCode FileMakeDirectory(MPI_Comm comm, const char path[]);

/* Collective. Failed writes are reported by the closing, which then keeps the earlier file. */
FATHOM_INTERN PetscErrorCode FileOpen(MPI_Comm comm, const char path[], FathomFile *file);
FATHOM_INTERN PetscErrorCode FileClose(FathomFile *file);

/* These do nothing on ranks other than 0. */
FATHOM_INTERN void FileWrite(FathomFile *file, const void *bytes, size_t n);
FATHOM_INTERN void FilePrintf(FathomFile *file, const char format[], ...) PETSC_ATTRIBUTE_FORMAT(2, 3);
/* The fewest digits, of 15 to 17, that give the number back; with a decimal point in any locale. */
FATHOM_INTERN void FilePrintReal(FathomFile *file, PetscReal x);

typedef enum { FATHOM_QUOTE_JSON, FATHOM_QUOTE_XML } FathomQuoting;
/* Any bytes as a string in double quotes. Those that are not UTF-8, or that XML forbids, become U+FFFD. */
FATHOM_INTERN void FilePrintQuoted(FathomFile *file, FathomQuoting quoting, const char text[]);

/* Collective. Calls `take` on rank 0 with the items of each rank in turn, so that it never holds more than a part. */
typedef void                 FathomTakeFn(FathomFile *file, const void *items, size_t n, void *ctx);
FATHOM_INTERN PetscErrorCode FileFunnel(FathomFile *file, const void *items, size_t n, size_t itemSize,
                                        FathomTakeFn *take, void *ctx);

/*
  Collective. Writes CSV, under a header line, from the rows of all ranks in order. Unless `names` is NULL, a NaN leaves its cell
  empty, and a column that has names holds places in that list.
*/
FATHOM_INTERN PetscErrorCode FileWriteTable(MPI_Comm comm, const char path[], const char header[], PetscInt nColumns,
                                            const FathomNames *const names[], PetscInt nRows, const PetscReal rows[]);
