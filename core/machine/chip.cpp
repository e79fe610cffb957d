#include "core/machine/chip.hpp"

#include "core/isa/chip_range.hpp"
#include "core/machine/data_files.hpp"

namespace warpsmith {
namespace {

constexpr Column<bool Chip::*> features[] = {
    {"dual_issue", &Chip::dual_issue},
    {"latencies_measured", &Chip::latencies_measured},
    {"loose_hand_scheduling", &Chip::loose_hand_scheduling},
    {"branch_stack", &Chip::branch_stack},
    {"faults_on_bad_control", &Chip::faults_on_bad_control},
    {"two_fma_units", &Chip::two_fma_units},
    {"reuse_by_bank", &Chip::reuse_by_bank},
    {"yield_voids_reuse", &Chip::yield_voids_reuse},
    {"second_reuse_cache", &Chip::second_reuse_cache},
    {"tegra", &Chip::tegra},
};
constexpr Column<int Chip::*> numbers[] = {
    {"zero_stall_cycles", &Chip::zero_stall_cycles},
    {"yield_cycles", &Chip::yield_cycles},
    {"yield_from_stall", &Chip::yield_from_stall},
    {"yield_period", &Chip::yield_period},
    {"bank_count", &Chip::bank_count},
    {"jump_cycles", &Chip::jump_cycles},
    {"stack_register", &Chip::stack_register},
    {"first_argument", &Chip::first_argument},
    {"first_kept", &Chip::first_kept},
    {"end_kept", &Chip::end_kept},
    {"return_address", &Chip::return_address},
    {"stack_top_constant", &Chip::stack_top_constant},
    {"shared_window_constant", &Chip::shared_window_constant},
    {"shared_start_constant", &Chip::shared_start_constant},
    {"local_window_constant", &Chip::local_window_constant},
    {"local_start_constant", &Chip::local_start_constant},
    {"large_parameters_constant", &Chip::large_parameters_constant},
    {"bank_ports", &Chip::bank_ports},
    {"bank_read_window", &Chip::bank_read_window},
    {"reserved_registers", &Chip::reserved_registers},
    {"resident_warps", &Chip::resident_warps},
    {"resident_blocks", &Chip::resident_blocks},
    {"resident_barriers", &Chip::resident_barriers},
    {"register_partitions", &Chip::register_partitions},
    {"shared_kb", &Chip::shared_kb},
    {"first_shared_address", &Chip::first_shared_address},
    {"shared_granule", &Chip::shared_granule},
    {"system_shared_bytes", &Chip::system_shared_bytes},
    {"block_registers", &Chip::block_registers},
    {"static_shared_bytes", &Chip::static_shared_bytes},
    {"parameter_bytes", &Chip::parameter_bytes},
    {"stack_bytes", &Chip::stack_bytes},
};

}  // namespace

Chip::Chip(Arch arch) {
  for (std::string_view row : rows_for(arch, machine_data::embedded_file("chips.txt"))) {
    take_until(row, ' ');  // the origin
    while (!row.empty()) {
      std::string_view value = take_until(row, ' ');
      const std::string_view name = take_until(value, '=');
      if (value.empty())
        this->*named(features, name) = true;
      else
        this->*named(numbers, name) = leading_number(value);
    }
  }
}

}  // namespace warpsmith
