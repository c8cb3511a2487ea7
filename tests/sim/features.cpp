#include "features.h"

#include <algorithm>

#include "model/traffic/traffic.h"

namespace tilewright {
namespace {

using Features = std::map<std::string, bool>;

void add_layer(const Layer& layer, Features& has) {
  for (const char* family : {"gemm", "batched", "conv1d", "conv2d", "conv3d", "grouped",
                             "transposed", "pooling", "elementwise"}) {
    has[family] = layer.name.find(family) != std::string::npos;
  }
  has["one input"] = layer.operands.size() == 2;
  has["three inputs"] = layer.operands.size() == 4;
  has["sequential"] = layer.dimensions.front().sequential;
  for (const Operand& operand : layer.operands) {
    has["one bit"] |= operand.bits == 1;
    has["broadcast"] |=
        layer.kind == LayerKind::elementwise && operand.indices.size() < layer.dimensions.size();
    for (const Index& index : operand.indices) {
      const bool window = index.terms.size() > 1;
      const std::string axis = window ? "window" : "plain axis";
      has["strided " + axis] |= index.terms.front().coefficient > 1;
      has["padded " + axis] |= index.pad_before > 0;
      has["dilated"] |= window && index.terms[1].coefficient > 1;
      has["three terms"] |= index.terms.size() == 3;
    }
  }
}

void add_nest(const RandomCase& drawn, Features& has) {
  const Problem& problem = drawn.problem;
  const Nest& nest = drawn.nest;
  Count covered = 1;
  std::vector<int> unrolled(problem.arrays.size());
  for (const NestLoop& loop : nest.loops) {
    covered *= loop.factor;
    has["oversized factor"] |= loop.factor > problem.layer.dimensions[loop.dimension].size;
    if (loop.array != kInTime) has["two loops on one axis"] |= ++unrolled[loop.array] == 2;
  }
  has["ragged"] = covered > problem.layer.points();
  has["side unit"] = problem.compute.name != "mac";
  has["no array"] = problem.arrays.empty();
  has["three arrays"] = problem.arrays.size() == 3;
  for (int o = 0; o < std::ssize(nest.marks); ++o) {
    const std::vector<NestMark>& marks = nest.marks[o];
    has["bypass"] |= marks.size() < problem.holders(o).size();
    has["four levels"] |= marks.size() == 4;
    has["separate top memories"] |= marks.front().memory != nest.marks[0].front().memory;
    has["uneven marks"] |= marks.back().memory == nest.marks[0].back().memory &&
                           marks.back().position != nest.marks[0].back().position;
  }
}

void add_traffic(const Traffic& traffic, Features& has) {
  const std::vector<Holding>& outputs = traffic.operands.front();
  has["top memory below an array"] = traffic.instances[outputs.front().memory] > 1;
  has["partial sums filled"] = outputs.back().flows[Direction::fill].elements > 0;
  has["partial and final sums"] = outputs.front().bits != outputs.back().bits;
}

// A setting counts only if the traffic would be another without it.
class Settings {
 public:
  Settings(const RandomCase& drawn, Features& has)
      : drawn_(drawn), traffic_(count_traffic(drawn.problem, drawn.nest)), has_(has) {}

  void add() {
    of_array("multicast", &Array::multicast, false);
    of_array("no multicast", &Array::multicast, true);
    of_array("reduction", &Array::reduction, false);
    of_array("no reduction", &Array::reduction, true);
    of_memory("stored widths", [](Memory& memory) { memory.stored_bits = {}; });
    of_memory("ports", [](Memory& memory) { memory.ports.clear(); });
    add_sliding();
    add_sharing();

    of_memory("keeps_overlap", &MemoryAssumptions::keeps_overlap, false);
    of_memory("strided_traffic", &MemoryAssumptions::strided_traffic, StridedTile::box);
    of_memory("strided_space", &MemoryAssumptions::strided_space, StridedTile::box);
    of_memory("identical", &MemoryAssumptions::multicast, Multicast::identical);
    of_memory("diagonal", &MemoryAssumptions::multicast, Multicast::diagonal);
    of_memory("transfer rounding", &MemoryAssumptions::rounding, Rounding::transfer);
    of_memory("total rounding", &MemoryAssumptions::rounding, Rounding::total);
    of_memory("free_fills", &MemoryAssumptions::free_fills, true);
    of_memory("free_drains", &MemoryAssumptions::free_drains, true);
    of_memory("free_partial_reads", &MemoryAssumptions::free_partial_reads, true);
    of_chip("first_accumulation_reads", &ChipAssumptions::first_accumulation_reads);
    of_chip("writes_final_sums", &ChipAssumptions::writes_final_sums);
    of_chip("partial_sums_to_all", &ChipAssumptions::partial_sums_to_all);
    of_chip("wide_until_reduced", &ChipAssumptions::wide_until_reduced);
    of_chip("short_tiles_in_full", &ChipAssumptions::short_tiles_in_full);
    of_chip("moves_padding", &ChipAssumptions::moves_padding);
    of_chip("compute_holds", &ChipAssumptions::compute_holds);
  }

 private:
  void note(const std::string& name, const Problem& changed) {
    has_[name] = count_traffic(changed, drawn_.nest) != traffic_;
  }

  void of_array(const std::string& name, bool Array::*field, bool instead) {
    Problem changed = drawn_.problem;
    for (Array& array : changed.arrays) array.*field = instead;
    note(name, changed);
  }

  template <class Reset>
  void of_memory(const std::string& name, Reset reset) {
    Problem changed = drawn_.problem;
    std::ranges::for_each(changed.memories, reset);
    note(name, changed);
  }

  template <class Value>
  void of_memory(const std::string& name, Value MemoryAssumptions::*field, Value value) {
    const auto assumes = [&](const Memory& memory) { return memory.assume.*field == value; };
    has_[name] = false;
    if (std::ranges::none_of(drawn_.problem.memories, assumes)) return;
    of_memory(name, [&](Memory& memory) {
      if (assumes(memory)) memory.assume.*field = MemoryAssumptions{}.*field;
    });
  }

  template <class Value>
  void of_chip(const std::string& name, Value ChipAssumptions::*field) {
    has_[name] = false;
    if (drawn_.problem.assume.*field == ChipAssumptions{}.*field) return;
    Problem changed = drawn_.problem;
    changed.assume.*field = ChipAssumptions{}.*field;
    note(name, changed);
  }

  Traffic with_sliding(bool slides) const {
    Nest changed = drawn_.nest;
    for (std::vector<NestMark>& marks : changed.marks) {
      for (NestMark& mark : marks) mark.slides = slides;
    }
    return count_traffic(drawn_.problem, changed);
  }

  void add_sliding() {
    const Traffic reloaded = with_sliding(false);
    has_["sliding output"] = reloaded.operands.front() != traffic_.operands.front();
    has_["sliding input"] = reloaded.operands.back() != traffic_.operands.back();
    has_["slide: false"] = with_sliding(true) != traffic_;
  }

  void add_sharing() {
    const Problem& problem = drawn_.problem;
    for (std::size_t m = 0; m < problem.memories.size(); ++m) {
      const AxisSet above = problem.serves[m] & ((AxisSet{1} << problem.arrays_above[m]) - 1);
      has_["shared_across"] |= std::ranges::any_of(drawn_.nest.loops, [&](const NestLoop& loop) {
        return loop.array != kInTime && has(above, loop.array);
      });
    }
  }

  const RandomCase& drawn_;
  Traffic traffic_;
  Features& has_;
};

}  // namespace

std::map<std::string, bool> features_of(const RandomCase& drawn, const Traffic& traffic) {
  Features has;
  add_layer(drawn.layer, has);
  add_nest(drawn, has);
  add_traffic(traffic, has);
  Settings(drawn, has).add();
  return has;
}

}  // namespace tilewright
