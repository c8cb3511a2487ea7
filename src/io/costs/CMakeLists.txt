file(READ builtin.csv table)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS builtin.csv)
file(CONFIGURE OUTPUT builtin_costs.inc CONTENT "R\"csv(@table@)csv\"" @ONLY)

tilewright_module(io_costs LIGHT USES core io_base io_csv)
target_include_directories(tilewright_io_costs PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
