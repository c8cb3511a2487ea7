#include <fmt/format.h>

#include <filesystem>

#include "io/csv/buffers.h"
#include "io/text/file.h"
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

void write_plan(const PlanResult& result, const std::string& csv_path, Notices& notices) {
  const auto& [plan, capacity, path, format, model] = result;
  if (format == PlanFormat::none && csv_path.empty()) return;
  if (!result.fits()) {
    notices.emplace_back("the capacity is not met, so the plan is not written");
    return;
  }
  const std::string csv = format == PlanFormat::csv || !csv_path.empty() ? csv_of(plan) : "";
  if (!csv_path.empty()) write_file(csv_path, csv);
  if (format == PlanFormat::csv) write_file(path, csv);
  if (format == PlanFormat::model) write_file(path, model);
  if (format == PlanFormat::json) write_file(path, to_json(plan));
  if (format == PlanFormat::header) {
    write_file(path, to_c_header(plan, std::filesystem::path(path).stem().string()));
  }
}

}  // namespace tilewright
