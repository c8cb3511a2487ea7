#pragma once

// The results of the commands as text, JSON and CSV. Plans and schedules have headers of their own.

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "commands/request/requests.h"

namespace tilewright {

struct ReportOptions {
  bool explain = false;  // Adds explain() for each layer.
};

std::string to_text(const Result& result, const ReportOptions& options = {});
std::string to_json(const Result& result, const ReportOptions& options = {});
std::string to_csv(const Result& result);

std::string to_text(const Inspection& inspection);
std::string to_json(const Inspection& inspection);
std::string to_csv(const Inspection& inspection);

// "k=64 c=3 y=112".
std::string format_sizes(const Layer& layer);

std::string to_text(const DataflowStudy& study);
std::string to_json(const DataflowStudy& study);
std::string to_csv(const DataflowStudy& study);

std::string to_text(const Comparison& comparison);
std::string to_json(const Comparison& comparison);
std::string to_csv(const Comparison& comparison);

std::string to_text(const calibration::Calibration& result);
std::string to_json(const calibration::Calibration& result);
std::string to_csv(const calibration::Calibration& result);

// The front, then a count of the other designs and the reasons of those that are infeasible.
std::string to_text(const ExploreResult& result);

// These two hold every design.
std::string to_json(const ExploreResult& result);
std::string to_csv(const ExploreResult& result);

// The built-in chips and networks, each with its description.
std::string builtins_text();
std::string builtins_json();

// Parts of a result's JSON that other reports have too.
nlohmann::ordered_json mapping_json(const Mapping& mapping);
nlohmann::ordered_json search_json(const Search& search);

}  // namespace tilewright
