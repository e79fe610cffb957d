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
})

---@param buf integer?
---@return boolean
function M.is_gpu_code(buf)
  if not buf or buf <= 0 then
    return false
  end
  for _, line in ipairs(vim.api.nvim_buf_get_lines(buf, 0, lines_read, false)) do
    local text = line:sub(1, bytes_read):gsub('%z', ' ')
    for _, pattern in ipairs(evidence) do
      if pattern:match_str(text) then
        return true
      end
    end
  end
  return false
end

return M
