#pragma once

// For the sources that build JSON as a tree; long outputs take writer.h. It is slow to compile, so
// no other header includes it.

#include <nlohmann/json.hpp>
#include <string>

namespace tilewright {

using Json = nlohmann::ordered_json;

// The object that every command's output starts from.
inline Json json_document() { return {{"schema", 1}}; }

std::string json_text(const Json& document);

}  // namespace tilewright
