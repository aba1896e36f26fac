// A JSON, TOML or YAML file as a tree that can say on which line a thing stands.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "audit/finding.hpp"
#include "base/disk.hpp"
#include "document/parse.hpp"

namespace sandcast::audit {

struct Document {
  std::string path;

  Node root;

  // `text`, placed at `value`, which is part of `root`.
  Evidence about(const Node& value, std::string text) const { return {std::move(text), path, value.line}; }
};

// Nothing when the file is missing, or is malformed, which becomes a finding.
std::optional<Document> load_document(const Disk& disk, const std::string& path, Findings& findings);

inline Evidence evidence_from(const InputError& error) {
  return {error.problem(), error.place().name, error.place().line};
}

// The first line that has `part` in quotes, else that has it at all; 0 when none does.
std::size_t line_with(std::string_view content, std::string_view part);

}  // namespace sandcast::audit
