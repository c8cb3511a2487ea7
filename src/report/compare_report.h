#pragma once

#include <string>

#include "commands/compare.h"

namespace tilewright {

std::string to_text(const Comparison& comparison);
std::string to_json(const Comparison& comparison);
std::string to_csv(const Comparison& comparison);

}  // namespace tilewright
