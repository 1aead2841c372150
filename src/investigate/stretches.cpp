#include "investigate/stretches.h"

#include "base/parallel.h"
#include "investigate/experiments.h"
#include "sass/flow/traits.h"

namespace cuwhy::investigate {
namespace {

constexpr uint64_t kPartForSecondOccurrence = 8;
constexpr size_t kStretchesAtOnce = 4;

bool has_difference(const model::StretchOutcome& outcome) {
  return std::ranges::any_of(outcome.outputs,
                             [](const model::Output& output) { return output.difference.differing > 0; });
}

void add_code_types(const explain::WantedStretch& wanted, const CaptureFolders& folders, size_t request,
                    model::Recording& recording, model::StretchOutcome& outcome) {
  std::set<std::string> types(outcome.types.begin(), outcome.types.end());
  for (const size_t side : {0, 1}) {
    for (const std::string& symbol : wanted.code_to_read[side]) {
      const wire::Capsule capsule{.symbol = symbol,
                                  .cubin = run::cubin_in_stretch(folders[side].path(), request, symbol)};
      const model::Listing* listing =
          capsule.cubin.empty() ? nullptr : listing_of(capsule, recording.sides[side].listings);
      outcome.unread_code = outcome.unread_code || listing == nullptr;
      if (listing != nullptr) std::ranges::copy(sass::traits_of(*listing).types, std::inserter(types, types.end()));
    }
  }
  outcome.types.assign(types.begin(), types.end());
}

}  // namespace

std::vector<run::StretchRequest> StretchChecks::requests(size_t side) const {
  std::vector<run::StretchRequest> found;
  for (const explain::WantedStretch& stretch : wanted_) {
    for (size_t occurrence = 0; occurrence < stretch.occurrences.size(); ++occurrence)
      found.push_back(
          {stretch.occurrences[occurrence][side], most_bytes_ / (occurrence > 0 ? kPartForSecondOccurrence : 1)});
  }
  return found;
}

void StretchChecks::compare(const std::shared_ptr<CaptureFolders>& folders, model::Recording& recording) {
  struct Job {
    const explain::WantedStretch* wanted;
    size_t request, index;
  };
  std::vector<Job> jobs;
  for (size_t request = 0; const explain::WantedStretch& wanted : wanted_) {
    for (uint32_t occurrence = 0; occurrence < wanted.occurrences.size(); ++occurrence, ++request) {
      const size_t index =
          std::ranges::find_if(recording.stretches,
                               [&](const model::Stretch& made) {
                                 return made.symbols == wanted.symbols && made.occurrence == occurrence;
                               }) -
          recording.stretches.begin();
      if (index == recording.stretches.size()) recording.stretches.push_back({wanted.symbols, occurrence});
      if (!wanted.repeat || differing_.contains(index)) jobs.push_back({&wanted, request, index});
    }
  }
  parallel_for(jobs.size(), kStretchesAtOnce, [&](size_t i) {
    const auto& [wanted, request, index] = jobs[i];
    model::Stretch& stretch = recording.stretches[index];
    if (!wanted->repeat)
      stretch.outcome = run::compare_stretches({(*folders)[0].path(), (*folders)[1].path()}, {request, request});
    for (size_t side = 0; side < 2 && wanted->repeat; ++side) {
      const Captured& earlier = differing_.at(index);
      stretch.repeats.push_back(run::compare_stretches({(*earlier.folders)[side].path(), (*folders)[side].path()},
                                                       {earlier.request, request}));
    }
  });
  for (const auto& [wanted, request, index] : jobs) {
    if (wanted->repeat || !has_difference(recording.stretches[index].outcome)) continue;
    add_code_types(*wanted, *folders, request, recording, recording.stretches[index].outcome);
    differing_[index] = {folders, request};
  }
  wanted_.clear();
}

}  // namespace cuwhy::investigate
