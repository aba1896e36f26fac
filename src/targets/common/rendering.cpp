#include "targets/common/rendering.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/path.hpp"
#include "targets/common/formatters.hpp"
#include "targets/common/literal.hpp"

namespace sandcast::targets {
namespace {

class IgnoreFiles {
 public:
  IgnoreFiles(Rendering& rendering, const FilePlan& plan, const Survey& before, Strings own_files)
      : rendering_(rendering),
        plan_(plan),
        site_(before.site()),
        before_(before.disk()),
        written_(as_written(rendering, before.disk())),
        after_(site_, written_),
        own_files_(std::move(own_files)) {}

  void write(const Target& target, const Options& options) {
    Strings starts{site_.workspace};
    for (const auto& folder : options.start_folders) {
      if (after_.in_work_tree(folder)) text::add_once(starts, folder);
    }
    for (Site site = site_; const auto& start : starts) {
      site.workspace = start;
      // Only placeholders matter here, and only Linux has them.
      sandboxes_.push_back(after_.on_linux() ? target.read(site, written_) : Enforced());
      sandboxes_.back().files.index();
    }
    // An export is saved somewhere else, where these would be of no use.
    if (!options.exported) {
      for (const auto& formatter : formatters()) exclude_from(formatter);
      keep_folders();
    }
    exclude_from_git(options);
  }

 private:
  bool is_known_file(const std::string& path, const Enforced& enforced) const {
    const Entry* entry = enforced.files.write(path).entry;
    return written_.is_file(path) || (entry != nullptr && entry->value == path && entry->is_file) ||
           std::any_of(plan_.read_only.begin(), plan_.read_only.end(),
                       [&](const Entry& one) { return one.value == path && one.is_file; });
  }

  // A command could have put a link there, to have apply write somewhere else.
  bool is_in_place(const std::string& file) const {
    return after_.real(file) == after_.real(site_.project()) + line_for(file);
  }

  std::string line_for(const std::string& path) const { return "/" + path::relative(path, site_.project()); }

  // An earlier apply may have kept the config private that is now to be committed.
  std::string with_config_shared(std::string excludes) {
    const std::string config = rendering_.files.front().path;
    if (!after_.in_work_tree(config)) return excludes;
    const std::string beside = path::parent(config) + "/.gitignore";
    const std::string before = written_.read_config(beside).value_or("");
    if (const std::string after = without_block_line(before, "/" + path::basename(config)); after != before)
      rendering_.files.push_back({beside, after, "lets git see the shared config"});
    return without_block_line(std::move(excludes), line_for(config));
  }

  void exclude_from_git(const Options& options) {
    const std::string file = site_.repository->common_dir + "/info/exclude";
    // Older versions guarded that file, and hid its placeholder where it was missing.
    std::string old = without_block_line(written_.read_config(file).value_or(""), "/sandcast.toml");
    if (options.scope == Scope::project) old = with_config_shared(std::move(old));
    const auto old_lines = text::lines(old);
    std::set<std::string> listed(old_lines.begin(), old_lines.end());
    Strings lines;
    GapList gaps;
    const auto exclude = [&](const std::string& path, bool is_file) {
      if (!after_.in_work_tree(path) || after_.ignored(path)) return;
      const std::string line = line_for(path);
      if (!is_literal_path(line) || !listed.insert(line).second) return;
      lines.push_back(line);
      // A real folder of that name stays visible to git.
      if (!is_file && !after_.ignored(path, true)) lines.push_back("!" + line + "/");
      if (is_file && !before_.exists(path) &&
          text::is_one_of(path::basename(path), {".mcp.json", "settings.json", ".gitmodules"})) {
        gaps.add("git-exclude", "git ignores the sandbox's placeholders for {}. Add a real one with `git add -f`.",
                 line.substr(1));
      }
    };
    for (const auto& path : own_files_) exclude(path, true);
    // `git clean` takes an empty folder away, and a placeholder then stands there.
    for (const auto& folder : plan_.folders) exclude(folder, false);
    for (const auto& enforced : sandboxes_) {
      for (const auto& path : enforced.placeholders.seen_by_git) exclude(path, is_known_file(path, enforced));
    }
    // So does a checkout of a branch that lacks a guarded path. Search tools skip what git ignores, but hidden files
    // too.
    for (const auto& guard : after_.on_linux() ? plan_.read_only : Entries()) {
      const bool is_file = written_.is_file(guard.value);
      if ((is_file && !line_for(guard.value).starts_with("/.")) || after_.tracked(guard.value).empty()) continue;
      exclude(guard.value, is_file);
      if (is_file && text::is_one_of(line_for(guard.value), lines)) {
        gaps.add(
            "git-exclude-tracked",
            "On a branch that lacks {} git ignores that name, so a checkout overwrites a file that you make there. "
            "Keep one with `git add -f`.",
            line_for(guard.value).substr(1));
      }
    }
    if (options.scope == Scope::project && !lines.empty())
      gaps.add("other-clones", "The fix for `git add -A` lies in .git/info/exclude, so each clone has to apply once.");
    gaps.append_to(rendering_.gaps);
    if (!lines.empty() || has_block(old)) {
      rendering_.files.push_back({file, with_block_lines(old, lines),
                                  "keeps placeholders, secrets and personal settings out of `git add -A`"});
    }
  }

  // git leaves a folder alone that holds an ignored file, and still sees what else is put there. npm obeys such a file
  // too, and not .git/info/exclude.
  void keep_folders() {
    std::map<std::string, Strings> ignored_in;
    for (const auto& enforced : sandboxes_) {
      for (const auto& place : enforced.placeholders.swept_by_git) {
        const Entry* guard = enforced.files.write(place).entry;
        const bool is_guarded_whole = guard != nullptr && guard->value == place && !enforced.files.write(place).allowed;

        if (is_guarded_whole && !written_.is_file(place)) ignored_in[place];
      }
    }
    for (const auto& file : written_.exists(site_.absolute("./package.json")) ? own_files_ : Strings()) {
      if (after_.in_work_tree(path::parent(file))) ignored_in[path::parent(file)].push_back("/" + path::basename(file));
    }
    for (auto& [folder, lines] : ignored_in) {
      const std::string file = folder + "/.gitignore";
      lines.insert(lines.begin(), "/.gitignore");
      if (!written_.exists(file) && is_in_place(file))

        rendering_.files.push_back({file, with_block_lines("", lines),
                                    "keeps `git clean` and `git stash -u` off this folder, and npm off its settings"});
    }
  }

  void exclude_from(const Formatter& formatter) {
    const std::string file = path::join(site_.project(), formatter.ignore_file);
    if (!formatter.is_in_use(site_, written_) || !is_in_place(file)) return;

    Strings files = own_files_;
    files.push_back(site_.absolute("./sandcast.toml"));

    std::erase_if(files, [&](const std::string& own) { return !after_.in_work_tree(own); });
    // A shared config keeps the layout that it has, but what is added to it may not suit the formatter.
    if (after_.in_work_tree(rendering_.files.front().path)) files.push_back(rendering_.files.front().path);
    files = formatter.opens(files, site_, written_);
    if (const auto& unignored = sandboxes_.front().placeholders.unignored; unignored.contains(formatter.ignore_file)) {
      for (const auto& mount : unignored.at(formatter.ignore_file)) files.push_back(mount);
    }
    Strings lines;
    for (const auto& listed : files) {
      if (is_literal_path(line_for(listed))) text::add_once(lines, line_for(listed));
    }
    if (lines.empty()) return;
    if (!formatter.content.empty()) {
      rendering_.files.push_back({file, formatter.content, "keeps " + formatter.tool + " off a placeholder"});
      own_files_.push_back(file);
      return;
    }
    std::sort(lines.begin(), lines.end());

    rendering_.files.push_back({file, with_block_lines(written_.read_config(file).value_or(""), lines),
                                "keeps " + formatter.tool + " off placeholders and the sandbox's settings; to commit"});
  }

  Rendering& rendering_;
  const FilePlan& plan_;
  const Site& site_;
  const Disk& before_;
  const MemoryDisk written_;
  Survey after_;
  Strings own_files_;
  std::vector<Enforced> sandboxes_;  // for each folder that sessions start in
};

}  // namespace

void put(const Rendering& rendering, MemoryDisk& disk) {
  for (const auto& folder : rendering.folders) disk.put_directory(folder);
  for (const auto& file : rendering.files) disk.put_file(file.path, file.content);
}

MemoryDisk as_written(const Rendering& rendering, const Disk& beneath) {
  MemoryDisk disk(&beneath);
  put(rendering, disk);
  return disk;
}

std::string projects_reached(const Site& site, const Options& options) {
  constexpr std::size_t shown = 5;
  Strings names{project_name(site)};
  names.insert(names.end(), options.other_projects.begin(), options.other_projects.end());
  return text::some_of(names, shown);
}

void finish_rendering(Rendering& rendering, const Target& target, const FilePlan& plan, const Survey& survey,
                      const Options& options, const Strings& private_files) {
  for (const auto& folder : plan.folders) text::add_once(rendering.folders, folder);
  rendering.files.insert(rendering.files.end(), plan.stand_ins.begin(), plan.stand_ins.end());
  if (!survey.site().repository) return;
  Strings own_files = private_files;
  for (const auto& stand_in : plan.stand_ins) own_files.push_back(stand_in.path);
  IgnoreFiles(rendering, plan, survey, std::move(own_files)).write(target, options);
}

}  // namespace sandcast::targets
