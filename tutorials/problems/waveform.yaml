# The speed of sound between two boreholes, from whole waveforms. See docs/tutorials/waveform.md.

# 400 m by 400 m of rock, in metres and seconds.
dm_plex:
  dim: 2
  box_faces: [12, 12]
  box_upper: [400, 400]

# The waves have the speed exp(m), and leave through all sides.
physics:
  - wave: {parameters: m}
  - absorbing: {faces: all, parameters: m}

# Three shots in the left borehole, each a Ricker wavelet of 10 Hz.
source_file: data/waveform_shots.csv
source_factor: (1 - 2*(10*pi*(t - 0.11))^2) * exp(-(10*pi*(t - 0.11))^2)
ts: {time_step: 0.004, max_time: 0.4}

# Six receivers in the right borehole.
obs:
  file: data/waveform_traces.csv
  noise_std: 0.002

parameters:
  - m:
      mean: log(2000)
      std: 0.05
      correlation_length: 200
      truth: log(2000) - 0.12*exp(-((x - 200)^2 + (y - 240)^2)/8000)

laplace: true
laplace_gauss_newton: true
