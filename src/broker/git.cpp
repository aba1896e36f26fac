#include "broker/git.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "broker/ancestry.hpp"
#include "broker/git_server.hpp"
#include "broker/push.hpp"
#include "forge/table.hpp"

namespace sandcast::broker {
namespace {

constexpr std::string_view branch_prefix = "refs/heads/";

class GitSession {
 public:
  GitSession(net::Stream& client, const KnownRemote& known, const Gate& gate, Outside& outside)
      : client_(client), known_(known), host_(ForgeAccess{known.repository}.host()), gate_(gate), outside_(outside) {}

  void fetch(const std::string& protocol) {
    const ForgeAccess own{known_.repository};
    std::unique_ptr<GitServer> server;
    if (!gate_.allows(own) && known_.may_read_as_anyone(gate_)) {
      try {
        server = open_https(known_.for_anyone(), fetch_service, false, outside_);
        gate_.tell({Ruling::Outcome::allowed, own.target(), "git fetch, with no login"});
      } catch (const NotOpen&) {  // NOLINT(bugprone-empty-catch): it is private, and is refused next
      }
    }
    if (!server) {
      gate_.require(own, "git fetch");
      server = open(fetch_service, protocol);
    }
    client_.write(server->greeting());
    server->serve_fetch(client_);
  }

  void push() {
    // Even the greeting shows every ref.
    if (!gate_.knows(known_.repository)) gate_.require({known_.repository, Verb::push}, "git push");
    const auto server = open(push_service, "");
    client_.write(server->greeting());
    const Push asked = Push::read(client_);
    if (asked.updates.empty()) return;
    const auto proof_bytes = text::to_integer(text::join(read_section(client_), "")).value_or(-1);
    if (proof_bytes < 0 || static_cast<std::size_t>(proof_bytes) > max_proof_bytes)
      throw net::StreamError("a malformed list of commits");
    const Strings reasons = refusals(asked, server->greeting(), client_.take(static_cast<std::size_t>(proof_bytes)));

    const auto is_allowed = [](const std::string& reason) { return reason.empty(); };
    if (!std::all_of(reasons.begin(), reasons.end(), is_allowed)) return refuse(asked, reasons);
    std::string start = asked.text();
    // The forge must find nothing behind what was judged but a pack.
    if (asked.has_pack() && !start.append(client_.take(4)).ends_with("PACK"))
      throw net::StreamError("this push has no pack");
    server->exchange(start, asked.has_pack() ? &client_ : nullptr, client_);
  }

 private:
  std::unique_ptr<GitServer> open(std::string_view service, const std::string& protocol) {
    return known_.remote.is_ssh ? open_ssh(known_.remote, service, protocol, outside_)
                                : open_https(known_.remote, service, true, outside_);
  }

  // Empty when the forge does not say.
  std::string ask_default_branch() {
    const auto server = open(fetch_service, "version=2");
    net::TextStream listing("");
    if (server->speaks_version_2()) {
      const std::string format =
          text::contains(server->greeting(), "object-format=sha256") ? packet("object-format=sha256\n") : "";
      const std::string unborn = text::contains(server->greeting(), "unborn") ? packet("unborn\n") : "";
      server->exchange(
          packet("command=ls-refs\n") + format + "0001" + unborn + section({"symrefs\n", "ref-prefix HEAD\n"}), nullptr,
          listing);
    }
    const std::string& said = server->speaks_version_2() ? listing.written : server->greeting();
    const std::string_view mark = server->speaks_version_2() ? " HEAD symref-target:" : "symref=HEAD:";
    const auto at = said.find(mark);
    return at == npos ? ""
                      : said.substr(at + mark.size(), said.find_first_of(" \n", at + mark.size()) - at - mark.size());
  }

  // The first branch of an empty repository becomes its default one, and so might any where the forge is silent.
  bool may_be_default(const std::string& ref, const std::string& greeting) {
    if (!text::contains(greeting, " refs/heads/")) return true;
    const std::string known = outside_.default_branches.get(known_.repository, [&] { return ask_default_branch(); });
    return known.empty() || text::lower(known) == text::lower(ref);
  }

  std::vector<Verb> verbs_of(const RefUpdate& update, const std::string& greeting, const Ancestry& ancestry) {
    const bool is_tag = update.ref.starts_with("refs/tags/");
    const bool is_default = update.ref.starts_with(branch_prefix) && may_be_default(update.ref, greeting);
    if (update.deletes())
      return is_default ? std::vector{Verb::delete_ref, Verb::push_default} : std::vector{Verb::delete_ref};
    std::vector verbs{is_tag ? Verb::tag : is_default ? Verb::push_default : Verb::push};
    if (!update.creates() && (is_tag || !ancestry.descends(update.new_id, update.old_id))) verbs.push_back(Verb::force);
    return verbs;
  }

  // Not every forge checks this, and a false old commit would hide a force.
  static bool starts_from_forges_commit(const RefUpdate& update, const std::string& greeting) {
    const auto at = std::min(greeting.find(" " + update.ref + "\n"), greeting.find(" " + update.ref + '\0'));
    if (at == npos || at < update.old_id.size()) return update.creates();
    return greeting.compare(at - update.old_id.size(), update.old_id.size(), update.old_id) == 0;
  }

  std::string refusal_of_options(const Strings& options) const {
    for (const auto& option : options) {
      const std::string name = "the push option " + option.substr(0, option.find('='));
      const auto verb = forge::verb_of_push_option(option);
      if (!verb) return gate_.never(host_, "the broker does not serve " + name);
      if (const auto refusal = verb == Verb::push ? std::nullopt : gate_.refusal_of({known_.repository, *verb}, name))
        return *refusal;
    }
    return "";
  }

  // For each ref; empty where it may change.
  Strings refusals(const Push& asked, const std::string& greeting, const std::string& proof) {
    const Ancestry ancestry(proof, asked.updates[0].new_id.size() == 64, outside_);
    Strings reasons(asked.updates.size(), refusal_of_options(asked.options));
    for (std::size_t at = 0; at < reasons.size(); ++at) {
      const RefUpdate& update = asked.updates[at];
      std::string& reason = reasons[at];
      if (!update.ref.starts_with(branch_prefix) && !update.ref.starts_with("refs/tags/") &&
          !update.ref.starts_with("refs/notes/"))
        reason = gate_.never(host_, "the broker pushes only branches, tags and notes");
      if (!starts_from_forges_commit(update, greeting)) reason = "stale info";
      for (const Verb verb : reason.empty() ? verbs_of(update, greeting, ancestry) : std::vector<Verb>()) {
        if (const auto refusal = gate_.refusal_of({known_.repository, verb}, "git push " + update.ref))
          reason += (reason.empty() ? "" : "; ") + *refusal;
      }
    }
    return reasons;
  }

  // git reads the report only once it has sent its pack.
  void refuse(const Push& asked, Strings reasons) {
    std::array<char, 65536> dropped;
    while (asked.has_pack() && client_.take_some(dropped.data(), dropped.size()) > 0) {
    }
    std::replace(reasons.begin(), reasons.end(), std::string(),
                 std::string("sandcast refused another ref of this push"));
    client_.write(asked.report(reasons));
  }

  net::Stream& client_;
  const KnownRemote& known_;
  std::string host_;
  const Gate& gate_;
  Outside& outside_;
};

}  // namespace

std::optional<KnownRemote> KnownRemote::find(const std::string& url, const Gate& gate, Outside& outside) {
  const auto remote = Remote::parse(url);
  const std::string real_host = remote && remote->is_ssh ? outside.user.real_ssh_host(*remote) : "";
  if (!remote || (remote->is_ssh && real_host.empty())) return std::nullopt;
  const ForgeAccess named{remote->repository(real_host)};
  // With no rule about the host, a command that can reach it by itself loses nothing by doing so.
  const bool is_reachable = !remote->is_ssh && text::is_one_of(remote->server.host, gate.open_hosts);
  if (named.repository.empty() || (is_reachable && !gate.knows(named.host()))) return std::nullopt;
  return KnownRemote{*remote, named.repository};
}

bool KnownRemote::may_read_as_anyone(const Gate& gate) const {
  const std::string host = ForgeAccess{repository}.host();
  return gate.allows(ForgeAccess::public_reading(host)) || text::is_one_of(host, gate.open_hosts);
}

Remote KnownRemote::for_anyone() const {
  return remote.is_ssh ? Remote::parse("https://" + repository + ".git").value_or(remote) : remote;
}

void serve_git(net::Stream& client, const KnownRemote& known, const std::string& service, const std::string& protocol,
               const Gate& gate, Outside& outside) {
  try {
    GitSession session(client, known, gate, outside);
    if (service != fetch_service && service != push_service)
      throw Refusal(gate.never(known.remote.server.host, "the broker only fetches and pushes"));
    service == push_service ? session.push() : session.fetch(protocol);
  } catch (const Refusal& refusal) {
    client.write(packet(fmt::format("ERR {}", refusal.what())));
  } catch (const std::runtime_error& error) {
    client.write(packet(fmt::format("ERR sandcast: {}", error.what())));
  }
}

}  // namespace sandcast::broker
