"""Reads and draws the files of a run. It needs no PETSc, so that the program's report can use it on its own."""
