#include "store/facts.h"

#include <nlohmann/json.hpp>

#include "base/compress.h"
#include "base/error.h"

// The library's macro that allows missing fields came only in 3.11, and copies a default for each.
#define CUWHY_WRITE_FIELD(field) json[#field] = value.field;
#define CUWHY_READ_FIELD(field) \
  if (const auto found = json.find(#field); found != json.end()) found->get_to(value.field);
#define CUWHY_FIELDS(Type, ...)                                                   \
  void to_json(nlohmann::json& json, const Type& value) {                         \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CUWHY_WRITE_FIELD, __VA_ARGS__))     \
  }                                                                               \
  void from_json(const nlohmann::json& json, std::type_identity_t<Type>& value) { \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CUWHY_READ_FIELD, __VA_ARGS__))      \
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
CUWHY_FIELDS(OpType, kind, symbol, shape, source, target, in_graph, device)
CUWHY_FIELDS(Frame, function, file, line, module, origin, inlined)
CUWHY_FIELDS(Site, api, stack, result, driver_result, kernel)
CUWHY_FIELDS(Allocations, memory, site, count, bytes)
CUWHY_FIELDS(Paging, watched, gpu_faults, cpu_faults, bytes_to_device, bytes_to_host)
CUWHY_FIELDS(RangeTotal, count, time)
CUWHY_FIELDS(Run, pass, span, process_time, windows, early_compile, processes, exit_status, complete, serialized,
             lost_records, problems, devices, settings, libraries, op_types, unfinished, frames, stacks, sites,
             allocations, paging, ranges)
CUWHY_FIELDS(KernelCode, symbol, arch, identity, code_bytes, registers, stack_bytes, shared_bytes, constant_bytes,
             max_threads, debug, compiler, options)
CUWHY_FIELDS(Instruction, offset, text, target, file, line)
CUWHY_FIELDS(Listing, identity, files, instructions)
CUWHY_FIELDS(HandPair, before, after)
CUWHY_FIELDS(Side, command, runs, code, listings)
CUWHY_FIELDS(Recording, sides, paired, range, threshold, bound, pairs)

}  // namespace cuwhy::model

namespace cuwhy::store {
namespace {

constexpr uint64_t kMostFactBytes = 1 << 30;

}  // namespace

std::string pack_facts(const model::Recording& recording) {
  return zstd_compress(nlohmann::json(recording).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

model::Recording unpack_facts(std::string_view packed) {
  try {
    return nlohmann::json::parse(zstd_decompress(packed, kMostFactBytes)).get<model::Recording>();
  } catch (const nlohmann::json::exception& error) {
    fail("{}", error.what());
  }
}

}  // namespace cuwhy::store
