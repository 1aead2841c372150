#include "probe/stacks/torch_library.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "probe/core/log.h"
#include "probe/core/probe.h"

namespace cuwhy::probe {
namespace {

constexpr size_t kWord = 8;
constexpr size_t kMostTensorsOfAList = 4;
constexpr size_t kMostDimensions = 64, kMostArguments = 32;

// A c10::IValue.
struct TorchValue {
  uintptr_t payload;
  uint32_t tag;
};

// A c10::ArrayRef.
template <class T>
struct TorchArray {
  const T* data;
  size_t size;
};

// The fields of a c10::TensorImpl from its sizes on.
struct TorchShape {
  static constexpr size_t kInline = 5;
  size_t rank;
  std::array<int64_t, 2 * kInline> extents;  // sizes, then strides; or their address
  int64_t storage_offset, elements;
  uint16_t type;
};

enum TorchScope : uint8_t { kOperatorScope, kNodeScope, kTorchScopes = 10 };

}  // namespace

// An at::RecordFunctionCallback, which is passed in memory. The spare bytes keep later fields at zero.
struct Torch::Callback {
  Callback(TorchObserver functions, TorchScope scope) : observer(functions), needs_inputs(scope == kOperatorScope) {
    scopes[scope] = true;
  }

  TorchObserver observer;
  double sampling_probability = 1;
  std::array<bool, kTorchScopes> scopes{};
  bool needs_inputs;
  std::array<bool, 29> spare{};
};

// Zeroes a list of two tensors, which PyTorch does by zeroing each. Every read is checked until all offsets are found.
// Then the same is done again, and what the unchecked functions read must be what was put in.
class Torch::SelfTest {
 public:
  explicit SelfTest(void* library) : library_(library) {}

  std::optional<Torch> run() {
    uint64_t (*add_local_callback)(Callback) = nullptr;
    uint64_t (*take_sequence)() = nullptr;
    void (*zero_all)(TorchArray<uintptr_t>) = nullptr;
    int32_t (*make_tensor)(int64_t, const int64_t*, const int64_t*, int32_t, int32_t, int32_t, uintptr_t**) = nullptr;
    int32_t (*delete_tensor)(uintptr_t*) = nullptr;
    if (!bind(torch_.add_callback_, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE") ||
        !bind(torch_.remove_callback_, "_ZN2at14removeCallbackEm") ||
        !bind(torch_.name_, "_ZNK2at14RecordFunction4nameEv") ||
        !bind(torch_.thread_, "_ZN2at14RecordFunction15currentThreadIdEv") ||
        !bind(torch_.next_sequence_, "_ZN2at15sequence_number4peekEv") ||
        !bind(take_sequence, "_ZN2at15sequence_number17get_and_incrementEv") ||
        !bind(add_local_callback, "_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE") ||
        !bind(zero_all, "_ZN2at4_ops14_foreach_zero_4callEN3c108ArrayRefINS_6TensorEEE") ||
        !bind(make_tensor, "aoti_torch_empty_strided") || !bind(delete_tensor, "aoti_torch_delete_tensor_object")) {
      return std::nullopt;
    }
    std::vector<std::unique_ptr<uintptr_t, decltype(delete_tensor)>> handles;
    for (const std::span<const int64_t> known : {std::span<const int64_t>(kSmall), std::span<const int64_t>(kLarge)}) {
      uintptr_t* handle = nullptr;
      if (make_tensor(known[1], &known[2], &known[2 + known[1]], static_cast<int32_t>(known[0]), 0, 0, &handle) != 0)
        return std::nullopt;
      tensors_.push_back(*handles.emplace_back(handle, delete_tensor));
    }
    while (take_sequence() + 1 < kSequence) {
    }
    running = this;
    add_local_callback({{on_start, [](const TorchRecord&, void*) { ++running->ended_; }}, kOperatorScope});
    zero_all({tensors_.data(), tensors_.size()});
    if (!find_shape() || torch_.inputs_ == 0 || torch_.first_field_ == 0 || !found_tensor_) return std::nullopt;
    checking_ = true;
    zero_all({tensors_.data(), tensors_.size()});
    const std::string both = std::string(as_tail(std::span(kSmall))).append(as_tail(std::span(kLarge)));
    return read_back_ == both + both && started_ == ended_ ? std::optional(torch_) : std::nullopt;
  }

 private:
  // As append_inputs() gives them: a transposed bf16 tensor, and an f64 one of too many dimensions to lie inline.
  static constexpr std::array<int64_t, 8> kSmall{15, 3, 2, 3, 7, 1, 14, 2};
  static constexpr std::array<int64_t, 14> kLarge{7, 6, 2, 1, 3, 1, 2, 2, 12, 12, 4, 4, 2, 1};
  static constexpr uint64_t kSequence = 77;

  using Words = std::array<uint64_t, 80>;
  static inline SelfTest* running = nullptr;

  template <class Function>
  bool bind(Function*& function, const char* symbol) {
    function = reinterpret_cast<Function*>(::dlsym(library_, symbol));
    return function != nullptr;
  }

  static Words words_at(uintptr_t address) {
    Words words{};
    read_memory(words.data(), address, sizeof words);
    return words;
  }

  static std::unique_ptr<int> on_start(const TorchRecord& record) {
    SelfTest& test = *running;
    ++test.started_;
    const std::string_view name = test.torch_.name(record);
    if (name != "aten::_foreach_zero_" && name != "aten::zero_") return nullptr;
    if (test.checking_) {
      test.torch_.append_inputs(record, test.read_back_);
    } else if (name == "aten::zero_") {
      test.find_tensor(reinterpret_cast<uintptr_t>(&record));
    } else {
      test.find_list(reinterpret_cast<uintptr_t>(&record));
    }
    return nullptr;
  }

  // The sequence number comes before the inputs. After them come an empty hash map in later versions, which points into
  // itself, then the outputs, and then the forward thread.
  void find_list(uintptr_t record) {
    constexpr size_t kArrayWords = 2, kMapWords = 7, kVectorWords = 3;
    const Words fields = words_at(record);
    for (size_t at = 1; at + kArrayWords < fields.size(); ++at) {
      if (fields[at - 1] != kSequence || fields[at + 1] != 1) continue;
      const size_t after = at + kArrayWords;
      const bool has_map = fields[after] == record + kWord * (after + kMapWords - 1);
      const Words value = words_at(fields[at]);
      const Words list = words_at(value[0]);
      for (size_t first = 1; first < 4; ++first) {
        const Words items = words_at(list[first]);
        if (list[first + 1] - list[first] != 2 * sizeof(TorchValue) || items[0] != tensors_[0] ||
            items[2] != tensors_[1]) {
          continue;
        }
        torch_.inputs_ = kWord * at;
        torch_.forward_thread_ = kWord * (after + (has_map ? kMapWords : 0) + kVectorWords);
        torch_.first_field_ = kWord * first;
        torch_.list_tag_ = static_cast<uint32_t>(value[1]);
        torch_.tensor_tag_ = static_cast<uint32_t>(items[1]);
        return;
      }
    }
  }

  void find_tensor(uintptr_t record) {
    const Words inputs = words_at(record + torch_.inputs_);
    const Words value = words_at(inputs[0]);
    if (inputs[1] == 1 && value[0] == tensors_[0] && static_cast<uint32_t>(value[1]) == torch_.tensor_tag_)
      found_tensor_ = true;
  }

  bool find_shape() {
    const Words small = words_at(tensors_[0]);
    const Words large = words_at(tensors_[1]);
    const auto rank_and_sizes = std::span(kSmall).subspan(1, 1 + kSmall[1]);
    const size_t at = std::ranges::search(small, rank_and_sizes, same_word).begin() - small.begin();
    torch_.rank_ = kWord * at;
    const auto extents = std::span(kLarge).subspan(2);
    return at + 1 < large.size() && same_word(large[at], kLarge[1]) &&
           std::ranges::equal(std::span<const uint64_t>(words_at(large[at + 1])).first(extents.size()), extents,
                              same_word);
  }

  static bool same_word(uint64_t word, int64_t number) { return word == static_cast<uint64_t>(number); }

  void* library_;
  Torch torch_;
  std::vector<uintptr_t> tensors_;
  bool found_tensor_ = false, checking_ = false;
  int started_ = 0, ended_ = 0;
  std::string read_back_;
};

std::string newly_loaded_torch() {
  struct Search {
    bool first = true;
    std::string path;
  } search;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* data) {
        static std::atomic<uint64_t> loads_seen = 0;
        auto& [first, path] = *static_cast<Search*>(data);
        if (std::exchange(first, false) && loads_seen.exchange(info->dlpi_adds) == info->dlpi_adds) return 1;
        if (std::string_view(info->dlpi_name).ends_with("/libtorch_cpu.so")) path = info->dlpi_name;
        return path.empty() ? 0 : 1;
      },
      &search);
  return search.path;
}

std::optional<Torch> Torch::tested(const std::string& path) {
  void* library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return library != nullptr ? SelfTest(library).run() : std::nullopt;
}

Torch::Observation Torch::observe(TorchObserver operators, TorchObserver nodes) const {
  return {add_callback_({operators, kOperatorScope}), add_callback_({nodes, kNodeScope})};
}

void Torch::stop_observing(Observation observation) const {
  for (const uint64_t handle : observation) remove_callback_(handle);
}

// Sparse and undefined tensors have no storage. Nested and symbolic ones keep their sizes elsewhere.
void Torch::append_tensor(uintptr_t tensor, std::string& bytes) const {
  const auto& shape = *reinterpret_cast<const TorchShape*>(tensor + rank_);
  if (shape.rank == 0 || shape.rank > kMostDimensions || field_at<uintptr_t>(tensor + first_field_) == 0) return;
  const bool is_inline = shape.rank <= TorchShape::kInline;
  const int64_t* sizes = is_inline ? shape.extents.data() : reinterpret_cast<const int64_t*>(shape.extents[0]);
  const int64_t* strides = sizes + (is_inline ? TorchShape::kInline : shape.rank);
  std::array<int64_t, 2 + 2 * kMostDimensions> words;
  words[0] = shape.type;
  words[1] = static_cast<int64_t>(shape.rank);
  uint64_t elements = 1;
  for (size_t axis = 0; axis < shape.rank; ++axis) {
    elements *= words[2 + axis] = sizes[axis];
    words[2 + shape.rank + axis] = strides[axis];
  }
  if (elements == static_cast<uint64_t>(shape.elements))
    bytes.append(as_tail(std::span(words).first(2 + 2 * shape.rank)));
}

void Torch::append_inputs(const TorchRecord& record, std::string& bytes) const {
  const auto inputs = field_at<TorchArray<TorchValue>>(reinterpret_cast<uintptr_t>(&record) + inputs_);
  for (const TorchValue& input : std::span(inputs.data, std::min(inputs.size, kMostArguments))) {
    if (input.tag == tensor_tag_) append_tensor(input.payload, bytes);
    if (input.tag != list_tag_) continue;
    const auto [begin, end] = field_at<std::array<const TorchValue*, 2>>(input.payload + first_field_);
    for (const TorchValue& item : std::span(begin, std::min<size_t>(end - begin, kMostTensorsOfAList))) {
      if (item.tag == tensor_tag_) append_tensor(item.payload, bytes);
    }
  }
}

NodeNumber Torch::number_of_node(const TorchRecord& record) const {
  const auto address = reinterpret_cast<uintptr_t>(&record);
  return {field_at<uint64_t>(address + forward_thread_), field_at<uint64_t>(address + inputs_ - kWord)};
}

}  // namespace cuwhy::probe
