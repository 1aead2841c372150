#include "explain/advice/mechanisms.h"

#include <algorithm>

#include "explain/symptoms/counters/contrast.h"
#include "explain/symptoms/culprit.h"
#include "explain/symptoms/geometry.h"
#include "model/topics/savings.h"

namespace cuwhy::explain::advice {
namespace {

using model::SavingFact;

// Replays of sound kernels on an H100 reach up to this part of the limit that binds them, and none starts and ends in
// less than kShortestLaunch nanoseconds.
constexpr double kBestUse = 0.8, kShortestLaunch = 2000;
// One that a mechanism binds reached at least this part. Below it something else sets the time, such as latency.
constexpr double kLeastUseWhenBound = 0.33;
constexpr double kWarp = 32, kBytesInASector = 32, kL2SectorsForOne = 1.5;  // L2 counts again what crosses its halves
constexpr double kWorthMending = 0.9;  // of the time so far; it also keeps a root ahead of its effects
constexpr double kFewBytes = 1 << 20;  // any replay moves up to this many to and from memory

// Each is false if the launch shows nothing of the kind.

bool keep_to(double sectors, Demand& ideal) {
  Readings& readings = ideal.readings;
  const double bytes = readings.dram_bytes;
  if (sectors * kBytesInASector < bytes) ideal.memory_use *= (readings.dram_bytes = sectors * kBytesInASector) / bytes;
  readings.l2_sectors = std::min(readings.l2_sectors, sectors * kL2SectorsForOne);
  return true;
}

bool on_the_device(Demand& ideal) { return std::exchange(ideal.readings.remote_sectors, 0) > 0; }

bool in_registers(Demand& ideal) {
  Readings& readings = ideal.readings;
  const double accesses = std::exchange(readings.local_accesses, 0);
  readings.instructions = std::max(readings.instructions - accesses, 0.0);
  return accesses > 0 && keep_to(readings.sectors, ideal);
}

// Doubles that are loaded and stored as such were meant.
bool in_single_precision(Demand& ideal) {
  constexpr double kMostDoublesForAWidening = 16;
  if (ideal.widenings * kMostDoublesForAWidening <= ideal.doubles || ideal.doubles == 0) return false;
  ideal.readings.instructions -= ideal.widenings;
  ideal.operations[0] += std::exchange(ideal.operations[1], 0);
  ideal.doubles = ideal.widenings = ideal.readings.double_operations = 0;
  return true;
}

bool one_atomic_a_warp(Demand& ideal) {
  const double part = ideal.atomic_requests / ideal.readings.thread_atomics;
  if (!(part < 1) || ideal.atomic_sectors > 2 * ideal.atomic_requests) return false;
  ideal.readings.thread_atomics *= part;
  ideal.busiest_slice *= part;
  return keep_to(ideal.readings.sectors, ideal);
}

bool spread_atomics(Demand& ideal) {
  ideal.busiest_slice /= std::exchange(ideal.readings.atomic_skew, 1);
  return ideal.busiest_slice > 0;
}

bool coalesced(Demand& ideal) {
  Readings& readings = ideal.readings;
  const double part = readings.ideal_sectors / readings.sectors;
  // Where L1 already spares L2 a part of the sectors, it will go on doing so.
  if (readings.l2_sectors < readings.sectors)
    readings.l2_sectors = std::min(readings.l2_sectors, readings.ideal_sectors);
  readings.sectors *= part;
  readings.sectors_per_load *= part;
  readings.sectors_per_store *= part;
  return part < 1 && keep_to(readings.sectors + 4 * std::fmax(readings.local_accesses, 0), ideal);
}

bool free_of_conflicts(Demand& ideal) {
  ideal.readings.wavefronts -= ideal.readings.bank_conflicts;
  return std::exchange(ideal.readings.bank_conflicts, 0) > 0;
}

bool converged(Demand& ideal) {
  const double part = std::exchange(ideal.readings.active_threads, kWarp) / kWarp;
  ideal.readings.instructions *= part;
  ideal.doubles *= part;
  return part < 1;
}

struct Cure {
  bool (*apply)(Demand&);
  Mechanism mechanism;
  std::optional<SavingFact> headline;  // in place of the symptom's
  Contrast::Factor factor = Contrast::Factor::code;
};

// Roots come before what may follow from them.
constexpr std::array kCures{Cure{on_the_device, remote_memory, SavingFact::remote_memory},
                            Cure{in_registers, local_memory, SavingFact::local_memory},
                            Cure{in_single_precision, double_precision, SavingFact::doubles},
                            Cure{one_atomic_a_warp, more_atomics, SavingFact::atomics},
                            Cure{spread_atomics, atomic_contention, SavingFact::contention, Contrast::Factor::data},
                            Cure{coalesced, uncoalesced_accesses, std::nullopt},
                            Cure{free_of_conflicts, bank_conflicts, SavingFact::bank_conflicts},
                            Cure{converged, warp_divergence, SavingFact::diverges}};

// A symptom's figures go from the ideal to the launch. Only the second was measured.
void keep_measured(model::Statements& facts) {
  for (model::Statement& fact : facts) {
    for (model::Value& value : fact.values) {
      if (auto* amount = std::get_if<model::Amount>(&value); amount != nullptr && amount->after)
        amount->value = *std::exchange(amount->after, std::nullopt);
    }
  }
}

class Remedies {
 public:
  Remedies(const Situation& situation, const KernelView& kernel, const Demand& demand,
           const std::set<uint32_t>& indirect)
      : card_(situation.card),
        kernel_(kernel),
        demand_(demand),
        indirect_(indirect),
        bound_(demand.bound(card_).second) {}

  std::vector<Remedy> all() {
    std::vector<Remedy> found;
    if (std::optional<Remedy> small = small_blocks()) found.push_back(std::move(*small));
    // Warps with empty lanes seem to diverge, and their accesses to scatter.
    if (!found.empty() && model::volume(demand_.shape.block) < kWarp) return found;
    for (const Cure& cure : kCures) consider(by_counters(cure));
    if (!best_) consider(serial_loads());
    if (!best_ && found.empty()) consider(low_occupancy());
    if (!best_ && found.empty()) consider(uneven_grid());
    if (!best_) consider(repeated_loads());
    if (!best_) consider(narrow_accesses());
    if (!best_) return found;
    best_->time_now = demand_.time;
    if (best_->symptom.cause == model::Cause::waves || best_->symptom.cause == model::Cause::occupancy)
      best_->part = kernel_.shapes.at(demand_.shape).time / kernel_.cost.time;
    if (!found.empty()) best_->part = 1 - found[0].part;
    found.push_back(std::move(*best_));
    return found;
  }

 private:
  void consider(std::optional<Remedy> remedy) {
    if (remedy && remedy->time < kWorthMending * (best_ ? best_->time : demand_.time)) best_ = std::move(remedy);
  }

  double floor_of(double bound) const { return std::max(bound / kBestUse, kShortestLaunch); }

  // The kernel is taken to stay as far from its limits as it is.
  std::optional<Remedy> by_counters(const Cure& cure) const {
    Demand ideal = demand_;
    if (bound_ == 0 || !cure.apply(ideal)) return {};
    const auto [limit, bound] = ideal.bound(card_);
    const double use = std::max(bound_ / demand_.time, kLeastUseWhenBound);
    const double time =
        std::max(demand_.time - (bound_ - bound) / use,
                 limit == demand_.bound(card_).first && use > kBestUse ? kShortestLaunch : floor_of(bound));
    if (!(time < demand_.time) || bound == 0) return {};
    std::optional<Symptom> symptom = cure.mechanism({.before = ideal.readings,
                                                     .after = demand_.readings,
                                                     .slowdown = std::log(demand_.time / time),
                                                     .factor = cure.factor,
                                                     .time_change = demand_.time - time,
                                                     .multiprocessors = card_.multiprocessors});
    if (!symptom) return {};
    keep_measured(symptom->facts);
    if (cure.headline) symptom->headline = state(*cure.headline);
    const model::Instruction* culprit =
        demand_.listing != nullptr ? find_culprit(*demand_.listing, symptom->carriers, demand_.counts) : nullptr;
    if (symptom->cause == model::Cause::precision) {
      symptom->facts.push_back(state(SavingFact::other_results));
      culprit = find_culprit(*demand_.listing, {Carriers::By::executions, {model::OpClass::fp64}}, demand_.counts);
    } else if (symptom->cause == model::Cause::coalescing && culprit != nullptr &&
               indirect_.contains(culprit->offset)) {
      symptom->cause = model::Cause::locality;
      symptom->headline = state(SavingFact::scattered_data);
    }
    return Remedy{std::move(*symptom), time, culprit};
  }

  // They leave lanes empty, or end as soon as the multiprocessor can start another: on an H100, after 80 ns.
  std::optional<double> time_in_larger_blocks(const model::Shape& shape, double time) const {
    constexpr double kSmallBlock = 64, kGoodBlock = 256, kTimeToStartOne = 100;
    const double threads = model::volume(shape.block);
    const double each = model::volume(shape.grid) / card_.multiprocessors;
    const bool by_starts = threads <= kSmallBlock && time < each * kTimeToStartOne;
    if (threads == 0 || !(each > kWarp) || (threads >= kWarp && !by_starts)) return {};
    double seen = time;  // the best of as many threads in other blocks
    for (const auto& [other, cost] : kernel_.shapes) {
      if (other != shape && other.threads() == shape.threads()) seen = std::min(seen, cost.time / cost.count);
    }
    if (seen < time) return seen;
    const double memory =
        std::fmax(demand_.time_in(model::Limit::memory, card_), 0) * shape.threads() / demand_.shape.threads();
    return std::min(time, std::max(time * threads / (by_starts ? kGoodBlock : kWarp), floor_of(memory)));
  }

  std::optional<Remedy> small_blocks() const {
    GpuCost now;
    double then = 0, threads = 0;
    for (const auto& [shape, cost] : kernel_.shapes) {
      const std::optional<double> time = time_in_larger_blocks(shape, cost.time / cost.count);
      if (!time || *time >= kWorthMending * cost.time / cost.count) continue;
      if (now.count == 0 || model::volume(shape.block) < threads) threads = model::volume(shape.block);
      now += cost;
      then += *time * cost.count;
    }
    if (now.count == 0) return {};
    return Remedy{.symptom = {.cause = model::Cause::launch_shape,
                              .headline = state(SavingFact::small_blocks, model::kCount(threads)),
                              .advice = state(SavingFact::larger_blocks)},
                  .time = then / now.count,
                  .time_now = now.time / now.count,
                  .part = now.time / kernel_.cost.time};
  }

  // Far from every limit, with warps that mostly wait for global memory.
  bool waits_for_memory() const {
    constexpr double kFarFromLimits = 0.4, kMostly = 0.7;
    const auto stall = demand_.readings.stalls.find("long_scoreboard");
    return bound_ > 0 && bound_ < kFarFromLimits * demand_.time && stall != demand_.readings.stalls.end() &&
           stall->second > kMostly;
  }

  // The global load that is executed most often, and how often.
  std::pair<const model::Instruction*, double> busiest_load() const {
    std::pair<const model::Instruction*, double> found{};
    if (demand_.counts == nullptr || demand_.listing == nullptr) return found;
    for (const auto& [instruction, count] : counted_instructions(*demand_.listing, *demand_.counts)) {
      if (model::class_of(mnemonic_of(*instruction)) == model::OpClass::global_load && count->warps > found.second)
        found = {instruction, count->warps};
    }
    return found;
  }

  double accesses_of_a_warp() const { return demand_.readings.global_accesses * kWarp / demand_.shape.threads(); }

  // Caches serve nearly all its loads, and those are much of what it executes. A tile spares most of them.
  std::optional<Remedy> repeated_loads() const {
    constexpr double kManyTimes = 32, kManyLoads = 0.2, kLeftByTiles = 0.125;
    const Readings& readings = demand_.readings;
    const double asked = readings.sectors * kBytesInASector;
    const model::Instruction* load = busiest_load().first;
    // Data that stays in L2 between launches reaches memory never, however seldom it is read.
    if (load == nullptr || indirect_.contains(load->offset) || !(accesses_of_a_warp() > kManyTimes) ||
        !(readings.dram_bytes > kFewBytes) || !(asked > kManyTimes * readings.dram_bytes) || readings.wavefronts > 0 ||
        readings.global_accesses < kManyLoads * readings.instructions)
      return {};
    Demand ideal = demand_;
    ideal.readings.instructions -= (1 - kLeftByTiles) * readings.global_accesses;
    for (const Reading each : {&Readings::sectors, &Readings::ideal_sectors, &Readings::l2_sectors})
      ideal.readings.*each *= kLeftByTiles;
    return Remedy{
        {.cause = model::Cause::global_access,
         .headline = state(SavingFact::rereads),
         .facts = {state(SavingFact::loaded_and_read, model::kBytes(asked), model::kBytes(readings.dram_bytes))},
         .advice = state(SavingFact::use_tiles)},
        demand_.time * ideal.bound(card_).second / bound_,
        load};
  }

  // A thread that moves a word or two has few bytes in flight, and spends most of its instructions on finding them.
  std::optional<Remedy> narrow_accesses() const {
    constexpr double kFewAccesses = 6, kWord = 4, kFarFromPeak = 0.5, kStreamed = 0.25, kMostGain = 2;
    const Readings& readings = demand_.readings;
    const double memory = demand_.time_in(model::Limit::memory, card_);
    const double asked = readings.sectors * kBytesInASector;
    const model::Instruction* load = busiest_load().first;
    if (load == nullptr || !(accesses_of_a_warp() <= kFewAccesses) || !(memory < kFarFromPeak * demand_.time) ||
        !(readings.dram_bytes > std::max(kFewBytes, kStreamed * asked)) || readings.wavefronts > 0 ||
        readings.atomics > 0 || asked > readings.global_accesses * kWarp * kWord ||
        demand_.bound(card_).first == model::Limit::arithmetic)
      return {};
    return Remedy{{.cause = model::Cause::global_access,
                   .headline = state(SavingFact::narrow_accesses),
                   .advice = state(SavingFact::use_vectors)},
                  std::max(demand_.time / kMostGain, floor_of(memory)),
                  load};
  }

  // One load, in a loop, is nearly all that a warp loads.
  std::optional<Remedy> serial_loads() const {
    constexpr double kFewestPasses = 8, kNearlyAll = 0.45, kInFlight = 4;
    if (!waits_for_memory()) return {};
    const auto [load, requests] = busiest_load();
    const double passes = requests * kWarp / demand_.shape.threads();
    if (load == nullptr || indirect_.contains(load->offset) || !(passes >= kFewestPasses) || !std::isfinite(passes) ||
        requests < kNearlyAll * demand_.readings.global_accesses)
      return {};
    return Remedy{{.cause = model::Cause::latency,
                   .headline = state(SavingFact::serial_loads),
                   .facts = {state(SavingFact::loads_in_turn, model::kCount(passes))}},
                  std::max(demand_.time / kInFlight, floor_of(bound_)),
                  load};
  }

  // More warps hide more latency, but not in proportion: the root fits the exam's kernel that hogs shared memory.
  std::optional<Remedy> low_occupancy() const {
    const std::optional<model::Occupancy>& resident = kernel_.occupancy;
    if (!waits_for_memory() || !resident || demand_.shape != kernel_.shape() ||
        2 * resident->warps > resident->most_warps ||
        !(model::volume(demand_.shape.grid) > 2 * resident->blocks * card_.multiprocessors))
      return {};
    const double part = 1.0 * resident->warps / resident->most_warps;
    Symptom symptom{.cause = model::Cause::occupancy,
                    .headline = state(SavingFact::low_occupancy),
                    .facts = {state(model::Detail::occupancy, model::kPercent(100 * part))},
                    .advice = state(model::Advice::raise_occupancy, resident->limiter == "registers")};
    return Remedy{std::move(symptom), std::max(demand_.time * std::sqrt(part), floor_of(bound_))};
  }

  // A short kernel's time is mostly latency, which more multiprocessors do not shorten.
  std::optional<Remedy> uneven_grid() const {
    constexpr double kLongEnough = 20e3;
    const double blocks = model::volume(demand_.shape.grid);
    if (demand_.time < kLongEnough || blocks == 0 || !(card_.multiprocessors > 0)) return {};
    const double even = demand_.time / imbalance(demand_.shape, card_.multiprocessors);
    return Remedy{
        {.cause = model::Cause::waves,
         .headline = state(SavingFact::uneven_grid, model::kCount(blocks), model::kCount(card_.multiprocessors)),
         .advice = state(model::Advice::whole_waves, model::kCount(card_.multiprocessors))},
        std::max({even, bound_, kLongEnough / 2})};
  }

  const Card& card_;
  const KernelView& kernel_;
  const Demand& demand_;
  const std::set<uint32_t>& indirect_;
  double bound_;
  std::optional<Remedy> best_;
};

}  // namespace

std::vector<Remedy> remedies_for(const Situation& situation, const KernelView& kernel, const Demand& demand,
                                 const std::set<uint32_t>& indirect) {
  return Remedies(situation, kernel, demand, indirect).all();
}

}  // namespace cuwhy::explain::advice
