// Every check, with the highest severity that it reports. A SOURCE_CHECK advises an author, and leaves
// compiled code alone. A COMPILED_CHECK runs on compiled code only. The checks of a group share analyses, and
// groups may run side by side.

// Hazards
CHECK_ENTRY(copy_not_awaited, error)
CHECK_ENTRY(illegal_dual_issue, error)
CHECK_ENTRY(illegal_stall, error)
CHECK_ENTRY(missing_wait, error)
CHECK_ENTRY(stall_too_short, error)
CHECK_ENTRY(store_write_barrier, error)
CHECK_ENTRY(wait_too_soon, error)
CHECK_ENTRY(warpgroup_hazard, error)
SOURCE_CHECK(long_stall, hint)
SOURCE_CHECK(needless_wait, hint)

NEXT_GROUP  // Registers, operands and layout
CHECK_ENTRY(constant_past_parameters, error)
CHECK_ENTRY(lost_record, error)
CHECK_ENTRY(misaligned_register, error)
CHECK_ENTRY(needs_variant, error)
CHECK_ENTRY(out_of_bounds, error)
CHECK_ENTRY(over_limit, error)
CHECK_ENTRY(return_address, error)
CHECK_ENTRY(runs_off_end, error)
CHECK_ENTRY(too_many_registers, error)
CHECK_ENTRY(needs_newer_chip, warning)
CHECK_ENTRY(uninitialized_read, warning)
CHECK_ENTRY(unknown_effects, warning)
SOURCE_CHECK(dynamic_shared_memory, hint)

NEXT_GROUP  // Banks and reuse
CHECK_ENTRY(unsafe_reuse, error)
SOURCE_CHECK(bank_conflict, warning)
COMPILED_CHECK(loop_bank_conflict, warning)
SOURCE_CHECK(unused_reuse, hint)

NEXT_GROUP  // Last, since its walks push the kernel out of the processor's cache
CHECK_ENTRY(synchronisation, error)
