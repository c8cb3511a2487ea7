#include "commands/plan.h"

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "commands/load.h"
#include "report/plan_report.h"

namespace tilewright::cli {
namespace {

class PlanCommand final : public Command {
  void declare(Flags& flags) override {
    flags.add_texts(
        {"MODEL", "", "A workload in any supported format, or a CSV of buffers", /*required=*/true},
        request_.sources.workloads);
    flags.add_text({"-o,--output", "FILE", "Write the plan as .tflite, .h, .csv or .json"},
                   request_.output);
    flags.add_named({"--reuse", "", "How much tensors may share; in-place by default"},
                    kReuseLevels, request_.reuse);
    flags.add_switch("--reorder", "Run the operators in the order with the least peak",
                     request_.options.reorder);
    flags.add(
        {"--capacity", "BYTES", "Stop at the first plan within this size"},
        [&](const std::string& text) { request_.options.search.capacity = parse_bytes(text); });
    flags.add_count({"--align", "N", "Of offsets; 16 for a model and 1 for a CSV by default"}, 1,
                    kMaxAlignment, [&](Count align) { request_.align = align; });
    flags.add_switch("--keep-inputs", "Keep the inputs readable after the run",
                     request_.options.ranges.keep_inputs);
    flags.add_switch("--external-io", "Leave the inputs and outputs to the caller",
                     request_.options.ranges.external_io);
    flags.add({"--fast", "BYTES", "A fast memory for the buffers with the most traffic"},
              [&](const std::string& text) { request_.options.fast_bytes = parse_bytes(text); });
    declare_load_options(flags, request_.load);
    declare_effort(flags, threads_, request_.options.search.time_limit);
    output_.declare(flags);
    output_.declare_html(flags);
  }

  Status run(Notices& notices) override {
    reserve_outputs(output_.files(request_.output));
    request_.starting = [](PlanOptions& options) { options.search.stop = &catch_interrupt(); };
    const PlanResult result = plan_job(request_, notices);
    write(result, notices);
    output_.show([&] { return to_json(result.plan); },
                 [&] { return to_text(result.plan, result.capacity); });
    return result.fits() ? Status::done : Status::infeasible;
  }

  void write(const PlanResult& result, Notices& notices) const {
    const WritingFiles writing;
    write_plan(result, output_.csv, notices);
  }

  PlanRequest request_;
  int threads_ = 0;  // The searches use one.
  Output output_;
};

}  // namespace

std::unique_ptr<Command> plan_command() { return std::make_unique<PlanCommand>(); }

}  // namespace tilewright::cli
