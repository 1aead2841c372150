#include "workflows/base_cache.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <set>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "run/installation.h"
#include "workflows/bisect_folder.h"
#include "workflows/built_files.h"

namespace cuwhy::workflows {
namespace {

constexpr size_t kMostBinariesKept = 8, kMostBuildsKept = 2;
constexpr uint64_t kLargestBuildKept = uint64_t{4} << 30;
// A build may fetch or read what no key covers, and that drifts.
constexpr std::chrono::days kLongestKept(7);
constexpr const char* kOrigin = "CUWHY_ORIGIN";
constexpr const char* kNativeArch = "arch=native";

std::string toolkit_versions() {
  std::set<fs::path> compilers{find_in_path("nvcc")};
  for (const fs::path& root : run::toolkit_roots()) compilers.insert(root / "bin/nvcc");
  const TempDir folder;
  std::string versions;
  for (const char* tool : {"cc", "c++", "gcc", "g++", "clang++", "python3"}) versions += stamp_of(find_in_path(tool));
  for (const fs::path& nvcc : compilers) {
    versions += stamp_of(nvcc);
    if (::access(nvcc.c_str(), X_OK) != 0) continue;
    run_process(
        {.arguments = {nvcc, "--version"}, .output = folder.path() / "out", .timeout = std::chrono::seconds(60)});
    versions += read_file(folder.path() / "out");
  }
  return versions;
}

// What the shell sets anew for the build is left out.
std::map<std::string, std::string> build_variables() {
  std::map<std::string, std::string> variables{{kOrigin, ""}};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    if (!name.empty() && !is_one_of(name, {"_", "PWD", "OLDPWD", "SHLVL", "TMPDIR"})) variables.emplace(name, text);
  }
  return variables;
}

// A workflow's own file mentions the variables that differ in each run.
std::set<std::string> mentioned_in(const Repository& repository, const std::string& commit,
                                   const std::map<std::string, std::string>& variables) {
  Words arguments{"grep", "--no-color", "--no-line-number", "--no-column", "-IohwF", "-e", kNativeArch};
  for (const auto& [name, text] : variables) arguments.insert(arguments.end(), {"-e", name});
  arguments.insert(arguments.end(), {commit, "--", ":!.github", ":!.gitlab-ci.yml", ":!*.md"});
  const Words found = items_of(try_git(repository.root, arguments).value_or(""));
  return {found.begin(), found.end()};
}

// With its times, links and permissions.
void copy_whole(const fs::path& source, const fs::path& target) {
  if (!run_process({.arguments = {"cp", "-a", "--", source, target}}).ok()) fail("it could not be copied");
}

}  // namespace

BaseCache::BaseCache(const Repository& repository, const std::string& commit, const std::string& build,
                     const Words& binaries)
    : binaries_(binaries) {
  const std::map<std::string, std::string> variables = build_variables();
  const std::set<std::string> mentioned = mentioned_in(repository, commit, variables);
  // Such a build reads files of the checkout, which no commit describes.
  if (contains(build, kOrigin) || mentioned.contains(kOrigin) || contains(build, repository.root.string() + "/"))
    return;
  std::string key = shell_join({"1", commit, repository.prefix, build}) + shell_join(binaries) + toolkit_versions();
  for (const std::string& word : rough_words(build)) key += word.starts_with('/') ? stamp_of(word) : "";
  for (const auto& [name, text] : variables) {
    if (mentioned.contains(name) || contains(build, name) ||
        starts_with_any(name, {"NVCC", "CUDA", "CMAKE", "TORCH_"}) || name.ends_with("FLAGS") ||
        (name.ends_with("PATH") && !name.starts_with("GITHUB_")) || is_one_of(name, {"CC", "CXX"}))
      key += text + '\0';
  }
  // A program that is to run may be built for this machine's processor and GPU.
  std::array<char, 256> host{};
  if (binaries.empty() || contains(build, "native") || mentioned.contains(kNativeArch))
    ::gethostname(host.data(), host.size() - 1);
  key += host.data();
  key_ = fmt::format("{:016x}", std::hash<std::string>()(key));
}

fs::path BaseCache::path() const { return cache_root() / "bases" / (binaries_.empty() ? "whole" : "binaries") / key_; }

std::optional<BaseCache::Kept> BaseCache::find() const {
  if (key_.empty()) return std::nullopt;
  try {
    // Its first item is where it was built, and the others are its files. A cleaner of caches may have taken some.
    const std::string list = read_file(path() / "list");
    const Words items = items_of(list, '\0');
    const fs::path files = path() / "files";
    std::error_code error;
    if (fs::last_write_time(path() / "list", error) < fs::file_time_type::clock::now() - kLongestKept)
      return std::nullopt;
    const auto is_there = [&](const std::string& file) { return fs::is_regular_file(files / file, error); };
    if (items.empty() || !std::all_of(items.begin() + 1, items.end(), is_there)) return std::nullopt;
    fs::last_write_time(path(), fs::file_time_type::clock::now(), error);
    return Kept{files, items[0]};
  } catch (const Error&) {
    return std::nullopt;
  }
}

Words BaseCache::copy_files(const fs::path& folder, const fs::path& target) const {
  Words files;
  if (binaries_.empty()) {
    uint64_t bytes = 0;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.is_symlink() || !entry.is_regular_file()) continue;
      bytes += entry.file_size();
      files.push_back(entry.path().lexically_relative(folder));
    }
    if (bytes > kLargestBuildKept) fail("it is larger than {}", byte_size(kLargestBuildKept));
    copy_whole(folder, target);
  }
  fs::create_directories(target);
  for (const std::string& pattern : binaries_) {
    for (const std::string& file : files_matching(folder, pattern)) {
      fs::create_directories((target / file).parent_path());
      fs::copy_file(folder / file, target / file, fs::copy_options::skip_existing);
      files.push_back(file);
    }
  }
  return files;
}

void BaseCache::keep(const fs::path& folder, const fs::path& built_in) const {
  const auto leaves = [](const std::string& binary) { return *fs::path(binary).lexically_normal().begin() == ".."; };
  if (key_.empty() || std::ranges::any_of(binaries_, leaves)) return;
  const fs::path bases = path().parent_path();
  fs::create_directories(bases);
  fs::permissions(bases, fs::perms::owner_all);
  const TempDir draft = TempDir::beside(path());
  const fs::path whole = draft.path() / "base";
  fs::create_directories(whole);
  std::string list = built_in.string() + '\0';
  for (const std::string& file : copy_files(folder, whole / "files")) list += file + '\0';
  write_file(whole / "list", list);
  fs::remove_all(path());
  std::error_code another_was_first;
  fs::rename(whole, path(), another_was_first);

  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  for (const fs::directory_entry& entry : fs::directory_iterator(bases)) {
    if (fs::exists(entry.path() / "list")) newest_first.emplace(entry.last_write_time(), entry.path());
  }
  for (size_t count = 0; const auto& [time, base] : newest_first) {
    if (++count > (binaries_.empty() ? kMostBuildsKept : kMostBinariesKept)) fs::remove_all(base);
  }
}

RestoredBase::RestoredBase(const BaseCache::Kept& kept, const fs::path& temporary)
    : temporary_(temporary), folder_(kept.built_in.parent_path()) {
  if (folder_.parent_path() != temporary.parent_path()) fail("it was built in another TMPDIR");
  const fs::path copy = temporary / kept.built_in.filename();
  try {
    copy_whole(kept.folder, copy);
    if (::renameat2(AT_FDCWD, temporary.c_str(), AT_FDCWD, folder_.c_str(), RENAME_NOREPLACE) != 0)
      fail("its folder is in use");
  } catch (const Error&) {
    fs::remove_all(copy);
    throw;
  }
}

RestoredBase::~RestoredBase() {
  std::error_code ignored;
  fs::rename(folder_, temporary_, ignored);
}

}  // namespace cuwhy::workflows
