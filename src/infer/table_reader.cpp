#include "infer/table_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "document/parse.hpp"
#include "infer/handlers.hpp"
#include "infer/knowledge.hpp"
#include "infer/notation.hpp"

namespace sandcast::infer {
namespace {

class TableReader {
 public:
  TableReader(std::string_view file, int first_line) : file_(file), first_line_(first_line) {}

  void take_format(Node& document) const {
    const Node& stated = document["format"];
    const auto format = stated.integer().value_or(0);
    if (format < 1) {
      throw InputError({file_, std::max<std::size_t>(stated.line, 1)}, "the format is not stated",
                       fmt::format("Start the file with: format = {}", knowledge_format));
    }
    if (format > knowledge_format) {
      fail(stated, fmt::format("format {} is newer than this sandcast reads ({})", format, knowledge_format),
           "Update sandcast.");
    }
    std::erase_if(document.items, [](const Node& item) { return item.key == "format"; });
  }

  std::vector<Table> tables(Node document) const {
    std::stable_sort(document.items.begin(), document.items.end(),
                     [](const Node& a, const Node& b) { return a.line < b.line; });
    std::vector<Table> tables;
    for (const Node& node : document.items) {
      if (node.kind != Node::Kind::table || text::trim(node.key).empty()) {
        fail(node, fmt::format("\"{}\" stands outside a program's table", node.key),
             "Put it below a header such as [acme].");
      }
      Table& table = tables.emplace_back();
      table.header = node.key;
      table.place = place(node);
      for (const Node& value : node.items) read_key(value.key, value, table);
    }
    return tables;
  }

 private:
  struct Line {
    std::string_view text;
    std::string place;
  };

  std::string place(const Node& node) const {
    return fmt::format("{}:{}", file_, static_cast<int>(node.line) + first_line_ - 1);
  }

  [[noreturn]] void fail(const Node& node, std::string_view problem, std::string_view remedy) const {
    throw InputError(place(node), problem, remedy);
  }

  Line line(std::string_view key, const Node& node) const {
    if (node.kind != Node::Kind::string)
      fail(node, fmt::format("\"{}\" takes text", key), "Put the value in double quotes.");
    return {node.text, place(node)};
  }

  // One string, or a list of them.
  std::vector<Line> lines(std::string_view key, const Node& node) const {
    if (node.kind != Node::Kind::list) return {line(key, node)};
    std::vector<Line> found;
    for (const Node& item : node.items) found.push_back(line(key, item));
    return found;
  }

  std::string one_of(std::string_view key, const Node& node, const Strings& choices) const {
    if (text::is_one_of(node.text, choices)) return node.text;
    fail(node, fmt::format("\"{}\" has a value that is not known", key),
         fmt::format("Use \"{}\".", text::join(choices, "\" or \"")));
  }

  const std::vector<Node>& subtable(std::string_view key, const Node& node, std::string_view example) const {
    if (node.kind != Node::Kind::table)
      fail(node, fmt::format("\"{}\" takes a table", key), fmt::format("Write: {}", example));
    return node.items;
  }

  void read_options(const Node& node, Table& table) const {
    for (const Node& listed : subtable("options", node, "options.write = \"-o|--output\"")) {
      const Role role = parse_role(listed.key, place(listed));
      for (const Line& list : lines(listed.key, listed)) {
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

  void read_key(std::string_view key, const Node& node, Table& table) const {
    if (key == "basis") {
      table.basis = one_of(key, node, {"traced", "documented"});
    } else if (key == "needs") {
      for (const Line& need : lines(key, node)) table.needs.push_back(parse_need_line(need.text, need.place));
    } else if (key == "options") {
      read_options(node, table);
    } else if (key == "operands") {
      table.operands = std::vector<OperandRule>();
      for (const Line& rule : lines(key, node)) table.operands->push_back(parse_operands(rule.text, rule.place));
    } else if (key == "bundling" || key == "project_code" || key == "renames" || key == "hands_on") {
      if (node.kind != Node::Kind::boolean)
        fail(node, fmt::format("\"{}\" takes true or false", key), "Write it without quotes.");
      (key == "bundling"   ? table.bundling
       : key == "renames"  ? table.renames
       : key == "hands_on" ? table.hands_on
                           : table.project_code) = node.is_true();
    } else if (key == "credential") {
      const std::string use = one_of(key, node, {"ask", "allow", "none"});
      table.credential = use == "ask" ? Credential::ask : use == "allow" ? Credential::allow : Credential::none;
    } else if (key == "prefix_operands") {
      const auto count = node.integer().value_or(0);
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
    } else if (key == "value" || key == "secrets") {
      for (const Line& choice : lines(key, node))
        (key == "value" ? table.value : table.secrets).push_back(parse_choice(choice.text, choice.place));
    } else if (key == "examples") {
      for (const Line& example : lines(key, node)) table.examples.emplace_back(example.text);
    } else if (key == "files") {
      for (const Node& content : subtable(key, node, "files = { \"go.mod\" = \"module app\" }")) {
        table.files.emplace(content.key, line(content.key, content).text);
      }
    } else {
      fail(node, fmt::format("\"{}\" is not a key", key),
           node.kind == Node::Kind::table ? fmt::format("A subcommand is written [\"{} {}\"].", table.header, key)
                                          : "See \"Tables\" in docs/knowledge.md for the keys.");
    }
  }

  std::string_view file_;
  int first_line_;
};

}  // namespace

std::vector<Table> read_knowledge_file(std::string_view file, std::string_view text) {
  const TableReader reader(file, 1);
  Node document = parse_toml(std::string(file), text);
  reader.take_format(document);
  return reader.tables(std::move(document));
}

std::vector<Table> read_tables(std::string_view file, std::string_view text, int first_line) {
  return TableReader(file, first_line).tables(parse_toml(std::string(file), text));
}

}  // namespace sandcast::infer
