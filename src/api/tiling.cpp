#include "tilewright/tiling.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/boundary.h"
#include "commands/map.h"
#include "commands/request/options.h"

namespace tilewright::api {
namespace {

void add(const Source& source, std::vector<std::string>& part, JobSources& sources) {
  part.push_back(source.name);
  if (!source.content) return;
  if (sources.held.emplace(source.name, *source.content).second) return;
  throw BadInput(fmt::format("two sources are named '{}'\n  give each its own name", source.name));
}

MapOptions map_options(const TilingOptions& options) {
  check_time_limit(options.time_limit);
  if (options.threads < 0 || options.threads > kMaxThreads) {
    throw BadInput(fmt::format("the threads must be from 0 to {}", kMaxThreads));
  }
  constexpr std::array kObjectives{tilewright::Objective::energy, tilewright::Objective::cycles,
                                   tilewright::Objective::edp};
  MapOptions map;
  map.objective = kObjectives.at(static_cast<std::size_t>(options.objective));
  map.threads = options.threads;
  map.time_limit = options.time_limit;
  map.stop = options.stop;
  return map;
}

Tiling tiling_of(const LayerResult& layer) {
  const Problem& problem = layer.problem;
  Tiling tiling{.energy_pj = layer.cost.energy.total_pj,
                .cycles = layer.cost.timing.cycles,
                .lower_bound = layer.search.value().lower_bound,
                .proven = layer.search.value().proven,
                .cut_off = layer.search.value().cut_off};
  for (const NestLoop& loop : layer.nest.loops) {
    tiling.loops.push_back({problem.layer.dimensions[loop.dimension].name, loop.factor,
                            loop.array == kInTime ? "" : problem.arrays[loop.array].name});
  }
  for (std::size_t o = 0; o < layer.nest.marks.size(); ++o) {
    for (std::size_t m = 0; m < layer.nest.marks[o].size(); ++m) {
      const NestMark& mark = layer.nest.marks[o][m];
      const Holding& holding = layer.cost.traffic.operands[o][m];
      tiling.tiles.push_back({problem.memories[mark.memory].name, problem.layer.operands[o].name,
                              static_cast<std::size_t>(mark.position), holding.tile, holding.bits,
                              mark.slides});
    }
  }
  std::ranges::stable_sort(tiling.tiles, {}, &Tile::depth);
  return tiling;
}

}  // namespace

Tilings find_tilings(const Source& workload, const Source& chip, const TilingOptions& options) {
  return with_public_errors([&] {
    JobSources sources;
    add(workload, sources.workloads, sources);
    add(chip, sources.architectures, sources);
    if (options.constraints) add(*options.constraints, sources.mappings, sources);
    for (const auto& [name, size] : options.dims) {
      if (size < 1) throw BadInput(fmt::format("the size of '{}' must be 1 or more", name));
    }
    Tilings tilings;
    const Job job = load_job(sources, {.dims = options.dims}, tilings.notices);
    const Result result = map_job(job, {}, map_options(options), tilings.notices);
    const std::vector<Tiling> shared = derive_each(result.distinct, tiling_of);
    for (const NamedLayer& layer : result.layers) {
      tilings.layers.emplace_back(shared[layer.distinct]).layer = layer.name;
    }
    for (const NotModelled& op : result.not_modelled) tilings.not_modelled.push_back(op.name);
    return tilings;
  });
}

}  // namespace tilewright::api
