#pragma once

#include <array>
#include <optional>
#include <vector>

#include "explain/host_code.h"
#include "explain/pairing.h"
#include "explain/side_view.h"

namespace cuwhy::explain {

// The facts that every rule starts from.
struct Comparison {
  explicit Comparison(const model::Recording& recording);
  Comparison(const Comparison&) = delete;
  Comparison& operator=(const Comparison&) = delete;

  SideView before, after;
  std::vector<KernelGroup> groups;
  HostCodeChange host_code;
  const model::CodeStudies& studies;
  const std::vector<model::Experiment>& experiments;

  const SideView& side(size_t index) const { return index == kBefore ? before : after; }
  // The side on which something that changed the span by `time` costs more.
  const SideView& dearer(double time) const { return time > 0 ? after : before; }
  const SideView& cheaper(double time) const { return time > 0 ? before : after; }

  // Either is null if the recording has none.
  const model::Experiment* experiment_on(const KernelGroup& group) const;
  const model::Listing* listing_of(const KernelGroup& group, size_t index) const;

  // Whether the host now computes what this group's kernels did, or the other way round.
  bool moved_to_host(const KernelGroup& group) const;

 private:
  Comparison(const model::Recording& recording, std::array<std::optional<SideView>, 2> views);
};

constexpr std::string_view side_name(size_t side) { return side == kBefore ? "before" : "after"; }

constexpr model::Broken broken_on(size_t side) {
  return side == kBefore ? model::Broken::before : model::Broken::after;
}

// The names of some kernels, shortened, as a list.
std::string names_of(const std::vector<const KernelView*>& kernels, size_t most = 2);

// For a finding that holds the time of all these groups. Returns their kernels, in this order, and their summed costs.
KernelGroup speak_of_all(const std::vector<const KernelGroup*>& groups, model::Finding& finding);

// Says in `finding` which call makes the difference in these accounts, and who makes it.
void name_caller(const Comparison& comparison, const std::vector<Account>& accounts, model::Finding& finding);

// Adds "<lead> <frames>." to the details, with a hint where line numbers are missing.
void name_place(const std::string& lead, const std::vector<const model::Frame*>& frames, model::Finding& finding);

}  // namespace cuwhy::explain
