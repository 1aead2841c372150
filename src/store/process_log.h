#pragma once

#include <limits>

#include "model/interner.h"
#include "store/fold.h"
#include "wire/log.h"

namespace cuwhy::store {

// What the logs of one command's processes are folded into. Events are left in the order in which they were logged.
struct RunBuilder {
  const FoldRequest& request;
  Folded& folded;
  model::Run& run = folded.run;
  model::Interner<model::OpType> op_type{run.op_types};
  model::Interner<model::Site> site{run.sites};
  model::Interner<model::Frame> frame{run.frames};
  model::Interner<model::Stack> stack{run.stacks};
  model::Interner<model::Operator> operation{run.operators};
  model::Interner<model::Scope> scope{run.scopes};
  uint32_t threads = 0, streams = 0;
  model::Ns first_context = std::numeric_limits<model::Ns>::max();
  model::Ns last_exit = 0;
  int32_t marked_rank = std::numeric_limits<int32_t>::max();  // the lowest that marked steps
  std::vector<model::Window> range_windows;
};

void fold_process_log(const fs::path& path, RunBuilder& builder);

}  // namespace cuwhy::store
