// Stretches, and how outputs differ.

#include "model/topics/work.h"

#include "report/wording/patterns.h"

namespace cuwhy::report {

std::string_view pattern_of(model::WorkFact topic) {
  using enum model::WorkFact;
  switch (topic) {
    // Findings
    case dropped_stretch: return "the results differ without {k}, which only the {0?before|after} side runs";
    case stretch: return "before: {0=nothing}. After: {1=nothing}";
    case read_by: return "{0} then reads that as {1}";
    case scaled: return "on the same input, the {1} output ({0#element}) is {2}% {3?smaller|larger} on the after side";
    case some_elements:
      return "on the same input, {0} of the {1} {2} elements differ, by up to {3}%; the first is element {4}";
    case all_elements: return "on the same input, the {1} output ({0#element}) differs by {2}% (root mean square)";
    case elements_repeat: return "they lie in runs of about {0}[, one every {1} elements]";
    case beyond_floor:
      return "moving each input by one ulp of {0} changes the output by {2?|under }{1}% (root mean square)";

    // Why the work is unchecked
    case stretch_unchecked: return "the work of {0}[, in place of {1},] is unchecked: {2}";
    case reordered_unchecked: return "the order of {0} changed, and the work of that stretch is unchecked: {1}";
    case not_replayed: return "it was not replayed";
    case too_long: return "{0#launch} in a row changed, and cuwhy replays at most {1}";
    case autotuned: return "a library's autotuner tried these kernels on both sides, and picked differently";
    case in_graph: return "it runs in a CUDA graph";
    case nothing_to_compare: return "no output of the two sides could be paired";
    case uncompared_output: return "the {0?before|after} side writes an array that has no counterpart";
    case other_inputs: return "the two sides enter it with different data";
    case unfaithful: return "its replay does not give the output that it gave in the program";
    case draws_random_numbers: return "it draws random numbers";
    case varies_by_itself:
      return "{0?it is given a value that may be a seed|it also differs between two runs of one side}";
    case made_good_later: return "later launches may compensate for that";
    case host_may_make_good: return "host code may compensate for that";
    case other_iterations: return "its launch count differs";
    case other_steps: return "one side may do in several steps what the other does in one";
    case may_be_scratch: return "it may be scratch memory";
    case at_another_time: return "it may only be computed at another point of the step";
    case unread_code: return "its code was not disassembled, and may compute in a narrower type";
  }
  return {};
}

}  // namespace cuwhy::report
