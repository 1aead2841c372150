// A list of events that may be far too long to hold as structs. Packed, an event takes two or three bytes, and a walk
// unpacks one block at a time. So events are read by value, and changed only through edit().
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <memory>
#include <mutex>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cuwhy::model {

// Unpacked, a block still fits a core's cache. Recordings hold these blocks, so the number is part of their format.
constexpr size_t kEventsInABlock = 1 << 15;

// For Op, Call, Sample and Phase. A block is never empty. Unpacking throws Error unless it fills `events` exactly.
template <class Event>
std::string pack_block(std::span<const Event> events);
template <class Event>
void unpack_block(std::string_view block, std::span<Event> events);

template <class Event>
class Events {
 public:
  class Iterator;
  class Reader;
  class Packer;
  using value_type = Event;
  using const_iterator = Iterator;

  Events() = default;
  Events(std::initializer_list<Event> events) : loose_(events) {}
  // All blocks but the last are full.
  static Events of_blocks(std::vector<std::string> blocks, size_t size) {
    Events events;
    events.packed_ = std::make_shared<Packed>();
    events.packed_->blocks = std::move(blocks);
    events.packed_->size = size;
    return events;
  }

  size_t size() const { return packed_ ? packed_->size : loose_.size(); }
  bool empty() const { return size() == 0; }
  Iterator begin() const { return Iterator(*this); }
  Iterator end() const { return Iterator(size()); }
  bool operator==(const Events& other) const { return std::ranges::equal(*this, other); }

  // Quick near the event that was last asked for. For scattered events, use a Reader.
  Event operator[](size_t index) const {
    if (!packed_) return loose_[index];
    const std::lock_guard lock(packed_->mutex);
    if (const size_t block = index / kEventsInABlock; block != packed_->last_block) {
      packed_->last_block = SIZE_MAX;
      packed_->unpack(block, packed_->last);
      packed_->last_block = block;
    }
    return packed_->last[index % kEventsInABlock];
  }
  Event at(size_t index) const { return index < size() ? (*this)[index] : throw std::out_of_range("no such event"); }
  Event front() const { return (*this)[0]; }
  Event back() const { return (*this)[size() - 1]; }

  // Unpacks them all.
  std::vector<Event>& edit() {
    if (packed_) {
      loose_.reserve(size());
      for (const Event& event : *this) loose_.push_back(event);
      packed_.reset();
    }
    return loose_;
  }
  void push_back(const Event& event) { edit().push_back(event); }

  // Copies of packed events share their blocks.
  Events packed() const { return packed_ ? *this : pack(loose_); }
  static Events pack(std::span<const Event> events) {
    Packer packer;
    for (const Event& event : events) packer.add(event);
    return packer.done();
  }
  std::span<const std::string> blocks() const { return packed_ ? packed_->blocks : std::span<const std::string>(); }

 private:
  struct Packed {
    std::vector<std::string> blocks;
    size_t size = 0;

    std::mutex mutex;  // of the two below, which serve operator[]
    size_t last_block = SIZE_MAX;
    std::vector<Event> last;

    void unpack(size_t block, std::vector<Event>& events) const {
      events.resize(std::min(kEventsInABlock, size - block * kEventsInABlock));
      unpack_block<Event>(blocks[block], events);
    }
  };

  std::vector<Event> loose_;  // empty if they are packed
  std::shared_ptr<Packed> packed_;
};

template <class Event>
class Events<Event>::Iterator {
 public:
  using value_type = Event;
  using difference_type = ptrdiff_t;
  using iterator_category = std::forward_iterator_tag;

  Iterator() = default;
  explicit Iterator(size_t end) : index_(end) {}
  explicit Iterator(const Events& events)
      : packed_(events.packed_.get()), at_(events.loose_.data()), stop_(events.loose_.size()) {
    if (packed_ != nullptr) next_block();
  }

  Event operator*() const { return *at_; }
  const Event* operator->() const { return at_; }
  bool operator==(const Iterator& other) const { return index_ == other.index_; }

  Iterator& operator++() {
    ++at_;
    if (++index_ == stop_) next_block();
    return *this;
  }
  Iterator operator++(int) {
    Iterator earlier = *this;
    ++*this;
    return earlier;
  }

 private:
  void next_block() {
    if (packed_ == nullptr || index_ == packed_->size) return;
    if (block_.use_count() != 1) block_ = std::make_shared<std::vector<Event>>();  // a copy still reads the old one
    packed_->unpack(index_ / kEventsInABlock, *block_);
    at_ = block_->data();
    stop_ = index_ + block_->size();
  }

  const Packed* packed_ = nullptr;
  std::shared_ptr<std::vector<Event>> block_;
  const Event* at_ = nullptr;
  size_t index_ = 0, stop_ = 0;
};

// Reads in any order. It holds the latest blocks, and for good those that it has had to unpack three times: a roughly
// ordered walk needs little memory, and no order takes more than three times the work.
template <class Event>
class Events<Event>::Reader {
 public:
  explicit Reader(const Events& events)
      : events_(events), held_(events.blocks().size()), times_unpacked_(held_.size()) {
    latest_.fill(SIZE_MAX);
  }

  Event operator[](size_t index) {
    if (!events_.packed_) return events_.loose_[index];
    const size_t block = index / kEventsInABlock;
    if (held_[block].empty()) hold(block);
    return held_[block][index % kEventsInABlock];
  }

 private:
  void hold(size_t block) {
    if (++times_unpacked_[block] < 3) {
      const size_t oldest = std::exchange(latest_[turn_++ % latest_.size()], block);
      if (oldest != SIZE_MAX) held_[block].swap(held_[oldest]);
    }
    events_.packed_->unpack(block, held_[block]);
  }

  const Events& events_;
  std::vector<std::vector<Event>> held_;
  std::vector<uint8_t> times_unpacked_;
  std::array<size_t, 4> latest_{};
  size_t turn_ = 0;
};

// Makes packed events without ever holding them all.
template <class Event>
class Events<Event>::Packer {
 public:
  size_t size() const { return size_; }

  void add(const Event& event) {
    open_.push_back(event);
    if (++size_ % kEventsInABlock == 0) close();
  }

  Events done() {
    if (!open_.empty()) close();
    return of_blocks(std::exchange(blocks_, {}), std::exchange(size_, 0));
  }

 private:
  void close() {
    blocks_.push_back(pack_block<Event>(open_));
    open_.clear();
  }

  std::vector<std::string> blocks_;
  std::vector<Event> open_;
  size_t size_ = 0;
};

}  // namespace cuwhy::model
