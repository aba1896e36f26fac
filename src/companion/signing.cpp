#include "companion/signing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/path.hpp"

namespace sandcast::companion {
namespace {

// Takes the header lines of an object, one after the other.
class Headers {
 public:
  explicit Headers(std::string_view text) : lines_(text::split(text, '\n')) {}

  std::optional<std::string_view> take(std::string_view name) {
    if (is_done() || !lines_[at_].starts_with(std::string(name) + " ")) return std::nullopt;
    return lines_[at_++].substr(name.size() + 1);
  }
  bool is_done() const { return at_ == lines_.size(); }

 private:
  std::vector<std::string_view> lines_;
  std::size_t at_ = 0;
};

bool is_object_id(std::optional<std::string_view> id) {
  return id && (id->size() == 40 || id->size() == 64) && id->find_first_not_of("0123456789abcdef") == npos;
}

// "Name <address> 1700000000 +0100"
bool is_person_and_time(std::optional<std::string_view> line) {
  if (!line || !text::contains(*line, " <") || !text::contains(*line, "> ")) return false;
  const Strings time = text::words(line->substr(line->rfind("> ") + 1));
  return time.size() == 2 && text::to_integer(time[0]) && time[1].size() == 5 && time[1].find_first_of("+-") == 0 &&
         text::to_integer(time[1].substr(1));
}

std::optional<Strings> named_by_commit(Headers headers) {
  const auto tree = headers.take("tree");
  if (!is_object_id(tree)) return std::nullopt;
  Strings named{fmt::format("{} tree", *tree)};
  while (const auto parent = headers.take("parent")) {
    if (!is_object_id(parent)) return std::nullopt;
    named.push_back(fmt::format("{} commit", *parent));
  }
  if (!is_person_and_time(headers.take("author")) || !is_person_and_time(headers.take("committer")))
    return std::nullopt;
  headers.take("encoding");
  while (headers.take("mergetag")) {
    while (headers.take("")) {
    }
  }
  return headers.is_done() ? std::optional(named) : std::nullopt;
}

std::optional<Strings> named_by_tag(Headers headers) {
  const auto object = headers.take("object");
  const auto type = headers.take("type");
  if (!is_object_id(object) || !type || !headers.take("tag") || !is_person_and_time(headers.take("tagger")) ||
      !headers.is_done())
    return std::nullopt;
  return Strings{fmt::format("{} {}", *object, *type)};
}

bool has_all(const Strings& objects, const ServiceRequest& request) {
  std::string ids;
  for (const auto& object : objects) ids += object.substr(0, object.find(' ')) + "\n";
  const Strings words{
      "--git-dir=" + request.ticket.repository,   "--no-replace-objects", "-c", "protocol.allow=never", "cat-file",
      "--batch-check=%(objectname) %(objecttype)"};
  return request.user.run("git", words, ids).out == text::join(objects, "\n") + "\n";
}

bool is_literal_key(std::string_view key) {
  return key.starts_with("key::") || key.starts_with("ssh-");
}

ProcessResult sign_with_ssh(const std::string& program, std::string key, const std::string& object,
                            const ServiceRequest& request) {
  const TempDir scratch(request.settings.folder);
  const std::string file = scratch.path() + "/object";
  write_hastily(file, object);
  if (is_literal_key(key)) write_hastily(scratch.path() + "/key", text::replace_all(key, "key::", "") + "\n");
  const Site& site = request.settings.site;
  key = is_literal_key(key) ? scratch.path() + "/key" : path::join(site.project(), site.absolute(key));
  ProcessResult result = request.user.run(program, {"-Y", "sign", "-n", "git", "-f", key, file});
  result.out = real_disk().read(file + ".sig").value_or("");
  return result;
}

}  // namespace

std::optional<Strings> objects_named_by(std::string_view unsigned_object) {
  const auto end = unsigned_object.find("\n\n");
  if (end == npos || unsigned_object.find('\0') != npos) return std::nullopt;
  const Headers headers(unsigned_object.substr(0, end));
  return unsigned_object.starts_with("tree ") ? named_by_commit(headers) : named_by_tag(headers);
}

std::string signing_program(const GitConfig& config) {
  const std::string format = config.get("gpg.format").value_or("openpgp");
  const std::string usual = format == "ssh"    ? "ssh-keygen"
                            : format == "x509" ? "gpgsm"
                                               : config.get("gpg.program").value_or("gpg");
  return config.get("gpg." + format + ".program").value_or(usual);
}

std::string signature_for(const ServiceRequest& request) {
  const Rule rule = rule_for(Service::signing);
  const std::string object = text::join({request.words.begin() + 1, request.words.end()}, "");
  const auto named = objects_named_by(object);
  if (!named || !has_all(*named, request))
    request.refuse(Service::signing, "only a commit or tag of this repository is signed");

  broker::Ruling ruling{broker::Ruling::Outcome::unasked, rule.target(),
                        object.starts_with("tree ") ? "sign a commit" : "sign a tag"};
  const Strings& opened = request.ticket.opened;
  if (!text::is_one_of(rule.portable_id(), opened) &&
      !text::is_one_of(rule.portable_id() + "\n" + ruling.operation, opened)) {
    request.gate.tell(ruling);
    throw broker::Refusal(
        "sandcast did not sign this, since the text of this call does not commit or tag. Put the git "
        "command in the call itself, or have the user confirm this very command with: " +
        broker::fix_for(ruling, name_of(RuleKind::companion)));
  }

  const Site& site = request.settings.site;
  const GitConfig config = site.git_config(real_disk());
  const bool uses_ssh = config.get("gpg.format") == "ssh";
  // With no key set, gpg is asked for the committer's.
  const std::string key = config.get("user.signingkey")
                              .value_or(fmt::format("{} <{}>", config.get("user.name").value_or(""),
                                                    config.get("user.email").value_or("")));
  const std::string& asked = request.words[0];
  if (asked != key && !(uses_ssh && (is_literal_key(key) || asked == site.absolute(key))))
    request.refuse(Service::signing, "only the key in git's config signs");

  const std::string program = signing_program(config);
  // A folder may have been granted since the companion started.
  const bool is_writable = path::is_absolute(program) &&
                           request.settings.enforced().write(real_disk().resolve(path::normalize(program))).allowed;
  const ProcessResult result = is_writable ? ProcessResult{.status = 127}
                               : uses_ssh  ? sign_with_ssh(program, key, object, request)
                                           : request.user.run(program, {"--status-fd=2", "-bsau", key}, object);
  if (result.status != 0 || result.out.empty())
    request.refuse(Service::signing,
                   result.status == 127
                       ? program + " is missing, or lies where commands can write"
                       : program + " did not sign; a key with a passphrase must be unlocked in its agent first");
  ruling.outcome = broker::Ruling::Outcome::allowed;
  request.gate.tell(ruling);
  return result.out;
}

}  // namespace sandcast::companion
