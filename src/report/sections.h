#pragma once

// The sections that several commands' reports share.

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "commands/job/result.h"
#include "commands/job/totals.h"
#include "core/schedule/schedule.h"
#include "report/json/writer.h"

namespace tilewright {

// A paragraph after an empty line, with operators of one kind together. Empty when there are none.
std::string not_modelled_text(const std::vector<NotModelled>& operators);

nlohmann::ordered_json not_modelled_json(const std::vector<NotModelled>& operators);

// A row for each, with the name and the operator first and the reason last of `columns`.
std::string not_modelled_csv(const std::vector<NotModelled>& operators, std::size_t columns);

// "least energy", "greatest wart".
std::string goal_of(Objective objective);

std::string format_gap(const Search& search);

// "proven", or else the gap and whether the search was cut off.
std::string verdict(bool proven, std::optional<double> gap, bool cut_off, const char* without_gap);

// "proven", "given" or the gap; empty without a search.
std::string verdict(const std::optional<Search>& search);

// What the optimum is at least, in the objective's own units. For `wart`, that is the value found.
double lower_bound_of(const Search& search);

// The figures of model/figures.h, as sections of an explanation.
std::string explain_figures(const LayerResult& layer);

// The detail of `ports` timing, of the cycle-stepped check and of in-memory macros.
// Each adds only the keys that apply to its chip. The first serves totals too, which have no layer.
void add_timing(const Totals& totals, const LayerResult* layer, JsonWriter& json);
void add_macro_and_steps(const LayerResult& layer, JsonWriter& json);

// Titled sections for an explanation. Empty where none applies.
std::string explain_timing(const LayerResult& layer);

// A table of the model's cycles beside the stepped ones. Empty where none was stepped.
std::string stepped_text(const Result& result);

// The axes that memories pad, the worst first. Empty when there are none.
std::string padding_note(const Result& result);
std::string padding_note(const schedule::StepGraph& graph, const schedule::Schedule& schedule);

// A section of `--explain`. Empty on a chip without such effects.
std::string explain_effects(const LayerResult& layer);

// " = 900 + 20 in passes + ...", or nothing where the slowest part is all.
std::string waits_text(const Timing& timing);

void add_effects(const LayerResult& layer, JsonWriter& json);

// "the bandwidth of 'dram'", "the array 'rows'".
std::string resource_text(const Doubling& doubling);

// A paragraph after an empty line. Empty without a finding.
std::string finding_text(const std::optional<Finding>& finding);

nlohmann::ordered_json finding_json(const Finding& finding);

}  // namespace tilewright
