#include "sim/tile_streams.h"

#include <algorithm>
#include <memory>

#include "sim/route.h"

namespace tilewright::sim {
namespace {

// Follows one link's elements. Instances run in step, so they are pooled, and each element stands
// for an equal part of what the busiest instance takes in.
class Follower {
 public:
  Follower(Walk& walk, const Link& link, TileStream& stream)
      : walk_(walk), link_(link), stream_(stream) {
    walk.reserve(static_cast<double>(link.tiles().addresses()) * sizeof(Stay));
    stays_.resize(link.tiles().addresses());
  }

  bool moved() const { return walk_.moved() < link_.position(); }

  // `above` has been told of the same step already.
  void visit(Count step, Follower* above) {
    constexpr double kBytesPerVisit = 256;  // With what the timing simulator adds.
    walk_.reserve(kBytesPerVisit);
    const int visit = static_cast<int>(stream_.moves.size());
    const Link::Peak peak = link_.peak();
    TileMove move{step, static_cast<double>(peak.arrivals), static_cast<double>(peak.down),
                  static_cast<double>(peak.up)};
    if (above != nullptr) above->begin_use();
    double elements = 0;
    for (const Instance& instance : link_.tiles().instances()) {
      link_.tiles().for_each_arrival(instance, [&](Count address) {
        Stay& stay = stays_[address];
        if (stay.visit == visit) return;
        ++elements;
        move.revisited += stay.visit >= 0 ? 1 : 0;
        move.latest = std::max(move.latest, stay.visit);
        stay = {visit, -1};
        if (above != nullptr) above->use(address);
      });
    }
    move.revisited /= std::max(elements, 1.0);
    move.first_below = static_cast<int>(stream_.first_uses.size());
    stream_.moves.push_back(move);
    weights_.push_back(move.arrivals / std::max(elements, 1.0));
    unused_.push_back(move.arrivals);
  }

  // What is paid for and never used, such as padding, stays until its visit ends.
  void finish() {
    stream_.down = link_.down().elements();
    if (stream_.child == kComputeUnit) return;
    for (std::size_t v = 0; v < unused_.size(); ++v) {
      const auto end = v + 1 < unused_.size() ? stream_.moves[v + 1].first_below
                                              : std::ssize(stream_.first_uses);
      stream_.first_uses[end - 1] += std::max(0.0, unused_[v]);
      stream_.last_uses[end - 1] += std::max(0.0, unused_[v]);
    }
  }

 private:
  struct Stay {
    int visit = -1;     // That last brought the element.
    int last_use = -1;  // By the link below, since then.
  };

  void begin_use() {
    stream_.first_uses.push_back(0);
    stream_.last_uses.push_back(0);
  }

  void use(Count address) {
    Stay& stay = stays_[address];
    if (stay.visit < 0) return;
    const double weight = weights_[stay.visit];
    if (stay.last_use < 0) {
      stream_.first_uses.back() += weight;
      unused_[stay.visit] -= weight;
    } else {
      stream_.last_uses[stay.last_use] -= weight;
    }
    stream_.last_uses.back() += weight;
    stay.last_use = static_cast<int>(stream_.last_uses.size()) - 1;
  }

  Walk& walk_;
  const Link& link_;
  TileStream& stream_;
  std::vector<Stay> stays_;      // By address.
  std::vector<double> weights_;  // By visit.
  std::vector<double> unused_;
};

}  // namespace

TileStreams follow_tiles(const Problem& problem, const Nest& nest) {
  Walk walk(problem, nest);
  TileStreams streams;
  streams.operands.resize(nest.marks.size());
  std::vector<std::unique_ptr<Route>> routes;
  std::vector<std::vector<Follower>> followers(nest.marks.size());
  for (int o = 0; o < std::ssize(nest.marks); ++o) {
    const std::vector<NestMark>& marks = nest.marks[o];
    routes.push_back(std::make_unique<Route>(walk, nest, o));
    streams.operands[o].resize(marks.size());
    for (std::size_t i = 0; i < marks.size(); ++i) {
      TileStream& stream = streams.operands[o][i];
      stream.parent = marks[i].memory;
      if (i + 1 < marks.size()) stream.child = marks[i + 1].memory;
      routes[o]->link(i).count_down();
      followers[o].emplace_back(walk, routes[o]->link(i), stream);
    }
  }
  Count& steps = streams.traffic.steps;
  do {
    for (std::size_t o = 0; o < routes.size(); ++o) {
      routes[o]->step(nullptr);
      Follower* above = nullptr;
      for (Follower& follower : followers[o]) {
        if (follower.moved()) follower.visit(steps, above);
        above = &follower;
      }
    }
    ++steps;
  } while (walk.advance());

  const std::vector<Count> instances(problem.memories.size(), 1);  // Accesses are not wanted.
  for (std::size_t o = 0; o < routes.size(); ++o) {
    for (Follower& follower : followers[o]) follower.finish();
    streams.traffic.operands.push_back(routes[o]->holdings(instances));
  }
  return streams;
}

}  // namespace tilewright::sim
