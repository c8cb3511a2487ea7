#pragma once

#include <string>

namespace tilewright {

// The built-in chips and networks, each with its description.
std::string builtins_text();
std::string builtins_json();

}  // namespace tilewright
