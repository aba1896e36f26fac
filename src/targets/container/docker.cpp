#include "targets/container/docker.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/glob.hpp"
#include "base/path.hpp"
#include "targets/common/hidden_mirrors.hpp"
#include "targets/common/literal.hpp"
#include "targets/common/npm_mirror.hpp"
#include "targets/container/mounts.hpp"

namespace sandcast::targets::container {
namespace {

constexpr std::string_view script_name = "sandcast-container.sh";
constexpr std::string_view version_mark = "\n# sandcast script ";
constexpr std::string_view offline_line = "  work) options+=(--network none) ;;";

constexpr std::string_view opening = R"(#!/usr/bin/env bash
# Runs a command for one project in a hardened Docker or Podman container. Written by `sandcast export`.
#
#   SCRIPT install COMMAND...   with the network, to fetch dependencies
#   SCRIPT work [COMMAND...]    with no network; a shell if no command is given
#
# Settings: SANDCAST_ENGINE, SANDCAST_IMAGE, SANDCAST_RUNTIME (runsc for gVisor), SANDCAST_MEMORY, SANDCAST_CPUS,
# SANDCAST_PIDS. Keep this script outside the project: it decides what the container may touch.

# shellcheck disable=SC2016 # a path may hold a dollar sign
set -euo pipefail

# sandcast script 1
)";

// The policy follows as calls of these functions, which is also what read() goes by.
constexpr std::string_view functions = R"sh(
image=${SANDCAST_IMAGE:-$image}
runtime=${SANDCAST_RUNTIME:-$runtime}
engine=${SANDCAST_ENGINE:-$(command -v docker || command -v podman || true)}

warn() { printf '%s: %s\n' "${0##*/}" "$1" >&2; }
fail() {
  warn "$1"
  exit 125
}

options=(
  --rm --init --interactive
  --cap-drop ALL
  --security-opt no-new-privileges
  --read-only
  --pids-limit "${SANDCAST_PIDS:-1024}"
  --memory "${SANDCAST_MEMORY:-4g}"
  --cpus "${SANDCAST_CPUS:-2}"
  --tmpfs '/tmp:rw,exec,nosuid,nodev,mode=1777'
  --tmpfs '/var/tmp:rw,exec,nosuid,nodev,mode=1777'
  --env "HOME=$home"
  --workdir "$project"
)
case ${1:-} in
  install) [[ $# -gt 1 ]] || fail "install needs a command, such as: install npm ci" ;;
  work) options+=(--network none) ;;
  *) fail "say 'install COMMAND...' or 'work [COMMAND...]'" ;;
esac
shift
[[ $# -gt 0 ]] || set -- sh
[[ -n $engine ]] || fail "found neither docker nor podman; set SANDCAST_ENGINE"
[[ -n $image && $image != -* ]] || fail "set SANDCAST_IMAGE to an image with the project's tools"
[[ -d $project ]] || fail "$project is not there"
[[ $image == *@sha256:* ]] || warn "warning: $image has no digest, so its content can change under that name"
[[ -z $runtime ]] || options+=(--runtime "$runtime")
[[ ! -t 0 || ! -t 1 ]] || options+=(--tty)
user=$(id -u):$(id -g)
if [[ $user == 0:* ]]; then
  user=65534:65534
  warn "warning: you are root, so the container runs as $user, who needs write access to the project"
elif [[ $("$engine" --version) == *[Pp]odman* ]]; then
  options+=(--userns keep-id)
fi
options+=(--user "$user")

# bind SOURCE TARGET [,readonly]
mounted=,
bind() {
  [[ $1$2 != *[,\"$'\n']* ]] || fail "cannot mount $2, whose name holds a comma, a quote or a line break"
  # The engine refuses a second mount at one place.
  [[ $mounted != *",$2,"* ]] || return 0
  mounted+=$2,
  options+=(--mount "type=bind,source=$1,target=$2${3:-}")
}

# The engine follows links on the host, so one that a command has planted could lead to any of your files.
present() {
  [[ -e $1 || -L $1 ]] || return 1
  [[ ! -L $1 && $(cd "${1%/*}/" && pwd -P) == "$(dirname "$1")" ]] || fail "$1 is reached through a link; export again if you made it"
}

share() { if present "$1"; then bind "$1" "$1"; fi; }
read_only() { if present "$1"; then bind "$1" "$1" ,readonly; fi; }

hide() {
  present "$1" || return 0
  if [[ -d $1 ]]; then bind "$store/empty" "$1" ,readonly; else bind /dev/null "$1" ,readonly; fi
}

# hide_named FOLDER PATTERN: every such file below the folder.
hide_named() {
  local file
  while IFS= read -r -d '' file; do hide "$file"; done < <(
    find "$1" \( -name .git -o -name node_modules \) -prune -o -type f -name "$2" -print0
  )
}

# The container gets a cache of its own, so nothing that it writes there is run by builds on the host.
cache() {
  local copy=$store/${1//\//%}
  if [[ ${2:-} == file ]]; then touch "$copy"; else mkdir -p "$copy"; fi
  [[ $EUID != 0 ]] || chown -h "$user" "$copy"
  bind "$copy" "$1"
}

# git obeys these as soon as they exist, so they are made, with git's defaults, in order to be guarded.
git_defaults() {
  present "$1" || return 0
  [[ -e $1/hooks || -L $1/hooks ]] || mkdir "$1/hooks"
  [[ -e $1/commondir || -L $1/commondir ]] || echo . >"$1/commondir"
}

store=${XDG_CACHE_HOME:-$HOME/.cache}/sandcast/containers/$name
(umask 077 && mkdir -p "$store")
mkdir -p "$store/empty"

# The policy.
)sh";

constexpr std::string_view closing = R"sh(
self=$(cd "$(dirname "$0")" && pwd -P)/${0##*/}
[[ $self != "$project"/* ]] || read_only "$self"

exec "$engine" run "${options[@]}" "$image" "$@"
)sh";

std::string call(std::string_view function, const Strings& arguments) {
  return fmt::format("{} {}\n", function, text::shell_join(arguments));
}

// The words of a line that call() wrote.
Strings words_of(std::string_view line) {
  Strings words{""};
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '\'') {
      quoted = !quoted;
    } else if (line[at] == ' ' && !quoted) {
      words.emplace_back();
    } else {
      if (line[at] == '\\' && !quoted && at + 1 < line.size()) ++at;
      words.back() += line[at];
    }
  }
  return words;
}

std::string hiding(const Mounts& mounts, Survey& survey) {
  std::string lines;
  for (const auto& secret : mounts.hidden) {
    const std::string folder = path::parent(path::parent(secret.path));
    if (path::basename(path::parent(secret.path)) == "**" && !glob::has_wildcard(folder)) {
      lines += call("hide_named", {folder, path::basename(secret.path)});
    } else {
      for (const auto& match : glob::has_wildcard(secret.path) ? survey.expand(secret.path) : Strings{secret.path}) {
        if (is_literal_path(match)) lines += call("hide", {match});
      }
    }
  }
  return lines;
}

class Docker : public Target {
 public:
  std::string_view name() const override { return "docker"; }
  std::string_view title() const override { return "Docker or Podman"; }

  Enforced read(const Site& site, const Disk& disk) const override {
    const std::string path = export_path(site, script_name);
    const auto script = disk.read_text(path);
    Enforced enforced = bare_container(name(), site);
    FileRules& files = enforced.files;
    files.deepest_wins = true;
    files.hidden = {{site.home, built_in}};
    files.writable = {{"/tmp", built_in}, {"/var/tmp", built_in}, {"/dev/shm", built_in}};
    if (!script) {
      files.writable.push_back({site.project(), built_in});
      return enforced;
    }
    if (text::contains(*script, version_mark) && !text::contains(*script, std::string(version_mark) + "1\n"))
      throw InputError(path, "a newer sandcast wrote this script", "Upgrade sandcast, or move the script away.");
    if (!text::contains(*script, offline_line)) enforced.network.mode = NetworkRules::Mode::open;
    Survey survey(site, disk);
    const std::string project = survey.real(site.project());
    Strings made;
    for (const auto line : text::lines(*script)) {
      const Strings words = words_of(line);
      if (words.size() < 2 || !path::is_absolute(words[1])) continue;
      const Entry entry{path::rebase(words[1], project, site.project()), path};
      const bool is_mounted = !survey.missing(words[1]) || text::is_one_of(words[1], made);
      if (words[0] == "git_defaults") made = {words[1] + "/hooks", words[1] + "/commondir"};
      if (words[0] == "cache" || (words[0] == "share" && is_mounted)) files.writable.push_back(entry);
      if (words[0] == "read_only" && is_mounted) files.read_only.push_back(entry);
      if (words[0] == "hide" && is_mounted) files.hidden.push_back(entry);
      if (words[0] == "hide_named" && words.size() == 3)
        files.hidden.push_back({entry.value + "/**/" + words[2], path});
    }
    find_hidden_mirrors(enforced, site, disk);
    return enforced;
  }

  Rendering render(const Policy& policy, const Site& site, const Disk& disk, const Options& options) const override {
    Survey survey(site, disk);
    GapList gaps;
    gaps.add(
        "no-host-list",
        "A container has no host list: the install phase reaches every host, and runs the project's install scripts. "
        "The forecast is for the work phase, which has no network.");
    if (options.image.empty())
      gaps.add("no-image", "No image was given. Use --image, or set SANDCAST_IMAGE when you run the script.");
    const Mounts mounts = plan_mounts(policy, survey, options, gaps);
    const std::string path = export_path(site, script_name);

    std::string script(opening);
    const auto set = [&](std::string_view variable, std::string_view value) {
      script += fmt::format("{}={}\n", variable, text::shell_quote(value));
    };
    set("project", mounts.shared.front().path);
    set("name", path::basename(path::parent(path)));
    set("home", site.home);
    set("image", options.image);
    set("runtime", options.gvisor ? "runsc" : "");
    script += functions;
    const bool has_git = site.repository && path::basename(site.repository->common_dir) == ".git";
    const std::string git_data = has_git ? survey.real(site.repository->common_dir) : "";
    if (has_git && lies_in(git_data, mounts.shared)) script += call("git_defaults", {git_data});
    for (const auto& shared : mounts.shared) {
      script += call("share", {shared.path});
      if (survey.missing(shared.path))
        gaps.add("missing-grant", "A grant counts only once its path exists: {}.", site.portable(shared.path));
    }
    for (const auto& folder : folders_to_pin(mounts, survey)) script += call("share", {folder});
    for (const auto& cache : mounts.caches)
      script += call("cache", cache.is_file ? Strings{cache.path, "file"} : Strings{cache.path});
    for (const auto& guard : mounts.read_only) {
      script += call("read_only", {guard.path});
      if (survey.missing(guard.path) && guard.path != git_data + "/hooks" && guard.path != git_data + "/commondir") {
        gaps.add("absent-guard", "Only what exists at launch is guarded, so a command may create {}.",
                 site.portable(guard.path));
      }
    }
    script += hiding(mounts, survey) + std::string(closing);
    NpmMirror(policy, site, disk).tell_lost_in_container(gaps);

    Rendering rendering{
        .files = {{path, script, "the launch script; run it with `install COMMAND`, then `work COMMAND`"}}};
    gaps.append_to(rendering.gaps);
    return rendering;
  }
};

}  // namespace
}  // namespace sandcast::targets::container

const sandcast::targets::Target& sandcast::targets::docker_target() {
  static const container::Docker target;
  return target;
}
