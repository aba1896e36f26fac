// Docker or Podman: a hardened launch script in two phases, install with the network and work without.
#include <fmt/format.h>

#include "base/error.hpp"
#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/rules_file.hpp"
#include "targets/common/hidden_settings.hpp"
#include "targets/common/literal.hpp"
#include "targets/container/mounts.hpp"
#include "targets/enforcers.hpp"

namespace sandcast::targets::container {
namespace {

constexpr std::string_view script_name = "sandcast-container.sh";
constexpr std::string_view version_mark = "\n# sandcast script ";
// Lines of rules/container.sh. The policy follows as calls of its functions, which is also what read() goes by.
constexpr std::string_view settings_line = "project='' name='' home='' image='' runtime=''\n";
constexpr std::string_view policy_line = "# The policy.\n";
constexpr std::string_view offline_line = "  work) options+=(--network none) ;;";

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
    const std::string folder = path::parent(path::parent(secret.value));
    if (path::basename(path::parent(secret.value)) == "**" && !glob::has_wildcard(folder)) {
      lines += call("hide_named", {folder, path::basename(secret.value)});
    } else {
      for (const auto& match : glob::has_wildcard(secret.value) ? survey.expand(secret.value) : Strings{secret.value}) {
        if (is_literal_path(match)) lines += call("hide", {match});
      }
    }
  }
  return lines;
}

class Docker : public Target {
 public:
  Docker() : Target({.name = "docker", .title = "Docker or Podman"}) {}

  Enforced read(const Site& site, const Disk& disk) const override {
    const std::string path = export_path(site, script_name);
    const auto script = disk.read_text(path);
    Enforced enforced = bare_container(site);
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
    find_lost_settings(enforced, site, disk);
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

    const std::string_view frame = rules_text("container.sh");
    const auto settings_at = frame.find(settings_line);
    const auto policy_at = frame.find(policy_line) + policy_line.size();
    std::string script(frame.substr(0, settings_at));
    const auto set = [&](std::string_view variable, std::string_view value) {
      script += fmt::format("{}={}\n", variable, text::shell_quote(value));
    };
    set("project", mounts.shared.front().value);
    set("name", path::basename(path::parent(path)));
    set("home", site.home);
    set("image", options.image);
    set("runtime", options.gvisor ? "runsc" : "");
    script += frame.substr(0, policy_at).substr(settings_at + settings_line.size());
    const bool has_git = site.repository && path::basename(site.repository->common_dir) == ".git";
    const std::string git_data = has_git ? survey.real(site.repository->common_dir) : "";
    if (has_git && lies_in(git_data, mounts.shared)) script += call("git_defaults", {git_data});
    for (const auto& shared : mounts.shared) {
      script += call("share", {shared.value});
      if (survey.missing(shared.value))
        gaps.add(gap::missing_grant, "A grant counts only once its path exists: {}.", site.portable(shared.value));
    }
    for (const auto& folder : folders_to_pin(mounts, survey)) script += call("share", {folder});
    for (const auto& cache : mounts.caches)
      script += call("cache", cache.is_file ? Strings{cache.value, "file"} : Strings{cache.value});
    for (const auto& guard : mounts.read_only) {
      script += call("read_only", {guard.value});
      if (survey.missing(guard.value) && guard.value != git_data + "/hooks" && guard.value != git_data + "/commondir") {
        gaps.add("absent-guard", "Only what exists at launch is guarded, so a command may create {}.",
                 site.portable(guard.value));
      }
    }
    script += hiding(mounts, survey) + std::string(frame.substr(policy_at));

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
