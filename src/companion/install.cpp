#include "companion/install.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "base/embedded.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/path.hpp"

namespace sandcast::companion {
namespace {

constexpr unsigned runnable = 0700;
constexpr std::size_t max_program_bytes = std::size_t{1} << 30U;

std::string script_named(std::string_view name, const CompanionPlaces& places) {
  const auto& files = embedded::companion_files();
  const auto found =
      std::find_if(files.begin(), files.end(), [&](const embedded::File& file) { return file.name == name; });
  return text::replace_all(found->text, "@ROOT@", text::shell_quote(places.root));
}

void put_file(const std::string& path, const std::string& content) {
  if (real_disk().read_up_to(path, max_program_bytes) == content) return;
  make_directories(path::parent(path), runnable);
  write_hastily(path, content, runnable);
}

void copy_file(const std::string& from, const std::string& to) {
  const auto content = real_disk().read_up_to(from, max_program_bytes);
  if (!content) throw SystemError("read " + from, errno);
  put_file(to, *content);
}

// git looks for its helpers in one folder. This one has links to all of its own, and ours for HTTPS. It has no `git`,
// so that a pull finds the shim for its merge.
void mirror_git_helpers(const std::string& git, const CompanionPlaces& places) {
  const std::string theirs(text::trim(run_process({{git, "--exec-path"}, "/"}).out));
  const std::string mirror = places.root + "/git" + git;
  Strings names = real_disk().list(theirs);
  if (!path::is_absolute(theirs) || !text::is_one_of("git-remote-https", names)) return;
  std::erase(names, "git");
  if (real_disk().link_target(mirror + "/.real") == theirs && real_disk().list(mirror).size() == names.size() + 1)
    return;
  make_directories(path::parent(mirror), runnable);
  const TempDir draft(places.root);
  const std::string made = draft.path() + "/new";
  make_directories(made, runnable);
  names.emplace_back(".real");
  for (const auto& name : names) {
    const std::string target =
        name == ".real" ? theirs : path::join(name == "git-remote-https" ? places.root + "/helpers" : theirs, name);
    if (::symlink(target.c_str(), path::join(made, name).c_str()) != 0) throw SystemError("write in " + made, errno);
  }
  std::rename(mirror.c_str(), (draft.path() + "/old").c_str());
  std::rename(made.c_str(), mirror.c_str());
}

}  // namespace

std::string stamp_of(const std::string& file) {
  struct stat facts {};
  return ::stat(file.c_str(), &facts) == 0 ? fmt::format("{} {} {}", facts.st_ino, facts.st_size, facts.st_ctime) : "";
}

bool install(const Site& site) {
  const CompanionPlaces places(site);
  const std::string source = own_program();
  const std::string record = places.root + "/installed";
  const auto stamps = [&] { return stamp_of(source) + "\n" + stamp_of(places.program()) + "\n"; };
  if (real_disk().read(record) == stamps()) return false;

  const std::string before = stamp_of(places.program());
  // A package that carries its libraries has them at this place beside the program.
  const std::string libraries = path::join(source, "../../lib/sandcast");
  for (const auto& name : real_disk().list(libraries))
    copy_file(path::join(libraries, name), places.root + "/lib/sandcast/" + name);
  copy_file(source, places.program());
  for (const char* name : {"start.sh", "path.sh"}) put_file(path::join(places.root, name), script_named(name, places));
  for (const char* name : {".zshenv", ".zprofile", ".zshrc", ".zlogin"})
    put_file(path::join(places.zsh_folder(), name),
             text::replace_all(script_named("startup.zsh", places), "@NAME@", name));
  for (const char* name : {"git-remote-https", "ssh", "lfs-agent", "signer"})
    put_file(places.root + "/helpers/" + name, script_named("helper.sh", places));
  for (const auto& name : real_disk().list(places.shims()))
    put_file(path::join(places.shims(), name), script_named("shim.sh", places));
  fit_shims(site);
  write_hastily(record, stamps());
  return stamp_of(places.program()) != before;
}

void fit_shims(const Site& site) {
  const CompanionPlaces places(site);
  // A login shell may have more on its PATH than the agent does. A Mac's /usr/bin/git may only offer to install git.
  const std::string system_folders = site.platform == Platform::macos ? "/opt/homebrew/bin" : "/usr/bin";
  const std::string search_path = value_of(site.environment, "PATH") + ":" + system_folders + ":/usr/local/bin";
  const Strings writable{site.project(), places.root, "/tmp", "/private/tmp"};
  for (const char* name : {"git", "gh", "git-lfs"}) {
    if (find_program(name, search_path, {places.root}))
      put_file(path::join(places.shims(), name), script_named("shim.sh", places));
  }
  // Only the git that the user runs anyway, and the system's: a command may be able to write any other PATH folder.
  Strings gits;
  for (const auto& folders : {search_path, system_folders, std::string("/usr/local/bin")}) {
    if (const auto git = find_program("git", folders, writable)) text::add_once(gits, *git);
  }
  for (const auto& git : gits) mirror_git_helpers(git, places);
}

void remove_unused(const Site& site) {
  const CompanionPlaces places(site);
  bool is_used = false;
  for (const auto& name : real_disk().list(places.root)) {
    const std::string folder = path::join(places.root, name);
    const bool has_rules = real_disk().exists(CompanionPlaces::rules_in(folder));
    is_used = is_used || has_rules;
    if (!has_rules && real_disk().exists(folder + "/sessions")) remove_tree(folder);
  }
  if (!is_used) remove_tree(places.root);
}

}  // namespace sandcast::companion
