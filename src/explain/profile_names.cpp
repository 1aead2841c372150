// Each tool spells a kernel's name its own way: `float const*` or `const float *`, `<4>`, `<(int)4>` or `<int=4>`,
// `<unnamed>` or `(anonymous namespace)`, with or without namespaces and arguments, whole or cut off.
#include <cctype>
#include <functional>

#include "explain/profile_parts.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

std::string_view without_ellipsis(std::string_view name) {
  return name.ends_with("...") || name.ends_with("…") ? name.substr(0, name.size() - 3) : name;
}

// The words of a name that no tool changes, each followed by a space.
std::string telling_words(std::string_view name, bool with_namespaces) {
  static const std::set<std::string_view> kUnsure{"void",      "const",   "volatile", "__restrict__", "restrict",
                                                  "anonymous", "unnamed", "instance", "namespace"};
  std::vector<std::string_view> words;
  for (size_t at = 0; at < name.size();) {
    size_t end = at;
    while (end < name.size() && is_word_character(name[end])) ++end;
    std::string_view word = name.substr(at, end - at);
    const std::string_view rest = name.substr(end);
    const bool casts = rest.starts_with('=') ||
                       (rest.size() > 1 && rest[0] == ')' && (std::isdigit(rest[1] & 0xff) != 0 || rest[1] == '-'));
    at = std::max(end, at + 1);
    if (casts && !words.empty() && words.back() == "unsigned") words.pop_back();
    if (word.empty() || casts || kUnsure.contains(word) || word.starts_with("_GLOBAL__N_") ||
        (!with_namespaces && rest.starts_with("::"))) {
      continue;
    }
    if (std::isdigit(word[0] & 0xff) != 0) word = word.substr(0, word.find_last_not_of("uUlL") + 1);
    words.push_back(word == "true" ? "1" : word == "false" ? "0" : word);
  }
  std::string text;
  for (const std::string_view word : words) text.append(word).push_back(' ');
  return text;
}

class NameAlignment {
 public:
  explicit NameAlignment(const ProfileSides& sides) {
    for (const size_t side : {kBefore, kAfter}) {
      for (const model::ProfileRun& profile : sides[side].runs) {
        for (const auto& [name, kernel] : tally_kernels(profile.run)) left_[side].insert(name);
      }
    }
    join([](const std::string& name) { return name; });
  }

  // Joins the names that are left and that alone on their sides have a key.
  void join(const std::function<std::string(const std::string&)>& key) {
    std::map<std::string, std::array<std::vector<std::string>, 2>> candidates;
    for (const size_t side : {kBefore, kAfter}) {
      for (const std::string& name : left_[side]) candidates[key(name)][side].push_back(name);
    }
    for (const auto& [text, names] : candidates) {
      if (text.empty() || names[kBefore].size() != 1 || names[kAfter].size() != 1) continue;
      const size_t fuller = names[kAfter][0].size() > names[kBefore][0].size() ? kAfter : kBefore;
      for (const size_t side : {kBefore, kAfter}) rename(side, names[side][0], names[fuller][0]);
    }
  }

  // A name that was cut off, or is only a base name, may stand for several of the other side's.
  void join_shortened(size_t side, bool base_names) {
    std::map<std::string, std::string> others;
    for (const std::string& name : left_[1 - side]) others[name] = telling_words(without_ellipsis(name), true);
    std::vector<std::string> shortened(left_[side].begin(), left_[side].end());
    std::ranges::stable_sort(shortened, std::greater(), &std::string::size);
    for (const std::string& name : shortened) {
      const bool cut = without_ellipsis(name) != name;
      if (!cut && !(base_names && name == model::base_name(name))) continue;
      std::string start = telling_words(without_ellipsis(name), true);
      if (start.size() > 1) start.pop_back();
      if (contains(start, " ")) start.resize(start.rfind(' ') + 1);  // the last word may be half of any
      std::vector<std::string> matches;
      for (const auto& [other, words] : others) {
        const bool fits = cut ? !start.empty() && words.starts_with(start) : model::base_name(other) == name;
        if (fits && left_[1 - side].contains(other)) matches.push_back(other);
      }
      if (matches.empty()) continue;
      const std::string common = matches.size() == 1 ? matches[0] : name;
      for (const std::string& match : matches) rename(1 - side, match, common);
      rename(side, name, common);
    }
  }

  void apply(size_t side, model::OpType& type) const {
    type.symbol.resize(std::min(type.symbol.size(), type.symbol.find(model::kAlikeMark)));
    const std::string name = model::demangle(type.symbol);
    if (const auto found = renamed_[side].find(name); found != renamed_[side].end() && found->second != name)
      type.symbol = found->second;
  }

 private:
  void rename(size_t side, const std::string& name, const std::string& common) {
    renamed_[side][name] = common;
    left_[side].erase(name);
  }

  std::array<std::set<std::string>, 2> left_;
  std::array<std::map<std::string, std::string>, 2> renamed_;
};

}  // namespace

void align_names(ProfileSides& sides) {
  NameAlignment names(sides);
  const bool other_format = sides[kBefore].runs[0].facts.format != sides[kAfter].runs[0].facts.format;
  names.join([](const std::string& name) { return telling_words(name, true); });
  if (other_format) {
    names.join([](const std::string& name) { return telling_words(name, false); });
    names.join([](const std::string& name) {
      return without_ellipsis(name) != name ? "" : telling_words(model::without_signature(name), false);
    });
  }
  for (const size_t side : {kBefore, kAfter}) names.join_shortened(side, other_format);
  for (const size_t side : {kBefore, kAfter}) {
    for (model::ProfileRun& profile : sides[side].runs) {
      for (model::OpType& type : profile.run.op_types) names.apply(side, type);
    }
  }
}

}  // namespace cuwhy::explain
