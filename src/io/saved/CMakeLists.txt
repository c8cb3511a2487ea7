tilewright_module(io_saved LIGHT USES core io_base LIBRARIES nlohmann_json::nlohmann_json)
