// `gmsh saved.geo -parse_and_exit` writes the meshes saved_*.msh: one unit square, under many of Gmsh's save options.
// Surface group 10 is all of it, and curve group 5 its bottom and its top.
// Of each split mesh, one file is kept.
Point(1) = {0, 0, 0, 0.6}; Point(2) = {1, 0, 0, 0.6}; Point(3) = {1, 1, 0, 0.6}; Point(4) = {0, 1, 0, 0.6};
Line(1) = {1, 2}; Line(2) = {2, 3}; Line(3) = {3, 4}; Line(4) = {4, 1};
Curve Loop(1) = {1, 2, 3, 4}; Plane Surface(1) = {1};
Physical Curve("the ends", 5) = {1, -3}; Physical Curve(1) = {1};
Physical Surface(10) = {-1}; Physical Surface(11) = {1};
Mesh 2;

Macro SaveBoth
  Mesh.MshFileVersion = 2.2; Save StrCat("saved_", name, "_22.msh");
  Mesh.MshFileVersion = 4.1; Save StrCat("saved_", name, "_41.msh");
Return

Mesh.SaveParametric = 1; Mesh.SaveTopology = 1; Mesh.SaveAll = 1; Mesh.Binary = 1;
name = "everything"; Call SaveBoth;
Mesh.SaveParametric = 0; Mesh.SaveTopology = 0; Mesh.SaveAll = 0; Mesh.Binary = 0;

Mesh.PartitionCreateGhostCells = 1; Mesh.PartitionOldStyleMsh2 = 0;
PartitionMesh 2;
name = "partitioned"; Call SaveBoth;
Mesh.PartitionSplitMeshFiles = 1;
name = "split"; Call SaveBoth;
