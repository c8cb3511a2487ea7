#pragma once

#include <string>

#include "commands/job/result.h"

namespace tilewright {

// A layer's loop nest, the assumptions in force, and how each of its figures comes about.
std::string explain(const LayerResult& layer);

// The part of that which derives the traffic, link by link.
std::string explain_traffic(const LayerResult& layer);

}  // namespace tilewright
