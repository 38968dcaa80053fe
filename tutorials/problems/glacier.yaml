# Where does a valley glacier slide? Its bed's friction, from the velocity of its surface. See docs/tutorials/glacier.md.

# 4 km by 1.2 km, in metres, years and pascals. The box is stretched between a bumpy valley and a sloping surface.
dm_plex:
  dim: 3
  box_faces: [8, 4, 1]
  box_lower: [0, -600, 0]
  box_upper: [4000, 600, 1]
dm_refine_hierarchy: 1
mesh:
  surface: 2000 - 0.08*x
  bed: 1970 - 0.08*x - (1 - (y/600)^2) * sin(pi*x/4000) * (220 + 25*sin(x/170)*cos(y/200))

# The ice slides along its bed, and is frozen to the rock at its head and sides.
physics:
  - glen: {parameters: ln(1e-16), constants: [3, 1e-4]}
  - vector_load: {constants: [0, 0, -910*9.81]}
  - friction: {faces: bottom, parameters: logFriction}
slip: bottom
dirichlet:
  ids: [left, front, back]

parameters:
  - logFriction:
      faces: bottom
      mean: 8.5
      std: 1
      correlation_length: 1200
      truth: 8.8 - 2*exp(-((x - 2400)^2 + 2*(y - 100)^2)/4e5)

obs:
  file: data/glacier_stakes.csv
  noise_std: 0.5

# The ice that leaves at the snout, in cubic metres a year.
predict_outflow: right
laplace: true
laplace_gauss_newton: true
