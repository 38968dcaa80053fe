# A conductive block under 32 electrodes, from 708 dipole-dipole readings. See docs/tutorials/resistivity.md.

# A box of unit cells, whose outer layers are stretched so that the boundary is a kilometre away.
dm_plex:
  dim: 3
  box_faces: [26, 18, 11]
  box_lower: [-13, -9, -11]
  box_upper: [13, 9, 0]
mesh_map:
  - sign(x) * max(abs(x), abs(x) + 4^(abs(x) - 8) - 1)
  - sign(y) * max(abs(y), abs(y) + 4^(abs(y) - 4) - 1)
  - "z > -6 ? min(z, 2 * z + 4) : -8 * 3^(-z - 6)"

# -div(exp(m) grad u) is the current of an electrode. None crosses the ground's surface, and far away u = 0.
physics: diffusion
dirichlet:
  ids: [bottom, front, back, left, right]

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
      truth: "abs(x - 1) < 2 && abs(y) < 2 && z < -1 && z > -3 ? ln(1 / 10) : ln(1 / 100)"
