# A static command starts in half the time. Where the system lacks an archive, it is dynamic.
option(TILEWRIGHT_STATIC
  "Link the command statically; turn it off for tools that replace malloc, such as sanitizers" ON)

# Debian's static archives cannot go into a shared library. So a module names both forms, with a
# condition that is true where any program is linked, or where the static command is.
set(for_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
set(for_static $<BOOL:$<TARGET_PROPERTY:TILEWRIGHT_IS_STATIC>>)

find_library(TILEWRIGHT_YAML_ARCHIVE libyaml-cpp.a)
find_library(TILEWRIGHT_MINPACK_ARCHIVE libminpack.a)

# tilewright_link_statically(PROGRAM sources...)
# The sources are those that only a static program has.
function(tilewright_link_statically program)
  get_target_property(flatbuffers flatbuffers::flatbuffers TYPE)
  # What fmt's library must define is known only for version 9.
  if(TILEWRIGHT_STATIC AND TILEWRIGHT_YAML_ARCHIVE AND TILEWRIGHT_MINPACK_ARCHIVE
     AND Protobuf_LITE_LIBRARY MATCHES "\\.a$" AND flatbuffers STREQUAL STATIC_LIBRARY
     AND fmt_VERSION VERSION_LESS 10 AND NOT CMAKE_CROSSCOMPILING)
    include(CheckSourceRuns)
    set(CMAKE_REQUIRED_LINK_OPTIONS -static-pie)
    check_source_runs(CXX "int main() { try { throw 0; } catch (int status) { return status; } }"
      TILEWRIGHT_STATIC_RUNS)
    set(static ${TILEWRIGHT_STATIC_RUNS})
  endif()
  if(NOT static)
    message(STATUS "The command is linked dynamically")
    return()
  endif()
  set_target_properties(${program} PROPERTIES TILEWRIGHT_IS_STATIC ON)
  target_sources(${program} PRIVATE ${ARGN})
  target_include_directories(${program} SYSTEM PRIVATE
    $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
  # It reads untrusted files, so its addresses stay random.
  target_link_options(${program} PRIVATE -static-pie LINKER:--gc-sections)
endfunction()
