#include "report/wording/sentences.h"

#include <fmt/ranges.h>

#include <cmath>

#include "base/text.h"
#include "model/names.h"
#include "report/wording/patterns.h"

namespace cuwhy::report {
namespace {

std::string number_phrase(model::Unit unit, double value) {
  constexpr double kLargestWithDecimals = 100;
  const bool fraction = std::abs(value) < kLargestWithDecimals && std::abs(value - std::round(value)) > 0.005;
  switch (unit) {
    case model::Unit::time: return duration(value);
    case model::Unit::bytes: return byte_size(value);
    case model::Unit::percent: return value > 0 && value < 1 ? "under 1%" : fmt::format("{:.0f}%", value);
    case model::Unit::number:
      return value == std::round(value) || value >= kLargestWithDecimals ? fmt::format("{:.0f}", value)
                                                                         : fmt::format("{:.3g}", value);
    case model::Unit::count: break;
  }
  return fraction ? three_digits(value) : with_commas(std::llround(std::clamp(value, 0.0, 1e18)));
}

std::string amount_phrase(const model::Amount& amount, std::string_view noun = {}) {
  std::string text = number_phrase(amount.unit, amount.value);
  const std::string after = number_phrase(amount.unit, amount.after.value_or(amount.value));
  if (after != text) text += " -> " + after;
  if (!noun.empty()) text += counted(text == "1" ? 1 : 2, noun).substr(1);
  return amount.basis == model::Amount::Basis::per_step ? text + " per step" : text;
}

class Writer {
 public:
  Writer(const model::Statement& statement, Context context) : statement_(statement), context_(std::move(context)) {}

  std::string write() {
    return expand(std::visit([](auto topic) { return pattern_of(topic); }, statement_.topic));
  }
  bool starts_with_value() const { return starts_with_value_.value_or(false); }

 private:
  // Where the first of `marks` stands outside all braces and brackets.
  static size_t find_outside(std::string_view text, std::string_view marks) {
    int depth = 0;
    for (size_t at = 0; at < text.size(); ++at) {
      if (depth == 0 && marks.find(text[at]) != std::string_view::npos) return at;
      if (text[at] == '{' || text[at] == '[') ++depth;
      if (text[at] == '}' || text[at] == ']') --depth;
    }
    return text.size();
  }

  std::string expand(std::string_view pattern) {
    std::string text;
    while (!pattern.empty()) {
      const char mark = pattern[0];
      pattern.remove_prefix(1);
      if (mark != '{' && mark != '[') {
        starts_with_value_ = starts_with_value_.value_or(false);
        text += mark;
        continue;
      }
      const std::string_view inside = pattern.substr(0, find_outside(pattern, "}]"));
      pattern.remove_prefix(inside.size() + 1);
      text += mark == '{' ? field(inside) : unless_empty(inside);
    }
    return text;
  }

  std::string unless_empty(std::string_view pattern) {
    const bool outer = std::exchange(met_empty_, false);
    const std::string text = expand(pattern);
    return std::exchange(met_empty_, outer) ? "" : text;
  }

  std::string case_of(std::string_view cases, size_t index) {
    for (; index > 0; --index) cases = cases.substr(find_outside(cases, "|") + 1);
    return expand(cases.substr(0, find_outside(cases, "|")));
  }

  std::string field(std::string_view field) {
    if (field[0] == '+') return case_of(field.substr(1), context_.loses ? 1 : 0);
    if (field[0] == 'k') return named(context_.kernel.empty() ? "a kernel" : model::short_name(context_.kernel));
    const size_t index = field[0] - '0';
    const char how = field.size() > 1 ? field[1] : ' ';
    const std::string_view rest = field.substr(std::min<size_t>(field.size(), 2));
    const model::Value& value = statement_.values.at(index);
    if (how == '?') return case_of(rest, statement_.choice(index));
    if (how == 'k') {
      context_.kernel = std::get<model::KernelNames>(value).names.at(0);
      return {};
    }
    const auto* amount = std::get_if<model::Amount>(&value);
    std::string text = amount != nullptr
                           ? amount_phrase(*amount, how == '#' ? rest : "")
                           : std::visit([&](const auto& each) { return phrase_of(each, how == '^'); }, value);
    if (how == '=' && text.empty()) text = rest;
    met_empty_ = met_empty_ || text.empty();
    return named(text);
  }

  std::string named(std::string text) {
    if (!text.empty()) starts_with_value_ = starts_with_value_.value_or(true);
    return text;
  }

  template <class T>
  std::string phrase_of(const T& value, bool capital) {
    constexpr size_t kMostStatements = 5;
    std::vector<std::string> items;
    if constexpr (std::is_same_v<T, std::string>) {
      return capital ? capitalised(value) : value;
    } else if constexpr (std::is_same_v<T, model::Tensor>) {
      return tensor_phrase(value);
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      items = value;
    } else if constexpr (std::is_same_v<T, model::KernelNames>) {
      items = model::short_names(value.names);
    } else if constexpr (std::is_same_v<T, model::Statements>) {
      for (const model::Statement& each : value) {
        Writer inner(each, context_);
        const std::string text = inner.write();
        items.push_back(capital && !inner.starts_with_value() ? capitalised(text) : text);
        starts_with_value_ = starts_with_value_.value_or(inner.starts_with_value());
      }
      return listed(items, kMostStatements);
    }
    return listed(items);
  }

  const model::Statement& statement_;
  Context context_;
  std::optional<bool> starts_with_value_;
  bool met_empty_ = false;
};

}  // namespace

std::string clause(const model::Statement& statement, const Context& context) {
  return Writer(statement, context).write();
}

std::string sentence(const model::Statement& statement, const Context& context) {
  Writer writer(statement, context);
  std::string text = writer.write();
  if (!text.ends_with('.') && !text.ends_with('?')) text += '.';
  return writer.starts_with_value() ? text : capitalised(text);
}

std::vector<std::string> sentences(const model::Statements& statements, const Context& context) {
  std::vector<std::string> texts;
  texts.reserve(statements.size());
  for (const model::Statement& statement : statements) texts.push_back(sentence(statement, context));
  return texts;
}

std::string tensor_phrase(const model::Tensor& tensor) {
  return fmt::format("{}[{}]", tensor.type, fmt::join(tensor.sizes, ","));
}

std::string capitalised(std::string text) {
  if (!text.empty() && text[0] >= 'a' && text[0] <= 'z') text[0] = static_cast<char>(text[0] - 'a' + 'A');
  return text;
}

}  // namespace cuwhy::report
