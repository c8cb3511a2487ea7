#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "mapper/driver/best_first.h"
#include "mapper/driver/stages.h"

namespace tilewright::mapper {

// The search for one layer, as a series of passes. It can be interrupted and taken up again.
class LayerSearch {
 public:
  // Throws Infeasible when the constraints contradict one another.
  LayerSearch(const MapRequest& request, const MapOptions& options, Places places = Places::all);

  // Works until it has finished, or its turn is over. When `pressed`, it puts a first answer and a
  // small gap before the proof.
  void advance(Budget& turn, std::function<void()> heartbeat, bool pressed);
  bool finished() const { return next_ == stages_.size(); }
  bool can_wait() const { return !finished() && stages_[next_].waits; }

  // Throws Infeasible, with the reason, when no mapping was found.
  MappedLayer result() const;

 private:
  void try_usual_places(Budget& turn, bool pressed);
  bool run(const Stage& stage);
  bool run_best_first(const Stage& stage);
  std::unique_ptr<UnrollingTree> borrow_tree();

  const MapRequest& request_;
  const MapOptions& options_;
  double value_scale_;  // A score over the value that it stands for.
  Space space_;
  UnrollingBounder bounder_;
  Incumbent incumbent_;
  std::vector<std::pair<Branch, Score>> branches_;
  std::vector<char> done_;     // Per branch, in the present stage.
  std::vector<char> settled_;  // Per branch: an exact pass has been through it.
  int settled_version_ = -1;   // Of the incumbent, when an exact pass last ended.
  OpenList open_list_;
  std::vector<Stage> stages_;
  std::size_t next_ = 0;
  double lower_bound_ = 0;
  bool exhausted_ = false;  // A pass has been through the whole space.
  bool owes_usual_places_ = false;
  PassLimits limits_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<UnrollingTree>> idle_trees_;
};

}  // namespace tilewright::mapper
