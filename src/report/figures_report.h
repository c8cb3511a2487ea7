#pragma once

#include <string>

#include "commands/job/result.h"
#include "report/json/json.h"

namespace tilewright {

// Adds the figures of model/figures.h to a layer's object, which has its levels and their tiles.
void add_figures(const LayerResult& layer, Json& json);

// The same, as sections of an explanation.
std::string explain_figures(const LayerResult& layer);

}  // namespace tilewright
