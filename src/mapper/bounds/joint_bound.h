#pragma once

// The lookahead takes marks two or three at a time. This bound takes all of them together, with
// shared memories exact: it is the least, over all orders of the marks, of a geometric program
// (trip_program.h). It is nearly exact for products, and costs as much as some hundred nodes.
//
// Orders grow from the top, where the dear marks are. A mark that is placed knows the nearest marks
// below it, whatever the order of the rest. So a program with only those marks' rooms bounds every
// order that ends so. A whole order branches on trips and halos that no tile has.

#include "mapper/bounds/lookahead.h"
#include "mapper/bounds/trip_program.h"

namespace tilewright::mapper {

class JointBound {
 public:
  JointBound(const PartialNest& nest, Lookahead& lookahead) : nest_(nest), lookahead_(lookahead) {}

  // Raises a bound that the lookahead has just given. It stops at a rank that the
  // pruner prunes, and gives up where it finds one below `least_rank`.
  Score raise(CostVector bound, double least_rank);

 private:
  static constexpr double kSlack = 1e-9;
  using PerMark = TripProgram::PerMark;
  using Above = Lookahead::Left;

  using Order = std::array<int, TripProgram::kMostMarks>;  // The marks' operands, from the top.

  struct Best {
    Order order{};
    PerMark weights{};
  };
  // What the orders that end with the marks placed have in common.
  struct Suffix {
    Above above{};
    int depth = 0;
    double paid = 0;  // By the lookahead.
    double paid_in_no_level = 0;
    double bound = 0;
    PerMark weights{};
  };
  // Two ways to narrow a mark's trips, which together keep every nest.
  struct Split {
    int mark = -1;
    double loss = 0;  // About the least by which either raises the program.
    double high = 0;
    double low = 0;
    double paid = 0;  // From `low` on.
    int rung = 0;     // If above 0, it parts the traffic of the windows instead.
  };

  int index(int operand, int from_top) const { return program_.first[operand + 1] - 1 - from_top; }
  template <class ScoreAt>
  double rise_of(const CostVector& bound, const CostVector& weights, ScoreAt score_at,
                 double least_rank);
  void pose();
  void order_from_below();
  void place(int operand, const Above& above, double spare);
  bool is_carefree(int operand, Above above) const;
  void extend(const Suffix& suffix);
  void settle_sums(int mark, const Suffix& suffix);
  void weigh(Suffix suffix);
  Spans needs_below(int mark, int input, int rung) const;
  bool is_above(int mark, int other) const { return depths_[mark] <= depths_[other]; }
  void split_halos(int input, Split& worst) const;
  void narrow(const Split& split, bool upper);
  bool narrow_while_one_side_lives(Suffix& suffix);
  Split worst_split(double least_loss) const;
  void split(const PerMark& weights, double bound, int depth);
  bool is_done() const { return target_ < least_; }

  const PartialNest& nest_;
  Lookahead& lookahead_;
  TripProgram program_;
  std::array<int, TripProgram::kMostMarks> depths_{};  // In the order; the greatest if not placed.
  std::array<int, TripProgram::kMostMarks> operands_{};
  PerMark widening_{};  // Of an output's needs, where it surely holds partial sums.
  // Per operand: all its trips, if a tile leaves them over a whole number; else 0.
  std::array<double, 3> divided_{};
  // By the marks above them: the least that the lookahead finds for the rest.
  std::vector<Lookahead::Sums> below_;
  double in_levels_ = 0;  // The capacity excess.
  double target_ = 0;     // The least excess so far, or one that is pruned.
  double least_ = 0;
  double tolerance_ = 0;  // A smaller gain is not sought.
  Order order_{};
  // For energy, a load, and both. Nodes that follow one another are alike, so each starts from
  // these.
  std::array<Best, 3> bests_;
  Best* best_ = nullptr;
};

}  // namespace tilewright::mapper
