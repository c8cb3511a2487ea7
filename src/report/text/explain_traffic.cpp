#include <fmt/format.h>

#include <algorithm>

#include "report/text/explain.h"
#include "report/text/text.h"

// The counts here are the result's own. Only the nominal product of tile, visits and instances is
// worked out afresh, and what separates it from the count is put down to the causes that apply.

namespace tilewright {
namespace {

using Words = std::vector<std::string>;

// A memory that keeps an operand, and the next that does, or the compute unit.
struct LinkView {
  const Problem& problem;
  const Nest& nest;
  const Traffic& traffic;
  int operand_index;
  std::size_t parent_mark;

  const Operand& operand() const { return problem.layer.operands[operand_index]; }
  bool is_output() const { return operand().role == Role::output; }
  bool ends_in_compute() const { return parent_mark + 1 == nest.marks[operand_index].size(); }
  const Holding& parent() const { return traffic.operands[operand_index][parent_mark]; }
  const Holding& child() const { return traffic.operands[operand_index][parent_mark + 1]; }
  const NestMark& child_mark() const { return nest.marks[operand_index][parent_mark + 1]; }
  const std::string& name_of(const Holding& holding) const {
    return problem.memories[holding.memory].name;
  }
};

bool has_padding(const Operand& operand) {
  return std::ranges::any_of(operand.indices, [](const Index& index) {
    return index.pad_before > 0 || index.extent.has_value();
  });
}

bool has_short_tiles(const LinkView& link) {
  double points = 1;
  for (const NestLoop& loop : link.nest.loops) points *= static_cast<double>(loop.factor);
  return points > static_cast<double>(link.traffic.points);
}

bool slides(const LinkView& link) {
  const NestMark& mark = link.child_mark();
  if (!mark.slides || !link.problem.memories[mark.memory].assume.keeps_overlap) return false;
  for (int i = mark.position - 1; i >= 0; --i) {
    if (link.nest.loops[i].array != kInTime) continue;
    const Index* index = link.operand().index_with(link.nest.loops[i].dimension);
    return index != nullptr && index->terms.size() > 1;
  }
  return false;
}

double visits_of(const LinkView& link) {
  double visits = 1;
  for (int i = 0; i < link.child_mark().position; ++i) {
    const NestLoop& loop = link.nest.loops[i];
    if (loop.array == kInTime) visits *= static_cast<double>(loop.factor);
  }
  return visits;
}

// Why the arrivals differ from full tiles at every visit.
Words causes_of_shortfall(const LinkView& link) {
  const MemoryAssumptions& assume = link.problem.memories[link.child().memory].assume;
  Words causes;
  if (slides(link)) causes.emplace_back("the overlap that the window keeps");
  if (has_short_tiles(link)) causes.emplace_back("short last tiles");
  if (has_padding(link.operand())) causes.emplace_back("padding");
  if (!link.problem.arrangement_in(link.child().memory, link.operand_index).multiples.empty()) {
    causes.emplace_back("axes padded to a multiple");
  }
  if (assume.strided_space != assume.strided_traffic) causes.emplace_back("the gaps of a stride");
  if (causes.empty()) causes.emplace_back("tiles smaller than the largest");
  return causes;
}

// Neighbours along one dimension of a window overlap only if another of its dimensions varies
// among them, or within their tiles.
bool overlaps(const LinkView& link, const Index& index, int dimension) {
  const auto first =
      link.ends_in_compute() ? std::ssize(link.nest.loops) : link.child_mark().position;
  for (int i = 0; i < std::ssize(link.nest.loops); ++i) {
    const NestLoop& loop = link.nest.loops[i];
    if (loop.dimension == dimension || (loop.array == kInTime && i < first)) continue;
    if (link.operand().index_with(loop.dimension) == &index) return true;
  }
  return false;
}

// The arrays over which one access of the parent can serve several children.
Words sharing_arrays(const LinkView& link) {
  const AxisSet below = link.ends_in_compute() ? 0 : link.problem.serves[link.child().memory];
  const AxisSet crossed = link.problem.serves[link.parent().memory] & ~below;
  Words names;
  for (const NestLoop& loop : link.nest.loops) {
    if (loop.array == kInTime || !has(crossed, loop.array)) continue;
    const Array& array = link.problem.arrays[loop.array];
    const Index* index = link.operand().index_with(loop.dimension);
    if (index != nullptr && !overlaps(link, *index, loop.dimension)) continue;
    if (!(link.is_output() ? array.reduction : array.multicast)) continue;
    if (std::ranges::count(names, array.name) == 0) names.push_back(array.name);
  }
  return names;
}

// Why the parent moves more or fewer elements than its children take.
Words causes_of_sharing(const LinkView& link) {
  Words causes;
  if (const Words arrays = sharing_arrays(link); !arrays.empty()) {
    causes.push_back(fmt::format("{} over {}", link.is_output() ? "reduction" : "multicast",
                                 fmt::join(arrays, ", ")));
  }
  if (link.ends_in_compute()) {
    if (link.problem.assume.compute_holds[link.operand().role]) {
      causes.emplace_back("held in the compute unit");
    }
    if (has_padding(link.operand())) causes.emplace_back("padding");
  } else if (link.problem.memories[link.child().memory].assume.strided_traffic ==
             StridedTile::box) {
    causes.emplace_back("tiles move as whole boxes");
  }
  return causes;
}

std::string child_line(const LinkView& link, Count arrivals) {
  const Count instances = link.traffic.instances[link.child().memory];
  const double visits = visits_of(link);
  const double nominal =
      static_cast<double>(link.child().tile) * visits * static_cast<double>(instances);
  std::string line =
      fmt::format("{} {} {} = tile of {} × {} visit{} × {}", link.name_of(link.child()),
                  link.is_output() ? "drains" : "fills", format_count(arrivals),
                  format_count(link.child().tile), format_number(visits), visits == 1 ? "" : "s",
                  count_of(instances, "instance"));
  if (const double saved = nominal - static_cast<double>(arrivals); saved != 0) {
    line += fmt::format(" {} {} ({})", saved > 0 ? "-" : "+", format_number(std::abs(saved)),
                        fmt::join(causes_of_shortfall(link), "; "));
  }
  return line;
}

std::string parent_line(const LinkView& link, Count arrivals) {
  const Direction direction = link.is_output() ? Direction::update : Direction::read;
  const Count moved = link.parent().flows[direction].elements;
  const char* source = link.ends_in_compute() ? "operations"
                       : link.is_output()     ? "drains"
                                              : "fills";
  std::string line =
      fmt::format("{} {} {} = {} {}", link.name_of(link.parent()), name_of(direction),
                  format_count(moved), format_count(arrivals), source);
  if (moved == arrivals) return line;
  line += moved == 0
              ? " × 0"
              : " ÷ " + format_number(static_cast<double>(arrivals) / static_cast<double>(moved));
  const Words causes = causes_of_sharing(link);
  return causes.empty() ? line : fmt::format("{} ({})", line, fmt::join(causes, "; "));
}

void add_partial_sum_lines(const LinkView& link, Words& lines) {
  const Count reads = link.parent().flows[Direction::read].elements;
  const Count updates = link.parent().flows[Direction::update].elements;
  std::string line = fmt::format("{} reads {}", link.name_of(link.parent()), format_count(reads));
  if (link.problem.assume.partial_sums_to_all) {
    if (reads > 0) line += ": partial sums, sent to every instance of a spatial reduction";
  } else {
    line += fmt::format(" = {} - {}", count_of(updates, "update"),
                        count_of(updates - reads, "first accumulation"));
  }
  lines.push_back(std::move(line));
  if (link.ends_in_compute()) return;
  lines.push_back(fmt::format("{} fills {}: the partial sums that return to it",
                              link.name_of(link.child()),
                              format_count(link.child().flows[Direction::fill].elements)));
}

std::string explain_link(const LinkView& link) {
  Words lines;
  Count arrivals = link.traffic.points;
  if (!link.ends_in_compute()) {
    arrivals = link.child().flows[link.is_output() ? Direction::drain : Direction::fill].elements;
    lines.push_back(child_line(link, arrivals));
  }
  lines.push_back(parent_line(link, arrivals));
  if (link.is_output()) add_partial_sum_lines(link, lines);
  std::string text = printable(
      fmt::format("  {} ({}), between {} and {}", link.operand().name, name_of(link.operand().role),
                  link.name_of(link.parent()),
                  link.ends_in_compute() ? link.problem.compute.name : link.name_of(link.child())));
  for (const std::string& line : lines) text += "\n    " + printable(line);
  return text + '\n';
}

}  // namespace

std::string explain_traffic(const LayerResult& layer) {
  std::string text;
  for (int o = 0; o < std::ssize(layer.nest.marks); ++o) {
    if (layer.problem.layer.operands[o].bits == 0) continue;
    for (std::size_t mark = 0; mark < layer.nest.marks[o].size(); ++mark) {
      text += explain_link({layer.problem, layer.nest, layer.cost.traffic, o, mark});
    }
  }
  return text;
}

}  // namespace tilewright
