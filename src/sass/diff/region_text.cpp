#include "sass/diff/region_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"

namespace cuwhy::sass {
namespace {

// One thing that a summary counts.
struct Tally {
  std::string_view one, many;
  double count = 0;
  std::string kind;  // "64-bit, read-only"
};

std::string amount_text(double count) {
  if (count >= 20) return with_commas(std::llround(std::min(count, 1e18)));
  return fmt::format("{:g}", count >= 1 ? std::round(count * 10) / 10 : std::round(count * 100) / 100);
}

std::string access_kind(const model::Mix& accesses) {
  std::set<int> widths;
  std::set<std::string_view> policies;
  for (const auto& [mnemonic, count] : accesses) {
    widths.insert(8 * model::access_bytes(mnemonic));
    policies.insert(model::cache_policy(mnemonic));
  }
  if (widths.empty()) return "";
  const bool partly = policies.erase("") > 0;
  const std::string width = fmt::format("{}-bit", fmt::join(widths, "/"));
  return policies.empty() ? width : fmt::format("{}, {}{}", width, partly ? "some " : "", fmt::join(policies, "/"));
}

std::vector<Tally> tallies_of(const model::Mix& mix) {
  using enum model::OpClass;
  const auto count = [&](std::initializer_list<model::OpClass> kinds) { return model::total(model::only(mix, kinds)); };
  const model::Mix loads = model::only(mix, {global_load});
  const model::Mix stores = model::only(mix, {global_store});
  const model::Divisions divisions = model::divisions_in(mix);
  return {
      {"global load", "global loads", model::total(loads), access_kind(loads)},
      {"global store", "global stores", model::total(stores), access_kind(stores)},
      {"local load", "local loads", count({local_load}), ""},
      {"local store", "local stores", count({local_store}), ""},
      {"shared access", "shared accesses", count({shared}), ""},
      {"atomic", "atomics", count({atomic}), ""},
      {"double-precision operation", "double-precision operations", count({fp64}), ""},
      {"half-precision operation", "half-precision operations", count({fp16}), ""},
      {"conversion", "conversions", count({float_conversion, conversion}), ""},
      {"fused multiply-add", "fused multiply-adds", model::total(model::only(mix, {"FFMA", "FFMA32I", "FFMA2"})), ""},
      // A 64-bit division brings a 32-bit one, for values that fit.
      {"32-bit division", "32-bit divisions", std::max(divisions.narrow - divisions.wide, 0.0), ""},
      {"64-bit division", "64-bit divisions", divisions.wide, ""},
      {"special function", "special functions", count({special}), ""},
      {"tensor instruction", "tensor instructions", count({tensor}), ""},
      {"barrier", "barriers", count({barrier}), ""},
      {"call", "calls", count({call}), ""},
  };
}

std::string tally_text(const std::string& amount, const Tally& tally, const std::string& kind) {
  const bool one = amount == "1" || amount.ends_with(" 1");
  return fmt::format("{} {}{}", amount, one ? tally.one : tally.many, kind.empty() ? "" : " (" + kind + ")");
}

std::string unrolling_text(const RegionSide& side) {
  if (side.straight) return "fully unrolled";
  return side.unrolled == 1 ? "not unrolled" : fmt::format("unrolled {} times", amount_text(side.unrolled));
}

// Which arm of a branch runs is a guess, so the figures count them all.
bool has_branches(const RegionSide& side) { return model::total(side.listed) > model::total(side.iteration) + 1e-6; }
constexpr std::string_view kAllBranches = ", over all branches";
constexpr std::string_view kPerPass = " per pass through the compiled loop";

// Unrolled copies share their overhead, so a count may be a fraction.
std::string_view per_iteration(bool unrolled) {
  return unrolled ? " per iteration of the source loop" : " per iteration";
}

}  // namespace

std::string region_place(const RegionPair& pair, size_t number) {
  if (pair.depth == 0) return pair.has_inner ? "outside loops" : "whole kernel";
  const std::string_view kind =
      pair.has_inner ? (pair.depth == 1 ? "outer loop" : "middle loop") : (pair.depth == 1 ? "loop" : "inner loop");
  return pair.line != 0 ? fmt::format("{}, {}:{}", kind, pair.file, pair.line) : fmt::format("{} {}", kind, number);
}

std::string region_contents(const RegionSide& side, bool loop) {
  std::vector<std::string> parts;
  for (const Tally& tally : tallies_of(side.listed)) {
    if (const auto amount = amount_text(tally.count); amount != "0") {
      parts.push_back(tally_text(amount, tally, tally.kind));
    }
  }
  const std::string all = amount_text(model::total(side.listed));
  std::string text = fmt::format("{} instruction{}{}", all, all == "1" ? "" : "s",
                                 side.doubtful ? kPerPass
                                 : loop        ? per_iteration(side.unrolled > 1)
                                               : "");
  if (!parts.empty()) text = fmt::format("{} in {}", listed(parts, parts.size()), text);
  if (has_branches(side)) text += kAllBranches;
  if (loop && side.iterations > 0 && !side.doubtful)
    text += fmt::format("; {} iterations", amount_text(side.iterations));
  if (side.unrolled > 1) text += "; " + unrolling_text(side);
  return text;
}

std::string region_difference(const RegionPair& pair) {
  const bool loop = pair.depth > 0;
  if (!pair.before) return "only after: " + region_contents(*pair.after, loop);
  if (!pair.after) return "only before: " + region_contents(*pair.before, loop);
  const RegionSide& before = *pair.before;
  const RegionSide& after = *pair.after;
  const bool sure = has_sure_unrolling(pair);
  const auto counts = [&](const RegionSide& side) {
    const model::Mix mix = model::scaled(side.listed, sure ? 1 : side.unrolled);
    std::vector<Tally> tallies = tallies_of(mix);
    tallies.push_back({"instruction", "instructions", model::total(mix), ""});
    return tallies;
  };
  const std::vector<Tally> old_tallies = counts(before);
  const std::vector<Tally> new_tallies = counts(after);

  std::vector<std::string> parts;
  for (size_t i = 0; i < old_tallies.size(); ++i) {
    const Tally& was = old_tallies[i];
    const Tally& now = new_tallies[i];
    const std::string from = amount_text(was.count);
    const std::string to = amount_text(now.count);
    const bool other_kind = !was.kind.empty() && !now.kind.empty() && was.kind != now.kind;
    if (from == to && !other_kind) continue;
    const std::string kind = other_kind ? was.kind + " -> " + now.kind : std::max(was.kind, now.kind);
    parts.push_back(tally_text(from == to ? to : fmt::format("{} -> {}", from, to), now, kind));
  }
  std::vector<std::string> clauses;
  if (!parts.empty()) {
    clauses.push_back(fmt::format("{}{}{}", listed(parts, parts.size()),
                                  !sure  ? kPerPass
                                  : loop ? per_iteration(before.unrolled > 1 || after.unrolled > 1)
                                         : "",
                                  has_branches(before) || has_branches(after) ? kAllBranches : ""));
  }
  if (!sure) return clauses.empty() ? "" : clauses[0];
  // Peeled iterations lie outside the loop, so a count may be short by up to a pass.
  if (before.iterations > 0 && after.iterations > 0 &&
      std::abs(before.iterations - after.iterations) >= std::max(before.unrolled, after.unrolled)) {
    clauses.push_back(
        fmt::format("{} -> {} iterations", amount_text(before.iterations), amount_text(after.iterations)));
  }
  if (unrolling_text(before) != unrolling_text(after)) {
    clauses.push_back(fmt::format("{} -> {}", unrolling_text(before), unrolling_text(after)));
  }
  return fmt::format("{}", fmt::join(clauses, "; "));
}

}  // namespace cuwhy::sass
