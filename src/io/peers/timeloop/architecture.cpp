#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/chip/parameter.h"
#include "io/costs/costs.h"
#include "io/native/keys.h"
#include "io/peers/timeloop/sections.h"

namespace tilewright::timeloop {
namespace {

using native::Keys;
using native::optional;

constexpr int kMaxWidth = 1 << 24;
constexpr int kMaxNodes = 256;

const Keys kUnsupportedAttributes{"network_fill_latency",
                                  "network_drain_latency",
                                  "per_dataspace_bandwidth_consumption_scale",
                                  "allow_overbooking",
                                  "has_power_gating",
                                  "power_gated_at",
                                  "vector_access_energy",
                                  "addr_gen_energy",
                                  "instances",
                                  "meshX",
                                  "meshY"};

// A component, with the maps in which its attributes are looked up, its own first.
struct Component {
  Yaml node;
  std::vector<Yaml> attributes;
  std::size_t level = 0;  // In Architecture::levels.
};

class DesignReader {
 public:
  explicit DesignReader(const std::vector<Yaml>& variables) : variables_(variables) {}

  Design read(const Yaml& architecture, const EnergyTable* energies, Notices& notices) {
    Architecture& chip = design_.chip;
    chip.where = architecture.where();
    chip.name = std::filesystem::path{chip.where.file}.stem();
    chip.assume = {.partial_sums_to_all = true, .reloads_each_layer = true};
    chip.constraints = {.even = true, .divisors = true, .where = chip.where};
    std::vector<Yaml> inherited;
    read_nodes(architecture.at("nodes"), inherited);
    if (components_.size() < 2 || components_.back().level + 1 != chip.levels.size()) {
      architecture.fail("the nodes do not end in a compute unit below a memory",
                        "list them outermost first, with the MAC as the last !Component");
    }
    for (const Component& component : components_) add_component(component, energies);
    if (energies == nullptr) note_estimates(notices);
    note_unread(energies != nullptr, notices);
    return std::move(design_);
  }

 private:
  void read_nodes(const Yaml& nodes, std::vector<Yaml>& inherited) {
    for (const Yaml& node : nodes.items()) read_node(node, inherited);
  }

  void read_node(const Yaml& node, std::vector<Yaml>& inherited) {
    if (++nodes_ > kMaxNodes) {
      node.fail("the architecture has too many nodes", fmt::format("use at most {}", kMaxNodes));
    }
    const std::string& tag = node.tag();
    if (tag == "!Parallel" || tag == "!Hierarchical") {
      node.allow_keys({"nodes"});
      if (tag == "!Hierarchical") return read_nodes(node.at("nodes"), inherited);
      for (const Yaml& member : node.at("nodes").items()) read_branch(member, inherited);
    } else if (tag == "!Container" || tag == "!Component" || tag == "!Nothing") {
      read_leaf(node, inherited);
    } else {
      node.fail(tag.empty() ? "a node has no tag" : fmt::format("'{}' is not supported", tag),
                "a node is a !Component, !Container, !Parallel, !Hierarchical or !Nothing");
    }
  }

  // A member of a !Parallel node holds what it keeps, and bypasses the rest.
  void read_branch(const Yaml& member, std::vector<Yaml> inherited) {
    const std::size_t first_component = components_.size();
    const std::size_t first_directive = design_.directives.size();
    read_node(member, inherited);
    Directive rest{
        .type = Directive::Type::dataspace, .keeps_others = false, .where = member.where()};
    for (std::size_t i = first_directive; i < design_.directives.size(); ++i) {
      const Directive& own = design_.directives[i];
      rest.open.insert(rest.open.end(), own.keep.begin(), own.keep.end());
      if (own.keeps_others.value_or(false)) return;
    }
    for (std::size_t i = first_component; i < components_.size(); ++i) {
      rest.target = components_[i].node.at("name").text();
      design_.directives.push_back(rest);
    }
  }

  void read_leaf(const Yaml& node, std::vector<Yaml>& inherited) {
    node.allow_keys({"name", "class", "subclass", "attributes", "spatial", "constraints", "enabled",
                     "required_actions", "area_scale", "energy_scale", "sparse_optimizations",
                     "networks"});
    if (node.tag() == "!Nothing" || (node.has("enabled") && !node.at("enabled").flag())) return;
    refuse_unless_idle(optional(node, "sparse_optimizations"));
    refuse_unless_idle(optional(node, "networks"));
    const std::string name = node.at("name").text();
    add_mesh(optional(node, "spatial"), name);
    for (Directive& directive : read_node_directives(optional(node, "constraints"), name)) {
      design_.directives.push_back(std::move(directive));
    }
    std::vector<Yaml> attributes = inherited;
    attributes.insert(attributes.begin(), optional(node, "attributes"));
    if (node.tag() == "!Container") {
      inherited = std::move(attributes);
      return;
    }
    components_.push_back({node, std::move(attributes), design_.chip.levels.size()});
    design_.chip.levels.emplace_back();
  }

  // The loops on X stand inside those on Y. Idle instances do not leak.
  void add_mesh(const Yaml& spatial, const std::string& name) {
    spatial.allow_keys({"meshX", "meshY"});
    for (const std::string axis : {"Y", "X"}) {
      const std::optional<Yaml> size = spatial.find("mesh" + axis);
      if (!size || value_of(*size).count() == 1) continue;
      design_.chip.levels.emplace_back(Array{.name = fmt::format("{}_{}", name, axis),
                                             .size = value_of(*size).count(),
                                             .power_gating = true,
                                             .where = size->where()});
    }
  }

  Yaml value_of(const Yaml& value) const {
    for (const Yaml& map : variables_) {
      for (const Yaml& variable : map.entries()) {
        if (value.is_scalar() && variable.key() == value.text()) return variable;
      }
    }
    return value;
  }

  // Under the first of its spellings that the nearest map has.
  std::optional<Yaml> attribute(const Component& component, const Keys& spellings) {
    read_.insert(spellings.begin(), spellings.end());
    for (const Yaml& map : component.attributes) {
      for (const std::string& key : spellings) {
        const std::optional<Yaml> value = map.find(key);
        if (value && !value->is_null()) return value_of(*value);
      }
    }
    return std::nullopt;
  }

  void add_component(const Component& component, const EnergyTable* energies) {
    for (const std::string& key : kUnsupportedAttributes) {
      if (const auto value = attribute(component, {key})) refuse_unless_idle(*value);
    }
    if (const auto reduces = attribute(component, {"reduction_supported"});
        reduces && !reduces->flag()) {
      reduces->fail("'reduction_supported: false' would change the result, and is not supported",
                    "remove it to cost the design without it");
    }
    if (const auto period = attribute(component, {"global_cycle_seconds"})) {
      design_.chip.clock_mhz = 1e-6 / period->number();
    }
    if (&component != &components_.back()) return add_memory(component, energies);
    Compute compute{.name = component.node.at("name").text(), .where = component.node.where()};
    if (energies != nullptr) {
      energies->price(compute);
    } else {
      estimate(component, compute);
    }
    design_.chip.levels[component.level] = std::move(compute);
  }

  void add_memory(const Component& component, const EnergyTable* energies) {
    Memory memory{.name = component.node.at("name").text(),
                  .size_in_elements = true,
                  .holds = {{true, true, true}},
                  .assume = {.strided_traffic = StridedTile::box,
                             .strided_space = StridedTile::box,
                             .multicast = Multicast::identical,
                             .rounding = Rounding::total,
                             .free_drains = true,
                             .overlap_after_reuse = false},
                  .where = component.node.where()};
    const auto datawidth = attribute(component, {"datawidth", "word_bits", "word_width"});
    if (!datawidth) {
      component.node.fail(fmt::format("the memory '{}' has no 'datawidth'", memory.name),
                          "add it to its attributes; only the last component computes");
    }
    const int bits = datawidth->integer(1, 1024);
    memory.stored_bits.values.fill(bits);
    read_geometry(component, bits, memory);
    read_ports(component, bits, memory);
    if (const auto buffers = attribute(component, {"multiple_buffering"})) {
      memory.buffering = buffers->number();
    }
    if (const auto least = attribute(component, {"min_utilization"});
        least && least->number() > 0) {
      if (least->number() > 1) least->fail("'min_utilization' is above 1", "give 0 to 1");
      design_.chip.constraints.memories.push_back(
          {.memory = memory.name, .least_utilization = least->number(), .where = least->where()});
    }
    if (energies != nullptr) {
      energies->price(memory);
    } else {
      estimate(component, bits, memory);
    }
    design_.chip.levels[component.level] = std::move(memory);
  }

  // A row of `width` bits is a block of elements for each instance of a cluster.
  void read_geometry(const Component& component, int bits, Memory& memory) {
    const auto given_block = attribute(component, {"block_size", "n_words"});
    const auto given_cluster = attribute(component, {"cluster_size"});
    Count block = given_block ? given_block->count(1, kMaxWidth / bits) : 1;
    Count cluster = given_cluster ? given_cluster->count(1, kMaxWidth) : 1;
    if (const auto width = attribute(component, {"width", "memory_width", "data_storage_width"})) {
      const Count row = width->count(1, kMaxWidth);
      if (!given_block) block = row / (bits * cluster);
      if (given_block && !given_cluster) cluster = row / (bits * block);
      if (block * cluster * bits != row) {
        width->fail(fmt::format("the width of '{}' is no whole number of its {}-bit elements",
                                memory.name, bits),
                    "make it datawidth × block_size × cluster_size");
      }
    }
    memory.width = static_cast<int>(block) * bits;
    if (cluster > 1) memory.clusters = std::max<Count>(1, instances_at(component.level) / cluster);
    const auto entries = attribute(component, {"entries"});
    const auto depth = attribute(component, {"depth", "memory_depth", "data_storage_depth"});
    const auto kibibytes = attribute(component, {"sizeKB"});
    if (entries) {
      memory.size = entries->count();
    } else if (depth) {
      memory.size = times(depth->count(), block);
    } else if (kibibytes) {
      memory.size = times(kibibytes->count(), Count{1024} * 8) / bits;
    }
  }

  Count instances_at(std::size_t level) const {
    Count instances = 1;
    for (std::size_t i = 0; i < level; ++i) {
      const auto* array = std::get_if<Array>(&design_.chip.levels[i]);
      if (array != nullptr) instances = times(instances, array->size);
    }
    return instances;
  }

  void read_ports(const Component& component, int bits, Memory& memory) {
    const auto bandwidth = [&](const char* key, double otherwise) {
      const std::optional<Yaml> elements = attribute(component, {key});
      if (elements && elements->number() <= 0) {
        elements->fail(fmt::format("'{}' is not above zero", key), "leave it out for no limit");
      }
      return elements ? elements->number() * bits : otherwise;
    };
    const double half = bandwidth("bandwidth", 0) / 2;
    const auto add = [&](const char* name, const PerDirection<bool>& directions, double limit) {
      if (limit > 0) memory.ports.emplace_back(port_carrying(name, directions)).bandwidth = limit;
    };
    add("read", kOutwards, bandwidth("read_bandwidth", half));
    add("write", kInwards, bandwidth("write_bandwidth", half));
    add("shared", kBothWays, bandwidth("shared_bandwidth", 0));
  }

  // The chip takes the node of the last component that has one.
  double process_of(const Component& component) {
    double& nm = design_.chip.process_nm;
    if (const auto node = attribute(component, {"technology"})) nm = parse_process_nm(*node);
    return nm > 0 ? nm : kDefaultProcessNm;
  }

  // As with Timeloop's own tables, the compute unit does not leak.
  void estimate(const Component& component, Compute& compute) {
    const auto bits = [&](const Keys& spellings, int otherwise) {
      const std::optional<Yaml> value = attribute(component, spellings);
      return static_cast<double>(value ? value->integer(1, 1024) : otherwise);
    };
    const double width = bits({"multiplier_width", "datawidth", "width"}, 8);
    const Geometry geometry{process_of(component), width,
                            bits({"adder_width"}, 2 * static_cast<int>(width))};
    const Price price = builtin_costs().price("mac", geometry, /*computes=*/true);
    compute.pj = price.read_pj;
    compute.area_mm2 = price.area_mm2;
  }

  std::string table_entry(const Component& component, const Memory& memory) {
    const Yaml named = component.node.find("subclass").value_or(optional(component.node, "class"));
    const std::string kind = named.is_scalar() ? component_name(named.text()) : "";
    const auto has = [&](const char* word) { return kind.find(word) != std::string::npos; };
    if (has("dram") || memory.size == kUnlimited) {
      const std::optional<Yaml> type = attribute(component, {"type"});
      const std::string name = type ? component_name(type->text()) : "";
      return builtin_costs().components.contains(name) ? name : "dram";
    }
    if (has("sram")) return "sram";
    return has("reg") || kind.ends_with("rf") ? "register_file" : component_of(memory, {});
  }

  // A cluster's instances are one array, and one access reads a row of it.
  void estimate(const Component& component, int bits, Memory& memory) {
    const double cluster = memory.clusters == kUnlimited
                               ? 1
                               : static_cast<double>(instances_at(component.level)) /
                                     static_cast<double>(memory.clusters);
    const double size = memory.size == kUnlimited ? 0 : static_cast<double>(memory.size) * bits;
    const Price price =
        builtin_costs().price(table_entry(component, memory),
                              {process_of(component), memory.width * cluster, size * cluster});
    memory.pj = {{price.write_pj, price.read_pj, price.write_pj, price.read_pj}};
    memory.area_mm2 = price.area_mm2 / cluster;
    memory.leakage_pj = per_cycle(price.leakage_mw, design_.chip) / cluster;
  }

  void note_estimates(Notices& notices) const {
    const double nm = design_.chip.process_nm;
    notices.push_back(located(
        design_.chip.where,
        fmt::format(
            "there is no energy table, so prices are from the built-in cost table at {} nm; "
            "for Timeloop's own, add its *.ERT.yaml with another --arch",
            nm > 0 ? nm : kDefaultProcessNm)));
  }

  void note_unread(bool has_table, Notices& notices) const {
    std::set<std::string> unread;
    for (const Component& component : components_) {
      for (const Yaml& map : component.attributes) {
        for (const Yaml& entry : map.entries()) {
          const auto is_it = [&](const std::string& key) { return same_word(key, entry.key()); };
          if (std::ranges::none_of(read_, is_it)) unread.insert(entry.key());
        }
      }
    }
    if (unread.empty()) return;
    notices.push_back(located(design_.chip.where,
                              fmt::format("these attributes {}: {}",
                                          has_table ? "count only through the energy table"
                                                    : "have no effect on the cost table's prices",
                                          fmt::join(unread, ", "))));
  }

  const std::vector<Yaml>& variables_;
  std::vector<Component> components_;
  std::set<std::string> read_;
  int nodes_ = 0;
  Design design_;
};

}  // namespace

Design read_architecture(const Yaml& architecture, const std::vector<Yaml>& variables,
                         const EnergyTable* energies, Notices& notices) {
  if (!architecture.has("nodes")) {
    architecture.fail("this architecture has no 'nodes', so it is older than Timeloop's v0.4",
                      "give the v0.4 file; 'parsed-processed-input.yaml' is in the older form too");
  }
  architecture.allow_keys({"version", "nodes"});
  return DesignReader(variables).read(architecture, energies, notices);
}

}  // namespace tilewright::timeloop
