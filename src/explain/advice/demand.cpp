#include "explain/advice/demand.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "base/text.h"
#include "explain/match/kernel_names.h"
#include "explain/proof/counts.h"
#include "explain/symptoms/culprit.h"
#include "explain/symptoms/libraries.h"

namespace cuwhy::explain::advice {
namespace {

using model::Limit;

constexpr double kSectorsInALine = 4, kLanes = 32;
// For one multiprocessor in a cycle. The last is the best that replays on an H100 reached, and the others are nominal.
constexpr double kIssued = 4, kWidenings = 0.5, kL2Sectors = 0.8;
// In nanoseconds, from replays on an H100: 1,220,000 atomics on one slice take 0.86 ms, and 770,000 sectors of host
// memory 0.25 ms. Any replay shows up to kStraySectors of those.
constexpr double kSliceAtomicTime = 0.7, kRemoteSectorTime = 0.3, kStraySectors = 40'000;

double or_zero(double value) { return std::isfinite(value) ? value : 0; }

// "HMMA.16816.F32" multiplies 16x8x16 for a warp, and "HGMMA.64x128x16.F32" that much for four warps.
double tensor_operations(std::string_view mnemonic) {
  const std::vector<std::string_view> parts = split(mnemonic, '.');
  if (parts.size() < 2) return 0;
  const bool of_a_warp = parts[0] == "HMMA" || parts[0] == "QMMA";
  if (of_a_warp ? !parts[1].starts_with("168") : parts[0] != "HGMMA" && parts[0] != "QGMMA") return 0;
  double operations = of_a_warp ? 2.0 * 16 * 8 : 2.0 / 4;
  for (const std::string_view text : split(parts[1].substr(of_a_warp ? 3 : 0), 'x')) {
    unsigned size = 0;
    std::from_chars(text.data(), text.data() + text.size(), size);
    operations *= size;
  }
  return operations;
}

void add_instruction(std::string_view mnemonic, const model::InstructionCount& count, Demand& demand) {
  const auto add = [&](Arithmetic type, double operations) {
    demand.operations.at(static_cast<size_t>(type)) += operations;
  };
  const std::string_view opcode = model::opcode_of(mnemonic);
  const model::OpClass kind = model::class_of(mnemonic);
  if (starts_with_any(opcode, {"FFMA", "FADD", "FMUL"}))
    add(Arithmetic::f32, (opcode.starts_with("FFMA") ? 2.0 : 1.0) * count.threads);
  if (is_one_of(opcode, {"DFMA", "DADD", "DMUL"})) add(Arithmetic::f64, (opcode == "DFMA" ? 2.0 : 1.0) * count.threads);
  if (kind == model::OpClass::tensor) {
    add(opcode.starts_with('Q')      ? Arithmetic::tensor_fp8
        : contains(mnemonic, "TF32") ? Arithmetic::tensor_tf32
                                     : Arithmetic::tensor_f16,
        tensor_operations(mnemonic) * count.warps);
  }
  if (kind == model::OpClass::fp64) demand.doubles += count.warps;
  if (kind == model::OpClass::float_conversion && model::has_modifier(mnemonic, "F64")) demand.widenings += count.warps;
  if (kind == model::OpClass::atomic && count.sectors > 0) {
    demand.atomic_requests += count.warps;
    demand.atomic_sectors += count.sectors;
  }
}

void read_replay(Demand& demand) {
  const model::Experiment& experiment = *demand.experiment;
  const model::Swap swap = experiment.all();
  const auto counter = [&](const char* name) { return counter_value(experiment, swap, name).value_or(NAN); };
  demand.time = experiment.program_times[1];
  demand.counts = entry_for(experiment.counts, swap);
  Readings& readings = demand.readings = Readings(experiment, swap, demand.listing);
  readings.dram_bytes += counter("dram__bytes_write.sum");
  readings.l2_sectors = counter("lts__t_sectors.sum");
  readings.remote_sectors = std::max(counter("lts__t_sectors_aperture_sysmem.sum") - kStraySectors, 0.0);
  demand.busiest_slice = counter("lts__t_sectors_op_red.max") + counter("lts__t_sectors_op_atom.max");
  if (const model::StallSamples* stalls = entry_for(experiment.stalls, swap)) {
    double all = 0;
    for (const model::StallSample& sample : stalls->samples) all += sample.samples;
    for (const model::StallSample& sample : stalls->samples) {
      if (!sample.reason.ends_with("selected")) readings.stalls[sample.reason] += sample.samples / all;
    }
  }
  if (demand.counts == nullptr || demand.listing == nullptr) return;
  for (const auto& [instruction, count] : counted_instructions(*demand.listing, *demand.counts))
    add_instruction(mnemonic_of(*instruction), *count, demand);
  readings.double_operations = 100 * demand.operations[1] / (demand.operations[0] + demand.operations[1]);
}

void read_profile(const model::Counters& counters, Demand& demand) {
  Readings& readings = demand.readings = Readings(counters);
  readings.sectors = readings.global_accesses * std::fmax(readings.sectors_per_load, readings.sectors_per_store);
  readings.ideal_sectors = readings.sectors * (1 - readings.wasted_sectors / 100);
  readings.wavefronts = readings.bank_conflicts;
  for (const char* name : {"gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
                           "dram__throughput.avg.pct_of_peak_sustained_elapsed"}) {
    if (counters.contains(name)) demand.memory_use = counters.at(name).value / 100;
  }
}

// Where the operators tell them for all its launches, the operations of one that takes `demand.time`.
void add_products(const Situation& at, const KernelView& kernel, Demand& demand) {
  double operations = 0;
  std::string type;
  for (const Use& use : at.view.uses) {
    if (use.kernel != &kernel) continue;
    const std::optional<double> each = product_operations(at, use);
    if (!each) return;
    operations += *each * use.cost.count;
    type = innermost_operator(at, use.site)->inputs.back().type;
  }
  const std::optional<Arithmetic> arithmetic = is_one_of(type, {"f16", "bf16"}) ? std::optional(Arithmetic::tensor_f16)
                                               : type != "f32"                  ? std::nullopt
                                               : uses_tf32(kernel.name)         ? std::optional(Arithmetic::tensor_tf32)
                                               : uses_plain_float32(kernel.name) ? std::optional(Arithmetic::f32)
                                                                                 : std::nullopt;
  if (arithmetic) demand.operations.at(static_cast<size_t>(*arithmetic)) = operations * demand.time / kernel.cost.time;
}

}  // namespace

const model::Operator* innermost_operator(const Situation& situation, uint32_t site) {
  const model::Scope* scope = situation.view.paths.of_site(site).scope;
  return scope == nullptr || scope->operators.empty() ? nullptr
                                                      : &situation.view.detail->operators[scope->operators.back()];
}

std::optional<double> product_operations(const Situation& situation, const Use& use) {
  const model::Operator* operation = innermost_operator(situation, use.site);
  if (use.kernel == nullptr || operation == nullptr || operation->inputs.size() < 2 ||
      !is_one_of(operation->name, {"aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm"}) ||
      job_of(use.kernel->name) != "gemm" || contains(use.kernel->name, "splitKreduce"))
    return {};
  const size_t first = contains(operation->name, "add") ? 1 : 0;
  if (operation->inputs.size() < first + 2) return {};
  const std::vector<int64_t>&left = operation->inputs[first].sizes, &right = operation->inputs[first + 1].sizes;
  if (left.size() < 2 || left.size() != right.size() || left.back() != right[right.size() - 2]) return {};
  return std::accumulate(left.begin(), left.end(), 2.0 * right.back(), std::multiplies<>());
}

Demand::Demand(const Situation& situation, const KernelView& kernel)
    : time(kernel.cost.time / kernel.cost.count), shape(kernel.shape()) {
  if (const std::optional<model::KernelCode> code = kernel.total().code)
    listing = find_listing(situation.view.side.listings, code->identity);
  for (const model::Experiment& each : situation.recording.experiments) {
    if (each.symbols[1] == kernel.symbol && each.program_times[1] > 0 &&
        (!each.counts.empty() || !each.counters.empty()))
      experiment = &each;
  }
  if (experiment != nullptr) {
    read_replay(*this);
    const auto distance = [&](const auto& each) { return std::abs(each.second.time / each.second.count - time); };
    shape = std::ranges::min_element(kernel.shapes, {}, distance)->first;
  }
  if (!kernel.counters.empty()) read_profile(kernel.counters, *this);
  if (!kernel.library.empty()) add_products(situation, kernel, *this);
}

double Demand::time_in(Limit limit, const Card& card) const {
  switch (limit) {
    case Limit::memory: return std::isfinite(memory_use) ? memory_use * time : readings.dram_bytes / card.memory_bytes;
    case Limit::l2: return readings.l2_sectors / kL2Sectors / card.cycles;
    case Limit::l1: {
      // L1 serves a line in a cycle. Accesses that waste up to 3 bytes in 4 still fill their lines with sectors.
      const double scatter = std::pow(readings.sectors / readings.ideal_sectors / kSectorsInALine, 2);
      const double lines = readings.sectors / kSectorsInALine * std::clamp(or_zero(scatter), 1.0, kSectorsInALine);
      return (lines + or_zero(readings.local_accesses)) / card.cycles;
    }
    case Limit::shared: return readings.wavefronts / card.cycles;
    case Limit::issue: return readings.instructions / kIssued / card.cycles;
    case Limit::atomics: return busiest_slice * kSliceAtomicTime;
    case Limit::bus: return readings.remote_sectors * kRemoteSectorTime;
    case Limit::arithmetic: break;
  }
  const double double_time = 2 * kLanes / card.peak(Arithmetic::f64);
  double longest = std::fmax(doubles * double_time, widenings * std::fmax(double_time, 1 / kWidenings / card.cycles));
  for (size_t type = 0; type < operations.size(); ++type)
    longest = std::fmax(longest, operations[type] / card.peak(static_cast<Arithmetic>(type)));
  return longest;
}

std::pair<Limit, double> Demand::bound(const Card& card) const {
  using enum Limit;
  std::pair found(memory, 0.0);
  for (const Limit limit : {memory, l2, l1, shared, issue, arithmetic, atomics, bus}) {
    if (const double needed = time_in(limit, card); needed > found.second) found = {limit, needed};
  }
  return found;
}

std::optional<Arithmetic> Demand::main_arithmetic(const Card& card) const {
  std::optional<Arithmetic> main;
  double most = 0;
  for (size_t type = 0; type < operations.size(); ++type) {
    const double cycles = operations[type] / std::fmax(card.operations_a_cycle[type], 1);
    if (cycles > most) std::tie(most, main) = std::pair(cycles, static_cast<Arithmetic>(type));
  }
  return main;
}

}  // namespace cuwhy::explain::advice
