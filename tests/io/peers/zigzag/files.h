#pragma once

// Small files in ZigZag's formats.

#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "io/job.h"
#include "io/text/file.h"

namespace tilewright {

inline const std::string kHardware = R"(name: toy
memories:
  weights:
    size: 32
    r_cost: 1
    w_cost: 2
    area: 0
    operands: [I2]
    ports:
      - {name: rw_port_1, type: read_write, bandwidth_min: 8, bandwidth_max: 8,
         allocation: ["I2, tl", "I2, fh"]}
    served_dimensions: []
  buffer:
    size: 2048
    r_cost: 10
    w_cost: 12
    area: 0
    operands: [I1, O]
    ports:
      - {name: r_port_1, type: read, bandwidth_min: 16, bandwidth_max: 64,
         allocation: ["I1, tl", "O, tl", "O, th"]}
      - {name: w_port_1, type: write, bandwidth_min: 16, bandwidth_max: 64,
         allocation: ["I1, fh", "O, fh", "O, fl"]}
    served_dimensions: [D1, D2]
  dram:
    size: 1000000
    r_cost: 100
    w_cost: 120
    area: 0
    operands: [I1, I2, O]
    ports:
      - {name: rw_port_1, type: read_write, bandwidth_min: 32, bandwidth_max: 32,
         allocation: ["I1, tl", "I2, tl", "O, tl", "O, fl"]}
    served_dimensions: [D1, D2]
operational_array: {unit_energy: 0.5, unit_area: 1, dimensions: [D1, D2], sizes: [8, 4]}
)";

inline const std::string kWorkload = R"(- id: 0
  operator_type: Conv
  equation: O[k][ox]+=W[k][c][fx]*I[c][ix]
  dimension_relations: [ix=1*ox+1*fx]
  loop_dims: [K, C, OX, FX]
  loop_sizes: [8, 4, 12, 3]
  pr_loop_dims: [IX]
  padding: [[1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {W: 0, I: 0}
)";

inline const std::string kMapping = R"(- name: default
  spatial_mapping:
    D1: ["K, 4"]
    D2: ["C, 4"]
  temporal_ordering: [[FX, 3], [OX, 12], [K, 2]]
)";

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

// Saves a text for the running test, and gives its path.
inline std::string saved(const std::string& name, const std::string& text) {
  const std::string test = ::testing::UnitTest::GetInstance()->current_test_info()->name();
  std::string path = ::testing::TempDir() + "zigzag_" + test + "_" + name + ".yaml";
  write_file(path, text);
  return path;
}

struct Files {
  std::string workload = kWorkload;
  std::string hardware = kHardware;
  std::string mapping = kMapping;

  Job load(Notices& notices) const {
    return load_job(
        {{saved("workload", workload)}, {saved("hardware", hardware)}, {saved("mapping", mapping)}},
        {}, notices);
  }
};

}  // namespace tilewright
