tilewright_test(search tilewright_commands)
if(TILEWRIGHT_RACES)
  target_compile_definitions(search_test PRIVATE TILEWRIGHT_RACES)
endif()
