// One side of a valley, in eastings and northings:  gmsh -2 valley.geo
size = 90;
east[] = {0, 1000, 2000, 3000};
north[] = {150, 0, 200, 100,  600, 550, 800, 600,  1250, 1350, 1300, 1150,  1800, 2000, 1900, 1650};

// Four lines along the valley, from the river to the ridge, bound three terraces.
For row In {0:3}
  For k In {0:3}
    Point(4 * row + k + 1) = {512000 + east[k], 5403000 + north[4 * row + k], 0, size};
  EndFor
  Spline(row + 1) = {4 * row + 1 : 4 * row + 4};
EndFor
For row In {0:2}
  Line(11 + row) = {4 * row + 1, 4 * row + 5};
  Line(21 + row) = {4 * row + 4, 4 * row + 8};
  Curve Loop(row + 1) = {row + 1, 21 + row, -(row + 2), -(11 + row)};
  Plane Surface(row + 1) = {row + 1};
EndFor

Physical Curve("river") = {1};
Physical Curve("ridge") = {4};
Physical Surface("gravel") = {1};
Physical Surface("sand") = {2};
Physical Surface("till") = {3};
