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
M.root = vim.fs.normalize(vim.fn.fnamemodify(vim.fn.resolve(debug.getinfo(1, 'S').source:sub(2)), ':p:h:h:h'), {
  expand_env = false,
})

--- Why the program does not run, in its own words or the system's. Neovim's client would leave that in its log.
---@param program string
---@return string?
local function failure_of(program)
  local spawned, process = pcall(vim.system, { program, '--version' }, { text = true })
  if not spawned then
    local reason = tostring(process):match('E%u+: [^:]*') or tostring(process)
    return reason:find('^ENOENT') and 'the loader or interpreter that it needs is missing' or reason
  end
  local result = process:wait(10000)
  if result.code == 0 and result.signal == 0 then
    return nil
  elseif vim.trim(result.stderr or '') ~= '' then
    return vim.trim(result.stderr)
  end
  return result.signal ~= 0 and 'it was ended by signal ' .. result.signal or 'it ended with status ' .. result.code
end

--- The program that the user names; or else the one that belongs to this plugin, or the one on PATH.
---@return string?
local function find_server()
  local named = M.options().server
  local checkout, prefix = M.root:match('(.*)/editors/neovim$'), M.root:match('(.*)/share/nvim/site/')
  local own = checkout and checkout .. '/build/warpsmith' or prefix and prefix .. '/bin/warpsmith' or 'warpsmith'
  for _, candidate in ipairs(named and { named } or { own, 'warpsmith' }) do
    local name = vim.fs.normalize(candidate)
    local path = vim.fn.exepath(name)
    if path ~= '' then
      return path
    elseif named and named:find('[/\\]') and vim.uv.fs_stat(name) then
      return vim.fs.abspath(name) -- trying it gives the reason
    end
  end
end

---@type string?
local known_to_run

--- A program that runs, or else a message for the user.
---@return string? program
---@return string? problem
function M.server()
  local program = find_server()
  if not program then
    local message = 'Cannot find %s. Run ./dev build in its checkout or install its package, '
      .. "then put it on PATH or set vim.g.warpsmith = { server = '/path/to/warpsmith' }."
    return nil, message:format(M.options().server or 'the warpsmith program')
  end
  local failure = program ~= known_to_run and failure_of(program)
  if failure then
    return nil, ('Cannot run %s: %s'):format(program, failure)
  end
  known_to_run = program
  return program
end

return M
