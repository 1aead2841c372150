#include "explain/match/kernel_names.h"

#include <algorithm>
#include <set>
#include <vector>

#include "base/text.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

}  // namespace

std::string_view without_ellipsis(std::string_view name) {
  return name.ends_with("...") || name.ends_with("…") ? name.substr(0, name.size() - 3) : name;
}

std::string telling_words(std::string_view name, bool with_namespaces) {
  static const std::set<std::string_view> kUnsure{"void",      "const",   "volatile", "__restrict__", "restrict",
                                                  "anonymous", "unnamed", "instance", "namespace"};
  std::vector<std::string_view> words;
  for (size_t at = 0; at < name.size();) {
    size_t end = at;
    while (end < name.size() && is_word_character(name[end])) ++end;
    std::string_view word = name.substr(at, end - at);
    const std::string_view rest = name.substr(end);
    const bool casts = rest.starts_with('=') ||
                       (rest.size() > 1 && rest[0] == ')' && (std::isdigit(rest[1] & 0xff) != 0 || rest[1] == '-'));
    at = std::max(end, at + 1);
    if (casts && !words.empty() && words.back() == "unsigned") words.pop_back();
    if (word.empty() || casts || kUnsure.contains(word) || word.starts_with("_GLOBAL__N_") ||
        (!with_namespaces && rest.starts_with("::"))) {
      continue;
    }
    if (std::isdigit(word[0] & 0xff) != 0) word = word.substr(0, word.find_last_not_of("uUlL") + 1);
    words.push_back(word == "true" ? "1" : word == "false" ? "0" : word);
  }
  std::string text;
  for (const std::string_view word : words) text.append(word).push_back(' ');
  return text;
}

std::string stable_name(std::string_view name) {
  std::string text;
  for (size_t at = 0; at < name.size();) {
    size_t end = at;
    while (end < name.size() && is_word_character(name[end])) ++end;
    const std::string_view word = name.substr(at, std::max<size_t>(end - at, 1));
    const bool generated = name.substr(end).starts_with("::") &&
                           (starts_with_any(word, {"_INTERNAL_", "_GLOBAL__N_", "CUB_", "THRUST_", "_V_"}) ||
                            (word.size() == 3 && word.starts_with("__")));
    if (!generated) text += word;
    at += word.size() + (generated ? 2 : 0);
  }
  return text;
}

std::string without_lambda_numbers(std::string_view name) {
  std::string text;
  for (const char c : name) {
    if (std::isdigit(c & 0xff) == 0 || !text.ends_with('#')) text += c;
  }
  return text;
}

std::vector<std::string> template_arguments(std::string_view name) {
  const std::string text = model::without_signature(name);
  std::vector<std::string> arguments;
  int depth = 0;
  for (const char c : text.ends_with('>') ? std::string_view(text) : "") {
    if (depth > 0 && (c == '>' || c == ')' || c == '}')) --depth;
    if (depth == 1 && c == ',') {
      arguments.emplace_back();
    } else if (depth > 0 && c != ' ') {
      arguments.back() += c;
    }
    if ((c == '<' || c == '(' || c == '{') && depth++ == 0) arguments.assign(1, "");
  }
  return arguments;
}

std::string origin_of(std::string_view name) {
  const std::string functor = model::user_functor(name);
  return functor.empty() ? model::base_name(name) : functor;
}

std::vector<std::string> purpose_words(std::string_view origin) {
  std::vector<std::string> words = words_of_name(origin);
  std::erase_if(words, [](const auto& word) { return is_one_of(word, {"kernel", "cuda", "gpu", "lambda"}); });
  return words;
}

std::string_view job_of(std::string_view name) {
  // The first that fits counts: convolutions and attention are made of products, and say so in their names.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 24> kMarks{{{"elementwise", "elementwise"},
                                                                                  {"flash", "attention"},
                                                                                  {"fmha", "attention"},
                                                                                  {"sdpa", "attention"},
                                                                                  {"attn_", "attention"},
                                                                                  {"fprop", "convolution"},
                                                                                  {"dgrad", "convolution"},
                                                                                  {"wgrad", "convolution"},
                                                                                  {"convolve", "convolution"},
                                                                                  {"winograd", "convolution"},
                                                                                  {"scudnn", "convolution"},
                                                                                  {"gemm", "gemm"},
                                                                                  {"gemv", "gemm"},
                                                                                  {"nvjet", "gemm"},
                                                                                  {"splitkreduce", "gemm"},
                                                                                  {"cijk_", "gemm"},
                                                                                  {"fft", "fft"},
                                                                                  {"softmax", "softmax"},
                                                                                  {"sort", "sort"},
                                                                                  {"scan", "scan"},
                                                                                  {"nccl", "collective"},
                                                                                  {"reduce", "reduce"},
                                                                                  {"norm", "norm"},
                                                                                  {"bn_", "norm"}}};
  std::string text = model::without_signature(name);
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto* found = std::ranges::find_if(kMarks, [&](const auto& mark) { return contains(text, mark.first); });
  return found != kMarks.end() ? found->second : std::string_view();
}

std::string functor_of(std::string_view name) {
  const std::string text = model::without_signature(name);
  const size_t open = text.find('<');
  if (open == std::string::npos) return {};
  // Wrappers, and what only carries data, stand beside the functor.
  constexpr size_t kShortestFunctor = 8;
  const std::string words = telling_words(std::string_view(text).substr(open), false);
  for (const std::string_view word : split(words, ' ')) {
    const bool generic =
        starts_with_any(word, {"TensorIterator", "gpu_kernel", "OffsetCalc", "TrivialOffset", "AUnaryFunctor",
                               "BUnaryFunctor", "BinaryFunctor", "func_wrapper", "BFloat16", "operator", "unsigned",
                               "ReduceOp", "Load", "Store", "Float8", "TensorList", "__nv_", "__half"});
    if (!generic && word.size() >= kShortestFunctor) return std::string(word);
  }
  return {};
}

}  // namespace cuwhy::explain
