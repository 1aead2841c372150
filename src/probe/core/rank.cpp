#include "probe/core/rank.h"

#include <cstdlib>

#include "wire/node.h"

namespace cuwhy::probe {
namespace {

// The rank and the job's size. Launchers nest, so the innermost comes first. Only torchrun's RANK, which comes with a
// LOCAL_RANK, is surely inside MPI: a pod or a script may export one around mpirun.
struct RankVariables {
  const char *rank, *size, *proof = rank;
};
constexpr std::array<RankVariables, 6> kRankVariables{{
    {"RANK", "WORLD_SIZE", "LOCAL_RANK"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"RANK", "WORLD_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
}};

int32_t whole_variable(const char* name) {
  const char* text = std::getenv(name);
  char* end = nullptr;
  const long value = text != nullptr ? std::strtol(text, &end, 10) : -1;
  return value >= 0 && value < INT32_MAX && end != text && *end == 0 ? static_cast<int32_t>(value) : -1;
}

}  // namespace

wire::Member place_in_job() {
  wire::Member member{.node = wire::node_id(), .clock_origin = wire::clock_origin(), .rank = -1};
  for (const auto& [rank, size, proof] : kRankVariables) {
    if (whole_variable(proof) < 0 || whole_variable(rank) < 0 || whole_variable(size) <= whole_variable(rank)) continue;
    member.rank = whole_variable(rank);
    member.ranks = whole_variable(size);
    if (member.ranks > 1) break;  // a job of one may hold a larger one, or be a part of it
  }
  return member;
}

}  // namespace cuwhy::probe
