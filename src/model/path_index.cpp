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
  auto& latest = latest_.try_emplace(std::hash<std::string_view>()(key), none).first->second;
  earlier_.push_back(std::exchange(latest, earlier_.size()));
}

}  // namespace sandcast
