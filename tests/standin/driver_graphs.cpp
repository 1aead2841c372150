// Graphs that are chains, made by recording a stream.
#include <algorithm>
#include <list>

#include "standin/launching.h"
#include "standin/machine.h"

struct CUgraph_st {
  std::list<CUgraphNode_st> nodes;
};

namespace standin {
namespace {

std::map<CUstream, CUgraph> recordings;

// The graphs, for the calls that name only a node.
std::vector<CUgraph> all_graphs;

// As with NVIDIA's driver, a clone is first announced as a new node.
void announce_node(CUgraphNode_st& node) {
  static std::atomic<uint64_t> last = uint64_t{1} << 32;
  node.launch.node = ++last;
  CUpti_GraphData data{.node = &node, .originalNode = node.original};
  const CUpti_ResourceData resource{.context = current_context(), .resourceDescriptor = &data};
  announce(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &resource);
  if (node.original != nullptr) announce(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &resource);
}

}  // namespace

bool recorded_in_graph(const Launch& launch, CUstream stream) {
  if (recordings.contains(stream)) announce_node(recordings[stream]->nodes.emplace_back(launch));
  return recordings.contains(stream);
}

bool any_stream_records() { return !recordings.empty(); }

}  // namespace standin

using namespace standin;

CUresult cuStreamCreate(CUstream* phStream, unsigned /*Flags*/) {
  static std::atomic<uintptr_t> last = 100;
  *phStream = reinterpret_cast<CUstream>(++last * kStreamSpacing);
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
  Api api = STANDIN_DRIVER_API(cuStreamBeginCapture_v2);
  if (setting("recapture", 0) != 0) api.name = "cuStreamBeginRecaptureToGraph";
  return call_in_context(api, cuStreamBeginCapture_v2_params{hStream, mode},
                         [&] { return cuGraphCreate(&recordings[hStream], 0); });
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph* phGraph) {
  return call_in_context(STANDIN_DRIVER_API(cuStreamEndCapture), cuStreamEndCapture_params{hStream, phGraph}, [&] {
    *phGraph = recordings.extract(hStream).mapped();
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus* captureStatus) {
  *captureStatus = recordings.contains(hStream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph* phGraph, unsigned /*flags*/) {
  *phGraph = all_graphs.emplace_back(new CUgraph_st);
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph) {
  std::erase(all_graphs, hGraph);
  delete hGraph;
  return CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph* phGraphClone, CUgraph originalGraph) {
  cuGraphCreate(phGraphClone, 0);
  for (CUgraphNode_st& node : originalGraph->nodes)
    announce_node((*phGraphClone)->nodes.emplace_back(node.launch, &node));
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeFindInClone(CUgraphNode* phNode, CUgraphNode hOriginalNode, CUgraph hClonedGraph) {
  *phNode = &*std::ranges::find(hClonedGraph->nodes, hOriginalNode, &CUgraphNode_st::original);
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroyNode(CUgraphNode hNode) {
  for (CUgraph graph : all_graphs) graph->nodes.remove_if([&](const CUgraphNode_st& node) { return &node == hNode; });
  return CUDA_SUCCESS;
}

// Last first: the driver promises no order.
CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode* nodes, size_t* numNodes) {
  size_t left = *numNodes = hGraph->nodes.size();
  for (CUgraphNode_st& node : hGraph->nodes) {
    if (nodes != nullptr) nodes[--left] = &node;
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphGetEdges_v2(CUgraph hGraph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* /*edgeData*/,
                            size_t* numEdges) {
  *numEdges = 0;
  for (auto node = hGraph->nodes.begin(); node != hGraph->nodes.end() && std::next(node) != hGraph->nodes.end();
       ++node, ++*numEdges) {
    if (from != nullptr) std::tie(from[*numEdges], to[*numEdges]) = std::pair(&*node, &*std::next(node));
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType* type) {
  *type = hNode->launch.function != nullptr ? CU_GRAPH_NODE_TYPE_KERNEL : CU_GRAPH_NODE_TYPE_HOST;
  return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode hNode, CUDA_KERNEL_NODE_PARAMS* nodeParams) {
  Launch& launch = hNode->launch;
  hNode->parameters.clear();
  for (const auto& [offset, size] : launch.function->parameters) hNode->parameters.push_back(&launch.arguments[offset]);
  *nodeParams = {launch.function,     launch.grid.x,           1, 1, launch.block.x, 1, 1,
                 launch.shared_bytes, hNode->parameters.data()};
  return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode hNode, CUkernelNodeAttrID attr, CUkernelNodeAttrValue* value_out) {
  *value_out = {};
  if (attr == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW) value_out->accessPolicyWindow = hNode->launch.window;
  return CUDA_SUCCESS;
}

CUresult cuGraphAddHostNode(CUgraphNode* phGraphNode, CUgraph hGraph, const CUgraphNode* /*dependencies*/,
                            size_t /*numDependencies*/, const CUDA_HOST_NODE_PARAMS* nodeParams) {
  *phGraphNode = &hGraph->nodes.emplace_back(CUgraphNode_st{{.on_host = *nodeParams}});
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* phGraphExec, CUgraph hGraph, unsigned long long flags) {
  return call_in_context(STANDIN_DRIVER_API(cuGraphInstantiateWithFlags),
                         cuGraphInstantiateWithFlags_params{phGraphExec, hGraph, flags}, [&] {
                           *phGraphExec = new CUgraphExec_st;
                           for (CUgraphNode_st& node : hGraph->nodes) {
                             CUgraphNode_st clone{node.launch, &node};
                             announce_node(clone);
                             (*phGraphExec)->nodes.push_back(clone.launch);
                           }
                           return CUDA_SUCCESS;
                         });
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
  delete hGraphExec;
  return CUDA_SUCCESS;
}
