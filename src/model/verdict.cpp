#include "model/verdict.hpp"

namespace sandcast {

std::string_view name_of(Verdict verdict) {
  constexpr std::array names{"outside", "blocked", "breaks", "unknown", "degrades", "works"};
  return names.at(static_cast<std::size_t>(verdict));
}

std::string_view name_of(Cause cause) {
  constexpr std::array names{"inexpressible", "guard", "credentials", "ungranted"};
  return names.at(static_cast<std::size_t>(cause));
}

std::string_view name_of(Recovery recovery) {
  constexpr std::array names{"rewrite", "approve", "none"};
  return names.at(static_cast<std::size_t>(recovery));
}

std::string why_denied(const DeniedNeed& denied, bool with_file) {
  const Need& need = denied.need;
  const auto& [value, origin, is_file] = denied.entry;
  std::string what = need.target;
  if (need.kind == NeedKind::host) what = "this host";
  if (need.kind == NeedKind::write) what = "writing there";
  if (need.kind == NeedKind::socket) what = "this Unix socket";
  if (need.kind == NeedKind::connect) what = "reaching a server that another call started";
  if (need.kind == NeedKind::listen || (need.kind == NeedKind::connect && need.own_server))
    what = "listening on loopback";
  switch (denied.barrier) {
    case Barrier::guard: return "it is guarded, and outside every writable folder";
    case Barrier::no_grant: return "no rule allows " + what;
    case Barrier::inexpressible: return "this enforcer has no safe way to allow " + what;
    case Barrier::closed_folder: return "no rule allows the temporary file that it writes beside it";
    case Barrier::placeholder: return "it trips on the enforcer's placeholder at " + value;
    case Barrier::proxy_only: return "the only way out is a proxy, which this client does not use";
    case Barrier::loopback_by_proxy: return "the request goes to the proxy, which cannot reach this call's server";
    case Barrier::confirmation: return "the client asks a person before `rm -f`, and refuses it if it cannot ask";
    case Barrier::metadata_address: return "a metadata address is never allowed";
    case Barrier::hidden_registry: return "the tool may not find it, as only the hidden " + value + " names it";
    case Barrier::unless_public: return "it is allowed only if that repository is public";
    case Barrier::unnamed: return "which repository it is about cannot be told";
    case Barrier::entry: break;
  }
  const std::string verb = need.kind == NeedKind::read    ? "hidden"
                           : need.kind == NeedKind::write ? "kept read-only"
                                                          : "denied";
  const std::string whose = origin.kind == built_in               ? " (built in)"
                            : origin.kind == Origin::Kind::policy ? " (a guard)"
                            : with_file                           ? " (" + origin.file + ")"
                                                                  : "";
  return verb + " by " + value + whose;
}

}  // namespace sandcast
