# Transmissivity and storativity, from drawdowns that grow while a well pumps. See docs/tutorials/transient.md.

# 500 m by 400 m, in quadrilaterals.
dm_plex:
  dim: 2
  box_faces: [5, 4]
  box_upper: [500, 400]
dm_refine_hierarchy: 2

# S ds/dt - div(T grad s) is the rate of a well, from s = 0. Rivers on two sides keep the drawdown s at zero there.
physics: transient_diffusion
dirichlet:
  ids: [left, right]
  value: 0

# 20 steps of backward Euler, in seconds.
ts: {type: beuler, time_step: 200, max_time: 4000}

# The wells pump in separate tests. Each drawdown names its well and its time.
source_file: data/transient_wells.csv
obs:
  file: data/transient_drawdowns.csv
  noise_std: 0.01

# The density reads the logarithms of T, in m^2/s, and of S, in this order.
parameters:
  - lnT: {mean: -7, gamma: 8, delta: 0.01, robin: true}
  - lnS: {mean: -9, gamma: 16, delta: 0.02, robin: true}

laplace: true
laplace_gauss_newton: true
