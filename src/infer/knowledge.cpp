#include "infer/knowledge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <unordered_map>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/glob.hpp"
#include "base/path.hpp"
#include "infer/notation.hpp"
#include "infer/table_reader.hpp"
#include "infer/words.hpp"

namespace sandcast::infer {
namespace {

constexpr std::size_t max_subcommand_depth = 6;
constexpr std::size_t max_subcommands_per_header = 2000;

// A program, or a shared table, with the stretch of its file that describes it.
struct Section {
  std::string_view file;
  std::string_view text;
  int first_line = 1;

  std::atomic<bool> loaded = false;
  std::vector<Table> tables;
  Entry root;
};

std::string_view names_in(std::string_view header) {
  return cut(header, ' ').first;
}

std::string_view program_of(std::string_view header) {
  return cut(names_in(header), '|').first;
}

void attach(Entry& entry, const Table& table, std::span<const std::string> words) {
  if (words.empty()) {
    entry.tables.push_back(&table);
    entry.has_own_operands = entry.has_own_operands || table.operands.has_value();
    if (!table.default_subcommand.empty()) entry.default_subcommand = table.default_subcommand;
    return;
  }
  for (const auto name : text::split(words[0], '|')) {
    auto& subcommand = entry.subcommands[std::string(name)];
    if (!subcommand) subcommand = std::make_unique<Entry>();
    attach(*subcommand, table, words.subspan(1));
  }
}

void inherit(Entry& entry) {
  if (!entry.default_subcommand.empty() && !entry.subcommands.contains(entry.default_subcommand)) {
    throw InputError(entry.tables.back()->place,
                     fmt::format("the default \"{}\" is not a listed subcommand", entry.default_subcommand),
                     "Add a table for it.");
  }
  for (auto& named : entry.subcommands) {
    named.second->tables.insert(named.second->tables.begin(), entry.tables.begin(), entry.tables.end());
    inherit(*named.second);
  }
}

// Builds the tree of subcommands from the section's tables.
void assemble(Section& section) {
  const Table& first = section.tables.front();
  if (names_in(first.header) != first.header) {
    throw InputError(first.place, fmt::format("\"{}\" has no table of its own", program_of(first.header)),
                     fmt::format("Put [{}] with its basis before its subcommands.", program_of(first.header)));
  }
  if (first.basis.empty() && !first.header.starts_with('@')) {
    throw InputError(first.place, fmt::format("\"{}\" has no basis", first.header),
                     R"(Add basis = "documented", or "traced" if you watched it run.)");
  }
  section.root = {};
  for (const Table& table : section.tables) {
    const Strings words = text::words(table.header);
    std::size_t count = 1;
    for (std::size_t i = 1; i < words.size() && count <= max_subcommands_per_header; ++i) {
      count *= text::split(words[i], '|').size();
    }
    if (words.size() > max_subcommand_depth || count > max_subcommands_per_header) {
      throw InputError(table.place, "the header names too many subcommands", "Split it, or use *.");
    }
    attach(section.root, table, std::span(words.data(), words.size()).subspan(1));
  }
  inherit(section.root);
  section.loaded = true;
}

}  // namespace

struct Knowledge::State {
  const std::vector<embedded::File>* built_in = nullptr;
  std::deque<Section> sections;
  std::unordered_map<std::string_view, Section*> by_name;
  std::vector<std::pair<std::string_view, Section*>> by_pattern;
  Strings described_twice;
  Strings user_texts;
  std::mutex loading;

  // The first to claim a name keeps it, and the user's files come first.
  void claim(std::string_view names, Section& section) {
    for (const auto name : text::split(names, '|')) {
      if (text::contains(name, "*")) by_pattern.emplace_back(name, &section);
      const auto [holder, added] = by_name.emplace(name, &section);
      if (added || holder->second->file.empty()) continue;
      described_twice.push_back(fmt::format("{}:{}: \"{}\" is already described at {}:{}", section.file,
                                            section.first_line, name, holder->second->file,
                                            holder->second->first_line));
    }
  }

  // Finds the sections by their header lines alone, so that a run parses only the programs it meets.
  void index(const embedded::File& file) {
    Section* open = nullptr;
    std::string_view program;
    int line = 1;
    for (std::size_t at = 0; at < file.text.size(); ++line) {
      const std::size_t end = std::min(file.text.find('\n', at), file.text.size());
      const std::size_t start = std::exchange(at, end + 1);
      if (file.text[start] != '[') continue;
      const auto header = unquoted(cut(file.text.substr(start + 1, end - start - 1), ']').first);
      if (open != nullptr && program_of(header) == program) continue;
      if (open != nullptr) open->text.remove_suffix(file.text.size() - start);
      program = program_of(header);
      open = &sections.emplace_back();
      open->file = file.name;
      open->text = file.text.substr(start);
      open->first_line = line;
      claim(names_in(header), *open);
    }
  }

  void read_user_file(const std::string& file) {
    std::map<std::string, Section*> programs;
    user_texts.push_back(text::clean(real_disk().read_config(file).value_or("")));
    for (Table& table : read_knowledge_file(file, user_texts.back())) {
      Section*& section = programs[std::string(program_of(table.header))];
      if (section == nullptr) section = &sections.emplace_back();
      section->tables.push_back(std::move(table));
    }
    for (const auto& [name, section] : programs) {
      assemble(*section);
      const Table& own = section->tables.front();
      if (const auto other = by_name.find(name); other != by_name.end()) {
        throw InputError(own.place,
                         fmt::format("\"{}\" is already described at {}", name, other->second->tables.front().place),
                         "Keep one of the two.");
      }
      claim(own.header, *section);
    }
  }

  const Entry& load(Section& section) {
    if (section.loaded) return section.root;
    const std::lock_guard lock(loading);
    if (!section.loaded) {
      section.tables = read_tables(section.file, section.text, section.first_line);
      assemble(section);
    }
    return section.root;
  }

  void check_references(const Section& section) const {
    for (const Table& table : section.tables) {
      for (const auto& name : shared_names_in(table)) {
        if (by_name.contains(name)) continue;
        throw InputError(table.place, fmt::format("\"{}\" uses {}, which is not defined", table.header, name),
                         fmt::format("Correct the name, or add a table [\"{}\"].", name));
      }
    }
  }
};

Knowledge::Knowledge(const std::vector<embedded::File>& built_in, const std::string& user_folder)
    : state_(std::make_unique<State>()) {
  state_->built_in = &built_in;
  for (const auto& name : user_folder.empty() ? Strings() : real_disk().list(user_folder)) {
    if (name.ends_with(".toml") && !name.starts_with('.')) state_->read_user_file(path::join(user_folder, name));
  }
  const std::size_t user_sections = state_->sections.size();
  for (const auto& file : built_in) state_->index(file);
  for (std::size_t i = 0; i < user_sections; ++i) state_->check_references(state_->sections[i]);
}

Knowledge::~Knowledge() = default;

const Entry* Knowledge::find(std::string_view name) const {
  if (const auto found = state_->by_name.find(name); found != state_->by_name.end()) {
    return &state_->load(*found->second);
  }
  if (name.starts_with('@')) return nullptr;
  for (const auto& [pattern, section] : state_->by_pattern) {
    if (glob::matches(pattern, name)) return &state_->load(*section);
  }
  return nullptr;
}

// Reads the raw text, since parsing every program would take far longer.
Strings Knowledge::words_after(std::string_view opening, std::string_view ends) const {
  Strings words;
  const auto collect = [&](std::string_view text) {
    for (auto at = text.find(opening); at != npos; at = text.find(opening, at + 1)) {
      const auto rest = text.substr(at + opening.size());
      text::add_once(words, rest.substr(0, rest.find_first_of(ends)));
    }
  };
  for (const auto& file : *state_->built_in) collect(file.text);
  for (const auto& text : state_->user_texts) collect(text);
  std::sort(words.begin(), words.end());
  return words;
}

Strings Knowledge::registry_tools() const {
  return words_after("{registry:", "}");
}

std::vector<SetVariable> Knowledge::off_switches() const {
  std::vector<SetVariable> switches;
  for (const auto& setting : words_after(off_mark, " \t\n\"'")) {
    if (auto found = off_switch_in(std::string(off_mark) + setting)) switches.push_back(std::move(*found));
  }
  return switches;
}

Strings Knowledge::lint() const {
  Strings faults = state_->described_twice;
  const auto record_fault_of = [&](const auto& check) {
    try {
      check();
    } catch (const InputError& error) {
      text::add_once(faults, error.what());
    }
  };
  for (const auto& file : *state_->built_in) record_fault_of([&] { read_knowledge_file(file.name, file.text); });
  for (Section& section : state_->sections) {
    record_fault_of([&] {
      state_->load(section);
      state_->check_references(section);
      const Table& own = section.tables.front();
      const bool shown = std::any_of(section.tables.begin(), section.tables.end(),
                                     [](const Table& table) { return !table.examples.empty(); });
      if (shown || own.header.starts_with('@') || section.file.empty()) return;
      throw InputError(own.place, fmt::format("\"{}\" has no examples", own.header), "Add at least one.");
    });
  }
  return faults;
}

std::vector<const Table*> Knowledge::tables() const {
  lint();
  std::vector<const Table*> all;
  for (const Section& section : state_->sections) {
    for (const Table& table : section.tables) all.push_back(&table);
  }
  return all;
}

}  // namespace sandcast::infer
