#include "targets/common/literal.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/host.hpp"

namespace sandcast::targets {
namespace {

bool is_plain(std::string_view word, std::string_view forbidden) {
  return !word.empty() && text::is_plain(word) && word.find_first_of(forbidden) == npos && text::trim(word) == word;
}

bool is_literal(const Rule& rule, const Site& site) {
  const std::string_view target = rule.target();
  switch (rule.form()) {
    case TargetForm::host: return is_valid_host(rule.endpoint().host) && is_plain(target, " ");
    case TargetForm::port: return rule.port() >= 0 && std::to_string(rule.port()) == target;
    case TargetForm::command: return is_plain(rule.command().words, "*()\\'\"`$;&|<>");
    case TargetForm::variable: return is_plain(target, " =?[]\\");
    case TargetForm::forge:
    case TargetForm::service: return true;
    case TargetForm::path: break;
  }
  if (!rule.is_guard()) return is_literal_path(site.absolute(target));
  return is_plain(site.absolute(target), "\\") && is_literal_path(site.absolute(target.substr(0, target.find('/'))));
}

}  // namespace

bool is_literal_path(std::string_view path) {
  return is_plain(path, "*?[]{}\\");
}

bool is_personal(std::string_view portable_path, const Site& site) {
  if (path::is_within(portable_path, ".")) return false;
  const auto parts = text::split(portable_path, '/');
  const std::string_view top = parts.size() > 1 ? parts[1] : "";
  const std::string user = path::basename(site.home);
  if (parts[0] == "~") return !top.starts_with('.') && !text::is_one_of(top, {"Library", "go", "bin"});
  return std::find(parts.begin(), parts.end(), user) != parts.end() ||
         path::is_within(portable_path, macos_user_folders) ||
         !text::is_one_of(top, {"tmp", "var", "usr", "opt", "etc", "dev", "nix", "Library"});
}

std::string profile_name(const Site& site) {
  std::string name = "sandcast-" + text::lower(path::basename(site.project()));
  std::replace_if(
      name.begin(), name.end(), [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); }, ' ');
  return text::join(text::words(name), "-");
}

Policy writable_part(const Policy& policy, const Site& site, bool shared, GapList& gaps) {
  Policy kept;
  for (const auto& rule : policy.rules()) {
    const bool in_project = rule.has_path() && path::is_within(rule.target(), ".");
    if (in_project && !is_literal_path(site.project())) {
      gaps.add(gap::project_path,
               "The config would read part of the project's path as syntax, so none of the project's own guards and "
               "grants is written, and .env stays readable. Move it to a path without * ? [ ] { or }.");
    } else if (!is_literal(rule, site)) {
      gaps.add("not-literal",
               rule.is_guard() ? "Not guarded, because the config would read part of the name as syntax: {}."
                               : "Not granted, because the config would read part of the text as syntax: {}.",
               rule.portable_id());
    } else if (shared && rule.has_path() && is_personal(rule.target(), site)) {
      gaps.add("personal-path", "Left out of the shared file as personal: {}. The local scope takes them.",
               rule.portable_id());
    } else {
      kept.add(rule);
    }
  }
  return kept;
}

Strings secret_variables(const Policy& policy, const Site& site, GapList& gaps) {
  Strings names;
  for (const auto& rule : policy.of(RuleKind::deny_env)) {
    if (!glob::has_wildcard(rule.target())) {
      text::add_once(names, rule.target());
      continue;
    }
    gaps.add("env-wildcard", "Variables are removed by exact name, so {} covers only those that are set now.",
             rule.target());
    for (const auto& [name, value] : site.environment) {
      if (glob::matches(rule.target(), name) && is_plain(name, " =")) text::add_once(names, name);
    }
  }
  return names;
}

}  // namespace sandcast::targets
