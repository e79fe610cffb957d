#include "core/expand/scripts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/base/error.hpp"
#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/expand/scan.hpp"
#include "core/syntax/foreign.hpp"

namespace warpsmith {
namespace {

constexpr size_t npos = std::string_view::npos;

struct PerlMessage {
  std::string text;
  size_t snippet = 0;  // from 1; 0 if the message has no place
  size_t line = 0;
};

// The first line of what Perl said, with "at snippet 2 line 5" taken out.
PerlMessage read_message(std::string_view said) {
  constexpr size_t longest = 300;
  constexpr std::string_view marker = " at snippet ";
  said = trim(said);
  const std::string_view first = trim(take_until(said, '\n')).substr(0, longest);
  const size_t at = first.find(marker);
  PerlMessage message{std::string(first.substr(0, at))};
  if (at == npos) return message;
  std::string_view rest = first.substr(at + marker.size());
  for (size_t* number : {&message.snippet, &message.line}) {
    if (rest.starts_with(" line ")) rest.remove_prefix(6);
    const std::string_view digits = take_digits(rest);
    std::from_chars(digits.begin(), digits.end(), *number);
  }
  if (rest != ".") message.text += rest;
  return message;
}

// The scalars that `our` declares, without their `$`.
std::vector<std::string_view> declared_variables(std::string_view script) {
  std::vector<std::string_view> names;
  for (std::string_view word; !(word = take_next_word(script)).empty();) {
    if (word != "our") continue;
    std::string_view list = script.substr(0, script.find_first_of(";=\n"));
    for (take_until(list, '$'); !list.empty(); take_until(list, '$')) names.push_back(take_word(list));
  }
  return names;
}

}  // namespace

Scripts::Scripts(Workspace& workspace, const ExpandOptions& options)
    : workspace_(workspace), run_perl_(options.run_perl), request_{options.defines} {}

void Scripts::run() {
  for (int depth = 0;; ++depth) {
    std::vector<Snippet> blocks;
    for (const TaggedBlock& block : find_blocks(workspace_, "CODE", true)) {
      blocks.push_back({block.whole, block.tag, block.body});
      if (stopped_ || !looks_like_python(slice(workspace_.text(), block.body))) continue;
      workspace_.give_up(
          "not-sass", workspace_.map().origin(block.tag).location,
          "this block is Python, as in a source for turingas; write it in Perl, or assemble the "
          "source with turingas and run `warpsmith extract` on the cubin");
      stopped_ = true;
    }
    if (blocks.empty()) break;
    if (depth == max_code_depth) {
      workspace_.give_up("expansion-limit", workspace_.map().origin(blocks[0].tag).location,
                         fmt::format("CODE blocks make CODE blocks more than {} deep", max_code_depth));
      stopped_ = true;
    }
    replace(blocks, find_inline_forms(false));
  }
  if (const std::vector<Snippet> forms = find_inline_forms(true); !forms.empty()) replace(forms, {});
  if (!stopped_) check_defines();
}

// One command line may serve many files, so a define that is not used is no fault by itself.
void Scripts::check_defines() {
  // Short names such as N1 and N2 are alike on purpose.
  constexpr size_t shortest = 4;
  const auto has_value = [&](std::string_view name) {
    return std::ranges::count(request_.defines, name, &Define::name) +
               std::ranges::count(reply_.numbers, name, &Define::name) >
           0;
  };
  for (const Define& define : request_.defines) {
    const auto uses = [&](std::string_view text) { return text.find(define.name) != npos; };
    if (define.name.size() < shortest || std::ranges::any_of(request_.snippets, uses) ||
        uses(workspace_.text()))
      continue;
    for (size_t snippet = 0; snippet < request_.snippets.size(); ++snippet) {
      const std::string_view meant =
          closest_word(define.name, declared_variables(request_.snippets[snippet]));
      if (meant.empty() || has_value(meant)) continue;
      workspace_.give_up(
          "perl-error", tags_[snippet],
          fmt::format("'{}' is defined but never used, and ${} has no value; did you mean -D {}=…?",
                      define.name, meant, meant));
      break;
    }
  }
}

std::vector<Scripts::Snippet> Scripts::find_inline_forms(bool report) {
  const std::string_view text = workspace_.text();
  std::vector<Snippet> forms;
  std::string unclosed;  // the signs that nothing further on closes
  for (size_t at = text.find('['); at != npos; at = text.find('[', at + 1)) {
    if (!opens_inline_perl(text, at)) continue;
    const char sign = text[at + 1];
    if (unclosed.find(sign) != npos) continue;
    const Range tag = range_of(text, text.substr(at, 2));
    const size_t close = text.find(std::string{sign, ']'}, at + 3);
    if (close != npos) {
      const auto end = static_cast<uint32_t>(close);
      forms.push_back({{tag.begin, end + 2}, tag, {tag.end, end}, sign});
      at = close;
      continue;
    }
    unclosed += sign;
    const std::string_view before = slice(text, {line_around(text, tag.begin).begin, tag.begin});
    if (report && without_comment(before) == before && before.find(';') == npos) {
      workspace_.give_up("unclosed-block", workspace_.map().origin(tag).location,
                         fmt::format("no {}] closes this Perl", sign));
      forms.push_back({{tag.begin, static_cast<uint32_t>(text.size())}, tag, {tag.end, tag.end}, sign});
      break;
    }
  }
  return forms;
}

std::string Scripts::code_of(const Snippet& snippet) const {
  // maxas lets an inline form see this variable of its own.
  std::string code = snippet.sign != 0 ? fmt::format("my $type = '{}'; (); ", snippet.sign) : "";
  std::string_view body = slice(workspace_.text(), snippet.body);
  for (size_t at = 0; (at = body.find("\r\n")) != npos; body.remove_prefix(at + 1))
    code += body.substr(0, at);
  code += body;
  return code;
}

void Scripts::replace(const std::vector<Snippet>& snippets, const std::vector<Snippet>& likely_next) {
  const size_t first = request_.snippets.size();
  for (const Snippet& snippet : snippets) {
    request_.snippets.push_back(code_of(snippet));
    tags_.push_back(workspace_.map().origin(snippet.tag).location);
    tracer_.add_script(workspace_.map(), snippet.body);
    const SourceOrigin body = workspace_.map().origin(snippet.body);
    if (body.generated.empty()) workspace_.expansion().scripts.push_back(body.location);
  }
  traced_ = tags_.size();
  std::vector<std::string> likely_code;
  likely_code.reserve(likely_next.size());
  for (const Snippet& snippet : likely_next) likely_code.push_back(code_of(snippet));
  ask(std::move(likely_code));

  Rewriter rewriter(workspace_);
  for (size_t index = first; const Snippet& snippet : snippets) {
    rewriter.remove(snippet.whole);
    const std::string* value = value_of(index);
    if (value != nullptr && snippet.sign != '-') {
      const bool one_line = slice(workspace_.text(), snippet.whole).find('\n') == npos;
      const FileRange script = one_line ? workspace_.map().origin(snippet.whole).location : tags_[index];
      const uint32_t buffer = workspace_.add_output(script, tracer_.trace(index, *value));
      rewriter.insert(buffer, *value, range_of(*value, *value));
    }
    ++index;
  }
  rewriter.finish();
}

// Runs the snippets so far, unless the last run began with them. A right guess at the next saves a run.
void Scripts::ask(std::vector<std::string> likely_next) {
  const std::vector<std::string>& wanted = request_.snippets;
  const size_t known = std::ranges::mismatch(wanted, asked_).in1 - wanted.begin();
  if (stopped_ || (known == wanted.size() && (known == asked_.size() || !likely_next.empty()))) return;
  PerlRequest request = request_;
  std::ranges::move(likely_next, std::back_inserter(request.snippets));
  try {
    if (!run_perl_) throw Error("the folder is not trusted");
    reply_ = run_perl_(request);
    asked_ = std::move(request.snippets);
  } catch (const Error& error) {
    workspace_.give_up("perl-not-run", tags_.front(), fmt::format("this Perl was not run: {}", error.what()));
    stopped_ = true;
  }
}

// Null once a snippet has failed, since later ones may depend on it.
const std::string* Scripts::value_of(size_t snippet) {
  if (stopped_) return nullptr;
  const PerlResult& result = reply_.results.at(snippet);
  if (!trim(result.printed).empty()) {
    constexpr size_t longest = 2000;
    const PerlMessage message = read_message(result.printed);
    workspace_.report(
        Severity::warning, "perl-output", tags_[snippet],
        fmt::format("Perl printed: {}",
                    message.snippet != 0 ? message.text : trim(result.printed).substr(0, longest)));
  }
  if (!result.failed) return &result.text;
  report_failure(snippet, result.text);
  stopped_ = true;
  return nullptr;
}

void Scripts::report_failure(size_t snippet, std::string_view said) {
  PerlMessage message = read_message(said);
  const bool placed = message.snippet >= 1 && message.snippet <= traced_;
  if (const size_t at = message.text.find(" trapped by operation mask"); at != npos) {
    message.text = fmt::format(
        "{} is not allowed: Perl here can compute, but cannot reach files, programs, "
        "modules or the network",
        message.text.substr(0, at));
  }
  workspace_.give_up("perl-error",
                     placed ? tracer_.line_of(message.snippet - 1, message.line) : tags_[snippet],
                     message.text);
}

std::vector<std::string> Scripts::evaluate(const std::vector<Expression>& expressions) {
  const size_t first = request_.snippets.size();
  for (const Expression& expression : expressions) {
    request_.snippets.push_back("no strict 'vars'; local $^W = 1; " + expression.text);
    tags_.push_back(workspace_.map().origin(expression.range).location);
  }
  ask({});
  std::vector<std::string> values;
  for (size_t index = first; index < tags_.size(); ++index) {
    if (const std::string* value = value_of(index)) values.push_back(*value);
  }
  return values;
}

}  // namespace warpsmith
