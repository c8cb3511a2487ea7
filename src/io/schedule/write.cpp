#include "io/native/write.h"

#include <fmt/format.h>

#include "io/native/flow.h"
#include "io/schedule/schedule_file.h"
#include "schedule/fusion/loads.h"

namespace tilewright {
namespace {

using native::Fields;
using Lines = std::vector<std::string>;

std::string number_list(const std::vector<Count>& numbers) {
  return fmt::format("[{}]", fmt::join(numbers, ", "));
}

Lines block_lines(const schedule::StepGraph& graph, const std::vector<schedule::Block>& blocks) {
  Lines lines;
  for (const schedule::Block& block : blocks) {
    if (block.memory == schedule::kNone) continue;
    const schedule::Value& value = graph.values[block.value];
    lines.push_back(Fields{}
                        .add_text("name", value.name)
                        .add_text("memory", graph.memories[block.memory].name)
                        .add("offset", std::to_string(block.offset / 8))
                        .add("size", std::to_string(block.size / 8))
                        .add("bits", std::to_string(graph.bits_in(block.value, block.memory)))
                        .add("shape", number_list(value.shape))
                        .add_if(block.window != value.shape, "window", number_list(block.window))
                        .flow());
  }
  return lines;
}

Fields& add_lines(Fields& fields, const std::string& key, const Lines& lines) {
  return lines.empty() ? fields : fields.add_items(key, lines);
}

std::string kernel_text(const schedule::StepGraph& graph, const schedule::Kernel& kernel) {
  Fields fields;
  fields.add("runs", std::to_string(kernel.runs));
  fields.add_if(kernel.resumes || kernel.suspends, "part",
                !kernel.resumes   ? "first"
                : kernel.suspends ? "middle"
                                  : "last");
  Fields sizes;
  for (const Dimension& dimension : kernel.layer.dimensions) {
    sizes.add(dimension.name, std::to_string(dimension.size));
  }
  fields.add_map("sizes", sizes);
  if (!kernel.nest.marks.empty()) {
    fields.add_items("nest", nest_lines(to_mapping(kernel.problem, kernel.nest)));
  }
  Lines tiles;
  for (const schedule::TileSlot& slot : kernel.slots) {
    const Memory& memory = graph.memories[slot.memory];
    tiles.push_back(Fields{}
                        .add_text("operand", kernel.layer.operands[slot.operand].name)
                        .add_text("memory", memory.name)
                        .add("unit", memory.size_in_elements ? "elements" : "bits")
                        .add("offset", std::to_string(slot.offset))
                        .add("size", std::to_string(slot.size))
                        .flow());
  }
  return add_lines(fields, "tiles", tiles).block();
}

std::string slicing_text(const Layer& layer, const schedule::Slicing& slicing) {
  Lines spans;
  for (const schedule::Span& span : slicing.spans) {
    spans.push_back(fmt::format("{{first: {}, size: {}, stride: {}, tiles: {}}}", span.first,
                                span.size, span.stride, span.tiles));
  }
  return Fields{}
      .add_text("dimension", layer.dimensions[slicing.dimension].name)
      .add_items("spans", spans)
      .block();
}

std::string step_text(const schedule::StepGraph& graph, const schedule::Step& step,
                      const schedule::Stage& stage) {
  Fields fields;
  fields.add_text("name", step.layer.name)
      .add_text("op", step.layer.op)
      .add_names("riders", step.epilogues);
  if (stage.sums_home != schedule::kNone) fields.add_text("sums", graph.values[step.sums].name);
  Lines operands;
  for (std::size_t o = 0; o < step.accesses.size(); ++o) {
    operands.push_back(Fields{}
                           .add_text("name", step.layer.operands[o].name)
                           .add_text("tensor", graph.values[step.accesses[o].value].name)
                           .add_text("memory", graph.memories[stage.homes[o]].name)
                           .flow());
  }
  Lines slicings;
  for (const schedule::Slicing& slicing : stage.slicings) {
    slicings.push_back(slicing_text(step.layer, slicing));
  }
  Lines kernels;
  for (const schedule::Kernel& kernel : stage.kernels)
    kernels.push_back(kernel_text(graph, kernel));
  add_lines(fields, "operands", operands);
  add_lines(fields, "slices", slicings);
  return add_lines(fields, "kernels", kernels).block();
}

std::string group_text(const schedule::StepGraph& graph, const schedule::Group& group) {
  const schedule::Decision& decision = group.decision;
  Lines loops;
  for (const schedule::TileLoop& loop : decision.loops) {
    loops.push_back(
        Fields{}
            .add_text("dimension", graph.steps[decision.last].layer.dimensions[loop.dimension].name)
            .add("size", std::to_string(loop.size))
            .add("halo", loop.keeps_halo ? "keep" : "recompute")
            .flow());
  }
  Lines steps;
  for (int s = decision.first; s <= decision.last; ++s) {
    steps.push_back(step_text(graph, graph.steps[s], group.stages[s - decision.first]));
  }
  Fields fields;
  add_lines(fields, "loops", loops);
  add_lines(fields, "buffers", block_lines(graph, group.buffers));
  add_lines(fields, "held", block_lines(graph, group.held));
  return fields.add_items("steps", steps).block();
}

}  // namespace

std::string write_schedule(const std::string& network, const std::string& chip,
                           const schedule::StepGraph& graph, const schedule::Schedule& schedule) {
  Lines groups;
  for (const schedule::Group& group : schedule.groups) groups.push_back(group_text(graph, group));
  Fields fields = native::versioned();
  fields.add_text("network", network)
      .add_text("chip", chip)
      .add("free_fusions", graph.free_fusions ? "true" : "false")
      .add("loads", has_loads(graph) ? "true" : "false");
  add_lines(fields, "tensors", block_lines(graph, schedule.homes));
  return fields.add_items("groups", groups).block() + "\n";
}

}  // namespace tilewright
