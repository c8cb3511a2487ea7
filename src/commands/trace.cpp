#include "commands/trace.h"

#include <fmt/format.h>

#include <optional>
#include <vector>

#include "io/csv/records.h"
#include "io/text/file.h"
#include "io/text/printable.h"

namespace tilewright {
namespace {

std::string csv_field(const std::string& name) { return csv::text_field(printable(name)); }

// One layer's transfers as lines of CSV. There are millions, so names are escaped once.
class TraceRows {
 public:
  explicit TraceRows(const Problem& problem)
      : layer_(csv_field(problem.layer.name)), compute_(csv_field(problem.compute.name)) {
    for (const Memory& memory : problem.memories) memories_.push_back(csv_field(memory.name));
    for (const Operand& operand : problem.layer.operands) {
      operands_.push_back(csv_field(operand.name));
    }
  }

  std::string row(const Transfer& transfer) const {
    return fmt::format("{},{},{},{},{},{},{}\n", layer_, transfer.step, operands_[transfer.operand],
                       level(transfer.from), level(transfer.to), transfer.instance,
                       transfer.elements);
  }

 private:
  const std::string& level(int index) const {
    return index == kComputeUnit ? compute_ : memories_[index];
  }

  std::string layer_;
  std::string compute_;
  std::vector<std::string> memories_;
  std::vector<std::string> operands_;
};

}  // namespace

Result simulate_with_trace(const Job& job, const Selection& selection, SimulateOptions options,
                           const std::string& path, Notices& notices) {
  std::optional<TraceRows> rows;
  options.starting = [&rows, tell = options.starting](const Problem& problem) {
    if (tell) tell(problem);
    rows.emplace(problem);
  };
  Result result;
  stream_file(path, [&](const ByteSink& write) {
    write("layer,step,operand,from,to,instance,elements\n");
    options.trace = [&](const Transfer& transfer) { write(rows->row(transfer)); };
    result = simulate_job(job, selection, options, notices);
  });
  return result;
}

}  // namespace tilewright
