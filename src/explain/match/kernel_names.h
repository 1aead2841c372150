#pragma once

// What a kernel's name keeps when another tool prints it, or another version of a library has it.

#include <string>
#include <vector>

namespace cuwhy::explain {

std::string_view without_ellipsis(std::string_view name);

// Each tool spells a name its own way: `float const*` or `const float *`, `<4>`, `<(int)4>` or `<int=4>`, `<unnamed>`
// or `(anonymous namespace)`. These are the words that no tool changes, each followed by a space.
std::string telling_words(std::string_view name, bool with_namespaces);

// Without the namespaces that hold a hash of the build folder, or the version and architectures of Thrust, CUB and
// libcu++.
std::string stable_name(std::string_view name);

// Lambdas are numbered in the order of the source: "{lambda(int)#2}" becomes "{lambda(int)#}".
std::string without_lambda_numbers(std::string_view name);

// Those of the kernel itself, not of its namespaces or parameters.
std::vector<std::string> template_arguments(std::string_view name);

// What the instances of one piece of source code share: the user's functor, or else the base name.
std::string origin_of(std::string_view name);

// The words of that, without those that any kernel's name may hold.
std::vector<std::string> purpose_words(std::string_view origin);

// What a library's kernel does, such as "gemm", "fft" or "elementwise". Empty if its name does not say.
std::string_view job_of(std::string_view name);

// For a generic kernel, the functor that does the work, without its types: "MulFunctor". Otherwise empty.
std::string functor_of(std::string_view name);

}  // namespace cuwhy::explain
