#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "forge/graphql_syntax.hpp"
#include "forge/reading.hpp"
#include "forge/table.hpp"

namespace sandcast::forge {
namespace {

using graphql::Definition;
using graphql::Selection;
using graphql::Token;
using Selections = std::vector<Selection>;
using Fields = std::vector<const Selection*>;

constexpr std::size_t max_fields_visited = 20'000;
constexpr int max_levels = 64;
constexpr std::size_t max_claims = 200;
constexpr std::size_t max_resolved_bytes = std::size_t{16} << 20U;

class GraphqlReader {
 public:
  explicit GraphqlReader(std::string_view body) {
    const Node request = read_json_object(body);
    document_ = graphql::parse(request["query"].text);
    variables_ = request["variables"];
    if (!variables_.empty() && variables_.kind != Node::Kind::table)
      throw Unrecognised("its variables are not an object");
    variables_.kind = Node::Kind::table;
    const std::string& wanted = request["operationName"].text;
    for (const Definition& definition : document_.definitions) {
      if (definition.kind == "fragment") {
        if (!fragments_.emplace(definition.name, &definition).second) throw Unrecognised("it defines a fragment twice");
      } else if (wanted.empty() || definition.name == wanted) {
        if (std::exchange(operation_, &definition) != nullptr)
          throw Unrecognised("it does not say which operation to run");
      }
    }
    if (operation_ == nullptr || operation_->kind == "subscription")
      throw Unrecognised("it has no query or mutation to run");
  }

  Reading read() {
    const Fields roots = fields_in(operation_->below);
    Strings names;
    for (const Selection* root : roots) {
      text::add_once(names, root->name);
      operation_->kind == "mutation" ? read_mutation(*root) : read_query(*root, roots);
      check_claims();
    }
    reading_.operation = operation_->kind + " " + text::some_of(names, 4);
    if (has_disguise_) reading_.id_sources.clear();
    // Only the operation that was judged is sent.
    std::string query = document_.text_of(*operation_);
    for (const auto& name : used_fragments_) query += " " + document_.text_of(*fragments_.at(name));
    reading_.body = fmt::format(R"({{"query":{},"variables":{}}})", string_literal(query), as_json(variables_));
    return std::move(reading_);
  }

 private:
  void check_claims() const {
    if (reading_.claims.size() > max_claims) throw Unrecognised("it does more than 200 things at once");
  }

  // A variable is copied for each use, so a short request could otherwise fill the memory.
  void charge(const Node& value) {
    resolved_bytes_ += sizeof value + value.key.size() + value.text.size();
    if (resolved_bytes_ > max_resolved_bytes) throw Unrecognised("its variables expand too far");
    for (const Node& item : value.items) charge(item);
  }

  // With fragments expanded.
  Fields fields_in(const Selections& selections, int level = 0) {
    Fields fields;
    for (const Selection& one : selections) {
      if (++visited_ > max_fields_visited || level > max_levels) throw Unrecognised("its fragments expand too far");
      if (one.kind == Selection::Kind::field) {
        fields.push_back(&one);
        continue;
      }
      const bool is_spread = one.kind == Selection::Kind::spread;
      if (is_spread && !fragments_.contains(one.name)) throw Unrecognised("it lacks the fragment " + one.name);
      if (is_spread) used_fragments_.insert(one.name);
      const Fields more = fields_in(is_spread ? fragments_.at(one.name)->below : one.below, level + 1);
      fields.insert(fields.end(), more.begin(), more.end());
    }
    return fields;
  }

  static const graphql::Value* named(const std::vector<graphql::Value>& values, std::string_view name) {
    const auto found =
        std::find_if(values.begin(), values.end(), [&](const auto& value) { return value.name == name; });
    return found == values.end() ? nullptr : &*found;
  }

  Node resolved(const graphql::Value* value, bool is_default = false) {
    if (value == nullptr) return {};
    charge({Node::Kind::string, value->name});
    if (value->kind != graphql::Value::Kind::scalar) {
      Node node{value->kind == graphql::Value::Kind::list ? Node::Kind::list : Node::Kind::table};
      for (const auto& item : value->items) node.items.emplace_back(resolved(&item, is_default)).key = item.name;
      return node;
    }
    const auto& [kind, word] = document_.tokens[value->token];
    if (kind == Token::Kind::name && word == "null") return {Node::Kind::null};
    charge({Node::Kind::string, "", word});
    if (kind != Token::Kind::variable) return {Node::Kind::string, "", word};
    if (is_default) throw Unrecognised("a variable's default is a variable");
    charge(variables_[word]);
    return variables_[word].present() ? variables_[word] : resolved(named(operation_->defaults, word), true);
  }
  Node argument(const Selection& field, std::string_view name) { return resolved(named(field.arguments, name)); }

  [[noreturn]] static void refuse(const Selection& field, std::string_view where) {
    throw Unrecognised(fmt::format("the broker does not serve the GraphQL field {} {}", field.name, where));
  }

  void check_inside(const Selection& parent, int level = 0) {
    for (const Selection* field : fields_in(parent.below, level)) {
      if (is_listed("graphql.secrets", field->name)) refuse(*field, "anywhere");
      if (named(field->arguments, "repositoryId") != nullptr) refuse(*field, "with another repository's id");
      if (text::contains(argument(*field, "headRef").text, ":")) refuse(*field, "with a fork's branch");
      if (field->below.empty()) continue;
      if (is_listed("graphql.inside", field->name)) {
        check_inside(*field, level + 1);
      } else if (is_listed("graphql.borders", field->name)) {
        check_beyond(*field, level + 1);
      } else {
        refuse(*field, "in a repository");
      }
    }
  }

  void check_beyond(const Selection& parent, int level = 0) {
    if (parent.name == "repository" && !parent.arguments.empty()) refuse(parent, "with a name, but at the top");
    for (const Selection* field : fields_in(parent.below, level)) {
      if (field->name != "__typename" && !is_listed("graphql.beyond", field->name))
        refuse(*field, "below " + parent.name + ", which may lead out of the repository");
      // With arguments these would pick any team's or project's neighbour.
      if (text::is_one_of(field->name, {"project", "organization", "user"}) && !field->arguments.empty())
        refuse(*field, "with arguments");
      check_beyond(*field, level + 1);
    }
  }

  void claim_node(Claim claim, const Node& id) {
    if (id.kind != Node::Kind::string || id.text.empty()) throw Unrecognised("it lacks the id of what it is about");
    claim.repository = id.text;
    claim.subject = Claim::Subject::node;
    reading_.claims.push_back(std::move(claim));
    check_claims();
  }

  void read_query(const Selection& root, const Fields& roots) {
    if (is_listed("graphql.schema", root.name)) return check_schema(root);
    if (is_listed("graphql.accounts", root.name)) return check_beyond(root);
    if (root.name == "repository") {
      const std::string name = checked_name(argument(root, "owner").text, argument(root, "name").text);
      reading_.claims.push_back({Verb::read, name});
      const auto key_of = [](const Selection* field) { return field->alias.empty() ? field->name : field->alias; };
      const auto shares_key = [&](const Selection* other) { return key_of(other) == key_of(&root); };
      if (std::count_if(roots.begin(), roots.end(), shares_key) == 1) find_ids(root, {{key_of(&root)}, name});
    } else if (root.name == "node") {
      claim_node({}, argument(root, "id"));
    } else if (root.name == "nodes") {
      const Node ids = argument(root, "ids");
      for (const Node& id : ids.kind == Node::Kind::list ? ids.items : std::vector{ids}) claim_node({}, id);
    } else if (root.name == "search" && argument(root, "type").text != "USER") {
      read_search(root);
    } else {
      refuse(root, "at the top");
    }
    check_inside(root);
  }

  // Nothing leads from there to a repository, but its fragments must be sent along.
  void check_schema(const Selection& parent, int level = 0) {
    for (const Selection* field : fields_in(parent.below, level)) check_schema(*field, level + 1);
  }

  void read_search(const Selection& root) {
    const Node given = argument(root, "query");
    if (given.kind != Node::Kind::string) throw Unrecognised("it has no search");
    const std::string scoped = scoped_search(given.text, reading_.claims);
    if (scoped == given.text) return;
    Token& token = document_.tokens[named(root.arguments, "query")->token];
    if (token.kind != Token::Kind::variable) {
      token = {Token::Kind::string, scoped};
      return;
    }
    std::erase_if(variables_.items, [&](const Node& variable) { return variable.key == token.text; });
    variables_.items.push_back({Node::Kind::string, token.text, scoped});
  }

  // An alias could pass any text off as an id, so nothing is learned from a query that has one on the way.
  void find_ids(const Selection& parent, const IdSource& source) {
    const Fields fields = fields_in(parent.below);
    const auto leads_on = [](std::string_view name) {
      return text::is_one_of(name, {"pullRequest", "issue", "issueOrPullRequest", "pullRequests", "issues", "nodes"});
    };
    const auto disguises = [&](const Selection* field) {
      return text::is_one_of(field->alias, {"id", "__typename"}) || (!leads_on(field->name) && leads_on(field->alias));
    };
    has_disguise_ = has_disguise_ || std::any_of(fields.begin(), fields.end(), disguises);
    if (source.keys.size() > 3) return;
    reading_.id_sources.push_back(source);
    for (const Selection* field : fields) {
      const std::string& key = field->alias.empty() ? field->name : field->alias;
      if (!leads_on(field->name) || !leads_on(key)) continue;
      IdSource deeper = source;
      deeper.keys.push_back(key);
      find_ids(*field, deeper);
    }
  }

  void read_mutation(const Selection& root) {
    if (root.name == "__typename") return;
    const Strings row = text::words(table().at("graphql.mutations")[root.name].text);
    if (row.empty()) throw Unrecognised("the broker does not serve the mutation " + root.name);
    const Node input = argument(root, "input");
    for (const Node& given : input.items) {
      if (given.empty() || given.key == "clientMutationId" ||
          std::find(row.begin() + 1, row.end(), given.key) != row.end())
        continue;
      if (given.key != "headRepositoryId")
        throw Unrecognised(fmt::format("the broker does not serve {} with {}", root.name, given.key));
      claim_node({}, given);
    }
    claim_node(claim_for(row[0], input["event"]), input[row[1]]);
    // Its answer can show as much as a query.
    claim_node({}, input[row[1]]);
    check_inside(root);
  }

  graphql::Document document_;
  Node variables_;
  const Definition* operation_ = nullptr;
  std::map<std::string, const Definition*> fragments_;
  std::set<std::string> used_fragments_;
  std::size_t visited_ = 0;
  std::size_t resolved_bytes_ = 0;
  bool has_disguise_ = false;
  Reading reading_;
};

}  // namespace

Reading read_graphql(std::string_view body) {
  return GraphqlReader(body).read();
}

}  // namespace sandcast::forge
