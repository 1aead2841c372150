#include "explain/match/launch_stream.h"

#include <map>
#include <set>

#include "explain/steps/sequence.h"

namespace cuwhy::explain {
namespace {

class LaunchStreamReader {
 public:
  explicit LaunchStreamReader(const Comparison& comparison) : comparison_(comparison) {}

  LaunchStream read(size_t side) {
    LaunchStream launches;
    std::map<std::string_view, std::pair<const KernelView*, size_t>> by_symbol;
    for (size_t group = 0; group < comparison_.groups.size(); ++group) {
      for (const KernelView* kernel : comparison_.groups[group].kernels[side])
        by_symbol[kernel->symbol] = {kernel, group};
    }
    const model::Run& run = *comparison_.side(side).detail;
    std::map<std::pair<uint32_t, uint32_t>, StreamedLaunch> known;
    for (const Sequence::Item& item : sequence_of(run, {busiest_issuer(run).rank}).items) {
      if (item.type == model::kNone || run.op_types[item.type].kind != model::OpKind::kernel) continue;
      const auto [entry, fresh] = known.try_emplace({item.type, item.site});
      StreamedLaunch& launch = entry->second;
      if (fresh) {
        const model::OpType& type = run.op_types[item.type];
        launch = {.type = &type, .site = type.in_graph ? type.captured_at : item.site};
        if (by_symbol.contains(type.symbol)) std::tie(launch.kernel, launch.group) = by_symbol.at(type.symbol);
        const std::set<uint64_t> code = launch.kernel != nullptr ? launch.kernel->identities() : std::set<uint64_t>();
        const std::span<const model::Tensor> tensors = tensors_at(run, launch.site);
        launch.token = tokens_
                           .try_emplace({code,
                                         code.empty() ? type.symbol : "",
                                         type.shape.grid,
                                         type.shape.block,
                                         comparison_.places.of(side, launch.site),
                                         {tensors.begin(), tensors.end()}},
                                        tokens_.size())
                           .first->second;
        launch.outline = outlines_.try_emplace({type.symbol, blocks_of(type)}, outlines_.size()).first->second;
      }
      launches.push_back(launch);
      launches.back().issued = item.issued;
      launches.back().queue = {item.thread, item.stream};
    }
    return launches;
  }

 private:
  const Comparison& comparison_;
  std::map<std::tuple<std::set<uint64_t>, std::string, model::Dim3, model::Dim3, uint32_t, std::vector<model::Tensor>>,
           uint32_t>
      tokens_;
  std::map<std::pair<std::string, uint64_t>, uint32_t> outlines_;
};

}  // namespace

std::span<const model::Tensor> tensors_at(const model::Run& run, uint32_t site) {
  if (site == model::kNone || run.sites[site].scope == model::kNone) return {};
  const std::vector<uint32_t>& operators = run.scopes[run.sites[site].scope].operators;
  return operators.empty() ? std::span<const model::Tensor>() : run.operators[operators.back()].inputs;
}

std::array<LaunchStream, 2> launch_streams(const Comparison& comparison) {
  LaunchStreamReader reader(comparison);
  return {reader.read(kBefore), reader.read(kAfter)};
}

}  // namespace cuwhy::explain
