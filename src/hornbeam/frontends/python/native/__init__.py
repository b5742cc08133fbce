"""Python as `hornbeam.native` compiles it: 64-bit integers that never wrap, floats, and the elements of arrays."""
