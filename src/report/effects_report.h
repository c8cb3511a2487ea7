#pragma once

// What padding, bursts, passes and zeros did to a result, and why.

#include <string>

#include "commands/job/result.h"
#include "core/schedule/schedule.h"
#include "report/json/json.h"

namespace tilewright {

// The axes that memories pad, the worst first. Empty when there are none.
std::string padding_note(const Result& result);
std::string padding_note(const schedule::StepGraph& flow, const schedule::Schedule& schedule);

// A section of `--explain`. Empty on a chip without such effects.
std::string explain_effects(const LayerResult& layer);

// " = 900 + 20 in passes + ...", or nothing where the slowest part is all.
std::string waits_text(const Timing& timing);

void add_effects(const LayerResult& layer, Json& json);

}  // namespace tilewright
