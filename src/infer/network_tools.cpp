// Handlers for curl, wget, ssh, scp and rsync.
#include "infer/network_tools.hpp"

#include <algorithm>

#include "infer/file_tools.hpp"
#include "infer/handlers.hpp"

namespace sandcast::infer {
namespace {

constexpr int ssh_port = 22;

int port_given(const Run& run, std::string_view option) {
  const Word* given = run.arguments.value(option);
  return given != nullptr
             ? static_cast<int>(std::clamp<std::int64_t>(text::to_integer(given->text).value_or(0), 0, 65535))
             : 0;
}

// Each URL is saved under its own last part.
void add_downloads(Run& run, const Word* folder) {
  for (const Word& url : run.arguments.operands) {
    const std::string file =
        (folder != nullptr ? folder->text : ".") + "/" + std::string(last_part(cut(url.text, '?').first));
    run.add(Role::write, Word{file});
    run.inquiry.note_made(run.locate(file).value_or(file), Made::downloaded, run.setting.fed_from);
  }
}

}  // namespace

std::string real_ssh_host(const Run& run, std::string_view alias) {
  const std::string file = run.site().home + "/.ssh/config";
  return *run.inquiry.remember(std::string("ssh host ").append(alias).append(" in ").append(file), [&] {
    const std::string content = run.disk().read(file).value_or("");
    bool applies = false;
    for (const auto line : text::lines(content)) {
      const Strings words = text::words(text::replace_all(line, "=", " "));
      const std::string key = words.size() < 2 ? "" : text::lower(words[0]);
      if (key == "host" || key == "match") applies = key == "host" && text::is_one_of(alias, words);
      if (key == "hostname" && applies) return text::replace_all(words[1], "%h", alias);
    }
    return std::string(alias);
  });
}

bool is_ssh_address(std::string_view text) {
  if (text::contains(text, "://")) return text::contains(text, "ssh://") || text.starts_with("sftp://");
  const auto colon = text.find(':');
  return colon != std::string_view::npos && colon > 0 && colon < text.find('/');
}

void add_ssh_connection(Run& run, const Value& address, bool upload, int port) {
  std::string_view authority = address.text;
  const auto separator = authority.find("://");
  authority =
      separator == std::string_view::npos ? cut(authority, ':').first : cut(authority.substr(separator + 3), '/').first;
  const auto [alias, own_port] = cut(authority.substr(authority.rfind('@') + 1), ':');
  Need need{.kind = NeedKind::host,
            .port = port != 0 ? port : ssh_port,
            .upload = upload,
            .direct = true,
            .credential = true};
  need.because = "connects over SSH";
  run.add(std::move(need), {real_ssh_host(run, alias).append(":").append(own_port), address.source});
  run.use("@ssh-client");
}

void handle_curl(Run& run) {
  Arguments& arguments = run.arguments;
  run.proxies_loopback = !arguments.has_any({"--noproxy", "-x"});
  for (const Option& option : arguments.options) {
    if (!option.value || (!option.is("-d") && !option.is("-F") && !option.is("-H"))) continue;
    const std::string_view value =
        option.is("-F") ? cut(option.value->text, '=').second : std::string_view(option.value->text);
    const bool names_file =
        (value.starts_with('@') || (option.is("-F") && value.starts_with('<'))) && option.name != "--data-raw";
    if (names_file) run.add(Role::read, Word{std::string(cut(value.substr(1), ';').first)});
  }
  for (Word& url : arguments.values("--url")) arguments.operands.push_back(std::move(url));
  if (arguments.has("--unix-socket")) arguments.operands.clear();
  if (arguments.has("-O")) add_downloads(run, arguments.value("--output-dir"));
}

void handle_wget(Run& run) {
  run.proxies_loopback = !run.arguments.has("--no-proxy");
  if (!run.arguments.has_any({"-O", "--spider"})) add_downloads(run, run.arguments.value("-P"));
}

void handle_ssh(Run& run) {
  const Arguments& arguments = run.arguments;
  if (arguments.operands.empty()) return;
  const Word& destination = arguments.operands[0];
  const bool is_fed = run.setting.upstream != nullptr || run.setting.input_file != nullptr;
  add_ssh_connection(run, run.word(destination.text), is_fed, port_given(run, run.program == "sftp" ? "-P" : "-p"));
  for (const Word& forward : arguments.values("-L"))
    run.add(Role::listen, Word{std::string(cut(forward.text, ':').first)});
}

void handle_remote_copy(Run& run) {
  const Words operands = run.arguments.operands;
  if (operands.size() < 2) return;
  const auto is_remote = [](const Word& word) {
    return is_ssh_address(word.text) || word.text.starts_with("rsync://");
  };
  const auto connect = [&](const Word& word, bool upload) {
    run.add_credential_use(Credential::ask);
    if (word.text.starts_with("rsync://")) return run.add(upload ? Role::upload : Role::url, word);
    add_ssh_connection(run, run.word(word.text), upload, run.program == "scp" ? port_given(run, "-P") : 0);
  };
  const Word& destination = operands.back();
  const bool recursive = run.arguments.has_any({"-r", "-a"});
  for (const Word& source : operands.first(operands.size() - 1)) {
    if (is_remote(source)) {
      connect(source, false);
    } else if (recursive && run.program == "rsync") {
      add_archived(run, source);
    } else {
      run.add(recursive ? Role::tree : Role::read, source);
    }
    if (is_remote(destination)) continue;
    // With a trailing slash rsync copies what is in the folder, not the folder.
    if (source.text.ends_with('/')) {
      run.add(Role::folder, destination);
    } else {
      const Word name{std::string(is_remote(source) ? cut(source.text, ':').second : std::string_view(source.text))};
      add_copy_target(run, name, destination, operands.size() > 2, recursive);
    }
  }
  if (is_remote(destination)) connect(destination, true);
}

}  // namespace sandcast::infer
