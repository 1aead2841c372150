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
    if (!std::ranges::is_sorted(any, {}, &Window::start)) std::ranges::sort(any, {}, &Window::start);
    for (const Window& window : any) {
      if (window.end <= window.start) continue;
      if (!windows_.empty() && window.start <= windows_.back().end) {
        windows_.back().end = std::max(windows_.back().end, window.end);
      } else {
        windows_.push_back(window);
      }
    }
    for (const Window& window : windows_) before_.push_back(before_.back() + (window.end - window.start));
  }

  // Answers like the set, without a search while the moments stay near each other.
  class Cursor {
   public:
    explicit Cursor(const Windows& set) : set_(set) {}

    Ns covered_until(Ns moment) {
      if (moment < from_ || moment >= next_.end) seek(moment);
      return before_ + (moment > next_.start ? moment - next_.start : 0);
    }
    Ns overlap(Ns start, Ns end) {
      if (end <= start) return 0;
      const Ns earlier = covered_until(start);
      return covered_until(end) - earlier;
    }

   private:
    void seek(Ns moment) {
      const std::vector<Window>& windows = set_.windows_;
      const size_t next = std::ranges::upper_bound(windows, moment, {}, &Window::end) - windows.begin();
      from_ = next > 0 ? windows[next - 1].end : INT64_MIN;
      next_ = next < windows.size() ? windows[next] : Window{INT64_MAX, INT64_MAX};
      before_ = set_.before_[next];
    }

    const Windows& set_;
    Ns from_ = INT64_MAX;  // the end of the window before `next_`
    Window next_;
    Ns before_ = 0;
  };

  const std::vector<Window>& list() const { return windows_; }
  Ns total() const { return before_.back(); }

  // How much of the set lies before `moment`.
  Ns covered_until(Ns moment) const { return Cursor(*this).covered_until(moment); }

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
