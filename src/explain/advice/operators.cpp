// What a framework's operators waste: casts, layout copies, chains that one kernel could do, and slow products.

#include <algorithm>

#include "explain/advice/demand.h"
#include "explain/match/kernel_names.h"
#include "explain/symptoms/libraries.h"
#include "model/names.h"
#include "model/topics/savings.h"

namespace cuwhy::explain::advice {
namespace {

using model::Cause;
using model::SavingFact;

// Of the tensor cores' peak: what cuBLAS reaches in the large products of the GPT in tests/recordings.
constexpr double kGoodProduct = 0.6;

struct Tally {
  double launches = 0, time = 0;
  BySite sites;
  std::map<std::string, double> kernels;

  void add(const std::string& kernel, uint32_t site, double count, double saved) {
    launches += count;
    time += saved;
    sites[site] += saved;
    kernels[kernel] += saved;
  }
  uint32_t costliest_site() const { return std::ranges::max_element(sites, {}, &BySite::value_type::second)->first; }
  model::Finding finding(const Situation& at, Cause cause, model::Statement headline, model::Statement advice) const {
    model::Finding made{.cause = cause,
                        .headline = std::move(headline),
                        .advice = std::move(advice),
                        .locations = at.locate(sites),
                        .time = time};
    for (const auto& [name, saved] : kernels) made.kernels.push_back(name);
    std::ranges::stable_sort(made.kernels, std::greater(), [&](const std::string& name) { return kernels.at(name); });
    return made;
  }
};

bool transposes_for_cudnn(std::string_view kernel) { return contains_any(kernel, {"nchwToNhwc", "nhwcToNchw"}); }

// Walks the launches in order. A run of elementwise kernels is a chain, unless nearly all of them only convert.
class Chains {
 public:
  explicit Chains(const Situation& situation) : at_(situation), run_(*situation.view.detail) {
    const Portion portion = at_.portion_of(run_);
    model::Windows::Cursor inside(portion.on_gpu);
    model::Events<model::Call>::Reader calls(run_.calls);
    for (const model::Op& op : run_.ops) {
      if (op.call == model::kNone || inside.overlap(op.start, op.end) == 0) continue;
      const model::OpType& type = run_.op_types[op.type];
      // An operator such as masked_fill begins by cloning its input.
      if (type.kind == model::OpKind::memset || type.kind == model::OpKind::on_device) continue;
      Launch& launch = launch_of(op.type, type.captured_at != model::kNone ? type.captured_at : calls[op.call].site);
      if (!launch.fusable) close();
      if (launch.fusable || launch.conversion) open_[&launch] += {.count = 1, .time = 1.0 * (op.end - op.start)};
      if (!launch.fusable) close();
      if (launch.fusable) longest_ = std::max<double>(longest_, op.end - op.start);
    }
    close();
  }

  void report(Findings& findings) const {
    for (const auto& [line, chain] : chains_) {
      const std::string function(at_.view.paths.of_site(chain.costliest_site()).innermost_function());
      findings.push_back(
          chain.finding(at_, Cause::launch_count,
                        state(SavingFact::chain, model::kernel_named(function == "<module>" ? "" : function),
                              at_.each_step(model::kCount, chain.launches)),
                        fusing(chain)));
    }
    if (casts_.launches > 0) {
      const model::Operator* copy = innermost_operator(at_, casts_.costliest_site());
      const bool typed = copy != nullptr && copy->inputs.size() > 1;
      findings.push_back(
          casts_.finding(at_, Cause::operator_precision,
                         state(SavingFact::casts, typed ? copy->inputs[1].type : "", typed ? copy->inputs[0].type : "",
                               at_.each_step(model::kCount, casts_.launches)),
                         state(SavingFact::drop_casts)));
    }
    if (layouts_.launches > 0) {
      model::Finding finding =
          layouts_.finding(at_, Cause::operator_layout,
                           state(SavingFact::layout_copies, at_.each_step(model::kCount, layouts_.launches)),
                           state(SavingFact::one_layout));
      if (transposes_for_cudnn(finding.kernel())) finding.advice = state(model::Advice::channels_last);
      findings.push_back(std::move(finding));
    }
  }

 private:
  struct Launch {
    std::string kernel;
    uint32_t site = model::kNone;
    bool fusable = false;
    std::optional<Cause> conversion;
  };

  struct BySiteAndKernel {
    bool operator()(const Launch* one, const Launch* other) const {
      return std::tie(one->site, one->kernel) < std::tie(other->site, other->kernel);
    }
  };

  std::optional<Cause> conversion_at(uint32_t site) const {
    const model::Operator* inner = innermost_operator(at_, site);
    if (inner == nullptr || inner->name != "aten::copy_") return {};
    if (const std::vector<model::Tensor>& tensors = inner->inputs; tensors.size() > 1 && !tensors[1].type.empty()) {
      if (tensors[0].type != tensors[1].type) return Cause::operator_precision;
      if (tensors[0].layout == "contiguous" && tensors[1].layout != "contiguous") return Cause::operator_layout;
    }
    for (const Cause cause : {Cause::operator_precision, Cause::operator_layout}) {
      if (converts_for(at_.view.paths.of_site(site).operator_name(), cause)) return cause;
    }
    return {};
  }

  Launch& launch_of(uint32_t type, uint32_t site) {
    const auto [entry, added] = launches_.try_emplace({type, site});
    Launch& launch = entry->second;
    if (!added || run_.op_types[type].kind != model::OpKind::kernel) return launch;
    launch.kernel = model::demangle(run_.op_types[type].symbol);
    launch.site = site;
    launch.conversion = transposes_for_cudnn(launch.kernel) ? Cause::operator_layout : conversion_at(site);
    const auto kernel = at_.view.kernels.find(launch.kernel);
    launch.fusable = kernel != at_.view.kernels.end() && model::is_framework(kernel->second.library) &&
                     (is_one_of(job_of(launch.kernel), {"elementwise", "reduce", "softmax"}) ||
                      starts_with_any(launch.kernel, {"cupy_", "wrapped_"})) &&
                     !launch.kernel.starts_with("triton_");
    return launch;
  }

  // Each kernel reads and writes its tensors once. The fused one does so about twice, as it has more of them.
  void close() {
    constexpr double kFewestKernels = 3, kPassesWhenFused = 2;
    std::set<std::string_view> all, computing;
    double total = 0;
    for (const auto& [launch, cost] : open_) {
      all.insert(launch->kernel);
      if (!launch->conversion) computing.insert(launch->kernel);
      total += cost.time;
    }
    const bool is_chain = computing.size() >= kFewestKernels && total > 0;
    const double saved = is_chain ? 1 - std::max(kPassesWhenFused / all.size(), longest_ / total) : 1;
    Tally* chain = is_chain ? &chains_[costliest_line()] : nullptr;
    for (const auto& [launch, cost] : open_) {
      if (!is_chain && !launch->conversion) continue;
      Tally& tally = is_chain ? *chain : launch->conversion == Cause::operator_precision ? casts_ : layouts_;
      tally.add(launch->kernel, launch->site, cost.count, saved * cost.time);
    }
    open_.clear();
    longest_ = 0;
  }

  model::Frame costliest_line() const {
    const Launch& top = *std::ranges::max_element(open_, {}, [](const auto& each) { return each.second.time; })->first;
    const CallPath& path = at_.view.paths.of_site(top.site);
    return path.package != nullptr ? *path.package : path.own.empty() ? model::Frame() : *path.own[path.shown];
  }

  model::Statement fusing(const Tally& chain) const {
    const uint32_t stack = run_.sites[chain.costliest_site()].stack;
    const auto in_optimizer = [&](uint32_t frame) { return contains(run_.frames[frame].file, "torch/optim/"); };
    if (stack != model::kNone && std::ranges::any_of(run_.stacks[stack], in_optimizer))
      return state(model::Advice::fused_optimizer, true);
    const auto is_softmax = [](const auto& kernel) { return job_of(kernel.first) == "softmax"; };
    if (std::ranges::any_of(chain.kernels, is_softmax) && at_.uses_pytorch() &&
        contains_any(at_.view.paths.of_site(chain.costliest_site()).innermost_function(), {"attention", "Attention"}))
      return state(SavingFact::fuse_attention);
    constexpr std::array<std::string_view, 3> kFrameworks{"PyTorch", "XLA", "CuPy"};
    const auto* framework = std::ranges::find(kFrameworks, at_.view.kernels.at(chain.kernels.begin()->first).library);
    return framework != kFrameworks.end() ? state(model::Advice::fuse_in_framework, framework - kFrameworks.begin())
                                          : state(SavingFact::fuse_kernels);
  }

  const Situation& at_;
  const model::Run& run_;
  std::map<std::pair<uint32_t, uint32_t>, Launch> launches_;  // by type and site
  std::map<const Launch*, GpuCost, BySiteAndKernel> open_;
  double longest_ = 0;
  std::map<model::Frame, Tally> chains_;  // by the line of their costliest kernel
  Tally casts_, layouts_;
};

void add_plain_float32(const Situation& at, Findings& findings) {
  constexpr double kGoodWithoutTensorCores = 0.8;
  const double part =
      kGoodWithoutTensorCores * at.card.peak(Arithmetic::f32) / (kGoodProduct * at.card.peak(Arithmetic::tensor_tf32));
  if (!(part < 1)) return;
  std::array<Tally, 2> tallies;
  for (const Use& use : at.view.uses) {
    if (use.kernel != nullptr && !use.kernel->library.empty() && uses_plain_float32(use.kernel->name))
      tallies.at(job_of(use.kernel->name) == "convolution" ? 1 : 0)
          .add(use.kernel->name, use.site, use.cost.count, (1 - part) * use.cost.shared);
  }
  for (const bool convolves : {false, true}) {
    findings.push_back(tallies.at(convolves ? 1 : 0)
                           .finding(at, Cause::kernel_choice, state(SavingFact::no_tensor_cores, convolves),
                                    tf32_advice(at.view, convolves)));
    findings.back().facts = {state(SavingFact::other_results)};
  }
}

// A small size makes a product wait for memory, and padding does not help that.
void add_odd_sizes(const Situation& at, Findings& findings) {
  constexpr int64_t kLargeSize = 256;
  const double peak = at.card.peak(Arithmetic::tensor_f16);
  std::map<int64_t, Tally> by_size;
  for (const Use& use : at.view.uses) {
    const std::optional<double> operations = product_operations(at, use);
    if (!operations) continue;
    const std::vector<model::Tensor>& inputs = innermost_operator(at, use.site)->inputs;
    std::vector<int64_t> sizes;
    for (const model::Tensor& matrix : inputs) {
      if (matrix.sizes.size() > 1 && is_one_of(matrix.type, {"f16", "bf16"}))
        sizes.insert(sizes.end(), matrix.sizes.end() - 2, matrix.sizes.end());
    }
    const auto odd = std::ranges::find_if(sizes, [](int64_t size) { return size % kTensorCoreMultiple != 0; });
    const double saved = use.cost.shared - use.cost.count * *operations / (kGoodProduct * peak);
    if (odd != sizes.end() && std::ranges::min(sizes) >= kLargeSize && saved > use.cost.shared / 2)
      by_size[*odd].add(use.kernel->name, use.site, use.cost.count, saved);
  }
  for (const auto& [size, tally] : by_size) {
    findings.push_back(tally.finding(at, Cause::operator_shape, state(SavingFact::odd_size, model::kCount(size)),
                                     state(model::Advice::pad_dimension, model::kCount(size),
                                           model::kCount(size + kTensorCoreMultiple - size % kTensorCoreMultiple))));
  }
}

}  // namespace

void advise_on_operators(const Situation& situation, Findings& findings) {
  if (situation.view.detail != nullptr) Chains(situation).report(findings);
  add_plain_float32(situation, findings);
  add_odd_sizes(situation, findings);
}

}  // namespace cuwhy::explain::advice
