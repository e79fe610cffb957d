// Every check, with the highest severity that it reports.

// Hazards

// Registers, operands and layout
