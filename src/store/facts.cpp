#include "store/facts.h"

#include <nlohmann/json.hpp>

#include "base/compress.h"
#include "base/text.h"
#include "store/fact_reader.h"

#define CUWHY_WRITE_FIELD(field) json[#field] = value.field;
#define CUWHY_READ_FIELD(field) \
  if (key == #field) return reader.read(element, value.field);
#define CUWHY_FIELDS(Type, ...)                                                                    \
  void to_json(nlohmann::json& json, const Type& value) {                                          \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CUWHY_WRITE_FIELD, __VA_ARGS__))                      \
  }                                                                                                \
  void read_field(store::FactReader& reader, std::string_view key, simdjson::dom::element element, \
                  std::type_identity_t<Type>& value) {                                             \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CUWHY_READ_FIELD, __VA_ARGS__))                       \
  }

// Enumerations are stored as numbers: append to them, and never reorder them.
namespace cuwhy::model {

CUWHY_FIELDS(GpuState, driver, sm_mhz, memory_mhz, throttle_reasons, power_limit_watts, pcie_generation, pcie_lanes,
             other_processes)
CUWHY_FIELDS(Device, name, uuid, cuda_version, major, minor, multiprocessors, threads_per_multiprocessor,
             registers_per_multiprocessor, shared_per_multiprocessor, threads_per_block, registers_per_block,
             shared_per_block, shared_per_block_optin, shared_reserved_per_block, state)
CUWHY_FIELDS(Library, name, file, bytes)
CUWHY_FIELDS(Window, start, end)
CUWHY_FIELDS(Shape, grid, block, cluster, registers, static_shared, dynamic_shared, local_bytes, carveout)
CUWHY_FIELDS(OpType, kind, symbol, shape, source, target, in_graph, device, captured_at)
CUWHY_FIELDS(Frame, function, file, line, module, origin, inlined)
CUWHY_FIELDS(Tensor, type, sizes, layout)
CUWHY_FIELDS(Operator, name, inputs)
CUWHY_FIELDS(Scope, operators, forward, layer, direction)
CUWHY_FIELDS(Site, api, stack, result, driver_result, kernel, scope)
CUWHY_FIELDS(Allocations, memory, site, count, bytes)
CUWHY_FIELDS(Paging, watched, gpu_faults, cpu_faults, bytes_to_device, bytes_to_host)
CUWHY_FIELDS(RangeTotal, count, time)
CUWHY_FIELDS(StepMark, launch, time)
CUWHY_FIELDS(Rank, number, start, end)
CUWHY_FIELDS(PrintedLines, head, tail, middle, whole)
CUWHY_FIELDS(Printed, kept, output, errors)
CUWHY_FIELDS(PrintedComparison, outcome, side, infinite, lines, results, whole)
CUWHY_FIELDS(Run, printed, ranks, expected_ranks, stream_ranks, thread_ranks, pass, span, process_time, windows,
             early_compile, processes, exit_status, complete, serialized, lost_records, problems, devices, settings,
             libraries, op_types, unfinished, frames, stacks, operators, scopes, sites, allocations, paging, ranges,
             stopped, trace_closed, captured, launches, marker_launches, marks)
CUWHY_FIELDS(KernelCode, symbol, arch, identity, code_bytes, registers, stack_bytes, shared_bytes, constant_bytes,
             max_threads, debug, compiler, options)
CUWHY_FIELDS(Instruction, offset, text, target, file, line)
CUWHY_FIELDS(Listing, identity, files, instructions)
CUWHY_FIELDS(HandPair, before, after)
CUWHY_FIELDS(SourceLine, file, line, text)
CUWHY_FIELDS(Side, command, marker, runs, code, listings, sources)
CUWHY_FIELDS(Counter, value, low, high, readings)
CUWHY_FIELDS(Reading, type, error, invalid, elements, rms, bias, moments, far, first, run, period)
CUWHY_FIELDS(Difference, region, name, written, differing, left, permuted, readings, nudged_as)
CUWHY_FIELDS(Trial, swap, differences)
CUWHY_FIELDS(Timing, swap, times)
CUWHY_FIELDS(Writes, region, name, touched, missing, missing_zeros)
CUWHY_FIELDS(InstructionCount, offset, in_callee, warps, threads, sectors, ideal_sectors, wavefronts, ideal_wavefronts,
             local_sectors)
CUWHY_FIELDS(InstructionCounts, swap, instructions)
CUWHY_FIELDS(CounterSet, swap, values)
CUWHY_FIELDS(StallSample, offset, in_callee, reason, samples)
CUWHY_FIELDS(StallSamples, swap, samples)
CUWHY_FIELDS(CodeTraits, known, types, atomics, exits)
CUWHY_FIELDS(MovedBuffer, name, bytes, places)
CUWHY_FIELDS(FailedStep, step, reason)
CUWHY_FIELDS(Experiment, symbols, launches, program_times, refusal, device, units, has_scalars, same_sizes,
             unsaved_variables, alignments, moved, traits, trials, timings, inputs_compared, writes_found, scalars_idle,
             short_swaps, inputs, writes, nudged, counts, counters, stalls, failures, of_first_launches, cold,
             interchangeable)
CUWHY_FIELDS(Output, difference, floors, reader, certain, blank, healed)
CUWHY_FIELDS(StretchOutcome, refusal, outputs, uncompared, types, shares_input, alike_inputs, reads_only_shared,
             faithful, unread_code, random, with_scalars)
CUWHY_FIELDS(Stretch, symbols, occurrence, outcome, repeats)
CUWHY_FIELDS(Returned, perturbed, tensors, output, refusal)
CUWHY_FIELDS(Intervention, change, side, subjects, refusal, plain, changed, other_side, made, needed, results_compared,
             results_differ)
CUWHY_FIELDS(Recording, sides, paired, range, threshold, measure, bound, pairs, experiments, stretches, interventions,
             of_callables, returned, printed)

}  // namespace cuwhy::model

namespace cuwhy::store {
namespace {

std::string json_text(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void check_fact_size(uint64_t bytes) {
  if (bytes > kMostFactBytes) throw PastLimit(byte_size(kMostFactBytes) + " of facts");
}

}  // namespace

std::string pack_facts(const model::Recording& recording) {
  const std::string text = json_text(recording);
  check_fact_size(text.size());
  return zstd_compress(text);
}

model::Recording unpack_facts(std::string_view packed) {
  check_fact_size(zstd_stated_size(packed));
  return FactReader::parse<model::Recording>(zstd_decompress(packed, kMostFactBytes));
}

model::StretchOutcome read_stretch_outcome(const std::string& json) {
  return FactReader::parse<model::StretchOutcome>(json);
}

ReplayProgress add_replay_results(std::string_view lines, model::Experiment& experiment) {
  ReplayProgress progress;
  nlohmann::json all = experiment;
  for (const std::string_view text : split(lines, '\n')) {
    const nlohmann::json line = nlohmann::json::parse(text, nullptr, false);
    if (!line.is_object()) continue;  // cut short by a kill
    if (line.contains("at")) all[nlohmann::json::json_pointer(line["at"].get<std::string>())] = line["value"];
    progress.begun += line.contains("begin") ? 1 : 0;
    progress.ended += line.contains("end") ? 1 : 0;
    progress.failure = line.value("failure", "");
  }
  experiment = FactReader::parse<model::Experiment>(json_text(all));
  return progress;
}

}  // namespace cuwhy::store
