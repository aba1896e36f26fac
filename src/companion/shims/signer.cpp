// What git starts in place of gpg or ssh-keygen. It has the companion sign, and leaves all else to the real program.
#include <algorithm>

#include "base/files.hpp"
#include "companion/git_settings.hpp"
#include "companion/shims/link.hpp"
#include "companion/shims/shims.hpp"
#include "companion/signing.hpp"

namespace sandcast::companion {
namespace {

constexpr std::size_t bytes_in_a_word = 60'000;

int become_real_signer(const std::string& git, Strings arguments) {
  GitConfig config{settings_in(git_says(git, {"config", "--list", "-z"}))};
  std::erase_if(config.settings, [](const GitSetting& setting) { return setting.value.ends_with("/helpers/signer"); });
  config.settings.push_back({"gpg.format", text::is_one_of("-Y", arguments) ? "ssh" : "openpgp"});
  arguments.insert(arguments.begin(), {"env", signing_program(config)});
  replace_process("/usr/bin/env", std::move(arguments), current_environment());
}

}  // namespace

int run_signer(const std::string& git, const Strings& arguments) {
  const bool uses_ssh = arguments.size() > 2 && arguments[0] == "-Y" && arguments[1] == "sign";
  const auto key_option = std::find(arguments.begin(), arguments.end(), uses_ssh ? "-f" : "-bsau");
  if (arguments.end() - key_option < 2) return become_real_signer(git, arguments);

  net::FdStream input{UniqueFd(STDIN_FILENO), UniqueFd()};
  while (!uses_ssh && input.wait_for_more()) {
  }
  const std::string object = uses_ssh ? real_disk().read(arguments.back()).value_or("") : std::string(input.waiting());
  Strings words{key_option[1]};
  for (std::size_t at = 0; at < object.size(); at += bytes_in_a_word)
    words.push_back(object.substr(at, bytes_in_a_word));
  const auto signature = Link().have_done(Service::signing, words);
  if (!signature) return 1;
  if (uses_ssh) {
    write_hastily(arguments.back() + ".sig", *signature);
  } else {
    write_all(STDOUT_FILENO, *signature);
    say("\n[GNUPG:] SIG_CREATED D");
  }
  return 0;
}

}  // namespace sandcast::companion
