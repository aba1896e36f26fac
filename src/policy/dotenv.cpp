#include "policy/dotenv.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "base/rows.hpp"
#include "base/secrets.hpp"
#include "base/sha256.hpp"
#include "model/wildcards.hpp"

namespace sandcast::policy {
namespace {

constexpr std::string_view keys_kind = "list of dot-env keys";
constexpr std::string_view key_characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
constexpr std::size_t max_entries_searched = 20'000;

bool is_blank_to_fill(std::string_view value) {
  const std::string word = text::lower(value);
  // "=" alone ends a wrapped base64 value, whose last line is no key.
  return word.find_first_not_of("x*.=") == npos || (word.starts_with("your") && word.find_first_of("-_ ") == 4) ||
         word.starts_with('<') ||
         text::is_one_of(word, {"changeme", "change-me", "change_me", "todo", "true", "false"});
}

// Takes a value off the front of `rest`. One in quotes may span lines, which must not be taken for keys.
std::string_view take_value(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size()));
  const bool is_quoted = rest.find_first_of("\"'`") == 0;
  std::size_t end = 0;
  if (is_quoted) {
    for (end = 1; end < rest.size() && rest[end] != rest[0];) end += rest[end] == '\\' && rest[0] == '"' ? 2 : 1;
    if (end >= rest.size()) end = std::min(rest.find('\n'), rest.size());  // never closed
  } else if (rest.starts_with("-----BEGIN")) {
    end = rest.find("-----END");
  }
  const std::string_view line = rest.substr(0, rest.find('\n', end));
  rest.remove_prefix(line.size());
  return is_quoted ? line.substr(1, end - 1) : text::trim(line.substr(0, line.find(" #")));
}

// How many folders lie between the project and a portable path.
int depth_in_project(std::string_view portable) {
  return static_cast<int>(std::count(portable.begin(), portable.end(), '/')) - 1;
}

std::string at_depth(int depth, const std::string& rest) {
  std::string pattern = "./";
  for (int level = 0; level < depth; ++level) pattern += "*/";
  return pattern + rest;
}

// No enforcer can leave one file out of a wildcard. So the wildcard is repeated for each other depth, and at the depth
// of an opened file the others that exist are named.
void narrow(Policy& guards, const Rule& guard, const Strings& opened, const Site& site, const Disk& disk) {
  const std::string name = path::basename(guard.target());
  const bool has_any_depth = text::contains(guard.target(), "/**/");
  const int shallowest = depth_in_project(guard.target()) - (has_any_depth ? 1 : 0);
  if (guard.target() != at_depth(shallowest, (has_any_depth ? "**/" : "") + name)) return;
  int deepest = shallowest;
  for (const auto& file : opened) deepest = std::max(deepest, depth_in_project(file));

  guards.remove(guard);
  if (has_any_depth) guards.add(guard.on(at_depth(deepest + 1, "**/" + name)));
  Expander expander(disk, deepest, max_entries_searched, [](const auto&, const auto&) { return true; });
  for (int depth = shallowest; depth <= deepest; ++depth) {
    const std::string level = at_depth(depth, name);
    if (std::none_of(opened.begin(), opened.end(), [&](const auto& file) { return path_covers(level, file); })) {
      guards.add(guard.on(level));
      continue;
    }
    for (const auto& match : expander.matches(site.project(), level.substr(2))) {
      if (disk.exists(match) && !text::is_one_of(site.portable(match), opened))
        guards.add(guard.on(site.portable(match)));
    }
  }
}

}  // namespace

bool is_dotenv_name(std::string_view name) {
  return name.starts_with(".env.") || name.ends_with(".env") || name == ".dev.vars";
}

Strings credential_keys(std::string_view content) {
  Strings keys;
  const std::string cleaned = text::clean(content);
  for (std::string_view rest = cleaned; !(rest = text::trim(rest)).empty();) {
    if (rest.starts_with("export ")) rest = text::trim(rest.substr(std::string_view("export").size()));
    const std::string_view key = rest.substr(0, rest.find_first_not_of(key_characters));
    const auto sign = rest.find_first_not_of(" \t", key.size());
    if (key.empty() || sign == npos || (rest[sign] != '=' && rest[sign] != ':')) {
      rest.remove_prefix(std::min(rest.find('\n'), rest.size()));
      continue;
    }
    rest.remove_prefix(sign + 1);
    const std::string_view value = take_value(rest);
    if (!is_blank_to_fill(value) && (is_secret_name(key) || mask_secrets(value) != value)) text::add_once(keys, key);
  }
  return keys;
}

Strings credential_keys(const Rule& dotenv, const Site& site, const Disk& disk) {
  return credential_keys(disk.read(dotenv.absolute_target(site)).value_or(""));
}

std::string describe_keys(const Strings& keys) {
  return keys.empty() ? "None of its keys looks like a live credential"
                      : "Live credentials seem to be in its keys " + text::join(keys, ", ");
}

void open_dotenv_files(Policy& guards, const Policy& policy, const Site& site, const Disk& disk) {
  const std::vector<Rule> grants = policy.of(RuleKind::dotenv);
  if (grants.empty()) return;
  for (const auto& guard : guards.of(RuleKind::deny_read)) {
    Strings opened;
    for (const auto& grant : grants) {
      if (path_covers(guard.target(), grant.target())) opened.push_back(grant.target());
    }
    if (text::is_one_of(guard.target(), opened)) {
      guards.remove(guard);
    } else if (!opened.empty() && glob::has_wildcard(guard.target())) {
      narrow(guards, guard, opened, site, disk);
    }
  }
  for (const auto& grant : grants) {
    if (disk.exists(grant.absolute_target(site)))
      guards.add({RuleKind::deny_write, grant.target(), "it is open for reading only", true});
  }
}

std::string shown_keys_path(const Rule& dotenv, const Site& site, const Disk& disk) {
  return path::join(site.state_dir(), "dotenv/" + sha256(disk.resolve(dotenv.absolute_target(site))));
}

std::string shown_keys_record(const Strings& keys) {
  Rows rows;
  for (const auto& key : keys) rows.push_back({key});
  return format_rows(keys_kind, rows);
}

std::optional<Strings> shown_keys(const Rule& dotenv, const Site& site, const Disk& disk) {
  const std::string file = shown_keys_path(dotenv, site, disk);
  const auto record = disk.read_config(file);
  if (!record) return std::nullopt;
  Strings keys;
  for (const auto& row : parse_rows(keys_kind, *record, file)) keys.push_back(row[0]);
  return keys;
}

}  // namespace sandcast::policy
