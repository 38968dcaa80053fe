# How much groundwater does a valley give its river? In metres and days. See docs/tutorials/valley.md.

# Triangles in map coordinates, with the groups that data/valley.geo names.
dm_plex_filename: data/valley.msh

parameters:
  # The conductivity of each deposit.
  - logK: {zones: [gravel, sand, till], mean: [ln(100), ln(10), ln(1)], std: 1}
  # The thickness: a geologist's map, which some boreholes correct.
  - logB:
      mean: ln("data/valley_thickness.asc")
      std: 0.2
      correlation_length: 600
      obs: {file: data/valley_boreholes.csv, noise_std: 0.02}
  - recharge: {kind: scalar, mean: 5e-4, std: 2e-4, lower: 0}

# -div(K B grad h) is the recharge, less what the wells take.
physics:
  - diffusion: {parameters: logK + logB}
  - load: {constants: recharge}
source_file: data/valley_wells.csv

# The river falls by a metre in a kilometre. No water crosses the other sides.
dirichlet:
  - river: 312 - (x - 512000) / 1000

obs: {file: data/valley_heads.csv, noise_std: 0.03}

laplace: true
predict_flux: river
