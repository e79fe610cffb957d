// Every diagnostic code has a page, every page's examples do what it says, and the index lists them all.
// `WARPSMITH_UPDATE=1 build/test_diagnostics` rewrites the index.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/base/strings.hpp"
#include "server/host/files.hpp"
#include "tests/amd/checking.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith {
namespace {

constexpr size_t nowhere = std::string_view::npos;

std::map<std::string, std::string> read_pages() {
  std::map<std::string, std::string> pages;
  for (const auto& entry : std::filesystem::directory_iterator(test::source_path("docs/diagnostics"))) {
    if (entry.path().stem() != "README")
      pages[entry.path().stem().string()] = read_file(entry.path().string());
  }
  return pages;
}

std::string read_product_code() {
  std::string code;
  for (const char* folder : {"core", "server"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(test::source_path(folder))) {
      if (entry.path().extension() == ".cpp" || entry.path().extension() == ".hpp")
        code += read_file(entry.path().string());
    }
  }
  return code;
}

// What lies between `open` and the next `close`.
std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
  const size_t start = text.find(open);
  if (start == nowhere) return {};
  text.remove_prefix(start + open.size());
  return text.substr(0, text.find(close));
}

std::string_view section(std::string_view page, const std::string& heading) {
  return between(page, "\n## " + heading + "\n", "\n## ");
}

std::string_view example(std::string_view page, const std::string& heading) {
  return between(section(page, heading), "```nvsass\n", "```");
}

// A source of the recorded kernels, as the pages show it: without comments, and with KERNEL spelled out.
std::vector<std::string> shown_lines(const std::string& name) {
  const std::string text =
      test::read_source((name == "slow.cu" ? "tests/fixtures/twins/fit/" : "tools/twins/fit/") + name);
  std::vector<std::string> lines;
  for (size_t start = 0; start < text.size(); start = text.find('\n', start) + 1) {
    std::string line = text.substr(start, text.find('\n', start) - start);
    if (line.starts_with("KERNEL")) line.replace(0, line.find(' '), "__global__ void");
    lines.emplace_back(trim(std::string_view(line).substr(0, line.find("//"))));
  }
  return lines;
}

// A section that says "`KERNEL` takes N µs" must give the recorded time, and show lines of that kernel's
// source.
nlohmann::json check_cuda_example(std::string_view text, const nlohmann::json& recorded) {
  std::string prose(text.substr(0, text.find("```")));
  std::ranges::replace(prose, '\n', ' ');
  const auto claim = [](const nlohmann::json& kernel) {
    return "`" + kernel["id"].get<std::string>() + "` takes ";
  };
  const auto kernel = std::find_if(recorded.begin(), recorded.end(), [&](const nlohmann::json& one) {
    return prose.find(claim(one)) != nowhere;
  });
  REQUIRE_MESSAGE(kernel != recorded.end(), "it names no recorded kernel");
  const double measured = (*kernel)["microseconds"];
  const double stated = std::stod(std::string(between(prose, claim(*kernel), " ")));
  CHECK(std::abs(stated - measured) <= 0.5 + 0.05 * measured);

  const std::string_view code = between(text, "```cuda\n", "```");
  CHECK(code.find((*kernel)["id"].get<std::string>() + "(") != nowhere);
  const std::vector<std::string> source = shown_lines((*kernel)["source"]);
  auto next = source.begin();
  for (const std::string_view line : split(code, '\n')) {
    if (trim(line).empty()) continue;
    next = std::find(next, source.end(), trim(line));
    REQUIRE_MESSAGE(next != source.end(), "the source lacks ", line);
    ++next;
  }
  return *kernel;
}

// Whether `report` gives the code for a recorded launch.
bool is_found(const std::string& code, const nlohmann::json& kernel) {
  const std::string cubin =
      test::source_path("tests/fixtures/twins/fit/" + kernel["cubin"].get<std::string>());
  std::vector<std::string> arguments{"report",      cubin,          "--json",
                                     "-k",          kernel["name"], "--gpu",
                                     kernel["gpu"], "--shared",     kernel["shared"].dump()};
  for (const std::string option : {"grid", "block"})
    arguments.insert(arguments.end(), {"--" + option, std::string(between(kernel[option].dump(), "[", "]"))});
  for (const nlohmann::json& argument : kernel["arguments"]) arguments.push_back(argument);
  const ProcessResult result = test::run_warpsmith(arguments);
  REQUIRE_MESSAGE(result.succeeded(), result.errors);
  const nlohmann::json findings = nlohmann::json::parse(result.output)["kernels"].at(0)["findings"];
  return std::any_of(findings.begin(), findings.end(),
                     [&](const nlohmann::json& finding) { return finding["code"] == code; });
}

bool looks_like_code(std::string_view word) {
  return word.size() > 2 && word.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") == nowhere &&
         word[0] != '-';
}

// The literals that stand where a diagnostic's code does.
std::set<std::string> reported_codes(std::string_view code) {
  std::set<std::string> codes;
  for (const std::string_view lead : {"error(", "warning(", "hint(", "Severity::error,", "Severity::warning,",
                                      "Severity::hint,", "severity,", "EncodeError{", ".code ="}) {
    for (size_t at = code.find(lead); at != nowhere; at = code.find(lead, at + 1)) {
      const std::string_view rest = trim(code.substr(at + lead.size(), 80));
      const std::string_view literal = between(rest, "\"", "\"");
      if (rest.starts_with('"') && looks_like_code(literal)) codes.emplace(literal);
    }
  }
  return codes;
}

std::string index_of(const std::map<std::string, std::string>& pages) {
  std::string index =
      "# Diagnostics\n\n"
      "An error means that the code cannot be encoded or can compute a wrong result, and nothing is written. "
      "`--force`\n"
      "overrides the errors of code that does encode. What costs only time, or is only likely to be a slip, "
      "is a warning\n"
      "or a hint. A comment `// allow(code)` silences a code on its line.\n";
  for (const std::string severity : {"Error", "Warning", "Hint"}) {
    index += "\n## " + severity + "s\n\n| Code | Meaning |\n|---|---|\n";
    for (const auto& [code, page] : pages) {
      const std::string lead = ("# " + code).append("\n\n**" + severity).append(".** ");
      std::string paragraph(between(page, lead, "\n\n"));
      std::ranges::replace(paragraph, '\n', ' ');
      if (paragraph.empty()) continue;
      const size_t stop = paragraph.find(". ");
      if (stop != nowhere) paragraph.resize(stop + 1);
      index.append("| [").append(code).append("](").append(code).append(".md) | ").append(paragraph).append(
          " |\n");
    }
  }
  return index;
}

TEST_CASE("each page's example gets its code, and the mended one does not") {
  size_t examples = 0;
  for (const auto& entry : read_pages()) {
    const std::string& code = entry.first;
    const std::string& page = entry.second;
    CAPTURE(code);
    CHECK(page.find("\n## Example\n") != nowhere);
    if (const std::string_view text = example(page, "Example"); !text.empty()) {
      // Some text can be checked, but not assembled.
      const test::Built checked = test::build_text(text);
      const test::Built assembled = test::build_text(text, {.purpose = Purpose::assemble});
      INFO(checked.report());
      CHECK(std::ranges::count(checked.codes(), code) + std::ranges::count(assembled.codes(), code) > 0);
      ++examples;
    }
    if (const std::string_view text = example(page, "Mended"); !text.empty()) {
      const test::Built built = test::build_text(text);
      INFO(built.report());
      CHECK(std::ranges::count(built.codes(), code) == 0);
      CHECK(!built.build.failed());
    }
  }
  CHECK(examples >= 10);
}

TEST_CASE("each example in AMD GPU assembly gets its code, and the mended one nothing") {
  size_t examples = 0;
  for (const auto& entry : read_pages()) {
    const auto findings = [&](const std::string& heading) {
      return test::verdict_on("gfx900",
                              std::string(between(section(entry.second, heading), "```amdgpu\n", "```")))
          .findings;
    };
    if (entry.second.find("```amdgpu") == nowhere) continue;
    CAPTURE(entry.first);
    CHECK(findings("Example").at(0).diagnostic.code == entry.first);
    CHECK(findings("Mended").empty());
    ++examples;
  }
  CHECK(examples >= 5);
}

TEST_CASE("each example in CUDA was measured and gets its code, and the mended one does not") {
  const nlohmann::json recorded =
      nlohmann::json::parse(test::read_source("tests/fixtures/twins/fit/recorded.json"))["kernels"];
  const std::map<std::string, std::string> pages = read_pages();
  std::set<std::string> planted;
  for (const nlohmann::json& kernel : recorded) {
    for (const nlohmann::json& cause : kernel["planted"]) planted.insert(cause["code"].get<std::string>());
  }
  CHECK(planted.size() >= 11);
  for (const std::string& code : planted) {
    CAPTURE(code);
    REQUIRE(pages.contains(code));
    const nlohmann::json slow = check_cuda_example(section(pages.at(code), "Example"), recorded);
    const nlohmann::json mended = check_cuda_example(section(pages.at(code), "Mended"), recorded);
    CHECK(slow["planted"].at(0)["code"].get<std::string>() == code);
    CHECK(slow["twin"].get<std::string>() == mended["id"].get<std::string>());
    CHECK(slow["confirmed"].get<bool>());
    CHECK(is_found(code, slow));
    CHECK(!is_found(code, mended));
  }
}

TEST_CASE("every code has a page, and every page a code") {
  const std::string product = read_product_code();
  const std::map<std::string, std::string> pages = read_pages();
  const std::set<std::string> codes = reported_codes(product);
  CHECK(codes.contains("unsafe-reuse"));
  for (const std::string& code : codes) CHECK_MESSAGE(pages.contains(code), "no page for ", code);
  for (const auto& entry : pages) {
    CHECK_MESSAGE(product.find('"' + entry.first + '"') != nowhere, "nothing reports ", entry.first);
  }
}

TEST_CASE("the index lists every page") {
  const std::map<std::string, std::string> pages = read_pages();
  const std::string index = index_of(pages);
  for (const auto& entry : pages) {
    CHECK_MESSAGE(index.find("[" + entry.first + "]") != nowhere, entry.first,
                  " must start with its severity");
  }
  const std::string path = test::source_path("docs/diagnostics/README.md");
  if (std::getenv("WARPSMITH_UPDATE") != nullptr) write_file(path, index);
  const bool current = read_file(path) == index;
  CHECK_MESSAGE(current, "the index is stale: run WARPSMITH_UPDATE=1 build/test_diagnostics");
}

}  // namespace
}  // namespace warpsmith
