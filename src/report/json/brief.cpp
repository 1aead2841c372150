// A field keeps its name, place and type, so that a script reads both forms alike.
#include "report/json/brief.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace cuwhy::report {
namespace {

using Brief = nlohmann::ordered_json;
using FieldNames = std::initializer_list<const char*>;

// How much is kept. The first that fits is used, and the last always does.
struct Brevity {
  size_t findings, others, text_bytes;
};
constexpr std::array kBrevities{Brevity{5, 5, 400}, Brevity{4, 3, 300}, Brevity{3, 3, 240},
                                Brevity{3, 2, 160}, Brevity{2, 1, 160}, Brevity{1, 1, 160},
                                Brevity{1, 0, 160}, Brevity{1, 0, 64},  Brevity{1, 0, 40}};

Brief fields_of(const Brief& whole, FieldNames names) {
  Brief kept = Brief::object();
  for (const char* name : names) {
    if (whole.contains(name)) kept[name] = whole[name];
  }
  return kept;
}

Brief first_of(const Brief& list, size_t most) {
  Brief kept = Brief::array();
  for (size_t index = 0; index < std::min(list.size(), most); ++index) kept.push_back(list[index]);
  return kept;
}

Brief brief_finding(const Brief& whole, const Brevity& brevity) {
  Brief finding = fields_of(whole, {"cause", "evidence", "summary", "kernel", "share", "change_ns", "saving", "next"});
  finding["details"] = first_of(whole.at("details"), brevity.others);
  finding["locations"] = first_of(whole.at("locations"), 1);
  for (Brief& place : finding["locations"])
    place = fields_of(place, {"file", "line", "function", "side", "operator", "text"});
  return finding;
}

// Those that fail come first.
Brief brief_benchmarks(const Brief& all) {
  Brief rows = Brief::array();
  for (const bool passed : {false, true}) {
    for (const Brief& each : all) {
      if (each.at("passed") != passed) continue;
      rows.push_back(fields_of(each, {"name", "verdict", "passed", "error"}));
      rows.back()["report"] = each.at("report").is_null() ? Brief() : fields_of(each["report"], {"work", "ratio"});
    }
  }
  return rows;
}

// By rank, so each tells its index, which `winner` refers to.
Brief brief_variants(const Brief& all) {
  std::vector<Brief> rows;
  for (const Brief& each : all) {
    Brief row = fields_of(each, {"values", "rank", "time_ns", "error"});
    row["index"] = rows.size();
    row["report"] = each.at("report").is_null() ? Brief() : fields_of(each["report"], {"verdict", "work", "ratio"});
    rows.push_back(std::move(row));
  }
  std::ranges::stable_sort(
      rows, {}, [](const Brief& row) { return row["rank"].is_null() ? SIZE_MAX : row["rank"].get<size_t>(); });
  return rows;
}

void shorten_texts(Brief& node, size_t most) {
  if (node.is_structured()) {
    for (Brief& each : node) shorten_texts(each, most);
  } else if (node.is_string() && node.get_ref<std::string&>().size() > most) {
    auto& text = node.get_ref<std::string&>();
    while (most > 0 && (text[most] & 0xc0) == 0x80) --most;  // within a character
    text.replace(most, std::string::npos, "...");
  }
}

std::string brief_text(const Brief& whole, const Brevity& brevity) {
  Brief brief = fields_of(whole, {"schema", "verdict", "work", "work_summary", "ratio", "measure", "step", "more_runs",
                                  "unexplained", "passed", "commit", "winner"});
  Brief left_out = Brief::object();
  const auto add_list = [&](const char* name, size_t most, const auto& shape) {
    if (!whole.contains(name)) return;
    brief[name] = first_of(shape(whole[name]), most);
    if (whole[name].size() > most) left_out[name] = whole[name].size() - most;
  };
  const auto as_it_is = [](const Brief& list) { return list; };
  const auto as_findings = [&](const Brief& list) {
    Brief kept = first_of(list, brevity.findings);
    for (Brief& each : kept) each = brief_finding(each, brevity);
    return kept;
  };
  add_list("findings", brevity.findings, as_findings);
  add_list("observations", whole.value("findings", Brief()).empty() ? brevity.findings : 0, as_findings);
  add_list("candidates", 2 * brevity.others, as_it_is);
  add_list("benchmarks", 2 * brevity.others, brief_benchmarks);
  add_list("variants", 2 * brevity.others, brief_variants);
  add_list("notes", brevity.others, as_it_is);
  shorten_texts(brief, brevity.text_bytes);
  brief["left_out"] = left_out;
  return brief.dump() + "\n";
}

}  // namespace

std::string brief_json(const std::string& whole) {
  const Brief parsed = Brief::parse(whole);
  std::string text;
  for (const Brevity& brevity : kBrevities) {
    text = brief_text(parsed, brevity);
    if (text.size() < kMostBriefBytes) break;
  }
  return text;
}

}  // namespace cuwhy::report
