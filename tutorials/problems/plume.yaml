# Where did a contaminant start? Its initial plume, from wells downstream. See docs/tutorials/plume.md.

# 240 m by 120 m of an aquifer, in metres and days.
dm_plex:
  dim: 2
  box_faces: [32, 16]
  box_upper: [240, 120]

# The water meanders to the right at 1 m/d, with a dispersion of 0.5 m^2/d, and enters clean.
physics:
  - transport:
      parameters: log(0.5)
      auxiliary: 1, 0.25*cos(x/30)
dirichlet:
  - left: 0
ts: {type: theta, time_step: 2.5, max_time: 200}

# The unknown is the concentration at the start.
initial: c0
parameters:
  - c0:
      mean: 0
      std: 0.3
      correlation_length: 40
      truth: exp(-((x - 50)^2 + (y - 55)^2)/250) + 0.6*exp(-((x - 85)^2 + (y - 75)^2)/120)

# The table has dates, which these two keys turn into days.
time: {origin: 2024-03-01, unit: d}
obs:
  file: data/plume_samples.csv
  noise_std: 0.005

# How much there was, and how much is still in the aquifer.
predict: {integral: all, times: [2024-03-01, 2024-09-17]}
laplace: true
