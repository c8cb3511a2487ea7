tilewright_module(io_space LIGHT USES core explore io_base io_costs io_native
  LIBRARIES nlohmann_json::nlohmann_json)
set_source_files_properties(messages.cpp PROPERTIES
  COMPILE_DEFINITIONS TILEWRIGHT_VERSION="${PROJECT_VERSION}")
