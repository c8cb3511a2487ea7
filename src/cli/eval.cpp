#include "cli/costing.h"
#include "commands/evaluate.h"

namespace tilewright::cli {
namespace {

class Eval final : public Costing {
  Status run(Notices& notices) override {
    if (!cost_schedule(/*replay=*/false, /*details=*/false, notices)) {
      emit(evaluate_job(job_.load(output_.files(), notices), job_.layers, notices));
    }
    return Status::done;
  }
};

}  // namespace

std::unique_ptr<Command> eval_command() { return std::make_unique<Eval>(); }

}  // namespace tilewright::cli
