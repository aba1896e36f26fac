#include "audit/check/project_files.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/path.hpp"

namespace sandcast::audit {
namespace {

// One place for both platforms, and not a usual home, so that a personal path in a config never matches by chance.
constexpr const char* neutral_home = "/home/anyone";
constexpr const char* neutral_project = "/home/anyone/project";
constexpr std::size_t max_files = 500'000;
constexpr std::string_view personal_settings = ".claude/settings.local.json";
constexpr std::string_view git_remedy = "Mend that, so that `git status` works in the project.";

}  // namespace

Site neutral_site(Platform platform) {
  const std::string git_dir = path::join(neutral_project, ".git");
  return {.platform = platform,
          .home = neutral_home,
          .workspace = neutral_project,
          .repository = Repository{neutral_project, git_dir, git_dir},
          .on_disk = true};
}

ProjectFiles::ProjectFiles(const Site& real, const Environment& environment, const Version& version)
    : root_(real.project()) {
  // The home for safe.directory, and the index that git hands to a pre-commit hook.
  for (const auto* name : {"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_INDEX_FILE"}) {
    if (environment.contains(name)) environment_[name] = value_of(environment, name);
  }
  for (const auto* name : {".git/hooks", ".git/info", ".git/objects", ".git/refs"}) {
    put_directory(path::join(neutral_project, name));
  }
  for (const auto* name : {".git/HEAD", ".git/config"}) put_file(path::join(neutral_project, name), "");
  put_directory("/tmp");

  if (!real.repository && version.kind != Version::Kind::working) {
    throw InputError(root_, "is not a git repository", "--against and --staged need one.");
  }
  // Targets leave a secret readable if git tracks it, which they learn from the index.
  if (real.repository)
    put_tracked_files(path::join(neutral_project, ".git"), *real_disk().tracked_files(real.repository->git_dir));
  if (!real.repository) {
    add_folder("");
  } else if (version.kind == Version::Kind::commit) {
    const std::string tree =
        git({"rev-parse", "--verify", "--quiet", "--end-of-options", version.ref + "^{tree}"},
            "--against " + version.ref, "Name a commit, branch or tag. In CI, fetch it first (fetch-depth: 0).");
    add_listed(git({"ls-tree", "-r", "-z", "--full-tree", std::string(text::trim(tree))}, root_, git_remedy), 2);
  } else if (version.kind == Version::Kind::staged) {
    add_listed(git({"ls-files", "-z", "--stage"}, root_, git_remedy), 1);
  } else {
    const std::string tracked = git({"ls-files", "-z"}, root_, git_remedy);
    for (const auto name : text::split(tracked, '\0')) add_working(std::string(name));
    // What `git add -A` would take. `apply` keeps a developer's own configs out of that through .git/info/exclude.
    const std::string others = git({"ls-files", "-z", "-o", "--exclude-standard"}, root_, git_remedy);
    for (const auto name : text::split(others, '\0')) {
      if (name != personal_settings) add_working(std::string(name));
    }
  }
}

std::optional<std::string> ProjectFiles::read_up_to(const std::string& path, std::size_t limit) const {
  const auto found = sources_.find(resolve(path));
  if (found == sources_.end()) return MemoryDisk::read_up_to(path, limit);
  const Source& source = found->second;
  if (source.object.empty()) return real_disk().read_up_to(path::join(root_, source.name), limit);
  std::string content = git({"cat-file", "blob", source.object}, source.name, "Fetch it, if this clone is partial.");
  return content.size() <= limit ? std::optional(std::move(content)) : std::nullopt;
}

std::string ProjectFiles::git(const Strings& words, std::string_view place, std::string_view remedy) const {
  ProcessResult result = ask_git(words, root_, root_, environment_);
  if (result.status == 127)
    throw InputError("", "git is not on PATH", "Install it: it tells which files the project shares.");
  if (result.status == 0) return std::move(result.out);
  const std::string_view reason = text::split(result.err, '\n').at(0);
  throw InputError(place, reason.empty() ? "git cannot find it" : fmt::format("git says \"{}\"", reason), remedy);
}

void ProjectFiles::add(const Source& source, bool is_link) {
  if (sources_.size() >= max_files) {
    throw InputError(root_, fmt::format("has more than {} files", text::with_commas(max_files)),
                     "List build output in .gitignore.");
  }
  const std::string place = path::join(neutral_project, source.name);
  if (!path::is_within(resolve(path::parent(place)), neutral_project)) return;
  if (!is_link) {
    put_file(place, "");
    sources_[place] = source;
  } else if (source.object.empty()) {
    put_symlink(place, real_disk().link_target(path::join(root_, source.name)).value_or(""));
  } else {
    put_symlink(place, git({"cat-file", "blob", source.object}, source.name, git_remedy));
  }
}

void ProjectFiles::add_working(const std::string& name) {
  const FileKind found = real_disk().entry_kind(path::join(root_, name));
  if (found == FileKind::file || found == FileKind::symlink) add({.name = name}, found == FileKind::symlink);
}

void ProjectFiles::add_folder(const std::string& name) {
  for (const auto& entry : real_disk().list(path::join(root_, name))) {
    const std::string inner = name.empty() ? entry : name + "/" + entry;
    if (text::is_one_of(entry, {".git", "node_modules", ".venv"}) || inner == personal_settings) continue;
    if (real_disk().entry_kind(path::join(root_, inner)) == FileKind::directory) add_folder(inner);
    add_working(inner);
  }
}

// Records are "MODE FIELD FIELD\tNAME".
void ProjectFiles::add_listed(std::string_view listing, std::size_t object_field) {
  for (const auto record : text::split(listing, '\0')) {
    const auto tab = record.find('\t');
    const Strings fields = text::words(record.substr(0, tab));
    const bool is_submodule = record.starts_with("160000");
    if (tab == std::string_view::npos || fields.size() != 3 || is_submodule) continue;
    add({std::string(record.substr(tab + 1)), fields[object_field]}, fields[0] == "120000");
  }
}

}  // namespace sandcast::audit
