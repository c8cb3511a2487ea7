#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <utility>

namespace tilewright {

// A vector that allocates nothing for its first N items. Its items must be cheap to make.
template <class T, std::size_t N>
class SmallVector {
 public:
  // User-provided, so that `{}` does not clear the items in place.
  SmallVector() {}  // NOLINT(modernize-use-equals-default)
  SmallVector(std::size_t size, const T& item) { resize(size, item); }
  SmallVector(std::initializer_list<T> items) { assign(items.begin(), items.end()); }
  SmallVector(const SmallVector& other) { assign(other.begin(), other.end()); }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) assign(other.begin(), other.end());
    return *this;
  }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this != &other) take(other);
    return *this;
  }
  ~SmallVector() = default;

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return items_; }
  const T* data() const { return items_; }
  T* begin() { return items_; }
  const T* begin() const { return items_; }
  T* end() { return items_ + size_; }
  const T* end() const { return items_ + size_; }
  T& operator[](std::size_t i) { return items_[i]; }
  const T& operator[](std::size_t i) const { return items_[i]; }
  const T& front() const { return items_[0]; }
  T& back() { return items_[size_ - 1]; }
  const T& back() const { return items_[size_ - 1]; }

  void clear() { size_ = 0; }
  void push_back(T item) {
    reserve(size_ + 1);
    items_[size_++] = std::move(item);
  }
  void insert(const T* before, T item) {
    auto i = static_cast<std::size_t>(before - items_);
    push_back(std::move(item));
    for (; i + 1 < size_; ++i) std::swap(items_[i], back());
  }
  void resize(std::size_t size, const T& item = {}) {
    reserve(size);
    for (std::size_t i = size_; i < size; ++i) items_[i] = item;
    size_ = size;
  }
  template <class Iterator>
  void assign(Iterator first, Iterator last) {
    for (clear(); first != last; ++first) push_back(*first);
  }
  void reserve(std::size_t size) {
    if (size > capacity_) [[unlikely]]
      grow(std::max(size, 2 * capacity_));
  }

 private:
  [[gnu::noinline]] void grow(std::size_t capacity) {
    auto larger = std::make_unique_for_overwrite<T[]>(capacity);
    std::move(begin(), end(), larger.get());
    allocated_ = std::move(larger);
    items_ = allocated_.get();
    capacity_ = capacity;
  }
  void take(SmallVector& other) {
    size_ = std::exchange(other.size_, 0);
    if (other.allocated_ == nullptr) {
      for (std::size_t i = 0; i < size_; ++i) items_[i] = std::move(other.items_[i]);
      return;
    }
    allocated_ = std::move(other.allocated_);
    items_ = std::exchange(other.items_, other.in_place_.data());
    capacity_ = std::exchange(other.capacity_, N);
  }

  std::array<T, N> in_place_;
  std::unique_ptr<T[]> allocated_;
  T* items_ = in_place_.data();
  std::size_t size_ = 0;
  std::size_t capacity_ = N;
};

}  // namespace tilewright
