#include "workflows/history.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "workflows/checkout.h"

namespace cuwhy::workflows {

History::History(const Repository& repository, const BisectJob& job, BisectFolder& folder, const Progress& progress)
    : repository_(repository), job_(job), folder_(folder), progress_(progress), builder_({job.run}) {}

// Git's own choice of midpoints, which needs none of the state of `git bisect`.
std::vector<History::Hash> History::between(const Stretch& stretch) {
  std::vector<Hash> commits;
  for (const std::string& line : items_of(git(
           repository_.root, {"rev-list", "--bisect-all", "--ancestry-path", stretch.high, "^" + stretch.low, "--"}))) {
    if (!line.starts_with(stretch.high)) commits.push_back(line.substr(0, line.find(' ')));
  }
  return commits;
}

std::vector<History::Hash> History::gained(const Stretch& stretch) {
  return items_of(
      git(repository_.root, {"rev-list", "--topo-order", "--reverse", stretch.high, "^" + stretch.low, "--"}));
}

std::vector<History::Stretch> History::merged(const Stretch& stretch) {
  std::vector<Stretch> branches;
  for (const Hash& parent : items_of(git(repository_.root, {"rev-parse", stretch.high + "^@"}))) {
    if (parent != stretch.low) branches.push_back({repository_.merge_base(stretch.low, parent).value_or(""), parent});
  }
  return branches;
}

const std::string& History::tree_of(const Hash& commit) {
  std::string& tree = trees_[commit];
  if (tree.empty()) tree = git(repository_.root, {"rev-parse", commit + "^{tree}"});
  return tree;
}

Program History::program_of(const Hash& commit) {
  return {folder_.path() / tree_of(commit) / repository_.prefix, job_.run};
}

std::string History::build(const Hash& commit) {
  const fs::path checkout = folder_.path() / tree_of(commit);
  const std::string question = "build " + tree_of(commit);
  const auto known = folder_.recall(question);
  if (known && (!known->empty() || fs::exists(checkout))) return *known;
  progress_("building " + short_hash(commit), -1);
  fs::remove_all(checkout);  // an interrupt may have left half of it
  std::string failure;
  try {
    check_out(repository_, commit, checkout);
  } catch (const Error& error) {
    failure = fmt::format("it cannot be checked out: {}", error.what());
  }
  if (failure.empty()) failure = builder_.build({checkout / repository_.prefix, job_.build});
  if (!failure.empty()) fs::remove_all(checkout);
  folder_.note(question, failure);
  return failure;
}

History::Runner& History::runner_of(const Hash& commit) {
  std::unique_ptr<Runner>& kept = runners_[tree_of(commit)];
  if (!kept) {
    progress_("warming up " + short_hash(commit), -1);
    auto runner = std::make_unique<Runner>("the command", program_of(commit), job_.comparing.options.run);
    runner->subject.warm_up();
    kept = std::move(runner);
  }
  return *kept;
}

std::string History::obstacle(const Hash& commit) {
  if (std::string failure = build(commit); !failure.empty()) return failure;
  try {
    runner_of(commit);
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

History::Pair History::time_pair(const Stretch& stretch, size_t index) {
  const std::string question = fmt::format("time {} {} {}", stretch.low, stretch.high, index);
  if (const auto known = folder_.recall(question)) {
    char* rest = nullptr;
    const double before = std::strtod(known->c_str(), &rest);
    return {before, std::strtod(rest, nullptr)};
  }
  const auto time = [&](const Hash& commit) -> double {
    try {
      Runner& runner = runner_of(commit);
      runner.subject.run(model::Pass::clock);
      return runner.side.runs.back().span;
    } catch (const Error& error) {
      fail("at {}, {}", short_hash(commit), error.what());
    }
  };
  progress_(fmt::format("timing {} against {}, pair {}", short_hash(stretch.high), short_hash(stretch.low), index + 1),
            -1);
  after_first_ = index % 2 == 0 ? random_() % 2 == 0 : !after_first_;  // of each two pairs, one starts with each side
  Pair pair;
  if (after_first_) pair.after = time(stretch.high);
  pair.before = time(stretch.low);
  if (!after_first_) pair.after = time(stretch.high);
  folder_.note(question, fmt::format("{} {}", pair.before, pair.after));
  return pair;
}

bool History::work_differs(const Stretch& stretch) {
  if (tree_of(stretch.low) == tree_of(stretch.high)) return false;
  const std::string question = fmt::format("work {} {}", stretch.low, stretch.high);
  if (const auto known = folder_.recall(question)) return *known == "differs";
  Comparing briefly = job_.comparing;
  briefly.options.max_runs = 1;  // error codes and outputs are exact
  const bool differs = changes_work(explain(stretch, briefly));
  folder_.note(question, differs ? "differs" : "not seen to differ");
  return differs;
}

model::Report History::explain(const Stretch& stretch, const Comparing& how) {
  const std::string label = fmt::format("{} against {}", short_hash(stretch.high), short_hash(stretch.low));
  try {
    return compare_programs(program_of(stretch.low), program_of(stretch.high), how, label, progress_).report;
  } catch (const Error& error) {
    fail("in comparing {}, {}", label, error.what());
  }
}

}  // namespace cuwhy::workflows
