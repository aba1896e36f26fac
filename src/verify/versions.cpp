#include "verify/versions.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/rows.hpp"

namespace sandcast::verify {
namespace {

constexpr std::string_view record_kind = "list of verified clients";

std::string record_path(const Site& site) {
  return site.state_dir() + "/verified";
}

Rows verified(const Site& site) {
  const auto content = real_disk().read_config(record_path(site));
  return content ? parse_rows(record_kind, *content, record_path(site)) : Rows();
}

Strings avoided(const Site& site) {
  return path::is_within(site.home, site.project()) ? Strings() : Strings{site.project()};
}

}  // namespace

std::optional<std::string> installed_program(const targets::Target& target, const Site& site) {
  return find_program(target.name(), value_of(site.environment, "PATH"), avoided(site));
}

std::string version_of(const std::string& program, const Site& site) {
  static Environment known;
  if (const auto found = known.find(program); found != known.end()) return found->second;
  // Nor may the interpreter that starts it come from the project.
  Strings folders;
  const std::string search_path = value_of(site.environment, "PATH");
  for (const auto folder : text::split(search_path, ':')) {
    if (path::is_absolute(folder) &&
        (avoided(site).empty() || !path::is_within(path::normalize(folder), site.project())))
      folders.emplace_back(folder);
  }
  const TempDir home;
  const Strings words = text::words(
      run_process({{program, "--version"}, home.path(), {{"HOME", home.path()}, {"PATH", text::join(folders, ":")}}})
          .out);
  const auto version = std::find_if(words.begin(), words.end(), [](const std::string& word) {
    return word.find_first_of("0123456789") == 0 && text::contains(word, ".") && text::consists_of(word, ".-+");
  });
  return known[program] = version == words.end() ? "" : *version;
}

bool is_verified(const targets::Target& target, const std::string& version, const Site& site) {
  const Rows rows = verified(site);
  return (site.platform == Platform::linux_os && version == target.traits().tested_version) ||
         std::find(rows.begin(), rows.end(), Strings{std::string(target.name()), version}) != rows.end();
}

void note_verified(const targets::Target& target, const std::string& version, const Site& site) {
  // With no apply there is no state folder, and verify leaves none behind.
  if (version.empty() || is_verified(target, version, site) || !real_disk().exists(site.state_dir())) return;
  Rows rows = verified(site);
  rows.push_back({std::string(target.name()), version});
  write_atomically(record_path(site), format_rows(record_kind, rows), 0600);
}

}  // namespace sandcast::verify
