#include "core/views/report.hpp"

#include <doctest/doctest.h>

#include "server/host/files.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith {
namespace {

using test::contains;

TEST_CASE("the report has a row for each line, with its barriers and conflicts") {
  const Kernel kernel = test::parse_kernel({90}, R"(again:
--:-:2:-:2  S2R R0, SR_TID.X;
--:-:-:-:1  FMUL R1, R2, R4;
02:-:-:-:5  @P0 BRA again;
--:-:-:-:5  EXIT;
)");
  const KernelAnalysis analysis(kernel);
  const ReportedKernel shown{&analysis, 10};
  const std::string page = report_html({&shown, 1}, "title");
  for (const char* part :
       {"data-line=\"12\"", "data-line=\"15\"", "Barrier 2", "<span> ●    </span>", "<span> │    </span>",
        "<span> ▼    </span>", "FMUL R1, R2, R4 <mark>bank conflict", "Loop: 3 instructions",
        "acquireVsCodeApi"}) {
    CHECK_MESSAGE(contains(page, part), std::string(part));
  }
  CHECK(!contains(page, "Barrier 1"));
  CHECK(!contains(page, "://"));
}

TEST_CASE("names stay text in the report") {
  Kernel kernel = test::parse_kernel({90}, "--:-:-:-:5 EXIT;");
  kernel.name = "</h2><b id='name'>";
  kernel.labels.push_back({Symbol("<b id=label>")});
  const KernelAnalysis analysis(kernel);
  const ReportedKernel shown[] = {{&analysis}, {&analysis}};
  const std::string page = report_html(shown, "</title><b id=title>");
  CHECK(!contains(page, "<b id"));
  CHECK(contains(page, "&#60;b id=label&#62;"));
}

TEST_CASE("an empty kernel has a report") {
  const Kernel kernel{.arch = {90}};
  const KernelAnalysis analysis(kernel);
  const ReportedKernel shown{&analysis};
  CHECK(contains(report_html({&shown, 1}, ""), "<b>0</b>instructions"));
}

TEST_CASE("report reads a cubin, as a page or as text") {
  const TemporaryFolder folder;
  const std::string cubin = test::source_path("tests/fixtures/moves.sm_90.cubin");
  REQUIRE(test::run_warpsmith({"report", cubin, "-k", "divide", "-o", folder.path("page.html")}).succeeded());
  const std::string page = read_file(folder.path("page.html"));
  CHECK(contains(page, "MUFU.RCP"));
  CHECK(!contains(page, "SHFL"));
  CHECK(contains(test::run_warpsmith({"report", "--text", cubin}).output, "% occupancy, about "));
}

}  // namespace
}  // namespace warpsmith
