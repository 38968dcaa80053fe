// A unit plate with a hole, in second-order triangles:  gmsh -2 plate.geo
DefineConstant[size = 0.1];

Point(1) = {0, 0, 0, size};
Point(2) = {1, 0, 0, size};
Point(3) = {1, 1, 0, size};
Point(4) = {0, 1, 0, size};
Line(1) = {4, 1};
Line(2) = {1, 2};
Line(3) = {2, 3};
Line(4) = {3, 4};

Point(5) = {0.5, 0.5, 0, size};
Point(6) = {0.7, 0.5, 0, 0.7 * size};
Point(7) = {0.5, 0.7, 0, 0.7 * size};
Point(8) = {0.3, 0.5, 0, 0.7 * size};
Point(9) = {0.5, 0.3, 0, 0.7 * size};
Circle(5) = {6, 5, 7};
Circle(6) = {7, 5, 8};
Circle(7) = {8, 5, 9};
Circle(8) = {9, 5, 6};

Curve Loop(1) = {1:4};
Curve Loop(2) = {5:8};
Plane Surface(1) = {1, 2};

Physical Curve("left", 1) = {1};
Physical Curve("bottom", 2) = {2};
Physical Curve("right", 3) = {3};
Physical Curve("top", 4) = {4};
Physical Curve("hole", 5) = {5:8};
Physical Surface("plate", 10) = {1};

Mesh.ElementOrder = 2;
