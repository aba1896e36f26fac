#include "companion/opening.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "infer/infer.hpp"
#include "model/forge.hpp"

namespace sandcast::companion {

Inference infer_call(const std::string& command, const std::string& cwd, const Site& site) {
  return infer::Engine(real_disk(), {site.knowledge_dir()}).infer({command, cwd, &site, true});
}

void open_verbs(Ticket& ticket, const Inference& inference, const Policy& rules, const Tickets& tickets) {
  ticket.opened = tickets.take_confirmed(ticket);
  const Strings confirmed = ticket.opened;
  for (const auto& need : inference.needs) {
    if (need.kind == NeedKind::listen &&
        (rules.find(RuleKind::listen, need.target) != nullptr || rules.find(RuleKind::connect, need.target) != nullptr))
      text::add_once(ticket.binds, need.target);
    if (need.service == Service::signing && rules.has(rule_for(need.service)))
      text::add_once(ticket.opened, rule_for(need.service).portable_id());
  }
  for (const auto& rule : rules.of(RuleKind::forge)) {
    const auto access = ForgeAccess::parse(rule.target());
    if (!access || access->verb == Verb::read) continue;
    const bool is_confirmed = std::any_of(confirmed.begin(), confirmed.end(), [&](const std::string& use) {
      return use.starts_with(rule.portable_id() + "\n");
    });
    for (const auto& use : inference.forge) {
      // Where the text does not tell the repository, the verb is opened wherever it is granted.
      if (use.target != rule.target() && use.target != ForgeAccess{"", access->verb}.target()) continue;
      // A script may have been edited since, so it gets only the operations that the person saw.
      if (is_confirmed && !use.named) continue;
      text::add_once(is_confirmed_each_time(access->verb) && !is_confirmed ? ticket.awaiting : ticket.opened,
                     rule.portable_id());
    }
  }
}

std::string describe_awaited(const Ticket& ticket) {
  Strings parts;
  for (const auto& id : ticket.awaiting) {
    const auto access = ForgeAccess::parse(id.substr(id.find(':') + 1));
    if (access) parts.push_back(fmt::format("{} in {}", meaning_of(access->verb), access->repository));
  }
  return text::join(parts, ", and ");
}

}  // namespace sandcast::companion
