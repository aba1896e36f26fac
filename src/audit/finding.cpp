#include "audit/finding.hpp"

#include <algorithm>

namespace sandcast::audit {
namespace {

using enum Severity;

constexpr std::array<FindingKind, code_count> kinds{{
    {Code::sandbox_off, "sandbox-off", Topic::isolation, high, "Commands run with all your rights: no sandbox is on",
     "Run `sandcast` to see what a sandbox would break, then `sandcast apply`."},
    {Code::config_rejected, "config-rejected", Topic::isolation, high,
     "A config is faulty, so none of its rules is in force", "Mend the file at the place named."},
    {Code::fails_open, "fails-open", Topic::isolation, medium, "If the sandbox cannot start, commands run without it",
     "Set sandbox.failIfUnavailable to true."},
    {Code::sandbox_weakened, "sandbox-weakened", Topic::isolation, medium, "A setting weakens the sandbox",
     "Remove the setting, and run the one tool that needs it outside, with a prompt."},
    {Code::commands_only, "commands-only", Topic::isolation, low,
     "Only shell commands are isolated; the agent and its other tools are not",
     "For work that nobody watches, wrap the whole agent: `sandcast export --target docker`."},

    {Code::guard_open, "guard-open", Topic::files, high, "Commands can write files that later run outside any sandbox",
     "`sandcast apply` guards them."},
    {Code::broad_write, "broad-write", Topic::files, high, "A write grant opens far more than one tool needs",
     "Replace it with the folders that `sandcast` finds in your history."},
    {Code::symlink_out, "symlink-out", Topic::files, low, "A symlink leads out of the project",
     "Remove the link, or copy in what the project needs. Tools that follow it leave the project."},

    {Code::network_open, "network-open", Topic::network, high, "Commands can reach any host",
     "`sandcast apply` allows only the hosts that your history needs."},
    {Code::risky_host, "risky-host", Topic::network, high,
     "An allowed host is a wildcard, a drop site or a metadata address",
     "Remove it, or name the exact hosts that are needed."},
    {Code::upload_host, "upload-host", Topic::network, low,
     "Allowed hosts take uploads, so whatever a command can read can leave",
     "Keep secrets hidden. Prefer download-only hosts and a read-only mirror."},

    {Code::mcp_server, "mcp-server", Topic::extensions, medium, "MCP servers act outside the boundary",
     "Remove those you do not use, and start local ones through `sandcast run --`."},
    {Code::hook, "hook", Topic::extensions, medium, "Hooks run outside the boundary",
     "Keep what they run where commands cannot write, or start it through `sandcast run --`."},
    {Code::browser, "browser", Topic::extensions, medium, "A browser or web tool reaches sites past the host list",
     "Switch it off where it is not needed, and give a browser a profile with no logins."},
    {Code::plugin, "plugin", Topic::extensions, medium,
     "Plugins can bring hooks and servers that run outside the boundary", "Disable those you do not use."},

    {Code::secret_file, "secret-file", Topic::secrets, high, "Commands can read secret files",
     "`sandcast apply` hides them."},
    {Code::secret_variable, "secret-variable", Topic::secrets, high, "Commands inherit secret variables",
     "Start the agent without them; `sandcast apply` also unsets them for commands."},
    {Code::file_tools_open, "file-tools-open", Topic::secrets, medium,
     "The agent's own file tools have no rule against secrets that commands cannot read",
     "Add Read(...) rules to permissions.deny; `sandcast apply` does."},
    {Code::secret_in_config, "secret-in-config", Topic::secrets, medium, "A config holds a secret in plain text",
     "Refer to a variable there, and replace the secret if the file was ever shared."},

    {Code::bypass_mode, "bypass-mode", Topic::escapes, high, "A mode or rule approves everything without asking",
     "Remove it. A sandbox that approves only what runs inside it is nearly as quiet."},
    {Code::silent_escape, "silent-escape", Topic::escapes, medium,
     "Old allow rules let commands run outside the sandbox with no prompt",
     "Delete those rules, or take away the retry outside with `sandcast apply --strict`."},
    {Code::broad_exclusion, "broad-exclusion", Topic::escapes, high,
     "An exclusion lets a general program run outside the sandbox",
     "Exclude the narrowest subcommand instead, such as `gh pr view *`."},
    {Code::unprompted_exclusion, "unprompted-exclusion", Topic::escapes, low,
     "Some commands run outside the sandbox with no prompt",
     "Keep only those that neither change state nor run project code."},
    {Code::model_approves, "model-approves", Topic::escapes, medium, "A model, not a person, approves escapes",
     "Switch it off where a wrong approval would be costly."},
    {Code::past_bypass, "past-bypass", Topic::escapes, medium, "Past sessions ran with prompts switched off",
     "Start the agent that way only inside a sandbox or a throwaway container."},

    {Code::not_disposable, "not-disposable", Topic::disposal, low, "What the agent changes stays on this machine",
     "Use `sandcast run --ephemeral` for one command, or `sandcast export --target docker` for the agent."},

    {Code::engine_socket, "engine-socket", Topic::exposure, high,
     "A container engine's socket is within reach, which is as good as root on the host",
     "Do not pass the socket in. Run `docker` outside with a prompt, or use a rootless engine inside."},
    {Code::container_privileged, "container-privileged", Topic::exposure, high,
     "A container has rights that let it take over the host", "Remove the setting, and add back only what fails."},
    {Code::host_namespace, "host-namespace", Topic::exposure, medium,
     "A container shares the host's network or processes",
     "Remove the setting, and publish the ports that are needed."},
    {Code::host_folder, "host-folder", Topic::exposure, medium, "A container mounts host folders beyond the project",
     "Use a named volume, or mount the one file that is needed read-only."},
    {Code::identity_passed, "identity-passed", Topic::exposure, high, "A container is given your credentials",
     "Leave them out, or pass a short-lived token that is good for this project only."},
    {Code::production_identity, "production-identity", Topic::exposure, high,
     "An identity named as production is within reach",
     "Keep it off this account, or hide it. Sign in for minutes, with a narrow role, when it is needed."},

    {Code::inert_rule, "inert-rule", Topic::upkeep, medium, "Rules that look active do nothing",
     "Rewrite or remove each as its line says."},
    {Code::unused_grant, "unused-grant", Topic::upkeep, low, "The history never used some grants",
     "Remove those you no longer need. Logs expire, so a rare use may be missing from them."},
    {Code::past_secret_read, "past-secret-read", Topic::upkeep, high, "Past calls read secrets",
     "Look at those calls. Replace any secret that one printed: it went to the model's provider and into the log."},
    {Code::past_guard_write, "past-guard-write", Topic::upkeep, medium, "Past calls wrote guarded files",
     "Read those files for changes that you did not ask for."},
    {Code::unreadable_file, "unreadable-file", Topic::upkeep, medium,
     "A file could not be read, so what it allows is unknown", "Mend the file at the place named, and audit again."},
}};

constexpr bool is_in_order_of_code() {
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (static_cast<std::size_t>(kinds[i].code) != i) return false;
  }
  return true;
}
static_assert(is_in_order_of_code());

}  // namespace

std::string_view name_of(Severity severity) {
  constexpr std::array names{"low", "medium", "high"};
  return names.at(static_cast<std::size_t>(severity));
}

std::optional<Severity> severity_named(std::string_view name) {
  for (const auto severity : {low, medium, high}) {
    if (name_of(severity) == name) return severity;
  }
  return std::nullopt;
}

std::string_view name_of(Topic topic) {
  constexpr std::array names{"isolation", "files",    "network",  "extensions", "secrets",
                             "escapes",   "disposal", "exposure", "upkeep"};
  return names.at(static_cast<std::size_t>(topic));
}

std::string_view question_of(Topic topic) {
  constexpr std::array<std::string_view, question_count> questions{
      "Is one command isolated, or the whole agent?",
      "What can be read and written?",
      "Is the network closed by default, and which allowed hosts take uploads?",
      "Which MCP servers, hooks, browsers and plugins run outside the boundary?",
      "Which secrets are visible?",
      "Who approves an escape, and for how long?",
      "Is the environment disposable?",
      "Are an engine socket, host folders or production identities exposed?",
  };
  return questions.at(static_cast<std::size_t>(topic));
}

const FindingKind& kind_of(Code code) {
  return kinds.at(static_cast<std::size_t>(code));
}

void Findings::add(Code code, Evidence evidence, const Advice& advice) {
  const Severity severity = advice.severity.value_or(kind_of(code).severity);
  std::string fix(advice.fix.empty() ? kind_of(code).fix : advice.fix);
  if (!without_apply_.empty() && fix.find("`sandcast apply") != std::string::npos) fix = without_apply_;
  const auto found = std::find_if(all_.begin(), all_.end(), [&](const Finding& each) { return each.code == code; });
  if (found == all_.end()) {
    all_.push_back({code, subject_, severity, fix, {std::move(evidence)}});
  } else if (severity > found->severity) {
    found->severity = severity;
    found->fix = fix;
    found->evidence.insert(found->evidence.begin(), std::move(evidence));
  } else if (std::find(found->evidence.begin(), found->evidence.end(), evidence) == found->evidence.end()) {
    found->evidence.push_back(std::move(evidence));
  }
}

void Findings::drop(Topic topic) {
  std::erase_if(all_, [&](const Finding& each) { return kind_of(each.code).topic == topic; });
}

const Finding* Findings::find(Code code) const {
  const auto found = std::find_if(all_.begin(), all_.end(), [&](const Finding& each) { return each.code == code; });
  return found == all_.end() ? nullptr : &*found;
}

}  // namespace sandcast::audit
