#pragma once

#include <string>

#include "commands/job/result.h"

namespace tilewright {

struct ReportOptions {
  bool explain = false;  // Adds explain() for each layer.
};

std::string to_text(const Result& result, const ReportOptions& options = {});
std::string to_json(const Result& result, const ReportOptions& options = {});
std::string to_csv(const Result& result);

}  // namespace tilewright
