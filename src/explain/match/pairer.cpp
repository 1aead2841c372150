#include "explain/match/pairer.h"

#include <fmt/format.h>

#include <map>
#include <set>
#include <unordered_set>

#include "base/text.h"
#include "explain/match/kernel_names.h"
#include "explain/match/likeness.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

using Join = Matcher::Join;

class Pairer {
 public:
  Pairer(const std::array<std::vector<Candidate>, 2>& sides, Source source)
      : sides_(sides),
        source_(source),
        several_(source == Source::binary ? Join::in_order : Join::all),
        matcher_(sides[kBefore].size(), sides[kAfter].size()) {}

  KernelPairs pair() {
    join(several_, [](const Candidate& kernel) { return kernel.by_hand; });
    if (source_ == Source::spelling || source_ == Source::spelling_across_tools) {
      by_spelling(source_ == Source::spelling_across_tools);
    } else {
      by_name_and_code();
    }
    if (source_ == Source::binary) pair_by_likeness(sides_, matcher_);
    if (source_ == Source::run) by_call_site();
    if (source_ == Source::run) by_similar_name();
    const size_t sure = matcher_.groups().size();
    if (source_ == Source::run) by_order();
    std::vector<bool> guessed(sure);
    guessed.resize(matcher_.groups().size(), true);
    matcher_.finish();
    guessed.resize(matcher_.groups().size());
    return {matcher_.groups(), std::move(guessed)};
  }

 private:
  template <class Key, class... Accept>
  void join(Join how, Key key, Accept... accept) {
    matcher_.join(how, [&](size_t side, size_t index) { return key(sides_[side][index]); }, accept...);
  }

  // Empty unless both parts are known.
  static std::string both(std::string_view first, std::string_view second) {
    return first.empty() || second.empty() ? std::string() : std::string(first).append("\n").append(second);
  }

  const Candidate& first_of(const Matcher::Members& members, size_t side) const {
    return sides_[side][members[side][0]];
  }

  void by_name_and_code() {
    join(several_, [](const Candidate& kernel) { return both(kernel.name, kernel.code); });
    // Lambdas are numbered, so an edit hands one's name to the next. Identical code outranks such a name.
    join(several_, [](const Candidate& kernel) {
      return contains(kernel.name, "lambda") || contains(kernel.name, "__nv_")
                 ? both(model::base_name(kernel.name), kernel.code)
                 : "";
    });
    by_code_under_another_name();
    const std::set<std::string> renumbered = renumbered_lambdas();
    const auto trusted = [&](const Candidate& kernel) {
      return renumbered.empty() || !renumbered.contains(lambda_family(kernel)) ? kernel.name : "";
    };
    join(several_, [&](const Candidate& kernel) { return both(trusted(kernel), kernel.variant); });
    join(several_, trusted);
    join(several_, [&](const Candidate& kernel) { return stable_name(trusted(kernel)); });
    join(several_, [](const Candidate& kernel) { return kernel.code; });
    // A library's templates share their names among unrelated operations.
    join(Join::unique, [&](const Candidate& kernel) {
      return kernel.library.empty() ? stable_name(model::without_signature(trusted(kernel))) : "";
    });
    if (source_ == Source::binary) return;
    const auto own_base = [](const Candidate& kernel) {
      return kernel.library.empty() ? model::base_name(kernel.name) : "";
    };
    join(Join::unique, [&](const Candidate& kernel) { return both(own_base(kernel), kernel.call_site); });
    join(Join::all, own_base);
  }

  // Identical code outranks a name: an enumerator's value may shift, and a renamed kernel may leave its name to a new
  // one. But two functions that only trade their bodies have both changed.
  void by_code_under_another_name() {
    std::array<std::unordered_set<std::string_view>, 2> names;
    for (const size_t side : kSides) {
      for (const size_t item : matcher_.left(side)) names[side].insert(sides_[side][item].name);
    }
    join(
        Join::unique, [](const Candidate& kernel) { return kernel.code; },
        [&](const Matcher::Members& members) {
          const std::string_view before = first_of(members, kBefore).name;
          const std::string_view after = first_of(members, kAfter).name;
          return !names[kAfter].contains(before) || !names[kBefore].contains(after) ||
                 model::base_name(before) == model::base_name(after);
        });
  }

  static std::string lambda_family(const Candidate& kernel) {
    return kernel.library.empty() && contains(kernel.name, "{lambda") ? without_lambda_numbers(stable_name(kernel.name))
                                                                      : "";
  }

  // The families whose numbers have shifted. A run may simply not launch one of them, so its counts say nothing.
  std::set<std::string> renumbered_lambdas() const {
    std::map<std::string, int> surplus;
    std::set<std::string> families;
    for (const size_t side : kSides) {
      for (size_t item = 0; item < sides_[side].size(); ++item) {
        const std::string family = lambda_family(sides_[side][item]);
        if (family.empty()) continue;
        surplus[family] += side == kAfter ? 1 : -1;
        if (!matcher_.is_joined(side, item)) continue;
        const std::vector<size_t>& others = matcher_.groups()[matcher_.group_of(side, item)][1 - side];
        if (others.size() == 1 && stable_name(sides_[1 - side][others[0]].name) != stable_name(sides_[side][item].name))
          families.insert(family);
      }
    }
    for (const auto& [family, count] : surplus) {
      if (count != 0 && source_ == Source::binary) families.insert(family);
    }
    return families;
  }

  void by_call_site() {
    const auto work_of = [](const Candidate& kernel) {
      const std::string_view job = job_of(kernel.name);
      return job == "elementwise" || job == "reduce" ? both(job, functor_of(kernel.name)) : std::string(job);
    };
    const auto shared_work = [&](const Candidate& kernel) {
      return kernel.library.empty() && !kernel.has_operator ? "" : work_of(kernel);
    };
    join(Join::all, [&](const Candidate& kernel) { return both(kernel.call_site, shared_work(kernel)); });
    // At a site with no operator, a framework's kernels may be any of the operations of that line.
    join(
        Join::unique,
        [](const Candidate& kernel) {
          return kernel.has_operator || !model::is_framework(kernel.library) ? kernel.call_site : "";
        },
        [&](const Matcher::Members& members) {
          const Candidate& before = first_of(members, kBefore);
          const Candidate& after = first_of(members, kAfter);
          const std::array jobs{job_of(before.name), job_of(after.name)};
          if (before.has_operator)
            return jobs[kBefore] == jobs[kAfter] || jobs[kBefore].empty() || jobs[kAfter].empty();
          // One line may launch many kernels, as through a helper. A kernel of the set-up replaces none of the loop's.
          constexpr double kOtherRole = 4;
          return before.library == after.library &&
                 (!before.library.empty() || spread(before.launches, after.launches) <= kOtherRole);
        });
    // Without sites that match, a library's kernels are known by their job. So are those of a maker with no name here.
    join(Join::all, [&](const Candidate& kernel) {
      return kernel.has_operator || (kernel.library.empty() && job_of(kernel.name) != "gemm") ? "" : work_of(kernel);
    });
    // CuPy puts the types into the name: cupy_multiply__float32_float32.
    join(Join::unique, [](const Candidate& kernel) {
      return kernel.library.empty() || !contains(kernel.name, "__") ? ""
                                                                    : kernel.name.substr(0, kernel.name.find("__"));
    });
  }

  bool launched_as_often(const Matcher::Members& members) const {
    return spread(first_of(members, kBefore).launches, first_of(members, kAfter).launches) < kOtherCount;
  }

  // A kernel's next version often has a launcher of its own too, and so another call site: scale2 for scale1, or
  // scale_tiled for scale_naive.
  void by_similar_name() {
    const auto words_of = [](const Candidate& kernel) {
      if (!kernel.library.empty() || kernel.has_operator || contains(kernel.name, "lambda"))
        return std::vector<std::string>();
      std::vector<std::string> words = purpose_words(origin_of(kernel.name));
      std::erase(words, "v");  // as in scale_v2
      return words;
    };
    const auto as_often = [&](const Matcher::Members& members) { return launched_as_often(members); };
    join(
        Join::unique, [&](const Candidate& kernel) { return fmt::to_string(fmt::join(words_of(kernel), " ")); },
        as_often);
    // If other launches came or went too, it may have taken in their work.
    if (matcher_.left(kBefore).size() != 1 || matcher_.left(kAfter).size() != 1 ||
        !std::ranges::all_of(matcher_.groups(), as_often))
      return;
    join(
        Join::unique, [](const Candidate&) { return "the only one"; },
        [&](const Matcher::Members& members) {
          const auto before = words_of(first_of(members, kBefore)), after = words_of(first_of(members, kAfter));
          return as_often(members) && std::ranges::find_first_of(before, after) != before.end();
        });
  }

  // Where no call path is known, the place in the order of launches stands for it.
  void by_order() {
    const auto unplaced = [](const Candidate& kernel) { return kernel.call_site.empty() && kernel.library.empty(); };
    matcher_.join(
        Join::unique,
        [&](size_t side, size_t index) -> std::string {
          const Candidate& kernel = sides_[side][index];
          if (!unplaced(kernel) || !kernel.follows || !matcher_.is_joined(side, *kernel.follows)) return {};
          return std::to_string(matcher_.group_of(side, *kernel.follows));
        },
        [&](const Matcher::Members& members) { return launched_as_often(members); });
    if (matcher_.left(kBefore).size() == 1 && matcher_.left(kAfter).size() == 1)
      join(Join::unique, [&](const Candidate& kernel) { return unplaced(kernel) ? "the only one" : ""; });
  }

  void by_spelling(bool across_tools) {
    join(Join::unique, [](const Candidate& kernel) { return kernel.name; });
    join(Join::unique, [](const Candidate& kernel) { return telling_words(kernel.name, true); });
    if (across_tools) {
      join(Join::unique, [](const Candidate& kernel) { return telling_words(kernel.name, false); });
      join(Join::unique, [](const Candidate& kernel) {
        return without_ellipsis(kernel.name) != kernel.name
                   ? ""
                   : telling_words(model::without_signature(kernel.name), false);
      });
    }
    for (const size_t side : kSides) by_shortened_name(side, across_tools);
  }

  // A name that was cut off, or is only a base name, may stand for several of the other side's.
  void by_shortened_name(size_t side, bool base_names) {
    std::multimap<std::string, size_t> by_words;
    std::multimap<std::string, size_t> by_base;
    for (const size_t other : matcher_.left(1 - side)) {
      by_words.emplace(telling_words(without_ellipsis(sides_[1 - side][other].name), true), other);
      if (base_names) by_base.emplace(model::base_name(sides_[1 - side][other].name), other);
    }
    std::vector<size_t> longest_first = matcher_.left(side);
    std::ranges::stable_sort(longest_first, std::greater(),
                             [&](size_t item) { return sides_[side][item].name.size(); });
    for (const size_t item : longest_first) {
      const std::string_view name = sides_[side][item].name;
      const bool cut = without_ellipsis(name) != name;
      std::string start(name);
      if (cut) {
        start = telling_words(without_ellipsis(name), true);
        if (start.size() > 1) start.pop_back();
        if (contains(start, " ")) start.resize(start.rfind(' ') + 1);  // the last word may be half of any
      }
      Matcher::Members members;
      std::multimap<std::string, size_t>& others = cut ? by_words : by_base;
      for (auto other = others.lower_bound(start);
           !start.empty() && other != others.end() && (cut ? other->first.starts_with(start) : other->first == start);
           other = others.erase(other)) {
        if (!matcher_.is_joined(1 - side, other->second)) members[1 - side].push_back(other->second);
      }
      members[side] = {item};
      if (!members[1 - side].empty()) matcher_.add(std::move(members));
    }
    matcher_.drop_joined();
  }

  const std::array<std::vector<Candidate>, 2>& sides_;
  Source source_;
  Join several_;
  Matcher matcher_;
};

}  // namespace

KernelPairs pair_kernels(const std::array<std::vector<Candidate>, 2>& sides, Source source) {
  return Pairer(sides, source).pair();
}

}  // namespace cuwhy::explain
