#include "infer/values.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "infer/git_setup.hpp"

namespace sandcast::infer {
namespace {

constexpr std::size_t max_values = 1000;
// Shared values may refer to each other, even in a circle.
constexpr int max_shared_lookups = 200;
constexpr std::size_t max_walked_entries = 10'000;

std::optional<std::string> key_in(std::string_view content, std::string_view key) {
  for (std::string_view line : text::lines(content)) {
    line = text::trim(line);
    if (line.starts_with("- ")) line = text::trim(line.substr(2));
    if (line.starts_with('"')) line.remove_prefix(1);
    if (!line.starts_with(key) || line.find_first_of(" \t=:\"", key.size()) != key.size()) continue;
    line.remove_prefix(key.size());
    line = text::trim(line.substr(line.starts_with('"') ? 1 : 0));
    if (line.starts_with('=') || line.starts_with(':')) line.remove_prefix(1);
    line = text::trim(line.substr(0, line.find(" #")));
    const auto value = unquoted(line.substr(0, line.size() - (line.ends_with(',') ? 1 : 0)));
    if (!value.empty()) return without_credentials(text::replace_all(value, "\\:", ":"));
  }
  return std::nullopt;
}

// The version or channel that follows `marker`, outside comments: "8.5" of "8.5-bin.zip", or "nightly-2025-01-01".
std::string version_in(std::string_view content, std::string_view marker) {
  for (std::string_view line : text::lines(content)) {
    const auto at = line.find(marker);
    if (at == npos || text::trim(line).empty() || text::trim(line).starts_with('#')) continue;
    line.remove_prefix(std::min(line.find_first_not_of(" \t=:\"'", at + marker.size()), line.size()));
    if (line.size() > 1 && line[0] == 'v' && is_digit(line[1])) line.remove_prefix(1);
    const bool is_number = !line.empty() && is_digit(line[0]);
    const auto* const end = std::find_if(line.begin(), line.end(), [&](char c) {
      return c != '.' && (is_number ? !is_digit(c) : !is_name_character(c) && c != '-');
    });
    if (end != line.begin()) return {line.begin(), end};
  }
  return "";
}

bool code_holds(const Run& run, std::string_view wanted) {
  if (!run.code) return false;
  const auto search = [&] { return run.code->holds(wanted); };
  return run.code->key.empty() ? search()
                               : *run.inquiry.remember(fmt::format("code {} in {}", wanted, run.code->key), search);
}

// Whether a TOML file has an entry in a table whose header holds `name`.
bool has_filled_table(const Run& run, const std::string& file, std::string_view name) {
  return *run.inquiry.remember(fmt::format("table {} in {}", name, file), [&] {
    const std::string content = text::clean(run.disk().read(file).value_or(""));
    bool inside = false;
    for (const auto whole_line : text::lines(content)) {
      const std::string_view line = text::trim(cut(whole_line, '#').first);
      if (line.starts_with('[')) {
        inside = text::contains(line, name);
      } else if (inside && !line.empty()) {
        return true;
      }
    }
    return false;
  });
}

// The project's own files below a folder, nearest first. Links are not followed.
Strings files_below(const Disk& disk, const std::string& top) {
  Strings files;
  Strings folders{top};
  std::size_t walked = 0;
  for (std::size_t i = 0; i < folders.size(); ++i) {
    for (const auto& name : disk.list(folders[i])) {
      if (++walked > max_walked_entries) return files;
      if (name.starts_with('.') || text::is_one_of(name, {"node_modules", "vendor", "target", "build", "dist", "venv",
                                                          "testdata", "__pycache__"}))
        continue;
      std::string entry = path::join(folders[i], name);
      const FileKind kind = disk.entry_kind(entry);
      if (kind == FileKind::file)
        files.push_back(std::move(entry));
      else if (kind == FileKind::directory)
        folders.push_back(std::move(entry));
    }
  }
  return files;
}

// Whether git tracks this file, or any in this folder, named from the repository's root.
bool is_tracked(const Run& run, const std::string& name) {
  if (!run.has_checkout() || !run.repository()) return false;
  const std::string& git_dir = run.repository()->git_dir;
  const auto files = run.inquiry.remember_unchanged("tracked " + git_dir,
                                                    [&](const Disk& disk) { return disk.tracked_files(git_dir); });
  const auto below = std::lower_bound((*files)->begin(), (*files)->end(), name + "/");
  return std::binary_search((*files)->begin(), below, name) ||
         (below != (*files)->end() && path::is_within(*below, name));
}

// Whether a file of that name, at any depth below a folder within the working folder, holds the text.
bool is_held_below(const Run& run, const std::string& top, std::string_view name, std::string_view wanted) {
  const std::string key = fmt::format("below {} from {}: {} in {}", top, run.cwd(), wanted, name);
  return *run.inquiry.remember_unchanged(key, [&](const Disk& disk) {
    const auto files = project_files_below(run);
    return std::any_of(files->begin(), files->end(), [&](const std::string& file) {
      return path::is_within(file, top) && glob::matches(name, last_part(file)) &&
             text::contains(disk.read(file).value_or(""), wanted);
    });
  });
}

class Evaluator {
 public:
  explicit Evaluator(const Run& run, bool soft = true) : run_(run), soft_(soft) {}

  bool holds(const Condition& condition) {
    return std::all_of(condition.begin(), condition.end(), [&](const std::vector<Test>& term) {
      return std::any_of(term.begin(), term.end(), [&](const Test& test) { return passes(test) != test.negated; });
    });
  }

  std::vector<Value> first_with_value(const Choice& choice) {
    for (const Template& alternative : choice.alternatives) {
      if (auto values = expand(alternative); !values.empty()) return values;
    }
    return {};
  }

  std::vector<Value> shared(std::string_view name) {
    const Entry* entry = ++shared_lookups_ > max_shared_lookups ? nullptr : run_.inquiry.shared().knowledge.find(name);
    if (entry == nullptr) return {};
    for (const Choice& choice : entry->tables.front()->value) {
      if (!holds(choice.condition)) continue;
      if (auto values = first_with_value(choice); !values.empty()) return values;
    }
    return {};
  }

  std::vector<Value> expand(const Piece& piece) {
    using Kind = Piece::Kind;
    switch (piece.kind) {
      case Kind::literal: return {{piece.text}};
      case Kind::variable: {
        auto value = run_.variable(piece.text);
        return value ? std::vector<Value>{std::move(*value)} : std::vector<Value>();
      }
      case Kind::option: return words(run_.arguments.values(piece.text));
      case Kind::operand: return operands(piece.text);
      case Kind::folder: return {folder_value(run_, piece.text)};
      case Kind::nearest: return {in_project(run_.nearest(piece.text).value_or(run_.cwd()))};
      case Kind::key:
      case Kind::version:
      case Kind::urls: return from_files(piece);
      case Kind::remote: return remote_urls(run_, "");
      case Kind::registry: return registry_urls(run_, piece.text, !soft_);
      case Kind::shared: break;
    }
    return shared(piece.text);
  }

 private:
  std::vector<Value> expand(const Template& pieces) {
    std::vector<Value> values = expand(pieces.front());
    for (std::size_t i = 1; i < pieces.size() && !values.empty(); ++i) {
      std::vector<Value> longer;
      for (const Value& end : expand(pieces[i])) {
        for (std::size_t j = 0; j < values.size() && longer.size() < max_values; ++j) {
          longer.push_back({values[j].text + end.text, weaker(values[j].source, end.source)});
        }
      }
      values = std::move(longer);
    }
    return values;
  }

  std::vector<Value> words(Words given) const {
    std::vector<Value> values;
    for (const Word& word : given) values.push_back(run_.word(word.text));
    return values;
  }

  std::vector<Value> operands(std::string_view which) const {
    const Words all = run_.arguments.operands;
    if (which == "args") return words(all);
    if (which == "input") return words({run_.setting.input, run_.setting.input != nullptr ? 1U : 0U});
    if (which == "0") return program_file();
    // A script or wrapped command counts on from the operands before it.
    const Words tail = run_.arguments.tail;
    const auto number = which == "last" ? all.size() : static_cast<std::size_t>(*text::to_integer(which));
    if (number == 0 || number > all.size() + tail.size()) return {};
    return words(number <= all.size() ? all.subspan(number - 1, 1) : tail.subspan(number - all.size() - 1, 1));
  }

  // Where the program itself lies, with links followed.
  std::vector<Value> program_file() const {
    const std::string& typed = run_.argv[0].text;
    if (text::contains(typed, "/")) return {run_.word(run_.inquiry.resolve(run_.locate(typed).value_or(typed)))};
    auto installed = installed_program(run_, typed);
    return installed ? std::vector<Value>{std::move(*installed)} : std::vector<Value>();
  }

  Value in_project(std::string folder) const {
    const bool moved = !path::is_within(folder, run_.site().workspace);
    return {std::move(folder), moved ? run_.setting.source : Source::tool_default};
  }

  std::vector<Value> files(const Template& pattern) {
    std::vector<Value> found;
    if (run_.inquiry.sees_no_files()) return found;
    for (const Value& value : expand(pattern)) {
      const auto place = run_.locate(value.text);
      if (!place || !is_known(*place)) continue;
      const Source source = path::is_absolute(value.text) ? value.source : weaker(value.source, Source::project_file);
      for (auto& file : matching_files(run_.disk(), *place)) found.push_back({std::move(file), source});
    }
    return found;
  }

  std::vector<Value> from_files(const Piece& piece) {
    std::vector<Value> values;
    for (const Value& file : files(piece.file)) {
      if (piece.kind == Piece::Kind::urls) {
        for (Value& url : urls_in_file(run_, file, piece.text)) values.push_back(std::move(url));
      } else if (piece.kind == Piece::Kind::version) {
        const auto version = run_.inquiry.remember(fmt::format("version {} in {}", piece.text, file.text), [&] {
          return version_in(run_.disk().read_text(file.text).value_or(""), piece.text);
        });
        if (!version->empty()) values.push_back({*version, source_of_file(run_, file)});
      } else if (auto value = key_in_file(run_, file, piece.text)) {
        values.push_back(std::move(*value));
      }
    }
    return values;
  }

  bool passes_on_file(const Test& test) {
    if (test.kind == Test::Kind::warm && !run_.inquiry.command().disk_is_current) return false;
    if (test.kind == Test::Kind::has && text::contains(test.file.back().text, "**/")) {
      if (!run_.has_checkout()) return test.when_unseen;
      const std::vector<Value> patterns = expand(test.file);
      return std::any_of(patterns.begin(), patterns.end(), [&](const Value& pattern) {
        const auto top = run_.locate(pattern.text.substr(0, pattern.text.rfind("**/")) + ".");
        return top && is_held_below(run_, *top, last_part(pattern.text), *test.argument);
      });
    }
    const std::vector<Value> found = files(test.file);
    if (found.empty()) return test.when_unseen && !run_.has_checkout();
    if (test.kind != Test::Kind::has && test.kind != Test::Kind::filled) return true;
    return std::any_of(found.begin(), found.end(), [&](const Value& file) {
      return (test.kind == Test::Kind::has ? file_holds : has_filled_table)(run_, file.text, *test.argument);
    });
  }

  bool passes(const Test& test) {
    using Kind = Test::Kind;
    const Arguments& arguments = run_.arguments;
    const auto fits = [&](std::string_view value) { return !test.argument || glob::matches(*test.argument, value); };
    switch (test.kind) {
      case Kind::platform: return name_of(run_.site().platform) == test.name;
      case Kind::option:
        return std::any_of(arguments.options.begin(), arguments.options.end(), [&](const Option& option) {
          return option.is(test.name) && (option.value ? fits(option.value->text) : !test.argument);
        });
      case Kind::variable: {
        const auto value = run_.variable(test.name);
        return value && fits(value->text);
      }
      case Kind::operand_count:
        return static_cast<std::int64_t>(arguments.operands.size() + arguments.tail.size()) >=
               text::to_integer(test.name);
      case Kind::operand: {
        const auto word_fits = [&](const Word& word) { return fits(word.text); };
        return std::any_of(arguments.operands.begin(), arguments.operands.end(), word_fits) ||
               std::any_of(arguments.tail.begin(), arguments.tail.end(), word_fits);
      }
      case Kind::unresolved:
        return std::any_of(arguments.operands.begin(), arguments.operands.end(),
                           [](const Word& word) { return word.text.starts_with(unresolved_mark); });
      case Kind::tracked: return is_tracked(run_, *test.argument);
      case Kind::mentions: return text::contains(run_.inquiry.command().text, *test.argument);
      case Kind::code: return code_holds(run_, *test.argument);
      case Kind::setting: return test.name == "started" ? run_.inquiry.has_started_job : run_.setting.tolerated;
      case Kind::shared: return !shared(test.name).empty();
      default: return passes_on_file(test);
    }
  }

  const Run& run_;
  bool soft_;
  int shared_lookups_ = 0;
};

Value repository_folder(const Run& run, std::string_view name) {
  const auto& found = run.repository();
  const Repository repository = found.value_or(Repository{run.cwd(), run.cwd() + "/.git", run.cwd() + "/.git"});
  if (name == "project") {
    const bool moved = !path::is_within(repository.root, run.site().workspace);
    return {repository.root, moved ? run.setting.source : Source::tool_default};
  }
  if (auto moved = run.variable("GIT_DIR")) return *moved;
  return {name == "git_dir" ? repository.git_dir : repository.common_dir,
          run.inquiry.is_own(repository) ? Source::tool_default : run.setting.source};
}

}  // namespace

std::string without_credentials(std::string_view value) {
  const auto separator = value.find("://");
  if (separator == npos) return std::string(value);
  const auto start = separator + 3;
  const auto at = value.substr(start, value.find('/', start) - start).rfind('@');
  return std::string(value.substr(0, start)).append(cut(value.substr(at == npos ? start : start + at + 1), '?').first);
}

bool holds(const Run& run, const Condition& condition) {
  return Evaluator(run).holds(condition);
}

std::vector<Value> first_with_value(const Run& run, const Choice& choice, bool soft) {
  return Evaluator(run, soft).first_with_value(choice);
}

std::vector<Value> shared_value(const Run& run, std::string_view name) {
  return Evaluator(run).shared(name);
}

std::optional<std::string> as_shell_text(const Run& run, const Choice& choice) {
  for (const Template& alternative : choice.alternatives) {
    std::string command;
    const bool complete = std::all_of(alternative.begin(), alternative.end(), [&](const Piece& piece) {
      Strings words;
      for (const Value& value : Evaluator(run).expand(piece)) words.push_back(value.text);
      command += piece.kind == Piece::Kind::literal ? piece.text : text::shell_join(words);
      return !words.empty() || piece.text == "args";
    });
    if (complete) return command;
  }
  return std::nullopt;
}

std::optional<Value> installed_program(const Run& run, std::string_view name) {
  const Value search_path = run.variable("PATH").value_or(Value());
  for (const auto folder : text::split(search_path.text, ':')) {
    const std::string file = path::join(folder, name);
    if (path::is_absolute(file) && run.disk().is_file(file))
      return Value{run.inquiry.resolve(file), search_path.source};
  }
  return std::nullopt;
}

Value folder_value(const Run& run, std::string_view name) {
  const Site& site = run.site();
  // The user's own HOME and TMPDIR are not those of the recorded site, or of a sandbox.
  if (name == "~" || name == "tmp") {
    const auto set = run.setting.environment.find(name == "~" ? "HOME" : "TMPDIR");
    if (set != run.setting.environment.end()) return {set->second.text, run.setting.source};
    return {name == "~" ? site.home : std::string(temp_stand_in(site.platform))};
  }
  if (name == "project" || name.starts_with("git_")) return repository_folder(run, name);
  Value folder = folder_value(run, "~");
  if (site.platform == Platform::macos && !name.starts_with("xdg_")) {
    folder.text += name == "cache" ? "/Library/Caches" : "/Library/Application Support";
    return folder;
  }
  const auto [variable, below] = name.ends_with("cache")    ? std::pair("XDG_CACHE_HOME", "/.cache")
                                 : name.ends_with("config") ? std::pair("XDG_CONFIG_HOME", "/.config")
                                 : name.ends_with("data")   ? std::pair("XDG_DATA_HOME", "/.local/share")
                                                            : std::pair("XDG_STATE_HOME", "/.local/state");
  folder.text += below;
  return run.variable(variable).value_or(folder);
}

Source source_of_file(const Run& run, const Value& file) {
  if (run.inquiry.how_made(file.text) != Made::no) return Source::command_text;
  if (run.inquiry.is_in_project(file.text)) return Source::project_origin;
  return file.source <= Source::user_config ? Source::user_config : Source::project_file;
}

std::optional<Value> key_in_file(const Run& run, const Value& file, std::string_view key) {
  const auto value = run.inquiry.remember(fmt::format("key {} in {}", key, file.text),
                                          [&] { return key_in(run.disk().read(file.text).value_or(""), key); });
  if (!*value) return std::nullopt;
  std::string found = **value;
  if (found.starts_with("~/")) found.replace(0, 1, run.site().home);
  return Value{std::move(found), source_of_file(run, file)};
}

Strings urls_in(std::string_view text, std::string_view marker) {
  Strings urls;
  for (const std::string_view line : text::lines(text)) {
    const auto start = text::trim(line);
    if (start.starts_with('#') || start.starts_with("//") || !text::contains(line, marker)) continue;
    for (auto at = line.find("://"); at != npos && urls.size() < max_values; at = line.find("://", at + 3)) {
      const std::size_t scheme_end = at > 0 && line[at - 1] == '\\' ? at - 1 : at;
      std::size_t from = scheme_end;
      while (from > 0 && is_name_character(line[from - 1])) --from;
      const auto scheme = line.substr(from, scheme_end - from);
      auto authority = line.substr(at + 3, line.find_first_of("/?#\\\"'<>(),;` \t", at + 3) - at - 3);
      authority.remove_prefix(authority.rfind('@') + 1);
      if (scheme.empty() || authority.empty() || authority.find_first_of("${") != npos) continue;
      text::add_once(urls, fmt::format("{}://{}", scheme, authority));
    }
  }
  return urls;
}

std::vector<Value> urls_in_file(const Run& run, const Value& file, std::string_view marker) {
  const auto urls = run.inquiry.remember(fmt::format("urls {} in {}", marker, file.text),
                                         [&] { return urls_in(run.disk().read(file.text).value_or(""), marker); });
  std::vector<Value> values;
  const Source source = source_of_file(run, file);
  for (const auto& url : *urls)
    values.push_back({url, source == Source::project_origin ? Source::project_file : source});
  return values;
}

bool file_holds(const Run& run, const std::string& file, std::string_view text) {
  return *run.inquiry.remember(fmt::format("holds {} in {}", text, file),
                               [&] { return text::contains(run.disk().read(file).value_or(""), text); });
}

std::shared_ptr<const Strings> project_files_below(const Run& run) {
  const std::string& top = run.cwd();
  return run.inquiry.remember_unchanged("files below " + top, [&](const Disk& disk) {
    return path::is_within(run.site().home, top) ? Strings() : files_below(disk, top);
  });
}

Strings matching_files(const Disk& disk, const std::string& pattern) {
  const std::string_view name = last_part(pattern);
  if (!text::contains(name, "*")) return disk.exists(pattern) ? Strings{pattern} : Strings();
  const std::string folder = path::parent(pattern);
  Strings files;
  for (const auto& entry : disk.list(folder)) {
    if (glob::matches(name, entry)) files.push_back(path::join(folder, entry));
  }
  return files;
}

}  // namespace sandcast::infer
