#pragma once

// The detail of `ports` timing, of the cycle-stepped check and of in-memory macros.

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "commands/job/totals.h"

namespace tilewright {

// Each adds only the keys that apply to its chip. The first serves layers and totals alike.
void add_timing_totals(const Totals& totals, nlohmann::ordered_json& json);
void add_timing_detail(const LayerResult& layer, nlohmann::ordered_json& json);

// Titled sections for explain(). Empty where none applies.
std::string explain_timing(const LayerResult& layer);

// A table of the model's cycles beside the stepped ones. Empty where none was stepped.
std::string stepped_text(const Result& result);

}  // namespace tilewright
