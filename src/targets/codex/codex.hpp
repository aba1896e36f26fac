// Codex CLI: a permission profile in config.toml, its network proxy, and command rules.
#pragma once

#include "targets/enforcers.hpp"

namespace sandcast::targets::codex {

// A Codex that ignores the host list would open the whole network, so the one on the user's PATH is asked.
Vetting vet_host_list(const Site& site);

inline constexpr Consent trust_project{.flag = "--trust-project",
                                       .help = "Mark the project as trusted in the agent's config",
                                       .meaning =
                                           "Trust this project. The agent reads a project's config only then, and from "
                                           "then on obeys whatever config, hooks and rules the repository holds.",
                                       .until_given =
                                           "Codex ignores its file until the project is trusted, in its own prompt or "
                                           "with --trust-project. --scope user needs no trust."};
inline constexpr Consent open_network{.flag = "--open-network",
                                      .help = "Open Codex's network to the listed hosts",
                                      .meaning =
                                          "Open Codex's network. Commands then reach the listed hosts through its "
                                          "proxy, and can listen on loopback; otherwise they have no network at all.",
                                      .vet = vet_host_list};

inline constexpr Consent guard_home{
    .flag = "--guard-home",
    .help = "Hide your home's secrets from Codex in every project",
    .meaning =
        "Hide ~/.ssh and your other secrets from Codex everywhere, through your own config; a new worktree or clone "
        "has "
        "no policy otherwise. Codex then runs sandboxed in every folder and may write there, unless you set it to "
        "read-only. No command gets at those secrets, even with approval.",
    .is_extra = true};

// `codex sandbox` fires no hook, so a scripted model asks for the command as a shell call.
Launch scripted_session(const std::string& program, const std::string& command);

// Under Codex any read denial keeps even approved commands from the user's credentials.
const Question& credentials_question();

}  // namespace sandcast::targets::codex
