#include "mapper/driver/best_first.h"

#include <algorithm>

#include "mapper/tables/hops.h"

namespace tilewright::mapper {
namespace {

// Shares of a rank.
constexpr double kBand = 0.007;
constexpr double kFirstStep = 0.02;
constexpr double kLastStep = 10;
constexpr double kDiveTolerance = 0.003;

constexpr std::int64_t kWorkOfLead = 20'000;
constexpr std::int64_t kWorkOfTry = 400;
constexpr std::int64_t kWorkOfDive = 3000;
constexpr std::int64_t kWorkOfFirstClimb = 60'000;
constexpr int kGrowth = 3;  // Of a climb's step, and of its work.
// Shares of all work.
constexpr double kPlungeShare = 0.15;
constexpr double kDiveShare = 0.05;

// While a layer's queue is larger, each lead is searched to its end.
constexpr std::size_t kMostBytes = std::size_t{16} << 20;
constexpr double kMostChoices = 4096;

}  // namespace

BestFirst::BestFirst(const Space& space, UnrollingTree& tree, Frontier& frontier, Judge& judge)
    : space_(space),
      tree_(tree),
      leaf_(tree.leaf()),
      frontier_(frontier),
      judge_(judge),
      pass_(judge.pass()),
      paths_(space.operands()) {}

bool BestFirst::applies(const Space& space) {
  return !space.by_transfer && !space.rules.even && !has_hops(space.problem) &&
         count_choices(space.paths) <= kMostChoices;
}

std::shared_ptr<const Choices> BestFirst::all_choices(const Space& space) {
  Choices choices;
  const double count = count_choices(space.paths);
  for (int paths = 0; paths < count; ++paths) choices.push_back({0, paths});
  return std::make_shared<const Choices>(std::move(choices));
}

// An easy search ends before it would pay.
bool BestFirst::may_spend(std::int64_t spent, double share) const {
  return static_cast<double>(spent) < share * static_cast<double>(judge_.work() - kWorkOfLead);
}

bool BestFirst::advance() {
  const bool plunges = may_spend(on_plunges_, kPlungeShare);
  std::optional<Lead> lead = frontier_.take(plunges);
  if (!lead) return false;
  const std::int64_t start = judge_.work();
  plunging_ = plunges && !lead->begun();
  for (;; lead = take_deepest()) {
    const std::size_t kept = deferred_.size();
    try {
      follow(*lead);
    } catch (const Interrupted&) {
      deferred_.resize(kept);
      deferred_.push_back(std::move(*lead));
      frontier_.add(deferred_);
      throw;
    }
    if (!plunging_ || deferred_.empty()) break;
  }
  if (plunges) on_plunges_ += judge_.work() - start;
  frontier_.add(deferred_);
  return true;
}

Lead BestFirst::take_deepest() {
  const auto deepest = std::ranges::min_element(deferred_, {}, [](const Lead& lead) {
    return std::tuple{!lead.begun(), -std::ssize(lead.branch), lead.rank};
  });
  Lead lead = std::move(*deepest);
  deferred_.erase(deepest);
  return lead;
}

void BestFirst::follow(const Lead& lead) {
  branch_ = lead.branch;
  judge_.stand_at(branch_);
  if (judge_.prunes_rank(lead.rank)) return;
  band_ = lead.rank * (1 + kBand);
  until_ = judge_.work() + kWorkOfLead;
  if (frontier_.bytes() > kMostBytes) {
    band_ = kInfinity;
    until_ = kUnlimited;
  }
  tree_.go_to(branch_, judge_);
  if (!lead.begun()) return descend(*lead.choices, lead.rank);
  leaf_.open(tree_.unrolling(), tree_.outlook(tree_.height()), judge_);
  choose(lead.choices->front());
  deepen(lead.choices->front(), lead.climb);
}

// Nothing waits while a first answer may still be near.
bool BestFirst::hurries() const {
  return judge_.best() == kInfinity && judge_.work() < kWorkOfLead;
}

bool BestFirst::waits(double rank) const {
  return !hurries() && (rank > band_ || judge_.work() > until_);
}

void BestFirst::defer(Choices choices, Climb climb) {
  const double rank = choices.front().rank;
  deferred_.push_back({rank, branch_, std::make_shared<const Choices>(std::move(choices)), climb});
}

const std::vector<int>& BestFirst::paths_of(const Choice& choice) {
  int digits = choice.paths;
  for (int o = space_.operands() - 1; o >= 0; --o) {
    const int count = static_cast<int>(space_.paths.of[o].size());
    paths_[o] = digits % count;
    digits /= count;
  }
  return paths_;
}

void BestFirst::choose(const Choice& choice) {
  leaf_.choose(paths_of(choice));
  if (std::ssize(branch_) < tree_.height()) return;
  place_ = branch_;
  place_.push_back(choice.paths);
  judge_.stand_at(place_);
}

// Raises the ranks of the choices that are next in turn, and drops those that are not wanted.
Choices BestFirst::sift(const Choices& choices, double rank) {
  tree_.look_at(static_cast<int>(branch_.size()));
  Choices kept;
  double least = kInfinity;
  for (Choice choice : choices) {
    choice.rank = std::max(choice.rank, rank);
    const double enough = std::max(band_, least);
    if (choice.rank <= enough) {
      choose(choice);
      const std::optional<double> own = leaf_.preview(enough);
      judge_.stand_at(branch_);
      if (!own) continue;
      choice.rank = std::max(choice.rank, *own);
      least = std::min(least, choice.rank);
    } else if (judge_.prunes_rank(choice.rank)) {
      break;
    }
    kept.push_back(choice);
  }
  std::ranges::sort(kept);
  return kept;
}

void BestFirst::descend(const Choices& inherited, double rank) {
  Choices choices = sift(inherited, rank);
  if (choices.empty()) return;
  if (choices.front().rank > band_ && waits(choices.front().rank)) return defer(std::move(choices));
  std::ssize(branch_) == tree_.height() ? open_leaf(choices) : branch_out(std::move(choices));
}

void BestFirst::branch_out(Choices choices) {
  const int depth = static_cast<int>(branch_.size());
  std::vector<std::vector<char>>& open_paths = tree_.outlook(depth + 1).open_paths;
  open_paths.resize(space_.operands());
  for (int o = 0; o < space_.operands(); ++o) open_paths[o].assign(space_.paths.of[o].size(), 0);
  for (const Choice& choice : choices) {
    const std::vector<int>& paths = paths_of(choice);
    for (int o = 0; o < space_.operands(); ++o) open_paths[o][paths[o]] = 1;
  }
  const auto shared = std::make_shared<const Choices>(std::move(choices));
  for (const auto& [bound, index] : tree_.list_children(depth)) {
    branch_.push_back(index);
    judge_.stand_at(branch_);
    const double rank = std::max(shared->front().rank, judge_.rank(bound));
    const bool wanted = !judge_.prunes(bound);
    if (wanted && waits(rank)) {
      deferred_.push_back({rank, branch_, shared});
    } else if (wanted) {
      tree_.enter(depth, index);
      descend(*shared, rank);
    }
    branch_.pop_back();
  }
}

// Most choices end within a few steps, which is less than the queue would cost.
void BestFirst::open_leaf(const Choices& choices) {
  leaf_.open(tree_.unrolling(), tree_.outlook(tree_.height()), judge_);
  for (auto choice = choices.begin(); choice != choices.end(); ++choice) {
    if (choice != choices.begin() && waits(choice->rank)) return defer({choice, choices.end()});
    choose(*choice);
    if (judge_.prunes_rank(choice->rank) || !leaf_.assess()) continue;
    const bool plunged = std::exchange(plunging_, false);
    if (leaf_.search(kWorkOfTry)) continue;
    if (judge_.best() == kInfinity) dive(kInfinity, kWorkOfDive);
    if (plunged || judge_.work() < kWorkOfLead) dive_ever_higher(choice->rank);
    const Climb first{kFirstStep, kWorkOfFirstClimb};
    waits(choice->rank) ? defer({*choice}, first) : deepen(*choice, first);
  }
}

// Factors that divide come close to the best of a leaf, for a small part of the work.
void BestFirst::dive(double ceiling, std::int64_t work) {
  Pass pass = pass_;
  pass.divisors = true;
  pass.ceiling = ceiling;
  (pass.settled ? pass.tie_tolerance : pass.tolerance) = kDiveTolerance;
  judge_.aim(pass);
  if (leaf_.assess()) leaf_.search(work);
  judge_.aim(pass_);
}

// A ceiling keeps a dive out of the poor nests that it would meet first.
void BestFirst::dive_ever_higher(double rank) {
  for (const double margin : {0.03, 0.1, 0.25, 0.6, 2.0, kInfinity}) {
    const double ceiling = rank == 0 ? kInfinity : rank * (1 + margin);
    dive(ceiling, kWorkOfDive);
    if (ceiling == kInfinity || judge_.prunes_rank(ceiling)) return;
  }
}

// Searches the present choice under rising ceilings, for as long as it is among the lowest.
void BestFirst::deepen(Choice choice, Climb climb) {
  double& rank = choice.rank;
  while (const std::optional<double> least = leaf_.assess()) {
    rank = std::max(rank, *least);
    if (rank > band_ && !hurries()) return defer({choice}, climb);
    const bool last = climb.step > kLastStep || rank == 0 ||
                      judge_.prunes_rank(rank * (1 + kGrowth * climb.step));
    const std::int64_t start = judge_.work();
    if (!last && may_spend(on_dives_, kDiveShare)) {
      dive(rank * (1 + kGrowth * climb.step), 2 * kWorkOfDive);
      on_dives_ += judge_.work() - start;
    }
    Pass pass = pass_;
    if (!last) pass.ceiling = rank * (1 + climb.step);
    judge_.aim(pass);
    const bool whole = !leaf_.assess() || leaf_.search(climb.work);
    judge_.aim(pass_);
    if (!whole) return defer({choice}, {climb.step, 4 * climb.work, climb.spent});
    if (last || judge_.prunes_rank(pass.ceiling)) return;
    rank = pass.ceiling;
    const std::int64_t work = judge_.work() - start;
    // Each climb repeats the one before, so their work must grow.
    if (work < std::max(4 * kWorkOfTry, kGrowth * climb.spent)) climb.step *= kGrowth;
    climb.work = std::max(climb.work, 8 * work);
    climb.spent = work;
  }
}

}  // namespace tilewright::mapper
