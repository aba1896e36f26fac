#include "apply/present_grants.hpp"

#include <algorithm>

#include "targets/common/rendering.hpp"

namespace sandcast::apply {
namespace {

class GrantSearch {
 public:
  // An empty policy is rendered first, since a target may carry the user's grants over from an older form of config.
  GrantSearch(const targets::Target& target, const Site& site, const Disk& disk, const targets::Options& options)
      : target_(target),
        site_(site),
        options_(options),
        disk_(targets::as_written(target.render({}, site, disk, options), disk)),
        untouched_(without({})) {}

  void collect(std::span<const Rule> grants, Policy& present) const {
    if (grants.empty() || have_same_files(without(grants), untouched_)) return;
    if (grants.size() == 1) {
      present.add(grants[0]);
      return;
    }
    collect(grants.first(grants.size() / 2), present);
    collect(grants.subspan(grants.size() / 2), present);
  }

 private:
  targets::Rendering without(std::span<const Rule> grants) const {
    targets::Options options = options_;
    for (const auto& grant : grants) options.withdrawn.add(grant);
    return target_.render({}, site_, disk_, options);
  }

  const targets::Target& target_;
  const Site& site_;
  const targets::Options& options_;
  MemoryDisk disk_;
  targets::Rendering untouched_;
};

}  // namespace

bool have_same_files(const targets::Rendering& a, const targets::Rendering& b) {
  return std::equal(
      a.files.begin(), a.files.end(), b.files.begin(), b.files.end(),
      [](const auto& one, const auto& other) { return one.path == other.path && one.content == other.content; });
}

Policy present_grants(std::span<const Rule> grants, const targets::Target& target, const Site& site, const Disk& disk,
                      const targets::Options& options) {
  Policy present;
  GrantSearch(target, site, disk, options).collect(grants, present);
  return present;
}

}  // namespace sandcast::apply
