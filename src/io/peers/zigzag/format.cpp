#include "io/peers/zigzag/format.h"

#include "io/peers/zigzag/conventions.h"
#include "io/peers/zigzag/hardware.h"
#include "io/peers/zigzag/mapping.h"
#include "io/peers/zigzag/workload.h"

namespace tilewright::zigzag {
namespace {

constexpr std::string_view kName = "ZigZag";

bool is_ours(const std::vector<Document>& documents) {
  return !documents.empty() && documents.front().format->name == kName;
}

bool holds(const Document& document, Part part) {
  if (!is_text(document.bytes)) return false;
  const Yaml& root = document.yaml().root;
  if (is_workload(root)) return part == Part::workload;
  return is_mapping(root) ? part == Part::mapping : part == Part::chip && is_hardware(root);
}

void read_layers(Reading& reading) {
  reading.job.network = read_workload(only(reading.workloads).yaml(), reading.notices);
  if (reading.options.dims.empty() && reading.options.shapes.empty()) return;
  reading.notices.push_back(located({only(reading.workloads).name},
                                    "--dim and --shape have no effect: every size is fixed"));
}

void read_chip(Reading& reading) {
  reading.job.chip = read_hardware(only(reading.chips).yaml(), reading.notices);
}

void read_mappings(Reading& reading) {
  const MappingFile file(only(reading.mappings).yaml(), reading.notices);
  file.note_unused(reading.job.network, reading.notices);
  file.link_operands(reading.job.network);
  reading.job.directive_for = [file](const Problem& problem, Notices& notices) {
    return file.directive_for(problem, notices);
  };
}

}  // namespace

Format format() { return {kName, holds, read_layers, read_chip, read_mappings}; }

void adapt_model(Reading& reading, const OnnxNodes& nodes) {
  Job& job = reading.job;
  if (is_ours(reading.chips) || is_ours(reading.mappings)) adopt_names(job.network, nodes);
  if (!is_ours(reading.chips) || !job.chip) return;
  adopt_precision(job.network, nodes);
  if (reading.options.bits) return;
  reading.notices.emplace_back(
      "as in ZigZag, operands have 8 bits and partial sums 16, unless a node's attributes or "
      "--bits say otherwise");
}

}  // namespace tilewright::zigzag
