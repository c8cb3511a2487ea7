#pragma once

#include <nlohmann/json_fwd.hpp>

#include "commands/job/result.h"

namespace tilewright {

// For each compute unit that runs a layer, the levels above it, outermost first.
nlohmann::ordered_json units_json(const Result& result);

// Adds a layer's unit, its operations, its overheads, and the bits that each of its levels moves.
void add_unit_use(const LayerResult& layer, nlohmann::ordered_json& json);

}  // namespace tilewright
