// What two Python callables return.

#include "model/topics/calls.h"

#include "report/wording/patterns.h"

namespace cuwhy::report {

std::string_view pattern_of(model::CallFact topic) {
  using enum model::CallFact;
  switch (topic) {
    // Findings
    case other_values: return "{0} differs beyond rounding";
    case non_finite: return "{0} has {1} NaN or infinite values that the other side does not";
    case first_non_finite: return "the first is element {0} of {1}[, and they recur every {2} elements]";
    case changed_by_one: return "{0} changes on the {1?before|after} side only";
    case other_tensor: return "{0} is {2}, where it was {1}";
    case not_given: return "the after callable does not give {0}";
    case only_when_perturbed:
      return "the sides agree on the given arguments, but not {0?|with other values in the same arrays|on new arrays "
             "with other values, after many calls}";
    case also_differ: return "also different: {0}";

    // Advice
    case check_reference: return "check both callables against a reference: cuwhy cannot tell which is right";
    case write_all:
      return "check its grid and masks: cuwhy fills free GPU memory with NaN, so unwritten elements show so";
    case write_anew: return "check that it is written in every call, and is no cached result";
    case same_signature: return "make both callables give the same arrays";
    case bind_constants:
      return "look for a cached result. If an argument must keep its values, bind it with functools.partial";

    // Why the work is unchecked
    case nothing_returned: return "the callables return nothing, and change no argument";
    case not_compared: return "[{0} was not compared, as ]{1}";
    case given_by_one: return "only the {1?before|after} callable gives {0}";
    case other_type: return "{0} is {1} before, and {2} after";
    case lowered_precision: return "{0} differs by more than {1} rounds, as if one side computed in {2}";
    case varies_by_itself: return "{0} also differs between two calls of the {1?before|after} callable";
    case near_rounding: return "{0} differs by too much to clear as rounding, and too little to rule that out";
    case may_be_cached:
      return "the {0?before|after} callable does no work on the GPU, and no argument could be perturbed to rule out a "
             "cached result";

    // Notes
    case with_error: return "{0}: {1}";
    case nothing_perturbed:
      return "no floating-point argument could be perturbed, so the work was compared on one input only";
    case no_gpu_work: return "the {0?before|after} callable launches and copies nothing on a GPU";
  }
  return {};
}

}  // namespace cuwhy::report
