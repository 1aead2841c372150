// What the driver's files on code share.
#pragma once

#include "standin/driver.h"
#include "standin/simulation.h"

namespace standin {

void announce_module(const std::string& cubin);

// Runs a kernel of kernels.cu on real memory, at once.
Behaviour execute(const Launch& launch);

bool is_link(const std::string& symbol);
std::vector<std::pair<size_t, size_t>> parameters_of_link(CUmodule module);
Behaviour cost_of_link(const Launch& launch, CUstream stream);
Effect effect_of_link(const Launch& launch);

// Adds the launch to the graph that the stream records, if it records one.
bool recorded_in_graph(const Launch& launch, CUstream stream);

bool any_stream_records();

// CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION, which older headers lack.
constexpr int kPreferredCluster = 11;

}  // namespace standin
