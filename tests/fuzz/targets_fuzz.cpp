// Any bytes as a config are either refused with an InputError, or edited so that the edit reads back, all else stays,
// and a second edit changes nothing. No target's reader throws on them.
#include <cstdint>
#include <cstdlib>

#include "base/error.hpp"
#include "targets/editing/json_file.hpp"
#include "targets/editing/toml_file.hpp"
#include "targets/target.hpp"

namespace {

using namespace sandcast;
using namespace sandcast::targets;

void require(bool condition) {
  if (!condition) std::abort();
}

// Whether all that `before` holds is still there, but for the keys that the edits concern.
bool keeps(const Node& before, const Node& after) {
  if (before.kind != after.kind || before.text != after.text) return false;
  for (std::size_t i = 0; i < before.items.size(); ++i) {
    const Node& item = before.items[i];
    if (before.kind == Node::Kind::list) {
      if (i >= after.items.size() || !keeps(item, after.items[i])) return false;
    } else if (!text::is_one_of(item.key, {"k", "r"}) && !keeps(before[item.key], after[item.key])) {
      return false;
    }
  }
  return true;
}

std::string edit_json(const std::string& content) {
  JsonFile file("f", content);
  file.set("a.b.k", "true");
  file.add_strings("a.l", {"x\"\n"});
  file.remove_items("r", {"x"});
  file.remove("a.r");
  return file.content();
}

std::string edit_toml(const std::string& content) {
  TomlFile file("f", content);
  file.remove_strings({"r"}, {"x"});
  file.remove({"a", "r"});
  // What follows may meet a value of another type, while a removal always leaves valid text.
  try {
    file.checked_content();
  } catch (const InputError&) {
    require(false);
  }
  file.set({}, {{"k", "1"}});
  file.set({"a", "b"}, {{"k", "true"}});
  file.add_strings({"a"}, "l", {"x\"\n"});
  return file.checked_content();
}

template <class Edit, class Parse>
void check_editor(const std::string& content, Edit edit, Parse parse) {
  std::string edited;
  try {
    edited = edit(content);
  } catch (const InputError&) {
    return;
  }
  const Node after = parse(edited);
  require(after.at("a.b.k").is_true() && text::is_one_of("x\"\n", after.at("a.l").strings()));
  require(keeps(parse(content), after) && edit(edited) == edited);
}

void check_readers(const std::string& content) {
  MemoryDisk disk;
  disk.put_directory("/h/p/.git");
  for (const char* file : {".claude/settings.json", ".srt-settings.json", ".codex/config.toml", ".codex/rules/a.rules",
                           "p/.git/index", "p/.gitignore", "p/.env"}) {
    disk.put_file(std::string("/h/") + file, content);
  }
  const Site site = site_at(disk, Platform::linux_os, "/h", "/h/p", {});
  Policy policy;
  policy.add({RuleKind::host, "a.example"});
  policy.add({RuleKind::deny_read, "./**/.env", "", true});
  for (const char* name : {"claude", "codex", "srt"}) {
    target_named(name).read(site, disk);
    try {
      target_named(name).read_back(policy, site, disk, {.scope = Scope::user});
    } catch (const InputError&) {
      continue;
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string content(reinterpret_cast<const char*>(data), size);
  check_editor(content, edit_json, [](const std::string& text) { return JsonFile("f", text).root(); });
  check_editor(content, edit_toml, [](const std::string& text) { return parse_toml("f", text); });
  // The readers cost far more than the editors.
  if (size % 16 == 0) check_readers(content);
  return 0;
}
