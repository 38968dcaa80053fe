"""py_notebooks.py NAME: runs a notebook in a kernel, as Jupyter does, and looks at what it shows."""

import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).resolve().parents[2] / "tutorials/python"

# The kernel is no rank of this job.
for key in [key for key in os.environ if key.startswith(("PMI", "OMPI_", "HYDRA"))]:
    del os.environ[key]
os.environ["FATHOM_CACHE"] = os.environ["IPYTHONDIR"] = str(Path("cache").resolve())

notebook = nbformat.read(FOLDER / f"{sys.argv[1]}.ipynb", as_version=4)
NotebookClient(notebook, resources={"metadata": {"path": FOLDER}}).execute()
nbformat.write(notebook, "executed.ipynb")
outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
text = "".join(output.get("text", "") for output in outputs)
kinds = {kind for output in outputs for kind in output.get("data", ())}
assert {"image/png", "text/html"} <= kinds, kinds
assert "columns used" in text and "Newton steps" in text, text

# TEST pumping requires=python : pumping
# TEST custom_pde requires=python : custom_pde
