#include "targets/common/placeholders.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "document/node.hpp"
#include "targets/common/literal.hpp"

namespace sandcast::targets {
namespace {

constexpr std::string_view block_start = "# sandcast: begin (sandbox placeholders, secrets and personal settings)";
constexpr std::string_view block_end = "# sandcast: end";

std::string with_block_lines(std::string content, const Strings& lines) {
  const std::string line_end(line_end_of(content));
  if (!text::contains(content, block_end)) {
    if (!text::without_bom(content).empty() && !content.ends_with('\n')) content += line_end;
    content.append(block_start).append(line_end).append(block_end).append(line_end);
  }
  return content.insert(content.rfind(block_end), text::join(lines, line_end) + line_end);
}

bool is_known_file(const std::string& path, const Enforced& enforced, const FilePlan& plan, const Disk& disk) {
  const Entry* entry = enforced.files.write(path).entry;
  return disk.is_file(path) || (entry != nullptr && entry->value == path && entry->is_file) ||
         std::any_of(plan.read_only.begin(), plan.read_only.end(),
                     [&](const Entry& one) { return one.value == path && one.is_file; });
}

void add_placeholder(Enforced& enforced, Survey& survey, Engine engine, const std::string& made, const Entry& denial) {
  const Site& site = survey.site();
  // Off this disk a listed path is taken to exist, and a built-in one in the project not to.
  if (!site.on_disk && (!denial.is_built_in() || !survey.in_work_tree(denial.value))) return;
  if (!lies_in(denial.value, enforced.files.writable) || survey.disk().exists(denial.value)) return;
  const bool parent_is_made = path::parent(denial.value) == made;
  const std::string first_missing = parent_is_made ? denial.value : survey.first_missing(denial.value);
  if (!enforced.files.write(path::parent(first_missing)).allowed) return;
  text::add_once(enforced.placeholders.paths, first_missing);
  // git passes over an empty folder, which is what the runtime makes of a missing parent, and Codex of its own.
  const bool is_folder = engine == Engine::runtime ? first_missing != denial.value : denial.is_built_in();
  if (is_folder) return;
  enforced.placeholders.unreadable = enforced.placeholders.unreadable || engine == Engine::runtime;
  if (survey.in_work_tree(first_missing) && !survey.ignored(first_missing)) {
    text::add_once(enforced.placeholders.seen_by_git, first_missing);
  }
}

}  // namespace

void find_placeholders(Enforced& enforced, Survey& survey, Engine engine, const std::string& made) {
  if (!survey.on_linux()) return;
  for (const auto& denial : enforced.files.read_only) add_placeholder(enforced, survey, engine, made, denial);
  for (const auto& denial : enforced.files.hidden) {
    if (engine == Engine::codex && !glob::has_wildcard(denial.value))
      add_placeholder(enforced, survey, engine, made, denial);
    if (!survey.in_work_tree(denial.value)) continue;
    // A hidden file is covered by a stand-in too, which git cannot add.
    for (const auto& file : survey.expand(denial.value)) {
      if (!survey.disk().is_file(file) || enforced.files.read(file).allowed) continue;
      if (!survey.ignored(file) || !survey.tracked(file).empty()) {
        text::add_once(enforced.placeholders.seen_by_git, file);
      }
    }
  }
}

void put(const Rendering& rendering, MemoryDisk& disk) {
  for (const auto& folder : rendering.folders) disk.put_directory(folder);
  for (const auto& file : rendering.files) disk.put_file(file.path, file.content);
}

MemoryDisk as_written(const Rendering& rendering, const Disk& beneath) {
  MemoryDisk disk(&beneath);
  put(rendering, disk);
  return disk;
}

void finish_rendering(Rendering& rendering, const Target& target, const FilePlan& plan, const Survey& survey,
                      const Options& options, const Strings& private_files) {
  for (const auto& folder : plan.folders) text::add_once(rendering.folders, folder);
  rendering.files.insert(rendering.files.end(), plan.stand_ins.begin(), plan.stand_ins.end());
  Site site = survey.site();
  if (!site.repository) return;
  const MemoryDisk written = as_written(rendering, survey.disk());
  Survey after(survey.site(), written);
  const std::string file = site.repository->common_dir + "/info/exclude";
  const std::string old = written.read_config(file).value_or("");
  Strings lines;
  GapList gaps;
  const auto exclude = [&](const std::string& path, bool is_file) {
    if (!after.in_work_tree(path) || after.ignored(path)) return;
    const std::string line = "/" + path::relative(path, site.project());
    if (text::is_one_of(line, lines)) return;
    const auto listed = text::lines(old);
    if (!is_literal_path(line) || std::find(listed.begin(), listed.end(), line) != listed.end()) return;
    lines.push_back(line);
    // A real folder of that name stays visible to git.
    if (!is_file && !after.ignored(path, true)) lines.push_back("!" + line + "/");
    if (is_file && !survey.disk().exists(path) &&
        text::is_one_of(path::basename(path), {".mcp.json", "settings.json", ".gitmodules"})) {
      gaps.add("git-exclude", "git ignores the sandbox's placeholders for {}. Add a real one with `git add -f`.",
               line.substr(1));
    }
  };
  for (const auto& path : private_files) exclude(path, true);
  for (const auto& stand_in : plan.stand_ins) exclude(stand_in.path, true);
  // `git clean` takes an empty folder away, and a placeholder then stands there.
  for (const auto& folder : plan.folders) exclude(folder, false);
  Strings starts{site.workspace};
  for (const auto& folder : options.start_folders) {
    if (after.in_work_tree(folder)) text::add_once(starts, folder);
  }
  for (const auto& start : starts) {
    site.workspace = start;
    const Enforced enforced = target.read(site, written);
    for (const auto& path : enforced.placeholders.seen_by_git) {
      exclude(path, is_known_file(path, enforced, plan, written));
    }
  }
  if (options.scope == Scope::project && !lines.empty()) {
    gaps.add("other-clones", "The fix for `git add -A` lies in .git/info/exclude, so each clone has to apply once.");
  }
  gaps.append_to(rendering.gaps);

  if (lines.empty() && !text::contains(old, block_end)) return;
  rendering.files.push_back({file, lines.empty() ? old : with_block_lines(old, lines),
                             "keeps placeholders, secrets and personal settings out of `git add -A`"});
}

}  // namespace sandcast::targets
