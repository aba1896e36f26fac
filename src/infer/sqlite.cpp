#include "infer/sqlite.hpp"

#include "infer/handlers.hpp"

namespace sandcast::infer {
namespace {

constexpr std::size_t header_bytes = 20;

// `sql` is in lower case, with single spaces.
bool changes_database(std::string_view sql) {
  if (text::contains(sql, "update ") && text::contains(sql, " set ")) return true;
  return text::contains_any(
      sql, {"insert into",   "insert or",      "replace into",   "delete from",    "create table",  "create index",
            "create unique", "create view",    "create trigger", "create virtual", "drop table",    "drop index",
            "drop view",     "alter table",    "vacuum",         "reindex",        "journal_mode=", "journal_mode =",
            "user_version=", "user_version =", "wal_checkpoint", ".import",        ".restore",      ".read ",
            "executescript", "to_sql"});
}

bool is_in_wal_mode(const Run& run, const std::string& file) {
  if (!run.site().on_disk || !is_known(file)) return false;
  const std::string header = run.disk().read_start(file, header_bytes);
  return (header.size() == header_bytes && header.starts_with("SQLite format 3") && header.back() == '\2') ||
         run.disk().exists(file + "-wal");
}

}  // namespace

void add_sqlite_database(Run& run, std::string_view name, std::string_view statements, bool is_read_only) {
  const auto [path, options] = name.starts_with("file:") ? cut(name.substr(std::string_view("file:").size()), '?')
                                                         : std::pair(name, std::string_view());
  if (path.empty() || path == ":memory:" || text::contains(options, "mode=memory")) return;
  const std::string sql = text::lower(text::join(text::words(statements), " "));
  const bool changes =
      !is_read_only && !text::contains(options, "mode=ro") && (!is_known(sql) || changes_database(sql));
  const std::string file = run.locate(path).value_or(unresolved_word().text);
  // Opening a database that is not there creates it.
  const bool is_new = !is_read_only && options.empty() && run.inquiry.command().disk_is_current && is_known(file) &&
                      !run.disk().exists(file);
  run.add(changes || is_new ? Role::edit : Role::read, Word{std::string(path)});
  if (file.starts_with(unresolved_mark) || text::contains(options, "immutable=1")) return;

  const bool uses_log =
      is_in_wal_mode(run, file) || text::contains(text::replace_all(sql, " ", ""), "journal_mode=wal");
  // A reader makes do with side files that another process has left.
  const bool are_there = uses_log && run.disk().exists(file + "-wal") && run.disk().exists(file + "-shm");
  if (!changes && (!uses_log || are_there)) return;
  Need side_file = need_for(Role::write, uses_log ? "SQLite's log and its index, which even a reader creates"
                                                  : "SQLite's journal, which it creates for each change");
  side_file.by_rename = true;
  for (const auto& ending : uses_log ? Strings{"-wal", "-shm"} : Strings{"-journal"})
    run.add(side_file, {std::string(path) + ending, run.setting.source});
}

void handle_sqlite(Run& run) {
  const Arguments& arguments = run.arguments;
  if (arguments.operands.empty()) return;
  std::string statements;
  for (const Word& given : arguments.values("-cmd")) statements += given.text + "\n";
  for (const Word& given : Words(arguments.operands).subspan(1)) statements += given.text + "\n";
  if (arguments.operands.size() == 1)
    statements += (run.setting.input != nullptr ? *run.setting.input : unresolved_word()).text;
  // Only a statement's start says what it does, so a value that is filled in later on does not matter.
  const std::string_view start = text::trim(statements);
  if (!start.starts_with(unresolved_mark)) std::erase(statements, unresolved_mark);
  add_sqlite_database(run, arguments.operands[0].text, statements, arguments.has_any({"-readonly", "--readonly"}));
}

}  // namespace sandcast::infer
