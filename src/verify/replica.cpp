#include "verify/replica.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/unique_fd.hpp"
#include "policy/rules.hpp"

namespace sandcast::verify {
namespace {

bool continues_a_name(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '.' || c == '_' || c == '-';
}

// After these, "/app" is the rest of a path such as "~/app" or "**/app".
bool precedes_a_slash(char c) {
  return continues_a_name(c) || c == '~' || c == '*';
}

// The outermost, unless it is one that has to stay where it is: the whole disk, or a temp folder.
std::string grant_above(const std::string& home, const Entries& grants) {
  std::string above = home;
  for (const auto& grant : grants) {
    const bool can_move = grant.value != "/" && !text::is_one_of(grant.value, policy::limits().temp_folders.list);
    if (can_move && path::is_within(above, grant.value)) above = grant.value;
  }
  return above;
}

}  // namespace

Replica::Replica(const Site& original, const Disk& disk, const std::string& parent, const Entries& grants)
    : original_(original), disk_(disk), folder_(parent), root_(folder_.path()) {
  moves_.emplace_back(grant_above(original.home, grants), root() + "/home");
  const std::string home = place_of(original.home).value();
  const auto add_move = [&](const std::string& from, const std::string& to) {
    if (path::is_absolute(from) && !place_of(from)) moves_.emplace_back(from, to);
  };
  add_move(original.project(), root() + "/project");
  if (original.repository) add_move(original.repository->common_dir, root() + "/main/.git");
  // The clients are started with their usual folders, wherever the user keeps theirs.
  for (const auto& traits : agents()) {
    if (original.environment.contains(traits.variable))
      moves_.emplace_back(original.home_of(traits.agent), path::join(home, traits.folder));
  }
  std::stable_sort(moves_.begin(), moves_.end(),
                   [](const auto& a, const auto& b) { return a.first.size() > b.first.size(); });

  const std::string temp = root() + "/tmp";
  const std::string workspace = place_of(original.workspace).value();
  for (const auto& folder : {home, temp, workspace}) make_directories(folder);
  if (original.repository) lay_out_repository();
  site_ = site_at(real_disk(), this_platform(), home, workspace,
                  {{"HOME", home}, {"TMPDIR", temp}, {"CLAUDE_CODE_TMPDIR", temp}});
}

void Replica::lay_out_repository() {
  const Repository& repository = *original_.repository;
  const std::string tree = place_of(repository.root).value();
  const std::string common = place_of(repository.common_dir).value();
  const std::string own = place_of(repository.git_dir).value_or(common);
  for (const char* folder : {"objects/info", "refs/heads", "logs", "hooks", "info"})
    make_directories(path::join(common, folder));
  put(common + "/config", "[core]\n\trepositoryformatversion = 0\n");
  for (const auto& git_dir : {common, own}) put(git_dir + "/HEAD", "ref: refs/heads/main\n");
  if (own != tree + "/.git") put(tree + "/.git", "gitdir: " + own + "\n");
  if (own == common) return;
  put(own + "/commondir", common + "\n");
  put(own + "/gitdir", tree + "/.git\n");
}

std::optional<std::string> Replica::place_of(const std::string& original) const {
  for (const auto& [from, to] : moves_) {
    if (path::is_within(original, from)) return path::rebase(original, from, to);
  }
  return std::nullopt;
}

std::string Replica::moved(const std::string& text) const {
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const auto move = std::find_if(moves_.begin(), moves_.end(), [&](const auto& each) {
      const std::size_t end = at + each.first.size();
      return text.compare(at, each.first.size(), each.first) == 0 && (at == 0 || !precedes_a_slash(text[at - 1])) &&
             (end == text.size() || !continues_a_name(text[end]));
    });
    result += move == moves_.end() ? text.substr(at, 1) : move->second;
    at += move == moves_.end() ? 1 : move->first.size();
  }
  return result;
}

Policy Replica::moved(const Policy& policy) const {
  Policy result;
  for (const Rule& rule : policy.rules()) {
    const auto place = rule.has_path() ? place_of(original_.absolute(rule.target())) : std::nullopt;
    result.add(place ? rule.on(site_.portable(*place)) : rule);
  }
  return result;
}

void Replica::mirror(const std::string& original) {
  const auto place = place_of(original);
  if (!place || real_disk().entry_kind(*place) != FileKind::missing) return;
  mirror(path::parent(original));
  const FileKind kind = disk_.entry_kind(original);
  const std::string real = disk_.resolve(original);
  const auto destination = kind == FileKind::symlink && real != original ? place_of(real) : std::nullopt;
  if (destination) {
    mirror(real);
    if (::symlink(destination->c_str(), place->c_str()) != 0) throw SystemError("create " + *place, errno);
  } else if (disk_.is_directory(original)) {
    // A link that leaves the home becomes a folder, so that no probe can follow it to a real file.
    make_directories(*place);
  } else if (disk_.is_file(original)) {
    const std::string name = path::basename(original);
    put(*place, name == "commondir" ? default_commondir : name.ends_with(".json") ? "{}\n" : "");
  }
}

void Replica::put(const std::string& path, std::string_view content) {
  make_directories(path::parent(real_disk().resolve(path)));
  // Not atomically, which would wait for the disk hundreds of times.
  const UniqueFd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file || !write_all(file.get(), content)) throw SystemError("write " + path, errno);
}

void Replica::install(const targets::Rendering& rendering) {
  for (const auto& folder : rendering.folders) {
    if (path::is_within(folder, root())) make_directories(folder);
  }
  for (const auto& file : rendering.files) {
    if (path::is_within(file.path, root())) put(file.path, file.content);
  }
}

}  // namespace sandcast::verify
