#include "infer/inquiry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/path.hpp"
#include "base/secrets.hpp"
#include "infer/run.hpp"
#include "shell/shell.hpp"

namespace sandcast::infer {
namespace {

constexpr int max_depth = 48;
constexpr int max_steps = 5000;
constexpr std::size_t max_needs = 20'000;
constexpr std::size_t max_unknowns = 100;
constexpr std::size_t max_display_length = 120;
// Masking sees more than is shown, so that a secret cut by the limit is still recognised.
constexpr std::size_t max_masked_length = 600;

// In `a x || a y` the second does the work of the first. Any other sequel only reports or hides the failure.
bool has_fallback(const Knowledge& knowledge, const std::vector<Invocation>& invocations, std::size_t index) {
  const Invocation& tried = invocations[index];
  if (!tried.tolerated || tried.argv.empty()) return false;
  for (std::size_t i = index + 1; i < invocations.size(); ++i) {
    const Invocation& next = invocations[i];
    if (next.substituted_into >= 0 || (next.pipeline != 0 && next.pipeline == tried.pipeline)) continue;
    if (!next.conditional || next.argv.empty() || next.argv[0] != tried.argv[0]) return false;
    const Entry* entry = knowledge.find(tried.argv[0].text);
    const bool has_subcommands = entry != nullptr && !entry->subcommands.empty();
    return !has_subcommands || (next.argv.size() > 1 && tried.argv.size() > 1 && next.argv[1] == tried.argv[1]);
  }
  return false;
}

bool only_selects_lines(const Invocation& invocation) {
  return !invocation.argv.empty() && text::is_one_of(invocation.argv[0].text, {"sort", "uniq", "head", "tail", "grep"});
}

// One need for each thing asked for, in order of first appearance.
void merge_repeats(std::vector<Need>& needs) {
  if (needs.size() < 2) return;
  const auto key = [&](std::size_t i) {
    return std::tie(needs[i].kind, needs[i].target, needs[i].port, needs[i].source, needs[i].reach, needs[i].credential,
                    needs[i].brokered, needs[i].service, needs[i].direct);
  };
  std::vector<std::size_t> order(needs.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return key(a) < key(b); });
  std::size_t first = order[0];
  for (const std::size_t i : order) {
    // A hard need makes a soft one with a switch pointless. Otherwise needs with different details stay apart.
    const bool is_absorbed = needs[i].kind == NeedKind::host && (needs[i].hard || needs[first].hard);
    if (i == first || key(i) != key(first) || (!is_absorbed && !(needs[i].details == needs[first].details))) {
      first = i;
      continue;
    }
    Need& kept = needs[first];
    if ((needs[i].hard || (needs[i].maybe && !kept.maybe)) && !kept.hard) std::swap(kept, needs[i]);
    // What excuses one use of it does not excuse the other.
    kept.if_regular = kept.if_regular && needs[i].if_regular;
    kept.sometimes = kept.sometimes && needs[i].sometimes;
    for (const auto flag :
         {&Need::named, &Need::by_rename, &Need::upload, &Need::to_shell, &Need::own_server, &Need::proxied}) {
      kept.*flag = kept.*flag || needs[i].*flag;
    }
    needs[i].target.clear();
  }
  std::erase_if(needs, [](const Need& need) { return need.target.empty(); });
}

}  // namespace

std::string for_display(std::string_view text) {
  std::string shown = mask_secrets(text.substr(0, max_masked_length));
  std::replace(shown.begin(), shown.end(), unresolved_mark, '*');
  std::size_t end = std::min(shown.find('\n'), max_display_length);
  if (end >= shown.size()) return shown;
  while (end > 0 && (static_cast<unsigned char>(shown[end]) & 0xC0U) == 0x80U) --end;
  return shown.substr(0, end) + "...";
}

bool CodeInView::holds(std::string_view text) const {
  return std::any_of(outlines.begin(), outlines.end(),
                     [&](const auto& outline) { return text::contains(*outline, text); });
}

Shared::Shared(const Disk& beneath, Options options)
    : knowledge(embedded::infer_files(), options.user_knowledge_dir),
      disk(beneath),
      registries(std::move(options.registries), std::move(options.asking_environment)) {}

Inquiry::Inquiry(const Shared& shared, const Command& command)
    : shared_(shared),
      command_(command),
      base_disk_(site().on_disk || !site().environment.empty() ? static_cast<const Disk&>(shared.disk)
                                                               : shared.no_disk) {}

Inference Inquiry::answer() && {
  follow_text(command_.text, {.cwd = command_.cwd.empty() ? unresolved_word() : Word{command_.cwd}});
  find_own_servers();
  weigh_names_loaded();
  merge_repeats(found_.needs);
  mask_words();
  return std::move(found_);
}

bool Inquiry::within_limits() {
  if (depth_ >= max_depth) {
    add_unknown(Unknown::Kind::limit, fmt::format("commands, scripts and tasks nested more than {} deep", max_depth));
  } else if (++steps_ > max_steps) {
    add_unknown(Unknown::Kind::limit, fmt::format("more than {} commands", max_steps));
  }
  return depth_ < max_depth && steps_ <= max_steps;
}

void Inquiry::follow_text(std::string_view text, const Setting& setting, std::vector<Word> arguments) {
  if (!within_limits()) return;
  // With no checkout, this machine's files say nothing about the paths in the text.
  const Disk& seen = site().on_disk ? disk() : shared_.no_disk;
  shell::Evaluation evaluation = shell::evaluate(
      text, {&site(), &seen, setting.cwd, setting.environment, std::move(arguments), command_.disk_is_current});
  if (depth_ == 0) found_.form = std::move(evaluation.form);
  for (const Unknown& unknown : evaluation.unknowns) add_unknown(unknown.kind, unknown.what);
  ++depth_;
  follow_invocations(evaluation.invocations, setting);
  --depth_;
}

void Inquiry::follow_invocations(std::vector<Invocation>& invocations, const Setting& outer) {
  struct Pipeline {
    std::size_t first_need;
    const Invocation* producer;
  };
  std::map<int, Pipeline> pipelines;
  std::map<int, std::size_t> first_feeding_need;
  for (std::size_t i = 0; i < invocations.size() && steps_ <= max_steps; ++i) {
    Invocation& invocation = invocations[i];
    Setting setting{.cwd = invocation.cwd,
                    .environment = std::move(invocation.environment),
                    .source = outer.source,
                    .soft = outer.soft || has_fallback(shared_.knowledge, invocations, i),
                    .tolerated = outer.tolerated || invocation.tolerated,
                    .background = outer.background || invocation.background,
                    .zsh = outer.zsh,
                    .input = invocation.input ? &*invocation.input : nullptr,
                    .fed_from = found_.needs.size()};
    if (const auto fed = first_feeding_need.find(static_cast<int>(i)); fed != first_feeding_need.end()) {
      setting.fed_from = fed->second;
    }
    if (invocation.pipeline != 0) {
      const auto [pipeline, opens] = pipelines.emplace(invocation.pipeline, Pipeline{setting.fed_from, &invocation});
      setting.fed_from = pipeline->second.first_need;
      setting.upstream = opens ? nullptr : pipeline->second.producer;
      setting.feeds_pipe = i + 1 < invocations.size() && invocations[i + 1].pipeline == invocation.pipeline;
      if (!only_selects_lines(invocation)) pipeline->second.producer = &invocation;
    }
    if (invocation.substituted_into >= 0) first_feeding_need.emplace(invocation.substituted_into, setting.fed_from);
    for (const Redirect& redirect : invocation.redirects) {
      if (redirect.fd == 0) setting.input_file = &redirect.path;
    }
    if (!invocation.argv.empty() && text::is_one_of(invocation.argv[0].text, {"eval", "source", "."})) {
      mark_hosts_run(setting.fed_from);
    }
    follow_command(invocation.argv, setting);
    has_started_job = has_started_job || invocation.background;
    if (!invocation.redirects.empty() || invocation.here_document) {
      Run(*this, invocation.argv, std::move(setting)).add_redirects(invocation);
    }
  }
}

void Inquiry::follow_command(Words argv, const Setting& setting) {
  if (argv.empty() || !within_limits()) return;
  ++depth_;
  Run(*this, argv, setting).follow();
  --depth_;
}

void Inquiry::follow_once(std::string_view name, std::string_view detail, const std::function<void()>& follow) {
  std::string key = fmt::format("{}\n{}", name, detail);
  if (text::is_one_of(key, open_)) {
    add_unknown(Unknown::Kind::limit, fmt::format("{} runs itself", name));
    return;
  }
  if (!within_limits()) return;
  open_.push_back(std::move(key));
  ++depth_;
  follow();
  --depth_;
  open_.pop_back();
}

void Inquiry::add(Need need) {
  if (found_.needs.size() < max_needs) {
    found_.needs.reserve(8);
    found_.needs.push_back(std::move(need));
  } else {
    add_unknown(Unknown::Kind::limit, fmt::format("more than {} needs", max_needs));
  }
}

void Inquiry::add_unknown(Unknown::Kind kind, std::string_view what) {
  auto& unknowns = found_.unknowns;
  if (unknowns.size() >= max_unknowns) return;
  Unknown unknown{kind, for_display(what)};
  if (std::find(unknowns.begin(), unknowns.end(), unknown) == unknowns.end()) unknowns.push_back(std::move(unknown));
}

void Inquiry::mark_hosts_run(std::size_t first) {
  for (std::size_t i = first; i < found_.needs.size(); ++i) {
    Need& need = found_.needs[i];
    need.to_shell = need.to_shell || (need.kind == NeedKind::host && need.source > Source::user_config);
  }
}

void Inquiry::find_own_servers() {
  Strings ports;
  Strings sockets;
  for (const Need& need : found_.needs) {
    if (need.kind == NeedKind::listen) text::add_once(ports, need.target);
    if (need.kind == NeedKind::socket && need.own_server) text::add_once(sockets, need.target);
  }
  for (Need& need : found_.needs) {
    if (need.kind == NeedKind::socket) need.own_server = text::is_one_of(need.target, sockets);
    if (need.kind != NeedKind::connect) continue;
    need.own_server =
        need.own_server || may_serve_ || text::is_one_of(need.target, ports) || (need.target == "0" && !ports.empty());
  }
}

void Inquiry::mask_words() {
  std::string last;
  std::string shown;
  for (Need& need : found_.needs) {
    if (need.words.empty()) continue;
    if (need.words != last) shown = for_display(mask_values(last = need.words, found_.secrets));
    need.words = shown;
  }
  for (Unknown& unknown : found_.unknowns) unknown.what = mask_values(std::move(unknown.what), found_.secrets);
}

void Inquiry::note_names_loaded(std::size_t first) {
  for (std::size_t i = first; i < found_.needs.size(); ++i) names_loaded_.push_back(i);
}

void Inquiry::weigh_names_loaded() {
  const auto is_used = [&](std::string_view line) {
    line = text::trim(line.starts_with("export ") ? cut(line, ' ').second : line);
    const std::string_view name = leading_name(line);
    if (!is_assignment(line) || site().environment.contains(name)) return false;
    return std::any_of(code_run_.begin(), code_run_.end(), [&](const auto& code) {
      return code->holds(fmt::format("env.{}", name)) || code->holds(fmt::format("\"{}\"", name)) ||
             (code->holds("}=process.env") && code->holds(name));
    });
  };
  for (const std::size_t position : names_loaded_) {
    Need& need = found_.needs[position];
    const std::string content = disk().read(need.target).value_or("");
    const auto lines = text::lines(content);
    need.hard = need.hard && std::any_of(lines.begin(), lines.end(), is_used);
    need.maybe = !need.hard && (code_run_.empty() || runs_unread_code);
  }
}

MemoryDisk& Inquiry::changes() {
  if (!changes_) changes_ = std::make_unique<MemoryDisk>(&base_disk_);
  return *changes_;
}

void Inquiry::note_text_written(const std::string& path, std::string_view text, bool append) {
  const Made before = how_made(path);
  const bool start_is_known = before == Made::as_text || (before == Made::no && has_checkout(path::parent(path)));
  if (append && !start_is_known) {
    note_made(path, Made::otherwise, 0);
    return;
  }
  changes().put_file(path, (append ? disk().read(path).value_or("") : "").append(text));
  note_made(path, Made::as_text, 0);
}

void Inquiry::note_link_made(const std::string& path, std::string target) {
  changes().put_symlink(path, std::move(target));
}

void Inquiry::note_made(const std::string& path, Made how, std::size_t first_need) {
  made_[path] = {how, first_need};
}

Made Inquiry::how_made(const std::string& path) const {
  const auto found = made_.find(path);
  return found == made_.end() ? Made::no : found->second.how;
}

void Inquiry::note_file_run(const std::string& path) {
  if (how_made(path) == Made::downloaded) mark_hosts_run(made_[path].first_need);
}

std::string Inquiry::resolve(const std::string& path) const {
  if (!site().on_disk && !changes_) return path;
  const auto real_folder = [&](const std::string& folder) {
    return remember("resolved " + folder, [&] { return disk().resolve(folder); });
  };
  const auto folder = real_folder(path::parent(path));
  std::string real = (*folder == "/" ? "/" : *folder + "/").append(last_part(path));
  if (disk().entry_kind(real) == FileKind::symlink) real = disk().resolve(real);
  if (real == path) return real;
  for (const std::string* root : {&site().workspace, &site().home}) {
    const auto real_root = real_folder(*root);
    if (path::is_within(real, *real_root)) return path::rebase(real, *real_root, *root);
  }
  return real;
}

bool Inquiry::has_checkout(const std::string& folder) const {
  return site().on_disk && path::is_absolute(folder) && is_known(folder) &&
         (path::is_within(folder, site().project()) || disk().is_directory(folder));
}

std::optional<Repository> Inquiry::repository_at(const std::string& folder) const {
  if (!path::is_absolute(folder) || !is_known(folder)) return std::nullopt;
  if (folder == site().workspace && site().repository) return site().repository;
  if (has_checkout(folder)) {
    return *remember("repository " + folder, [&] { return find_repository(disk(), folder); });
  }
  if (site().repository && path::is_within(folder, site().repository->root)) return site().repository;
  // Nothing to look at: the folder is taken for the root of an ordinary repository.
  return Repository{folder, path::join(folder, ".git"), path::join(folder, ".git")};
}

bool Inquiry::is_own(const Repository& repository) const {
  return site().repository && repository.common_dir == site().repository->common_dir &&
         path::is_within(repository.git_dir, repository.common_dir);
}

bool Inquiry::is_in_project(const std::string& path) const {
  if (path::is_within(path, site().project())) return true;
  const auto repository = site().on_disk ? repository_at(path::parent(path)) : std::nullopt;
  return repository && is_own(*repository);
}

}  // namespace sandcast::infer
