#pragma once

#include <string>
#include <string_view>

namespace tilewright {

// A page that needs no other file and no network. `json` is what to_json() gives for mapped
// layers, a plan, a schedule, a sweep or a comparison; the page tells them apart by their keys.
std::string to_html(std::string_view json);

}  // namespace tilewright
