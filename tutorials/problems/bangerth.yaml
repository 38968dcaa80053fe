# The benchmark of Aristoff and Bangerth, SIAM Review 65(4), 2023. See docs/tutorials/bangerth.md.

# The unit square, with bilinear elements.
dm_plex:
  dim: 2
  box_faces: [32, 32]
state_degree: 1

# -div(exp(m) grad u) = 10, and u = 0 on the boundary.
physics:
  - diffusion
  - load: {constants: 10}
dirichlet:
  ids: [bottom, right, top, left]

# One value of m = ln(theta) in each of 8 by 8 zones, which are counted along x first.
parameters:
  - m:
      zone_map: floor(8 * x) + 8 * floor(8 * y)
      mean: 4
      std: 2

obs:
  file: data/bangerth.csv
  noise_std: 0.05

laplace: true
