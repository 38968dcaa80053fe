# The friction under a slab of ice, from the velocity of its surface. See docs/tutorials/ice.md.

# 20 km of a slab that repeats and is 1 km thick, in metres, years and pascals. The axes follow its slope of 0.1 degrees.
dm_plex:
  dim: 2
  box_faces: [10, 2]
  box_upper: [20000, 1000]
  box_bd: [periodic, none]
dm_refine_hierarchy: 2

physics:
  - glen: {parameters: ln(1e-16), constants: [3, 1e-5]}
  - vector_load: {constants: [910*9.81*sin(0.1*pi/180), -910*9.81*cos(0.1*pi/180)]}
  - friction: {faces: bottom, parameters: logFriction}
slip: bottom

# The unknown lives on the bed alone.
parameters:
  - logFriction: {faces: bottom, mean: 7, gamma: 8e4, delta: 0.01}

obs:
  file: data/ice_speeds.csv
  noise_std: 0.05

laplace: true
