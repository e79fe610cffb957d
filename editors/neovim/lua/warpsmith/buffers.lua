-- Making and filling the plugin's buffers.
local M = {}

---@param text string
---@return string[]
function M.lines_of(text)
  return vim.split((text:gsub('\n$', '')), '\n', { plain = true })
end

--- Makes `buf` a view, which can be neither edited nor saved, of these lines.
---@param buf integer
---@param lines string[]
function M.fill_view(buf, lines)
  if vim.api.nvim_buf_is_loaded(buf) then
    vim.bo[buf].buftype = 'nofile'
    vim.bo[buf].swapfile = false
    vim.bo[buf].modifiable = true
    vim.api.nvim_buf_set_lines(buf, 0, -1, false, lines)
    vim.bo[buf].modifiable = false
  end
end

--- Shows SASS in the current window as an unsaved file in `folder`, under a name that nothing has yet.
---@param folder string
---@param name string
---@param text string
function M.open_source(folder, name, text)
  local path, copy = vim.fs.joinpath(folder, name), 1
  while vim.uv.fs_stat(path) or vim.fn.bufexists(path) == 1 do
    copy = copy + 1
    path = vim.fs.joinpath(folder, ('%s-%d.sass'):format(vim.fn.fnamemodify(name, ':r'), copy))
  end
  local buf = vim.api.nvim_create_buf(true, false)
  vim.api.nvim_buf_set_name(buf, path)
  -- Undo must not lead back to an empty buffer, and quitting need not ask about text that was only read.
  local undolevels = vim.bo[buf].undolevels
  vim.bo[buf].undolevels = -1
  vim.api.nvim_buf_set_lines(buf, 0, -1, false, M.lines_of(text))
  vim.bo[buf].undolevels = undolevels
  vim.bo[buf].modified = false
  vim.api.nvim_set_current_buf(buf)
  vim.bo[buf].filetype = 'nvsass'
end

return M
