#include "model/mix.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"

namespace cuwhy::model {
namespace {

const std::unordered_map<std::string_view, OpClass>& opcode_classes() {
  using enum OpClass;
  static const auto classes = [] {
    std::unordered_map<std::string_view, OpClass> table;
    const auto define = [&](OpClass kind, std::string_view opcodes) {
      for (const std::string_view opcode : split(opcodes, ' ')) table.emplace(opcode, kind);
    };
    define(global_load, "LDG LD LDGSTS UTMALDG UBLKCP TEX TEXS TLD TLDS TLD4 TLD4S TXD SULD");
    define(global_store, "STG ST UTMASTG SUST");
    define(local_load, "LDL");
    define(local_store, "STL");
    define(shared, "LDS STS LDSM STSM STAS");
    define(atomic, "ATOM ATOMG ATOMS RED REDG REDAS SUATOM SURED UTMAREDG UBLKRED");
    define(fp64, "DADD DMUL DFMA DSETP DSET DMNMX");
    define(fp32, "FADD FMUL FFMA FADD32I FMUL32I FFMA32I FADD2 FMUL2 FFMA2 FSETP FSET FMNMX FMNMX3 FCHK RRO");
    define(fp32, "UFADD UFMUL UFFMA UFSETP");
    define(fp16, "HADD2 HMUL2 HFMA2 HADD2_32I HMUL2_32I HFMA2_32I HSETP2 HSET2 HMNMX2");
    define(float_conversion, "F2F F2FP UF2F UF2FP");
    define(conversion, "I2F F2I I2FP F2IP FRND UI2F UF2I UI2FP");
    define(special, "MUFU");
    define(barrier, "BAR MEMBAR UCGABAR_WAIT");
    define(shuffle, "SHFL VOTE VOTEU MATCH REDUX");
    define(call, "CALL CAL JCAL");
    define(control, "BRA BRX BRXU JMP JMX JMXU EXIT RET BPT KILL NOP YIELD BSSY BSYNC BREAK BMOV WARPSYNC");
    define(control, "SSY SYNC PBK BRK PCNT CONT DEPBAR");
    define(move, "MOV UMOV MOV32I CS2R S2R S2UR R2UR LDC ULDC LDCU LEPC");
    return table;
  }();
  return classes;
}

double global_access_cost(std::string_view mnemonic) {
  const double cost = 6 + 1.5 * access_bytes(mnemonic);
  const std::string_view policy = cache_policy(mnemonic);
  if (policy.empty()) return cost;
  if (policy == "read-only") return 0.9 * cost;
  return has_modifier(mnemonic, "STRONG") && !has_modifier(mnemonic, "SM") ? 2 * cost : 1.15 * cost;
}

double instruction_cost(std::string_view mnemonic, bool fast_fp64) {
  using enum OpClass;
  switch (class_of(mnemonic)) {
    case global_load:
    case global_store: return global_access_cost(mnemonic);
    case local_load:
    case local_store: return 6 + access_bytes(mnemonic);
    case atomic: return opcode_of(mnemonic) == "ATOMS" ? 12 : 32;
    case fp64: return fast_fp64 ? 2 : 32;
    case float_conversion: return !has_modifier(mnemonic, "F64") ? 2 : fast_fp64 ? 8 : 32;
    case tensor:
    case barrier: return 8;
    case shared:
    case shuffle:
    case special:
    case call: return 4;
    case conversion: return 2;
    default: return 1;
  }
}

}  // namespace

std::string_view opcode_of(std::string_view mnemonic) { return mnemonic.substr(0, mnemonic.find('.')); }

bool has_modifier(std::string_view mnemonic, std::string_view modifier) {
  for (size_t dot = mnemonic.find('.'); dot != std::string_view::npos; dot = mnemonic.find('.')) {
    mnemonic.remove_prefix(dot + 1);
    if (opcode_of(mnemonic) == modifier) return true;
  }
  return false;
}

OpClass class_of(std::string_view mnemonic) {
  const std::string_view opcode = opcode_of(mnemonic);
  if (opcode.ends_with("MMA")) return OpClass::tensor;
  if (opcode == "HADD2" && has_modifier(mnemonic, "F32")) return OpClass::float_conversion;
  // Before sm_70, F2F also rounds within one width.
  if (opcode == "F2F" && contains_any(mnemonic, {"F32.F32", "F64.F64"})) return OpClass::conversion;
  const auto found = opcode_classes().find(opcode);
  return found == opcode_classes().end() ? OpClass::integer : found->second;
}

int access_bytes(std::string_view mnemonic) {
  if (has_modifier(mnemonic, "256")) return 32;
  if (has_modifier(mnemonic, "128")) return 16;
  if (has_modifier(mnemonic, "64")) return 8;
  if (has_modifier(mnemonic, "U16") || has_modifier(mnemonic, "S16")) return 2;
  return has_modifier(mnemonic, "U8") || has_modifier(mnemonic, "S8") ? 1 : 4;
}

std::string_view cache_policy(std::string_view mnemonic) {
  const auto has = [&](std::string_view modifier) { return has_modifier(mnemonic, modifier); };
  const std::string_view opcode = opcode_of(mnemonic);
  // Up to sm_75 every plain access says SYS, without STRONG.
  if ((has("STRONG") && has("SYS")) || has("CV") || has("WT")) return "volatile";
  if ((has("STRONG") && has("GPU")) || has("CG")) return "bypassing L1";
  if (has("EF") || has("CS") || has("LU") || has("NA")) return "streaming";
  if (has("EL")) return "evict-last";
  if (has("CONSTANT") || has("CI")) return "read-only";
  if (opcode == "LD" || opcode == "ST") return "generic";
  if (opcode == "LDGSTS" || opcode.starts_with('U')) return "asynchronous";
  return opcode.starts_with('T') ? "texture" : "";
}

Mix only(const Mix& mix, const std::vector<OpClass>& classes) {
  Mix part = mix;
  std::erase_if(part, [&](const auto& entry) { return std::ranges::count(classes, class_of(entry.first)) == 0; });
  return part;
}

Mix only(const Mix& mix, std::initializer_list<std::string_view> opcodes) {
  Mix part = mix;
  std::erase_if(part, [&](const auto& entry) { return std::ranges::count(opcodes, opcode_of(entry.first)) == 0; });
  return part;
}

double total(const Mix& mix) {
  double sum = 0;
  for (const auto& [mnemonic, count] : mix) sum += count;
  return sum;
}

double bytes_accessed(const Mix& mix) {
  double sum = 0;
  for (const auto& [mnemonic, count] : mix) sum += count * access_bytes(mnemonic);
  return sum;
}

Divisions divisions_in(const Mix& mix) {
  Divisions divisions;
  for (const auto& [mnemonic, count] : mix) {
    if (mnemonic.ends_with(".DIVISION")) divisions.narrow += count;
    if (contains(mnemonic, "I2F") && has_modifier(mnemonic, "RP"))
      (has_modifier(mnemonic, "U64") ? divisions.wide : divisions.reciprocals) += count;
  }
  return divisions;
}

void add(Mix& to, const Mix& mix, double times) {
  if (times == 0) return;
  for (const auto& [mnemonic, count] : mix) to[mnemonic] += count * times;
}

Mix scaled(const Mix& mix, double times) {
  Mix result;
  add(result, mix, times);
  return result;
}

double cost_of(const Mix& mix, std::string_view arch) {
  const bool fast_fp64 = starts_with_any(arch, {"sm_60", "sm_70", "sm_80", "sm_90", "sm_100"});
  double sum = 0;
  for (const auto& [mnemonic, count] : mix) sum += count * instruction_cost(mnemonic, fast_fp64);
  return sum;
}

}  // namespace cuwhy::model
