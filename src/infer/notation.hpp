// The one-line notations inside knowledge files: need lines, targets, conditions and roles.
// A fault is an InputError at `place`.
#pragma once

#include <string_view>

#include "infer/entry.hpp"

namespace sandcast::infer {

// The mark "off:NAME=VALUE". Nothing for any other word.
inline constexpr std::string_view off_mark = "off:";
std::optional<SetVariable> off_switch_in(std::string_view mark);

NeedLine parse_need_line(std::string_view line, std::string_view place);
Choice parse_choice(std::string_view line, std::string_view place);
Condition parse_condition(std::string_view line, std::string_view place);
OperandRule parse_operands(std::string_view line, std::string_view place);
Role parse_role(std::string_view name, std::string_view place);

// The shared sets and values that a table refers to.
Strings shared_names_in(const Table& table);

}  // namespace sandcast::infer
