tilewright_test(cli tilewright_io nlohmann_json::nlohmann_json)
add_dependencies(cli_test tilewright)
target_compile_definitions(cli_test PRIVATE TILEWRIGHT_COMMAND="$<TARGET_FILE:tilewright>")
