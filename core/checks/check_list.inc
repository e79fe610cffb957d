// Every check, with the highest severity that it reports.

// Hazards
CHECK_ENTRY(copy_not_awaited, error)
CHECK_ENTRY(illegal_dual_issue, error)
CHECK_ENTRY(illegal_stall, error)
CHECK_ENTRY(missing_wait, error)
CHECK_ENTRY(stall_too_short, error)
CHECK_ENTRY(store_write_barrier, error)
CHECK_ENTRY(wait_too_soon, error)
CHECK_ENTRY(warpgroup_hazard, error)
CHECK_ENTRY(long_stall, hint)
CHECK_ENTRY(needless_wait, hint)

// Registers, operands and layout
CHECK_ENTRY(constant_past_parameters, error)
CHECK_ENTRY(misaligned_register, error)
CHECK_ENTRY(needs_variant, error)
CHECK_ENTRY(runs_off_end, error)
CHECK_ENTRY(too_many_registers, error)
CHECK_ENTRY(unsafe_reuse, error)
CHECK_ENTRY(bank_conflict, warning)
CHECK_ENTRY(needs_newer_chip, warning)
CHECK_ENTRY(uninitialized_read, warning)
CHECK_ENTRY(unknown_effects, warning)
CHECK_ENTRY(dynamic_shared_memory, hint)
CHECK_ENTRY(unused_reuse, hint)
