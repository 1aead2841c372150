#include "report/wording/findings.h"

#include <fmt/ranges.h>

#include "base/text.h"
#include "model/names.h"
#include "report/wording/patterns.h"
#include "report/wording/phrases.h"
#include "report/wording/sentences.h"

namespace cuwhy::report {
namespace {

Context context_of(const model::Finding& finding) { return {finding.kernel(), finding.time >= 0}; }

}  // namespace

std::string summary_of(const model::Finding& finding) {
  constexpr std::array kSideLeads{"", "Before: ", "After: ", "Both sides: "};
  std::string text = kSideLeads.at(static_cast<size_t>(finding.broken)) +
                     std::string(finding.at_start_up ? "At start-up: " : "") +
                     clause(finding.headline, context_of(finding));
  if (const model::Statement* others = finding.fact(model::Detail::also_in))
    text += fmt::format(" (and {})", counted(std::llround(others->amount(0).value), "other kernel"));
  const model::Statement* merged = finding.fact(model::Detail::all_together);
  if (merged != nullptr && pattern_of(std::get<model::Headline>(finding.headline.topic)).starts_with("{k}"))
    text += fmt::format(" (and {})", counted(std::llround(merged->amount(0).value) - 1, "other kernel"));
  return finding.archs.empty() ? text : fmt::format("{} ({})", text, listed(finding.archs, 2));
}

std::vector<std::string> details_of(const model::Finding& finding) {
  std::vector<std::string> details = sentences(finding.facts, context_of(finding));
  const bool in_a_kernel = is_one_of(family_of(finding.cause), {"code", "data"});
  if (!in_a_kernel && !finding.locations.empty() && finding.locations[0].frame.file.empty() &&
      !finding.locations[0].frame.module.empty())
    details.emplace_back("Build with -g to get the line of host code.");
  return details;
}

std::string advice_of(const model::Finding& finding) {
  if (finding.time < 0 && !finding.voids_comparison()) return {};
  return (finding.advice ? clause(*finding.advice) : std::string(entry_of(finding.cause).advice)) + ".";
}

std::string place_phrase(const model::Location& location) {
  const model::Frame& frame = location.frame;
  std::string place(file_name(frame.file));
  if (frame.line != 0) place += fmt::format(":{}", frame.line);
  const bool in_python = frame.module.empty() && location.kind != model::Location::Kind::kernel;
  const std::string function = frame.function.empty() ? std::string(file_name(frame.module))
                               : in_python || contains(frame.function, "operator") ? frame.function
                                                                                   : model::short_name(frame.function);
  if (!function.empty() && function != "<module>") place += (place.empty() ? "in " : " in ") + function;
  std::vector<std::string> parts{place};
  if (frame.line == 0 && !location.caller.empty()) parts.push_back("called from " + model::short_name(location.caller));
  parts.push_back(location.operation);
  if (location.direction == model::Direction::backward) parts.emplace_back("backward");
  const bool numbered = location.layer.find_first_of("0123456789") == 0;  // as the children of nn.Sequential are
  parts.push_back(location.layers > 1 ? counted(location.layers, "layer")
                                      : (numbered ? "layer " : "") + location.layer);
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string location_phrase(const model::Location& location) {
  const std::string place = place_phrase(location);
  const std::string text = place.starts_with("in ") ? capitalised(place) : place;
  return location.text.empty() ? text : fmt::format("{}:  {}", text, location.text);
}

std::string size_phrase(const model::Finding& finding) {
  if (const auto& saving = finding.saving) {
    return saving->low ? fmt::format("{} ({:.0f} to {:.0f})", share_phrase(saving->estimate), 100 * *saving->low,
                                     100 * *saving->high)
                       : "est. " + share_phrase(saving->estimate);
  }
  if (finding.share || !finding.timed) return share_phrase(finding.share);
  return (finding.time < 0 ? "-" : "+") + duration(std::abs(finding.time));
}

}  // namespace cuwhy::report
