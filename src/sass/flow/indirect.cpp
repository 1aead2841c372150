#include "sass/flow/indirect.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <span>

#include "base/text.h"
#include "model/mix.h"
#include "sass/flow/operation.h"

namespace cuwhy::sass {
namespace {

class Dependence {
 public:
  void follow(const Operation& op) {
    using enum model::OpClass;
    if (op.operands.empty()) return;
    const model::OpClass kind = model::class_of(op.mnemonic);
    const bool global = kind == global_load || kind == global_store || kind == atomic;
    On source = On::nothing;
    for (const std::string_view operand : op.operands) {
      const size_t bracket = operand.rfind('[');
      if (bracket != std::string_view::npos) {
        const On address = of(operand.substr(bracket + 1));
        if (global && address == On::loaded) indirect.insert(op.source->offset);
        if (address != On::nothing) source = On::loaded;
      } else if (operand.data() != op.operands[0].data()) {
        source = std::max(source, contains_any(operand, {"SR_TID", "SR_LANEID"}) ? On::thread : of(operand));
      }
    }
    constexpr int kWidestResult = 4;
    const int first = number_of(op.operands[0]);
    for (int reg = first; first >= 0 && reg < first + kWidestResult; ++reg) {
      if (op.writes("R" + std::to_string(reg)))
        registers_[reg] = op.guard.empty() ? source : std::max(source, registers_[reg]);
    }
  }

  std::set<uint32_t> indirect;

 private:
  enum class On { nothing, thread, loaded };

  static int number_of(std::string_view operand) {
    const std::string_view name = register_of(operand);
    int number = -1;
    if (name.starts_with('R')) std::from_chars(name.data() + 1, name.data() + name.size(), number);
    return number;
  }
  On of(std::string_view operand) { return registers_[number_of(operand)]; }

  std::map<int, On> registers_;
};

}  // namespace

std::set<uint32_t> indirect_accesses(const model::Listing& listing) {
  constexpr size_t kLongestLoop = 2000;  // bounds the work where many branches lead far back
  const std::vector<Operation> code = operations_of(listing);
  Dependence dependence;
  for (size_t at = 0; at < code.size() && (at == 0 || code[at].source->offset > code[at - 1].source->offset); ++at) {
    dependence.follow(code[at]);
    const auto target = static_cast<size_t>(code[at].source->target);
    if (code[at].opcode != "BRA" || target >= at || at - target > kLongestLoop) continue;
    for (const Operation& again : std::span(code).subspan(target, at - target)) dependence.follow(again);
  }
  return dependence.indirect;
}

}  // namespace cuwhy::sass
