#include "model/path_index.hpp"

#include "base/glob.hpp"

namespace sandcast {

void PathIndex::add(std::string_view pattern) {
  const std::size_t wildcard = std::min({pattern.find('*'), pattern.find('?'), pattern.find('[')});
  std::string_view key = pattern.substr(pattern.rfind('/') + 1);
  if (wildcard != none && !key.empty() && !glob::has_wildcard(key) && key.find('\\') == none) {
    has_names_ = true;
  } else {
    key = pattern.substr(0, wildcard);
    const bool ends_name = wildcard == none || key.ends_with('/');
    if (key.ends_with('/')) key.remove_suffix(1);
    const std::pair start(key.size(), ends_name);
    const auto place = std::lower_bound(starts_.begin(), starts_.end(), start);
    if (place == starts_.end() || *place != start) starts_.insert(place, start);
  }
  keys_.push_back({.hash = std::hash<std::string_view>()(key)});
  if (2 * keys_.size() <= latest_.size()) return put_in_slot(keys_.size() - 1);
  constexpr std::size_t fewest_slots = 64;
  latest_.assign(std::max(fewest_slots, 2 * latest_.size()), none);
  for (std::size_t number = 0; number < keys_.size(); ++number) put_in_slot(number);
}

void PathIndex::put_in_slot(std::size_t number) {
  keys_[number].earlier = std::exchange(latest_[slot_of(keys_[number].hash)], number);
}

}  // namespace sandcast
