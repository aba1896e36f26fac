// GraphQL's executable documents, as a tree that can be judged and written out again.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "document/node.hpp"

namespace sandcast::forge::graphql {

struct Token {
  enum class Kind : std::uint8_t { sign, name, variable, number, string };
  Kind kind = Kind::sign;
  std::string text;  // a string's value; a variable's name
};

struct Value {
  enum class Kind : std::uint8_t { scalar, list, object };
  Kind kind = Kind::scalar;
  std::string name;       // of an argument, or of an object's member
  std::size_t token = 0;  // of a scalar or variable
  std::vector<Value> items;
};

struct Selection {
  enum class Kind : std::uint8_t { field, spread, inline_fragment };
  Kind kind = Kind::field;
  std::string name;  // of a field, whatever its alias, or of a fragment
  std::string alias;
  std::vector<Value> arguments;
  std::vector<Selection> below;
};

struct Definition {
  std::string kind;  // "query", "mutation", "subscription" or "fragment"
  std::string name;
  std::vector<Value> defaults;  // of variables
  std::vector<Selection> below;
  std::size_t first_token = 0;
  std::size_t end_token = 0;
};

struct Document {
  std::vector<Token> tokens;
  std::vector<Definition> definitions;

  // Without comments, and with every string in one spelling.
  std::string text_of(const Definition& definition) const;
};

// Throws Unrecognised.
Document parse(std::string_view source);

}  // namespace sandcast::forge::graphql
