// A real PyTorch on the CPU, whose operators launch the stand-in's kernels. CUWHY_TORCH_PYTHON names its interpreter.
#include <cstdlib>
#include <set>

#include "probe/evidence.h"

namespace cuwhy::test {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

class PyTorch : public OnStandIn {
 protected:
  void SetUp() override {
    const char* interpreter = std::getenv("CUWHY_TORCH_PYTHON");
    if (interpreter == nullptr) GTEST_SKIP() << "CUWHY_TORCH_PYTHON is not set";
    interpreter_ = interpreter;
    environment["PYTHONPATH"] = CUWHY_SOURCE_DIR "/tests/standin";
  }

  // The first line of `source` is line 4. One pass is enough, and PyTorch starts slowly.
  void trace(const std::string& operators, const std::string& source, std::string steps = "context sync") {
    for (const std::string_view name : split(operators, ' ')) {
      if (!name.empty()) steps += fmt::format(" launch_in={}", name);
    }
    write_file(path("train.py"),
               fmt::format("import torch, standin\nfrom torch import nn\nstandin.run('{}')\n{}", steps, source));
    run_ = detail_of("[ $CUWHY_PASS = detail ] || exec " + app("sync") + "; " +
                     shell_join({interpreter_, "-B", "train.py"}));
    EXPECT_THAT(run_.problems, IsEmpty());
  }

  // Each distinct scope of a kernel's launches, with the script's lines, innermost first.
  std::set<std::string> paths_of(const std::string& kernel, bool with_inputs = false) const {
    std::set<std::string> paths;
    for (const model::Site& site : run_.sites) {
      if (site.kernel != kernel) continue;
      std::vector<uint32_t> lines;
      for (const model::Frame& frame : own_frames(run_, site.stack)) {
        if (frame.file.ends_with("train.py")) lines.push_back(frame.line);
      }
      paths.insert(fmt::format("{} @ {}", scope_text(run_, site, with_inputs), fmt::join(lines, " ")));
    }
    return paths;
  }

  model::Run run_;
  std::string interpreter_;
};

TEST_F(PyTorch, OperatorsHaveTheirInputs) {
  trace("neg cat sin", R"(x = torch.zeros(2, 3, 4, 5, dtype=torch.bfloat16)
x.neg()
x.contiguous(memory_format=torch.channels_last).neg()
x.long().transpose(0, 3).neg()
torch.zeros(2, 1, 2, 1, 2, 4, dtype=torch.double)[..., :2].neg()
torch.tensor(1.0).neg()
torch.cat([torch.zeros(size) for size in range(1, 7)])
torch.eye(2).to_sparse().sin()
)");
  EXPECT_THAT(paths_of("neg", true),
              UnorderedElementsAre("unknown: aten::neg(bf16[2,3,4,5] contiguous) @ 5",
                                   "unknown: aten::neg(bf16[2,3,4,5] channels-last) @ 6",
                                   "unknown: aten::neg(i64[5,3,4,2] transposed) @ 7",
                                   "unknown: aten::neg(f64[2,1,2,1,2,2] strided) @ 8", "unknown: aten::neg @ 9"));
  EXPECT_THAT(paths_of("cat", true),
              ElementsAre("unknown: aten::cat(f32[1] contiguous, f32[2] contiguous, f32[3] contiguous, f32[4] "
                          "contiguous) @ 10"));
  EXPECT_THAT(paths_of("sin", true), Contains("unknown: aten::sin @ 11"));
}

TEST_F(PyTorch, BackwardWorkHasTheLineAndLayerOfItsForwardOperator) {
  trace("addmm sum gelu_backward", R"(import threading
class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = nn.Linear(4, 4)
    def forward(self, x):
        x = self.up(x)
        return nn.functional.gelu(x)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList([Block(), Block()])
    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return x
net = Net()
for on_thread in False, True:
    y = net(torch.ones(2, 4))
    thread = threading.Thread(target=y.backward, args=[torch.ones(2, 4)])
    (thread.start(), thread.join()) if on_thread else thread.run()
)");
  // The very first operator runs before the modules can be asked for their names.
  EXPECT_THAT(paths_of("addmm"), UnorderedElementsAre("forward in Linear: aten::linear > aten::addmm @ 10 18 22",
                                                      "forward in blocks.0.up: aten::linear > aten::addmm @ 10 18 22",
                                                      "forward in blocks.1.up: aten::linear > aten::addmm @ 10 18 22"));
  EXPECT_THAT(paths_of("gelu_backward"),
              ElementsAre("backward in blocks.0: GeluBackward0 > aten::gelu_backward, of aten::gelu @ 11 18 22",
                          "backward in blocks.1: GeluBackward0 > aten::gelu_backward, of aten::gelu @ 11 18 22"));
  // The engine sums the bias's gradient after the node has returned.
  EXPECT_THAT(
      paths_of("sum"),
      Contains("backward in blocks.1.up: AddmmBackward0 > aten::sum, of aten::linear > aten::addmm @ 10 18 22"));
}

TEST_F(PyTorch, ThreadsThatNumberTheirNodesAlikeStayApart) {
  trace("cos", R"(import threading
x = torch.ones(2, requires_grad=True)
results = []
first = lambda: results.append(x.sin())
second = lambda: results.append(x.sin())
for target in first, second:
    thread = threading.Thread(target=target)
    thread.start()
    thread.join()
results[0].backward(torch.ones(2))
)");
  EXPECT_THAT(paths_of("cos"), ElementsAre("backward: SinBackward0 > aten::cos, of aten::sin @ 7"));
}

TEST_F(PyTorch, WatchingBeginsLateOnAnyThreadWhileOthersRunOperators) {
  trace("", R"(import threading
x = torch.ones(2, requires_grad=True)
early = x.sin()
thread = threading.Thread(target=standin.run, args=["context sync launch_in=cos"])
thread.start()
while thread.is_alive():
    x.exp().sum().backward()
late = x.sin()
early.backward(torch.ones(2))
late.backward(torch.ones(2))
)",
        "");
  EXPECT_THAT(paths_of("cos"), ElementsAre("backward: SinBackward0 > aten::cos @ 12",
                                           "backward: SinBackward0 > aten::cos, of aten::sin @ 11"));
}

TEST_F(PyTorch, TimedPassesRegisterNoCallback) {
  write_file(path("train.py"), R"(import torch, standin, ctypes, os
standin.run("launch=scale sync")
library = ctypes.CDLL("libtorch_cpu.so", os.RTLD_NOLOAD)
library._ZN2at18hasGlobalCallbacksEv.restype = ctypes.c_bool
print(os.environ["CUWHY_PASS"], library._ZN2at18hasGlobalCallbacksEv(), file=open("seen", "a"))
)");
  record(shell_join({interpreter_, "-B", "train.py"}));
  const std::string seen = read_file(path("seen"));
  const std::vector<std::string_view> lines = split(trim(seen), '\n');
  EXPECT_THAT(std::set(lines.begin(), lines.end()), ElementsAre("clock False", "detail True", "timeline False"));
}

TEST_F(PyTorch, CustomFunctionsAndRecomputedModules) {
  trace("neg tanh", R"(from torch.utils.checkpoint import checkpoint
class Flip(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.neg()
    @staticmethod
    def backward(ctx, gradient):
        return gradient.neg()
squash = nn.Tanh()
def body(x):
    return squash(x)
y = Flip.apply(torch.ones(2, requires_grad=True))
y = checkpoint(body, y, use_reentrant=True)
y.sum().backward()
)");
  EXPECT_THAT(paths_of("neg"),
              ElementsAre("backward: FlipBackward > aten::neg, of Flip @ 15", "forward: Flip > aten::neg @ 8 15"));
  EXPECT_THAT(paths_of("tanh"), ElementsAre("backward in Tanh: CheckpointFunctionBackward > aten::tanh @ 14 17",
                                            "forward in Tanh: CheckpointFunction > aten::tanh @ 14 16"));
}

TEST_F(PyTorch, AModuleDoesNotInheritTheNameOfOneThatDiedAtItsAddress) {
  trace("tanh", R"(x = torch.ones(2)
for name in "abcdef":
    net = nn.Sequential()
    net.add_module(name, nn.Tanh())
    net(x), net(x)
    del net
)");
  EXPECT_THAT(paths_of("tanh"), testing::SizeIs(7));
  EXPECT_THAT(paths_of("tanh"), Contains("forward in f: aten::tanh @ 8"));
}

TEST_F(PyTorch, ACompiledRegionHasTheLineThatCalledIt) {
  trace("cos", R"(@torch.compile(backend="aot_eager")
def region(x):
    return x.sin()
x = torch.ones(2, requires_grad=True)
for _ in range(2):
    y = region(x)
    y.backward(torch.ones(2))
)");
  EXPECT_THAT(paths_of("cos"), Contains(testing::MatchesRegex(
                                   "backward: CompiledFunctionBackward > aten::cos, of .*CompiledFunction @ [4-6] 9")));
}

TEST_F(PyTorch, TheProgramKeepsItsResultsErrorsProfilerAndWorkers) {
  trace("neg", R"(x = torch.ones(2)
try:
    torch.ones(2, 3) @ torch.ones(2, 3)
except RuntimeError:
    x.neg()
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], record_shapes=True) as profile:
    assert x.neg().tolist() == [-1, -1]
assert [(event.name, event.input_shapes) for event in profile.events()][0] == ("aten::neg", [[2]])
assert len(list(torch.utils.data.DataLoader([x, x], num_workers=1, multiprocessing_context="fork"))) == 2
torch.nested.nested_tensor([x, torch.ones(3)]).abs()
torch.empty(2, device="meta").abs()
)");
  EXPECT_THAT(paths_of("neg"), ElementsAre("unknown: aten::neg @ 10", "unknown: aten::neg @ 8"));
}

class EvaluatingJob : public PyTorch {
 protected:
  // It makes an optimizer unless `evaluations` is negative.
  std::string job(int evaluations) {
    write_file(path("train.py"), R"(import sys, torch, standin
standin.run("context sync launch_in=addmm launch_in=gelu launch_in=gelu_backward")
net = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.GELU())
evaluations = int(sys.argv[1])
optimizer = torch.optim.AdamW(net.parameters()) if evaluations > 0 else None
for step in range(10**9):
    loss = net(torch.ones(2, 4)).sum()
    standin.run("launch=scale,us=10000 sync")
    if step >= abs(evaluations):
        loss.backward()
)");
    return shell_join({interpreter_, "-B", "train.py", std::to_string(evaluations)});
  }

  model::Run trace_of(int evaluations, const std::string& budget) {
    const Outcome outcome = cuwhy({"record", "--stop-early", "--budget", budget, "--runs", "1", "-o", "job.cuwhy", "--",
                                   "/bin/sh", "-c", job(evaluations)});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return *load("job.cuwhy").sides.at(0).detail();
  }

  static constexpr int kForever = 100'000'000;
};

TEST_F(EvaluatingJob, IsStoppedOnlyInItsTraining) {
  const model::Run run = trace_of(400, "150");
  EXPECT_TRUE(kernel_counts(run).contains("gelu_backward"));
  EXPECT_THAT(run.problems, IsEmpty());
}

TEST_F(EvaluatingJob, IsNotWaitedForWithoutAnOptimizer) { EXPECT_THAT(trace_of(-kForever, "150").problems, IsEmpty()); }

TEST_F(EvaluatingJob, ThatNeverTrainsGetsANote) { EXPECT_EQ(trace_of(kForever, "40").problems.size(), 1); }

TEST_F(EvaluatingJob, IsNotComparedWithOneThatTrains) {
  const Outcome outcome = cuwhy({"run", "-q", "--stop-early", "--budget", "40", job(1), job(kForever)});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("--budget"));
}

using UnknownPyTorch = OnStandIn;

TEST_F(UnknownPyTorch, CallsKeepTheirStacks) {
  fs::copy_file(CUWHY_STANDIN_LIBRARIES "/libnvidia-ml.so.1", path("libtorch_cpu.so"));
  const model::Run run = detail_of(app("sync dlopen=./libtorch_cpu.so launch=scale sync"));
  EXPECT_THAT(run.problems, ElementsAre(testing::HasSubstr("self-test")));
  EXPECT_THAT(run.scopes, IsEmpty());
  const model::Site& launch = run.sites.at(run.calls.at(run.ops.at(0).call).site);
  EXPECT_EQ(place_of(own_frames(run, launch.stack).at(0)),
            "standin::launch_kernel " + site_in("steps_cuda.cpp", "launch"));
}

}  // namespace
}  // namespace cuwhy::test
