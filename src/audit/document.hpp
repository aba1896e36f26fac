// A JSON, TOML or YAML file as a tree that can say on which line a thing stands.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "audit/finding.hpp"
#include "base/disk.hpp"
#include "base/error.hpp"
#include "targets/editing/value.hpp"

namespace sandcast::audit {

using targets::Value;

struct Document {
  std::string path;
  std::string content;
  Value root;

  // `text`, placed at `value`, which is part of `root`.
  Evidence about(const Value& value, std::string text) const;
};

// The format goes by the name's ending; JSON may have comments and trailing commas. Nothing when the file is missing,
// and an InputError when it is malformed.
std::optional<Document> load_document(const Disk& disk, const std::string& path);
// The same, with a malformed file reported to `findings`.
std::optional<Document> load_document(const Disk& disk, const std::string& path, Findings& findings);

// An error's place and problem, without its remedy.
Evidence evidence_from(const InputError& error);

// The first line that has `part` in quotes, else that has it at all; 0 when none does.
std::size_t line_with(std::string_view content, std::string_view part);

}  // namespace sandcast::audit
