// From a program's name to its entry, and from the entry to needs.
#include "infer/run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/path.hpp"
#include "forge/table.hpp"
#include "infer/forge.hpp"
#include "infer/git_files.hpp"
#include "infer/inline_code.hpp"
#include "infer/scripts.hpp"
#include "infer/secrets.hpp"
#include "infer/values.hpp"

namespace sandcast::infer {
namespace {

constexpr int max_open_sets = 12;

// A word that can stand in an exclusion as it is.
bool is_plain(std::string_view word) {
  return !word.empty() &&
         std::all_of(word.begin(), word.end(), [](char c) { return is_name_character(c) || c == '-' || c == ':'; });
}

bool is_shell_text(Role role) {
  return role == Role::shell || role == Role::python || role == Role::javascript;
}

}  // namespace

Source weaker(Source a, Source b) {
  const auto rank = [](Source source) {
    return source <= Source::user_config ? static_cast<int>(source) : source == Source::project_origin ? 2 : 3;
  };
  return rank(b) > rank(a) ? b : a;
}

Need need_for(Role role, std::string because) {
  Need need{.because = std::move(because)};
  switch (role) {
    case Role::read:
    case Role::tree: need.kind = NeedKind::read; break;
    case Role::url:
    case Role::upload: need.kind = NeedKind::host; break;
    case Role::listen: need.kind = NeedKind::listen; break;
    case Role::socket: need.kind = NeedKind::socket; break;
    default: need.kind = NeedKind::write;
  }
  need.reach = role == Role::tree || role == Role::remove ? Reach::tree : Reach::path;
  need.is_file = role == Role::write || role == Role::edit;
  need.upload = role == Role::upload;
  return need;
}

void Run::follow() {
  const std::string& name = argv[0].text;
  if (text::contains(name, "/")) {
    follow_program_at_path(*this);
  } else if (const Entry* entry = name.starts_with('@') ? nullptr : inquiry.shared().knowledge.find(name)) {
    follow_entry(*entry, name);
  } else {
    follow_unknown_program(*this);
  }
}

void Run::follow_entry(const Entry& entry, std::string_view name) {
  program = name;
  parse_arguments(
      entry, argv.subspan(1), [this](const Condition& condition) { return holds(*this, condition); }, arguments);
  note_secrets(*this);
  entry_name = program;
  for (const auto& subcommand : arguments.subcommands) entry_name.append(" ").append(subcommand);
  const Entry& chosen = *arguments.entry;
  const auto is_on = [&](std::optional<Condition> Table::*key, bool fallback) {
    const Condition* condition = chosen.find(key);
    return condition != nullptr ? holds(*this, *condition) : fallback;
  };
  // Beside an operand, --version is more likely a choice of version, as in `gem install x --version 2`.
  const bool asks_version =
      arguments.has("--version") && arguments.value("--version") == nullptr && arguments.operands.empty();
  inert = is_on(&Table::inert, asks_version || arguments.has("--help"));
  offline = is_on(&Table::offline, false);
  dry_run = is_on(&Table::dry_run, false);
  for (const Option& option : arguments.options) {
    if (option.rule != nullptr && option.rule->role == Role::chdir && option.value) change_folder(option.value->text);
  }
  if (!inert) {
    brokered = add_forge_uses(*this, chosen);
    add_credential_use(chosen.get(&Table::credential, Credential::none));
    if (const Handler handler = chosen.get(&Table::handler, Handler())) handler(*this);
  }
  for (const Table* table : chosen.tables) {
    for (const NeedLine& line : table->needs) add_line(line, false);
  }
  if (inert) return;
  if (arguments.unlisted) {
    add_unknown(Unknown::Kind::program, entry_name + " " + arguments.unlisted->text);
    if (setting.background) inquiry.note_server();
  }
  if (!dry_run && chosen.get(&Table::project_code, false)) add_project_code();
  apply_roles();
}

void Run::apply_roles() {
  const std::vector<Role> roles =
      operand_roles(arguments, [this](const Condition& condition) { return holds(*this, condition); });
  // Folders and variables come first, since all the rest depends on them, and code last.
  const auto for_each_word = [&](const auto& apply) {
    for (const Option& option : arguments.options) {
      if (option.rule != nullptr && option.value) apply(option.rule->role, *option.value, true);
    }
    for (std::size_t i = 0; i < roles.size(); ++i) apply(roles[i], arguments.operands[i], false);
  };
  for_each_word([&](Role role, const Word& given, bool by_option) {
    if (role == Role::chdir && !by_option) change_folder(given.text);
    if (role != Role::assign || !is_assignment(given.text)) return;
    const auto [name, value] = cut(given.text, '=');
    setting.environment[std::string(name)] = {std::string(value)};
  });
  for_each_word([&](Role role, const Word& given, bool) {
    if (role >= Role::read && role <= Role::socket) add(role, given);
  });
  if (dry_run) return;
  for_each_word([&](Role role, const Word& given, bool by_option) {
    if (role == Role::write) note_output(given.text, by_option);
    if (!is_shell_text(role)) return;
    if (role == Role::shell) {
      follow_shell_text(*this, given, {}, setting.source);
    } else {
      std::vector<Word> words{{"-e"}};
      words.insert(words.end(), arguments.operands.begin(), arguments.operands.end());
      scan_code(*this, role == Role::python ? Language::python : Language::javascript, given, setting.source, words);
    }
  });
  if (arguments.tail.empty()) return;
  if (arguments.tail_role == Role::command) {
    inquiry.follow_command(arguments.tail, setting);
  } else {
    follow_script(*this, arguments.tail, Interpreter::by_name);
  }
}

// Remembers where a written file came from, in case the command goes on to run it.
void Run::note_output(std::string_view path, bool by_option) {
  const auto file = locate(path);
  if (!file || inquiry.how_made(*file) == Made::as_text) return;
  const auto& needs = inquiry.found().needs;
  const auto first = needs.begin() + static_cast<std::ptrdiff_t>(setting.fed_from);
  const bool fetches = std::any_of(first, needs.end(), [](const Need& need) {
    return need.kind == NeedKind::host && need.source > Source::user_config && need.source != Source::project_origin;
  });
  // Compilers and linkers name their product with -o.
  const bool builds = by_option && (arguments.has("-o") || arguments.entry->get(&Table::project_code, false));
  if (fetches || builds) inquiry.note_made(*file, fetches ? Made::downloaded : Made::built, setting.fed_from);
}

void Run::add_line(const NeedLine& line, bool soft) {
  using Action = NeedLine::Action;
  if (line.need.kind == NeedKind::forge) return;
  // A set is entered all the same, for its own `always` lines.
  const bool off = inert || (offline && line.need.kind == NeedKind::host) || (dry_run && line.action == Action::run);
  if ((off && !line.always && line.action != Action::use) || !holds(*this, line.target.condition)) return;
  if (const auto& details = line.need.details; details && details->off_switch) {
    if (variable(details->off_switch->name).value_or(Value()).text == details->off_switch->value) return;
  }
  soft = soft || !line.need.hard;
  if (line.action == Action::use) {
    const bool was_inert = std::exchange(inert, inert && !line.always);
    const bool was_in_doubt = std::exchange(in_doubt_, in_doubt_ || line.need.maybe);
    use(line.set, soft);
    in_doubt_ = was_in_doubt;
    inert = was_inert;
  } else if (line.action == Action::run) {
    Setting child = child_setting(setting.source);
    child.soft = child.soft || soft;
    if (const auto text = as_shell_text(*this, line.target)) inquiry.follow_text(*text, child);
  } else {
    for (const Value& target : first_with_value(*this, line.target, soft)) {
      if (line.action == Action::unknown) {
        if (!for_tests_) add_unknown(Unknown::Kind::script, fmt::format("{}: {}", entry_name, target.text));
        continue;
      }
      Need need = line.need;
      need.hard = !soft;
      need.maybe = need.maybe || in_doubt_;
      need.sometimes = need.sometimes || (soft && line.need.hard);
      if (need.reach == Reach::listed) {
        add_rewritten_files(*this, std::move(need));
        continue;
      }

      const bool reaches_out = need.kind == NeedKind::host || need.kind == NeedKind::socket ||
                               (need.kind == NeedKind::read && !target.named);
      need.credential = !line.is_public && (need.credential || (uses_credentials_ && reaches_out));
      // A dry run still fills the tool's caches.
      const bool is_product = line.for_review || target.source > Source::user_config ||
                              !path::is_absolute(target.text) || path::is_within(target.text, site().project());
      if (dry_run && need.kind == NeedKind::write && is_product && !line.always) continue;
      const std::size_t first = inquiry.found().needs.size();
      add(std::move(need),
          {target.text, weaker(target.source, line.for_review ? Source::command_text : target.source), target.named});
      if (line.for_names) inquiry.note_names_loaded(first);
    }
  }
}

bool Run::use(std::string_view set, bool soft) {
  const Entry* entry = inquiry.shared().knowledge.find(set);
  if (entry == nullptr) return false;
  if (open_sets_ >= max_open_sets) {
    add_unknown(Unknown::Kind::limit, fmt::format("{} uses itself", set));
    open_sets_ = 2 * max_open_sets;  // stays past the limit while the open sets unwind
    return true;
  }
  ++open_sets_;
  for (const Table* table : entry->tables) {
    for (const NeedLine& line : table->needs) add_line(line, soft);
  }
  --open_sets_;
  if (!inert && !dry_run && entry->get(&Table::project_code, false)) add_project_code();
  return true;
}

void Run::use_for_tests(std::string_view set, bool may_be_skipped) {
  for_tests_ = true;
  in_doubt_ = may_be_skipped;
  use(set);
  for_tests_ = in_doubt_ = false;
}

void Run::add(Role role, const Word& target) {
  if (target.text == "-" || target.text.empty()) return;
  Need need = need_for(role);
  if ((dry_run && need.kind == NeedKind::write) || (offline && need.kind == NeedKind::host)) return;
  need.credential = uses_credentials_ && (need.kind == NeedKind::host || need.kind == NeedKind::socket);
  if (role == Role::edit) add(need_for(Role::read), word(target.text));
  if (role == Role::remove) {
    add_unfollowed(std::move(need), word(target.text));
  } else {
    add(std::move(need), word(target.text));
  }
}

void Run::add_unseen_code(std::string_view what) {
  add_unknown(Unknown::Kind::script, what);
  inquiry.mark_hosts_run(setting.fed_from);
  if (setting.background) inquiry.note_server();
}

void Run::add_project_code() {
  inquiry.found().runs_project_code = true;
  inquiry.runs_unread_code = inquiry.runs_unread_code || !code_is_harmless;
  if (!code_is_harmless && has_checkout() && !path::is_within(cwd(), site().workspace)) {
    Need need = need_for(Role::folder, "builds and tests often write in the folder where they run");
    need.maybe = true;
    add(std::move(need), {cwd(), setting.source});
  }

  if (setting.background) inquiry.note_server();
}

void Run::add_credential_use(Credential use, bool is_served) {
  if (use == Credential::none) return;
  uses_credentials_ = true;
  CredentialUse added{entry_name, use == Credential::ask || arguments.unlisted.has_value()};
  if (arguments.unlisted || arguments.by_wildcard) {
    const auto count =
        std::min(arguments.entry->get(&Table::prefix_operands, std::size_t{1}), arguments.operands.size());
    for (std::size_t i = 0; i < count && is_plain(arguments.operands[i].text); ++i) {
      if (text::is_one_of(arguments.operands[i].text, inquiry.found().secrets)) break;
      added.prefix.append(" ").append(arguments.operands[i].text);
    }
  }
  added.is_known = !arguments.unlisted;
  added.brokered = is_served || forge::serves_command(added.prefix);
  for (CredentialUse& earlier : inquiry.found().credentials) {
    if (earlier.prefix != added.prefix) continue;
    earlier.asks = earlier.asks || added.asks;
    return;
  }
  inquiry.found().credentials.push_back(std::move(added));
}

Setting Run::child_setting(Source source) const {
  return {.cwd = setting.cwd,
          .environment = setting.environment,
          .source = source,
          .soft = setting.soft,
          .tolerated = setting.tolerated,
          .background = setting.background,
          .fed_from = setting.fed_from};
}

const std::optional<Repository>& Run::repository() const {
  if (!repository_) repository_ = inquiry.repository_at(cwd());
  return *repository_;
}

std::optional<Value> Run::variable(std::string_view name) const {
  if (const auto set = setting.environment.find(name); set != setting.environment.end()) {
    if (set->second.text.empty()) return std::nullopt;
    return Value{set->second.text, setting.source};
  }
  const auto inherited = site().environment.find(name);
  if (inherited == site().environment.end() || inherited->second.empty()) return std::nullopt;
  return Value{inherited->second, Source::user_config};
}

std::optional<std::string> Run::locate(std::string_view path) const {
  if (path.starts_with(unresolved_mark) || (!path::is_absolute(path) && !path::is_absolute(cwd()))) return std::nullopt;
  std::string place = path::join(cwd(), path);
  if (place.starts_with("/private/")) return without_private(place, site().platform);
  return place;
}

std::optional<std::string> Run::nearest(std::string_view name) const {
  if (!has_checkout()) return std::nullopt;
  return *inquiry.remember(fmt::format("nearest {} from {}", name, cwd()), [&]() -> std::optional<std::string> {
    for (std::string folder = cwd(); folder != "/"; folder = path::parent(folder)) {
      // Files in the home are the user's own settings, not a project's.
      if (folder == site().home && folder != cwd()) break;
      if (!matching_files(disk(), path::join(folder, name)).empty()) return folder;
      if (repository() && folder == repository()->root) break;
    }
    return std::nullopt;
  });
}

void Run::change_folder(std::string_view path) {
  setting.cwd = {locate(path).value_or(unresolved_word().text)};
  repository_.reset();
}

}  // namespace sandcast::infer
