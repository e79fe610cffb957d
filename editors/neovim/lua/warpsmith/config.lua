-- The user's options, and where the plugin's own files are.
local M = {}

---@class warpsmith.Options
---@field server? string The warpsmith program
---@field arch? string The architecture of files that name none
---@field defines? table<string, string> As `-D NAME=VALUE` gives them
---@field cubin? string The binary that Insert writes to
---@field flags? string[] For nvcc
---@field inlayHints? {controlCodes?: boolean, registers?: boolean, cycles?: boolean}
---@field codeLens? boolean

---@return warpsmith.Options
function M.options()
  return vim.g.warpsmith or vim.empty_dict()
end

-- editors/neovim in a checkout, and a folder under PREFIX/share/nvim/site once installed.
M.root = vim.fn.fnamemodify(vim.fn.resolve(debug.getinfo(1, 'S').source:sub(2)), ':p:h:h:h')

M.missing_server = 'Cannot find the warpsmith program. Run ./dev build in its checkout or install its package, '
  .. "then put it on PATH or set vim.g.warpsmith = { server = '/path/to/warpsmith' }."

--- The program that the user names; or else the one that belongs to this plugin, or the one on PATH.
---@return string?
function M.server()
  local named = M.options().server
  local checkout, prefix = M.root:match('(.*)/editors/neovim$'), M.root:match('(.*)/share/nvim/site/')
  local own = checkout and checkout .. '/build/warpsmith' or prefix and prefix .. '/bin/warpsmith' or 'warpsmith'
  for _, candidate in ipairs(named and { named } or { own, 'warpsmith' }) do
    local path = vim.fn.exepath(vim.fs.normalize(candidate))
    if path ~= '' then
      return path
    end
  end
end

return M
