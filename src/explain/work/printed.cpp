#include "explain/work/printed.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "explain/work/agreement.h"
#include "explain/work/printed_line.h"

namespace cuwhy::explain {
namespace {

using PrintedOutcome = model::PrintedComparison::Outcome;

// The steadiest kernels vary by about one part in ten thousand between runs, so no timer repeats this many digits.
constexpr size_t kDigitsOfNoTimer = 5;
// A printed time holds the change or the whole span, and so moves at least half as far, in logarithms.
constexpr double kLeastTimerResponse = 0.5;
// Spans that differ by less than cuwhy's default threshold did not move.
constexpr double kStillSpans = model::kDefaultThreshold;

struct SeenLine {
  const std::string* text;
  std::vector<PrintedValue> values;
};
using SeenLines = std::vector<SeenLine>;

// The lines of one pattern on one stream of one run. Those of the tail are last first, so that they count from the end.
struct Occurrences {
  SeenLines head, tail, middle;
};
using OccurrencesByRun = std::vector<Occurrences>;

// All lines of one pattern, for both sides.
struct LineFamily {
  std::array<OccurrencesByRun, 2> sides;
};

// One value of one line, as each run of a side printed it.
struct Printings {
  const std::string* line = nullptr;  // in the first run
  std::vector<const PrintedValue*> values;
};

// A run whose launches were made to wait may print otherwise.
std::vector<const model::Printed*> printed_runs(const model::Side& side) {
  std::vector<const model::Printed*> found;
  for (const model::Run& run : side.runs) {
    if (run.printed.kept && !run.serialized) found.push_back(&run.printed);
  }
  return found;
}

double median_span(const model::Side& side) {
  std::vector<model::Ns> spans;
  for (const model::Run* run : side.runs_of(model::Pass::clock)) spans.push_back(run->span);
  std::ranges::sort(spans);
  return spans.empty() ? 1 : std::max<double>(spans[spans.size() / 2], 1);
}

double printed_tolerance(const model::Recording& recording) {
  double tolerance = kPrintedTolerance;
  for (const model::Experiment& experiment : recording.experiments) {
    const model::Trial* trial = entry_for(experiment.trials, experiment.other_launch());
    if (trial != nullptr && !trial->differences.empty() && experiment.traits[0].known && experiment.traits[1].known)
      tolerance = std::max(tolerance, narrowest_tolerance(experiment));
  }
  for (const model::Stretch& stretch : recording.stretches) {
    if (std::ranges::any_of(stretch.outcome.outputs,
                            [](const model::Output& output) { return output.difference.differing > 0; }))
      tolerance = std::max(tolerance, tolerance_of(narrowest_of(stretch.outcome.types)));
  }
  return tolerance;
}

class PrintedComparer {
 public:
  PrintedComparer(const model::Recording& recording, double tolerance)
      : tolerance_(tolerance),
        span_change_(std::log(median_span(recording.sides[1]) / median_span(recording.sides[0]))),
        words_{words_of_command(recording.sides[0].command), words_of_command(recording.sides[1].command)},
        runs_{printed_runs(recording.sides[0]), printed_runs(recording.sides[1])} {
    std::ranges::set_symmetric_difference(words_[0], words_[1], std::inserter(echoes_, echoes_.end()));
    for (const size_t side : {0, 1}) {
      for (size_t run = 0; run < runs_[side].size(); ++run) {
        add_stream("output ", runs_[side][run]->output, side, run);
        add_stream("errors ", runs_[side][run]->errors, side, run);
      }
    }
  }

  model::PrintedComparison compare() {
    for (const LineFamily& family : families_) {
      for (const bool infinite : {false, true}) {
        if (find_non_finite(family, 1, infinite) || find_non_finite(family, 0, infinite)) return found_;
      }
    }
    for (const LineFamily& family : families_) compare_family(family);
    if (found_.outcome == PrintedOutcome::nothing && found_.results > 0) found_.outcome = PrintedOutcome::agree;
    return found_;
  }

 private:
  void add_stream(const std::string& stream, const model::PrintedLines& printed, size_t side, size_t run) {
    found_.whole = found_.whole && printed.whole;
    for (const auto& [lines, part] : {std::pair(&printed.head, &Occurrences::head),
                                      {&printed.middle, &Occurrences::middle},
                                      {&printed.tail, &Occurrences::tail}}) {
      bool under_time = false;
      for (const std::string& text : *lines) {
        PrintedLine line = parse_printed(text, echoes_, under_time);
        // A rule of dashes stands between a table's heading and its rows.
        if (line.values.empty() && text.find_first_not_of("-=+| ") != std::string::npos) under_time = line.names_time;
        if (line.values.empty()) continue;
        const auto [entry, added] = by_pattern_.try_emplace(stream + line.pattern, families_.size());
        if (added) families_.push_back({{OccurrencesByRun(runs_[0].size()), OccurrencesByRun(runs_[1].size())}});
        SeenLines& seen = families_[entry->second].sides[side][run].*part;
        seen.insert(part == &Occurrences::tail ? seen.begin() : seen.end(), {&text, std::move(line.values)});
      }
    }
  }

  template <class Test>
  static const SeenLine* first_line(const Occurrences& run, Test test) {
    for (const SeenLines* part : {&run.head, &run.middle}) {
      if (const auto line = std::ranges::find_if(*part, test); line != part->end()) return &*line;
    }
    const auto line = std::find_if(run.tail.rbegin(), run.tail.rend(), test);
    return line != run.tail.rend() ? &*line : nullptr;
  }

  // In most runs of one side and in none of the other. In fewer, it is only a difference.
  bool find_non_finite(const LineFamily& family, size_t side, bool infinite) {
    const auto any_line = [](const SeenLine&) { return true; };
    const SeenLine* own = nullptr;
    for (const Occurrences& run : family.sides[side]) own = own != nullptr ? own : first_line(run, any_line);
    const SeenLine* other = first_line(family.sides[1 - side][0], any_line);
    for (size_t column = 0; own != nullptr && column < own->values.size(); ++column) {
      const auto has_it = [&](const SeenLine& line) {
        const PrintedValue& value = line.values[column];
        return (infinite ? std::isinf(value.number) : std::isnan(value.number)) &&
               value.role != PrintedValue::Role::no_result && !is_own_word(value, side) &&
               (other != nullptr || (value.stated && !infinite));  // a new line may well say "best: inf"
      };
      const auto lines_in = [&](const OccurrencesByRun& runs) {
        std::vector<const SeenLine*> lines;
        for (const Occurrences& run : runs) lines.push_back(first_line(run, has_it));
        std::erase(lines, nullptr);
        return lines;
      };
      const std::vector<const SeenLine*> lines = lines_in(family.sides[side]);
      if (lines.empty() || !lines_in(family.sides[1 - side]).empty() || (other == nullptr && prints_nan(1 - side)))
        continue;
      const bool usual = 2 * lines.size() > family.sides[side].size();
      found_.outcome = usual ? PrintedOutcome::non_finite : PrintedOutcome::differ;
      std::tie(found_.side, found_.infinite) = std::pair(side, infinite);
      found_.lines[side] = *lines[0]->text;
      found_.lines[1 - side] = other != nullptr ? *counterpart(family, side, *lines[0], *other).text : "";
      if (usual) return true;
    }
    return false;
  }

  // Then the other side's NaN is not new, and only its line's wording is.
  bool prints_nan(size_t side) const {
    const auto states_nan = [](const SeenLine& line) {
      return std::ranges::any_of(line.values,
                                 [](const auto& value) { return value.stated && std::isnan(value.number); });
    };
    return std::ranges::any_of(families_,
                               [&](const LineFamily& family) { return first_line(family.sides[side][0], states_nan); });
  }

  static SeenLine counterpart(const LineFamily& family, size_t side, const SeenLine& line, const SeenLine& otherwise) {
    for (const auto part : {&Occurrences::head, &Occurrences::tail}) {
      const SeenLines &own = family.sides[side][0].*part, &other = family.sides[1 - side][0].*part;
      const size_t index = std::ranges::find(own, line.text, &SeenLine::text) - own.begin();
      if (index < own.size() && index < other.size()) return other[index];
    }
    return otherwise;
  }

  bool is_own_word(const PrintedValue& value, size_t side) const {
    if (value.role == PrintedValue::Role::result) return false;
    return std::ranges::any_of(words_[side], [&](const std::string& word) {
      char* end = nullptr;
      return echoes_.contains(word) &&
             (word == value.text || (std::strtod(word.c_str(), &end) == value.number && *end == 0 && value.digits > 0));
    });
  }

  // In a narrow type, a small element of a list errs as far as the large ones beside it.
  bool alike(const PrintedValue& first, const PrintedValue& second, const SeenLine& line) const {
    if (first.text == second.text) return true;
    const double place = std::min(first.last_place > 0 ? first.last_place : second.last_place,
                                  second.last_place > 0 ? second.last_place : first.last_place);
    double size = std::max(std::abs(first.number), std::abs(second.number));
    for (const PrintedValue& value : line.values) {
      if (tolerance_ > kPrintedTolerance && !is_labelled(first) && value.role == first.role && value.last_place > 0)
        size = std::max(size, std::abs(value.number));
    }
    if (place == 0 || !std::isfinite(first.number + second.number)) return false;
    if (first.role == PrintedValue::Role::error && size <= tolerance_) return true;
    return std::abs(first.number - second.number) <= std::max(1.5 * place, tolerance_ * size);
  }

  static bool is_labelled(const PrintedValue& value) {
    return value.role == PrintedValue::Role::result || value.role == PrintedValue::Role::error;
  }

  bool is_steady(const Printings& printings) const {
    const PrintedValue& first = *printings.values[0];
    return std::ranges::all_of(printings.values, [&](const PrintedValue* value) {
      return first.text == value->text ||
             (is_labelled(first) && first.last_place > 0 &&
              std::abs(first.number - value->number) <=
                  kPrintedTolerance * (first.role == PrintedValue::Role::error ? 1 : std::abs(first.number)));
    });
  }

  // Whether the values could be a time or a rate that is printed too coarsely to vary.
  bool moved_like_a_timer(const PrintedValue& before, const PrintedValue& after) const {
    const double place = std::max(before.last_place, after.last_place) > 0 ? before.last_place : 1;
    if (before.number < 0 || after.number < 0) return false;
    if (std::abs(after.number - before.number) <= place && before.number + after.number > place) return true;
    if (std::abs(span_change_) < kStillSpans) return false;
    const double change = std::log((after.number + place / 2) / (before.number + place / 2)) / span_change_;
    return change >= kLeastTimerResponse || (change <= -kLeastTimerResponse && change >= -1 / kLeastTimerResponse);
  }

  bool is_result(const std::array<Printings, 2>& both) const {
    const PrintedValue &before = *both[0].values[0], &after = *both[1].values[0];
    if (before.role == PrintedValue::Role::no_result || after.role == PrintedValue::Role::no_result) return false;
    if (is_labelled(before)) return true;
    if (is_own_word(before, 0) && is_own_word(after, 1)) return false;
    const bool repeated = both[0].values.size() > 1 && both[1].values.size() > 1;
    if (repeated && std::max(before.digits, after.digits) >= kDigitsOfNoTimer) return true;
    return repeated && before.role == PrintedValue::Role::unknown &&
           (before.text == after.text || !moved_like_a_timer(before, after));
  }

  using Lines = std::array<std::vector<std::vector<const SeenLine*>>, 2>;  // by side, run and occurrence

  // The first difference, if there is one. Adds to `results`.
  std::optional<std::array<std::string, 2>> difference_in(const Lines& lines, size_t& results) const {
    size_t count = SIZE_MAX;
    for (const auto& side : lines) {
      for (const auto& run : side) count = std::min(count, run.size());
    }
    std::optional<std::array<std::string, 2>> difference;
    for (size_t column = 0; count > 0 && column < lines[0][0][0]->values.size(); ++column) {
      std::vector<std::array<Printings, 2>> cells(count);
      for (size_t index = 0; index < count; ++index) {
        for (const size_t side : {0, 1}) {
          cells[index][side].line = lines[side][0][index]->text;
          for (const auto& run : lines[side]) cells[index][side].values.push_back(&run[index]->values[column]);
        }
      }
      const auto varies = [&](const auto& cell) { return !is_steady(cell[0]) || !is_steady(cell[1]); };
      // A column of times holds some that repeat by chance. A loss may start steady, and drift apart later.
      if (!is_labelled(*cells[0][0].values[0]) && std::ranges::any_of(cells, varies)) continue;
      for (const auto& cell : cells) {
        if (varies(cell) || !is_result(cell)) continue;
        ++results;
        if (!difference && !alike(*cell[0].values[0], *cell[1].values[0], *lines[0][0][&cell - cells.data()]))
          difference = {*cell[0].line, *cell[1].line};
      }
    }
    return difference;
  }

  void compare_family(const LineFamily& family) {
    for (const auto part : {&Occurrences::head, &Occurrences::tail}) {
      Lines lines;
      for (const size_t side : {0, 1}) {
        for (const Occurrences& run : family.sides[side]) {
          std::vector<const SeenLine*>& list = lines[side].emplace_back();
          for (const SeenLine& line : run.*part) list.push_back(&line);
        }
      }
      size_t results = 0, sorted_results = 0;
      const auto difference = difference_in(lines, results);
      found_.results += results;
      if (!difference || found_.outcome == PrintedOutcome::differ) continue;
      // Ranks and threads print in any order.
      for (auto& side : lines) {
        for (auto& run : side) std::ranges::sort(run, {}, [](const SeenLine* line) { return *line->text; });
      }
      if (!difference_in(lines, sorted_results) && sorted_results >= results) continue;
      found_.outcome = PrintedOutcome::differ;
      found_.lines = *difference;
    }
  }

  double tolerance_, span_change_;
  std::array<PrintedWords, 2> words_;
  PrintedWords echoes_;  // those that only one command has
  std::array<std::vector<const model::Printed*>, 2> runs_;
  std::map<std::string, size_t> by_pattern_;
  std::vector<LineFamily> families_;  // in the order in which they were first printed
  model::PrintedComparison found_{.outcome = PrintedOutcome::nothing};
};

}  // namespace

model::PrintedComparison compare_printed(const model::Recording& recording) {
  if (recording.sides.size() != 2) return {};
  for (const model::Side& side : recording.sides) {
    if (printed_runs(side).empty()) return recording.printed;
  }
  return PrintedComparer(recording, printed_tolerance(recording)).compare();
}

}  // namespace cuwhy::explain
