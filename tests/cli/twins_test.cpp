// Kernels with the same code are checked once, and each gets what it would get alone.
#include "core/cubin/twins.hpp"

#include <doctest/doctest.h>

#include "tests/cli/scratch.hpp"

namespace warpsmith::test {
namespace {

std::string kernel(const std::string& name, const std::string& directives, const std::string& wait) {
  return ".kernel " + name + "\n" + directives +
         "--:-:-:-:5 MOV R0, c[0x0][0x164];\n"
         "--:-:1:-:2 S2R R1, SR_TID.X;\n" +
         wait + ":-:-:-:5 STS [R1.X4], R0;\n--:-:-:-:5 EXIT;\n";
}

TEST_CASE_FIXTURE(Scratch, "twins are kernels that agree in their code and in all that they declare") {
  const std::string wide = ".param p 8\n", narrow = ".param p 4\n";
  const Words sources{kernel("a", wide, "--"),
                      kernel("b", wide, "01"),
                      kernel("c", wide, "--"),
                      kernel("d", narrow, "01"),
                      kernel("e", narrow, "01"),
                      kernel("f", narrow + ".shared 1024\n", "01"),
                      kernel("g", narrow + ".shared 1024\n.stack 16\n", "01")};
  std::string text = ".arch sm_80\n";
  for (const std::string& source : sources) text += source;
  put("all.sass", text);
  succeeds({"assemble", "--force", "all.sass", "-o", "all.cubin"});
  const std::string bytes = get("all.cubin");
  const Cubin cubin(bytes);
  std::vector<size_t> kernels;
  for (const char* name : {"a", "b", "c", "d", "e", "f", "g"}) kernels.push_back(*cubin.find_kernel(name));
  const auto at = [&](size_t place) { return kernels[place]; };
  CHECK(group_twins(cubin, kernels) ==
        std::vector<std::vector<size_t>>{{at(0), at(2)}, {at(1)}, {at(3), at(4)}, {at(5)}, {at(6)}});

  std::string alone;
  for (const KernelInfo& own : cubin.kernels())
    alone += run({"check", "all.cubin", "-k", std::string(own.name)}).errors;
  const ProcessResult together = run({"check", "all.cubin"});
  CHECK(together.errors == alone);
  CHECK(contains(together.output, "checked 7 kernels: 6 errors"));
  CHECK(contains(together.errors, ":c+0x20: error"));
  CHECK(contains(together.errors, ":e+0x0: error"));
  CHECK(contains(run({"check", "--json", "all.cubin"}).output, "\"kernel\":\"c\""));
}

}  // namespace
}  // namespace warpsmith::test
