#include "policy/wish.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "model/companion.hpp"
#include "model/forge.hpp"
#include "model/host.hpp"
#include "policy/dotenv.hpp"
#include "policy/limits.hpp"
#include "policy/rules.hpp"

namespace sandcast::policy {
namespace {

// The folder above the first unresolved part.
std::string known_part(const std::string& path) {
  const auto wildcard = path.find('*');
  return wildcard == std::string::npos ? path : path::parent(path.substr(0, wildcard + 1));
}

bool is_git_data(const std::string& path, const Repository& repository) {
  const std::string& folder = repository.common_dir;
  return path::is_within(path, folder) && !path::is_within(path, folder + "/hooks") && path != folder + "/config";
}

std::optional<Wish> write_wish(Wish wish, const Need& need, const Site& site) {
  const auto granted_as = [&](const std::string& target, const std::string& reason) {
    wish.rule = {RuleKind::write, target, reason};
    if (wish.source != Source::output) wish.source = Source::tool_default;
    return wish;
  };
  // Codex keeps .git read-only unless it is granted, even inside the workspace.
  if (site.repository && is_git_data(need.target, *site.repository)) return granted_as(git_data, "git's data folders");
  if (path::is_within(need.target, site.workspace) || path::is_within(need.target, temp_stand_in(site.platform))) {
    return std::nullopt;
  }
  if (path::is_within(need.target, site.project())) {
    wish.rule = {RuleKind::write, ".", "the project, for sessions started in a subfolder"};
    return wish;
  }
  for (const auto& folder : limits().temp_folders.list) {
    // A home below a temp folder is still a home.
    const bool is_in_home = path::is_within(need.target, site.home) && path::is_within(site.home, folder);
    if (!path::is_within(need.target, folder) || is_in_home) continue;
    if (folder != macos_user_folders) return granted_as(folder, limits().temp_folders.reason);
    // No portable rule is narrower, yet it holds caches too. So only a hard need of its temp part gets it unasked.
    wish = granted_as(folder, "macOS's temp folder, with the caches beside it");
    const bool is_unasked = need.hard && !macos_temp_around(need.target).empty();
    if (!is_unasked && wish.source != Source::output) wish.source = Source::command_text;
    return wish;
  }
  const std::string place = known_part(need.by_rename ? path::parent(need.target) : need.target);
  wish.rule = {RuleKind::write, site.portable(place), need.because, need.is_file && place == need.target};
  return wish;
}

Wish exclusion_for(const CredentialUse& use) {
  Rule rule{RuleKind::outside, use.prefix + " *", "acts with your credentials"};
  rule.asks = use.asks || must_ask(rule);
  return {.rule = std::move(rule),
          .entry = use.prefix,
          .when = use.brokered ? Wish::When::without_broker : Wish::When::always,
          .is_known = use.is_known};
}

void add_forge_wishes(const Need& use, std::vector<Wish>& wishes) {
  const auto access = ForgeAccess::parse(use.target);
  if (!access || !use.hard) return;
  const auto add = [&](const ForgeAccess& wanted, Source source) {
    wishes.push_back({.rule = {RuleKind::forge, wanted.target(), std::string(meaning_of(wanted.verb))},
                      .source = source,
                      .entry = use.entry,
                      .when = Wish::When::with_broker});
  };
  // Being the project's own speaks for reading a repository, and for no change to it.
  add(*access, access->verb == Verb::read || use.source != Source::project_origin ? use.source : Source::command_text);
  if (access->verb != Verb::read || use.source == Source::project_origin || access->is_public_reading()) return;
  add(ForgeAccess::public_reading(access->host()), use.source);
  wishes.back().rule.reason = "read public repositories";
}

}  // namespace

std::size_t WishLists::Hash::operator()(const std::vector<Wish>& wishes) const {
  constexpr std::hash<std::string> hash_of;
  std::size_t hash = 0;
  for (const auto& wish : wishes) hash = 31 * hash + hash_of(wish.rule.target()) + hash_of(wish.entry);
  return hash;
}

std::optional<Wish> wish_for(const Need& need, const Site& site) {
  if (need.kind == NeedKind::forge) return Wish{{RuleKind::forge, need.target, need.because}, need.source};
  if (need.credential) return std::nullopt;
  Wish wish{{}, need.source, need.hard, need.upload, need.to_shell, need.entry};
  switch (need.kind) {
    case NeedKind::write: return write_wish(std::move(wish), need, site);
    case NeedKind::read:
      if (need.reach != Reach::path || !is_dotenv_name(path::basename(need.target)) ||
          !path::is_within(need.target, site.project()))
        return std::nullopt;
      wish.rule = {RuleKind::dotenv, site.portable(need.target), "commands load it"};
      return wish;
    case NeedKind::host:

      if (need.direct) return std::nullopt;
      wish.rule = {RuleKind::host, to_string({need.target, need.port == 80 || need.port == 443 ? 0 : need.port}),
                   need.because};
      return wish;
    case NeedKind::listen:
    case NeedKind::connect:
      wish.rule = {need.kind == NeedKind::listen || need.own_server ? RuleKind::listen : RuleKind::connect, need.target,
                   need.because};
      if (wish.rule.kind() == RuleKind::listen && need.source != Source::output) wish.source = Source::tool_default;
      return wish;
    case NeedKind::socket:
      if (text::contains(need.target, "*") || path::is_within(need.target, temp_stand_in(site.platform))) return {};
      wish.rule = {RuleKind::socket, site.portable(need.target), need.because, true};
      return wish;
    default: return std::nullopt;
  }
}

Wish wish_for(Service service) {
  return {.rule = rule_for(service), .source = Source::tool_default, .when = Wish::When::with_broker};
}

std::vector<Wish> wishes_of(const Inference& inference, const Site& site) {
  std::vector<Wish> wishes;
  const auto is_credential_tool = [&](const std::string& entry) {
    const std::string program = entry.substr(0, entry.find(' ')) + " ";
    return std::any_of(inference.credentials.begin(), inference.credentials.end(),
                       [&](const CredentialUse& use) { return (use.prefix + " ").starts_with(program); });
  };
  for (const auto& need : inference.needs) {
    // A tool that runs outside has no use for its optional state inside.
    if (!need.hard && is_credential_tool(need.entry)) continue;
    if (need.service != Service::none) wishes.push_back(wish_for(need.service));
    auto wish = wish_for(need, site);
    if (wish && need.brokered) wish->when = Wish::When::without_broker;
    if (wish) wishes.push_back(std::move(*wish));
  }
  for (const auto& use : inference.forge) add_forge_wishes(use, wishes);
  if (inference.credentials.empty()) return wishes;
  for (const auto& use : inference.credentials) wishes.push_back(exclusion_for(use));
  // Beside any other program, excluding a filter would free nothing.
  const auto& parts = inference.form.parts;
  const auto could_be_excluded = [&](const Form::Part& part) {
    return is_plain_filter(part.words) || (!part.words.empty() && is_credential_tool(part.words[0]));
  };
  if (!std::all_of(parts.begin(), parts.end(), could_be_excluded)) return wishes;
  const auto is_brokered = [](const CredentialUse& use) { return use.brokered; };
  const bool has_brokered = std::any_of(inference.credentials.begin(), inference.credentials.end(), is_brokered);
  for (const auto& part : parts) {
    if (!is_plain_filter(part.words)) continue;
    wishes.push_back({.rule = {RuleKind::outside, text::join(part.words, " "),
                               "a filter beside a credential tool, which runs outside only if all of its pipe does"},
                      .when = has_brokered ? Wish::When::without_broker : Wish::When::always});
  }
  return wishes;
}

}  // namespace sandcast::policy
