// Embedded Perl: its meaning, its confinement, and the way back from what it makes.
#include <doctest/doctest.h>

#include "server/host/files.hpp"
#include "server/host/perl.hpp"
#include "tests/expand/expansion.hpp"
#include "tests/support/program.hpp"

using namespace warpsmith;
using namespace warpsmith::test;

TEST_CASE("snippets share package variables and subs, and CODE blocks run first") {
  const Expansion expansion = expand_text(R"([- our $order .= 'inline'; sub bits { our $wide ? 64 : 32 } -]
LDS.[+ bits() +] [+ our $order +] [+ $type +] [+ undef +][+ +]
<CODE>
  our $order = 'code,'; my @none;
  return "first\n";
</CODE>
[+ join '', map { "MOV a$_;\n" } 0 .. 1 +])",
                                          {}, {{"wide", "it's"}});
  CHECK(faults_of(expansion) == "");
  CHECK(lines_of(expansion) == "LDS.64 code,inline +\nfirst\nMOV a0;\nMOV a1;\n");
}

TEST_CASE("Perl may make snippets and mappings") {
  const Expansion expansion = expand_text(R"(<CODE1>
  our $n = 2;
  "<CODE>\n our \$n * 3 . qq(\\n)\n<" . "/CODE>\n[" . "+ 'inner' +" . "]\n"
</CODE1>
[+ "<CONSTANT_MAPPING>\n k : 7\n</CONSTANT_MAPPING>\n" +]
k 4x<$n> 1x<twice(k)> [- sub twice { 2 * shift } -])");
  CHECK(faults_of(expansion) == "");
  CHECK(lines_of(expansion) == "6\ninner\n7 8 14\n");
}

TEST_CASE("a choice by a variable follows Perl's idea of truth, with no second run") {
  int runs = 0;
  const auto perl = [&](const PerlRequest& request) { return ++runs, run_perl(request); };
  const std::string text =
      "[- our ($word, $zero, $empty, $zeros, $n) = ('h', 0, '', '00', 5); -]"
      "1x<$word ? 1 : 2> 1x<$zero ? 1 : 2> 1x<$empty ? 1 : $n + 1> 1x<$zeros ? 1 : 2> 2x<1 + ($unset ? "
      "$unset : $n)>";
  CHECK(expand({"", text}, {.run_perl = perl}).text() == "1 2 6 1 12");
  CHECK(runs == 1);
}

TEST_CASE("CRLF gives the same text, here-documents included") {
  CHECK(expand_text("<CODE>\r\n<<END;\r\na\r\nEND\r\n</CODE>\r\nb").text() == "a\nb");
}

TEST_CASE("Perl runs once for a usual file, and not again for an edit outside it") {
  std::vector<PerlRequest> requests;
  const auto perl = [&](const PerlRequest& request) { return run_perl(requests.emplace_back(request)); };
  const std::string text = "<CODE>\nour $n = 2; ''\n</CODE>\n[+ our $n +] 4x<$n>";
  CHECK(expand({"", text}, {.run_perl = perl}).text() == "2 8");
  expand({"", "NOP;\n" + text}, {.run_perl = perl});
  REQUIRE(requests.size() == 2);
  CHECK((requests[0] == requests[1]));
}

TEST_CASE("without Perl there is one error, and the rest is expanded") {
  const Expansion expansion = expand({"a", "4x<2>\n[+ 1 +]\n[+ 2 +]"}, {});
  CHECK(faults_of(expansion) == "a:2: perl-not-run: this Perl was not run: the folder is not trusted\n");
  CHECK(lines_of(expansion) == "8\n");
  CHECK(!expansion.complete);
}

TEST_CASE("an error of Perl is at its line, in whichever snippet that is") {
  CHECK(contains(faults_of(expand_text("\n[+\n my $a = 1;\n $typo +]")),
                 "top/main.sass:4: perl-error: Global symbol \"$typo\""));
  CHECK(faults_of(expand_text("<INCLUDE file=\"a\"/>\n[+ f() +] [+ die +]",
                              {{"a", "[-\nsub f {\n die 'no' } -]"}})) == "a:3: perl-error: no\n");
  CHECK(faults_of(expand_text("\n[+ 1")) == "top/main.sass:2: unclosed-block: no +] closes this Perl\n");
  CHECK(faults_of(expand_text("// see [- here")) == "");
}

TEST_CASE("what a script prints is shown, and is not part of the text") {
  const Expansion expansion = expand_text("[+ 1 +]\n[+ print 'a'; printf STDOUT 'b'; 2 +]");
  CHECK(expansion.text() == "1\n2");
  CHECK(faults_of(expansion) == "top/main.sass:2: perl-output: Perl printed: ab\n");
}

TEST_CASE("modules that only compute may be used") {
  CHECK(expand_text("[+ use strict; use warnings; use 5.010; use List::Util 'sum'; sum 1 .. 4 +]").text() ==
        "10");
}

// Versions of Perl compile these to different opcodes, or load a module for them.
TEST_CASE("plain syntax works on whichever Perl is installed") {
  for (const char* code :
       {"my ($a, $h) = ([], {}); 7 + @$a + keys %$h", "my @a; my $x; $x = 7; $a[0] = $x; $a[0]",
        "use feature 'signatures'; no warnings; sub f ($x, $y = 4) { $x + $y } f(3)",
        "'R7' =~ /(?<n>\\d)/; $+{n}", "'R7' =~ /(?<n>\\d)/; $-{n}[0]", "my $s = '78'; substr $s, 0, 1, ''",
        "(sort { $a <=> $b } 9, 7)[0]",
        "use feature 'state'; state $n = 7; eval { die }; unpack 'C', pack 'C', $n"}) {
    CHECK(run_perl({{}, {code}}).results.at(0).text == "7");
  }
}

TEST_CASE("a script that reaches for a file or a process is an error at its line") {
  const TemporaryFolder folder;
  const std::string path = "'" + folder.path("made") + "'";
  for (const std::string& code : std::vector<std::string>{
           "open my $f, '>', " + path, "system 'touch', " + path, "`true`", "mkdir " + path, "require POSIX",
           "use POSIX", "do " + path, "-e " + path, "fork", "sleep 1", "exit", "<STDIN>"}) {
    CAPTURE(code);
    const std::string faults = faults_of(expand_text("[- 1;\n" + code + ";\n1 -]"));
    CHECK(faults.starts_with("top/main.sass:2: perl-error:"));
    CHECK(contains(faults, "is not allowed"));
  }
  CHECK(!file_exists(folder.path("made")));
}

TEST_CASE("the kernel refuses what the mask cannot see") {
  const TemporaryFolder folder;
  write_file(folder.path("a.pl"), "'was read'");
  const PerlResult result = run_perl({{}, {"CORE::require '" + folder.path("a.pl") + "'"}}).results.at(0);
  CHECK(result.failed);
  CHECK(result.text.starts_with("Can't locate"));
  CHECK(run_perl({{}, {"join ',', keys %ENV"}}).results.at(0).text == "PERL_HASH_SEED");
}

TEST_CASE("a script that runs away is stopped, and named") {
  const auto fate = [](const std::string& code, const PerlLimits& limits) {
    const PerlReply reply = run_perl({{}, {"1", code, "3"}}, limits);
    CHECK(reply.results.size() == 2);
    return reply.results.back().text;
  };
  CHECK(fate("1 while 1", {.time_ms = 1000}) == "the script ran for more than 1 s");
  CHECK(fate("my $n = 1e9; 'x' x $n", {.memory_bytes = 100 << 20}) ==
        "the script needs more than 100 MB of memory");
  CHECK(fate("print 'x' x 9999 while 1", {.output_bytes = 1 << 20}) ==
        "the script made more than 1 MB of text");
  CHECK(contains(faults_of(expand_text("<CODE1>\nour $c = qq(<CODE>\\nour \\$c\\n</CODE>\\n)\n</CODE1>")),
                 "expansion-limit"));
}

TEST_CASE("generated lines lead back to their templates") {
  const Expansion expansion = expand_text(R"([-
  our $store = "--:-:-:-:1 STS [p], v;\n";
-]
[+
  my $out = our $store;
  for my $i (0 .. 2) {
    $out .= "--:-:-:-:1 LDS a$i, [p + 4x<$i>];\n";
    $out .= sprintf "--:-:-:-:1 LDS b%d, [q];\n", $i;
  }
  $out . (0 ? q{
--:-:-:-:2 MOV x, y;
--:-:-:-:2 NOP;
  } : q{
--:-:-:-:2 MOV x, y;
--:-:-:-:2 EXIT;
  });
+]
--:-:-:-:3 LDG.[+ 'E' +] z, [r];)");
  const auto line = [&](const std::string& part) {
    return describe(expansion, origin_of(expansion, part).location).substr(sizeof "top/main.sass");
  };
  CHECK(line("STS").starts_with("2: our $store"));
  CHECK(line("a2").starts_with("7: $out"));
  CHECK(line("b1").starts_with("8: $out"));
  CHECK(origin_of(expansion, "a2").generated == "--:-:-:-:1 LDS a2, [p + 8];");
  CHECK(!origin_of(expansion, "a2").editable);

  CHECK(line("x, y") == "14: x, y");
  CHECK(origin_of(expansion, "x, y").editable);
  CHECK(origin_of(expansion, "x, y").generated == "");

  CHECK(line("LDG.E z") == "18: LDG.[+ 'E' +] z");
  CHECK(origin_of(expansion, "LDG.E z").generated == "--:-:-:-:3 LDG.E z, [r];");
  CHECK(origin_of(expansion, "--:-:-:-:3").editable);
  CHECK(expansion.map.expanded_offsets(0, origin_of(expansion, "b1").location.range.begin).size() == 3);
}

TEST_CASE("a fault of a template is reported once") {
  const Expansion expansion = expand_text("[+ join '', map {\n \"MOV a, 1x<$_/7>;\\n\" } 1 .. 6 +]");
  REQUIRE(expansion.diagnostics.size() == 1);
  CHECK(faults_of(expansion).starts_with("top/main.sass:2: bad-expression"));
  CHECK(expansion.diagnostics[0].generated == "MOV a, 1x<1/7>;");
}

TEST_CASE("a template is found in another script, whatever its mnemonic") {
  const Expansion expansion = expand_text(R"([-
  our %extra = (J1C2 => "--:-:-:-:1 \@!P1 F2F.F32.F16 a, b.H1;\n");
-]
[+
  my $odd = 1;
  our %extra; $extra{J1C2}
+])");
  CHECK(describe(expansion, origin_of(expansion, "F2F").location).starts_with("top/main.sass:2:"));
}

TEST_CASE("a number that a script counts with must be given, and a switch need not be") {
  const std::string sum = "[+ our $count; join '', map { \"FADD v$_;\\n\" } 0 .. $count - 1 +]";
  CHECK(lines_of(expand_text(sum, {}, {{"count", "2"}, {"other", "x"}})) == "FADD v0;\nFADD v1;\n");
  CHECK(contains(faults_of(expand_text(sum)), "$count has no value"));
  CHECK(contains(faults_of(expand_text(sum, {}, {{"cuont", "4"}})), "$count has no value"));
  CHECK(contains(faults_of(expand_text(sum, {}, {{"count", "four"}})), "$count is 'four'"));
  CHECK(contains(faults_of(expand_text("[+ our $n; \"NOP;\\n\" x $n +]")), "$n has no value"));
  CHECK(
      contains(faults_of(expand_text("[+ our $n; my $i = 0; $i++ while $i < $n; $i +]")), "$n has no value"));

  const std::string choice = "[+ our ($beta, $type); $beta || $type eq 'h' ? 'a' : 'b' +]";
  CHECK(faults_of(expand_text(choice)) == "");
  CHECK(contains(faults_of(expand_text(choice, {}, {{"beat", "1"}})), "did you mean -D beta="));
}
