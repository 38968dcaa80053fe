# The manual as a site; `make docs` builds it.
site_name: Fathom
strict: true
use_directory_urls: false # so that it opens from the disk
exclude_docs: site/*.py
not_in_nav: source/
hooks: [docs/site/pages.py]
validation:
  omitted_files: warn
  anchors: warn
theme:
  name: readthedocs
  highlightjs: false # it would come from another site
  navigation_depth: 3
extra_css: [site/style.css]
markdown_extensions:
  - attr_list
  - pymdownx.superfences
  - pymdownx.highlight: {noclasses: true}
  - toc: {permalink: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options: {show_source: false, show_root_heading: true, merge_init_into_class: true, members_order: source}

nav:
  - Fathom: index.md
  - Start:
      - What do you want to do?: guide.md
      - install.md
      - problems.md
      - python.md
      - subsurface.md
  - Tutorials:
      - Problem files: [tutorials/subsurface.md, tutorials/pumping.md, tutorials/valley.md, tutorials/resistivity.md,
          tutorials/bangerth.md, tutorials/korendijk.md, tutorials/transient.md, tutorials/plume.md,
          tutorials/waveform.md, tutorials/ice.md, tutorials/glacier.md, tutorials/subsidence.md]
      - Python: [notebooks/pumping.md, notebooks/custom_pde.md, tutorials/dolfinx.md]
      - C: [tutorials/forward.md, tutorials/geothermal.md, tutorials/modulus.md, tutorials/robin.md,
          tutorials/jacobian.md, tutorials/outliers.md]
  - Describe a problem: [meshes.md, observations.md, sources.md, parameters.md, priors.md, densities.md, time.md, coupled.md]
  - Solve it: [inverse.md, posterior.md, predictions.md, sampling.md, design.md, output.md]
  - Solvers: [pmg.md, gmg.md, amgsingle.md, replicated.md, aijsingle.md, element.md, refine.md, fusedcg.md, rocg.md,
      rsncg.md, cyclic.md, precision.md]
  - Machines and speed: [gpu.md, machines.md, performance.md, solvers.md]
  - Reference:
      - Options: reference/options.md
      - Python: reference/python.md
      - C: reference/c.md
      - changelog.md
  - Develop: [architecture.md, contributing.md]
