# Looks for every system library at once, so that one message names all that is missing.

# require_found(VARIABLE what package): stops unless the variable is true.
function(require_found variable what package)
  if(NOT ${variable})
    message(FATAL_ERROR "Tilewright cannot be built without ${what}. On Debian or Ubuntu:\n"
      "  sudo apt-get install ${package}\n")
  endif()
endfunction()

find_package(Threads REQUIRED)
find_package(fmt 9 QUIET)
find_package(yaml-cpp QUIET)
find_package(nlohmann_json 3.11 QUIET)
find_package(CLI11 2.1 QUIET)
find_library(TILEWRIGHT_MINPACK minpack)
find_path(TILEWRIGHT_MINPACK_INCLUDE minpack.h)

# FlatBuffers' package stops with an error of its own where flatc is missing. Its name has two
# spellings.
find_program(FLATBUFFERS_COMPILER flatc)
if(FLATBUFFERS_COMPILER)
  find_package(FlatBuffers QUIET NAMES FlatBuffers Flatbuffers flatbuffers)
endif()

# Protobuf's lite runtime, linked statically, adds next to nothing to the command's start.
find_library(PROTOBUF_SHARED protobuf-lite)
option(Protobuf_USE_STATIC_LIBS "Link protobuf statically" ON)
find_package(Protobuf QUIET)

# D3 is sought under every prefix, where Node keeps its packages.
find_file(TILEWRIGHT_D3 d3.min.js PATHS ${CMAKE_PREFIX_PATH} ${CMAKE_SYSTEM_PREFIX_PATH}
  PATH_SUFFIXES share/nodejs/d3/dist lib/node_modules/d3/dist node_modules/d3/dist
  DOC "The bundle of D3 5, which HTML reports embed")
if(TILEWRIGHT_D3)
  cmake_path(GET TILEWRIGHT_D3 PARENT_PATH d3_folder)
  find_file(TILEWRIGHT_D3_LICENSE NAMES LICENSE copyright NO_DEFAULT_PATH
    PATHS ${d3_folder} ${d3_folder}/.. ${d3_folder}/../../../doc/node-d3
    DOC "The licence of that bundle")
endif()

block()
  set(names "")
  set(packages "")
  foreach(row
      "fmt_FOUND;fmt 9;libfmt-dev"
      "yaml-cpp_FOUND;yaml-cpp;libyaml-cpp-dev"
      "nlohmann_json_FOUND;nlohmann-json 3.11;nlohmann-json3-dev"
      "CLI11_FOUND;CLI11 2.1;libcli11-dev"
      "TILEWRIGHT_MINPACK;MINPACK;minpack-dev"
      "TILEWRIGHT_MINPACK_INCLUDE;MINPACK;minpack-dev"
      "FlatBuffers_FOUND;FlatBuffers with flatc;libflatbuffers-dev flatbuffers-compiler flatbuffers-compiler-dev"
      "Protobuf_FOUND;protobuf;libprotobuf-dev"
      "Protobuf_PROTOC_EXECUTABLE;protoc;protobuf-compiler"
      "TILEWRIGHT_D3;D3 5 (TILEWRIGHT_D3 may name its d3.min.js);node-d3"
      "TILEWRIGHT_D3_LICENSE;D3's licence (TILEWRIGHT_D3_LICENSE may name it);node-d3")
    list(POP_FRONT row variable name package)
    if(NOT ${variable})
      list(APPEND names "${name}")
      list(APPEND packages "${package}")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES names)
  list(REMOVE_DUPLICATES packages)
  list(JOIN names ", " names)
  list(JOIN packages " " packages)
  string(COMPARE EQUAL "${names}" "" complete)
  require_found(complete "${names}" "${packages}")
endblock()
