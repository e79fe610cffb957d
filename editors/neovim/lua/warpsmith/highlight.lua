-- Starts tree-sitter highlighting. A package brings the parser; in a checkout it is compiled on first use.
local config = require('warpsmith.config')

local M = {}

local sources = { nvsass = '/../../grammar/src', amdgpu = '/../../grammar/amdgpu/src' }

---@type table<string, integer[]> By language
local waiting = {}

---@type string? Why the parser could not be compiled
M.failure = nil

---@param buf integer
local function highlight(buf)
  if vim.api.nvim_buf_is_loaded(buf) and sources[vim.bo[buf].filetype] and M.has_parser(vim.bo[buf].filetype) then
    vim.treesitter.start(buf, vim.bo[buf].filetype)
  end
end

---@param reason string
local function fail(reason)
  M.failure = reason
  vim.notify('warpsmith: cannot compile the tree-sitter parser; see :checkhealth warpsmith', vim.log.levels.WARN)
end

---@param language string
---@param done fun(library: string)
local function compile(language, done)
  local folder = config.root .. sources[language]
  local source = vim.uv.fs_stat(folder .. '/parser.c')
  local compiler = vim.env.CC or 'cc'
  if not source then
    return fail(folder .. '/parser.c is missing')
  end
  local library = ('%s/warpsmith/%s-%d-%d.so'):format(vim.fn.stdpath('cache'), language, source.size, source.mtime.sec)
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

---@param language string
---@return boolean
function M.has_parser(language)
  return vim.treesitter.language.add(language) == true
end

---@param buf integer
---@param language 'nvsass'|'amdgpu'
function M.start(buf, language)
  if M.has_parser(language) then
    highlight(buf)
  elseif waiting[language] then
    table.insert(waiting[language], buf)
  else
    waiting[language] = { buf }
    compile(language, function(library)
      vim.treesitter.language.add(language, { path = library })
      vim.tbl_map(highlight, waiting[language])
    end)
  end
end

return M
