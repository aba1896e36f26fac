#include "shell/support.hpp"

namespace sandcast::shell::test {

TEST_CASE("forms that tree-sitter-bash misreads in silence") {
  check_all(Machine(), {
                           {"cd d && a > f", "cd,d; a >./d/f @./d"},
                           {"a | b > f", "a; b >./f"},
                           {"cd d && a 2>&1 | b; c", "cd,d; a @./d; b @./d; c @./d"},
                           {"python3 - <<E\nx\nE", "python3,-"},
                           {"git checkout - 2>e", "git,checkout,- >./e"},
                           {"a | b | c\nd > f", "a; b; c; d >./f"},
                           {"time A=1 a", "a"},
                           {"time -p { a; }", "a"},
                           {"a=1 b=2; echo $a/$b/c", "echo,1/2/c"},
                           {"cat <<E | b\nx\nE", "cat; b"},
                           {"cat <<E && b\nx\nE", "cat; b"},
                           {"rm 2>e -rf d", "rm,-rf,d >./e"},
                           {"a <<E x\nE", "a,x"},
                           {"A=1 B=2\na $A", "a,1"},
                           {"a\n\\b", "a; b"},
                           {"cat /a/\\\nb", "cat,/a/b"},
                           {"cat <<'E'\n  E\nrm f\nE", "cat"},
                           {"cat <<E\n  $(a)\nE", "a; cat"},
                           {"b ${x#$(a)}", "a; b,?"},
                           {"cat <<E\n`a`\nE", "a; cat"},
                           {"echo `a` `b`", "a; b; echo,?,?"},
                           {"a 0<f", "a <./f"},
                       });
}

TEST_CASE("valid forms that tree-sitter-bash refuses, alone and inside a compound command") {
  const Machine machine;
  const Table table = {
      {"cat <<A <<B\nrm a\nA\nrm b\nB", "cat"},
      {"cat <<A && cat <<B\nrm a\nA\nrm b\nB", "cat; cat"},
      {"cat <<E; b\nx\nE", "cat; b"},
      {"cat <<E>f\nx\nE", "cat >./f"},
      {"a <<E 2>&1 | b\nx\nE", "a; b"},
      {"a <<E x >f\nE", "a,x >./f"},
      {"a >f <<<x", "a >./f"},
      {"a <>f", "a <./f >./f"},
      {"set -- x y; for i do a $i; done", "set,--,x,y; a,x; a,y"},
      {"a '`x` ```' \"\\`y\\`\"", "a,`x` ```,`y`"},
      {"echo {\xF0\xB7\x98\x80}", "echo,{\xF0\xB7\x98\x80}"},
      {"a \xFF\xFE", "a,\xFF\xFE"},
  };
  check_all(machine, table);
  for (const auto& row : table) CHECK_EQ(machine.run("{ " + std::string(row.first) + "\n}"), row.second);
}

TEST_CASE("zsh forms are unresolved, never misread") {
  check_all(Machine(), {
                           {"ls *(.)", "ls,glob:*?"},
                           {"diff =(a) b", "a; diff,/dev/fd/63,b"},
                           {"x=a; b ${(f)x}", "b,?"},
                           {"for f (a b); do c $f; done", "c,a; c,b"},
                           {"for f (a b) c $f", "c,?; !syntax"},
                           {"x=/a/b; c ${x:h} ${x:t}", "c,?,?"},
                           {"x=(a b); c $x[1]", "c,?"},
                           {"ls app/(auth)/x", "ls,app/?/x; !syntax"},
                       });
}

TEST_CASE("compound commands nest") {
  check_all(Machine(), {
                           {"{ { a; }; }; ( (b) ); ((c) && d)", "a; b; c; d"},
                           {"if a; then b; elif c; then d; else e; fi", "a; maybe b; maybe c; maybe d; maybe e"},
                           {"if true; then if true; then a; fi fi", "true; true; a"},
                           {"x=$(case a in a) echo b;; esac); c $x", "echo,b; c,b"},
                           {"case a in\n (b|a) c;;\n *) d\nesac", "c"},
                           {"case a in esac; case a in a) ;; esac; b", "b"},
                           {"function f { a; }; g() ( b ); h()\nfor i in 1; do c; done; f; g; h", "a; b; c"},
                           {"a if then } done; b # c; d", "a,if,then,},done; b"},
                           {"a &&\n\n b |\n c", "a; b; c"},
                           {"[[ a =~ ^(a|b)$ && ( -n x || 1 < 2 ) ]] && b", "maybe b"},
                           {"a \"$(cat <<'E'\nit's (odd\nE\n)\"", "cat; a,it's (odd"},
                           {"a \"$(cat <<E\nx\nE)\"", "cat; a,x"},
                           {"", ""},
                       });
}

TEST_CASE("a syntax error is reported and the commands around it are kept") {
  check_all(Machine(), {
                           {"a; b 'c", "a; b,c; !syntax"},
                           {"a |", "a; !syntax"},
                           {"| a", "a; !syntax"},
                           {"a >", "a; !syntax"},
                           {"if a; then b", "a; b; !syntax"},
                           {"if a; then exit; b", "a; exit; maybe b; !syntax"},
                           {"a; fi; b", "a; b; !syntax"},
                           {"if eval a; then exit; b", "eval,a; a; exit; maybe b; !syntax"},
                           {"{ a; then b; }", "a; b; !syntax"},
                           {"while a; do b; fi > f", "a; b;  >./f; !syntax"},
                           {"a $(b", "b; a,?; !syntax"},
                           {"a ) b", "a; b; !syntax"},
                           {"a;; b", "a; b; !syntax"},
                           {std::string_view("a\0b", 3), std::string_view("a\0b; !syntax", 12)},
                       });
}

TEST_CASE("CRLF and a byte-order mark change nothing") {
  CHECK_EQ(Machine().run("\xEF\xBB\xBF"
                         "cat <<E\r\nx\r\nE\r\n\r\nif true; then\r\n a \\\r\n b\r\nfi\r\n"),
           "cat; true; a,b");
}

TEST_CASE("the form is the command as typed") {
  const Machine machine;
  const auto outline = [&](std::string_view command) {
    const Form form = machine.evaluate(command).form;
    Strings parts;
    for (const auto& part : form.parts) {
      std::string line = text::join(part.words, ",");
      for (const auto& name : part.assignments) line += " " + name + "=";
      line.append(part.file_redirect ? " file" : "").append(part.null_redirect ? " null" : "");
      line.append(part.fd_redirect ? " fd" : "").append(part.here_document ? " here" : "");
      line.append(part.substitution ? " subst" : "").append(part.expansion ? " var" : "");
      parts.push_back(line.append(part.tilde_or_glob ? " glob" : ""));
    }
    std::string all = text::join(parts, "; ");
    all.append(form.compound ? " +compound" : "").append(form.background ? " +background" : "");
    return all.append(form.backtick ? " +backtick" : "").append(form.doubtful ? " +doubtful" : "");
  };
  const Table table = {
      {"gh pr view 'a b' 2>&1 | head -5", "gh,pr,view,a b fd; head,-5"},
      {"A=1 B=$x a > f 2>/dev/null", "a A= B= file null var"},
      {"a \"$HOME/x\" ${y:-$(b)}", "a,$HOME/x,${y:-$(b)} subst var"},
      {"a $(b; c &) <(d)", "a,$(b; c &),<(d) subst"},
      {"a ~/x; b *.c; c '~' \"*\" HEAD~1; [ x ]", "a,~/x glob; b,*.c glob; c,~,*,HEAD~1; [,x,]"},
      {"a <<E\n$(b)\nE\nc <<'E'\n$(b)\nE\nd <<<x", "a here subst; c here; d here"},
      {"a '`'", "a,` +backtick"},
      {"a >& f; b &>/dev/null; c >&-", "a file; b null; c fd"},
      {"a & b", "a; b +background"},
      {"export A=\"b c\"; A=1", "export,A=b c;  A="},
      {"time a; ! b", "time,a; !,b"},
      {"for i in 1 2; do a $i; done", "a,$i var +compound"},
      {"false && a", "false; a"},
      {"a 'b", "a,b +doubtful"},
  };
  for (const auto& row : table) CHECK_EQ(outline(row.first), row.second);
}

}  // namespace sandcast::shell::test
