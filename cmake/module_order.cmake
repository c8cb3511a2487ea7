# Keeps the modules in order: each includes only the modules that it names, and names only those
# declared before it. All share one include path, so the compiler cannot tell.

# tilewright_own_files(RESULT patterns...)
# The files of the current folder and of those below it, but for folders that are modules themselves.
function(tilewright_own_files result)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  file(GLOB_RECURSE others RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
  list(REMOVE_ITEM others CMakeLists.txt)
  foreach(other ${others})
    cmake_path(GET other PARENT_PATH folder)
    list(FILTER files EXCLUDE REGEX "^${folder}/")
  endforeach()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# tilewright_declare(NAME [SOURCES files...] [USES modules...])
# Says that the code in and below the current folder is the module NAME. With SOURCES, it is only those files and
# the headers of the same names, and another module has the rest of the folder.
function(tilewright_declare name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  get_property(earlier GLOBAL PROPERTY tilewright_modules)
  foreach(used ${ARG_USES})
    if(NOT used IN_LIST earlier)
      list(JOIN earlier ", " earlier)
      message(FATAL_ERROR "Module order: '${name}' may not use '${used}'. "
        "The modules before it are: ${earlier}.")
    endif()
  endforeach()

  tilewright_own_files(files *.cpp *.h)
  list(TRANSFORM files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  set(table "set(uses_of_${name} ${name} ${ARG_USES})\n")
  if(NOT ARG_SOURCES)
    string(APPEND table "set([[owner_of_${CMAKE_CURRENT_SOURCE_DIR}]] ${name})\n")
  endif()
  foreach(source ${ARG_SOURCES})
    cmake_path(REMOVE_EXTENSION source)
    string(APPEND table "set([[owner_of_${CMAKE_CURRENT_SOURCE_DIR}/${source}]] ${name})\n")
  endforeach()
  set_property(GLOBAL APPEND PROPERTY tilewright_modules ${name})
  set_property(GLOBAL APPEND PROPERTY tilewright_module_files ${files})
  set_property(GLOBAL APPEND_STRING PROPERTY tilewright_module_table "${table}")
endfunction()

# The target module_order, for which every module waits.
function(tilewright_add_order_check)
  get_property(modules GLOBAL PROPERTY tilewright_modules)
  get_property(files GLOBAL PROPERTY tilewright_module_files)
  get_property(table GLOBAL PROPERTY tilewright_module_table)
  list(REMOVE_DUPLICATES files)
  set(declared ${PROJECT_BINARY_DIR}/declared_modules.cmake)
  file(CONFIGURE OUTPUT ${declared} @ONLY CONTENT
    "set(root [[@PROJECT_SOURCE_DIR@]])\nset(modules @modules@)\nset(files [[@files@]])\n@table@")

  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_includes.cmake)
  add_custom_command(OUTPUT module_order.checked
    COMMAND ${CMAKE_COMMAND} -D DECLARED=${declared} -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch module_order.checked
    DEPENDS ${declared} ${script} ${files}
    COMMENT "Checking the order of the modules" VERBATIM)
  add_custom_target(module_order DEPENDS module_order.checked)
  foreach(module ${modules})
    add_dependencies(tilewright_${module} module_order)
  endforeach()
endfunction()

cmake_language(DEFER CALL tilewright_add_order_check)
