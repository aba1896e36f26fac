#include "policy/synthesis.hpp"

#include <algorithm>
#include <iterator>

#include "base/path.hpp"
#include "model/forge.hpp"
#include "policy/guards.hpp"
#include "policy/limits.hpp"
#include "policy/review.hpp"

namespace sandcast::policy {
namespace {

constexpr std::size_t max_entries_named = 8;

int rank_of(Source source) {
  switch (source) {
    case Source::tool_default: return 0;
    case Source::user_config: return 1;
    case Source::project_origin: return 2;
    case Source::command_text: return 3;
    case Source::project_file: return 4;
    case Source::symlink: return 5;
    default: return 6;
  }
}

// Hard needs speak for a rule before soft ones, and among them the most trustworthy source.
bool speaks_for(const Wish& wish, const Evidence& evidence) {
  return wish.hard != evidence.hard ? wish.hard : rank_of(wish.source) < rank_of(evidence.source);
}

void add_session(Demand& demand, std::size_t session) {
  const auto place = std::lower_bound(demand.sessions.begin(), demand.sessions.end(), session);
  if (place == demand.sessions.end() || *place != session) demand.sessions.insert(place, session);
}

void merge(Demand& into, const Demand& other) {
  Evidence& evidence = into.evidence;
  std::vector<std::size_t> calls;
  std::set_union(evidence.calls.begin(), evidence.calls.end(), other.evidence.calls.begin(), other.evidence.calls.end(),
                 std::back_inserter(calls));
  evidence.first = evidence.calls.empty() ? other.evidence.first : std::min(evidence.first, other.evidence.first);
  evidence.last = std::max(evidence.last, other.evidence.last);
  evidence.calls = std::move(calls);
  evidence.hard = evidence.hard || other.evidence.hard;
  for (const auto& entry : other.evidence.entries) {
    if (evidence.entries.size() < max_entries_named) text::add_once(evidence.entries, entry);
  }
  for (const std::size_t session : other.sessions) add_session(into, session);
  evidence.sessions = std::max({evidence.sessions, other.evidence.sessions, into.sessions.size()});
}

bool is_named_for_worktrees(const std::string& folder) {
  return text::contains(text::lower(path::basename(folder)), "worktrees");
}

// What to offer for a write into another checkout: its parent when that holds worktrees and nothing else.
std::optional<std::string> worktree_place(const std::string& written, const std::set<std::string>& roots,
                                          const Site& site, const Disk& disk) {
  const std::string project_name = text::lower(path::basename(site.project()));
  for (std::string folder = written; folder != "/" && !path::is_within(site.project(), folder);
       folder = path::parent(folder)) {
    const std::string parent = path::parent(folder);
    if (roots.contains(folder)) {
      const Strings siblings = disk.list(parent);
      const bool only_worktrees =
          siblings.size() > 1 && std::all_of(siblings.begin(), siblings.end(), [&](const auto& name) {
            return name.starts_with('.') ? !disk.is_directory(path::join(parent, name))
                                         : roots.contains(path::join(parent, name));
          });
      const bool offers_parent =
          (only_worktrees || is_named_for_worktrees(parent)) && !path::is_within(site.project(), parent);
      return offers_parent ? parent : folder;
    }
    // Worktree managers name the folder after the project: app.worktrees, app__worktrees.
    if (is_named_for_worktrees(folder) && text::lower(path::basename(folder)).starts_with(project_name)) return folder;
  }
  return std::nullopt;
}

// Drops items that a wider one makes pointless: one in the policy, or one that waits for the same decision.
void drop_covered(std::vector<Item>& items) {
  std::map<std::pair<RuleKind, std::string_view>, const Item*> by_target;
  for (const auto& item : items) by_target[{item.rule.kind(), item.rule.target()}] = &item;
  const auto is_pointless = [&](const Item& item) {
    if (item.standing == Item::Standing::never || item.standing == Item::Standing::refused) return false;
    // The companion carries a port only by its number.
    if (item.rule.kind() == RuleKind::listen &&
        by_target.contains({RuleKind::companion, traits_of(Service::ports).name}))
      return false;
    const std::string_view target = item.rule.target();
    Strings wider_targets{"0"};
    for (auto cut = target.find_first_of("/: ", 1); cut != std::string_view::npos;
         cut = target.find_first_of("/: ", cut + 1)) {
      wider_targets.push_back(std::string(target.substr(0, cut)) + (target[cut] == ' ' ? " *" : ""));
    }
    return std::any_of(wider_targets.begin(), wider_targets.end(), [&](const std::string& wider_target) {
      const auto found = by_target.find({item.rule.kind(), wider_target});
      if (found == by_target.end() || found->second == &item) return false;
      const Item& wider = *found->second;
      if (!covers(wider.rule, item.rule) || (item.rule.asks && !wider.rule.asks)) return false;
      const bool waits_too =
          wider.standing == Item::Standing::pending && !item.in_policy() && (wider.recommended || !item.recommended);
      return wider.in_policy() || waits_too;
    });
  };
  std::vector<Item> kept;
  std::copy_if(items.begin(), items.end(), std::back_inserter(kept),
               [&](const Item& item) { return !is_pointless(item); });
  items = std::move(kept);
}

}  // namespace

std::string_view name_of(Item::Standing standing) {
  constexpr std::array names{"granted", "accepted", "pending", "refused", "never"};
  return names.at(static_cast<std::size_t>(standing));
}

std::string Item::purpose() const {
  if (rule.kind() == RuleKind::forge) return "For gh and git, with your login";
  if (rule.kind() == RuleKind::dotenv) return "For commands that load the project's secrets";
  if (rule.kind() == RuleKind::connect) return "For reaching local servers";
  if (rule.kind() == RuleKind::outside && !rule.command().is_prefix)
    return "For the filters in a pipe that runs outside";
  const std::string& entry =
      rule.kind() == RuleKind::outside || evidence.entries.empty() ? rule.target() : evidence.entries[0];
  if (rule.kind() != RuleKind::outside && evidence.entries.empty()) return "For redirects and scripts";
  return "For " + entry.substr(0, entry.find(' ')) + (rule.kind() == RuleKind::outside ? ", outside the sandbox" : "");
}

void Synthesis::observe(std::size_t position, const Call& call, const std::vector<Wish>& wishes,
                        const Strings& new_worktrees, bool with_broker) {
  new_worktrees_.insert(new_worktrees.begin(), new_worktrees.end());
  const std::size_t session = wishes.empty() ? 0 : std::hash<std::string>()(call.session);
  for (const auto& wish : wishes) {
    if (!wish.counts(with_broker)) continue;
    auto place = demands_.find(ByRule::Key(wish.rule.kind(), wish.rule.target()));
    const bool is_new = place == demands_.end();
    if (is_new) place = demands_.try_emplace({wish.rule.kind(), wish.rule.target()}).first;
    Demand& demand = place->second;
    Evidence& evidence = demand.evidence;
    if (is_new) {
      demand.rule = wish.rule;
      evidence.first = call.time;
      demand.may_not_exist = !wish.is_known;
    }
    if (is_new || speaks_for(wish, evidence)) {
      evidence.source = wish.source;
      demand.rule.reason = wish.rule.reason;
    }
    demand.rule.asks = demand.rule.asks || wish.rule.asks;
    demand.rule.is_file = demand.rule.is_file && wish.rule.is_file;
    const bool is_default = wish.source == Source::tool_default || wish.source == Source::user_config;
    demand.by_default = demand.by_default || (is_default && (wish.hard || wish.rule.kind() != RuleKind::host));
    evidence.hard = evidence.hard || wish.hard;
    demand.upload = demand.upload || wish.upload;
    demand.to_shell = demand.to_shell || wish.to_shell;
    if (evidence.calls.empty() || evidence.calls.back() != position) evidence.calls.push_back(position);
    evidence.last = call.time;
    if (!wish.entry.empty() && evidence.entries.size() < max_entries_named)
      text::add_once(evidence.entries, wish.entry);
    if (wish.source != Source::output && wish.source != Source::symlink) add_session(demand, session);
    evidence.sessions = std::max<std::size_t>(demand.sessions.size(), 1);
    // All of gh's subcommands are known. For another tool, a second session that it works in is proof enough.
    if (!call.failed && demand.sessions.size() > 1 && wish.when == Wish::When::always) demand.may_not_exist = false;
  }
}

void Synthesis::offer(const Wish& wish) {
  Demand demand{wish.rule, {.source = wish.source, .hard = true}};
  demand.by_default = wish.source == Source::tool_default;
  demands_.try_emplace({wish.rule.kind(), wish.rule.target()}, std::move(demand));
}

void Synthesis::expect(const Wish& wish) {
  observe(0, {}, {wish}, {}, wish.when == Wish::When::with_broker);
  Demand& demand = demands_.at({wish.rule.kind(), wish.rule.target()});
  demand.evidence.calls.clear();
  demand.evidence.sessions = 0;
  demand.sessions.clear();
}

// A repository that was only looked at once is left to the one item for all public ones. The user may name any.
void Synthesis::settle_forge(Demands& demands, const PolicyInForce& stored) {
  std::map<std::string, int> verbs_of;
  const auto repository_of = [](const Rule& rule) { return rule.target().substr(0, rule.target().rfind(':')); };
  for (const auto& [key, demand] : demands)
    verbs_of[repository_of(demand.rule)] += key.first == RuleKind::forge ? 1 : 0;
  std::erase_if(demands, [&](const auto& entry) {
    const Demand& demand = entry.second;
    const auto access = demand.rule.kind() == RuleKind::forge ? ForgeAccess::parse(demand.rule.target()) : std::nullopt;
    return access && access->verb == Verb::read && !access->is_public_reading() && verbs_of[access->repository] == 1 &&
           demand.evidence.source != Source::project_origin && demand.sessions.size() < 2 &&
           !stored.portable.has(demand.rule) && !stored.accepted.has(demand.rule);
  });
  for (const auto& named : stored.accepted.of(RuleKind::forge))
    demands.try_emplace({RuleKind::forge, named.target()},
                        Demand{named, {.source = Source::command_text, .hard = true}});
}

Synthesis::Demands Synthesis::with_worktrees_merged(const Site& site, const Disk& disk) const {
  std::set<std::string> roots = new_worktrees_;
  if (site.on_disk && site.repository) {
    for (auto& root : worktrees_of(disk, *site.repository)) roots.insert(std::move(root));
  }
  Demands merged;
  for (const auto& [key, demand] : demands_) {
    const bool is_chosen_write = key.first == RuleKind::write && !demand.by_default &&
                                 rank_of(demand.evidence.source) < rank_of(Source::symlink);
    const auto place = is_chosen_write ? worktree_place(site.absolute(key.second), roots, site, disk) : std::nullopt;
    const Rule rule = place ? Rule{RuleKind::write, site.portable(*place), "worktrees of this project"} : demand.rule;
    const auto [entry, is_new] = merged.try_emplace({rule.kind(), rule.target()}, demand);
    if (!is_new) merge(entry->second, demand);
    if (!place) continue;
    entry->second.rule = rule;
    entry->second.is_worktree = true;
  }
  return merged;
}

// Tools look for many dot-env files that are not there, or not hidden. And an app may load one unseen, so the user may
// name any.
void Synthesis::settle_dotenv(Demands& demands, const PolicyInForce& stored, const Site& site, const Disk& disk) {
  const std::vector<Rule> hiding = stored.fitted.of(RuleKind::deny_read);
  std::erase_if(demands, [&](const auto& demand) {
    const Rule& rule = demand.second.rule;
    if (rule.kind() != RuleKind::dotenv || stored.portable.has(rule)) return false;
    const auto hides_it = [&](const Rule& guard) { return path_covers(guard.target(), rule.target()); };
    return !disk.exists(rule.absolute_target(site)) || std::none_of(hiding.begin(), hiding.end(), hides_it);
  });
  for (const auto& named : stored.accepted.of(RuleKind::dotenv)) {
    if (!disk.exists(named.absolute_target(site))) continue;
    Demand demand;
    demand.rule = {RuleKind::dotenv, named.portable(site).target(), "commands load it"};
    demand.evidence.source = Source::command_text;
    demands.try_emplace({RuleKind::dotenv, demand.rule.target()}, demand);
  }
}

Proposal Synthesis::propose(const PolicyInForce& stored, bool with_recommended, const Site& site,
                            const Disk& disk) const {
  const Policy guards = stored.fitted.only(Effect::guard);
  Proposal proposal{.refused = stored.refused};
  Demands demands = with_worktrees_merged(site, disk);
  settle_dotenv(demands, stored, site, disk);
  settle_forge(demands, stored);
  for (const auto& [key, demand] : demands) {
    Item item = assess(demand, site, disk);
    const bool is_accepted = (item.recommended && with_recommended) || stored.accepted.names(item.rule, site) ||
                             stored.portable.has(item.rule);
    if (const auto refusal = why_never(item.rule, site, disk, guards)) {
      item = {item.rule, Item::Standing::never, false, *refusal, "", item.evidence};
    } else if (stored.refused.names(item.rule, site)) {
      item.standing = Item::Standing::refused;
    } else if (item.standing == Item::Standing::pending && is_accepted) {
      item.standing = Item::Standing::accepted;
    }
    proposal.items.push_back(std::move(item));
  }
  drop_covered(proposal.items);

  for (const auto& item : proposal.items) {
    if (item.in_policy()) proposal.portable.add(item.rule);
  }
  proposal.portable.add_all(stored.portable);
  proposal.policy = fitted_beside(guards, proposal.portable, site, disk);
  return proposal;
}

}  // namespace sandcast::policy
