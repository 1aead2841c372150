#pragma once

#include <algorithm>
#include <vector>

#include "model/run.h"

namespace cuwhy::model {

// A set of moments, as windows that are in order and do not touch.
class Windows {
 public:
  Windows() = default;
  explicit Windows(std::vector<Window> any) {
    std::ranges::sort(any, {}, &Window::start);
    for (const Window& window : any) {
      if (window.end <= window.start) continue;
      if (!windows_.empty() && window.start <= windows_.back().end) {
        windows_.back().end = std::max(windows_.back().end, window.end);
      } else {
        windows_.push_back(window);
      }
    }
    for (const Window& window : windows_) before_.push_back(before_.back() + window.end - window.start);
  }

  const std::vector<Window>& list() const { return windows_; }
  Ns total() const { return before_.back(); }

  // How much of the set lies before `moment`.
  Ns covered_until(Ns moment) const {
    const size_t next = std::ranges::upper_bound(windows_, moment, {}, &Window::end) - windows_.begin();
    return before_[next] + (next < windows_.size() ? std::max<Ns>(moment - windows_[next].start, 0) : 0);
  }

  // How much of [start, end) the set covers.
  Ns overlap(Ns start, Ns end) const { return end > start ? covered_until(end) - covered_until(start) : 0; }
  bool contains(Ns moment) const { return overlap(moment, moment + 1) > 0; }

  Windows without(const Windows& other) const {
    std::vector<Window> rest;
    auto hole = other.windows_.begin();
    for (Window window : windows_) {
      while (hole != other.windows_.end() && hole->end <= window.start) ++hole;
      for (auto next = hole; next != other.windows_.end() && next->start < window.end; ++next) {
        rest.push_back({window.start, next->start});
        window.start = next->end;
      }
      rest.push_back(window);
    }
    return Windows(std::move(rest));
  }

  Windows within(const Windows& other) const { return without(without(other)); }

 private:
  std::vector<Window> windows_;
  std::vector<Ns> before_{0};  // the total of the windows before each
};

}  // namespace cuwhy::model
