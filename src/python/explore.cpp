#include "python/explore.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include "commands/explore.h"
#include "commands/explore_cluster.h"
#include "commands/load.h"
#include "report/explore_report.h"

namespace tilewright::python {

Output run_explore(Call& call) {
  const auto socket = [&](const char* keyword) {
    return call.get(keyword, [](const std::string& text) { return std::stoi(text); });
  };
  const Study study =
      load_study(call.sources, call.text("space"), call.load_options(), call.notices);
  ExploreOptions options{.threads = call.threads(),
                         .time_limit = call.time_limit(),
                         .stop = &call.stop,
                         .skip = !call.has("no_skip"),
                         .record = call.text("record"),
                         .cluster = socket("cluster")};
  reserve_outputs({options.record});
  if (const auto listener = socket("progress")) {
    options.progress = [to = *listener](const ExploreProgress& now) {
      const std::string line = fmt::format("{} {} {}\n", now.finished, now.designs, now.on_front);
      send(to, line.data(), line.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    };
  }
  const ExploreResult result = explore_study(study, options, call.notices);
  Output output{{"json", to_json(result)}, {"text", to_text(result)}};
  const std::vector<std::string> files = design_files(study, result.front);
  for (std::size_t i = 0; i < files.size(); ++i) {
    output[fmt::format("chip {}", result.front[i])] = files[i];
  }
  for (int number = 1; number <= std::ssize(study.setup.workloads); ++number) {
    output[fmt::format("network {}", number)] = network_file(study, number);
  }
  if (study.requantised) output["requantised"] = "true";
  return output;
}

Output run_assess(Call& call) {
  return {{"text", answer_task(call.text("setup"), call.text("task"), &call.stop)}};
}

}  // namespace tilewright::python
