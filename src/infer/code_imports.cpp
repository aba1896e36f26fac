#include "infer/code_imports.hpp"

#include <algorithm>

#include "base/path.hpp"

namespace sandcast::infer {
namespace {

// "a.b" or "..a".
std::string take_dotted_name(const Tokens& tokens, std::size_t& at) {
  std::string name;
  while (tokens[at].is(".") ||
         (tokens[at].kind == Token::Kind::name && !tokens[at].is("import") && (name.empty() || name.ends_with('.'))))
    name += tokens[at++].text;
  return name;
}

// "a, b as c", in parentheses or to the end of the line.
std::vector<ImportStatement::Name> take_names(const Tokens& tokens, std::size_t& at) {
  std::vector<ImportStatement::Name> names;
  const std::string_view close = tokens[at].is("(") ? ")" : ";";
  while (tokens[at].kind != Token::Kind::end && !tokens[at].is(close)) {
    const std::size_t before = at;
    const std::string name = take_dotted_name(tokens, at);
    const bool is_renamed = tokens[at].is("as") && tokens[at + 1].kind == Token::Kind::name;
    if (!name.empty()) names.push_back({name, is_renamed ? tokens[at + 1].text : name});
    at += is_renamed ? 2 : at == before ? 1 : 0;
  }
  if (tokens[at].is(")")) ++at;
  return names;
}

bool is_source_file(const Run& run, const std::string& file) {
  const Made made = run.inquiry.how_made(file);
  return made == Made::as_text || (made == Made::no && run.site().on_disk && run.disk().is_file(file));
}

Strings python_files(const Run& run, const ImportStatement& import, const std::string& file, Strings roots) {
  std::string_view module = import.module;
  if (module.starts_with('.')) {
    roots = {file};
    for (; module.starts_with('.'); module.remove_prefix(1)) roots[0] = path::parent(roots[0]);
  }
  for (std::string place : roots) {
    Strings files;
    const auto add = [&](const std::string& stem) {
      for (const char* ending : {"/__init__.py", ".py"}) {
        if (is_source_file(run, stem + ending)) return files.push_back(stem + ending);
      }
    };
    for (const auto part : module.empty() ? std::vector<std::string_view>() : text::split(module, '.'))
      add(place.append("/").append(part));
    for (const auto& name : import.names) add(place + "/" + name.imported);
    if (!files.empty()) return files;
  }
  return {};
}

Strings javascript_files(const Run& run, const std::string& module, const std::string& file) {
  if (!module.starts_with('.') && !module.starts_with('/')) return {};
  const std::string place = path::join(path::parent(file), module);
  if (text::contains(place, "/node_modules/") || place.ends_with(".json")) return {};
  // TypeScript names a module by the file that it will become.
  const std::string stem = place.ends_with(".js") ? place.substr(0, place.size() - 3) : place;
  if (is_source_file(run, place)) return {place};
  for (const char* ending : {".js", ".ts", ".mjs", ".cjs", ".mts", ".tsx", ".jsx", "/index.js", "/index.ts"}) {
    if (is_source_file(run, stem + ending)) return {stem + ending};
  }
  return {};
}

}  // namespace

std::vector<ImportStatement> take_python_imports(const Tokens& tokens, std::size_t& at) {
  std::vector<ImportStatement> imports;
  if (tokens[at].is("import")) {
    for (auto& name : take_names(tokens, ++at)) imports.push_back({name.imported, std::move(name.local)});
  } else if (tokens[at].is("from")) {
    std::size_t next = at + 1;
    std::string module = take_dotted_name(tokens, next);
    if (!tokens[next].is("import")) return imports;
    at = next + 1;
    imports.push_back({.module = std::move(module), .names = take_names(tokens, at)});
  }
  return imports;
}

std::vector<ImportStatement> imports_in(const Tokens& tokens, Language language) {
  std::vector<ImportStatement> imports;
  for (std::size_t at = 0; at + 2 < tokens.size(); ++at) {
    if (tokens[at].kind != Token::Kind::name) continue;
    if (language == Language::python) {
      for (auto& import : take_python_imports(tokens, at)) imports.push_back(std::move(import));
    } else if (text::is_one_of(tokens[at].text, {"import", "from", "require"})) {
      const Token& module = tokens[at + (tokens[at + 1].is("(") ? 2 : 1)];
      if (module.kind == Token::Kind::string) imports.push_back({module.text});
    }
  }
  return imports;
}

Strings files_imported(const Run& run, Language language, const ImportStatement& import, const std::string& file,
                       const Strings& roots) {
  if (!is_known(import.module) || !path::is_absolute(file) || !is_known(file)) return {};
  return language == Language::python ? python_files(run, import, file, roots)
                                      : javascript_files(run, import.module, file);
}

std::string set_for_library(Language language, std::string_view module) {
  if (language == Language::python) return std::string("@python:").append(cut(module, '.').first);
  for (const std::string_view prefix : {"node:", "npm:", "@"}) {
    if (module.starts_with(prefix)) module.remove_prefix(prefix.size());
  }
  return std::string("@node:").append(module.substr(0, module.find_first_of("/@")));
}

bool is_standard_library(Language language, std::string_view module) {
  if (language == Language::python) {
    return text::is_one_of(cut(module, '.').first,
                           {"os",       "sys",    "re",         "json",     "pathlib", "argparse",    "collections",
                            "math",     "time",   "datetime",   "typing",   "csv",     "itertools",   "functools",
                            "unittest", "pytest", "tempfile",   "textwrap", "string",  "dataclasses", "hashlib",
                            "io",       "glob",   "__future__", "decimal",  "enum",    "random",      "ast"});
  }
  return module.starts_with("node:") || module.starts_with("bun:") ||
         text::is_one_of(cut(module, '/').first,
                         {"fs", "path", "os", "url", "util", "assert", "crypto", "readline", "events", "process",
                          "child_process", "http", "net", "bun", "vitest", "@jest", "chai"});
}

}  // namespace sandcast::infer
