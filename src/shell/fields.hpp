// Gathers the stretches of an expanding word into fields, splitting where the shell would.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/invocation.hpp"
#include "shell/limits.hpp"

namespace sandcast::shell {

struct Field {
  Word word;                                                  // `pattern` says that it took in a value that was one
  std::vector<std::pair<std::size_t, std::size_t>> unquoted;  // from and to

  bool has_wildcard() const;
  // For glob::matches: quoted characters escaped, classes such as [:digit:] spelled out.
  std::string as_pattern() const;
};

class Fields {
 public:
  explicit Fields(Budget& budget) : budget_(budget) {}

  void add(std::string_view text, bool quoted, bool pattern = false);
  // The value of an unquoted expansion, which any of `separators` splits.
  void add_split(const Word& value, std::string_view separators);
  // What comes next starts a new field.
  void end_field() { open_ = false; }

  std::vector<Field>& all() { return fields_; }

 private:
  Budget& budget_;
  std::vector<Field> fields_;
  bool open_ = false;
};

}  // namespace sandcast::shell
