# Builds with sanitizers, which CMakePresets.json sets up.
option(TILEWRIGHT_RACES "Build for ThreadSanitizer, with three threads that start at once" OFF)
option(TILEWRIGHT_PRECOMPILE "Precompile common headers, which halves such a build with Clang" OFF)

# tilewright_precompile(TARGET KIND)
# Targets of one kind (hot, light or test) have the same flags, and so can share the headers.
function(tilewright_precompile target kind)
  if(NOT TILEWRIGHT_PRECOMPILE)
    return()
  endif()
  set(holder precompiled_${kind})
  if(NOT TARGET ${holder})
    set(source ${PROJECT_BINARY_DIR}/${holder}.cpp)
    file(CONFIGURE OUTPUT ${source} CONTENT "int main() {}\n")
    if(kind STREQUAL test)
      add_executable(${holder} ${source})
      target_precompile_headers(${holder} PRIVATE <gmock/gmock.h>)
      target_link_libraries(${holder} PRIVATE GTest::gmock)
    else()
      add_library(${holder} STATIC ${source})
    endif()
    target_link_libraries(${holder} PRIVATE fmt::fmt tilewright_options)
    target_compile_options(${holder} PRIVATE $<TARGET_PROPERTY:${target},COMPILE_OPTIONS>)
    target_precompile_headers(${holder} PRIVATE <algorithm> <array> <atomic> <chrono> <cmath>
      <filesystem> <functional> <map> <memory> <numeric> <optional> <set> <span> <string>
      <unordered_map> <variant> <vector> <fmt/format.h>)
  endif()
  target_precompile_headers(${target} REUSE_FROM ${holder})
endfunction()
