# The transmissivity of an aquifer, from drawdowns while one well after another pumps. See docs/tutorials/pumping.md.

# 500 m by 400 m, in quadrilaterals.
dm_plex:
  dim: 2
  box_faces: [40, 32]
  box_upper: [500, 400]

# -div(exp(m) grad s) is the rate of a well. Rivers on two sides keep the drawdown s at zero there.
physics: diffusion
dirichlet:
  ids: [left, right]
  value: 0

# Each well is a source, and each drawdown names the well that pumped.
source_file: data/pumping_wells.csv
obs:
  file: data/pumping_drawdowns.csv
  noise_std: 0.01

# m = ln T, for T in m^2/s. These coefficients give a standard deviation of 1 and a correlation length of 80 m.
prior:
  mean: -7
  gamma: 8
  delta: 0.01
  robin: true

laplace: true
laplace_gauss_newton: true
