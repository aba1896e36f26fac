#include "shell/grammar.hpp"

#include <tree_sitter/api.h>

#include <algorithm>
#include <memory>
#include <span>
#include <string>

#include "base/memo.hpp"
#include "base/text.hpp"

extern "C" const TSLanguage* tree_sitter_bash();

namespace sandcast::shell {
namespace {

using Role = Token::Role;
using Tree = std::unique_ptr<TSTree, decltype(&ts_tree_delete)>;

struct Outline {
  std::string text;
  std::vector<std::uint32_t> starts;  // of each part
  std::vector<std::size_t> tokens;    // the first of each part, and then the end
};

std::string_view spelling(Joint joint) {
  switch (joint) {
    case Joint::and_if: return "&& ";
    case Joint::or_if: return "|| ";
    case Joint::pipe: return "| ";
    default: return "; ";
  }
}

// A part is one token, or with `joins_runs` a run of simple commands, which any joints may tie together.
Outline outline_of(std::span<const Token> tokens, bool joins_runs) {
  Outline outline;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    outline.starts.push_back(static_cast<std::uint32_t>(outline.text.size()));
    outline.tokens.push_back(at);
    const Role role = tokens[at].role;
    while (joins_runs && role == Role::command && at + 1 < tokens.size() && tokens[at + 1].role == role) ++at;
    outline.text.append(tokens[at].outline).append(" ");
    if (role == Role::command || role == Role::closer) outline.text += spelling(tokens[at].command.joint);
  }
  outline.tokens.push_back(tokens.size());
  return outline;
}

TSParser* this_threads_parser() {
  thread_local const auto parser = [] {
    std::unique_ptr<TSParser, decltype(&ts_parser_delete)> made(ts_parser_new(), ts_parser_delete);
    ts_parser_set_language(made.get(), tree_sitter_bash());
    return made;
  }();
  return parser.get();
}

// Null on a syntax error. Gives up at the first one, because recovery is where the time and memory go.
Tree parse_outline(std::string& text) {
  TSInput input{};
  input.payload = &text;
  input.encoding = TSInputEncodingUTF8;
  input.read = [](void* payload, std::uint32_t offset, TSPoint, std::uint32_t* length) {
    const auto& source = *static_cast<const std::string*>(payload);
    const std::size_t start = std::min<std::size_t>(offset, source.size());
    *length = static_cast<std::uint32_t>(source.size() - start);
    return source.data() + start;
  };
  TSParseOptions options{};
  options.progress_callback = [](TSParseState* state) { return state->has_error; };
  Tree tree(ts_parser_parse_with_options(this_threads_parser(), nullptr, input, options), ts_tree_delete);
  if (!tree) ts_parser_reset(this_threads_parser());
  if (tree && ts_node_has_error(ts_tree_root_node(tree.get()))) tree.reset();
  return tree;
}

// The tokens, or parts of an outline, that make one simple or compound command.
struct Extent {
  std::size_t first = 0;
  std::size_t last = 0;
};

// In text order, outer before inner. A cursor, because a long && chain is a tree as deep as it is long.
std::vector<Extent> command_extents(const TSTree* tree, const Outline& outline) {
  const auto part_at = [&](std::uint32_t byte) {
    const auto after = std::upper_bound(outline.starts.begin(), outline.starts.end(), byte);
    return static_cast<std::size_t>(after - outline.starts.begin()) - 1;
  };
  std::vector<Extent> extents;
  TSTreeCursor cursor = ts_tree_cursor_new(ts_tree_root_node(tree));
  for (bool more = true; more;) {
    const TSNode node = ts_tree_cursor_current_node(&cursor);
    const std::string_view type = ts_node_type(node);
    if (type == "command" || type == "subshell" || type.ends_with("_statement")) {
      extents.push_back({part_at(ts_node_start_byte(node)), part_at(ts_node_end_byte(node) - 1)});
    }
    if (type != "command" && ts_tree_cursor_goto_first_child(&cursor)) continue;
    while (more && !ts_tree_cursor_goto_next_sibling(&cursor)) more = ts_tree_cursor_goto_parent(&cursor);
  }
  ts_tree_cursor_delete(&cursor);
  return extents;
}

// Nothing on a syntax error. A history has few distinct outlines, and tree-sitter is slow beside the scanner.
std::optional<std::vector<Extent>> token_extents(Outline& outline, std::span<const Token> tokens) {
  constexpr std::size_t longest_remembered = 300;
  static const Memo known;
  const auto parse = [&] {
    const Tree tree = parse_outline(outline.text);
    return tree ? std::optional(command_extents(tree.get(), outline)) : std::nullopt;
  };
  const auto parts = outline.text.size() <= longest_remembered ? *known.get(outline.text, parse) : parse();
  if (!parts) return std::nullopt;
  std::vector<Extent> extents;
  for (const auto& [first, last] : *parts) {
    const Extent whole{outline.tokens[first], outline.tokens[last + 1] - 1};
    const bool is_run = first == last && tokens[whole.first].role == Role::command;
    if (!is_run) extents.push_back(whole);
    for (std::size_t at = whole.first; is_run && at <= whole.last; ++at) extents.push_back({at, at});
  }
  return extents;
}

// The grammar takes a stray `fi` or `then` for the name of a program, so a clean tree is not enough.
bool accounts_for(const std::vector<Extent>& extents, std::span<const Token> tokens) {
  const auto starts_command = [](const Token& token) {
    return token.role == Role::command || token.role == Role::opener;
  };
  const auto fits = [&](const Extent& extent) {
    if (tokens[extent.first].role == Role::command) return extent.first == extent.last;
    return tokens[extent.first].role == Role::opener && tokens[extent.last].role == Role::closer;
  };
  return static_cast<std::size_t>(std::count_if(tokens.begin(), tokens.end(), starts_command)) == extents.size() &&
         std::all_of(extents.begin(), extents.end(), fits);
}

// Past the next compound command that is in no other and ends a list. Such stretches recur more than whole scripts.
std::size_t end_of_outermost(std::span<const Token> tokens, std::size_t at) {
  for (int depth = 0; at < tokens.size(); ++at) {
    depth += tokens[at].role == Role::opener ? 1 : tokens[at].role == Role::closer ? -1 : 0;
    if (depth == 0 && tokens[at].role == Role::closer && tokens[at].command.joint == Joint::sequence) return at + 1;
  }
  return at;
}

Command lower(std::span<Token> tokens, const std::vector<Extent>& extents, std::size_t& next) {
  const Extent extent = extents[next++];
  Command command = std::move(tokens[extent.first].command);
  if (extent.first == extent.last) return command;
  for (std::size_t at = extent.first + 1; at < extent.last; ++at) {
    Token& token = tokens[at];
    if (token.role == Role::divider || command.clauses.empty()) command.clauses.emplace_back();
    if (token.role == Role::divider) {
      command.clauses.back().patterns = std::move(token.command.words);
    } else if (token.role == Role::arm_end) {
      command.clauses.back().end = token.end;
    } else if (next < extents.size() && extents[next].first == at) {
      at = extents[next].last;
      command.clauses.back().script.push_back(lower(tokens, extents, next));
    }
  }
  // The grammar allows empty bodies; the evaluator counts on each clause being there.
  const bool has_condition = command.kind == Command::Kind::while_loop || command.kind == Command::Kind::until_loop;
  command.clauses.resize(std::max<std::size_t>(command.clauses.size(), has_condition ? 2 : 1));
  command.redirections = std::move(tokens[extent.last].command.redirections);
  command.joint = tokens[extent.last].command.joint;
  return command;
}

}  // namespace

std::optional<Script> nest(std::vector<Token>& tokens, UseGrammar use) {
  std::vector<Extent> extents;
  for (std::size_t first = 0, end = 0; first < tokens.size(); first = end) {
    end = use == UseGrammar::always ? tokens.size() : end_of_outermost(tokens, first);
    const auto stretch = std::span(tokens).subspan(first, end - first);
    Outline outline = outline_of(stretch, use == UseGrammar::when_needed);
    const auto found = token_extents(outline, stretch);
    if (!found) return std::nullopt;
    for (const Extent& extent : *found) extents.push_back({first + extent.first, first + extent.last});
  }
  if (!accounts_for(extents, tokens)) return std::nullopt;
  Script script;
  for (std::size_t next = 0; next < extents.size();) script.push_back(lower(tokens, extents, next));
  return script;
}

}  // namespace sandcast::shell
