-- `.sass` also names a stylesheet language, so a file becomes ours only if its first lines are GPU code.
local M = {}

local lines_read = 300
local bytes_read = 300

-- The VS Code extension has the same list, and tests/editors/workspace/gpu-lines.txt holds both to it.
local evidence = vim.tbl_map(vim.regex, {
  [=[\v^\s*[-[:xdigit:]]{1,2}:[-0-9]:[-0-9]:[-Yy]:\x\s]=],
  [=[\v^\s*\[B[-0-9]{6}:]=],
  [=[\v\c^\s*(\.arch|\.target|code for|arch \=)\s+sm_\d]=],
  [=[\v^\s*(\.headerflags\s|# Kernel:|Fatbin \w+ code:|\[[-+]\s*$)]=],
  [=[\v^\s*\<(INCLUDE\s|(CODE|COMMENT|SCHEDULE_BLOCK|REGISTER_MAPPING|CONSTANT_MAPPING)\>)]=],
  [=[\v\c^\s*(/\*\x+\*/[ \t{]*)?(\@!?\w+\s+)?(exit|\a[[:alnum:]_.]*\s+\[?u?[rp][0-9zt][^;]*)\s*;]=],
  [=[\v\C(^|[ \t"])\u[A-Z0-9_.]+ U?[RP]\d+, ]=],
})

-- What only a disassembler prints.
local dump_heading = vim.regex([=[\v\C^\s*(code for sm_\d|\.headerflags\s|\.elftype\s|Fatbin elf code:)]=])
local amd_heading = vim.regex([=[\v\C:\s+file format elf64-amdgpu\s*$]=])

-- amd-lines.txt there does the same for this one.
local amd_evidence = vim.regex(table.concat({
  [=[\v\C^\s*(\.amdgcn_target|\.amdhsa_|\.amdgpu_|\.hsa_code_object_|\.if.*\.amdgcn\.)]=],
  [=[file format elf64-amdgpu]=],
  [=[^\s*(\S+:\s*)?(s_waitcnt|s_endpgm|(s|v|ds|flat|global|buffer)_\w+\s+([vsa][[0-9]|vcc|exec))]=],
}, '|'))

---@param buf integer?
---@return string[]
local function first_lines(buf)
  return vim.tbl_map(function(line)
    return (line:sub(1, bytes_read):gsub('%z', ' '))
  end, buf and buf > 0 and vim.api.nvim_buf_get_lines(buf, 0, lines_read, false) or {})
end

---@param line string
---@return boolean
local function is_gpu_line(line)
  return vim.iter(evidence):any(function(pattern)
    return pattern:match_str(line) ~= nil
  end)
end

---@param buf integer?
---@return boolean
function M.is_gpu_code(buf)
  return vim.iter(first_lines(buf)):any(is_gpu_line)
end

---@param line string
---@return boolean
local function is_amd_line(line)
  return amd_evidence:match_str(line) ~= nil
end

---@param buf integer?
---@return boolean
function M.is_amd_code(buf)
  return vim.iter(first_lines(buf)):any(is_amd_line)
end

--- For a file whose name says nothing. Notes that quote a few instructions are no dump.
---@param buf integer
---@return 'nvsass'|'amdgpu'|nil
function M.dump_language(buf)
  local lines = first_lines(buf)
  ---@param is_code fun(line: string): boolean
  ---@param heading vim.regex
  local function is_dump(is_code, heading)
    local code = #vim.tbl_filter(is_code, lines)
    return (code >= 3 and 4 * code >= #lines)
      or vim.iter(lines):any(function(line)
        return heading:match_str(line) ~= nil
      end)
  end
  return is_dump(is_gpu_line, dump_heading) and 'nvsass' or is_dump(is_amd_line, amd_heading) and 'amdgpu' or nil
end

---@type table<string, boolean> By path
local included = {}

--- The server must see the unsaved text of an included file, whatever its name.
---@param uris string[]
function M.add_includes(uris)
  for _, uri in ipairs(uris) do
    local path = vim.uri_to_fname(uri)
    if not included[path] then
      included[path] = true
      vim.filetype.add({ filename = { [path] = 'nvsass' } })
      local buf = vim.fn.bufloaded(path) == 1 and vim.fn.bufadd(path)
      if buf and vim.bo[buf].filetype ~= 'nvsass' then
        vim.bo[buf].filetype = 'nvsass'
      end
    end
  end
end

return M
