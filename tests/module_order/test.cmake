# Builds a small project under our rules, and breaks them in one way after another.
cmake_minimum_required(VERSION 3.25)

file(REMOVE_RECURSE ${WORK})
file(WRITE ${WORK}/CMakeLists.txt "cmake_minimum_required(VERSION 3.25)
project(Small LANGUAGES CXX)
find_package(fmt REQUIRED)
include(${RULES})
foreach(module low middle high)
  add_subdirectory(src/\${module})
endforeach()
")
file(WRITE ${WORK}/src/low/CMakeLists.txt "tilewright_module(low)")
file(WRITE ${WORK}/src/middle/CMakeLists.txt "tilewright_module(middle USES low)")
file(WRITE ${WORK}/src/high/CMakeLists.txt "tilewright_module(part SOURCES part.cpp USES low)
tilewright_module(high EXCEPT part.cpp USES middle part)")
foreach(file low/low.h low/low.cpp middle/middle.h high/high.h high/part.h stray/stray.h)
  file(WRITE ${WORK}/src/${file} "")
endforeach()
file(WRITE ${WORK}/src/middle/middle.cpp "#include \"low/low.h\"\n#include <cstddef>\n")
file(WRITE ${WORK}/src/high/part.cpp "#include \"high/part.h\"\n")
file(WRITE ${WORK}/src/high/high.cpp "#include \"high/part.h\"\n#include \"middle/middle.h\"\n")

execute_process(COMMAND ${CMAKE_COMMAND} -S ${WORK} -B ${WORK}/build -G ${GENERATOR}
  COMMAND_ERROR_IS_FATAL ANY)
set(build ${CMAKE_COMMAND} --build ${WORK}/build --target tilewright_high)
execute_process(COMMAND ${build} COMMAND_ERROR_IS_FATAL ANY)

# A build sees an edit only if it is newer than what was built, and a file's time moves in ticks of
# some milliseconds. So the edit is repeated until the tick in which the last build ended is over.
function(edit file text)
  file(TOUCH ${WORK}/built)
  file(WRITE ${WORK}/src/${file} "${text}")
  while(${WORK}/built IS_NEWER_THAN ${WORK}/src/${file})  # True for equal times too.
    file(TOUCH ${WORK}/src/${file})
  endwhile()
endfunction()

# With this text in the file, the build fails each time and says why. Without it, it works again.
function(expect_refusal file text reason)
  file(READ ${WORK}/src/${file} before)
  edit(${file} "${text}\n")
  foreach(attempt first second)
    execute_process(COMMAND ${build} RESULT_VARIABLE status OUTPUT_VARIABLE log ERROR_VARIABLE log)
    if(status EQUAL 0 OR NOT log MATCHES "${reason}")
      message(FATAL_ERROR "The ${attempt} build with '${text}' in ${file} should say "
        "'${reason}':\n${log}")
    endif()
  endforeach()
  edit(${file} "${before}")
  execute_process(COMMAND ${build} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

expect_refusal(high/high.h "#include \"low/low.h\""
  "src/high/high.h includes low/low.h.*'high' does not name 'low'")
expect_refusal(low/low.cpp "#include \"middle/middle.h\"" "'middle' comes after 'low'")
expect_refusal(low/low.cpp "#  include <high/high.h>  // a; [b" "'high' comes after 'low'")
expect_refusal(low/low.h "#include \"../high/part.h\"" "'part' comes after 'low'")
expect_refusal(high/part.h "#include \"high.h\"" "'high' comes after 'part'")
expect_refusal(low/low.h "#include \"stray/stray.h\"" "in no module")
expect_refusal(low/CMakeLists.txt "tilewright_module(low USES high)" "'low' may not use 'high'")
