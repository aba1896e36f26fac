#include "model/path_index.hpp"

#include <algorithm>
#include <utility>

namespace sandcast {

void PathIndex::add(std::string_view pattern) {
  const std::size_t wildcard = std::min({pattern.find('*'), pattern.find('?'), pattern.find('[')});
  const bool is_whole = wildcard == none && !pattern.ends_with('/');
  const std::size_t slash = pattern.rfind('/', wildcard);
  const std::string_view start = is_whole ? pattern : pattern.substr(0, slash == none ? 0 : slash);
  const auto place = std::lower_bound(lengths_.begin(), lengths_.end(), start.size());
  if (place == lengths_.end() || *place != start.size()) lengths_.insert(place, start.size());
  auto& latest = latest_.try_emplace(std::hash<std::string_view>()(start), none).first->second;
  earlier_.push_back(std::exchange(latest, size()));
}

}  // namespace sandcast
