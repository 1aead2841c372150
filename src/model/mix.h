// Classes of machine instructions, and what they roughly cost.
#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cuwhy::model {

// How many of each instruction, by mnemonic with its modifiers: "LDG.E.128.CONSTANT". Every way of copying to a
// register counts as "MOV", and the branch around a math function's slow path is "BRA.SLOWPATH". Some gain a modifier:
// "INDEXED" for a local access at a computed address, "INDIRECT" for a call whose target is not in the listing, and
// "DIVISION" for the multiplication by the reciprocal in a 32-bit integer division.
using Mix = std::map<std::string, double>;

enum class OpClass {
  global_load,  // with generic, texture and asynchronous loads
  global_store,
  local_load,
  local_store,
  shared,
  atomic,
  fp64,
  fp32,
  fp16,
  float_conversion,  // from one floating-point width to another
  conversion,        // to or from an integer
  special,           // the special-function unit
  tensor,
  barrier,
  shuffle,
  call,
  control,
  move,
  integer,  // and whatever is unknown
};

std::string_view opcode_of(std::string_view mnemonic);
bool has_modifier(std::string_view mnemonic, std::string_view modifier);
OpClass class_of(std::string_view mnemonic);

// Of one thread's load or store.
int access_bytes(std::string_view mnemonic);
// "read-only", "bypassing L1" and so on; empty for the default.
std::string_view cache_policy(std::string_view mnemonic);

// The part of a mix in these classes, or with these opcodes.
Mix only(const Mix& mix, const std::vector<OpClass>& classes);
Mix only(const Mix& mix, std::initializer_list<std::string_view> opcodes);
double total(const Mix& mix);
double bytes_accessed(const Mix& mix);
// Integer divisions and modulos by a number that the compiler does not know.
struct Divisions {
  double narrow = 0, wide = 0;  // of 32 and 64 bits
  double reciprocals = 0;       // for the narrow ones, which may share one
};
Divisions divisions_in(const Mix& mix);
void add(Mix& to, const Mix& mix, double times = 1);
Mix scaled(const Mix& mix, double times);

// In units of one simple instruction. The weights are round figures that rank changes; they predict no time.
// `arch` tells whether double precision is slow.
double cost_of(const Mix& mix, std::string_view arch = "sm_90");

}  // namespace cuwhy::model
