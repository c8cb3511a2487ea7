#pragma once

// For the sources that write JSON. It is slow to compile, so no other header includes it.

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

namespace tilewright {

using Json = nlohmann::ordered_json;

// The object that every command's output starts from.
inline Json json_document() { return {{"schema", 1}}; }

// Empty, with room for so many keys. An object that grows copies all that it holds.
Json json_object(std::size_t keys);

std::string json_text(const Json& document);

// The same with a list as the last key. Its items are made one by one, so no tree holds them all.
std::string json_text(Json document, const std::string& key, std::size_t count,
                      const std::function<Json(std::size_t)>& item);

}  // namespace tilewright
