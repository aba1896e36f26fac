#include "apply/reversal.hpp"

#include <algorithm>

#include "apply/line_diff.hpp"
#include "base/error.hpp"
#include "targets/editing/json_file.hpp"
#include "targets/editing/toml_file.hpp"

namespace sandcast::apply {
namespace {

using Kind = Node::Kind;

bool is_same(const Node& a, const Node& b) {
  if (a.kind != b.kind || a.text != b.text || a.items.size() != b.items.size()) return false;
  if (a.kind == Kind::list) return std::equal(a.items.begin(), a.items.end(), b.items.begin(), is_same);
  return std::all_of(a.items.begin(), a.items.end(),
                     [&](const Node& item) { return is_same(a[item.key], b[item.key]); });
}

bool lists(const Node& list, const Node& entry) {
  return std::any_of(list.items.begin(), list.items.end(), [&](const Node& item) { return is_same(item, entry); });
}

// The keys that differ between two tables.
Strings changed_keys(const Node& before, const Node& after) {
  Strings keys;
  for (const Node* table : {&before, &after}) {
    for (const auto& item : table->items) {
      if (!is_same(before[item.key], after[item.key])) text::add_once(keys, item.key);
    }
  }
  return keys;
}

// Apply writes no JSON key with a dot in it.
void reverse_json(targets::JsonFile& file, const std::string& key, const Node& before, const Node& after,
                  const std::string& old_text) {
  const auto now = [&]() -> const Node& { return key.empty() ? file.root() : file.root().at(key); };
  const auto text_of = [&](const Node& old) { return old_text.substr(old.begin, old.end - old.begin); };
  if (after.kind == Kind::table && now().kind == Kind::table) {
    for (const auto& name : changed_keys(before, after))
      reverse_json(file, key.empty() ? name : std::string(key).append(".").append(name), before[name], after[name],
                   old_text);
  } else if (after.kind == Kind::list && now().kind == Kind::list) {
    for (std::size_t at = now().items.size(); at-- > 0;) {
      if (lists(after, now().items[at]) && !lists(before, now().items[at])) file.remove_item(key, at);
    }
    for (const auto& old : before.items) {
      if (!lists(after, old) && !lists(now(), old)) file.append(key, {text_of(old)});
    }
  } else {
    if (is_same(now(), after)) before.present() ? file.set(key, text_of(before)) : file.remove(key);
    return;
  }
  if (!key.empty() && !before.present() && now().items.empty()) file.remove(key);
}

void reverse_toml(targets::TomlFile& file, const Strings& key, const Node& before, const Node& after, const Node& now) {
  if (after.kind == Kind::table && now.kind == Kind::table) {
    for (const auto& name : changed_keys(before, after)) {
      Strings inner = key;
      inner.push_back(name);
      reverse_toml(file, inner, before[name], after[name], now[name]);
    }
    if (!before.present()) file.remove_if_empty(key);
    return;
  }
  const Strings table(key.begin(), key.end() - 1);
  if (is_same(now, after) && !before.present()) {
    file.remove(key);
  } else if (after.kind == Kind::list && now.kind == Kind::list) {
    Strings added = after.strings();
    std::erase_if(added, [&](const std::string& entry) { return text::is_one_of(entry, before.strings()); });
    Strings removed = before.strings();
    std::erase_if(removed, [&](const std::string& entry) { return text::is_one_of(entry, after.strings()); });
    file.remove_strings(key, added);
    file.add_strings(table, key.back(), removed);
  } else if (is_same(now, after) && before.kind != Kind::table && before.kind != Kind::list) {
    file.set(table, {{key.back(), before.kind == Kind::string ? string_literal(before.text) : before.text}});
  }
}

std::string reversed_json(const FileChange& applied, const std::string& current) {
  const targets::JsonFile before(applied.path, applied.before.value_or(""));
  const targets::JsonFile after(applied.path, applied.after.value_or(""));
  targets::JsonFile file(applied.path, current);
  reverse_json(file, "", before.root(), after.root(), before.content());
  return file.root().items.empty() && !applied.before ? "" : file.content();
}

std::string reversed_toml(const FileChange& applied, const std::string& current) {
  const Node before = parse_toml(applied.path, applied.before.value_or(""));
  const Node after = parse_toml(applied.path, applied.after.value_or(""));
  targets::TomlFile file(applied.path, current);
  // A profile counts on the keys around it: Codex does not start without default_permissions, and opens the whole
  // network without its proxy.
  if (!is_same(before["permissions"], after["permissions"]) &&
      !is_same(after["permissions"], file.original()["permissions"]))
    throw InputError("", "its permission profiles were edited; take those edits out first", "");
  reverse_toml(file, {}, before, after, file.original());
  return file.checked_content();
}

std::string reversed_lines(const FileChange& applied, const std::string& current) {
  const std::string old_text = applied.before.value_or("");
  const std::string new_text = applied.after.value_or("");
  const auto before = text::lines(old_text);
  const auto after = text::lines(new_text);
  const auto now = text::lines(current);
  // Where each line that apply left is now, or would be if it were still there.
  std::vector<std::size_t> place(after.size() + 1);
  std::vector<bool> survives(after.size(), true);
  const auto edits = diff_lines(after, now);
  for (std::size_t line = 0; line <= after.size(); ++line) {
    place[line] = line;
    for (const auto& edit : edits) {
      if (line < edit.old_start) break;
      const std::size_t old_end = edit.old_start + edit.old_count;
      place[line] = edit.new_start + edit.new_count + (line < old_end ? 0 : line - old_end);
      if (line < old_end) survives[line] = false;
    }
  }
  std::vector<std::vector<std::string_view>> lines(now.size() + 1);
  for (std::size_t line = 0; line < now.size(); ++line) lines[line] = {now[line]};
  const auto written = diff_lines(before, after);
  for (auto hunk = written.rbegin(); hunk != written.rend(); ++hunk) {
    for (std::size_t line = hunk->new_start; line < hunk->new_start + hunk->new_count; ++line) {
      if (survives[line]) lines[place[line]].pop_back();
    }
    auto& here = lines[place[hunk->new_start]];
    for (std::size_t line = hunk->old_count; line-- > 0;) here.insert(here.begin(), before[hunk->old_start + line]);
  }
  std::string content = current.substr(0, current.size() - text::without_bom(current).size());
  for (const auto& group : lines) {
    for (const auto line : group) content.append(line).append(line_end_of(current));
  }
  return content;
}

}  // namespace

std::optional<std::string> reversed(const FileChange& applied, const std::string& current) {
  std::string content = applied.path.ends_with(".json")   ? reversed_json(applied, current)
                        : applied.path.ends_with(".toml") ? reversed_toml(applied, current)
                                                          : reversed_lines(applied, current);
  if (!applied.before && text::trim(text::without_bom(content)).empty()) return std::nullopt;
  return content;
}

}  // namespace sandcast::apply
