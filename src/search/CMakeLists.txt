tilewright_module(search USES core LIBRARIES Threads::Threads)
if(TILEWRIGHT_RACES)
  set_source_files_properties(threads.cpp PROPERTIES COMPILE_DEFINITIONS TILEWRIGHT_RACES)
endif()
