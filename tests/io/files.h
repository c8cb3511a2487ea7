#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <random>
#include <string>

#include "io/job.h"
#include "io/text/file.h"
#include "support/refusal.h"

namespace tilewright::testing {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Loads texts as the command would, from files in a folder of its own.
class WithFiles : public ::testing::Test {
 protected:
  WithFiles() { std::filesystem::create_directories(folder); }
  ~WithFiles() override { std::filesystem::remove_all(folder); }

  std::string save(const std::string& name, const std::string& text) const {
    write_file(folder / name, text);
    return folder / name;
  }

  Job load(const std::string& workload, const std::string& chip = "",
           const std::string& mapping = "") {
    JobSources sources;
    if (!workload.empty()) sources.workloads = {save("net.yaml", workload)};
    if (!chip.empty()) sources.architectures = {save("chip.yaml", chip)};
    if (!mapping.empty()) sources.mappings = {save("map.yaml", mapping)};
    return load_job(sources, options, notices);
  }

  std::string error(const std::string& workload, const std::string& chip = "",
                    const std::string& mapping = "") {
    return refusal([&] { load(workload, chip, mapping); });
  }

  std::filesystem::path folder = std::filesystem::temp_directory_path() /
                                 ("tilewright-" + std::to_string(std::random_device{}()));
  LoadOptions options;
  Notices notices;
};

}  // namespace tilewright::testing
