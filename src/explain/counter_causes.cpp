#include "explain/counter_causes.h"

#include <fmt/core.h>

#include "explain/amounts.h"
#include "explain/counter_readings.h"

namespace cuwhy::explain {
namespace {

using Reading = double CounterReadings::*;
using MaybeCause = std::optional<CounterCause>;

// A count must grow by this factor. It must also reach this part of all instructions, or it cannot matter.
constexpr double kMuchMore = 1.5, kLeastOfInstructions = 0.01;

class CounterRules {
 public:
  CounterRules(const CounterPair& counters, double slowdown, CodeChange code)
      : before_(counters[kBefore]),
        after_(counters[kAfter]),
        slower_(slowdown > 0),
        size_(std::abs(slowdown)),
        code_(code) {}

  MaybeCause placement() const {
    // The bus is tens of times slower than the GPU's memory, so a small part of the traffic is enough.
    const double extra = slow().remote_sectors - fast().remote_sectors;
    const bool grew = growth(&CounterReadings::remote_sectors) > 2 && extra > 1000;
    if (!grew || extra < 0.02 * slow().l2_sectors) return {};
    return CounterCause{
        .cause = "memory.placement",
        .summary = slower_ ? "reaches host or peer memory over the bus" : "no longer reaches memory over the bus",
        .details = {fmt::format("Traffic to memory off the GPU: {} a launch.",
                                size_change(32 * before_.remote_sectors, 32 * after_.remote_sectors))},
        .next = "keep the buffer on the device, or copy it there once. `cuwhy run` names the buffer."};
  }

  MaybeCause local_memory() const {
    if (!matters(&CounterReadings::local_accesses)) return {};
    return CounterCause{.cause = "code.local-memory",
                        .summary = fmt::format("uses {} local memory: spills, or arrays indexed at run time", more()),
                        .details = {counts("Local loads and stores", &CounterReadings::local_accesses)},
                        .next = "raise its register limit, or index its arrays by constants."};
  }

  // A pipe that is busier although the kernel takes longer has gained work.
  MaybeCause precision() const {
    const bool by_pipe = slow().double_pipe >= 3 && growth(&CounterReadings::double_pipe) > 4;
    const bool by_count = slow().double_operations >= 5 && growth(&CounterReadings::double_operations) > 4;
    if (!by_pipe && !by_count) return {};
    return CounterCause{
        .cause = "code.precision",
        .summary = fmt::format("computes {} in double precision", more()),
        .details = {by_pipe ? percents("Use of the double-precision pipe", &CounterReadings::double_pipe)
                            : percents("Operations in double precision", &CounterReadings::double_operations)},
        .next = "look for literals without an f, and for the double versions of maths functions."};
  }

  MaybeCause tensor_cores() const {
    const bool lost = fast().tensor_pipe > 5 && slow().tensor_pipe < 0.01;
    if (!lost) return {};
    return CounterCause{.cause = "code.math",
                        .summary = slower_ ? "no longer uses the tensor cores" : "now uses the tensor cores",
                        .details = {percents("Use of the tensor pipe", &CounterReadings::tensor_pipe)},
                        .next = "check the types, sizes and alignment of its matrices."};
  }

  MaybeCause bank_conflicts() const {
    if (!matters(&CounterReadings::bank_conflicts, 0.1)) return {};
    return CounterCause{.cause = "code.bank-conflicts",
                        .summary = fmt::format("has {} bank conflicts in shared memory", slower_ ? "more" : "fewer"),
                        .details = {counts("Conflicts", &CounterReadings::bank_conflicts)},
                        .next = "pad the rows of its shared arrays, or swizzle the index."};
  }

  // Atomics on a few addresses queue at the few slices of L2 that hold those.
  MaybeCause contention() const {
    const auto imbalance = [](const CounterReadings& side) { return side.busiest_atomics / side.mean_atomics; };
    const bool crowded = slow().busiest_atomics > 30 && imbalance(slow()) > 3 * imbalance(fast());
    if (!crowded) return {};
    return CounterCause{
        .cause = "data.contention",
        .summary = fmt::format("has atomics that collide {}", more()),
        .details = {fmt::format("The busiest slice of L2 serves {:.1f} -> {:.1f} times its share of them.",
                                imbalance(before_), imbalance(after_))},
        .next = "add up within a warp or block first, or spread the hot addresses over copies."};
  }

  MaybeCause scattering() const {
    const bool loads = !(growth(&CounterReadings::sectors_per_store) > growth(&CounterReadings::sectors_per_load));
    const Reading sectors = loads ? &CounterReadings::sectors_per_load : &CounterReadings::sectors_per_store;
    // Wider accesses touch more sectors each, and are fewer.
    if (!(growth(sectors) > kMuchMore) || growth(sectors) * growth(&CounterReadings::global_accesses) < 1.2 ||
        !std::isfinite(growth(sectors))) {
      return {};
    }
    return by_code_or_input({.cause = "code.coalescing",
                             .summary = fmt::format("scatters its {} {}", loads ? "loads" : "stores", more()),
                             .details = {fmt::format("Sectors for each access of a warp: {:.1f} -> {:.1f}.",
                                                     before_.*sectors, after_.*sectors)},
                             .next = "let neighbouring threads touch neighbouring addresses, or sort the indexes."},
                            "data.locality");
  }

  MaybeCause divergence() const {
    if (!(fast().active_threads > 1.25 * slow().active_threads)) return {};
    return by_code_or_input({.cause = "code.divergence",
                             .summary = fmt::format("has warps that diverge {}", more()),
                             .details = {fmt::format("Active threads in a warp: {:.1f} -> {:.1f}.",
                                                     before_.active_threads, after_.active_threads)},
                             .next = "let the threads of a warp take the same branches, or sort the input.",
                             .specific = false},
                            "data.divergence");
  }

  MaybeCause global_accesses() const {
    if (!matters(&CounterReadings::global_accesses) || !accounts_for(&CounterReadings::global_accesses)) return {};
    return CounterCause{.cause = "code.global-access",
                        .summary = fmt::format("makes {} global loads and stores", slower_ ? "more" : "fewer"),
                        .details = {counts("Their number", &CounterReadings::global_accesses)},
                        .next = "look for a lost __restrict__, vector type or use of shared memory.",
                        .specific = false};
  }

  MaybeCause occupancy() const {
    if (!(std::log(fast().occupancy / slow().occupancy) > std::max(0.7 * size_, 0.2))) return {};
    return CounterCause{.cause = "launch.occupancy",
                        .evidence = model::Evidence::suspected,
                        .summary = fmt::format("has {} resident warps", slower_ ? "fewer" : "more"),
                        .details = {percents("The occupancy that its launch allows", &CounterReadings::occupancy)},
                        .next = "use fewer registers or less shared memory.",
                        .specific = false};
  }

  MaybeCause instructions() const {
    if (!accounts_for(&CounterReadings::instructions)) return {};
    CounterCause cause{.cause = code_ == CodeChange::identical ? "data.other" : "code.instructions",
                       .summary = fmt::format("executes {} instructions", slower_ ? "more" : "fewer"),
                       .details = {counts("Instructions", &CounterReadings::instructions)},
                       .next = "`cuwhy diff --sass` on the two binaries shows whether the code changed, and where.",
                       .specific = false};
    if (code_ == CodeChange::unknown) cause.evidence = model::Evidence::suspected;  // or its input makes it loop longer
    return cause;
  }

  MaybeCause cache_misses() const {
    if (!(growth(&CounterReadings::dram_bytes) > kMuchMore) || !accounts_for(&CounterReadings::dram_bytes)) return {};
    return by_code_or_input({.cause = "code.global-access",
                             .summary = fmt::format("misses the caches {}", more()),
                             .details = {fmt::format("Traffic to the GPU's memory: {}.",
                                                     size_change(before_.dram_bytes, after_.dram_bytes))},
                             .next = "work through the data in pieces that fit in L2.",
                             .specific = false},
                            "data.locality");
  }

  MaybeCause skipped() const {
    constexpr double kAlike = 1.15;
    const double factor = growth(&CounterReadings::instructions);
    const auto follows = [&](double other) { return other < factor * kAlike && other > factor / kAlike; };
    if (!(factor > kMuchMore) || !follows(growth(&CounterReadings::branches)) || !follows(std::exp(size_))) return {};
    return CounterCause{
        .cause = "work.skipped",
        .evidence = model::Evidence::suspected,
        .summary = fmt::format("may skip work on the {} side, which is the faster", slower_ ? "before" : "after"),
        .details = {counts("Instructions", &CounterReadings::instructions) + " " +
                        counts("Branches", &CounterReadings::branches),
                    "All fall by one factor, in the same launch: as if threads left early, or got less input."},
        .next = "compare the two sides' results, and run both under `cuwhy run`."};
  }

 private:
  const CounterReadings& slow() const { return slower_ ? after_ : before_; }
  const CounterReadings& fast() const { return slower_ ? before_ : after_; }
  const char* more() const { return slower_ ? "more" : "less"; }
  double growth(Reading reading) const { return slow().*reading / fast().*reading; }

  // It grew by more than the kernel's instructions did, and is no trifle among them.
  bool matters(Reading reading, double least = kLeastOfInstructions) const {
    const double extra = slow().*reading - fast().*reading;
    const double scale = std::isfinite(slow().instructions) ? slow().instructions : 10 * slow().global_accesses;
    return growth(reading) > kMuchMore && extra > 100 && !(extra < least * scale) &&
           !(growth(reading) < 1.2 * growth(&CounterReadings::instructions));
  }
  bool accounts_for(Reading reading) const { return std::log(growth(reading)) > 0.5 * size_; }

  std::string counts(std::string_view what, Reading reading) const {
    return fmt::format("{}: {}.", what, count_change(before_.*reading, after_.*reading));
  }
  std::string percents(std::string_view what, Reading reading) const {
    return fmt::format("{}: {:.0f}% -> {:.0f}%.", what, before_.*reading, after_.*reading);
  }

  // Without the code, an equal count of instructions is the only sign that it stayed the same.
  CounterCause by_code_or_input(CounterCause cause, const char* by_input) const {
    const bool same_count = std::abs(growth(&CounterReadings::instructions) - 1) < 0.001;
    if (code_ == CodeChange::identical || (code_ == CodeChange::unknown && same_count)) cause.cause = by_input;
    if (code_ != CodeChange::unknown) return cause;
    cause.evidence = model::Evidence::suspected;
    cause.details.push_back(fmt::format("{}ounters cannot show whether code or input changed: `cuwhy run` can.",
                                        same_count ? "It executes as many instructions, but c" : "C"));
    return cause;
  }

  CounterReadings before_, after_;
  bool slower_;
  double size_;
  CodeChange code_;
};

}  // namespace

std::vector<CounterCause> counter_causes(const CounterPair& counters, double slowdown, CodeChange code) {
  using R = CounterRules;
  const CounterRules rules(counters, slowdown, code);
  std::vector<CounterCause> causes;
  for (const auto rule :
       {&R::placement, &R::local_memory, &R::precision, &R::tensor_cores, &R::contention, &R::scattering,
        &R::bank_conflicts, &R::divergence, &R::global_accesses, &R::occupancy, &R::instructions, &R::cache_misses}) {
    if (MaybeCause cause = (rules.*rule)()) causes.push_back(std::move(*cause));
  }
  // Counters show that a mechanism grew, not what it costs. Among rivals, the first is only the likeliest.
  if (causes.size() > 1 && causes[1].specific) {
    causes[0].evidence = model::Evidence::suspected;
    causes[0].details.push_back(fmt::format("Also possible: it {}.", causes[1].summary));
  }
  return causes;
}

std::optional<CounterCause> skipped_work(const CounterPair& counters, double slowdown) {
  return CounterRules(counters, slowdown, CodeChange::unknown).skipped();
}

}  // namespace cuwhy::explain
