// Repeats a chain of the kernels of links.h, with copies, waits and allocations between them, through the driver API.
// README.md lists its arguments.
#include <cuda.h>
#include <sys/mman.h>

#include <array>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <map>
#include <random>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "standin/links.h"
#include "standin/simulated_clock.h"

namespace {

constexpr unsigned kBlock = 128;
constexpr size_t kPoolBytes = 2 << 20;

void must(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "CUDA error %d\n", result);
  std::exit(1);
}

std::vector<std::string> parts_of(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

void* pointer_to(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

// [TARGET=]VERB[:OPERAND[,OPERAND]]
struct Action {
  std::string target, verb;
  std::vector<std::string> operands;

  explicit Action(std::string word) {
    if (const size_t equals = word.find('='); equals != std::string::npos) {
      target = word.substr(0, equals);
      word.erase(0, equals + 1);
    }
    verb = word.substr(0, word.find(':'));
    if (verb != word) operands = parts_of(word.substr(verb.size() + 1), ',');
  }
};

class Chain {
 public:
  explicit Chain(std::map<std::string, std::string> options) : options_(std::move(options)) {
    std::ostringstream cubin;
    cubin << std::ifstream(STANDIN_LINKS_STEM + option("build", "plain") + ".cubin").rdbuf();
    must(cuInit(0));
    must(cuDevicePrimaryCtxRetain(&context_, 0));
    must(cuCtxSetCurrent(context_));
    must(cuModuleLoadData(&module_, cubin.str().data()));
    for (CUstream& stream : streams_) must(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    if (options_.contains("pool")) must(cuMemAlloc(&pool_, kPoolBytes));
  }

  void run(const std::vector<Action>& actions) {
    for (const Action& action : actions) {
      for (const std::string& name : action.operands) make(name);
      if (!action.target.empty()) make(action.target);
    }
    for (; step_ < std::stoul(option("steps", "12")); ++step_) {
      for (const Action& action : actions) act_where_asked(action);
    }
    must(cuCtxSynchronize());
    if (options_.contains("print")) use(option("print"));
    std::ofstream file(option("append"), std::ios::app);
    if (file.is_open()) file << checksum_ << "\n";
    if (!file.is_open() && options_.contains("print")) std::cout << "sum " << sum_ << "\n";
  }

 private:
  std::string option(const std::string& name, const std::string& otherwise = "") const {
    return options_.contains(name) ? options_.at(name) : otherwise;
  }

  size_t bytes() const { return count_ * (brain_ ? sizeof(standin::Brain) : sizeof(float)); }
  static bool is_on_host(const std::string& name) { return name.starts_with("pinned") || name.starts_with("pageable"); }

  void allocate(const std::string& name) {
    CUdeviceptr& address = arrays_[name];
    if (name.starts_with("pinned")) {
      must(cuMemHostAlloc(reinterpret_cast<void**>(&address), bytes(), 0));
    } else if (name.starts_with("pageable")) {
      const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address != 0 ? MAP_FIXED : 0);
      address =
          reinterpret_cast<CUdeviceptr>(::mmap(pointer_to(address), bytes(), PROT_READ | PROT_WRITE, flags, -1, 0));
    } else if (pool_ != 0) {
      address = pool_;
      pool_ += bytes();
    } else {
      must(cuMemAlloc(&address, bytes()));
    }
  }

  // An array starts with values that follow from its name.
  void make(const std::string& name) {
    if (arrays_.contains(name)) return;
    allocate(name);
    std::mt19937 random(options_.contains("unseeded") ? std::random_device()() : std::hash<std::string>()(name));
    std::normal_distribution<float> normal;
    std::vector<float> values(count_);
    for (float& value : values) value = normal(random);
    const std::vector<standin::Brain> halves(values.begin(), values.end());
    const void* source = brain_ ? static_cast<const void*>(halves.data()) : values.data();
    if (is_on_host(name)) {
      std::memcpy(pointer_to(arrays_.at(name)), source, bytes());
    } else {
      must(cuMemcpyHtoD(arrays_.at(name), source, bytes()));
    }
  }

  void use(const std::string& name) {
    std::string values(bytes(), 0);
    if (is_on_host(name)) {
      std::memcpy(values.data(), pointer_to(arrays_.at(name)), bytes());
    } else {
      must(cuMemcpyDtoH(values.data(), arrays_.at(name), bytes()));
    }
    checksum_ = 31 * checksum_ + std::hash<std::string>()(values);
    for (unsigned i = 0; i < count_; ++i) {
      const auto* start = static_cast<const void*>(values.data());
      sum_ += std::abs(brain_ ? +static_cast<const standin::Brain*>(start)[i] : static_cast<const float*>(start)[i]);
    }
  }

  void launch(const Action& action) {
    CUfunction& function = functions_[action.verb];
    if (function == nullptr)
      must(cuModuleGetFunction(&function, module_, (action.verb + (brain_ ? "_bf16" : "_f32")).c_str()));
    CUdeviceptr a = arrays_.at(action.operands.at(0)), out = arrays_.at(action.target);
    CUdeviceptr b = action.operands.size() > 1 ? arrays_.at(action.operands[1]) : 0;
    int dawdles = 500;
    unsigned count = std::stoul(option("reach", std::to_string(count_)));
    std::vector<void*> parameters{&a, &b, &out, &count};
    if (option("build") == "gained") parameters.insert(parameters.begin() + 2, &dawdles);
    must(cuLaunchKernel(function, count / kBlock, 1, 1, kBlock, 1, 1, 0, stream(), parameters.data(), nullptr));
  }

  CUstream stream() const { return streams_.at(on_other_stream_ && !options_.contains("one_stream") ? 1 : 0); }

  void act(const Action& action) {
    const std::string& verb = action.verb;
    const auto operand = [&] { return arrays_.at(action.operands.at(0)); };
    if (verb == "wait") {
      must(cuCtxSynchronize());
    } else if (verb == "wait_for_stream") {
      must(cuStreamSynchronize(stream()));
    } else if (verb == "think") {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    } else if (verb == "switch_stream") {
      on_other_stream_ = !on_other_stream_;
    } else if (verb == "transfer") {
      must(cuMemcpyAsync(arrays_.at(action.target), operand(), bytes(), stream()));
    } else if (verb == "zero") {
      must(cuMemsetD8Async(operand(), 0, bytes(), stream()));
    } else if (verb == "allocate") {
      allocate(action.operands.at(0));
    } else if (verb == "free") {
      must(is_on_host(action.operands.at(0)) ? cuMemFreeHost(pointer_to(operand())) : cuMemFree(operand()));
    } else if (verb == "rewrite") {
      std::memset(pointer_to(operand()), 0x3c + static_cast<int>(step_ % 4), bytes());
    } else if (verb == "use") {
      use(action.operands.at(0));
    } else {
      launch(action);
    }
  }

  void act_where_asked(const Action& action) {
    if (std::exchange(in_thread_, action.verb == "in_thread")) {
      std::thread([&] {
        standin::drive_clock();
        must(cuCtxSetCurrent(context_));
        act(action);
      }).join();
    } else if (!in_thread_) {
      act(action);
    }
  }

  std::map<std::string, std::string> options_;
  bool brain_ = option("type") == "bf16";
  unsigned count_ = std::stoul(option("count", "2560"));
  CUcontext context_ = nullptr;
  CUmodule module_ = nullptr;
  std::array<CUstream, 2> streams_{};
  std::map<std::string, CUfunction> functions_;
  std::map<std::string, CUdeviceptr> arrays_;
  CUdeviceptr pool_ = 0;
  bool on_other_stream_ = false, in_thread_ = false;
  size_t step_ = 0, checksum_ = 0;
  double sum_ = 0;
};

}  // namespace

int main(int count, char** arguments) try {
  std::map<std::string, std::string> options;
  std::vector<Action> actions;
  for (const std::string word : std::vector(arguments + 1, arguments + count)) {
    if (word.starts_with("--")) {
      options[word.substr(2, word.find('=') - 2)] = word.substr(word.find('=') + 1);
    } else {
      actions.emplace_back(word);
    }
  }
  standin::drive_clock();
  Chain(options).run(actions);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
