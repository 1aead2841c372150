#include "explain/code_causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/text.h"
#include "explain/code_signs.h"

namespace cuwhy::explain {
namespace {

using OpClasses = std::initializer_list<model::OpClass>;

// A named cause that is estimated below this could not be told from the rest of the change.
constexpr double kLeastNamedCost = 0.01;

std::string advice_for(std::string_view cause, bool slower) {
  if (cause == "code.instructions") return "compare the machine code with `cuwhy diff --sass`.";
  if (!slower) {
    return cause == "code.precision" || cause == "code.math" ? "check that the results are still accurate enough."
                                                             : "keep the change, if it was meant.";
  }
  if (cause == "code.debug-build") return "build without -G and -Xptxas -O0; -lineinfo gives source lines at no cost.";
  if (cause == "code.local-memory") {
    return "raise -maxrregcount or __launch_bounds__, keep fewer values live, or index arrays only by constants.";
  }
  if (cause == "code.precision") return "look for literals without an f, double functions, and types that widened.";
  if (cause == "code.math") return "compare -use_fast_math, -fmad and -prec-div, and the intrinsics in the source.";
  return "look for a lost __restrict__, const or vector type, and for volatile or -dlcm.";
}

CodeCause code_cause(std::string_view cause, double cost, std::string summary) {
  return {std::string(cause), cost, std::move(summary), {}, advice_for(cause, cost > 0)};
}

std::string stack_detail(const model::KernelCode& before, const model::KernelCode& after) {
  return fmt::format("Stack: {} -> {} bytes a thread, with {} -> {} registers.", with_commas(before.stack_bytes),
                     with_commas(after.stack_bytes), before.registers, after.registers);
}

std::string size_detail(const model::KernelCode& before, const model::KernelCode& after) {
  return fmt::format("Machine code: {} -> {}.", byte_size(before.code_bytes), byte_size(after.code_bytes));
}

double growth_of(double before, double after) { return std::log(std::max(after, 1.0) / std::max(before, 1.0)); }

std::vector<CodeCause> causes_from_resources(const model::KernelCode& before, const model::KernelCode& after) {
  // Size says little of time, since unrolling and cold paths make most of it.
  const double by_size = std::clamp(growth_of(before.code_bytes, after.code_bytes) / 4, -0.1, 0.1);
  std::vector<CodeCause> causes{code_cause("code.instructions", by_size, "has other machine code")};
  causes.back().details = {size_detail(before, after)};
  if (before.stack_bytes != after.stack_bytes) {
    const double cost = growth_of(128.0 + before.stack_bytes, 128.0 + after.stack_bytes);
    causes.push_back(
        code_cause("code.local-memory", cost, cost > 0 ? "needs more local memory" : "needs less local memory"));
    causes.back().details = {stack_detail(before, after),
                             "Its instructions were not read, so it is unknown whether hot code uses it."};
  }
  for (CodeCause& cause : causes)
    cause.next = "read its instructions with `cuwhy diff --kernel`, which needs nvdisasm.";
  return causes;
}

// Shares out the estimated change in cost. Each named cause claims classes of instructions; the rest is left to
// code.instructions. The costs add up to the log ratio of the whole.
class CodeLedger {
 public:
  CodeLedger(const model::KernelCode& before, const model::KernelCode& after, const model::CodeDiff& diff)
      : old_code_(before), new_code_(after), diff_(diff), before_(diff.executed_before), after_(diff.executed_after) {
    if (precision_sign(before_, after_).empty()) scale_ = same_data_factor(before_, after_);
    after_ = model::scaled(after_, scale_);
    const double was = std::max(model::cost_of(before_, before.arch), 1.0);
    const double now = std::max(model::cost_of(after_, after.arch), 1.0);
    rest_ = std::log(now / was);
    unit_ = std::abs(rest_) < 1e-6 ? was : (now - was) / rest_;
  }

  std::vector<CodeCause> causes() {
    using enum model::OpClass;
    if (std::string sign = tensor_sign(before_, after_); !sign.empty()) {
      // The work is divided among threads anew, so what one thread executes does not compare.
      const double slower = model::only(after_, {tensor}).empty() ? 1 : -1;
      causes_.push_back(code_cause("code.math", slower * std::max(slower * rest_, 1.0), std::move(sign)));
      add_place(causes_.back(), {tensor});
      causes_.back().next = slower > 0 ? "check the types, the alignment and the -arch that tensor instructions need."
                                       : causes_.back().next;
      rest_ = 0;
    } else {
      claim_arithmetic_and_memory();
    }
    if (!causes_.empty() && std::abs(rest_) < kLeastNamedCost) return std::move(causes_);
    CodeCause rest = code_cause("code.instructions", rest_, instructions_summary());
    if (!diff_.regions.empty()) add_region(rest, diff_.regions[0]);
    if (rest.details.empty()) rest.details.push_back(size_detail(old_code_, new_code_));
    causes_.push_back(std::move(rest));
    return std::move(causes_);
  }

 private:
  void claim_arithmetic_and_memory() {
    using enum model::OpClass;
    const std::string option = math_option_sign(before_, after_);
    const std::string precision = precision_sign(before_, after_);
    const OpClasses arithmetic = {fp64, fp32, fp16, float_conversion, conversion, special};
    const bool with_accesses = accesses_follow_precision(before_, after_);
    bool precise = false;
    if (contains(option, "fast math")) {
      precise = claim("code.precision", precision, {fp64, float_conversion}, 1);
    } else if (with_accesses) {
      precise = claim("code.precision", precision,
                      {fp64, fp32, fp16, float_conversion, conversion, special, global_load, global_store}, 1);
    } else {
      precise = claim("code.precision", precision, arithmetic, 1);
    }
    if (!precise) {
      claim("code.math", option.empty() ? math_function_sign(before_, after_) : option, arithmetic, 3);
    } else if (contains(option, "fast math")) {
      claim("code.math", option, {fp32, conversion, special}, 3);
    }
    if (claim("code.local-memory", local_memory_sign(before_, after_), {local_load, local_store}, 1)) {
      causes_.back().details.push_back(stack_detail(old_code_, new_code_));
    }
    if (!precise || !with_accesses)
      claim("code.global-access", global_access_sign(before_, after_), {global_load, global_store}, 1);
    // A cause brings other instructions with it: addresses for accesses, tests and constants for exact functions.
    for (size_t i = 0; i < causes_.size(); ++i) {
      const double taken = std::clamp(rest_ / causes_[i].cost, 0.0, followers_[i]) * causes_[i].cost;
      causes_[i].cost += taken;
      rest_ -= taken;
    }
  }

  double change_in(const model::Mix& before, const model::Mix& after, OpClasses classes) const {
    return model::cost_of(model::only(after, classes), new_code_.arch) -
           model::cost_of(model::only(before, classes), old_code_.arch);
  }

  // `followers`: how many times its own cost the cause may take from the rest.
  bool claim(std::string_view cause, const std::string& summary, OpClasses classes, double followers) {
    const double cost = change_in(before_, after_, classes) / unit_;
    if (summary.empty() || std::abs(cost) < kLeastNamedCost) return false;
    causes_.push_back(code_cause(cause, cost, summary));
    followers_.push_back(followers);
    rest_ -= cost;
    const bool in_loop = add_place(causes_.back(), classes);
    if (in_loop && (summary.ends_with(" often") || cause == "code.local-memory")) {
      causes_.back().summary += " in its loop";
    }
    return true;
  }

  static void add_region(CodeCause& cause, const model::RegionChange& region) {
    if (region.summary.empty()) return;
    const std::string_view lead = region.loop ? "In the " : region.place.starts_with("whole") ? "In the " : "";
    std::string text = fmt::format("{}{}: {}.", lead, region.place, region.summary);
    if (text[0] == 'o') text[0] = 'O';
    cause.details.push_back(std::move(text));
  }

  // Quotes the region where these classes changed most, and tells whether it is a loop.
  bool add_place(CodeCause& cause, OpClasses classes) const {
    const model::RegionChange* worst = nullptr;
    double most = 0;
    for (const model::RegionChange& region : diff_.regions) {
      const double change = change_in(model::scaled(region.before.value_or(model::Mix()), region.times_before),
                                      model::scaled(region.after.value_or(model::Mix()), region.times_after), classes);
      if (std::abs(change) <= most || region.summary.empty()) continue;
      most = std::abs(change);
      worst = &region;
    }
    if (worst != nullptr) add_region(cause, *worst);
    if (cause.details.empty()) cause.details.push_back(size_detail(old_code_, new_code_));
    return worst != nullptr && worst->loop;
  }

  std::string instructions_summary() const {
    using enum model::OpClass;
    if (diff_.likeness == model::Likeness::reordered) return "has the same instructions, arranged differently";
    for (const auto& [kind, noun] : {std::pair{atomic, "atomics"},
                                     {barrier, "barriers"},
                                     {shared, "shared-memory accesses"},
                                     {call, "function calls"}}) {
      const double cost = change_in(before_, after_, {kind}) / unit_;
      const double needed = kind == call ? 0.25 : 0.5;  // a call brings moves and a return
      if (std::abs(cost) > kLeastNamedCost && cost * rest_ > needed * rest_ * rest_) {
        return fmt::format("executes {} {}", cost > 0 ? "more" : "fewer", noun);
      }
    }
    const double growth = growth_of(model::total(before_), model::total(after_));
    if (std::abs(growth) < 0.005 || growth * rest_ < 0) return "executes other instructions";
    return growth > 0 ? "executes more instructions" : "executes fewer instructions";
  }

  const model::KernelCode& old_code_;
  const model::KernelCode& new_code_;
  const model::CodeDiff& diff_;
  model::Mix before_, after_;
  double scale_ = 1;
  double unit_ = 1;  // the change in cost that makes 1 in the log ratio
  double rest_ = 0;
  std::vector<CodeCause> causes_;
  std::vector<double> followers_;
};

CodeCause debug_build_cause(const model::KernelCode& before, const model::KernelCode& after,
                            const model::CodeDiff* diff) {
  const double slower = after.debug ? 1 : -1;
  const double estimate = diff != nullptr ? growth_of(model::cost_of(diff->executed_before, before.arch),
                                                      model::cost_of(diff->executed_after, after.arch))
                                          : growth_of(before.code_bytes, after.code_bytes);
  CodeCause cause = code_cause("code.debug-build", slower * std::max(slower * estimate, std::numbers::ln2),
                               after.debug ? "is built without optimisation" : "is no longer a debug build");
  cause.details = {size_detail(before, after)};
  return cause;
}

}  // namespace

std::vector<CodeCause> code_causes(const model::KernelCode& before, const model::KernelCode& after,
                                   const model::CodeDiff* diff) {
  std::vector<CodeCause> causes;
  if (before.debug != after.debug) {
    causes = {debug_build_cause(before, after, diff)};
  } else if (diff != nullptr) {
    if (diff->likeness != model::Likeness::identical) causes = CodeLedger(before, after, *diff).causes();
  } else if (before.identity != after.identity) {
    causes = causes_from_resources(before, after);
  }
  std::ranges::stable_sort(causes, std::greater(), [](const CodeCause& cause) { return std::abs(cause.cost); });
  return causes;
}

}  // namespace cuwhy::explain
