#include <fmt/format.h>

#include <filesystem>

#include "io/csv/buffers.h"
#include "report/plan_report.h"

namespace tilewright {
namespace {

std::string csv_of(const Plan& plan) {
  if (plan.areas.size() > 1) {
    throw BadInput({}, fmt::format("the plan has {} areas, and a CSV holds one", plan.areas.size()),
                   "write it as JSON or a C header");
  }
  return write_buffer_csv(placed_buffers(plan.areas.front()));
}

}  // namespace

std::vector<PlanFile> plan_files(const PlanResult& result, const std::string& csv_path,
                                 Notices& notices) {
  const auto& [plan, capacity, path, format, model] = result;
  if (format == PlanFormat::none && csv_path.empty()) return {};
  if (!result.fits()) {
    notices.emplace_back("the capacity is not met, so the plan is not written");
    return {};
  }
  std::vector<PlanFile> files;
  if (!csv_path.empty()) files.push_back({csv_path, csv_of(plan)});
  if (format == PlanFormat::csv) files.push_back({path, csv_of(plan)});
  if (format == PlanFormat::model) files.push_back({path, model});
  if (format == PlanFormat::json) files.push_back({path, to_json(plan)});
  if (format == PlanFormat::header)
    files.push_back({path, to_c_header(plan, std::filesystem::path(path).stem().string())});
  return files;
}

}  // namespace tilewright
