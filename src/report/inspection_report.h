#pragma once

#include <string>

#include "commands/inspect.h"

namespace tilewright {

std::string to_text(const Inspection& inspection);
std::string to_json(const Inspection& inspection);
std::string to_csv(const Inspection& inspection);

// "k=64 c=3 y=112".
std::string format_sizes(const Layer& layer);

}  // namespace tilewright
