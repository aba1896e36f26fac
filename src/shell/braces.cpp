#include "shell/braces.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "base/text.hpp"

namespace sandcast::shell {
namespace {

// One unquoted character, or a whole piece that braces cannot see into.
struct Atom {
  char character = '\0';
  const Piece* piece = nullptr;
};
using Atoms = std::vector<Atom>;

Atoms atoms_of(std::string_view text) {
  Atoms atoms;
  for (const char c : text) atoms.push_back({c});
  return atoms;
}

bool is_letter(std::string_view text) {
  return text.size() == 1 && is_name(text) && text != "_";
}

// The items of FIRST..LAST[..STEP]; none if it is something else.
std::vector<Atoms> sequence(const Atoms& atoms, std::size_t open, std::size_t close) {
  constexpr std::size_t longest = 40;
  constexpr std::int64_t largest = std::int64_t{1} << 60U;
  if (close - open > longest) return {};
  std::string inside;
  for (std::size_t i = open + 1; i < close; ++i) inside += atoms[i].character;
  const auto parts = text::split(inside, '.');
  if ((parts.size() != 3 && parts.size() != 5) || !parts[1].empty() || !parts[parts.size() - 2].empty()) return {};
  const bool letters = is_letter(parts[0]) && is_letter(parts[2]);
  const auto first = letters ? std::optional<std::int64_t>(parts[0][0]) : text::to_integer(parts[0]);
  const auto last = letters ? std::optional<std::int64_t>(parts[2][0]) : text::to_integer(parts[2]);
  const auto step = parts.size() == 5 ? text::to_integer(parts[4]) : 1;
  for (const auto& number : {first, last, step}) {
    if (!number || *number > largest || *number < -largest) return {};
  }
  const std::int64_t stride = std::max<std::int64_t>(std::abs(*step), 1) * (*last < *first ? -1 : 1);
  const std::int64_t count = (*last - *first) / stride + 1;
  check_limit(static_cast<std::size_t>(count), max_words, "words");
  const auto padded = [](std::string_view end) { return (end.size() > 1 && end[0] == '0') || end.starts_with("-0"); };
  const std::size_t width = padded(parts[0]) || padded(parts[2]) ? std::max(parts[0].size(), parts[2].size()) : 0;
  std::vector<Atoms> items;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t value = *first + i * stride;
    std::string item = letters ? std::string(1, static_cast<char>(value)) : std::to_string(value);
    if (item.size() < width) item.insert(value < 0 ? 1 : 0, width - item.size(), '0');
    items.push_back(atoms_of(item));
  }
  return items;
}

struct Braces {
  std::ptrdiff_t open = 0;
  std::ptrdiff_t close = 0;
  std::vector<Atoms> items;
};

// The pair that opens first among those that expand.
std::optional<Braces> first_braces(const Atoms& atoms) {
  std::vector<std::vector<std::size_t>> open;  // for each unclosed brace: its place, then its commas
  std::vector<std::size_t> best;
  for (std::size_t i = 0; i < atoms.size() && (best.empty() || !open.empty()); ++i) {
    const char c = atoms[i].character;
    if (c == '{') open.push_back({i});
    if (open.empty() || (c != ',' && c != '}')) continue;
    auto& marks = open.back();
    marks.push_back(i);
    if (c == ',') continue;
    if ((best.empty() || marks[0] < best[0]) && (marks.size() > 2 || !sequence(atoms, marks[0], i).empty())) {
      best = marks;
    }
    open.pop_back();
  }
  if (best.empty()) return std::nullopt;
  const auto at = [](std::size_t index) { return static_cast<std::ptrdiff_t>(index); };
  Braces braces{at(best.front()), at(best.back())};
  if (best.size() == 2) braces.items = sequence(atoms, best[0], best[1]);
  for (std::size_t i = 0; best.size() > 2 && i + 1 < best.size(); ++i) {
    braces.items.emplace_back(atoms.begin() + at(best[i]) + 1, atoms.begin() + at(best[i + 1]));
  }
  return braces;
}

Term term_of(const Atoms& atoms, Budget& budget) {
  Term term;
  for (const auto& atom : atoms) {
    if (atom.piece != nullptr) {
      budget.spend(sizeof(Piece) + atom.piece->text.size());
      term.pieces.push_back(*atom.piece);
      continue;
    }
    if (term.pieces.empty() || !term.pieces.back().is_bare()) term.pieces.emplace_back();
    term.pieces.back().text += atom.character;
  }
  return term;
}

}  // namespace

std::vector<Term> expand_braces(const Term& term, Budget& budget) {
  const auto opens = [](const Piece& piece) { return piece.is_bare() && piece.text.find('{') != std::string::npos; };
  if (std::none_of(term.pieces.begin(), term.pieces.end(), opens)) return {};
  std::vector<Atoms> waiting(1);
  for (const auto& piece : term.pieces) {
    budget.spend((piece.is_bare() ? piece.text.size() : 1) * Budget::record);
    const Atoms atoms = piece.is_bare() ? atoms_of(piece.text) : Atoms{{.piece = &piece}};
    waiting[0].insert(waiting[0].end(), atoms.begin(), atoms.end());
  }
  std::vector<Term> terms;
  while (!waiting.empty()) {
    const Atoms atoms = std::move(waiting.back());
    waiting.pop_back();
    const auto braces = first_braces(atoms);
    if (!braces) {
      terms.push_back(term_of(atoms, budget));
      continue;
    }
    check_limit(terms.size() + waiting.size() + braces->items.size(), max_words, "words");
    for (auto item = braces->items.rbegin(); item != braces->items.rend(); ++item) {
      Atoms& next = waiting.emplace_back(atoms.begin(), atoms.begin() + braces->open);
      next.insert(next.end(), item->begin(), item->end());
      next.insert(next.end(), atoms.begin() + braces->close + 1, atoms.end());
      budget.spend(Budget::record + next.size() * sizeof(Atom));
    }
  }
  return terms;
}

}  // namespace sandcast::shell
