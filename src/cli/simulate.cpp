#include "commands/simulate.h"

#include <fmt/format.h>

#include "cli/costing.h"
#include "cli/interrupt.h"
#include "core/base/units.h"
#include "report/csv/trace.h"

namespace tilewright::cli {
namespace {

constexpr Count kLongWalk = 20'000'000;  // About two seconds.

struct Interrupted {};

class Simulate final : public Costing {
  void declare(Flags& flags) override {
    Costing::declare(flags);
    flags.add_text({"--trace", "FILE", "Write every transfer, as CSV"}, trace_);
    flags.add_switch("--stalls", "Also step cycle by cycle, with ports and buffers that stall",
                     stalls_);
  }

  Status run(Notices& notices) override {
    if (cost_schedule(/*replay=*/true, stalls_ || !trace_.empty(), notices)) return Status::done;
    try {
      emit(walk(job_.load(output_.files(trace_), notices), notices));
    } catch (const Interrupted&) {
      return Status::interrupted;
    }
    return Status::done;
  }

  Result walk(const Job& job, Notices& notices) const {
    ProgressLine line;
    SimulateOptions options{.stalls = stalls_};
    options.starting = [&](const Problem& problem) {
      const Count points = problem.layer.points();
      if (points >= kLongWalk && points <= kMaxSimulatedPoints) {
        print_message("note",
                      fmt::format("layer '{}' has {} operations to walk, which takes a while",
                                  problem.layer.name, format_count(points)));
      } else {
        line.show(fmt::format("walking layer '{}'", problem.layer.name));
      }
    };
    std::optional<WritingFiles> writing;
    if (!trace_.empty()) {
      writing.emplace();
      // Leaving by an exception drops the unfinished file.
      options.poll = [stop = &catch_interrupt()] {
        if (*stop) throw Interrupted{};
      };
    }
    return simulate_with_trace(job, job_.layers, options, trace_, notices);
  }

  std::string trace_;
  bool stalls_ = false;
};

}  // namespace

std::unique_ptr<Command> simulate_command() { return std::make_unique<Simulate>(); }

}  // namespace tilewright::cli
