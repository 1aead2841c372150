// Why something is not proven, or not checked.
#include "report/wording/patterns.h"

namespace cuwhy::report {

std::string_view pattern_of(model::Doubt topic) {
  using enum model::Doubt;
  switch (topic) {
    // Proof
    case refused: return "{0}";
    case not_timed: return "it was not timed";
    case replay_failed: return "one of cuwhy's replays went wrong[: {0}]";
    case unfaithful_replay:
      return "replayed alone, the kernel takes {0}, which does not match {1} in the program. Cache state, clock speed "
             "or concurrent work may be the reason";
    case noisy_replays: return "its replays vary too much";
    case all_changed_together:
      return "its code, arguments and input all changed, and cannot be mixed between the sides";
    case no_carrier: return "swapping one or two factors did not reproduce the change in time";
    case arguments_came_along: return "its arguments changed with its code, and could not be swapped separately";
    case only_together: return "its {0} could only be swapped together";
    // One kernel's work
    case no_launches_correspond: return "no launch on one side corresponds to one on the other";
    case arguments_differ: return "its arguments do not correspond";
    case wider_elements: return "its arrays now hold doubles, so it cannot run on the before side's input";
    case replay_output_differs: return "its replay does not give the output that it gave in the program";
    case poison_failed: return "with its output poisoned, {0=it was skipped after earlier failures}";
    case unsaved_variables: return "the variables that it may write were not captured";
    case writes_too_little:
      return "it writes too little to show that every thread does its part, and its instructions were not counted";
    case unwritten_zeros: return "the {0?before|after} side does not fill {1} with zeros, which may be set beforehand";
    case unwritten_scratch:
      return "the {0?before|after} side does not fill {1} with anything, and it may be scratch memory";
    case other_order: return "it writes the same values in a different order";
    case output_differs_but: return "its output differs, but {0}";
    case fewer_threads_but: return "fewer of its threads work, but {0}";
    case other_arguments: return "so do its arguments";
    case others_may_take_over: return "other launches changed too, and may have taken over";
    case inputs_not_compared: return "what it reads and writes could not be compared";
    case other_buffer_sizes: return "its buffers have different sizes";
    case other_input: return "{0} holds different data on each side, and may have a different layout";
    case new_reader: return "{0} changed too, and may read it in a new layout";
    case narrower_type: return "may be of a narrower type";
    case depends_on_shape: return "may depend on its launch shape, as partial sums do";
    case within_rounding: return "rounding error can move it as far";
    // The program's work
    case not_seen_in_full: return "the {0?before|after} side was not traced in full";
    case kernels_after_trace: return "the {0?before|after} side ran new kernels after its trace had ended";
    case no_gpu_work: return "the {0?before|after} side does no work on the GPU";
    case printed_results_differ: return "the printed results differ, perhaps by design";
    case kernels_may_differ: return "output not verified for {0#kernel}";
    case profile_has_no_outputs: return "a profile holds no outputs";
    // The static gate
    case unreadable_code: return "some code could not be read";
    case no_common_architecture: return "no kernel has machine code for one architecture on both sides";
    case unread_instructions:
      return "the instructions of a changed kernel were not read, so new double precision is not ruled out";
    case went_and_came:
      return "some kernels were removed and others added, and one may replace another. Compare them with `cuwhy diff "
             "--pair`, then waive them";
    case only_ptx: return "some code changed that exists only as PTX";
  }
  return {};
}

}  // namespace cuwhy::report
