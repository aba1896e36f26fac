#include "shell/files.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "base/secrets.hpp"
#include "shell/state.hpp"

namespace sandcast::shell {
namespace {

// A system call costs about as much as copying this many bytes through the evaluator.
constexpr std::size_t disk_work = 256;

bool changes_no_file(const std::vector<Word>& argv) {
  const std::string& name = argv[0].text;
  if (name == "command") return argv.size() > 1 && text::is_one_of(argv[1].text, {"-v", "-V"});
  if (name == "git") return argv.size() > 1 && text::is_one_of(argv[1].text, {"rev-parse", "status", "ls-files"});
  return text::is_one_of(
      name, {":",        ".",        "[",        "basename", "break",   "cat",   "cd",    "chmod", "continue",
             "cut",      "date",     "declare",  "diff",     "dirname", "echo",  "eval",  "exit",  "export",
             "false",    "getopts",  "grep",     "hash",     "head",    "id",    "jq",    "let",   "local",
             "ls",       "mapfile",  "mktemp",   "popd",     "printf",  "pushd", "pwd",   "read",  "readarray",
             "readlink", "readonly", "realpath", "return",   "rg",      "seq",   "set",   "shift", "shopt",
             "sleep",    "source",   "stat",     "tail",     "test",    "tr",    "trap",  "true",  "type",
             "typeset",  "umask",    "uname",    "unset",    "wc",      "which", "whoami"});
}

bool changes_only_operands(const std::vector<Word>& argv) {
  const auto hides_a_path = [](const Word& word) {
    return !is_exact(word) || (word.text.starts_with('-') && word.text.find_first_of("=/t") != std::string::npos);
  };
  return text::is_one_of(argv[0].text, {"cp", "ln", "mkdir", "mv", "rm", "rmdir", "tee", "touch"}) &&
         std::none_of(argv.begin(), argv.end(), hides_a_path);
}

std::string unescaped(std::string_view pattern) {
  std::string result;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '\\' && i + 1 < pattern.size()) ++i;
    result += pattern[i];
  }
  return result;
}

}  // namespace

bool is_credential_like(std::string_view path) {
  const std::string lower = text::lower(path);
  const std::string name = path::basename(lower);
  const auto in_name = [&](std::string_view part) { return text::contains(name, part); };
  const auto in_path = [&](std::string_view part) { return text::contains(lower, part); };
  const auto names = {".env", "token", "secret", "credential", "passw",  "key",    "auth",   ".pem",    ".p12",
                      ".pfx", ".jks",  "netrc",  "npmrc",      "pypirc", "pgpass", "cookie", ".tfvars", ".dev.vars"};
  const auto folders = {"/.ssh/", "/.aws/", "/.gnupg/", "/.kube/", "/.docker/", "/.git/", "secrets/", "credentials/"};
  return name.starts_with("id_") || name.starts_with("env.") || is_secret_name(name) ||
         std::any_of(names.begin(), names.end(), in_name) || std::any_of(folders.begin(), folders.end(), in_path);
}

std::string Files::resolved(const std::string& path) const {
  budget_.spend(path.size() + disk_work * static_cast<std::size_t>(path::depth(path)));
  return scope_.disk->resolve(path);
}

void Files::note_run(const Invocation& invocation) {
  const auto& argv = invocation.argv;
  if (argv.empty() || (!scope_.disk_is_current && written_.empty()) || changes_no_file(argv)) return;
  const bool bounded = changes_only_operands(argv) && is_exact(invocation.cwd);
  anything_changed_ = anything_changed_ || !bounded;
  for (std::size_t i = 1; i < argv.size(); ++i) {
    if (argv[i].text.starts_with('-')) continue;
    const Word path = absolute(argv[i], invocation.cwd);
    budget_.spend(path.text.size());
    if (bounded) note_write(path, std::nullopt);
    written_.erase(path.text);
  }
}

void Files::note_write(const Word& path, std::optional<std::string> content) {
  if (!is_exact(path)) {
    anything_changed_ = true;
    return;
  }
  budget_.spend(Budget::record + path.text.size() + (content ? content->size() : 0));
  changed_.insert(path.text);
  if (scope_.disk_is_current && !path::is_within(path.text, "/dev")) changed_.insert(resolved(path.text));
  if (content) {
    written_[path.text] = std::move(*content);
  } else {
    written_.erase(path.text);
  }
}

// True for what lies within a changed path, and for a missing folder that `mkdir -p` may have made on its way.
bool Files::was_changed(const std::string& path) const {
  if (changed_.empty()) return false;
  for (const std::string& spelling : {path, resolved(path)}) {
    for (std::string above = spelling; above.size() > 1; above = path::parent(above)) {
      budget_.spend(above.size());
      if (changed_.contains(above)) return true;
    }
    const auto below = changed_.lower_bound(spelling + "/");
    if (below != changed_.end() && path::is_within(*below, spelling) && !scope_.disk->exists(spelling)) return true;
  }
  return false;
}

std::optional<FileKind> Files::kind(const std::string& path) const {
  // The temp folder and the descriptors that the command will have are not ours.
  if (!scope_.disk_is_current || anything_changed_ || path::is_within(path, temp_stand_in(scope_.site->platform)) ||
      path::is_within(path, "/dev") || path::is_within(path, "/proc") || was_changed(path)) {
    return std::nullopt;
  }
  return scope_.disk->entry_kind(resolved(path));
}

std::optional<bool> Files::has_program(const std::string& path) const {
  if (!scope_.disk_is_current || was_changed(path)) return std::nullopt;
  if (scope_.disk->entry_kind(resolved(path)) == FileKind::file) return true;
  return anything_changed_ ? std::nullopt : std::optional(false);
}

std::optional<std::string> Files::written(const std::string& path) const {
  const auto found = written_.find(path);
  if (found == written_.end()) return std::nullopt;
  budget_.spend(found->second.size());
  return found->second;
}

std::optional<std::string> Files::value(const std::string& path) const {
  if (path == "/dev/null") return "";
  if (written_.contains(path)) return is_credential_like(path) ? std::nullopt : written(path);
  if (kind(path) != FileKind::file) return std::nullopt;
  const std::string real = resolved(path);
  const std::string project = resolved(scope_.site->project());
  // A workspace that is the home itself holds every tool's private files.
  const std::string home = resolved(scope_.site->home);
  const bool in_project = path::is_within(real, project) && !path::is_within(home, project);
  const bool in_temp =
      path::is_within(without_private(real, scope_.site->platform), "/tmp") && !path::is_within(real, home);
  if ((!in_project && !in_temp) || is_credential_like(path) || is_credential_like(real)) return std::nullopt;
  const auto content = scope_.disk->read_up_to(real, max_value_file_bytes);
  if (!content) return std::nullopt;
  budget_.spend(content->size() * 8);
  if (mask_secrets(*content) != *content || content->find('\0') != std::string::npos) return std::nullopt;
  return text::clean(*content);
}

std::optional<std::string> Files::script(const std::string& path) const {
  if (auto content = written(path)) return content;
  if (!scope_.site->on_disk || path::is_within(path, "/dev") || was_changed(path)) return std::nullopt;
  const std::string real = resolved(path);
  if (is_credential_like(real)) return std::nullopt;
  return scope_.disk->read_up_to(real, max_command_bytes);
}

Strings Files::expand(std::string_view pattern, const Word& cwd, bool hidden_too) {
  const bool rooted = path::is_absolute(pattern);
  // `**` goes one level down in bash and all the way in zsh. The others are a URL and an option.
  if ((!scope_.site->on_disk && !scope_.disk_is_current) || (!rooted && !is_exact(cwd)) ||
      text::contains(pattern, "**") || text::contains(pattern, "://") || pattern.starts_with('-')) {
    return {};
  }
  Strings found{""};
  const auto components = text::split(pattern, '/');
  for (std::size_t i = 0; i < components.size() && !found.empty(); ++i) {
    const std::string_view component = components[i];
    const std::string_view slash = i + 1 < components.size() ? "/" : "";
    Strings next;
    for (const auto& prefix : found) {
      budget_.spend(prefix.size() + component.size() + disk_work);
      if (!glob::has_wildcard(component)) {
        next.push_back(prefix + unescaped(component).append(slash));
        continue;
      }
      if (entries_seen_ > max_glob_entries) return {};
      for (const auto& name : scope_.disk->list(resolved(path::join(cwd.text, prefix)))) {
        ++entries_seen_;
        budget_.spend(component.size());
        const bool visible = hidden_too || !name.starts_with('.') || component.starts_with('.');
        if (visible && glob::matches(component, name)) next.push_back((prefix + name).append(slash));
      }
      if (next.size() > max_glob_matches) return {};
    }
    found = std::move(next);
  }
  if (!glob::has_wildcard(components.back())) {
    std::erase_if(found, [&](const std::string& match) {
      const FileKind match_kind = scope_.disk->kind(path::join(cwd.text, match));
      return match.ends_with('/') ? match_kind != FileKind::directory : match_kind == FileKind::missing;
    });
  }
  return found;
}

}  // namespace sandcast::shell
