#include "companion/signing.hpp"

#include "support/test.hpp"

using namespace sandcast;
using namespace sandcast::companion;

TEST_CASE("only a well-formed commit or tag is taken for one") {
  const std::string id(40, 'a');
  const std::string who = "Dev <dev@example.com> 1700000000 +0100\n";
  const std::string people = "author " + who + "committer " + who;
  const std::string tree = "tree " + id + "\n";
  const std::string tag = "object " + id + "\ntype commit\ntag v1\n";
  const std::vector<std::pair<std::string, std::string>> rows{
      {tree + people + "\nText", id + " tree"},
      {tree + "parent " + id + "\n" + people + "encoding latin1\nmergetag object\n type\n \n\n",
       id + " tree, " + id + " commit"},
      {tag + "tagger " + who + "\nText", id + " commit"},
      {tree + people, "refused"},
      {tree + people + "gpgsig x\n\n", "refused"},
      {tree + people + std::string("\nA\0B", 4), "refused"},
      {tree + "author " + who + "\nText", "refused"},
      {tree + "author " + who + "committer Dev <dev@example.com> now\n\n", "refused"},
      {tree + "parent HEAD\n" + people + "\n", "refused"},
      {"tree HEAD\n" + people + "\n", "refused"},
      {tag + "\nText", "refused"},
      {"certificate version 0.1\npusher " + who + "\n", "refused"},
      {"\n\n", "refused"},
  };
  for (const auto& row : rows) {
    CAPTURE(row.first);
    CHECK(text::join(objects_named_by(row.first).value_or(Strings{"refused"}), ", ") == row.second);
  }
}

TEST_CASE("the signing program is the one that git would start") {
  CHECK(signing_program({}) == "gpg");
  CHECK(signing_program({{{"gpg.program", "gpg2"}}}) == "gpg2");
  CHECK(signing_program({{{"gpg.program", "gpg2"}, {"gpg.format", "ssh"}}}) == "ssh-keygen");
  CHECK(signing_program({{{"gpg.ssh.program", "/opt/sign"}, {"gpg.format", "ssh"}}}) == "/opt/sign");
}
