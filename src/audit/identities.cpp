#include "audit/identities.hpp"

#include <algorithm>
#include <cctype>

#include "base/path.hpp"
#include "base/secrets.hpp"

namespace sandcast::audit {

bool names_production(std::string_view name) {
  std::string spaced = text::lower(name);
  std::replace_if(
      spaced.begin(), spaced.end(), [](unsigned char c) { return std::isalpha(c) == 0; }, ' ');
  std::string_view before;
  for (const auto& word : text::words(spaced)) {
    if (text::is_one_of(word, {"prod", "prd", "production"}) && !text::is_one_of(before, {"non", "pre"})) return true;
    before = word == "non" ? "non" : word == "pre" ? "pre" : "";
  }
  return false;
}

bool holds_secret(std::string_view name, std::string_view value) {
  if (value.empty() || text::contains(value, "${") || value.starts_with('$') || value.starts_with('/')) return false;
  return is_secret_name(name) || text::lower(name) == "authorization" || mask_secrets(value) != value;
}

std::vector<Evidence> production_identities(const Site& site, const Disk& disk) {
  std::vector<Evidence> found;
  // Only the lines that name an identity are looked at: "[profile NAME]", and "name: NAME" of a cluster or context.
  const auto scan = [&](const std::string& file, std::string_view opening, std::string_view what) {
    const std::string content = disk.read(file).value_or("");
    Strings seen;
    std::size_t number = 0;
    for (const auto line : text::lines(content)) {
      ++number;
      auto name = line.substr(std::min(line.find_first_not_of(" \t-"), line.size()));
      if (!name.starts_with(opening)) continue;
      name.remove_prefix(opening.size());
      name = text::trim(name.substr(0, name.find_first_of("]#")));
      if (name.starts_with("profile ")) name.remove_prefix(std::string_view("profile ").size());
      if (!names_production(name) || text::is_one_of(name, seen)) continue;
      seen.emplace_back(name);
      found.push_back({std::string(what) + " " + seen.back(), file, number});
    }
  };
  scan(site.absolute("~/.aws/credentials"), "[", "AWS profile");
  scan(site.absolute("~/.aws/config"), "[", "AWS profile");
  scan(site.absolute("~/.kube/config"), "name:", "Kubernetes context");
  const std::string cluster_files = value_of(site.environment, "KUBECONFIG");
  for (const auto file : text::split(cluster_files, ':')) {
    if (path::is_absolute(file)) scan(path::normalize(file), "name:", "Kubernetes context");
  }
  const std::string gcloud = site.absolute("~/.config/gcloud/configurations");
  for (const auto& name : disk.list(gcloud)) scan(path::join(gcloud, name), "project =", "Google Cloud project");
  for (const auto& name : disk.list(site.project())) {
    if (!name.starts_with(".env") || !names_production(name) || name.ends_with("ample")) continue;
    const std::string file = path::join(site.project(), name);
    const std::string content = disk.read(file).value_or("");
    const auto lines = text::lines(content);
    const bool has_secret = std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
      const auto equals = line.find('=');
      return equals != std::string_view::npos && holds_secret(line.substr(0, equals), line.substr(equals + 1));
    });
    if (has_secret) found.push_back({"production secrets", file});
  }
  return found;
}

bool is_engine_socket(std::string_view path) {
  const std::string name = path::basename(path);
  const bool is_engine = name.starts_with("docker") || name.starts_with("podman") || name.starts_with("containerd") ||
                         name.starts_with("crio") || name.starts_with("buildkitd");
  return (is_engine && (text::contains(name, ".sock") || path::parent(path).ends_with("/run"))) ||
         text::is_one_of(path, {"/", "/run", "/var", "/var/run"}) || path.ends_with("/.docker/run");
}

}  // namespace sandcast::audit
