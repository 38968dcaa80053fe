# A conductive block under 32 electrodes, from 708 dipole-dipole readings. See docs/tutorials/resistivity.md.

# Unit cells with the electrodes in the middle of their tops. The outer ones stretch until the boundary is 110 m away.
dm_plex:
  dim: 3
  box_faces: [27, 19, 11]
  box_lower: [-13.5, -9.5, -11]
  box_upper: [13.5, 9.5, 0]
mesh_map:
  - sign(x) * max(abs(x), abs(x) + 2.5^(abs(x) - 8.5) - 1)
  - sign(y) * max(abs(y), abs(y) + 2.5^(abs(y) - 4.5) - 1)
  - "z > -6 ? min(z, 2 * z + 4) : -8 * 1.69^(-z - 6)"

# -div(exp(m) grad u) is the current of an electrode. None crosses the ground's surface, and at the far sides u falls as 1/r.
physics:
  - diffusion
  - robin: {faces: [bottom, front, back, left, right], parameters: m + decay}

# A source is a pair of electrodes with opposite currents. A reading is u at one point less u at its reference.
source_file: data/resistivity_dipoles.csv
obs_file: data/resistivity_readings.csv

# m = ln(conductivity in S/m) has a value in each cell. The truth only serves the picture.
parameters:
  - m:
      kind: cells
      mean: ln(1 / 100)
      std: 1
      correlation_length: 4
      truth: "abs(x - 1) < 2.5 && abs(y) < 1.5 && z < -1 && z > -3 ? ln(1 / 10) : ln(1 / 100)"
  - decay: ln(110 / (1 + x^2 + y^2 + z^2))
