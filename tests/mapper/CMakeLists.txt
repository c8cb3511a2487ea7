tilewright_test(mapper tilewright_mapper tilewright_io)
set_source_files_properties(brute_force.cpp even_brute_force.cpp manual_space.cpp
  PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
