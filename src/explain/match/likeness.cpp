#include "explain/match/likeness.h"

#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "explain/match/kernel_names.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

// Unrelated kernels share their address arithmetic, loads and stores, which is about half of their opcodes.
constexpr double kRelatedCode = 0.75, kNearlyEqualCode = 0.9;
// Smaller kernels are all alike.
constexpr uint64_t kLeastTellingBytes = 1024;
// Scoring is quadratic. Beyond this, kernels stay unpaired, and the report counts them.
constexpr size_t kMostScoredPairs = 250'000;
constexpr size_t kMostArgumentsTried = 64;

struct Features {
  size_t item = 0;
  const model::BinaryKernel* built = nullptr;
  std::string base, origin, parameters;
  std::vector<std::string> arguments, words;
  std::vector<size_t> tokens;  // hashes of the arguments' words and of neighbouring pairs of them, sorted
  bool of_library = false;
  double flags_set = 0;
};
using Group = std::array<std::vector<const Features*>, 2>;

Features features_of(const Candidate& kernel, size_t item) {
  const std::string name = stable_name(kernel.name);
  Features features{.item = item,
                    .built = kernel.built,
                    .base = model::base_name(name),
                    .origin = without_lambda_numbers(origin_of(name)),
                    .arguments = template_arguments(without_lambda_numbers(name)),
                    .of_library = !model::library_of_kernel(name).empty()};
  if (const size_t open = name.rfind('('); open != std::string::npos) features.parameters = name.substr(open);
  features.words = purpose_words(features.origin);
  size_t last = 0;
  for (const std::string& argument : features.arguments) {
    features.flags_set += argument == "true" ? 1 : 0;
    const std::string words = telling_words(argument, false);
    for (const std::string_view word : split(trim(words), ' ')) {
      const size_t hash = std::hash<std::string_view>()(word);
      features.tokens.insert(features.tokens.end(), {hash, hash + 31 * std::exchange(last, hash) + 1});
    }
  }
  std::ranges::sort(features.tokens);
  return features;
}

// Each likeness lies between 0 and 1.
double code_likeness(const Features& a, const Features& b) {
  if (a.built == nullptr || b.built == nullptr) return 0;
  int shared = 0;
  for (size_t i = 0; i < a.built->sketch.size(); ++i) shared += std::min(a.built->sketch[i], b.built->sketch[i]);
  const auto [small, large] = std::minmax(a.built->code.code_bytes, b.built->code.code_bytes);
  return shared / 255.0 * std::sqrt(std::sqrt((small + 1.0) / (large + 1.0)));
}

double argument_likeness(const Features& a, const Features& b) {
  double shared = 0;
  for (size_t i = 0, j = 0; i < a.tokens.size() && j < b.tokens.size();) {
    const size_t least = std::min(a.tokens[i], b.tokens[j]);
    shared += a.tokens[i] == b.tokens[j] ? 2 : 0;
    i += a.tokens[i] == least ? 1 : 0;
    j += b.tokens[j] == least ? 1 : 0;
  }
  return (shared + 1) / (a.tokens.size() + b.tokens.size() + 1);
}

double name_likeness(const Features& a, const Features& b) {
  constexpr size_t kShortestStem = 4;
  if (a.words.empty() || b.words.empty()) return a.words == b.words ? 0.5 : 0;
  const double shared = std::ranges::count_if(a.words, [&](const std::string& word) {
    return std::ranges::any_of(b.words, [&](const std::string& other) {
      return word == other || (std::min(word.size(), other.size()) >= kShortestStem &&
                               (word.starts_with(other) || other.starts_with(word)));
    });
  });
  return std::min(2 * shared / (a.words.size() + b.words.size()), 1.0);
}

bool looks_renamed(const Features& a, const Features& b) {
  if (a.origin == b.origin) return false;
  const double name = name_likeness(a, b);
  const double code = code_likeness(a, b);
  const bool same_frame = a.base == b.base || (!a.parameters.empty() && a.parameters == b.parameters);
  if (name >= 0.5) return code >= kRelatedCode || (same_frame && name > 0.5);
  return same_frame && code >= kNearlyEqualCode && a.built->code.code_bytes >= kLeastTellingBytes;
}

// The arguments without `count` of them from `first` on.
std::string arguments_but(const Features& kernel, size_t first, size_t count) {
  std::string key = kernel.base;
  for (size_t i = 0; i < kernel.arguments.size(); ++i) {
    if (i < first || i >= first + count) key.append("\n").append(kernel.arguments[i]);
  }
  return key;
}

class LikenessPairing {
 public:
  LikenessPairing(const std::array<std::vector<Candidate>, 2>& sides, Matcher& matcher) : matcher_(matcher) {
    for (const size_t side : kSides) {
      for (const size_t item : matcher.left(side)) features_[side].push_back(features_of(sides[side][item], item));
    }
  }

  void pair() {
    std::map<std::string_view, Group> families;
    Group own;
    for (const size_t side : kSides) {
      for (const Features& kernel : features_[side]) {
        families[kernel.origin][side].push_back(&kernel);
        // A library's names are made of the same few words, and its templates serve unrelated operations.
        if (!kernel.of_library) own[side].push_back(&kernel);
      }
    }
    for (auto& [origin, family] : families) {
      if (!family[kBefore].empty() && !family[kAfter].empty()) pair_instances(family);
    }
    pair_best(own, looks_renamed);
    matcher_.drop_joined();
  }

 private:
  void pair_instances(Group& family) {
    if (!family[kBefore][0]->of_library) {
      pair_best(family, [](const Features& a, const Features& b) { return a.arguments == b.arguments; });
      pair_around_new_parameters(family);
      pair_best(family, [](const Features& a, const Features& b) { return code_likeness(a, b) >= kRelatedCode; });
    }
    drop_paired(family);
    if (family[kBefore].size() == 1 && family[kAfter].size() == 1) pair_best(family, [](auto&&...) { return true; });
  }

  // Finds the one place in the list at which parameters came, went or were renamed: where most of the rest agrees.
  void pair_around_new_parameters(Group& family) {
    drop_paired(family);
    if (family[kBefore].empty() || family[kAfter].empty()) return;
    const std::array sizes{family[kBefore][0]->arguments.size(), family[kAfter][0]->arguments.size()};
    const bool renamed = sizes[kBefore] == sizes[kAfter];
    const size_t kept = std::min(sizes[kBefore], sizes[kAfter]) - (renamed && sizes[kBefore] > 0 ? 1 : 0);
    std::map<std::string, Group> best;
    for (size_t first = 0; first <= std::min(kept, kMostArgumentsTried); ++first) {
      std::map<std::string, Group> groups;
      for (const size_t side : kSides) {
        for (const Features* kernel : family[side])
          groups[arguments_but(*kernel, first, sizes[side] - kept)][side].push_back(kernel);
      }
      std::erase_if(groups, [&](const auto& entry) {
        const auto [fewer, more] = std::minmax({entry.second[kBefore].size(), entry.second[kAfter].size()});
        return fewer == 0 || (renamed && more > 1);
      });
      if (groups.size() >= best.size()) best = std::move(groups);
    }
    for (auto& [key, group] : best) pair_best(group, [](auto&&...) { return true; });
  }

  void drop_paired(Group& group) const {
    for (const size_t side : kSides)
      std::erase_if(group[side], [&](const Features* kernel) { return matcher_.is_joined(side, kernel->item); });
  }

  // The most alike first. A new flag mostly keeps the old behaviour when it is false.
  template <class Accept>
  void pair_best(Group& group, Accept accept) {
    constexpr double kPerFlag = 0.01;
    drop_paired(group);
    if (group[kBefore].size() * group[kAfter].size() > kMostScoredPairs) return;
    std::vector<std::tuple<double, size_t, size_t>> ranked;
    for (const Features* a : group[kBefore]) {
      for (const Features* b : group[kAfter]) {
        if (!accept(*a, *b)) continue;
        const double score = name_likeness(*a, *b) + argument_likeness(*a, *b) + code_likeness(*a, *b) -
                             kPerFlag * std::abs(a->flags_set - b->flags_set);
        ranked.emplace_back(-score, a->item, b->item);
      }
    }
    std::ranges::sort(ranked);
    for (const auto& [score, before, after] : ranked) {
      if (!matcher_.is_joined(kBefore, before) && !matcher_.is_joined(kAfter, after))
        matcher_.add({{{before}, {after}}});
    }
  }

  Matcher& matcher_;
  std::array<std::vector<Features>, 2> features_;
};

}  // namespace

void pair_by_likeness(const std::array<std::vector<Candidate>, 2>& sides, Matcher& matcher) {
  if (!matcher.left(kBefore).empty() && !matcher.left(kAfter).empty()) LikenessPairing(sides, matcher).pair();
}

}  // namespace cuwhy::explain
