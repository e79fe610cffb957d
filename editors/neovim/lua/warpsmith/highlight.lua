-- Starts tree-sitter highlighting. A package brings the parser; in a checkout it is compiled on first use.
local config = require('warpsmith.config')

local M = {}

---@type integer[]?
local waiting

---@type string? Why the parser could not be compiled
M.failure = nil

---@param buf integer
local function highlight(buf)
  if vim.api.nvim_buf_is_loaded(buf) and vim.bo[buf].filetype == 'nvsass' then
    vim.treesitter.start(buf, 'nvsass')
  end
end

---@param reason string
local function fail(reason)
  M.failure = reason
  vim.notify('warpsmith: cannot compile the tree-sitter parser; see :checkhealth warpsmith', vim.log.levels.WARN)
end

---@param done fun(library: string)
local function compile(done)
  local folder = config.root .. '/../../grammar/src'
  local source = vim.uv.fs_stat(folder .. '/parser.c')
  local compiler = vim.env.CC or 'cc'
  if not source then
    return fail(folder .. '/parser.c is missing')
  end
  local library = ('%s/warpsmith/nvsass-%d-%d.so'):format(vim.fn.stdpath('cache'), source.size, source.mtime.sec)
  if vim.uv.fs_stat(library) then
    return done(library)
  elseif vim.fn.executable(compiler) == 0 then
    return fail('the C compiler ' .. compiler .. ' is not installed')
  end
  vim.fn.mkdir(vim.fs.dirname(library), 'p')
  -- Another Neovim must never load a half-written library.
  local partial = library .. '.' .. vim.uv.os_getpid()
  local command = { compiler, '-shared', '-fPIC', '-I', folder, '-o', partial }
  for name in vim.fs.dir(folder) do
    if vim.endswith(name, '.c') then
      table.insert(command, folder .. '/' .. name)
    end
  end
  vim.system(command, { text = true }, vim.schedule_wrap(function(result)
    if result.code ~= 0 then
      return fail(result.stderr)
    end
    assert(vim.uv.fs_rename(partial, library))
    done(library)
  end))
end

---@return boolean
function M.has_parser()
  return vim.treesitter.language.add('nvsass') == true
end

---@param buf integer
function M.start(buf)
  if M.has_parser() then
    highlight(buf)
  elseif waiting then
    table.insert(waiting, buf)
  else
    waiting = { buf }
    compile(function(library)
      vim.treesitter.language.add('nvsass', { path = library })
      vim.tbl_map(highlight, waiting)
    end)
  end
end

return M
