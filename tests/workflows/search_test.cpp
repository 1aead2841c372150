// The search of bisect, on plain numbers.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>
#include <random>
#include <set>

#include "workflows/bisect_search.h"

namespace cuwhy::workflows {
namespace {

using testing::ElementsAre;

// Commits are numbered from 0, parents first. Each has the effects of all its ancestors.
class Simulated final : public BisectOracle {
 public:
  explicit Simulated(int last, uint64_t seed = 1) : last_(last), random_(seed) {
    for (int commit = 1; commit <= last; ++commit) parents[commit] = {commit - 1};
  }

  std::map<int, std::vector<int>> parents;
  std::map<int, double> effects;  // factors on the time
  std::set<int> broken;
  std::set<int> toggles_work;
  double noise = 0.002;  // of one run
  double drift = 0;      // from one run to the next
  double rare_slow = 0;  // the chance that a run takes half as long again

  SearchResult search() { return search_history(*this, {"0", std::to_string(last_)}, {}); }
  size_t pairs_run() const { return pairs_.size(); }

  std::vector<Hash> between(const Stretch& stretch) override {
    std::vector<Hash> found = gained(stretch);
    std::erase_if(found, [&](const Hash& each) { return each == stretch.high || !has(each, std::stoi(stretch.low)); });
    const int middle = found.empty() ? 0 : std::stoi(found[found.size() / 2]);
    std::ranges::stable_sort(found, {}, [&](const Hash& each) { return std::abs(std::stoi(each) - middle); });
    return found;
  }
  std::vector<Hash> gained(const Stretch& stretch) override {
    std::vector<Hash> found;
    for (const int commit : ancestors(std::stoi(stretch.high))) {
      if (!has(stretch.low, commit)) found.push_back(std::to_string(commit));
    }
    return found;
  }
  std::vector<Stretch> merged(const Stretch& stretch) override {
    std::vector<Stretch> branches;
    for (const int parent : parents[std::stoi(stretch.high)]) {
      int fork = parent;
      while (!has(stretch.low, fork) || !ancestors(parent).contains(fork)) --fork;
      if (std::to_string(parent) != stretch.low) branches.push_back({std::to_string(fork), std::to_string(parent)});
    }
    return branches;
  }
  std::string obstacle(const Hash& commit) override { return broken.contains(std::stoi(commit)) ? "broken" : ""; }
  Pair time_pair(const Stretch& stretch, size_t index) override {
    const auto [pair, is_new] = pairs_.try_emplace({std::stoi(stretch.low), std::stoi(stretch.high), index});
    if (!is_new) return pair->second;
    pair->second = index % 2 == 0 ? Pair{time(stretch.low), 0} : Pair{0, time(stretch.high)};
    (index % 2 == 0 ? pair->second.after : pair->second.before) = time(index % 2 == 0 ? stretch.high : stretch.low);
    return pair->second;
  }
  bool work_differs(const Stretch& stretch) override {
    const auto toggled = [&](int commit) { return has(stretch.low, commit) != has(stretch.high, commit); };
    return std::ranges::count_if(toggles_work, toggled) % 2 == 1;
  }

 private:
  const std::set<int>& ancestors(int commit) {
    if (!ancestors_.contains(commit)) {
      std::set<int> all{commit};
      for (const int parent : parents[commit]) all.insert(ancestors(parent).begin(), ancestors(parent).end());
      ancestors_[commit] = all;
    }
    return ancestors_[commit];
  }
  bool has(const Hash& commit, int ancestor) { return ancestors(std::stoi(commit)).contains(ancestor); }

  double time(const Hash& commit) {
    EXPECT_EQ(obstacle(commit), "");
    double time = 1e8 * std::exp(noise * std::normal_distribution()(random_) + drift * runs_++);
    if (std::bernoulli_distribution(rare_slow)(random_)) time *= 1.5;
    for (const auto& [source, factor] : effects) time *= has(commit, source) ? factor : 1;
    return time;
  }

  int last_, runs_ = 0;
  std::mt19937_64 random_;
  std::map<int, std::set<int>> ancestors_;
  std::map<std::tuple<int, int, size_t>, Pair> pairs_;
};

// "7" for a commit, and "6|7" for candidates.
std::vector<std::string> blamed(const SearchResult& result) {
  std::vector<std::string> steps;
  for (const SearchResult::Step& step : result.steps) {
    std::string text;
    for (const std::string& candidate : step.candidates) text += (text.empty() ? "" : "|") + candidate;
    steps.push_back(text.empty() ? step.stretch.high : text);
  }
  std::ranges::sort(steps, {}, [](const std::string& step) { return std::stoi(step); });
  return steps;
}

struct Disturbance {
  const char* name;
  double drift, rare_slow;
};

class BisectSimulation : public testing::TestWithParam<Disturbance> {};

TEST_P(BisectSimulation, FindsAFivePercentStepUnderTwoPercentNoise) {
  constexpr int kCommits = 32, kTrials = 1000;
  int right = 0, wrong = 0;
  size_t pairs = 0;
  for (int seed = 0; seed < kTrials; ++seed) {
    Simulated history(kCommits, seed);
    const int guilty = 1 + seed % kCommits;
    history.effects[guilty] = 1.05;
    history.noise = 0.02;
    history.drift = GetParam().drift;
    history.rare_slow = GetParam().rare_slow;
    const std::vector<std::string> steps = blamed(history.search());
    if (!steps.empty()) ++(steps == std::vector{std::to_string(guilty)} ? right : wrong);
    pairs += history.pairs_run();
  }
  std::cout << GetParam().name << ": " << right << " right, " << wrong << " wrong and " << kTrials - right - wrong
            << " without an answer; " << pairs / kTrials << " pairs of runs on average\n";
  EXPECT_GE(right, kTrials * 99 / 100);
  EXPECT_LE(wrong, kTrials / 500);
}

INSTANTIATE_TEST_SUITE_P(Noise, BisectSimulation,
                         testing::Values(Disturbance{"normal", 0, 0}, Disturbance{"drifting", 0.005, 0},
                                         Disturbance{"rare_slow_runs", 0, 0.02}),
                         [](const auto& each) { return each.param.name; });

TEST(BisectSearch, BlamesNobodyForNoise) {
  for (int seed = 0; seed < 300; ++seed) {
    Simulated history(32, seed);
    history.noise = 0.02;
    EXPECT_THAT(blamed(history.search()), testing::IsEmpty()) << seed;
  }
}

TEST(BisectSearch, FindsEachOfSeveralStepsAndItsSize) {
  Simulated history(40);
  history.effects = {{5, 1.1}, {17, 1.1}, {23, 0.95}, {38, 1.3}};
  const SearchResult result = history.search();
  EXPECT_THAT(blamed(result), ElementsAre("5", "17", "23", "38"));
  for (const SearchResult::Step& step : result.steps)
    EXPECT_NEAR(step.ratio.estimate, history.effects.at(std::stoi(step.stretch.high)), 0.01);
}

TEST(BisectSearch, BlamesNobodyForACreepAndStillFindsAStepInIt) {
  Simulated history(32);
  for (int commit = 1; commit <= 32; ++commit) history.effects[commit] = 1.005;
  Simulated with_step = history;
  const SearchResult creep = history.search();
  EXPECT_TRUE(creep.ends_differ);
  EXPECT_THAT(blamed(creep), testing::IsEmpty());
  with_step.effects[30] = 1.05;
  EXPECT_THAT(blamed(with_step.search()), ElementsAre("30"));
}

TEST(BisectSearch, GoesAroundBrokenCommitsAndAdmitsWhatTheyHide) {
  Simulated history(32);
  history.effects[20] = 1.1;
  history.broken = {16, 17, 24};
  Simulated hidden = history;
  EXPECT_THAT(blamed(history.search()), ElementsAre("20"));
  hidden.broken = {18, 19};
  EXPECT_THAT(blamed(hidden.search()), ElementsAre("18|19|20"));
}

TEST(BisectSearch, FindsAChangeOfWorkAndASlowdownBesideIt) {
  Simulated history(32);
  history.toggles_work = {11};
  history.effects[25] = 1.2;
  const SearchResult result = history.search();
  EXPECT_TRUE(result.work_differs);
  EXPECT_THAT(blamed(result), ElementsAre("11", "25"));
}

TEST(BisectSearch, SkipsCommitsWhoseFaultCameAndWent) {
  Simulated history(32);
  history.toggles_work = {14, 19};
  history.effects = {{6, 1.1}, {14, 0.2}, {19, 5}};
  EXPECT_THAT(blamed(history.search()), ElementsAre("6"));
}

// 0 to 6 are the main line, 7 to 10 fork from 2, and 11 merges them.
Simulated with_branch() {
  Simulated history(14);
  history.parents[7] = {2};
  history.parents[11] = {6, 10};
  return history;
}

TEST(BisectSearch, FindsAnyCommitAroundAMerge) {
  for (int guilty = 1; guilty <= 14; ++guilty) {
    Simulated history = with_branch();
    history.effects[guilty] = 1.1;
    EXPECT_THAT(blamed(history.search()), ElementsAre(std::to_string(guilty)));
  }
}

TEST(BisectSearch, FindsAStepOnEachSideOfAMerge) {
  Simulated history = with_branch();
  history.effects = {{4, 1.1}, {9, 1.1}};
  EXPECT_THAT(blamed(history.search()), ElementsAre("4", "9"));
}

TEST(BisectSearch, DoesNotBlameAMergeForABranchThatDoesNotBuild) {
  Simulated history = with_branch();
  history.effects[9] = 1.1;
  history.broken = {7, 8, 9, 10};
  EXPECT_THAT(blamed(history.search()), ElementsAre("7|8|9|10|11"));
}

}  // namespace
}  // namespace cuwhy::workflows
