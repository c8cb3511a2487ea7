#include "commands/plan.h"

#include <fmt/format.h>

#include <filesystem>

#include "io/csv/buffers.h"
#include "io/text/file.h"
#include "io/text/yaml.h"
#include "io/tflite/import.h"
#include "io/tflite/shapes.h"
#include "micro/plan_model.h"

namespace tilewright {
namespace {

// By the extension; without a known one, the input's own format.
PlanFormat format_for(const std::string& path, PlanFormat own) {
  if (path.empty()) return PlanFormat::none;
  const std::string extension = std::filesystem::path(path).extension();
  if (same_word(extension, ".csv")) return PlanFormat::csv;
  if (same_word(extension, ".json")) return PlanFormat::json;
  if (same_word(extension, ".h") || same_word(extension, ".hpp")) return PlanFormat::header;
  if (own == PlanFormat::model || (own == PlanFormat::csv && !same_word(extension, ".tflite")))
    return own;
  throw BadInput({path}, "this plan cannot be written in that format",
                 "end the name with .csv, .json or .h; only a TFLite model, without --bits, can be "
                 "written as a model");
}

class Planner {
 public:
  Planner(const PlanRequest& request, Notices& notices)
      : request_(request), name_(request.sources.workloads.at(0)), notices_(notices) {}

  PlanResult any() {
    const JobSources& sources = request_.sources;
    if (sources.workloads.size() > 1) return network(sources);
    if (sources.held.contains(name_)) return by_content(sources.held.at(name_));
    std::error_code ignored;
    if (!std::filesystem::exists(name_, ignored) || std::filesystem::is_directory(name_, ignored)) {
      return network(sources);
    }
    return by_content(MappedFile(name_).bytes());
  }

 private:
  PlanResult by_content(std::string_view bytes) {
    if (tflite::is_tflite(bytes) && !request_.load.bits) return model(bytes);
    if (looks_like_buffer_csv(bytes)) return buffers(bytes);
    try {
      return network({.workloads = {name_}, .held = {{name_, bytes}}});
    } catch (const BadInput&) {
      // What was meant as a table gets that reader's reason.
      if (!same_word(std::filesystem::path(name_).extension().string(), ".csv")) throw;
      return buffers(bytes);
    }
  }

  PlanResult empty_result(PlanFormat own) const {
    return {.capacity = request_.options.search.capacity,
            .output = request_.output,
            .format = format_for(request_.output, own)};
  }

  PlanOptions start() const {
    PlanOptions options = request_.options;
    options.ranges.reuse = request_.reuse.value_or(options.ranges.reuse);
    options.ranges.align = request_.align.value_or(kModelAlignment);
    if (request_.starting) request_.starting(options);
    return options;
  }

  PlanResult network(const JobSources& sources) {
    Network loaded = load_job(sources, request_.load, notices_).network;
    PlanResult result = empty_result(PlanFormat::none);
    result.plan = plan_network(std::move(loaded), start());
    return result;
  }

  PlanResult model(std::string_view bytes) {
    PlanResult result = empty_result(PlanFormat::model);
    const tflite::Model file = tflite::read_model(bytes, name_);
    tflite::require_kernels_stay_inside(file);
    const Network imported = tflite::import_network(file, request_.load, notices_);
    tflite::ModelPlan planned = tflite::plan_model(file, imported, start(), notices_);
    if (result.format == PlanFormat::model) result.model = tflite::planned_file(file, planned);
    result.plan = std::move(planned.plan);
    return result;
  }

  PlanResult buffers(std::string_view bytes) {
    const PlanOptions& options = request_.options;
    if (request_.reuse || options.reorder || options.ranges.keep_inputs ||
        options.ranges.external_io) {
      notices_.emplace_back(
          "a CSV has no operators, so --reuse, --reorder, --keep-inputs and --external-io have no "
          "effect");
    }
    PlanResult result = empty_result(PlanFormat::csv);
    auto [problem, traffic] = read_buffer_csv(bytes, name_, request_.align.value_or(1), notices_);
    result.plan = plan_buffers(std::filesystem::path(name_).stem(), std::move(problem),
                               std::move(traffic), start());
    return result;
  }

  const PlanRequest& request_;
  const std::string& name_;
  Notices& notices_;
};

void note_ways_to_fit(const Plan& plan, Notices& notices) {
  if (!plan.network || plan.kept) return;
  std::vector<std::string_view> ways;
  if (!plan.order) ways.emplace_back("--reorder");
  if (plan.reuse != Reuse::overlap) ways.emplace_back("'--reuse overlap'");
  ways.emplace_back("'schedule --objective memory', which runs layers in stripes");
  notices.push_back(fmt::format("for a smaller arena, try {}", fmt::join(ways, ", or ")));
}

}  // namespace

PlanResult plan_job(const PlanRequest& request, Notices& notices) {
  PlanResult result = Planner(request, notices).any();
  if (result.plan.reuse == Reuse::overlap) {
    notices.emplace_back(
        "overlap is safe only with kernels that write in the order of storage: TFLite Micro's "
        "reference kernels do, CMSIS-NN's do not");
  }
  if (!result.fits()) note_ways_to_fit(result.plan, notices);
  if (!result.fits() && result.plan.split) {
    notices.emplace_back(
        "the verdict is for the buffers that --fast chose; another choice may fit");
  }
  return result;
}

}  // namespace tilewright
