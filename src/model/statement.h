#pragma once

// A fact as data: a topic, and the values that go with it. Only `report` makes a sentence of it.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/run.h"
#include "model/topics.h"

namespace cuwhy::model {

enum class Unit { count, time, bytes, percent, number };

// A quantity, or its change from the before side to the after side.
struct Amount {
  // A total adds up over the program's steps. Where the verdict is about a step, totals become amounts for one.
  enum class Basis { fixed, total, per_step };

  Unit unit = Unit::count;
  double value = 0;
  std::optional<double> after;
  Basis basis = Basis::fixed;

  bool operator==(const Amount&) const = default;
};

struct Quantity {
  Unit unit;
  Amount::Basis basis = Amount::Basis::fixed;

  Amount operator()(double value) const { return {unit, value, std::nullopt, basis}; }
  Amount operator()(double before, double after) const { return {unit, before, after, basis}; }
};

constexpr Quantity kCount{Unit::count}, kTime{Unit::time}, kBytes{Unit::bytes}, kPercent{Unit::percent},
    kNumber{Unit::number};
constexpr Quantity kTotalCount{Unit::count, Amount::Basis::total}, kTotalTime{Unit::time, Amount::Basis::total},
    kTotalBytes{Unit::bytes, Amount::Basis::total};

// One of a topic's cases: a side, a flag or an enumerator.
struct Choice {
  size_t index = 0;

  bool operator==(const Choice&) const = default;
};

// Demangled, and whole.
struct KernelNames {
  std::vector<std::string> names;

  bool operator==(const KernelNames&) const = default;
};

struct Statement;
using Statements = std::vector<Statement>;
using Value = std::variant<std::monostate, Amount, Choice, std::string, std::vector<std::string>, KernelNames, Tensor,
                           Statements>;
using Topic = std::variant<Headline, Detail, Advice, Doubt, Note, WorkFact, ProofFact, CallFact, SavingFact>;

struct Statement {
  Topic topic;
  std::vector<Value> values;  // report/wording shows what each topic takes

  bool operator==(const Statement& other) const { return topic == other.topic && values == other.values; }
  bool is(Topic wanted) const { return topic == wanted; }
  const Amount& amount(size_t index) const { return std::get<Amount>(values.at(index)); }
  size_t choice(size_t index) const { return std::get<Choice>(values.at(index)).index; }
  const std::string& text(size_t index) const { return std::get<std::string>(values.at(index)); }
};

template <class T>
Value as_value(T value) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return Choice{static_cast<size_t>(value)};
  } else if constexpr (std::is_same_v<T, Statement>) {
    return Statements{std::move(value)};
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return std::string(std::move(value));
  } else if constexpr (requires { value.has_value(); }) {
    return value ? as_value(std::move(*value)) : Value();
  } else {
    return value;
  }
}

template <class... Values>
Statement state(Topic topic, Values... values) {
  return {topic, {as_value(std::move(values))...}};
}

inline KernelNames kernel_named(std::string name) {
  return name.empty() ? KernelNames() : KernelNames{{std::move(name)}};
}

// The first on that topic, or null.
inline const Statement* find_statement(const Statements& statements, Topic topic) {
  for (const Statement& statement : statements) {
    if (statement.is(topic)) return &statement;
  }
  return nullptr;
}

}  // namespace cuwhy::model
