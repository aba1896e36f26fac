#include "infer/table_reader.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

#include "base/error.hpp"
#include "infer/handlers.hpp"
#include "infer/knowledge.hpp"
#include "infer/notation.hpp"

namespace sandcast::infer {
namespace {

class TableReader {
 public:
  TableReader(std::string_view file, int first_line) : file_(file), first_line_(first_line) {}

  toml::table parse(std::string_view text) const {
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      throw InputError(place(error.source()), error.description(), "Correct the TOML syntax.");
    }
  }

  void take_format(toml::table& document) const {
    const toml::node* node = document.get("format");
    const auto format = node != nullptr ? node->value_exact<std::int64_t>() : std::nullopt;
    if (!format || *format < 1) {
      throw InputError(node != nullptr ? place(node->source()) : fmt::format("{}:1", file_), "the format is not stated",
                       fmt::format("Start the file with: format = {}", knowledge_format));
    }
    if (*format > knowledge_format) {
      throw InputError(place(node->source()),
                       fmt::format("format {} is newer than this sandcast reads ({})", *format, knowledge_format),
                       "Update sandcast.");
    }
    document.erase("format");
  }

  std::vector<Table> tables(const toml::table& document) const {
    std::vector<std::pair<std::string_view, const toml::node*>> nodes;
    for (const auto& [key, node] : document) nodes.emplace_back(key.str(), &node);
    std::sort(nodes.begin(), nodes.end(),
              [](const auto& a, const auto& b) { return a.second->source().begin < b.second->source().begin; });
    std::vector<Table> tables;
    for (const auto& [header, node] : nodes) {
      if (!node->is_table() || text::trim(header).empty()) {
        fail(*node, fmt::format("\"{}\" stands outside a program's table", header),
             "Put it below a header such as [acme].");
      }
      Table& table = tables.emplace_back();
      table.header = header;
      table.place = place(node->source());
      for (const auto& [key, value] : *node->as_table()) read_key(key.str(), value, table);
    }
    return tables;
  }

 private:
  struct Line {
    std::string_view text;
    std::string place;
  };

  std::string place(const toml::source_region& region) const {
    return fmt::format("{}:{}", file_, static_cast<int>(region.begin.line) + first_line_ - 1);
  }

  [[noreturn]] void fail(const toml::node& node, std::string_view problem, std::string_view remedy) const {
    throw InputError(place(node.source()), problem, remedy);
  }

  Line line(std::string_view key, const toml::node& node) const {
    if (!node.is_string()) fail(node, fmt::format("\"{}\" takes text", key), "Put the value in double quotes.");
    return {node.as_string()->get(), place(node.source())};
  }

  // One string, or a list of them.
  std::vector<Line> lines(std::string_view key, const toml::node& node) const {
    if (!node.is_array()) return {line(key, node)};
    std::vector<Line> found;
    for (const toml::node& item : *node.as_array()) found.push_back(line(key, item));
    return found;
  }

  std::string one_of(std::string_view key, const toml::node& node, const Strings& choices) const {
    std::string chosen(node.value_or(std::string_view()));
    if (text::is_one_of(chosen, choices)) return chosen;
    fail(node, fmt::format("\"{}\" has a value that is not known", key),
         fmt::format("Use \"{}\".", text::join(choices, "\" or \"")));
  }

  const toml::table& subtable(std::string_view key, const toml::node& node, std::string_view example) const {
    if (!node.is_table()) fail(node, fmt::format("\"{}\" takes a table", key), fmt::format("Write: {}", example));
    return *node.as_table();
  }

  void read_options(const toml::node& node, Table& table) const {
    for (const auto& [name, listed] : subtable("options", node, "options.write = \"-o|--output\"")) {
      const Role role = parse_role(name.str(), place(listed.source()));
      for (const Line& list : lines(name.str(), listed)) {
        for (const auto& option : text::words(list.text)) {
          const auto spellings = text::split(option, '|');
          const OptionRule rule{role, Strings(spellings.begin(), spellings.end())};
          for (const auto& spelling : rule.spellings) {
            if (!spelling.starts_with('-')) {
              fail(listed, fmt::format("\"{}\" is not an option", spelling), "Start it with - or --.");
            }
            table.options[spelling] = rule;
          }
        }
      }
    }
  }

  void read_key(std::string_view key, const toml::node& node, Table& table) const {
    if (key == "basis") {
      table.basis = one_of(key, node, {"traced", "documented"});
    } else if (key == "needs") {
      for (const Line& need : lines(key, node)) table.needs.push_back(parse_need_line(need.text, need.place));
    } else if (key == "options") {
      read_options(node, table);
    } else if (key == "operands") {
      table.operands = std::vector<OperandRule>();
      for (const Line& rule : lines(key, node)) table.operands->push_back(parse_operands(rule.text, rule.place));
    } else if (key == "bundling" || key == "project_code" || key == "renames") {
      if (!node.is_boolean()) fail(node, fmt::format("\"{}\" takes true or false", key), "Write it without quotes.");
      (key == "bundling"  ? table.bundling
       : key == "renames" ? table.renames
                          : table.project_code) = node.value_or(false);
    } else if (key == "credential") {
      const std::string use = one_of(key, node, {"ask", "allow", "none"});
      table.credential = use == "ask" ? Credential::ask : use == "allow" ? Credential::allow : Credential::none;
    } else if (key == "prefix_operands") {
      const auto count = node.value_exact<std::int64_t>().value_or(0);
      if (count < 1) fail(node, "\"prefix_operands\" takes a number from 1 up", "Write: prefix_operands = 2");
      table.prefix_operands = static_cast<std::size_t>(count);
    } else if (key == "inert" || key == "offline" || key == "dry_run") {
      const Line condition = line(key, node);
      auto& slot = key == "inert" ? table.inert : key == "offline" ? table.offline : table.dry_run;
      slot = parse_condition(condition.text, condition.place);
    } else if (key == "handler") {
      table.handler = handler_named(one_of(key, node, handler_names()));
    } else if (key == "default") {
      table.default_subcommand = line(key, node).text;
    } else if (key == "value") {
      for (const Line& choice : lines(key, node)) table.value.push_back(parse_choice(choice.text, choice.place));
    } else if (key == "examples") {
      for (const Line& example : lines(key, node)) table.examples.emplace_back(example.text);
    } else if (key == "files") {
      for (const auto& [name, content] : subtable(key, node, "files = { \"go.mod\" = \"module app\" }")) {
        table.files.emplace(name.str(), line(name.str(), content).text);
      }
    } else {
      fail(node, fmt::format("\"{}\" is not a key", key),
           node.is_table() ? fmt::format("A subcommand is written [\"{} {}\"].", table.header, key)
                           : "See \"Tables\" in docs/knowledge.md for the keys.");
    }
  }

  std::string_view file_;
  int first_line_;
};

}  // namespace

std::vector<Table> read_knowledge_file(std::string_view file, std::string_view text) {
  const TableReader reader(file, 1);
  toml::table document = reader.parse(text);
  reader.take_format(document);
  return reader.tables(document);
}

std::vector<Table> read_tables(std::string_view file, std::string_view text, int first_line) {
  const TableReader reader(file, first_line);
  return reader.tables(reader.parse(text));
}

}  // namespace sandcast::infer
