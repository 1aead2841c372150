// Changes in the running program.

#include "model/topics/proof.h"

#include "report/wording/patterns.h"

namespace cuwhy::report {

std::string_view pattern_of(model::ProofFact topic) {
  using enum model::ProofFact;
  switch (topic) {
    case as_it_is: return "{0?before|after|the program}, unchanged";
    case with_change: return "{0?before|after|the program}, {1}";
    case change:
      return "{0?with its waits skipped|with freed memory kept for reuse|with its host buffers pinned|with the other "
             "side's kernels|with the other side's {1}}";
    case gives_back: return "{0}, a step takes {1} less, where this cause accounts for {2}";
    case needed:
      return "{0?as the code stands, the wait is needed|as the code stands, the wait inside the free is needed|the "
             "buffer was not pinned}[ in {2} of the "
             "calls]: {1}";
    case narrowed:
      return "in {0} of the calls, {1?the wait|the wait inside the free} also covers a copy from pinned memory. The "
             "host must still wait for that copy before it rewrites the buffer";
    case need:
      return "{0?the host reads back a result|the host may rewrite a buffer that is being copied|kernels use mapped "
             "or managed host memory|another stream depends on it|another thread depends on it|another process or "
             "device may read the memory|a host callback is pending|kernels print, and a wait flushes their output|a "
             "graph or another stream's event is pending|the next CUDA call depends on it|it does not stay at one "
             "address}";
    case not_made: return "it was not tried in the running program: {0}";
    case changed_results: return "the program then printed other results";
    case cleared_variables: return "experiments rule out {0}";
    case copies_awaited:
      return "a pinned copy is asynchronous, so wait for it before the host rewrites or reads the buffer, as the "
             "experiment did";
    case cold_replays: return "the replays flush L2 first, since the kernel's data is not cached in the program";
  }
  return {};
}

}  // namespace cuwhy::report
