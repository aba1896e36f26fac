// sandbox-runtime by itself: `srt -s FILE COMMAND`, with ~/.srt-settings.json as the default file.
#include <array>

#include "base/error.hpp"
#include "base/path.hpp"
#include "model/host.hpp"
#include "targets/common/hidden_settings.hpp"
#include "targets/common/literal.hpp"
#include "targets/common/rendering.hpp"
#include "targets/enforcers.hpp"
#include "targets/srt/runtime.hpp"

namespace sandcast::targets {
namespace {

constexpr std::string_view srt_file_name = ".srt-settings.json";
constexpr std::array required_lists{"network.allowedDomains", "network.deniedDomains", "filesystem.allowWrite",
                                    "filesystem.denyWrite", "filesystem.denyRead"};

// srt looks only in the home. A project that has a file of its own is taken to pass it with -s.
std::string settings_path(const Site& site, const Disk& disk) {
  const std::string own = path::join(site.project(), srt_file_name);
  return disk.exists(own) ? own : path::join(site.home, srt_file_name);
}

std::string tmpdir_of(const Site& site) {
  const std::string moved = value_of(site.environment, "CLAUDE_CODE_TMPDIR");
  return path::is_absolute(moved) ? without_private(path::normalize(moved), site.platform) : "/tmp/claude";
}

bool is_valid_domain(std::string_view pattern) {
  const auto endpoint = parse_endpoint(pattern);
  if (!endpoint || text::contains(pattern, "/")) return false;
  const std::string_view host = std::string_view(endpoint->host).substr(endpoint->host.starts_with("*.") ? 2 : 0);
  return !text::contains(host, "*") &&
         (pattern.starts_with('[') || text::contains(host, ".") || endpoint->host == "localhost");
}

void check_settings(const JsonFile& file) {
  runtime::check_types(file, "");
  for (const auto& domain : file.root().at("network.allowedDomains").items) {
    if (is_valid_domain(domain.text)) continue;
    throw InputError(file.place_of(domain), "has a domain that srt rejects",
                     "Give a name with a dot, such as pypi.org or *.example.com.");
  }
}

// What srt itself accepts, which is less than what can be edited.
std::optional<JsonFile> load(const std::string& path, const Disk& disk) {
  const auto content = disk.read_config(path);
  if (!content) return std::nullopt;
  JsonFile file(path, *content);
  check_settings(file);
  if (text::without_bom(*content) != *content) throw InputError(path, "starts with a byte-order mark", "Remove it.");
  for (const char* key : required_lists) {
    if (!file.root().at(key).present()) throw InputError(path, std::string("lacks ") + key, "Add it.");
  }
  return file;
}

class Srt : public Target {
 public:
  Srt()
      : Target({.name = "srt",
                .title = "sandbox-runtime",
                .is_applied = true,
                .shared_config = "./.srt-settings.json",
                .signs = {"./.srt-settings.json", "~/.srt-settings.json"}}) {}

  Enforced read(const Site& site, const Disk& disk) const override {
    Enforced enforced{.tmpdir = tmpdir_of(site)};
    Survey survey(site, disk);
    GapList gaps;
    const std::string path = settings_path(site, disk);
    Node settings;
    try {
      if (const auto file = load(path, disk)) settings = file->root();
    } catch (const InputError& error) {
      gaps.add(gap::config_rejected, "srt runs no command until this is mended: {}.", error);
    }
    if (path != path::join(site.home, srt_file_name)) {
      gaps.add("needs-flag", "srt uses the project's settings only when run as `srt -s {}`.", srt_file_name);
    }
    runtime::read_lists(settings, path, site.workspace, true, site, enforced);
    runtime::settle([&](std::string_view key) { return std::pair(&settings.at(key), path); }, survey, enforced, gaps);
    enforced.meet({"java-proxy"});  // through an agent in every JVM, which Claude Code's build lacks
    if (survey.on_linux()) enforced.meet({"nested-sandbox"});
    if (settings["allowPty"].is_true() || survey.on_linux()) enforced.meet({"pty"});
    if (survey.missing(enforced.tmpdir)) {
      gaps.add("missing-tmpdir", "srt points TMPDIR at {} without creating it, so mktemp fails.", enforced.tmpdir);
      enforced.files.read_only.push_back({enforced.tmpdir, built_in});
    }
    gaps.append_to(enforced.gaps);
    find_lost_settings(enforced, site, disk);
    return enforced;
  }

  Rendering render(const Policy& whole, const Site& site, const Disk& disk, const Options& options) const override {
    Survey survey(site, disk);
    GapList gaps;
    const std::string own = path::join(site.project(), srt_file_name);
    const std::string in_use = settings_path(site, disk);
    const Scope scope = options.scope.value_or(in_use == own ? Scope::local : Scope::user);
    const std::string path = scope == Scope::user ? path::join(site.home, srt_file_name) : own;
    const bool shared = scope == Scope::project || !survey.tracked(path).empty();
    const Policy policy = writable_part(whole, site, shared, gaps);

    FilePlan plan = plan_files(policy, survey,
                               {Engine::runtime, shared, runtime::built_in_guards(), {path}, options.exported}, gaps);
    plan.read_only.push_back({path, {}, true});
    if (!shared && tmpdir_of(site) != "/tmp/claude") plan.writable.push_back({tmpdir_of(site)});
    if (survey.missing(tmpdir_of(site))) text::add_once(plan.folders, tmpdir_of(site));
    gaps.add("srt-tmpdir", "srt does not create its TMPDIR. After a restart, run `mkdir -p {}`.", tmpdir_of(site));
    if (scope == Scope::user) {
      gaps.add("all-projects", "srt has one default file, so these grants hold wherever you run it.");
    }
    for (const auto& rule : policy.of(RuleKind::outside)) {
      gaps.add("no-exclusions", "srt runs nothing outside. Run these without it: {}.", rule.target());
    }

    // A relative path starts where srt is run, which only a shared file has to rely on.
    const runtime::Speller spell = [&](const std::string& absolute) {
      const std::string portable = site.portable(absolute);
      return shared || !path::is_within(portable, ".") ? portable : absolute;
    };
    // srt rejects a byte-order mark.
    JsonFile file(path, std::string(text::without_bom(disk.read_config(path).value_or(""))));
    check_settings(file);
    for (const char* key : required_lists) {
      if (!file.root().at(key).present()) file.set(key, "[]");
    }
    file.add_strings("filesystem.allowWrite", {"."});
    runtime::write_settings(file, "", policy, plan, options.withdrawn, spell, survey, gaps);

    Rendering rendering{.files = {{path, file.content(), "sandbox-runtime's settings"}}};
    gaps.append_to(rendering.gaps);
    finish_rendering(rendering, *this, plan, survey, options, shared ? Strings() : Strings{path});
    return rendering;
  }

  void assume_in_use(const Site& site, MemoryDisk& disk) const override { disk.put_directory(tmpdir_of(site)); }
  AppliedConfig applied_config(const Site& site, const Disk& disk) const override {
    AppliedConfig config;
    for (const auto& name : traits().signs) {
      if (auto content = disk.read_config(site.absolute(name))) config.files[site.absolute(name)] = std::move(*content);
    }
    return config;
  }
  Launch launch(const std::string& program, const Site& site, const Strings& argv) const override {
    return {{program, "-s", settings_path(site, real_disk()), "-c", text::shell_join(argv)}};
  }
};

}  // namespace

const Target& srt_target() {
  static const Srt target;
  return target;
}

}  // namespace sandcast::targets
