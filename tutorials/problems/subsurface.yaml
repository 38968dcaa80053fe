# The log-conductivity of a cube of rock, from heads at 200 points. See docs/tutorials/subsurface.md.

# The unit cube. Unless a key tells its size, a box has 16 cells a side.
dm_plex_dim: 3

# div(exp(m) grad u) = 0, and the head u equals the height on the bottom and the top.
physics: diffusion
dirichlet:
  ids: [bottom, top]
  value: "dim == 2 ? y : z"

# Without a list of parameters, the physics gets one unknown field m.
prior:
  mean: 0
  gamma: 0.1
  delta: 0.5
  robin: true

obs:
  file: ../data/cube_obs.csv
  noise_std: 0.01

laplace: true
