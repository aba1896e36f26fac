#include "companion/hook.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/sha256.hpp"
#include "companion/daemon.hpp"
#include "companion/install.hpp"
#include "companion/opening.hpp"
#include "companion/sessions.hpp"
#include "companion/shims/shims.hpp"
#include "companion/worktrees.hpp"
#include "document/parse.hpp"
#include "forge/table.hpp"
#include "model/forge.hpp"

namespace sandcast::companion {
namespace {

void open_awaited(Ticket& ticket) {
  ticket.opened.insert(ticket.opened.end(), ticket.awaiting.begin(), ticket.awaiting.end());
  ticket.awaiting.clear();
}

// Whether one of apply's rules has Codex ask before it starts this command. It reads only plain ones.
bool codex_asks_first(const Form& form, const Ticket& ticket) {
  const auto is_plain = [](const Form::Part& part) {
    return part.assignments.empty() && !part.substitution && !part.expansion && !part.here_document;
  };
  if (form.compound || form.doubtful || form.background || !std::all_of(form.parts.begin(), form.parts.end(), is_plain))
    return false;
  for (const auto& id : ticket.awaiting) {
    for (const auto& start :
         forge::commands_using(ForgeAccess::parse(id.substr(id.find(':') + 1)).value_or(ForgeAccess()).verb)) {
      const auto starts_so = [&](const Form::Part& part) {
        return covers(TargetForm::command, start + " *", text::join(part.words, " "));
      };
      if (std::any_of(form.parts.begin(), form.parts.end(), starts_so)) return true;
    }
  }
  return false;
}

bool is_own_checkout(const Site& site) {
  const Repository& repository = *site.repository;
  const Disk& disk = real_disk();
  if (disk.entry_kind(repository.root + "/.git") == FileKind::directory && !repository.is_linked_worktree())
    return true;
  Strings roots = worktrees_of(disk, repository);
  // A submodule's is named in its config.
  if (const auto named = site.git_config(disk).get("core.worktree"))
    roots.push_back(path::join(repository.git_dir, *named));
  return std::any_of(roots.begin(), roots.end(),
                     [&](const std::string& root) { return disk.resolve(root) == disk.resolve(repository.root); });
}

class Hook {
 public:
  Hook(Node event, const Site& site, const targets::Target& target, Policy rules, const HookWording& wording)
      : event_(std::move(event)),
        command_(event_.at("tool_input.command").text),
        site_(site),
        target_(target),
        wording_(wording),
        rules_(std::move(rules)),
        served_(companion_with(rules_, {})),
        places_(site),
        folder_(places_.folder_of(site, real_disk(), target.name())),
        tickets_(places_) {}

  std::string answer() {
    const std::string& name = event_["hook_event_name"].text;
    const bool is_claude = target_.traits().agent == Agent::claude;
    // Codex runs the hook twice where both the user's config and the project's have it.
    if (!is_claude && !call_id().empty() && !tickets_.claim(name + call_id())) return "";
    if (name.starts_with("PostToolUse")) {
      close_call();
      return note_afterwards();
    }
    if (name == "PermissionRequest") return note_prompt();
    const auto pid = is_claude ? text::to_integer(value_of(site_.environment, "CLAUDE_PID")) : std::nullopt;
    if (sign_in(folder_, Process::with_id(static_cast<int>(pid.value_or(::getppid()))))) fit_shims(site_);
    ensure_running(site_, target_, folder_);
    if (name == "SessionStart") return is_claude ? start_claude_session() : "";
    prepare_start(is_claude ? session() : call_id(), !is_claude);
    return is_claude ? open_claude_call() : open_codex_call();
  }

 private:
  const std::string& session() const { return event_["session_id"].text; }
  const std::string& call_id() const { return event_["tool_use_id"].text; }
  Inference infer() const { return infer_call(command_, event_["cwd"].text, site_); }

  void prepare_start(const std::string& id, bool has_proxy_for_loopback) const {
    std::string script;
    if (has_proxy_for_loopback && served_.serves(Service::ports))
      script = "export NO_PROXY=\"localhost,127.0.0.1,::1${NO_PROXY:+,$NO_PROXY}\"\nexport no_proxy=\"$NO_PROXY\"\n";
    if (!served_.published.empty() || !served_.connect.empty() || has_worktrees_to_guard(served_, site_))
      script += fmt::format("{} {} enter - </dev/null || :\n", text::shell_quote(places_.program()), shim_option);
    if (!script.empty()) tickets_.put_start(id, script);
  }

  std::string start_claude_session() const {
    tickets_.put(session(), ticket_for("", {}, folder_, site_));
    const UniqueFd file(::open(value_of(site_.environment, "CLAUDE_ENV_FILE").c_str(),
                               O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
    write_all(file.get(),
              fmt::format("export {0}={1}\n{2}() {{ export {0}=\"$1\"; }}\n. {3}\n", ticket_variable,
                          text::shell_quote(session()), ticket_marker, text::shell_quote(places_.root + "/path.sh")));
    return "";
  }

  // Also renews the session's, which the calls without one of their own share, and which opens nothing.
  Ticket claude_ticket() const {
    try {
      const Inference inference = infer();
      Ticket ticket = ticket_for(command_, inference.secrets, folder_, site_);
      tickets_.put(session(), ticket);
      open_verbs(ticket, inference, rules_, tickets_);
      watch(inference, ticket);
      return ticket;
    } catch (const std::exception&) {  // it then has nothing opened
      tickets_.put(session(), ticket_for("", {}, folder_, site_));
      return ticket_for(command_, {}, folder_, site_);
    }
  }

  // Claude Code tells a call nothing about itself, so one that needs a ticket is made to start with it.
  std::string open_claude_call() const {
    if (!tickets_.find(session())) return "";
    Ticket ticket = claude_ticket();
    // The call runs only if the person agrees, and no other can use its ticket.
    std::string question = ticket.awaiting.empty() ? "" : "This uses your login to " + describe_awaited(ticket) + ".\n";
    question = text::trim(question + ask_about_changes(ticket));
    open_awaited(ticket);
    // The first marker counts, so one in the agent's own text must never be the first.
    if (ticket.opened.empty() && ticket.binds.empty() && !text::contains(command_, ticket_marker)) return "";
    const std::string id = new_ticket_id();
    tickets_.put(id, ticket);
    Node input = event_["tool_input"];
    for (Node& field : input.items) {
      if (field.key == "command") field.text = fmt::format("{} {}; {}", ticket_marker, id, command_);
    }
    const std::string asking =
        question.empty() ? "" : R"(,"permissionDecision":"ask","permissionDecisionReason":)" + string_literal(question);
    return fmt::format(R"({{"hookSpecificOutput":{{"hookEventName":"PreToolUse","updatedInput":{}{}}}}})",
                       as_json(input), asking);
  }

  // Those that this command was just refused, unless the person has confirmed them since.
  std::string ask_about_changes(Ticket& ticket) const {
    Strings uses = tickets_.take_awaited(ticket);
    std::erase_if(uses, [&](const std::string& use) { return text::is_one_of(use, ticket.opened); });
    Strings digests;
    for (const auto& use : uses) digests.push_back(use.substr(use.find('\n') + 1));
    const auto changes = uses.empty() ? std::nullopt : kept_changes(folder_, digests);
    std::string question = changes ? wording_.question(*changes) : "";
    if (!question.empty()) ticket.awaiting.insert(ticket.awaiting.end(), uses.begin(), uses.end());
    return question;
  }

  // A prompt of Codex's names no call, only its turn and text.
  std::string prompt_id() const { return fmt::format("prompt\n{}\n{}", event_["turn_id"].text, command_); }

  std::string open_codex_call() const {
    const Inference inference = infer();
    Ticket ticket = ticket_for(command_, inference.secrets, folder_, site_);
    open_verbs(ticket, inference, rules_, tickets_);
    tickets_.put(call_id(), ticket);
    if (codex_asks_first(inference.form, ticket)) tickets_.put(prompt_id(), {.digest = call_id()});
    watch(inference, ticket);
    // Codex fires no hook after it has ended a call for a host.
    const auto contacts_host = [](const Need& need) { return need.kind == NeedKind::host && !need.brokered; };
    if (!served_.serves(Service::notes) || std::none_of(inference.needs.begin(), inference.needs.end(), contacts_host))
      return "";
    return as_context(analysis::hosts_to_be_denied(inference, site_, target_), {}, inference);
  }

  // From here on the call runs only if the person agrees. A question about a host comes while it runs, and so is none.
  std::string note_prompt() const {
    if (text::contains(event_.at("tool_input.description").text, "network-access")) return "";
    tickets_.remove(watch_id());  // it may run outside
    const auto asked = tickets_.find(prompt_id());
    auto ticket = asked ? tickets_.find(asked->digest) : std::nullopt;
    if (!ticket) return "";
    tickets_.remove(prompt_id());
    open_awaited(*ticket);
    tickets_.put(asked->digest, *ticket);
    return "";
  }

  // For a call in the background this comes at its start.
  void close_call() {
    const std::string marker = std::string(ticket_marker) + " ";
    std::string id = call_id();
    if (const auto end = command_.find("; "); command_.starts_with(marker) && end != npos) {
      id = command_.substr(marker.size(), end - marker.size());
      command_.erase(0, end + 2);
    }
    auto ticket = tickets_.find(id);
    if (!ticket || runs_on() || (ticket->opened.empty() && ticket->awaiting.empty())) return;
    ticket->until = 0;
    tickets_.put(id, *ticket);
  }

  bool runs_on() const {
    return event_["tool_name"].text == "Monitor" || event_.at("tool_input.run_in_background").is_true() ||
           event_.at("tool_response.backgroundTaskId").present();
  }

  std::string watch_id() const { return fmt::format("watch\n{}\n{}", session(), command_); }

  // Most calls can be denied nothing without their output showing it, and are not looked at again.
  void watch(const Inference& inference, const Ticket& ticket) const {
    if (served_.serves(Service::notes) && analysis::may_be_denied_unseen(inference, site_))
      tickets_.put(watch_id(), {.until = ticket.until});
  }

  std::string note_afterwards() const {
    const auto watched = tickets_.find(watch_id());
    if (watched) tickets_.remove(watch_id());
    if (!served_.serves(Service::notes) || runs_on() || event_.at("tool_input.dangerouslyDisableSandbox").is_true())
      return "";
    const Node& response = event_["tool_response"];
    const std::string output =
        event_["error"].text + response.text + response["stdout"].text + "\n" + response["stderr"].text;
    Call call{.command = command_, .cwd = event_["cwd"].text, .failed = event_["error"].present()};
    analysis::read_denials(call, output);
    if (!watched && !call.sandbox_denied) return "";
    auto refusals =
        watched && !text::contains(output, "sandcast refused") ? refusals_in(folder_) : std::vector<JournalEntry>();
    std::erase_if(refusals, [&](const JournalEntry& entry) {
      return entry.time + 1000 < watched->made() || entry.digest != sha256(command_) || entry.outcome == "denied";
    });
    const Inference inference = infer();
    for (JournalEntry& refusal : refusals) {
      // A repository that only a request names may have been chosen by a dependency.
      const auto names_it = [&](const Need& use) { return use.target == refusal.target; };
      if (refusal.kind == name_of(RuleKind::forge) &&
          std::none_of(inference.forge.begin(), inference.forge.end(), names_it))
        refusal.fix.clear();
    }
    const auto policy = std::make_shared<const analysis::RunPolicy>(analysis::policy_under(target_, site_));
    return as_context(analysis::denials_of(call, inference, policy, watched.has_value(), output), refusals, inference);
  }

  std::string as_context(const analysis::Denials& denials, const std::vector<JournalEntry>& refusals,
                         const Inference& inference) const {
    if (denials.obstacles.empty() && refusals.empty()) return "";
    const Ticket call = ticket_for(command_, inference.secrets, folder_, site_);
    for (JournalEntry& entry : wording_.entries(denials)) {
      entry.time = now();
      entry.command = call.command;
      add_to_journal(folder_, entry);
    }
    return fmt::format(R"({{"hookSpecificOutput":{{"hookEventName":{},"additionalContext":{}}}}})",
                       string_literal(event_["hook_event_name"].text),
                       string_literal(wording_.note(denials, refusals)));
  }

  Node event_;
  std::string command_;
  const Site& site_;
  const targets::Target& target_;
  const HookWording& wording_;
  Policy rules_;
  Companion served_;
  CompanionPlaces places_;
  std::string folder_;
  Tickets tickets_;
};

}  // namespace

std::string answer_hook(const std::string& event, const Site& site, const targets::Target& target,
                        const HookWording& wording) {
  // Anyone can write a pointer to another project's repository, so that must list this checkout.
  if (site.repository && !is_own_checkout(site)) return "";
  auto rules = read_companion_rules(CompanionPlaces(site).folder_of(site, real_disk(), target.name()), real_disk());
  return rules ? Hook(parse_json("the hook's input", event), site, target, std::move(*rules), wording).answer() : "";
}

}  // namespace sandcast::companion
