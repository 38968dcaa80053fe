# A real pumping test, Oude Korendijk, in metres and days. See docs/tutorials/korendijk.md.

# The aquifer has no bounds, and the drawdown reaches some 3 km. So the cells grow from 8 m at the well out to 8 km.
dm_plex:
  dim: 2
  box_faces: [20, 20]
  box_lower: [-1, -1]
  box_upper: [1, 1]
mesh_map: 10*sinh(7.4*x), 10*sinh(7.4*y)

# S ds/dt - T div grad s is the 788 m^3/d of the well at the origin.
physics: transient_diffusion
dirichlet:
  ids: [left, right, bottom, top]
  value: 0
source_file: data/korendijk_well.csv

# The readings go from 6 seconds to 14 hours, so the steps grow too.
ts: {time_step: 1.0e-5, time_step_growth: 2, time_step_repeat: 4, max_time: 1}

obs:
  file: data/korendijk_drawdowns.csv
  noise_std: 0.05

parameters:
  - lnT: {kind: scalar, mean: 6, std: 3}
  - lnS: {kind: scalar, mean: -9, std: 3}

laplace: true
laplace_gauss_newton: true
