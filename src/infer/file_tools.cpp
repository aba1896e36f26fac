// Handlers for file tools whose operands mean more than a role can say.
#include "infer/file_tools.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "infer/handlers.hpp"
#include "infer/scripts.hpp"
#include "infer/secrets.hpp"
#include "infer/values.hpp"

namespace sandcast::infer {
namespace {

constexpr std::size_t max_listed = 64;

bool is_folder(const Run& run, const Word& word) {
  if (word.text.ends_with('/') || text::is_one_of(last_part(word.text), {".", ".."})) return true;
  const auto place = run.locate(word.text);
  return place && (text::is_one_of(*place, {"/tmp", run.site().home, temp_stand_in(run.site().platform)}) ||
                   (run.site().on_disk && run.disk().is_directory(*place)));
}

Word inside(const Word& folder, const Word& source) {
  const std::string normal = path::normalize(source.text);
  return {folder.text + "/" + std::string(source.text.ends_with("/.") ? "" : last_part(normal))};
}

// The destination of cp, mv, install or ln, taken off the operands.
std::optional<Word> take_destination(Run& run, bool& is_a_folder) {
  auto& operands = run.arguments.operands;
  is_a_folder = true;
  if (const Word* folder = run.arguments.value("-t")) return *folder;
  if (operands.size() < 2) return std::nullopt;
  Word destination = std::move(operands.back());
  operands.pop_back();
  const bool replaces =
      run.arguments.has("-T") || (run.program == "ln" && run.arguments.has("-n") && !destination.text.ends_with('/'));
  is_a_folder = operands.size() > 1 || (!replaces && is_folder(run, destination));
  return destination;
}

bool starts_expression(const Word& word) {
  return word.text.starts_with('-') || word.text == "(" || word.text == "!";
}

// Whether only -name, -type f and -maxdepth narrow what `find` lists.
bool is_plain_search(Words words) {
  return std::none_of(words.begin(), words.end(), [](const Word& word) {
    return (starts_expression(word) && !text::is_one_of(word.text, {"-name", "-type", "-maxdepth", "-print0"})) ||
           word.text == "d";
  });
}

// What `find` lists: a name with a mark for the part that is not known, and the files at the top that are sure to
// match.
std::vector<Word> found_by(const Run& run, Words words) {
  while (!words.empty() && text::is_one_of(words[0].text, {"-H", "-L", "-P", "-E"})) words = words.subspan(1);
  std::vector<Word> found(words.begin(), std::find_if(words.begin(), words.end(), starts_expression));
  if (found.empty()) found.push_back({"."});
  std::string name = unresolved_word().text;
  const bool has_choice = std::any_of(words.begin(), words.end(), [](const Word& word) { return word.text == "-o"; });
  for (std::size_t i = 1; i + 1 < words.size() && !has_choice; ++i) {
    if (words[i].text != "-name" || words[i - 1].text == "!" || words[i - 1].text == "-not") continue;
    name = text::replace_all(words[i + 1].text, "*", unresolved_word().text);
  }
  std::vector<Word> items;
  const bool can_look = run.inquiry.command().disk_is_current && is_plain_search(words);
  for (const Word& root : found) {
    items.push_back({root.text + "/" + name});
    const auto folder = can_look ? run.locate(root.text) : std::nullopt;
    if (!folder) continue;
    for (const auto& file :
         matching_files(run.disk(), *folder + "/" + text::replace_all(name, unresolved_word().text, "*"))) {
      const Word item{root.text + "/" + std::string(last_part(file))};
      if (items.size() < max_listed && item != items.back() && run.disk().is_file(file)) items.push_back(item);
    }
  }
  return items;
}

// The words that xargs is fed.
std::vector<Word> fed_words(const Run& run) {
  std::vector<Word> fed;
  if (const Invocation* producer = run.setting.upstream; producer != nullptr && !producer->argv.empty()) {
    const Words words = Words(producer->argv).subspan(1);
    if (producer->argv[0].text == "find") return found_by(run, words);
    const auto is_file = [&](const Word& word) { return !word.text.starts_with('-') && !is_folder(run, word); };
    if (producer->argv[0].text == "ls") std::copy_if(words.begin(), words.end(), std::back_inserter(fed), is_file);
  }
  if (!fed.empty()) return fed;
  if (run.setting.input == nullptr) return {unresolved_word()};
  for (auto& word : text::words(run.setting.input->text)) fed.push_back({std::move(word)});
  return fed;
}

void follow_for_each(Run& run, Words command, std::string_view placeholder, Words items, bool in_its_folder = false) {
  for (const Word& item : items) {
    Setting setting = run.child_setting(run.setting.source);
    if (in_its_folder) setting.cwd = {run.locate(path::parent(item.text)).value_or(unresolved_word().text)};
    const std::string name = in_its_folder ? "./" + std::string(last_part(item.text)) : item.text;
    std::vector<Word> words = copy_of(command);
    for (Word& word : words) word.text = text::replace_all(word.text, placeholder, name);
    run.inquiry.follow_command(words, setting);
  }
}

// What follows the ">" of an awk print statement; a comparison there would be in parentheses.
std::string_view redirected_to(std::string_view statement) {
  const auto [before, after] = cut(statement.substr(0, statement.find_first_of(";}\n")), '>');
  if (std::count(before.begin(), before.end(), '(') > std::count(before.begin(), before.end(), ')')) return {};
  return text::trim(after.substr(after.starts_with('>') ? 1 : 0));
}

Word awk_variable(const Run& run, std::string_view name) {
  for (const Word& assignment : run.arguments.values("-v")) {
    const auto [assigned, value] = cut(assignment.text, '=');
    if (assigned == name) return {std::string(value)};
  }
  return unresolved_word();
}

// The file of a sed script's last `w FILE` or `r FILE` command, which starts with `start`; "" when there is none.
Word sed_file(std::string_view script, std::string_view start) {
  const auto at = script.rfind(start);
  if (at == npos || script.ends_with('/') || script.ends_with("/g")) return {};
  const bool follows_address = at == 0 || text::contains("/;{$0123456789", script.substr(at - 1, 1));
  return {follows_address ? std::string(cut(script.substr(at + 2), '\n').first) : ""};
}

// `tar czf x` as `tar -c -z -f x`.
void reparse_old_style(Run& run) {
  std::vector<Word> words;
  Words rest = run.argv.subspan(2);
  for (const char letter : run.argv[1].text) {
    words.push_back({std::string{'-', letter}});
    if (!text::contains("fCTXIb", {&letter, 1}) || rest.empty()) continue;
    words.push_back(rest[0]);
    rest = rest.subspan(1);
  }
  words.insert(words.end(), rest.begin(), rest.end());
  parse_arguments(
      *run.arguments.entry, words, [](const Condition&) { return true; }, run.arguments);
}

}  // namespace

void add_copy_target(Run& run, const Word& source, const Word& destination, bool into_folder, bool recursive) {
  const Word target = into_folder || is_folder(run, destination) ? inside(destination, source) : destination;
  const bool is_file = !recursive || (run.site().on_disk && run.disk().is_file(run.locate(source.text).value_or("/")));
  run.add(is_file ? Role::write : Role::folder, target);
  if (const auto file = run.locate(target.text); file && is_file) run.inquiry.note_made(*file, Made::otherwise, 0);
}

void add_archived(Run& run, const Word& source) {
  const std::vector<Word> excluded = run.arguments.values("--exclude");
  const bool skips_dot_env = std::any_of(excluded.begin(), excluded.end(), [](const Word& pattern) {
    return glob::matches(last_part(pattern.text), ".env");
  });
  Need below = need_for(Role::tree);
  if (skips_dot_env) below.reach = Reach::visible;
  run.add(std::move(below), run.word(source.text));
}

void handle_copy(Run& run) {
  const Arguments& arguments = run.arguments;
  if (run.program == "install" && arguments.has("-d")) return handle_mkdir(run);
  bool into_folder = false;
  const auto destination = take_destination(run, into_folder);
  if (!destination) return;
  for (const Word& source : arguments.operands) {
    const bool moves = run.program == "mv";
    const bool recursive = moves ? is_folder(run, source) : arguments.has_any({"-r", "-a"}) || run.program == "ditto";
    run.add(moves ? Role::remove : recursive ? Role::tree : Role::read, source);
    if (arguments.has("-T")) {
      run.add(recursive ? Role::folder : Role::write, *destination);
    } else {
      add_copy_target(run, source, *destination, into_folder, recursive);
    }
  }
}

void handle_link(Run& run) {
  bool into_folder = false;
  const Word destination = take_destination(run, into_folder).value_or(Word{"."});
  for (const Word& source : run.arguments.operands) {
    const Word link = into_folder ? inside(destination, source) : destination;
    run.add_unfollowed(need_for(Role::write, "makes a link there"), run.word(link.text));
    const auto place = run.locate(link.text);
    // A hard link gives the same access as the file itself.
    if (!run.arguments.has("-s")) {
      run.add(Role::read, source);
    } else if (place && is_known(*place) && source.known() && !source.text.empty()) {
      run.inquiry.note_link_made(*place, source.text);
    }
  }
}

void handle_mkdir(Run& run) {
  for (const Word& folder : run.arguments.operands) {
    const bool is_there = run.inquiry.command().disk_is_current && run.arguments.has_any({"-p", "-d"}) &&
                          run.disk().is_directory(run.locate(folder.text).value_or(""));
    if (!is_there) run.add(Role::folder, folder);
  }
}

void handle_tee(Run& run) {
  for (const Word& word : run.arguments.operands) {
    const auto file = run.locate(word.text);
    if (!file || !is_known(*file) || file->starts_with("/dev/") || run.setting.input == nullptr) continue;
    note_secrets_written(run, *file, run.setting.input->text);
    run.inquiry.note_text_written(*file, run.setting.input->text, run.arguments.has("-a"));
  }
}

void handle_dd(Run& run) {
  for (const Word& operand : run.arguments.operands) {
    const auto [name, file] = cut(operand.text, '=');
    if (name == "if" || name == "of") run.add(name == "if" ? Role::read : Role::write, Word{std::string(file)});
  }
}

void handle_tar(Run& run) {
  if (run.argv.size() > 1 && !run.argv[1].text.starts_with('-')) reparse_old_style(run);
  const Arguments& arguments = run.arguments;
  const bool packs = arguments.has_any({"-c", "-r", "-u"});
  if (const Word* archive = arguments.value("-f")) run.add(packs ? Role::write : Role::read, *archive);
  const Word* given = arguments.value("-C");
  const Word folder = given != nullptr ? *given : Word{"."};
  if (arguments.has("-x") && !arguments.has("-O")) run.add(Role::folder, folder);
  if (!packs) return;
  for (const Word& member : arguments.operands) {
    add_archived(run, path::is_absolute(member.text) ? member : Word{folder.text + "/" + member.text});
  }
}

void handle_sed(Run& run) {
  auto& operands = run.arguments.operands;
  // On macOS -i takes the backup's suffix as a word of its own.
  if (run.arguments.has("-i") && !operands.empty() && (operands[0].text.empty() || operands[0].text == ".bak")) {
    operands.erase(operands.begin());
  }
  std::vector<Word> scripts = run.arguments.values("-e");
  if (scripts.empty() && !operands.empty()) scripts.push_back(operands[0]);
  for (const Word& script : scripts) {
    run.add(Role::write, sed_file(script.text, "w /"));
    run.add(Role::read, sed_file(script.text, "r "));
  }
}

void handle_awk(Run& run) {
  auto& operands = run.arguments.operands;
  if (operands.empty() || run.arguments.has("-f")) return;
  operands.erase(
      std::remove_if(operands.begin() + 1, operands.end(), [](const Word& word) { return is_assignment(word.text); }),
      operands.end());
  // Strings lie at the odd positions.
  const auto parts = text::split(operands[0].text, '"');
  bool printing = false;
  for (std::size_t i = 0; i < parts.size(); i += 2) {
    const std::string_view code = text::trim(parts[i]);
    const auto end = code.find_last_of(";{}\n");
    printing = text::contains(code.substr(end + 1), "print") || (printing && end == npos);
    const Word next{i + 1 < parts.size() ? std::string(parts[i + 1]) : ""};
    const std::string_view statement = code.substr(std::min(code.rfind("print"), code.size()));
    if (printing && code.ends_with('>')) {
      run.add(Role::write, next);
    } else if (const auto target = redirected_to(statement); !target.empty()) {
      run.add(Role::write, awk_variable(run, target));
    }
    if (printing && code.ends_with('|') && !code.ends_with("||")) follow_shell_text(run, next, {}, run.setting.source);
    // A string that is joined to more is only the start of a command or name.
    const bool is_whole = i + 2 < parts.size() && text::trim(parts[i + 2]).find_first_of(");}") == 0;
    std::string_view unexplained = code;
    if (is_whole && code.ends_with("system(")) {
      follow_shell_text(run, next, {}, run.setting.source);
      unexplained = code.substr(0, code.rfind("system("));
    } else if (is_whole && code.ends_with('<') && text::contains(code.substr(end + 1), "getline")) {
      run.add(Role::read, next);
      unexplained = code.substr(0, code.rfind("getline"));
    }
    if (text::contains(unexplained, "system(") || text::contains(unexplained, "getline"))
      run.add_unseen_code("what an awk program runs or reads");
  }
}

// These options of jq take two words: a name, then its value or file.
void handle_jq(Run& run) {
  std::vector<Word> others;
  for (Words rest = run.argv.subspan(1); !rest.empty();) {
    const bool reads = text::is_one_of(rest[0].text, {"--rawfile", "--slurpfile"});
    const bool takes_two = rest.size() > 2 && (reads || text::is_one_of(rest[0].text, {"--arg", "--argjson"}));
    if (takes_two && reads) run.add(Role::read, rest[2]);
    if (!takes_two) others.push_back(rest[0]);
    rest = rest.subspan(takes_two ? 3 : 1);
  }
  parse_arguments(
      *run.arguments.entry, others, [](const Condition&) { return true; }, run.arguments);
}

void handle_search(Run& run) {
  const Arguments& arguments = run.arguments;
  if (arguments.has_any({"--files", "--type-list"})) return;
  const bool is_grep = run.program.ends_with("grep");
  const bool recursive = !is_grep || arguments.has("-r");
  const Words operands = arguments.operands;
  std::vector<Word> places = copy_of(operands.subspan(arguments.has_any({"-e", "-f"}) || operands.empty() ? 0 : 1));
  const bool is_fed =
      run.setting.upstream != nullptr || run.setting.input != nullptr || run.setting.input_file != nullptr;
  if (places.empty() && recursive && (is_grep || !is_fed)) places.push_back({"."});
  const bool sees_all = is_grep ? !arguments.has("--include")
                                : arguments.has_any({"-uu", "-uuu"}) ||
                                      (arguments.has("--hidden") && arguments.has_any({"--no-ignore", "-u"}));
  for (const Word& place : places) {
    if (place.text == "-") continue;
    Need need = need_for(Role::read, "searches it");
    if (recursive) need.reach = sees_all ? Reach::tree : Reach::visible;
    // A search goes on past a file it cannot read, and only its exit status tells.
    need.hard = !(recursive && run.setting.feeds_pipe && is_folder(run, place));
    const bool enters_git = !is_grep && arguments.has("--hidden") && !arguments.has_any({"--glob", "--type"}) &&
                            run.repository() && run.locate(place.text) == run.repository()->root;
    run.add(need, run.word(place.text));
    need.reach = Reach::tree;
    if (enters_git) run.add(std::move(need), {run.repository()->root + "/.git"});
  }
}

void handle_find(Run& run) {
  const Words words = run.argv.subspan(1);
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& action = words[i].text;
    if (action == "-delete") {
      for (const Word& item : found_by(run, words.first(i))) run.add(Role::remove, item);
    } else if (text::is_one_of(action, {"-fprint", "-fprint0", "-fprintf", "-fls"}) && i + 1 < words.size()) {
      run.add(Role::write, words[++i]);
    } else if (text::is_one_of(action, {"-exec", "-execdir", "-ok", "-okdir"})) {
      std::size_t end = i + 1;
      while (end < words.size() && words[end].text != ";" && words[end].text != "+") ++end;
      follow_for_each(run, words.subspan(i + 1, end - i - 1), "{}", found_by(run, words.first(i)),
                      action.ends_with("dir"));
      i = end;
    }
  }
}

void handle_xargs(Run& run) {
  std::vector<Word> command = std::exchange(run.arguments.tail, {});
  if (command.empty()) return;
  const std::vector<Word> items = fed_words(run);
  const Word* placeholder = run.arguments.value("-I");
  if (placeholder != nullptr && !placeholder->text.empty())
    return follow_for_each(run, command, placeholder->text, items);
  if (run.arguments.has("-i")) return follow_for_each(run, command, "{}", items);
  command.insert(command.end(), items.begin(), items.end());
  run.inquiry.follow_command(command, run.child_setting(run.setting.source));
}

}  // namespace sandcast::infer
