#include "broker/gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/secrets.hpp"

namespace sandcast::broker {
namespace {

using Outcome = Ruling::Outcome;

std::string on_one_line(std::string_view quoted) {
  constexpr std::size_t longest = 240;
  std::string line = text::valid_utf8(mask_secrets(quoted.substr(0, 4 * longest)).substr(0, longest));
  std::replace_if(
      line.begin(), line.end(), [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return line;
}

}  // namespace

std::string_view name_of(Outcome outcome) {
  constexpr std::array names{"allowed", "ungranted", "unconfirmed", "unasked", "never"};
  return names.at(static_cast<std::size_t>(outcome));
}

std::string fix_for(const Ruling& ruling, std::string_view kind) {
  if (ruling.outcome == Outcome::allowed || ruling.outcome == Outcome::never) return "";
  return fmt::format("sandcast allow {}{}", ruling.outcome == Outcome::ungranted ? "" : "--once ",
                     text::shell_quote(fmt::format("{}:{}", kind, ruling.target)));
}

std::string message_for(const Ruling& ruling) {
  const auto access = ForgeAccess::parse(ruling.target);
  if (ruling.outcome == Outcome::never || !access)
    return fmt::format("sandcast refused this request to {}: {}. The user can run the command outside the sandbox.",
                       ruling.target, ruling.operation);
  const std::string what = access->is_public_reading()
                               ? "'read' on the public repositories of " + access->host()
                               : fmt::format("'{}' on {}", name_of(access->verb), access->repository);
  const char* why = ruling.outcome == Outcome::ungranted ? "it is not granted. The user can grant it"
                    : ruling.outcome == Outcome::unconfirmed
                        ? "a person confirms each use. The user can confirm this very command, for you to run again,"
                        : "the text of this call does not ask for it. Put the gh or git command in the call itself, or "
                          "have the user confirm this very command";
  return fmt::format("sandcast refused {}: {} with: {}", what, why, fix_for(ruling));
}

bool Gate::allows(const ForgeAccess& access) const {
  const std::string target = access.target();
  return text::is_one_of(target, opened) || (access.verb == Verb::read && text::is_one_of(target, granted));
}

bool Gate::knows(std::string_view repository_or_host) const {
  const auto is_about_it = [&](const std::string& target) {
    const auto access = ForgeAccess::parse(target);
    return access && (access->repository == repository_or_host || access->host() == repository_or_host);
  };
  return std::any_of(granted.begin(), granted.end(), is_about_it) ||
         std::any_of(opened.begin(), opened.end(), is_about_it);
}

std::optional<std::string> Gate::refusal_of(const ForgeAccess& access, const std::string& operation) const {
  const bool is_allowed = allows(access) || text::is_one_of(access.target() + "\n" + on_one_line(operation), confirmed);
  const Outcome outcome = is_allowed                                   ? Outcome::allowed
                          : !text::is_one_of(access.target(), granted) ? Outcome::ungranted
                          : is_confirmed_each_time(access.verb)        ? Outcome::unconfirmed
                                                                       : Outcome::unasked;
  const Ruling ruling{outcome, access.target(), on_one_line(operation)};
  tell(ruling);
  return outcome == Outcome::allowed ? std::nullopt : std::optional(message_for(ruling));
}

std::string Gate::never(const std::string& host, const std::string& reason) const {
  const Ruling ruling{Outcome::never, on_one_line(host), on_one_line(reason)};
  tell(ruling);
  return message_for(ruling);
}

void Gate::require(const ForgeAccess& access, const std::string& operation) const {
  if (const auto refusal = refusal_of(access, operation)) throw Refusal(*refusal);
}

}  // namespace sandcast::broker
