// The lines that only GPU code has, and no Sass stylesheet.
const charactersRead = 300;

// The Neovim plugin has the same list, and tests/editors/workspace/gpu-lines.txt holds both to it.
const evidence = [
  /^\s*[-\da-f]{1,2}:[-\d]:[-\d]:[-y]:[\da-f]\s/i,
  /^\s*\[B[-\d]{6}:/,
  /^\s*(\.arch|\.target|code for|arch =)\s+sm_\d/i,
  /^\s*(\.headerflags\s|# Kernel:|Fatbin \w+ code:|\[[-+]\s*$)/,
  /^\s*<(INCLUDE\s|(CODE|COMMENT|SCHEDULE_BLOCK|REGISTER_MAPPING|CONSTANT_MAPPING)>)/,
  /^\s*(\/\*[\da-f]+\*\/[\s{]*)?(@!?\w+\s+)?(exit|[a-z][\w.]*\s+\[?u?[rp][\dzt][^;]*)\s*;/i,
  /(^|[\s"])[A-Z][A-Z\d_.]+ U?[RP]\d+, /,
];

// What only a disassembler prints.
const dumpHeading = /^\s*(code for sm_\d|\.headerflags\s|\.elftype\s|Fatbin elf code:)/;

export function isGpuLine(line: string): boolean {
  const start = line.slice(0, charactersRead);
  return evidence.some((pattern) => pattern.test(start));
}

// For a file whose name says nothing. Notes that quote a few instructions are no dump.
export function isDump(lines: string[], isCode = isGpuLine, heading = dumpHeading): boolean {
  const code = lines.filter(isCode).length;
  return lines.some((line) => heading.test(line)) || (code >= 3 && 4 * code >= lines.length);
}

// amd-lines.txt there does the same for these.
const amdHeading = /:\s+file format elf64-amdgpu\s*$/;
const amdEvidence = [
  /^\s*(\.amdgcn_target|\.amdhsa_|\.amdgpu_|\.hsa_code_object_|\.if.*\.amdgcn\.)/,
  /^\s*(\S+:\s*)?(s_waitcnt|s_endpgm|(s|v|ds|flat|global|buffer)_\w+\s+([vsa][[\d]|vcc|exec))/,
];

export function isAmdLine(line: string): boolean {
  return amdHeading.test(line) || amdEvidence.some((pattern) => pattern.test(line.slice(0, charactersRead)));
}

export function isAmdDump(lines: string[]): boolean {
  return isDump(lines, isAmdLine, amdHeading);
}
