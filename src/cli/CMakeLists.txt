set(static_parts static/allocation.cpp static/fmt_library.cpp)
tilewright_module(cli LIGHT EXCEPT ${static_parts}
  USES core mapper io_base io_native io commands report LIBRARIES CLI11::CLI11)
set_source_files_properties(parser.cpp PROPERTIES
  COMPILE_DEFINITIONS TILEWRIGHT_VERSION="${PROJECT_VERSION}")

add_executable(tilewright main.cpp)
target_link_libraries(tilewright PRIVATE tilewright_cli tilewright_options)
tilewright_link_statically(tilewright ${static_parts})
