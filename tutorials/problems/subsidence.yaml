# The conductivity and the stiffness of an aquifer, from the sinking of the ground. See docs/tutorials/subsidence.md.

# 2 km by 2 km, in metres, days and pascals: 50 m of sand under 50 m of clay.
dm_plex:
  dim: 3
  box_faces: [8, 8, 2]
  box_lower: [0, 0, -100]
  box_upper: [2000, 2000, 0]

# The mobility is the sand's conductivity K over the weight of water, and 1e5 times less in the clay.
physics:
  - biot: {parameters: [lnE, lnK + layers], constants: [0.25, 1, 1e-10]}
dirichlet:
  - base: {ids: bottom, field: displacement}
  - east_west: {ids: [left, right], field: displacement, components: 0}
  - north_south: {ids: [front, back], field: displacement, components: 1}
  - drained: {ids: [left, right, top], field: pressure}
source_file: data/subsidence_wells.csv
ts: {time_step: 2, time_step_growth: 2, time_step_repeat: 4, max_time: 56}

parameters:
  - lnK:
      mean: ln(2)
      std: 0.7
      correlation_length: 1200
      truth: ln(2) + exp(-((x - 600)^2 + (y - 1300)^2)/3e5) - 0.8*exp(-((x - 1400)^2 + (y - 700)^2)/3e5)
  - lnE: {kind: scalar, mean: ln(1e8), std: 1, truth: ln(6e7)}
  - layers: {kind: cells, value: "-ln(9810) - (z > -50 ? ln(1e5) : 0)"}

# Each row names its field, and has its own noise: levelling of the ground, and two piezometers.
obs_file: data/subsidence_survey.csv

laplace: true
laplace_gauss_newton: true
