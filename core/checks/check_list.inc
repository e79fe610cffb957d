// Every check, with the highest severity that it reports.

// Hazards

// Registers, operands and layout
CHECK_ENTRY(constant_past_parameters, error)
CHECK_ENTRY(misaligned_register, error)
CHECK_ENTRY(runs_off_end, error)
CHECK_ENTRY(too_many_registers, error)
CHECK_ENTRY(unsafe_reuse, error)
CHECK_ENTRY(bank_conflict, warning)
CHECK_ENTRY(uninitialized_read, warning)
CHECK_ENTRY(unknown_effects, warning)
CHECK_ENTRY(dynamic_shared_memory, hint)
CHECK_ENTRY(unused_reuse, hint)
