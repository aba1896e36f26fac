// Answers that are worth keeping for a few minutes. Safe to share between threads.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace sandcast::broker {

template <class Value>
class Recent {
 public:
  std::optional<Value> find(const std::string& key) const {
    const std::lock_guard lock(mutex_);
    const auto found = kept_.find(key);
    if (found == kept_.end() || found->second.second < Clock::now()) return std::nullopt;
    return found->second.first;
  }

  void put(const std::string& key, Value value) {
    const std::lock_guard lock(mutex_);
    if (kept_.size() >= most) kept_.clear();
    kept_[key] = {std::move(value), Clock::now() + lifetime};
  }

  template <class Make>
  Value get(const std::string& key, const Make& make) {
    if (auto found = find(key)) return std::move(*found);
    Value made = make();
    put(key, made);
    return made;
  }

  void forget() {
    const std::lock_guard lock(mutex_);
    kept_.clear();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::size_t most = 10'000;
  static constexpr std::chrono::minutes lifetime{5};

  mutable std::mutex mutex_;
  std::map<std::string, std::pair<Value, Clock::time_point>> kept_;
};

}  // namespace sandcast::broker
